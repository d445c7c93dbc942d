"""Intervals for kappa, from seeded random draws.

`RandomState` is the generator whose stream numpy promises never to change, and results are
rounded, so that another machine or release recomputes the same figures.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, islice, product
from typing import TypeAlias

import numpy as np

from evalarc_report.model.base import Interval
from evalarc_report.stats import gamma
from evalarc_report.stats.certainty import Z80
from evalarc_report.stats.gamma import Floats
from evalarc_report.stats.paired import Z95

Table: TypeAlias = tuple[int, ...]
"""tp, fn, fp, tn."""
Pair: TypeAlias = tuple[int, int]
"""A ruling and a verdict, as the numbers of their labels."""
Triple: TypeAlias = tuple[int, int, int]
"""A ruling, the old verdict and the new one, likewise."""

DRAWS = 20_000
WEIGHTED_DRAWS = 4_000
_BATCH = 1_000
_SEED = 20_260_601
_MOST_RULINGS = 100_000
_PRIOR_WEIGHT = 2
_FEW_LABELS = 10
_TAIL = 0.025


@dataclass(frozen=True)
class PassSample:
    """Ruled cases whose verdicts are pass or reject."""

    cases: frozenset[tuple[Table, int]]
    """Each table, and how many cases have it. A case with one target has a single 1."""

    def batches(self) -> list[int]:
        """Return the number of draws in each batch."""
        if self._is_clustered():
            return [WEIGHTED_DRAWS]
        return [_BATCH] * (DRAWS // _BATCH)

    def draw(self, random: np.random.RandomState, scale: float) -> Iterator[Floats]:
        """Yield batches of likely kappas, for `scale` times as many cases at the same rates."""
        cases = sorted(self.cases)
        tables = np.array([table for table, _ in cases], dtype=float)
        times = np.array([count for _, count in cases]) * scale
        if not self._is_clustered():
            shapes = times @ tables + 0.5
            if shapes.min() >= gamma.LEAST_REPLAYED:
                yield from map(_kappas, gamma.replayed(_SEED, shapes, self.batches()))
                return
            shapes = np.tile(shapes, (_BATCH, 1))
            for _ in self.batches():
                yield _kappas(random.standard_gamma(shapes))
            return
        per_case = float(times @ tables.sum(axis=1) / times.sum())
        cells = per_case * random.standard_gamma(0.5, (WEIGHTED_DRAWS, 4))
        # The Exp(1) weights of k cases with equal tables add up to one Gamma(k) draw.
        for table, count in zip(tables, times, strict=True):
            cells += np.outer(random.standard_gamma(count, WEIGHTED_DRAWS), table)
        yield _kappas(cells)

    def _is_clustered(self) -> bool:
        return any(sum(table) > 1 for table, _ in self.cases)


@dataclass(frozen=True)
class LabelSample:
    """Ruled cases whose verdicts are labels."""

    cases: frozenset[tuple[tuple[Pair, ...], int]]
    """Each set of pairs, one pair for each target, and how many cases have it."""
    labels: int

    def batches(self) -> list[int]:
        """Return the number of draws in each batch."""
        if any(len(pairs) > 1 for pairs, _ in self.cases):
            return _label_batches(WEIGHTED_DRAWS, self.labels)
        return _label_batches(DRAWS, self.labels)

    def draw(self, random: np.random.RandomState, scale: float) -> Iterator[Floats]:
        """Yield batches of likely kappas, for `scale` times as many cases at the same rates."""
        cases = sorted(self.cases)
        per_case = sum(len(pairs) * n for pairs, n in cases) / sum(n for _, n in cases)
        batches = self.batches()
        table = _DrawnTable(self.labels, batches[0])
        for size in batches:
            for pairs, times in cases:
                weights = random.standard_gamma(times * scale, size)
                for ruled, given in pairs:
                    table.add(ruled, given, weights)
            for (ruled, given), weights in _draw_prior(random, self.labels, size):
                table.add(ruled, given, per_case * weights)
            yield table.kappas()
            table.clear()


Sample: TypeAlias = PassSample | LabelSample


@lru_cache(maxsize=256)
def kappa_interval(sample: Sample, estimate: float) -> Interval:
    """Return kappa's 95% interval, widened to hold the estimate."""
    return _interval(np.concatenate(list(sample.draw(_random(), 1))), estimate)


