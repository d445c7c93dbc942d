"""Runs that have no row each: lists of scores, and files of one record."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice

from evalarc_report.formatting import counted, quoted
from evalarc_report.model.judgment import Batch
from evalarc_report.model.verdict_labels import VERDICT_WORDS
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import TableChunk, paths
from evalarc_report.readers.layout.fields import JUDGE_FIELDS, MARK_FIELDS, OF_ONE_CALL, VALUES

_MAY_BE_LISTS = (*VALUES, *OF_ONE_CALL, "error", "run_id", "cached", *MARK_FIELDS)
_WHO = (*JUDGE_FIELDS, "evaluator")
_OF_A_TARGET = ("case_id", "trace_id", "span_id", "probe", "side", "agent", *_WHO)
# One row may hold a list here by chance, such as an output that is JSON.
_LISTS_IN_EVERY_ROW = (*_OF_A_TARGET, "input", "output", "reference", "threshold")


def spread_lists(
    block: TableChunk, at: Mapping[str, int], chosen: Collection[str]
) -> tuple[TableChunk, dict[str, int], Sequence[str | int | None]] | None:
    """Make a row of each item in lists of verdicts, with its fields and runs; None if no lists.

    Another list of the same length, such as one of reasons, is spread with them.
    """
    listed = [field for field in VALUES if field in at and _has_lists(block, at[field])]
    # Unasked, a list of labels may as well be one judgment's tags.
    listed = [f for f in listed if f != "label" or f in chosen or _only_flags(block, at[f])]
    if not listed:
        return None
    sizes = _sizes(block, {field: at[field] for field in listed})
    # One verdict beside a list of them is their summary, and would hide the flips.
    fields = {field: index for field, index in at.items() if field in listed or field not in VALUES}
    spread: dict[int, Sequence[object]] = {}
    told_apart = False
    for field, index in fields.items():
        in_any = field.partition(" ")[0] in _MAY_BE_LISTS or (field in _WHO and field in chosen)
        if in_any or (field in _LISTS_IN_EVERY_ROW and _all_lists(block, index, sizes)):
            pairs = list(zip(block.column(index), sizes, strict=True))
            once = field in OF_ONE_CALL
            if field in listed or _fit(pairs):
                spread[index] = [item for pair in pairs for item in _padded(*pair, once)]
                told_apart = told_apart or field in (*_OF_A_TARGET, "run_id")
            elif once:
                spread[index] = [cell if n == 0 else None for cell, k in pairs for n in range(k)]
    repeated = block.at([offset for offset, size in enumerate(sizes) for _ in range(size)])
    wide = repeated._replace(column=lambda index: spread.get(index) or repeated.column(index))
    runs = wide.required_texts(at["run_id"]) if "run_id" in at else wide.texts(None)
    if told_apart:
        return wide, fields, runs
    numbers = [number for size in sizes for number in range(1, size + 1)]
    return wide, fields, [f"{run}.{n}" if run else n for run, n in zip(runs, numbers, strict=True)]


def _all_lists(block: TableChunk, index: int, sizes: Sequence[int]) -> bool:
    """Whether each row of several judgments has a list here."""
    pairs = zip(block.column(index), sizes, strict=True)
    return max(sizes) > 1 and all(_list_in(cell) for cell, size in pairs if size > 1)


def _sizes(block: TableChunk, lists: Mapping[str, int]) -> list[int]:
    """Count the judgments in each row, on which all its lists of verdicts must agree."""
    columns = [[len(_items(cell)) for cell in block.column(index)] for index in lists.values()]
    for offset, sizes in enumerate(zip(*columns, strict=True)):
        if len(set(sizes)) > 1:
            names = " and ".join(quoted(block.header[index]) for index in lists.values())
            fix = f"Make them equal, or ignore one with --column {list(lists)[-1]}=."
            raise block.error(offset, f"the lists in {names} differ in length", fix)
    return columns[0]


def _list_in(cell: object) -> list[object] | None:
    value = paths.structured(cell)
    if isinstance(value, list) and not any(isinstance(item, dict | list) for item in value):
        return value
    return None


def _items(cell: object) -> list[object]:
    items = _list_in(cell)
    return [cell] if items is None else items or [None]


def _has_lists(block: TableChunk, index: int) -> bool:
    return any(_list_in(text) is not None for text in block.words(index) if "[" in text)


def _only_flags(block: TableChunk, index: int) -> bool:
    items = chain.from_iterable(map(_items, block.column(index)))
    return all(item is None or str(item).casefold() in VERDICT_WORDS for item in items)


def _fit(pairs: Sequence[tuple[object, int]]) -> bool:
    lists = [(items, size) for cell, size in pairs if (items := _list_in(cell))]
    return bool(lists) and all(len(items) == size for items, size in lists)


def _padded(cell: object, size: int, once: bool) -> list[object]:
    """Give each of a row's judgments a cell. A lone reason stands `once`, or it looks replayed."""
    items = _list_in(cell)
    if items is not None:
        return items or [None] * size
    return [cell, *[None if once else cell] * (size - 1)]


def joined_records(files: Iterable[Iterator[Batch]], context: Context) -> Iterator[Batch]:
    """Yield the files' batches. Files of one record each, on different cases, are one table.

    Otherwise each would be a run of its own, from which every other case is missing.
    """
    records: list[Batch] = []
    rest = iter(files)
    for file in rest:
        first = list(islice(file, 2))
        is_one_row = len(first) == 1 and len(set(first[0]["position"])) == 1
        if not is_one_row or isinstance(first[0]["run"][0], str):
            yield from chain(records, first, file, chain.from_iterable(rest))
            return
        records.append(first[0])
    if len({(batch["case_id"][0], batch["evaluator"][0]) for batch in records}) < 2:
        yield from records
        return
    seen: Counter[tuple[object, ...]] = Counter()
    for batch in records:
        runs = []
        fields = ("case_id", "evaluator", "judge", "trace_id", "span_id", "probe", "side", "agent")
        for target in zip(*(batch[field] for field in fields if field in batch), strict=True):
            seen[target] += 1
            runs.append(str(seen[target]))
        yield {**batch, "run": runs}
    message = (
        f"The {counted(len(records), 'file')} hold one record each and no run id, so they were "
        "read as one table in which a target's nth judgment is run n."
    )
    context.warn("runs_inferred", message)
