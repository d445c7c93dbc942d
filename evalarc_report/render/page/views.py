"""What the row macro is given: a real row for the static page, or a placeholder for scripts.

The macro in `templates/rows.html.j2` is the only copy of a row's markup. Called with a
`Placeholder` it yields the `<template>` that `static/template.js` fills, with the view that
`static/views.js` joins from the same compact data as `row_view` and `detail_view` do here.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from markupsafe import Markup

from evalarc_report.model.base import Value
from evalarc_report.model.grid import Grid
from evalarc_report.model.report import Report
from evalarc_report.phrases import clipped, value_text
from evalarc_report.render import jsonfiles, naming
from evalarc_report.render.page.listing import NO_CELL, Block, Detail, Listing, Row, Scale
from evalarc_report.render.page.text import Text, plain

View: TypeAlias = dict[str, object]
Vocabulary: TypeAlias = Mapping[str, Mapping[str, str | int]]

MOST_MARKS = 10
_STATIC_TEXT = 1_500
_STATIC_JUDGMENTS = 12


class Placeholder:
    """Stands for any value. Printed it is `${path}`, and a loop over it runs once."""

    def __init__(self, path: str) -> None:
        self.path = path

    def __getitem__(self, name: str) -> "Placeholder":
        return Placeholder(f"{self.path}.{name}")

    def __iter__(self) -> Iterator["Placeholder"]:
        yield Placeholder(self.path.rpartition(".")[2])

    def __str__(self) -> str:
        return f"${{{self.path}}}"


def directive(name: str, value: object) -> Markup:
    """`data-each`, `data-if` or `data-text` for a placeholder; nothing for a real value."""
    if isinstance(value, Placeholder):
        return Markup(' data-{}="{}"').format(name, value.path)
    return Markup()


def geometry(name: str, value: object) -> Markup:
    """An SVG attribute. A placeholder is no valid length, so it waits under another name."""
    prefix = "data-bind-" if isinstance(value, Placeholder) else ""
    return Markup('{}{}="{}"').format(prefix, name, value)


def row_view(row: Row, listing: Listing, words: Vocabulary, grid: Grid) -> View:
    """A closed row."""
    group, state, target = listing.groups[row.group], listing.states[row.state], row.target
    values = _values(row, grid)
    shown = list(zip(group.voters, row.votes, values, strict=True))[:MOST_MARKS]
    marks = [
        {**words[vote], "title": f"{voter}: {words[vote]['word']} {value_text(value)}".strip()}
        for voter, vote, value in shown
    ]
    dots = {
        v: words[vote]["tone"] for vote, v in zip(row.votes, values, strict=True) if _is_number(v)
    }
    scale = group.scale
    return {
        "id": naming.row_id(target.unit, group.judge),
        "case": target.case_id,
        "span": " / ".join(filter(None, (target.trace_id, target.span_id))),
        "evaluator": group.evaluator,
        "judge": group.judge,
        **state._asdict(),
        "marks": marks,
        "votes": "; ".join(str(mark["title"]) for mark in marks),
        "more": f"+{len(row.votes) - MOST_MARKS}" if len(row.votes) > MOST_MARKS else "",
        "dots": [{"x": _along(v, scale), "tone": t} for v, t in list(dots.items())[:40]]
        if scale
        else [],
        "strip": bool(scale and dots),
        "gate": _along(scale.gate, scale) if scale and scale.gate is not None else "",
        "range": _range(values, scale),
    }


def detail_view(
    row: Row, detail: Detail | None, listing: Listing, words: Vocabulary, report: Report, grid: Grid
) -> View:
    """An opened row, cut to what a page without scripts can afford to hold for 200 of them."""
    group, values = listing.groups[row.group], _values(row, grid)
    entries: list[list[View]] = [[], [], []]
    for index, vote in enumerate(row.votes[:_STATIC_JUDGMENTS]):
        entries[int(words[vote]["column"])].append(
            {
                "voter": group.voters[index],
                "value": value_text(values[index]) or words[vote]["word"],
                "model": group.models[index],
                "explanation": _short(detail.explanations[index]) if detail else None,
                "error": _short(detail.errors[index]) if detail and detail.errors else None,
            }
        )
    titled = zip(listing.columns, ("pass", "reject", "gap"), entries, strict=True)
    left_out = len(row.votes) - _STATIC_JUDGMENTS
    caveat = f"{left_out:,} more judgments are shown when scripts are on." if left_out > 0 else ""
    return {
        "judged": _blocks(detail.judged) if detail else [],
        "notes": _blocks(detail.notes) if detail else [],
        "columns": [
            {"title": f"{t} ({len(e)})", "tone": tone, "entries": e} for t, tone, e in titled if e
        ],
        "observed": ", ".join(map(value_text, _distinct(values))) or "none",
        "caveat": caveat if detail else "This row's text is not shown without scripts.",
        "facts": json.dumps(_facts(row, detail, listing, report), ensure_ascii=False),
    }


def _facts(row: Row, detail: Detail | None, listing: Listing, report: Report) -> View:
    group, target = listing.groups[row.group], row.target
    gates = jsonfiles.case_gates_of(target.case_id, report)
    return {
        "session_id": report.recording.cases[target.case_id].session_id
        if report.recording
        else None,
        "trace_id": target.trace_id,
        "span_id": target.span_id,
        "output_sha256": detail.digest if detail else None,
        "revision": group.revision,
        "rating": group.rating,
        "case_gates": gates and gates[:_STATIC_JUDGMENTS],
    }


def _values(row: Row, grid: Grid) -> list[Value | None]:
    return [None if cell == NO_CELL else grid.values[cell] for cell in row.cells]


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _distinct(values: Sequence[Value | None]) -> list[Value]:
    return sorted({v for v in values if v is not None}, key=lambda v: (isinstance(v, str), v))


def _range(values: Sequence[Value | None], scale: Scale | None) -> str:
    texts = [value_text(value) for value in _distinct(values)]
    return (
        f"{texts[0]} to {texts[-1]}" if scale and len(texts) > 1 else clipped(", ".join(texts), 60)
    )


def _along(value: Value | None, scale: Scale) -> str:
    width = scale.high / 2 - scale.low / 2
    share = (value / 2 - scale.low / 2) / width if isinstance(value, int | float) and width else 0.5
    return f"{5 + 90 * share:.1f}%"


def _blocks(blocks: Sequence[Block]) -> list[View]:
    return [{**block._asdict(), "text": _short(block.text)} for block in blocks[:_STATIC_JUDGMENTS]]


def _short(text: Text) -> str | None:
    """HTML where the text was Markdown and is whole; otherwise text that will be escaped."""
    if isinstance(text, tuple):
        return Markup(text[1]) if len(text[0]) <= _STATIC_TEXT else plain(text[0], _STATIC_TEXT)
    return plain(text, _STATIC_TEXT)
