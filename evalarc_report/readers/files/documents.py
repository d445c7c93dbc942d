"""Where the table lies in a JSON document, and its rows whatever their shape."""

import re
from collections.abc import Iterator, Mapping, Sequence
from operator import eq
from typing import Any, NamedTuple

from evalarc_report.errors import Choice, InputError
from evalarc_report.formatting import listed, quoted
from evalarc_report.model.options import Options
from evalarc_report.readers import jsondata
from evalarc_report.readers.files import paths, shapes
from evalarc_report.readers.files.block import header_key
from evalarc_report.readers.files.columns import ID_HEADERS, VERDICT_HEADERS, VERDICT_NAMES
from evalarc_report.readers.source import Source

# What stands beside a table is mostly totals and settings, which must not pass for a row's own.
_OF_EVERY_ROW = frozenset({"judge", "judge_model", "judge_version", "evaluator", "provenance"})
_OF_NO_ROW = VERDICT_HEADERS | {"status", "error", "explanation"}
_ERRORS = frozenset({"error", "error_message", "exception"})
# One row of a Ragas or MLflow table, or one case, has lists of objects that are no table.
_OF_A_FRAME = frozenset({"user_input", "assessments"})
_JUDGED = frozenset({"response", "answer", "actual_output", "claim"})
_DEPTH = 5
PARENT = "parent."
"""Before the name of an id that belongs to the object around a row, where the row has one too."""


class FoundRows(NamedTuple):
    """The rows of a document."""

    rows: list[object]
    path: str = ""
    """Where they were found, if they were looked for."""


class _Names(NamedTuple):
    """The header keys that show objects to be rows, the user's own included."""

    ids: frozenset[str]
    verdicts: frozenset[str]
    named: frozenset[str]

    @classmethod
    def of(cls, options: Options) -> "_Names":
        chosen = [*options.last_columns.items(), *options.last_label_columns.items()]
        chosen += [("score", name) for name in options.run_columns]
        return cls(
            ID_HEADERS.union(*(paths.roots(name) for field, name in chosen if field == "case_id")),
            VERDICT_HEADERS.union(*(paths.roots(name) for f, name in chosen if f in VERDICT_NAMES)),
            frozenset().union(*map(paths.roots, [*(name for _, name in chosen), *options.by])),
        )

    def any_in(self, record: Mapping[str, object]) -> bool:
        return bool(_keys(record) & (self.ids | self.verdicts | self.named))

    def make_a_row(self, record: Mapping[str, object]) -> bool:
        return bool(_keys(record) & self.ids and _keys(record) & self.verdicts)


class _Above(NamedTuple):
    """What the way down to a value has gathered for its rows."""

    fields: dict[str, object]
    keys: dict[str, object]
    """The key that each `{name}` stood for."""
    is_item: bool = False
    """The value is one of many: a line, an item of a list, or a case under its id."""
    by_key: bool = False
    """The last step went through every key."""


def table_in(value: object, source: Source, path: str | None) -> FoundRows:
    """Return the rows at `path`; else the document's own; else those that names or shapes show."""
    options = source.options or Options()
    names = _Names.of(options)
    if path is not None and (rows := rows_at([value], path, options)[0]):
        return FoundRows(rows)
    if (own := _rows_of(value, names)) is not None and not _holds_cases(value, names):
        return FoundRows(own)
    steps = _path_of_rows(value, names, source) if isinstance(value, dict) else None
    if steps is None:
        return FoundRows([value])
    rows = list(_descend(value, steps, _Above({}, {}), names)) or [value]
    # No path can spell an empty key.
    return FoundRows(rows, ".".join(steps) if all(steps) else "")


def rows_at(
    values: Sequence[object], path: str, options: Options, *, are_lines: bool = False
) -> list[list[object]]:
    """Return the rows at `path` in each value, with the fields of the objects that hold them."""
    steps, names = [step for step in paths.steps_of(path) if step], _Names.of(options)
    return [list(_descend(value, steps, _Above({}, {}, are_lines), names)) for value in values]


