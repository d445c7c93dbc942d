"""Why a file is in none of the formats."""

from collections.abc import Sequence
from contextlib import suppress

from evalarc_report.errors import InputError
from evalarc_report.formatting import listed, quoted
from evalarc_report.readers import files, layout
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import records, workbook
from evalarc_report.readers.files.columns import column_names
from evalarc_report.readers.source import Source

_EXPORT = "Export the table as CSV or JSON Lines."
_UNPACK = "Unpack it, and give the files; only gzip is unpacked unasked."
_KINDS = {
    b"\xd0\xcf\x11\xe0": (
        "an old Excel workbook (.xls), or one with a password",
        "Save it as .xlsx with no password, or as CSV.",
    ),
    b"PK\3\4": (
        "a zip file, and neither an .xlsx workbook nor an Inspect log",
        "Unpack it; or if it is a spreadsheet, save it as .xlsx or CSV.",
    ),
    b"SQLite format 3": ("an SQLite database", _EXPORT),
    b"ARROW1": ("an Arrow file", _EXPORT),
    b"\x80\x04": ("a Python pickle, which is never opened", _EXPORT),
    b"\x80\x05": ("a Python pickle, which is never opened", _EXPORT),
    b"%PDF": ("a PDF", _EXPORT),
    b"BZh9": ("compressed with bzip2", _UNPACK),
    b"\xfd7zXZ": ("compressed with xz", _UNPACK),
    b"\x28\xb5\x2f\xfd": ("compressed with zstd", _UNPACK),
    b"version https://git-lfs": ("a Git LFS pointer, not the file itself", "Run git lfs pull."),
}


def refuse_other_kinds(source: Source, choices: str) -> None:
    """Refuse a file that is no table of any kind, and say what it is."""
    is_workbook = workbook.recognizes(source)
    for start, (kind, fix) in _KINDS.items():
        if source.head.startswith(start) and not is_workbook:
            raise source.error("", f"this is {kind}", fix)
    records.refuse_wrapped_json(source)
    if "\0" in source.head_text and not _is_structured(source):
        found = "the format is not recognised (it holds NUL bytes, so it is binary or damaged)"
        raise source.error("", found, choices)
    if source.head_text.lstrip().startswith("<"):
        raise source.error("", "this is HTML or XML, not saved results", _EXPORT)


def in_folder(skipped: Sequence[Source], context: Context, choices: str) -> InputError:
    """Make the error for a folder with no results, with the columns of its first table."""
    found = "none of these files holds judgments"
    for source in skipped[:20]:
        with suppress(InputError):
            if len(names := columns_of(source, context)) > 1:
                found += f"; the columns of {source.name} are {listed(map(quoted, names), 40)}"
                break
    return InputError(listed(source.name for source in skipped), found, choices)


def columns_of(source: Source, context: Context) -> list[str]:
    """List a table's columns. Text that does not split into rows is no table, and has none."""
    if not _is_structured(source):
        context.mention_encoding(source)
    try:
        block = next(files.read_blocks(source, layout.known_headers(context.options), context))
    except InputError:
        if _is_structured(source):
            raise
        return []
    return column_names(block)


def _is_structured(source: Source) -> bool:
    return workbook.recognizes(source) or records.is_parquet(source) or records.is_json(source)
