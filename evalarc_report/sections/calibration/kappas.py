"""Kappa, its interval and its tier, over verdicts or labels, and for each run or majority."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

from evalarc_report.formatting import natural_key
from evalarc_report.grid.confidence import escalations
from evalarc_report.grid.verdicts import Answer, answers_of, strict_majority
from evalarc_report.model.grid import Grid, Series
from evalarc_report.model.options import Options
from evalarc_report.model.tier import Tier
from evalarc_report.sections.calibration.types import Scored
from evalarc_report.stats import agreement, kappa_intervals
from evalarc_report.stats.agreement import H
from evalarc_report.stats.certainty import cases_worth
from evalarc_report.stats.kappa_intervals import KappaSample
from evalarc_report.stats.paired import z_for

Pairs: TypeAlias = Counter[tuple[Answer, Answer]]
"""How often each ruling meets each verdict."""
Scale: TypeAlias = tuple[Answer, ...]

PASS_OR_REJECT: Scale = (True, False)
_Patterns: TypeAlias = Counter[tuple[Answer, tuple[Answer | None, ...]]]
"""How often a ruling meets each sequence of the runs' verdicts."""

_MAJORITIES = (1, 3, 5)
_MOST_SUBSETS = 252
"""All those of five runs out of ten."""


def scale_of(series: Sequence[Series], scored: Iterable[Scored]) -> Scale | None:
    """List the verdicts that these series and their rulings can give; None if the scales differ."""
    if not any(each.pass_rule.by_label for each in series):
        return PASS_OR_REJECT
    labels = series[0].labels
    if not all(each.pass_rule.by_label and each.labels == labels for each in series):
        return None
    ruled = {str(answer) for each in scored for answer in each.truth.answers}
    return (*labels, *sorted(ruled.difference(labels), key=natural_key))


def pairs_of(scored: Iterable[Scored]) -> Pairs:
    """Count each pair of ruling and verdict, over the targets that have both."""
    return Counter(
        (each.truth.answer, each.answer)
        for each in scored
        if each.truth.answer is not None and each.answer is not None
    )


def table_of(pairs: Pairs) -> tuple[int, int, int, int]:
    """Return the counts tp, fn, fp and tn."""
    return pairs[True, True], pairs[True, False], pairs[False, True], pairs[False, False]


def as_float(value: Fraction | None) -> float | None:
    """Turn an exact figure into a float for the report, keeping None as None."""
    if value is None:
        return None
    return float(value)


def kappa_of(pairs: Mapping[tuple[H, H], int | Fraction]) -> float | None:
    """Return kappa as the report gives it. A tier is decided on the exact fraction."""
    return as_float(agreement.kappa_of_pairs(pairs))


def tier_of(kappa: Fraction | float, options: Options) -> Tier:
    """Return the highest tier whose bar the kappa reaches, comparing exact fractions."""
    exact = Fraction(str(kappa))
    if exact >= Fraction(str(options.unsupervised_at)):
        return "unsupervised"
    if exact >= Fraction(str(options.ship_at)):
        return "ships"
    return "blocked"


def bar_of(tier: Tier, options: Options) -> float:
    """Return the kappa that a tier needs. Tiers below `ships` are measured against its bar."""
    if tier == "unsupervised":
        return options.unsupervised_at
    return options.ship_at


def with_wrong(pairs: Pairs, unassessed: Mapping[Answer, int], scale: Scale) -> Pairs:
    """Add each unassessed ruling to the pairs, with the wrong verdict that lowers kappa most."""
    ruled = Counter(unassessed)
    for (answer, _), times in pairs.items():
        ruled[answer] += times
    worst = pairs.copy()
    commonest = sorted(scale, key=lambda label: -ruled[label])
    for answer, times in unassessed.items():
        worst[answer, next((other for other in commonest if other != answer), "")] += times
    return worst


def kappa_with_ties(pairs: Pairs, tied: Iterable[Scored]) -> float | None:
    """Work out kappa with each tied target shared equally among its annotators' answers."""
    shares: dict[tuple[Answer, Answer], int | Fraction] = defaultdict(int, pairs)
    for (answers, given), times in Counter((e.truth.answers, e.answer) for e in tied).items():
        if given is not None:
            for answer in answers:
                shares[answer, given] += Fraction(times, len(answers))
    return kappa_of(shares)


