"""Does the verdict hold when only the judge is rerun?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias, get_args

from evalarc_report.model.base import Frozen, Interval, Worded
from evalarc_report.model.baseline import TargetName
from evalarc_report.model.grid import Series

State: TypeAlias = Literal["not_applicable", "incomplete", "disagreement", "same_gate"]
CaseOutcome: TypeAlias = Literal["accepted", "rejected", "incomplete"]
Shift: TypeAlias = Literal["reversed", "newly_flipped", "settled", "added"]


class Tally(NamedTuple):
    """One target's counts and what follows from them. Equal targets share one."""

    state: State
    expected: int
    assessed: int
    passed: int
    rejected: int
    flipped: bool
    varied: bool
    always_rejected: bool
    differing_pairs: int
    """The ordered pairs of its assessed judgments whose verdicts differ."""
    by_label: bool


class Summary(Frozen):
    """The figures for a set of targets. An undefined one is None, with why in `undefined`."""

    repetitions: int
    required_targets: int
    complete_targets: int
    incomplete_targets: int
    not_applicable_targets: int
    gate_disagreements: int
    score_disagreements: int
    all_rejected_targets: int | None
    all_passed_targets: int | None
    expected_judgments: int
    assessed_judgments: int
    passed_judgments: int | None
    """With the two counts of targets above, None where every verdict is a label."""
    missing_share: float | None
    comparable_targets: int
    """Those with two or more assessed judgments: the N of flip chance and judge noise."""
    flip_chance: float | None
    flip_chance_interval: Interval | None
    judge_noise: float | None
    alpha: float | None
    score_alpha: float | None
    excluded_cases: int
    undefined: dict[str, Worded]


class RunRate(NamedTuple):
    """One run of one judge. Missing judgments leave the pass rate between `low` and `high`."""

    run_id: str
    passed: int
    rejected: int
    unassessed: int
    pass_rate: float | None
    low: float | None
    high: float | None


class Drift(NamedTuple):
    """One judge and evaluator against the baseline."""

    reversed: int
    steady: int
    """Complete and unanimous in both reports, on the same output."""
    unknown: int
    """In both reports, but incomplete in one or on another output."""


class Change(NamedTuple):
    """The difference from a baseline report."""

    shifts: Mapping[int, Shift]
    """By index into `Grid.targets`."""
    removed: Sequence[TargetName]
    compared: int
    earlier_votes: Mapping[int, str]
    """Of the targets that shifted, as they are shown."""
    drift: Mapping[Series, Drift]
    pass_rates: tuple[float, float] | None
    """Of the steady targets, before and now."""

    @property
    def reversed(self) -> int:
        """How many steady verdicts are now the opposite."""
        return sum(each.reversed for each in self.drift.values())

    @property
    def steady(self) -> int:
        """How many could have reversed."""
        return sum(each.steady for each in self.drift.values())

    def counts(self) -> dict[str, int]:
        """How many targets there are of each kind."""
        shifts = list(self.shifts.values())
        counts = {name: shifts.count(name) for name in get_args(Shift)}
        return {
            **counts,
            "removed": len(self.removed),
            "compared": self.compared,
            "steady": self.steady,
        }


@dataclass(frozen=True, eq=False)
class Stability:
    """The stability section."""

    summary: Summary
    by_judge: Mapping[str, Summary]
    by_evaluator: Mapping[str, Summary]
    by_series: Mapping[Series, Summary]
    run_rates: Mapping[str, Sequence[RunRate]]
    tallies: Sequence[Tally]
    """One for each of `Grid.targets`."""
    case_gates: Mapping[str, Sequence[CaseOutcome]]
    """For a trace input, each case's gate in each run."""
    steady_labels: int
    """Complete targets whose verdict is a label, and always the same one."""
    change: Change | None = None
