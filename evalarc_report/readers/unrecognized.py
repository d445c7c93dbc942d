"""Why a file is in none of the formats."""

from collections.abc import Sequence
from contextlib import suppress

from evalarc_report.errors import InputError
from evalarc_report.formatting import listed, quoted
from evalarc_report.readers import files, table
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import records, workbook
from evalarc_report.readers.files.columns import column_names
from evalarc_report.readers.source import Source

_EXPORT = "Export the table as CSV or JSON Lines."
_UNPACK = "Unpack it, and give the files; only gzip is unpacked unasked."
_VERDICTS = frozenset(name for field in table.VALUES for name in table.LAYOUT.names(field))
_NO_ID = (
    "A verdict needs its case's id in the same row; a file's name is not one. Add a case_id, or "
    "name the column that has it with --column case_id=HEADER."
)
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


def refusal(source: Source, context: Context, choices: str) -> InputError:
    """The error that names the cause, and lists the columns of what is a table after all."""
    is_workbook = workbook.recognizes(source)
    for start, (kind, fix) in _KINDS.items():
        if source.head.startswith(start) and not is_workbook:
            return source.error("", f"this is {kind}", fix)
    records.refuse_wrapped_json(source)
    structured = is_workbook or records.is_parquet(source) or records.is_json(source)
    if "\0" in source.head_text and not structured:
        found = "the format is not recognised (it holds NUL bytes, so it is binary or damaged)"
        return source.error("", found, choices)
    if source.head_text.lstrip().startswith("<"):
        return source.error("", "this is HTML or XML, not saved results", _EXPORT)
    if not structured:
        context.mention_encoding(source)
    names = _columns(source, context, structured)
    if len(names) < 2:
        return source.error("", "the format is not recognised", choices)
    found = f"no column has a name that is known; the columns are {listed(map(quoted, names), 40)}"
    fix = "Name them with --column case_id=HEADER and --column score=HEADER (or label=HEADER)."
    if records.is_json(source):
        fix += " If the rows lie deeper, add --rows PATH."
    return source.error("", found, fix + " If it is a tool's log, --format NAME says whose.")


def in_folder(skipped: Sequence[Source], context: Context, choices: str) -> InputError:
    """The error for a folder with no results, with the columns of its first table."""
    found = "none of these files holds judgments"
    for source in skipped[:20]:
        with suppress(InputError):
            if len(names := _columns(source, context, records.is_json(source))) > 1:
                found += f"; the columns of {source.name} are {listed(map(quoted, names), 40)}"
                if not _VERDICTS.isdisjoint(map(files.header_key, names)):
                    choices = _NO_ID
                break
    return InputError(listed(source.name for source in skipped), found, choices)


def _columns(source: Source, context: Context, structured: bool) -> list[str]:
    """Text that does not split into rows is no table, so its faults are not worth naming."""
    try:
        block = next(files.read_blocks(source, table.known_headers(context), context))
    except InputError:
        if structured:
            raise
        return []
    return column_names(block)
