"""pydantic-evals: an `EvaluationReport` dumped as JSON.

The keys of a case's results shift when an evaluator fails, so results are matched through their
`source`, which is the evaluator's class and arguments.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from pydantic import Field

from evalarc_report.formatting import counted
from evalarc_report.model.judgment import Judge, Judgment, Reading, Subject
from evalarc_report.readers import jsondata
from evalarc_report.readers.context import Context
from evalarc_report.readers.jsondata import as_dict, as_text, checked
from evalarc_report.readers.source import Source
from evalarc_report.readers.tools import identity
from evalarc_report.readers.tools.fields import metadata_of
from evalarc_report.readers.tools.schema import Score, Shape
from evalarc_report.readers.tools.verdicts import CODE, failure_text, reading_of

_REPETITION = re.compile(r" \[([1-9]\d{0,8})/\d+\]$")
_POSITIONAL = re.compile(r"Case \d+")
_LLM_JUDGE = "LLMJudge"
_CODE_CHECKS = frozenset({
    "Equals", "EqualsExpected", "Contains", "IsInstance", "MaxDuration", "HasMatchingSpan",
    "ToolCorrectness", "TrajectoryMatch", "ArgumentCorrectness", "MaxToolCalls", "MaxModelRequests",
})  # fmt: skip


class _EvaluatorSpec(Shape):
    name: str
    arguments: dict[str, object] | list[object] | None = None


class _SavedResult(Shape):
    name: str | None = None
    source: _EvaluatorSpec
    evaluator_version: str | None = None
    reason: str | None = None


class _AssertionResult(_SavedResult):
    value: bool


class _ScoreResult(_SavedResult):
    value: Score


class _LabelResult(_SavedResult):
    value: str


class _EvaluatorFailure(_SavedResult):
    error_message: str | None = None


class _ReportCase(Shape):
    """A case with its results, or from the report's `failures` with the task's error."""

    name: str
    source_case_name: str | None = None
    inputs: object = None
    expected_output: object = None
    output: object = None
    metadata: object = None
    attributes: object = None
    assertions: dict[str, _AssertionResult] = Field(default_factory=dict)
    scores: dict[str, _ScoreResult] = Field(default_factory=dict)
    labels: dict[str, _LabelResult] = Field(default_factory=dict)
    evaluator_failures: list[_EvaluatorFailure] = Field(default_factory=list)
    error_message: str | None = None


class _EvaluationReport(Shape):
    cases: list[_ReportCase]
    failures: list[_ReportCase] = Field(default_factory=list)


class _EvaluatorKind(NamedTuple):
    """Which evaluator gave a result."""

    criterion: str
    """Its class and arguments, less the model."""
    rubric: str | None
    judge: Judge


class _NamedResult(NamedTuple):
    name: str
    origin: _EvaluatorKind
    reading: Reading
    explanation: str | None = None
    error: str | None = None


class _CaseResults(NamedTuple):
    at: str
    case: _ReportCase
    results: list[_NamedResult]
    task_failed: bool


def read(sources: Sequence[Source], context: Context) -> Iterator[Judgment]:
    """Read every result and evaluator failure. A failed task leaves its evaluators not assessed."""
    files = [list(_rows(source)) for source in sources]
    rows = [row for rows in files for row in rows]
    _add_evaluator_failures(rows)
    ids = identity.case_ids([[_clues(r.case, context) for r in rows] for rows in files], context)
    _add_task_failures(rows, [case_id for case_ids in ids for case_id in case_ids], context)
    names = _evaluator_names(rows, context)
    for source, file, case_ids in zip(sources, files, ids, strict=True):
        judgments = [
            judgment
            for row, case_id in zip(file, case_ids, strict=True)
            for judgment in _judgments(row, case_id, names, context, source)
        ]
        if judgments and all(judgment.run for judgment in judgments):
            yield from judgments
        else:
            fix = "Give the dataset evaluators, and a task that succeeds."
            yield from identity.as_one_run(judgments, source, context, fix)


def _rows(source: Source) -> Iterator[_CaseResults]:
    report = checked(_EvaluationReport, jsondata.load(source), source)
    for index, case in enumerate(report.cases):
        yield _CaseResults(f"cases[{index}]", case, list(_results(case)), False)
    for index, case in enumerate(report.failures):
        yield _CaseResults(f"failures[{index}]", case, [], True)


def _origin(entry: _SavedResult) -> _EvaluatorKind:
    spec = entry.source
    arguments = spec.arguments
    if spec.name == _LLM_JUDGE and isinstance(arguments, list) and arguments:
        arguments = {"rubric": arguments[0]}
    rubric = None
    if isinstance(arguments, dict):
        arguments = {key: value for key, value in arguments.items() if key != "model"}
        rubric = as_text(arguments.get("rubric"))
    model = as_dict(spec.arguments).get("model")
    judge = Judge(model=model if isinstance(model, str) else None, version=entry.evaluator_version)
    criterion = as_text([spec.name, arguments]) or ""
    return _EvaluatorKind(criterion, rubric, CODE if spec.name in _CODE_CHECKS else judge)


def _results(case: _ReportCase) -> Iterator[_NamedResult]:
    """Yield the case's results. A score and an assertion from one call are one judgment."""
    scores, assertions = defaultdict(list), defaultdict(list)
    for key, scored in case.scores.items():
        scores[_origin(scored), _name(scored, key, case)].append(scored)
    for key, assertion in case.assertions.items():
        assertions[_origin(assertion), _name(assertion, key, case)].append(assertion)
    for origin, name in dict.fromkeys([*scores, *assertions]):
        for score, flag in zip_longest(scores[origin, name], assertions[origin, name]):
            value, passed = score.value if score else None, flag.value if flag else None
            reading = Reading(score=value, passed=passed)
            if value is None and passed is None:
                reading = Reading("unassessed")
            reason = next((entry.reason for entry in (flag, score) if entry and entry.reason), None)
            yield _NamedResult(name, origin, reading, reason)
    for key, label in case.labels.items():
        yield _NamedResult(label.name or key, _origin(label), reading_of(label.value), label.reason)


