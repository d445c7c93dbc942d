"""Planning every call of a run, and making the missing ones, a bounded number at a time."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import chain
from threading import Event
from typing import NamedTuple

from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import quoted
from evalarc_report.model.base import Number, Progress
from evalarc_report.model.case import Case, CaseKey
from evalarc_report.model.seats import Seat
from evalarc_report.model.verdict_labels import OTHER_SIDE
from evalarc_report.runner import cut_prompts
from evalarc_report.runner.probes import PlannedProbe
from evalarc_report.runner.prompt import PromptTemplate
from evalarc_report.runner.reply import Reply
from evalarc_report.runner.rows import JudgmentRow, Slot
from evalarc_report.runner.seats import Seats

_STAGE = "Judging"
_RESUME = "Then run the same command again; the verdicts so far are saved."
_RESUME_ANYWAY = advise(
    "The verdicts so far are saved. To go on however many calls fail, run the same command with "
    "`--retry-errors`. If you change the seat, choose a new folder with `--output`."
)

TRIAL_CALLS = 10
RECENT_CASES = 20
_HOPELESS_SHARE = 0.8


class Call(NamedTuple):
    """One seat asked once about one case, as it is or under a probe."""

    case: Case
    seat: Seat
    run: int
    probe: PlannedProbe | None = None

    @property
    def probe_name(self) -> str | None:
        """The name of the probe, if the call is one."""
        if self.probe:
            return self.probe.name
        return None

    @property
    def slot(self) -> Slot:
        """What tells the calls of one case apart."""
        return self.probe_name or "", self.run, self.seat.name

    @property
    def shown(self) -> Case:
        """The case as the seat sees it."""
        if self.probe:
            return self.probe.cases[self.case.key]
        return self.case

    @property
    def prompt(self) -> PromptTemplate | None:
        """The probe's prompt, if it replaces the seat's."""
        return self.probe.prompt if self.probe else None

    @property
    def is_swap(self) -> bool:
        """Whether the seat's A is the case's B."""
        return self.probe is not None and self.probe.name == "swap"


Answered = tuple[Call, Reply]


class Plan:
    """The calls, case by case, so that few cases are open at once."""

    def __init__(
        self, cases: Sequence[Case], seats: Seats, repeats: int, probes: Sequence[PlannedProbe]
    ) -> None:
        self._seats = seats
        self.calls: dict[tuple[CaseKey, Slot], Call] = {}
        for case in cases:
            for call in _calls(case, seats.config.seat, repeats, probes):
                self.calls[case.key, call.slot] = call
        self._prompts_saved: set[object] = set()

    def new_rows(self, answered: Iterable[Answered]) -> list[JudgmentRow]:
        """Turn replies into rows. After a swap, A and B are turned back to the case's own."""
        rows = []
        for call, reply in answered:
            if call.is_swap and reply.label:
                reply = reply._replace(label=OTHER_SIDE[reply.label])
            rows.append(self._row(call, reply))
        return rows

    def recorded(self, rows: Iterable[JudgmentRow]) -> list[Answered]:
        """Return each saved row's call, and its reply as it was saved."""
        calls = ((self.calls[row.case, row.slot], row) for row in rows)
        return [(c, row.reply._replace(provider=row.provider_for(c.case))) for c, row in calls]

    def restated(self, rows: Iterable[JudgmentRow]) -> list[JudgmentRow]:
        """Make the saved rows again, with this plan's size, prices and other columns.

        A verdict becomes an error if the rows together show that its prompt was cut short.
        """
        self._prompts_saved.clear()
        recorded = self.recorded(rows)
        limits = {seat.name: self._limits(seat, recorded) for seat in self._seats.config.seat}
        restated = []
        for call, reply in recorded:
            is_cut = reply.input_tokens in limits[call.seat.name]
            restated.append(self._row(call, cut_prompts.as_error(reply) if is_cut else reply))
        return restated

    def _limits(self, seat: Seat, recorded: Iterable[Answered]) -> set[Number]:
        """Return the counts of tokens at which this seat's server cut its prompts."""
        if seat.base_url is None:
            return set()
        return cut_prompts.limits_among(
            (tokens, self._seats.message(seat.name, call.shown, call.prompt))
            for call, reply in recorded
            if call.seat.name == seat.name
            and (tokens := reply.input_tokens or 0) >= cut_prompts.SMALLEST_CONTEXT
        )

    def _row(self, call: Call, reply: Reply) -> JudgmentRow:
        seat = call.seat
        case = call.case if call.is_swap else call.shown
        # Reports tell judges apart by model, and may keep one evaluator or leave out probes.
        group = (seat.name, reply.model, reply.error is None, case.key.evaluator, not call.probe)
        prompt = None
        if seat.prompt is not None and group not in self._prompts_saved:
            self._prompts_saved.add(group)
            prompt = self._seats.redact(seat.prompt)
        return JudgmentRow.of(
            case,
            seat,
            reply,
            run_id=call.run,
            probe=call.probe_name,
            provenance=self._seats.config.provenance,
            planned_judgments=len(self.calls),
            judge_prompt=prompt,
        )


