"""The judgment table: one judgment a row, or with `--run-columns` one run a column."""

import shlex
from collections.abc import Iterator, Sequence
from functools import cache, partial

from evalarc_report.formatting import quoted
from evalarc_report.model.judgment import Batch, Columnar
from evalarc_report.readers import files
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import TableChunk, documents, header_key, paths, records
from evalarc_report.readers.files.columns import column_names
from evalarc_report.readers.source import Source
from evalarc_report.readers.table import optional
from evalarc_report.readers.table.batches import batch_of
from evalarc_report.readers.table.choice import Chooser, Columns
from evalarc_report.readers.table.failures import FailureMarks, with_nested_marks
from evalarc_report.readers.table.layout import LAYOUT, MODEL_OUTPUT, VALUES
from evalarc_report.readers.table.runs import joined_records, mention_named_items, spread_lists
from evalarc_report.readers.table.success import SuccessColumn
from evalarc_report.readers.table.unread import UnreadColumns
from evalarc_report.readers.table.unread_marks import UnreadMarks

__all__ = [
    "LAYOUT",
    "VALUES",
    "columns_of",
    "known_headers",
    "note_text_ids",
    "read",
    "recognizes",
    "resembles",
]

_TOTALS = ("total", "totals", "grand total", "sum", "mean", "average", "avg", "overall")
_ROWS_OF_TOTALS = 6
_JUDGED = ("input", "output", "claim")
_TEXT_HEADERS = frozenset(
    [*_JUDGED, *LAYOUT.fields["input"], *LAYOUT.fields["output"], "user_input", "request", "text"]
)
_MORE_TEXT_HEADERS = frozenset({*MODEL_OUTPUT, "instruction", "inputs", "outputs", "content"})


def recognizes(source: Source, context: Context) -> bool:
    """Whether the file is a table with a case column and a column of verdicts."""
    chosen = context.options.last_columns
    header = set(files.peek_header(source, known_headers(context)))

    def has(field: str) -> bool:
        return not header.isdisjoint({*LAYOUT.names(field), *paths.roots(chosen.get(field, ""))})

    wide = any(header & paths.roots(name) for name in context.options.run_columns)
    # A failed judgment may be the first row of a JSON file, with an error and no verdict.
    return has("case_id") and (wide or any(map(has, (*VALUES, "error"))))


def resembles(source: Source, context: Context) -> bool:
    """Whether the file is a table with any known column, so that `read` can say what it lacks."""
    known = known_headers(context)
    if not known.isdisjoint(files.peek_header(source, known)):
        return True
    # JSON Lines may open with a line that is no row.
    if not records.is_json(source):
        return False
    first = next(files.read_blocks(source, known, context))
    return not known.isdisjoint(map(header_key, first.header))


def read(sources: Sequence[Source], context: Context) -> Columnar:
    """Every row of every table."""
    has_originals = cache(partial(_has_originals, sources, context))
    by_file = (_batches(source, Chooser(context, has_originals), context) for source in sources)
    return Columnar(joined_records(by_file, context))


def columns_of(block: TableChunk, context: Context) -> Columns:
    """The columns that `read` would take from a table that starts with these rows."""
    chooser = Chooser(context, partial(_has_originals, [block.source], context))
    marks = FailureMarks(context.options.last_columns)
    return chooser.settled(block, marks.errors(block, chooser.columns(block).at))


def note_text_ids(block: TableChunk, at: dict[str, int], context: Context) -> None:
    """Take note of the ids that `text_ids` calls text, or that are what was judged."""
    cases = block.texts(at["case_id"])
    header = block.header[at["case_id"]]
    parts = {header_key(paths.steps_of(part)[-1]) for part in header.split("+")}
    found = list(cases) if parts & (_TEXT_HEADERS | _MORE_TEXT_HEADERS) else []
    if found and header_key(header) not in _TEXT_HEADERS:
        context.corrected("--omit-text hides ids that are taken from a column of text")
    for field in at.keys() & _JUDGED:
        pairs = zip(cases, block.texts(at[field]), strict=True)
        found += [name for name, text in pairs if name == text]
    for field in ("case_id", "evaluator") if "text_ids" in at else ():
        pairs = zip(block.texts(at.get(field)), block.texts(at["text_ids"]), strict=True)
        found += [name for name, declared in pairs if declared and field in declared]
    for name in filter(None, found):
        context.text_ids.add(name)


