"""The probes section's list: each probed target beside its original."""

from evalarc_report.grid.probes import SWAPS
from evalarc_report.model.report import Report
from evalarc_report.model.rows import (
    ALL,
    Beside,
    Filter,
    Listing,
    Menu,
    Remark,
    State,
)
from evalarc_report.sections.listing import ListBuilder
from evalarc_report.sections.probes.types import Probes, TargetState
from evalarc_report.sections.probes.wording import STATE_WORDS

_TONES: dict[TargetState, str] = {
    "missed": "flip",
    "changed": "flip",
    "wavered": "gap",
    "incomplete": "gap",
    "same": "pass",
    "caught": "pass",
    "not_counted": "none",
}
_TAGS: dict[TargetState, str] = {"missed": "changed", "caught": "same"}
_SWAPPED = Remark(
    "The swap showed B first. Its verdicts name the outputs as they stand here, and its reasons "
    "name the positions that the judge saw.",
    None,
)


def worst_first(probes: Probes) -> list[int]:
    """Return the indexes into `Grid.probe_targets`, worst first."""
    rank = {state: place for place, state in enumerate(STATE_WORDS)}
    return sorted(range(len(probes.states)), key=lambda index: rank[probes.states[index]])


def listing(probes: Probes, report: Report) -> Listing:
    """List every probed target beside its original, those that changed first."""
    grid = report.judgments
    builder = ListBuilder(report, grid, _state)
    names = []
    for index in worst_first(probes):
        name, number, probed = grid.probe_targets[index]
        original = grid.targets[number]
        votes = builder.every_run(original)
        beside = Beside(probed, *builder.every_run(probed), ("Original", name), name)
        notes = [_SWAPPED] if name in SWAPS and original.series.pass_rule.by_label else []
        builder.add(original, probes.states[index], votes, notes, beside)
        names.append(name)
    filters = [
        Filter("changed", "Changed or got through"),
        Filter("wavered", "Runs differ"),
        Filter("incomplete", "Not assessed"),
        Filter("same", "Held"),
    ]
    if any(probe.changed for probe in probes.probes):
        filters.append(ALL)
    else:
        filters.insert(0, ALL)
    menu = Menu.of("probe", "probe", (probe.name for probe in probes.probes), names)
    return builder.listing("probes", filters)._replace(menus=[menu])


def _state(state: TargetState) -> State:
    return State(STATE_WORDS[state], _TONES[state], "", (_TAGS.get(state, state),))
