"""Calibration as JSON, and what can be checked in that without the inputs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from evalarc_report.grid.verdicts import choose
from evalarc_report.model.base import plain
from evalarc_report.model.baseline import EarlierTarget, TargetName, by_column
from evalarc_report.model.grid import Grid, Target
from evalarc_report.model.report import Report
from evalarc_report.model.section import Json, SectionFile
from evalarc_report.sections import prompts
from evalarc_report.sections.calibration.analysis import PANEL_VERDICT
from evalarc_report.sections.calibration.truth import answer_of
from evalarc_report.sections.calibration.types import PANEL, Calibration, Scored


def figures(calibration: Calibration, report: Report) -> Json:
    """Return the section's keys of the printed JSON."""
    return {"calibration": _figures(calibration, report)}


def file(calibration: Calibration, report: Report) -> SectionFile:
    """Return the content of `calibration.json`."""
    head = {
        "bars": {"ships": report.options.ship_at, "unsupervised": report.options.unsupervised_at},
        **_figures(calibration, report),
        **prompts.saved(report.judgments),
        "other_verdicts": by_column(every_verdict(calibration, report, _listed(calibration))),
    }
    return SectionFile(head, "targets", _ruled(calibration, report.judgments))


def _figures(calibration: Calibration, report: Report) -> Json:
    holdout = {"share": report.options.holdout, "test_cases": len(calibration.test_cases)}
    return {
        "judges": {name: plain(judge) for name, judge in calibration.judges.items()},
        "rulings": plain(calibration.rulings),
        "ranking": calibration.ranking and plain(calibration.ranking),
        "holdout": holdout if calibration.has_holdout else None,
    }


def _listed(calibration: Calibration) -> list[Scored]:
    return [*calibration.scored, *(each for each in calibration.held_out if each.cell != "tied")]


def _digest(grid: Grid, target: Target) -> str | None:
    """Return the output's digest as the first release gave it, so both can read this report."""
    stored = grid.subjects[target.subject]
    return stored.released_digest or stored.digest


def _ruled(calibration: Calibration, grid: Grid) -> Iterator[Json]:
    for index, each in enumerate(_listed(calibration)):
        target = None if each.target is None else grid.targets[each.target]
        entry: Json = {
            **TargetName.of(each.unit, each.judge).ids(),
            "output_sha256": target and _digest(grid, target),
            "ruling": each.truth.accepted,
            "ruling_value": each.truth.value,
            "accepted": each.accepted,
            "value": each.value,
            "cell": each.cell,
            "since_baseline": calibration.shifts.get(index),
        }
        if calibration.has_holdout:
            entry["split"] = "test" if each.unit.case_id in calibration.test_cases else "dev"
        yield entry


def every_verdict(
    calibration: Calibration, report: Report, skipped: Sequence[Scored]
) -> Iterator[tuple[TargetName, EarlierTarget]]:
    """Yield the verdict that is scored on each target, or would be if it had a ruling."""
    grid = report.judgments
    targets = {each.target for each in skipped}
    for index, verdict in enumerate(choose(grid, report.options)):
        if index not in targets:
            target = grid.targets[index]
            name = TargetName.of(target.unit, target.series.judge)
            yield name, EarlierTarget(_digest(grid, target), verdict=answer_of(verdict))
    panel = calibration.judges.get(PANEL)
    if report.panel is not None and panel is not None and panel.verdict == PANEL:
        units = {each.unit for each in skipped if each.judge == PANEL}
        for claim in report.panel.claims:
            if claim.unit not in units:
                name = TargetName.of(claim.unit, PANEL)
                yield name, EarlierTarget(None, verdict=PANEL_VERDICT[claim.outcome])


def recount(recorded: Any) -> Iterator[tuple[str, object, int]]:
    """Yield each total, as stated and as the listed targets give it."""
    deciding = [target for target in recorded["targets"] if target.get("split") != "dev"]
    cells = Counter((target["judge"], target["cell"]) for target in deciding)
    for name, judge in recorded["judges"].items():
        for cell in ("tp", "fp", "fn", "tn", "missing"):
            if judge[cell] is not None:
                yield f"judges.{name}.{cell}", judge[cell], cells[name, cell]
        if "agreed" in judge:
            agreed = sum(cells[name, cell] for cell in ("tp", "tn", "agree"))
            yield f"judges.{name}.agreed", judge["agreed"], agreed