def worth_of(scored: Iterable[Scored]) -> float:
    """Return how many independent cases the assessed targets are worth."""
    return cases_worth(each.independent_case for each in scored if each.answer is not None)


def reweighted(pairs: Pairs, judged: Mapping[Answer | None, int], cases: float) -> float | None:
    """Work out kappa with each of the judge's verdicts scaled to its share of all judged targets.

    Returns None if a random sample of so many `cases` could well have had the ruled ones' verdicts.
    """
    overall = {verdict: times for verdict, times in judged.items() if verdict is not None}
    sampled: Counter[Answer] = Counter()
    for (_, verdict), times in pairs.items():
        sampled[verdict] += times
    if not sampled:
        return None
    total, n, z = sum(overall.values()), sampled.total(), z_for(len(overall) - 1)
    for verdict, times in overall.items():
        share = times / total
        # Half a case is allowed for the steps in which a count moves.
        by_chance = z * math.sqrt(share * (1 - share) / cases) + 0.5 / cases
        if abs(sampled[verdict] / n - share) > by_chance:
            scale = {given: Fraction(overall[given], sampled[given]) for given in sampled}
            return kappa_of({p: k * scale[p[1]] for p, k in pairs.items()})
    return None


def sample_of(scored: Iterable[Scored], scale: Scale) -> KappaSample:
    """Count the ruled cases in the form that kappa's interval is drawn from."""
    targets = (
        (each.independent_case, (each.truth.answer, each.answer))
        for each in scored
        if each.truth.answer is not None and each.answer is not None
    )
    return numbered(targets, scale)


def numbered(targets: Iterable[tuple[str, Sequence[Answer]]], scale: Scale) -> KappaSample:
    """Make a sample from each target's independent case, and its ruling and verdicts."""
    number = {label: index for index, label in enumerate(scale)}
    coded = ((case, tuple([number[each] for each in answers])) for case, answers in targets)
    return KappaSample.of(coded, None if scale == PASS_OR_REJECT else len(scale))


def by_runs(
    scored: Sequence[Scored], series: Sequence[Series], grid: Grid, options: Options
) -> dict[str, Any]:
    """Work out kappa for each run and for majorities of runs, if the judge was repeated."""
    # Under --escalate a judge's own runs are not the verdicts that count.
    if not series or len(series[0].runs) < 2 or series[0] in escalations(grid, options):
        return {}
    runs = series[0].runs
    patterns: _Patterns = Counter(
        (each.truth.answer, answers_of(grid, grid.targets[each.target]))
        for each in scored
        if each.target is not None and each.truth.answer is not None
    )
    by_run = {run: _kappa(patterns, (index,)) for index, run in enumerate(runs)}
    tiers = {tier_of(kappa, options) for kappa in by_run.values() if kappa is not None}
    sizes = [size for size in _MAJORITIES if size <= len(runs)]
    return {
        "kappa_by_run": {run: as_float(kappa) for run, kappa in by_run.items()},
        "runs_straddle_bar": len(tiers) > 1,
        "kappa_by_majority": {str(size): _mean_kappa(patterns, len(runs), size) for size in sizes},
    }


def _kappa(patterns: _Patterns, voters: Sequence[int]) -> Fraction | None:
    """Work out kappa for the majority of these runs, leaving out targets with no majority."""
    cast: _Patterns = Counter()
    for (ruled, answers), times in patterns.items():
        cast[ruled, tuple([answers[run] for run in voters])] += times
    pairs: Pairs = Counter()
    for (ruled, answers), times in cast.items():
        if (answer := strict_majority(answers)) is not None:
            pairs[ruled, answer] += times
    return agreement.kappa_of_pairs(pairs)


def _mean_kappa(patterns: _Patterns, runs: int, size: int) -> float | None:
    subsets = kappa_intervals.subsets(runs, size, _MOST_SUBSETS)
    defined = [kappa for voters in subsets if (kappa := _kappa(patterns, voters)) is not None]
    if not defined:
        return None
    return float(sum(defined) / len(defined))
