"""Labels that mean pass or reject, name a side of a pair, or say that there is no verdict."""

import re
from collections.abc import Collection

from evalarc_report.model.base import Value
from evalarc_report.model.ids import is_hidden, public_label

RESPELLED_WORDS = {
    **dict.fromkeys(("true", "yes", "pass", "passed", "uphold", "upheld"), True),
    **dict.fromkeys(("false", "no", "fail", "failed", "reject", "rejected"), False),
}
"""The verdict words that a report gives in lower case, however they were typed."""
VERDICT_WORDS = {**RESPELLED_WORDS, "correct": True, "incorrect": False}
GRADES = {"C": True, "P": False, "I": False}
"""Inspect's correct, partial and incorrect."""
NOT_AVAILABLE = "N/A"
"""No judgment, unless it is declared as a label."""

PAIR_LABELS = ("A", "B", "tie")
OTHER_SIDE = {"A": "B", "B": "A", "tie": "tie"}
_SIDE = re.compile(r"(?:model|output|response|answer|assistant)?([ab])")
_PAIR_SPELLINGS = {
    **dict.fromkeys(("a>b", "a>>b", "b<a", "b<<a"), "A"),
    **dict.fromkeys(("b>a", "b>>a", "a<b", "a<<b"), "B"),
    **dict.fromkeys(("tie", "draw", "a=b", "b=a", "tie(bothbad)"), "tie"),
}
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)")
_DIGITS_IN_A_FLOAT = 16


def verdict_of(label: str) -> bool | None:
    """Whether a word such as `PASS`, `Correct.` or `**no**` passes; None for any other label."""
    return GRADES.get(label, VERDICT_WORDS.get(label.strip(".!*` ").casefold()))


def pair_label(label: str) -> str | None:
    """Return `A`, `B` or `tie` for a spelling of one, such as `[[B>A]]`; else None."""
    word = re.sub(r"[\s_-]", "", label.casefold()).strip("[]")
    if side := _SIDE.fullmatch(word):
        return side[1].upper()
    return _PAIR_SPELLINGS.get(word)


def label_key(label: str) -> str | float:
    """Return what all spellings of a label share: its number, or its text in lower case."""
    if len(label) <= _DIGITS_IN_A_FLOAT and _NUMBER.fullmatch(label):
        return float(label)
    return label.casefold()


def is_among(label: str, given: Collection[str]) -> bool:
    """Whether an option gives this label, in any spelling or as the digest of `--omit-text`."""
    keys = set(map(label_key, given))
    if label_key(label) in keys:
        return True
    return any(map(is_hidden, given)) and public_label(label) in keys


def is_missing_value(value: Value | None, missing_values: Collection[str]) -> bool:
    """Whether `--missing-value` names this score, label or ruling.

    Letter case and outer spaces do not count, and `-1` is also `-1.0`.
    """
    if value is None or not missing_values:
        return False
    if isinstance(value, str | bool):
        return is_among(str(value).strip(), [missing.strip() for missing in missing_values])
    return any(value == label_key(missing.strip()) for missing in missing_values)
