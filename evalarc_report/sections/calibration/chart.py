"""Each kappa and its interval against the two bars, with the annotators' own below them."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from evalarc_report.formatting import capital, decimal, interval_text, percent, value_text
from evalarc_report.model.blocks import ChartRow, Column, Estimate, IntervalChart, Place, Span, Text
from evalarc_report.model.report import Report
from evalarc_report.sections import presenting
from evalarc_report.sections.calibration import wording
from evalarc_report.sections.calibration.types import PANEL, Calibration, Score
from evalarc_report.sections.presenting import out_of

_DECISION = Column("Decision")
_MOST_PARTS = {"page": 120, "summary": 24, "terminal": 8}
"""Past this many lines for evaluators, each judge shows only its weakest."""


class _KappaLine(NamedTuple):
    judge: str
    evaluator: str | None
    """None for the judge as a whole."""
    score: Score


_Cells = tuple[Column, Callable[[_KappaLine], Text]]


def chart(calibration: Calibration, report: Report, place: Place) -> IntervalChart:
    """Build the chart, with as much detail as the place has room for."""
    columns = list(_columns(calibration, report, place))
    titles = [column for column, _ in columns]
    rows = []
    for line in _lines(calibration, _MOST_PARTS[place]):
        score = line.score
        words, tone = _kappa(score, report, place), wording.badge(score)[1]
        estimate = Estimate(score.kappa, score.kappa_interval, words, tone)
        name, cells = _name(line, calibration, report, place), [cell(line) for _, cell in columns]
        rows.append(ChartRow(name, estimate, cells, indented=line.evaluator is not None))
    rows += _annotator_rows(calibration, report, titles, place)
    ends = [(row.estimate.interval or [row.estimate.value or 0])[0] for row in rows]
    bars = wording.bars_of(report.options)
    kappa = "Kappa in the test set" if calibration.has_holdout else "Kappa (95% interval)"
    return IntervalChart(
        "Kappa by judge and evaluator",
        ["Judge", Column(kappa, numeric=True), *titles],
        rows,
        axis=(math.floor(min(0, *ends) * 5) / 5, 1),
        ticks={mark: value_text(mark) for mark in (0, *bars, 1)},
        lines=bars,
        places=(place,),
    )


def _lines(calibration: Calibration, most_parts: int) -> Iterator[_KappaLine]:
    each = most_parts // len(calibration.judges)
    for name in calibration.best_first():
        judge = calibration.judges[name]
        yield _KappaLine(name, None, judge)
        scores = judge.by_evaluator
        weakest = sorted(scores, key=lambda evaluator: scores[evaluator].kappa or 0)[:each]
        if len(scores) > 1:
            yield from (_KappaLine(name, e, score) for e, score in scores.items() if e in weakest)


def _name(line: _KappaLine, calibration: Calibration, report: Report, place: Place) -> Text:
    if line.evaluator is not None:
        return _part(line.evaluator, place)
    judge = calibration.judges[line.judge]
    if judge.verdict == PANEL:
        return [Span(line.judge, "name"), Span("strict majority of the seats", "detail")]
    cell = presenting.judge_cell(line.judge, report.judgments)
    several = len({series.evaluator for series in report.judgments.series}) > 1
    if several and len(judge.by_evaluator) == 1 and isinstance(cell, list):
        return [cell[0], "on", Span(next(iter(judge.by_evaluator)), "name"), *cell[1:]]
    return cell


def _part(evaluator: str, place: Place) -> Text:
    """Name an evaluator's line. Only the page indents it, so other places add `on`."""
    if place == "page":
        return Span(evaluator, "name")
    return ["on", Span(evaluator, "name")]


def _kappa(score: Score | None, report: Report, place: Place) -> Text:
    if score is None or score.kappa is None or score.kappa_interval is None:
        return "undefined"
    bars = wording.bars_of(report.options)
    ends = interval_text(score.kappa_interval, bars)
    return [Span(decimal(score.kappa, bars), "strong"), _aside(ends, place)]


def _aside(text: str, place: Place) -> Span:
    """Mark text as a detail, or bracket it for the terminal, which would move it off its line."""
    if place == "terminal":
        return Span(f"({text})")
    return Span(text, "detail")


