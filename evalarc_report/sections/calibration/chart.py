"""Each kappa and its interval against the two bars, with the annotators' own below them."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from evalarc_report.formatting import capital, decimal, percent, value_text
from evalarc_report.model.blocks import (
    ChartRow,
    Column,
    Estimate,
    IntervalChart,
    Place,
    Span,
    Text,
)
from evalarc_report.model.report import Report
from evalarc_report.model.tier import TIER_WORDS
from evalarc_report.sections import presenting
from evalarc_report.sections.calibration import wording
from evalarc_report.sections.calibration.types import PANEL, Calibration, Score

_MOST_PARTS = {"page": 120, "summary": 24, "terminal": 8}
"""Past this many lines for evaluators, each judge shows only its weakest."""


class _Line(NamedTuple):
    judge: str
    evaluator: str | None
    """None for the judge as a whole."""
    score: Score


_Cells = tuple[Column, Callable[[_Line], Text]]


def chart(calibration: Calibration, report: Report, place: Place) -> IntervalChart:
    """The chart, with as much detail as the place has room for."""
    lines = list(_lines(calibration, _MOST_PARTS[place]))
    columns = list(_columns(calibration, report, place))
    rows = [
        ChartRow(
            _name(line, calibration, report, place),
            _estimate(line.score, report, place),
            [cell(line) for _, cell in columns],
            indented=line.evaluator is not None,
        )
        for line in lines
    ]
    rows += _annotator_rows(calibration, report, len(columns), place)
    ends = [(row.estimate.interval or [row.estimate.value or 0])[0] for row in rows]
    bars = wording.bars_of(report.options)
    kappa = "Kappa in the test set" if calibration.has_holdout else "Kappa (95% interval)"
    return IntervalChart(
        "Kappa by judge and evaluator",
        ["Judge", Column(kappa, numeric=True), *(column for column, _ in columns)],
        rows,
        axis=(math.floor(min(0, *ends) * 5) / 5, 1),
        ticks={mark: value_text(mark) for mark in (0, *bars, 1)},
        lines=bars,
        places=(place,),
    )


def _lines(calibration: Calibration, most_parts: int) -> Iterator[_Line]:
    each = most_parts // len(calibration.judges)
    for name, judge in calibration.judges.items():
        yield _Line(name, None, judge)
        scores = judge.by_evaluator
        weakest = sorted(scores, key=lambda evaluator: scores[evaluator].kappa or 0)[:each]
        if len(scores) > 1:
            yield from (_Line(name, e, score) for e, score in scores.items() if e in weakest)


def _name(line: _Line, calibration: Calibration, report: Report, place: Place) -> Text:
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
    """Only the page indents a line."""
    return Span(evaluator, "name") if place == "page" else ["on", Span(evaluator, "name")]


def _estimate(score: Score, report: Report, place: Place) -> Estimate:
    tone = wording.TONES[score.decision]
    return Estimate(score.kappa, score.kappa_interval, _kappa(score, report, place), tone)


def _kappa(score: Score | None, report: Report, place: Place) -> Text:
    if score is None or score.kappa is None or score.kappa_interval is None:
        return "undefined"
    bars = wording.bars_of(report.options)
    ends = " to ".join(decimal(end, bars) for end in score.kappa_interval)
    return [Span(decimal(score.kappa, bars), "strong"), _aside(ends, place)]


def _aside(text: str, place: Place) -> Span:
    """The terminal would move a detail out of its line."""
    return Span(f"({text})") if place == "terminal" else Span(text, "detail")


def _columns(calibration: Calibration, report: Report, place: Place) -> Iterator[_Cells]:
    """The decision, then those columns that say something of these judges."""
    scores = [s for j in calibration.judges.values() for s in (j, *j.by_evaluator.values())]
    nouns = wording.nouns_of(report.judgments)
    if calibration.has_holdout:
        yield Column("In the other set", True), lambda line: _kappa(line.score.dev, report, place)
    yield Column("Decision"), _decision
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
    if (
        report.stability is not None
        and place == "page"
        and report.stability.summary.flip_chance is not None
    ):
        yield _minor("Flip chance"), lambda line: _flip_chance(line, report)


def _minor(title: str) -> Column:
    return Column(title, numeric=True, minor=True)


def _decision(line: _Line) -> Text:
    return Span(TIER_WORDS[line.score.decision], "badge", wording.TONES[line.score.decision])


def _of(count: int | None, others: int | None) -> str:
    return "" if count is None or others is None else f"{count:,} of {count + others:,}"


def _offset(line: _Line) -> str:
    offset = line.score.mean_offset
    return "" if offset is None else f"{round(offset, 2) + 0.0:+.2f}"


def _against_each(line: _Line, report: Report) -> str:
    """This, and not kappa against the majority, is alike in kind to the annotators' own."""
    kappa = line.score.kappa_against_annotators
    return "" if kappa is None else decimal(kappa, wording.bars_of(report.options))


def _cost(line: _Line) -> str:
    cost = line.score.cost
    return "" if cost is None or cost.usd_per_1000 is None else dollars(cost.usd_per_1000)


def dollars(amount: float) -> str:
    """To the cent, or as much finer as it takes not to show a cost as nothing."""
    return f"${amount:,.2f}" if amount >= 0.01 else f"${decimal(amount)}"


def _flip_chance(line: _Line, report: Report) -> Text:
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
    calibration: Calibration, report: Report, cells: int, place: Place
) -> Sequence[ChartRow]:
    counts, options = calibration.rulings, report.options

    def row(name: Text, kappa: float | None, n: int, indented: bool) -> ChartRow:
        words = "undefined"
        if kappa is not None:
            words = decimal(kappa, wording.bars_of(options))
        text: Text = [Span(words, "strong"), _aside(f"on {n:,} shared", place)]
        below = "Below the bar" if kappa is not None and kappa < options.ship_at else ""
        rest = [""] * cells
        rest[1 if calibration.has_holdout else 0] = below
        return ChartRow(name, Estimate(kappa, None, text), rest, indented)

    if counts.annotator_kappa is None:
        return []
    rows = [
        row(
            ["The annotators", Span("against each other", "detail")],
            counts.annotator_kappa,
            counts.annotator_kappa_n,
            False,
        )
    ]
    parts = counts.annotators_by_evaluator
    if 1 < len(parts) <= _MOST_PARTS[place] // 2:
        rows += [row(_part(name, place), own.kappa, own.n, True) for name, own in parts.items()]
    return rows
