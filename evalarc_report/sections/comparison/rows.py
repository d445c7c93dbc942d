"""A comparison's list of cases: one row for each case of each judge and evaluator."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

from evalarc_report.evidence.copies import cells_of
from evalarc_report.grid.verdicts import SILENT
from evalarc_report.model.blocks import (
    Table,
    Text,
)
from evalarc_report.model.grid import PASS, REJECT, Grid, Series, Target
from evalarc_report.model.judgment import Side
from evalarc_report.model.report import Report
from evalarc_report.model.rows import ALL, Beside, Filter, Listing, Menu, Remark, State
from evalarc_report.sections import presenting
from evalarc_report.sections.comparison import wording
from evalarc_report.sections.comparison.pairing import parts_of, votes_in
from evalarc_report.sections.comparison.types import (
    SIDES,
    STATES,
    CaseState,
    Change,
    Comparison,
    Pair,
    RuledCase,
    SideTally,
)
from evalarc_report.sections.listing import ListBuilder, Votes, ruling_notes

_MOST_WORST = 50
_ALWAYS_OFFERED: tuple[CaseState, ...]
_ALWAYS_OFFERED = "broken", "fixed", "unsteady", "unchanged", "added", "removed"
_RANKS = {state: rank for rank, state in enumerate(STATES)}
_RULED = {
    "ruled_broken": "Labelled broken",
    "ruled_fixed": "Labelled fixed",
    "ruled_unchanged": "Labelled unchanged",
    "ruled_one_side": "Labelled on one side",
    "tied": "Labels tie",
}
_JUDGES_DOING = (Remark(wording.JUDGES_DOING, None),)


def worst(comparison: Comparison, report: Report) -> Table | None:
    """Make the summary's table of the cases that fell or went missing."""
    total = sum(_fell(change, pair) for change in comparison.changes for pair in change.pairs)
    if not total:
        return None
    after = report.sides["after"]
    columns = presenting.TargetColumns("comparison", after, report.options)

    def lines() -> Iterator[list[Text]]:
        fallen = (each for each in _worst_first(comparison) if _fell(*each))
        for change, pair in islice(fallen, _MOST_WORST):
            state = STATES[pair.state].words
            if pair.score_change:
                state = "Score fell"
            if pair.judges_doing:
                state += ", though the answer is the same"
            if ruled := _ruled_tag(change.ruled_cases.get(pair.case_id)):
                state = _with_ruling(state, ruled)
            yield [
                *columns.name_cells((pair.before or pair.after)[0].unit, change.series.judge),
                state,
                *map(wording.tally_words, (pair.old, pair.new)),
                *columns.text_cells(*_shown(after, pair)),
            ]

    passed = [f"{comparison.names[side]}: {comparison.tally_title.lower()}" for side in SIDES]
    titles = [*columns.names, "Change", *passed, *columns.texts]
    return Table(
        "Cases that fell", titles, lines(), total, "case", "Cases that fell or went missing"
    )


def _fell(change: Change, pair: Pair) -> bool:
    missing = pair.state in ("incomplete", "removed")
    return missing or (pair.value or pair.score_change) < 0 or _ruled_broken(change, pair)


def _ruled_broken(change: Change, pair: Pair) -> bool:
    ruled = change.ruled_cases.get(pair.case_id)
    return ruled is not None and ruled.state == "broken"


def _shown(after: Grid, pair: Pair) -> tuple[Target | None, int | None]:
    """Return the new side's output and reason, both of one run."""
    cell = telling_cell(after, pair, "after")
    if cell is None:
        return None, None
    return pair.after[0]._replace(subject=after.cell_subjects[cell] or pair.after[0].subject), cell


