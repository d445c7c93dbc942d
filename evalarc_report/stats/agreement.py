"""Agreement statistics, from counts. Each is None where it is undefined."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import TypeVar

from evalarc_report.model.base import Interval
from evalarc_report.stats.paired import Z95

H = TypeVar("H", bound=Hashable)


def ratio(above: int | Fraction, below: int | Fraction) -> Fraction | None:
    """Divide exactly, or return None if there is nothing to divide by."""
    if not below:
        return None
    return Fraction(above, below)


def wilson(share: float, n: float) -> Interval:
    """Return the Wilson 95% interval for a share of n."""
    centre = share + Z95**2 / (2 * n)
    margin = Z95 * math.sqrt(share * (1 - share) / n + Z95**2 / (4 * n * n))
    scale = 1 + Z95**2 / n
    low, high = (centre - margin) / scale, (centre + margin) / scale
    if share == 0:
        low = 0.0
    if share == 1:
        high = 1.0
    return low, high


def kappa(tp: int, fn: int, fp: int, tn: int) -> Fraction | None:
    """Return Cohen's kappa for a 2x2 table, exactly."""
    below = (tp + fn) * (fn + tn) + (tp + fp) * (fp + tn)
    return ratio(2 * (tp * tn - fn * fp), below)


def kappa_of_pairs(pairs: Mapping[tuple[H, H], int | Fraction]) -> Fraction | None:
    """Return Cohen's kappa for any number of categories, from how often each pair occurs."""
    first: dict[H, int | Fraction] = defaultdict(int)
    second: dict[H, int | Fraction] = defaultdict(int)
    for (one, other), times in pairs.items():
        first[one] += times
        second[other] += times
    n = sum(first.values())
    agreed = sum(times for (one, other), times in pairs.items() if one == other)
    chance = sum(times * second[value] for value, times in first.items())
    return ratio(n * agreed - chance, n * n - chance)


def weighted_kappa(pairs: Mapping[tuple[float, float], int]) -> Fraction | None:
    """Return the quadratic-weighted kappa of two ratings, from how often each pair occurs."""
    n = sum(pairs.values())
    exact = [(Fraction(one), Fraction(other), times) for (one, other), times in pairs.items()]
    firsts = sum(one * times for one, _, times in exact)
    seconds = sum(other * times for _, other, times in exact)
    products = sum(one * other * times for one, other, times in exact)
    squares = sum((one * one + other * other) * times for one, other, times in exact)
    below = n * squares - 2 * firsts * seconds
    return ratio(2 * (n * products - firsts * seconds), below)


def nominal_alpha(units: Iterable[tuple[Sequence[H], int]]) -> float | None:
    """Return Krippendorff's alpha on names, from each unit's values and how many have them."""
    pooled: Counter[H] = Counter()
    unlike: Counter[int] = Counter()
    for values, times in units:
        if len(values) > 1:
            counts = Counter(values)
            unlike[len(values)] += times * (len(values) ** 2 - sum(c * c for c in counts.values()))
            pooled.update({value: times * count for value, count in counts.items()})
    n = pooled.total()
    expected = n * n - sum(count * count for count in pooled.values())
    observed = sum(Fraction(pairs, size - 1) for size, pairs in unlike.items())
    if not expected:
        return None
    return float(1 - Fraction(n - 1) * observed / expected)


def interval_alpha(units: Iterable[tuple[Sequence[float], int]]) -> float | None:
    """Return Krippendorff's alpha on amounts, from each unit's values and how many have them."""
    sizes, means, spreads = [], [], []
    try:
        for values, times in units:
            if (size := len(values)) > 1:
                mean = values[0] if min(values) == max(values) else math.fsum(values) / size
                sizes.append((size, times))
                means.append(mean)
                spreads.append(math.dist(sorted(values), (mean,) * size) ** 2 * times)
        if not sizes or (not any(spreads) and min(means) == max(means)):
            return None
        weights = [size * times for size, times in sizes]
        n = sum(weights)
        centre = math.fsum(w * mean for w, mean in zip(weights, means, strict=True)) / n
        between = math.fsum(w * (m - centre) ** 2 for w, m in zip(weights, means, strict=True))
        within = math.fsum(s * k / (k - 1) for s, (k, _) in zip(spreads, sizes, strict=True))
        alpha = 1 - (n - 1) / n * within / (math.fsum(spreads) + between)
    except (OverflowError, ZeroDivisionError, ValueError):
        return None
    if not math.isfinite(alpha):
        return None
    return round(alpha, 14)
