"""Draw a site's index: each report's finding, and charts across them. It has no script."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from evalarc_report import resources
from evalarc_report.formatting import clipped, counted, decimal, interval_text, percent, value_text
from evalarc_report.model.base import Interval
from evalarc_report.model.doubt import Question, standing
from evalarc_report.model.report import GATE_WORDS
from evalarc_report.model.site import CalibrationFigures, Site, SiteEntry
from evalarc_report.model.tier import TIER_WORDS, shortfalls
from evalarc_report.render.page.environment import environment

_Reading: TypeAlias = tuple[float, Interval | None, str]
"""A judge's figure in one report: its value, its interval and its words."""
_Series: TypeAlias = dict[int, list[_Reading]]
"""By the index of each report that measured it, the figure of each version of one judge."""

STYLESHEET = "site.css"

_LINE_STYLES = 6
_PANEL = "panel"
_GATE_BADGES = {0: "pass", 1: "reject", 2: "flip"}

# A chart is in percent across and pixels down, so it fills any width and its text keeps its size.
_HEIGHT = 190
_TOP, _BOTTOM = 10, 160
_STEPS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.25)
_MOST_STEPS = 4
_MOST_NUMBERS = 8
_ROOMY_REPORTS = 20
_ASIDE_PERCENT = 3.5
"""Between the points of two judges in one report."""


class _TrendPoint(NamedTuple):
    """A value at its place in the chart. `whisker` is its interval."""

    x: float
    y: float
    whisker: tuple[float, float] | None
    words: str


class _TrendLine(NamedTuple):
    """One judge. The line passes over a report that did not measure the figure, and breaks at one
    where the figure is undefined or in doubt. Neither is ever drawn as zero.
    """

    style: int
    points: Sequence[_TrendPoint]
    segments: Sequence[tuple[_TrendPoint, _TrendPoint]]


class _TrendPlot(NamedTuple):
    """All that is drawn. Each mark on an axis is its place and its label."""

    lines: Sequence[_TrendLine]
    grid: Sequence[tuple[float, str]]
    bars: Sequence[tuple[float, str]]
    numbers: Sequence[tuple[float, str]]
    crowded: bool
    coverage: str


class _SiteFigure(NamedTuple):
    """A figure with its counts. Without a value it is not charted, and `shown` says why."""

    shown: str
    counts: str = ""
    value: float | None = None
    interval: tuple[float, float] | None = None


class _SiteMetric(NamedTuple):
    name: str
    meaning: str
    question: Question
    measure: Callable[[SiteEntry, str], _SiteFigure | None]

    def figure(self, entry: SiteEntry, judge: str) -> _SiteFigure | None:
        """Return one judge's figure in one report, held to its doubts; None if not measured."""
        if (figure := self.measure(entry, judge)) is None:
            return None
        judges: list[str] | None = [judge]
        if judge in entry.calibration and entry.calibration[judge].verdict == _PANEL:
            judges = None  # A doubt about any seat bears on the panel.
        if doubts := standing(entry.doubts, self.question, judges):
            return _SiteFigure("not established", doubts[0].found)
        return figure


def render(site: Site) -> str:
    """Return the index page. Every link in it is relative and names a file."""
    lines = [[_line_of(entry, j) for j in _judges_with_points(entry)] for entry in site.reports]
    recent = list(dict.fromkeys(line for each in reversed(lines) for line in each))
    recent.sort(key=lambda line: line != _PANEL)
    by_age = dict.fromkeys(line for each in lines for line in each)
    charted = [line for line in by_age if line in recent[:_LINE_STYLES]]
    styles = {line: style for style, line in enumerate(charted)}
    plots = [(metric, _chart(metric, site.reports, styles)) for metric in _METRICS]
    html = environment().get_template("site.html.j2").render(
        site=site,
        stylesheet=STYLESHEET,
        judges_of=_judges,
        metrics=_METRICS,
        charts=[(metric, plot) for metric, plot in plots if plot],
        chart_height=_HEIGHT,
        styles=styles,
        uncharted=len(recent) - len(styles),
        badges=_badges,
        model_of=_model_of,
        line_of=_line_of,
    )  # fmt: skip
    return f"{html}\n"


def stylesheet() -> str:
    """Return the index's styles. They are a file of their own, since Jenkins blocks inline ones."""
    return (resources.folder("static") / STYLESHEET).read_text("utf-8")


def _judges(entry: SiteEntry) -> list[str]:
    return list({**entry.stability, **entry.calibration})


def _judges_with_points(entry: SiteEntry) -> Iterator[str]:
    for judge in _judges(entry):
        figures = (metric.figure(entry, judge) for metric in _METRICS)
        if any(figure and figure.value is not None for figure in figures):
            yield judge


