"""Where the table lies in a JSON document, and its rows whatever their shape."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from evalarc_report.errors import InputError
from evalarc_report.formatting import listed, quoted
from evalarc_report.model.options import Options
from evalarc_report.readers.files import paths
from evalarc_report.readers.files.block import header_key
from evalarc_report.readers.files.columns import CASE_ID_NAMES, VERDICT_NAMES
from evalarc_report.readers.source import Source

_IDS = frozenset({"case_id", *CASE_ID_NAMES})
_VERDICTS = frozenset(VERDICT_NAMES).union(*VERDICT_NAMES.values())
# What stands beside a table is mostly totals and settings, which must not pass for a row's own.
_OF_EVERY_ROW = frozenset({"judge", "judge_model", "judge_version", "evaluator", "provenance"})
_OF_NO_ROW = _VERDICTS | {"status", "error", "explanation"}
_ERRORS = frozenset({"error", "error_message", "exception"})
# One row of a Ragas or MLflow table, or one case, has lists of objects that are no table.
_OF_A_FRAME = frozenset({"user_input", "assessments"})
_JUDGED = frozenset({"response", "answer", "actual_output", "claim"})
_DEPTH = 5
PARENT = "parent."
"""Before the name of an id that belongs to the object around a row, where the row has one too."""


class Table(NamedTuple):
    """The rows of a document."""

    rows: list[object]
    path: str = ""
    """Where they were found, if they were looked for."""
    failures: tuple[str, ...] = ()
    """The other lists whose objects have an id and an error."""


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
            _IDS.union(*(paths.roots(name) for field, name in chosen if field == "case_id")),
            _VERDICTS.union(*(paths.roots(name) for f, name in chosen if f in VERDICT_NAMES)),
            frozenset().union(*map(paths.roots, [*(name for _, name in chosen), *options.by])),
        )

    def any_in(self, record: Mapping[str, object]) -> bool:
        return bool(_keys(record) & (self.ids | self.verdicts | self.named))

    def make_a_row(self, record: Mapping[str, object]) -> bool:
        return bool(_keys(record) & self.ids and _keys(record) & self.verdicts)


def table_in(value: object, source: Source) -> Table:
    """The rows that `--rows` names; else the document's own; else its one list of rows."""
    options = source.options or Options()
    names = _Names.of(options)
    if options.rows is not None and (rows := rows_at(value, options)):
        return Table(rows)
    if (own := _rows_of(value, names)) is not None:
        return Table(own)
    path = _path_of_rows(value, names, source) if isinstance(value, dict) else None
    if path is None:
        return Table([value])
    failures = tuple(
        ".".join(other)
        for other, keys in _lists(value, ())
        if other != path and _keys(keys) & names.ids and _keys(keys) & _ERRORS
    )
    return Table(list(_descend(value, path, {}, names, False)), ".".join(path), failures)


def rows_at(value: object, options: Options, *, is_line: bool = False) -> list[object]:
    """The rows at `--rows`, each with the fields of the objects that hold it."""
    steps = [step for step in paths.steps_of(options.rows or "") if step]
    return list(_descend(value, steps, {}, _Names.of(options), is_line))


def lists_in(value: object) -> list[str]:
    """The paths that `--rows` could name."""
    first = value[0] if isinstance(value, list) and value else value
    return [".".join(path) for path, _ in _lists(first, ())]


def _keys(record: Mapping[str, object]) -> set[str]:
    return set(map(header_key, record))


def _descend(
    value: object, steps: Sequence[str], shared: dict[str, object], names: _Names, is_item: bool
) -> Iterator[object]:
    if not steps:
        rows = _rows_of(value, names)
        if rows is None:
            rows = [value] if isinstance(value, dict) else []
        ids = [name for name in shared if header_key(name) in _IDS]
        for row in rows:
            if isinstance(row, dict):
                hidden = (name for name in ids if row.get(name, shared[name]) != shared[name])
                yield {**shared, **row, **{PARENT + name: shared[name] for name in hidden}}
            else:
                yield row
    elif isinstance(value, list) and steps[0].isdecimal():
        yield from _descend(paths.value_at(value, steps[:1]), steps[1:], shared, names, True)
    elif isinstance(value, list):
        for item in value:
            yield from _descend(item, steps, shared, names, True)
    elif isinstance(value, dict):
        ends = (end for end in range(len(steps), 0, -1) if ".".join(steps[:end]) in value)
        if end := next(ends, 0):
            key = ".".join(steps[:end])
            beside = {name: item for name, item in value.items() if name != key}
            shared = {**shared, **_handed_down(beside, names, is_item)}
            yield from _descend(value[key], steps[end:], shared, names, False)


