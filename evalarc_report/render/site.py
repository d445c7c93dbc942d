"""Draw a site's index: each report's finding, and charts across them. It has no script."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import jinja2

from evalarc_report import resources
from evalarc_report.formatting import clipped, counted, decimal, percent, printable, value_text
from evalarc_report.model.base import Interval
from evalarc_report.model.doubt import Doubt, Question, standing
from evalarc_report.model.site import CalibrationFigures, Site, SiteEntry
from evalarc_report.model.tier import TIER_WORDS

STYLESHEET = "site.css"

_LINE_STYLES = 6
_PANEL = "panel"
_GATE_BADGES = {0: ("pass", "Met"), 1: ("reject", "Failed"), 2: ("flip", "Too little evidence")}

# A chart is in percent across and pixels down, so it fills any width and its text keeps its size.
_HEIGHT = 190
_TOP, _BOTTOM = 10, 160
_STEPS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.25)
_MOST_STEPS = 4
_MOST_NUMBERS = 8
_ROOMY_REPORTS = 20
_ASIDE_PERCENT = 3.5
"""Between the points of two judges in one report."""


class _TrendValue(NamedTuple):
    """A figure of one judge in one report."""

    value: float
    interval: Interval | None
    words: str


class _TrendPoint(NamedTuple):
    """A value at its place in the chart. `whisker` is its interval."""

    x: float
    y: float
    whisker: tuple[float, float] | None
    words: str


class _TrendLine(NamedTuple):
    """One judge. A report without the figure breaks the line, and is never drawn as zero."""

    style: int
    points: Sequence[_TrendPoint]
    segments: Sequence[tuple[_TrendPoint, _TrendPoint]]


class _AxisLabel(NamedTuple):
    """A labelled place on an axis."""

    at: float
    label: str


class _TrendPlot(NamedTuple):
    """All that is drawn."""

    lines: Sequence[_TrendLine]
    grid: Sequence[_AxisLabel]
    bars: Sequence[_AxisLabel]
    numbers: Sequence[_AxisLabel]
    crowded: bool


class _SiteFigure(NamedTuple):
    """A figure with its counts. Without a value it is not charted, and `shown` says why."""

    shown: str
    counts: str = ""
    value: float | None = None
    interval: tuple[float, float] | None = None


class _SiteMetric(NamedTuple):
    name: str
    meaning: str
    absent: str
    figure: Callable[[SiteEntry, str], _SiteFigure]


class _TrendChart(NamedTuple):
    metric: _SiteMetric
    plot: _TrendPlot | None
    coverage: str


def render(site: Site) -> str:
    """Return the index page. Every link in it is relative and names a file."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resources.folder("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["text"] = lambda text, length=200: clipped(printable(text), length)
    judges = [list({**entry.stability, **entry.calibration}) for entry in site.reports]
    lines = [
        [_line_of(e, judge) for judge in own] for e, own in zip(site.reports, judges, strict=True)
    ]
    recent = list(dict.fromkeys(line for each in reversed(lines) for line in each))
    recent.sort(key=lambda line: line != _PANEL)
    by_age = dict.fromkeys(line for each in lines for line in each)
    charted = [line for line in by_age if line in recent[:_LINE_STYLES]]
    styles = {line: style for style, line in enumerate(charted)}
    return environment.get_template("site.html.j2").render(
        site=site,
        stylesheet=STYLESHEET,
        reports=list(zip(site.reports, judges, strict=True)),
        metrics=_METRICS,
        charts=[_chart(metric, site.reports, styles) for metric in _METRICS],
        chart_height=_HEIGHT,
        styles=styles,
        uncharted=len(recent) - len(styles),
        badges=_badges,
        model_of=_model_of,
        line_of=_line_of,
        counted=counted,
    )