def known_headers(context: Context) -> frozenset[str]:
    """The headers that show a row to be a judgment table's header, under these options."""
    options = context.options
    named = map(paths.roots, (*options.run_columns, *options.by))
    return LAYOUT.telling(options.last_columns).union(*named)


def _batches(source: Source, chooser: Chooser, context: Context) -> Iterator[Batch]:
    unread, marks = UnreadColumns(), FailureMarks(context.options.last_columns)
    success, unread_marks = SuccessColumn(context.options), UnreadMarks(context.options)
    rows, plans = 0, set()
    for plain in files.read_blocks(source, known_headers(context), context):
        block = with_nested_marks(plain, context.options.last_columns)
        columns = chooser.columns(block)
        at = columns.at
        context.progress(f"Reading {source.name}", int(block.read * 1000), 1000)
        if context.options.by and rows == 0:
            context.note_fields(column_names(block))
        context.note_fields(columns.by)
        rows += len(block.rows)
        if "planned_judgments" in at:
            plans |= optional.planned(block, at["planned_judgments"])
        if "provenance" in at:
            context.declare_provenance(block.texts(at["provenance"]))
        if context.options.omit_text:
            note_text_ids(block, at, context)
        yield from _runs(block, chooser, marks, unread_marks, context)
        unread.add(block, columns)
        success.add(block, at)
    if not columns.runs and at.keys().isdisjoint((*VALUES, "error")):
        error = LAYOUT.missing(block, "score", "score, label or passed")
        raise source.error("", error.found, error.fix + " For a column per run, use --run-columns.")
    _mention_total(block, at["case_id"], context)
    _mention_outer_id(block, at["case_id"], context)
    marks.mention(source, context)
    for follower in (unread, unread_marks, success):
        follower.mention(context)
    context.offer_fields(unread.for_slicing())
    if doubt := optional.unfinished(source, rows, plans):
        context.doubts.append(doubt)


def _mention_total(block: TableChunk, ids: int, context: Context) -> None:
    """Only the owner knows whether a row at the end is a sum or a case of that name."""
    last = [name or "" for name in reversed(block.texts(ids)[-_ROWS_OF_TOTALS:])]
    if name := next((name for name in last if name.casefold().rstrip(":") in _TOTALS), None):
        row = "The last row" if name == last[0] else "A row near the end"
        message = (
            f"{row} of {block.source.name} is called {quoted(name)}, and was read as a "
            "case. If it sums up the others, remove it."
        )
        context.warn("total_row", message)


def _mention_outer_id(block: TableChunk, ids: int, context: Context) -> None:
    """Under `--rows`, a row's own id may be the judgment's, and the one around it the case's."""
    outer = documents.PARENT + block.header[ids]
    if outer in block.header and "case_id" not in context.options.last_columns:
        message = (
            f"Each row's own {quoted(block.header[ids])} was read as the case. If the case is the "
            f"object that holds the row, add --column {shlex.quote(f'case_id={outer}')}."
        )
        context.warn("columns_unused", message)


def _runs(
    block: TableChunk, chooser: Chooser, marks: FailureMarks, unread: UnreadMarks, context: Context
) -> Iterator[Batch]:
    at, by, wide = chooser.columns(block)
    if wide:
        for name, index in wide.items():
            fields = {**at, "score": index}
            errors = marks.errors(block, fields)
            yield batch_of(block, fields, by, [name] * len(block.rows), errors, context)
    elif spread := spread_lists(block, at, context.options.last_columns):
        mention_named_items(block, at, context)
        block, fields, numbers = spread
        context.corrected("a list of scores is the runs")
        yield batch_of(block, fields, by, numbers, marks.errors(block, fields), context)
    else:
        errors = marks.errors(block, at)
        at = chooser.settled(block, errors).at
        unread.add(block, at, errors)
        runs = block.required_texts(at["run_id"]) if "run_id" in at else block.texts(None)
        yield batch_of(block, at, by, runs, errors, context)


def _has_originals(sources: Sequence[Source], context: Context) -> bool:
    """Whether any row of any table is a case itself, and not a probe."""
    for source in sources:
        for block in files.read_blocks(source, known_headers(context), context):
            index = paths.find(block.header, "probe")
            if index is None or not all(optional.probes(block, index)):
                return True
    return False
