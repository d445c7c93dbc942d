"""Columns that the user spells out: a dotted path into a cell, or `a+b` for two columns."""

import ast
import json
import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache

from evalarc_report.readers.files.block import TableChunk, cell_text, header_key
from evalarc_report.readers.jsondata import cleaned

_POSITION = re.compile(r"\[(-?[0-9]{1,9})\]")
_FENCED = re.compile(r"\s*```\w*(.*)```\s*", re.DOTALL)
_SHORT = 10_000
_INTEGER = re.compile(r"-?[0-9]{1,9}")


def steps_of(path: str) -> list[str]:
    """`judge.0` and `judge[0]` are both `judge`, then `0`."""
    return _POSITION.sub(r".\1", path.strip()).removeprefix("$").strip(".").split(".")


def roots(name: str) -> set[str]:
    """The header keys that a name may stand for or start with."""
    found = {header_key(name)}
    for part in name.split("+"):
        steps = steps_of(part)
        found.update(header_key(".".join(steps[:end])) for end in range(1, len(steps) + 1))
    return found - {""}


def find(header: Sequence[str], name: str) -> int | None:
    """The index of this header: as it is written, else in any letter case and spacing."""
    if name in header:
        return header.index(name)
    key = header_key(name)
    return next((index for index, other in enumerate(header) if header_key(other) == key), None)


def with_named_columns(
    blocks: Iterable[TableChunk], names: Collection[str]
) -> Iterator[TableChunk]:
    """The blocks, with one more column for each name that is no header but leads to values."""
    found: set[str] = set()
    for block in blocks:
        added = {}
        for name in names:
            if find(block.header, name) is None:
                cells = _spelled_column(block, name)
                if cells is not None or name in found:
                    found.add(name)
                    added[name] = cells or [None] * len(block.rows)
        yield block.with_columns(added) if added else block


def structured(cell: object) -> object:
    """The list or object that a cell spells, as JSON or as pandas writes it; else the cell."""
    if not isinstance(cell, str) or cell.lstrip()[:1] not in ("[", "{"):
        return cell
    return _remembered(cell) if len(cell) < _SHORT else _parsed(cell)


def _parsed(text: str) -> object:
    for parse in (json.loads, _python_literal):
        try:
            return cleaned(parse(text.strip()))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return text


# Each path into a column would otherwise parse its cells again.
_remembered = lru_cache(maxsize=1024)(_parsed)


def _python_literal(text: str) -> object:
    """By way of JSON, so that it has no sets, and only text for keys."""
    with warnings.catch_warnings(action="ignore"):
        value = ast.literal_eval(re.sub(r"(?<=[\[ ])nan(?=[],}])", "None", text))
    return json.loads(json.dumps(value, default=str))


def value_at(value: object, steps: Sequence[str]) -> object:
    """What the steps lead to, or None. A name that meets a list is looked up in each item."""
    if not steps:
        return value
    # A model's reply often has its JSON in a Markdown fence.
    if isinstance(value, str) and (fenced := _FENCED.fullmatch(value)):
        value = fenced[1]
    value = structured(value)
    if isinstance(value, dict):
        for end in range(len(steps), 0, -1):
            if (key := ".".join(steps[:end])) in value:
                return value_at(value[key], steps[end:])
    elif isinstance(value, list):
        if _INTEGER.fullmatch(steps[0]):
            position = int(steps[0])
            inside = -len(value) <= position < len(value)
            return value_at(value[position], steps[1:]) if inside else None
        items = [value_at(item, steps) for item in value]
        return items if any(item is not None for item in items) else None
    return None


def nested_names(block: TableChunk, index: int) -> list[str]:
    """The paths to the plain values inside a column, as its first rows show them."""
    found: dict[str, None] = {}
    for cell in block.column(index)[:20]:
        if isinstance(cell, str) and len(cell) > 10 * _SHORT:
            continue
        if isinstance(value := structured(cell), dict):
            found.update(dict.fromkeys(_leaves(value, block.header[index].strip(), 4)))
    return list(found)


def _leaves(value: object, path: str, depth: int) -> Iterator[str]:
    if not isinstance(value, dict):
        yield path
    elif depth:
        for key, item in value.items():
            yield from _leaves(item, f"{path}.{key}", depth - 1)


def _spelled_column(block: TableChunk, name: str) -> Sequence[object] | None:
    whole = path_column(block, name)
    if whole is not None or "+" not in name:
        return whole
    parts = [path_column(block, part) for part in name.split("+")]
    present = [part for part in parts if part is not None]
    if len(present) < len(parts):
        return None
    return [_joined(cells) for cells in zip(*present, strict=True)]


def _joined(cells: Sequence[object]) -> str | None:
    """A `+` inside a part is escaped, so that different parts never give one id."""
    texts = [cell_text(cell) or "" for cell in cells]
    escaped = [text.replace("\\", "\\\\").replace("+", "\\+") for text in texts]
    return "+".join(escaped) if any(texts) else None


def path_column(block: TableChunk, path: str) -> Sequence[object] | None:
    """The cells of a column, or of a path into one; None if it leads nowhere in these rows."""
    steps = steps_of(path)
    for end in range(len(steps), 0, -1):
        name = ".".join(steps[:end])
        index = find(block.header, name) if name else None
        if index is not None:
            cells = [value_at(cell, steps[end:]) for cell in block.column(index)]
            if end == len(steps) or any(cell is not None for cell in cells):
                return cells
    return None
