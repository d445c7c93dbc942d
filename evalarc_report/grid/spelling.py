"""Names that are counted apart, though they may be one name spelled two ways."""

import unicodedata
from collections.abc import Collection, Iterable, Iterator

from evalarc_report.formatting import listed, quoted
from evalarc_report.model.base import Notice


def similar_names(groups: Iterable[tuple[str, Collection[str]]]) -> Iterator[Notice]:
    """Warn once of names spelled nearly alike. Each group is a plural noun and its names."""
    pairs = sorted({f"the {kind} {pair}" for kind, names in groups for pair in _alike(names)})
    if pairs:
        message = (
            f"Counted as different, though they are spelled nearly alike: {listed(pairs, 4)}. "
            "If they are the same, spell them one way."
        )
        yield Notice(code="similar_names", message=message)


def _alike(names: Collection[str]) -> Iterator[str]:
    """Yield pairs that differ only in letter case, spacing, Unicode form or a final . or .0."""
    first: dict[str, str] = {}
    for name in sorted(names):
        key = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
        other = first.setdefault(key.removesuffix(".0").removesuffix("."), name)
        if other != name:
            yield f"{quoted(other)} and {quoted(name)}"