def _worst_first(comparison: Comparison) -> list[tuple[Change, Pair]]:
    """Order the cases: those ruled broken, those that the judge saw fall, and then the rest."""

    def rank(item: tuple[Change, Pair]) -> tuple[bool, bool, int, float]:
        change, pair = item
        moved = pair.value or pair.score_change
        return not _ruled_broken(change, pair), moved >= 0, _RANKS[pair.state], moved

    found = [(change, pair) for change in comparison.changes for pair in change.pairs]
    found.sort(key=rank)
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
    order = _worst_first(comparison)
    for change, pair in order:
        state = _state(pair.state, pair.old, pair.new, pair.judges_doing, pair.known_zero)
        notes: Sequence[Remark] = _JUDGES_DOING if pair.judges_doing else ()
        if ruled := change.ruled_cases.get(pair.case_id):
            state, notes = _ruled_state(state, ruled), [*notes, *_ruling_notes(ruled, comparison)]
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
def _state(
    state: CaseState, old: SideTally, new: SideTally, judges_doing: bool, known_zero: bool
) -> State:
    label, tone, tags = STATES[state].words, STATES[state].tone or "gap", [str(state)]
    if old.score is not None and new.score is not None:
        label, tone = "Same score", "none"
        if round(new.score - old.score, 12):
            label = "Score rose" if new.score > old.score else "Score fell"
    if state == "unchanged":
        tone = "pass" if new.share == 1 else "reject"
    if state not in ("added", "removed", "not_applicable"):
        tags.append("paired")
    if known_zero:
        tags.append("same_output")
    if judges_doing:
        label, tone = f"{label}, same output", "flip"
        tags.append("judges_doing")
    counts = map(wording.tally_words, (old, new))
    return State(label, tone, " \u2192 ".join(counts), tuple(tags))


def _ruled_tag(ruled: RuledCase | None) -> str | None:
    """Return the key of `_RULED` that fits a case; None if it has no ruling."""
    if ruled is None:
        return None
    if ruled.tied:
        return "tied"
    if ruled.state:
        return f"ruled_{ruled.state}"
    return "ruled_unchanged" if ruled.on_both else "ruled_one_side"


def _with_ruling(judges_words: str, tag: str) -> str:
    return f"{_RULED[tag]} (judge: {judges_words.lower()})"


def _ruled_state(state: State, ruled: RuledCase) -> State:
    """Put the rulings' word before the judge's, and give the row their colour."""
    tag = _ruled_tag(ruled)
    assert tag is not None
    tone = STATES[ruled.state].tone if ruled.state else state.tone
    return State(_with_ruling(state.label, tag), tone, state.tally, (*state.tags, tag))


def _ruling_notes(ruled: RuledCase, comparison: Comparison) -> Iterator[Remark]:
    for side in SIDES:
        for note in ruling_notes(r for truth, _ in ruled.truths[side] for r in truth.rulings):
            yield note._replace(label=f"{comparison.names[side]} \u00b7 {note.label}")


def _filters(comparison: Comparison, tags: set[str]) -> Iterator[Filter]:
    yield ALL
    yield from (Filter(tag, words) for tag, words in _RULED.items() if tag in tags)
    counts = comparison.counts
    for state in dict.fromkeys((*_ALWAYS_OFFERED, *STATES)):
        if counts[state] or (state in _ALWAYS_OFFERED and not comparison.has_only_scores):
            yield Filter(state, STATES[state].words)
    if "judges_doing" in tags:
        yield Filter("judges_doing", "Same answer, new verdict")


def _menus(comparison: Comparison, order: Sequence[tuple[Change, Pair]]) -> Iterator[Menu]:
    fields: dict[str, dict[tuple[Series, str], str]] = {}
    for change in comparison.changes:
        for each in change.slices:
            own = fields.setdefault(each.field, {})
            own.update({(change.series, case_id): each.value for case_id in each.cases})
    for field, value_of in fields.items():
        values = [value_of.get((change.series, pair.case_id)) for change, pair in order]
        yield Menu.of(f"by.{field}", field, value_of.values(), values)
