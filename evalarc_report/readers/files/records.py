"""Tables whose rows name their own fields: JSON Lines, a JSON document and Parquet."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice, repeat
from typing import Any, TypeAlias, cast
from weakref import WeakKeyDictionary

from evalarc_report.errors import InputError
from evalarc_report.formatting import listed, quoted
from evalarc_report.model.options import Options
from evalarc_report.readers import jsondata
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import documents, paths, workbook
from evalarc_report.readers.files.block import TableChunk
from evalarc_report.readers.source import Source

_Batch: TypeAlias = tuple[Sequence[int], list[object], float]
"""Row numbers, rows, and the share of the file that has been read."""

_ARRAY_OF_OBJECTS = re.compile(r"\s*+\[\s*+\{")
_BEFORE_JSON = r"\s*+((?:```|//|#).*\n)\s*+(?:\[\s*+)?\{"
_IN_A_STRING = re.compile(r'\s*+"(?:\\[nrt]|[\s\[])*+\{(?:\\[nrt]|\s)*+\\"')
_BARE_VALUES = re.compile(r'\s*+\[\s*+(?:[-+.0-9eE]++|true|false|null|NaN|"(?:[^"\\]|\\.)*+")\s*+,')
_headers: WeakKeyDictionary[Source, dict[str | None, list[str]]] = WeakKeyDictionary()


def is_json(source: Source) -> bool:
    """Whether the text starts as an object or an array does, or as a string that holds one."""
    start = source.head_text.lstrip()
    if _IN_A_STRING.match(start) or _BARE_VALUES.match(start):
        return True
    return start[:1] == "{" or (start[:1] == "[" and start[1:].lstrip()[:1] in ("{", "[", "]", ""))


def refuse_wrapped_json(source: Source) -> None:
    """Refuse JSON under a comment or in a Markdown fence, which would be taken for CSV."""
    if wrapped := re.match(_BEFORE_JSON, source.head_text):
        found = f"{quoted(wrapped.group(1).strip())} stands before the JSON"
        raise source.error("", found, "Remove comments and Markdown fences; JSON has neither.")


def is_parquet(source: Source) -> bool:
    """Whether the file starts as Parquet does."""
    return source.head.startswith(b"PAR1")


def json_header(source: Source, path: str | None) -> list[str]:
    """List the keys of the first rows, or the document's own where no table can be found in it."""
    headers = _headers.setdefault(source, {})
    if path not in headers:
        headers[path] = sorted(jsondata.top_keys(source))
        if path is not None or not _is_plain_rows(source):
            with suppress(InputError):
                _, rows, _ = next(_json_batches(source, path, None), ((), [], 0))
                first = [row for row in rows[:50] if isinstance(row, dict)]
                headers[path] = list(dict.fromkeys(chain.from_iterable(first)))
    return headers[path]


def require_rows(source: Source) -> None:
    """Refuse JSON or a workbook in which `--rows` leads nowhere. Rulings are not held to it."""
    if source.options is None or (path := source.options.rows) is None:
        return
    if workbook.recognizes(source):
        workbook.require_sheet(source, path)
    if not is_json(source):
        return
    if jsondata.has_several_lines(source):
        value: object = next(jsondata.line_batches(source))[1]
    else:
        value = _document(source)
    if not documents.rows_at([value], path, source.options)[0]:
        lists = listed(map(quoted, documents.lists_in(value)))
        found = f"there are no rows at {quoted(path)}"
        raise source.error("", found, f"Correct --rows; the lists of objects are: {lists}.")


def path_found(source: Source) -> str | None:
    """Return where the rows of a JSON document lie; None if the file is plainly its rows."""
    if not is_json(source) or _is_plain_rows(source):
        return None
    return documents.table_in(_document(source), source, None).path or None


def holds_its_table_inside(source: Source) -> bool:
    """Whether the rows had to be looked for, as in a summary that repeats some results."""
    return (source.options or Options()).rows is None and path_found(source) is not None


def _document(source: Source) -> object:
    value = jsondata.load(source)
    return jsondata.parse(value.encode(), source) if isinstance(value, str) else value


def _is_plain_rows(source: Source) -> bool:
    return bool(_ARRAY_OF_OBJECTS.match(source.head_text)) or jsondata.has_several_lines(source)


