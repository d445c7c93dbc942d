"""The stability section."""

from dataclasses import replace

from evalarc_report.errors import InputError
from evalarc_report.formatting import listed
from evalarc_report.model.base import Notice
from evalarc_report.model.report import Report, Section
from evalarc_report.model.section import Analysed
from evalarc_report.sections.stability import analysis, blocks, checks, finding, gates, saved
from evalarc_report.sections.stability.types import Stability


def _analyse(report: Report) -> Analysed[Stability]:
    grid, given = report.judgments, report.supplements
    once = dict.fromkeys(series.judge for series in grid.series if len(series.runs) < 2)
    repeated = any(len(series.runs) > 1 for series in grid.series)
    if report.lead == "stability" and not repeated:
        raise _one_run(report)
    result = analysis.analyse(grid, report.recording)
    warnings: list[Notice] = []
    if repeated and (baseline := given.baselines.get("stability")):
        from evalarc_report.sections.stability.baseline import stability_change

        change, warnings = stability_change(
            grid, result.tallies, report.recording, baseline, report.options
        )
        result = replace(result, change=change)
    if repeated and once:
        message = f"There is one run only of {listed(once)}, so no verdict could flip."
        warnings.append(Notice(code="single_run", message=message))
    return Analysed(result, warnings, shown=repeated)


def _one_run(report: Report) -> InputError:
    names = listed(each.name for each in report.inputs if each.role == "judgments")
    judges = list(dict.fromkeys(series.judge for series in report.judgments.series))
    whose = f" of each judge ({listed(judges)})" if len(judges) > 1 else ""
    fix = (
        "Stability needs two or more: rerun only the judge on the same outputs and give every "
        "run. `audit`, `calibrate` and `panel` work on one."
    )
    return InputError(names, f"there is only one run{whose}", fix)


SECTION = Section(
    name="stability",
    title="Stability",
    report_title="Judge stability",
    command_for_rulings="calibrate",
    question="repeatable",
    analyse=_analyse,
    finding=finding.finding,
    gates=gates.gates,
    figures=saved.figures,
    file=saved.file,
    recount=saved.recount,
    blocks=blocks.blocks,
    checks=checks.checks,
)
