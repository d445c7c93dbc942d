"""The calibration section: the blocks, the JUnit cases and the JSON that it presents."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from evalarc_report.formatting import counted
from evalarc_report.grid.verdicts import choose
from evalarc_report.model.base import plain
from evalarc_report.model.baseline import EarlierTarget, TargetName, by_column
from evalarc_report.model.blocks import SUMMARY, TERMINAL, Block, Paragraph
from evalarc_report.model.grid import Grid, Target
from evalarc_report.model.report import Report, Section
from evalarc_report.model.section import Check, CheckResult, Json, SectionFile
from evalarc_report.model.tier import Tier
from evalarc_report.sections import prompts
from evalarc_report.sections.calibration import (
    alone,
    analysis,
    annotators,
    cards,
    decision,
    finding,
    wording,
)
from evalarc_report.sections.calibration.analysis import PANEL_VERDICT, answer_of
from evalarc_report.sections.calibration.chart import chart
from evalarc_report.sections.calibration.rows import listing, shifts_table
from evalarc_report.sections.calibration.types import PANEL, WRONG, Calibration, Scored
from evalarc_report.sections.listing import WorstRows, commonest, row_list

_TIER_RESULTS: dict[Tier, CheckResult] = {"blocked": "failure", "undetermined": "error"}


def _blocks(calibration: Calibration, report: Report) -> Iterator[Block]:
    """Yield kappa by judge, what changed since a baseline, and the disagreements."""
    if calibration.shifts:
        table = shifts_table(calibration, report, "Since the baseline", "Since the baseline")
        yield table._replace(noun="change", places=SUMMARY)
    yield chart(calibration, report, "page")
    yield chart(calibration, report, "summary")
    if report.lead != "calibration":
        for note in wording.annotator_notes(calibration, report.options):
            yield Paragraph(note, TERMINAL)
    elif len(calibration.judges) > 1:
        yield chart(calibration, report, "terminal")
    yield cards.cards(calibration, report)
    yield from alone.blocks(calibration, report)
    yield from annotators.blocks(calibration.rulings)
    if report.lead != "tuning":  # That section shows the prompts itself.
        yield from prompts.blocks(report)
    yield from row_list(partial(listing, calibration, report), _disagreements(calibration), report)


def _disagreements(calibration: Calibration) -> WorstRows:
    wrong = sum(each.cell in (*WRONG, "missing") for each in calibration.scored)
    share = f"{wrong:,} of {counted(len(calibration.scored), 'ruled target')}"
    heading = f"Against the ruling, or not assessed: {share}"
    if calibration.has_holdout:
        heading += " outside the test set"
    return WorstRows(heading, wrong, commonest)


def _checks(calibration: Calibration, report: Report) -> Iterator[Check]:
    """Yield a JUnit case for each judge that the gates apply to."""
    for name in calibration.deciding:
        judge = calibration.judges[name]
        scores = "; ".join(
            f"{evaluator}: kappa {wording.kappa_text(s.kappa, report.options)} "
            f"on {counted(s.n, 'ruling')}, {s.missing:,} not assessed"
            for evaluator, s in judge.by_evaluator.items()
        )
        message = f"{wording.badge(judge)[0]}. {scores or 'No ruling applies'}."
        found = wording.explain(report, name)
        if found and found.code == "doubt":
            message = f"Not established: {found.why}. {found.fix} {scores}."
        result = _TIER_RESULTS.get(judge.decision, "passed")
        judges = calibration.judges_behind if judge.verdict == PANEL else (name,)
        yield Check("calibration", name, result, message, judges=judges)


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


SECTION = Section(
    name="calibration",
    title="Calibration",
    report_title="Judge calibration",
    question="accurate",
    analyse=analysis.analyse,
    finding=finding.finding,
    gates=decision.gates,
    figures=lambda calibration, report: {"calibration": _figures(calibration, report)},
    file=file,
    recount=recount,
    blocks=_blocks,
    checks=_checks,
    offers=alone.offers,
)
