"""Find the agent about which the labels most clearly contradict the judge."""

from collections.abc import Sequence
from typing import NamedTuple

from evalarc_report.sections.agents.types import AgentRanking, Standing


class Leaning(NamedTuple):
    """An agent on which the judge is too lenient or too harsh."""

    ranking: AgentRanking
    standing: Standing
    judged: float
    by_labels: float
    others: int
    """The ranking's other agents on which the judge leans."""


def worst(rankings: Sequence[AgentRanking]) -> list[Leaning]:
    """Return the worst lean of each ranking that has one, uncorrected rankings first."""
    found = []
    for ranking in sorted(rankings, key=lambda each: each.is_corrected):
        leaning = [each for each in ranking.standings if each.judge_leans in ("lenient", "harsh")]
        if not leaning:
            continue
        own = max(leaning, key=_how_wrong)
        theirs = own.corrected.figure.mean if own.corrected else own.rulings_mean
        if own.judged is not None and theirs is not None:
            found.append(Leaning(ranking, own, own.judged.figure.mean, theirs, len(leaning) - 1))
    return found


def upsetting(rankings: Sequence[AgentRanking]) -> bool:
    """Return whether some ranking rests on a figure that the labels contradict."""
    return any(not each.ranking.is_corrected for each in worst(rankings))


def _how_wrong(standing: Standing) -> tuple[int, bool, float]:
    """Return by how many ranks an agent is misplaced, whether it is put first, and the gap."""
    judged, corrected, excess = standing.judged, standing.corrected, standing.judge_excess
    places = 0
    if judged and judged.rank and corrected and corrected.rank:
        places = corrected.rank - judged.rank
    if standing.judge_leans == "harsh":
        places = -places
    return max(0, places), bool(judged and judged.rank == 1), abs(excess.mean) if excess else 0