def stylesheet() -> str:
    """Return the index's styles. They are a file of their own, since Jenkins blocks inline ones."""
    return (resources.folder("static") / STYLESHEET).read_text("utf-8")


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
        tone, words = _GATE_BADGES[gate.exit_code]
        yield tone, f"{words}: {gate.name}"
    for code, accepted in dict.fromkeys((d.code, d.accepted) for d in entry.doubts):
        kind = "Accepted" if accepted else "Doubt"
        yield "flip", f"{kind}: {code.replace('_', ' ')}"


def _doubt(entry: SiteEntry, judge: str, question: Question) -> Doubt | None:
    judges: list[str] | None = [judge]
    if judge in entry.calibration and entry.calibration[judge].verdict == _PANEL:
        judges = None  # A doubt about any seat bears on the panel.
    return next(iter(standing(entry.doubts, question, judges)), None)


def _flip_chance(entry: SiteEntry, judge: str) -> _SiteFigure:
    if (s := entry.stability.get(judge)) is None:
        return _SiteFigure("not measured")
    counts = f"{counted(s.comparable_targets, 'target')}, {counted(s.repetitions, 'run')}"
    if doubt := _doubt(entry, judge, "repeatable"):
        return _SiteFigure("not established", doubt.found)
    if entry.suspect and not entry.doubts:
        return _SiteFigure("not established", "the runs may be copies or replays")
    if s.flip_chance is None:
        return _SiteFigure("undefined", counts)
    if s.flip_chance_interval:
        counts = f"{' to '.join(map(percent, s.flip_chance_interval))}; {counts}"
    return _SiteFigure(percent(s.flip_chance), counts, s.flip_chance, s.flip_chance_interval)


def _missing_share(entry: SiteEntry, judge: str) -> _SiteFigure:
    if (s := entry.stability.get(judge)) is None:
        return _SiteFigure("not measured")
    missing = s.expected_judgments - s.assessed_judgments
    counts = f"{missing:,} of {counted(s.expected_judgments, 'judgment')}"
    if doubt := _doubt(entry, judge, "complete"):
        return _SiteFigure("not established", doubt.found)
    if s.missing_share is None:
        return _SiteFigure("undefined", counts)
    return _SiteFigure(percent(s.missing_share), counts, s.missing_share)


def _kappa(entry: SiteEntry, judge: str) -> _SiteFigure:
    if (c := entry.calibration.get(judge)) is None:
        return _SiteFigure("not measured")
    bars = entry.bars.values()
    counts = counted(c.n, "ruling")
    if c.missing:
        counts += f", {c.missing:,} more not assessed"
    if doubt := _doubt(entry, judge, "accurate"):
        return _SiteFigure("not established", doubt.found)
    if c.kappa is None:
        return _SiteFigure("undefined", counts)
    if c.kappa_interval:
        counts = f"{' to '.join(decimal(end, bars) for end in c.kappa_interval)}; {counts}"
    shown = f"{decimal(c.kappa, bars)} · {TIER_WORDS[c.decision]}"
    if reason := _held_back_by(c, entry.bars):
        counts = f"{reason}; {counts}"
    return _SiteFigure(shown, counts, c.kappa, c.kappa_interval)


def _held_back_by(c: CalibrationFigures, bars: Mapping[str, float]) -> str | None:
    """Say which evaluator sets the decision, since the kappa that is shown pools them all."""
    for name, own in sorted(c.by_evaluator.items(), key=lambda item: item[1].kappa or 0):
        where = ""
        if len(c.by_evaluator) > 1:
            where = f" on {clipped(name, 40)}"
        if c.decision == own.tier == "blocked" and own.kappa is not None:
            below = f"below {value_text(bars.get('ships'))}".strip()
            if not where:
                return below
            return f"{decimal(own.kappa, bars.values())}{where}, {below}"
        if c.decision == own.tier == "undetermined":
            return f"the rulings{where} are too few, or too alike"
        if c.decision == "undetermined" and own.worst_case_tier == "blocked" != own.tier:
            return f"too many are not assessed{where}"
    return None


