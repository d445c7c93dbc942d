"""What the new side seems to have taken over from the old one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from evalarc_report.evidence.replays import DISTINCT_SCORES, LONG_EXPLANATION, REPEATED_SHARE
from evalarc_report.formatting import counted, quoted
from evalarc_report.model.doubt import Doubt
from evalarc_report.model.grid import Grid, Series, Target
from evalarc_report.model.judgment import Side
from evalarc_report.model.report import Report
from evalarc_report.sections.comparison.pairing import cells_of
from evalarc_report.sections.comparison.types import SIDES, Change, Pair

_FEWEST_TEXTS = 5
_MOST_CASES_READ = 2000
_CACHE_FIX = "Turn off every cache, and check that AFTER holds only the new version's results."

_Marks: TypeAlias = Callable[[Grid, Sequence[int]], Sequence[object]]
"""For each of these cells, something that a fresh judgment would not repeat, or None."""


class _Echo(NamedTuple):
    """How much of the new side, or of one of its runs, the old side has too."""

    run: str | None
    repeated: list[object]
    compared: int

    @property
    def share(self) -> float:
        return len(self.repeated) / self.compared

    @property
    def is_copied_text(self) -> bool:
        """A judge that fills in a template repeats itself from case to case as well."""
        varied = len(set(self.repeated)) >= max(_FEWEST_TEXTS, len(self.repeated) / 2)
        return varied and self.share >= REPEATED_SHARE


def doubts(changes: Sequence[Change], report: Report) -> Iterator[Doubt]:
    """One about the whole of the sides, or else one for each judge and evaluator."""
    if whole := list(_one_side_twice(changes, report)):
        yield from whole
        return
    for change in changes:
        if found := next(_taken_over(change, report.sides), None):
            echo, what = found
            where = "" if echo.run is None else f"in the new side's run {quoted(echo.run)}, "
            cases = f"{len(echo.repeated):,} of {counted(echo.compared, 'case')}"
            yield Doubt(
                code="replayed",
                judge=change.series.judge,
                evaluator=change.series.evaluator,
                bears_on=("changed",),
                count=len(echo.repeated),
                total=echo.compared,
                found=f"{where}{cases} checked have the old side's {what}",
                fix=_CACHE_FIX,
            )


def _taken_over(change: Change, sides: Mapping[Side, Grid]) -> Iterator[tuple[_Echo, str]]:
    """An output that stayed may keep its judgment, as long as some output did not stay."""
    series = change.series
    compared = [pair for pair in change.pairs if pair.value is not None]
    pairs = [pair for pair in compared if not pair.same_output] or compared
    pairs = pairs[:: len(pairs) // _MOST_CASES_READ + 1]
    if not series.identity.deterministic:
        for echo in _echoes(_long_reasons, pairs, series, sides):
            if echo.is_copied_text:
                yield echo, "verdict, and its reason word for word"
        for echo in _echoes(_scores, pairs, series, sides) if series.pass_rule.amounts else ():
            if echo.share == 1 and len(set(echo.repeated)) >= DISTINCT_SCORES:
                yield echo, "score exactly"
    if len(series.runs) > 1:
        echoes = _echoes(_outputs, pairs, series, sides)
        if any(echo.run is not None and echo.share < 1 - REPEATED_SHARE for echo in echoes):
            for echo in echoes:
                if echo.is_copied_text:
                    yield echo, "output, which another run's do not"


def _echoes(
    marks: _Marks, pairs: Sequence[Pair], series: Series, sides: Mapping[Side, Grid]
) -> list[_Echo]:
    """Of the whole new side, then of each run that covers most of it."""
    seen: dict[str | None, list[object]] = {None: []}
    for pair in pairs:
        old = set(marks(sides["before"], cells_of(pair.before))) - {None}
        new: dict[str | None, list[object]] = {}
        for target in pair.after if old else ():
            own = marks(sides["after"], cells_of([target]))
            for run, mark in zip(series.runs, own, strict=True):
                if mark is not None:
                    new.setdefault(None, []).append(mark)
                    new.setdefault(run, []).append(mark)
        for key, found in new.items():
            seen.setdefault(key, []).append(found[0] if old.issuperset(found) else None)
    return [
        _Echo(run, [mark for mark in found if mark is not None], len(found))
        for run, found in seen.items()
        if 2 * len(found) > len(seen[None])
    ]


def _long_reasons(grid: Grid, cells: Sequence[int]) -> Sequence[object]:
    """With its verdict, since a replay would have brought that along."""
    texts = grid.texts.private([grid.explanations[cell] for cell in cells])
    return [
        (" ".join(text.split()), grid.votes[cell])
        if text and len(text) >= LONG_EXPLANATION
        else None
        for cell, text in zip(cells, texts, strict=True)
    ]


def _scores(grid: Grid, cells: Sequence[int]) -> Sequence[object]:
    return [grid.values[cell] for cell in cells]


def _outputs(grid: Grid, cells: Sequence[int]) -> Sequence[object]:
    return [grid.digest_at(cell) for cell in cells]


def _one_side_twice(changes: Sequence[Change], report: Report) -> Iterator[Doubt]:
    """The same judgments in another format or order, which no digest of the files can show."""
    before, after = (report.sides[side] for side in SIDES)
    pairs = [pair for change in changes for pair in change.pairs]
    if not all(pair.value == 0 or pair.state in ("incomplete", "not_applicable") for pair in pairs):
        return
    files = [each.name for each in report.inputs]
    for earlier, later in (change.matched for change in changes):
        if not earlier or not later or _run_ids(earlier, files) != _run_ids(later, files):
            return
    if all(_is_copy(pair, before, after) for pair in pairs):
        yield Doubt(
            code="replayed",
            bears_on=("changed",),
            count=len(pairs),
            total=len(pairs),
            found="both sides hold the very same judgments, as a copy of one file would",
            fix="Check that AFTER holds the new version's results.",
        )


def _run_ids(series: Series, files: Sequence[str]) -> list[str | None]:
    """The ids that the rows declare. A run that is named after its file has none."""
    stems = {name[:end] for name in files for end, mark in enumerate(f"{name}.") if mark == "."}
    return [None if run.partition("#")[0] in stems else run for run in series.runs]


def _is_copy(pair: Pair, before: Grid, after: Grid) -> bool:
    return _content(before, pair.before) == _content(after, pair.after)


def _content(grid: Grid, targets: Sequence[Target]) -> list[object]:
    cells = cells_of(targets)
    return [
        [(target.trace_id, target.span_id) for target in targets],
        [(grid.votes[cell], grid.values[cell], grid.digest_at(cell)) for cell in cells],
        grid.texts.private([grid.explanations[cell] for cell in cells]),
    ]
