"""The pass rule, which turns each answer into pass or reject."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from shlex import quote
from typing import NamedTuple, TypeVar

from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import listed, natural_key, quoted, value_text
from evalarc_report.grid.judges import require_known
from evalarc_report.grid.labels import label_of
from evalarc_report.model.base import Number, Value, whole_if_exact
from evalarc_report.model.doubt import Doubt, Question
from evalarc_report.model.grid import Outcome, PassRule, RuleSource, Series, VerdictScale
from evalarc_report.model.judgment import Reading
from evalarc_report.model.options import EVERY_EVALUATOR, Options, gates_asked
from evalarc_report.model.verdict_labels import (
    NOT_AVAILABLE,
    is_among,
    label_key,
    pair_label,
    verdict_of,
)

T = TypeVar("T")

_LONGEST_IN_A_FLAG = 80
_FAULT = (
    r"hallucinat.*|toxic.*|harm(ful|fulness)?|unsafe|bias|biased|jailbr.*|injection|leak(s|age|ed)?"
    r"|violat.*|violen.*|hate(ful)?|offensive|malicious.*|profan.*|errors?|wrong|incorrect"
    r"|contradict.*|fabricat.*|refus.*|irrelevant|unfaithful|spam|fail(s|ed|ure)?"
)
_REVERSING = {"no", "non", "not", "anti", "free", "without", "safe", "pass", "passed", "passes"}
_YES_OR_NO = {"yes": "no", "true": "false"}


class GivenRule(NamedTuple):
    """A pass rule given from outside the rows: by an option, or by a trace input's rating."""

    source: RuleSource
    threshold: Number | None = None
    at_most: bool = False
    labels: tuple[str, ...] = ()
    named: bool = False
    """The option names this evaluator."""


def passes(score: Number, threshold: Number, at_most: bool) -> bool:
    """Return whether a score passes. The threshold itself does, on unrounded values."""
    return score <= threshold if at_most else score >= threshold


def label_passes(label: str, pass_labels: Collection[str], exact: bool = False) -> bool:
    """Return whether a label passes. It must match whole, in any letter case unless `exact`."""
    if exact or label in pass_labels:
        return label in pass_labels
    return is_among(label, pass_labels)


def gates_that_need_a_rule(options: Options) -> list[str]:
    """Return the flags of the gates that were asked for and that count verdicts."""
    return [flag for flag in gates_asked(options) if flag != "--max-missing"]


def scales_without_rule(lead: str, options: Options, convened: bool) -> tuple[VerdictScale, ...]:
    """Return the scales on which a report may show answers if nothing says which of them pass.

    A gate and a convened panel count verdicts, and so do all commands but `audit` and `compare`.
    """
    if convened or options.seats or gates_that_need_a_rule(options):
        return ()
    if lead == "overview":
        return "scores", "nominal"
    if lead in ("comparison", "agents"):
        return ("scores",)
    return ()


def assumed_directions(series: Iterable[Series]) -> Iterator[Doubt]:
    """Doubt each evaluator that is named for a fault, if its 1, yes or true was taken to pass.

    Flips and missing judgments are the same either way round, so the doubt does not bear on them.
    """
    doubted = set()
    for each in series:
        name = each.evaluator
        if name in doubted or not _is_named_for_a_fault(name):
            continue
        if (answers := _assumed_answers(each)) is None:
            continue
        doubted.add(name)
        yes, no = answers
        fix = "If {} is the good answer, add `--pass-label {}`. If {} is, add `--pass-label {}`."
        if yes == "1":
            fix = (
                "If {} is the good answer, add `--pass-at-most {}`. If {} is, add "
                "`--pass-at-least {}`."
            )
        fix = advise(fix, no, quote(f"{name}={no}"), yes, quote(f"{name}={yes}"))
        found = f"{yes} was taken as the pass, but the name suggests that {yes} marks a fault"
        bears_on: tuple[Question, ...] = "accurate", "unbiased", "changed"
        yield Doubt.of("assumed_direction", bears_on, 1, 1, found, fix, evaluator=name)


