"""Does the verdict hold when only the judge is rerun?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias, get_args

from evalarc_report.model.base import Frozen, Interval, Worded
from evalarc_report.model.baseline import TargetName
from evalarc_report.model.grid import Series

State: TypeAlias = Literal["not_applicable", "incomplete", "disagreement", "same_gate", "scored"]
"""`scored` is a complete target that has scores and no pass rule."""
CaseOutcome: TypeAlias = Literal["accepted", "rejected", "incomplete"]
Shift: TypeAlias = Literal["reversed", "newly_flipped", "settled", "added"]

DEFAULT_LIMIT = 0.05
"""For flip chance and the share missing, where no option gives one."""


class TargetTally(NamedTuple):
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
    by_score: bool
    """Its evaluator has scores and no pass rule, so it can neither pass nor flip."""

    @property
    def verdicts(self) -> int:
        """How many of its judgments have a verdict."""
        if self.by_score:
            return 0
        return self.assessed

    @property
    def passes_or_rejects(self) -> bool:
        """Whether its verdicts are passes and rejects."""
        return not self.by_label and not self.by_score


class Summary(Frozen):
    """The figures for a set of targets. An undefined one is None, with why in `undefined`."""

    repetitions: int
    required_targets: int
    complete_targets: int
    incomplete_targets: int
    not_applicable_targets: int
    scored_targets: int
    """The required targets that have scores and no pass rule."""
    gate_disagreements: int | None
    """None where no evaluator has a pass rule or labels."""
    score_disagreements: int
    all_rejected_targets: int | None
    all_passed_targets: int | None
    expected_judgments: int
    assessed_judgments: int
    passed_judgments: int | None
    """With the two counts of targets above, None where no evaluator has a pass rule."""
    missing_share: float | None
    missing_share_interval: Interval | None
    comparable_targets: int
    """Those with two or more verdicts: the N of flip chance and judge noise."""
    flip_chance: float | None
    flip_chance_interval: Interval | None
    judge_noise: float | None
    alpha: float | None
    score_alpha: float | None
    excluded_cases: int
    undefined: dict[str, Worded]

    @property
    def flips(self) -> int:
        """How many targets are known to have flipped."""
        return self.gate_disagreements or 0

    @property
    def verdict_targets(self) -> int:
        """How many required targets have verdicts, and so could flip."""
        return self.required_targets - self.scored_targets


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


class BaselineChange(NamedTuple):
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
        """Return how many targets there are of each kind."""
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
    tallies: Sequence[TargetTally]
    """One for each of `Grid.targets`."""
    case_gates: Mapping[str, Sequence[CaseOutcome]]
    """For a trace input, each case's gate in each run."""
    change: BaselineChange | None = None

    @property
    def steady_labels(self) -> int:
        """How many complete targets have a label for a verdict, and always the same one."""
        return sum(tally.by_label and tally.state == "same_gate" for tally in self.tallies)

    @property
    def judged_once(self) -> list[str]:
        """The judges that have only one run."""
        return [name for name, own in self.by_judge.items() if own.repetitions < 2]
