"""The optional columns: whether they mean what their names suggest, and what they hold."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import cast

from evalarc_report.formatting import counted, quoted
from evalarc_report.model.base import Number
from evalarc_report.model.doubt import EVERY_QUESTION, Doubt
from evalarc_report.model.judgment import Measures, Side
from evalarc_report.model.options import Options
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import TableChunk, cells
from evalarc_report.readers.layout.readings import each_distinct
from evalarc_report.readers.source import Source

_GROUPED = re.compile(r"[1-9][0-9]{0,2}([,. ])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?")


def probe_of(text: str | None) -> str | None:
    """Return a row's probe, or None for the case itself."""
    return None if cells.is_blank(text) or str(text).casefold() in ("original", "false") else text


def sides(block: TableChunk, index: int, options: Options) -> list[Side | None]:
    """Return each row's side, written as `before` and `after` or as `--names` calls them."""
    return each_distinct(block, [index], partial(_side, side_names(options)))


def side_names(options: Options) -> dict[str, Side]:
    """Return the side that each name stands for."""
    names: dict[str, Side] = {"before": "before", "after": "after"}
    if options.names:
        names.update(dict.fromkeys(map(str.casefold, options.names[:-1]), "before"))
        names[options.names[-1].casefold()] = "after"
    return names


def _side(names: Mapping[str, Side], text: str | None) -> Side | None:
    if text is not None and text.casefold() not in names:
        fix = "Write before or after, give the two names with --names, or add --column side=."
        raise cells.CellError(f"side is {quoted(text)}", fix)
    return None if text is None else names[text.casefold()]


def measures(block: TableChunk, at: Mapping[str, int], context: Context) -> list[Measures | None]:
    """Read what each judgment cost. A cell that is no amount is left out, with a warning."""
    columns = [_amounts(block, at.get(field), field, context) for field in Measures._fields]
    nothing = (None,) * len(columns)
    return [None if row == nothing else Measures._make(row) for row in zip(*columns, strict=True)]


def _amounts(
    block: TableChunk, index: int | None, field: str, context: Context
) -> Sequence[Number | None]:
    if index is None:
        return [None] * len(block.rows)
    column = block.column(index)
    if set(map(type, column)) <= {int, float}:
        numbers = cast("Sequence[Number]", column)
        if all(0 <= number < 2**53 for number in numbers):
            return numbers
    texts = block.texts(index)
    # No count of tokens has decimals, and no cost of one judgment runs to thousands.
    marks = ",. " if field.endswith("tokens") else ". " if block.decimal_comma else ", "
    grouping = "" if field == "cost_usd" else marks
    amounts = {text: _amount(text, grouping) for text in set(texts)}
    if any(amount is None and not cells.is_blank(text) for text, amount in amounts.items()):
        name = quoted(block.header[index].strip())
        message = f"Some cells of {name} in {block.source.name} are not amounts, and were left out."
        context.warn("measures_unread", message)
    return [amounts[text] for text in texts]


def _amount(text: str | None, grouping: str) -> Number | None:
    """Read an amount. `grouping` has the characters that may stand between thousands."""
    plain = " ".join((text or "").removesuffix("ms").strip("$ \xa0").split())
    if (grouped := _GROUPED.fullmatch(plain)) and grouped[1] in grouping:
        plain = plain.replace(grouped[1], "")
    amount = cells.as_number(plain)
    return amount if amount is not None and 0 <= amount < 2**53 else None


def planned(block: TableChunk, index: int) -> set[int]:
    """Return the numbers of rows that these rows say their file will have."""
    amounts = (_amount(text, ",. ") for text in set(block.texts(index)))
    return {int(amount) for amount in amounts if amount and amount >= 1}


def unfinished(source: Source, rows: int, plans: Iterable[int]) -> Doubt | None:
    """Doubt a file that has fewer rows than were planned. Files may be joined end to end."""
    sizes = set(plans)
    total = max(sizes, default=0)
    if len(sizes) == 1:
        total *= math.ceil(rows / total)
    if rows >= total:
        return None
    found = f"the file {source.name} holds {rows:,} of {counted(total, 'planned judgment')}"
    fix = (
        "Run the same judge command again, which resumes where it stopped. To report on part "
        "of a finished file, give all of it, with --judge or --evaluator."
    )
    return Doubt.of("unfinished", EVERY_QUESTION, total - rows, total, found, fix)
