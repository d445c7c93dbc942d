"""Which part of a document, or which sheet, holds the rows, where no known name says so."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from evalarc_report.errors import Choice, InputError
from evalarc_report.formatting import counted, quoted
from evalarc_report.model.verdict_labels import verdict_of
from evalarc_report.readers.files import cells, replies
from evalarc_report.readers.files.block import cell_text, header_key
from evalarc_report.readers.files.columns import ID_HEADERS, VERDICT_HEADERS
from evalarc_report.readers.source import Source

SAMPLE = 100
_ABOUT_THE_ROWS = r"summar|config|setting|stat(s|istics)\b|aggregat|metadata|usage"
_SERIAL = r"[0-9a-f-]{8,}|[0-9]+|.* .* .*"
_DEPTH = 6
_MANY_KEYS = 12


class PossibleRows(NamedTuple):
    """A place that could hold the rows."""

    path: str
    """As `--rows` takes it."""
    rows: int
    claim: float


def best(candidates: Sequence[PossibleRows], source: Source) -> PossibleRows:
    """Return the candidate with the best claim, or ask if another's is nearly as good."""
    ranked = sorted(candidates, key=lambda candidate: -candidate.claim)
    if len(ranked) > 1 and ranked[1].claim >= 0.8 * ranked[0].claim > 0:
        choices = [
            Choice(f"The {counted(rows, 'row')} at {quoted(path)}", ("--rows", path))
            for path, rows, _ in ranked
        ]
        found = "several parts of the file could hold the rows"
        raise InputError(source.shown, found, "Which part should be read?", choices)
    return ranked[0]


def weighed(path: str, rows: Sequence[Any], count: float, keyed: bool = False) -> PossibleRows:
    """Weigh `count` rows by the first of them. Marks count most, then texts, ids and names."""
    columns: dict[str, list[str]] = {}
    for row in rows[:SAMPLE]:
        for name, text in _cells(row, "", _DEPTH):
            columns.setdefault(name, []).append(text)
    marks = [_marks(columns[name]) for name in columns.keys() - ID_HEADERS]
    claim = count * max(marks, default=0.05)
    has_prose = any(_is_prose(texts[0]) for texts in columns.values())
    if keyed or has_prose or columns.keys() & ID_HEADERS:
        claim *= 2
    if columns.keys() & VERDICT_HEADERS - {"value"}:
        claim *= 2
    if re.search(_ABOUT_THE_ROWS, path.casefold()):
        claim /= 20
    return PossibleRows(path, round(count), claim)


def _cells(value: object, name: str, depth: int) -> Iterator[tuple[str, str]]:
    """Yield the plain values in a row, each with the last key that leads to it."""
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else [(name, item) for item in value]
        for key, item in list(items)[: SAMPLE if depth else 0]:
            yield from _cells(item, header_key(key), depth - 1)
    elif text := cell_text(value):
        yield name, text


def _marks(texts: Sequence[str]) -> float:
    """Return 1 for short numbers, flags or labels; less for long numbers, which may be means."""
    if 2 * sum(map(cells.is_number, texts[:SAMPLE])) > len(texts[:SAMPLE]):
        return 1 if min(map(len, texts)) <= 4 else 0.5
    repeated = max(map(len, texts)) <= 24 and 2 * len(set(texts)) <= len(texts)
    return 1 if repeated or verdict_of(texts[0]) is not None or replies.form_of(texts[:5]) else 0.05


def _is_prose(value: object) -> bool:
    return isinstance(value, str) and (len(value) > 40 or value.count(" ") > 2)


def _is_case(record: dict[str, Any], ids: Collection[str]) -> bool:
    """Whether an object has a verdict, a text or one of these ids of its own."""
    named = not VERDICT_HEADERS.union(ids).isdisjoint(map(header_key, record))
    return named or any(map(_is_prose, record.values()))


def strays(value: dict[str, Any]) -> dict[str, Any]:
    """Return the totals and settings among like lists or numbered cases, which share no field."""
    numbered = [key for key in value if re.search("[0-9]", key)]
    if all(isinstance(item, list) for item in value.values()):
        others = set() if are_ids(value) else set(value)
    else:
        mostly_ids = len(numbered) > 0.75 * len(value) and are_ids(numbered)
        others = value.keys() - numbered if mostly_ids else set()
    rows = [item for item in value.items() if isinstance(item[1], dict | list)] if others else []
    if not rows:
        return {}
    usual = {name for _, row in _most_alike(rows[:SAMPLE]) for name in _fields(row)}
    found = {}
    for key in sorted(others):
        own = _fields(value[key])
        # A failed judgment may share no field either, and must still be counted.
        if usual and own and own.isdisjoint(usual) and "error" not in f"{key}{own}".casefold():
            found[key] = value[key]
    return found


def are_ids(keys: Collection[str]) -> bool:
    """Whether the keys are sentences, or differ mostly in a serial number."""
    return 2 * len({re.sub(_SERIAL, "0", key[:60]) for key in keys}) <= len(keys)


