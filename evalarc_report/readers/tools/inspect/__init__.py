"""Inspect AI: `.json` and `.eval` logs."""

from collections.abc import Iterator, Sequence

from evalarc_report.model.judgment import Judgment
from evalarc_report.readers import archive, jsondata
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import Source

_HEADER_MEMBERS = ("header.json", "_journal/start.json")
"""Where an `.eval` log describes itself. An interrupted run has only the second."""
_KEYS = frozenset({"version", "status", "eval"})


def recognizes(source: Source, context: Context) -> bool:
    """Whether the file is a log in either format."""
    if not archive.member_names(source).isdisjoint(_HEADER_MEMBERS):
        return True
    opening = jsondata.opening_keys(source)
    return opening >= _KEYS or ('"eval"' in source.head_text and jsondata.top_keys(source) >= _KEYS)


def read(sources: Sequence[Source], context: Context) -> Iterator[Judgment]:
    """Read every score of every sample. Epochs and appended scorings are repetitions."""
    # Imported here because every input passes through `recognizes`, and few get this far.
    from evalarc_report.readers.tools.inspect.scores import judgments

    return judgments(sources, context)