def _calls(
    case: Case, seats: Sequence[Seat], repeats: int, probes: Sequence[PlannedProbe]
) -> Iterator[Call]:
    for run in range(1, repeats + 1):
        for seat in seats:
            yield Call(case, seat, run)
    for probe in probes:
        if case.key not in probe.cases:
            continue
        for run in range(1, probe.repeats + 1):
            yield from (Call(case, seat, run, probe) for seat in seats if seat.name in probe.seats)


class Trial:
    """How one seat does with one prompt. It is on trial until its first verdict."""

    def __init__(self, concurrency: int, passed: bool) -> None:
        self.passed = passed
        self.started = 0
        self.errors: list[Reply] = []
        """Those that came before the first verdict."""
        self._most = max(TRIAL_CALLS, concurrency)
        self._failed_cases: set[CaseKey] = set()
        self._recent: dict[CaseKey, list[Reply]] = {}

    @property
    def is_full(self) -> bool:
        """Whether further calls must wait for those in flight."""
        return not self.passed and self.started >= self._most

    @property
    def has_failed(self) -> bool:
        """Whether ten or more calls were made, and every one ended in an error."""
        return not self.passed and len(self.errors) == self.started >= TRIAL_CALLS

    def would_rather_skip(self, case: CaseKey) -> bool:
        """Whether another case would say more: the repeats of one bad case must not stop a run."""
        return not self.passed and case in self._failed_cases

    def note(self, case: CaseKey, reply: Reply) -> None:
        """Record a call's result."""
        self._recent.setdefault(case, []).append(reply)
        if len(self._recent) > RECENT_CASES:
            del self._recent[next(iter(self._recent))]
        if reply.error is None:
            self.passed = True
        elif not self.passed:
            self.errors.append(reply)
            self._failed_cases.add(case)

    def recent_replies(self) -> list[Reply]:
        """Return the replies on the latest cases, or none until there are enough to tell.

        Cases are counted, not calls, so that the repeats of a few bad ones do not stop a run.
        """
        if len(self._recent) < RECENT_CASES:
            return []
        return [reply for replies in self._recent.values() for reply in replies]


def usual_error(errors: Sequence[Reply]) -> Reply:
    """Return the first error of the commonest kind."""
    remedies = Counter(reply.remedy for reply in errors)
    return max(errors, key=lambda reply: remedies[reply.remedy])


