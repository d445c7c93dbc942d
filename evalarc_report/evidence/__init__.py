"""Check the judgments as evidence: are they all there, and is each one a fresh judgment?

`absence` finds what is missing. `copies` decides whether two sets of cells are copies, for
`replays` among the judgments and for `leaks` from the judgments into the rulings.
"""

from collections.abc import Iterator, Sequence

from evalarc_report.evidence import absence, replays
from evalarc_report.grid import File
from evalarc_report.model.doubt import Doubt
from evalarc_report.model.grid import Grid
from evalarc_report.model.options import Options
from evalarc_report.model.report import Report
from evalarc_report.model.supplements import Supplements


def check(
    report: Report, files: Sequence[File], same_content: replays.SameContent
) -> Iterator[Doubt]:
    """Yield every doubt about the report's judgments."""
    grid = report.judgments
    yield from absence.doubts(grid, report.supplements, report.options)
    yield from replays.between_runs(grid, files, same_content)
    if report.options.max_regression is not None:
        yield from replays.cached_since_baseline(grid)
    yield from grid.doubts


def check_side(
    grid: Grid,
    files: Sequence[File],
    same_content: replays.SameContent,
    supplements: Supplements,
    options: Options,
    is_new: bool,
) -> Iterator[Doubt]:
    """Yield every doubt about one side of a comparison.

    Too few repeats do no harm there, and only the new side can take a verdict from the old.
    """
    yield from grid.doubts
    for doubt in absence.doubts(grid, supplements, options):
        if "changed" in doubt.bears_on:
            yield doubt
    cached = set()
    for doubt in replays.between_runs(grid, files, same_content):
        yield doubt.model_copy(update={"bears_on": (*doubt.bears_on, "changed")})
        if doubt.listed_as == "cached":
            cached.add(doubt.subject)
    if is_new:
        yield from (d for d in replays.cached_since_baseline(grid) if d.subject not in cached)
