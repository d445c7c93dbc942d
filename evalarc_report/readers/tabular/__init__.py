"""Tables as people save them. Judgments, rulings, decisions and cases all come through here."""

from collections.abc import Collection, Iterator

from evalarc_report.readers import jsondata
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import Source
from evalarc_report.readers.tabular import delimited, records
from evalarc_report.readers.tabular.block import Block, header_key

__all__ = ["Block", "header_key", "peek_header", "read_blocks"]


def peek_header(source: Source, known: Collection[str]) -> list[str]:
    """The column names as `header_key` spells them; empty if the file is no table.

    `known` holds the names to expect, which tell the header from the title rows above it.
    """
    if records.is_json(source):
        names = list(jsondata.top_keys(source))
    elif records.is_parquet(source):
        names = records.parquet_header(source)
    else:
        names = delimited.peek_header(source, known)
    return [header_key(name) for name in names]


def read_blocks(source: Source, known: Collection[str], context: Context) -> Iterator[Block]:
    """The rows, a few thousand at a time. A table with no rows is an error."""
    if not source.head_text.strip():
        raise source.error("", "the file is empty", "Give a file with a header and rows.")
    if records.is_json(source):
        blocks = records.json_blocks(source, context)
    elif records.is_parquet(source):
        blocks = records.parquet_blocks(source)
    else:
        blocks = delimited.blocks(source, known, context)
    empty = True
    for block in blocks:
        empty = False
        yield block
    if empty:
        raise source.error("", "the table has no rows", "Add at least one row under the header.")