def _line_of(entry: SiteEntry, judge: str) -> str:
    """Return the judge's name without the `@version` that a report of two versions adds."""
    for detail in reversed(_model_of(entry, judge).split(", ")):
        if detail and f"@{detail}" in judge:
            judge = judge.replace(f"@{detail}", "", 1)
    return judge


def _model_of(entry: SiteEntry, judge: str) -> str:
    """Return the judge's model and version, as far as they are recorded."""
    known = [(i.judge_model, i.judge_version) for i in entry.identities if i.judge == judge]
    known += [(c.model, c.version) for name, c in entry.calibration.items() if name == judge]
    return ", ".join(filter(None, next(iter(known), ())))


def _badges(entry: SiteEntry) -> Iterator[tuple[str, str]]:
    for gate in entry.gates:
        yield _GATE_BADGES[gate.exit_code], f"{GATE_WORDS[gate.exit_code]}: {gate.name}"
    for code, accepted in dict.fromkeys((d.code, d.accepted) for d in entry.doubts):
        kind = "Accepted" if accepted else "Doubt"
        yield "flip", f"{kind}: {code.replace('_', ' ')}"


def _pass_rate(entry: SiteEntry, judge: str) -> _SiteFigure | None:
    """Return the judge's pass rate, on the verdicts that the corrected one rests on if any does."""
    calibrated, runs = entry.calibration.get(judge), entry.stability.get(judge)
    if calibrated and (rate := calibrated.corrected_pass_rate):
        passed, total = rate.judge_passed, rate.judged
    elif runs and runs.passed_judgments is not None:
        passed, total = runs.passed_judgments, runs.assessed_judgments
    else:
        return None
    counts = f"{passed:,} of {counted(total, 'verdict')}"
    if not total:
        return _SiteFigure("undefined", counts)
    return _SiteFigure(percent(passed / total), counts, passed / total)


def _corrected_pass_rate(entry: SiteEntry, judge: str) -> _SiteFigure | None:
    calibrated = entry.calibration.get(judge)
    if calibrated is None or (rate := calibrated.corrected_pass_rate) is None:
        return None
    counts = f"{' to '.join(map(percent, rate.interval))}; {counted(rate.rulings, 'label')}"
    return _SiteFigure(percent(rate.pass_rate), counts, rate.pass_rate, rate.interval)


def _flip_chance(entry: SiteEntry, judge: str) -> _SiteFigure | None:
    if (s := entry.stability.get(judge)) is None or s.repetitions < 2:
        return None
    counts = f"{counted(s.comparable_targets, 'answer')}, {counted(s.repetitions, 'run')}"
    if entry.suspect and not entry.doubts:
        return _SiteFigure("not established", "the runs may be copies or replays")
    if s.flip_chance is None:
        return _SiteFigure("undefined", counts)
    if s.flip_chance_interval:
        counts = f"{' to '.join(map(percent, s.flip_chance_interval))}; {counts}"
    return _SiteFigure(percent(s.flip_chance), counts, s.flip_chance, s.flip_chance_interval)


def _missing_share(entry: SiteEntry, judge: str) -> _SiteFigure | None:
    if (s := entry.stability.get(judge)) is None:
        return None
    missing = s.expected_judgments - s.assessed_judgments
    counts = f"{missing:,} of {counted(s.expected_judgments, 'verdict')}"
    if s.missing_share is None:
        return _SiteFigure("undefined", counts)
    return _SiteFigure(percent(s.missing_share), counts, s.missing_share)


def _kappa(entry: SiteEntry, judge: str) -> _SiteFigure | None:
    if (c := entry.calibration.get(judge)) is None:
        return None
    bars = entry.bars.values()
    counts = counted(c.n, "label")
    if c.missing:
        counts += f", {c.missing:,} more with no verdict"
    if c.kappa is None:
        return _SiteFigure("undefined", counts)
    if c.kappa_interval:
        counts = f"{interval_text(c.kappa_interval, bars)}; {counts}"
    shown = f"{decimal(c.kappa, bars)} · {TIER_WORDS[c.decision]}"
    if reason := _held_back_by(c, entry.bars):
        counts = f"{reason}; {counts}"
    return _SiteFigure(shown, counts, c.kappa, c.kappa_interval)


def _held_back_by(c: CalibrationFigures, bars: Mapping[str, float]) -> str | None:
    """Say which evaluator sets the decision, since the kappa that is shown pools them all."""
    found = shortfalls(c.by_evaluator, "ships", bars["ships"]) if "ships" in bars else []
    if not found:
        return None
    if len(c.by_evaluator) > 1:
        return f"on {clipped(found[0].evaluator, 40)}, {found[0].why}"
    return found[0].why


