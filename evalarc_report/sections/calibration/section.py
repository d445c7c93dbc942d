"""The calibration section, with the blocks and JUnit cases that it presents."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from evalarc_report.formatting import counted
from evalarc_report.grid.verdicts import answers_of, run_scored
from evalarc_report.grid.warnings import similar_names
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
from evalarc_report.model.report import Report, Section
from evalarc_report.model.section import Analysed, Check, CheckResult
from evalarc_report.model.tier import TIER_WORDS, Tier
from evalarc_report.sections import is_convened, presenting, prompts
from evalarc_report.sections.calibration import analysis, cards, finding, gates, saved, wording
from evalarc_report.sections.calibration.chart import chart
from evalarc_report.sections.calibration.rows import listing
from evalarc_report.sections.calibration.types import CELL_WORDS, PANEL, WRONG, Calibration, Scored

_TIER_RESULTS: dict[Tier, CheckResult] = {"blocked": "failure", "undetermined": "error"}


def _analyse(report: Report) -> Analysed[Calibration]:
    found = analysis.analyse(report, report.panel if is_convened(report) else None)
    similar = similar_names([("annotators", set(found.result.rulings.annotators))])
    return replace(found, warnings=[*found.warnings, *similar])


def _blocks(calibration: Calibration, report: Report) -> Iterator[Block]:
    """Yield kappa by judge, what changed since a baseline, and the disagreements."""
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
        target = cell = None
        if each.target is not None:
            target = report.judgments.targets[each.target]
            cell = _cell_scored(each, target, report)
        texts = columns.text_cells(target, cell)
        return [*columns.name_cells(each.unit, each.judge), _verdict(each), *texts]

    share = f"{len(wrong):,} of {counted(len(calibration.scored), 'ruled target')}"
    heading = f"Against the ruling, or not assessed: {share}"
    if calibration.has_holdout:
        heading += " outside the test set"
    titles = (*columns.names, "Verdict", *columns.texts)
    return Table("Disagreements", titles, map(cells, wrong), len(wrong), "target", heading)


def _verdict(each: Scored) -> Text:
    if each.cell != "disagree":
        return CELL_WORDS[each.cell]
    return ["Judge", Span(str(each.answer), "name"), "ruled", Span(str(each.truth.answer), "name")]


def _cell_scored(each: Scored, target: Target, report: Report) -> int | None:
    """Find the judgment whose explanation goes with the verdict that was scored."""
    run, runs = run_scored(target.series, report.options), target.series.runs
    if run in runs:
        return target.start + runs.index(run)
    answers = answers_of(report.judgments, target)
    if run is None and each.answer in answers:
        return target.start + answers.index(each.answer)
    return None


def _checks(calibration: Calibration, report: Report) -> Iterator[Check]:
    """Yield a JUnit case for each judge that the gates apply to."""
    for name in calibration.deciding:
        judge = calibration.judges[name]
        scores = "; ".join(
            f"{evaluator}: kappa {wording.kappa_text(s.kappa, report.options)} "
            f"on {counted(s.n, 'ruling')}, {s.missing:,} not assessed"
            for evaluator, s in judge.by_evaluator.items()
        )
        message = f"{TIER_WORDS[judge.decision]}. {scores or 'No ruling applies'}."
        if doubt := wording.doubt_about(calibration, name):
            message = f"Not established. {doubt.message} {scores}."
        yield Check(
            "calibration",
            name,
            _TIER_RESULTS.get(judge.decision, "passed"),
            message,
            judges=None if judge.verdict == PANEL else (name,),
        )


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
    blocks=_blocks,
    checks=_checks,
)
