"""The parts of an Inspect log that are read."""

from typing import TypeAlias

from pydantic import Field

from evalarc_report import limits
from evalarc_report.readers.tools.schema import Shape, Whole

Scalar: TypeAlias = str | bool | int | float | None
Value: TypeAlias = Scalar | list[Scalar] | dict[str, Scalar]


class ScorerSpec(Shape):
    """A scorer as the header lists it."""

    name: str
    options: dict[str, object] | None = None


class _EvalDataset(Shape):
    sample_ids: list[str | int] | None = None


class _EvalConfig(Shape):
    epochs: Whole | None = Field(default=None, ge=1, le=limits.RUNS)


class EvalSpec(Shape):
    """The header's `eval`."""

    task: str = ""
    model: str | None = None
    model_roles: dict[str, object] | None = None
    scorers: list[ScorerSpec] | None = None
    dataset: _EvalDataset = Field(default_factory=_EvalDataset)
    config: _EvalConfig = Field(default_factory=_EvalConfig)
    tags: object = None
    metadata: object = None


class LogHeader(Shape):
    """The log without its samples."""

    status: str = "started"
    eval: EvalSpec
    samples: list[object] | None = None


class ContentPart(Shape):
    """A piece of a message. Images and reasoning have no text."""

    text: str | None = None


class _FunctionCall(Shape):
    function: str = ""
    arguments: object = None


class SampleError(Shape):
    """The failure of a sample or of a tool call."""

    message: str = ""


class ChatMessage(Shape):
    """A turn of the conversation."""

    role: str = ""
    content: str | list[ContentPart] = ""
    tool_calls: list[_FunctionCall] | None = None
    error: SampleError | None = None


class _ReplyChoice(Shape):
    message: ChatMessage


class ModelOutput(Shape):
    """A model's reply."""

    completion: str | None = None
    choices: list[_ReplyChoice] | None = None
    usage: object = None
    time: object = None


class SeatFailure(Shape):
    """Why a seat of a panel cast no vote."""

    index: Whole
    reason: str | None = None
    explanation: str | None = None


class PanelVotes(Shape):
    """The votes behind a combined verdict, in the order of the models."""

    votes: list[Value]
    failures: list[SeatFailure] = Field(default_factory=list)


class ScoreVersion(Shape):
    """A score as it was at one time. Only a person's edit has a provenance."""

    value: Value = None
    explanation: str | None = None
    reason: str | None = None
    metadata: object = None
    provenance: object = None


class SavedScore(ScoreVersion):
    """A score as it is now, with every version of it if it was edited."""

    value: Value
    history: list[ScoreVersion] | None = None


class SavedSample(Shape):
    """One case in one epoch."""

    id: str | int
    epoch: Whole = Field(1, ge=1)
    input: str | list[ChatMessage] | None = None
    target: object = None
    metadata: object = None
    messages: list[object] | None = None
    output: ModelOutput | None = None
    scores: dict[str, SavedScore] | None = None
    error: SampleError | None = None
    events: list[object] | None = None
    attachments: dict[str, str] | None = None


class SpanEvent(Shape):
    """The event that opens a span."""

    id: str
    parent_id: str | None = None
    type: str | None = None
    name: str = ""


class ModelEvent(Shape):
    """One request to a model."""

    model: str
    output: ModelOutput | None = None
    error: str | None = None
    cache: str | None = None
