"""The rows of `judgments.jsonl` and `counterexamples.jsonl`."""

from collections.abc import Iterable
from typing import Any, Literal, Self

from pydantic import ConfigDict

from evalarc_report.model.base import Frozen, Number
from evalarc_report.model.case import Case, CaseKey
from evalarc_report.model.judgment import Measures
from evalarc_report.model.seats import Seat
from evalarc_report.runner.reply import Reply

Outcome = Literal["passed", "failed", "error"]
Slot = tuple[str, int, str]
"""The probe, the run and the seat."""
_OF_THE_REPLY = (
    "passed", "score", "label", "explanation", "error", "confidence", *Measures._fields,
)  # fmt: skip


class SavedRow(Frozen):
    """What both files say about a row's case."""

    case_id: str
    evaluator: str
    trace_id: str | None = None
    span_id: str | None = None
    agent: str | None = None
    agent_a: str | None = None
    agent_b: str | None = None

    @property
    def case(self) -> CaseKey:
        """The case that the row belongs to."""
        return CaseKey._make(getattr(self, field) for field in CaseKey._fields)

    @property
    def slot(self) -> Slot:
        """What tells the rows of one case apart, and orders them."""
        raise NotImplementedError

    @property
    def is_error(self) -> bool:
        """Whether the row records that there was no result."""
        raise NotImplementedError


class JudgmentRow(SavedRow):
    """One call, in the columns of the judgment table. The case's other columns are extra keys."""

    model_config = ConfigDict(extra="allow")

    judge: str
    judge_model: str | None
    judge_version: str
    configured_model: str
    model_source: Literal["config", "server"] | None
    run_id: int
    probe: str | None = None
    passed: bool | None
    score: Number | None
    label: str | None
    explanation: str | None
    error: str | None
    input: str | None = None
    output: str | None = None
    output_a: str | None = None
    output_b: str | None = None
    reference: str | None = None
    context: str | None = None
    rubric: str | None = None
    claim: str | None = None
    lines: str | None = None
    address: str | None = None
    finder: str | None = None
    has_counterexample: bool | None = None
    provenance: str | None = None
    text_ids: str | None = None
    input_tokens: Number | None = None
    output_tokens: Number | None = None
    latency_ms: Number | None = None
    cost_usd: Number | None = None
    confidence: Any = None
    """The judge's own. Version 0.2 kept a column of the cases under this name, of any type."""
    planned_judgments: int | None = None
    """How many rows the finished file has."""
    judge_prompt: str | None = None

    @classmethod
    def of(cls, case: Case, seat: Seat, reply: Reply, **more: Any) -> Self:
        """Make the row for a reply. A failed request names no model, as none is known."""
        model: str | None = seat.model
        source: str | None = "config"
        if reply.error is not None and seat.base_url is not None:
            model = source = None
        elif reply.model:
            model, source = reply.model, "server"
        fields = {
            **case.cells,
            **case.key._asdict(),
            **case.subject.texts(),
            **{name: getattr(reply, name) for name in _OF_THE_REPLY},
            "has_counterexample": case.subject.has_counterexample,
            "text_ids": case.text_ids,
            "judge": seat.name,
            "judge_model": model,
            "judge_version": seat.version,
            "configured_model": seat.model,
            "model_source": source,
            "cost_usd": cost_of(seat, reply),
        }
        if reply.provider:
            fields[provider_key(case)] = reply.provider
        return cls.model_validate(fields | more)

    def as_saved(self) -> dict[str, object]:
        """Return the row as a line of `judgments.jsonl` holds it."""
        return self.model_dump(mode="json", exclude_defaults=True)

    @property
    def reply(self) -> Reply:
        """What the seat answered, as it was saved."""
        served = None
        if self.model_source == "server":
            served = self.judge_model
        return Reply(model=served, **{name: getattr(self, name) for name in _OF_THE_REPLY})

    def provider_for(self, case: Case) -> str | None:
        """Return who served the model, given the row's case."""
        provider = (self.model_extra or {}).get(provider_key(case))
        return provider if isinstance(provider, str) else None

    @property
    def slot(self) -> Slot:
        return self.probe or "", self.run_id, self.judge

    @property
    def is_error(self) -> bool:
        return self.error is not None


class AttemptRow(SavedRow):
    """One run of a counterexample."""

    attempt: int
    outcome: Outcome
    exit_code: int | None
    engine: str
    output: str

    @property
    def slot(self) -> Slot:
        return "", self.attempt, ""

    @property
    def is_error(self) -> bool:
        return self.outcome == "error"


def provider_key(case: Case) -> str:
    """Name the column of the judge's provider. The cases' own `provider` keeps its name."""
    taken = any((column.saved_as or "").casefold() == "provider" for column in case.columns)
    return "judge_provider" if taken else "provider"


def cost_of(seat: Seat, reply: Reply) -> Number | None:
    """Work out a call's cost from the seat's prices, or else take the one it reported."""
    if seat.input_price is None or seat.output_price is None:
        return reply.cost_usd
    if reply.input_tokens is None or reply.output_tokens is None:
        return reply.cost_usd
    cost = reply.input_tokens * seat.input_price + reply.output_tokens * seat.output_price
    return round(cost / 1_000_000, 12)


def total_cost(costs: Iterable[Number | None]) -> float | None:
    """Add up the costs that are known. Return None if none is."""
    known = [cost for cost in costs if cost is not None]
    return round(sum(known), 12) if known else None
