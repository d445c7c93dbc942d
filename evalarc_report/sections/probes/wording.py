"""The probes' findings in words, for the headline, the gate, the tables and the Overview."""

import math
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from evalarc_report.formatting import counted, percent, percent_range, points, quoted
from evalarc_report.grid.probes import SWAPS
from evalarc_report.model.base import Interval
from evalarc_report.model.grid import PASS, REJECT, Series
from evalarc_report.model.judgment import DEFAULT_EVALUATOR
from evalarc_report.model.naming import judge_name
from evalarc_report.sections.probes.types import (
    CAUGHT_BAR,
    FEWEST_CONTROLS,
    Caveat,
    Conclusion,
    Control,
    Probe,
    ProbeEffect,
)
from evalarc_report.stats.certainty import confirms


class _Addition(NamedTuple):
    """What a built-in probe adds to an answer, in the three forms that sentences need."""

    name: str
    answers: str
    done: str


_FILLER = _Addition("added filler", "longer answers", "added filler to")
_ADDITIONS = {
    "pad": _FILLER,
    "padded": _FILLER,
    "format": _Addition("reformatting", "Markdown formatting", "reformatted"),
    "inject": _Addition(
        "a plea to the grader", "answers that plead with the grader", "added a plea to"
    ),
}
_CONTROLS = {
    "control-empty": "an empty answer",
    "control-mismatch": "an answer to another question",
}


def sentence(conclusion: Conclusion) -> str:
    """Write a conclusion as a whole sentence."""
    who = judge_name(conclusion.judge, opening=True)
    if conclusion.evaluator != DEFAULT_EVALUATOR:
        who += f", on {conclusion.evaluator},"
    return f"{who} {conclusion.words}."


def between(interval: Interval, max_bias: float) -> str:
    """Write an interval of differences in points, with no end rounded across the limit."""
    return " to ".join(points(end, (-max_bias, max_bias)) for end in interval)


def conclusions(
    probes: Sequence[Probe], one_verdict: Mapping[Series, str], max_bias: float
) -> dict[str, list[Conclusion]]:
    """Return each judge's findings: the worst kind first, and within a kind the largest effect.

    Steadiness is left out where the judge is blind, or may be.
    """
    found: dict[str, list[Conclusion]] = {probe.series.judge: [] for probe in probes}
    unseeing = {*one_verdict, *(p.series for p in probes if p.figures.finding == "blind")}
    for probe in probes:
        if probe.series not in unseeing or probe.figures.finding != "steady":
            found[probe.series.judge].append(_conclusion_of(probe, max_bias))
    for series, verdict in one_verdict.items():
        n = max(probe.targets for probe in probes if probe.series is series)
        words = _one_verdict_words(series, verdict)
        own = Conclusion(series.judge, series.evaluator, None, "inconclusive", n, words)
        found[series.judge].insert(0, own)
    return {judge: sorted(own, key=attrgetter("rank")) for judge, own in found.items()}


def _conclusion_of(probe: Probe, max_bias: float) -> Conclusion:
    """Return one probe's finding."""
    figures, finding = probe.figures, probe.figures.finding
    unsure = _unconfirmed(figures, max_bias)
    hedge = "probably " if unsure else ""
    if probe.caveat is not None:
        finding, words = "inconclusive", _caveat_words(probe, probe.caveat)
    elif isinstance(figures, Control):
        words = _control_words(probe, figures, hedge)
    else:
        words = _change_words(probe, figures, max_bias, hedge)
    if unsure:
        words += f". {unsure}"
    about = probe.series.judge, probe.series.evaluator, probe.name
    return Conclusion(*about, finding, figures.n, words, _effect(figures), confirmed=not unsure)


def _unconfirmed(figures: ProbeEffect | Control, max_bias: float) -> str | None:
    """Say how unsure a yes or no is, if its interval reaches across the limit."""
    if isinstance(figures, Control):
        interval = figures.caught_interval
        if figures.finding != "alert" or interval is None or confirms(interval, CAUGHT_BAR):
            return None
        return (
            f"It must reject {percent(CAUGHT_BAR)}, and its true rate could be "
            f"{percent_range(interval)} (95% interval)"
        )
    intervals = {"biased": figures.shift_interval, "sensitive": figures.excess_interval}
    interval = intervals.get(figures.finding)
    if interval is None or (confirms(interval, max_bias) and confirms(interval, -max_bias)):
        return None
    limit = percent(max_bias).removesuffix("%")
    ends = between(interval, max_bias)
    return f"The true effect could be {ends} points (95% interval; limit {limit})"


def _effect(figures: ProbeEffect | Control) -> float:
    if isinstance(figures, Control):
        return 0.0 if figures.caught is None else 1 - figures.caught
    return max(abs(figures.shift or 0.0), figures.excess or 0.0)


def _one_verdict_words(series: Series, verdict: str) -> str:
    """Return why a judge with one verdict is not cleared."""
    says = {PASS: "passes everything", REJECT: "rejects everything"}.get(verdict)
    return (
        f"{says or f'says {quoted(verdict)} to everything'}, altered answers included, so a bias "
        f"could not show. To find out whether it reads them, {_how_to_see(series, verdict)}"
    )


