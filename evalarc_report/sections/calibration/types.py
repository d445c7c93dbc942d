"""The results of calibration, which asks whether a judge agrees with the owner's rulings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from pydantic import Field

from evalarc_report.formatting import counted
from evalarc_report.grid.verdicts import Answer
from evalarc_report.model.base import Frozen, Interval, Number, Value, Worded
from evalarc_report.model.doubt import Doubt
from evalarc_report.model.grid import Series, Unit
from evalarc_report.model.tier import RANK as RANK
from evalarc_report.model.tier import Tier
from evalarc_report.rulings.voting import Truth
from evalarc_report.sections.measures import Cost
from evalarc_report.stats.certainty import draws_for
from evalarc_report.stats.selective import Cut

Cell: TypeAlias = Literal["tp", "fp", "fn", "tn", "agree", "disagree", "missing", "tied"]
Shift: TypeAlias = Literal["fixed", "broken"]

CELL_WORDS: dict[Cell, str] = {
    "fp": "Passed, ruled reject",
    "fn": "Rejected, ruled pass",
    "disagree": "Another label than the ruling",
    "missing": "Ruled, not assessed",
    "tied": "Annotators tie",
    "tn": "Both reject",
    "tp": "Both pass",
    "agree": "Same label",
}
"""Worst first."""
WRONG: tuple[Cell, ...] = ("fp", "fn", "disagree")
_PASS_CELLS: dict[tuple[bool, bool], Cell] = {
    (True, True): "tp",
    (True, False): "fn",
    (False, True): "fp",
    (False, False): "tn",
}

PANEL = "panel"
"""The name under which a panel is calibrated."""
NEEDS_A_PERSON = "needs_person"
"""The tag of a row whose judge is not sure enough to decide it alone."""


class Scored(NamedTuple):
    """A judge's one verdict beside the ruling."""

    judge: str
    unit: Unit
    independent_case: str
    """The case under which it counts in an interval. See `Grid.independent_case`."""
    target: int | None
    """Index into `Grid.targets`; None for a panel, or where the judge has no such target."""
    truth: Truth
    answer: Answer | None
    """None if the judge did not assess it."""
    value: Value | None
    cell: Cell
    seat_target: int | None = None
    """For a panel, one seat's target, which has what was judged."""

    @property
    def accepted(self) -> bool | None:
        """The judge's answer, where that is pass or reject."""
        return self.answer if isinstance(self.answer, bool) else None


def cell_of(ruled: Answer | None, given: Answer | None) -> Cell:
    """Name the cell of the table that a ruling and a verdict fall in."""
    if ruled is None:
        return "tied"
    if given is None:
        return "missing"
    if isinstance(ruled, bool):
        return _PASS_CELLS[ruled, bool(given)]
    if ruled == given:
        return "agree"
    return "disagree"


class Supply(NamedTuple):
    """The cases that could still be ruled on."""

    unruled: int
    has_test_set: bool = False
    holdout: float | None = None
    """The share of new rulings that joins the test set by itself."""

    def to_rule(self, needed: int) -> int:
        """Return how many to rule on so that `needed` of them count, four times in five."""
        if self.holdout:
            return draws_for(needed, self.holdout)
        return needed

    def words(self, to_rule: int) -> str:
        """Write `5 more rulings`, with what it takes for them to count."""
        words = counted(to_rule, "more ruling")
        if self.holdout:
            words += ", of which only some will join the test set"
        elif self.has_test_set:
            words += " with the split test"
        return words

    def shortage(self, to_rule: int) -> str:
        """Return a sentence, without its full stop, if there are not that many answers left."""
        if to_rule <= self.unruled:
            return ""
        left = "Every judged answer already has a ruling"
        if self.unruled:
            some = counted(self.unruled, "judged answer has", "judged answers have")
            left = f"Only {some} no ruling yet"
        return f". {left}, so run the judge on more cases first"


class SweepPoint(Frozen):
    """Kappa if the pass rule had this threshold."""

    threshold: Number
    kappa: float | None


