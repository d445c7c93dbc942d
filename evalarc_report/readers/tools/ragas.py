"""Ragas: the table from `evaluate(...).to_pandas()`, with one column for each metric."""

import re
from collections.abc import Iterator, Sequence

from evalarc_report.formatting import counted, listed, quoted
from evalarc_report.model.judgment import Judge, Judgment, Reading, Subject
from evalarc_report.model.options import Options
from evalarc_report.model.verdict_labels import VERDICT_WORDS
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import cells, header_key
from evalarc_report.readers.files.columns import CASE_ID_NAMES
from evalarc_report.readers.jsondata import as_list, as_text
from evalarc_report.readers.signs import RAGAS_DATA
from evalarc_report.readers.source import Source
from evalarc_report.readers.tools import frames, identity
from evalarc_report.readers.tools.fields import metadata_of
from evalarc_report.readers.tools.texts import Message, ToolCall, passages, transcript
from evalarc_report.readers.tools.verdicts import failure_text

# The second name of each pair is that of Ragas 0.1.
_INPUT = ("user_input", "question")
_OUTPUT = ("response", "answer")
_REFERENCE = ("reference", "ground_truth")
_DESCRIPTIONS = ("persona_name", "query_style", "query_length")
_ROLES = {"human": "user", "ai": "assistant"}
_INDEX = re.compile(r"|unnamed:_?\d+|index|level_\d+|__?index_level_\d+__?")
_BOOKKEEPING = frozenset({*CASE_ID_NAMES, "run", "run_id", "trial", "repetition", "threshold"})
# Columns that people add to the frame: a person's ruling, and what the call cost.
_NO_METRIC = re.compile(
    r"(human|manual|expert|gold|my)(_(label|score|rating|verdict|grade))?|ruling"
    r"|(\w+_)?(latency|duration|tokens|cost)(_(ms|s|sec|seconds|usd))?"
)
_JUDGES = ("judge", "judge_model", "judge_version")
_ERRORS = ("error", "error_message", "judge_error")
_FAILURE_FLAGS = ("parse_error", "judge_failed")


def read(sources: Sequence[Source], context: Context) -> Iterator[Judgment]:
    """Read each metric cell of each row. An empty cell is a judge that failed."""
    tables = frames.rows_by_file(sources, RAGAS_DATA, (*_INPUT, *_OUTPUT, "case_id"), context)
    files = [[_row(row, context) for row in rows] for rows in tables]
    cases = [row for rows in files for row in rows]
    ignored = _not_metrics([j for row in cases for j in row.judgments], context.options)
    if failed := sum(any(judgment.error for judgment in row.judgments) for row in cases):
        message = f"A column of errors marks {counted(failed, 'row')} as failed, so not assessed."
        context.warn("failures_marked", message)
    if ignored:
        message = f"Did not read as metrics the columns {listed(map(quoted, sorted(ignored)))}."
        context.warn("columns_ignored", message)
    for source, found in zip(sources, identity.with_case_ids(files, context), strict=True):
        judgments = [
            j._replace(reading=Reading("error")) if j.error else j
            for j in found
            if j.evaluator not in ignored
        ]
        fix = "Save the result of evaluate(), which has metric columns."
        yield from identity.as_one_run(judgments, source, context, fix)


def _not_metrics(judgments: Sequence[Judgment], options: Options) -> set[str]:
    """Find the columns that are named as no metric is, or hold words and never a verdict."""
    with_words, with_verdicts = set(), set()
    for judgment in judgments:
        if judgment.reading.label and judgment.reading.label not in VERDICT_WORDS:
            with_words.add(judgment.evaluator)
        elif judgment.reading.status == "assessed":
            with_verdicts.add(judgment.evaluator)
    columns = {judgment.evaluator for judgment in judgments}
    named = {c for c in columns if header_key(c) in _BOOKKEEPING or _is_no_metric(c, options)}
    return named | (with_words - with_verdicts)


def _is_no_metric(column: str, options: Options) -> bool:
    """Whether a column holds rulings or costs. One that an option names as an evaluator is not."""
    if header_key(column) in map(header_key, options.last_label_columns.values()):
        return True
    rules = [r for r in (options.pass_at_least, options.pass_at_most) if isinstance(r, dict)]
    named = any(column in names for names in (*rules, options.evaluators))
    return not named and _NO_METRIC.fullmatch(header_key(column)) is not None


