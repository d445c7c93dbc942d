"""How sure a figure is: intervals that count independent cases, and whether they settle a bar."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from math import ceil, sqrt

from evalarc_report.model.base import Interval

Z80 = 0.8416
"""A normal draw falls short of this many standard deviations four times in five."""


def confirms(interval: Interval | None, bar: float) -> bool:
    """Return whether the whole interval lies on one side of the bar. No interval confirms nothing.

    Every interval here holds its estimate, so that side is the estimate's.
    """
    return interval is not None and not interval[0] < bar < interval[1]


def cases_worth(cases: Iterable[Hashable]) -> float:
    """Return how many cases of equal size some items are worth, given the case of each; 0 for none.

    This is Kish's formula. The items of one case are taken to move together, so five spans count
    as one case.
    """
    sizes = Counter(cases).values()
    if not sizes:
        return 0.0
    return sum(sizes) ** 2 / sum(size * size for size in sizes)


def worth_of_each(cases: Sequence[Hashable]) -> float:
    """Return how much of an independent case each item counts for, given the case of each."""
    if len(set(cases)) == len(cases):
        return 1
    return cases_worth(cases) / len(cases)


def draws_for(needed: int, share: float) -> int:
    """Return how many draws give `needed` hits four times in five, if this share of them hit."""
    return ceil((needed + Z80 * sqrt(needed * (1 - share))) / share)