class CorrectedRate(Frozen):
    """The share that people would pass, estimated from a random sample of rulings."""

    judged: int
    judge_passed: int
    rulings: int
    pass_rate: float
    interval: Interval


class DecideAlone(Frozen):
    """The cases that a judge is sure enough of to decide alone. None where no cut passed."""

    max_error: float
    confidence_at_least: float | None = None
    ruled: int | None = None
    errors: int | None = None
    share: float | None = None
    """Of all the cases that the judge was given, ruled or not."""


class Alone(NamedTuple):
    """`DecideAlone`, with what the page draws and lists."""

    figures: DecideAlone
    cuts: Sequence[Cut]
    judged: int
    unsure: Sequence[int] = ()
    """Indexes into `Grid.targets` of those below the cut."""


class Score(Frozen):
    """A judge against the rulings. An undefined figure is None, with why in `undefined`.

    Where the verdict is a label, so is each figure that needs a pass.
    """

    n: int
    missing: int
    agreed: int
    tp: int | None = None
    fp: int | None = None
    fn: int | None = None
    tn: int | None = None
    table: dict[str, dict[str, int]] | None = None
    """Ruling to verdict to count, for labels and ratings."""
    true_pass_rate: float | None = None
    true_reject_rate: float | None = None
    kappa: float | None = None
    kappa_interval: Interval | None = None
    kappa_worst_case: float | None = None
    kappa_reweighted: float | None = None
    """With each verdict at its share of all cases, where the ruled ones are no fair sample."""
    not_blind: int = 0
    """The ruled targets whose ruling was made on the judge's own sheet."""
    score_kappa: float | None = None
    score_kappa_n: int = 0
    score_kappa_left_out: int = 0
    weighted_kappa: float | None = None
    mean_offset: float | None = None
    """The judge's rating less the annotators' median."""
    independent_rulings: int = 0
    """What `--min-labels` counts."""
    ties: int = 0
    kappa_with_ties: float | None = None
    contested: int = 0
    kappa_uncontested: float | None = None
    kappa_against_annotators: float | None = None
    tier: Tier = "undetermined"
    tier_confirmed: bool = False
    blocked_confirmed: bool = False
    """The whole interval is below the bar to ship, and so is any reweighted kappa."""
    worst_case_tier: Tier = "undetermined"
    confirmed_tier: Tier = "undetermined"
    """The highest tier whose bar the interval's lower end clears."""
    decision: Tier = "undetermined"
    """The tier that counts, once missing judgments and doubts are allowed for."""
    rulings_to_confirm: int | None = None
    """Enough four times in five. With a test set, it allows for those that would not join it."""
    rulings_to_confirm_ships: int | None = None
    """The same for the lower bar, where the tier is `unsupervised` and neither is confirmed."""
    unruled: int = 0
    """The assessed targets that have no ruling yet."""
    kappa_by_run: dict[str, float | None] = Field(default_factory=dict)
    runs_straddle_bar: bool = False
    kappa_by_majority: dict[str, float | None] = Field(default_factory=dict)
    """By the number of runs that vote."""
    undefined: dict[str, Worded] = Field(default_factory=dict)
    threshold_sweep: list[SweepPoint] = Field(default_factory=list)
    corrected_pass_rate: CorrectedRate | None = None
    cost: Cost | None = None
    decide_alone: DecideAlone | None = None
    """None for a judge that has no confidence."""
    dev: "Score | None" = None
    """Under a holdout the figures above are the test set's, and these are the other set's."""

    @property
    def allowed(self) -> Tier:
        """The tier that holds whatever the missing judgments would have been."""
        if self.tier != "blocked" and self.worst_case_tier == "blocked":
            return "undetermined"
        return self.worst_case_tier


class KappaChange(Frozen):
    """One judge's verdicts against another's, on the ruled targets that both assessed."""

    n: int
    fixed: int
    broken: int
    kappa: float | None
    baseline_kappa: float | None
    difference: float | None
    difference_interval: Interval | None
    difference_worst_case: float | None = None
    """With each target that only the baseline assessed counted as wrong today."""
    left_out: int = 0
    """Ruled and assessed today, with no verdict in the baseline that can be compared."""


