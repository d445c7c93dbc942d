"""One folder a question. This is the only list of them, in the order in which they are analysed.

A section's code is imported only for a report that wants it.
"""

import copyreg
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, NamedTuple

from evalarc_report.errors import advise
from evalarc_report.grid.judges import base_name
from evalarc_report.model.report import Report, Section


class Entry(NamedTuple):
    """A section, before it is loaded."""

    name: str
    module: str
    """Has the section as `SECTION`."""
    wanted: Callable[[Report], bool]
    """Given the report with the sections before this one."""
    gates: Mapping[str, str] = {}
    """For the options of its gates, what to tell the user if the section cannot answer them."""

    def load(self) -> Section[Any]:
        """Import the section."""
        section: Section[Any] = import_module(self.module).SECTION
        return section


def is_convened(report: Report) -> bool:
    """Return whether a panel was asked for, and not merely found among the judges."""
    asked = bool(report.options.seats) or report.supplements.attempts is not None
    return report.grid is not None and (report.lead == "panel" or asked)


def _wants_stability(report: Report) -> bool:
    if report.grid is None:
        return False
    options = report.options
    limits = options.max_flip_chance, options.max_missing
    asked = options.require_consistent_gates or limits != (None, None)
    repeated = any(len(series.runs) > 1 for series in report.grid.series)
    return repeated or asked or report.lead in ("stability", "overview")


def _wants_panel(report: Report) -> bool:
    """Return whether a panel was asked for, or an evaluator has two unrelated judges."""
    if report.grid is None or report.lead == "overview":
        return is_convened(report)
    judges = {(series.evaluator, base_name(series.identity)) for series in report.grid.series}
    return is_convened(report) or len(judges) > len({evaluator for evaluator, _ in judges})


def is_calibrated(report: Report) -> bool:
    """Return whether there are rulings to calibrate on, and not only ones that need a pass rule."""
    rulings = report.supplements.rulings
    if report.grid is None or rulings is None:
        return False
    from evalarc_report.rulings.scales import needs_pass_rule

    usable = [series for series in report.grid.series if not needs_pass_rule(series, rulings)]
    if len(usable) == len(report.grid.series):
        return True
    ruled = {ruling.evaluator for ruling in rulings}
    return any(None in ruled or series.evaluator in ruled for series in usable)


def _wants_cost(report: Report) -> bool:
    """Return whether the inputs record any cost that calibration does not already show."""
    return report.calibration is None and any(grid.measures for grid in report.grids)


def _wants_scores(report: Report) -> bool:
    return any(series.pass_rule.not_given for grid in report.grids for series in grid.series)


def _wants_probes(report: Report) -> bool:
    probed = report.grid.probe_targets if report.grid else ()
    return any(not each.target.series.pass_rule.by_score for each in probed)


def _wants_slices(report: Report) -> bool:
    if report.grid is None or all(series.pass_rule.by_score for series in report.grid.series):
        return False
    subjects = report.grid.subjects
    return any(report.options.by or each.metadata or each.length is not None for each in subjects)


def _wants_failures(report: Report) -> bool:
    classified = any(ruling.failure_class for ruling in report.supplements.rulings or ())
    return report.supplements.decisions is not None or (classified and report.any_grid is not None)


def _wants_agents(report: Report) -> bool:
    named = {name for agents in report.grid.agents for name in agents} if report.grid else set()
    return len(named - {None}) > 1


def _own(name: str, wanted: Callable[[Report], bool], **gates: str) -> Entry:
    return Entry(name, f"{__name__}.{name}.section", wanted, gates)


SECTIONS: list[Entry] = [
    _own("scores", _wants_scores),
    _own(
        "stability",
        _wants_stability,
        max_drift=advise(
            "Drift needs two or more runs, and `--baseline` with a report that had them too."
        ),
    ),
    _own("panel", _wants_panel),
    _own(
        "calibration",
        is_calibrated,
        require=advise("There are no rulings; add `--labels`."),
        max_regression=advise(
            "A change in kappa needs `--labels`, and `--baseline` with a calibrated report."
        ),
    ),
    _own("improvements", lambda report: report.calibration is not None),
    _own("slices", _wants_slices),
    _own(
        "probes",
        _wants_probes,
        max_bias="There are no probes. Add rows with a `probe` column, or run `judge --probe all`.",
    ),
    _own("comparison", lambda report: bool(report.sides)),
    _own("failures", _wants_failures),
    _own("tuning", lambda report: report.lead == "tuning"),
    _own("agents", _wants_agents),
    _own("cost", _wants_cost),
    _own("overview", lambda report: report.lead == "overview"),
]


def section_named(name: str) -> Section[Any]:
    """Import the section of this name."""
    return next(entry for entry in SECTIONS if entry.name == name).load()


# A section is code, so a pickled report holds only its name.
copyreg.pickle(Section, lambda section: (section_named, (section.name,)))
