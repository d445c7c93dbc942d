"""Means with their intervals, which of them are clearly apart, and the ranks that follow."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from math import erfc, fsum, hypot, log, sqrt
from typing import TypeAlias

import numpy as np

from evalarc_report.stats.exact_tests import holm_survivors
from evalarc_report.stats.paired import Z95, Mean

Span: TypeAlias = tuple[float, float]
Leads: TypeAlias = dict[tuple[int, int], float]
"""For each pair of places in a list, by how many standard errors the first is above the second."""

_PAD = Z95 * Z95 / 2
_SMALLEST_P = 1e-300


def mean_of(values: Sequence[float], scale: Span, worth: float = 1.0) -> Mean:
    """Return the mean of one or more values that lie on this scale.

    For the interval, about two values are added at each end of the scale, as Agresti and Coull do
    for a share. `worth` is below 1 where some cases repeat others, and so count for less.
    """
    n, (low, high) = len(values), scale
    mean = fsum(values) / n
    squares = fsum([(value - mean) ** 2 for value in values])
    size = n * worth + 2 * _PAD
    shift = _PAD * (low + high - 2 * mean) / size
    padded = squares * worth + _PAD * ((low - mean) ** 2 + (high - mean) ** 2)
    reach = Z95 * sqrt(max(0.0, padded / size - shift * shift) / size)
    ends = max(low, mean + shift - reach), min(high, mean + shift + reach)
    error = sqrt(squares / (n - 1) / (n * worth)) if n > 1 else None
    return Mean(n, mean, (min(mean, ends[0]), max(mean, ends[1])), error)


def difference(old: Mean, new: Mean) -> Mean:
    """Return `new` less `old` for independent samples, with Newcombe's interval."""
    change = new.mean - old.mean
    down = hypot(new.mean - new.interval[0], old.interval[1] - old.mean)
    up = hypot(new.interval[1] - new.mean, old.mean - old.interval[0])
    return Mean(old.n + new.n, change, (change - down, change + up))


def independent_leads(means: Sequence[Mean]) -> Leads:
    """Test each mean against every lower one, as if they had no case in common."""
    leads = {}
    for one, higher in enumerate(means):
        for other, lower in enumerate(means):
            if (higher.mean, other) > (lower.mean, one):
                gap = difference(lower, higher)
                reach = gap.mean - gap.interval[0]
                leads[one, other] = Z95 * gap.mean / reach if reach else 0.0
    return leads


def paired_leads(
    cases: Sequence[Mapping[str, float]], means: Sequence[Mean], width: float, worth: float = 1.0
) -> Leads:
    """Test each mean against every lower one, by the differences on the cases that both have.

    This is the test of `paired.paired`, padded with the scale's `width`. Two that share less than
    half of either's cases are tested as independent samples.
    """
    leads = independent_leads(means)
    times = Counter(case for own in cases for case in own)
    columns = {case: at for at, case in enumerate(c for c in times if times[c] > 1)}
    values, has = np.zeros((2, len(cases), len(columns)))
    for row, own in enumerate(cases):
        shared = [case for case in own if case in columns]
        places = [columns[case] for case in shared]
        values[row, places], has[row, places] = [own[case] for case in shared], 1
    values = has * (values - means[0].mean) / (width or 1)
    counts, sums = has @ has.T, np.einsum("ik,jk->ij", values, has)
    squares = np.einsum("ik,jk->ij", values * values, has)
    squares = squares + squares.T - 2 * np.einsum("ik,jk->ij", values, values)
    length = counts * worth + 2
    centre = (sums - sums.T) * worth / length
    z = centre / np.sqrt(((squares * worth + 2) / length - centre * centre) / length)
    for one, other in leads:
        if 2 * counts[one, other] >= max(len(cases[one]), len(cases[other])):
            leads[one, other] = float(z[one, other])
    return leads


def clear_leads(leads: Leads) -> list[tuple[int, int]]:
    """Return the pairs in which the first is clearly above the second, under Holm's rule."""
    pairs = list(leads)
    log_p = [log(max(erfc(max(0.0, z) / sqrt(2)), _SMALLEST_P)) for z in leads.values()]
    return [pairs[index] for index in holm_survivors(log_p)]


def ranks_of(
    means: Sequence[Mean], clear: Iterable[tuple[int, int]]
) -> list[tuple[int, tuple[int, int]]]:
    """Return each one's rank, and the best and worst that it could have. Equals share a rank."""
    above, below = [0] * len(means), [0] * len(means)
    for higher, lower in clear:
        above[lower] += 1
        below[higher] += 1
    rounded = [float(f"{each.mean:.12g}") for each in means]
    found = []
    for place, own in enumerate(rounded):
        rank = 1 + sum(other > own for other in rounded)
        found.append((rank, (1 + above[place], len(means) - below[place])))
    return found
