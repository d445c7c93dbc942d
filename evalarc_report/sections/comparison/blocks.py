"""What a comparison presents: its charts, and a row for each case of each judge and evaluator."""

import shlex
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import islice

from evalarc_report.evidence.copies import cells_of
from evalarc_report.formatting import counted
from evalarc_report.grid.verdicts import SILENT
from evalarc_report.model.base import Interval
from evalarc_report.model.blocks import (
    EVERYWHERE,
    PAGE,
    SUMMARY,
    TERMINAL,
    WRITTEN,
    Block,
    ChartRow,
    Estimate,
    Folds,
    IntervalChart,
    Link,
    Paragraph,
    RowList,
    Span,
    Stat,
    Stats,
    Table,
    Text,
    Tone,
)
from evalarc_report.model.doubt import standing
from evalarc_report.model.grid import PASS, REJECT, Grid, Series, Target
from evalarc_report.model.judgment import Side
from evalarc_report.model.report import Report
from evalarc_report.model.rows import ALL, Beside, Filter, Listing, Menu, Remark, State
from evalarc_report.sections import presenting
from evalarc_report.sections.comparison import wording
from evalarc_report.sections.comparison.pairing import has_outputs, parts_of, votes_in
from evalarc_report.sections.comparison.types import (
    SIDES,
    STATES,
    CaseState,
    Change,
    Comparison,
    Pair,
    SideTally,
    SliceChange,
    verdict_of,
)
from evalarc_report.sections.listing import ListBuilder, Votes
from evalarc_report.stats.paired import Z95, Paired

_MOST_IN_A_TERMINAL = 12
_MOST_SLICES = 30
_MOST_WORST = 50
_ALWAYS_OFFERED: tuple[CaseState, ...]
_ALWAYS_OFFERED = "broken", "fixed", "unsteady", "unchanged", "added", "removed"
_RANKS = {state: rank for rank, state in enumerate(STATES)}
_JUDGES_DOING = (Remark(wording.JUDGES_DOING, None),)


def blocks(comparison: Comparison, report: Report) -> Iterator[Block]:
    """Yield the answers, then where it changed, then the cases."""
    counts = comparison.counts
    if not all(change.score_only for change in comparison.changes):
        yield _answers(comparison, report)
    if any(change.score_only for change in comparison.changes):
        yield _mean_scores(comparison)
    yield from _terminal(comparison, report)
    if legend := _legend(comparison, report):
        yield Paragraph(legend, PAGE)
    if note := _noise_note(comparison, report):
        yield Paragraph(note, WRITTEN)
    yield from _slices(comparison, report)
    always = () if comparison.has_only_scores else ("broken", "fixed")
    shown = [state for state in STATES if counts[state] or state in always]
    stats = [
        Stat(f"comparison.counts.{s}", counts[s], STATES[s].words.lower(), STATES[s].tone)
        for s in shown
    ]
    yield Stats(stats, EVERYWHERE)
    if any(change.ruled.corrected for change in comparison.changes):
        yield Paragraph("These counts and the cases below follow the judge's verdicts.", WRITTEN)
    yield RowList(partial(_listing, comparison, report), _worst(comparison, report))


def _chart(
    label: str, columns: Sequence[str], lines: Sequence[ChartRow], limit: float | None
) -> IntervalChart:
    """Make a chart whose axis is the same each way, and no longer than it need be."""
    ends = [abs(end) for row in lines for end in row.estimate.interval or ()]
    widest = max([*ends, limit or 0])
    reach = next(step for step in (0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.8, 1) if step >= widest)
    ticks = {value: wording.points(value) for value in (-reach, 0, reach)}
    marks: list[float] = [0]
    if limit:
        marks.append(-limit)
    return IntervalChart(label, columns, lines, (-reach, reach), ticks, marks)


def _answers(comparison: Comparison, report: Report) -> IntervalChart:
    changes = [change for change in comparison.changes if not change.score_only]
    lines = [row for change in changes for row in _lines(change, comparison, report)]
    old, new = (comparison.names[side] for side in SIDES)
    title = "Change in pass rate"
    if report.options.names:
        title = f"Change in pass rate, {old} to {new}"
    return _chart(title, ["Evaluator", title], lines, report.options.max_regression)


