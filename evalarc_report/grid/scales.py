"""What each evaluator's answers mean, and so the outcome of every reading."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import natural_key, quoted
from evalarc_report.grid import judge_thresholds, labels, pass_rules
from evalarc_report.grid.columns import Columns, ReadingCounts
from evalarc_report.grid.pass_rules import GivenRule, missing_value_flag
from evalarc_report.grid.probes import SWAP_AS_SHOWN, SWAPS
from evalarc_report.model.base import Number
from evalarc_report.model.grid import Outcome, PassRule, VerdictScale
from evalarc_report.model.ids import public_label
from evalarc_report.model.judgment import Judge, Reading
from evalarc_report.model.options import EVERY_EVALUATOR, Options
from evalarc_report.model.recording import Recording
from evalarc_report.model.verdict_labels import OTHER_SIDE, PAIR_LABELS, label_key, pair_label

_LARGEST_SCORE = 1e150
"""The mean and spread of larger scores could overflow."""
_LABEL_RULE = PassRule((), None, False, (), numeric=False, nominal=True, scale="nominal")


class Scaled(NamedTuple):
    """One series, read on its scale."""

    pass_rule: PassRule
    span: tuple[Number, Number] | None
    labels: tuple[str, ...]
    outcomes: Mapping[int, Outcome]
    """By the number of a reading."""


def scaled(
    rows: Columns,
    counts: ReadingCounts,
    options: Options,
    recording: Recording | None,
    beside: Mapping[str, Collection[Reading]],
    without_rule: Collection[VerdictScale],
    thresholds: Mapping[int, Number],
) -> dict[int, Scaled]:
    """Read each series on its scale.

    `beside` has each evaluator's readings on the other side, and `thresholds` the cut that
    `--judge-threshold` gives a series.
    """
    given = options.pass_at_least, options.pass_at_most, options.pass_labels or None
    if recording and (thresholds or any(rule is not None for rule in given)):
        flag = "--judge-threshold" if thresholds else "--pass-at-least"
        found = "trace inputs carry their own pass rules"
        raise InputError(flag, found, "Leave out the option, or change the rating.")
    by_evaluator: dict[str, dict[int, dict[int, Reading]]] = {}
    readings = rows.readings if recording else [pass_rules.numbered(r) for r in rows.readings]
    for series, numbers in counts.items():
        own = {number: readings[number] for number in numbers}
        by_evaluator.setdefault(rows.series_keys[series].evaluator, {})[series] = own
    result = {}
    for name, group in by_evaluator.items():
        others = [pass_rules.numbered(reading) for reading in beside.get(name, ())]
        evaluator = _Evaluator(name, group, others, rows, options, recording, thresholds)
        result.update(evaluator.scaled(counts, without_rule))
    wanted = pass_rules.given_for(options.scale, EVERY_EVALUATOR)
    if wanted == "ordinal" and all(
        each.pass_rule.scale not in (wanted, "scores") for each in result.values()
    ):
        raise _no_ratings("no evaluator has")
    if options.omit_text:
        return {series: _without_text(each, recording) for series, each in result.items()}
    return result


class _Evaluator:
    """The series of one evaluator, which share a scale so that their verdicts can be compared."""

    def __init__(
        self,
        name: str,
        readings: Mapping[int, Mapping[int, Reading]],
        others: Sequence[Reading],
        rows: Columns,
        options: Options,
        recording: Recording | None,
        thresholds: Mapping[int, Number],
    ) -> None:
        self._thresholds = thresholds
        self._name = name
        self._readings = readings
        self._rows = rows
        self._options = options
        self._rubric = recording.rubrics[name] if recording else None
        self._named_scale = pass_rules.given_for(options.scale, name)
        self._asked = pass_rules.given_to(options.scale, name)
        self._pooled = [r for own in readings.values() for r in own.values()] + list(others)
        self._zero_one = {r.score for r in self._pooled if r.score is not None} == {0, 1}
        by_judge: dict[Judge, list[Reading]] = {}
        for series, own in readings.items():
            by_judge.setdefault(rows.series_keys[series].judge, []).extend(own.values())
        self._rules: dict[Judge, GivenRule | None] = {}
        self._answers = {judge: [*group, *others] for judge, group in by_judge.items()}
        if self._rubric:
            rule = GivenRule("trace", self._rubric.pass_at_least, labels=self._rubric.pass_labels)
            self._rules = dict.fromkeys(by_judge, rule)
        else:
            for judge, answers in self._answers.items():
                self._rules[judge] = pass_rules.rule_of_options(options, name, answers)
        self._cut_only: set[Judge] = set()
        """The judges that have no pass rule but their `--judge-threshold`."""
        for series in readings.keys() & thresholds.keys():
            judge = rows.series_keys[series].judge
            if self._has_only_scores(judge):
                self._rules[judge] = GivenRule("option", thresholds[series])
                self._cut_only.add(judge)

    def scaled(
        self, counts: ReadingCounts, without_rule: Collection[VerdictScale]
    ) -> dict[int, Scaled]:
        """Read each series on its scale, and return it under its number."""
        scale = self._label_scale()
        named = scale is None and "nominal" in without_rule and self._has_only_names()
        if scale == "pairwise" or (named and self._names_sides()):
            return {series: self._pairwise(series) for series in self._readings}
        for series, own in self._readings.items():
            if self._rows.series_keys[series].probe == SWAP_AS_SHOWN:
                found = f"a {SWAP_AS_SHOWN} row can be turned round only if its verdict is A or B"
                fix = advise("Add `--scale pairwise`, or give the probe another name.")
                raise self._refusal(series, next(iter(own)), found, fix)
        if scale is None and not named:
            scoring = set()
            if "scores" in without_rule:
                scoring = set(filter(self._has_only_scores, self._rules))
            return {series: self._by_score_or_rule(series, scoring) for series in self._readings}
        return self._nominal(counts, _LABEL_RULE._replace(sources=("none",) if named else ()))

    def _label_scale(self) -> VerdictScale | None:
        """Return the scale if the verdicts are labels, and None if they pass or reject."""
        rules = [rule for rule in self._rules.values() if rule is not None]
        if self._asked == "pairwise":
            named_rule = any(rule.named or rule.source == "trace" for rule in rules)
            if not rules or (self._named_scale and not named_rule):
                return "pairwise"
            if self._named_scale or not named_rule or self._rubric:
                found = f"{quoted(self._name)} also has a pass rule, and a pair has no pass"
                fix = "Keep one, or say which evaluator each is for, as in EVALUATOR=pairwise."
                raise InputError("--scale pairwise", found, fix)
        if rules or self._asked not in (None, "nominal"):
            return None
        if not any(reading.status == "assessed" for reading in self._pooled):
            # Nothing is judged yet, so only the cases can say what a ruling should look like.
            if self._asked is None and self._judges_pairs():
                return "pairwise"
            return None
        if all(pass_rules.decide(reading, None, self._zero_one) for reading in self._pooled):
            return None
        if self._asked == "nominal":
            return "nominal"
        any_side = any(pair_label(reading.label or "") for reading in self._pooled)
        if any_side and self._judges_pairs():
            return "pairwise"
        return None

    def _has_only_names(self) -> bool:
        """Return whether all answers are short labels, and some are not pass or fail words."""
        if self._asked is not None or any(self._rules.values()):
            return False
        unruled = False
        for reading in self._pooled:
            label = labels.verdict_label(reading)
            if label is None or reading.doubtful is not None:
                continue
            if reading.score is not None or reading.passed is not None:
                return False
            # A score with a unit, such as 4/5, and a sentence are no names.
            if label[0].isdecimal() or public_label(label) != label:
                return False
            unruled = unruled or pass_rules.decide(reading, None, False) is None
        return unruled

    def _names_sides(self) -> bool:
        """Return whether the labels are a pair's. With no tie or swap, they may be grades."""
        given = [labels.verdict_label(each) for each in self._pooled if each.doubtful is None]
        sides = {pair_label(label) for label in given if label is not None}
        swapped = any(self._rows.series_keys[series].probe in SWAPS for series in self._readings)
        return None not in sides and ("tie" in sides or swapped)

    def _has_only_scores(self, judge: Judge) -> bool:
        """Return whether the judge gives scores, and nothing says whether any passes."""
        if self._rules[judge] is not None:
            return False
        scored = False
        for reading in self._answers[judge]:
            decided = pass_rules.decide(reading, None, self._zero_one)
            if decided is not None and decided[0].accepted is not None:
                return False
            if decided is None and reading.score is not None:
                if abs(reading.score) > _LARGEST_SCORE:
                    return False
                scored = True
        return scored

    def _by_score_or_rule(self, series: int, scoring: Collection[Judge]) -> Scaled:
        if self._rows.series_keys[series].judge not in scoring:
            return self._gated(series)
        self._refuse_word_among_scores(series)
        outcomes = {}
        for number, reading in self._readings[series].items():
            score = reading.score
            if reading.status == "assessed" and score is not None:
                outcomes[number] = Outcome("assessed", None, score, score, reading.label)
            else:
                outcomes[number] = _labelled(reading, None)
        rule = PassRule(("none",), None, False, (), numeric=True, nominal=False, scale="scores")
        return Scaled(rule, _span(outcomes), (), outcomes)

    def _judges_pairs(self) -> bool:
        """Return whether any row has two outputs, or names two agents."""
        rows = self._rows
        for series, subject, target in zip(rows.series, rows.subject, rows.target, strict=True):
            if series in self._readings:
                agents = rows.target_keys[target][-1]
                two_outputs = {"output_a", "output_b"} <= rows.subjects[subject].texts.keys()
                if two_outputs or (agents.agent_a and agents.agent_b):
                    return True
        return False

    def _gated(self, series: int) -> Scaled:
        own = self._readings[series]
        judge = self._rows.series_keys[series].judge
        rule = self._rules[judge]
        self._refuse_word_among_scores(series)
        decided = {}
        for number, reading in own.items():
            result = pass_rules.decide(reading, rule, self._zero_one)
            if result is None and isinstance(reading.doubtful, str):
                result = Outcome("unassessed", label=reading.label), None
            if result is None:
                found, fix = pass_rules.no_rule_for(reading, list(own.values()))
                if gates := pass_rules.gates_that_need_a_rule(self._options):
                    named = advise(", ".join(f"`{gate}`" for gate in gates))
                    fix = "A pass rule is needed for " + named + ". " + fix
                elif self._asked == "ordinal":
                    fix = "A rating scale needs a pass rule, which the tier follows. " + fix
                raise self._refusal(series, number, found, fix)
            decided[number] = result
        pass_rule = pass_rules.described(list(decided.values()), rule, self._asked == "nominal")
        outcomes = {number: outcome for number, (outcome, _) in decided.items()}
        if self._asked == "ordinal":
            unjudged = all(outcome.accepted is None for outcome in outcomes.values())
            if pass_rule.numeric or unjudged:
                pass_rule = pass_rule._replace(scale="ordinal")
            elif self._named_scale:
                raise _no_ratings(f"{quoted(self._name)} does not have")
        if series in self._thresholds:
            threshold, for_rulings = self._thresholds[series], pass_rule
            if judge in self._cut_only:
                for_rulings = pass_rule._replace(threshold=None)
                outcomes = {n: each._replace(threshold=None) for n, each in outcomes.items()}
            pass_rule, outcomes = judge_thresholds.moved(
                pass_rule, outcomes, threshold, for_rulings
            )
        if self._rubric is not None:
            return Scaled(pass_rule, self._rubric.bounds, self._rubric.labels, outcomes)
        seen = {o.label for o in outcomes.values() if o.label and o.accepted is not None}
        return Scaled(pass_rule, _span(outcomes), tuple(sorted(seen, key=natural_key)), outcomes)

    def _refuse_word_among_scores(self, series: int) -> None:
        own = self._readings[series]
        if any(reading.score is not None for reading in own.values()):
            for number, reading in own.items():
                if reading.word_as_score and reading.doubtful is None:
                    found = f"the score {quoted(reading.label)} is not a number, as the others are"
                    fix = (
                        "Correct it, or leave it empty if there is no score. To count it as not "
                        "assessed, add " + missing_value_flag(reading.label or "") + "."
                    )
                    raise self._refusal(series, number, found, fix)

    def _pairwise(self, series: int) -> Scaled:
        as_shown = self._rows.series_keys[series].probe == SWAP_AS_SHOWN
        outcomes = {}
        for number, reading in self._readings[series].items():
            label = labels.verdict_label(reading)
            side = pair_label(label or "")
            if label is not None and side is None and reading.doubtful is None:
                found = f"{quoted(label)} is not on the pairwise scale of A, B and tie"
                fix = (
                    "Write A, B or tie; model_a, A>B, A=B and draw are read too. If it means that "
                    "there is no verdict, add " + missing_value_flag(label) + "."
                )
                raise self._refusal(series, number, found, fix)
            if side and as_shown:
                side = OTHER_SIDE[side]
            outcomes[number] = _labelled(reading, side)
        return Scaled(_LABEL_RULE._replace(scale="pairwise"), None, PAIR_LABELS, outcomes)

    def _nominal(self, counts: ReadingCounts, rule: PassRule) -> dict[int, Scaled]:
        """Read every series' verdicts as names, with one spelling for each across the judges."""
        spellings = labels.spellings(
            (reading, counts[series][number])
            for series, own in self._readings.items()
            for number, reading in own.items()
        )
        names = tuple(sorted(spellings.values(), key=natural_key))
        result = {}
        for series, own in self._readings.items():
            outcomes = {}
            for number, reading in own.items():
                label = labels.verdict_label(reading)
                outcomes[number] = _labelled(reading, label and spellings[label_key(label)])
            result[series] = Scaled(rule, None, names, outcomes)
        return result

    def _refusal(self, series: int, reading: int, found: str, fix: str) -> InputError:
        where = self._rows.where(self._rows.first_row({(series, reading)}))
        return InputError(f"{where} (evaluator {quoted(self._name)})", found, fix)


