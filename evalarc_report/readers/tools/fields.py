"""A log's metadata, tags and variables, as fields that `--by` can name."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from evalarc_report.readers.context import Context
from evalarc_report.readers.files import header_key
from evalarc_report.readers.jsondata import as_text

_MOST_VALUES = 20
"""A field with more values than this is not suggested, though it can be named."""
_LONGEST_VALUE = 60


class Fields:
    """Picks the named fields out of each case, and notes which others would make slices."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._found: dict[str, None] = {}
        self._values: dict[str, set[str]] = defaultdict(set)
        self._unfit: set[str] = set()

    def of(self, **groups: object) -> tuple[tuple[str, str], ...]:
        """One case's `Subject.metadata`, from such groups as `metadata={...}` and `tags=[...]`.

        A key in a group goes by its own name, or as `metadata.key` where an earlier group has it
        too. Keys within it are joined by dots.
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
        texts = {name: _text(value) for name, value in fields.items() if name not in self._unfit}
        for name, text in texts.items():
            self._note(name, text)
        if self._context.options.by:
            return tuple(self._named(in_full | fields))
        if not self._context.unasked_slices:
            return ()
        # Which fields vary shows only at the end, so all that may yet suit are kept.
        return tuple((name, text) for name, text in texts.items() if text and name in self._values)

    def offer(self) -> None:
        """Tell the context of all the fields, and suggest those with a few short values."""
        varying = [name for name, values in self._values.items() if len(values) > 1]
        self._context.note_fields([*self._found, *self._values, *sorted(self._unfit)])
        self._context.offer_fields(varying)

    def _named(self, fields: Mapping[str, object]) -> Iterator[tuple[str, str]]:
        for wanted in self._context.options.by:
            alike = (name for name in fields if header_key(name) == header_key(wanted))
            name = wanted if wanted in fields else next(alike, None)
            if name is not None:
                self._found[wanted] = None
                if text := _text(fields[name]):
                    yield wanted, text

    def _note(self, name: str, text: str) -> None:
        values = self._values[name]
        values.add(text)
        if len(values) > _MOST_VALUES or len(text) > _LONGEST_VALUE:
            self._unfit.add(name)
            del self._values[name]


def _flat(content: Mapping[str, object], prefix: str) -> Iterator[tuple[str, object]]:
    """Keys that begin with an underscore are the tool's own."""
    for key, value in content.items():
        if key.startswith("_"):
            continue
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _text(value: object) -> str:
    """A list of tags is one value, whatever their order."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, list):
        return ", ".join(sorted(map(_text, value)))
    return as_text(value) or ""
