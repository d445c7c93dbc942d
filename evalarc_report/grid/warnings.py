"""Warnings about the judgments themselves: failures stored as rejects, odd scores."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import accumulate

from evalarc_report.formatting import counted, listed
from evalarc_report.grid.columns import Columns, ReadingCounts
from evalarc_report.grid.pass_rules import label_passes, numbered, passes
from evalarc_report.grid.spelling import similar_names
from evalarc_report.model.base import Notice
from evalarc_report.model.failure_words import is_placeholder, names_an_error
from evalarc_report.model.grid import Grid, Series
from evalarc_report.model.ids import public_label
from evalarc_report.model.judgment import Reading
from evalarc_report.model.verdict_labels import NOT_AVAILABLE

_ENOUGH_FOR_OUTLIERS = 20
_HAIR = 1e-9


class ReadingWarnings:
    """Looks over each series' distinct readings, and finds rows only for what it warns of."""

    def __init__(self, rows: Columns, series: Mapping[int, Series], counts: ReadingCounts) -> None:
        self._rows = rows
        self._series = series
        self._counts = {number: counts[number] for number in series}
        self._readings = rows.readings

    def notices(self) -> Iterator[Notice]:
        """Every warning that applies."""
        yield from self._each(
            "cached",
            lambda _, reading: reading.cached,
            "{count} came from the tool's cache ({where}). A replay always agrees with its "
            "original; rerun the judge with the cache off.",
        )
        yield from self._each(
            "errors_counted_as_rejects",
            lambda _, reading: reading.counted_as_reject,
            "The source counted {count} as rejected where the judge had failed ({where}). "
            "Here a failure is not assessed.",
        )
        yield from self._each(
            "gate_conflict",
            lambda _, reading: _conflicts(reading),
            "In {count} the pass flag contradicts the score and threshold ({where}). The flag "
            "decides, unless an option gives the gate.",
        )
        yield from self._each(
            "reject_without_score",
            self._bare_reject(),
            "In {count} the pass flag is false with no score, unlike the rest ({where}). They "
            "count as rejects; if the judge failed there, say so in the error column.",
        )
        yield from self._each(
            "verdict_without_score",
            self._ungated,
            "In {count} there is a label or pass flag but no score, and the gate is on scores "
            "({where}). They count as not assessed.",
        )
        yield from self._each(
            "failure_as_label",
            lambda _, reading: reading.failure_label,
            "The label of {count} says that the judge failed ({where}). A failure is not assessed.",
        )
        yield from self._each(
            "score_near_threshold",
            self._misses_by_a_hair,
            "The score of {count} misses the threshold by less than 1e-9, and rejects ({where}: "
            "{score}). If that is rounding, move the threshold a little.",
        )
        yield from self._each(
            "failure_as_label",
            self._failure_as_label,
            "The label of {count} looks like a failure of the judge, and counts as a verdict "
            "({where}). If it is one, name it with --missing-value.",
        )
        yield from self._each(
            "score_outlier",
            self._outlier(),
            "The score of {count} is far outside the rest of its scale ({where}: {score}).",
        )
        yield from self._gates()
        yield from self._off_scale()
        yield from self._similar_names()

    def _each(
        self, code: str, applies: Callable[[int, Reading], bool], message: str
    ) -> Iterator[Notice]:
        found = {
            (series, number): count
            for series, counts in self._counts.items()
            for number, count in counts.items()
            if applies(series, self._readings[number])
        }
        if found:
            row = self._rows.first_row(found)
            total = sum(found.values())
            text = message.format(
                count=counted(total, "judgment"),
                where=("first: " if total > 1 else "") + self._rows.where(row, for_report=True),
                score=self._readings[self._rows.reading[row]].score,
            )
            yield Notice(code=code, message=text)

    def _scores(self, series: int) -> list[tuple[float, int]]:
        pairs = ((self._readings[n].score, count) for n, count in self._counts[series].items())
        return sorted((score, count) for score, count in pairs if score is not None)

    def _bare_reject(self) -> Callable[[int, Reading], bool]:
        scored = {
            number
            for number, series in self._series.items()
            if "passed" in series.pass_rule.sources and series.span is not None
        }

        def is_bare(series: int, reading: Reading) -> bool:
            rejected = reading.status == "assessed" and reading.passed is False
            return rejected and reading.score is None and reading.label is None and series in scored

        return is_bare

    def _ungated(self, series: int, reading: Reading) -> bool:
        gate = self._series[series].pass_rule
        if reading.score is not None or gate.threshold is None or "option" not in gate.sources:
            return False
        spoke = reading.passed is not None or reading.label not in (None, NOT_AVAILABLE)
        return spoke and reading.status == "assessed" and numbered(reading).score is None

    def _failure_as_label(self, series: int, reading: Reading) -> bool:
        if reading.status != "assessed" or "trace" in self._series[series].pass_rule.sources:
            return False
        label = reading.label
        return label is not None and (names_an_error(label) or is_placeholder(label))

    def _misses_by_a_hair(self, series: int, reading: Reading) -> bool:
        rule = self._series[series].pass_rule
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

    def _similar_names(self) -> Iterator[Notice]:
        series = self._series.values()
        groups = [
            ("evaluators", {s.evaluator for s in series}),
            ("judges", {s.judge for s in series}),
            *(("runs", set(runs)) for runs in {s.judge: s.runs for s in series}.values()),
            *(("labels", set(s.labels)) for s in series if not s.pass_rule.numeric),
        ]
        return similar_names(groups)

    def _outlier(self) -> Callable[[int, Reading], bool]:
        """Beyond the middle 96% of scores by twice its width, or by twice its distance from 0."""
        usual = {}
        for number, series in self._series.items():
            scores = self._scores(number) if "trace" not in series.pass_rule.sources else []
            ends = list(accumulate(count for _, count in scores))
            if series.pass_rule.amounts and ends and ends[-1] >= _ENOUGH_FOR_OUTLIERS:
                trimmed = max(1, ends[-1] // 50)
                low = scores[bisect_left(ends, trimmed + 1)][0]
                high = scores[bisect_left(ends, ends[-1] - trimmed)][0]
                margin = 2 * max(high - low, abs(high), abs(low), 0.5)
                usual[number] = low - margin, high + margin

        def is_outlier(series: int, reading: Reading) -> bool:
            if reading.score is None or series not in usual:
                return False
            low, high = usual[series]
            return not low <= reading.score <= high

        return is_outlier

    def _off_scale(self) -> Iterator[Notice]:
        """A spreadsheet shows 0.9 as 90%, which invites a threshold of 70."""
        found = set()
        for number, series in self._series.items():
            threshold, span = series.pass_rule.threshold, series.span
            above_shares = threshold and span and 0 <= span[0] <= span[1] <= 1 < threshold
            if above_shares and any(0 < score < 1 for score, _ in self._scores(number)):
                found.add(series.evaluator)
        if found:
            message = (
                f"The scores of {listed(sorted(found))} lie between 0 and 1, and the threshold is "
                "above 1, so all get one verdict. If they are percentages, write 70% as 0.7."
            )
            yield Notice(code="threshold_off_scale", message=message)

    def _gates(self) -> Iterator[Notice]:
        series = self._series.values()
        if assumed := sorted({s.evaluator for s in series if "zero_one" in s.pass_rule.sources}):
            message = (
                f"The scores of {listed(assumed)} are 0 and 1 only, and 1 was taken as the pass. "
                "--pass-at-least 1 confirms that; --pass-at-most 0 reverses it."
            )
            yield Notice(code="gate_assumed", message=message)
        by_label = [
            s for s in series if s.pass_rule.pass_labels and "option" in s.pass_rule.sources
        ]
        used = {
            s.evaluator
            for s in by_label
            if not s.labels
            or any(label_passes(label, s.pass_rule.pass_labels) for label in s.labels)
            or any(public_label(label) in s.labels for label in s.pass_rule.pass_labels)
        }
        if unused := sorted({s.evaluator for s in by_label} - used):
            message = f"No label of {listed(unused)} is a --pass-label, so all of them reject."
            yield Notice(code="pass_label_unused", message=message)


def unchecked_outputs(grid: Grid) -> Iterator[Notice]:
    """Say so where repeated targets record no output that could be compared."""
    repeated = [t.subject for t in grid.targets if t.stop - t.start > 1]
    blank = sum(n for subject, n in Counter(repeated).items() if not grid.subjects[subject].digest)
    if blank:
        which = "" if blank == len(repeated) else f" for {blank:,} of {len(repeated):,} targets"
        message = (
            f"The inputs do not record the judged output{which}, so it could not be checked "
            "that every run judged the same one."
        )
        yield Notice(code="outputs_not_recorded", message=message)


def changed_thresholds(grid: Grid) -> Iterator[Notice]:
    """Say so where a target's own threshold differs between runs, which flips it with no judge."""
    varying = {
        series for series in grid.series if series.span and series.pass_rule.threshold is None
    }
    cases = [
        target.case_id
        for target in (grid.targets if varying else ())
        if target.series in varying
        and len({o.threshold for o in grid.outcomes[target.start : target.stop]} - {None}) > 1
    ]
    if cases:
        message = (
            f"The threshold of {counted(len(cases), 'target')} differs between runs "
            f"({listed(dict.fromkeys(cases))}), so a flip there may not be the judge's. "
            "--pass-at-least gives them one gate."
        )
        yield Notice(code="threshold_changed", message=message)


def _conflicts(reading: Reading) -> bool:
    if reading.passed is None or reading.score is None or reading.threshold is None:
        return False
    return reading.passed != passes(reading.score, reading.threshold, reading.at_most)
