"""Warn of what is odd in the judgments themselves, such as failures stored as rejects."""

import math
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import TypeAlias

from evalarc_report.formatting import counted, listed, quoted
from evalarc_report.grid.columns import Columns, ReadingCounts
from evalarc_report.grid.pass_rules import label_passes, numbered, passes
from evalarc_report.model.base import Notice
from evalarc_report.model.failure_words import is_placeholder, names_an_error
from evalarc_report.model.grid import Grid, Series
from evalarc_report.model.judgment import Reading
from evalarc_report.model.verdict_labels import NOT_AVAILABLE

_ENOUGH_FOR_OUTLIERS = 20
_HAIR = 1e-9
_Test: TypeAlias = Callable[[Series, Reading], bool]


def of_readings(
    rows: Columns, series: Mapping[int, Series], counts: ReadingCounts
) -> Iterator[Notice]:
    """Yield each warning that applies. Only distinct readings are tested, not every row."""
    scores = {each: _sorted_scores(rows, counts[number]) for number, each in series.items()}
    usual = {each: _usual_range(each, own) for each, own in scores.items()}

    def is_outlier(each: Series, reading: Reading) -> bool:
        low, high = usual[each]
        return reading.score is not None and not low <= reading.score <= high

    outlier = "The score of {count} is far outside the rest of its scale ({where}: {score})."
    for code, applies, message in (*_CHECKS, ("score_outlier", is_outlier, outlier)):
        found = {
            (number, reading): count
            for number, each in series.items()
            for reading, count in counts[number].items()
            if applies(each, rows.readings[reading])
        }
        if found:
            row, total = rows.first_row(found), sum(found.values())
            where = rows.where(row, for_report=True)
            if total > 1:
                where = f"first: {where}"
            score = rows.readings[rows.reading[row]].score
            text = message.format(count=counted(total, "judgment"), where=where, score=score)
            yield Notice(code=code, message=text)
    yield from _pass_rules(series.values())
    yield from _off_scale(scores)
    all_series = series.values()
    groups = [
        ("evaluators", {s.evaluator for s in all_series}),
        ("judges", {s.judge for s in all_series}),
        *(("runs", set(runs)) for runs in {s.judge: s.runs for s in all_series}.values()),
        *(("labels", set(s.labels)) for s in all_series if not s.pass_rule.numeric),
    ]
    yield from similar_names(groups)


def unchecked_outputs(grid: Grid) -> Iterator[Notice]:
    """Warn where repeated targets record no output that could be compared."""
    repeated = [t.subject for t in grid.targets if t.stop - t.start > 1]
    blank = sum(n for subject, n in Counter(repeated).items() if not grid.subjects[subject].digest)
    if blank:
        which = ""
        if blank < len(repeated):
            which = f" for {blank:,} of {len(repeated):,} answers"
        message = (
            f"The inputs do not record the judged output{which}, so it could not be checked "
            "that every run judged the same one."
        )
        yield Notice(code="outputs_not_recorded", message=message)


def changed_thresholds(grid: Grid) -> Iterator[Notice]:
    """Warn where a target's threshold differs between runs, which can flip its verdict."""
    varying = {
        series for series in grid.series if series.span and series.pass_rule.threshold is None
    }
    if not varying:
        return
    cases = [
        target.case_id
        for target in grid.targets
        if target.series in varying
        and len({o.threshold for o in grid.outcomes[target.start : target.stop]} - {None}) > 1
    ]
    if cases:
        message = (
            f"The threshold of {counted(len(cases), 'answer')} differs between runs "
            f"({listed(dict.fromkeys(cases))}), so the judge may not be why a verdict changed. "
            "--pass-at-least gives them one threshold."
        )
        yield Notice(code="threshold_changed", message=message)


def _conflicts(_: Series, reading: Reading) -> bool:
    if reading.passed is None or reading.score is None or reading.threshold is None:
        return False
    return reading.passed != passes(reading.score, reading.threshold, reading.at_most)


def _is_bare_reject(series: Series, reading: Reading) -> bool:
    if "passed" not in series.pass_rule.sources or series.span is None:
        return False
    rejected = reading.status == "assessed" and reading.passed is False
    return rejected and reading.score is None and reading.label is None


def _lacks_a_score(series: Series, reading: Reading) -> bool:
    rule = series.pass_rule
    if reading.score is not None or rule.threshold is None or "option" not in rule.sources:
        return False
    spoke = reading.passed is not None or reading.label not in (None, NOT_AVAILABLE)
    return spoke and reading.status == "assessed" and numbered(reading).score is None


def _looks_like_a_failure(series: Series, reading: Reading) -> bool:
    if not reading.label or reading.status != "assessed" or "trace" in series.pass_rule.sources:
        return False
    return names_an_error(reading.label) or is_placeholder(reading.label)


def _misses_by_a_hair(series: Series, reading: Reading) -> bool:
    rule = series.pass_rule
    if "option" in rule.sources or "trace" in rule.sources:
        threshold, at_most = rule.threshold, rule.at_most
    elif reading.passed is None:
        threshold, at_most = reading.threshold, reading.at_most
    else:
        return False
    score = reading.score
    if score is None or threshold is None or reading.status != "assessed":
        return False
    return abs(score - threshold) <= _HAIR and not passes(score, threshold, at_most)


