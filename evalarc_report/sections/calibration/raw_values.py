"""The judge's scores against the rulings as they were written, before the pass rule cuts them."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

from evalarc_report.formatting import value_text
from evalarc_report.model.base import Number, Value
from evalarc_report.model.grid import Series
from evalarc_report.model.verdict_labels import VERDICT_WORDS
from evalarc_report.sections.calibration.kappas import as_float
from evalarc_report.sections.calibration.types import Scored, SweepPoint
from evalarc_report.stats import agreement

FULL_TABLE = 12
"""Up to this many labels or ratings, a table has every cell, the empty ones too."""
_SWEEP_POINTS = 41


def figures(ruled: Sequence[Scored], series: Sequence[Series]) -> dict[str, Any]:
    """Work out kappa on the raw values, and for one series also by threshold and as ratings."""
    scored = [each for each in ruled if each.cell != "tied"]
    pairs, left_out = _raw_pairs(scored, series)
    found: dict[str, Any] = {
        "score_kappa": as_float(agreement.kappa_of_pairs(pairs)),
        "score_kappa_n": pairs.total(),
        "score_kappa_left_out": left_out,
    }
    if len(series) == 1 and series[0].pass_rule.amounts:
        found["threshold_sweep"] = list(_sweep(scored, series[0]))
    if len(series) == 1 and series[0].pass_rule.scale == "ordinal":
        found |= _as_ratings(ruled)
    return found


def ratings_of(each: Scored) -> tuple[Number, Number] | None:
    """Return the annotators' median and the judge's rating, where both are numbers."""
    numbers = [ruling.number for ruling in each.truth.rulings if ruling.number is not None]
    if not numbers or each.answer is None or not isinstance(each.value, int | float):
        return None
    return median(numbers), each.value


def _as_ratings(ruled: Sequence[Scored]) -> dict[str, Any]:
    """Compare the ratings. Tied targets count, since a tie on passing still has a median."""
    pairs = Counter(pair for each in ruled if (pair := ratings_of(each)))
    if not pairs:
        return {}
    ratings = sorted({rating for pair in pairs for rating in pair})
    cells = sorted(pairs)
    if len(ratings) <= FULL_TABLE:
        given = sorted({r for r in ratings if r == int(r)}.union(r for _, r in pairs))
        cells = [(row, column) for row in ratings for column in given]
    table: dict[str, dict[str, int]] = {}
    for row, column in cells:
        table.setdefault(value_text(row), {})[value_text(column)] = pairs[row, column]
    offset = sum((theirs - ours) * times for (ours, theirs), times in sorted(pairs.items()))
    return {
        "weighted_kappa": as_float(agreement.weighted_kappa(pairs)),
        "mean_offset": offset / pairs.total(),
        "table": table,
    }


def _raw_pairs(
    scored: Sequence[Scored], series: Sequence[Series]
) -> tuple[Counter[tuple[Value, Value]], int]:
    """Pair rulings and judgments as values of one scale, and count the targets left unpaired."""
    pairs: Counter[tuple[Value, Value]] = Counter()
    if len({each.pass_rule for each in series}) != 1:
        return pairs, 0
    raw = Counter((each.truth.value, each.value) for each in scored if each.answer is not None)
    used = {value.casefold() if isinstance(value, str) else value for _, value in raw} - {None}
    # Against a judge's pass and fail, keeping `pass` while dropping `reject` would leave one class.
    words = {ruled for ruled, _ in raw if ruled in VERDICT_WORDS} <= used
    # Where the rows' own flags say what passes, a ruling of 0 or 1 is a verdict and not a score.
    rule = series[0].pass_rule
    numbers = rule.sources != ("passed",) or rule.threshold is not None or used <= {0, 1}
    for (ruled, given), times in raw.items():
        if isinstance(ruled, str) and isinstance(given, str):
            if words or ruled not in VERDICT_WORDS:
                pairs[ruled.casefold(), given.casefold()] += times
        elif numbers and isinstance(ruled, int | float) and isinstance(given, int | float):
            pairs[ruled, given] += times
    if not pairs:
        return pairs, 0
    return pairs, raw.total() - pairs.total()


def _sweep(scored: Sequence[Scored], series: Series) -> Iterator[SweepPoint]:
    """Yield kappa at other thresholds for the judge, with the rulings left as they are."""
    scores: dict[bool, list[Number]] = {True: [], False: []}
    for each in scored:
        if isinstance(each.value, int | float):
            scores[bool(each.truth.answer)].append(each.value)
    passing, rejected = sorted(scores[True]), sorted(scores[False])
    distinct = sorted({*passing, *rejected})
    if len(distinct) < 3 or not passing or not rejected:
        return
    last = len(distinct) - 1
    thresholds = {distinct[last * i // (_SWEEP_POINTS - 1)] for i in range(_SWEEP_POINTS)}
    if series.pass_rule.threshold is not None:
        thresholds.add(series.pass_rule.threshold)
    for threshold in sorted(thresholds):
        if series.pass_rule.at_most:
            tp, fp = (bisect_right(v, threshold) for v in (passing, rejected))
        else:
            tp, fp = (len(v) - bisect_left(v, threshold) for v in (passing, rejected))
        kappa = agreement.kappa(tp, len(passing) - tp, fp, len(rejected) - fp)
        yield SweepPoint(threshold=threshold, kappa=as_float(kappa))
