"""What a comparison of two versions of an agent finds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from evalarc_report.evidence.replays import BothSides
from evalarc_report.model.grid import Series, Target
from evalarc_report.model.judgment import Side
from evalarc_report.model.section import CheckResult
from evalarc_report.rulings.voting import Truth
from evalarc_report.stats.certainty import worth_of_each
from evalarc_report.stats.paired import Z95, Direction, Mean, mean, paired

CaseState: TypeAlias = Literal[
    "broken",
    "fixed",
    "unsteady",
    "incomplete",
    "removed",
    "added",
    "unchanged",
    "not_applicable",
    "scored",
]
"""`scored` is a case that has scores on both sides, and no pass rule."""

SIDES: tuple[Side, Side] = ("before", "after")
MOVES: tuple[CaseState, CaseState] = ("broken", "fixed")


class StateStyle(NamedTuple):
    """How the cases in one state are shown."""

    words: str
    tone: str
    check: CheckResult
    """The result of its JUnit case."""


STATES: dict[CaseState, StateStyle] = {
    "broken": StateStyle("Broken", "reject", "failure"),
    "fixed": StateStyle("Fixed", "pass", "passed"),
    "unsteady": StateStyle("Unsteady", "flip", "skipped"),
    "incomplete": StateStyle("Not assessed", "", "error"),
    "removed": StateStyle("Removed", "", "error"),
    "added": StateStyle("Added", "", "skipped"),
    "scored": StateStyle("Scored, with no pass rule", "", "skipped"),
    "unchanged": StateStyle("Unchanged", "", "passed"),
    "not_applicable": StateStyle("Not applicable", "", "skipped"),
}


class SideTally(NamedTuple):
    """One case's judgments on one side."""

    share: float | None = None
    """Of passes, each target weighing the same. None if nothing was assessed."""
    passed: int = 0
    assessed: int = 0
    flipped: bool = False
    """Some target both passed and was rejected."""
    applies: bool = False
    score: float | None = None
    """The mean score, where there is no pass rule."""


class Pair(NamedTuple):
    """One case under one judge and evaluator. A side that lacks it has no targets."""

    case_id: str
    state: CaseState
    before: Sequence[Target]
    after: Sequence[Target]
    old: SideTally
    new: SideTally
    value: float | None
    """The pass share after less the pass share before; None unless both sides were assessed."""
    same_output: bool | None
    """Every run of both sides judged one output. None where that is not recorded."""
    counts_as: str
    """The first case with the same input and outputs as this one, which is usually itself."""
    other_context: bool = False
    """The output stayed the same, and the context beside it did not."""
    other_texts: bool = False
    """The verdict changed on one output, but so did the input, reference or context beside it."""

    @property
    def compared(self) -> bool:
        """Both sides were assessed."""
        return self.value is not None or self.state == "scored"

    @property
    def known_zero(self) -> bool:
        """The agent did the same on both sides, so the case cannot have got better or worse."""
        return bool(self.same_output) and not self.other_context

    @property
    def score_change(self) -> float:
        """How far the mean score moved, where there is no pass rule; else 0."""
        if self.old.score is None or self.new.score is None:
            return 0
        return round(self.new.score - self.old.score, 12)

    @property
    def judges_doing(self) -> bool:
        """The verdict changed though nothing that the judge was shown did."""
        return bool(self.same_output and self.value and not self.other_texts)

    @property
    def sides(self) -> BothSides:
        """The case's targets before and after."""
        return self.before, self.after

    def targets(self, side: Side) -> Sequence[Target]:
        """Return the case's targets on one side."""
        if side == "before":
            return self.before
        return self.after


