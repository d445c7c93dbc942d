"""Set each judge's verdict beside the annotators' vote on the same thing."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from evalarc_report.formatting import counted, listed, natural_key
from evalarc_report.grid.privacy import ids_like_text
from evalarc_report.grid.verdicts import ACCEPTED, NOT_APPLICABLE, SILENT, Answer, Verdict
from evalarc_report.model.base import Notice, grouped
from evalarc_report.model.grid import LABEL, Grid
from evalarc_report.model.options import Options
from evalarc_report.model.ruling import Ruling
from evalarc_report.rulings import matching, voting
from evalarc_report.rulings.scales import RulingScales, needs_pass_rule
from evalarc_report.rulings.voting import Truth
from evalarc_report.sections.calibration.kappas import as_float
from evalarc_report.sections.calibration.types import Annotators, RulingCounts, Scored, cell_of
from evalarc_report.stats import agreement


class GroundTruth(NamedTuple):
    """Every judge's verdict beside every ruling that stands."""

    scored: Sequence[Scored]
    """Ties included."""
    outdated: Mapping[tuple[str, str], int]
    """By judge and evaluator, the targets whose rulings were all made on another output."""
    counts: RulingCounts
    warnings: Sequence[Notice]


def answer_of(verdict: Verdict) -> Answer | None:
    """Return what a verdict says; None if the target was not assessed."""
    if verdict.vote == LABEL:
        return str(verdict.value)
    return ACCEPTED.get(verdict.vote)


def ground_truth(
    grid: Grid, verdicts: Sequence[Verdict], rulings: Sequence[Ruling], options: Options
) -> GroundTruth:
    """Match the rulings, put them to a vote, and set each judge's verdict beside the result.

    A judge with no row at all for a ruled case has missed it, like one whose row is empty.
    """
    units = grid.targets_by_unit()
    matched = matching.match(rulings, units, options)
    scales = RulingScales(grid.series, matched.by_unit)
    scored = []
    stale: set[Ruling] = set()
    outdated: Counter[tuple[str, str]] = Counter()
    usable = [series for series in grid.series if not needs_pass_rule(series, rulings)]
    peers = grouped(usable, attrgetter("evaluator"))
    for unit, own in matched.by_unit.items():
        truths: dict[tuple[tuple[Ruling, Answer], ...], Truth] = {}
        indexes = {grid.targets[index].series: index for index in units[unit]}
        for series in peers.get(unit.evaluator, ()):
            # A judge with no target here is taken to have been shown what another judge was.
            index, shown = indexes.get(series), grid.targets[indexes.get(series, units[unit][0])]
            verdict = Verdict(SILENT) if index is None else verdicts[index]
            if verdict.vote == NOT_APPLICABLE:
                continue
            current = [r for r in own if not matching.is_outdated(r, grid, shown)]
            if len(current) < len(own):
                stale.update(set(own).difference(current))
            if not current:
                outdated[series.judge, unit.evaluator] += 1
                continue
            cast = scales.cast(current, series, grid, shown)
            truth = truths.get(cast) or truths.setdefault(cast, voting.vote(cast, options))
            answer = answer_of(verdict)
            cell = cell_of(truth.answer, answer)
            scored.append(Scored(series.judge, unit, index, truth, answer, verdict.value, cell))
    counts = _counts(grid, matched, scored, len(stale))
    warnings = [*matched.warnings, *_warnings(scored, stale), *scales.warnings()]
    if options.omit_text:
        warnings += ids_like_text(counts.annotators, "annotator")
    return GroundTruth(scored, outdated, counts, warnings)


def _counts(
    grid: Grid, matched: matching.MatchedRulings, scored: Sequence[Scored], outdated: int
) -> RulingCounts:
    truths = {each.unit: each.truth for each in reversed(scored)}
    ties = {each.unit for each in scored if each.cell == "tied"}
    overall = _among(truths.values())
    answers = Counter(tuple(truth.answers) for truth in truths.values())
    shared = grouped((u for u in truths if len(truths[u].answers) > 1), attrgetter("evaluator"))
    names = sorted(shared, key=natural_key)
    by_evaluator = {name: _among(truths[unit] for unit in shared[name]) for name in names}
    unruled = {s.evaluator for s in grid.series} - {unit.evaluator for unit in matched.by_unit}
    return RulingCounts(
        rows=len(matched.rulings),
        ruled_units=len(truths) - len(ties),
        annotators=sorted({ruling.annotator for ruling in matched.rulings}, key=natural_key),
        annotator_alpha=agreement.nominal_alpha(answers.items()),
        annotator_kappa=overall.kappa,
        annotator_kappa_n=overall.n,
        annotators_by_evaluator=by_evaluator,
        ties=len(ties),
        outdated=outdated,
        unmatched=len(matched.unmatched),
        unmatched_cases=sorted({r.case_id for r in matched.unmatched}, key=natural_key),
        unruled_evaluators=sorted(unruled, key=natural_key),
    )


def _among(truths: Iterable[Truth]) -> Annotators:
    """Work out kappa over every ordered pair of annotators' verdicts on one unit."""
    shared = Counter(tuple(truth.answers) for truth in truths if len(truth.answers) > 1)
    pairs: Counter[tuple[Answer, Answer]] = Counter()
    for answers, times in shared.items():
        counts = Counter(answers)
        for one, ones in counts.items():
            for other, others in counts.items():
                pairs[one, other] += times * ones * (others - 1 if one == other else others)
    kappa = agreement.kappa_of_pairs(pairs)
    split = sum(times for answers, times in shared.items() if len(set(answers)) > 1)
    return Annotators(n=shared.total(), kappa=as_float(kappa), split=split)


def _warnings(scored: Sequence[Scored], outdated: set[Ruling]) -> Iterator[Notice]:
    message = "Set aside {} made on an output that has since changed: {}."
    if any(ruling.output is not None for ruling in outdated):
        message += " If their output column is not what was ruled on, add --label-column output=."
    yield from matching.about("rulings_outdated", outdated, message)
    yield from voting.overruled(each.truth for each in scored)
    if ties := {each.unit for each in scored if each.cell == "tied"}:
        cases = listed(sorted({unit.case_id for unit in ties}, key=natural_key), 4)
        message = f"The annotators tie on {counted(len(ties), 'target')}, left out: {cases}."
        yield Notice(code="rulings_tied", message=message)
