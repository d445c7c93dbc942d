"""Read a ruling's label on a judge's scale: as pass, as reject, or as one of its labels."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import listed, natural_key, quoted
from evalarc_report.grid.labels import label_on_scale
from evalarc_report.grid.pass_rules import label_passes, passes
from evalarc_report.grid.verdicts import Answer
from evalarc_report.model.base import Notice, Number
from evalarc_report.model.grid import Grid, PassRule, Series, Target, Unit
from evalarc_report.model.judgment import place
from evalarc_report.model.ruling import Ruling
from evalarc_report.model.verdict_labels import GRADES, VERDICT_WORDS, label_key

# On a scale such as "is it toxic?" these are answers, which the pass rule cuts, and not verdicts.
_ANSWERS = frozenset({"yes", "no", "true", "false", "correct", "incorrect"})


class Limit(NamedTuple):
    """The threshold at which a ruling that is a number is cut."""

    threshold: Number | None
    at_most: bool


@dataclass
class _SharedScale:
    """What the judges of one evaluator use, and what its rulings do."""

    declared: bool
    labels: set[str] = field(default_factory=set)
    keys: set[str | float] = field(default_factory=set)
    """The `label_key` of each of the labels."""
    ends: tuple[Number, Number] | None = None
    """The lowest and the highest of the scores and thresholds."""
    ruled_labels: dict[str | float, str] = field(default_factory=dict)
    ruled_numbers: set[Number] = field(default_factory=set)

    def add(self, series: Series) -> None:
        labels = (*series.labels, *series.pass_rule.for_rulings.pass_labels)
        self.labels.update(labels)
        self.keys.update(map(label_key, labels))
        known = (*(self.ends or ()), *(series.span or ()), series.pass_rule.for_rulings.threshold)
        if ends := [end for end in known if end is not None]:
            self.ends = min(ends), max(ends)

    def holds(self, number: Number | None) -> bool:
        """Whether a number is on a declared scale, or else not far beyond the scores seen."""
        if number is None or self.ends is None:
            return False
        low, high = self.ends
        margin = max(high - low, abs(high), abs(low))
        if self.declared or not margin:
            return low <= number <= high
        return min(low - margin, 0) <= number <= high + margin


def needs_pass_rule(series: Series, rulings: Iterable[Ruling]) -> bool:
    """Whether it takes a pass rule, which nobody gave, to say if the judge agrees with rulings.

    Labels need none if the rulings use the same labels, and not pass and reject. Ratings need one
    until the judge has given a score, which is when a pass rule takes effect.
    """
    if series.pass_rule.scale == "ordinal" and not series.pass_rule.sources:
        own = (r for r in rulings if r.evaluator in (None, series.evaluator))
        return any(ruling.number is not None for ruling in own)
    if series.pass_rule.by_score or not series.pass_rule.not_given:
        return series.pass_rule.by_score
    labels = {r.label for r in rulings if r.evaluator in (None, series.evaluator)}
    if not all(label.casefold() in VERDICT_WORDS for label in labels):
        return False
    return any(label_on_scale(label, series) is None for label in labels)


class RulingScales:
    """Reads rulings on the scales of these series, and remembers what it had to assume."""

    def __init__(self, series: Iterable[Series], rulings: Mapping[Unit, Sequence[Ruling]]) -> None:
        self._scales: dict[str, _SharedScale] = {}
        for each in series:
            new = _SharedScale(declared="trace" in each.pass_rule.sources)
            self._scales.setdefault(each.evaluator, new).add(each)
        for unit, group in rulings.items():
            scale = self._scales[unit.evaluator]
            for ruling in group:
                scale.ruled_labels.setdefault(label_key(ruling.label), ruling.label)
                if ruling.number is not None:
                    scale.ruled_numbers.add(ruling.number)
        self._known: dict[tuple[Series, str, Limit], Answer] = {}
        self._sharing_a_label: set[Series] = set()
        self._zero_one: set[str] = set()
        self._beyond: dict[str, set[Number]] = {}
        self._unseen: dict[str, set[str]] = {}

    def cast(
        self, rulings: Iterable[Ruling], series: Series, grid: Grid, target: Target
    ) -> tuple[tuple[Ruling, Answer], ...]:
        """Pair each ruling on the target with what it means. One off the scale is an error."""
        limit = limit_of(series.pass_rule.for_rulings, grid, target)
        return tuple([(ruling, self._answer(ruling, series, limit)) for ruling in rulings])

    def warnings(self) -> Iterator[Notice]:
        """Yield what was assumed in reading the rulings so far."""
        if self._zero_one:
            names = listed(sorted(self._zero_one))
            message = f"The rulings on {names} are 0 or 1; 1 was taken as pass."
            yield Notice(code="ruling_gate_assumed", message=message)
        if self._beyond:
            found = listed(
                f"{name} ({listed(map(str, sorted(numbers)), 4)})"
                for name, numbers in sorted(self._beyond.items())
            )
            message = f"Some rulings lie beyond every score seen; check the scale of {found}."
            yield Notice(code="rulings_beyond_scores", message=message)
        if self._unseen:
            found = listed(
                f"{listed(map(quoted, sorted(labels, key=natural_key)), 4)} on {name}"
                for name, labels in sorted(self._unseen.items())
            )
            message = (
                f"Some rulings have a label that is not on the judges' scale: {found}. They count "
                "as disagreements. Check the spelling, or leave one out with --missing-value."
            )
            yield Notice(code="rulings_beyond_labels", message=message)

    def _answer(self, ruling: Ruling, series: Series, limit: Limit) -> Answer:
        key = series, ruling.label, limit
        if key not in self._known:
            answer: Answer | None
            if series.pass_rule.by_label:
                answer = self._label(ruling, series)
            else:
                answer = self._verdict(ruling, series, limit)
            if answer is None:
                raise self._misfit(ruling, series, limit)
            self._known[key] = answer
        return self._known[key]

    def _label(self, ruling: Ruling, series: Series) -> str | None:
        """Return the ruling's class. It may be one the judge never gives, if they share any."""
        label = label_on_scale(ruling.label, series)
        if label is not None or series.pass_rule.scale == "pairwise":
            return label
        ruled = self._scales[series.evaluator].ruled_labels
        if series.labels and series not in self._sharing_a_label:
            if not any(label_on_scale(each, series) for each in ruled.values()):
                return None
            self._sharing_a_label.add(series)
        label = ruled.get(label_key(ruling.label), ruling.label)
        self._unseen.setdefault(series.evaluator, set()).add(label)
        return label

    def _verdict(self, ruling: Ruling, series: Series, limit: Limit) -> bool | None:
        label, word, rule = ruling.label, ruling.label.casefold(), series.pass_rule.for_rulings
        scale = self._scales[series.evaluator]
        on_scale = bool(rule.pass_labels) and label_key(label) in scale.keys
        if word in VERDICT_WORDS and not (on_scale and word in _ANSWERS):
            return VERDICT_WORDS[word]
        if on_scale or (rule.pass_labels and rule.numeric and scale.holds(ruling.number)):
            return label_passes(label, rule.pass_labels)
        uses_grades = not scale.labels or not scale.labels.isdisjoint(GRADES)
        if label in GRADES and uses_grades and not rule.numeric:
            return GRADES[label]
        if ruling.number is None:
            return None
        return self._cut(ruling.number, series, limit)

    def _cut(self, number: Number, series: Series, limit: Limit) -> bool | None:
        scale = self._scales[series.evaluator]
        if limit.threshold is None:
            if not scale.ruled_numbers <= {0, 1}:
                return None
            self._zero_one.add(series.evaluator)
            return number == 1
        if self._is_blind(series, limit) or not scale.holds(number):
            return None
        low, high = scale.ends or (limit.threshold, limit.threshold)
        if not min(low, 0) <= number <= max(high, 1):
            self._beyond.setdefault(series.evaluator, set()).add(number)
        return passes(number, limit.threshold, limit.at_most)

    def _is_blind(self, series: Series, limit: Limit) -> bool:
        """Whether the rulings are 0 and 1, and the threshold gives both the same verdict."""
        threshold, at_most = limit
        if threshold is None or self._scales[series.evaluator].ruled_numbers != {0, 1}:
            return False
        return passes(0, threshold, at_most) == passes(1, threshold, at_most)

    def _misfit(self, ruling: Ruling, series: Series, limit: Limit) -> InputError:
        label, whose = quoted(ruling.label), f"{series.judge} on {quoted(series.evaluator)}"
        found = f"the label {label} does not fit the scale of {whose}, {_scale_of(series)}"
        fix = "Write pass or reject, or a value on the judge's own scale."
        if series.pass_rule.by_label:
            fix = "Write one of those."
        elif ruling.number is not None and series.span is not None:
            if limit.threshold is None and not series.pass_rule.for_rulings.pass_labels:
                found = f"the label {label} is a number, and {whose} has no threshold to cut it at"
                fix = advise("Write pass or reject, or add `--pass-at-least X`.")
            elif self._is_blind(series, limit):
                found = (
                    f"the rulings are 0 and 1, and the threshold of {whose} ({limit.threshold}) "
                )
                found += "gives both the same verdict"
                fix = "If they mean reject and pass, write those words."
        if ruling.number is None or ruling.number < 0:
            fix += advise(" If it means no ruling, add `--missing-value {}`.", label)
        return InputError(place(ruling.shown, ruling.row), found, fix)


def limit_of(rule: PassRule, grid: Grid, target: Target) -> Limit:
    """Return the rule's threshold, or the target's own where the rows differ."""
    if rule.threshold is None:
        for outcome in grid.outcomes[target.start : target.stop]:
            if outcome.threshold is not None:
                return Limit(outcome.threshold, outcome.at_most)
    return Limit(rule.threshold, rule.at_most)


def _scale_of(series: Series) -> str:
    if series.span is not None and not series.pass_rule.by_label:
        return f"which scores from {series.span[0]} to {series.span[1]}"
    return f"whose labels are {listed(series.labels or ('pass', 'reject'))}"
