"""The comparison's list: a row for each case of each judge and evaluator."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from evalarc_report.model import naming
from evalarc_report.model.base import Number
from evalarc_report.model.blocks import Link
from evalarc_report.model.grid import PASS, REJECT, VOTE_OF_STATUS, Grid, Series, Target
from evalarc_report.model.judgment import Side
from evalarc_report.model.report import Report
from evalarc_report.model.rows import (
    NO_OPTION,
    Beside,
    Filter,
    Group,
    Interned,
    Listing,
    ListRow,
    Menu,
    Remark,
    State,
)
from evalarc_report.sections import presenting
from evalarc_report.sections.comparison import wording
from evalarc_report.sections.comparison.pairing import cells_of, parts_of, votes_in
from evalarc_report.sections.comparison.types import (
    SIDES,
    STATES,
    CaseState,
    Change,
    Comparison,
    Pair,
    Tally,
)

_COLUMNS = ("Passed", "Rejected", "Not assessed")
_ALWAYS_OFFERED: tuple[CaseState, ...] = (
    "broken",
    "fixed",
    "unsteady",
    "unchanged",
    "added",
    "removed",
)
_TONES: dict[CaseState, str] = {"broken": "reject", "fixed": "pass", "unsteady": "flip"}
_RANKS = {state: rank for rank, state in enumerate(STATES)}
_JUDGES_DOING = (Remark(wording.JUDGES_DOING, None),)

_Voters: TypeAlias = tuple[Series, Number | None, tuple[str, ...]]
"""What a side's group depends on: the series, the case's threshold and the voters' names."""


def worst_first(comparison: Comparison) -> list[tuple[Change, Pair]]:
    """Broken cases first, and among the unsteady ones those that fell furthest."""
    found = [(change, pair) for change in comparison.changes for pair in change.pairs]
    found.sort(key=lambda item: (_RANKS[item[1].state], item[1].value or item[1].score_change))
    return found


def link_to(change: Change, pair: Pair) -> Link:
    """The link that opens the page at this case."""
    unit = (pair.before or pair.after)[0].unit
    return naming.row_link("comparison", unit, change.series.judge)


def telling_cell(grid: Grid, pair: Pair, side: Side) -> int | None:
    """The judgment that best shows the change: for a fall, a pass before and a reject after."""
    cells = cells_of(pair.targets(side))
    rose = (pair.value or 0) > 0
    wanted = PASS if (side == "after") == rose else REJECT
    return next((cell for cell in cells if grid.votes[cell] == wanted), next(iter(cells), None))


def listing(comparison: Comparison, report: Report) -> Listing:
    """Every case, with the old version on the left and the new one beside it."""
    before, after = (report.sides[side] for side in SIDES)
    titles = comparison.names["before"], comparison.names["after"]
    groups: Interned[_Voters, Group] = Interned(
        lambda key: presenting.series_group(key[0], key[2], key[1], report)
    )
    states: Interned[tuple[CaseState, Tally, Tally, bool], State] = Interned(lambda k: _state(*k))
    order, rows = worst_first(comparison), []
    for _, pair in order:
        judges_doing = pair.judges_doing
        state = states((pair.state, pair.old, pair.new, judges_doing))
        notes = _JUDGES_DOING if judges_doing else ()
        beside = None
        if pair.after:
            voters, votes, cells = _side(after, pair.after)
            beside = Beside(pair.after[0], groups(voters), votes, cells, titles)
        if pair.before:
            voters, votes, cells = _side(before, pair.before)
            rows.append(ListRow(pair.before[0], groups(voters), state, votes, cells, notes, beside))
        elif beside:
            rows.append(ListRow(beside.target.unit, beside.group, state, "", (), notes, beside))
    return Listing(
        "comparison",
        before,
        "case",
        list(_filters(comparison, states.values)),
        _COLUMNS,
        groups.values,
        states.values,
        rows,
        votes_title=" \u2192 ".join(titles),
        tally_title=comparison.tally_title,
        numbered_runs=True,
        menus=list(_menus(comparison, order)),
        beside_grid=after,
        sides=True,
    )


def _side(grid: Grid, targets: Sequence[Target]) -> tuple[_Voters, str, Sequence[int]]:
    """A case with several spans has a voter for each span in each run."""
    first = targets[0]
    series, threshold = first.series, presenting.threshold_of(first, grid)
    if len(targets) == 1:
        votes = grid.votes[first.start : first.stop]
        return (series, threshold, series.runs), votes, range(first.start, first.stop)
    parts = parts_of(grid, targets)
    if len(parts) == 1:
        return (series, threshold, series.runs), votes_in(grid, parts[0]), parts[0]
    placed = [
        (cell, f"{run}, part {number}")
        for number, cells in enumerate(parts, 1)
        for cell, run in zip(cells, series.runs, strict=True)
        if grid.votes[cell] != VOTE_OF_STATUS["missing"] or grid.cell_subjects[cell]
    ]
    cells = [cell for cell, _ in placed]
    names = tuple(name for _, name in placed)
    return (series, threshold, names), votes_in(grid, cells), cells


def _state(state: CaseState, old: Tally, new: Tally, judges_doing: bool) -> State:
    label, tags = wording.STATE_WORDS[state], [str(state)]
    tone = _TONES.get(state, "gap")
    if old.score is not None and new.score is not None:
        label, tone = "Same score", "none"
        if round(new.score - old.score, 12):
            label = "Score rose" if new.score > old.score else "Score fell"
    if state == "unchanged":
        tone = "pass" if new.share == 1 else "reject"
    if state not in ("added", "removed", "not_applicable"):
        tags.append("paired")
    if judges_doing:
        label, tone = f"{label}, same output", "flip"
        tags.append("judges_doing")
    counts = map(wording.tally_words, (old, new))
    return State(label, tone, " \u2192 ".join(counts), tuple(tags))


def _filters(comparison: Comparison, states: Sequence[State]) -> Iterator[Filter]:
    yield Filter("all", "All")
    counts = comparison.counts
    for state in dict.fromkeys((*_ALWAYS_OFFERED, *STATES)):
        if counts[state] or (state in _ALWAYS_OFFERED and not comparison.has_only_scores):
            yield Filter(state, wording.STATE_WORDS[state])
    if any("judges_doing" in state.tags for state in states):
        yield Filter("judges_doing", "The judge's doing")


def _menus(comparison: Comparison, order: Sequence[tuple[Change, Pair]]) -> Iterator[Menu]:
    fields: dict[str, dict[tuple[Series, str], str]] = {}
    for change in comparison.changes:
        for each in change.slices:
            own = fields.setdefault(each.field, {})
            own.update({(change.series, case_id): each.value for case_id in each.cases})
    for field, value_of in fields.items():
        places = {value: place for place, value in enumerate(dict.fromkeys(value_of.values()))}
        values = [value_of.get((change.series, pair.case_id)) for change, pair in order]
        chosen = [NO_OPTION if value is None else places[value] for value in values]
        yield Menu(f"by.{field}", field, {value: value for value in places}, chosen)