class RuledCase(NamedTuple):
    """A case with a ruling on either side."""

    pair: Pair
    truths: Mapping[Side, Sequence[tuple[Truth, Target]]]
    """On each side, the vote on each output that was ruled on, with its target."""

    def share(self, side: Side) -> float | None:
        """Return one side's share of passes; None if it has no ruling, or the annotators tie."""
        answers = [
            float(truth.answer) for truth, _ in self.truths[side] if truth.answer is not None
        ]
        if not answers:
            return None
        return mean(answers)

    @property
    def value(self) -> float | None:
        """The rulings' pass share after less that before; None unless both sides have one."""
        old, new = self.share("before"), self.share("after")
        if old is None or new is None:
            return None
        return new - old

    @property
    def on_both(self) -> bool:
        """Both sides were ruled on."""
        return all(self.truths.values())

    @property
    def random(self) -> bool:
        """The case was drawn at random for ruling."""
        return any(truth.random for side in self.truths.values() for truth, _ in side)

    @property
    def tied(self) -> bool:
        """The annotators split evenly on one of its outputs."""
        return any(truth.answer is None for side in self.truths.values() for truth, _ in side)

    @property
    def state(self) -> Literal["broken", "fixed"] | None:
        """Which way the rulings say that the case moved, if they say that it did."""
        if not self.value:
            return None
        return "broken" if self.value < 0 else "fixed"


class MeanScore(NamedTuple):
    """The change in a numeric judge's mean score."""

    before: float
    after: float
    change: Mean


class Attribution(NamedTuple):
    """What may not be the agent's doing."""

    changed: Mapping[str, Sequence[str]]
    """For `input` and `reference`, the cases in which it differs between the sides."""
    other_tasks: int
    """The compared cases with another reference, or with the input that another id had."""
    by_tasks: float
    """The sum of the values of the cases whose task may have changed."""
    by_judge: float
    """How much of the values' sum the judge's change on unchanged outputs accounts for."""


class Ruled(NamedTuple):
    """What the rulings say of one judge and evaluator."""

    alone: Mean | None = None
    """On the cases drawn at random and ruled on both sides."""
    corrected: Mean | None = None
    why_not: str | None = None
    """Why there is no corrected figure, as a clause."""
    changed_share: float = 1
    """The share of the compared cases that are no known zero."""
    among_changed: Mean | None = None
    """The corrected figure on those cases, before it is scaled to all of them."""


class SliceChange(NamedTuple):
    """The compared cases that share a value of a `--by` field."""

    field: str
    value: str
    cases: Sequence[str]
    before_rate: float
    after_rate: float
    judged: Mean
    """Its interval allows for how many slices were looked at."""
    rest: float | None
    """The difference over the field's other values."""
    stands_out: bool


@dataclass(frozen=True)
class Change:
    """One judge and evaluator."""

    earlier: Series | None
    later: Series | None
    """Either side may lack the evaluator."""
    pairs: Sequence[Pair]
    counts: Counter[CaseState]
    judged: Mean | None
    """None if no case was assessed on both sides, and so are the rates."""
    before_rate: float | None
    after_rate: float | None
    worst_values: Sequence[float]
    """Of each case with an unassessed side, with that side set against the new version."""
    lost_reruns: float
    """How far the values' sum would fall if each missing rerun went against the new version."""
    missing: Mapping[Side, tuple[int, int]]
    """Of the compared cases' judgments, how many are not assessed, and how many there should be."""
    judge_noise: float | None
    mean_score: MeanScore | None
    attribution: Attribution
    ruled: Ruled = Ruled()  # noqa: RUF009 - a tuple
    ruled_cases: Mapping[str, RuledCase] = field(default_factory=dict)
    slices: Sequence[SliceChange] = ()

    @property
    def series(self) -> Series:
        """Names the judge and evaluator."""
        series = self.later or self.earlier
        assert series is not None
        return series

    @property
    def score_only(self) -> MeanScore | None:
        """The change in the mean score, where there is no pass rule and so no other figure."""
        if self.series.pass_rule.by_score:
            return self.mean_score
        return None

    @property
    def leading(self) -> Mean | None:
        """The corrected figure where there is one, else the judge's."""
        return self.ruled.corrected or self.judged

    @property
    def verdict(self) -> Direction | None:
        """That of the leading figure."""
        return self.leading.verdict if self.leading else None

    @property
    def misled(self) -> bool:
        """The judge alone gives another verdict than the corrected figure."""
        return self.judged is not None and self.judged.verdict != self.verdict

    @property
    def worst_case(self) -> float | None:
        """The judge's difference, with each unassessed side set against the new version."""
        return self._with_worst_values(self.judged.mean if self.judged else 0)

    @property
    def gated_worst_case(self) -> float | None:
        """As `worst_case`, but of the leading figure, less missing reruns and unearned gains."""
        if self.leading is None or self.judged is None:
            return self.worst_case
        lost = self.lost_reruns / self.judged.n + sum(self.unearned)
        return self._with_worst_values(round(self.leading.mean - lost, 15))

    @property
    def unearned(self) -> tuple[float, float]:
        """The rise that is owed to changed tasks, and that owed to a judge that none corrected."""
        if self.judged is None:
            return 0.0, 0.0
        by_judge = self.attribution.by_judge
        if self.ruled.corrected:
            by_judge = 0.0
        n = self.judged.n
        return max(0.0, self.attribution.by_tasks) / n, max(0.0, by_judge) / n

    @property
    def is_unearned(self) -> bool:
        """It is better, and would not clearly be without those."""
        if self.leading is None or self.verdict != "better":
            return False
        return self.leading.interval[0] <= sum(self.unearned)

    @property
    def uncompared(self) -> tuple[int, int]:
        """How many cases could not be compared, and how many apply."""
        total = len(self.pairs) - self.counts["not_applicable"]
        return total - sum(pair.compared for pair in self.pairs), total

    @property
    def is_gated(self) -> bool:
        """It could have regressed, which a new evaluator or one that never applies cannot."""
        return self.earlier is not None and self.uncompared[1] > 0

    def _with_worst_values(self, difference: float) -> float | None:
        n = self.judged.n if self.judged else 0
        if self.series.pass_rule.by_score or not (n or self.worst_values):
            return None
        if not self.worst_values:
            return difference
        return (difference * n + sum(self.worst_values)) / (n + len(self.worst_values))


