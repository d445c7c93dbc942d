"""Making the calls that are still missing, a bounded number at a time."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import chain
from threading import Event

from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import quoted
from evalarc_report.model.base import Progress
from evalarc_report.model.case import CaseKey
from evalarc_report.runner.plan import Call
from evalarc_report.runner.reply import Reply
from evalarc_report.runner.seats import Seats
from evalarc_report.runner.trial import RECENT_CASES, Trial, usual_error

_STAGE = "Judging"
_RESUME = "Then run the same command again; the verdicts so far are saved."
_RESUME_ANYWAY = advise(
    "The verdicts so far are saved. To go on however many calls fail, run the same command with "
    "`--retry-errors`. If you change the seat, choose a new folder with `--output`."
)

Answered = tuple[Call, Reply]


class Caller:
    """Makes the calls, and hands each case's answers to `save` when its last call is done.

    Until then they stay in memory, where no other seat can see them. `working` seats have a
    verdict on file, and with `retry_errors` may fail any number of calls; otherwise see `Trial`.
    """

    def __init__(
        self,
        calls: Sequence[Call],
        seats: Seats,
        concurrency: int,
        save: Callable[[Sequence[Answered]], None],
        *,
        working: Collection[str],
        retry_errors: bool,
    ) -> None:
        self._seats = seats
        self._concurrency = concurrency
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
        """Raises if a seat cannot work, once the calls in flight are answered and saved."""
        total, done = len(self._waiting), 0
        progress(_STAGE, done, total)
        stop = Event()
        running: dict[Future[Reply], Call] = {}
        with self._seats.connected(), ThreadPoolExecutor(self._concurrency) as pool:
            try:
                while True:
                    while len(running) < self._concurrency and (call := self._next()):
                        running[pool.submit(self._ask, call, stop)] = call
                    if not running:
                        break
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        self._take(running.pop(future), future.result())
                        done += 1
                        progress(_STAGE, done, total)
            finally:
                stop.set()
        self._finish()

    def _ask(self, call: Call, stop: Event) -> Reply:
        prompt = call.probe.prompt if call.probe else None
        return self._seats.ask(call.seat.name, call.shown, prompt, stop)

    def _trial(self, call: Call) -> Trial:
        key = (call.seat.name, call.probe.name if call.probe and call.probe.prompt else None)
        if key not in self._trials:
            self._trials[key] = Trial(self._concurrency, call.seat.name in self._trusted)
        return self._trials[key]

    def _next(self) -> Call | None:
        """The next call to make; None if there is none, or none until another is answered."""
        if self._halt:
            return None
        while self._waiting and self._should_wait(self._waiting[0]):
            self._put_off.append(self._waiting.popleft())
        resume = self._put_off and not (self._waiting and self._should_wait(self._put_off[0]))
        queue = self._put_off if resume else self._waiting
        if not queue or self._trial(queue[0]).is_full:
            return None
        self._trial(queue[0]).start()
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
        for case in list(self._held) if was_on_trial and trial.passed else [call.case.key]:
            answers = self._held[case]
            if len(answers) == self._expected[case] and all(map(self._is_settled, answers)):
                self._save(self._held.pop(case))

    def _stop_if_failing(self, call: Call, trial: Trial) -> None:
        name, recent = call.seat.name, trial.recent
        if trial.has_failed:
            usual = usual_error(trial.errors)
            found = f"its first {len(trial.errors)} calls failed: {usual.error}"
            is_proven = name in self._working and not (call.probe and call.probe.prompt)
            self._stop(call, found, usual, _RESUME_ANYWAY if is_proven else _RESUME)
        elif trial.passed and recent.is_hopeless and self._is_worth_stopping(name):
            usual = usual_error(recent.errors)
            found = (
                f"{len(recent.errors):,} of its {recent.calls:,} calls on the last "
                f"{RECENT_CASES} cases failed: {usual.error}"
            )
            self._stop(call, found, usual, _RESUME_ANYWAY)

    def _is_worth_stopping(self, seat: str) -> bool:
        left = chain(self._waiting, self._put_off)
        return seat not in self._trusted and any(call.seat.name == seat for call in left)

    def _is_settled(self, answered: Answered) -> bool:
        """An error is not saved while it may turn out to be the seat's fault, not the case's."""
        return self._trial(answered[0]).passed

    def _stop(self, call: Call, found: str, reply: Reply, resume: str) -> None:
        where = f"{self._seats.path}, seat {quoted(call.seat.name)}"
        if call.probe and call.probe.prompt and not reply.final:
            where += f", probe {quoted(call.probe.name)}"
        fix = (reply.remedy or "Correct the seat.") + " " + resume
        self._halt = self._halt or InputError(where, " ".join(found.split()).rstrip("."), fix)

    def _finish(self) -> None:
        left = [answered for answers in self._held.values() for answered in answers]
        if self._halt:
            left = list(filter(self._is_settled, left))
        if left:
            self._save(left)
        if self._halt:
            raise self._halt