def _json_batches(source: Source, path: str | None, context: Context | None) -> Iterator[_Batch]:
    options = source.options or Options()
    if jsondata.has_several_lines(source):
        batches = jsondata.line_batches(source)
        return batches if path is None else _inner_rows(batches, path, options)
    value = _document(source)
    table = documents.table_in(value, source, path)
    if table.path and context and (path is None or options.rows is not None):
        message = f"Read the rows at {quoted(table.path)}. --rows chooses otherwise."
        context.warn("columns_matched", message)
    found = table.path or (path if options.rows is None else None)
    if found and context and (failures := documents.failures_beside(value, found, options)):
        message = (
            f"{source.name} lists errors at {listed(map(quoted, failures))}, which were not "
            "read. If they are the judge's failures, move them among the rows so that they count."
        )
        context.warn("columns_unused", message)
    return iter([(range(1, len(table.rows) + 1), table.rows, 1.0)] if table.rows else [])


def _inner_rows(batches: Iterable[_Batch], path: str, options: Options) -> Iterator[_Batch]:
    """Yield the rows at `path` in each line. A line with none is a row, so no case is lost."""
    for numbers, lines, read in batches:
        inner = documents.rows_at(lines, path, options, are_lines=True)
        found = [rows or [line] for rows, line in zip(inner, lines, strict=True)]
        repeated = [n for n, rows in zip(numbers, found, strict=True) for _ in rows]
        yield repeated, list(chain.from_iterable(found)), read


def inner_blocks(blocks: Iterator[TableChunk], path: str, options: Options) -> Iterator[TableChunk]:
    """Yield the rows at `path` inside a sheet's cells, or its own if no column starts the path."""
    for first in islice(blocks, 1):
        if paths.key_at(first.header, paths.steps_of(path), 0) is None:
            yield from chain([first], blocks)
            return
        outer = ((b.rows, [row for _, row in b.records()], b.read) for b in chain([first], blocks))
        for block in _blocks(first.source, _inner_rows(cast("Any", outer), path, options)):
            yield block._replace(decimal_comma=first.decimal_comma)


def json_blocks(source: Source, path: str | None, context: Context) -> Iterator[TableChunk]:
    """Yield the rows of JSON Lines or of a document, which are numbered from 1."""
    context.mention_encoding(source)
    return _blocks(source, _json_batches(source, path, context))


def _blocks(source: Source, batches: Iterator[_Batch]) -> Iterator[TableChunk]:
    header: dict[str, None] = {}
    for numbers, values, read in batches:
        if set(map(type, values)) != {dict}:
            offset = next(i for i, value in enumerate(values) if not isinstance(value, dict))
            found = f"found {quoted(values[offset])} where a row belongs"
            raise source.error(numbers[offset], found, "Write each row as a JSON object.")
        rows = cast("list[dict[str, object]]", values)
        if not set().union(*rows) <= header.keys():
            header.update(dict.fromkeys(chain.from_iterable(rows)))
        names = list(header)
        column = partial(_json_column, names, rows)
        yield TableChunk(source, names, numbers, column, read=read, found_words={})


def _json_column(header: list[str], rows: list[dict[str, object]], index: int) -> list[object]:
    return list(map(dict.get, rows, repeat(header[index])))


def parquet_header(source: Source) -> list[str]:
    """List the column names of a Parquet file."""
    with _parquet(source) as file:
        return list(file.schema_arrow.names)


def parquet_rows(source: Source) -> int:
    """Return the number of rows that a Parquet file declares."""
    with _parquet(source) as file:
        return int(file.metadata.num_rows)


def parquet_blocks(source: Source) -> Iterator[TableChunk]:
    """Yield the rows of a Parquet file, numbered from 1."""
    with _parquet(source) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        source.refuse_unpacking_to(sum(group.total_byte_size for group in groups))
        done = 0
        for batch in file.iter_batches(batch_size=2048):
            columns = list(map(_cells, batch.columns))
            numbers = range(done + 1, done + batch.num_rows + 1)
            done += batch.num_rows
            read = done / file.metadata.num_rows
            yield TableChunk(source, batch.schema.names, numbers, columns.__getitem__, read=read)


def _cells(column: Any) -> list[object]:
    # Widened directly, a float32's 0.7 would fall just short of a gate of 0.7.
    if column.type == "float32":
        column = column.cast("string").cast("float64")
    return list(column.to_pylist())


@contextmanager
def _parquet(source: Source) -> Iterator[Any]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        fix = "Install the extra `evalarc-report[parquet]`, or `pip install pyarrow`."
        raise source.error("", "reading Parquet needs pyarrow", fix) from None
    with source.open() as stream:
        try:
            yield pyarrow.parquet.ParquetFile(stream)
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
            found = f"the Parquet file cannot be read ({error})"
            raise source.error("", found, "Save it again.") from error
