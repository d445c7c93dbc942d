"""Whether a pass flag follows from the score or label beside it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from evalarc_report.model.verdict_labels import VERDICT_WORDS
from evalarc_report.readers.files import TableChunk, cells

# They answer the rubric's question, such as "is it toxic?", so either may be the pass.
_EITHER_WAY = frozenset({"yes", "no", "true", "false"})


class Answer(NamedTuple):
    """One row's two verdicts, as written."""

    group: tuple[str | None, ...]
    """The rows that share a pass rule."""
    main: str | None
    other: str | None


def answers(
    block: TableChunk, at: Mapping[str, int], main: str, other: str, errors: Sequence[str | None]
) -> list[Answer]:
    """The rows' verdicts in two fields. A threshold stands for the verdict that it gives."""
    others = block.texts(at[other])
    shared = ["evaluator", "judge"]
    if other == "threshold":
        others = list(map(_reaches, block.texts(at.get("score")), others))
    elif other == "label":
        others = [text if str(text).casefold() in VERDICT_WORDS else None for text in others]
    else:
        shared.append("threshold")
    if any(errors):
        others = [None if error else text for text, error in zip(others, errors, strict=True)]
    groups = zip(*(block.texts(at.get(field)) for field in shared), strict=True)
    return list(map(Answer._make, zip(groups, block.texts(at[main]), others, strict=True)))


def first_contradiction(rows: Sequence[Answer], named: bool, is_success: bool) -> int | None:
    """The offset of a row whose flag does not follow its main verdict.

    A verdict that is not `named` is only held against the flag where it plainly passes or rejects,
    or where the flag is `success` and no pass rule could give it.
    """
    groups: dict[tuple[str | None, ...], dict[Answer, bool]] = {}
    for row in dict.fromkeys(rows):
        with suppress(cells.CellError):
            if (flag := cells.flag(row.other, "passed")) is not None:
                groups.setdefault(row.group, {})[row] = flag
    for flags in groups.values():
        if (odd := _odd_one(flags, named, is_success)) is not None:
            return rows.index(odd)
    return None


def _odd_one(flags: dict[Answer, bool], named: bool, is_success: bool) -> Answer | None:
    words = {row: str(row.main).casefold() for row in flags if not cells.is_blank(row.main)}
    if is_success and words:
        unjudged = (row for row, flag in flags.items() if flag and row not in words)
        if odd := next(unjudged, None):
            return odd
    numbers = {row: _number(word) for row, word in words.items()}
    if set(numbers.values()) == {0, 1}:
        words = {row: "true" if number else "false" for row, number in numbers.items()}
    spoken = {row: VERDICT_WORDS[word] for row, word in words.items() if word in VERDICT_WORDS}
    if spoken:
        against = [row for row, passes in spoken.items() if flags[row] != passes]
        inverse = len(against) == len(spoken) and all(words[row] in _EITHER_WAY for row in spoken)
        constant = is_success and all(flags.values())
        return against[0] if against and (constant or not inverse) else None
    if not (named or is_success) or len(set(words.values())) < 2:
        return None
    if is_success and all(flags.values()):
        return next(iter(words)) if named else None
    return _out_of_order(flags, words, numbers)


def _out_of_order(
    flags: dict[Answer, bool], words: dict[Answer, str], numbers: dict[Answer, float | None]
) -> Answer | None:
    """A row that shows that no threshold, and no set of pass labels, would give these flags."""
    passing = [row for row in words if flags[row]]
    failing = [row for row in words if not flags[row]]
    rejected = {words[row] for row in failing}
    if both := next((row for row in passing if words[row] in rejected), None):
        return both
    high, low = ([n for r in rows if (n := numbers[r]) is not None] for rows in (passing, failing))
    if high and low and min(high) <= max(low) and min(low) <= max(high):
        return passing[0]
    return None


def _number(text: str | None) -> float | None:
    return cells.number(text or "", decimal_comma=True) if cells.is_number(text) else None


def _reaches(score: str | None, threshold: str | None) -> str | None:
    value, limit = _number(score), _number(threshold)
    return None if value is None or limit is None else str(value >= limit)