_METRICS = (
    _SiteMetric(
        "Judge's pass rate", "The share of answers that the judge passed", "complete", _pass_rate
    ),
    _SiteMetric(
        "True pass rate",
        "The judge's rate, corrected by your labels",
        "accurate",
        _corrected_pass_rate,
    ),
    _SiteMetric(
        "Kappa",
        "Agreement with your labels: 1 is perfect, 0 is chance",
        "accurate",
        _kappa,
    ),
    _SiteMetric(
        "Flip chance",
        "How often two runs disagree on the same answer",
        "repeatable",
        _flip_chance,
    ),
    _SiteMetric("Missing verdicts", "How often the judge gave none", "complete", _missing_share),
)


def _chart(
    metric: _SiteMetric, entries: Sequence[SiteEntry], styles: Mapping[str, int]
) -> _TrendPlot | None:
    """Chart one metric across the reports; None if no report has a value of it."""
    series: dict[int, _Series] = {style: {} for style in styles.values()}
    values: list[float] = []
    for report, entry in enumerate(entries):
        for judge in _judges(entry):
            line, figure = _line_of(entry, judge), metric.figure(entry, judge)
            if line not in styles or figure is None:
                continue
            readings = series[styles[line]].setdefault(report, [])
            if figure.value is not None:
                words = f"Report {report + 1}, {clipped(judge)}: {figure.shown} ({figure.counts})"
                readings.append((figure.value, figure.interval, words))
                values += figure.value, *(figure.interval or ())
    if not values:
        return None
    if metric.measure is _kappa:
        ticks = _kappa_ticks(min(values))
        return _plot(series, len(entries), ticks, value_text, _shared_bars(entries))
    # The two pass rates are read side by side, so they share one axis.
    highest = 1 if metric.measure in (_pass_rate, _corrected_pass_rate) else max(values)
    return _plot(series, len(entries), _share_ticks(highest), percent, {})


def _shared_bars(entries: Sequence[SiteEntry]) -> Mapping[str, float]:
    """Return the kappas that a judge must reach, unless the reports set them differently."""
    bars = [entry.bars for entry in entries if entry.bars]
    if not bars or any(each != bars[0] for each in bars):
        return {}
    return {f"{name} {value_text(kappa)}": kappa for name, kappa in bars[0].items()}


def _share_ticks(highest: float) -> list[float]:
    """Return round shares from zero to `highest` or just past it."""
    highest = highest or 0.01
    step = next(step for step in _STEPS if highest <= step * _MOST_STEPS)
    return [round(step * count, 3) for count in range(math.ceil(highest / step) + 1)]


def _kappa_ticks(lowest: float) -> list[float]:
    """Return round kappas up to 1, from zero or from below `lowest`."""
    step = 0.2 if lowest >= -0.2 else 0.5
    first = min(0, math.floor(lowest / step))
    return [round(step * count, 1) for count in range(first, round(1 / step) + 1)]


def _plot(
    series: Mapping[int, _Series],
    count: int,
    ticks: Sequence[float],
    label: Callable[[float], str],
    bars: Mapping[str, float],
) -> _TrendPlot:
    """Place each line style's values along `count` reports."""
    present = [
        [(style, n) for style, own in series.items() for n in range(len(own.get(report, ())))]
        for report in range(count)
    ]
    aside = min(_ASIDE_PERCENT, 50 / count / max(map(len, present), default=1))

    def x(report: int, rank: float = 0) -> float:
        return round((report + 0.5) / count * 100 + rank * aside, 2)

    def y(value: float) -> float:
        return round(_BOTTOM - (value - ticks[0]) / (ticks[-1] - ticks[0]) * (_BOTTOM - _TOP), 1)

    def point(reading: _Reading, report: int, key: tuple[int, int]) -> _TrendPoint:
        across = x(report, present[report].index(key) - (len(present[report]) - 1) / 2)
        value, ends, words = reading
        return _TrendPoint(across, y(value), ends and (y(ends[0]), y(ends[1])), words)

    lines = []
    for style, readings in series.items():
        points: list[_TrendPoint | None] = []
        for report, own in readings.items():
            placed = [point(each, report, (style, n)) for n, each in enumerate(own)]
            points += placed or [None]
        segments = [(one, other) for one, other in pairwise(points) if one and other]
        lines.append(_TrendLine(style, [each for each in points if each], segments))
    numbered = range(count - 1, -1, -math.ceil(count / _MOST_NUMBERS))
    return _TrendPlot(
        lines,
        [(y(tick), label(tick)) for tick in ticks],
        [(y(value), name) for name, value in bars.items()],
        [(x(report), str(report + 1)) for report in reversed(numbered)],
        count > _ROOMY_REPORTS,
        f"{sum(map(bool, present)):,} of {counted(count, 'report')}",
    )
