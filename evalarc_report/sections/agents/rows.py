"""The list of every agent's answers, in which the reader can set two agents side by side."""

from functools import lru_cache

from evalarc_report.model.grid import Series
from evalarc_report.model.report import Report
from evalarc_report.model.rows import ALL, Filter, Listing, Menu, State
from evalarc_report.sections.agents.types import AgentRankings
from evalarc_report.sections.listing import ListBuilder, ruling_notes

_NO_VERDICT = State("No verdict", "gap", "", ("unassessed",))
_SCORED = State("Scored", "none", "", ())
_FILTERS = (
    Filter("rejected", "Rejected"),
    Filter("passed", "Passed"),
    Filter("unassessed", "No verdict"),
)


def listing(result: AgentRankings, report: Report) -> Listing:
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
        return _NO_VERDICT
    if series.pass_rule.by_score:
        return _SCORED
    if series.pass_rule.by_label:
        return _preference(value)
    return _verdict(value)


@lru_cache
def _preference(won: float) -> State:
    label = "Tie"
    if won != 0.5:
        label = "The first wins" if won > 0.5 else "The second wins"
    return State(label, "none", "", ())


@lru_cache
def _verdict(share: float) -> State:
    if share == 1:
        return State("Passed", "pass", "", ("passed",))
    if share == 0:
        return State("Rejected", "reject", "", ("rejected",))
    return State("Passed in some runs", "flip", "", ("passed", "rejected"))
