"""The cases to judge: from a table, a SARIF file, or the frozen outputs in a tool's log."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import counted, listed, quoted
from evalarc_report.model.case import (
    SHOWN_TO_SEATS,
    SHOWN_WHEN_NAMED,
    Case,
    CaseColumn,
    CaseKey,
    Counterexample,
)
from evalarc_report.model.judgment import (
    DEFAULT_EVALUATOR,
    Agents,
    Position,
    Subject,
    comparable,
    place,
)
from evalarc_report.model.options import Options
from evalarc_report.readers import case_columns, files, formats, jsondata, layout, sarif, signs
from evalarc_report.readers.case_columns import JUDGED, LAYOUT
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import TableChunk, cells, header_key, paths
from evalarc_report.readers.files.columns import headers_at
from evalarc_report.readers.source import Source
from evalarc_report.readers.text_ids import TextIds
from evalarc_report.readers.tools.identity import numbered
from evalarc_report.readers.tools.texts import released_subject


class Found(NamedTuple):
    """A case, and where it was read."""

    case: Case
    source: Source
    position: Position
    from_results: bool
    """It came with a judgment, so the case may recur, and a failed run may have no output."""

    @property
    def where(self) -> str:
        """The file and the row, for a message."""
        return place(self.source.shown, self.position)


def read_cases(
    sources: Sequence[Source], source_root: Path, context: Context, named: Collection[str] = ()
) -> list[Case]:
    """Read each case once, in the order found. One whose text differs between runs is refused.

    Of a log's metadata, the cases keep what could slice them and what is `named`.
    """
    kept: dict[CaseKey, Found] = {}
    seen: dict[CaseKey, None] = {}
    wanted = context.options.evaluators
    everything = list(_everything(sources, source_root, context, named))
    for found in with_ids(everything, context):
        key = found.case.key
        seen[key] = None
        if wanted and key.evaluator not in wanted:
            continue
        if found.case.subject.digest() is not None:
            kept[key] = _merged(kept[key], found) if key in kept else found
        elif not found.from_results:
            fix = "Give it one, or remove the row."
            raise InputError(found.where, "this case has neither an output nor a claim", fix)
    evaluators = dict.fromkeys(key.evaluator for key in seen)
    if unknown := [name for name in wanted if name not in evaluators]:
        fix = f"The evaluators are {listed(evaluators)}."
        raise InputError("--evaluator", f"there is no evaluator {quoted(unknown[0])}", fix)
    if not kept:
        fix = "Give a table with an output column, with output_a and output_b, or with claim."
        raise InputError(listed(s.shown for s in sources), "no judged output is recorded", fix)
    cases = [_with_text_ids(found.case, context) for found in kept.values()]
    lost = [key for key in seen if key not in kept and (not wanted or key.evaluator in wanted)]
    _warn_about(cases, lost, context)
    return cases


def with_ids(everything: Sequence[Found], context: Context) -> list[Found]:
    """Return the cases, with an id made from its text for each that has none."""
    nameless = [each for each in everything if not each.case.key.case_id]
    ids = iter(_made_ids(nameless, context.text_ids))
    named = []
    for found in everything:
        key = found.case.key._replace(case_id=found.case.key.case_id or next(ids))
        named.append(found._replace(case=found.case._replace(key=key)))
    return named


def ids_from_text(source: Source, options: Options) -> list[tuple[Found, str]]:
    """Return each case of a table with the id that its text would give it, if all have text."""
    try:
        rows = table_cases(source, Context(options))
    except InputError:
        return []
    if any(found.case.subject.digest() is None for found in rows):
        return []
    return list(zip(rows, _made_ids(rows, TextIds()), strict=True))


def _made_ids(rows: Sequence[Found], text_ids: TextIds) -> list[str]:
    """Make an id from each case's input, so that it outlasts a new answer and a new row order.

    Several answers to one input are told apart by their digests, and rows that are alike by ` #2`.
    """
    subjects = [found.case.released or found.case.subject for found in rows]
    stems = [text_ids.of(_naming_text(subject)) for subject in subjects]
    digests = [(subject.digest() or "")[:8] for subject in subjects]
    answers = Counter(stem for stem, digest in set(zip(stems, digests, strict=True)) if digest)
    seen: Counter[object] = Counter()
    ids = []
    for found, stem, digest in zip(rows, stems, digests, strict=True):
        name = f"{stem} #{digest}" if digest and answers[stem] > 1 else stem
        key = found.case.key._replace(case_id=name).ids
        seen[key] += 1
        ids.append(name if found.from_results else numbered(name, seen[key]))
    return ids


def _naming_text(subject: Subject) -> str:
    texts = subject.claim, subject.input, subject.output, subject.output_a, subject.output_b
    return next((text for text in texts if text and not text.isspace()), "(empty)")


def _everything(
    sources: Sequence[Source], root: Path, context: Context, named: Collection[str]
) -> Iterator[Found]:
    logs: list[tuple[Source, str]] = []
    skipped = []
    for source in sources:
        source.read_with(context.options)
        kind = _kind(source, context)
        if kind == "sarif":
            yield from (Found(c, source, at, False) for at, c in sarif.read(source, root, context))
        elif kind == "table":
            yield from table_cases(source, context)
        elif kind is None:
            skipped.append(source.name)
        else:
            source.index = len(logs)
            logs.append((source, kind))
    if skipped:
        message = f"Skipped {counted(len(skipped), 'file')} with no cases: {listed(skipped, 50)}."
        context.warn("files_skipped", message)
    if logs:
        yield from _log_cases(logs, context, named)


def _log_cases(
    logs: Sequence[tuple[Source, str]], context: Context, named: Collection[str]
) -> Iterator[Found]:
    judgments = list(formats.read(logs, context))
    # Readers keep only the fields that they are asked for, so it takes a second reading.
    keys = set(map(header_key, named))
    wanted = [n for n in context.existing_fields if n in context.fields or header_key(n) in keys]
    if wanted:
        options = context.options.model_copy(update={"by": wanted})
        judgments = list(formats.read(logs, Context(options, by_optional=True)))
    subjects = [judgment.subject or Subject() for judgment in judgments]
    fields = [dict(subject.metadata) for subject in subjects]
    columns = tuple(
        case_columns.describe(wanted, lambda i: (f.get(wanted[i]) for f in fields), {}, False)
    )
    for judgment, subject, values in zip(judgments, subjects, fields, strict=True):
        source, kind = logs[judgment.source]
        key = CaseKey._make(getattr(judgment, field) for field in CaseKey._fields)
        others = {
            c.saved_as: values[c.header] for c in columns if c.saved_as and c.header in values
        }
        released = released_subject(judgment, kind)
        case = Case(key, subject, columns=columns, cells=others, released=released)
        yield Found(case, source, judgment.position, True)


def _kind(source: Source, context: Context) -> str | None:
    """Return a format's name, or `sarif`; None for a file in a folder that holds no cases."""
    forced = context.options.format
    if forced not in (None, "sarif", *formats.FORMATS):
        programs = [name for name, entry in formats.FORMATS.items() if entry.recognizes]
        fix = f"The formats are {listed(['table', 'sarif', *programs], 20)}."
        raise InputError("--format", f"there is no format {quoted(forced)}", fix)
    if forced and not source.in_folder:
        return forced
    kind = "sarif" if signs.is_sarif(source) else formats.program_of(source)
    if kind == "ragas" and not forced and not source.in_folder:
        metrics = _ragas_metrics(source, context)
        if not metrics:
            return "table"
        message = f"Read {source.name} as a Ragas table, with the evaluators {listed(metrics)}. "
        message += advise("If those are ordinary columns, add `--format table`.")
        context.warn("columns_matched", message)
    if kind is None and (not source.in_folder or case_columns.has_ids_and_texts(source, context)):
        kind = "table"
    return kind if forced in (None, kind) else None


