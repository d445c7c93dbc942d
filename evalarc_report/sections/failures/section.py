"""The failure classes section."""

from collections.abc import Iterator

from evalarc_report.formatting import counted, listed
from evalarc_report.model.base import plain
from evalarc_report.model.blocks import SUMMARY, Block, Span, Table, Template
from evalarc_report.model.report import Report, Section
from evalarc_report.model.section import Analysed, Check, Finding, SectionFile
from evalarc_report.sections.failures import analysis
from evalarc_report.sections.failures.types import Failures


def _analyse(report: Report) -> Analysed[Failures] | None:
    decisions = report.supplements.decisions
    if decisions is None and report.calibration is not None:
        decisions = analysis.decisions_in(report.calibration.scored) or None
    return None if decisions is None else analysis.analyse(decisions, report.options)


def _finding(failures: Failures, report: Report) -> Finding:
    noun = "ruling" if report.supplements.decisions is None else "decision"
    decisions = counted(failures.decisions, noun)
    if failures.next_fix is None:
        return Finding("good", f"No failure is recorded in {decisions}.")
    headline = (
        f"Fix {failures.next_fix} next: it is behind {failures.classes[0].count:,} of {decisions}."
    )
    tie = [f"It ties with {listed(failures.tied_with)}."] if failures.tied_with else []
    return Finding("warn", headline, tie)


def _blocks(failures: Failures, report: Report) -> Iterator[Block]:
    yield Template("failures.html.j2")
    rows = (
        (Span(c.name, "name"), f"{c.count:,} of {failures.decisions:,}") for c in failures.classes
    )
    columns = ("Failure class", "Decisions")
    yield Table("Failure classes", columns, rows, len(failures.classes), places=SUMMARY)


def _checks(failures: Failures, report: Report) -> Iterator[Check]:
    """Jenkins fails a build whose file holds no test case."""
    yield Check("failures", "next fix", "passed", report.findings["failures"].headline)


SECTION = Section(
    name="failures",
    title="Failures",
    report_title="Failure classes",
    question=None,
    analyse=_analyse,
    finding=_finding,
    figures=lambda failures, _: {"failures": plain(failures)},
    file=lambda failures, _: SectionFile(plain(failures)),
    blocks=_blocks,
    checks=_checks,
)
