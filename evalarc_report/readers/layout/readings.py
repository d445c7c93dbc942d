"""What the judge answered in each row of a table."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache, partial
from typing import TypeVar

from evalarc_report.formatting import quoted
from evalarc_report.model.judgment import DEFAULT_EVALUATOR, Reading
from evalarc_report.model.options import Options
from evalarc_report.model.verdict_labels import NOT_AVAILABLE, is_missing_value
from evalarc_report.readers.files import TableChunk, cells
from evalarc_report.readers.files.block import cell_text
from evalarc_report.readers.layout.fields import VALUES

T = TypeVar("T")

_CACHED = frozenset({"true", "yes", "y", "t", "1", "1.0", "hit", "cached"})


def readings(
    block: TableChunk, at: Mapping[str, int], errors: Sequence[str | None], options: Options
) -> list[Reading]:
    """Return each row's reading."""
    indexes = [at.get(field) for field in (*VALUES, "threshold", "cached")]
    read = _reader_for(block.decimal_comma, tuple(options.missing_values))
    found = each_distinct(block, indexes, read, list(map(bool, errors)))
    amounts = [at[field] for field in ("score", "threshold") if field in at]
    if "score" in at and any("%" in "".join(block.words(index)) for index in amounts):
        _refuse_mixed_units(block, at, found, options)
    return found


def _refuse_mixed_units(
    block: TableChunk, at: Mapping[str, int], found: Sequence[Reading], options: Options
) -> None:
    """Refuse a bar of 70 or a score of 90 beside `85%`, which is 0.85."""
    evaluators = [name or DEFAULT_EVALUATOR for name in block.texts(at.get("evaluator"))]
    texts = zip(block.texts(at["score"]), block.texts(at.get("threshold")), strict=True)
    rows = list(zip(evaluators, texts, found, strict=True))
    percentages: dict[str, tuple[float, str]] = {}
    for evaluator, written, reading in rows:
        for text, amount in zip(written, (reading.score, reading.threshold), strict=True):
            if text and text.endswith("%") and amount is not None:
                here = (amount, text)
                percentages[evaluator] = max(here, percentages.get(evaluator, here))
    for offset, (evaluator, _, reading) in enumerate(rows):
        if evaluator not in percentages:
            continue
        share, text = percentages[evaluator]
        for number in (*options.thresholds(evaluator), reading.threshold, reading.score):
            if number is not None and number > max(1, share):
                problem = f"{quoted(text)} is read as {share:g}, so {number:g} is on another scale"
                fix = f"Write {number / 100:g} for {number:g}%, or give scores as plain numbers."
                raise block.error(offset, problem, fix)


def each_distinct(
    block: TableChunk,
    indexes: Sequence[int | None],
    read: Callable[..., T],
    *more: Sequence[object],
) -> list[T]:
    """Call `read` on each row's cells as text, once for equal cells, since tables repeat them."""
    present = [index for index in indexes if index is not None]
    if not present and not more:
        return [read(*indexes)] * len(block.rows)
    columns = [_comparable(block, index) for index in present]
    has_column = tuple(index is not None for index in indexes)
    read_row = _row_reader(read, has_column, tuple(are_flags for _, are_flags in columns))
    found: list[T] = []
    try:
        found.extend(map(read_row, *[column for column, _ in columns], *more))
    except cells.CellError as error:
        raise block.error(len(found), error.found, error.fix) from None
    return found


@lru_cache(maxsize=16)
def _row_reader(
    read: Callable[..., T], has_column: Sequence[bool], are_flags: Sequence[bool]
) -> Callable[..., T]:
    """Make `read` take the cells that a row has, and remember its answers from block to block.

    `are_flags` only keeps the memories apart, since `True == 1`.
    """

    @lru_cache(maxsize=4096)
    def read_row(*row: object) -> T:
        given = iter(row)
        texts = [cell_text(next(given)) if has else None for has in has_column]
        return read(*texts, *given)

    return read_row


def _comparable(block: TableChunk, index: int) -> tuple[Sequence[object], bool]:
    """Return a column's cells, as text unless they tell themselves apart, and if they are flags."""
    column = block.column(index)
    kinds = set(map(type, column)) - {str, type(None)}
    if kinds <= {int, float} or kinds == {bool}:
        return column, bool in kinds
    return block.texts(index), False


@cache
def _reader_for(decimal_comma: bool, missing: tuple[str, ...]) -> Callable[..., Reading]:
    return partial(reading_of, decimal_comma=decimal_comma, missing=missing)


def reading_of(
    score: str | None,
    label: str | None,
    passed: str | None,
    threshold: str | None,
    cached: str | None,
    failed: bool,
    decimal_comma: bool,
    missing: tuple[str, ...],
) -> Reading:
    """Return the reading that a row's cells spell. A row with an error is not assessed."""
    if failed:
        rejected = str(passed).casefold() in ("false", "fail", "0")
        return Reading("error", counted_as_reject=rejected)
    if is_missing_value(passed, missing):
        return Reading("unassessed")
    name = cells.label(label)
    value = limit = None
    word_as_score = False
    if score is not None and not cells.is_blank(score):
        unreadable = is_missing_value(score, missing) and not cells.is_number(score)
        value = None if unreadable else cells.number(score, decimal_comma)
        if value is None:
            name, word_as_score = cells.label(score), True
    elif name is None and cells.label(score) == NOT_AVAILABLE:
        name = NOT_AVAILABLE
    if threshold is not None and not cells.is_blank(threshold):
        limit = cells.number(threshold, decimal_comma)
        if limit is None:
            raise cells.CellError(f"threshold is {quoted(threshold)}", "Write a number.")
    flag = cells.flag(passed, "passed")
    if value is None and name is None and flag is None:
        return Reading("unassessed", threshold=limit)
    replayed = str(cached).casefold() in _CACHED
    return Reading(
        "assessed", value, name, flag, limit, word_as_score=word_as_score, cached=replayed
    )