def failures_beside(value: object, path: str, options: Options) -> list[str]:
    """Return the lists outside `path` whose objects have an id and an error."""
    ids = _Names.of(options).ids
    read = re.compile(re.sub(r"\\\{\w+\\\}", ".*", re.escape(path)))
    lists = {".".join(steps): _keys(keys) for steps, keys in _lists(value, ())}
    return [
        at for at, keys in lists.items() if keys & ids and keys & _ERRORS and not read.fullmatch(at)
    ]


def lists_in(value: object) -> list[str]:
    """List the paths that `--rows` could name."""
    first = value[0] if isinstance(value, list) and value else value
    return [".".join(path) for path, _ in _lists(first, ())]


def _keys(record: Mapping[str, object]) -> set[str]:
    return set(map(header_key, record))


def _descend(value: object, steps: Sequence[str], above: _Above, names: _Names) -> Iterator[object]:
    if not steps:
        shared, keys = above.fields, above.keys
        ids = [name for name in shared if header_key(name) in ID_HEADERS]
        for row in _leaf_rows(value, above.by_key, names):
            if isinstance(row, dict):
                hidden = (name for name in ids if row.get(name, shared[name]) != shared[name])
                outer = {PARENT + name: shared[name] for name in hidden}
                own = {"row." + n: row[n] for n, key in keys.items() if row.get(n, key) != key}
                row = {**keys, **shared, **row, **outer, **own, **keys}
            yield row
        return
    value = paths.opened(value)
    if isinstance(value, list):
        in_list = above._replace(is_item=True, by_key=False)
        if steps[0].isdecimal():
            yield from _descend(paths.value_at(value, steps[:1]), steps[1:], in_list, names)
        elif list(steps) == ["*"]:
            yield from _descend(value, (), in_list, names)
        else:
            for item in value:
                yield from _descend(item, steps, in_list, names)
    elif isinstance(value, dict) and (key := paths.key_at(value, steps, 0)) is not None:
        beside = {name: item for name, item in value.items() if name != key}
        inside = _Above(above.fields | _handed_down(beside, names, above.is_item), above.keys)
        yield from _descend(value[key], steps[key.count(".") + 1 :], inside, names)
    elif isinstance(value, dict) and paths.wildcard(steps[0]) is not None:
        yield from _through_keys(value, steps, above, names)


def _through_keys(
    value: dict[str, object], steps: Sequence[str], above: _Above, names: _Names
) -> Iterator[object]:
    """Yield the rows under every key. A plain value among objects is a row with nothing in it."""
    name = paths.wildcard(steps[0])
    plain = {key: item for key, item in value.items() if not isinstance(item, dict | list)}
    tables = {key: item for key, item in value.items() if _is_table(item)}
    has_objects = any(isinstance(item, dict) for item in value.values())
    if above.is_item and not above.keys and names.make_a_row(plain) and not (tables or has_objects):
        return  # A row of rulings, which `--rows` was not meant for.
    beside = {k: item for k, item in plain.items() if header_key(k) in ID_HEADERS | _OF_EVERY_ROW}
    if tables or (has_objects and above.is_item and not above.by_key):
        beside = {key: item for key, item in plain.items() if item is not None}
    parts = tables if tables and len(steps) == 1 else value
    beside |= shapes.strays(parts)
    fields = {**above.fields, **_handed_down(beside, names, above.is_item)}
    for key, item in parts.items():
        if key not in beside:
            keys = {**above.keys, name: key} if name else above.keys
            inside = _Above(fields, keys, name in names.ids or name == "key", by_key=True)
            inner = {} if has_objects and key in plain else item
            yield from _descend(inner, steps[1:], inside, names)


def _is_table(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value[:50])


def _leaf_rows(value: object, by_key: bool, names: _Names) -> list[object]:
    """Return the rows at the end of a path. Under a key, an object or a plain value is one row."""
    if by_key and isinstance(value, dict):
        return _zipped(value, names) or [value]
    if by_key and not _is_table(value):
        return [{"value": value}]
    value = paths.opened(value)
    rows = _rows_of(value, names)
    if rows is None:
        return [value] if isinstance(value, dict) else []
    return rows