class Caller:
    """Makes the calls, and hands each case's answers to `save` when its last call is done.

    Until then they stay in memory, where no other seat can see them. `working` seats have a
    verdict on file, and with `retry_errors` may fail any number of calls; otherwise see `Trial`.
    """

    def __init__(
        self,
        calls: Sequence[Call],
        seats: Seats,
        save: Callable[[Sequence[Answered]], None],
        working: Collection[str],
        retry_errors: bool,
    ) -> None:
        self._seats = seats
        self._working = working
        # The calls that are left of a working seat may be just those that it cannot answer.
        self._trusted = working if retry_errors else ()
        self._save = save
        self._waiting = deque(calls)
        self._put_off: deque[Call] = deque()
        self._expected = Counter(call.case.key for call in calls)
        self._held: defaultdict[CaseKey, list[Answered]] = defaultdict(list)
        self._trials: dict[tuple[str, str | None], Trial] = {}
        self._halt: InputError | None = None

    def run(self, progress: Progress) -> None:
        """Make every call. If a seat cannot work, save the calls in flight and then raise."""
        total, done = len(self._waiting), 0
        progress(_STAGE, done, total)
        stop = Event()
        running: dict[Future[Reply], Call] = {}
        with self._seats.connected(), ThreadPoolExecutor(self._seats.concurrency) as pool:
            try:
                while True:
                    while len(running) < self._seats.concurrency and (call := self._next()):
                        running[pool.submit(self._ask, call, stop)] = call
                    if not running:
                        break
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        self._take(running.pop(future), future.result())
                        done += 1
                        progress(_STAGE, done, total)
            finally:
                stop.set()
        left = [answered for answers in self._held.values() for answered in answers]
        if self._halt:
            left = list(filter(self._is_settled, left))
        if left:
            self._save(left)
        if self._halt:
            raise self._halt

    def _ask(self, call: Call, stop: Event) -> Reply:
        return self._seats.ask(call.seat.name, call.shown, call.prompt, stop)

    def _trial(self, call: Call) -> Trial:
        key = (call.seat.name, call.probe_name if call.prompt else None)
        if key not in self._trials:
            self._trials[key] = Trial(self._seats.concurrency, call.seat.name in self._trusted)
        return self._trials[key]

    def _next(self) -> Call | None:
        """Take the next call to make. Return None if none can be made until another ends."""
        if self._halt:
            return None
        while self._waiting and self._should_wait(self._waiting[0]):
            self._put_off.append(self._waiting.popleft())
        resume = self._put_off and not (self._waiting and self._should_wait(self._put_off[0]))
        queue = self._put_off if resume else self._waiting
        if not queue or self._trial(queue[0]).is_full:
            return None
        self._trial(queue[0]).started += 1
        return queue.popleft()

    def _should_wait(self, call: Call) -> bool:
        return self._trial(call).would_rather_skip(call.case.key)

    def _take(self, call: Call, reply: Reply) -> None:
        trial = self._trial(call)
        was_on_trial = not trial.passed
        trial.note(call.case.key, reply)
        if reply.final:
            self._stop(call, str(reply.error), reply, _RESUME)
            return
        if reply.error is not None:
            self._stop_if_failing(call, trial)
        self._held[call.case.key].append((call, reply))
        cases = [call.case.key]
        if was_on_trial and trial.passed:
            cases = list(self._held)
        for case in cases:
            answers = self._held[case]
            if len(answers) == self._expected[case] and all(map(self._is_settled, answers)):
                self._save(self._held.pop(case))

    def _stop_if_failing(self, call: Call, trial: Trial) -> None:
        name, recent = call.seat.name, trial.recent_replies()
        failed = [reply for reply in recent if reply.error is not None]
        is_hopeless = bool(recent) and len(failed) / len(recent) >= _HOPELESS_SHARE
        if trial.has_failed:
            usual = usual_error(trial.errors)
            found = f"its first {len(trial.errors)} calls failed: {usual.error}"
            is_proven = name in self._working and not call.prompt
            self._stop(call, found, usual, _RESUME_ANYWAY if is_proven else _RESUME)
        elif trial.passed and is_hopeless and self._is_worth_stopping(name):
            usual = usual_error(failed)
            found = (
                f"{len(failed):,} of its {len(recent):,} calls on the last "
                f"{RECENT_CASES} cases failed: {usual.error}"
            )
            self._stop(call, found, usual, _RESUME_ANYWAY)

    def _is_worth_stopping(self, seat: str) -> bool:
        left = chain(self._waiting, self._put_off)
        return seat not in self._trusted and any(call.seat.name == seat for call in left)

    def _is_settled(self, answered: Answered) -> bool:
        """Say whether a reply may be saved: not while an error may be the seat's own fault."""
        return self._trial(answered[0]).passed

    def _stop(self, call: Call, found: str, reply: Reply, resume: str) -> None:
        where = f"{self._seats.path}, seat {quoted(call.seat.name)}"
        if call.prompt and not reply.final:
            where += f", probe {quoted(call.probe_name)}"
        fix = (reply.remedy or "Correct the seat.") + " " + resume
        self._halt = self._halt or InputError(where, " ".join(found.split()).rstrip("."), fix)
