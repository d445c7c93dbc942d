"""Write `summary.md`, a pull request comment that fits a budget and keeps imported text as text.

GitHub and GitLab look for mentions, references and emoji after they have parsed the Markdown, so
a backslash does not stop those. They leave code spans alone, so code spans are the only quoting.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple
from urllib.parse import quote

from markupsafe import escape

from evalarc_report.formatting import clipped, counted, printable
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
from evalarc_report.model.options import flags
from evalarc_report.model.report import GATE_TONES, GATE_WORDS, Report

# GitHub takes 65,536 characters in a comment. The rest is for what a workflow appends.
BUDGET_BYTES = 62_000

TONE_MARKS: dict[Tone, str] = {"good": "✅", "warn": "⚠️", "bad": "❌"}
_CAUTION = "A missing judgment is not a reject, and agreement is not accuracy."
_LINE_BREAKS = str.maketrans({"\n": r"\n", "\t": r"\t", "\u2028": r"\u2028", "\u2029": r"\u2029"})
_ORDINARY = re.compile(r"([+-](?=\d))?[^\W_]+([.,'/_-][^\W_]+)*%?")
# Ordinary in shape, but linked all the same: a web address, a tracker's key, a commit.
_LINKED = re.compile(r"(?i:www\.|gh-\d|\b[0-9a-f]{7,}\b)|\b[A-Z][A-Z0-9_]+-\d")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
_OPENING, _CLOSING = "('\"", ")'\".,;:…?"
_NUMBER = re.compile(r"\d+(\.\d+)?")
_ROWS_IN_VIEW, _WORST_ROWS_IN_VIEW = 10, 3
_BLOCK_OVERHEAD = 200
"""Room for a block's fold and for the line that counts its dropped rows."""


class Passage(NamedTuple):
    """A head that is always written, and rows that are written while there is room."""

    head: str
    rows: Iterable[str] = ()
    total: int = 0
    noun: str = "line"
    unfolded: int | None = None
    """Rows past this many go behind a disclosure, under the head once more."""


def summary(report: Report) -> str:
    """Return the summary, within `BUDGET_BYTES`. Only whole rows are dropped, and those counted.

    The opening section is in view, and each of the others is folded under its title.
    """
    url = report.options.report_url
    pieces = [*_opening(report), _notes(report, report.lead)]
    notices = _gates_and_warnings(report)
    for block in report.blocks(report.lead, "summary"):
        if isinstance(block, RowList | Folds):
            pieces += notices  # They go above the first thing that may be long.
        pieces += _drawn(block, url)
    pieces += notices
    for name in report.sections[1:]:
        pieces += _other_section(report, name)
    read = [prose(line, 600) for line in how_it_was_read(report)]
    if report.any_grid is not None:
        read.append(_CAUTION)
    pieces += _folded("What was read", [Passage(" ".join(read))])
    return document(pieces, BUDGET_BYTES)


def marker(title: str) -> str:
    """Return the hidden line by which a workflow finds its earlier comment on the same report."""
    key = hashlib.sha256(title.encode(errors="backslashreplace")).hexdigest()[:16]
    return f"<!-- evalarc-report:{key} -->"


def _opening(report: Report) -> Iterator[Passage]:
    yield Passage(f"{marker(report.title)}\n### {_headline(report, report.lead)}")
    parts = [prose(report.title, 200)]
    if report.provenance == "synthetic":
        parts.append("**SYNTHETIC** data")
    yield Passage(" · ".join(parts))
    if url := report.options.report_url:
        yield Passage("", [link("Open the full report", url)], 1, "link")


def _notes(report: Report, name: str) -> Passage:
    return bullets([prose(note) for note in report.findings[name].notes], "note")


