"""A comparison's list of cases: one row for each case of each judge and evaluator."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from evalarc_report.grid.verdicts import SILENT
from evalarc_report.model.grid import REJECT, Grid, Series, Target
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
    RuledCase,
    SideTally,
)
from evalarc_report.sections.listing import ListBuilder, Votes, WorstRows, ruling_notes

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


def worst(comparison: Comparison) -> WorstRows:
    """Describe the summary's table of the cases that fell or went missing."""
    total = sum(_fell(change, pair) for change in comparison.changes for pair in change.pairs)
    sides = list(comparison.names.values())
    return WorstRows("Cases that fell or went missing", total, _a_reject, sides, _MOST_WORST)


def _a_reject(votes: Sequence[str]) -> str:
    return REJECT if REJECT in votes else votes[0]


def _fell(change: Change, pair: Pair) -> bool:
    missing = pair.state in ("incomplete", "removed")
    return missing or (pair.value or pair.score_change) < 0 or _ruled_broken(change, pair)


def _ruled_broken(change: Change, pair: Pair) -> bool:
    ruled = change.ruled_cases.get(pair.case_id)
    return ruled is not None and ruled.state == "broken"


def _worst_first(comparison: Comparison) -> list[tuple[Change, Pair]]:
    """Order the cases: those ruled broken, those that the judge saw fall, and then the rest."""

    def rank(item: tuple[Change, Pair]) -> tuple[bool, bool, int, float]:
        change, pair = item
        moved = pair.value or pair.score_change
        return not _ruled_broken(change, pair), moved >= 0, _RANKS[pair.state], moved

    found = [(change, pair) for change in comparison.changes for pair in change.pairs]
    found.sort(key=rank)
    return found


def listing(comparison: Comparison, report: Report, most: int | None = None) -> Listing:
    """List every case with the old version on the left; with `most`, so many of those that fell."""
    before, after = (report.sides[side] for side in SIDES)
    titles = comparison.names["before"], comparison.names["after"]
    builder = ListBuilder(report, before)
    order = _worst_first(comparison)
    if most is not None:
        order = [each for each in order if _fell(*each)][:most]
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
            builder.add(beside.target.unit, state, (beside.group, "", ()), notes, beside)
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
    return builder.group_of(targets[0], grid, names), votes_in(grid, cells), cells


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


def _ruled_state(state: State, ruled: RuledCase) -> State:
    """Put the rulings' word before the judge's, and give the row their colour."""
    if ruled.tied:
        tag = "tied"
    elif ruled.state:
        tag = f"ruled_{ruled.state}"
    elif ruled.on_both:
        tag = "ruled_unchanged"
    else:
        tag = "ruled_one_side"
    label = f"{_RULED[tag]} (judge: {state.label.lower()})"
    tone = STATES[ruled.state].tone if ruled.state else state.tone
    return State(label, tone, state.tally, (*state.tags, tag))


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
