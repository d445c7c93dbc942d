"""The calls of `tune`: each is counted against the limit, saved, and never paid for twice."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Lock

from pydantic import Field, ValidationError

from evalarc_report.errors import InputError, advise, writing
from evalarc_report.formatting import counted, natural_key, quoted
from evalarc_report.model.base import Frozen, Progress
from evalarc_report.model.case import Case
from evalarc_report.model.seats import Seat
from evalarc_report.runner import folder
from evalarc_report.runner.calls import Answered, Caller, Plan
from evalarc_report.runner.folder import Ledger
from evalarc_report.runner.reply import Reply
from evalarc_report.runner.rows import JudgmentRow, cost_of, total_cost
from evalarc_report.runner.rubric import RubricSlot
from evalarc_report.runner.seats import Seats, sha256_of
from evalarc_report.runner.tuning import (
    MISTAKES_SHOWN,
    MOST_ROUNDS,
    OutOfCalls,
    Replies,
    SearchResult,
    longest_rubric,
)
from evalarc_report.runner.writer import writer_seat

CALLS = "calls"
_STATE = ".tune-state.json"
_REQUESTS = ".requests"
_CHARACTERS_IN_A_TOKEN = 4
_TOKENS_IN_A_VERDICT = 80
_NEW_FOLDER = advise("Choose a new folder with `--output`.")


class Written(Frozen):
    """One reply of the writer."""

    text: str
    cost_usd: float | None


class TuningState(Frozen):
    """What a folder's calls were made from, and how far the search has come."""

    digest: str
    """Of the cases, the rulings and the seat."""
    learning_cases: int
    written: dict[str, Written] = Field(default_factory=dict)
    """By the digest of the round, the writer and its message."""
    result: SearchResult | None = None
    """Set before a new rubric is scored on the test set, so that no second one ever is."""


def saved_state(output: Path, digest: str) -> TuningState | None:
    """Read the state of a run that has begun. Refuse a folder that holds anything else."""
    try:
        state = TuningState.model_validate_json((output / _STATE).read_bytes())
    except (FileNotFoundError, ValidationError):
        if any(not path.name.startswith(".") for path in output.glob("*")):
            found = "this folder holds files, and no run of `tune` to resume"
            raise InputError(str(output), found, _NEW_FOLDER) from None
        return None
    if state.digest == digest:
        return state
    if state.written or any(path.stat().st_size for path in output.glob(f"{CALLS}/*.jsonl")):
        found = "the cases, the rulings or the seat changed since this run began"
        raise InputError(
            str(output), found, advise("Restore them, or choose a new folder with `--output`.")
        )
    return None


class Budget:
    """Counts every request of a folder on the disk before it is sent, so a kill loses none."""

    def __init__(self, output: Path, limit: int | None) -> None:
        self.folder, self._path = output, output / _REQUESTS
        self._lock = Lock()
        self.limit = limit
        self.spent = self._path.stat().st_size if self._path.exists() else 0
        self.reserved = 0
        """Kept back for the test set."""
        self.has_refused = False

    def allows(self, calls: int) -> bool:
        """Whether there is room for so many more."""
        return self.limit is None or self.spent + calls + self.reserved <= self.limit

    def take(self) -> bool:
        """Count one request, unless the limit leaves no room for it."""
        with self._lock:
            if not self.allows(1):
                self.has_refused = True
                return False
            with writing(self.folder), self._path.open("ab") as file:
                file.write(b".")
            self.spent += 1
            return True


