"""What repeats add: each run's kappa, that of a majority of runs, and what judgments cost."""

import math
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from statistics import median
from typing import Any, TypeAlias

from evalarc_report.grid.verdicts import Answer, answers_of, strict_majority
from evalarc_report.model.base import Number
from evalarc_report.model.grid import Grid, Series
from evalarc_report.model.judgment import Measures
from evalarc_report.model.options import Options
from evalarc_report.sections.calibration.kappas import Pairs, as_float, tier_of
from evalarc_report.sections.calibration.types import Cost, Scored, cell_of
from evalarc_report.stats import agreement, kappa_intervals

_Patterns: TypeAlias = Counter[tuple[Answer, tuple[Answer | None, ...]]]
"""How often a ruling meets each sequence of the runs' verdicts."""

_MAJORITIES = (1, 3, 5)
_MOST_SUBSETS = 252
"""All those of five runs out of ten."""


def as_of_run(scored: Sequence[Scored], grid: Grid, run: int) -> list[Scored]:
    """Return the same targets with another run's verdicts."""
    found = []
    for each in scored:
        if each.target is not None:
            answer = answers_of(grid, grid.targets[each.target])[run]
            found.append(each._replace(answer=answer, cell=cell_of(each.truth.answer, answer)))
    return found


def figures(
    scored: Sequence[Scored], series: Sequence[Series], grid: Grid, options: Options
) -> dict[str, Any]:
    """Work out kappa for each run and for majorities of runs, if the judge was repeated."""
    if not series or len(series[0].runs) < 2:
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


def measures_by_series(grid: Grid) -> dict[Series, list[Measures | None]]:
    """List the measures of every call, failed ones included, if any input records them."""
    found: dict[Series, list[Measures | None]] = {}
    if not grid.measures:
        return found
    for target in grid.targets:
        own = found.setdefault(target.series, [])
        for cell in range(target.start, target.stop):
            measures = grid.measures[cell]
            if measures is not None or grid.outcomes[cell].status == "assessed":
                own.append(measures)
    return found


def cost_of(calls: Sequence[Measures | None]) -> Cost | None:
    """Sum up what the calls cost, or return None if none records anything."""
    known = [each for each in calls if each is not None]
    if not known:
        return None
    prices = [each.cost_usd for each in known if each.cost_usd is not None]
    latencies = [each.latency_ms for each in known if each.latency_ms is not None]
    means = {}
    for name, numbers in zip(Measures._fields, zip(*known, strict=True), strict=True):
        if (mean := _mean([number for number in numbers if number is not None])) is not None:
            means[name] = mean
    return Cost(
        means=means,
        judgments=len(calls),
        priced_judgments=len(prices),
        usd_per_1000=_mean([1000 * price for price in prices]),
        mean_input_tokens=means.get("input_tokens"),
        mean_output_tokens=means.get("output_tokens"),
        median_latency_ms=median(latencies) if latencies else None,
    )


def _mean(numbers: Sequence[Number]) -> float | None:
    mean = math.fsum(number / len(numbers) for number in numbers)
    if not numbers or not math.isfinite(mean):
        return None
    return round(mean, 9)