def _span(outcomes: Mapping[int, Outcome]) -> tuple[Number, Number] | None:
    scores = [outcome.score for outcome in outcomes.values() if outcome.score is not None]
    if not scores:
        return None
    return min(scores), max(scores)


def _labelled(reading: Reading, label: str | None) -> Outcome:
    if label is not None:
        return Outcome("assessed", value=label, label=label)
    status = "unassessed" if reading.status == "assessed" else reading.status
    return Outcome(status, label=reading.label)


def _no_ratings(whose: str) -> InputError:
    fix = "Write the ratings as numbers, such as 1 to 5, or leave out the option."
    return InputError("--scale ordinal", f"{whose} ratings that are numbers", fix)


def _without_text(each: Scaled, recording: Recording | None) -> Scaled:
    """Keep a label only where it is the verdict, and then as a digest if it reads as prose.

    A trace input declares its labels, so they are the rubric's words and not a judge's.
    """
    outcomes = {}
    for number, outcome in each.outcomes.items():
        if outcome.label is None or outcome.label != outcome.value:
            outcomes[number] = outcome._replace(label=None)
        else:
            label = outcome.label if recording else public_label(outcome.label)
            outcomes[number] = outcome._replace(value=label, label=label)
    if recording:
        return each._replace(outcomes=outcomes)
    names = sorted({public_label(label) for label in each.labels}, key=natural_key)
    rule = each.pass_rule._replace(pass_labels=tuple(map(public_label, each.pass_rule.pass_labels)))
    return each._replace(labels=tuple(names), outcomes=outcomes, pass_rule=rule)