class TuningCalls:
    """Asks the judge and the writer for what the folder lacks. Each prompt has a file of rows."""

    def __init__(
        self,
        seats: Seats,
        writer: str | None,
        learning: Sequence[Case],
        test: Sequence[Case],
        state: TuningState,
        budget: Budget,
        progress: Progress,
    ) -> None:
        """`seats` holds the judge alone, with its old rubric. `writer` names another model."""
        self.seats, self.learning, self.test = seats, learning, test
        self.state, self.budget, self.output = state, budget, budget.folder
        self.slot = RubricSlot(seats.config.seat[0])
        self.stage = "Judging with the old rubric"
        self._writer = writer_seat(seats.config.seat[0], writer)
        self._progress = progress
        self._ledgers: dict[Path, Ledger[JudgmentRow]] = {}
        self._retried: set[Path] = set()
        """The files with calls that the server did not answer in an earlier run."""

    def save(self, **changes: object) -> None:
        """Write the state, with these changes."""
        self.state = self.state.model_copy(update=changes)
        folder.replace_file(self.output / _STATE, [self.state.model_dump_json().encode()])

    def due(self, rubric: str, cases: Sequence[Case]) -> list[Case]:
        """Return the cases that this rubric has not judged yet."""
        saved = {row.case for row in self._ledger(rubric).rows}
        return [case for case in cases if case.key not in saved]

    def judge(self, rubric: str, cases: Sequence[Case]) -> Replies:
        """Return the judge's reply on each case under this rubric."""
        ledger = self._ledger(rubric)
        if due := self.due(rubric, cases):
            if not self.budget.allows(len(due)):
                raise OutOfCalls
            self._call(rubric, due, ledger)
        saved = {row.case: row.reply for row in ledger.rows}
        return {case.key: saved[case.key] for case in cases}

    def rows(self, rubric: str, replies: Replies) -> list[JudgmentRow]:
        """Return the replies as the rows of one finished run of `judge`."""
        cases = [c for c in (*self.learning, *self.test) if c.key in replies]
        cases.sort(key=lambda case: natural_key(case.key.case_id))
        plan = Plan(cases, self._seats(self.slot.seat_with(rubric)), 1, ())
        return plan.new_rows((call, replies[call.case.key]) for call in plan.calls.values())

    def write(self, number: int, message: str) -> str:
        """Return the writer's reply. It is asked only if its rubric could then be tried in full."""
        seat = self._writer
        key = sha256_of([number, seat.model, message])
        self.stage = f"Round {number}: trying a new rubric"
        if key in self.state.written:
            return self.state.written[key].text
        if not self.budget.allows(1 + len(self.learning)):
            raise OutOfCalls
        self._progress(f"Round {number}: writing a rubric", 0, 1)
        seats = self._seats(seat)
        with self._within_the_limit(), seats.connected():
            reply = seats.endpoints[0].ask_for_text(message, Event())
            if reply.error is not None:
                where = f"{seats.path}, the writer {quoted(seat.model)}"
                fix = reply.remedy or "Check the writer's model."
                fix += advise(" `--writer` names another. The same command resumes the run.")
                raise InputError(where, " ".join(reply.error.split()).rstrip("."), fix)
        written = Written(text=reply.explanation or "", cost_usd=cost_of(seat, reply))
        self.save(written={**self.state.written, key: written})
        return written.text

    def cost(self) -> float | None:
        """Return the cost of the saved calls, as far as it is known."""
        paths = sorted((self.output / CALLS).glob("*.jsonl"))
        judged = [row.cost_usd for path in paths for row in self._ledger_at(path).rows]
        return total_cost([*judged, *(each.cost_usd for each in self.state.written.values())])

    def short_of_calls(self) -> InputError:
        """Return the error for a limit that leaves no room for the calls that must be made."""
        spent, needed = self.budget.spent, max(self.fewest_calls(), 1)
        found = f"trying one new rubric and testing it takes {counted(needed, 'call')}"
        if spent:
            found = f"{spent:,} are spent, and the run needs at least {needed:,} more"
        return InputError("--max-calls", found, f"Give {spent + needed:,} or more.")

    def most_calls(self) -> tuple[int, float | None]:
        """Return the most calls that are still to come, and a rough cost at the seat's prices."""
        rounds = MOST_ROUNDS if self.state.result is None else 0
        calls = self._unavoidable_calls() + rounds * (1 + len(self.learning))
        if self.budget.limit is not None:
            calls = min(calls, self.budget.limit - self.budget.spent)
            rounds = min(rounds, calls // (1 + len(self.learning)))
        seat = self.seats.config.seat[0]
        sizes = [len(self.seats.message(seat.name, case)) for case in self.test]
        prompt = sum(sizes) / len(sizes) / _CHARACTERS_IN_A_TOKEN
        rubric = longest_rubric(self.slot.rubric) / _CHARACTERS_IN_A_TOKEN
        judging = Reply(input_tokens=prompt + rubric / 2, output_tokens=_TOKENS_IN_A_VERDICT)
        written = Reply(input_tokens=(MISTAKES_SHOWN + 1) * prompt + rubric, output_tokens=rubric)
        each, each_round = cost_of(seat, judging), cost_of(seat, written)
        if each is None or each_round is None:
            return calls, None
        return calls, round((calls - rounds) * each + rounds * each_round, 6)

    def fewest_calls(self) -> int:
        """Count the calls without which there is no result. A new run must try one rubric."""
        if self.state.written or self.state.result:
            return self._unavoidable_calls()
        return self._unavoidable_calls() + 1 + len(self.learning)

    def _unavoidable_calls(self) -> int:
        """Count the calls that the old rubric lacks, and those of the best one on the test set."""
        found = self.state.result
        calls = len(self.due(self.slot.rubric, [*self.learning, *self.test]))
        if found is None:
            return calls + len(self.test)
        return calls + len(self.due(found.rubric, self.test))

    def _call(self, rubric: str, cases: Sequence[Case], ledger: Ledger[JudgmentRow]) -> None:
        seat = self.slot.seat_with(rubric)
        seats = self._seats(seat)
        plan = Plan(cases, seats, 1, ())
        with writing(self.output):
            ledger.path.parent.mkdir(exist_ok=True)
        ledger.rewrite(ledger.rows)

        def save(answered: Sequence[Answered]) -> None:
            ledger.append(plan.new_rows(answered))

        # A rubric on trial may spoil every reply. That counts against it, and stops nothing.
        on_trial = rubric != self.slot.rubric and self.state.result is None
        may_fail = on_trial or ledger.path in self._retried
        trusted = [seat.name] if may_fail else []
        caller = Caller(list(plan.calls.values()), seats, save, trusted, may_fail)
        with self._within_the_limit():
            caller.run(lambda _, done, total: self._progress(self.stage, done, total))

    @contextmanager
    def _within_the_limit(self) -> Iterator[None]:
        """Raise `OutOfCalls` in place of the error that a refused request ends in."""
        self.budget.has_refused = False
        try:
            yield
        except InputError as error:
            if self.budget.has_refused:
                raise OutOfCalls from None
            if "--retry-errors" in error.advised:  # That flag is `judge`'s; `tune` needs none.
                fix = "Mend that and run the same command again; the verdicts so far are saved."
                raise InputError(error.where, error.found, fix) from None
            raise

    def _seats(self, seat: Seat) -> Seats:
        seats = self.seats.replaced_by(seat)
        seats.endpoints[0].may_send = self.budget.take
        return seats

    def _ledger(self, rubric: str) -> Ledger[JudgmentRow]:
        return self._ledger_at(self.output / CALLS / f"{sha256_of(rubric)[:16]}.jsonl")

    def _ledger_at(self, path: Path) -> Ledger[JudgmentRow]:
        if path not in self._ledgers:
            keys = [case.key for case in (*self.learning, *self.test)]
            ledger = self._ledgers[path] = Ledger(path, JudgmentRow, keys)
            # An outage must not count against a rubric. An unreadable reply does, and was paid for.
            if ledger.forget_errors(lambda row: row.latency_ms is None):
                self._retried.add(path)
        return self._ledgers[path]