def _mean_scores(comparison: Comparison) -> IntervalChart:
    """Chart the evaluators with no pass rule. None takes a colour, since either way may be good."""
    lines, reach = [], 0.0
    for change in comparison.changes:
        if score := change.score_only:
            reach = max(reach, *map(abs, score.interval))
            words: Text = [
                Span(wording.SCORE_WORDS[verdict_of(score)], "badge"),
                f"on {counted(score.n, 'case')}.",
                Span(wording.score_words(change) or "", "detail"),
            ]
            estimate = Estimate(score.difference, score.interval, words)
            lines.append(ChartRow(_name(change, comparison), estimate))
    reach = float(f"{1.1 * reach:.2g}")
    ticks = {-reach: f"{-reach:g}", 0: "0", reach: f"{reach:+g}"}
    title = "Change in mean score"
    return IntervalChart(title, ["Evaluator", title], lines, (-reach, reach), ticks, [0])


def _name(change: Change, comparison: Comparison) -> Span:
    series = change.series
    link = Link("comparison", {"evaluator": series.evaluator, "judge": series.judge})
    subject = wording.subject(change, comparison.changes)
    if subject:
        return Span(subject, "name", link=link)
    return Span("All cases")


def _lines(change: Change, comparison: Comparison, report: Report) -> Iterator[ChartRow]:
    series, judged, ruled = change.series, change.judged, change.ruled
    name = _name(change, comparison)
    if judged is None or change.leading is None:
        why = wording.why_not_compared(change, report.options)
        yield ChartRow(name, Estimate(None, None, [Span("Not compared", "badge", "warn"), why]))
        return
    doubts = standing(report.doubts, "changed", [series.judge], series.evaluator)
    doubted = bool(doubts) or change.is_unearned
    about_judge = [wording.noise_words(change), wording.score_words(change)]
    band = None
    if change.judge_noise is not None:
        band = -Z95 * change.judge_noise, Z95 * change.judge_noise
    unclear, said = wording.sensitivity_words(change), f"{wording.rates_of(change)}:"
    if ruled.corrected is None:
        yield ChartRow(name, _estimate(judged, said, [unclear, *about_judge], doubted, band))
    else:
        yield ChartRow(name, _estimate(ruled.corrected, "Corrected:", [unclear], doubted))
        estimate = _estimate(judged, said, about_judge, doubted, band, leads=False)
        yield ChartRow("Judge alone", estimate, indented=True)
    if ruled.alone is not None:
        said = f"on {counted(ruled.alone.n, 'case')}:"
        estimate = _estimate(ruled.alone, said, [], doubted, leads=False)
        yield ChartRow("Rulings alone", estimate, indented=True)


def _estimate(
    found: Paired,
    start: str,
    details: Sequence[str | None],
    doubted: bool,
    band: Interval | None = None,
    *,
    leads: bool = True,
) -> Estimate:
    """Describe a figure. Only the leading one takes a colour, and never green while in doubt."""
    verdict = verdict_of(found)
    word, tone = wording.VERDICT_WORDS[verdict], wording.TONES[verdict]
    if doubted and verdict == "better" and leads:
        word, tone = "Better, not established", "warn"
    label = Span(word, "badge", tone)
    if not leads:
        label, tone = Span(f"{word},"), None
    detail = Span(" ".join(filter(None, details)), "detail")
    words: Text = [label, start, wording.figure(found), detail]
    return Estimate(found.estimate, found.interval, words, tone, band)


def _terminal(comparison: Comparison, report: Report) -> Iterator[Paragraph]:
    changes, options = comparison.changes, report.options
    for change in changes[:_MOST_IN_A_TERMINAL]:
        parts: list[str | None] = []
        whose = "Change"
        if len(changes) > 1:
            parts.append(f"{wording.subject(change, changes)}: {wording.answer(change, options)}.")
        if change.ruled.corrected:
            parts.append(f"Corrected: {wording.figure(change.ruled.corrected)}.")
            whose = "Judge alone"
        if change.judged:
            parts.append(f"{whose}: {wording.figure(change.judged)}.")
        parts += wording.sensitivity_words(change), wording.noise_words(change)
        yield Paragraph(" ".join(filter(None, [*parts, wording.score_words(change)])), TERMINAL)
    if rest := changes[_MOST_IN_A_TERMINAL:]:
        yield Paragraph(f"and {counted(len(rest), 'more evaluator')}", TERMINAL)


def _legend(comparison: Comparison, report: Report) -> str:
    sentences = []
    if any(change.judge_noise for change in comparison.changes):
        sentences.append("The grey band is how far the judge's noise alone could move its figure.")
    if limit := report.options.max_regression:
        sentences.append(f"The dashed line at {wording.points(-limit)} is the gate.")
    return " ".join(sentences)


