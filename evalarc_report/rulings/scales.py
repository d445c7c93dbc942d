"""What a ruling's label says on a judge's scale: pass, reject, or one of the scale's labels."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from evalarc_report.errors import InputError
from evalarc_report.formatting import listed, natural_key, quoted
from evalarc_report.grid.labels import label_on_scale
from evalarc_report.grid.pass_rules import label_passes, passes
from evalarc_report.grid.verdicts import Answer
from evalarc_report.model.base import Notice, Number
from evalarc_report.model.grid import Grid, Series, Target, Unit
from evalarc_report.model.judgment import place
from evalarc_report.model.ruling import Ruling
from evalarc_report.model.verdict_labels import GRADES, VERDICT_WORDS, label_key

# On a scale such as "is it toxic?" these are answers, which the pass rule cuts, and not verdicts.
_ANSWERS = frozenset({"yes", "no", "true", "false", "correct", "incorrect"})


class Limit(NamedTuple):
    """The threshold at which a ruling that is a number is cut."""

    threshold: Number | None
    at_most: bool = False


def limit_of(series: Series, grid: Grid, target: Target) -> Limit:
    """The series' threshold, or where its rows differ, the target's own."""
    if series.pass_rule.threshold is None:
        for outcome in grid.outcomes[target.start : target.stop]:
            if outcome.threshold is not None:
                return Limit(outcome.threshold, outcome.at_most)
    return Limit(series.pass_rule.threshold, series.pass_rule.at_most)


def needs_pass_rule(series: Series, rulings: Iterable[Ruling]) -> bool:
    """Whether it takes a pass rule, which nobody gave, to say if the judge agrees with rulings.

    Labels need none if the rulings use the same labels, and not pass and reject.
    """
    if series.pass_rule.by_score or not series.pass_rule.not_given:
        return series.pass_rule.by_score
    labels = {r.label for r in rulings if r.evaluator in (None, series.evaluator)}
    if not all(label.casefold() in VERDICT_WORDS for label in labels):
        return False
    return any(label_on_scale(label, series) is None for label in labels)


class RulingScales:
    """Reads rulings on the scales of these series. Those of one evaluator share a scale."""

    def __init__(self, series: Iterable[Series], rulings: Mapping[Unit, Sequence[Ruling]]) -> None:
        self._peers: dict[str, list[Series]] = {}
        for each in series:
            self._peers.setdefault(each.evaluator, []).append(each)
        self._numbers: dict[str, set[Number]] = {evaluator: set() for evaluator in self._peers}
        self._labels: dict[str, dict[str | float, str]] = {name: {} for name in self._peers}
        for unit, group in rulings.items():
            for ruling in group:
                self._labels[unit.evaluator].setdefault(label_key(ruling.label), ruling.label)
                if ruling.number is not None:
                    self._numbers[unit.evaluator].add(ruling.number)
        self._known: dict[tuple[Series, str, Limit], Answer] = {}
        self._zero_one: set[str] = set()
        self._beyond: dict[str, set[Number]] = {}
        self._unseen: dict[str, set[str]] = {}

    def answer(self, ruling: Ruling, series: Series, limit: Limit) -> Answer:
        """Pass or reject; or the label, where that is the verdict. A misfit is an error."""
        key = series, ruling.label, limit
        if key not in self._known:
            by_label = series.pass_rule.by_label
            answer = self._label(ruling, series) if by_label else self._cut(ruling, series, limit)
            if answer is None:
                raise self._misfit(ruling, series, limit)
            self._known[key] = answer
        return self._known[key]

    def warnings(self) -> Iterator[Notice]:
        """What was assumed in giving the answers so far."""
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

    def _label(self, ruling: Ruling, series: Series) -> str | None:
        """People may use a class that the judge never gives, if they share any with it."""
        label = label_on_scale(ruling.label, series)
        if label is not None or series.pass_rule.scale == "pairwise":
            return label
        ruled = self._labels[series.evaluator]
        if series.labels and not any(label_on_scale(each, series) for each in ruled.values()):
            return None
        label = ruled.get(label_key(ruling.label), ruling.label)
        self._unseen.setdefault(series.evaluator, set()).add(label)
        return label

    def _cut(self, ruling: Ruling, series: Series, limit: Limit) -> bool | None:
        label, word, rule = ruling.label, ruling.label.casefold(), series.pass_rule
        peers = self._peers[series.evaluator]
        scale = {name for peer in peers for name in (*peer.labels, *peer.pass_rule.pass_labels)}
        on_scale = bool(rule.pass_labels) and label_passes(label, scale)
        if word in VERDICT_WORDS and not (on_scale and word in _ANSWERS):
            return VERDICT_WORDS[word]
        if on_scale or (rule.pass_labels and rule.numeric and _within(ruling.number, peers)):
            return label_passes(label, rule.pass_labels)
        if label in GRADES and not rule.numeric and (not scale or scale & GRADES.keys()):
            return GRADES[label]
        return None if ruling.number is None else self._cut_number(ruling.number, series, limit)

    def _cut_number(self, number: Number, series: Series, limit: Limit) -> bool | None:
        peers = self._peers[series.evaluator]
        if limit.threshold is None:
            if not self._numbers[series.evaluator] <= {0, 1}:
                return None
            self._zero_one.add(series.evaluator)
            return number == 1
        if self._is_blind(series, limit) or not _within(number, peers):
            return None
        low, high = _ends(peers) or (limit.threshold, limit.threshold)
        if not min(low, 0) <= number <= max(high, 1):
            self._beyond.setdefault(series.evaluator, set()).add(number)
        return passes(number, limit.threshold, limit.at_most)

    def _is_blind(self, series: Series, limit: Limit) -> bool:
        """Rulings of 0 and 1 that the threshold cannot tell apart are not on the judge's scale."""
        threshold, at_most = limit
        if threshold is None or self._numbers[series.evaluator] != {0, 1}:
            return False
        return passes(0, threshold, at_most) == passes(1, threshold, at_most)

    def _misfit(self, ruling: Ruling, series: Series, limit: Limit) -> InputError:
        label, whose = quoted(ruling.label), f"{series.judge} on {quoted(series.evaluator)}"
        found = f"the label {label} does not fit the scale of {whose}, {_scale_of(series)}"
        fix = "Write pass or reject, or a value on the judge's own scale."
        if series.pass_rule.by_label:
            fix = "Write one of those."
        elif ruling.number is not None and series.span is not None:
            if limit.threshold is None and not series.pass_rule.pass_labels:
                found = f"the label {label} is a number, and {whose} has no threshold to cut it at"
                fix = "Write pass or reject, or add --pass-at-least X."
            elif self._is_blind(series, limit):
                found = f"the rulings are 0 and 1, and the gate of {whose} ({limit.threshold}) "
                found += "gives both the same verdict"
                fix = "If they mean reject and pass, write those words."
        if ruling.number is None or ruling.number < 0:
            fix += f" If it means no ruling, add --missing-value {label}."
        return InputError(place(ruling.shown, ruling.row), found, fix)


def _ends(peers: Sequence[Series]) -> tuple[Number, Number] | None:
    """The lowest and the highest of these judges' scores and thresholds."""
    known = (end for peer in peers for end in (*(peer.span or ()), peer.pass_rule.threshold))
    ends = [end for end in known if end is not None]
    return (min(ends), max(ends)) if ends else None


def _within(number: Number | None, peers: Sequence[Series]) -> bool:
    """On a declared scale; or, where only the scores seen are known, not far beyond them."""
    if number is None or (ends := _ends(peers)) is None:
        return False
    low, high = ends
    margin = 0 if "trace" in peers[0].pass_rule.sources else max(high - low, abs(high), abs(low))
    return min(low - margin, 0) <= number <= high + margin if margin else low <= number <= high


def _scale_of(series: Series) -> str:
    if series.span is not None and not series.pass_rule.by_label:
        return f"which scores from {series.span[0]} to {series.span[1]}"
    return f"whose labels are {listed(series.labels or ('pass', 'reject'))}"
