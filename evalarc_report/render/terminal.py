"""Draw the report as a few lines for a person at a terminal."""

from collections.abc import Iterator, Sequence
from itertools import islice

from evalarc_report.formatting import clipped, counted
from evalarc_report.model.blocks import (
    Bar,
    Block,
    IntervalChart,
    Paragraph,
    Stats,
    Table,
    Text,
    column_of,
    spans,
)
from evalarc_report.model.found import how_it_was_read
from evalarc_report.model.report import Report

_MOST_ROWS = 12
_WIDEST_CELL = 44


def lines(report: Report) -> Iterator[str]:
    """Yield the opening answer in full, then what the other sections add, then what was read."""
    if report.provenance == "synthetic":
        yield "SYNTHETIC data"
    for name in report.sections:
        finding, title = report.findings[name], report.parts[name].section.title
        if name != report.lead and not report.has_news(name):
            continue
        yield finding.headline if finding.sums_up else f"{title}: {finding.headline}"
        if name == report.lead or name in report.supplements.baselines:
            yield from (f"  {note}" for note in finding.notes)
        for block in report.blocks(name, "terminal"):
            if finding.sums_up and not _is_a_command(block):
                yield ""
            yield from (f"  {line}".rstrip() for line in _drawn(block))
        if finding.sums_up:
            yield ""
    yield from (f"Met: {gate.name}: {gate.reason}" for gate in report.gates if not gate.exit_code)
    yield from how_it_was_read(report)


def _is_a_command(block: Block) -> bool:
    return isinstance(block, Paragraph) and [span.style for span in spans(block.text)] == ["code"]


def _drawn(block: Block) -> Iterator[str]:
    match block:
        case Paragraph():
            yield " ".join(span.text for span in spans(block.text))
        case Stats():
            yield "; ".join(f"{stat.value:,} {stat.label}" for stat in block.items)
        case Bar():
            yield "; ".join(f"{part.label}: {part.size:,}" for part in block.parts)
        case Table():
            yield from _table(block)
        case IntervalChart():
            yield from _table(block.as_table())
        case _:
            raise TypeError(f"the terminal cannot draw {block!r}")


def _table(table: Table) -> Iterator[str]:
    """Draw a table. Its cells' details follow it, since they would make the columns too wide."""
    titles = [column_of(column).title for column in table.columns]
    rows = list(islice(table.rows, _MOST_ROWS))
    cells = [titles, *([_main(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    if table.heading:
        yield table.heading
    for row in cells:
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
    if more := table.total - len(rows):
        yield f"and {counted(more, f'more {table.noun}')}"
    yield from _details(titles, rows)


def _main(text: Text) -> str:
    words = " ".join(span.text for span in spans(text) if span.style != "detail")
    return clipped(" ".join(words.split()), _WIDEST_CELL)


def _details(titles: Sequence[str], rows: Sequence[Sequence[Text]]) -> Iterator[str]:
    """Yield the cells' details. Of several rows, only those that are marked as bad news."""
    for name, *cells in rows:
        found = []
        for title, cell in zip(titles[1:], cells, strict=True):
            details = " ".join(span.text for span in spans(cell) if span.style == "detail")
            pressing = any(span.tone in ("bad", "warn") for span in spans(cell))
            if details and (pressing or len(rows) == 1):
                if not title.endswith("?"):
                    title += ":"
                found.append(f"  {title} {details}")
        if found:
            yield _main(name)
            yield from found
