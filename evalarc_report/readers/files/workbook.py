"""The rows of an `.xlsx` workbook, as text."""

import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from evalarc_report.errors import LimitError, ReportError
from evalarc_report.formatting import listed, quoted
from evalarc_report.readers import archive
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import delimited, paths, shapes
from evalarc_report.readers.files.block import TableChunk, cell_text, header_key
from evalarc_report.readers.files.columns import ID_HEADERS
from evalarc_report.readers.files.header import TITLE_ROWS, header_in, known_cells
from evalarc_report.readers.source import Source

if TYPE_CHECKING:
    from openpyxl import Workbook

_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+[0-9]+:[A-Z]+[0-9]+)["']""")


def recognizes(source: Source) -> bool:
    """Whether the file is a zip that holds a workbook."""
    return "xl/workbook.xml" in archive.member_names(source)


class Sheets(NamedTuple):
    """The sheets that hold the table."""

    titles: list[str]
    header: list[str]
    path: str | None
    """As `--rows` names them; None if there is nothing else in the workbook."""
    left: list[str]
    """The other sheets with rows, unless known names show that the table is not there."""


def sheets(source: Source, known: Collection[str], path: str | None) -> Sheets:
    """Return the sheets that `path` names, or else those that look most like the table."""
    with _opened(source) as book:
        return _sheets(book, source, known, path)


def require_sheet(source: Source, path: str) -> None:
    """Refuse a `--rows` that names none of several sheets."""
    with _opened(source) as book:
        titles = book.sheetnames
    if len(titles) > 1 and path not in titles and paths.wildcard(path) is None:
        fix = f"Correct --rows; the sheets are {listed(map(quoted, titles), 20)}."
        raise source.error("", f"there is no sheet {quoted(path)}", fix)


def blocks(
    source: Source, known: Collection[str], path: str | None, context: Context
) -> Iterator[TableChunk]:
    """Yield the rows. A formula gives its saved value, and a merged cell stands in each row."""
    with _opened(source) as book:
        titles, _, found, left = _sheets(book, source, known, path)
        if left and context.options.rows is None:
            message = (
                f"In {source.name}, read {listed(map(quoted, titles))} and left out the other "
                f"sheets: {listed(map(quoted, left))}. --rows SHEET chooses otherwise."
            )
            context.warn("columns_unused", message)
        for title in titles:
            rows = _filled(_sheet_rows(book, title), _merged_down(book, title), known)
            for block in delimited.blocks_of(rows, source, known, context, False, None):
                named = block._replace(sheet=title) if len(titles) > 1 else block
                column = found != title and paths.wildcard(found or "")
                yield named.with_columns({column: [title] * len(block.rows)}) if column else named


@contextmanager
def _opened(source: Source) -> Iterator["Workbook"]:
    from openpyxl import load_workbook

    with source.open() as stream:
        try:
            with warnings.catch_warnings(action="ignore"):
                book = load_workbook(stream, read_only=True, data_only=True, keep_links=False)
            yield book
        except ReportError:
            raise
        except MemoryError:
            found = "the workbook unpacks to more than fits in the memory available"
            raise LimitError(source.shown, found, "Export it as CSV.") from None
        except Exception as error:  # openpyxl lets through whatever its parsers raise
            found = f"the workbook cannot be read ({type(error).__name__})"
            raise source.error("", found, "Save it again, or export it as CSV.") from error


def _sheets(book: "Workbook", source: Source, known: Collection[str], path: str | None) -> Sheets:
    """Choose the sheets with an id and one more known name, or else the most rows with marks."""
    sizes = {sheet.title: sheet.max_row or 0 for sheet in book.worksheets}
    headers, places = {}, {}
    for title, size in sizes.items():
        with warnings.catch_warnings(action="ignore"):
            top = delimited.top_rows(_sheet_rows(book, title), shapes.SAMPLE, source)[1]
        header, start = header_in(top[:TITLE_ROWS], known)
        rows = [dict(zip(header, row, strict=False)) for row in top[start:] if any(row)]
        count = len(rows) * max(size / shapes.SAMPLE if len(top) == shapes.SAMPLE else 1, 1)
        headers[title], places[title] = header, shapes.weighed(title, rows, count)
    same: dict[tuple[str, ...], list[str]] = {}
    for title in [title for title in sizes if places[title].rows] or list(sizes)[:1]:
        same.setdefault(tuple(map(header_key, headers[title])), []).append(title)
    score = {keys: known_cells(keys, known) for keys in same}
    first = [keys for keys in same if score[keys] == max(score.values())]
    by_name = len(first) == 1 and score[first[0]] > 1
    by_name = by_name and any(key in ID_HEADERS or key.endswith("_id") for key in first[0])
    if path in sizes:
        titles = [path]
    else:
        groups = [same[first[0]]] if by_name else list(same.values())
        joined = [
            shapes.PossibleRows(
                "{sheet}" if len(group) > 1 else group[0],
                sum(places[title].rows for title in group),
                sum(places[title].claim for title in group),
            )
            for group in groups
        ]
        if len(sizes) == 1:
            path = None
        elif paths.wildcard(path or "") is None:
            path = shapes.best(joined, source).path
        titles = groups[joined.index(max(joined, key=lambda place: place.claim))]
    left = [title for title in sizes if places[title].rows and title not in titles and not by_name]
    return Sheets(titles, headers[titles[0]], path, left)


def _sheet_rows(book: "Workbook", title: str) -> Iterator[list[str]]:
    sheet = book[title]
    # Some writers declare a wrong size, which would cut the rows short or pad them without end.
    sheet.reset_dimensions()
    for row in sheet.iter_rows(values_only=True):
        yield [_text(cell) for cell in row]


def _merged_down(book: "Workbook", title: str) -> dict[int, list[tuple[int, int]]]:
    """Return the column index and last row of each merged cell, by its first row.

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
