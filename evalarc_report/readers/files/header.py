"""Which of a sheet's first rows is its header."""

from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, zip_longest

from evalarc_report.model.verdict_labels import verdict_of
from evalarc_report.readers.files.block import header_key
from evalarc_report.readers.files.cells import is_number
from evalarc_report.readers.files.columns import ID_HEADERS

TITLE_ROWS = 30


def known_cells(row: Sequence[str], known: Collection[str]) -> int:
    """Count the different known headers in the row."""
    return len({header_key(cell) for cell in row if len(cell) < 200}.intersection(known))


def header_in(top: Sequence[list[str]], known: Collection[str]) -> tuple[list[str], int]:
    """Return the column names, and the index of the first row under them."""
    if not top:
        return [], 0
    at = _header_index(top, known)
    for upper in (at - 1, at):
        if 0 <= upper < len(top) - 1 and (names := _joined(top[upper:], known, upper == at)):
            return names, upper + 2
    return top[at], at + 1


def _header_index(top: Sequence[list[str]], known: Collection[str]) -> int:
    """Find the first row with the most known names, unless it is shaped like a title or data."""
    scores = [known_cells(row, known) for row in top]
    filled = [sum(1 for cell in row if cell.strip()) for row in top]
    named, shaped = scores.index(max(scores)), filled.index(max(filled))
    if scores[named] > 1:
        earlier = (i for i in range(named) if scores[i] > 1 and filled[i] >= filled[named])
        named = next(earlier, named)
    # A header may leave columns unnamed, as pandas does with its index.
    names = [i for i in range(shaped) if 2 * filled[i] >= filled[shaped] and _are_names(top[i])]
    if names and not (_are_names(top[shaped]) and _headed_marks(top[shaped:])):
        fullest = max(names, key=filled.__getitem__)
        unnamed = len(top[fullest]) == len(top[shaped]) and not top[fullest][0].strip()
        if unnamed or not _are_names(top[shaped]):
            shaped = fullest
    if not scores[named]:
        return shaped
    if not _are_names(top[shaped]):
        return named
    if named <= shaped:
        is_title = scores[named] == 1 and 2 * filled[named] < filled[shaped]
        return shaped if is_title else named
    if scores[named] > 1:
        # Data may hold several such words, as `success` beside `pass`, but then they recur.
        others = (row for row in top[named + 1 :] if row != top[named])
        pairs = (pair for row in others for pair in zip(top[named], row, strict=False))
        recurs = any(a == b and header_key(a) in known for a, b in pairs)
        has_id = not ID_HEADERS.isdisjoint(map(header_key, top[named]))
        return shaped if recurs and not has_id and any(map(_is_mark, top[named])) else named
    # Settings above a table are as wide as it only if it is narrow, or set apart by an empty row.
    is_apart = filled[named] <= 2 or not filled[named - 1]
    is_header = is_apart and not any(map(_is_mark, top[named])) and _headed_marks(top[named:])
    return named if is_header else shaped


def _are_names(row: Sequence[str]) -> bool:
    return not any(len(cell) > 100 or is_number(cell.strip()) for cell in row)


def _is_mark(cell: str) -> bool:
    return is_number(cell.strip()) or verdict_of(cell) is not None


def _headed_marks(rows: Sequence[list[str]]) -> list[int]:
    """List the columns in which the first row has a name, and most others a number or a flag."""
    found = []
    for index, (name, *below) in enumerate(zip_longest(*rows, fillvalue="")):
        marks = [_is_mark(cell) for cell in below if cell.strip()]
        if name.strip() and not _is_mark(name) and 2 * sum(marks) > len(marks):
            found.append(index)
    return found


def _joined(rows: Sequence[list[str]], known: Collection[str], strict: bool) -> list[str] | None:
    """Join a header of two rows into names such as `gpt.score`; None if these two are not one.

    `strict` says that the upper row could be the header alone, and the lower one data.
    """
    pairs = [(a.strip(), b.strip()) for a, b in zip_longest(*rows[:2], fillvalue="")]
    upper, lower = [a for a, _ in pairs], [b for _, b in pairs]
    repeated = {name for name in lower if name and lower.count(name) > 1}
    if len(set(upper) - {""}) < 2 or not _are_names(lower) or not _are_names(upper):
        return None
    if strict and all(upper[i] and upper.count(upper[i]) == 1 for i in _headed_marks(rows[1:])):
        return None
    if not strict and not repeated and (all(lower) or known_cells(lower, known) > 1):
        return None
    groups: Iterator[str] = accumulate(upper, lambda last, name: name or last)
    names = [
        f"{group}.{b}" if group and b in repeated else b or a
        for group, (a, b) in zip(groups, pairs, strict=True)
    ]
    return names if len(set(names) - {""}) == len(names) - names.count("") else None
