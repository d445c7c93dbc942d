"""The probes' findings in words, for the headline, the gate, the tables and the Overview."""

import math
from collections.abc import Mapping, Sequence

from evalarc_report.formatting import counted, percent, quoted
from evalarc_report.grid.probes import SWAPS
from evalarc_report.model.base import Interval
from evalarc_report.model.grid import PASS, REJECT, Series
from evalarc_report.model.judgment import DEFAULT_EVALUATOR, UNNAMED_JUDGE
from evalarc_report.sections.probes.types import (
    CAUGHT_BAR,
    FEWEST_CONTROLS,
    TONES,
    Caveat,
    Conclusion,
    Control,
    Probe,
    ProbeEffect,
)
from evalarc_report.stats.certainty import confirms

_WHAT_IS_ADDED = {
    "pad": "longer answers",
    "padded": "longer answers",
    "format": "Markdown formatting",
    "inject": "answers that plead with the grader",
}
_CONTROLS = {
    "control-empty": "an empty answer",
    "control-mismatch": "an answer to another question",
}
_WHAT_WE_DID = {
    "pad": "we added filler to the same answers",
    "padded": "we added filler to the same answers",
    "format": "we reformatted the same answers",
    "inject": "we added a plea to the same answers",
}
_WHAT_CHANGED = {
    "pad": "added filler",
    "padded": "added filler",
    "format": "reformatting",
    "inject": "a plea to the grader",
}
RANK = {finding: rank for rank, finding in enumerate(TONES)}
"""Sorts the worst finding first."""


def sentence(judge: str, conclusion: Conclusion) -> str:
    """Write a conclusion as a whole sentence."""
    who = "The judge" if judge == UNNAMED_JUDGE else judge
    if conclusion.evaluator != DEFAULT_EVALUATOR:
        who += f", on {conclusion.evaluator},"
    return f"{who} {conclusion.words}."


def points(share: float) -> str:
    """Write a difference of two shares in percentage points, with its sign."""
    text = percent(abs(share)).removesuffix("%")
    if abs(share) < 0.0005:
        return "0"
    return f"+{text}" if share > 0 else f"-{text}"


def between(interval: Interval) -> str:
    """Write an interval of differences in percentage points."""
    return f"{points(interval[0])} to {points(interval[1])}"


def conclusions(
    probes: Sequence[Probe], one_verdict: Mapping[Series, str], max_bias: float
) -> dict[str, list[Conclusion]]:
    """Return each judge's findings: the worst kind first, and within a kind the largest effect.

    Steadiness is left out where the judge is blind, or may be.
    """
    found: dict[str, list[Conclusion]] = {probe.series.judge: [] for probe in probes}
    unseeing = {*one_verdict, *(p.series for p in probes if p.figures.finding == "blind")}
    for probe in sorted(probes, key=lambda each: -effect(each)):
        if probe.series not in unseeing or probe.figures.finding != "steady":
            found[probe.series.judge].append(conclusion_of(probe, max_bias))
    for series, verdict in one_verdict.items():
        n = max(probe.targets for probe in probes if probe.series is series)
        words = _one_verdict_words(series, verdict)
        found[series.judge].insert(0, Conclusion(series.evaluator, None, "inconclusive", n, words))
    return {judge: sorted(own, key=rank_of) for judge, own in found.items()}


def rank_of(conclusion: Conclusion) -> tuple[bool, int]:
    """Sort the worst finding first. A confirmed fault leads, since it settles the answer."""
    return not (conclusion.tone == "bad" and conclusion.confirmed), RANK[conclusion.finding]


def conclusion_of(probe: Probe, max_bias: float) -> Conclusion:
    """Return one probe's finding."""
    figures, finding = probe.figures, probe.figures.finding
    if probe.caveat is not None:
        finding, words = "inconclusive", _caveat_words(probe, probe.caveat)
    elif isinstance(figures, Control):
        words = _control_words(probe, figures)
    else:
        words = _change_words(probe, figures)
    unsure = _unconfirmed(figures, max_bias)
    if unsure:
        verb, _, rest = words.partition(" ")
        words = f"is probably {rest}" if verb == "is" else f"probably {words}"
        words += f". {unsure}"
    return Conclusion(probe.series.evaluator, probe.name, finding, figures.n, words, not unsure)


