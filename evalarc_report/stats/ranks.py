"""How closely one set of numbers follows the order of another."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from statistics import correlation


def concordance(pairs: Sequence[tuple[float, float]]) -> float | None:
    """Return how often the second numbers put two pairs in the order that their first numbers do.

    Equal second numbers count as half, so 0.5 is chance. Where the first numbers are 0 and 1, this
    is the area under the ROC curve. None if the first numbers are all the same.
    """
    lower: list[float] = []
    halves = compared = 0
    for _, group in groupby(sorted(pairs), key=itemgetter(0)):
        seconds = [second for _, second in group]
        for second in seconds:
            halves += bisect_left(lower, second) + bisect_right(lower, second)
        compared += len(seconds) * len(lower)
        if len(seconds) == 1:
            lower.insert(bisect_left(lower, seconds[0]), seconds[0])
        else:
            lower = sorted(lower + seconds)
    if not compared:
        return None
    return halves / (2 * compared)


def spearman(pairs: Sequence[tuple[float, float]]) -> float | None:
    """Return Spearman's rank correlation; None if either side never varies."""
    firsts = ranks([first for first, _ in pairs])
    seconds = ranks([second for _, second in pairs])
    if len(set(firsts)) < 2 or len(set(seconds)) < 2:
        return None
    return round(correlation(firsts, seconds), 12)


def ranks(values: Sequence[float]) -> list[float]:
    """Return each value's place in rising order. Equal values share the mean of their places."""
    ordered = sorted(values)
    return [(bisect_left(ordered, value) + bisect_right(ordered, value)) / 2 for value in values]
