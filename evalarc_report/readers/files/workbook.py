"""The rows of an `.xlsx` workbook, as text."""

import re
import warnings
from collections.abc import Collection, Generator, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, cast

from evalarc_report.errors import LimitError, ReportError
from evalarc_report.formatting import listed, quoted
from evalarc_report.readers import archive
from evalarc_report.readers.context import Context
from evalarc_report.readers.files.block import cell_text, header_key
from evalarc_report.readers.source import Source

if TYPE_CHECKING:
    from openpyxl import Workbook

_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+[0-9]+:[A-Z]+[0-9]+)["']""")


def recognizes(source: Source) -> bool:
    """Whether the file is a zip that holds a workbook."""
    return "xl/workbook.xml" in archive.member_names(source)


def known_cells(row: Sequence[str], known: Collection[str]) -> int:
    """How many different known headers the row holds."""
    return len({header_key(cell) for cell in row if len(cell) < 200}.intersection(known))


def rows(
    source: Source, known: Collection[str], context: Context | None = None
) -> Generator[list[str], None, None]:
    """The rows of the one sheet that has the known headers. A formula gives its saved value.

    When it is read for a report, with a `context`, a merged cell stands in each of its rows.
    """
    from openpyxl import load_workbook

    with source.open() as stream:
        try:
            with warnings.catch_warnings(action="ignore"):
                book = load_workbook(stream, read_only=True, data_only=True, keep_links=False)
                title = _sheet_with_table(book, source, known)
            merged = _merged_down(book, title) if context else {}
            if context and merged:
                context.corrected("a merged cell stands in each of its rows")
            yield from _filled(_sheet_rows(book, title), merged, known)
        except ReportError:
            raise
        except MemoryError:
            found = "the workbook unpacks to more than fits in the memory available"
            raise LimitError(source.shown, found, "Export it as CSV.") from None
        except Exception as error:  # openpyxl lets through whatever its parsers raise
            found = f"the workbook cannot be read ({type(error).__name__})"
            raise source.error("", found, "Save it again, or export it as CSV.") from error


def _sheet_with_table(book: "Workbook", source: Source, known: Collection[str]) -> str:
    scores = {
        sheet.title: max(
            (known_cells(row, known) for row in islice(_sheet_rows(book, sheet.title), 30)),
            default=0,
        )
        for sheet in book.worksheets
    }
    fitting = [title for title, score in scores.items() if score == max(scores.values())]
    if len(fitting) > 1 and scores[fitting[0]]:
        found = f"the sheets {listed(map(quoted, fitting))} each hold such a table"
        raise source.error("", found, "Save each sheet as its own file, or join them in one.")
    return fitting[0]


def _sheet_rows(book: "Workbook", title: str) -> Iterator[list[str]]:
    sheet = book[title]
    # Some writers declare a wrong size, which would cut the rows short or pad them without end.
    sheet.reset_dimensions()
    for row in sheet.iter_rows(values_only=True):
        yield [_text(cell) for cell in row]


def _merged_down(book: "Workbook", title: str) -> dict[int, list[tuple[int, int]]]:
    """By first row, the column index and last row of each merged cell.

    openpyxl gives these only for a workbook that it holds whole in memory.
    """
    from openpyxl.utils import range_boundaries

    ranges: set[bytes] = set()
    with cast("Any", book[title])._get_source() as xml:
        tail = b""
        while chunk := xml.read(1024**2):
            if b"mergeCell" in (text := tail + chunk):
                ranges.update(_MERGED.findall(text))
            tail = text[-200:]
    merged: dict[int, list[tuple[int, int]]] = {}
    for column, first, _, last in (range_boundaries(each.decode()) for each in ranges):
        if column and first and last and last > first:
            merged.setdefault(first, []).append((column - 1, last))
    return merged


def _filled(
    sheet: Iterator[list[str]], merged: dict[int, list[tuple[int, int]]], known: Collection[str]
) -> Iterator[list[str]]:
    spans: dict[int, tuple[int, str]] = {}
    for number, row in enumerate(sheet, 1):
        for index, (last, text) in spans.items():
            if number <= last:
                row += [""] * (index + 1 - len(row))
                row[index] = text
        for index, last in merged.get(number, ()):
            if index < len(row) and not known_cells(row[index : index + 1], known):
                spans[index] = last, row[index]
        yield row


def _text(cell: object) -> str:
    if cell is None or isinstance(cell, str | int | float):
        return cell_text(cell) or ""
    return str(cell)
