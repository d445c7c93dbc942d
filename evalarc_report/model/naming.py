"""The words and addresses that the page, the summary and the JUnit file share."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, urlencode

from evalarc_report.model.base import Value
from evalarc_report.model.blocks import Link
from evalarc_report.model.grid import Unit
from evalarc_report.model.judgment import UNNAMED_JUDGE, Judge

VOTE_WORDS = {
    "P": "pass",
    "R": "reject",
    "L": "label",
    "S": "score",
    "m": "missing",
    "s": "skipped",
    "e": "error",
    "u": "unassessed",
    "n": "not applicable",
}
"""By the letters of `Grid.votes`."""


def judge_words(judge: Judge) -> str:
    """Return the model and version that stand beside a verdict."""
    if judge.deterministic:
        return "a check in code"
    if judge.model is None and judge.version is None:
        return "model and version not recorded"
    return f"{judge.model or 'model not recorded'}, {judge.version or 'version not recorded'}"


def judge_name(judge: str, *, opening: bool = False) -> str:
    """Return what a sentence calls a judge. A real name keeps its spelling, even in the opening."""
    if judge != UNNAMED_JUDGE:
        return judge
    return "The judge" if opening else "the judge"


def row_id(unit: Unit, judge: str) -> str:
    """Return a row's id in the page, the same in every report.

    A claim's judge is the empty string.
    """
    parts = [unit.case_id, unit.evaluator, judge, *filter(None, (unit.trace_id, unit.span_id))]
    parts += [f"{key}={name}" for key, name in unit.agents.named().items()]
    return "|".join(part.replace("\\", "\\\\").replace("|", "\\|") for part in parts)


def row_link(section: str, unit: Unit, judge: str) -> Link:
    """Return the link that opens the page at this row."""
    return Link(section, {"target": row_id(unit, judge)})


def address(link: Link, page_url: str = "") -> str:
    """Return a link as an address: within the page, or whole if the page's own is given."""
    query = urlencode({"section": link.section, **link.query}, quote_via=quote, errors="replace")
    return f"{page_url.partition('#')[0]}#{query}"


def unit_name(unit: Unit) -> str:
    """Return a case with its agent, trace and span."""
    return " / ".join(filter(None, (unit.case_id, unit.agents.name, unit.trace_id, unit.span_id)))


def observed_values(values: Iterable[Value | None]) -> list[Value]:
    """Return the distinct values in order, numbers before labels."""
    distinct: set[Any] = set(values)
    distinct.discard(None)
    try:
        return sorted(distinct)
    except TypeError:
        return sorted(distinct, key=lambda value: (isinstance(value, str), value))
