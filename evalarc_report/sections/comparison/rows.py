"""The comparison's list: a row for each case of each judge and evaluator."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from evalarc_report.evidence.copies import cells_of
from evalarc_report.grid.verdicts import SILENT
from evalarc_report.model.grid import PASS, REJECT, Grid, Series, Target
from evalarc_report.model.judgment import Side
from evalarc_report.model.report import Report
from evalarc_report.model.rows import ALL, Beside, Filter, Listing, Menu, Remark, State
from evalarc_report.sections.comparison import wording
from evalarc_report.sections.comparison.pairing import parts_of, votes_in
from evalarc_report.sections.comparison.types import (
    SIDES,
    STATES,
    CaseState,
    Change,
    Comparison,
    Pair,
    SideTally,
)
from evalarc_report.sections.listing import ListBuilder, Votes

_ALWAYS_OFFERED: tuple[CaseState, ...]
_ALWAYS_OFFERED = "broken", "fixed", "unsteady", "unchanged", "added", "removed"
_RANKS = {state: rank for rank, state in enumerate(STATES)}
_JUDGES_DOING = (Remark(wording.JUDGES_DOING, None),)


def worst_first(comparison: Comparison) -> list[tuple[Change, Pair]]:
    """Order the cases: the broken first, and within a state those that fell furthest."""
    found = [(change, pair) for change in comparison.changes for pair in change.pairs]
    found.sort(key=lambda item: (_RANKS[item[1].state], item[1].value or item[1].score_change))
    return found


def telling_cell(grid: Grid, pair: Pair, side: Side) -> int | None:
    """Pick the judgment that best shows the change: for a fall, a pass, and then a reject."""
    cells = cells_of(pair.targets(side))
    rose = (pair.value or 0) > 0
    wanted = PASS if (side == "after") == rose else REJECT
    return next((cell for cell in cells if grid.votes[cell] == wanted), next(iter(cells), None))


def listing(comparison: Comparison, report: Report) -> Listing:
    """List every case, with the old version on the left and the new one beside it."""
    before, after = (report.sides[side] for side in SIDES)
    titles = comparison.names["before"], comparison.names["after"]
    builder = ListBuilder(report, before)
    order = worst_first(comparison)
    for _, pair in order:
        state = _state(pair.state, pair.old, pair.new, pair.judges_doing)
        notes = _JUDGES_DOING if pair.judges_doing else ()
        beside = None
        if pair.after:
            beside = Beside(pair.after[0], *_votes(pair.after, after, builder), titles)
        if pair.before:
            builder.add(pair.before[0], state, _votes(pair.before, before, builder), notes, beside)
        elif beside:
            builder.add(beside.target.unit, state, Votes(beside.group, "", ()), notes, beside)
    return builder.listing("comparison", list(_filters(comparison, builder.tags())))._replace(
        noun="case",
        votes_title=" \u2192 ".join(titles),
        tally_title=comparison.tally_title,
        menus=list(_menus(comparison, order)),
        beside_grid=after,
        sides=True,
    )


def _votes(targets: Sequence[Target], grid: Grid, builder: ListBuilder) -> Votes:
    """Return one side's votes. A case with several spans has a vote for each span in each run."""
    if len(targets) == 1:
        return builder.every_run(targets[0], grid)
    series, parts = targets[0].series, parts_of(grid, targets)
    cells, names = parts[0], series.runs
    if len(parts) > 1:
        placed = {}
        for number, part in enumerate(parts, 1):
            for cell, run in zip(part, series.runs, strict=True):
                if grid.votes[cell] != SILENT or grid.cell_subjects[cell]:
                    placed[cell] = f"{run}, part {number}"
        cells, names = list(placed), tuple(placed.values())
    return Votes(builder.group_of(targets[0], grid, names), votes_in(grid, cells), cells)


@lru_cache(maxsize=4096)
def _state(state: CaseState, old: SideTally, new: SideTally, judges_doing: bool) -> State:
    label, tone, tags = STATES[state].words, STATES[state].tone or "gap", [str(state)]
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


def _filters(comparison: Comparison, tags: set[str]) -> Iterator[Filter]:
    yield ALL
    counts = comparison.counts
    for state in dict.fromkeys((*_ALWAYS_OFFERED, *STATES)):
        if counts[state] or (state in _ALWAYS_OFFERED and not comparison.has_only_scores):
            yield Filter(state, STATES[state].words)
    if "judges_doing" in tags:
        yield Filter("judges_doing", "The judge's doing")


def _menus(comparison: Comparison, order: Sequence[tuple[Change, Pair]]) -> Iterator[Menu]:
    fields: dict[str, dict[tuple[Series, str], str]] = {}
    for change in comparison.changes:
        for each in change.slices:
            own = fields.setdefault(each.field, {})
            own.update({(change.series, case_id): each.value for case_id in each.cases})
    for field, value_of in fields.items():
        values = [value_of.get((change.series, pair.case_id)) for change, pair in order]
        yield Menu.of(f"by.{field}", field, value_of.values(), values)
