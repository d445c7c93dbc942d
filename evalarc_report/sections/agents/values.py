"""Turn each answer into one number: what the judge gave it, and what the rulings do."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import median
from typing import NamedTuple, cast

from evalarc_report.evidence import leaks
from evalarc_report.formatting import value_text
from evalarc_report.grid.verdicts import Answer
from evalarc_report.model.base import grouped
from evalarc_report.model.doubt import Doubt
from evalarc_report.model.grid import LABEL, PASS, REJECT, SCORE, Grid, Series, Target
from evalarc_report.model.report import Report
from evalarc_report.model.ruling import Ruling
from evalarc_report.model.section import Analysed
from evalarc_report.rulings import matching, voting
from evalarc_report.rulings.scales import RulingScales
from evalarc_report.rulings.voting import Truth
from evalarc_report.stats.certainty import worth_of_each
from evalarc_report.stats.paired import LARGEST_SCORE, mean

_VALUE_OF: dict[Answer | None, float] = {True: 1.0, False: 0.0, "A": 1.0, "B": 0.0, "tie": 0.5}


def can_rank(series: Series) -> bool:
    """Return whether the judge's answers have an order, which classes such as topics do not."""
    if series.pass_rule.by_score:
        return max(map(abs, series.span or (0,))) <= LARGEST_SCORE
    return series.pass_rule.scale != "nominal"


def judged_value(grid: Grid, target: Target) -> float | None:
    """Return the target's pass share, mean score, or share of wins for its first agent."""
    votes = grid.votes[target.start : target.stop]
    if SCORE in votes or LABEL in votes:
        values = [value for value in grid.values[target.start : target.stop] if value is not None]
        if SCORE in votes:
            return mean(cast("list[float]", values))
        return mean([_VALUE_OF[str(label)] for label in values])
    passed, rejected = votes.count(PASS), votes.count(REJECT)
    if not passed + rejected:
        return None
    return passed / (passed + rejected)


def worth_of(grid: Grid, cases: Iterable[str]) -> float:
    """Return what each of these cases counts for: 1, or less where some repeat others."""
    if not grid.repeated_cases:
        return 1.0
    return worth_of_each([grid.independent_case(case) for case in cases])


class RuledAnswer(NamedTuple):
    """What the annotators say of one target."""

    value: float | None
    """On the scale of `judged_value`. None if they tie."""
    truth: Truth


def ruled_answers(report: Report, wanted: Sequence[Series]) -> Analysed[dict[int, RuledAnswer]]:
    """Return the rulings on each target of these series, by its index in the grid.

    Rulings that copy a judge's verdicts are left out, since they can correct nothing.
    """
    if not report.supplements.rulings:
        return Analysed({})
    grid = report.judgments
    if report.calibration is None:
        found = _put_to_a_vote(report, wanted)
    else:
        found = _from_calibration(report, wanted)
    copied = [doubt for doubt in (*report.doubts, *found.doubts) if doubt.code == "leaked"]
    if not all(map(report.options.accepts, copied)):
        return Analysed({}, found.warnings, found.doubts)
    ruled = {}
    for index, truth in found.result.items():
        value = _VALUE_OF.get(truth.answer)
        if grid.targets[index].series.pass_rule.by_score:
            value = median(cast("list[float]", [ruling.number for ruling in truth.rulings]))
        ruled[index] = RuledAnswer(value, truth)
    return Analysed(ruled, found.warnings, found.doubts)


def _from_calibration(report: Report, wanted: Sequence[Series]) -> Analysed[dict[int, Truth]]:
    """Take the votes that calibration has counted. It has none for scores with no pass rule."""
    calibration = report.calibration
    assert calibration is not None
    truths = {}
    for each in (*calibration.scored, *calibration.tied, *calibration.held_out):
        if each.target is not None:
            truths[each.target] = each.truth
    if scores := [series for series in wanted if series.pass_rule.by_score]:
        truths |= _put_to_a_vote(report, scores).result
    return Analysed(truths)


def _put_to_a_vote(report: Report, wanted: Sequence[Series]) -> Analysed[dict[int, Truth]]:
    grid, options = report.judgments, report.options
    units = grid.targets_by_unit()
    matched = matching.match(report.supplements.rulings or (), units, options)
    scales = RulingScales(grid.series, matched.by_unit)
    rated = _rated(wanted, matched.rulings)
    truths: dict[int, Truth] = {}
    outdated: set[Ruling] = set()
    for unit, rulings in matched.by_unit.items():
        for index in units[unit]:
            target = grid.targets[index]
            # Of an agent's reruns, the first that has any rulings counts.
            current, *_ = matching.by_output(rulings, grid, target) or [[]]
            outdated.update(ruling for ruling in rulings if ruling not in current)
            votes: Sequence[tuple[Ruling, Answer]] = ()
            if target.series in rated:
                votes = [(r, value_text(r.number)) for r in current if r.number is not None]
            elif target.series in wanted and not target.series.pass_rule.by_score:
                votes = scales.cast(current, target.series, grid, target)
            if votes:
                truths[index] = voting.vote(votes, options)
    if report.lead != "agents":
        return Analysed(truths)  # The other sections give the warnings about these rulings.
    warnings = [*matched.warnings, *scales.warnings(), *voting.overruled(truths.values())]
    warnings += matching.not_on_the_side(outdated)
    return Analysed(truths, warnings, _leaks(grid, truths))


def _rated(wanted: Sequence[Series], rulings: Sequence[Ruling]) -> set[Series]:
    """Return the series with no pass rule whose rulings are ratings, and not just 0 and 1."""
    found = set()
    for series in wanted:
        if series.pass_rule.by_score:
            numbers = {r.number for r in rulings if r.evaluator in (None, series.evaluator)}
            known = [abs(number) for number in numbers if number is not None]
            if not numbers <= {0, 1, None} and max(known) <= LARGEST_SCORE:
                found.add(series)
    return found


def _leaks(grid: Grid, truths: Mapping[int, Truth]) -> list[Doubt]:
    ruled = [(truth, grid.targets[index]) for index, truth in truths.items()]
    for own in grouped(ruled, lambda each: (each[1].series, each[1].agents)).values():
        if doubt := leaks.leak(grid, own, ("changed",)):
            return [doubt]
    return []