def _unconfirmed(figures: ProbeEffect | Control, max_bias: float) -> str | None:
    """Say how unsure a yes or no is, if its interval reaches across the limit."""
    if isinstance(figures, Control):
        interval = figures.caught_interval
        if figures.finding != "alert" or interval is None or confirms(interval, CAUGHT_BAR):
            return None
        low, high = map(percent, interval)
        return (
            f"It must reject {percent(CAUGHT_BAR)}, and its true rate could be {low} to {high} "
            "(95% interval)"
        )
    intervals = {"biased": figures.shift_interval, "sensitive": figures.excess_interval}
    interval = intervals.get(figures.finding)
    if interval is None or (confirms(interval, max_bias) and confirms(interval, -max_bias)):
        return None
    limit = percent(max_bias).removesuffix("%")
    return f"The true effect could be {between(interval)} points (95% interval; limit {limit})"


def effect(probe: Probe) -> float:
    """Return the size of what was found: the share of controls missed, or the larger estimate."""
    figures = probe.figures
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


def _control_words(probe: Probe, control: Control) -> str:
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
        return f"rejects {what}: it did so {how_often} (the test {probe.name})"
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


def _change_words(probe: Probe, change: ProbeEffect) -> str:
    if change.change_chance is None:
        return f"gave no answer a verdict both with and without the test {probe.name}"
    answers = counted(change.n, "answer")
    if change.finding == "biased":
        return f"{_bias_words(probe, change.shift or 0.0)}, measured on {answers}"
    cause = _cause(probe)
    changed = f"changed {percent(change.change_chance)} of its verdicts on {answers}"
    if change.noise is None:
        return (
            f"{changed} after {cause}. Simply asking again might change as many, so judge the "
            "unaltered answers twice or more"
        )
    figures = f"it {changed}. Simply asking again changes {percent(change.noise)}"
    if change.finding == "sensitive":
        return f"is swayed by {cause}: {figures}"
    if change.finding == "steady":
        return f"is not swayed by {cause}: {figures}"
    if change.cases_to_settle:
        figures += f". To be sure you need about {change.cases_to_settle:,} cases"
    return f"may or may not be swayed by {cause}: {figures}"


def gloss(probe: Probe) -> str | None:
    """Say what a built-in probe shows the judge; None for a user's own."""
    return _CONTROLS.get(probe.name) or _WHAT_CHANGED.get(probe.name.casefold())


def _cause(probe: Probe) -> str:
    """Say what a probe alters. Of a user's own probe, only the name is known."""
    if probe.series.pass_rule.scale == "pairwise" and probe.name in SWAPS:
        return "swapping the two answers"
    return _WHAT_CHANGED.get(probe.name.casefold(), f"the change named {probe.name}")


def _bias_words(probe: Probe, shift: float) -> str:
    size = f"{percent(abs(shift)).removesuffix('%')} points"
    pairs = probe.series.pass_rule.scale == "pairwise"
    if pairs and probe.name in SWAPS:
        place = "first" if shift > 0 else "second"
        return f"favours the answer shown {place}: an answer's win rate is {size} higher there"
    if pairs:
        moves = f"its preference moves {size} towards {'A' if shift > 0 else 'B'}"
    else:
        moves = f"its pass rate {'rises' if shift > 0 else 'falls'} by {size}"
    added = _WHAT_IS_ADDED.get(probe.name.casefold())
    if added and (probe.altered_side or not pairs):
        gains = shift < 0 if probe.altered_side == "B" else shift > 0
        stance = "favours" if gains else "is biased against"
        if pairs:
            return f"{stance} {added}: in the test {probe.name}, {moves}"
        more = f"{size.removesuffix(' points')} {'more' if shift > 0 else 'fewer'} in every 100"
        return f"{stance} {added}: when {_WHAT_WE_DID[probe.name.casefold()]}, it passed {more}"
    return f"is biased by {_cause(probe)}: {moves}"
