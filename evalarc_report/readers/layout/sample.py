"""The first rows of some tables, from which their layout is decided."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property

from evalarc_report.readers import files
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import TableChunk, paths
from evalarc_report.readers.files.block import cell_text
from evalarc_report.readers.layout.profile import Profile, profiles_of
from evalarc_report.readers.source import Source
from evalarc_report.readers.text_ids import TextIds

ROW, FILE, ORDER = "#row", "#file", "#order"
"""Columns that no table has: a row's number, its file's name, and a pair's second showing."""

_ROWS = 4_000
_BYTES = 4 * 1024**2
_FILES = 200
_SHORTENED = re.compile(r"#short\((.+)\)")


class FirstRows:
    """Rows of one or more files that have the same columns."""

    def __init__(self, blocks: Sequence[TableChunk], rows: str | None, is_whole: bool) -> None:
        self.blocks = blocks
        self.rows = rows
        """The `--rows` path that leads to them."""
        self.is_whole = is_whole
        """The files have no other rows."""
        self.source = blocks[0].source
        self.files = [block.source.shown for block in blocks for _ in block.rows]
        """Each row's file."""
        self._texts: dict[str, list[str | None]] = {}

    @cached_property
    def profiles(self) -> dict[str, Profile]:
        """Every column and path, by name."""
        return profiles_of(self.blocks)

    @property
    def has_several_files(self) -> bool:
        """Whether the rows come from more than one file."""
        return self.files[0] != self.files[-1]

    def has(self, name: str) -> bool:
        """Whether `--column` could name this."""
        return any(cells_of(block, name) is not None for block in self.blocks)

    def cells(self, name: str) -> list[object]:
        """Return a column's cells as they are."""
        found: list[object] = []
        for block in self.blocks:
            found += cells_of(block, name) or [None] * len(block.rows)
        return found

    def texts(self, name: str | None) -> list[str | None]:
        """Return a column's cells as text; None where they are empty, or there is no column."""
        if name is None:
            return [None] * len(self.files)
        if name not in self._texts:
            self._texts[name] = list(map(cell_text, self.cells(name)))
        return self._texts[name]


def sample_of(
    sources: Sequence[Source], known: Collection[str], rows: str | None, context: Context
) -> FirstRows:
    """Read the start of each file. The time does not depend on the files' size."""
    chosen = sources[:_FILES]
    is_whole = len(chosen) == len(sources)
    blocks = []
    for source in chosen:
        taken = 0
        for block in files.read_blocks(source, known, Context(context.options), rows):
            blocks.append(block)
            taken += len(block.rows)
            unpacked = block.read * source.survey.size if block.read < 1 else 0
            if max(taken / _ROWS, unpacked / _BYTES) * len(chosen) >= 1 and block.read < 1:
                is_whole = False
                break
            if taken > _ROWS:
                is_whole = False
                blocks[-1] = block.at(range(_ROWS))
                break
    return FirstRows(blocks, rows, is_whole)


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
