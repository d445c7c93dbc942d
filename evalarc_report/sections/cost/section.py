"""The cost section: each judge's measures, over its evaluators and both sides of a comparison."""

from collections import defaultdict
from collections.abc import Iterator

from evalarc_report.model.base import plain
from evalarc_report.model.blocks import Block, Span, Table
from evalarc_report.model.judgment import Measures
from evalarc_report.model.report import Report, Section
from evalarc_report.model.section import Analysed, Finding, Json, SectionFile
from evalarc_report.sections.measures import Cost, cost_of, cost_words, measures_by_series

_HEADLINE = "This is what each judge's calls cost, as far as your files record it."


def _analyse(report: Report) -> Analysed[dict[str, Cost]] | None:
    calls: dict[str, list[Measures | None]] = defaultdict(list)
    for grid in report.grids:
        for series, own in measures_by_series(grid).items():
            calls[series.judge] += own
    costs = {judge: cost for judge, own in calls.items() if (cost := cost_of(own))}
    return Analysed(costs) if costs else None


def _figures(costs: dict[str, Cost]) -> Json:
    return {"judges": {judge: plain(cost) for judge, cost in costs.items()}}


def _blocks(costs: dict[str, Cost], report: Report) -> Iterator[Block]:
    rows = [(Span(judge, "name"), f"{c.judgments:,}", cost_words(c)) for judge, c in costs.items()]
    yield Table("Cost by judge", ("Judge", "Judgments", "Cost"), rows, len(rows), "judge")


SECTION = Section(
    name="cost",
    title="Cost",
    question=None,
    analyse=_analyse,
    finding=lambda costs, _: Finding("good", _HEADLINE, quiet=True),
    figures=lambda costs, _: {"cost": _figures(costs)},
    file=lambda costs, _: SectionFile(_figures(costs)),
    blocks=_blocks,
    checks=lambda costs, _: (),
)
