"""The table of formats, the choice among them, and why a file is in none.

The table reader is large, so it is imported only where a file may be a table.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from typing import NamedTuple, cast

from evalarc_report.errors import CutShortError, InputError, LimitError, NoJudgmentsError, advise
from evalarc_report.formatting import counted, listed, quoted
from evalarc_report.model.doubt import EVERY_QUESTION, Doubt
from evalarc_report.model.judgment import Batch, Columnar, Judgment, column, in_batches
from evalarc_report.readers import files, jsondata, signs
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import header_key, records, workbook
from evalarc_report.readers.files.columns import column_names
from evalarc_report.readers.source import Source
from evalarc_report.readers.tools import fields

_READ_TWICE_BYTES = 8 * 1024**2
_RESULT_SUFFIXES = ("csv", "tsv", "json", "jsonl", "ndjson", "xlsx", "parquet", "eval")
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


class Format(NamedTuple):
    """A format, whose module is imported only when a file of it is read."""

    title: str
    module: str
    recognizes: Callable[[Source], bool] | None = None
    """None for the tables, which are tried when no program's format fits."""
    embedded: bool = False
    """Put in the page by default. Tools' logs are not: they hold tracebacks and local paths."""

    def read(self, sources: Sequence[Source], context: Context) -> Iterable[Judgment]:
        """Read the judgments of all the files of this format."""
        module = import_module(f"evalarc_report.readers.{self.module}")
        return cast("Iterable[Judgment]", module.read(sources, context))


UNJUDGED = "cases"
# In the order in which they are asked. The first two, whose logs are the largest, look only at the
# start of a file.
FORMATS = {
    "inspect": Format("Inspect AI log", "tools.inspect", signs.is_inspect),
    "promptfoo": Format("promptfoo results", "tools.promptfoo", signs.is_promptfoo),
    "trace": Format("EvalArc trace input", "trace", signs.is_trace, embedded=True),
    "deepeval": Format("DeepEval test run", "tools.deepeval", signs.is_deepeval),
    "pydantic-evals": Format(
        "pydantic-evals report", "tools.pydantic_evals", signs.is_pydantic_evals
    ),
    "strands-evals": Format("Strands Evals report", "tools.strands", signs.is_strands),
    "ragas": Format("Ragas table", "tools.ragas", signs.is_ragas),
    "mlflow": Format("MLflow result table", "tools.mlflow", signs.is_mlflow),
    "agentcore": Format("AgentCore Evaluate response", "tools.agentcore", signs.is_agentcore),
    "table": Format("judgment table", "layout", embedded=True),
    UNJUDGED: Format("table of cases", "unjudged", embedded=True),
}


def detect(sources: Sequence[Source], context: Context) -> list[tuple[Source, str]]:
    """Return each source that holds results, with its format. The rest are named and left.

    An empty run file comes last, as a table with no rows, so that `verify` finds it again.
    """
    _check_options(context)
    for source in sources:
        source.read_with(context.options)
    empty = [source for source in sources if _is_empty_run(source)]
    formats = {source: _format_of(source, context) for source in sources if source not in empty}
    found = _less_summaries([(source, name) for source, name in formats.items() if name])
    if not found:
        from evalarc_report.readers import layout

        tables = [source for source in formats if _suffix(source) in _RESULT_SUFFIXES]
        tables = [source for source in tables if not layout.is_rulings(source, context)]
        found = _less_summaries([(s, "table") for s in tables if layout.has_verdicts(s, context)])
    kept = {source for source, _ in found}
    skipped = [source for source in formats if source not in kept]
    if not found and empty:
        raise empty[0].error("", "the file is empty", "Give a file of saved judgments.")
    if not found:
        raise _no_results(skipped, context)
    if skipped:
        _mention_skipped([source.name for source in skipped], context)
    found += [(source, "table") for source in empty]
    for index, (source, _) in enumerate(found):
        source.index = index
    return found


