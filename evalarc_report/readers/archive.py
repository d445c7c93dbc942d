"""Zip files: listed, and measured against the limits before anything is unpacked."""

import zipfile

from evalarc_report import limits
from evalarc_report.errors import LimitError
from evalarc_report.readers.source import Source


def member_names(source: Source) -> frozenset[str]:
    """The names in a zip; empty for any other file. A damaged or oversized zip is an error."""
    if not source.head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return frozenset()
    with source.open() as stream:
        try:
            members = zipfile.ZipFile(stream).infolist()
        except (zipfile.BadZipFile, NotImplementedError, OSError, ValueError) as error:
            found = f"the zip file is damaged or cut short ({error})"
            fix = "Let the tool finish writing it, or copy it again."
            raise source.error("", found, fix) from error
    if sum(member.file_size for member in members) > limits.UNPACKED_BYTES:
        found = "it unpacks to more than the limit of 8 GiB"
        raise LimitError(source.shown, found, "Split it into smaller files.")
    return frozenset(member.filename for member in members)
