"""What the Agents section presents: a chart for each ranking, the trend, and every answer."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from evalarc_report.formatting import capital, clipped, counted
from evalarc_report.model.base import Interval
from evalarc_report.model.blocks import (
    EVERYWHERE,
    PAGE,
    SUMMARY,
    WRITTEN,
    Block,
    ChartRow,
    Column,
    Estimate,
    Folds,
    IntervalChart,
    Link,
    Paragraph,
    RowList,
    Span,
    Table,
    Template,
    Text,
)
from evalarc_report.model.grid import Series
from evalarc_report.model.report import Report
from evalarc_report.model.rows import ALL, Filter, Listing, Menu, State
from evalarc_report.sections.agents import wording
from evalarc_report.sections.agents.types import AgentRanking, AgentRankings, Standing, Step
from evalarc_report.sections.listing import ListBuilder, ruling_notes
from evalarc_report.stats.paired import Mean

_MOST_IN_THE_SUMMARY = 4
_MOST_ON_THE_PAGE = 24
_MOST_NAMES_ON_AN_AXIS = 5
_MOVED = {"agent": "The agent", "judge": "The judge", "both": "Both", "not_shown": "Not clear"}
_FILTERS = (
    Filter("rejected", "Rejected"),
    Filter("passed", "Passed"),
    Filter("unassessed", "No verdict"),
)


def blocks(result: AgentRankings, report: Report) -> Iterator[Block]:
    """Yield the first ranking's charts, the others folded, and then the answers."""
    folded: dict[str, Sequence[Block]] = {}
    for place, ranking in enumerate(result.rankings[:_MOST_ON_THE_PAGE]):
        name = wording.subject(ranking, result)
        own = _charts(ranking, name, report)
        if place == 0:
            yield from own
            continue
        folded[name] = own
        if place < _MOST_IN_THE_SUMMARY:
            yield from (each._replace(places=SUMMARY) for each in own if "summary" in each.places)
    if not result.rankings:
        return
    yield Paragraph(_legend(result), WRITTEN)
    if folded:
        yield Folds(folded)
    for place_of_rest, most in (PAGE, _MOST_ON_THE_PAGE), (SUMMARY, _MOST_IN_THE_SUMMARY):
        if rest := result.rankings[most:]:
            yield Paragraph(f"agents.json has {counted(len(rest), 'more ranking')}.", place_of_rest)
    if not report.options.unpaired:
        yield Paragraph("Choose two agents below to see the cases on which their answers differ.")
    yield RowList(partial(_listing, result, report))


def _legend(result: AgentRankings) -> str:
    legend, first = "Brackets and bars are 95% intervals.", result.rankings[0]
    if not first.is_trend:
        legend += (
            " An agent's possible ranks leave out the places of the agents that are clearly better "
            "or clearly worse."
        )
    if any(each.corrected for ranking in result.rankings for each in ranking.standings):
        legend += (
            " A corrected figure estimates what you would say of all of one "
            f"{wording.noun(first)}'s answers, from your labels on a random sample of them."
        )
    return legend


def _charts(ranking: AgentRanking, name: str, report: Report) -> list[Block]:
    chart = _ranking_chart(ranking, name, report)
    if not ranking.steps:
        return [chart]
    trend = Template("trend.html.j2", _trend(ranking, name)), _steps_table(ranking, report)
    return [*trend, chart] if ranking.is_trend else [chart, *trend]


def _ranking_chart(ranking: AgentRanking, name: str, report: Report) -> IntervalChart:
    measure, corrected = wording.measure_words(ranking), ranking.is_corrected
    title = f"Corrected {measure}" if corrected else f"The judge's {measure}"
    columns: list[str | Column] = [capital(wording.noun(ranking)), title]
    if not ranking.is_trend:
        columns.append("Possible ranks")
    if has_rulings := any(each.ruled for each in ranking.standings):
        columns.append("The judge alone" if corrected else "By your labels")
    columns.append(Column("Cases", numeric=True, minor=True))
    lines = []
    for standing in _sides(ranking) if ranking.is_trend else ranking.standings:
        link = Link("agents", {"agent": standing.agent, **ranking.series.ids()})
        ranked = ranking.leading(standing)
        estimate, cells = Estimate(None, None, "No verdicts"), list[Text]()
        if ranked:
            words = wording.figure_words(ranked.figure, ranking)
            estimate = Estimate(ranked.figure.mean, ranked.figure.interval, words)
        if not ranking.is_trend:
            cells.append(wording.rank_words(ranked))
        if has_rulings:
            cells.append(_other_figure(standing, ranking))
        cells.append(_cases(standing))
        lines.append(ChartRow(Span(standing.agent, "name", link=link), estimate, cells))
    axis = _axis(ranking)
    ticks = {value: _tick(value, ranking) for value in (axis[0], sum(axis) / 2, axis[1])}
    heading = ("Each side" if ranking.is_trend else "Ranking") + (f" on {name}" if name else "")
    places = EVERYWHERE if report.lead == "agents" else WRITTEN
    return IntervalChart(heading, columns, lines, axis, ticks, heading=heading, places=places)


def _sides(ranking: AgentRanking) -> list[Standing]:
    """Return a comparison's sides in the order given."""
    return [ranking.steps[0].before, *(step.after for step in ranking.steps)]


def _other_figure(standing: Standing, ranking: AgentRanking) -> Text:
    """Return the figure that the agent is not ranked by, with a mark where the judge leans."""
    words = ""
    if ranking.is_corrected and standing.judged:
        words = wording.number(standing.judged.figure.mean, ranking)
        if not ranking.is_trend:
            words += f", rank {standing.judged.rank}"
    elif standing.corrected:
        words = wording.figure_words(standing.corrected.figure, ranking)
    elif standing.rulings_mean is not None:
        words = wording.number(standing.rulings_mean, ranking)
    if standing.is_misjudged:
        return [words, Span(f"Judge too {standing.judge_leans}", "badge", "warn")]
    return words


