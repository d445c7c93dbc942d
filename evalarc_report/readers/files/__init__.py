"""Tables as people save them. Judgments, rulings, decisions and cases all come through here."""

import csv
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice

from evalarc_report import limits
from evalarc_report.errors import LimitError
from evalarc_report.model.options import Options
from evalarc_report.readers import jsondata
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import delimited, header, paths, records, workbook
from evalarc_report.readers.files.block import TableChunk, header_key
from evalarc_report.readers.source import Source

__all__ = ["TableChunk", "header_key", "peek_header", "read_blocks", "rows_found"]


def peek_header(source: Source, known: Collection[str]) -> list[str]:
    """Return the column names as `header_key` spells them; empty if the file is no table.

    `known` holds the names to expect, which tell the header from the title rows above it.
    """
    options = source.options or Options()
    path = options.rows
    if records.is_json(source):
        names = records.json_header(source, path)
    elif records.is_parquet(source):
        names = records.parquet_header(source)
    elif workbook.recognizes(source):
        found = workbook.sheets(source, known, path)
        names = [*found.header, *filter(None, [paths.wildcard(found.path or "")])]
    else:
        names = delimited.peek_header(source, known)
    if path and not records.is_json(source) and paths.key_at(names, paths.steps_of(path), 0):
        names = list(next(read_blocks(source, known, Context(options), path)).header)
    return [header_key(name) for name in names]


def rows_found(source: Source, known: Collection[str]) -> str | None:
    """Return the `--rows` that reads what is found without it; None if the file is its rows."""
    if workbook.recognizes(source):
        return workbook.sheets(source, known, None).path
    return records.path_found(source)


def read_blocks(
    source: Source, known: Collection[str], context: Context, rows: str | None = None
) -> Iterator[TableChunk]:
    """Yield the rows, a few thousand at a time. A table with no rows is an error.

    `rows` stands in for `--rows`. Each path or `a+b` in the options that `known` expects becomes
    a column of that name.
    """
    source.read_with(context.options)
    if not source.head_text.strip():
        raise source.error("", "the file is empty", "Give a file with a header and rows.")
    records.refuse_wrapped_json(source)
    if _has_too_many_rows(source, known):
        found = "it has more rows than the limit of 20 million"
        raise LimitError(source.shown, found, "Split it, and report on the parts.")
    options = context.options
    path = options.rows if rows is None else rows
    if records.is_json(source):
        blocks = records.json_blocks(source, path, context)
    elif records.is_parquet(source):
        blocks = records.parquet_blocks(source)
    elif workbook.recognizes(source):
        blocks = workbook.blocks(source, known, path, context)
    else:
        blocks = delimited.blocks(source, known, context)
    if path and not records.is_json(source):
        blocks = records.inner_blocks(blocks, path, options)
    empty = True
    named = [*options.last_columns.values(), *options.last_label_columns.values()]
    named += [*options.run_columns, *options.by]
    expected = [name for name in dict.fromkeys(named) if name and header_key(name) in known]
    for block in paths.with_named_columns(blocks, expected):
        empty = False
        source.headers.update(name.strip() for name in block.header)
        yield block
    if empty:
        raise source.error("", "the table has no rows", "Add at least one row under the header.")


def _has_too_many_rows(source: Source, known: Collection[str]) -> bool:
    """Whether the file is past the limit. Rows are counted only if its start suggests as many."""
    most = limits.EXPECTED_JUDGMENTS
    if records.is_parquet(source):
        return records.parquet_rows(source) > most
    lines = source.head.count(b"\n") * source.survey.size / len(source.head)
    if lines < 0.8 * most or workbook.recognizes(source):
        return False
    if records.is_json(source) and not jsondata.is_lines(source):
        return False
    jsondata.refuse_long_lines(source)
    with source.open_text() as text:
        if records.is_json(source):
            return _has_more(map(str.strip, text), most)
        rows = delimited.loose_rows(text, source, known)
        return _has_more(map(any, rows), most + header.TITLE_ROWS)


def _has_more(filled: Iterator[object], most: int) -> bool:
    """Whether over `most` rows are filled before a damaged one, or a long run of empty ones."""
    with suppress(csv.Error):
        while most >= 0 and (count := len(list(filter(None, islice(filled, 2048))))):
            most -= count
    return most < 0
