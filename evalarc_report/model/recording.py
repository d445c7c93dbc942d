"""What a trace input says besides its judgments: the frozen recording and its rubric."""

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


class RecordedCase(NamedTuple):
    """One case of the recording."""

    goal: str | None
    session_id: str
    expected_skills: tuple[str, ...]
    observation_complete: bool
    calls: tuple[RecordedCall, ...]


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
