"""How sure a figure is: intervals that count independent cases, and whether they settle a bar."""

from collections.abc import Hashable, Iterable, Mapping
from math import fsum
from typing import TypeAlias

from evalarc_report.model.base import Interval
from evalarc_report.stats.agreement import wilson

Tally: TypeAlias = tuple[float, int]
"""How many of one independent case's items are marked, and how many items it has."""


def confirms(interval: Interval | None, bar: float) -> bool:
    """Return whether the whole interval lies on one side of the bar. No interval confirms nothing.

    Every interval here holds its estimate, so that side is the estimate's.
    """
    return interval is not None and not interval[0] < bar < interval[1]


def tallies(items: Iterable[tuple[Hashable, float]]) -> dict[Tally, int]:
    """Add up the values of each independent case, and count the cases that have each tally."""
    by_case: dict[Hashable, Tally] = {}
    for case, value in items:
        marked, size = by_case.get(case, (0.0, 0))
        by_case[case] = marked + value, size + 1
    found: dict[Tally, int] = {}
    for tally in by_case.values():
        found[tally] = found.get(tally, 0) + 1
    return found


def effective_size(cases: Mapping[Tally, int]) -> float:
    """Return how many cases of equal size would be worth as much as these (Kish's formula).

    The items of one case are taken to move together, so five spans count as one case.
    """
    items = sum(size * times for (_, size), times in cases.items())
    return items * items / sum(size * size * times for (_, size), times in cases.items())


def share_interval(cases: Mapping[Tally, int]) -> Interval | None:
    """Return the Wilson 95% interval for the share of marked items, or None without items."""
    items = sum(size * times for (_, size), times in cases.items())
    if not items:
        return None
    marked = fsum(count * times for (count, _), times in cases.items())
    return wilson(marked / items, effective_size(cases))