def _failure(row: frames.FrameRow) -> str | None:
    """Return the mark of a failed judge, in a column that was added to the frame."""
    for key in (*_ERRORS, *_FAILURE_FLAGS):
        text = row.text(key)
        if not _is_failure_column(row, key) or text is None or cells.is_blank(text):
            continue
        if text.casefold() not in ("false", "no", "0", "0.0", "ok"):
            if key in _ERRORS:
                return failure_text(text)
            return f"{row.names[key]} is {text}"
    return None


def _is_judge_column(row: frames.FrameRow, key: str) -> bool:
    """Whether a column names the judge. One of verdicts that is called `judge` is a metric."""
    if key != "judge":
        return key in _JUDGES
    return not cells.is_number(row.text(key)) and str(row.text(key)).casefold() not in VERDICT_WORDS


def _is_failure_column(row: frames.FrameRow, key: str) -> bool:
    """Whether a column marks failures. One of numbers that is called `error` may be a metric."""
    return key in _FAILURE_FLAGS or (key in _ERRORS and not cells.is_number(row.text(key)))


def _row(row: frames.FrameRow, context: Context) -> identity.CaseRow:
    question, answer, reference = (
        row.text(new) or row.text(old) for new, old in (_INPUT, _OUTPUT, _REFERENCE)
    )
    if row.cells.keys().isdisjoint(_INPUT):
        fix = "Save the table from evaluate(...).to_pandas() with all its columns."
        raise row.source.error("", "there is no user_input column", fix)
    if answer is None and not row.cells.keys().isdisjoint(_OUTPUT):
        answer = ""
    if name := row.text("case_id"):
        clues = identity.Clues(name)
    else:
        details = (reference, None if answer else row.text("retrieved_contexts"))
        clues = identity.Clues(identity.text_id(question, context), details, answer)
    named = set(map(header_key, context.options.by))
    readings, described = {}, {}
    for key, column in row.names.items():
        if key in named or key in _DESCRIPTIONS:
            described[column] = row.text(key)
        elif (key in RAGAS_DATA and key not in _BOOKKEEPING) or _INDEX.fullmatch(key):
            continue
        elif not (_is_judge_column(row, key) or _is_failure_column(row, key)):
            reading = Reading("unassessed")
            if key not in _BOOKKEEPING and not cells.is_blank(row.text(key)):
                reading = row.reading(key)
            readings[column] = reading._replace(word_as_score=bool(reading.label))
            if reading.label and reading.label not in VERDICT_WORDS:
                described[column] = reading.label
    subject = _subject(row, question, answer, reference)
    subject = subject._replace(metadata=metadata_of(context, columns=described))
    judge_name = row.text("judge") if _is_judge_column(row, "judge") else None
    judge = Judge(judge_name, row.text("judge_model"), row.text("judge_version"))
    error = _failure(row)
    judgments = [
        Judgment(row.source.index, row.number, "", metric, judge, 1, reading, None, error, subject)
        for metric, reading in readings.items()
    ]
    return identity.CaseRow(clues, judgments)


def _subject(
    row: frames.FrameRow, question: str | None, answer: str | None, reference: str | None
) -> Subject:
    """Return what was judged. A conversation stays the input, since it identifies the case."""
    conversation = _conversation(frames.structured(row.cells.get("user_input")))
    retrieved, legacy, rubrics = (
        None if cells.is_blank(row.text(key)) else frames.structured(row.cells[key])
        for key in ("retrieved_contexts", "contexts", "rubrics")
    )
    if isinstance(rubrics, dict):
        rubrics = "\n".join(f"{name}: {as_text(text)}" for name, text in rubrics.items())
    asked, context = conversation or question, passages(retrieved, legacy)
    return Subject(asked, answer, reference=reference, context=context, rubric=passages(rubrics))


def _conversation(turns: object) -> str | None:
    if not turns or not isinstance(turns, list):
        return None
    messages = []
    for turn in turns:
        if not isinstance(turn, dict) or not {"type", "content"} <= turn.keys():
            return None
        given = [call for call in as_list(turn.get("tool_calls")) if isinstance(call, dict)]
        calls = [ToolCall(str(call.get("name")), call.get("args")) for call in given]
        role = _ROLES.get(str(turn["type"]), str(turn["type"]))
        messages.append(Message(role, as_text(turn["content"]) or "", tuple(calls)))
    return transcript(messages)
