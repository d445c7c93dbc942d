"""Each kappa and its interval against the two bars, with the annotators' own below them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evalarc_report.formatting import capital, decimal, interval_text, percent
from evalarc_report.model.blocks import ChartRow, Column, Estimate, IntervalChart, Place, Span, Text
from evalarc_report.model.report import Report
from evalarc_report.sections import presenting
from evalarc_report.sections.calibration import wording
from evalarc_report.sections.calibration.types import PANEL, Calibration, Score
from evalarc_report.sections.measures import dollars
from evalarc_report.sections.presenting import out_of

_DECISION = Column("Decision")
_MOST_PARTS = {"page": 120, "summary": 24, "terminal": 8}
"""Past this many lines for evaluators, each judge shows only its weakest."""


class _KappaLine(NamedTuple):
    judge: str
    evaluator: str | None
    """None for the judge as a whole."""
    score: Score


def chart(calibration: Calibration, report: Report, place: Place) -> IntervalChart:
    """Build the chart, with as much detail as the place has room for."""
    lines = list(_lines(calibration, _MOST_PARTS[place]))
    columns = _columns(lines, calibration, report, place)
    rows = []
    for line, cells in zip(lines, zip(*columns.values(), strict=True), strict=True):
        score = line.score
        words, tone = _kappa(score, report, place), wording.badge(score)[1]
        estimate = Estimate(score.kappa, score.kappa_interval, words, tone)
        name = _name(line, calibration, report, place)
        rows.append(ChartRow(name, estimate, cells, indented=line.evaluator is not None))
    rows += _annotator_rows(calibration, report, list(columns), place)
    kappa = "Kappa in the test set" if calibration.has_holdout else "Kappa (95% interval)"
    titles: list[str | Column] = ["Judge", Column(kappa, numeric=True), *columns]
    drawn = wording.kappa_chart("Kappa by judge and evaluator", titles, rows, report.options)
    return drawn._replace(places=(place,))


def _lines(calibration: Calibration, most_parts: int) -> Iterator[_KappaLine]:
    each = most_parts // len(calibration.judges)
    for name in calibration.best_first():
        yield _KappaLine(name, None, calibration.judges[name])
        scores = calibration.judges[name].by_evaluator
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


def _columns(
    lines: Sequence[_KappaLine], calibration: Calibration, report: Report, place: Place
) -> dict[Column, Sequence[Text]]:
    """Return the cells of the decision's column, and of each that says something of these lines."""
    scores, nouns = [line.score for line in lines], wording.nouns_of(report.judgments)
    columns: dict[Column, Sequence[Text]] = {}
    if calibration.has_holdout:
        columns[Column("In the other set", True)] = [_kappa(s.dev, report, place) for s in scores]
    badges = map(wording.badge, scores)
    columns[_DECISION] = [Span(words, "badge", tone) for words, tone in badges]

    def add(title: str, cells: Sequence[Text]) -> None:
        if any(cells):
            columns[Column(capital(title), numeric=True, minor=True)] = cells

    lets = f"{nouns.bad} {nouns.thing}s let through"
    rejects = f"{nouns.good} {nouns.thing}s rejected"
    if place == "terminal":
        lets, rejects = f"{nouns.bad} passed", f"{nouns.good} rejected"
    add(lets, [_of(score.fp, score.tn) for score in scores])
    add(rejects, [_of(score.fn, score.tp) for score in scores])
    if any(score.tp is None for score in scores):
        add("Agrees", [out_of(score.agreed, score.n) for score in scores])
    if any(score.missing for score in scores):
        add("Not assessed", [_of(score.missing, score.n) for score in scores])
    add("Mean rating against yours", [_offset(score) for score in scores])
    if place != "terminal":
        add("Kappa with each annotator", [_against_each(score, report) for score in scores])
    add("Cost per 1,000", [_cost(score) for score in scores])
    if place == "page" and report.stability:
        add("Flip chance", [_flip_chance(line, report) for line in lines])
    return columns


def _of(count: int | None, others: int | None) -> str:
    return out_of(count, (count or 0) + (others or 0))


def _offset(score: Score) -> str:
    if score.mean_offset is None:
        return ""
    return f"{round(score.mean_offset, 2) + 0.0:+.2f}"


def _against_each(score: Score, report: Report) -> str:
    """Write the judge's kappa with each annotator, which compares fairly with their own."""
    if score.kappa_against_annotators is None:
        return ""
    return wording.kappa_text(score.kappa_against_annotators, report.options)


def _cost(score: Score) -> str:
    if score.cost is None or score.cost.usd_per_1000 is None:
        return ""
    return dollars(score.cost.usd_per_1000)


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