def refuse_rulings(
    found: Sequence[tuple[Source, str]], labels: Sequence[Source], context: Context
) -> None:
    """Refuse a table of rulings that stands among other judgments, where it would be a judge.

    `--labels a.csv b.csv` puts the second file there. It has a ruling's columns, or the same
    columns as a file of rulings while other inputs do not.
    """
    options = context.options
    tables = [source for source, name in found if name == "table"]
    if not tables or len(found) < 2 or options.format or "judge" in options.last_columns:
        return
    from evalarc_report.readers import layout

    suspects = [
        source
        for source in tables
        if not (source.is_empty or source.in_folder or any(map(source.is_same_file, labels)))
        and layout.is_rulings(source, context, labels)
    ]
    if suspects and len(suspects) < len(found):
        fix = advise(
            "Give each file of rulings its own `--labels`, or give their folder. If a judge wrote "
            "this file, add `--format table`."
        )
        raise suspects[0].error("", "this looks like people's rulings, given as judgments", fix)


def _check_options(context: Context) -> None:
    forced = context.options.format
    if forced is not None and forced not in FORMATS:
        raise InputError("--format", f"there is no format {quoted(forced)}", _choices())
    columns = context.options.run_columns
    if len(set(map(header_key, columns))) < len(columns):
        raise InputError("--run-columns", "a column is given twice", "Give each run once.")


def _format_of(source: Source, context: Context) -> str | None:
    forced = context.options.format
    if not source.in_folder:
        return forced or _format_of_file(source, context)
    name = _format_in_folder(source, context)
    return name if forced in (None, name) else None


def _less_summaries(found: list[tuple[Source, str]]) -> list[tuple[Source, str]]:
    """Leave out a folder's documents with a list inside: beside plain results, they sum up."""
    plain = [
        (source, name)
        for source, name in found
        if not (source.in_folder and name == "table" and records.holds_its_table_inside(source))
    ]
    return plain if any(source.in_folder for source, _ in plain) else found


def _mention_skipped(names: Sequence[str], context: Context) -> None:
    message = f"Skipped {counted(len(names), 'file')} with no results: {listed(names, 50)}."
    if any(word in name for name in names for word in ("ruling", "label", "counterex")):
        message += (
            " Rulings are given with --labels, and counterexample runs with --counterexamples."
        )
    context.warn("files_skipped", message)


def read(found: Sequence[tuple[Source, str]], context: Context) -> Columnar:
    """Read the judgments of all the sources."""
    by_format: dict[str, list[Source]] = {}
    for source, _ in found:
        source.read_with(context.options)
    empty = [source for source, _ in found if source.is_empty]
    if empty:
        context.doubts.append(_empty_runs(empty, len(found)))
        found = [(source, name) for source, name in found if source not in empty]
    for source, name in found:
        by_format.setdefault(name, []).append(source)
        if records.is_json(source):
            context.mention_encoding(source)
    if "trace" in by_format and len(by_format) > 1:
        other = next(source for source, name in found if name != "trace")
        found_text = f"this is not a trace input, as {by_format['trace'][0].shown} is"
        raise other.error("", found_text, "Trace inputs share one recording; report on them alone.")
    batches = _batches(by_format, context)
    return Columnar(map(context.text_ids.hide, batches) if context.options.omit_text else batches)


def _is_empty_run(source: Source) -> bool:
    """Whether it is an empty run. In a folder, that takes the name of a results file."""
    return source.is_empty and (not source.in_folder or _suffix(source) in _RESULT_SUFFIXES)


def _suffix(source: Source) -> str:
    return source.name.removesuffix(".gz").rpartition(".")[2].lower()


def _empty_runs(empty: Sequence[Source], total: int) -> Doubt:
    names = listed(source.name for source in empty)
    verb = "is" if len(empty) == 1 else "are"
    found = f"{len(empty):,} of {counted(total, 'run file')} {verb} empty ({names})"
    fix = "Repeat the run that wrote nothing, or remove its file."
    return Doubt.of("evidence_absent", EVERY_QUESTION, len(empty), total, found, fix)


def _batches(by_format: dict[str, list[Source]], context: Context) -> Iterator[Batch]:
    """Read each format's files, and then refuse a `--by` field that no input has."""
    lacking = [name for name in context.options.by if name != "length"]
    for kind, sources in by_format.items():
        for batch in in_batches(FORMATS[kind].read(sources, context)):
            lacking = [name for name in lacking if name not in context.existing_fields]
            if lacking:
                subjects = filter(None, column(batch, "subject"))
                context.note_fields(name for subject in subjects for name, _ in subject.metadata)
            yield batch
        fields.offer(context)
    if not context.by_optional:
        refuse_unknown_fields([context])