_CHECKS: list[tuple[str, _Test, str]] = [
    (
        "cached",
        lambda _, reading: reading.cached,
        "{count} came from the tool's cache ({where}). A replay always agrees with its original; "
        "rerun the judge with the cache off.",
    ),
    (
        "errors_counted_as_rejects",
        lambda _, reading: reading.counted_as_reject,
        "The source counted {count} as rejected where the judge had failed ({where}). Here a "
        "failure is not assessed.",
    ),
    (
        "gate_conflict",
        _conflicts,
        "In {count} the pass flag contradicts the score and threshold ({where}). The flag "
        "decides, unless an option gives the pass rule.",
    ),
    (
        "reject_without_score",
        _is_bare_reject,
        "In {count} the pass flag is false with no score, unlike the rest ({where}). They count "
        "as rejects; if the judge failed there, say so in the error column.",
    ),
    (
        "verdict_without_score",
        _lacks_a_score,
        "In {count} there is a label or pass flag but no score, and the pass rule needs a score "
        "({where}). They count as not assessed.",
    ),
    (
        "failure_as_label",
        lambda _, reading: reading.failure_label,
        "The label of {count} says that the judge failed ({where}). A failure is not assessed.",
    ),
    (
        "score_near_threshold",
        _misses_by_a_hair,
        "The score of {count} misses the threshold by less than 1e-9, and rejects ({where}: "
        "{score}). If that is rounding, move the threshold a little.",
    ),
    (
        "failure_as_label",
        _looks_like_a_failure,
        "The label of {count} looks like a failure of the judge, and counts as a verdict "
        "({where}). If it is one, name it with --missing-value.",
    ),
]
"""Each warning's code, the test of a reading, and its message."""


def _sorted_scores(rows: Columns, counts: Mapping[int, int]) -> list[tuple[float, int]]:
    pairs = ((rows.readings[number].score, count) for number, count in counts.items())
    return sorted((score, count) for score, count in pairs if score is not None)


def _usual_range(series: Series, scores: Sequence[tuple[float, int]]) -> tuple[float, float]:
    """Return the middle 96% of the scores, widened by twice its width or its distance from 0."""
    ends = list(accumulate(count for _, count in scores))
    enough = bool(ends) and ends[-1] >= _ENOUGH_FOR_OUTLIERS
    if not enough or not series.pass_rule.amounts or "trace" in series.pass_rule.sources:
        return -math.inf, math.inf
    trimmed = max(1, ends[-1] // 50)
    low = scores[bisect_left(ends, trimmed + 1)][0]
    high = scores[bisect_left(ends, ends[-1] - trimmed)][0]
    margin = 2 * max(high - low, abs(high), abs(low), 0.5)
    return low - margin, high + margin


def _off_scale(scores: Mapping[Series, Sequence[tuple[float, int]]]) -> Iterator[Notice]:
    """Warn of a threshold such as 70 for scores up to 1, which a spreadsheet shows as 70%."""
    found = set()
    for series, own in scores.items():
        threshold, span = series.pass_rule.threshold, series.span
        above_shares = threshold and span and 0 <= span[0] <= span[1] <= 1 < threshold
        if above_shares and any(0 < score < 1 for score, _ in own):
            found.add(series.evaluator)
    if found:
        message = (
            f"The scores of {listed(sorted(found))} lie between 0 and 1, and the threshold is "
            "above 1, so all get one verdict. If they are percentages, write 70% as 0.7."
        )
        yield Notice(code="threshold_off_scale", message=message)


def _pass_rules(series: Collection[Series]) -> Iterator[Notice]:
    """Warn of a pass rule that was assumed, and of pass labels that no judgment has."""
    if assumed := sorted({s.evaluator for s in series if "zero_one" in s.pass_rule.sources}):
        message = (
            f"The scores of {listed(assumed)} are 0 and 1 only, and 1 was taken as the pass. "
            "--pass-at-least 1 confirms that; --pass-at-most 0 reverses it."
        )
        yield Notice(code="gate_assumed", message=message)
    by_label = [s for s in series if s.pass_rule.pass_labels and "option" in s.pass_rule.sources]
    used = {
        s.evaluator
        for s in by_label
        if not s.labels or any(label_passes(label, s.pass_rule.pass_labels) for label in s.labels)
    }
    if unused := sorted({s.evaluator for s in by_label} - used):
        message = f"No label of {listed(unused)} is a --pass-label, so all of them reject."
        yield Notice(code="pass_label_unused", message=message)


def similar_names(groups: Iterable[tuple[str, Collection[str]]]) -> Iterator[Notice]:
    """Warn once of names spelled nearly alike. Each group is a plural noun and its names."""
    pairs = sorted({f"the {kind} {pair}" for kind, names in groups for pair in _alike(names)})
    if pairs:
        message = (
            f"Counted as different, though they are spelled nearly alike: {listed(pairs, 4)}. "
            "If they are the same, spell them one way."
        )
        yield Notice(code="similar_names", message=message)


def _alike(names: Collection[str]) -> Iterator[str]:
    """Yield pairs that differ only in letter case, spacing, Unicode form or a final . or .0."""
    first: dict[str, str] = {}
    for name in sorted(names):
        key = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
        other = first.setdefault(key.removesuffix(".0").removesuffix("."), name)
        if other != name:
            yield f"{quoted(other)} and {quoted(name)}"