def _ragas_metrics(source: Source, context: Context) -> list[str]:
    """List the metrics of a table with Ragas's headers; none if it is a data set not yet scored."""
    try:
        judgments = formats.FORMATS["ragas"].read([source], Context(context.options))
        return list(dict.fromkeys(judgment.evaluator for judgment in judgments))
    except InputError:
        return []


def table_cases(source: Source, context: Context) -> list[Found]:
    """Return a case for each row, less the rows of probes. With no ids, the id is left empty."""
    chosen = context.options.last_columns
    blocks = list(files.read_blocks(source, LAYOUT.telling(chosen), context))
    from_results = case_columns.holds_results(blocks[-1], chosen)
    guessed = case_columns.find_by_values(blocks, context.options)
    # Earlier releases read a table with a named output by its names alone. Their folders have its
    # other columns as they are, and lack an input that has no usual name.
    was_read = "output" not in guessed
    rows = []
    for block in paths.with_named_columns(blocks, guessed.values()):
        named = case_columns.locate(block, chosen)
        at = dict(named)
        for field, name in guessed.items():
            if (index := paths.find(block.header, name)) is not None:
                at[field] = index
        LAYOUT.mention(headers_at(block, at).items(), chosen, context)
        if not from_results and at.keys().isdisjoint(JUDGED):
            raise LAYOUT.missing(block, "output", "output or claim")
        if "case_id" in at:
            layout.note_text_ids(block, at, context)
        fields = named if was_read else at
        columns = case_columns.describe(block.header, block.texts, fields, from_results)
        if from_results:
            columns += case_columns.usual_names(at, columns)
        probes = block.texts(paths.find(block.header, "probe") if from_results else None)
        for row, case, probe in zip(block.rows, _cases(block, at, columns), probes, strict=True):
            if probe is None or probe.casefold() == "original":
                released = case.subject._replace(input=None) if "input" not in fields else None
                rows.append(Found(case._replace(released=released), source, row, from_results))
    if "case_id" not in guessed:
        return rows
    made = zip(rows, _made_ids(rows, TextIds()), strict=True)
    return [found._replace(case=found.case._replace(made_id=name)) for found, name in made]


