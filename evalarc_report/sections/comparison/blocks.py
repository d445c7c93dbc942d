"""What a comparison presents: its charts and counts, above the list of cases."""

import shlex
from collections.abc import Iterator, Sequence
from functools import partial

from evalarc_report.formatting import counted, points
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
    Span,
    Stat,
    Stats,
    Text,
    Tone,
)
from evalarc_report.model.doubt import standing
from evalarc_report.model.report import Report
from evalarc_report.sections.comparison import rows, wording
from evalarc_report.sections.comparison.pairing import has_outputs
from evalarc_report.sections.comparison.types import MOVES, STATES, Change, Comparison, SliceChange
from evalarc_report.sections.listing import row_list
from evalarc_report.sections.presenting import change_words
from evalarc_report.stats.paired import Z95, Mean

_MOST_IN_A_TERMINAL = 12
_MOST_SLICES = 30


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
    always = () if comparison.has_only_scores else MOVES
    shown = [state for state in STATES if counts[state] or state in always]
    words = {state: style.words.lower() for state, style in STATES.items()}
    words["unsteady"] = "unsteady (runs disagree)"
    stats = [Stat(f"comparison.counts.{s}", counts[s], words[s], STATES[s].tone) for s in shown]
    if ruled := _ruled_counts(comparison):
        yield Paragraph(ruled, EVERYWHERE)
    yield Stats(stats, EVERYWHERE)
    yield from row_list(partial(rows.listing, comparison, report), rows.worst(comparison), report)


def _ruled_counts(comparison: Comparison) -> Text:
    """Say how many cases the rulings call broken and fixed, with a link to each lot."""
    counts = comparison.ruled_counts
    if not counts:
        return ""
    each = ", and counts once for each evaluator" if len(comparison.changes) > 1 else ""
    found: list[str | Span] = [f"A case is broken if it passed before and fails after{each}."]
    for state, start in zip(MOVES, ("By your labels:", "and"), strict=True):
        link = Link("comparison", {"filter": f"ruled_{state}"}) if counts[state] else None
        found += [start, Span(f"{counts[state]:,} {state}", link=link)]
    return [*found, f"out of {counts.total():,}. By the judge's verdicts on all cases:"]


def _chart(
    label: str, columns: Sequence[str], lines: Sequence[ChartRow], limit: float | None
) -> IntervalChart:
    """Make a chart whose axis is the same each way, and no longer than it need be."""
    ends = [abs(end) for row in lines for end in row.estimate.interval or ()]
    widest = max([*ends, limit or 0])
    reach = next(step for step in (0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.8, 1) if step >= widest)
    ticks = {value: points(value) for value in (-reach, 0, reach)}
    marks: list[float] = [0]
    if limit:
        marks.append(-limit)
    return IntervalChart(label, columns, lines, (-reach, reach), ticks, marks)


def _answers(comparison: Comparison, report: Report) -> IntervalChart:
    changes = [change for change in comparison.changes if not change.score_only]
    lines = [row for change in changes for row in _lines(change, comparison, report)]
    title = "Change in pass rate"
    if report.options.names:
        title += f", {' to '.join(report.options.names)}"
    return _chart(title, ["Evaluator", title], lines, report.options.max_regression)


def _mean_scores(comparison: Comparison) -> IntervalChart:
    """Chart the evaluators with no pass rule. None takes a colour, since either way may be good."""
    lines, reach = [], 0.0
    for change in comparison.changes:
        if score := change.score_only:
            reach = max(reach, *map(abs, score.change.interval))
            words: Text = [
                Span(wording.SCORE_WORDS[score.change.verdict], "badge"),
                f"on {counted(score.change.n, 'case')}.",
                Span(wording.score_words(change) or "", "detail"),
            ]
            estimate = Estimate(score.change.mean, score.change.interval, words)
            lines.append(ChartRow(_name(change, comparison), estimate))
    reach = float(f"{1.1 * reach:.2g}")
    ticks = {-reach: f"{-reach:g}", 0: "0", reach: f"{reach:+g}"}
    title = "Change in mean score"
    return IntervalChart(title, ["Evaluator", title], lines, (-reach, reach), ticks, [0])


def _name(change: Change, comparison: Comparison) -> Span:
    series = change.series
    link = Link("comparison", {"evaluator": series.evaluator, "judge": series.judge})
    if subject := wording.subject(change, comparison.changes):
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
        yield ChartRow(
            name, _estimate(ruled.corrected, "Corrected by your labels:", [unclear], doubted)
        )
        estimate = _estimate(judged, said, about_judge, doubted, band, leads=False)
        yield ChartRow("The judge alone", estimate, indented=True)
    if ruled.alone is not None:
        said = f"on {counted(ruled.alone.n, 'case')}:"
        estimate = _estimate(ruled.alone, said, [], doubted, leads=False)
        yield ChartRow("Your labels alone", estimate, indented=True)


