"""How sure a figure is: intervals that count independent cases, and whether they settle a bar."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from math import ceil, sqrt
from typing import TypeAlias

from evalarc_report.model.base import Interval

Z80 = 0.8416
"""A normal draw falls short of this many standard deviations four times in five."""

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


def cases_worth(cases: Iterable[Hashable]) -> float:
    """Return the effective size of some items, given the independent case of each; 0 for none."""
    sizes = Counter(Counter(cases).values())
    if not sizes:
        return 0.0
    return effective_size({(0, size): times for size, times in sizes.items()})


def worth_of_each(cases: Sequence[Hashable]) -> float:
    """Return how much of an independent case each item counts for, given the case of each."""
    if len(set(cases)) == len(cases):
        return 1
    return cases_worth(cases) / len(cases)


def draws_for(needed: int, share: float) -> int:
    """Return how many draws give `needed` hits four times in five, if this share of them hit."""
    return ceil((needed + Z80 * sqrt(needed * (1 - share))) / share)
