"""What a cell says: a number, a yes or no, a word, or nothing."""

import math
import re

from evalarc_report.formatting import quoted
from evalarc_report.model.base import Number
from evalarc_report.model.verdict_labels import NOT_AVAILABLE, RESPELLED_WORDS, VERDICT_WORDS

_NOTHING = frozenset({"", "null", "nan", "#n/a", "<na>"})
# Nothing where a number or a flag belongs, but possibly a label of a scale.
_BLANK_NUMBER = frozenset({"none", "na", "n/a", "-", "\u2013", "\u2014"})
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")
_NO_FAILURE = re.compile(r"no[ _-]failure([ _-]recorded)?", re.IGNORECASE)
# As Excel, Google Sheets and LibreOffice write them, in their larger languages.
_ERROR_CELL = re.compile(
    r"#(?:[^\W\d]{3,12}[!?]|DIV/0!|[¡¿]\S{3,12}[!?]|NV|N/[DB]|GETTING_DATA)|Err:\d{3}"
)
# The minus sign, and the full-width forms that East Asian keyboards type.
_AS_ASCII = {0x2212: ord("-"), **{code: code - 0xFEE0 for code in range(0xFF05, 0xFF1A)}}
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")


class CellError(ValueError):
    """A cell cannot be read. The caller knows the row and makes it an `InputError`."""

    def __init__(self, found: str, fix: str) -> None:
        super().__init__(found)
        self.found = found
        self.fix = fix


def is_blank(text: str | None) -> bool:
    """Whether this is one of the ways to write "no value" where a number or flag belongs."""
    return text is None or text.casefold() in _NOTHING or text.casefold() in _BLANK_NUMBER


def is_error(text: str | None) -> bool:
    """Whether this is what a spreadsheet shows for a formula that failed, such as `#DIV/0!`."""
    return text is not None and _ERROR_CELL.fullmatch(text) is not None


def failure_class(text: str | None) -> str | None:
    """Return a failure class; None for `-`, `N/A`, `No failure` and other ways to give none."""
    return None if is_blank(text) or _NO_FAILURE.fullmatch(text or "") else text


def number(text: str, decimal_comma: bool = False) -> Number | None:
    """Return the number that the text spells, or None for a word. Whole numbers become `int`.

    `90%` is 0.9, as it is to a spreadsheet.
    """
    spelled = text if text.isascii() else text.translate(_AS_ASCII)
    if spelled.endswith("%"):
        spelled = spelled[:-1].rstrip() + "e-2"
    if spelled.casefold().lstrip("+-") in ("inf", "infinity"):
        spelled = "1e999"
    if not _NUMBER.fullmatch(spelled):
        return None
    if not decimal_comma and _THOUSANDS.fullmatch(spelled):
        found = f"{quoted(text)} could have a decimal comma or a thousands separator"
        raise CellError(found, "Write it with a decimal point and no separator.")
    value = float(spelled.replace(",", "."))
    if not math.isfinite(value):
        raise CellError(f"{quoted(text)} is not a finite number", "Leave it empty if unknown.")
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def as_number(text: str | None) -> Number | None:
    """Return the finite number that the text spells, taking any comma for a decimal point."""
    try:
        return number(text or "", decimal_comma=True)
    except CellError:
        return None


def is_number(text: str | None) -> bool:
    """Whether `as_number` finds a number in the text."""
    return as_number(text) is not None


def flag(text: str | None, column: str) -> bool | None:
    """Read a yes-or-no cell; None if it is blank."""
    if text is None or is_blank(text):
        return None
    word = text.casefold()
    if word in VERDICT_WORDS:
        return VERDICT_WORDS[word]
    if word in ("y", "n", "t", "f"):
        return word in ("y", "t")
    value = number(text)
    if value in (0, 1):
        return value == 1
    fix = "Write true or false, or leave it empty."
    if column == "passed":
        fix += " If it means that there is no verdict, name it with --missing-value."
    raise CellError(f"{column} is {quoted(text)}", fix)


def label(text: str | None) -> str | None:
    """Read a label; None if it is empty. Words such as `PASS` and `n/a` get one spelling."""
    word = (text or "").casefold()
    if word in _NOTHING or is_error(text):
        return None
    if word == NOT_AVAILABLE.casefold():
        return NOT_AVAILABLE
    return word if word in RESPELLED_WORDS else text
