"""Where each judgment stands: the targets in order, and one cell for each run of each."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from evalarc_report import limits
from evalarc_report.errors import InputError, LimitError, advise
from evalarc_report.formatting import quoted
from evalarc_report.grid.columns import Columns, indexes, numbering
from evalarc_report.grid.probes import SWAPS
from evalarc_report.model.grid import CellMeasures, ProbeTarget, Series, Target
from evalarc_report.model.judgment import Measures


class Placement(NamedTuple):
    """The targets, and by the number of each target's key its first cell."""

    targets: list[Target]
    probe_targets: list[ProbeTarget]
    starts: list[int]
    size: int


def lay_out_targets(
    rows: Columns,
    series: Mapping[int, Series],
    subject_of: Sequence[int],
    original_of: Mapping[int, int],
) -> Placement:
    """Place the targets, grouped by case in the order that the cases came, then the probes."""
    keys = rows.target_keys
    cases: dict[str, int] = numbering()
    rank = [cases[key[0]] for key in keys]
    ordered = sorted(sorted(set(rows.target)), key=rank.__getitem__)
    originals = [number for number in ordered if number not in original_of]
    probed = [number for number in ordered if number in original_of]
    placed = []
    starts, stop = [0] * len(keys), 0
    for number in originals + probed:
        case_id, own, trace_id, span_id, agents = keys[number]
        starts[number] = start = stop
        stop += len(series[own].runs)
        subject = subject_of[number]
        placed.append(Target(case_id, series[own], trace_id, span_id, start, stop, subject, agents))
    if stop > limits.EXPECTED_JUDGMENTS:
        found = f"a verdict on every answer in every run makes {stop:,}; the limit is 20 million"
        fix = advise("Check the run ids, or report on parts with `--judge` or `--evaluator`.")
        raise LimitError(rows.file_names, found, fix)
    index_of = {number: index for index, number in enumerate(originals)} if probed else {}
    probe_targets = []
    for number, target in zip(probed, placed[len(originals) :], strict=True):
        probe = rows.series_keys[keys[number][1]].probe or ""
        original = index_of[original_of[number]]
        # After a swap, A and B name the original's outputs, whichever order the row records.
        if probe in SWAPS:
            target = target._replace(subject=placed[original].subject)
        probe_targets.append(ProbeTarget(probe, original, target))
    return Placement(placed[: len(originals)], probe_targets, starts, stop)


def rows_by_cell(
    rows: Columns, layout: Placement, runs_of: Mapping[int, Sequence[int]], run_names: Sequence[str]
) -> Sequence[int]:
    """Return the row in each cell, or `len(rows)` for none. Two rows for one cell are an error."""
    slots = {series: {run: i for i, run in enumerate(runs)} for series, runs in runs_of.items()}
    starts, no_row = layout.starts, len(rows)
    cells = indexes([no_row]) * layout.size
    places = zip(rows.target, rows.series, rows.run, strict=True)
    for row, (target, series, run) in enumerate(places):
        cell = starts[target] + slots[series][run]
        if cells[cell] != no_row:
            raise _judged_twice(rows, cells[cell], row, run_names)
        cells[cell] = row
    return cells


def by_cell(column: Sequence[int], cells: Sequence[int]) -> Sequence[int]:
    """Return a column's entry for the row in each cell, and 0 where there is no row."""
    if not any(column):
        return indexes([0]) * len(cells)
    padded = indexes(column)
    padded.append(0)
    return indexes([padded[row] for row in cells])


class _MeasuresByCell:
    def __init__(self, values: Sequence[float], numbers: Sequence[int]) -> None:
        self.values, self.numbers = values, numbers

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, cell: int, /) -> Measures | None:
        number, width = self.numbers[cell], len(Measures._fields)
        if not number:
            return None
        values = self.values[(number - 1) * width : number * width]
        return Measures(*[None if math.isnan(value) else value for value in values])


def measures_by_cell(rows: Columns, cells: Sequence[int]) -> CellMeasures:
    """Return what each cell's judgment cost. It is empty if no row says."""
    if not rows.measure_values:
        return ()
    return _MeasuresByCell(rows.measure_values, by_cell(rows.measures, cells))


def confidences_by_cell(rows: Columns, cells: Sequence[int]) -> Sequence[float | None]:
    """Return the confidence that each cell's judgment states. It is empty if no row has one."""
    if len(rows.confidences) == 1:
        return ()
    return [rows.confidences[number] for number in by_cell(rows.confidence, cells)]


def _judged_twice(rows: Columns, first: int, second: int, run_names: Sequence[str]) -> InputError:
    found = (
        f"case {quoted(rows.target_keys[rows.target[first]][0])} is judged twice in run "
        f"{quoted(run_names[rows.run[first]])}, here and in {rows.where(first)}"
    )
    fix = advise(
        "Give each repeat its own run_id (for `judge`, raise `--repeats` in one folder). If a "
        "column tells the rows apart, name it with `--column agent=HEADER`, judge=HEADER or "
        "evaluator=HEADER."
    )
    return InputError(rows.where(second), found, fix)
