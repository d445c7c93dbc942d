"""Find the cells that a column's name stands for: a header, a path into one, `a+b` or `a|b`."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

from evalarc_report.model.base import python_literal
from evalarc_report.readers.files import replies
from evalarc_report.readers.files.block import TableChunk, cell_text, header_key
from evalarc_report.readers.jsondata import cleaned
from evalarc_report.readers.text_ids import TextIds

ROW, FILE, ORDER = "#row", "#file", "#order"
"""Columns that no table has: a row's number, its file's name, and a pair's second showing."""

_SHORTENED = re.compile(r"#short\((.+)\)")
_POSITION = re.compile(r"\[(-?[0-9]{1,9})\]")
_OPENING = re.compile(r'(?:\[\s*+)?\{\s*+"')
_FENCED = re.compile(r"```\w*+\s*+(.*?)```", re.DOTALL)
# Models break lines inside their JSON strings.
_LENIENT = json.JSONDecoder(strict=False)
_STEPS_IN_A_HEADER = 32
_SHORT = 10_000
_INTEGER = re.compile(r"-?[0-9]{1,9}")


def steps_of(path: str) -> list[str]:
    """Split a path: `judge.0` and `judge[0]` are both `judge`, then `0`."""
    return _POSITION.sub(r".\1", path.strip()).removeprefix("$").strip(".").split(".")


def wildcard(step: str) -> str | None:
    """Return `name` for the step `{name}`, the empty text for `*`, and None for a plain key."""
    return step.strip("{*}") if re.fullmatch(r"\*|\{\w+\}", step) else None


def roots(name: str) -> set[str]:
    """Return the header keys that a name may stand for or start with."""
    found = {header_key(name)}
    for part in name.split("+"):
        steps = steps_of(part)
        ends = [*range(1, min(len(steps), _STEPS_IN_A_HEADER)), len(steps)]
        found.update(header_key(".".join(steps[:end])) for end in ends)
    return found - {""}


def find(header: Sequence[str], name: str) -> int | None:
    """Return the index of this header: as it is written, else in any letter case and spacing."""
    if name in header:
        return header.index(name)
    key = header_key(name)
    return next((index for index, other in enumerate(header) if header_key(other) == key), None)


def structured(cell: object) -> object:
    """Return the list or object that a cell spells, as JSON or pandas writes it; else the cell."""
    if not isinstance(cell, str) or cell.lstrip()[:1] not in ("[", "{"):
        return cell
    return _remembered(cell) if len(cell) < _SHORT else _parsed(cell)


def _parsed(text: str) -> object:
    # Trying JSON in vain takes a fifth of the time for a short literal.
    is_python = text.startswith(("['", "{'", "[{'"))
    for parse in (python_literal,) if is_python else (json.loads, python_literal):
        try:
            return cleaned(parse(text.strip()))
        except (ValueError, RecursionError, MemoryError):
            continue
    return text


# Each path into a column would otherwise parse its cells again.
_remembered = lru_cache(maxsize=1024)(_parsed)


def opened(cell: object) -> object:
    """Return the list or object that a text holds, or else the cell.

    It may be the whole text, a JSON string, the one Markdown fence with JSON, or the one object
    among prose. A reply that is only `[[8]]` is a mark, and stays text.
    """
    if not isinstance(cell, str) or ("{" not in cell and "[" not in cell):
        return cell
    return _remembered_inside(cell) if len(cell) < _SHORT else _inside(cell)


def _inside(text: str) -> object:
    if text.strip() == f"[[{replies.in_brackets(text)}]]" and "," not in text:
        return text
    if not isinstance(whole := structured(text), str):
        return whole
    with suppress(ValueError, RecursionError):
        if text.startswith('"') and not isinstance(inner := opened(json.loads(text)), str):
            return inner
    fenced = [part for part in map(structured, _FENCED.findall(text)) if not isinstance(part, str)]
    if len(fenced) == 1:
        return fenced[0]
    # Only the first opening is tried: a later one may be a part of an object that was cut short.
    if start := _OPENING.search(text):
        with suppress(ValueError, RecursionError):
            value, end = _LENIENT.raw_decode(text, start.start())
            if not _OPENING.search(text, end) and "{" not in text[: start.start()]:
                return cleaned(value)
    return text


