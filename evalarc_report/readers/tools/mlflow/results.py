"""From the rows of MLflow's table to judgments."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from evalarc_report.formatting import listed, quoted
from evalarc_report.model.judgment import Judge, Judgment, Reading, Subject
from evalarc_report.readers.context import Context
from evalarc_report.readers.jsondata import as_text
from evalarc_report.readers.source import Source
from evalarc_report.readers.tabular import cells, header_key
from evalarc_report.readers.tools import frames, identity
from evalarc_report.readers.tools.fields import Fields
from evalarc_report.readers.tools.mlflow import VALUE, assessments
from evalarc_report.readers.tools.mlflow.assessments import Assessment, Origin, Part
from evalarc_report.readers.tools.schema import no_judgments
from evalarc_report.readers.tools.texts import passages
from evalarc_report.readers.tools.verdicts import CODE, failure_text, reading_of

_KNOWN = ("trace_id", "request", "response", "assessments")
_REFERENCES = ("expected_response", "expected_facts")
_EXPECTATIONS = (*_REFERENCES, "expected_retrieved_context")


class _TraceRow(NamedTuple):
    clues: identity.Clues
    judgments: list[Judgment]
    """Without their case id."""


class _TraceReader:
    """Reads the rows, and notes which of the `/value` columns are not a judge's."""

    def __init__(self, context: Context) -> None:
        self.fields = Fields(context)
        self.expectations: set[str] = set()
        self.by_people: set[str] = set()
        self.by_scorers: set[str] = set()
        self._stored: set[str] = set()
        self._context = context

    def row(self, row: frames.FrameRow) -> _TraceRow:
        if "request" not in row.cells:
            fix = "Save result_df with all its columns."
            raise row.source.error("", "there is no request column", fix)
        request = frames.structured(row.cells["request"])
        subject = self._subject(row, request)
        by_name = assessments.assessments_of(row, self._context)
        run = assessments.latest_run([each for named in by_name.values() for each in named])
        retrieved = assessments.retrieved_by_span(row)
        judgments: list[Judgment] = []
        expected = {}
        for key in (key for key in row.names if key.endswith(VALUE)):
            name = row.names[key][: -len(VALUE)]
            namesakes = by_name.get(header_key(name), [])
            if name in _EXPECTATIONS or any(each.expectation is not None for each in namesakes):
                expected[name] = row.text(key)
                self.expectations.add(name)
            else:
                judged = assessments.judged(namesakes, run)
                judgments += self._judgments(row, key, namesakes, judged, retrieved, subject)
        details = (subject.input, as_text(expected))
        case = identity.text_id(request, self._context)
        return _TraceRow(identity.Clues(case, details, subject.output), judgments)

    def _judgments(
        self,
        row: frames.FrameRow,
        key: str,
        namesakes: Sequence[Assessment],
        judged: Sequence[Assessment],
        retrieved: dict[str, list[str]],
        subject: Subject,
    ) -> list[Judgment]:
        """Those of one `/value` column, given all the assessments of its name and the scorer's."""
        name = row.names[key][: -len(VALUE)]
        by_person = any(map(Assessment.by_person, namesakes))
        if by_person:
            self.by_people.add(name)
        if judged:
            self.by_scorers.add(name)
        if self._counted_before(judged, name) or (by_person and not judged):
            return []
        parts = list(assessments.parts(judged or [Assessment()], retrieved))
        # The cell has only the last value under the name, whoever gave it.
        column = None if by_person or len(parts) > 1 else key.removesuffix(VALUE)
        return [_judgment(row, column, name, part, subject) for part in parts]

    def _subject(self, row: frames.FrameRow, request: object) -> Subject:
        expected = (frames.structured(row.text(name + VALUE)) for name in _REFERENCES)
        metadata = self.fields.of(
            tags=_users_own(row.cells.get("tags")),
            metadata=_users_own(row.cells.get("trace_metadata")),
            request=request if isinstance(request, dict) and len(request) > 1 else None,
        )
        output = as_text(frames.structured(row.cells.get("response"))) or None
        return Subject(as_text(request), output, reference=passages(*expected), metadata=metadata)

    def _counted_before(self, judged: Sequence[Assessment], name: str) -> bool:
        """A verdict that was logged on a stored trace recurs in each evaluation of that trace."""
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


