"""MLflow: the `result_df` of `mlflow.genai.evaluate`, with a group of columns for each scorer.

A row's `assessments` hold all that was ever said of its trace, by any judge, run or person.
"""

import base64
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from evalarc_report.formatting import listed, quoted
from evalarc_report.model.judgment import Judge, Judgment, Measures, Reading, Subject
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import cells, header_key
from evalarc_report.readers.jsondata import as_dict, as_list, as_text, checked
from evalarc_report.readers.signs import MLFLOW_VALUE
from evalarc_report.readers.source import Source
from evalarc_report.readers.tools import frames, identity
from evalarc_report.readers.tools.fields import metadata_of
from evalarc_report.readers.tools.schema import Shape
from evalarc_report.readers.tools.texts import passages
from evalarc_report.readers.tools.verdicts import CODE, failure_text, measures_of, reading_of

_OWN_KEYS = "mlflow.assessment."
_KNOWN = ("trace_id", "request", "response", "assessments")
_REFERENCES = ("expected_response", "expected_facts")
_EXPECTATIONS = (*_REFERENCES, "expected_retrieved_context")


class _AssessmentSource(Shape):
    """Who gave an assessment."""

    source_type: str | None = None
    source_id: str | None = None


class _FeedbackError(Shape):
    error_code: str | None = None
    error_message: str | None = None


class _Feedback(Shape):
    value: object = None
    error: _FeedbackError | None = None


class _Assessment(Shape):
    """A verdict, or an expectation."""

    assessment_id: str | None = None
    assessment_name: str | None = None
    span_id: str | None = None
    create_time: object = None
    source: _AssessmentSource | None = None
    feedback: _Feedback | None = None
    expectation: object = None
    rationale: str | None = None
    metadata: dict[str, object] | None = None
    overrides: str | None = None
    valid: bool | None = None

    def by_person(self) -> bool:
        """Whether it is a person's feedback. Expectations are filed under HUMAN too."""
        return self.expectation is None and bool(self.source and self.source.source_type == "HUMAN")

    def noted(self, key: str) -> str | None:
        """Return a value of its metadata, as text."""
        return as_text((self.metadata or {}).get(key))

    def run(self) -> str | None:
        """Return the evaluation that gave it; None if it was logged on the trace in another way."""
        return self.noted(_OWN_KEYS + "sourceRunId")

    def measures(self) -> Measures | None:
        """Return what the judge's call cost."""
        read = self.noted(_OWN_KEYS + "judgeInputTokens")
        written = self.noted(_OWN_KEYS + "judgeOutputTokens")
        return measures_of(read, written, cost=self.noted(_OWN_KEYS + "judgeCost"))


class _AssessedPart(NamedTuple):
    """A scorer's assessment of the whole trace, or of a part of what was retrieved."""

    name: str | None
    """Such as `chunk 0`. Span ids are new in every run, so spans go by their order."""
    assessment: _Assessment
    retrieved: list[str]


def _assessments_of(row: frames.FrameRow, context: Context) -> dict[str, list[_Assessment]]:
    """Group the row's assessments under each name, as `header_key` spells it."""
    value = frames.structured(row.cells.get("assessments"))
    if not isinstance(value, list):
        if not cells.is_blank(row.text("assessments")):
            message = (
                f"{row.source.name} has assessments cells that cannot be read. For those rows the "
                "judge model was taken from the scorer's other rows, and of a scorer's verdicts "
                "on several chunks only the last was read."
            )
            context.warn("assessments_unreadable", message)
        return {}
    by_name = defaultdict(list)
    named = checked(dict[str, list[_Assessment]], {"assessments": value}, row.source, row.number)
    for found in named["assessments"]:
        by_name[header_key(found.assessment_name or "")].append(found)
    return by_name


def _latest_run(assessments: Sequence[_Assessment]) -> str | None:
    """Find the evaluation that wrote the row. A stored trace has earlier ones' verdicts too."""
    in_order = sorted(assessments, key=lambda each: str(each.create_time or ""))
    return next(filter(None, map(_Assessment.run, reversed(in_order))), None)


def _judged(namesakes: Sequence[_Assessment], run: str | None) -> list[_Assessment]:
    """Pick what the scorer said in this evaluation, even if a person has overridden it since."""
    overridden = {each.overrides for each in namesakes if each.by_person()}
    standing = [
        each
        for each in namesakes
        if not each.by_person() and (each.valid is not False or each.assessment_id in overridden)
    ]
    own = [each for each in standing if each.run() == run]
    return own or [each for each in standing if each.run() is None]


