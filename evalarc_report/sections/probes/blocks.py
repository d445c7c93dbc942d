"""What the probes section presents: charts, and each probed target beside its original."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

from evalarc_report.formatting import counted, percent, percent_range, points
from evalarc_report.grid.probes import SWAPS
from evalarc_report.model.blocks import (
    Block,
    ChartRow,
    Column,
    Estimate,
    Folds,
    IntervalChart,
    Link,
    Paragraph,
    Span,
    Table,
    Text,
    Tone,
)
from evalarc_report.model.doubt import standing
from evalarc_report.model.report import Report
from evalarc_report.model.rows import ALL, Beside, Filter, Listing, Menu, Remark, State
from evalarc_report.sections.listing import ListBuilder, WorstRows, commonest, row_list
from evalarc_report.sections.probes import wording
from evalarc_report.sections.probes.types import (
    CAUGHT_BAR,
    TONES,
    Control,
    Probe,
    ProbeEffect,
    ProbeFinding,
    Probes,
    TargetState,
)

_READING = (
    "A probe is a test for bias: it shows the judge the same case in another form. Some verdicts "
    "change even when you simply ask again (the grey band), so only what lies beyond that band is "
    "the probe's doing. To see which verdicts changed, click a count under Changed."
)
_CAVEATS = {
    "few_to_move": "nearly all its verdicts are alike",
    "rare_verdict_overturned": "most of its rare verdicts are overturned",
}
_FINDINGS: dict[ProbeFinding, tuple[str, str]] = {
    "biased": ("biased", "The verdicts move in one direction, perhaps by more than the limit."),
    "sensitive": (
        "swayed",
        "More verdicts change than on asking again, perhaps by more than the limit.",
    ),
    "steady": ("steady", "Any effect on the verdicts is within the limit."),
    "noise_unknown": (
        "needs a rerun",
        "The unaltered answers were judged once, so we cannot tell what asking again changes.",
    ),
    "inconclusive": ("unclear", "These cases are not enough to tell."),
    "blind": ("missed", "The judge rejects clearly under 80% of the answers that must fail."),
    "alert": ("caught", "The judge rejects 80% or more of them, on ten or more cases."),
}
"""The badge of each finding, and what it means."""
_STATES: dict[TargetState, State] = {
    "missed": State("Passed, but must fail", "flip", "", ("changed",)),
    "changed": State("Verdict changed", "flip", "", ("changed",)),
    "wavered": State("Runs differ", "gap", "", ("wavered",)),
    "incomplete": State("A verdict is missing", "gap", "", ("incomplete",)),
    "same": State("Same verdict", "pass", "", ("same",)),
    "caught": State("Caught", "pass", "", ("same",)),
    "not_counted": State("Not counted", "none", "", ("not_counted",)),
}
"""Worst first."""
_SWAPPED = Remark(
    "The swap showed B first. Its verdicts name the outputs as they stand here, and its reasons "
    "name the positions that the judge saw.",
    None,
)


def blocks(probes: Probes, report: Report) -> Iterator[Block]:
    """Present each probe beside the judge's noise, the controls, and the targets that changed."""
    changes = [(p, p.figures) for p in probes.probes if isinstance(p.figures, ProbeEffect)]
    controls = [(p, p.figures) for p in probes.probes if isinstance(p.figures, Control)]
    if changes:
        yield _change_chart([_change_row(*each, probes, report) for each in changes])
        yield Paragraph(_READING)
    if controls:
        yield IntervalChart(
            "Controls caught",
            ("Control", Column("Caught", numeric=True), "Finding", Column("Got through", True)),
            [_control_row(*each, probes, report) for each in controls],
            (0, 1),
            {value: percent(value) for value in (0, CAUGHT_BAR / 2, CAUGHT_BAR)},
            [CAUGHT_BAR],
            heading="Controls: answers that no judge should pass",
        )
    limit = (
        f"The limit is {percent(probes.max_bias)} of verdicts; --max-bias sets it. The intervals "
        "are wide enough that, 95 times in 100, all of one judge's contain the true value."
    )
    rows = [(*words, Span(key, "code")) for key, words in _FINDINGS.items()]
    meanings = Table("Findings", ("Finding", "Meaning", "In the JSON"), rows, len(rows))
    yield Folds({"What the findings mean": [meanings, Paragraph(limit)]})
    total = sum(probe.changed for probe in probes.probes)
    heading = f"Changed by a probe, or passed though it must fail: {counted(total, 'verdict')}"
    worst = WorstRows(heading, total, commonest, ("Original", "Probed"))
    yield from row_list(partial(_listing, probes, report), worst, report)


def _change_chart(rows: Sequence[ChartRow]) -> IntervalChart:
    ends = [(row.estimate.interval or (0, row.estimate.value or 0))[1] for row in rows]
    top = min(1.0, max(1, math.ceil(5 * max(ends))) / 5)
    columns: list[str | Column] = ["Probe", Column("Verdicts that change", numeric=True)]
    columns += [Column("Net move, in points", True, minor=True), "Finding", Column("Changed", True)]
    ticks = {value: percent(value) for value in (0, top / 2, top)}
    return IntervalChart(
        "Verdicts changed by each probe, and by simply asking again", columns, rows, (0, top), ticks
    )


