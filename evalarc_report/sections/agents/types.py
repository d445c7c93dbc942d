"""What the Agents section finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from evalarc_report.model.grid import Series
from evalarc_report.model.ruling import Ruling
from evalarc_report.stats.paired import Direction, Mean

Measure: TypeAlias = Literal["pass_rate", "mean_score", "win_rate", "bradley_terry"]
Lean: TypeAlias = Literal["lenient", "harsh", "not_shown"]
Moved: TypeAlias = Literal["agent", "judge", "both", "not_shown"]


class Ranked(NamedTuple):
    """An agent's figure, and its place among the others. 1 is best."""

    figure: Mean
    rank: int | None = None
    rank_range: tuple[int, int] | None = None


class Standing(NamedTuple):
    """One agent, under one judge and evaluator."""

    agent: str
    judged: Ranked | None
    """None if the judge assessed none of the agent's cases."""
    unassessed: int = 0
    """The agent's cases that the judge gave no verdict on."""
    ruled: int = 0
    """The agent's assessed cases that have a ruling."""
    corrected: Ranked | None = None
    rulings_mean: float | None = None
    """The figure that the rulings alone give."""
    judge_excess: Mean | None = None
    """The judge's value less the rulings', on ruled cases that are a fair sample."""
    judge_leans: Lean | None = None

    @property
    def cases(self) -> int:
        """How many cases the agent has, with a verdict or without."""
        return self.unassessed + (self.judged.figure.n if self.judged else 0)

    @property
    def unassessed_share(self) -> float:
        """The share of its cases that have no verdict; 1 if it has no cases."""
        return self.unassessed / self.cases if self.judged else 1.0

    @property
    def is_misjudged(self) -> bool:
        """Whether the rulings show that the judge is too lenient or too harsh on it."""
        return self.judge_leans in ("lenient", "harsh")

    @property
    def by_labels(self) -> float | None:
        """The corrected figure, or else that of the rulings alone."""
        return self.corrected.figure.mean if self.corrected else self.rulings_mean


class Step(NamedTuple):
    """The change from one side of a comparison to the next."""

    before: Standing
    after: Standing
    judged: Mean | None
    corrected: Mean | None = None
    judge_shift: Mean | None = None
    """How much more lenient the judge became, against the rulings."""

    @property
    def leading(self) -> Mean | None:
        """The corrected change where there is one, else the judge's."""
        return self.corrected or self.judged

    @property
    def verdict(self) -> Direction | None:
        """That of the leading change."""
        return self.leading.verdict if self.leading else None

    @property
    def moved(self) -> Moved | None:
        """Whether the agent or the judge clearly moved. None where the rulings cannot tell."""
        if self.corrected is None or self.judge_shift is None:
            return None
        agent = self.corrected.verdict != "no_clear_change"
        if self.judge_shift.verdict == "no_clear_change":
            return "agent" if agent else "not_shown"
        return "both" if agent else "judge"


@dataclass(frozen=True)
class AgentRanking:
    """The agents under one judge and evaluator, best first."""

    series: Series
    measure: Measure
    standings: Sequence[Standing]
    paired: bool = True
    """False where some of the agents share too few cases to be compared case by case."""
    opponent: str | None = None
    """For a `win_rate`, the agent that is in every pair."""
    groups: int = 1
    """For `bradley_terry`, how many groups of agents never met one another."""
    unsampled: bool = False
    """Some agent has rulings enough for a correction, but they are not known to be random."""
    steps: Sequence[Step] = ()
    """In a comparison, from each side to the next."""
    is_trend: bool = False
    """The sides are unpaired samples in order, so they are not presented as rivals."""
    overall: Step | None = None
    """In a trend of three or more sides, from the first to the last."""

    @property
    def is_corrected(self) -> bool:
        """Whether the order is that of the corrected figures, which takes one for every agent."""
        return any(each.corrected and each.corrected.rank for each in self.standings)

    def leading(self, standing: Standing) -> Ranked | None:
        """Return the figure by which the agent is ranked."""
        return standing.corrected if self.is_corrected else standing.judged

    @property
    def could_be_best(self) -> list[Standing]:
        """The agents that no other clearly beats."""
        found = []
        for each in self.standings:
            ranked = self.leading(each)
            if ranked and ranked.rank_range and ranked.rank_range[0] == 1:
                found.append(each)
        return found

    @property
    def most_misjudged(self) -> Standing | None:
        """The agent about which the rulings most clearly contradict the judge."""
        found = (e for e in self.standings if e.is_misjudged and e.by_labels is not None)
        return max(found, key=_how_wrong, default=None)

    @property
    def is_contradicted(self) -> bool:
        """Whether the order rests on a figure of the judge's that the rulings contradict."""
        return not self.is_corrected and self.most_misjudged is not None


@dataclass(frozen=True)
class AgentRankings:
    """A ranking for each judge and evaluator."""

    rankings: Sequence[AgentRanking]
    values: Mapping[int, float]
    """For each assessed target, by its index in the grid: its pass share, score or win share."""
    rulings: Mapping[int, Sequence[Ruling]]
    """Likewise, the rulings that may be shown beside it."""


def _how_wrong(standing: Standing) -> tuple[int, bool, float]:
    """Return by how many ranks an agent is misplaced, whether it is put first, and the gap."""
    judged, corrected, excess = standing.judged, standing.corrected, standing.judge_excess
    places = 0
    if judged and judged.rank and corrected and corrected.rank:
        places = corrected.rank - judged.rank
    if standing.judge_leans == "harsh":
        places = -places
    return max(0, places), bool(judged and judged.rank == 1), abs(excess.mean) if excess else 0
