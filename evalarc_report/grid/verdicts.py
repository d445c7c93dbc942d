"""The one verdict of each target that calibration scores and a panel counts as a vote."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

from evalarc_report.formatting import natural_key
from evalarc_report.grid.confidence import confidence_at, escalations, is_sure
from evalarc_report.grid.judges import require_known
from evalarc_report.model.base import Value
from evalarc_report.model.grid import LABEL, PASS, REJECT, VOTE_OF_STATUS, Grid, Series, Target
from evalarc_report.model.options import Options

Answer: TypeAlias = bool | str
"""A verdict: pass or reject, or the label where that is the verdict."""
H = TypeVar("H", bound=Hashable)

ACCEPTED = {PASS: True, REJECT: False}
SILENT = VOTE_OF_STATUS["missing"]
NOT_APPLICABLE = VOTE_OF_STATUS["not_applicable"]


class Verdict(NamedTuple):
    """A target's one verdict."""

    vote: str
    value: Value | None = None
    """The score or label. Where the vote is `LABEL`, this is the verdict."""
    cell: int | None = None
    """A cell that holds it, whose reasoning can be shown."""
    decided_by: str | None = None
    """The dearer judge, where `--escalate` passed the target on."""


def strict_majority(values: Sequence[H | None]) -> H | None:
    """Return the value held by more than half.

    A None holds no value, and still counts in the whole.
    """
    if len(values) == 1:
        return values[0]
    return next((v for v, times in Counter(values).items() if 2 * times > len(values)), None)


def answers_of(grid: Grid, target: Target) -> tuple[Answer | None, ...]:
    """Return each run's verdict; None where it was not assessed."""
    votes = grid.votes[target.start : target.stop]
    if LABEL not in votes:
        return tuple(map(ACCEPTED.get, votes))
    values = grid.values[target.start : target.stop]
    return tuple(str(v) if vote == LABEL else None for vote, v in zip(votes, values, strict=True))


def run_scored(series: Series, options: Options) -> str | None:
    """Return the run whose verdict counts; None under `--verdict majority`."""
    if options.verdict == "majority":
        return None
    return options.run or min(series.runs, key=natural_key)


def choose(grid: Grid, options: Options) -> list[Verdict]:
    """Choose one verdict for each target, so that repeats never count as extra labels."""
    verdicts = _own_verdicts(grid, options)
    if options.escalate:
        return _escalated(grid, verdicts, options)
    return verdicts


def _own_verdicts(grid: Grid, options: Options) -> list[Verdict]:
    if options.verdict == "majority":
        return [_majority(grid, target) for target in grid.targets]
    if options.run is not None:
        require_known("--run", [options.run], {run for s in grid.series for run in s.runs})
    slots = {
        series: series.runs.index(run)
        for series in grid.series
        if (run := run_scored(series, options)) in series.runs
    }
    silent = Verdict(SILENT)
    verdicts = []
    for target in grid.targets:
        if target.series in slots:
            cell = target.start + slots[target.series]
            verdicts.append(Verdict(grid.votes[cell], grid.values[cell], cell))
        else:
            verdicts.append(silent)
    return verdicts


def _escalated(grid: Grid, own: Sequence[Verdict], options: Options) -> list[Verdict]:
    """Put the dearer judge's verdict in the place of each that is missing or not sure enough."""
    passed_on = escalations(grid, options)
    by_place = {(t.series, t.place): each for t, each in zip(grid.targets, own, strict=True)}
    verdicts = list(own)
    for index, (target, verdict) in enumerate(zip(grid.targets, own, strict=True)):
        if target.series not in passed_on or verdict.vote == NOT_APPLICABLE:
            continue
        dearer, below = passed_on[target.series]
        if not is_sure(confidence_at(grid, target.series, verdict.cell), below):
            theirs = by_place.get((dearer, target.place), Verdict(SILENT))
            # The dearer judge's score may be on another scale.
            value = theirs.value if theirs.vote == LABEL else None
            verdicts[index] = Verdict(theirs.vote, value, theirs.cell, dearer.judge)
    return verdicts


def _majority(grid: Grid, target: Target) -> Verdict:
    votes = grid.votes[target.start : target.stop]
    values = grid.values[target.start : target.stop]
    vote, value = strict_majority(votes), strict_majority(values)
    if vote is None or (vote == LABEL and value is None):
        return Verdict(VOTE_OF_STATUS["unassessed"])
    offset = values.index(value) if vote == LABEL else votes.index(vote)
    return Verdict(vote, value, target.start + offset)