def _columns(calibration: Calibration, report: Report, place: Place) -> Iterator[_Cells]:
    """Yield the decision's column, then each column that says something about these judges."""
    scores = [s for j in calibration.judges.values() for s in (j, *j.by_evaluator.values())]
    nouns = wording.nouns_of(report.judgments)
    if calibration.has_holdout:
        yield Column("In the other set", True), lambda line: _kappa(line.score.dev, report, place)
    yield _DECISION, _decision
    if any(score.tp is not None for score in scores):
        things = f"{nouns.thing}s"
        lets, rejects = f"{nouns.bad} {things} let through", f"{nouns.good} {things} rejected"
        if place == "terminal":
            lets, rejects = f"{nouns.bad} passed", f"{nouns.good} rejected"
        yield _minor(capital(lets)), lambda line: _of(line.score.fp, line.score.tn)
        yield _minor(capital(rejects)), lambda line: _of(line.score.fn, line.score.tp)
    if any(score.tp is None for score in scores):
        yield _minor("Agrees"), lambda line: f"{line.score.agreed:,} of {line.score.n:,}"
    if any(score.missing for score in scores):
        yield _minor("Not assessed"), lambda line: _of(line.score.missing, line.score.n)
    if any(score.mean_offset is not None for score in scores):
        yield _minor("Mean rating against yours"), _offset
    if place != "terminal" and any(s.kappa_against_annotators is not None for s in scores):
        yield _minor("Kappa with each annotator"), lambda line: _against_each(line, report)
    if any(score.cost and score.cost.usd_per_1000 is not None for score in scores):
        yield _minor("Cost per 1,000"), _cost
    if place == "page" and report.stability and report.stability.summary.flip_chance is not None:
        yield _minor("Flip chance"), lambda line: _flip_chance(line, report)


def _minor(title: str) -> Column:
    return Column(title, numeric=True, minor=True)


def _decision(line: _KappaLine) -> Text:
    words, tone = wording.badge(line.score)
    return Span(words, "badge", tone)


def _of(count: int | None, others: int | None) -> str:
    return out_of(count, (count or 0) + (others or 0))


def _offset(line: _KappaLine) -> str:
    if (offset := line.score.mean_offset) is None:
        return ""
    return f"{round(offset, 2) + 0.0:+.2f}"


def _against_each(line: _KappaLine, report: Report) -> str:
    """Write the judge's kappa with each annotator, which compares fairly with their own."""
    if (kappa := line.score.kappa_against_annotators) is None:
        return ""
    return wording.kappa_text(kappa, report.options)


def _cost(line: _KappaLine) -> str:
    cost = line.score.cost
    if cost is None or cost.usd_per_1000 is None:
        return ""
    return wording.dollars(cost.usd_per_1000)


def _flip_chance(line: _KappaLine, report: Report) -> Text:
    assert report.stability is not None
    summary = report.stability.by_judge.get(line.judge)
    if line.evaluator is not None:
        by_series = report.stability.by_series.items()
        own = (s for k, s in by_series if (k.judge, k.evaluator) == (line.judge, line.evaluator))
        summary = next(own, None)
    if summary is None or summary.flip_chance is None:
        return ""
    flipped = f"{summary.flips:,} of {summary.verdict_targets:,} flipped"
    return [percent(summary.flip_chance), Span(flipped, "detail")]


def _annotator_rows(
    calibration: Calibration, report: Report, columns: Sequence[Column], place: Place
) -> Sequence[ChartRow]:
    counts, options = calibration.rulings, report.options

    def row(name: Text, kappa: float | None, n: int, indented: bool) -> ChartRow:
        words = wording.kappa_text(kappa, options)
        text: Text = [Span(words, "strong"), _aside(f"on {n:,} shared", place)]
        rest = [""] * len(columns)
        if kappa is not None and kappa < options.ship_at:
            rest[columns.index(_DECISION)] = "Below the bar"
        return ChartRow(name, Estimate(kappa, None, text), rest, indented)

    if counts.annotator_kappa is None:
        return []
    title: Text = ["The annotators", Span("against each other", "detail")]
    rows = [row(title, counts.annotator_kappa, counts.annotator_kappa_n, False)]
    parts = counts.annotators_by_evaluator
    if 1 < len(parts) <= _MOST_PARTS[place] // 2:
        rows += [row(_part(name, place), own.kappa, own.n, True) for name, own in parts.items()]
    return rows