def _other_section(report: Report, name: str) -> Iterator[Passage]:
    """Fold a section. Its headline stays in view if the opening has not already said as much."""
    title = report.parts[name].section.title
    heading = Passage(f"### {prose(title)}\n\n{_headline(report, name)}")
    inner = [_notes(report, name)]
    for block in report.blocks(name, "summary"):
        inner += _drawn(block, report.options.report_url, is_folded=True)
    if report.has_news(name):
        yield heading
        yield from _folded("Details", inner)
    else:
        yield from _folded(title, [heading, *inner])


def _folded(title: str, inner: Sequence[Passage]) -> Iterator[Passage]:
    """Put passages behind one disclosure. The title is HTML, so it must not be imported text."""
    if any(each.head or each.total for each in inner):
        yield Passage(f"<details><summary>{escape(title)}</summary>")
        yield from (each._replace(unfolded=None) for each in inner)
        yield Passage("</details>")


def _headline(report: Report, name: str) -> str:
    finding = report.findings[name]
    return f"{TONE_MARKS[finding.tone]} {prose(finding.headline, 1000)}"


def _gates_and_warnings(report: Report) -> Iterator[Passage]:
    rows = []
    for gate in report.gates:
        result = f"{TONE_MARKS[GATE_TONES[gate.exit_code]]} {GATE_WORDS[gate.exit_code]}"
        rows.append((code(gate.name), result, prose(gate.reason)))
    if rows:
        yield table(("Gate", "Result", "Why"), rows, len(rows), "gate")
    titles = {"Doubt": "Doubts about the evidence", "Accepted": "Accepted doubts"}
    for kind in ("Doubt", "Accepted", "Warning"):
        if own := [warning for warning in report.warnings if report.kind_of(warning) == kind]:
            yield Passage(f"**{titles.get(kind, 'Warnings')}**")
            yield bullets([f"{prose(w.message)} ({code(w.code)})" for w in own], "warning")


def _drawn(block: Block, url: str | None, is_folded: bool = False) -> Iterator[Passage]:
    match block:
        case Paragraph():
            yield Passage("", [_text(block.text, url)], 1, "paragraph")
        case Stats():
            yield Passage(" · ".join(f"**{s.value:,}** {prose(s.label)}" for s in block.items))
        case Bar():
            yield Passage(" · ".join(f"{prose(p.label)} **{p.size:,}**" for p in block.parts))
        case Table():
            if block.heading:
                yield Passage(f"**{prose(block.heading, 300)}**")
            titles = [prose(column_of(column).title, 80) for column in block.columns]
            rows = ([_text(cell, url) for cell in row] for row in block.rows)
            yield table(titles, rows, block.total, block.noun)
        case IntervalChart():
            yield from _drawn(block.as_table(), url)
        case RowList():
            if block.worst:
                for each in _drawn(block.worst(), url):
                    yield each._replace(unfolded=_WORST_ROWS_IN_VIEW)
        case Folds():
            for title, inner in block.items.items():
                pieces = [piece for each in inner for piece in _drawn(each, url, is_folded=True)]
                if is_folded or prose(title, 200) != title:
                    yield from (Passage(f"**{prose(title, 200)}**"), *pieces)
                else:
                    yield from _folded(title, pieces)
        case _:
            raise TypeError(f"the summary cannot draw {block!r}")


def _text(text: Text, url: str | None) -> str:
    found = spans(text)
    return " ".join(_span(span, url, alone=len(found) == 1) for span in found)


def _span(span: Span, url: str | None, alone: bool) -> str:
    if span.style == "name":
        drawn = code(span.text)
    elif span.style == "code":
        drawn = code(span.text, 1000)
    elif span.style in ("strong", "badge"):
        drawn = f"**{prose(span.text)}**"
    elif span.style == "detail" and alone:
        drawn = f"<sub>{prose(span.text)}</sub>"
    elif span.style == "detail" and not span.text.endswith("."):
        drawn = f"({prose(span.text)})"
    else:
        drawn = prose(span.text)
    if span.link and url:
        drawn = link(drawn, naming.address(span.link, url))
    if span.tone and span.style == "badge":
        drawn = f"{TONE_MARKS[span.tone]} {drawn}"
    return drawn


