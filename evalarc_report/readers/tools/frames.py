"""Data frames that a tool's user saved: one case a row, one evaluator a column."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from evalarc_report.formatting import counted, listed, quoted
from evalarc_report.model.judgment import Reading
from evalarc_report.readers import files
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import cells, header_key, paths
from evalarc_report.readers.files.block import cell_text
from evalarc_report.readers.source import Source
from evalarc_report.readers.tools.verdicts import text_reading

_NO_CASE = ("", "total", "grand total", "sum", "mean", "average")


class FrameRow(NamedTuple):
    """One row. `cells` is keyed by `header_key`, and `names` gives each key as written."""

    source: Source
    number: int
    cells: dict[str, object]
    names: dict[str, str]
    decimal_comma: bool

    def text(self, key: str) -> str | None:
        """Return the cell as text; None if it is empty or there is no such column."""
        return cell_text(self.cells.get(key))

    def reading(self, key: str) -> Reading:
        """Read the verdict in a cell. An empty one is not assessed."""
        text = self.text(key)
        if text is None or text.casefold() == "none":
            return Reading("unassessed")
        if text.casefold() in ("true", "false"):
            return Reading(passed=text.casefold() == "true")
        try:
            return text_reading(text, self.decimal_comma)
        except cells.CellError as error:
            raise self.source.error(self.number, error.found, error.fix) from None


def rows_by_file(
    sources: Sequence[Source], known: Collection[str], judged: Sequence[str], context: Context
) -> Iterator[Iterator[FrameRow]]:
    """Yield each file's rows. A column keeps one spelling, the first, across the files.

    `judged` are the columns that hold the input and output. A row with nothing in them but a
    word such as `Total` was added by hand, and is named and left out.
    """
    spellings: dict[str, str] = {}
    return (_cases(_rows(s, known, spellings, context), judged, context) for s in sources)


def structured(cell: object) -> object:
    """Open a list or dict that pandas wrote into a CSV cell. Any other text is only stripped."""
    if isinstance(cell, str):
        return paths.structured(cell.strip())
    return cell


def _rows(
    source: Source, known: Collection[str], spellings: dict[str, str], context: Context
) -> Iterator[FrameRow]:
    for block in files.read_blocks(source, known, context):
        context.progress(f"Reading {source.name}", int(block.read * 1000), 1000)
        keys = [header_key(name) for name in block.header]
        names: dict[str, str] = {}
        for key, name in zip(keys, block.header, strict=True):
            if key and key in names:
                raise source.error("", f"there are two columns {quoted(name)}", "Rename one.")
            names[key] = spellings.setdefault(key, name.strip())
        columns = map(block.column, range(len(keys)))
        for number, *values in zip(block.rows, *columns, strict=True):
            by_key = dict(zip(keys, values, strict=True))
            yield FrameRow(source, number, by_key, names, block.decimal_comma)


def _cases(rows: Iterator[FrameRow], judged: Sequence[str], context: Context) -> Iterator[FrameRow]:
    skipped = []
    for row in rows:
        texts = [row.text(key) or "" for key in judged if key in row.cells]
        if texts and "".join(texts).casefold().rstrip(":") in _NO_CASE:
            skipped.append(str(row.number))
        else:
            yield row
    if skipped:
        message = (
            f"Left out {counted(len(skipped), 'row')} of {row.source.name} with a total, or with "
            f"no input and no output (row {listed(skipped)})."
        )
        context.warn("rows_skipped", message)