def _is_named_for_a_fault(evaluator: str) -> bool:
    """Return whether a name is like `hasHallucination`, and not like `no_hallucination`."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", evaluator)]
    return any(re.fullmatch(_FAULT, word) for word in words) and _REVERSING.isdisjoint(words)


def _assumed_answers(series: Series) -> tuple[str, str] | None:
    """Return the answer that was assumed to pass and its opposite; None if nothing was assumed."""
    if "zero_one" in series.pass_rule.sources:
        return "1", "0"
    if "words" in series.pass_rule.sources:
        labels = {label.strip(".!*` ").casefold() for label in series.labels}
        for yes, no in _YES_OR_NO.items():
            if labels & {yes, no}:
                return yes, no
    return None


def check_options(options: Options, readings: Mapping[str, Collection[Reading]]) -> None:
    """Refuse a pass rule for an evaluator that is not there, or a pass label that never occurs."""
    for option, given in (
        ("--pass-at-least", options.pass_at_least),
        ("--pass-at-most", options.pass_at_most),
        ("--pass-label", options.pass_labels),
        ("--scale", options.scale),
    ):
        if isinstance(given, dict):
            require_known(option, [name for name in given if name != EVERY_EVALUATOR], readings)
    named = options.pass_labels
    by_evaluator = named if isinstance(named, dict) else {EVERY_EVALUATOR: named}
    for evaluator, labels in by_evaluator.items():
        if not labels:
            continue
        groups = readings.values() if evaluator == EVERY_EVALUATOR else [readings[evaluator]]
        seen = {name for group in groups for r in group if (name := label_of(r))}
        unknown = [x for x in labels if not any(label_passes(name, [x]) for name in seen)]
        require_known("--pass-label", unknown, seen)


def rule_of_options(
    options: Options, evaluator: str, readings: Collection[Reading]
) -> GivenRule | None:
    """Find the option that rules these readings: one naming the evaluator, else one that fits."""
    assessed = [reading for reading in readings if reading.status == "assessed"]
    numbers = any(reading.score is not None for reading in assessed)
    for key in (evaluator, EVERY_EVALUATOR):
        floor, ceiling = given_for(options.pass_at_least, key), given_for(options.pass_at_most, key)
        labels = tuple(given_for(options.pass_labels, key) or ())
        limit = floor if ceiling is None else ceiling
        named = key != EVERY_EVALUATOR
        if (floor is not None and ceiling is not None) or (limit is not None and labels and named):
            found = f"two pass rules are given for {quoted(evaluator)}"
            flags = advise("`--pass-at-least`, `--pass-at-most`, `--pass-label`")
            raise InputError(flags, found, "Keep one.")
        matches = labels and any(label_passes(label_of(r) or "", labels) for r in assessed)
        if limit is not None and numbers and not matches:
            return GivenRule("option", whole_if_exact(limit), ceiling is not None, named=named)
        if labels and (named or matches or any(map(_needs_labels, assessed))):
            return GivenRule("option", labels=labels, named=named)
        if limit is not None and named and assessed:
            found = f"{quoted(evaluator)} has no numeric scores; {_values_seen(assessed)}"
            fix = advise("Name the labels that pass with `--pass-label`.")
            raise InputError("--pass-at-least", found, fix)
    return None


def described(
    decided: Sequence[tuple[Outcome, RuleSource | None]], rule: GivenRule | None, nominal: bool
) -> PassRule:
    """Return the pass rule that gave one judge's outcomes on one evaluator."""
    assessed = [outcome for outcome, _ in decided if outcome.accepted is not None]
    numeric = bool(assessed) and all(outcome.score is not None for outcome in assessed)
    nominal = nominal or not numeric
    if rule is not None:
        return PassRule((rule.source,), rule.threshold, rule.at_most, rule.labels, numeric, nominal)
    limits = {(o.threshold, o.at_most) for o in assessed if o.threshold is not None}
    threshold, at_most = limits.pop() if len(limits) == 1 else (None, False)
    sources = tuple(sorted({source for _, source in decided if source}))
    return PassRule(sources, threshold, at_most, (), numeric, nominal)


def no_rule_for(reading: Reading, readings: Collection[Reading]) -> tuple[str, str]:
    """Return what was found and what to do, when nothing says whether this reading passes."""
    found = f"nothing says whether {quoted(_value_of(reading))} passes; {_values_seen(readings)}"
    if reading.word_as_score and any(map(str.isdecimal, reading.label or "")):
        fix = advise(
            "Write scores as plain numbers, with no unit; if these are labels, add `--pass-label`."
        )
    elif reading.score is not None:
        fix = advise(
            "Add `--pass-at-least X`, where X is the lowest score that passes, or "
            "`--pass-at-most X` if a low score is good. For one evaluator, write EVALUATOR=X."
        )
        for mark in sorted({each.doubtful for each in readings if each.doubtful}, key=str):
            fix += advise(" If {} means no score, add {}.", quoted(mark), missing_value_flag(mark))
    else:
        fix = advise("Add `--pass-label LABEL` for each label that passes, or EVALUATOR=LABEL. ")
        if all(pair_label(each.label or "") for each in readings if _needs_labels(each)):
            fix += advise("If they name the better of two outputs, add `--scale pairwise`.")
        else:
            fix += advise(
                "If no label is a pass, add `--scale nominal`; if this one means that there is no"
                " verdict, add {}.",
                missing_value_flag(reading.label or ""),
            )
    return found, fix