def code(text: str, length: int = 120) -> str:
    """Quote the text as a code span on one line, cut to `length` characters."""
    text = clipped(printable(text[: length + 1]).translate(_LINE_BREAKS), length) or " "
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    if text.strip(" ") and {text[0], text[-1]} & {"`", " "}:
        text = f" {text} "
    return f"{fence}{text}{fence}"


def prose(text: str, length: int = 2000) -> str:
    """Put a sentence on one line, with each word that a host could act on in a code span."""
    words = clipped(" ".join(printable(text).split()), length).split(" ")
    return _LIST_NUMBER.sub(r"\1\\\2", " ".join(map(_word, _flags_with_values(words))))


def _flags_with_values(words: Sequence[str]) -> list[str]:
    """Make one word of a flag and its value, where that is a number or one of its choices."""
    joined: list[str] = []
    for word in words:
        choices = _choices().get(joined[-1].lstrip(_OPENING)) if joined else None
        value = word.rstrip(_CLOSING)
        if choices is not None and (value in choices or _NUMBER.fullmatch(value)):
            joined[-1] += f" {word}"
        else:
            joined.append(word)
    return joined


@cache
def _choices() -> dict[str, list[str]]:
    """Return each flag that takes a value, with the words that its usage offers."""
    return {flag.spellings[0]: flag.metavar.split("|") for _, flag in flags() if flag.metavar}


def link(label: str, url: str) -> str:
    """Make a link. The label is Markdown already."""
    return f"[{label}]({quote(url, safe='%/:=&?~#+!,@[]', errors='replace')})"


def bullets(items: Sequence[str], noun: str) -> Passage:
    """Make a list of items that are Markdown already."""
    return Passage("", [f"- {item}" for item in items], len(items), noun)


def table(columns: Sequence[str], rows: Iterable[Sequence[str]], total: int, noun: str) -> Passage:
    """Make a table of cells that are Markdown already. Rows are made only as far as they fit."""
    head = f"{_row(columns)}\n{'|---' * len(columns)}|"
    return Passage(head, map(_row, rows), total, noun, _ROWS_IN_VIEW)


def document(blocks: Sequence[Passage], budget: int) -> str:
    """Join the blocks in at most `budget` bytes, which their heads alone must not exceed.

    The blocks take turns to add a row, so a long table never crowds out a short list.
    """
    room = budget
    for block in blocks:
        if block.total:
            room -= 2 * _size(block.head) + _BLOCK_OVERHEAD
        else:
            room -= _size(block.head) + 1
    kept: list[list[str]] = [[] for _ in blocks]
    waiting = [(iter(block.rows), rows) for block, rows in zip(blocks, kept, strict=True)]
    while waiting:
        source, rows = waiting.pop(0)
        row = next(source, None)
        if row is not None and _size(row) <= room:
            room -= _size(row)
            rows.append(row)
            waiting.append((source, rows))
    return "\n\n".join(filter(None, map(_written, blocks, kept))) + "\n"


def _word(word: str) -> str:
    opened = word.lstrip(_OPENING)
    core = opened.rstrip(_CLOSING)
    if not core or (_ORDINARY.fullmatch(core) and not _LINKED.search(word)):
        return word
    return word.removesuffix(opened) + code(core, len(core)) + opened[len(core) :]


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _size(line: str) -> int:
    return len(line.encode()) + 1


def _written(block: Passage, rows: Sequence[str]) -> str:
    shown = rows[: block.unfolded]
    parts = ["\n".join(filter(None, [block.head, *shown]))]
    if folded := rows[len(shown) :]:
        label = counted(len(folded), f"more {block.noun}")
        parts += f"<details><summary>{label}</summary>", "\n".join([block.head, *folded])
        parts.append("</details>")
    if dropped := block.total - len(rows):
        parts.append(f"Left out for length: {dropped:,} of {counted(block.total, block.noun)}.")
    return "\n\n".join(filter(None, parts))