def _name(entry: _SavedResult, key: str, case: _ReportCase) -> str:
    if entry.source.name == _LLM_JUDGE:
        for output in map(as_dict(entry.source.arguments).get, ("assertion", "score")):
            if isinstance(output, dict) and isinstance(given := output.get("evaluation_name"), str):
                return given or _LLM_JUDGE
        return _LLM_JUDGE
    name = entry.name or key
    stem = name.removesuffix("_score").removesuffix("_pass")
    if f"{stem}_score" in case.scores and f"{stem}_pass" in case.assertions:
        return stem
    return name


def _add_evaluator_failures(rows: Sequence[_CaseResults]) -> None:
    """Add each failure under the names of its evaluator's results, since it has only a class."""
    names: dict[str, dict[str, None]] = defaultdict(dict)
    for row in rows:
        for result in row.results:
            names[result.origin.criterion][result.name] = None
    for row in rows:
        for failure in row.case.evaluator_failures:
            origin, error = _origin(failure), failure_text(failure.error_message)
            own = _name(failure, failure.source.name, row.case)
            for name in names.get(origin.criterion) or [own]:
                row.results.append(_NamedResult(name, origin, Reading("error"), error=error))


def _add_task_failures(
    rows: Sequence[_CaseResults], case_ids: Sequence[str], context: Context
) -> None:
    """Add a failed task as an error of the case's evaluators, or else of those all cases have."""
    by_case = {i: row.results for i, row in zip(case_ids, rows, strict=True) if row.results}
    counts = Counter(key for found in by_case.values() for key in {r[:2] for r in found})
    common = [r for r in next(iter(by_case.values()), []) if counts[r[:2]] == len(by_case)]
    failed = [(row, i) for row, i in zip(rows, case_ids, strict=True) if row.task_failed]
    for row, case_id in failed:
        error = f"The task failed: {failure_text(row.case.error_message)}"
        for name, origin, *_ in by_case.get(case_id, common):
            row.results.append(_NamedResult(name, origin, Reading("error"), error=error))
    if failed:
        message = f"The task failed {counted(len(failed), 'time')}, leaving nothing to judge."
        context.warn("task_failed", message)


def _evaluator_names(rows: Sequence[_CaseResults], context: Context) -> dict[tuple[str, str], str]:
    """Make longer names for the evaluators whose name another shares in the same case."""
    names, ids = {}, context.text_ids
    for row in rows:
        namesakes: dict[str, dict[str, str | None]] = defaultdict(dict)
        for result in row.results:
            namesakes[result.name][result.origin.criterion] = result.origin.rubric
        for name, rubrics in namesakes.items():
            if len(rubrics) == 1:
                continue
            for criterion, rubric in rubrics.items():
                if rubric and list(rubrics.values()).count(rubric) == 1:
                    names[name, criterion] = ids.joined(name, ": ", ids.of(rubric))
                else:
                    names[name, criterion] = identity.tagged(name, criterion)
    return names


def _clues(case: _ReportCase, context: Context) -> identity.Clues:
    name = case.name if case.source_case_name is None else case.source_case_name
    if name and not _POSITIONAL.fullmatch(name):
        return identity.Clues(name)
    details = (as_text(case.inputs), as_text(case.expected_output))
    by_input = identity.text_id(case.inputs, context)
    if case.source_case_name is None:
        return identity.Clues(by_input, details, as_text(case.output))
    return identity.Clues(by_input, (*details, name))


def _judgments(
    row: _CaseResults,
    case_id: str,
    names: dict[tuple[str, str], str],
    context: Context,
    source: Source,
) -> Iterator[Judgment]:
    case = row.case
    run = None
    if case.source_case_name is not None and (repetition := _REPETITION.search(case.name)):
        run = int(repetition[1])
    metadata = metadata_of(
        context, metadata=case.metadata, attributes=case.attributes, inputs=as_dict(case.inputs)
    )
    asked, answer, reference = map(as_text, (case.inputs, case.output, case.expected_output))
    subject = Subject(asked, answer, reference=reference, metadata=metadata)
    copies: Counter[tuple[str, Judge]] = Counter()
    for result in row.results:
        judge = result.origin.judge
        name = names.get((result.name, result.origin.criterion), result.name)
        copies[name, judge] += 1
        yield Judgment(
            source.index, row.at, case_id, identity.numbered(name, copies[name, judge]), judge, run,
            result.reading, result.explanation, result.error,
            subject._replace(rubric=result.origin.rubric),
        )  # fmt: skip
