"""Intervals for kappa, from seeded random draws.

`RandomState` is the generator whose stream numpy promises never to change, and results are
rounded, so that another machine or release recomputes the same figures.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations, product
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from evalarc_report.model.base import Interval
from evalarc_report.stats.certainty import Z80
from evalarc_report.stats.paired import Z95

Floats: TypeAlias = NDArray[np.float64]
Case: TypeAlias = tuple[tuple[int, ...], ...]
"""For each target of an independent case, its ruling and one or two verdicts, as numbers."""

PASS, REJECT = 0, 1
DRAWS = 20_000
FEWER_DRAWS = 4_000
"""Where each draw costs more, or a search needs many intervals."""
_BATCH = 1_000
_SEED = 20_260_601
_MOST_RULINGS = 100_000
_PRIOR_WEIGHT = 2
_FEW_LABELS = 10
_ATTEMPTS_AT_ONCE = 32_768
_TAIL = 0.025
_PASS_CELLS = (PASS, PASS), (PASS, REJECT), (REJECT, PASS), (REJECT, REJECT)


class KappaSample(NamedTuple):
    """The ruled cases that an interval is drawn from."""

    cases: tuple[tuple[Case, int], ...]
    """Each distinct case and how often it occurs, sorted so that the rows' order has no effect."""
    labels: int
    by_label: bool
    """False where the verdicts are `PASS` and `REJECT`."""

    @classmethod
    def of(cls, targets: Iterable[tuple[Hashable, tuple[int, ...]]], labels: int | None) -> Self:
        """Group targets by the case that each comes with. `labels` is None for pass and reject."""
        by_case = defaultdict(list)
        for case, numbers in targets:
            by_case[case].append(numbers)
        cases = Counter(tuple(sorted(own)) for own in by_case.values())
        return cls(tuple(sorted(cases.items())), labels or 2, by_label=labels is not None)

    def targets_per_case(self) -> float:
        """Return the mean size of a case."""
        return sum(len(case) * n for case, n in self.cases) / sum(n for _, n in self.cases)


@lru_cache(maxsize=256)
def kappa_interval(sample: KappaSample, estimate: float, draws: int = DRAWS) -> Interval:
    """Return kappa's 95% interval, widened to hold the estimate."""
    if sample.by_label:
        return _interval(_draw_labels(sample, draws), estimate)
    return _interval(_draw_passes(sample, draws), estimate)


