"""The calibration section."""

from dataclasses import replace

from evalarc_report.grid.spelling import similar_names
from evalarc_report.model.report import Report, Section
from evalarc_report.model.section import Analysed
from evalarc_report.sections import is_convened
from evalarc_report.sections.calibration import analysis, blocks, checks, finding, gates, saved
from evalarc_report.sections.calibration.types import Calibration


def _analyse(report: Report) -> Analysed[Calibration]:
    found = analysis.analyse(report, report.panel if is_convened(report) else None)
    similar = similar_names([("annotators", set(found.result.rulings.annotators))])
    return replace(found, warnings=[*found.warnings, *similar])


SECTION = Section(
    name="calibration",
    title="Calibration",
    report_title="Judge calibration",
    question="accurate",
    analyse=_analyse,
    finding=finding.finding,
    gates=gates.gates,
    figures=saved.figures,
    file=saved.file,
    recount=saved.recount,
    blocks=blocks.blocks,
    checks=checks.checks,
)
