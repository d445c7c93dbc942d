"""Every section's list of rows: its builder, and the summary's table of the worst ones."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

from evalarc_report.model import naming
from evalarc_report.model.base import Number
from evalarc_report.model.blocks import SUMMARY, Block, Paragraph, RowList, Span, Table, Text
from evalarc_report.model.grid import VOTE_OF_STATUS, Grid, Series, Target, Unit
from evalarc_report.model.judgment import DEFAULT_EVALUATOR
from evalarc_report.model.report import Report
from evalarc_report.model.rows import (
    NO_CELL,
    Beside,
    Filter,
    Group,
    Listing,
    ListRow,
    Remark,
    Scale,
    State,
)
from evalarc_report.model.ruling import Ruling
from evalarc_report.rulings.scales import limit_of
from evalarc_report.sections import presenting

_MOST_THAT_FIT = 2_500
"""No summary has room for more rows."""
_LEGEND = "Votes: P pass, R reject, m missing, s skipped, e error, u unassessed, n not applicable."


Votes: TypeAlias = tuple[int, str, Sequence[int]]
"""The judgments that a row shows: the `group`, `votes` and `cells` of a `ListRow`."""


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
        group = self.group_of(target, grid, target.series.runs)
        start, stop = target.start, target.stop
        return group, grid.votes[start:stop], range(start, stop)

    def group_of(self, target: Target, grid: Grid, runs: tuple[str, ...]) -> int:
        """Return the number of the group of a target's judge and evaluator, in these runs."""
        rule = target.series.pass_rule
        threshold = rule.threshold
        if threshold is None:
            threshold = limit_of(rule, grid, target).threshold
        return self.series_group(target.series, runs, threshold)

    def group(self, key: Hashable, make: Callable[[], Group]) -> int:
        """Return the number of the group with this key, and make the group if it is new."""
        if key not in self._group_numbers:
            self._group_numbers[key] = len(self.groups)
            self.groups.append(make())
        return self._group_numbers[key]

    def series_group(self, series: Series, runs: tuple[str, ...], threshold: Number | None) -> int:
        """Return the number of the group of one judge and evaluator, in these runs."""
        key = series, runs, threshold
        number = self._group_numbers.get(key)
        if number is None:
            number = self.group(key, partial(_series_group, series, runs, threshold, self.report))
        return number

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


def _rarest(votes: Sequence[str]) -> str:
    return min(votes, key=votes.count)


def commonest(votes: Sequence[str]) -> str:
    """Return the verdict of the majority. Votes that give none come last."""
    return max(votes, key=lambda vote: (vote not in VOTE_OF_STATUS.values(), votes.count(vote)))


class WorstRows(NamedTuple):
    """The rows of a list that the summary shows too."""

    heading: str
    total: int
    quoted: Callable[[Sequence[str]], str] = _rarest
    """Picks the one of a row's votes whose reason is shown."""
    sides: Sequence[str] = ()
    """In a list with two targets a row, the titles of their votes."""
    most: int = _MOST_THAT_FIT
    tally_title: str = ""
    """Adds a column of each row's tally."""


def row_list(make: Callable[..., Listing], worst: WorstRows, report: Report) -> Iterator[Block]:
    """Present a list. For the summary, `make(most=N)` gives only the first N of its worst rows."""
    if not worst.total:
        yield RowList(make)
        return
    yield RowList(make, partial(_worst_table, make, worst, report))
    yield Paragraph(Span(_LEGEND, "detail"), SUMMARY)


def _worst_table(make: Callable[..., Listing], worst: WorstRows, report: Report) -> Table:
    listing = make(most=min(worst.total, worst.most))
    grid, judges = listing.second_grid, any(group.judge for group in listing.groups)
    columns = presenting.TargetColumns(listing.section, grid, report.options, judges=judges)
    has_probes = any(row.beside and row.beside.name for row in listing.rows)

    def cells(row: ListRow) -> list[Text]:
        unit = row.target.unit if isinstance(row.target, Target) else row.target
        judge, state = listing.groups[row.group].judge, listing.states[row.state]
        found = columns.name_cells(unit, judge, linked=not has_probes)
        if has_probes and row.beside:
            found.append(Span(row.beside.name, "name"))
        found.append(presenting.votes_cell(listing.grid, row.cells, row.votes))
        if row.beside:
            found.append(presenting.votes_cell(grid, row.beside.cells, row.beside.votes))
        elif worst.sides:
            found.append("")
        if worst.tally_title:
            found.append(state.tally)
        shown = row.beside if worst.sides else row
        return [*found, state.label, *columns.text_cells(*_quoted(shown, grid, worst))]

    titles = [*columns.names, "Probe"] if has_probes else [*columns.names]
    titles += worst.sides or ["Votes"]
    if worst.tally_title:
        titles.append(worst.tally_title)
    titles += ["State", *columns.texts]
    rows = map(cells, listing.rows)
    return Table(worst.heading, titles, rows, worst.total, listing.noun, worst.heading)


def _quoted(
    side: ListRow | Beside | None, grid: Grid, worst: WorstRows
) -> tuple[Target | None, int | None]:
    """Return the output and the judgment that a row quotes. Of an agent's reruns, one run's."""
    if side is None or not isinstance(side.target, Target):
        return None, None
    votes = presenting.votes_shown(grid, side.cells, side.votes)
    cell = side.cells[votes.index(worst.quoted(votes))] if votes else NO_CELL
    if cell == NO_CELL:
        return side.target, None
    if grid.digest_at(cell) in (None, grid.digest_of(side.target)):
        return side.target, cell
    return side.target._replace(subject=grid.cell_subjects[cell]), cell
