"""Making the calls that are still missing, a bounded number at a time."""

from collections import Counter, defaultdict
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from itertools import islice
from threading import Event
from typing import NamedTuple

from evalarc_report.model.base import Progress
from evalarc_report.model.case import Case, CaseKey
from evalarc_report.model.seats import Seat
from evalarc_report.runner.ledger import Ledger
from evalarc_report.runner.rows import JudgmentRow
from evalarc_report.runner.seats import Seats

_STAGE = "Judging"


class Call(NamedTuple):
    """One seat asked once about one case."""

    case: Case
    seat: Seat
    run: int


def missing_calls(
    cases: Sequence[Case], seats: Seats, repeats: int, ledger: Ledger[JudgmentRow]
) -> list[Call]:
    """The calls with no row yet, case by case, so that few cases are open at once."""
    return [
        Call(case, seat, run)
        for case in cases
        for run in range(1, repeats + 1)
        for seat in seats.config.seat
        if not ledger.has(case.key, (run, seat.name))
    ]


def make_calls(
    calls: Sequence[Call],
    seats: Seats,
    ledger: Ledger[JudgmentRow],
    concurrency: int,
    progress: Progress,
) -> None:
    """Make the calls. A case's votes stay in memory, unseen, until its last call is done."""
    expected = Counter(call.case.key for call in calls)
    held: defaultdict[CaseKey, list[JudgmentRow]] = defaultdict(list)
    progress(_STAGE, 0, len(calls))
    with closing(_answers(iter(calls), seats, concurrency)) as answers:
        for done, row in enumerate(answers, 1):
            held[row.case].append(row)
            if len(held[row.case]) == expected[row.case]:
                ledger.append(held.pop(row.case))
            progress(_STAGE, done, len(calls))


def _answers(
    calls: Iterator[Call], seats: Seats, concurrency: int
) -> Generator[JudgmentRow, None, None]:
    """Rows as they are finished. Closing it ends the calls in flight."""
    stop = Event()

    def answer(call: Call) -> JudgmentRow:
        reply = seats.ask(call.seat.name, call.case, stop)
        return JudgmentRow.of(call.case, call.seat, call.run, reply, seats.config.provenance)

    running: set[Future[JudgmentRow]] = set()
    with ThreadPoolExecutor(concurrency) as pool:
        try:
            while True:
                running |= {
                    pool.submit(answer, c) for c in islice(calls, concurrency - len(running))
                }
                if not running:
                    return
                finished, running = wait(running, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in finished)
        finally:
            stop.set()
