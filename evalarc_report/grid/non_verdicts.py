"""Find the scores and labels that are, or may be, a judge's failure and not a verdict."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from evalarc_report.formatting import counted, listed, natural_key, quoted, value_text
from evalarc_report.grid.columns import Columns, ReadingCounts, indexes
from evalarc_report.grid.pass_rules import given_to, label_passes, missing_value_flag, numbered
from evalarc_report.model import failure_words
from evalarc_report.model.base import Number, Value
from evalarc_report.model.doubt import EVERY_QUESTION, Doubt
from evalarc_report.model.grid import Series
from evalarc_report.model.judgment import Reading
from evalarc_report.model.options import Options
from evalarc_report.model.ruling import Ruling
from evalarc_report.model.verdict_labels import (
    NOT_AVAILABLE,
    is_missing_value,
    pair_label,
    verdict_of,
)

_HIGH_MARKS = (99, 999, 9999)
_TOP_OF_A_RATING = 10


def marked(
    rows: Columns,
    counts: ReadingCounts,
    options: Options,
    declared: bool,
    rulings: Sequence[Ruling] = (),
) -> Columns:
    """Apply `--missing-value`, set failures aside and mark the doubtful values.

    Where the scale is `declared`, as a trace input's is, every value on it is taken as it stands.
    So is a value that passes, and one that the rulings also use.
    """
    by_evaluator: dict[str, set[int]] = {}
    for series, numbers in counts.items():
        by_evaluator.setdefault(rows.series_keys[series].evaluator, set()).update(numbers)
    readings = [_unless_missing(reading, options.missing_values) for reading in rows.readings]
    ruled = {(ruling.evaluator and ruling.evaluator.casefold(), ruling.label) for ruling in rulings}
    changes: dict[str, Mapping[int, Reading]] = {}
    for evaluator, own in by_evaluator.items():
        group = {number: readings[number] for number in sorted(own)}
        if not declared:
            verdicts = {label for name, label in ruled if name in (None, evaluator.casefold())}
            verdicts.update(given_to(options.pass_labels, evaluator) or ())
            group = _screened(group, verdicts)
        if changed := {n: each for n, each in group.items() if each != rows.readings[n]}:
            changes[evaluator] = changed
    if not changes:
        return rows
    return _with_readings(rows, changes)


def doubts(rows: Columns, series: Mapping[int, Series], counts: ReadingCounts) -> Iterator[Doubt]:
    """Yield a doubt for each judge and evaluator with doubtful values, its probes included."""
    seen: dict[tuple[str, str], Counter[Value]] = {}
    totals: Counter[tuple[str, str]] = Counter()
    for number, each in series.items():
        for reading, times in counts[number].items():
            totals[each.judge, each.evaluator] += times
            if (value := rows.readings[reading].doubtful) is not None:
                seen.setdefault((each.judge, each.evaluator), Counter())[value] += times
    for (judge, evaluator), values in seen.items():
        ordered = sorted(values, key=lambda value: natural_key(value_text(value)))
        count, total = values.total(), totals[judge, evaluator]
        found = (
            f"{listed(map(quoted, ordered))} in {count:,} of {counted(total, 'judgment')} "
            "may mark a failure of the judge, and not a verdict"
        )
        fix = f"If it does, add {' '.join(map(missing_value_flag, ordered))}."
        about = {"judge": judge, "evaluator": evaluator}
        yield Doubt.of("doubtful_value", EVERY_QUESTION, count, total, found, fix, **about)


def _unless_missing(reading: Reading, missing_values: Collection[str]) -> Reading:
    said = reading.score, reading.label
    if reading.status == "assessed" and any(is_missing_value(v, missing_values) for v in said):
        return Reading("unassessed", threshold=reading.threshold, cached=reading.cached)
    return reading


def _screened(readings: Mapping[int, Reading], verdicts: Collection[str]) -> dict[int, Reading]:
    """Mark those of one evaluator's readings that stand out from the rest as failures."""
    assessed = {n: numbered(r) for n, r in readings.items() if r.status == "assessed"}
    labels = {r.label for r in assessed.values() if r.label not in (None, NOT_AVAILABLE)}
    failures, doubtful = _odd_labels({label for label in labels if label}, verdicts)
    marks = _odd_scores({r.score for r in assessed.values() if r.score is not None})
    screened = dict(readings)
    for number, reading in assessed.items():
        if reading.label in failures and not reading.passed:
            screened[number] = Reading("error", label=reading.label, failure_label=True)
        elif reading.label in doubtful and not reading.passed:
            screened[number] = readings[number]._replace(doubtful=reading.label)
        elif reading.score in marks and not label_passes(value_text(reading.score), verdicts):
            screened[number] = readings[number]._replace(doubtful=reading.score)
    return screened


def _odd_labels(labels: set[str], verdicts: Collection[str]) -> tuple[set[str], set[str]]:
    """Return the labels that mark a failure, and those that may. `verdicts` are neither."""
    suspects = {label for label in labels if not label_passes(label, verdicts)}
    failures = set(filter(failure_words.says_failure, suspects))
    bare = set(filter(failure_words.is_error_word, suspects))
    doubtful = set(filter(failure_words.says_no_answer, suspects))
    # Each of these is also a label of some scale, as `none` is beside `partial` and `full`.
    weak = set(filter(failure_words.is_placeholder, suspects))
    weak.update(label for label in suspects if label.casefold() == "invalid")
    if "-" in weak and "+" not in labels:
        doubtful.add("-")
    rest = labels - failures - bare - doubtful - weak
    among_verdicts = all(map(_is_verdict_word, rest))
    if among_verdicts and rest:
        doubtful |= weak
    # `error` is a verdict beside `no error` or `warning`, and may be one beside `ok` alone.
    if not any(word in label.casefold() for label in rest for word in ("error", "warn")):
        if among_verdicts or len(rest) > 1:
            failures |= bare
        else:
            doubtful |= bare
    return failures, doubtful


def _is_verdict_word(label: str) -> bool:
    return (
        verdict_of(label) is not None or label.casefold() in ("y", "n") or bool(pair_label(label))
    )


def _odd_scores(scores: set[Number]) -> set[Number]:
    """Return the numbers that may stand for no score: a lone -1, or 99 among ratings."""
    negative = {score for score in scores if score < 0}
    high = scores.intersection(_HIGH_MARKS)
    rest = scores - negative - high
    if not rest:
        return set()
    marks = set()
    if max(rest) <= _TOP_OF_A_RATING:
        marks |= high
    if all(score == -1 or -score in _HIGH_MARKS for score in negative):
        # -1 belongs to a scale of -1, 0 and 1, and to one that goes on to 2.
        if rest <= {0, 1, 2}:
            negative.discard(-1)
        marks |= negative
    return marks


def _with_readings(rows: Columns, changes: Mapping[str, Mapping[int, Reading]]) -> Columns:
    """Replace these evaluators' readings. A failure's label becomes its error."""
    readings = {reading: number for number, reading in enumerate(rows.readings)}
    of_series = [changes.get(key.evaluator, {}) for key in rows.series_keys]
    column, errors = indexes(rows.reading), indexes(rows.error)
    for row, (series, number) in enumerate(zip(rows.series, rows.reading, strict=True)):
        if number in of_series[series]:
            reading = of_series[series][number]
            column[row] = readings.setdefault(reading, len(readings))
            if reading.failure_label and not errors[row]:
                errors[row] = rows.texts.extend([reading.label])[0]
    return replace(rows, reading=column, error=errors, readings=list(readings))