def _parts(
    assessments: Sequence[_Assessment], retrieved: dict[str, list[str]]
) -> Iterator[_AssessedPart]:
    """Yield one part for each span and chunk that the scorer assessed."""
    latest = {(each.span_id or "", each.noted("chunk_index")): each for each in assessments}
    assessed = dict.fromkeys(span for span, _ in latest)
    spans = [span for span in dict.fromkeys([*retrieved, *assessed]) if span in assessed]
    for (span, chunk), assessment in latest.items():
        names = []
        passages = retrieved.get(span) or [text for each in retrieved.values() for text in each]
        if len(spans) > 1:
            names.append(f"retrieval {spans.index(span)}")
        if chunk is not None and len(latest) > 1:
            names.append(f"chunk {chunk}")
            passages = [text for index, text in enumerate(passages) if str(index) == chunk]
        yield _AssessedPart(", ".join(names) or None, assessment, passages)


def _retrieved_by_span(row: frames.FrameRow) -> dict[str, list[str]]:
    """Return the passages of each retriever span, in the order in which the spans began."""
    cell = row.cells.get("spans")
    if isinstance(cell, str) and "RETRIEVER" not in cell:
        return {}
    found = []
    for span in map(as_dict, as_list(frames.structured(cell))):
        attributes = as_dict(span.get("attributes"))
        if "RETRIEVER" in str(attributes.get("mlflow.spanType")):
            documents = as_list(frames.structured(attributes.get("mlflow.spanOutputs")))
            texts = list(map(_passage, documents))
            found.append((str(span.get("start_time_unix_nano")), _hex(span.get("span_id")), texts))
    return {span: texts for _, span, texts in sorted(found)}


def _passage(document: object) -> str:
    fields = as_dict(document)
    return as_text(fields.get("page_content") or fields.get("content") or document) or ""


def _hex(span_id: object) -> str:
    """Turn a span's Base64 id into the hexadecimal one that an assessment has."""
    text = str(span_id)
    if text.endswith("="):
        with suppress(ValueError):
            return base64.b64decode(text, validate=True).hex()
    return text


class _TraceReader:
    """Reads the rows, and notes which of the `/value` columns are not a judge's."""

    def __init__(self, context: Context) -> None:
        self.expectations: set[str] = set()
        self.by_people: set[str] = set()
        self.by_scorers: set[str] = set()
        self._stored: set[str] = set()
        self._context = context

    def row(self, row: frames.FrameRow) -> identity.CaseRow:
        if "request" not in row.cells:
            fix = "Save result_df with all its columns."
            raise row.source.error("", "there is no request column", fix)
        request = frames.structured(row.cells["request"])
        subject = self._subject(row, request)
        by_name = _assessments_of(row, self._context)
        run = _latest_run([each for named in by_name.values() for each in named])
        retrieved = _retrieved_by_span(row)
        judgments: list[Judgment] = []
        expected = {}
        for key in (key for key in row.names if key.endswith(MLFLOW_VALUE)):
            name = row.names[key][: -len(MLFLOW_VALUE)]
            namesakes = by_name.get(header_key(name), [])
            if name in _EXPECTATIONS or any(each.expectation is not None for each in namesakes):
                expected[name] = row.text(key)
                self.expectations.add(name)
                continue
            judged = _judged(namesakes, run)
            by_person = any(map(_Assessment.by_person, namesakes))
            if by_person:
                self.by_people.add(name)
            if judged:
                self.by_scorers.add(name)
            if self._counted_before(judged, name) or (by_person and not judged):
                continue
            parts = list(_parts(judged or [_Assessment()], retrieved))
            # The cell has only the last value under the name, whoever gave it.
            column = None if by_person or len(parts) > 1 else key.removesuffix(MLFLOW_VALUE)
            judgments += (_judgment(row, column, name, part, subject) for part in parts)
        details = (subject.input, as_text(expected))
        case = identity.text_id(request, self._context)
        return identity.CaseRow(identity.Clues(case, details, subject.output), judgments)

    def _subject(self, row: frames.FrameRow, request: object) -> Subject:
        expected = (frames.structured(row.text(name + MLFLOW_VALUE)) for name in _REFERENCES)
        metadata = metadata_of(
            self._context,
            tags=_users_own(row.cells.get("tags")),
            metadata=_users_own(row.cells.get("trace_metadata")),
            request=request if isinstance(request, dict) and len(request) > 1 else None,
        )
        output = as_text(frames.structured(row.cells.get("response"))) or None
        return Subject(as_text(request), output, reference=passages(*expected), metadata=metadata)

    def _counted_before(self, judged: Sequence[_Assessment], name: str) -> bool:
        """Whether these verdicts were stored on the trace, and read in an earlier evaluation."""
        ids = {each.assessment_id for each in judged if each.assessment_id and each.run() is None}
        repeated = not ids.isdisjoint(self._stored)
        self._stored |= ids
        if repeated:
            message = (
                f"The verdicts of {quoted(name)} were stored on the traces, and recur in each "
                "evaluation of them; counted each once."
            )
            self._context.warn("counted_once", message)
        return repeated


