"""Fisher's and the binomial exact test, and Holm's correction for making many tests."""

import math
from collections.abc import Sequence

_NEGLIGIBLE = 1e-17


def log_fisher_excess(count: int, n: int, rest_count: int, rest_n: int) -> float:
    """Test whether `count` of `n` is a higher share than the rest, and return log(p), one-sided.

    It is a logarithm so that results too small for a float can still be ranked.
    """
    total, marked = n + rest_n, count + rest_count
    if count * total > n * marked:
        return _log_upper_tail(count, n, marked, total)
    if count <= max(0, n + marked - total):
        return 0.0
    # The terms of a tail that holds the mean rise before they fall, so sum the other tail.
    return math.log1p(-math.exp(_log_upper_tail(n - count + 1, n, total - marked, total)))


def log_binomial_excess(count: int, n: int, chance: float) -> float:
    """Return the log chance of `count` or more successes in `n`, where 0 < chance < 1."""
    logs = [
        _log_choose(n, k) + k * math.log(chance) + (n - k) * math.log1p(-chance)
        for k in range(count, n + 1)
    ]
    largest = max(logs)
    return min(largest + math.log(sum(math.exp(each - largest) for each in logs)), 0.0)


def holm_survivors(log_p_values: Sequence[float], level: float = 0.05) -> list[int]:
    """Return the indexes of the tests that survive Holm's correction, strongest first."""
    ranked = sorted(range(len(log_p_values)), key=lambda index: log_p_values[index])
    for rank, index in enumerate(ranked):
        if log_p_values[index] > math.log(level / (len(ranked) - rank)):
            return ranked[:rank]
    return ranked


def _log_upper_tail(count: int, n: int, marked: int, total: int) -> float:
    """Return the log chance of `count` or more marked items in `n` draws, above the mean."""
    first = (
        _log_choose(marked, count) + _log_choose(total - marked, n - count) - _log_choose(total, n)
    )
    term = tail = 1.0
    for k in range(count, min(n, marked)):
        term *= (marked - k) * (n - k) / ((k + 1) * (total - marked - n + k + 1))
        tail += term
        if term < _NEGLIGIBLE * tail:
            break
    return first + math.log(tail)


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
