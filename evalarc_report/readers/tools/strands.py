"""Strands Evals: a saved `EvaluationReport`, whose parallel lists have one place per target."""

from collections.abc import Iterator, Sequence

from evalarc_report.formatting import counted
from evalarc_report.model.base import Number
from evalarc_report.model.judgment import (
    DEFAULT_EVALUATOR,
    Judge,
    Judgment,
    Position,
    Reading,
    Subject,
)
from evalarc_report.readers import jsondata
from evalarc_report.readers.context import Context
from evalarc_report.readers.jsondata import checked
from evalarc_report.readers.source import Source
from evalarc_report.readers.tools import identity
from evalarc_report.readers.tools.fields import metadata_of
from evalarc_report.readers.tools.identity import Clues
from evalarc_report.readers.tools.schema import Score, Shape, documents, inside
from evalarc_report.readers.tools.verdicts import CODE, failure_text

_TASK_FAILED = "An error occurred:"
_FAILED = ("Evaluator error:", "No evaluation outputs produced", _TASK_FAILED)
_NOT_APPLICABLE = "not_applicable"
_CODE_CHECKS = frozenset({"Equals", "Contains", "StartsWith", "ToolCalled", "StateEquals"})


class _CaseEntry(Shape):
    name: str | None = None
    input: object = None
    actual_output: object = None
    expected_output: object = None
    expected_assertion: object = None
    metadata: object = None
    evaluator: str | None = None
    evaluator_type: str | None = None


class _DetailedResult(Shape):
    label: str | None = None


class _ParallelLists(Shape):
    evaluator_name: str | None = None
    cases: list[_CaseEntry]
    scores: list[Score]
    test_passes: list[bool | None]
    reasons: list[str | None] | None = None
    detailed_results: list[list[_DetailedResult]] | None = None


def read(sources: Sequence[Source], context: Context) -> Iterator[Judgment]:
    """Read one judgment for each place in the lists."""
    files = [list(_rows(source, context)) for source in sources]
    cases = [list(dict.fromkeys(clues for clues, _ in rows)) for rows in files]
    ids = identity.case_ids(cases, context)
    for source, rows, distinct, case_ids in zip(sources, files, cases, ids, strict=True):
        id_of = dict(zip(distinct, case_ids, strict=True))
        judgments = [judgment._replace(case_id=id_of[clues]) for clues, judgment in rows]
        fix = "Run the experiment with at least one case and evaluator."
        yield from identity.as_one_run(judgments, source, context, fix)


def _rows(source: Source, context: Context) -> Iterator[tuple[Clues, Judgment]]:
    """Yield each judgment without its case id, and what says which case it is."""
    for at, document in documents(source):
        report = checked(_ParallelLists, document, source, at)
        _refuse_uneven_lists(report, source, at)
        for index, case in enumerate(report.cases):
            reason = report.reasons[index] if report.reasons else None
            details = report.detailed_results[index] if report.detailed_results else None
            reading = _reading(report.scores[index], report.test_passes[index], reason, details)
            error = None
            if reading.status == "error":
                reason, error = None, failure_text(reason)
            texts = case.input, case.actual_output, case.expected_output, case.expected_assertion
            asked, answer, reference, rubric = map(jsondata.as_text, texts)
            metadata = metadata_of(context, metadata=case.metadata)
            subject = Subject(asked, answer, reference=reference, rubric=rubric, metadata=metadata)
            if case.name:
                clues = Clues(case.name, (asked,))
            else:
                clues = Clues(identity.text_id(case.input, context), (asked, reference), answer)
            evaluator = case.evaluator or report.evaluator_name or DEFAULT_EVALUATOR
            judge = CODE if case.evaluator_type in _CODE_CHECKS else Judge()
            yield clues, Judgment(
                source.index, inside(at, f"cases[{index}]"), "", evaluator, judge, 1,
                reading, reason or None, error, subject,
            )  # fmt: skip


def _reading(
    score: Number | None,
    passed: bool | None,
    reason: str | None,
    details: list[_DetailedResult] | None,
) -> Reading:
    """Read a verdict. A failure is stored as score 0 and a failed test, with no details."""
    says_failed = (reason or "").startswith(_FAILED)
    if not details and not passed and not score and (says_failed or details is not None):
        return Reading("error", counted_as_reject=not (reason or "").startswith(_TASK_FAILED))
    if details and all(detail.label == _NOT_APPLICABLE for detail in details):
        # With a pass there was nothing to judge; without one the evaluator could not judge.
        if passed:
            return Reading("not_applicable")
        return Reading("error", counted_as_reject=True)
    if score is None:
        return Reading("unassessed", counted_as_reject=passed is False)
    label = details[0].label if details and len(details) == 1 else None
    return Reading(score=score, label=label, passed=passed)


def _refuse_uneven_lists(report: _ParallelLists, source: Source, at: Position) -> None:
    for name in ("scores", "test_passes", "reasons", "detailed_results"):
        length = len(getattr(report, name) or ())
        if length != len(report.cases) and (length or name in ("scores", "test_passes")):
            entries = counted(length, "entry", "entries")
            found = f"{name} has {entries} for {counted(len(report.cases), 'case')}"
            raise source.error(inside(at, name), found, "Save the report again, unedited.")