def _cases(block: TableChunk, at: dict[str, int], columns: Sequence[CaseColumn]) -> Iterator[Case]:
    ids = block.required_texts(at["case_id"]) if "case_id" in at else None
    evaluators = block.required_texts(at["evaluator"]) if "evaluator" in at else None
    narrowing = ("trace_id", "span_id", *Agents._fields)
    plain = (*narrowing, "finder", "counterexample", "has_counterexample")
    stripped = {field: block.texts(at.get(field)) for field in plain}
    # What is judged keeps its spaces: indentation is part of code.
    exact = {f: block.column(at[f]) for f in (*SHOWN_TO_SEATS, *SHOWN_WHEN_NAMED) if f in at}
    shared = tuple(columns)
    for offset, others in enumerate(case_columns.other_cells(block, columns)):
        cell = {field: column[offset] for field, column in stripped.items()}
        texts = {field: jsondata.as_text(column[offset]) for field, column in exact.items()}
        example = _counterexample(cell["counterexample"], block.source, block.rows[offset])
        try:
            declared = cells.flag(cell["has_counterexample"], "has_counterexample")
            subject = _subject(texts, cell["finder"], True if example else declared)
        except cells.CellError as error:
            raise block.error(offset, error.found, error.fix) from None
        evaluator = evaluators[offset] if evaluators else DEFAULT_EVALUATOR
        key = CaseKey(ids[offset] if ids else "", evaluator, *map(cell.get, narrowing))
        yield Case(key, subject, example, columns=shared, cells=others)


def _subject(texts: dict[str, str | None], finder: str | None, vetoable: bool | None) -> Subject:
    """Return what a row puts to the judge. An empty output counts, unless the row is a claim."""
    filled: dict[str, Any] = {
        field: text for field, text in texts.items() if text and not text.isspace()
    }
    if "claim" in filled:
        vetoable = bool(vetoable)
    elif (output := texts.get("output")) is not None and (output or "claim" not in texts):
        filled["output"] = output
    elif "output_a" in filled or "output_b" in filled:
        for field in ("output_a", "output_b"):
            if texts.get(field) is None:
                raise cells.CellError(f"this pair has no {field}", "Add it, or remove the row.")
            filled[field] = texts[field]
    return Subject(**filled, finder=finder, has_counterexample=vetoable)


def _counterexample(text: str | None, source: Source, row: int) -> Counterexample | None:
    if text is None or cells.is_blank(text):
        return None
    if not text.startswith("{"):
        fix = 'Write it as JSON: {"command": ["python3", "check.py"], "files": {...}}.'
        raise source.error(row, f"the counterexample is {quoted(text)}", fix)
    named = {"counterexample": jsondata.parse(text.encode(), source, row)}
    return jsondata.checked(dict[str, Counterexample], named, source, row)["counterexample"]


def _merged(first: Found, again: Found) -> Found:
    """Make one case of two rows; a field that one of them lacks is the other's."""
    name = quoted(first.case.key.case_id)
    if not (first.from_results and again.from_results):
        found = f"the case {name} is also at {first.where}"
        fix = advise(
            "Give each case once; `--repeats` repeats the judge. If the rows are the answers of "
            "different agents, add `--column agent=HEADER`."
        )
        raise InputError(again.where, found, fix)
    pairs = list(zip(first.case.subject, again.case.subject, strict=True))
    for field, (old, new) in zip(Subject._fields, pairs, strict=True):
        judged = field in SHOWN_TO_SEATS and isinstance(old, str) and isinstance(new, str)
        if judged and comparable(str(old)) != comparable(str(new)):
            found = f"the {field} of the case {name} differs from that at {first.where}"
            fix = "These are reruns of the agent, not one frozen output. Give a single run."
            raise InputError(again.where, found, fix)
    subject = Subject._make(new if old is None else old for old, new in pairs)
    example = first.case.counterexample or again.case.counterexample
    # A column that changes between runs describes the run, not the case.
    steady = {k: v for k, v in first.case.cells.items() if again.case.cells.get(k, v) == v}
    case = first.case._replace(subject=subject, counterexample=example, cells=steady)
    return first._replace(case=case)


def _with_text_ids(case: Case, context: Context) -> Case:
    ids = {"case_id": case.key.case_id, "evaluator": case.key.evaluator}
    fields = " ".join(field for field, name in ids.items() if name in context.text_ids)
    return case._replace(text_ids=fields or None)


def _warn_about(cases: Sequence[Case], lost: Sequence[CaseKey], context: Context) -> None:
    if lost:
        names = listed(dict.fromkeys(key.case_id for key in lost))
        message = f"Left out {counted(len(lost), 'case')} with no recorded output: {names}."
        context.warn("cases_without_output", message)
    if bare := [c.key.case_id for c in cases if c.subject.claim and c.subject.lines is None]:
        message = f"The seats get no lines with {counted(len(bare), 'claim')}: {listed(bare)}."
        context.warn("claims_without_lines", message)
    evaluators = dict.fromkeys(case.key.evaluator for case in cases)
    if len(evaluators) > 1 and not context.options.evaluators:
        message = advise(
            "A case is judged once under each of its evaluators ({}), whose name the seats "
            "receive. If they apply only one, choose it with `--evaluator`.",
            listed(evaluators),
        )
        context.warn("several_evaluators", message)
