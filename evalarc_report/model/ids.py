"""Ids made from imported text, which `--omit-text` replaces with digests."""

import hashlib
import re
from collections.abc import Collection

_HIDDEN = re.compile(r"\bsha256-[0-9a-f]{16}\b")
# These are compiled on first use, since only --omit-text needs them.
_EMAIL = r"[^@\s]@[\w-]+(\.[\w-]+)*\.[^\W\d_]{2,}(?![\w-])"
# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han are written without spaces between words.
_UNSPACED = "[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]"
_QUESTION_MARKS = ("?", "\uff1f", "\u061f", "\u037e")
_SENTENCE_MARKS = r"[.,;:!]\s|[\n\"\u201c\u3001\u3002\uff01\uff0c]"
_WORDS_IN_A_SENTENCE = 5
_UNSPACED_IN_A_SENTENCE = 12
_LONGEST_LABEL = 40


def hidden_id(text: str) -> str:
    """Return what stands for this text in a report that must not hold it."""
    return "sha256-" + hashlib.sha256(text.encode()).hexdigest()[:16]


def is_hidden(name: str) -> bool:
    """Whether a digest stands for some or all of this id."""
    return _HIDDEN.search(name) is not None


def reads_as_sentence(name: str) -> bool:
    """Whether a name has the form of a sentence or a question, in any script."""
    if is_hidden(name):
        return False
    return (
        len(name.split()) >= _WORDS_IN_A_SENTENCE
        or name.endswith((*_QUESTION_MARKS, "\u3002"))
        or len(re.findall(_UNSPACED, name)) >= _UNSPACED_IN_A_SENTENCE
    )


def has_email_address(text: str) -> bool:
    """Whether an e-mail address stands anywhere in the text."""
    return re.search(_EMAIL, text) is not None


def reads_as_text(name: str) -> bool:
    """Whether a name is more likely private text than a name: a sentence or an e-mail address."""
    return reads_as_sentence(name) or has_email_address(name)


def public_label(label: str) -> str:
    """Return a label as `--omit-text` publishes it: a digest if it reads as prose, else itself."""
    prose = (
        len(label) > _LONGEST_LABEL
        or len(label.split()) >= _WORDS_IN_A_SENTENCE - 1
        or reads_as_sentence(label)
        or re.search(_SENTENCE_MARKS, label) is not None
        or has_email_address(label)
    )
    if prose:
        return hidden_id(label.strip().casefold())
    return label


def public_name(name: str) -> str:
    """As `public_label`, for a name in which letter case counts."""
    if is_hidden(name) or public_label(name) == name:
        return name
    return hidden_id(name.strip())


def id_aliases(ids: Collection[str], others: Collection[str]) -> dict[str, str]:
    """Map each of `others` that is one of `ids` to that id.

    Either side may come from a report made with `--omit-text`, and a table loses the spaces around
    an id.
    """
    aliases = {other: other for other in others if other in ids}
    if len(aliases) < len(others):
        known = {_digest(name): name for name in ids}
        for other in others:
            if other not in ids and (match := known.get(_digest(other))) is not None:
                aliases[other] = match
    return aliases


def _digest(name: str) -> str:
    """Return the digest of the whole plain id, whether or not the id is hidden."""
    found = _HIDDEN.search(name)
    if found:
        return found.group()
    return hidden_id(name.strip())
