"""Which encoding a file's bytes are in."""

import codecs

from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import quoted

WESTERN = "cp1252"
HOW_TO_NAME = advise(
    "Add `--encoding NAME`, such as cp1252, cp1251, shift_jis or gbk, or save it as UTF-8."
)
# The library's 0.2 refuses Portuguese and Finnish, which score up to 0.26. Rows of Cyrillic, Greek
# or Chinese score above 1.
_MOST_CHAOS = 0.3
_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    ((codecs.BOM_UTF8,), "utf-8-sig"),
)


def checked(name: str) -> str:
    """The usual name of the encoding that `--encoding` gives."""
    try:
        "".encode(name)
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        fix = "Give a name that Python knows, such as cp1251, shift_jis or gbk."
        raise InputError("--encoding", f"there is no encoding {quoted(name)}", fix) from None


def marked(head: bytes) -> str | None:
    """The encoding that a byte order mark declares."""
    return next((name for marks, name in _MARKS if head.startswith(marks)), None)


def starts_as_utf8(head: bytes) -> bool:
    """Whether these first bytes are UTF-8. So is ASCII in UTF-16, but for its NULs."""
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return False
    return b"\0" not in head[:4]


def detected(sample: bytes) -> str | None:
    """UTF-16 or Windows-1252, if the bytes read as text in one. A wider choice misreads more."""
    from charset_normalizer import from_bytes

    # A table in UTF-16 has NULs, in its commas if nowhere else.
    candidates = ["utf_16_le", "utf_16_be"] if b"\0" in sample else [WESTERN]
    match = from_bytes(
        sample, cp_isolation=candidates, preemptive_behaviour=False, threshold=_MOST_CHAOS
    ).best()
    return match.encoding if match else None
