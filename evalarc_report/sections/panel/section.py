"""The panel section."""

from collections.abc import Iterator

from evalarc_report.formatting import counted, listed
from evalarc_report.grid import verdicts
from evalarc_report.model import naming
from evalarc_report.model.report import Report, Section
from evalarc_report.model.section import Analysed, Check, CheckResult, Finding
from evalarc_report.sections import is_convened
from evalarc_report.sections.panel import analysis, blocks, saved
from evalarc_report.sections.panel.types import OUTCOME_WORDS, Panel


def _analyse(report: Report) -> Analysed[Panel]:
    chosen = verdicts.choose(report.judgments, report.options)
    return analysis.analyse(
        report.judgments,
        chosen,
        report.options.seats,
        report.supplements.attempts,
        is_convened(report),
    )


def _finding(panel: Panel, report: Report) -> Finding:
    c = panel.counts
    rest = (f"{c.not_upheld:,} not upheld", f"{c.undecided:,} undecided", f"{c.vetoed:,} vetoed")
    headline = f"The panel upholds {c.upheld:,} of {counted(c.claims, 'claim')}: {', '.join(rest)}."
    notes = ["A claim needs a strict majority of all its seats, the silent ones included."]
    if c.flaky_counterexamples:
        flaky = counted(c.flaky_counterexamples, "counterexample")
        notes.append(f"{flaky} failed once and passed once, which vetoes nothing.")
    if alone := [evaluator for evaluator, seats in panel.seats.items() if len(seats) == 1]:
        where = f" on {listed(alone)}" if len(panel.seats) > 1 else ""
        notes.append(f"There is only one seat{where}, so its vote alone decides.")
    return Finding("warn" if c.undecided or not c.claims else "good", headline, notes)


def _checks(panel: Panel, report: Report) -> Iterator[Check]:
    for claim in panel.claims:
        message = (
            f"{OUTCOME_WORDS[claim.outcome]}: {claim.upholding:,} of "
            f"{counted(len(claim.votes), 'seat')} for it, {claim.missing:,} silent; "
            f"counterexample: {claim.counterexample}."
        )
        result: CheckResult = "error" if claim.outcome == "undecided" else "passed"
        yield Check(
            f"panel.{claim.unit.evaluator}",
            naming.unit_name(claim.unit),
            result,
            message,
            evaluator=claim.unit.evaluator,
        )


SECTION = Section(
    name="panel",
    title="Panel",
    report_title="Panel",
    textless_claims=True,
    question="complete",
    analyse=_analyse,
    finding=_finding,
    figures=saved.figures,
    file=saved.file,
    recount=saved.recount,
    blocks=blocks.blocks,
    checks=_checks,
)
