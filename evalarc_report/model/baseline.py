"""What is kept of an earlier report to compare with."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from evalarc_report.model.base import Value, grouped
from evalarc_report.model.grid import Place, Unit
from evalarc_report.model.judgment import NO_AGENTS, Agents

OTHER_VERDICTS = "calibration.verdicts"
"""The input that holds the verdicts which an earlier release left out of `calibration.json`."""
_DIGEST_START = 12


class TargetName(NamedTuple):
    """A target of another report."""

    case_id: str
    evaluator: str
    judge: str
    trace_id: str | None
    span_id: str | None
    agents: Agents = NO_AGENTS

    @classmethod
    def of(cls, unit: Unit, judge: str) -> "TargetName":
        """The name of this judge's target on the unit."""
        return cls(unit.case_id, unit.evaluator, judge, unit.trace_id, unit.span_id, unit.agents)

    @property
    def unit(self) -> Unit:
        """The target less its judge."""
        return Unit(self.case_id, self.evaluator, self.trace_id, self.span_id, self.agents)

    @property
    def place(self) -> Place:
        """The target less its judge and evaluator."""
        return self.case_id, self.trace_id, self.span_id, self.agents

    def ids(self) -> dict[str, str | None]:
        """Return the keys that name the target in JSON."""
        first = {"case_id": self.case_id, "evaluator": self.evaluator, "judge": self.judge}
        return {**first, **self.unit.ids()}


class EarlierRule(NamedTuple):
    """What passes, where a threshold or a list of labels says so."""

    at_least: float | None
    at_most: float | None
    labels: tuple[str, ...]


class EarlierTarget(NamedTuple):
    """A target of the earlier report. Stability sets up to `pass_rule`, calibration the rest."""

    digest: str | None
    """For a target with no ruling, calibration keeps only the start of it."""
    flipped: bool | None = False
    """None where it had scores and no pass rule."""
    runs: int = 1
    votes: tuple[str, ...] = ()
    """In each run: the letter of `Grid.votes`, or the label where that is the verdict."""
    steady: bool | str | None = None
    """The one verdict of all its runs; None if it flipped or is incomplete."""
    pass_rule: EarlierRule | None = None
    verdict: bool | str | None = None
    """The one that was scored, or would have been: pass or reject, or the label."""
    ruling: bool | str | None = None
    ruling_value: Value | None = None
    """The ruling as it was written, before the gate cut it."""


class Baseline(NamedTuple):
    """One section of the earlier report."""

    targets: Mapping[TargetName, EarlierTarget]
    recording_sha256: str | None
    prompts: Mapping[tuple[str, str], str] = {}
    """By judge and evaluator, where the report shows one."""


def by_column(verdicts: Iterable[tuple[TargetName, EarlierTarget]]) -> list[dict[str, object]]:
    """Return verdicts as `other_verdicts` stores them: a few lists for each judge and evaluator."""
    stored = []
    for own in grouped(verdicts, lambda each: (each[0].judge, each[0].evaluator)).values():
        names = [name for name, _ in own]
        columns: dict[str, object] = {
            "judge": names[0].judge,
            "evaluator": names[0].evaluator,
            "verdicts": [target.verdict for _, target in own],
            "case_ids": [name.case_id for name in names],
            "trace_ids": _if_any([name.trace_id for name in names]),
            "span_ids": _if_any([name.span_id for name in names]),
            "digests": _if_any([t.digest and t.digest[:_DIGEST_START] for _, t in own]),
        }
        if any(name.agents != NO_AGENTS for name in names):
            columns["agents"] = [name.agents.named() for name in names]
        stored.append(columns)
    return stored


def _if_any(column: Sequence[str | None]) -> Sequence[str | None] | None:
    if any(column):
        return column
    return None
