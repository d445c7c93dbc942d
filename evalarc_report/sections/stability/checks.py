"""Stability as JUnit cases: a flip is a failure, and a missing judgment an error."""

from collections.abc import Iterator
from functools import partial

from evalarc_report.formatting import clipped, counted, value_text
from evalarc_report.model import naming
from evalarc_report.model.grid import Grid, Target
from evalarc_report.model.report import Report
from evalarc_report.model.section import Check, CheckResult
from evalarc_report.sections.stability.types import Stability, Tally
from evalarc_report.sections.stability.wording import state_words

_TEXT_LENGTH = 300
_MOST_RUNS = 20


def checks(stability: Stability, report: Report) -> Iterator[Check]:
    """A case a target. One with both faults gives two, since readers keep one result for each."""
    grid = report.judgments
    results = {tally: list(_results(tally)) for tally in set(stability.tallies)}
    for target, tally in zip(grid.targets, stability.tallies, strict=True):
        group = f"stability.{target.series.evaluator}"
        name = f"{naming.unit_name(target.unit)} [{target.series.judge}]"
        for suffix, result, message in results[tally]:
            yield Check(
                group,
                name + suffix,
                result,
                message,
                partial(_runs, report, grid, target),
                (target.series.judge,),
                target.series.evaluator,
            )


def _results(tally: Tally) -> Iterator[tuple[str, CheckResult, str]]:
    if tally.flipped:
        votes = f"{tally.passed:,} passed and {tally.rejected:,} rejected"
        votes = "not one label in all" if tally.by_label else votes
        yield "", "failure", f"Flipped: {votes} of {counted(tally.expected, 'run')}."
    if tally.state == "incomplete":
        missing = f"{tally.expected - tally.assessed:,} of {counted(tally.expected, 'judgment')}"
        yield (
            " (incomplete)" if tally.flipped else "",
            "error",
            f"Incomplete: {missing} not assessed.",
        )
    elif tally.state == "scored":
        yield "", "skipped", f"{state_words(tally)}, and there is no pass rule."
    elif tally.state == "not_applicable" or tally.expected == 1:
        yield "", "skipped", state_words(tally)
    elif not tally.flipped:
        yield "", "passed", state_words(tally) if tally.always_rejected else ""


def _runs(report: Report, grid: Grid, target: Target) -> str:
    series = target.series
    cells = range(target.start, target.stop)[:_MOST_RUNS]
    numbers = [
        0 if report.options.omit_text else grid.errors[c] or grid.explanations[c] for c in cells
    ]
    lines = [f"Judge: {series.judge} ({naming.judge_words(series.identity)})"]
    for run, cell, text in zip(series.runs, cells, grid.texts.get(numbers), strict=False):
        parts = naming.VOTE_WORDS[grid.votes[cell]], value_text(grid.values[cell]), text
        said = " ".join(", ".join(filter(None, parts)).split())
        lines.append(clipped(f"{run}: {said}", _TEXT_LENGTH))
    if more := len(series.runs) - len(cells):
        lines.append(f"and {counted(more, 'more run')}")
    if url := report.options.report_url:
        lines.append(naming.address(naming.row_link("stability", target.unit, series.judge), url))
    return "\n".join(lines)