def _noise_note(comparison: Comparison, report: Report) -> str:
    compared = [change for change in comparison.changes if change.judged]
    unknown = [change for change in compared if change.judge_noise is None]
    sentences = []
    if unknown:
        where = ""
        if len(unknown) < len(compared):
            where = f" on {counted(len(unknown), 'evaluator')}"
        sentences.append(
            f"How much the judge's noise could explain is not known{where}: that takes two real "
            "runs of the judge on the same outputs. The interval allows for it either way."
        )
    recorded = all(map(has_outputs, report.sides.values()))
    if len(unknown) < len(compared) and not recorded:
        sentences.append(
            "The outputs are not recorded, so every run was taken for a repeat of the judge. If "
            "the agent was rerun too, that noise is partly the agent's."
        )
    return " ".join(sentences)


def _slices(comparison: Comparison, report: Report) -> Iterator[Block]:
    """Chart the slices, with those that stand out first and the rest folded."""
    found = [(change, each) for change in comparison.changes for each in change.slices]
    if not found:
        if report.fields and not report.options.by:
            hint = Span(f"--by {shlex.quote(report.fields[0])}", "code")
            yield Paragraph(["To see where it changed, add", hint], PAGE)
        return
    found.sort(key=lambda item: (not item[1].stands_out, item[1].judged.estimate))
    lines = [_slice_line(change, each, comparison) for change, each in found]
    columns = ["Slice", "The judge's change, with intervals that allow for this many slices"]
    chart = _chart("Where it changed", columns, lines[:_MOST_SLICES], None)
    yield chart._replace(heading="Where it changed")
    if rest := lines[_MOST_SLICES:]:
        more = _chart("More slices", columns, rest, None)._replace(places=PAGE)
        yield Folds({counted(len(rest), "more slice"): [more]})
        yield Paragraph(f"The page has {counted(len(rest), 'more slice')}.", SUMMARY)


def _slice_line(change: Change, each: SliceChange, comparison: Comparison) -> ChartRow:
    series = change.series
    query = {f"by.{each.field}": each.value, "evaluator": series.evaluator, "judge": series.judge}
    name: Text = [
        Span(f"{each.field}: {each.value}", "name", link=Link("comparison", query)),
        Span(wording.subject(change, comparison.changes), "detail"),
    ]
    found, verdict = each.judged, verdict_of(each.judged)
    moved = f"{wording.rates_of(each)}:"
    size = wording.figure(found, interval="")
    tone: Tone | None = "bad" if verdict == "worse" else None
    words: Text = [Span("Stands out" if each.stands_out else "", "badge", tone), moved, size]
    return ChartRow(name, Estimate(found.estimate, found.interval, words, tone))


def _worst(comparison: Comparison, report: Report) -> Table | None:
    """Make the summary's table of the cases that fell or went missing."""
    total = sum(_fell(pair) for change in comparison.changes for pair in change.pairs)
    if not total:
        return None
    after = report.sides["after"]
    columns = presenting.TargetColumns("comparison", after, report.options)

    def lines() -> Iterator[list[Text]]:
        fallen = ((change, pair) for change, pair in _worst_first(comparison) if _fell(pair))
        for change, pair in islice(fallen, _MOST_WORST):
            state = STATES[pair.state].words
            if pair.score_change:
                state = "Score fell"
            if pair.judges_doing:
                state += ", the judge's doing"
            yield [
                *columns.name_cells((pair.before or pair.after)[0].unit, change.series.judge),
                state,
                *map(wording.tally_words, (pair.old, pair.new)),
                *columns.text_cells(*_shown(after, pair)),
            ]

    passed = [f"{comparison.names[side]}: {comparison.tally_title.lower()}" for side in SIDES]
    titles = [*columns.names, "Change", *passed, *columns.texts]
    return Table(
        "Cases that fell", titles, lines(), total, "case", "Cases that fell or went missing"
    )


def _fell(pair: Pair) -> bool:
    return (pair.value or pair.score_change) < 0 or pair.state in ("incomplete", "removed")


def _shown(after: Grid, pair: Pair) -> tuple[Target | None, int | None]:
    """Return the new side's output and reason, both of one run."""
    cell = telling_cell(after, pair, "after")
    if cell is None:
        return None, None
    return pair.after[0]._replace(subject=after.cell_subjects[cell] or pair.after[0].subject), cell


