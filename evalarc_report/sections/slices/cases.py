"""Count each slice in independent cases, so that one case's spans or repeats count once."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from evalarc_report.model.base import Interval, grouped
from evalarc_report.model.grid import Grid
from evalarc_report.sections.fields import Field
from evalarc_report.sections.slices.types import (
    Counts,
    InCases,
    Measure,
    Slice,
    Standout,
    measures_of,
)
from evalarc_report.stats.agreement import wilson


def in_cases(grid: Grid, fields: Sequence[Field], of_target: Sequence[Counts]) -> InCases:
    """Count every slice and its rest, with the targets of one case sharing a weight of 1."""
    found = {}
    targets = grid.targets if fields else ()
    cases = [grid.independent_case(target.case_id) for target in targets]
    for series, own in grouped(range(len(targets)), lambda index: targets[index].series).items():
        if len({cases[index] for index in own}) == len(own):
            continue
        for measure in measures_of(series):
            could = [index for index in own if of_target[index].of(measure)[1]]
            sizes = Counter(cases[index] for index in could)
            weights = {index: 1 / sizes[cases[index]] for index in could}
            faulty = {i: weight for i, weight in weights.items() if of_target[i].of(measure)[0]}
            all_faults = sum(faulty.values())
            for field in fields:
                faults = _by_value(faulty, field)
                for value, n in _by_value(weights, field).items():
                    count = faults.get(value, 0.0)
                    here, rest = _whole(count, n), _whole(all_faults - count, len(sizes) - n)
                    found[series, field.name, value, measure] = (*here, *rest)
    return found


def _by_value(weights: dict[int, float], field: Field) -> dict[str, float]:
    sums: dict[str, float] = defaultdict(float)
    for index, weight in weights.items():
        if (value := field.values[index]) is not None:
            sums[value] += weight
    return sums


def _whole(count: float, n: float) -> tuple[int, int]:
    """Round both, as an exact test needs whole numbers. Any target at all is one case."""
    return round(count), max(1, round(n))


def tested_counts(test: Standout, cases: InCases) -> tuple[int, int, int, int]:
    """Return the counts that a slice's test rests on: its faults and size, then the rest's."""
    key = test.slice.series, test.slice.field, test.slice.value, test.measure
    return cases.get(key, (test.count, test.n, test.rest_count, test.rest_n))


def interval_of(each: Slice, measure: Measure, cases: InCases) -> Interval:
    """Return the interval of a slice's share of one fault, which some target could have."""
    count, n = each.counts.of(measure)
    counts = cases.get((each.series, each.field, each.value, measure), (count, n))
    return wilson(count / n, counts[1])


def size_of(each: Slice, cases: InCases) -> int:
    """Estimate a slice's independent cases, from those of its ruled or repeated targets."""
    keys = [(each.series, each.field, each.value, m) for m in measures_of(each.series)]
    sizes = [
        cases[key][1] * each.counts.targets // each.counts.of(key[3])[1]
        for key in keys
        if key in cases
    ]
    return min(sizes, default=each.counts.targets)
