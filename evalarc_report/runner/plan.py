"""Every call that the finished folder will hold, and the row that each one becomes."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from evalarc_report.model.case import Case, CaseKey
from evalarc_report.model.seats import Seat
from evalarc_report.model.verdict_labels import OTHER_SIDE
from evalarc_report.runner.probes import PlannedProbe
from evalarc_report.runner.reply import Reply
from evalarc_report.runner.rows import JudgmentRow, Slot
from evalarc_report.runner.seats import Seats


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
    def is_swap(self) -> bool:
        """Whether the seat's A is the case's B."""
        return self.probe is not None and self.probe.name == "swap"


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

    def new_rows(self, answered: Iterable[tuple[Call, Reply]]) -> list[JudgmentRow]:
        """Turn replies into rows. After a swap, A and B are turned back to the case's own."""
        rows = []
        for call, reply in answered:
            if call.is_swap and reply.label:
                reply = reply._replace(label=OTHER_SIDE[reply.label])
            rows.append(self._row(call, reply))
        return rows

    def restated(self, rows: Iterable[JudgmentRow]) -> list[JudgmentRow]:
        """Make the saved rows again, with this plan's size, prices and other columns."""
        self._prompts_saved.clear()
        return [self._row(self.calls[row.case, row.slot], row.reply) for row in rows]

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