def _handed_down(beside: dict[str, object], names: _Names, is_item: bool) -> dict[str, object]:
    """The fields of an object that hold for the rows inside it: most of them, if it is a case."""
    is_case = is_item or bool(_keys(beside) & (names.ids - {"id", "sample"}))
    return {
        name: item
        for name, item in beside.items()
        if header_key(name) in names.named
        or (is_case and header_key(name) not in _OF_NO_ROW)
        or (header_key(name) in _OF_EVERY_ROW and isinstance(item, str))
    }


def _rows_of(value: object, names: _Names) -> list[object] | None:
    """The rows of a list, or of one of the shapes in which pandas saves a frame."""
    if isinstance(value, list):
        if len(value) > 1 and _are_rows_under(value[0], value[1:]):
            return [dict(zip(value[0], row, strict=True)) for row in value[1:]]
        return value
    if not isinstance(value, dict) or not value:
        return None
    if _are_rows_under(value.get("columns"), value.get("data")):
        rows = [dict(zip(value["columns"], row, strict=True)) for row in value["data"]]
        return _with_index(rows, value.get("index"), names)
    if value.keys() == {"schema", "data"} and isinstance(value["data"], list):
        return value["data"]
    parts = list(value.values())
    if all(isinstance(part, dict) for part in parts):
        return _keyed_rows(value, names)
    if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        plain = any(part and not isinstance(part[0], dict) for part in parts)
        if len(parts) > 1 and plain and names.any_in(value):
            return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    return None


def _are_rows_under(header: object, rows: object) -> bool:
    if not (isinstance(header, list) and isinstance(rows, list) and header):
        return False
    named = all(isinstance(name, str) for name in header) and len(set(header)) == len(header)
    return named and all(isinstance(row, list) and len(row) == len(header) for row in rows)


def _keyed_rows(value: dict[str, dict[str, Any]], names: _Names) -> list[object] | None:
    """Objects in an object: a column each, as pandas saves by default, or a row each."""
    first = next(iter(value.values()))
    aligned = bool(first) and all(part.keys() == first.keys() for part in value.values())
    if aligned and (names.any_in(value) or all(map(str.isdecimal, first))):
        rows = [{name: column[key] for name, column in value.items()} for key in first]
        return _with_index(rows, list(first), names)
    like_the_first = all(not part or part.keys() & first.keys() for part in value.values())
    if like_the_first and not names.any_in(value) and _keys(first) & names.verdicts:
        return _with_index(list(value.values()), list(value), names)
    return None


def _with_index(rows: list[dict[str, object]], index: object, names: _Names) -> list[object]:
    """The rows with their keys as `index`, and as the ids if they have none and keys are names."""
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
    """Each list of objects that is not inside a list or a conversation, with its first keys."""
    if isinstance(value, dict) and len(path) < _DEPTH:
        for key, item in value.items():
            yield from _lists(item, (*path, key))
    elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        keys: dict[str, object] = {key: None for item in value[:50] for key in item}
        if "role" not in keys or _keys(keys) & _VERDICTS:
            yield path, keys


def _path_of_rows(value: dict[str, object], names: _Names, source: Source) -> Sequence[str] | None:
    """None if the document is itself one row, or holds no list."""
    if _keys(value) & _OF_A_FRAME:
        return None
    lists = dict(_lists(value, ()))
    tables = [path for path, keys in lists.items() if names.make_a_row(keys)]
    plain = {key: item for key, item in value.items() if not isinstance(item, dict | list)}
    if _keys(plain) & (names.ids - {"id", "sample"}):
        judged = [path for path, keys in lists.items() if _keys(keys) & names.verdicts]
        return judged[0] if len(judged) == 1 and not _keys(value) & names.verdicts else None
    if names.make_a_row(plain) and tables:
        found = f"the document could be one row, or hold its rows at {_shown(tables)}"
        raise source.error("", found, "Choose with --rows PATH, or with --rows . for one row.")
    if _keys(plain) & names.ids and _keys(value) & names.verdicts and not tables:
        return None
    if _keys(plain) & _JUDGED and not tables:
        return None
    if len(lists) == 1 or len(tables) == 1:
        return tables[0] if tables else next(iter(lists))
    if lists:
        raise _several_lists(source, tables or list(lists))
    return None


def _several_lists(source: Source, found: Sequence[Sequence[str]]) -> InputError:
    """The refusal of a document in which more than one list could be the table."""
    fix = "Name the one that holds the rows with --rows PATH."
    return source.error("", f"the document has several lists of objects: {_shown(found)}", fix)


def _shown(found: Sequence[Sequence[str]]) -> str:
    return listed(quoted(".".join(path)) for path in found)
