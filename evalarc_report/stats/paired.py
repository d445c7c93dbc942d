"""A mean with its interval, and that of paired differences, each between -1 and 1."""

from collections.abc import Iterable, Sequence
from math import ceil, fsum, hypot, sqrt
from operator import mul
from typing import Literal, NamedTuple, TypeAlias

Direction: TypeAlias = Literal["better", "worse", "no_clear_change"]

Z95 = 1.959963984540054
Z999 = 3.2905267314919255
"""For a check that should raise a false alarm once in a thousand times."""
_Z_OF_POWER = Z95 + 0.84
"""A change of this many standard errors is found four times in five."""
FEWEST_RULED = 20
"""With fewer random cases ruled, a judge's figure is not corrected."""
LARGEST_SCORE = 1e150
"""The square of a larger one could overflow."""


class Mean(NamedTuple):
    """A mean over `n` cases, with its interval."""

    n: int
    mean: float
    interval: tuple[float, float]
    standard_error: float | None = None
    variance: float = 0.0
    """In a paired difference, that of one case's value, as the interval took it."""

    @property
    def verdict(self) -> Direction:
        """For a change, which way it clearly moved, if either."""
        return direction_of(self.interval)

    def on_scale(self, width: float) -> "Mean":
        """Turn a difference in shares into one on a scale this wide."""
        low, high = self.interval
        return Mean(self.n, self.mean * width, (low * width, high * width))


def direction_of(interval: tuple[float, float] | None) -> Direction:
    """Call a change better or worse only where it has an interval that excludes 0."""
    if interval and interval[0] > 0:
        return "better"
    if interval and interval[1] < 0:
        return "worse"
    return "no_clear_change"


def mean(values: Sequence[float]) -> float:
    """Return the mean. The sum is exact, so the order of the values cannot change it."""
    return fsum(values) / len(values)


def mean_by_case(values: Iterable[tuple[str, float]]) -> dict[str, float]:
    """Average the values of each case, such as those of its spans, which are not independent."""
    found: dict[str, list[float]] = {}
    for case, value in values:
        found.setdefault(case, []).append(value)
    return {case: mean(own) for case, own in found.items()}


def paired(values: Sequence[float], z: float = Z95, worth: float = 1) -> Mean | None:
    """Return the mean of the values and its interval, or None if there are none.

    The interval is that of the values with +1 and -1 added, which keeps it honest when few cases
    differ. It is widened to hold the mean, and cut at -1 and 1. `worth` is how much of an
    independent case each value counts for, which is under 1 where cases repeat each other.
    """
    if not values:
        return None
    total, length = fsum(values), len(values) * worth + 2
    centre = total * worth / length
    variance = max(0.0, (fsum(map(mul, values, values)) * worth + 2) / length - centre * centre)
    reach, estimate = z * sqrt(variance / length), total / len(values)
    low, high = min(estimate, centre - reach), max(estimate, centre + reach)
    return Mean(len(values), estimate, (_cut(low), _cut(high)), variance=variance / worth)


def could_be_drawn(sample: Mean, whole: Mean) -> bool:
    """Say whether a random sample of the whole could have a mean that far from the whole's."""
    reach = Z999 * sqrt(max(sample.variance, whole.variance) / sample.n)
    return abs(sample.mean - whole.mean) <= reach


def z_for(intervals: int) -> float:
    """Return the z at which this many intervals all hold together, 95 times in 100."""
    if intervals <= 1:
        return Z95
    from statistics import NormalDist

    return NormalDist().inv_cdf(1 - 0.025 / intervals)


def cases_for(reach: float, variance: float, z: float = Z95) -> int:
    """Estimate how many cases of this variance give an interval that reaches so far each way."""
    return ceil(z * z * variance / (reach * reach))


def corrected(
    judged: Sequence[float],
    judged_of_ruled: Sequence[float],
    ruled: Sequence[float],
    judged_worth: float = 1,
    ruled_worth: float = 1,
) -> Mean:
    """Estimate the rulings' mean over all the judged cases, from a random sample of them.

    `judged` has the judge's value for every case; the other two have the judge's and the rulings'
    for each case of the sample. This is power-tuned prediction-powered inference
    (arXiv:2311.01453): the less the judge tracks the rulings, the less weight it gets. Each
    worth is as in `paired`.
    """
    n, spread = len(ruled), _variance(judged_of_ruled)
    covariance = mean(list(map(mul, ruled, judged_of_ruled))) - mean(ruled) * mean(judged_of_ruled)
    varies = len(set(judged_of_ruled)) > 1 and spread > 0
    weight = min(1.0, max(0.0, covariance / spread)) if varies else 0.0
    rest = [h - weight * j for h, j in zip(ruled, judged_of_ruled, strict=True)]
    offset = mean(rest)
    estimate = offset + weight * mean(judged)
    padding = 1 / sqrt(ruled_worth)
    variance = _variance([*rest, offset + padding, offset - padding]) / (n * ruled_worth + 2)
    variance += max(0.0, _variance(ruled) - _variance(rest)) / (len(judged) * judged_worth)
    reach = Z95 * sqrt(variance)
    interval = _cut(estimate - reach), _cut(estimate + reach)
    return Mean(n, _cut(estimate), interval, variance=variance * (n + 2))


def among_zeros(part: Mean, share: float, cases: float) -> Mean:
    """Scale a mean over a share of the cases to all of them, when the others are known to be 0.

    The interval also allows for another set of as many independent `cases` having another share.
    """
    if share == 1:
        return part
    estimate = part.mean * share
    of_share = part.mean**2 * share * (1 - share) / cases + 2 / (cases + 2) ** 2
    below, above = (hypot(share * (end - part.mean), Z95 * sqrt(of_share)) for end in part.interval)
    interval = _cut(estimate - below), _cut(estimate + above)
    return Mean(part.n, estimate, interval, variance=part.variance * share**2)


def stands_apart(some: Sequence[float], rest: Sequence[float], z: float) -> bool:
    """Return whether the means of two groups clearly differ, by their pooled variance.

    Half a case is taken off the gap, or two changed cases would make a small group stand apart.
    """
    step = 1 / len(some) + 1 / len(rest)
    gap = abs(mean(some) - mean(rest)) - step / 2
    return gap > z * sqrt(_variance([*some, *rest, 1, -1]) * step)


def detectable(found: Mean) -> float:
    """Return the smallest true change that as many such cases would show, four times in five.

    A change of d alters at least that share of the cases, which sets a floor under the variance.
    """
    squared = _Z_OF_POWER**2
    return min(1.0, max(sqrt(squared * found.variance / found.n), squared / (found.n + squared)))


def cases_to_detect(change: float, found: Mean) -> int:
    """Estimate how many such cases would show a true change of this size four times in five."""
    return cases_for(change, max(found.variance, change * (1 - change)), _Z_OF_POWER)


def _variance(values: Sequence[float]) -> float:
    centre = mean(values)
    return mean([(value - centre) ** 2 for value in values])


def _cut(value: float) -> float:
    return min(1.0, max(-1.0, value))
