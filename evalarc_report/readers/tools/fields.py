"""A log's metadata, tags and variables, as fields that `--by` can name."""

from collections.abc import Iterator, Mapping

from evalarc_report.readers.context import Context
from evalarc_report.readers.files import header_key
from evalarc_report.readers.jsondata import as_text

_MOST_VALUES = 20
"""A field with more values than this is not suggested, though it can be named."""
_LONGEST_VALUE = 60


def metadata_of(context: Context, **groups: object) -> tuple[tuple[str, str], ...]:
    """Return a case's `Subject.metadata`, from such groups as `metadata={...}` and `tags=[...]`.

    A key in a group goes by its own name, or as `metadata.key` where an earlier group has it too.
    Keys within it are joined by dots. The values are noted in the context, for `offer`.
    """
    fields: dict[str, object] = {}
    in_full: dict[str, object] = {}
    for group, content in groups.items():
        if isinstance(content, dict):
            for name, value in _flat(content, ""):
                fields.setdefault(name, value)
                in_full[f"{group}.{name}"] = value
        elif content is not None:
            fields.setdefault(group, content)
    suitable = []
    for name, value in fields.items():
        if (seen := context.field_values.setdefault(name, set())) is None:
            continue
        text = _text(value)
        seen.add(text)
        if len(seen) > _MOST_VALUES or len(text) > _LONGEST_VALUE:
            context.field_values[name] = None
        elif text and context.unasked_slices:
            # Which fields vary shows only at the end, so all that may yet suit are kept.
            suitable.append((name, text))
    if context.options.by:
        return tuple(_named(in_full | fields, context))
    return tuple(suitable)


def offer(context: Context) -> None:
    """Make known the fields of a format's cases, and suggest those with a few short values."""
    suitable = {name: seen for name, seen in context.field_values.items() if seen}
    context.note_fields([*suitable, *sorted(context.field_values)])
    context.offer_fields(name for name, seen in suitable.items() if len(seen) > 1)
    context.field_values.clear()


def _named(fields: Mapping[str, object], context: Context) -> Iterator[tuple[str, str]]:
    for wanted in context.options.by:
        alike = (name for name in fields if header_key(name) == header_key(wanted))
        name = wanted if wanted in fields else next(alike, None)
        if name is not None:
            context.note_fields([wanted])
            if text := _text(fields[name]):
                yield wanted, text


def _flat(content: Mapping[str, object], prefix: str) -> Iterator[tuple[str, object]]:
    """Yield each value under its dotted key. One that begins with `_` is the tool's own."""
    for key, value in content.items():
        if key.startswith("_"):
            continue
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _text(value: object) -> str:
    """Spell a value as text. A list of tags is one value, whatever their order."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, list):
        return ", ".join(sorted(map(_text, value)))
    return as_text(value) or ""
