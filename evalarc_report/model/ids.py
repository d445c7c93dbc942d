"""Ids made from imported text, which `--omit-text` replaces with digests."""

import hashlib
import re
from collections.abc import Collection

_HIDDEN = re.compile(r"\bsha256-[0-9a-f]{16}\b")


def hidden_id(text: str) -> str:
    """What stands for this text in a report that must not hold it."""
    return "sha256-" + hashlib.sha256(text.encode()).hexdigest()[:16]


def is_hidden(name: str) -> bool:
    """Whether a digest stands for some or all of this id."""
    return _HIDDEN.search(name) is not None


def id_aliases(ids: Collection[str], others: Collection[str]) -> dict[str, str]:
    """Each of `others` that is one of `ids`, to that id.

    Either side may come from a report made with `--omit-text`, and a table loses the spaces
    around an id.
    """
    aliases = {other: other for other in others if other in ids}
    if len(aliases) < len(others):
        known = {_digest(name): name for name in ids}
        for other in others:
            if other not in ids and (match := known.get(_digest(other))) is not None:
                aliases[other] = match
    return aliases


def _digest(name: str) -> str:
    """A hidden id holds the digest of the whole plain id, whichever part of that was text."""
    found = _HIDDEN.search(name)
    return found.group() if found else hidden_id(name.strip())