def _draw_passes(sample: KappaSample, draws: int) -> Floats:
    """Draw likely kappas of a judge that passes or rejects."""
    random, per_case = _random(), sample.targets_per_case()
    tables = sorted((tuple(map(case.count, _PASS_CELLS)), n) for case, n in sample.cases)
    if per_case == 1:
        # Batches that fit the processor's cache give the same draws, a tenth or more faster.
        shapes = np.tile(sum(n * np.array(table) for table, n in tables) + 0.5, (_BATCH, 1))
        kappas = [_kappas(random.standard_gamma(shapes)) for _ in range(draws // _BATCH)]
        return np.concatenate(kappas)
    cells = per_case * random.standard_gamma(0.5, (FEWER_DRAWS, 4))
    # The Exp(1) weights of k cases with equal tables add up to one Gamma(k) draw.
    for table, n in tables:
        cells += np.outer(random.standard_gamma(n, FEWER_DRAWS), table)
    return _kappas(cells)


def _draw_labels(sample: KappaSample, draws: int) -> Floats:
    """Draw likely kappas of a judge that gives labels."""
    random, per_case = _random(), sample.targets_per_case()
    kappas = []
    for size in _batches(sample, draws):
        table = _DrawnTable(sample.labels, size)
        for case, n in sample.cases:
            weights = random.standard_gamma(n, size)
            for ruled, given in case:
                table.add(ruled, given, weights)
        table.add_prior(random, per_case)
        kappas.append(table.kappas())
    return np.concatenate(kappas)


def rulings_to_clear(sample: KappaSample, bar: float) -> int | None:
    """Estimate how many more rulings would lift the interval above the bar.

    So many are enough four times in five, if the judge goes on at today's rates. Returns None if no
    practical number would do.
    """
    n = sum(len(case) * times for case, times in sample.cases)
    of_cases, of_prior = _margins(sample, bar)

    def clears(scale: float) -> bool:
        mean, variance, skew = (scale * a + b for a, b in zip(of_cases, of_prior, strict=True))
        # The new rulings move the estimate by chance, so the interval needs some room to spare.
        z = Z95 + Z80 * math.sqrt(1 - 1 / scale)
        # This is the margin's lower quantile, by the Cornish-Fisher expansion.
        return mean - z * math.sqrt(variance) + (z * z - 1) / 6 * skew / variance >= 0

    low, high = 1.0, _MOST_RULINGS / n
    if high <= 1 or not clears(high):
        return None
    while high / low > 1.03:
        middle = math.sqrt(low * high)
        if clears(middle):
            high = middle
        else:
            low = middle
    return _round_up(n * (high - 1))


def _margins(sample: KappaSample, bar: float) -> tuple[list[float], list[float]]:
    """Return the first three cumulants of the margin over the bar: the cases', then the prior's.

    Kappa reaches the bar where the disagreements are at most (1 - bar) times those expected by
    chance. Near today's shares of the labels, each case adds a fixed amount to that margin.
    """
    pairs = [pair for case, times in sample.cases for pair in case * times]
    rulings, verdicts = Counter(ruled for ruled, _ in pairs), Counter(given for _, given in pairs)
    n, per_case = len(pairs), sample.targets_per_case()
    chance = sum(times * verdicts[label] for label, times in rulings.items()) / n**2

    def margin(ruled: int, given: int) -> float:
        expected = 1 + chance - (verdicts[ruled] + rulings[given]) / n
        return (1 - bar) * expected - (ruled != given)

    cases = [(sum(margin(*pair) for pair in case), times) for case, times in sample.cases]
    prior = [(per_case * margin(*pair), shape) for pair, shape in _prior(sample.labels)]
    return _cumulants(cases), _cumulants(prior)


def _cumulants(terms: Sequence[tuple[float, float]]) -> list[float]:
    """Return the first three cumulants of a sum of terms, each an amount times Gamma(shape)."""
    return [
        math.factorial(power - 1) * math.fsum(shape * amount**power for amount, shape in terms)
        for power in (1, 2, 3)
    ]


def _round_up(number: float) -> int:
    """Round up to a whole number with two significant digits."""
    whole = math.ceil(number)
    step = 10 ** max(0, len(str(whole)) - 2)
    return int(math.ceil(whole / step) * step)


def difference_interval(sample: KappaSample, estimate: float) -> Interval:
    """Return the interval of the new kappa less the old.

    Each target of the sample has a ruling, the old verdict and the new one.
    """
    if sample.by_label or sample.targets_per_case() > 1:
        return label_difference_interval(sample, estimate)
    joint = np.zeros((2, 2, 2))
    for (target,), n in sample.cases:
        joint[target] = n
    cells = _random().standard_gamma(joint + 0.25, (DRAWS, 2, 2, 2))
    old, new = cells.sum(axis=3).reshape(DRAWS, 4), cells.sum(axis=2).reshape(DRAWS, 4)
    return _interval(_kappas(new) - _kappas(old), estimate)


def label_difference_interval(sample: KappaSample, estimate: float, draws: int = DRAWS) -> Interval:
    """Return `difference_interval` by a slower way, which suits any verdicts and any size of case.

    For each ruled label the prior gives equal weight to both, one and neither being right.
    """
    labels, per_case = sample.labels, round(sample.targets_per_case())
    shapes: dict[Case, float] = defaultdict(float, sample.cases)
    for ruled in range(labels):
        for old, new in product((ruled, (ruled + 1) % labels), repeat=2):
            shapes[((ruled, old, new),) * per_case] += _PRIOR_WEIGHT / (4 * labels)
    random = _random()
    differences = []
    for size in _batches(sample, draws):
        before, after = _DrawnTable(labels, size), _DrawnTable(labels, size)
        for case, shape in sorted(shapes.items()):
            weights = random.standard_gamma(shape, size)
            for ruled, old, new in case:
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

    def add_prior(self, random: np.random.RandomState, per_case: float) -> None:
        labels, draws = self._ruled.shape
        if labels <= _FEW_LABELS:
            for (ruled, given), shape in _prior(labels):
                self.add(ruled, given, per_case * random.standard_gamma(shape, draws))
            return
        # Each of the two stripes has one shape, so its draws are made together.
        for (_, offset), shape in _prior(labels)[::labels]:
            for places, gammas in _small_gammas(random, shape, labels * draws):
                rows, columns = np.divmod(places, draws)
                self._ruled[rows, columns] += per_case * gammas
                self._given[(rows + offset) % labels, columns] += per_case * gammas
                if not offset:
                    np.add.at(self._agreed, columns, per_case * gammas)

    def kappas(self) -> Floats:
        n, chance = self._ruled.sum(axis=0), np.einsum("ij,ij->j", self._ruled, self._given)
        below = np.maximum(n * n - chance, np.finfo(float).tiny)
        return np.asarray((n * self._agreed - chance) / below, dtype=np.float64)


def _prior(labels: int) -> list[tuple[tuple[int, int], float]]:
    """List the cells of the table, each with its share of the prior.

    With many labels there are two stripes: the diagonal, and beside it one cell of each row, which
    takes the weight of the rest of that row.
    """
    each, rows = _PRIOR_WEIGHT / labels**2, range(labels)
    if labels <= _FEW_LABELS:
        return [((ruled, given), each) for ruled in rows for given in rows]
    diagonal = [((ruled, ruled), each) for ruled in rows]
    return diagonal + [((ruled, (ruled + 1) % labels), each * (labels - 1)) for ruled in rows]


def _small_gammas(
    random: np.random.RandomState, shape: float, count: int
) -> Iterator[tuple[NDArray[np.intp], Floats]]:
    """Yield the places and values of what `random.standard_gamma` would draw for a shape below 1.

    Values under 1e-17 are left out. With thousands of labels that is nearly all of them, and not
    working them out is several times as fast. Each attempt takes two uniform numbers, as in numpy.
    """
    drawn = 0
    while drawn < count:
        first, second = random.random_sample((min(count - drawn, _ATTEMPTS_AT_ONCE), 2)).T
        large = np.flatnonzero(first > math.exp(-40 * shape))
        uniform = first[large]
        tail = np.maximum(0, -np.log((1 - uniform) / shape))
        values = (np.minimum(uniform, 1 - shape) + shape * tail) ** (1 / shape)
        refused = values > tail - np.log(1 - second[large])
        places = drawn + large - np.cumsum(refused)
        yield places[~refused], values[~refused]
        drawn += len(first) - int(refused.sum())


def _batches(sample: KappaSample, draws: int) -> list[int]:
    """Split the draws into batches. Many labels get fewer draws, to bound time and memory."""
    if sample.labels > _FEW_LABELS:
        return [_BATCH] * (FEWER_DRAWS // _BATCH)
    if sample.targets_per_case() > 1:
        return [FEWER_DRAWS]
    return [draws]


def _random() -> np.random.RandomState:
    return np.random.RandomState(_SEED)


def _kappas(cells: Floats) -> Floats:
    tp, fn, fp, tn = cells.T
    below = (tp + fn) * (fn + tn) + (tp + fp) * (fp + tn)
    return np.asarray(2 * (tp * tn - fn * fp) / below, dtype=np.float64)


def _interval(draws: Floats, estimate: float) -> Interval:
    """Return the middle 95% of the draws, widened to hold the estimate."""
    # These are `np.percentile`'s figures. Its first call imports `numpy.ma`, which is slow.
    places = np.array([_TAIL, 1 - _TAIL]) * (len(draws) - 1)
    low, high = np.interp(places, np.arange(len(draws)), np.sort(draws)).tolist()
    return min(round(low, 6), estimate), max(round(high, 6), estimate)
