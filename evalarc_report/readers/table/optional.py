"""The optional columns: whether they mean what their names suggest, and what they hold."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import cast

from evalarc_report.formatting import counted, quoted
from evalarc_report.model.base import Number
from evalarc_report.model.doubt import EVERY_QUESTION, Doubt
from evalarc_report.model.judgment import Measures, Side
from evalarc_report.model.options import Options
from evalarc_report.model.verdict_labels import VERDICT_WORDS
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import TableChunk, cells, header_key
from evalarc_report.readers.source import Source
from evalarc_report.readers.table.layout import JUDGE_FIELDS
from evalarc_report.readers.table.readings import each_distinct

_GROUPED = re.compile(r"[1-9][0-9]{0,2}([,. ])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?")
_USUAL_PROBES = ("swap", "pad", "format", "inject", "control")


def misleading(
    block: TableChunk, at: Mapping[str, int], options: Options, has_originals: Callable[[], bool]
) -> set[str]:
    """The fields whose guessed column plainly holds something else, going by these rows."""

    def values(field: str) -> set[str]:
        return {text.casefold() for text in set(block.texts(at[field])) if text}

    guessed = at.keys() - options.last_columns.keys()
    wrong = set()
    if "side" in guessed and not values("side") <= _side_names(options).keys():
        wrong.add("side")
    # Red-teaming tools call a kind of test case a probe.
    if "probe" in guessed:
        usual = any(name.startswith(_USUAL_PROBES) for name in values("probe"))
        if not usual and all(probes(block, at["probe"])) and not has_originals():
            wrong.add("probe")
    # Under `expected` or `ground_truth`, verdicts are the rulings, which the dialog must not show.
    if "reference" in guessed and header_key(block.header[at["reference"]]) != "reference":
        found = values("reference")
        if found and found <= {*VERDICT_WORDS, "0", "1", "a", "b", "tie"}:
            wrong.add("reference")
    if "judge_prompt" in guessed and _differs_by_case(block, at, wrong):
        wrong.add("judge_prompt")
    pair = {"output_a", "output_b"}
    if not pair <= at.keys() or not at.keys().isdisjoint(("output", "claim")):
        wrong |= pair & guessed
    return wrong


def _differs_by_case(block: TableChunk, at: Mapping[str, int], ignored: set[str]) -> bool:
    """Whether the prompts have the cases filled in, and so are not the judge's template."""
    fields = [*JUDGE_FIELDS, "evaluator", "probe", "run_id", "judge_prompt"]
    fields = [field for field in fields if field not in ignored]
    rows = set(zip(*(block.texts(at.get(field)) for field in fields), strict=True))
    prompts = Counter(row[:-1] for row in rows if row[-1])
    return any(count > 1 for count in prompts.values())


def probes(block: TableChunk, index: int) -> list[str | None]:
    """Each row's probe; None for the case itself."""
    return each_distinct(block, [index], _probe)


def _probe(text: str | None) -> str | None:
    return None if cells.is_blank(text) or str(text).casefold() in ("original", "false") else text


def sides(block: TableChunk, index: int, options: Options) -> list[Side | None]:
    """Each row's side, written as `before` and `after` or as `--names` calls them."""
    return each_distinct(block, [index], partial(_side, _side_names(options)))


def _side_names(options: Options) -> dict[str, Side]:
    names: dict[str, Side] = {"before": "before", "after": "after"}
    if options.names:
        names[options.names[0].casefold()] = "before"
        names[options.names[1].casefold()] = "after"
    return names


def _side(names: Mapping[str, Side], text: str | None) -> Side | None:
    if text is not None and text.casefold() not in names:
        fix = "Write before or after, give the two names with --names, or add --column side=."
        raise cells.CellError(f"side is {quoted(text)}", fix)
    return None if text is None else names[text.casefold()]


def measures(block: TableChunk, at: Mapping[str, int], context: Context) -> list[Measures | None]:
    """What each judgment cost. A cell that is no amount is left out, with a warning."""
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
    """`grouping` has the characters that may stand between thousands."""
    plain = " ".join((text or "").removesuffix("ms").strip("$ \xa0").split())
    if (grouped := _GROUPED.fullmatch(plain)) and grouped[1] in grouping:
        plain = plain.replace(grouped[1], "")
    amount = cells.number(plain, decimal_comma=True) if cells.is_number(plain) else None
    return amount if amount is not None and 0 <= amount < 2**53 else None


def planned(block: TableChunk, index: int) -> set[int]:
    """The numbers of rows that these rows say their file will have."""
    amounts = (_amount(text, ",. ") for text in set(block.texts(index)))
    return {int(amount) for amount in amounts if amount and amount >= 1}


def unfinished(source: Source, rows: int, plans: Iterable[int]) -> Doubt | None:
    """The doubt about a file with fewer rows than were planned. Files may be joined end to end."""
    sizes = set(plans)
    total = max(sizes, default=0)
    if len(sizes) == 1:
        total *= math.ceil(rows / total)
    if rows >= total:
        return None
    return Doubt(
        code="unfinished",
        bears_on=EVERY_QUESTION,
        count=total - rows,
        total=total,
        found=f"the file {source.name} holds {rows:,} of {counted(total, 'planned judgment')}",
        fix=(
            "Run the same judge command again, which resumes where it stopped. To report on part "
            "of a finished file, give all of it, with --judge or --evaluator."
        ),
    )
