"""The results of the search for a better way to use a judge's saved verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from evalarc_report.model.base import Interval
from evalarc_report.model.grid import Series

Kind: TypeAlias = Literal["threshold", "majority", "panel", "escalate"]


class Remedy(NamedTuple):
    """One way to use the saved verdicts differently."""

    kind: Kind
    action: str
    """What to do, as a clause that starts with a verb."""
    flags: Sequence[str]
    """The arguments that apply it to a report, unquoted."""
    calls: float
    """How many calls one verdict takes, on average."""
    usd_per_1000: float | None


class Option(NamedTuple):
    """A remedy with its kappa on rulings that did not choose it."""

    remedy: Remedy
    kappa: float
    kappa_interval: Interval
    n: int
    missing: int
    """Ruled targets on which it gives no verdict, which its kappa leaves out."""


class Tried(NamedTuple):
    """What was tried for one judge on one evaluator."""

    calls: int
    usd_per_1000: float | None
    """Like `calls`, for the judge as it is."""
    options: Sequence[Option]
    best: Option | None
    """Clearly better than the judge as it is, on evidence that no doubt bears on."""
    doubted: bool
    keeps_threshold: bool
    """Other thresholds were tried, and today's did best."""


@dataclass(frozen=True, eq=False)
class Improvements:
    """The improvements section."""

    tried: Mapping[Series, Tried]
    """The judges with the highest kappa first."""
    left_out: int
    """The judges on evaluators for which nothing was tried, because there are too many."""

    def best_for(self, judge: str, evaluator: str) -> Option | None:
        """Return the option that clearly helps one judge on one evaluator, if any does."""
        for series, tried in self.tried.items():
            if (series.judge, series.evaluator) == (judge, evaluator):
                return tried.best
        return None