class SideRulingCounts(NamedTuple):
    """What became of the rulings."""

    rows: int
    unmatched: int
    outdated: int
    ties: int


@dataclass(frozen=True)
class Comparison:
    """Every judge and evaluator, worst first."""

    names: Mapping[Side, str]
    changes: Sequence[Change]
    rulings: SideRulingCounts | None

    @property
    def counts(self) -> Counter[CaseState]:
        """The cases in each state, once for each judge and evaluator."""
        return sum((change.counts for change in self.changes), Counter())

    @property
    def ruled_counts(self) -> Counter[str | None]:
        """Like `counts`, the cases that the rulings call broken and fixed."""
        return Counter(case.state for each in self.changes for case in each.ruled_cases.values())

    def truths_on(self, side: Side) -> list[Truth]:
        """Return the annotators' vote on each ruled output of one side."""
        cases = (case for change in self.changes for case in change.ruled_cases.values())
        return [truth for case in cases for truth, _ in case.truths[side]]

    @property
    def has_only_scores(self) -> bool:
        """No evaluator has a pass rule."""
        return all(change.series.pass_rule.by_score for change in self.changes)

    @property
    def tally_title(self) -> str:
        """What the figure of a case on one side is."""
        if self.has_only_scores:
            return "Score"
        if self.counts["scored"]:
            return "Passed or score"
        return "Passed"

    @property
    def slices(self) -> list[tuple[Change, SliceChange]]:
        """Every slice, with the judge and evaluator that it belongs to."""
        return [(change, each) for change in self.changes for each in change.slices]

    @property
    def gated(self) -> list[Change]:
        """Those that the gates are about."""
        return [change for change in self.changes if change.is_gated]


def worth_of(pairs: Sequence[Pair]) -> float:
    """Return how much each case counts for in an interval: under 1 where some repeat others."""
    return worth_of_each([pair.counts_as for pair in pairs])


def mean_over(pairs: Sequence[Pair], values: Sequence[float], z: float = Z95) -> Mean | None:
    """Return the mean of one value for each case, with an interval that counts repeats once."""
    return paired(values, z, worth_of(pairs))


def judged_over(pairs: Sequence[Pair], z: float = Z95) -> Mean | None:
    """Return the judge's difference over these compared cases."""
    return mean_over(pairs, [pair.value or 0.0 for pair in pairs], z)
