"""`summary.md`: the report as a pull request comment."""

import hashlib
from collections.abc import Iterator

from evalarc_report.model import naming
from evalarc_report.model.blocks import (
    Bar,
    Block,
    Folds,
    IntervalChart,
    Paragraph,
    RowList,
    Span,
    Stats,
    Table,
    Text,
    Tone,
    column_of,
    spans,
)
from evalarc_report.model.found import how_it_was_read
from evalarc_report.model.report import GATE_TONES, GATE_WORDS, Report
from evalarc_report.render.gfm import Piece, bullets, code, document, link, prose, table

# GitHub takes 65,536 characters in a comment. The rest is for what a workflow appends.
BUDGET_BYTES = 62_000

_TONE_MARKS: dict[Tone, str] = {"good": "✅", "warn": "⚠️", "bad": "❌"}
_CAUTION = "A missing judgment is not a reject, and agreement is not accuracy."


def summary(report: Report) -> str:
    """The summary, within `BUDGET_BYTES`. Only whole rows are dropped, and they are counted."""
    pieces = list(_opening(report))
    for name in report.sections:
        if name != report.lead:
            title = report.parts[name].section.title
            pieces.append(Piece(f"### {prose(title)}\n\n{_headline(report, name)}"))
        pieces.append(bullets([prose(note) for note in report.findings[name].notes], "note"))
        # The gates and warnings go above the first list of rows, which may be long.
        notices = _gates_and_warnings(report) if name == report.lead else iter(())
        for block in report.blocks(name, "summary"):
            if isinstance(block, RowList):
                pieces += notices
            pieces += _drawn(block, report.options.report_url)
        pieces += notices
    read = " ".join(prose(line, 600) for line in how_it_was_read(report))
    pieces.append(Piece(f"<sub>{read}</sub>"))
    if report.any_grid is not None:
        pieces.append(Piece(f"<sub>{_CAUTION}</sub>"))
    return document(pieces, BUDGET_BYTES)


def marker(title: str) -> str:
    """The hidden first line, by which a workflow finds its earlier comment on the same report."""
    key = hashlib.sha256(title.encode(errors="backslashreplace")).hexdigest()[:16]
    return f"<!-- evalarc-report:{key} -->"


def _opening(report: Report) -> Iterator[Piece]:
    yield Piece(f"{marker(report.title)}\n### {_headline(report, report.lead)}")
    parts = [prose(report.title, 200)]
    if report.provenance == "synthetic":
        parts.append("**SYNTHETIC** data")
    yield Piece(" · ".join(parts))
    if url := report.options.report_url:
        yield Piece("", [link("Open the full report", url)], 1, "link")


def _headline(report: Report, name: str) -> str:
    finding = report.findings[name]
    return f"{_TONE_MARKS[finding.tone]} {prose(finding.headline, 1000)}"


def _gates_and_warnings(report: Report) -> Iterator[Piece]:
    rows = []
    for gate in report.gates:
        result = f"{_TONE_MARKS[GATE_TONES[gate.exit_code]]} {GATE_WORDS[gate.exit_code]}"
        rows.append((code(gate.name), result, prose(gate.reason)))
    if rows:
        yield table(("Gate", "Result", "Why"), rows, len(rows), "gate")
    titles = {"Doubt": "Doubts about the evidence", "Accepted": "Accepted doubts"}
    for kind in ("Doubt", "Accepted", "Warning"):
        if own := [warning for warning in report.warnings if report.kind_of(warning) == kind]:
            yield Piece(f"**{titles.get(kind, 'Warnings')}**")
            yield bullets([f"{prose(w.message)} ({code(w.code)})" for w in own], "warning")


def _drawn(block: Block, url: str | None) -> Iterator[Piece]:
    match block:
        case Paragraph():
            yield Piece("", [_text(block.text, url)], 1, "paragraph")
        case Stats():
            yield Piece(" · ".join(f"**{s.value:,}** {prose(s.label)}" for s in block.items))
        case Bar():
            yield Piece(" · ".join(f"{prose(p.label)} **{p.size:,}**" for p in block.parts))
        case Table():
            if block.heading:
                yield Piece(f"**{prose(block.heading, 300)}**")
            titles = [prose(column_of(column).title, 80) for column in block.columns]
            rows = ([_text(cell, url) for cell in row] for row in block.rows)
            yield table(titles, rows, block.total, block.noun)
        case IntervalChart():
            yield from _drawn(block.as_table(), url)
        case RowList():
            yield from _drawn(block.worst, url) if block.worst else ()
        case Folds():
            for title, inner in block.items.items():
                yield Piece(f"**{prose(title, 200)}**")
                yield from (piece for each in inner for piece in _drawn(each, url))
        case _:
            raise TypeError(f"the summary cannot draw {block!r}")


def _text(text: Text, url: str | None) -> str:
    found = spans(text)
    return " ".join(_span(span, url, alone=len(found) == 1) for span in found)


def _span(span: Span, url: str | None, alone: bool) -> str:
    if span.style in ("name", "code"):
        drawn = code(span.text, 120 if span.style == "name" else 1000)
    elif span.style in ("strong", "badge"):
        drawn = f"**{prose(span.text)}**"
    elif span.style == "detail":
        drawn = prose(span.text) if span.text.endswith(".") else f"({prose(span.text)})"
        drawn = f"<sub>{prose(span.text)}</sub>" if alone else drawn
    else:
        drawn = prose(span.text)
    if span.link and url:
        drawn = link(drawn, naming.address(span.link, url))
    return f"{_TONE_MARKS[span.tone]} {drawn}" if span.tone and span.style == "badge" else drawn