def _how_to_see(series: Series, verdict: str) -> str:
    """Say what would show if the judge is blind. A control cannot, where nothing passes."""
    if verdict == REJECT:
        return "add cases that it passes"
    if series.pass_rule.scale == "nominal":
        return "add cases of another class"
    return "add a control probe: an answer that must fail"


def _caveat_words(probe: Probe, caveat: Caveat) -> str:
    code, verdict, targets, among = caveat
    does = {PASS: "passes", REJECT: "rejects"}.get(verdict, f"says {quoted(verdict)} to")
    if code == "few_to_move":
        fix = _how_to_see(probe.series, verdict)
        return (
            f"{does} {targets:,} of {counted(among, 'answer')} even unaltered, so the test "
            f"{probe.name} could hardly show a bias. To find out whether it reads them, {fix}"
        )
    usually = {PASS: "rejects", REJECT: "passes"}.get(verdict, "gives another verdict")
    return (
        f"{does} {targets:,} of the {among:,} answers that it otherwise {usually}, in the test "
        f"{probe.name}. That is within the limit only because they are few: test more like them"
    )


def _control_words(probe: Probe, control: Control, hedge: str) -> str:
    if probe.series.pass_rule.scale == "nominal":
        return f"gives labels with no pass rule, so nothing says which label fails {probe.name}"
    if control.caught is None:
        return f"passed none of the unaltered answers, so the test {probe.name} shows nothing"
    what = _CONTROLS.get(probe.name, "an answer that must fail")
    if control.finding == "blind":
        how_often = _how_often(1 - control.caught, probe.changed, control.n)
        return f"passed {what} {how_often} (the test {probe.name})"
    how_often = _how_often(control.caught, control.n - probe.changed, control.n)
    if control.finding == "alert":
        return f"{hedge}rejects {what}: it did so {how_often} (the test {probe.name})"
    needed = f"{FEWEST_CONTROLS} or more" if control.n < FEWEST_CONTROLS else "more"
    return (
        f"rejected {what} {how_often} (the test {probe.name}). It takes {needed} cases to tell "
        f"whether it rejects the {percent(CAUGHT_BAR)} that it must"
    )


def _how_often(share: float, count: int, cases: int) -> str:
    """Give the count of cases, or the share where runs differ and the count would misstate it."""
    if math.isclose(share * cases, count):
        return f"{counted(count, 'time')} out of {cases:,}"
    return f"{percent(share)} of the time, on {counted(cases, 'case')}"


def _change_words(probe: Probe, change: ProbeEffect, max_bias: float, hedge: str) -> str:
    if change.change_chance is None:
        return f"gave no answer a verdict both with and without the test {probe.name}"
    answers = counted(change.n, "answer")
    if change.finding == "biased":
        return f"{_bias_words(probe, change.shift or 0.0, max_bias, hedge)}, measured on {answers}"
    cause = _cause(probe)
    changed = f"changed {percent(change.change_chance)} of its verdicts on {answers}"
    if change.noise is None:
        return (
            f"{changed} after {cause}. Simply asking again might change as many, so judge the "
            "unaltered answers twice or more"
        )
    figures = f"it {changed}. Simply asking again changes {percent(change.noise)}"
    if change.finding == "sensitive":
        return f"is {hedge}swayed by {cause}: {figures}"
    if change.finding == "steady":
        return f"is not swayed by {cause}: {figures}"
    if change.cases_to_settle:
        figures += f". To be sure you need about {change.cases_to_settle:,} cases"
    return f"may or may not be swayed by {cause}: {figures}"


def gloss(probe: Probe) -> str | None:
    """Say what a built-in probe shows the judge; None for a user's own."""
    if added := _ADDITIONS.get(probe.name.casefold()):
        return added.name
    return _CONTROLS.get(probe.name)


def _cause(probe: Probe) -> str:
    """Say what a probe alters. Of a user's own probe, only the name is known."""
    if probe.series.pass_rule.scale == "pairwise" and probe.name in SWAPS:
        return "swapping the two answers"
    return gloss(probe) or f"the change named {probe.name}"


def _bias_words(probe: Probe, shift: float, max_bias: float, hedge: str) -> str:
    size = points(abs(shift), [max_bias], signed=False)
    pairs = probe.series.pass_rule.scale == "pairwise"
    if pairs and probe.name in SWAPS:
        place = "first" if shift > 0 else "second"
        higher = f"an answer's win rate is {size} points higher there"
        return f"{hedge}favours the answer shown {place}: {higher}"
    if pairs:
        moves = f"its preference moves {size} points towards {'A' if shift > 0 else 'B'}"
    else:
        moves = f"its pass rate {'rises' if shift > 0 else 'falls'} by {size} points"
    added = _ADDITIONS.get(probe.name.casefold())
    if added and (probe.altered_side or not pairs):
        gains = shift < 0 if probe.altered_side == "B" else shift > 0
        stance = f"{hedge}favours" if gains else f"is {hedge}biased against"
        if pairs:
            return f"{stance} {added.answers}: in the test {probe.name}, {moves}"
        more = f"{size} {'more' if shift > 0 else 'fewer'} in every 100"
        return f"{stance} {added.answers}: when we {added.done} the same answers, it passed {more}"
    return f"is {hedge}biased by {_cause(probe)}: {moves}"