def rough_interval(sample: Sample, estimate: float) -> Interval:
    """Return `kappa_interval` from a fifth of the draws, for a search that needs many."""
    batches = islice(sample.draw(_random(), 1), WEIGHTED_DRAWS // _BATCH)
    return _interval(np.concatenate(list(batches)), estimate)


@lru_cache(maxsize=256)
def rulings_to_clear(sample: Sample, n: int, bar: float) -> int | None:
    """Estimate how many more than today's `n` rulings would lift the interval above the bar.

    So many are enough four times in five, if the judge goes on at today's rates. Returns None if no
    practical number would do.
    """
    random = _random()
    low, high = 1.0, _MOST_RULINGS / n
    if high <= 1 or not _clears(sample, high, bar, random):
        return None
    while high / low > 1.03 and _round_up(n * (low - 1)) != _round_up(n * (high - 1)):
        middle = math.sqrt(low * high)
        if _clears(sample, middle, bar, random):
            high = middle
        else:
            low = middle
    return _round_up(n * (high - 1))


def _clears(sample: Sample, scale: float, bar: float, random: np.random.RandomState) -> bool:
    """Say whether `scale` times the rulings would lift the interval over the bar 4 times in 5.

    The new rulings move the estimate by chance, so it takes a thinner tail below the bar than the
    interval's own. Drawing stops once the count so far is four standard deviations from that tail.
    """
    tail = math.erfc((Z95 + Z80 * math.sqrt(1 - 1 / scale)) / math.sqrt(2)) / 2
    total = sum(sample.batches())
    drawn = below = 0
    random.seed(_SEED)
    for batch in sample.draw(random, scale):
        drawn += len(batch)
        below += int(np.count_nonzero(batch < bar))
        # This is the count's standard deviation, if the tail is exactly that thin.
        spread = math.sqrt(tail * (1 - tail) * drawn * (1 - drawn / total))
        if abs(below - tail * drawn) > 4 * spread + 3:
            break
    return below <= tail * drawn


def _round_up(number: float) -> int:
    """Round up to a whole number with two significant digits."""
    whole = math.ceil(number)
    step = 10 ** max(0, len(str(whole)) - 2)
    return int(math.ceil(whole / step) * step)


def difference_interval(joint: Sequence[float], estimate: float) -> Interval:
    """Return the interval of the new kappa less the old, for verdicts that pass or reject.

    `joint` counts the targets by ruling, old verdict and new verdict, with passes first.
    """
    cells = _random().standard_gamma(np.array(joint) + 0.25, (DRAWS, 8)).reshape(DRAWS, 2, 2, 2)
    old, new = cells.sum(axis=3).reshape(DRAWS, 4), cells.sum(axis=2).reshape(DRAWS, 4)
    return _interval(_kappas(new) - _kappas(old), estimate)


def label_difference_interval(
    cases: Mapping[tuple[Triple, ...], int], labels: int, estimate: float, draws: int = DRAWS
) -> Interval:
    """Return the interval of the new kappa less the old, for any verdicts and any size of case.

    `cases` counts the cases by their targets' triples. For each ruled label the prior gives equal
    weight to both, one and neither being right.
    """
    per_case = round(sum(len(triples) * n for triples, n in cases.items()) / sum(cases.values()))
    shapes: dict[tuple[Triple, ...], float] = defaultdict(float, cases)
    for ruled in range(labels):
        for old, new in product((ruled, (ruled + 1) % labels), repeat=2):
            shapes[((ruled, old, new),) * per_case] += _PRIOR_WEIGHT / (4 * labels)
    random = _random()
    differences = []
    clustered = any(len(triples) > 1 for triples in cases)
    for size in _label_batches(WEIGHTED_DRAWS if clustered else draws, labels):
        before, after = _DrawnTable(labels, size), _DrawnTable(labels, size)
        for triples, shape in sorted(shapes.items()):
            weights = random.standard_gamma(shape, size)
            for ruled, old, new in triples:
                before.add(ruled, old, weights)
                after.add(ruled, new, weights)
        differences.append(after.kappas() - before.kappas())
    return _interval(np.concatenate(differences), estimate)


def corrected_interval(
    passed: float, judged: float, table: Sequence[float], estimate: float
) -> Interval:
    """Return the corrected pass rate's interval, drawing each term from Beta(count + 0.5)."""
    tp, fn, fp, tn = table
    random = _random()
    share = random.beta(passed + 0.5, judged - passed + 0.5, DRAWS)
    when_passed = random.beta(tp + 0.5, fp + 0.5, DRAWS)
    when_rejected = random.beta(fn + 0.5, tn + 0.5, DRAWS)
    return _interval(share * when_passed + (1 - share) * when_rejected, estimate)


def subsets(of: int, size: int, most: int) -> list[tuple[int, ...]]:
    """List every subset of this size or, if there are more than `most`, that many at random."""
    if math.comb(of, size) <= most:
        return list(combinations(range(of), size))
    random = _random()
    return [tuple(random.permutation(of)[:size].tolist()) for _ in range(most)]


class _DrawnTable:
    """Many draws of a table of labels, kept as its margins and its diagonal's sum."""

    def __init__(self, labels: int, draws: int) -> None:
        self._ruled, self._given = np.zeros((labels, draws)), np.zeros((labels, draws))
        self._agreed = np.zeros(draws)

    def add(self, ruled: int, given: int, weights: Floats) -> None:
        self._ruled[ruled] += weights
        self._given[given] += weights
        if ruled == given:
            self._agreed += weights

    def clear(self) -> None:
        for part in self._ruled, self._given, self._agreed:
            part.fill(0)

    def kappas(self) -> Floats:
        n, chance = self._ruled.sum(axis=0), np.einsum("ij,ij->j", self._ruled, self._given)
        below = np.maximum(n * n - chance, np.finfo(float).tiny)
        return np.asarray((n * self._agreed - chance) / below, dtype=np.float64)


def _draw_prior(
    random: np.random.RandomState, labels: int, size: int
) -> Iterator[tuple[Pair, Floats]]:
    """Yield each cell with draws of its share of the prior.

    With many labels, one cell of each row takes the weight of all those off the diagonal.
    """
    each = _PRIOR_WEIGHT / labels**2
    if labels <= _FEW_LABELS:
        for ruled, given in product(range(labels), repeat=2):
            yield (ruled, given), random.standard_gamma(each, size)
        return
    for offset, shape in ((0, each), (1, each * (labels - 1))):
        for first in range(0, labels, 32):
            rows = min(32, labels - first)
            block = gamma.small(random, shape, rows * size).reshape(rows, size)
            for row in np.flatnonzero(block.any(axis=1)).tolist():
                yield (first + row, (first + row + offset) % labels), block[row]


def _label_batches(draws: int, labels: int) -> list[int]:
    """Split the draws into batches. Many labels get fewer draws, to bound time and memory."""
    if labels <= _FEW_LABELS:
        return [draws]
    return [_BATCH] * (WEIGHTED_DRAWS // _BATCH)


def _random() -> np.random.RandomState:
    return np.random.RandomState(_SEED)


def _kappas(cells: Floats) -> Floats:
    tp, fn, fp, tn = cells.T
    below = (tp + fn) * (fn + tn) + (tp + fp) * (fp + tn)
    return np.asarray(2 * (tp * tn - fn * fp) / below, dtype=np.float64)


def _middle(draws: Floats) -> Interval:
    # These are `np.percentile`'s figures. Its first call imports `numpy.ma`, which is slow.
    places = np.array([_TAIL, 1 - _TAIL]) * (len(draws) - 1)
    low, high = np.interp(places, np.arange(len(draws)), np.sort(draws))
    return round(float(low), 6), round(float(high), 6)


def _interval(draws: Floats, estimate: float) -> Interval:
    """Return the middle 95% of the draws, widened to hold the estimate."""
    low, high = _middle(draws)
    return min(low, estimate), max(high, estimate)