def _holds_cases(value: object, names: _Names) -> bool:
    """Whether each of a few objects, such as an agent's totals, holds a longer list of cases."""
    if not isinstance(value, dict) or not isinstance(first := next(iter(value.values())), dict):
        return False
    lists = [item for item in first.values() if _is_table(item) and len(item) > len(value)]
    cases = (_keys(keys) for item in lists for _, keys in _lists(item, ()))
    return not names.any_in(value) and any(keys & (ID_HEADERS - {"id"} | _JUDGED) for keys in cases)


def _handed_down(beside: dict[str, object], names: _Names, is_item: bool) -> dict[str, object]:
    """Keep an object's fields that hold for the rows inside it: most of them, if it is a case."""
    is_case = is_item or bool(_keys(beside) & (names.ids - {"id", "sample"}))
    return {
        name: item
        for name, item in beside.items()
        if header_key(name) in names.named
        or (is_case and header_key(name) not in _OF_NO_ROW)
        or (header_key(name) in _OF_EVERY_ROW and isinstance(item, str))
    }


def _rows_of(value: object, names: _Names) -> list[object] | None:
    """Return the rows of a list, or of one of the shapes in which pandas saves a frame."""
    if isinstance(value, list):
        return value if any(isinstance(item, dict) for item in value) else _bare_rows(value)
    if not isinstance(value, dict) or not value:
        return None
    if _are_rows_under(value.get("columns"), value.get("data")):
        rows = [dict(zip(value["columns"], row, strict=True)) for row in value["data"]]
        return _with_index(rows, value.get("index"), names)
    if value.keys() == {"schema", "data"} and isinstance(value["data"], list):
        return value["data"]
    if all(isinstance(part, dict) for part in value.values()):
        return _keyed_rows(value, names)
    return _zipped(value, names)


def _bare_rows(items: list[Any]) -> list[object]:
    """Return the rows of a list that holds plain values or lists, and no objects."""
    header, *rest = items or [[]]
    if rest and _are_rows_under(header, rest) and not any(any(map(eq, header, r)) for r in rest):
        return [dict(zip(header, row, strict=True)) for row in rest]
    are_lists = all(isinstance(item, list) for item in items)
    if are_lists and _is_table(header):
        groups = enumerate(items, 1)
        return [{"group": n, **jsondata.as_dict(row)} for n, rows in groups for row in rows]
    if are_lists and any(isinstance(cell, str) for item in items for cell in item):
        return [{f"column{n}": cell for n, cell in enumerate(item, 1)} for item in items]
    return [{"value": item} for item in items]


def _zipped(value: dict[str, object], names: _Names) -> list[object] | None:
    """Return the rows of an object of equally long lists, which may have settings beside them."""
    lists = {key: item for key, item in value.items() if isinstance(item, list)}
    beside = {key: item for key, item in value.items() if key not in lists}
    lengths = set(map(len, lists.values()))
    if len(lists) < 2 or len(lengths) > 1 or all(map(_is_table, lists.values())):
        return None
    # Totals may stand beside the columns, but nothing that could be the rows itself.
    objects = [item for item in beside.values() if isinstance(item, dict)]
    inside = [cell for item in objects for cell in item.values()]
    is_nested = any(isinstance(cell, dict | list) for cell in inside)
    if names.any_in(beside) or len(inside) >= min(lengths) or is_nested:
        return None
    are_fields = not beside and names.any_in(lists)
    if not are_fields and (shapes.are_ids(lists) or any(map(_is_table, lists.values()))):
        return None
    shared = _handed_down(beside, names, False)
    rows = zip(*lists.values(), strict=True)
    return [{**shared, **dict(zip(lists, row, strict=True))} for row in rows]