def read(sources: Sequence[Source], context: Context) -> Iterator[Judgment]:
    """Read each scorer's verdicts in each row. Expectations and people's feedback are left out."""
    reader = _TraceReader(context)
    tables = frames.rows_by_file(sources, _KNOWN, ("request", "response"), context)
    files = [[reader.row(row) for row in rows] for rows in tables]
    if reader.by_people:
        message = (
            f"Left out the feedback that people gave under {listed(sorted(reader.by_people))}, "
            "which is no judge's. Give it as rulings with --labels."
        )
        context.warn("human_feedback", message)
    not_judged = reader.expectations | (reader.by_people - reader.by_scorers)
    found = identity.with_case_ids(files, context)
    everywhere = [judgment for own in found for judgment in own]
    overall = _only_judges(everywhere)
    parts: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for judgment in everywhere:
        if judgment.span_id:
            parts[judgment.case_id, judgment.evaluator][judgment.span_id] = None
    for source, own in zip(sources, found, strict=True):
        judges = overall | _only_judges(own)
        kept: list[Judgment] = []
        for judgment in (each for each in own if each.evaluator not in not_judged):
            if not any(judgment.judge):
                judgment = judgment._replace(judge=judges.get(judgment.evaluator, Judge()))
            # A scorer that fails leaves one assessment, for every chunk that it has elsewhere.
            chunks = parts.get((judgment.case_id, judgment.evaluator))
            if chunks and judgment.span_id is None and judgment.reading.status != "assessed":
                kept += (judgment._replace(span_id=name, subject=None) for name in chunks)
            else:
                kept.append(judgment)
        fix = "Save result_df with its <scorer>/value columns."
        yield from identity.as_one_run(kept, source, context, fix)


def _only_judges(judgments: Iterable[Judgment]) -> dict[str, Judge]:
    """Return the judge of each scorer for which the rows name exactly one."""
    named: dict[str, set[Judge]] = defaultdict(set)
    for judgment in judgments:
        if any(judgment.judge):
            named[judgment.evaluator].add(judgment.judge)
    return {name: judges.pop() for name, judges in named.items() if len(judges) == 1}


def _users_own(cell: object) -> dict[str, object]:
    value = as_dict(frames.structured(cell))
    return {key: item for key, item in value.items() if not key.startswith("mlflow.")}


def _judgment(
    row: frames.FrameRow, column: str | None, name: str, part: _AssessedPart, subject: Subject
) -> Judgment:
    """Read the verdict in the scorer's columns or, with no `column`, in the assessment itself."""
    assessment, feedback = part.assessment, part.assessment.feedback or _Feedback()
    errors, rationale = [], assessment.rationale
    if column is not None:
        errors = [row.text(f"{column}/error_message"), row.text(f"{column}/error_code")]
        rationale = row.text(f"{column}/rationale") or rationale
    if feedback.error:
        errors += [feedback.error.error_message, feedback.error.error_code]
    message = next((text for text in errors if not cells.is_blank(text)), None)
    if message:
        reading = Reading("error")
    elif column is not None:
        reading = row.reading(column + MLFLOW_VALUE)
    else:
        reading = reading_of(feedback.value)
    rubric = assessment.noted("guideline")
    subject = subject._replace(context=passages(part.retrieved), rubric=rubric)
    return Judgment(
        row.source.index, row.number, "", name, _judge(assessment.source, reading), 1,
        reading, rationale, failure_text(message) if message else None, subject,
        span_id=part.name, measures=assessment.measures(),
    )  # fmt: skip


def _judge(origin: _AssessmentSource | None, reading: Reading) -> Judge:
    """Name the judge, if the row shows it. A failure is filed under CODE whoever judged."""
    if origin is None or (origin.source_type == "CODE" and reading.status != "assessed"):
        return Judge()
    if origin.source_type == "CODE":
        return CODE
    return Judge(model=origin.source_id)