_METRICS = (
    _SiteMetric(
        "Flip chance",
        "How often two runs disagree on a target",
        "No report has repeated runs to compare.",
        _flip_chance,
    ),
    _SiteMetric(
        "Missing share",
        "Expected judgments that were not assessed",
        "No report has a stability section.",
        _missing_share,
    ),
    _SiteMetric(
        "Kappa",
        "Agreement with the rulings, beyond chance",
        "No report has a kappa. It takes rulings, given with --labels.",
        _kappa,
    ),
)


def _chart(
    metric: _SiteMetric, entries: Sequence[SiteEntry], styles: Mapping[str, int]
) -> _TrendChart:
    series = {
        style: [list(_readings(metric, entry, n, line)) for n, entry in enumerate(entries, 1)]
        for line, style in styles.items()
    }
    readings = [reading for line in series.values() for own in line for reading in own]
    if not readings:
        return _TrendChart(metric, None, "")
    values = [value for each in readings for value in (each.value, *(each.interval or ()))]
    if metric.figure is _kappa:
        plot = _plot(series, _kappa_ticks(min(values)), value_text, _shared_bars(entries))
    else:
        plot = _plot(series, _share_ticks(max(values)), percent, {})
    charted = sum(map(any, zip(*series.values(), strict=True)))
    return _TrendChart(metric, plot, f"{charted:,} of {counted(len(entries), 'report')}")


def _readings(
    metric: _SiteMetric, entry: SiteEntry, number: int, line: str
) -> Iterator[_TrendValue]:
    for judge in {**entry.stability, **entry.calibration}:
        if (
            _line_of(entry, judge) == line
            and (figure := metric.figure(entry, judge)).value is not None
        ):
            words = f"Report {number}, {clipped(judge)}: {figure.shown} ({figure.counts})"
            yield _TrendValue(figure.value, figure.interval, words)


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
    series: Mapping[int, Sequence[Sequence[_TrendValue]]],
    ticks: Sequence[float],
    label: Callable[[float], str],
    bars: Mapping[str, float],
) -> _TrendPlot:
    """Place the values. `series` has, by line style, each report's value for each judge version."""
    count = len(next(iter(series.values())))
    crowded = count > _ROOMY_REPORTS
    present = [
        [(style, n) for style, readings in series.items() for n in range(len(readings[report]))]
        for report in range(count)
    ]
    aside = min(_ASIDE_PERCENT, 50 / count / max(map(len, present), default=1))

    def x(report: int, rank: float = 0) -> float:
        return round((report + 0.5) / count * 100 + rank * aside, 2)

    def y(value: float) -> float:
        return round(_BOTTOM - (value - ticks[0]) / (ticks[-1] - ticks[0]) * (_BOTTOM - _TOP), 1)

    def point(reading: _TrendValue, report: int, key: tuple[int, int]) -> _TrendPoint:
        across = x(report, present[report].index(key) - (len(present[report]) - 1) / 2)
        ends = reading.interval
        return _TrendPoint(
            across, y(reading.value), ends and (y(ends[0]), y(ends[1])), reading.words
        )

    lines = []
    for style, readings in series.items():
        points: list[_TrendPoint | None] = []
        for report, own in enumerate(readings):
            placed = [point(each, report, (style, n)) for n, each in enumerate(own)]
            points += placed or [None]
        segments = [(one, other) for one, other in pairwise(points) if one and other]
        lines.append(_TrendLine(style, [each for each in points if each], segments))
    numbered = range(count - 1, -1, -math.ceil(count / _MOST_NUMBERS))
    return _TrendPlot(
        lines,
        [_AxisLabel(y(tick), label(tick)) for tick in ticks],
        [_AxisLabel(y(value), name) for name, value in bars.items()],
        [_AxisLabel(x(report), str(report + 1)) for report in reversed(numbered)],
        crowded,
    )