def _estimate(
    found: Mean,
    start: str,
    details: Sequence[str | None],
    doubted: bool,
    band: Interval | None = None,
    *,
    leads: bool = True,
) -> Estimate:
    """Describe a figure. Only the leading one takes a colour, and never green while in doubt."""
    verdict = found.verdict
    word, tone = wording.VERDICT_WORDS[verdict], wording.TONES[verdict]
    if doubted and verdict == "better" and leads:
        word, tone = "Better, not established", "warn"
    label = Span(word, "badge", tone)
    if not leads:
        label, tone = Span(f"{word},"), None
    detail = Span(" ".join(filter(None, details)), "detail")
    words: Text = [label, start, change_words(found), detail]
    return Estimate(found.mean, found.interval, words, tone, band)


def _terminal(comparison: Comparison, report: Report) -> Iterator[Paragraph]:
    changes, options = comparison.changes, report.options
    for change in changes[:_MOST_IN_A_TERMINAL]:
        parts: list[str | None] = []
        whose = "Change in the pass rate"
        if len(changes) > 1:
            parts.append(
                f"{wording.subject(change, changes)}: {wording.short_answer(change, options)}."
            )
        if change.ruled.corrected:
            parts.append(f"Corrected by your labels: {change_words(change.ruled.corrected)}.")
            whose = "By the judge alone"
        if change.judged:
            parts.append(f"{whose}: {change_words(change.judged)}.")
        parts += wording.sensitivity_words(change), wording.noise_words(change)
        yield Paragraph(" ".join(filter(None, [*parts, wording.score_words(change)])), TERMINAL)
    if rest := changes[_MOST_IN_A_TERMINAL:]:
        yield Paragraph(f"and {counted(len(rest), 'more evaluator')}", TERMINAL)


def _legend(comparison: Comparison, report: Report) -> str:
    sentences = []
    if any(change.judge_noise for change in comparison.changes):
        sentences.append(
            "The grey band shows how far the figure could move if you only reran the judge."
        )
    if limit := report.options.max_regression:
        sentences.append(f"The dashed line at {points(-limit)} is the largest fall that you allow.")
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
            f"The interval allows for a judge that changes its mind. To see how much of it is "
            f"down to that{where}, run the judge twice on the same answers."
        )
    recorded = all(map(has_outputs, report.sides.values()))
    if len(unknown) < len(compared) and not recorded:
        sentences.append(
            "The outputs are not recorded, so every run was taken for a repeat of the judge. If "
            "the agent was rerun too, some of the differences between runs are the agent's."
        )
    return " ".join(sentences)


def _slices(comparison: Comparison, report: Report) -> Iterator[Block]:
    """Chart the slices, with those that stand out first and the rest folded."""
    found = comparison.slices
    if not found:
        if report.fields and not report.options.by:
            hint = Span(f"--by {shlex.quote(report.fields[0])}", "code")
            yield Paragraph(["To see where it changed, add", hint], PAGE)
        return
    found.sort(key=lambda item: (not item[1].stands_out, item[1].judged.mean))
    lines = [_slice_line(change, each, comparison) for change, each in found]
    columns = [
        "Group",
        "Change in the judge's pass rate (intervals are wider, to allow for many groups)",
    ]
    chart = _chart("Where it changed", columns, lines[:_MOST_SLICES], None)
    yield chart._replace(heading="Where it changed")
    if rest := lines[_MOST_SLICES:]:
        more = _chart("More groups", columns, rest, None)._replace(places=PAGE)
        yield Folds({counted(len(rest), "more group"): [more]})
        yield Paragraph(f"The page has {counted(len(rest), 'more group')}.", SUMMARY)


def _slice_line(change: Change, each: SliceChange, comparison: Comparison) -> ChartRow:
    series = change.series
    query = {f"by.{each.field}": each.value, "evaluator": series.evaluator, "judge": series.judge}
    name: Text = [
        Span(f"{each.field}: {each.value}", "name", link=Link("comparison", query)),
        Span(wording.subject(change, comparison.changes), "detail"),
    ]
    found, verdict = each.judged, each.judged.verdict
    moved = f"{wording.rates_of(each)}:"
    size = change_words(found, interval="")
    tone: Tone | None = "bad" if verdict == "worse" else None
    words: Text = [Span("Stands out" if each.stands_out else "", "badge", tone), moved, size]
    return ChartRow(name, Estimate(found.mean, found.interval, words, tone))
