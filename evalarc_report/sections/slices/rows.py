"""The slices section's list: the targets, with a menu for each field."""

from collections import Counter

from evalarc_report.model.grid import Series
from evalarc_report.model.report import Report
from evalarc_report.model.rows import (
    ALL,
    Filter,
    Listing,
    Menu,
    State,
)
from evalarc_report.sections.fields import Field
from evalarc_report.sections.listing import ListBuilder
from evalarc_report.sections.slices.types import Counts, Measure, Slices, measures_of
from evalarc_report.sections.slices.wording import MEASURE_WORDS, menu_key

MOST_TARGETS = 5_000
"""Past this many, listing each again would double the page, so only those in question are."""
_MOST_OPTIONS = 200
_FAULT_WORDS: dict[Measure, str] = {
    "false_pass": "Passed, ruled reject",
    "false_reject": "Rejected, ruled pass",
    "disagreement": "Differs from the ruling",
    "flip": "Flipped",
}


def is_whole(slices: Slices) -> bool:
    """Whether the list has every target, and not only the faults of the slices that stand out."""
    return len(slices.of_target) <= MOST_TARGETS


def listing(slices: Slices, report: Report) -> Listing:
    """List the targets: wrong verdicts first, then flips, then the rest."""
    grid, faults = report.judgments, slices.of_target
    builder = ListBuilder(report, grid, _state)
    order = _listed(slices, report)
    order.sort(key=lambda index: (-faults[index].disagreement, -faults[index].flip))
    for index in order:
        builder.add(grid.targets[index], faults[index], builder.every_run(grid.targets[index]))
    measured = {m for s, total in slices.totals.items() for m in measures_of(s) if total.of(m)[1]}
    filters = [Filter(m, words) for m, words in MEASURE_WORDS.items() if m in measured]
    menus = []
    for field in slices.fields:
        values = [field.values[index] for index in order]
        menus.append(Menu.of(menu_key(field.name), field.name, options_of(field, slices), values))
    return builder.listing("slices", [ALL, *filters])._replace(menus=menus)


def _listed(slices: Slices, report: Report) -> list[int]:
    targets = report.judgments.targets
    if is_whole(slices):
        return list(range(len(targets)))
    indexes = set()
    for field in slices.fields:
        wanted: dict[tuple[Series, str | None], list[Measure]] = {}
        for each in slices.standouts:
            if each.slice.field == field.name:
                wanted.setdefault((each.slice.series, each.slice.value), []).append(each.measure)
        for index, value in enumerate(field.values if wanted else ()):
            for measure in wanted.get((targets[index].series, value), ()):
                if slices.of_target[index].of(measure)[0]:
                    indexes.add(index)
    return sorted(indexes)


def options_of(field: Field, slices: Slices) -> list[str]:
    """The values that a menu offers: all, or else those that stand out and the commonest."""
    if len(field.order) <= _MOST_OPTIONS:
        return list(field.order)
    kept = {value for value, _ in Counter(field.values).most_common(_MOST_OPTIONS)}
    kept |= {each.slice.value for each in slices.standouts if each.slice.field == field.name}
    return [value for value in field.order if value in kept]


def _state(counts: Counts) -> State:
    faults = [measure for measure in _FAULT_WORDS if counts.of(measure)[0]]
    if counts.false_pass or counts.false_reject:
        faults.remove("disagreement")
    if faults:
        words = [_FAULT_WORDS[faults[0]], *(_FAULT_WORDS[each].lower() for each in faults[1:])]
        return State("; ".join(words), "flip", "", tuple(faults))
    if counts.ruled:
        return State("As ruled", "pass", "", ())
    return State("No flip" if counts.comparable else "Not compared", "none", "", ())