def _are_rows_under(header: object, rows: object) -> bool:
    if not (isinstance(header, list) and isinstance(rows, list) and header):
        return False
    named = all(isinstance(name, str) for name in header) and len(set(header)) == len(header)
    return named and all(isinstance(row, list) and len(row) == len(header) for row in rows)


def _keyed_rows(value: dict[str, dict[str, Any]], names: _Names) -> list[object] | None:
    """Read objects in an object: a column each, as pandas saves by default, or a row each."""
    first = next(iter(value.values()))
    aligned = bool(first) and all(part.keys() == first.keys() for part in value.values())
    cells = (cell for part in value.values() for cell in part.values())
    plain = any(not isinstance(cell, dict | list) for cell in cells)
    if aligned and (names.any_in(value) or (plain and all(map(str.isdecimal, first)))):
        rows = [{name: column[key] for name, column in value.items()} for key in first]
        return _with_index(rows, list(first), names)
    like_the_first = all(not part or part.keys() & first.keys() for part in value.values())
    if like_the_first and not names.any_in(value) and _keys(first) & names.verdicts:
        return _with_index(list(value.values()), list(value), names)
    return None


def _with_index(rows: list[dict[str, object]], index: object, names: _Names) -> list[object]:
    """Add the rows' keys as `index`, or as the ids if the rows have none and the keys are names."""
    if not rows or not isinstance(index, list) or len(index) != len(rows):
        return list(rows)
    numbered = all(str(key) == str(position) for position, key in enumerate(index))
    name = "index" if numbered or _keys(rows[0]) & names.ids else "id"
    if name == "index" and "index" not in names.named:
        return list(rows)
    return [{name: key, **row} for key, row in zip(index, rows, strict=True)]


def _lists(
    value: object, path: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], dict[str, object]]]:
    """Yield each list of objects that is not in a list or a conversation, with its first keys."""
    if isinstance(value, dict) and len(path) < _DEPTH:
        for key, item in value.items():
            yield from _lists(item, (*path, key))
    elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        keys: dict[str, object] = {key: None for item in value[:50] for key in item}
        if "role" not in keys or _keys(keys) & VERDICT_HEADERS:
            yield path, keys


def _path_of_rows(value: dict[str, object], names: _Names, source: Source) -> Sequence[str] | None:
    """Find the steps to the rows; None if the document is one row, or holds nothing like rows."""
    if _keys(value) & _OF_A_FRAME:
        return None
    lists = dict(_lists(value, ()))
    tables = [path for path, keys in lists.items() if names.make_a_row(keys)]
    plain = {key: item for key, item in value.items() if not isinstance(item, dict | list)}
    if _keys(plain) & (names.ids - {"id", "sample"}):
        judged = [path for path, keys in lists.items() if _keys(keys) & names.verdicts]
        return judged[0] if len(judged) == 1 and not _keys(value) & names.verdicts else None
    if names.make_a_row(plain) and tables:
        spelled = list(map(".".join, tables))
        found = f"the document could be one row, or hold its rows at {listed(map(quoted, spelled))}"
        choices = [Choice(f"The rows at {listed([quoted(at)])}", ("--rows", at)) for at in spelled]
        choices.insert(4, Choice("The document is one row", ("--rows", ".")))
        raise InputError(source.shown, found, "Which should be read?", choices)
    has_a_verdict = _keys(plain) & names.ids and _keys(value) & names.verdicts
    if not tables and (has_a_verdict or _keys(plain) & _JUDGED):
        return None
    if len(tables) == 1:
        return tables[0]
    if _keys(value) & names.named and not lists:
        return None
    places = shapes.candidates([value], (), 1)
    if len(lists) == 1:
        # The one list gives way only to at least as many rows that have a better claim.
        [(steps, keys)] = lists.items()
        own = [place for place in places if place.path == ".".join(steps)]
        better = [p for p in places if all(p.rows >= o.rows and p.claim > o.claim for o in own)]
        if not better or _keys(keys) & names.named:
            return steps
        places = better
    places = [place for place in places if lists or place.claim >= place.rows / 5]
    return shapes.best(places, source).path.split(".") if places else None