def judgments(sources: Sequence[Source], context: Context) -> Iterator[Judgment]:
    """The judgments of all the files, with ids that hold across them."""
    reader = _TraceReader(context)
    tables = frames.files(sources, _KNOWN, ("request", "response"), context)
    files = [[reader.row(row) for row in rows] for rows in tables]
    reader.fields.offer()
    if reader.by_people:
        message = (
            f"Left out the feedback that people gave under {listed(sorted(reader.by_people))}, "
            "which is no judge's. Give it as rulings with --labels."
        )
        context.warn("human_feedback", message)
    not_judged = reader.expectations | (reader.by_people - reader.by_scorers)
    ids = identity.case_ids([[row.clues for row in rows] for rows in files], context)
    overall = _only_judges(row for rows in files for row in rows)
    found = []
    for rows, case_ids in zip(files, ids, strict=True):
        judges = overall | _only_judges(rows)
        own = [
            j._replace(case_id=case_id, judge=j.judge if any(j.judge) else judges[j.evaluator])
            for row, case_id in zip(rows, case_ids, strict=True)
            for j in row.judgments
            if j.evaluator not in not_judged
        ]
        found.append(own)
    parts = _parts_by_target(judgment for own in found for judgment in own)
    for source, own in zip(sources, found, strict=True):
        if not own:
            raise no_judgments(source, "Save result_df with its <scorer>/value columns.")
        yield from identity.as_one_run(list(_failing_each_part(own, parts)), source, context)


def _users_own(cell: object) -> dict[str, object] | None:
    value = frames.structured(cell)
    if not isinstance(value, dict):
        return None
    return {key: item for key, item in value.items() if not key.startswith("mlflow.")}


def _judgment(
    row: frames.FrameRow, column: str | None, name: str, part: Part, subject: Subject
) -> Judgment:
    """The verdict in the scorer's columns; with no `column`, that in the assessment itself."""
    assessment, feedback = part.assessment, part.assessment.feedback
    errors, rationale = [], assessment.rationale
    if column is not None:
        errors = [row.text(f"{column}/error_message"), row.text(f"{column}/error_code")]
        rationale = row.text(f"{column}/rationale") or rationale
    if feedback and feedback.error:
        errors += [feedback.error.error_message, feedback.error.error_code]
    message = next((text for text in errors if not cells.is_blank(text)), None)
    if message:
        reading = Reading("error")
    elif column is not None:
        reading = row.reading(column + VALUE)
    else:
        reading = reading_of(feedback.value if feedback else None)
    rubric = assessment.noted("guideline")
    return Judgment(
        row.source.index,
        row.number,
        "",
        name,
        _judge(assessment.source, reading),
        1,
        reading,
        rationale,
        failure_text(message) if message else None,
        subject._replace(context=passages(part.retrieved), rubric=rubric),
        span_id=part.name,
        measures=assessment.measures(),
    )


def _judge(origin: Origin | None, reading: Reading) -> Judge:
    """Blank where the row does not say: a failure is filed under CODE whoever the judge was."""
    if origin is None:
        return Judge()
    if origin.source_type == "CODE":
        return CODE if reading.status == "assessed" else Judge()
    return Judge(model=origin.source_id)


def _only_judges(rows: Iterable[_TraceRow]) -> dict[str, Judge]:
    """Each scorer's judge if the rows name exactly one, and blank if they name none or several."""
    named: dict[str, set[Judge]] = defaultdict(set)
    for row in rows:
        for judgment in row.judgments:
            if any(judgment.judge):
                named[judgment.evaluator].add(judgment.judge)
    only = {name: judges.pop() for name, judges in named.items() if len(judges) == 1}
    return defaultdict(Judge, only)


def _parts_by_target(found: Iterable[Judgment]) -> dict[tuple[str, str], dict[str, None]]:
    parts: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for judgment in found:
        if judgment.span_id:
            parts[judgment.case_id, judgment.evaluator][judgment.span_id] = None
    return parts


def _failing_each_part(
    found: Iterable[Judgment], parts: Mapping[tuple[str, str], Iterable[str]]
) -> Iterator[Judgment]:
    """A scorer that fails leaves one assessment, which stands for every chunk it has elsewhere."""
    for judgment in found:
        own = parts.get((judgment.case_id, judgment.evaluator))
        if own and judgment.span_id is None and judgment.reading.status != "assessed":
            yield from (judgment._replace(span_id=name, subject=None) for name in own)
        else:
            yield judgment