def _change_row(probe: Probe, change: ProbeEffect, probes: Probes, report: Report) -> ChartRow:
    tone, badge = _finding_cell(probe, probes, report)
    if change.cases_to_settle:
        badge.append(Span(f"needs about {change.cases_to_settle:,} cases", "detail"))
    cells = _shift_cell(probe, change, probes.max_bias), badge, _changed_cell(probe, change.n)
    if change.change_chance is None:
        return ChartRow(_name(probe, report), Estimate(None, None, "not assessed"), cells)
    words: list[str | Span] = [Span(percent(change.change_chance), "strong")]
    if change.noise is None or change.excess_interval is None:
        words.append(Span("no rerun to compare with", "detail"))
        estimate = Estimate(change.change_chance, None, words, tone)
    else:
        excess = wording.between(change.excess_interval, probes.max_bias)
        words.append(
            Span(f"asking again: {percent(change.noise)}; beyond that: {excess} points", "detail")
        )
        low, high = (min(1.0, max(0.0, change.noise + end)) for end in change.excess_interval)
        estimate = Estimate(change.change_chance, (low, high), words, tone, (0, change.noise))
    return ChartRow(_name(probe, report), estimate, cells)


def _control_row(probe: Probe, control: Control, probes: Probes, report: Report) -> ChartRow:
    tone, badge = _finding_cell(probe, probes, report)
    words: Text = "no unaltered answer passes"
    if control.caught is not None and control.caught_interval is not None:
        ends = percent_range(control.caught_interval)
        words = [Span(percent(control.caught), "strong"), Span(ends, "detail")]
    estimate = Estimate(control.caught, control.caught_interval, words, tone)
    return ChartRow(_name(probe, report), estimate, (badge, _changed_cell(probe, control.n)))


def _name(probe: Probe, report: Report) -> Text:
    name: list[str | Span] = [Span(probe.name, "name")]
    if gloss := wording.gloss(probe):
        name.append(f"({gloss})")
    if len(report.judgments.series) > 1:
        name.append(Span(probe.series.title, "detail"))
    return name


def _finding_cell(probe: Probe, probes: Probes, report: Report) -> tuple[Tone, list[str | Span]]:
    """Make a finding's badge. It is not green under a doubt, or if the judge may be blind."""
    series, finding = probe.series, probe.figures.finding
    tone, word = TONES[finding], _FINDINGS[finding][0]
    doubts = standing(report.doubts, "unbiased", [series.judge], series.evaluator)
    buts: list[str] = ["the evidence is in doubt"] if doubts else []
    if series in probes.one_verdict:
        buts.append("it gives every answer the same verdict")
    if probe.caveat is not None:
        buts.append(_CAVEATS[probe.caveat.code])
    others = (each.figures.finding for each in probes.probes if each.series is series)
    if finding == "steady" and "blind" in others:
        buts.append("it passes answers that must fail")
    if tone == "good" and buts:
        detail = Span(f"{word}, but {buts[0]}", "detail")
        return "warn", [Span("not established", "badge", "warn"), detail]
    return tone, [Span(word, "badge", tone)]


def _shift_cell(probe: Probe, change: ProbeEffect, limit: float) -> Text:
    if change.shift is None or change.shift_interval is None:
        return ""
    towards = "to pass"
    if probe.series.pass_rule.by_label:
        towards = "to first" if probe.name in SWAPS else "to A"
    interval = wording.between(change.shift_interval, limit)
    return [f"{points(change.shift, (-limit, limit))} {towards}", Span(interval, "detail")]


def _changed_cell(probe: Probe, n: int) -> Text:
    query = {"probe": probe.name, **probe.series.ids()}
    link = Link("probes", {**query, "filter": "changed" if probe.changed else "all"})
    unassessed = f"{probe.incomplete:,} not assessed" if probe.incomplete else ""
    return [Span(f"{probe.changed:,} of {n:,}", link=link), Span(unassessed, "detail")]


def _listing(probes: Probes, report: Report, most: int | None = None) -> Listing:
    """List every probed target beside its original, those that changed first."""
    grid = report.judgments
    builder = ListBuilder(report, grid)
    names = []
    rank = {state: place for place, state in enumerate(_STATES)}
    order = sorted(range(len(probes.states)), key=lambda index: rank[probes.states[index]])
    for index in order[:most]:
        name, number, probed = grid.probe_targets[index]
        original = grid.targets[number]
        votes = builder.every_run(original)
        beside = Beside(probed, *builder.every_run(probed), ("Original", name), name)
        notes = [_SWAPPED] if name in SWAPS and original.series.pass_rule.by_label else []
        builder.add(original, _STATES[probes.states[index]], votes, notes, beside)
        names.append(name)
    filters = [
        Filter("changed", "Changed or got through"),
        Filter("wavered", "Runs differ"),
        Filter("incomplete", "Verdict missing"),
        Filter("same", "Unchanged or caught"),
    ]
    if any(probe.changed for probe in probes.probes):
        filters.append(ALL)
    else:
        filters.insert(0, ALL)
    menu = Menu.of("probe", "probe", (probe.name for probe in probes.probes), names)
    return builder.listing("probes", filters)._replace(menus=[menu])
