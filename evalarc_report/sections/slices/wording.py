"""Slices in words, and the links that filter the list to one."""

from shlex import quote

from evalarc_report.formatting import capital, clipped, counted, listed, value_text
from evalarc_report.model.blocks import Link
from evalarc_report.model.ids import public_label
from evalarc_report.model.report import Report
from evalarc_report.sections.fields import AGENT
from evalarc_report.sections.slices.types import Measure, Slice, SliceTest

MEASURE_WORDS: dict[Measure, str] = {
    "false_pass": "Wrong passes",
    "false_reject": "Wrong rejects",
    "disagreement": "Disagreements",
    "flip": "Changed verdicts",
}
_MOST_SUGGESTED = 6


def range_words(each: Slice) -> str:
    """Return the numbers that a third holds; empty for a slice that is not one."""
    if each.range is None:
        return ""
    ends = dict.fromkeys(value_text(float(f"{end:.10g}")) for end in each.range)
    words = " to ".join(ends)
    return f"{words} characters" if each.is_length else words


def where_words(each: Slice) -> str:
    """Name a slice: `where topic is billing`, `on long answers` or `on ada's answers`."""
    if each.is_length:
        return f"on {each.value} answers"
    if each.field == AGENT and each.range is None:
        return f"on {clipped(each.value, 60)}'s answers"
    return f"where {each.field} is {clipped(each.value, 60)}"


def sentence(standout: SliceTest) -> str:
    """Say how often the judge has the fault in one slice, and how often elsewhere."""
    each, n = standout.slice, standout.n
    where = capital(where_words(each))
    if each.range is not None:
        where += f" ({range_words(each)})"
    verb, among = {
        "false_pass": ("lets through", counted(n, "bad answer")),
        "false_reject": ("rejects", counted(n, "good answer")),
        "disagreement": ("disagrees with you on", counted(n, "answer")),
        "flip": ("changes its verdict between runs on", counted(n, "answer")),
    }[standout.measure]
    return (
        f"{where}, {each.series.title} {verb} {standout.count:,} of {among}. "
        f"Elsewhere it is {standout.rest_count:,} of {standout.rest_n:,}."
    )


def suggestion(report: Report) -> str | None:
    """Suggest the fields that were not read and could slice. Only their names are given."""
    slices = report.result("slices")
    used = {*report.options.by, *(field.name for field in (slices.fields if slices else ()))}
    unused = [name for name in report.fields if name not in used]
    if report.options.omit_text:
        unused = [name for name in unused if public_label(name) == name]
    if not unused:
        return None
    flags = listed((f"--by {quote(name)}" for name in unused), _MOST_SUGGESTED)
    return f"To split the results by another column, add one of: {flags}."


def menu_key(field: str) -> str:
    """Return a field's name in the page's address."""
    return f"by.{field}"


def link(each: Slice, measure: Measure | None) -> Link:
    """Return the list, narrowed to a slice's targets or to those of them with one fault."""
    query = {**each.series.ids(), menu_key(each.field): each.value, "filter": measure or "all"}
    return Link("slices", query)