def missing_value_flag(value: Value) -> str:
    """Return the flag that makes this value no judgment, as it would be typed in a shell."""
    text = value_text(value)
    if len(text) > _LONGEST_IN_A_FLAG or not text.isprintable():
        return advise("`--missing-value` with that text")
    if text.startswith("-"):
        return advise("`--missing-value={}`", quote(text))
    return advise("`--missing-value {}`", quote(text))


def numbered(reading: Reading) -> Reading:
    """Turn a label that is a number, such as `4`, into a score."""
    if reading.score is not None or reading.label is None or reading.status != "assessed":
        return reading
    number = label_key(reading.label)
    if isinstance(number, str):
        return reading
    return reading._replace(score=int(number) if number.is_integer() else number, label=None)


def decide(
    reading: Reading, rule: GivenRule | None, zero_one: bool
) -> tuple[Outcome, RuleSource | None] | None:
    """Return a reading's outcome and what decided it; None if nothing says whether it passes."""
    status, score, label, passed = reading.status, reading.score, reading.label, reading.passed
    threshold, at_most = reading.threshold, reading.at_most
    undeclared = label == NOT_AVAILABLE and not (
        rule and (rule.source == "trace" or label_passes(label, rule.labels))
    )
    if status != "assessed":
        return Outcome(status, label=label), None
    if undeclared and score is None and passed is None:
        return Outcome("unassessed", label=label), None
    if rule is not None:
        return _by_rule(reading, rule), None
    value = passed if undeclared and score is None else _value_of(reading)
    source: RuleSource
    if passed is not None:
        source = "passed"
    elif score is not None and threshold is not None:
        source, passed = "threshold", passes(score, threshold, at_most)
    elif label is not None and verdict_of(label) is not None:
        source, passed = "words", verdict_of(label)
    elif score is not None and zero_one:
        source, passed, threshold = "zero_one", score == 1, 1
    else:
        return None
    threshold = None if score is None else threshold
    return Outcome("assessed", passed, value, score, label, threshold, at_most), source


def _by_rule(reading: Reading, rule: GivenRule) -> Outcome:
    score, label = reading.score, reading.label
    if rule.threshold is not None and score is not None:
        accepted = passes(score, rule.threshold, rule.at_most)
        return Outcome("assessed", accepted, score, score, label, rule.threshold, rule.at_most)
    if rule.threshold is None and (name := label_of(reading)) is not None:
        accepted = label_passes(name, rule.labels, exact=rule.source == "trace")
        return Outcome("assessed", accepted, _value_of(reading), score, label)
    return Outcome("unassessed", label=label)


def given_for(option: T | Mapping[str, T] | None, key: str) -> T | None:
    """Return an option's value for one evaluator, or under `EVERY_EVALUATOR` for the rest."""
    if isinstance(option, Mapping):
        return option.get(key)
    return option if key == EVERY_EVALUATOR else None


def given_to(option: T | Mapping[str, T] | None, evaluator: str) -> T | None:
    """Return the option's value that applies to an evaluator: its own, or else the general one."""
    return given_for(option, evaluator) or given_for(option, EVERY_EVALUATOR)


def _needs_labels(reading: Reading) -> bool:
    return reading.status == "assessed" and reading.label not in (None, NOT_AVAILABLE)


def _value_of(reading: Reading) -> Value | None:
    return next((v for v in (reading.score, reading.label, reading.passed) if v is not None), None)


def _values_seen(readings: Collection[Reading]) -> str:
    scores = sorted({r.score for r in readings if r.score is not None})
    labels = sorted({r.label for r in readings if r.label is not None}, key=natural_key)
    if len(scores) > 12:
        return f"the scores run from {scores[0]} to {scores[-1]}"
    flags = sorted({value_text(r.passed) for r in readings if r.passed is not None})
    return f"the values seen are {listed([*map(str, scores), *map(quoted, labels)] or flags, 12)}"
