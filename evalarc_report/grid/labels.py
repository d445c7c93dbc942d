"""Verdicts that are labels: the better of a pair, or a name on a nominal scale."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache

from evalarc_report.formatting import value_text
from evalarc_report.model.grid import Series
from evalarc_report.model.ids import public_label
from evalarc_report.model.judgment import Reading
from evalarc_report.model.verdict_labels import NOT_AVAILABLE, label_key, pair_label


def label_of(reading: Reading) -> str | None:
    """Return an assessed reading's label, or else its score or pass flag as text."""
    if reading.status != "assessed":
        return None
    if reading.label:
        return reading.label
    return value_text(reading.passed if reading.score is None else reading.score) or None


def verdict_label(reading: Reading) -> str | None:
    """Return what `label_of` does, but None for `N/A`, which is no verdict."""
    label = label_of(reading)
    return None if label == NOT_AVAILABLE else label


def spellings(readings: Iterable[tuple[Reading, int]]) -> Mapping[str | float, str]:
    """Find each label's commonest spelling, and return it under the label's `label_key`."""
    counts: Counter[str] = Counter()
    for reading, times in readings:
        if (label := verdict_label(reading)) is not None:
            counts[label] += times
    chosen: dict[str | float, str] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        chosen.setdefault(label_key(label), label)
    return chosen


def label_on_scale(label: str, series: Series) -> str | None:
    """Return the series' own spelling of a label; None if it has no such label.

    The labels of a nominal series are those that any judge gave on its evaluator.
    """
    if series.pass_rule.scale == "pairwise":
        return pair_label(label)
    known = _by_key(series)
    return known.get(label_key(label.strip())) or known.get(label_key(public_label(label)))


@lru_cache(maxsize=256)
def _by_key(series: Series) -> Mapping[str | float, str]:
    """Index a series' labels once, since there may be thousands. The first spelling wins."""
    return {label_key(label): label for label in reversed(series.labels)}
