"""What a trace input says besides its judgments: the frozen recording and its rubric."""

import json
from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias

from evalarc_report.model.base import Number

Json: TypeAlias = Mapping[str, object]
"""A part of the input that is passed on untouched, unknown fields included."""
SkillState: TypeAlias = Literal["matched", "changed", "unknown", "not_called"]


class Rubric(NamedTuple):
    """One evaluator. Numeric if it has `pass_at_least`, otherwise categorical."""

    revision: str
    level: str
    rating: Json
    bounds: tuple[Number, Number] | None
    pass_at_least: Number | None
    labels: tuple[str, ...]
    pass_labels: tuple[str, ...]


class RecordedCall(NamedTuple):
    """One skill call, with the bundle hash that was pinned and the one that was loaded."""

    name: str
    pinned: str | None
    loaded: str | None


class Exchange(NamedTuple):
    """The prompt and the completion that one span holds."""

    trace_id: str
    span_id: str
    is_root: bool
    prompt: str | None
    completion: str | None


class RecordedCase(NamedTuple):
    """One case of the recording."""

    goal: str | None
    session_id: str
    expected_skills: tuple[str, ...]
    observation_complete: bool
    calls: tuple[RecordedCall, ...]
    exchanges: tuple[Exchange, ...] = ()
    """In the order in which their spans began. Empty under `--omit-text`."""

    def judged(self, trace_id: str | None, span_id: str | None) -> tuple[str | None, str | None]:
        """Return the prompt and completion of a target's span, trace or whole session.

        A trace has the texts of its root span, or else its first prompt and last completion. A
        session of several traces has no prompt, and all their turns as a transcript.
        """
        traces: dict[str, list[Exchange]] = {}
        for exchange in self.exchanges:
            if trace_id in (None, exchange.trace_id):
                if exchange.span_id == span_id:
                    return exchange.prompt, exchange.completion
                traces.setdefault(exchange.trace_id, []).append(exchange)
        turns = list(map(_turn, traces.values()))
        if not turns:
            return None, None
        if len(turns) == 1:
            return turns[0]
        messages = [
            {"role": role, "content": text}
            for turn in turns
            for role, text in zip(("user", "assistant"), turn, strict=True)
            if text
        ]
        return None, json.dumps(messages, ensure_ascii=False)


def _turn(exchanges: list[Exchange]) -> tuple[str | None, str | None]:
    roots = [exchange for exchange in exchanges if exchange.is_root]
    prompts = (exchange.prompt for exchange in (*roots, *exchanges))
    completions = (exchange.completion for exchange in reversed((*exchanges, *roots)))
    return next(filter(None, prompts), None), next(filter(None, completions), None)


class RecordedRun(NamedTuple):
    """One file: one run of the judge over the recording."""

    run_id: str
    description: str | None
    provenance: Json


class Recording(NamedTuple):
    """The recording that all the runs share."""

    sha256: str
    name: str
    dataset: Json
    configuration: Json
    evaluators: tuple[Json, ...]
    rubrics: dict[str, Rubric]
    cases: dict[str, RecordedCase]
    runs: tuple[RecordedRun, ...]
