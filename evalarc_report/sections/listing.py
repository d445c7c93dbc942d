"""The builder of every section's list of rows."""

from collections.abc import Callable, Hashable, Sequence
from typing import Generic, NamedTuple, TypeVar

from evalarc_report.model import naming
from evalarc_report.model.base import Number
from evalarc_report.model.grid import Grid, Series, Target, Unit
from evalarc_report.model.judgment import DEFAULT_EVALUATOR
from evalarc_report.model.report import Report
from evalarc_report.model.rows import (
    Beside,
    Filter,
    Group,
    Listing,
    ListRow,
    Remark,
    Scale,
    State,
)
from evalarc_report.rulings.scales import limit_of
from evalarc_report.sections import presenting

K = TypeVar("K", bound=Hashable)


class Votes(NamedTuple):
    """The judgments that a row shows, under the names that `ListRow` gives them."""

    group: int
    votes: str
    cells: Sequence[int]


class ListBuilder(Generic[K]):
    """Collects a list's rows, and stores each group and each state that they share only once.

    A row's state is given as a key, which `describe` turns into words when it first occurs.
    """

    def __init__(self, report: Report, grid: Grid, describe: Callable[[K], State]) -> None:
        self.report, self.grid, self._describe = report, grid, describe
        self.rows: list[ListRow] = []
        self.groups: list[Group] = []
        self.states: list[State] = []
        self._group_numbers: dict[Hashable, int] = {}
        self._state_numbers: dict[K, int] = {}

    def add(
        self,
        target: Target | Unit,
        key: K,
        votes: Votes,
        notes: Sequence[Remark] = (),
        beside: Beside | None = None,
    ) -> None:
        """Add a row, below those that are there."""
        state = self._state_numbers.get(key)
        if state is None:
            state = self._state_numbers[key] = len(self.states)
            self.states.append(self._describe(key))
        group, letters, cells = votes
        self.rows.append(ListRow(target, group, state, letters, cells, notes, beside))

    def every_run(self, target: Target, grid: Grid | None = None) -> Votes:
        """Return all of a target's votes. `grid` is given for a target of another grid."""
        grid = grid or self.grid
        threshold = limit_of(target.series, grid, target).threshold
        group = self.series_group(target.series, target.series.runs, threshold)
        return Votes(
            group, grid.votes[target.start : target.stop], range(target.start, target.stop)
        )

    def group(self, key: Hashable, make: Callable[[], Group]) -> int:
        """Return the number of the group with this key, and make the group if it is new."""
        if key not in self._group_numbers:
            self._group_numbers[key] = len(self.groups)
            self.groups.append(make())
        return self._group_numbers[key]

    def series_group(self, series: Series, runs: tuple[str, ...], threshold: Number | None) -> int:
        """Return the number of the group of one judge and evaluator, in these runs."""
        key = series, runs, threshold
        return self.group(key, lambda: _series_group(series, runs, threshold, self.report))

    def tags(self) -> set[str]:
        """Return the tags that any row has."""
        return {tag for state in self.states for tag in state.tags}

    def listing(self, section: str, filters: Sequence[Filter]) -> Listing:
        """Return the finished list."""
        return Listing(section, self.grid, filters, self.groups, self.states, self.rows)


def searchable(evaluator: str, series: Sequence[Series]) -> str:
    """Return the imported names by which a search finds a group's rows."""
    names = [name for each in series for name in each.identity[:3]]
    names += [each.judge for each in series if each.identity.name or each.identity.model]
    if evaluator != DEFAULT_EVALUATOR:
        names.insert(0, evaluator)
    return "\n".join(filter(None, names))


def _series_group(
    series: Series, runs: Sequence[str], threshold: Number | None, report: Report
) -> Group:
    scale = None
    if series.pass_rule.amounts and series.span is not None:
        ends = [end for end in (*series.span, threshold) if end is not None]
        scale = Scale(min(ends), max(ends), threshold)
    rating = presenting.rating_of(series, report)
    if series.pass_rule.threshold is None and threshold is not None:
        rating = {**rating, "threshold_of_this_target": threshold}
    model = " · ".join(filter(None, (series.identity.name, naming.judge_words(series.identity))))
    return Group(
        series.evaluator,
        series.judge,
        runs,
        [model] * len(runs),
        searchable(series.evaluator, [series]),
        scale,
        presenting.revision_of(series, report),
        rating,
        labels=series.labels if series.pass_rule.by_label else (),
    )
