"""The comparison section."""

from dataclasses import replace

from evalarc_report.model.doubt import standing
from evalarc_report.model.report import Report, Section
from evalarc_report.model.section import Analysed
from evalarc_report.sections.comparison import (
    blocks,
    checks,
    evidence,
    figures,
    finding,
    gates,
    pairing,
    saved,
    wording,
)
from evalarc_report.sections.comparison.sameness import Sameness
from evalarc_report.sections.comparison.types import Change, Comparison

_RANKS = {verdict: rank for rank, verdict in enumerate(wording.VERDICT_WORDS)}


def _analyse(report: Report) -> Analysed[Comparison]:
    changes = _by_the_judge(report)
    warnings = list(evidence.warnings(changes))
    doubts = list(evidence.doubts(changes, report))
    counts = None
    if report.supplements.rulings is not None:
        from evalarc_report.sections.comparison.correction import corrected

        ruled = corrected(changes, report)
        changes, counts = ruled.result
        warnings, doubts = [*warnings, *ruled.warnings], [*doubts, *ruled.doubts]
    if report.options.by:
        from evalarc_report.sections.comparison.slices import sliced

        by_field = sliced(changes, report)
        changes, warnings = by_field.result, [*warnings, *by_field.warnings]
    changes = sorted(changes, key=lambda change: (not change.misled, _RANKS[change.verdict]))
    names = wording.side_names(report.options, "Before", "After")
    return Analysed(Comparison(names, changes, counts), warnings, doubts)


def _by_the_judge(report: Report) -> list[Change]:
    sameness = Sameness(report.sides, wording.side_names(report.options, "BEFORE", "AFTER"))
    matches = sameness.matches()
    every_pair = pairing.pairs_of(matches, report.sides["before"], report.sides["after"])
    changes = []
    for matched, pairs in zip(matches, every_pair, strict=True):
        sameness.require_one_judge(matched, pairs)
        change = figures.change_of(matched, pairs, report.sides)
        series = change.series
        if standing(report.doubts, "repeatable", [series.judge], series.evaluator):
            change = replace(change, judge_noise=None)
        changes.append(change)
    return changes


SECTION = Section(
    name="comparison",
    title="Comparison",
    report_title="Agent comparison",
    question="changed",
    analyse=_analyse,
    finding=finding.finding,
    gates=gates.gates,
    figures=saved.figures,
    file=saved.file,
    recount=saved.recount,
    blocks=blocks.blocks,
    checks=checks.checks,
)
