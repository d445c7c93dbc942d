"""Columns that are spelled out: a header, a path, `a+b`, `a|b`, or one that no table has."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from evalarc_report.readers.files import paths
from evalarc_report.readers.files.block import TableChunk, cell_text
from evalarc_report.readers.text_ids import TextIds

ROW, FILE, ORDER = "#row", "#file", "#order"
"""Columns that no table has: a row's number, its file's name, and a pair's second showing."""

_SHORTENED = re.compile(r"#short\((.+)\)")


def with_named_columns(
    blocks: Iterable[TableChunk], names: Collection[str]
) -> Iterator[TableChunk]:
    """The blocks, with one more column for each name that is no header but leads to values."""
    found: set[str] = set()
    for block in blocks:
        added = {}
        for name in names:
            if paths.find(block.header, name) is None:
                cells = cells_of(block, name)
                if cells is not None or name in found:
                    found.add(name)
                    added[name] = cells or [None] * len(block.rows)
        yield block.with_columns(added) if added else block


def cells_of(block: TableChunk, name: str) -> Sequence[object] | None:
    """Return the cells that a `--column` name stands for, or None if these rows have none.

    Besides a header or a path, it may be `a+b` for both, `a|b` for the first that is filled, or
    `#short(a)` for a long text cut down to an id.
    """
    index = paths.find(block.header, name)
    if index is not None:
        return block.column(index)
    if name in (ROW, ORDER):
        return block.rows
    if name == FILE:
        return [block.source.name] * len(block.rows)
    if (cells := paths.path_column(block, name)) is not None:
        return cells
    if "+" in name:
        parts = [cells_of(block, part) for part in name.split("+")]
        if None in parts:
            return None
        return list(map(_joined, zip(*filter(None, parts), strict=True)))
    if shortened := _SHORTENED.fullmatch(name):
        texts = list(map(cell_text, cells_of(block, shortened[1]) or ()))
        ids = {text: TextIds().of(text) for text in set(texts) if text}
        return [text and ids[text] for text in texts] or None
    if "|" in name:
        present = filter(None, [cells_of(block, part) for part in name.split("|")])
        return list(map(_first_filled, zip(*present, strict=True))) or None
    return None


def parts_of(name: str) -> list[str]:
    """List the columns that a `--column` name is made of, itself first."""
    parts = re.split(r"[+|]", name)
    return [name, *parts, *(match[1] for part in parts if (match := _SHORTENED.fullmatch(part)))]


def _joined(cells: Sequence[object]) -> str | None:
    """A `+` inside a part is escaped, so that different parts never give one id."""
    texts = [cell_text(cell) or "" for cell in cells]
    if not any(texts):
        return None
    return "+".join(text.replace("\\", "\\\\").replace("+", "\\+") for text in texts)


def _first_filled(cells: Sequence[object]) -> object:
    return next((cell for cell in cells if cell_text(cell)), None)