def candidates(values: Sequence[Any], steps: Sequence[str], scale: float) -> list[PossibleRows]:
    """Return the places at or under `steps`, given the `values` there: one in `scale` of them."""
    lists = [value for value in values if isinstance(value, list) and value]
    objects = [value for value in values if isinstance(value, dict) and value]
    if len(lists) > len(objects):
        rows = [row for each in lists for row in each[:SAMPLE]]
        found = weighed(_named(steps), rows, scale * sum(map(len, lists)))
        if not isinstance(rows[0], dict):
            return [found._replace(claim=found.claim / 5)]
        if _is_case(rows[0], ID_HEADERS):
            return [found]
        inner = candidates(rows, steps, found.rows / len(rows))
        return [place for place in inner if place.claim > place.rows > found.rows**2] or [found]
    if not objects or len(steps) > _DEPTH:
        return []
    if all(isinstance(part, list) and _fields(part) == {"[]"} for part in objects[0].values()):
        columns = list(objects[0].values())
        if len(columns) > 1 and len(set(map(len, columns))) == 1 and not are_ids(objects[0]):
            rows = [dict(zip(objects[0], row, strict=True)) for row in zip(*columns, strict=True)]
            return [weighed(_named(steps), rows, scale * len(objects) * len(rows))]
    items = [item for each in objects for item in each.items()]
    scale, items = scale * max(len(items) / (5 * SAMPLE), 1), items[: 5 * SAMPLE]
    alike = _most_alike(items)
    places = _under_any_key(objects, items, alike, steps, scale)
    covered = dict(alike) if places else {}
    for key in dict.fromkeys(key for key, _ in items if key and key not in covered):
        places += candidates([item for k, item in items if k == key], [*steps, key], scale)
    return places


def _under_any_key(
    objects: Sequence[dict[str, Any]],
    items: Sequence[tuple[str, Any]],
    alike: Sequence[tuple[str, Any]],
    steps: Sequence[str],
    scale: float,
) -> list[PossibleRows]:
    """List the places to which `*` leads, if the objects' keys are data and not field names."""
    keys, parts, steps = list(dict(alike)), [item for _, item in alike], [*steps, "*"]
    if len(keys) < 2:
        return []
    count, keyed = scale * len(items), 5 * len(alike) >= 3 * len(items)
    if _fields(parts[0]) <= {"", "[]"}:
        many = len(keys) >= max(_MANY_KEYS, scale * len(objects))
        many = many and len(set(map(str, parts))) < len(keys) / 2
        words = (type(part) is str and verdict_of(part) is not None for part in parts)
        is_map = keyed and (are_ids(keys) or many or (len(objects) == 1 and all(words)))
        return [weighed(_named(steps, "id"), parts, count)] if is_map else []
    if isinstance(parts[0], list):
        longest = max(parts, key=len)
        is_excerpt = (len(p) < len(longest) and p[0] in longest and p[-1] in longest for p in parts)
        return [] if any(is_excerpt) else candidates(parts, steps, scale)
    inner = candidates(parts, steps, scale)
    # A case may hold a few runs or criteria, and an agent holds more cases than there are agents.
    inner = [place for place in inner if not _is_case(parts[0], ()) or place.rows > count**2]
    if keyed and not any(place.rows > count and place.claim > count / 2 for place in inner):
        name = "id" if ID_HEADERS.isdisjoint(map(header_key, parts[0])) else "key"
        return [weighed(_named(steps, name), parts, count, are_ids(keys))]
    return inner


def _most_alike(items: Sequence[tuple[str, Any]]) -> list[tuple[str, Any]]:
    """Find the most items with the same fields. Objects may lack a few, as failed ones do."""
    fields = [_fields(item) for _, item in items]
    groups = []
    for (_, first), wanted in zip(items[:20], fields, strict=False):
        share = 0.5 if isinstance(first, dict) else 0.8
        same = (len(wanted & other) >= share * len(wanted | other) for other in fields)
        groups.append([item for item, fits in zip(items, same, strict=True) if fits and wanted])
    # Plain values are all alike, so a few objects among them count for more.
    return max(groups, key=lambda group: sum(1 + 2 * isinstance(v, dict | list) for _, v in group))


def _fields(value: object, depth: int = 3) -> set[str]:
    """Return the fields of a row, or of the rows in a list or a keyed object; none if empty."""
    if not isinstance(value, dict | list) or not depth:
        return set() if value is None else {""}
    if isinstance(value, list):
        return {"[]" + name for item in value[:10] for name in _fields(item, depth - 1)}
    first = dict(list(value.items())[:20])
    if are_ids(first) or set(map(type, first.values())) in ({dict}, {list}):
        return {"*" + name for item in first.values() for name in _fields(item, depth - 1)}
    return {"." + key for key in value}


def _named(steps: Sequence[str], innermost: str | None = None) -> str:
    """Spell the path with `{group}`, `{group2}` and so on for each `*`, or `innermost` last."""
    names = (f"{{group{number if number > 1 else ''}}}" for number in range(1, len(steps) + 1))
    named = [next(names) if step == "*" else step for step in steps]
    return ".".join([*named[:-1], f"{{{innermost}}}"] if innermost else named) or "."
