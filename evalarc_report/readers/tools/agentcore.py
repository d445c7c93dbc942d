"""AWS Bedrock AgentCore: saved responses of the `Evaluate` call."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Annotated

from pydantic import AliasPath, Field, StringConstraints

from evalarc_report.formatting import counted
from evalarc_report.model.judgment import Judge, Judgment, Position, Reading
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import cells
from evalarc_report.readers.jsondata import checked
from evalarc_report.readers.source import Source
from evalarc_report.readers.tools.identity import target_of
from evalarc_report.readers.tools.schema import CamelShape, Score, documents, inside, no_judgments
from evalarc_report.readers.tools.verdicts import failure_text, measures_of

_Id = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_SPAN = ("context", "spanContext")


class _EvaluationResult(CamelShape):
    evaluator_id: _Id
    evaluation_dimension_name: str | None = None
    session_id: _Id = Field(validation_alias=AliasPath(*_SPAN, "sessionId"))
    trace_id: str | None = Field(None, validation_alias=AliasPath(*_SPAN, "traceId"))
    span_id: str | None = Field(None, validation_alias=AliasPath(*_SPAN, "spanId"))
    value: Score = None
    label: str | None = None
    explanation: str | None = None
    error_code: str | None = None
    error_message: str | None = None
    token_usage: dict[str, object] | None = None


class _EvaluateResponse(CamelShape):
    evaluation_results: list[_EvaluationResult]


def read(sources: Sequence[Source], context: Context) -> Iterator[Judgment]:
    """Read every result. One request covers one evaluator, so a run may take several responses."""
    saved = [(source, at, results) for source in sources for at, results in _responses(source)]
    dimensions: dict[str, dict[str, None]] = defaultdict(dict)
    for result in (result for _, _, results in saved for result in results):
        if result.evaluation_dimension_name:
            dimensions[result.evaluator_id][result.evaluation_dimension_name] = None
    responses = [
        [
            _judgment(result, evaluator, source, inside(at, f"evaluationResults[{index}]"))
            for index, result in enumerate(results)
            for evaluator in _evaluators(result, list(dimensions[result.evaluator_id]))
        ]
        for source, at, results in saved
    ]
    for response, run in zip(responses, _runs(responses, context), strict=True):
        yield from (judgment._replace(run=run) for judgment in response)


def _responses(source: Source) -> Iterator[tuple[Position, list[_EvaluationResult]]]:
    empty = True
    for at, document in documents(source):
        results = checked(_EvaluateResponse, document, source, at).evaluation_results
        if not results:
            fix = "Repeat the request, or leave this response out."
            raise source.error(at, "the response has no evaluation results", fix)
        empty = False
        yield at, results
    if empty:
        raise no_judgments(source, "Save the response of an Evaluate call.")


def _evaluators(result: _EvaluationResult, dimensions: list[str]) -> list[str]:
    """Name an evaluator for each dimension of a scale. A failure stands for all of them."""
    if result.evaluation_dimension_name:
        dimensions = [result.evaluation_dimension_name]
    elif not (result.error_code or result.error_message):
        dimensions = []
    return [f"{result.evaluator_id}/{name}" for name in dimensions] or [result.evaluator_id]


def _judgment(result: _EvaluationResult, evaluator: str, source: Source, at: Position) -> Judgment:
    failure = ": ".join(filter(None, (result.error_code, result.error_message)))
    label = cells.label((result.label or "").strip())
    if failure:
        reading = Reading("error")
    elif result.value is None and label is None:
        reading = Reading("unassessed")
    else:
        reading = Reading(score=result.value, label=label)
    usage = result.token_usage or {}
    return Judgment(
        source.index, at, result.session_id, evaluator, Judge(), 1,
        reading, result.explanation or None, failure_text(failure) if failure else None,
        trace_id=result.trace_id or None, span_id=result.span_id or None,
        measures=measures_of(usage.get("inputTokens"), usage.get("outputTokens")),
    )  # fmt: skip


def _runs(responses: Sequence[Sequence[Judgment]], context: Context) -> Sequence[int | str]:
    """Give each response the run after the latest in which any of its targets was judged."""
    latest: dict[Hashable, int] = {}
    runs = []
    files: dict[int, set[int]] = defaultdict(set)
    for response in responses:
        targets = set(map(target_of, response))
        run = 1 + max(latest.get(target, 0) for target in targets)
        latest.update(dict.fromkeys(targets, run))
        runs.append(run)
        files[run].add(response[0].source)
    if len(files) < len(responses):
        message = (
            f"Read {counted(len(responses), 'response')} as {counted(len(files), 'run')}: "
            "responses that share no target belong to one run, in the order given."
        )
        context.warn("responses_grouped", message)
    if any(len(sharing) > 1 for sharing in files.values()):
        return [f"run-{run}" for run in runs]
    first: dict[int, int] = {}
    for run, (file,) in sorted(files.items()):
        first.setdefault(file, run)
    return [run - first[each[0].source] + 1 for run, each in zip(runs, responses, strict=True)]
