"""Check the judgments as evidence: are they all there, and is each one a fresh judgment?

`absence` finds what is missing. `copies` decides whether two sets of cells are copies, for
`replays` among the judgments and for `leaks` from the judgments into the rulings. `sameness`
refuses two sides of a comparison that one judge did not judge by one rule.
"""

from collections.abc import Iterator, Sequence

from evalarc_report.evidence import absence, replays
from evalarc_report.grid import File
from evalarc_report.model.doubt import Doubt
from evalarc_report.model.grid import Grid
from evalarc_report.model.judgment import Side
from evalarc_report.model.options import Options
from evalarc_report.model.supplements import Supplements


def check(
    grid: Grid,
    files: Sequence[File],
    same_content: replays.SameContent,
    supplements: Supplements,
    options: Options,
    side: Side | None = None,
) -> Iterator[Doubt]:
    """Yield every doubt about a report's judgments, or about one side of a comparison.

    In a comparison too few repeats do no harm. Whether the new side may use a cache depends on
    which outputs changed, so that is left to `replays.cached_after_a_change`.
    """
    absent = absence.doubts(grid, supplements, options)
    replayed = list(replays.between_runs(grid, files, same_content))
    if side is None:
        yield from absent
        yield from replayed
        if options.max_regression is not None:
            yield from replays.cached_since_baseline(grid)
    else:
        yield from (doubt for doubt in absent if "changed" in doubt.bears_on)
        for doubt in replayed:
            if side == "before" or doubt.listed_as != "cached":
                yield doubt.model_copy(update={"bears_on": (*doubt.bears_on, "changed")})
    yield from grid.doubts
