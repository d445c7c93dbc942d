"""Some rows of a table, held by column."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, cast

from evalarc_report.errors import InputError
from evalarc_report.formatting import quoted
from evalarc_report.readers.jsondata import as_text
from evalarc_report.readers.source import Source

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])|(?<=[a-z])(?=ID$)|[\s_-]+")


@lru_cache(maxsize=4096)
def header_key(name: str) -> str:
    """Spell a header one way: `Case ID`, `case-id` and `caseId` are all `case_id`."""
    return _WORD_BREAK.sub("_", name.strip(" \t\r\n\ufeff\u200b\xa0")).casefold()


class TableChunk(NamedTuple):
    """Consecutive rows. Cells are text in a delimited file, and any JSON value elsewhere."""

    source: Source
    header: Sequence[str]
    """As written. In JSON, every key seen so far, since rows may leave keys out."""
    rows: Sequence[int]
    """Each row's number, counted as a spreadsheet or an editor does."""
    column: Callable[[int], Sequence[object]]
    """The cells under the header at this index."""
    decimal_comma: bool = False
    """Semicolons separate the cells, so a comma inside a number is its decimal point."""
    read: float = 0
    """The share of the file that has been read, where that is known."""
    found_words: dict[int, list[str]] | None = None
    """Room for `words` to keep its answers, since several checks ask about one column."""
    sheet: str = ""
    """The sheet's title, where the rows come from several sheets."""

    def texts(self, index: int | None) -> Sequence[str | None]:
        """Return a column as text without the spaces around it; None where empty or not there."""
        if index is None:
            return [None] * len(self.rows)
        cells = self.column(index)
        try:
            texts: Sequence[str | None] = list(map(str.strip, cast("Sequence[str]", cells)))
        except TypeError:
            texts = list(map(cell_text, cells))
        return texts if all(texts) else [text or None for text in texts]

    def sparse_texts(self, index: int | None) -> Sequence[str | None]:
        """Do as `texts` does, but quickly on JSON in which some rows leave the text out."""
        if index is None:
            return self.texts(None)
        return [
            c.strip() or None if type(c) is str else c if c is None else cell_text(c)
            for c in self.column(index)
        ]

    def words(self, index: int) -> list[str]:
        """List the distinct cells that are text, as written, with lists and objects as JSON."""
        found = {} if self.found_words is None else self.found_words
        if index not in found:
            try:
                distinct: Iterable[object] = set(self.column(index))
            except TypeError:
                distinct = set(self.texts(index))
            found[index] = [cell for cell in distinct if isinstance(cell, str)]
        return found[index]

    def required_texts(self, index: int) -> Sequence[str]:
        """Do as `texts` does, but refuse an empty cell."""
        texts = self.texts(index)
        if not all(texts):
            found = f"{self.header[index].strip()} is empty"
            fix = "Fill it in, or remove the row."
            if 0 < texts.count(None) < len(texts) <= 2 * texts.count(None):
                fix += " A CSV loses merged cells; give the .xlsx, where they are read."
            raise self.error(texts.index(None), found, fix)
        return cast("Sequence[str]", texts)

    def with_columns(self, added: Mapping[str, Sequence[object]]) -> "TableChunk":
        """Return the same rows with these columns at the end."""
        width, more = len(self.header), list(added.values())

        def column(index: int) -> Sequence[object]:
            return self.column(index) if index < width else more[index - width]

        return self._replace(header=[*self.header, *added], column=column)

    def at(self, offsets: Sequence[int]) -> "TableChunk":
        """Return the rows at these offsets, which may repeat."""

        def column(index: int) -> Sequence[object]:
            return list(map(self.column(index).__getitem__, offsets))

        rows = [self.rows[offset] for offset in offsets]
        return self._replace(rows=rows, column=column, found_words={})

    def records(self) -> Iterator[tuple[int, dict[str, object]]]:
        """Yield each row's number, and its cells by header as written."""
        columns = [self.column(index) for index in range(len(self.header))]
        for row, *cells in zip(self.rows, *columns, strict=True):
            yield row, dict(zip(self.header, cells, strict=True))

    def error(self, offset: int, found: str, fix: str) -> InputError:
        """Make an error at the block's row with this offset."""
        where = f" in the sheet {quoted(self.sheet)}" if self.sheet else ""
        return self.source.error(self.rows[offset], found + where, fix)


def cell_text(cell: object) -> str | None:
    """Write any cell as text. A whole number has no `.0`, which data frames add to ids."""
    if isinstance(cell, float):
        if math.isnan(cell):
            return None
        return str(int(cell)) if cell.is_integer() else repr(cell)
    text = as_text(cell)
    return (text.strip() or None) if text else None
