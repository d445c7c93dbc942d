"""Find the side and the output that each ruling of a comparison is about."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalarc_report.errors import InputError
from evalarc_report.formatting import quoted
from evalarc_report.model.base import Notice, Number
from evalarc_report.model.grid import Grid, Series, Target, Unit
from evalarc_report.model.judgment import Side, place
from evalarc_report.model.report import Report
from evalarc_report.model.ruling import Ruling
from evalarc_report.rulings import matching, voting
from evalarc_report.rulings.scales import RulingScales
from evalarc_report.rulings.voting import Truth
from evalarc_report.sections.comparison.types import SIDES, Pair, RuledCase, SideRulingCounts


class Placing:
    """Gives the rulings on any pair, and keeps count of those that could not be used."""

    def __init__(self, report: Report) -> None:
        self._sides, self._options = report.sides, report.options
        rulings = report.supplements.rulings or ()
        cases = {ruling.case_id for ruling in rulings}
        self._units = {
            side: dict.fromkeys(t.unit for t in grid.targets if t.case_id in cases)
            for side, grid in report.sides.items()
        }
        examples = dict.fromkeys(target.unit for target in report.sides["after"].targets[:3])
        units = self._units["before"] | self._units["after"] | examples
        self._matched = matching.match(rulings, units, report.options)
        series = [each for grid in report.sides.values() for each in grid.series]
        self._scales = RulingScales(list(_on_shared_scales(series)), self._matched.by_unit)
        self._cases = {unit.case_id for unit in self._matched.by_unit}
        self._used: set[Ruling] = set()
        self._outdated: set[Ruling] = set()
        self._truths: list[Truth] = []
        self._ties: set[tuple[Side, Unit]] = set()

    def ruled_cases(self, pairs: Sequence[Pair]) -> Iterator[RuledCase]:
        """Yield the cases that have a ruling on either side."""
        for pair in pairs:
            if pair.case_id in self._cases:
                truths = {side: list(self._side(pair, side)) for side in SIDES}
                if any(truths.values()):
                    yield RuledCase(pair, truths)

    def require_sides(self, pairs: Sequence[Pair]) -> None:
        """Refuse a ruling on any of these cases if it could be about either side."""
        for pair in pairs:
            if not pair.before or not pair.after:
                continue
            for side in SIDES:
                for target in pair.targets(side):
                    for ruling in self._matched.by_unit.get(target.unit, ()):
                        self._require_a_side(ruling, self._sides[side], target)

    def counts(self) -> SideRulingCounts:
        """Count what became of the rulings, once every pair has been asked for."""
        rows, unmatched = len(self._matched.rulings), len(self._matched.unmatched)
        return SideRulingCounts(rows, unmatched, len(self._outdated - self._used), len(self._ties))

    def warnings(self) -> Iterator[Notice]:
        """Yield the warnings about the rulings."""
        yield from self._matched.warnings
        yield from self._scales.warnings()
        message = "Set aside {} made on an output that this side does not have: {}."
        yield from matching.about("rulings_outdated", self._outdated - self._used, message)
        yield from voting.overruled(self._truths)

    def _side(self, pair: Pair, side: Side) -> Iterator[tuple[Truth, Target]]:
        grid = self._sides[side]
        for target in pair.targets(side):
            by_output: dict[int, list[Ruling]] = {}
            outputs = _as_each_run_saw_it(grid, target)
            for ruling in self._matched.by_unit.get(target.unit, ()):
                if ruling.side not in (None, side):
                    continue
                if pair.before and pair.after:
                    self._require_a_side(ruling, grid, target)
                fitting = [each for each in outputs if not ruling.is_outdated(grid, each)]
                if fitting:
                    self._used.add(ruling)
                    by_output.setdefault(fitting[0].subject, []).append(ruling)
                else:
                    self._outdated.add(ruling)
            for rulings in by_output.values():
                cast = self._scales.cast(rulings, target.series, grid, target)
                truth = voting.vote(cast, self._options)
                self._truths.append(truth)
                if truth.answer is None:
                    self._ties.add((side, target.unit))
                yield truth, target

    def _require_a_side(self, ruling: Ruling, grid: Grid, target: Target) -> None:
        """Refuse a ruling unless its `side`, its output or ids that one side alone has place it."""
        if ruling.side is not None or (ruling.output_sha256 and grid.digest_of(target)):
            return
        has_ids = ruling.trace_id or ruling.span_id or ruling.agents.name
        if has_ids and not all(target.unit in units for units in self._units.values()):
            return
        found = f"the side of the ruling on {quoted(ruling.case_id)} cannot be told"
        found += ": it does not say before or after"
        if ruling.output_sha256:
            found += ", and the judgments record no output to match its digest with"
        fix = (
            "Add a `side` column that says before or after, or an `output` or `output_sha256` "
            "column where the judgments record their outputs."
        )
        raise InputError(place(ruling.shown, ruling.row), found, fix)


def _on_shared_scales(series: Sequence[Series]) -> Iterator[Series]:
    """Give one span of scores to the evaluators that a judge cuts at one threshold."""
    ends: dict[object, list[Number]] = {}
    for each in series:
        ends.setdefault((each.identity, each.pass_rule.threshold), []).extend(each.span or ())
    for each in series:
        rule = each.pass_rule
        if each.span is None or rule.threshold is None or "trace" in rule.sources:
            yield each
        else:
            seen = ends[each.identity, rule.threshold]
            yield replace(each, span=(min(seen), max(seen)))


def _as_each_run_saw_it(grid: Grid, target: Target) -> Sequence[Target]:
    """Return the target once for each of its distinct outputs, the first run's first."""
    found = {grid.digest_of(target): target}
    for cell in range(target.start, target.stop):
        if (digest := grid.digest_at(cell)) is not None and digest not in found:
            found[digest] = target._replace(subject=grid.cell_subjects[cell])
    return list(found.values())
