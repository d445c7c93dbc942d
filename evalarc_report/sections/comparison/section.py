"""The comparison section."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from evalarc_report.formatting import clipped
from evalarc_report.model import naming
from evalarc_report.model.doubt import standing
from evalarc_report.model.report import Report, Section
from evalarc_report.model.section import Analysed, Check, CheckResult
from evalarc_report.sections.comparison import (
    blocks,
    evidence,
    figures,
    finding,
    gates,
    pairing,
    saved,
    wording,
)
from evalarc_report.sections.comparison.rows import link_to, telling_cell
from evalarc_report.sections.comparison.sameness import Sameness
from evalarc_report.sections.comparison.types import SIDES, CaseState, Change, Comparison, Pair

_RANKS = {verdict: rank for rank, verdict in enumerate(wording.VERDICT_WORDS)}
_TEXT_LENGTH = 300
_RESULTS: dict[CaseState, CheckResult] = {
    "broken": "failure",
    "fixed": "passed",
    "unsteady": "skipped",
    "incomplete": "error",
    "removed": "error",
    "added": "skipped",
    "scored": "skipped",
    "unchanged": "passed",
    "not_applicable": "skipped",
}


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


def _checks(comparison: Comparison, report: Report) -> Iterator[Check]:
    """Yield a test case for each judge and evaluator's answer, and one for each of its cases."""
    names = wording.prose_names(report.options)
    for change in comparison.changes:
        judge, evaluator = change.series.judge, change.series.evaluator
        check = partial(Check, judges=(judge,), evaluator=evaluator)
        message = f"{wording.answer(change, names)}."
        yield check("comparison", f"{evaluator} [{judge}]", _result(change), message)
        for pair in change.pairs:
            result, message = _RESULTS[pair.state], ""
            if pair.state != "unchanged":
                message = f"{wording.STATE_WORDS[pair.state]}: {wording.passes(pair)}."
            if pair.judges_doing:
                result, message = "skipped", f"{message} {wording.JUDGES_DOING}"
            details = partial(_reasons, comparison, report, change, pair)
            name = f"{pair.case_id} [{judge}]"
            yield check(f"comparison.{evaluator}", name, result, message, details)


def _result(change: Change) -> CheckResult:
    if change.verdict is None:
        if change.is_gated and not change.score_only:
            return "error"
        return "skipped"
    if change.verdict == "worse":
        return "failure"
    return "passed"


def _reasons(comparison: Comparison, report: Report, change: Change, pair: Pair) -> str:
    lines = []
    for side in SIDES:
        grid = report.sides[side]
        if (cell := telling_cell(grid, pair, side)) is not None:
            reason = grid.texts.get([grid.errors[cell] or grid.explanations[cell]])[0]
            said = ", ".join(filter(None, (naming.VOTE_WORDS[grid.votes[cell]], reason)))
            lines.append(
                clipped(f"{comparison.names[side]}: {' '.join(said.split())}", _TEXT_LENGTH)
            )
    if url := report.options.report_url:
        lines.append(naming.address(link_to(change, pair), url))
    return "\n".join(lines)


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
    checks=_checks,
)
