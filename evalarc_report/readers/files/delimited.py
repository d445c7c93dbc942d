"""Tables that are rows of cells under a header: CSV, TSV and the sheets of a workbook."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, dropwhile, islice
from typing import IO

from evalarc_report import limits
from evalarc_report.errors import InputError, LimitError
from evalarc_report.formatting import counted, listed, quoted
from evalarc_report.model.judgment import place
from evalarc_report.readers import jsondata
from evalarc_report.readers.context import Context
from evalarc_report.readers.files.block import TableChunk, header_key
from evalarc_report.readers.files.header import TITLE_ROWS, header_in, known_cells
from evalarc_report.readers.source import Source

_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*(\r\n|\r|\n)', re.IGNORECASE)
_UNTICKED = frozenset({"FALSE", "False", "false", "FALSCH", "FAUX", "FALSO", "☐"})
_ROWS_AT_ONCE = 512


def peek_header(source: Source, known: Collection[str]) -> list[str]:
    """Return the header row, or nothing if the file is not a table."""
    if "\0" in source.head_text[:200].partition("\n")[0]:
        return []
    return _sniff(source, known)[1]


def blocks(source: Source, known: Collection[str], context: Context) -> Iterator[TableChunk]:
    """Yield the rows under the header, less the empty ones."""
    jsondata.refuse_long_lines(source)
    delimiter = _sniff(source, known)[0]
    context.mention_encoding(source)
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_BYTES))
    with source.open_text() as text:
        lines: Iterator[str] = text
        if _SEP_LINE.match(source.head_text):
            lines = chain(["\n"], islice(text, 1, None))
        rows = _tab_rows(lines, source) if delimiter == "\t" else _reader(lines, delimiter, True)
        yield from blocks_of(rows, source, known, context, delimiter == ";", text)


def loose_rows(text: IO[str], source: Source, known: Collection[str]) -> Iterator[list[str]]:
    """Split every row of a delimited file, unchecked, for counting."""
    return _reader(text, _sniff(source, known)[0], strict=False)


def _reader(lines: Iterable[str], delimiter: str, strict: bool) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _tab_rows(lines: Iterator[str], source: Source) -> Iterator[list[str]]:
    """Split TSV. Only at the first quotation mark must the whole file show whether it quotes."""
    for line in lines:
        if '"' not in line:
            yield _tab_separated(line)
        elif _has_a_row_a_line(source):
            yield from map(_tab_separated, chain([line], lines))
        else:
            yield from _reader(chain([line], lines), "\t", strict=True)


def _has_a_row_a_line(source: Source) -> bool:
    """Whether every line has the same number of tabs, so that no cell can span two."""
    with source.open_text() as text:
        counts = (line.count("\t") for line in text if not line.isspace())
        first = next(counts, 0)
        return first > 0 and all(count == first for count in counts)


def _tab_separated(line: str) -> list[str]:
    """Split one line. Much TSV is not quoted, and then a quotation mark is part of the text."""
    if '"' in line:
        with suppress(csv.Error):
            return next(_reader([line], "\t", strict=True))
    return line.rstrip("\r\n").split("\t")


def _sniff(source: Source, known: Collection[str]) -> tuple[str, list[str]]:
    """Find the delimiter that shows the most known headers or even rows, and the header."""
    head = source.head_text.lstrip("\r\n")[:65536]
    declared = _SEP_LINE.match(head)
    delimiters = ",;\t|"
    if declared and declared.group(1) not in '" ':
        head, delimiters = head[declared.end() :], declared.group(1)
    options = []
    for delimiter in delimiters:
        lines = io.StringIO(head, newline="")
        rows = dropwhile(_is_empty, _reader(lines, delimiter, strict=False))
        top = list(islice(rows, TITLE_ROWS))
        header = header_in(top, known)[0]
        names, widths = known_cells(header, known), [len(row) for row in top if row]
        # A Markdown table or a list inside one cell may split into many cells, but unevenly.
        even = len(header) > 1 and 2 * widths.count(len(header)) > len(widths)
        options.append(((names if names > 1 else 0, even, names, len(header)), delimiter, header))
    return max(options, key=lambda option: option[0])[1:]


def _is_empty(row: list[str]) -> bool:
    return not "".join(row).strip()


def top_rows(rows: Iterator[list[str]], count: int, source: Source) -> tuple[int, list[list[str]]]:
    """Return the number of the first row that is not empty, and `count` rows from there."""
    first = 1
    while (top := _take(rows, 1, first, source)) and _is_empty(top[0]):
        first += 1
        jsondata.refuse_empty_rows(source, 0, first)
    return first, top + _take(rows, count - 1, first + 1, source)


def blocks_of(
    rows: Iterator[list[str]],
    source: Source,
    known: Collection[str],
    context: Context,
    decimal_comma: bool,
    text: IO[str] | None,
) -> Iterator[TableChunk]:
    """Yield the rows under the header, less the empty ones. A workbook has no `text`."""
    first, top = top_rows(rows, TITLE_ROWS, source)
    if not top:
        return
    header, start = header_in(top, known)
    batch, first = top[start:], first + start
    short: list[int] = []
    filled, read = first - 1, 0.0
    longest = source.survey.longest_line if text else 0
    at_once = min(_ROWS_AT_ONCE, limits.LINE_BYTES // (longest + 1) + 1)
    while True:
        numbers, kept = _tidied(batch, first, header, source, short)
        jsondata.refuse_empty_rows(source, filled, numbers[0] if kept else first + len(batch))
        if kept:
            filled = numbers[-1]
            if isinstance(text, io.TextIOWrapper):
                read = text.buffer.tell() / source.survey.size
            columns = list(zip(*kept, strict=True))
            yield TableChunk(source, header, numbers, columns.__getitem__, decimal_comma, read, {})
        first += len(batch)
        batch = _take(rows, at_once, first, source)
        if not batch:
            break
    if short and text is not None:
        message = (
            f"{source.name} has {counted(len(short), 'row')} with fewer cells than its header "
            f"(row {listed(map(str, short))}). The cells left off were read as empty."
        )
        context.warn("short_rows", message)


def _take(rows: Iterator[list[str]], count: int, first: int, source: Source) -> list[list[str]]:
    batch: list[list[str]] = []
    try:
        batch.extend(islice(rows, count))
    except csv.Error as error:
        raise _unsplittable(place(source.shown, first + len(batch)), str(error)) from None
    except MemoryError:
        where = place(source.shown, first + len(batch))
        found = "the rows up to this one do not fit in the memory available"
        raise LimitError(where, found, "Remove the columns that are not needed.") from None
    return batch


def _unsplittable(where: str, reason: str) -> InputError:
    if "field limit" in reason:
        found = "a cell is longer than the limit of 10 MB in one text field"
        return LimitError(where, found, "Shorten it, or close its quotation marks.")
    if "end of data" in reason:
        found = "a quoted cell never ends"
        return InputError(where, found, "The file is truncated, or a quotation mark is missing.")
    fix = 'Put quotation marks around the whole cell, and double those inside it ("").'
    return InputError(where, f"text follows a cell's closing quotation mark ({reason})", fix)


def _tidied(
    batch: list[list[str]], first: int, header: list[str], source: Source, short: list[int]
) -> tuple[Sequence[int], list[list[str]]]:
    """Return the rows that hold data, each as wide as the header, with their numbers."""
    width = len(header)
    if set(map(len, batch)) == {width}:
        leading = {row[0].strip("\ufeff \t\xa0") for row in batch}
        if leading.isdisjoint(("", header[0].strip(), *_UNTICKED)):
            return range(first, first + len(batch)), batch
    keys = [header_key(name) for name in header]
    named = max((index + 1 for index, key in enumerate(keys) if key), default=0)
    numbers, kept = [], []
    for number, row in enumerate(batch, first):
        # Files joined end to end repeat the header.
        repeats_header = row and header_key(row[0][:99]) == keys[0] and row[1:] == header[1:]
        if repeats_header or _is_filler(row):
            continue
        if extra := "".join(row[width:]).strip():
            found = f"the row has {len(row)} cells under {width} headers (extra: {quoted(extra)})"
            raise source.error(number, found, "Quote any cell that holds the separator.")
        if len(row) < named:
            short.append(number)
        numbers.append(number)
        kept.append(row[:width] + [""] * (width - len(row)))
    return numbers, kept


def _is_filler(row: list[str]) -> bool:
    """Whether a row is empty, a Markdown fence or rule, or only the FALSE of unticked boxes."""
    text = "".join(row).strip()
    if text in ("", "```") or ("---" in text and not text.strip("-: ")):
        return True
    return len(row) > 1 and all(not cell or cell.strip() in _UNTICKED for cell in row)
