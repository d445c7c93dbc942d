"""The builder of every section's list of rows."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from evalarc_report.model import naming
from evalarc_report.model.base import Number
from evalarc_report.model.grid import Grid, Series, Target, Unit
from evalarc_report.model.judgment import DEFAULT_EVALUATOR
from evalarc_report.model.report import Report
from evalarc_report.model.rows import Beside, Filter, Group, Listing, ListRow, Remark, Scale, State
from evalarc_report.model.ruling import Ruling
from evalarc_report.rulings.scales import limit_of
from evalarc_report.sections import presenting


class Votes(NamedTuple):
    """The judgments that a row shows, under the names that `ListRow` gives them."""

    group: int
    votes: str
    cells: Sequence[int]


class ListBuilder:
    """Collects a list's rows, and stores each group and each state that they share only once."""

    def __init__(self, report: Report, grid: Grid) -> None:
        self.report, self.grid = report, grid
        self.rows: list[ListRow] = []
        self.groups: list[Group] = []
        self._group_numbers: dict[Hashable, int] = {}
        self._states: dict[State, int] = {}

    def add(
        self,
        target: Target | Unit,
        state: State,
        votes: Votes | None = None,
        notes: Sequence[Remark] = (),
        beside: Beside | None = None,
    ) -> None:
        """Add a row below the others. With no `votes`, it shows every run of its target."""
        if votes is None:
            assert isinstance(target, Target)
            votes = self.every_run(target)
        group, letters, cells = votes
        number = self._states.setdefault(state, len(self._states))
        self.rows.append(ListRow(target, group, number, letters, cells, notes, beside))

    def every_run(self, target: Target, grid: Grid | None = None) -> Votes:
        """Return all of a target's votes. `grid` is given for a target of another grid."""
        grid = grid or self.grid
        group, start, stop = (
            self.group_of(target, grid, target.series.runs),
            target.start,
            target.stop,
        )
        return Votes(group, grid.votes[start:stop], range(start, stop))

    def group_of(self, target: Target, grid: Grid, runs: tuple[str, ...]) -> int:
        """Return the number of the group of a target's judge and evaluator, in these runs."""
        return self.series_group(
            target.series, runs, limit_of(target.series.pass_rule, grid, target).threshold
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
        return {tag for state in self._states for tag in state.tags}

    def listing(self, section: str, filters: Sequence[Filter]) -> Listing:
        """Return the finished list."""
        return Listing(section, self.grid, filters, self.groups, list(self._states), self.rows)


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


def ruling_notes(rulings: Iterable[Ruling]) -> list[Remark]:
    """Describe each ruling on a row, with its note."""
    notes = []
    for ruling in rulings:
        kind = "Final ruling" if ruling.final else "Ruling"
        label = f"{kind} by {ruling.annotator}: {ruling.label}"
        if ruling.failure_class:
            label += f" ({ruling.failure_class})"
        notes.append(Remark(label, ruling.note))
    return notes