_remembered_inside = lru_cache(maxsize=1024)(_inside)


def value_at(value: object, steps: Sequence[str], at: int = 0) -> object:
    """Return what the steps from `at` on lead to, or None.

    A name that meets a list is looked up in each item. `#brackets` and `#score` take a reply's
    final mark.
    """
    while at < len(steps):
        step = steps[at]
        if isinstance(value, str):
            if step in replies.STEPS:
                return replies.STEPS[step](value) if at + 1 == len(steps) else None
            value = opened(structured(value))
        if isinstance(value, dict) and (key := key_at(value, steps, at)) is not None:
            value, at = value[key], at + key.count(".") + 1
        elif not isinstance(value, list):
            return None
        elif _INTEGER.fullmatch(step):
            if not -len(value) <= int(step) < len(value):
                return None
            value, at = value[int(step)], at + 1
        else:
            items = [value_at(item, steps, at) for item in value]
            return items if any(item is not None for item in items) else None
    return value


def key_at(keys: Collection[str], steps: Sequence[str], at: int) -> str | None:
    """Return the longest key that the steps from `at` on spell, since a key may hold dots."""
    ends: Iterable[int] = range(len(steps), at, -1)
    if len(steps) - at > _STEPS_IN_A_HEADER:
        ends = sorted({at + str(key).count(".") + 1 for key in keys}, reverse=True)
    for end in ends:
        if (key := ".".join(steps[at:end])) in keys:
            return key
    return None


def nested_names(block: TableChunk) -> Iterator[str]:
    """Yield the paths to the plain values inside each column, as its first rows show them."""
    for index, name in enumerate(block.header):
        for cell in block.column(index)[:20]:
            is_long = isinstance(cell, str) and len(cell) > 10 * _SHORT
            if not is_long and isinstance(value := structured(cell), dict):
                yield from _leaves(value, name.strip(), 4)


def _leaves(value: object, path: str, depth: int) -> Iterator[str]:
    if not isinstance(value, dict):
        yield path
    elif depth:
        for key, item in value.items():
            yield from _leaves(item, f"{path}.{key}", depth - 1)


def with_named_columns(
    blocks: Iterable[TableChunk], names: Collection[str]
) -> Iterator[TableChunk]:
    """Yield the blocks, with a column added for each name that is no header but has values."""
    found: set[str] = set()
    for block in blocks:
        added = {}
        for name in names:
            if find(block.header, name) is None:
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
    index = find(block.header, name)
    if index is not None:
        return block.column(index)
    if name in (ROW, ORDER):
        return block.rows
    if name == FILE:
        return [block.source.name] * len(block.rows)
    if (cells := _path_column(block, name)) is not None:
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
    """Join cells with `+`. One inside a part is escaped, so different parts never give one id."""
    texts = [cell_text(cell) or "" for cell in cells]
    if not any(texts):
        return None
    return "+".join(text.replace("\\", "\\\\").replace("+", "\\+") for text in texts)


def _first_filled(cells: Sequence[object]) -> object:
    return next((cell for cell in cells if cell_text(cell)), None)


def _path_column(block: TableChunk, path: str) -> Sequence[object] | None:
    """Return the cells of a column, or of a path into one; None if it leads nowhere here."""
    steps = steps_of(path)
    ends = {min(name.count(".") + 1, len(steps)) for name in block.header}
    for end in sorted(ends, reverse=True):
        name = ".".join(steps[:end])
        index = find(block.header, name) if name else None
        if index is not None:
            cells = [value_at(cell, steps, end) for cell in block.column(index)]
            if end == len(steps) or any(cell is not None for cell in cells):
                return cells
    return None
