"""A comparison as JUnit cases: a broken case is a failure, and one that went missing an error."""

from collections.abc import Iterator
from functools import partial

from evalarc_report.formatting import clipped
from evalarc_report.model import naming
from evalarc_report.model.report import Report
from evalarc_report.model.section import Check, CheckResult
from evalarc_report.sections.comparison import wording
from evalarc_report.sections.comparison.rows import link_to, telling_cell
from evalarc_report.sections.comparison.types import SIDES, CaseState, Change, Comparison, Pair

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


def checks(comparison: Comparison, report: Report) -> Iterator[Check]:
    """For each judge and evaluator, one case for its answer and one for each of its cases."""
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
        return "error" if change.is_gated and not change.score_only else "skipped"
    return "failure" if change.verdict == "worse" else "passed"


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
