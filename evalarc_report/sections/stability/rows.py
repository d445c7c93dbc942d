"""The stability section's list: what each target's state is called, and which come first."""

from functools import lru_cache, partial

from evalarc_report.model.report import Report
from evalarc_report.model.rows import ALL, Filter, Group, Listing, State
from evalarc_report.sections.listing import ListBuilder
from evalarc_report.sections.stability.saved import case_gates
from evalarc_report.sections.stability.types import Shift, Stability, TargetTally

_REMOVED = State("Removed since the baseline", "none", "", ("removed",))
SHIFT_WORDS = {
    "reversed": "Reversed",
    "newly_flipped": "Newly flipping",
    "settled": "Settled",
    "added": "Added",
}


def listing(
    stability: Stability, report: Report, section: str = "stability", most: int | None = None
) -> Listing:
    """List every target, worst first. With `most`, only so many, and no baseline's changes."""
    grid = report.judgments
    change = stability.change if most is None else None
    builder = ListBuilder(report, grid)
    order = _worst_first(stability)
    shifts, earlier = (change.shifts, change.earlier_votes) if change else ({}, {})
    if change and change.reversed:
        order.sort(key=lambda index: shifts.get(index) != "reversed")
    for index in order[:most]:
        state = _state(stability.tallies[index], shifts.get(index), earlier.get(index))
        builder.add(grid.targets[index], state)
    filters = [
        ALL,
        Filter("disagreement", "Gate disagreement"),
        Filter("incomplete", "Incomplete"),
        Filter("same_gate", "Same gate"),
    ]
    gloss = (
        "Each row (a target) is one answer, as one judge graded it. Incomplete: a run gave no "
        "verdict."
    )
    if stability.summary.gate_disagreements is None:
        filters = [ALL, Filter("incomplete", "Incomplete")]
    else:
        gloss += (
            " Gate disagreement: the verdict changed between runs. Same gate: every run gave the "
            "same verdict, which may be a reject."
        )
    for tag, label in ("once", "Judged once"), ("score_changed", "Score changed"):
        if tag in builder.tags():
            filters.append(Filter(tag, label))
    if change:
        filters += [Filter(*shift) for shift in (*SHIFT_WORDS.items(), ("removed", "Removed"))]
        # A removed target has a row with no votes, so that a search finds it.
        for name in change.removed:
            names = name.evaluator, name.judge
            group = builder.group(names, partial(Group, *names, (), (), "\n".join(names)))
            builder.add(name.unit, _REMOVED, (group, "", ()))
    gates = partial(case_gates, stability, report)
    return builder.listing(section, filters)._replace(
        tally_title="Assessed", case_gates=gates, gloss=gloss
    )


@lru_cache(maxsize=4096)
def _state(tally: TargetTally, shift: Shift | None, earlier_votes: str | None) -> State:
    tags: list[str] = [tally.state]
    if tally.state == "same_gate" and tally.expected == 1:
        tags = ["once"]
    if tally.flipped:
        tags += ["disagreement", "contested"]
    if tally.by_score and tally.varied:
        tags.append("score_changed")
    label = state_words(tally)
    if shift:
        tags.append(shift)
        before = f", was {earlier_votes}" if earlier_votes else ""
        label += f" ({SHIFT_WORDS[shift].lower()}{before})"
    count = f"{tally.assessed}/{tally.expected}"
    return State(label, _tone(tally, shift), count, tuple(sorted(set(tags))))


def _tone(tally: TargetTally, shift: Shift | None) -> str:
    if tally.flipped or shift == "reversed":
        return "flip"
    if tally.state == "scored":
        return "none"
    if tally.state != "same_gate":
        return "gap"
    if tally.always_rejected:
        return "reject"
    return "pass"


def state_words(tally: TargetTally) -> str:
    """Name a target's state. Always rejected is spelled out, so it never looks like success."""
    if tally.state == "not_applicable":
        return "Not applicable"
    if tally.state == "incomplete":
        if tally.flipped:
            return "Flipped, incomplete"
        return "Incomplete"
    if tally.flipped:
        return "Flipped"
    if tally.by_score and tally.varied:
        return "Score changed"
    if tally.by_score:
        once, always = "Scored once", "Same score"
    elif tally.by_label:
        once, always = "Judged once", "Always the same"
    elif tally.rejected:
        once, always = "Judged once: rejected", "Always rejected"
    else:
        once, always = "Judged once: passed", "Always passed"
    if tally.expected == 1:
        return once
    return always


def _worst_first(stability: Stability) -> list[int]:
    """Order the targets: flips, then incomplete, then score variation, then always rejected."""
    ranks = {tally: _rank(tally) for tally in set(stability.tallies)}
    places = {rank: place for place, rank in enumerate(sorted(set(ranks.values())))}
    place_of = {tally: places[rank] for tally, rank in ranks.items()}
    keys = list(map(place_of.__getitem__, stability.tallies))
    return sorted(range(len(keys)), key=keys.__getitem__)


def _rank(tally: TargetTally) -> tuple[int, float]:
    if tally.flipped:
        return 0, -tally.differing_pairs / tally.assessed**2
    if tally.state == "incomplete":
        return 1, tally.assessed / tally.expected
    if tally.varied:
        return 2, -tally.rejected
    if tally.always_rejected:
        return 3, 0
    return 4, tally.expected == 0
