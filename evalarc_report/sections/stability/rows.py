"""The stability section's list: a row a target."""

from collections.abc import Sequence
from functools import partial

from evalarc_report.model.base import Number
from evalarc_report.model.baseline import TargetName
from evalarc_report.model.grid import Series
from evalarc_report.model.report import Report
from evalarc_report.model.rows import Filter, Group, Interned, Listing, ListRow, State
from evalarc_report.sections import presenting
from evalarc_report.sections.stability.saved import case_gates
from evalarc_report.sections.stability.types import Shift, Stability, Tally
from evalarc_report.sections.stability.wording import SHIFT_WORDS, state_words, worst_first

_REMOVED = State("Removed since the baseline", "none", "", ("removed",))
_COLUMNS = ("Passed", "Rejected", "Not assessed")


def listing(stability: Stability, report: Report, section: str = "stability") -> Listing:
    """Every target, worst first."""
    grid = report.judgments
    groups: Interned[tuple[Series, Number | None], Group]
    groups = Interned(lambda key: presenting.series_group(key[0], key[0].runs, key[1], report))
    states: Interned[tuple[Tally, Shift | None, str | None], State] = Interned(
        lambda key: _target_state(*key)
    )
    shifts = stability.change.shifts if stability.change else {}
    earlier = stability.change.earlier_votes if stability.change else {}
    order = worst_first(stability)
    if stability.change and stability.change.reversed:
        order.sort(key=lambda index: shifts.get(index) != "reversed")
    rows = []
    for index in order:
        target = grid.targets[index]
        group = groups((target.series, presenting.threshold_of(target, grid)))
        state = states((stability.tallies[index], shifts.get(index), earlier.get(index)))
        votes, cells = grid.votes[target.start : target.stop], range(target.start, target.stop)
        rows.append(ListRow(target, group, state, votes, cells))
    removed = stability.change.removed if stability.change else ()
    gone, their_groups = _removed(removed, len(groups.values), len(states.values))
    filters = [
        Filter("all", "All"),
        Filter("disagreement", "Gate disagreement"),
        Filter("incomplete", "Incomplete"),
        Filter("same_gate", "Same gate"),
        *([Filter("once", "Judged once")] if any("once" in s.tags for s in states.values) else ()),
        *([Filter("scored", "No pass rule")] if stability.summary.scored_targets else ()),
        *(Filter(*shift) for shift in SHIFT_WORDS.items() if stability.change),
        *([Filter("removed", "Removed")] if stability.change else ()),
    ]
    return Listing(
        section,
        grid,
        "target",
        filters,
        _COLUMNS,
        [*groups.values, *their_groups],
        [*states.values, _REMOVED],
        rows + gone,
        tally_title="Assessed",
        numbered_runs=True,
        case_gates=partial(case_gates, stability, report),
    )


def _removed(
    names: Sequence[TargetName], first_group: int, state: int
) -> tuple[list[ListRow], list[Group]]:
    """Rows with no votes, so that a search finds them."""
    groups: Interned[tuple[str, str], Group]
    groups = Interned(lambda key: Group(key[0], key[1], (), (), "\n".join(key)))
    rows = []
    for name in names:
        unit = name.unit
        rows.append(
            ListRow(unit, first_group + groups((name.evaluator, name.judge)), state, "", ())
        )
    return rows, groups.values


def _target_state(tally: Tally, shift: Shift | None, earlier_votes: str | None) -> State:
    state = "once" if tally.state == "same_gate" and tally.expected == 1 else tally.state
    tags = {state, *(("disagreement", "contested") if tally.flipped else ()), shift}
    tone = "reject" if tally.always_rejected else "pass"
    if tally.state == "scored":
        tone = "none"
    elif tally.state != "same_gate":
        tone = "flip" if tally.flipped else "gap"
    label = state_words(tally)
    if shift:
        before = f", was {earlier_votes}" if earlier_votes else ""
        label += f" ({SHIFT_WORDS[shift].lower()}{before})"
        tone = "flip" if shift == "reversed" else tone
    count = f"{tally.assessed}/{tally.expected}"
    return State(label, tone, count, tuple(sorted(filter(None, tags))))
