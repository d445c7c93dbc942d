"""The shape of `evalarc.trace-input.v1`. Unknown fields are allowed everywhere."""

from typing import Annotated, Literal, NotRequired

from pydantic import Field, StrictBool
from typing_extensions import TypedDict

Id = Annotated[str, Field(min_length=1)]
Finite = Annotated[float, Field(strict=True, allow_inf_nan=False)]
"""Strict, so that neither `true` nor `"1"` is a number."""


class Provenance(TypedDict):
    kind: Literal["synthetic", "recorded"]
    description: NotRequired[str | None]


class DatasetCase(TypedDict):
    id: Id
    goal: NotRequired[str | None]
    expected_skills: list[Id]


class TraceDataset(TypedDict):
    id: Id
    version: Id
    cases: Annotated[list[DatasetCase], Field(min_length=1)]


class Configuration(TypedDict):
    model: str
    model_parameters: dict[str, object]
    prompt_sha256: str
    tools_sha256: str
    skills: dict[str, str | None]


class Numeric(TypedDict):
    kind: Literal["numeric"]
    min: Finite
    max: Finite
    pass_at_least: Finite


class Categorical(TypedDict):
    kind: Literal["categorical"]
    labels: list[Id]
    pass_labels: Annotated[list[Id], Field(min_length=1)]


class TraceEvaluator(TypedDict):
    id: Id
    revision: str
    level: Literal["session", "trace", "skill"]
    rating: Annotated[Numeric | Categorical, Field(discriminator="kind")]


class TraceSpan(TypedDict):
    traceId: Id
    spanId: Id
    attributes: NotRequired[object]


class Receipt(TypedDict):
    schema: Literal["skills-anywhere-load-1"]
    name: Id
    load_id: Id
    bundle_sha256: NotRequired[str | None]


class SkillCall(TypedDict):
    name: Id
    trace_id: Id
    span_id: Id
    receipt: NotRequired[Receipt | None]


class SessionCase(TypedDict):
    case_id: Id
    session_id: Id
    trace_ids: list[Id]
    spans: list[TraceSpan]
    skill_observation_complete: StrictBool
    skill_calls: list[SkillCall]


class FrozenPart(TypedDict):
    """The part that every file shares. Only the first file's is validated."""

    dataset: TraceDataset
    configuration: Configuration
    evaluators: Annotated[list[TraceEvaluator], Field(min_length=1)]
    cases: list[SessionCase]


class SpanContext(TypedDict):
    sessionId: str
    traceId: NotRequired[str | None]
    spanId: NotRequired[str | None]


class ResultContext(TypedDict):
    spanContext: SpanContext


class TraceResult(TypedDict):
    evaluatorId: str
    context: ResultContext
    value: NotRequired[Finite | None]
    label: NotRequired[str | None]
    explanation: NotRequired[str | None]
    errorCode: NotRequired[str | None]
    errorMessage: NotRequired[str | None]
    score: NotRequired[object]


class EvaluationResponse(TypedDict):
    evaluationResults: list[TraceResult]


class JudgedCase(TypedDict):
    case_id: Id
    evaluation_response: EvaluationResponse


class RunPart(TypedDict):
    """The part that may differ between files."""

    schema_version: Literal["evalarc.trace-input.v1"]
    run_id: Id
    provenance: Provenance
    cases: list[JudgedCase]