def refuse_unknown_fields(contexts: Sequence[Context]) -> None:
    """Refuse a `--by` field that none of these readings found, listing those that they did."""
    existing = dict.fromkeys([*(n for each in contexts for n in each.existing_fields), "length"])
    for name in contexts[0].options.by:
        if name not in existing:
            fix = f"The fields are {listed(map(quoted, existing), 40)}."
            raise InputError("--by", f"no input has the field {quoted(name)}", fix)


def program_of(source: Source) -> str | None:
    """Return the format of the program that wrote the file; None if it is none of theirs."""
    for name, entry in FORMATS.items():
        if entry.recognizes and entry.recognizes(source):
            return name
    return None


def _format_in_folder(source: Source, context: Context) -> str | None:
    """Return a file's format, if any. Damaged JSON is refused: skipping it would drop a run."""
    if name := program_of(source):
        return name
    from evalarc_report.readers import layout

    if layout.recognizes(source, context):
        return None if layout.is_rulings(source, context) else "table"
    if _suffix(source) in ("json", "jsonl", "ndjson"):
        _refuse_broken_json(source)
    return None


def _format_of_file(source: Source, context: Context) -> str:
    if name := program_of(source):
        return UNJUDGED if name == "ragas" and _is_unscored_data_set(source, context) else name
    from evalarc_report.readers import layout

    if layout.recognizes(source, context):
        return "table"
    _refuse_broken_json(source)
    _refuse_other_kinds(source)
    if layout.has_verdicts(source, context):
        return "table"
    from evalarc_report.readers import case_columns

    if context.allow_unjudged and case_columns.is_unjudged(source, context):
        return UNJUDGED
    if len(_columns_of(source, context)) < 2:
        raise source.error("", "the format is not recognised", _choices())
    return "table"


def _is_unscored_data_set(source: Source, context: Context) -> bool:
    """Whether Ragas's columns have no metric beside them, and so are cases yet to be judged."""
    if not context.allow_unjudged or source.size > _READ_TWICE_BYTES:
        return False
    try:
        next(iter(FORMATS["ragas"].read([source], Context(context.options))), None)
    except InputError as error:
        return isinstance(error, NoJudgmentsError)
    return False


def _refuse_broken_json(source: Source) -> None:
    if not records.is_json(source):
        return
    try:
        if jsondata.is_lines(source):
            next(jsondata.line_batches(source), None)
        else:
            jsondata.load(source)
    except LimitError:
        raise
    except InputError as error:
        if not source.in_folder or isinstance(error, CutShortError):
            raise


def _choices() -> str:
    order = dict.fromkeys(name for name in ("trace", *FORMATS) if name != UNJUDGED)
    names = ", ".join(f"{name} ({FORMATS[name].title})" for name in order)
    return advise("The formats are {}. `--format NAME` overrides detection.", names)


def _refuse_other_kinds(source: Source) -> None:
    """Refuse a file that is no table of any kind, and say what it is."""
    is_workbook = workbook.recognizes(source)
    for start, (kind, fix) in _KINDS.items():
        if source.head.startswith(start) and not is_workbook:
            raise source.error("", f"this is {kind}", fix)
    records.refuse_wrapped_json(source)
    if "\0" in source.head_text and not _is_structured(source):
        found = "the format is not recognised (it holds NUL bytes, so it is binary or damaged)"
        raise source.error("", found, _choices())
    if source.head_text.lstrip().startswith("<"):
        raise source.error("", "this is HTML or XML, not saved results", _EXPORT)


def _no_results(skipped: Sequence[Source], context: Context) -> InputError:
    """Make the error for a folder with no results, with the columns of its first table."""
    found = "none of these files holds judgments"
    for source in skipped[:20]:
        with suppress(InputError):
            if len(names := _columns_of(source, context)) > 1:
                found += f"; the columns of {source.name} are {listed(map(quoted, names), 40)}"
                break
    return InputError(listed(source.name for source in skipped), found, _choices())


def _columns_of(source: Source, context: Context) -> list[str]:
    """List a table's columns. Text that does not split into rows is no table, and has none."""
    from evalarc_report.readers import layout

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