def _cases(standing: Standing) -> Text:
    details = []
    if standing.ruled:
        details.append(f"{standing.ruled:,} labelled")
    if standing.unassessed:
        details.append(f"{standing.unassessed:,} more with no verdict")
    return [f"{standing.cases - standing.unassessed:,}", Span(", ".join(details), "detail")]


def _axis(ranking: AgentRanking) -> Interval:
    if ranking.measure != "mean_score":
        return 0.0, 1.0
    ends = [*(ranking.series.span or (0,))]
    for each in ranking.standings:
        ends += each.corrected.figure.interval if each.corrected else ()
    low, high = min(ends), max(ends)
    if high == low:
        high += max(1, abs(low))
    return low, high


def _tick(value: float, ranking: AgentRanking) -> str:
    if ranking.measure != "mean_score":
        return f"{value:.0%}"
    if abs(value) < 0.01:
        return f"{value:.1g}"
    return f"{round(value, 2):.3g}"


class _SidePoint(NamedTuple):
    """One figure of the trend. Each place is a share of the chart's width or height."""

    x: float
    y: float
    low: float
    high: float
    title: str


def _trend(ranking: AgentRanking, name: str) -> dict[str, object]:
    """Lay out a line for the judge's figures and one for the corrected ones, in the order given."""
    sides = _sides(ranking)
    low, high = _axis(ranking)

    def height(value: float) -> float:
        return 0.86 - 0.8 * (value - low) / (high - low)

    places = [0.1 + 0.9 * (number + 0.5) / len(sides) for number in range(len(sides))]
    lines: dict[str, list[_SidePoint | None]] = {"judged": [], "corrected": []}
    for x, side in zip(places, sides, strict=True):
        for kind, ranked in ("judged", side.judged), ("corrected", side.corrected):
            point = None
            if ranked:
                title = f"{side.agent}, {kind}: {wording.figure_words(ranked.figure, ranking)}"
                y, bottom, top = map(height, (ranked.figure.mean, *ranked.figure.interval))
                point = _SidePoint(x + 0.012 * (kind == "corrected"), y, bottom, top, title)
            lines[kind].append(point)
    every = -(-len(sides) // _MOST_NAMES_ON_AN_AXIS)
    names = [(x, clipped(side.agent, 12)) for x, side in zip(places, sides, strict=True)]
    heading = capital(wording.measure_words(ranking)) + (f" on {name}" if name else "")
    return {
        "heading": f"{heading}, in the order given",
        "lines": {kind: points for kind, points in lines.items() if any(points)},
        "names": names[::-every],
        "ticks": [(height(v), _tick(v, ranking)) for v in (low, (low + high) / 2, high)],
    }


def _steps_table(ranking: AgentRanking, report: Report) -> Table:
    steps = [*ranking.steps, *filter(None, [ranking.overall])]
    corrected = any(step.corrected for step in steps)
    columns = ["Step", "The judge's change"]
    if corrected:
        columns += ["Corrected change", "What moved"]
    lines = [_step_cells(step, ranking)[: len(columns)] for step in steps]
    places = EVERYWHERE if report.options.unpaired else WRITTEN
    return Table("Change from each side to the next", columns, lines, len(lines), places=places)


def _step_cells(step: Step, ranking: AgentRanking) -> list[Text]:
    def cell(change: Mean | None) -> Text:
        if change is None:
            return ""
        words = wording.change_words(change, ranking)
        if change is step.leading and change.verdict == "worse":
            return [words, Span("Fell", "badge", "bad" if ranking.measure == "pass_rate" else None)]
        return words

    name = Span(f"{step.before.agent} to {step.after.agent}", "name")
    label: Text = [name, Span("overall", "detail")] if step is ranking.overall else name
    moved = _MOVED[step.moved] if step.moved else ""
    return [label, cell(step.judged), cell(step.corrected), moved]


def _listing(result: AgentRankings, report: Report) -> Listing:
    """List each target of the ranked judges, the lowest value first."""
    grid, values = report.judgments, result.values
    ranked = {each.series for each in result.rankings}
    order = [index for index, target in enumerate(grid.targets) if target.series in ranked]
    order.sort(key=lambda index: values.get(index, float("inf")))
    builder = ListBuilder(report, grid)
    for index in order:
        target, rulings = grid.targets[index], result.rulings.get(index)
        notes = ruling_notes(rulings) if rulings else ()
        builder.add(target, _state(target.series, values.get(index)), notes=notes)
    names = {each.agent: each.agent for ranking in result.rankings for each in ranking.standings}
    menus = [Menu("agent", "Side" if report.options.unpaired else "Agent", names, ())]
    if not report.options.unpaired:
        menus.append(Menu("against", "Second agent", names, ()))
    filters = [ALL, *(each for each in _FILTERS if each.tag in builder.tags())]
    return builder.listing("agents", filters)._replace(
        noun="answer",
        menus=menus,
        agent_values=[values.get(index) for index in order],
    )


def _state(series: Series, value: float | None) -> State:
    if value is None:
        return State("No verdict", "gap", "", ("unassessed",))
    if series.pass_rule.by_score:
        return State("Scored", "none", "", ())
    if series.pass_rule.by_label:
        label = "Tie"
        if value != 0.5:
            label = "The first wins" if value > 0.5 else "The second wins"
        return State(label, "none", "", ())
    if value == 1:
        return State("Passed", "pass", "", ("passed",))
    if value == 0:
        return State("Rejected", "reject", "", ("rejected",))
    return State("Passed in some runs", "flip", "", ("passed", "rejected"))