class JudgeChange(KappaChange):
    """A judge against the baseline's."""

    baseline_judge: str
    by_evaluator: dict[str, KappaChange]
    dev: KappaChange | None = None


class JudgeScore(Score):
    """A judge over all its evaluators. `tier` is of the pooled kappa; `decision` is the lowest."""

    model: str | None
    version: str | None
    verdict: str
    """Which verdict was scored: a run's id, `majority` or `panel`."""
    by_evaluator: dict[str, Score]
    baseline: JudgeChange | None


class Ranking(Frozen):
    """The judge with the highest kappa against the next, on the targets that both assessed."""

    best: str | None
    """The first, but only if the interval excludes 0 and its evidence is in no doubt."""
    first: str
    second: str
    n: int
    difference: float
    difference_interval: Interval


class Annotators(Frozen):
    """The annotators against each other, on the units that two or more ruled on."""

    n: int
    kappa: float | None
    split: int
    """The units on which they do not all agree."""


class AnnotatorAgreement(Frozen):
    """One annotator against the others."""

    ruled: int
    shared: int
    """Those of `ruled` that someone else ruled on too."""
    comparisons: int
    """One for each other annotator on each shared unit."""
    agreed: int
    """The comparisons in which both gave the same answer."""
    kappa: float | None
    stands_out: bool
    """Their kappa is below the bar, and they differ from the rest more than chance explains."""


class RulingCounts(Frozen):
    """What became of the rulings."""

    rows: int
    ruled_units: int
    annotators: list[str]
    annotator_alpha: float | None
    annotator_kappa: float | None
    annotator_kappa_n: int
    annotators_by_evaluator: dict[str, Annotators]
    by_annotator: dict[str, AnnotatorAgreement]
    ties: int
    outdated: int
    unmatched: int
    unmatched_cases: list[str]
    unruled_evaluators: list[str]
    """Judged but never ruled on, so that no decision covers them."""


class Hold(NamedTuple):
    """A doubt about the rulings, with the highest tier that it leaves."""

    doubt: Doubt
    ceiling: Tier = "undetermined"


@dataclass(frozen=True, eq=False)
class Calibration:
    """The calibration section."""

    judges: Mapping[str, JudgeScore]
    deciding: Sequence[str]
    """The judges that `--require` applies to: the panel alone, where one is calibrated."""
    rulings: RulingCounts
    scored: Sequence[Scored]
    """Those that may be shown one by one. None is tied, in a prompt or in the test set."""
    shifts: Mapping[int, Shift]
    """Against a baseline, by index into `scored`."""
    tied: Sequence[Scored]
    in_prompt: Sequence[Scored]
    held_out: Sequence[Scored]
    """The test set's, ties included. The page and the summary show only their totals."""
    test_cases: frozenset[str]
    has_holdout: bool
    holds: Mapping[str, Sequence[Hold]]
    """By judge, what keeps a decision below the tier of its figures."""
    ranking: Ranking | None
    judges_behind: tuple[str, ...]
    """Those whose evidence the decision rests on: the deciding ones, and a panel's seats."""
    alone: Mapping[Series, Alone] = field(default_factory=dict)
    decided_by: Mapping[int, str] = field(default_factory=dict)
    """By index into `Grid.targets`, the dearer judge to which `--escalate` passed it."""

    def best_first(self) -> list[str]:
        """List the judges as they are shown: a panel, then by decision, and then by kappa."""

        def place(name: str) -> tuple[bool, int, float]:
            judge = self.judges[name]
            kappa = -1 if judge.kappa is None else judge.kappa
            return judge.verdict != PANEL, -RANK[judge.decision], -kappa

        return sorted(self.judges, key=place)

    def is_doubted(self, judge: str, evaluator: str) -> bool:
        """Return whether a doubt that was not accepted bears on these rulings or verdicts."""
        return any(hold.doubt.evaluator in (None, evaluator) for hold in self.holds[judge])