def _worst_first(comparison: Comparison) -> list[tuple[Change, Pair]]:
    """Order the cases: the broken first, and within a state those that fell furthest."""
    found = [(change, pair) for change in comparison.changes for pair in change.pairs]
    found.sort(key=lambda item: (_RANKS[item[1].state], item[1].value or item[1].score_change))
    return found


def telling_cell(grid: Grid, pair: Pair, side: Side) -> int | None:
    """Pick the judgment that best shows the change: for a fall, a pass, and then a reject."""
    cells = cells_of(pair.targets(side))
    rose = (pair.value or 0) > 0
    wanted = PASS if (side == "after") == rose else REJECT
    return next((cell for cell in cells if grid.votes[cell] == wanted), next(iter(cells), None))


def _listing(comparison: Comparison, report: Report) -> Listing:
    """List every case, with the old version on the left and the new one beside it."""
    before, after = (report.sides[side] for side in SIDES)
    titles = comparison.names["before"], comparison.names["after"]
    builder = ListBuilder(report, before)
    order = _worst_first(comparison)
    for _, pair in order:
        state = _state(pair.state, pair.old, pair.new, pair.judges_doing)
        notes = _JUDGES_DOING if pair.judges_doing else ()
        beside = None
        if pair.after:
            beside = Beside(pair.after[0], *_votes(pair.after, after, builder), titles)
        if pair.before:
            builder.add(pair.before[0], state, _votes(pair.before, before, builder), notes, beside)
        elif beside:
            builder.add(beside.target.unit, state, Votes(beside.group, "", ()), notes, beside)
    return builder.listing("comparison", list(_filters(comparison, builder.tags())))._replace(
        noun="case",
        votes_title=" \u2192 ".join(titles),
        tally_title=comparison.tally_title,
        menus=list(_menus(comparison, order)),
        beside_grid=after,
        sides=True,
    )


def _votes(targets: Sequence[Target], grid: Grid, builder: ListBuilder) -> Votes:
    """Return one side's votes. A case with several spans has a vote for each span in each run."""
    if len(targets) == 1:
        return builder.every_run(targets[0], grid)
    series, parts = targets[0].series, parts_of(grid, targets)
    cells, names = parts[0], series.runs
    if len(parts) > 1:
        placed = {}
        for number, part in enumerate(parts, 1):
            for cell, run in zip(part, series.runs, strict=True):
                if grid.votes[cell] != SILENT or grid.cell_subjects[cell]:
                    placed[cell] = f"{run}, part {number}"
        cells, names = list(placed), tuple(placed.values())
    return Votes(builder.group_of(targets[0], grid, names), votes_in(grid, cells), cells)


@lru_cache(maxsize=4096)
def _state(state: CaseState, old: SideTally, new: SideTally, judges_doing: bool) -> State:
    label, tone, tags = STATES[state].words, STATES[state].tone or "gap", [str(state)]
    if old.score is not None and new.score is not None:
        label, tone = "Same score", "none"
        if round(new.score - old.score, 12):
            label = "Score rose" if new.score > old.score else "Score fell"
    if state == "unchanged":
        tone = "pass" if new.share == 1 else "reject"
    if state not in ("added", "removed", "not_applicable"):
        tags.append("paired")
    if judges_doing:
        label, tone = f"{label}, same output", "flip"
        tags.append("judges_doing")
    counts = map(wording.tally_words, (old, new))
    return State(label, tone, " \u2192 ".join(counts), tuple(tags))


def _filters(comparison: Comparison, tags: set[str]) -> Iterator[Filter]:
    yield ALL
    counts = comparison.counts
    for state in dict.fromkeys((*_ALWAYS_OFFERED, *STATES)):
        if counts[state] or (state in _ALWAYS_OFFERED and not comparison.has_only_scores):
            yield Filter(state, STATES[state].words)
    if "judges_doing" in tags:
        yield Filter("judges_doing", "The judge's doing")


def _menus(comparison: Comparison, order: Sequence[tuple[Change, Pair]]) -> Iterator[Menu]:
    fields: dict[str, dict[tuple[Series, str], str]] = {}
    for change in comparison.changes:
        for each in change.slices:
            own = fields.setdefault(each.field, {})
            own.update({(change.series, case_id): each.value for case_id in each.cases})
    for field, value_of in fields.items():
        values = [value_of.get((change.series, pair.case_id)) for change, pair in order]
        yield Menu.of(f"by.{field}", field, value_of.values(), values)
