"""Zip files: listed, and measured against the limits before anything is unpacked."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from evalarc_report.formatting import printable
from evalarc_report.readers.source import Source

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    OverflowError,
    RuntimeError,
    ValueError,
)


def member_names(source: Source) -> frozenset[str]:
    """List the names in a zip, and none for another file. Refuse a damaged or oversized zip."""
    if not source.head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return frozenset()
    with source.open() as stream, naming_damage(source, ""):
        members = zipfile.ZipFile(stream).infolist()
    source.refuse_unpacking_to(sum(member.file_size for member in members))
    return frozenset(member.filename for member in members)


@contextmanager
def naming_damage(source: Source, member: str, *others: type[Exception]) -> Iterator[None]:
    """Turn whatever a damaged zip raises, and these other errors, into one that names the place."""
    damage: tuple[type[Exception], ...] = (*_DAMAGE, *others)
    try:
        yield
    except damage as error:
        found = f"the zip file is damaged or cut short ({printable(str(error))})"
        fix = "Let the tool finish writing it, or copy it again."
        raise source.cut_short(member, found, fix) from None
