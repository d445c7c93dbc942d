"""What the calibration section presents."""

from collections.abc import Iterator
from functools import partial

from evalarc_report.formatting import counted
from evalarc_report.grid.verdicts import answers_of, run_scored
from evalarc_report.model.blocks import (
    SUMMARY,
    TERMINAL,
    Block,
    Paragraph,
    RowList,
    Span,
    Table,
    Template,
    Text,
)
from evalarc_report.model.grid import Target
from evalarc_report.model.report import Report
from evalarc_report.sections import presenting, prompts
from evalarc_report.sections.calibration import cards, wording
from evalarc_report.sections.calibration.chart import chart
from evalarc_report.sections.calibration.rows import listing
from evalarc_report.sections.calibration.types import CELL_WORDS, WRONG, Calibration, Scored


def blocks(calibration: Calibration, report: Report) -> Iterator[Block]:
    """Kappa by judge, what changed since a baseline, and the disagreements."""
    columns = presenting.TargetColumns("calibration", report.judgments, report.options)
    if calibration.shifts:
        yield _changes(calibration, columns)
    yield chart(calibration, report, "page")
    yield chart(calibration, report, "summary")
    if report.lead != "calibration":
        for note in wording.annotator_notes(calibration, report.options):
            yield Paragraph(note, TERMINAL)
    elif len(calibration.judges) > 1:
        yield chart(calibration, report, "terminal")
    left_out = max(len(calibration.judges) - cards.MOST_JUDGES, 0)
    values = {"judges": cards.cards(calibration, report), "judges_left_out": left_out}
    yield Template("calibration.html.j2", values)
    yield from prompts.blocks(report)
    worst = _disagreements(calibration, report, columns)
    yield RowList(partial(listing, calibration, report), worst)


def _changes(calibration: Calibration, columns: presenting.TargetColumns) -> Table:
    shifts, scored = calibration.shifts, calibration.scored
    rows = (
        (shifts[i].capitalize(), *columns.name_cells(scored[i].unit, scored[i].judge))
        for i in sorted(shifts, key=lambda i: shifts[i] != "broken")
    )
    titles = ("Since the baseline", *columns.names)
    return Table("Since the baseline", titles, rows, len(shifts), "change", places=SUMMARY)


def _disagreements(
    calibration: Calibration, report: Report, columns: presenting.TargetColumns
) -> Table | None:
    wrong = [e for cell in (*WRONG, "missing") for e in calibration.scored if e.cell == cell]
    if not wrong:
        return None

    def cells(each: Scored) -> list[Text]:
        target = None if each.target is None else report.judgments.targets[each.target]
        texts = columns.text_cells(target, target and _cell_scored(each, target, report))
        return [*columns.name_cells(each.unit, each.judge), _verdict(each), *texts]

    share = f"{len(wrong):,} of {counted(len(calibration.scored), 'ruled target')}"
    where = " outside the test set" if calibration.has_holdout else ""
    heading = f"Against the ruling, or not assessed: {share}{where}"
    titles = (*columns.names, "Verdict", *columns.texts)
    return Table("Disagreements", titles, map(cells, wrong), len(wrong), "target", heading)


def _verdict(each: Scored) -> Text:
    if each.cell != "disagree":
        return CELL_WORDS[each.cell]
    return ["Judge", Span(str(each.answer), "name"), "ruled", Span(str(each.truth.answer), "name")]


def _cell_scored(each: Scored, target: Target, report: Report) -> int | None:
    """The cell whose reason goes with the verdict."""
    run, runs = run_scored(target.series, report.options), target.series.runs
    if run is not None:
        return target.start + runs.index(run) if run in runs else None
    answers = answers_of(report.judgments, target)
    return target.start + answers.index(each.answer) if each.answer in answers else None
