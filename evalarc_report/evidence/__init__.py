"""The check of the judgments as evidence: are they all there, and are the runs real repeats?

The readers add the doubts that only a file shows, and calibration those about rulings.
"""

from collections.abc import Iterator, Sequence

from evalarc_report.evidence import absence, replays
from evalarc_report.grid import File
from evalarc_report.model.doubt import Doubt
from evalarc_report.model.report import Report


def check(
    report: Report, files: Sequence[File], same_content: replays.SameContent
) -> Iterator[Doubt]:
    """Every doubt about the report's judgments."""
    grid = report.judgments
    yield from absence.doubts(grid, report.supplements, report.options)
    yield from replays.between_runs(grid, files, same_content)
    if report.options.max_regression is not None:
        yield from replays.cached_since_baseline(grid)
    yield from grid.doubts
