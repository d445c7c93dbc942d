"""Join the grids of several sides into one, in which each side is an agent."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from evalarc_report.formatting import natural_key
from evalarc_report.grid.repeats import repeated_cases
from evalarc_report.grid.verdicts import SILENT
from evalarc_report.model.base import grouped
from evalarc_report.model.grid import Grid, Outcome, Series, StoredSubject, Target
from evalarc_report.model.judgment import Agents

T = TypeVar("T")


def joined(sides: Mapping[str, Grid]) -> Grid:
    """Return one grid of the sides' targets, without their probes. The sides share their texts.

    Runs are numbered from 1 on every side, and a side with fewer than another has empty cells.
    """
    every = [series for grid in sides.values() for series in grid.series]
    shared: dict[Series, Series] = {}
    for own in grouped(every, lambda series: (series.identity, series.evaluator)).values():
        shared.update(dict.fromkeys(own, _one_series(own)))
    targets: list[Target] = []
    subjects: list[StoredSubject] = []
    cells: list[tuple[Grid, list[int | None]]] = []
    cell_subjects: list[int] = []
    for name, grid in sides.items():
        taken: list[int | None] = []
        for target in grid.targets:
            series, start = shared[target.series], len(cell_subjects) + len(taken)
            taken += range(target.start, target.stop)
            taken += [None] * (len(series.runs) - len(target.series.runs))
            ids = target.case_id, series, target.trace_id, target.span_id
            place = start, start + len(series.runs), len(subjects) + target.subject
            targets.append(Target(*ids, *place, Agents(name)))
        cell_subjects += [len(subjects) + each for each in _picked(grid.cell_subjects, taken, 0)]
        subjects += grid.subjects
        cells.append((grid, taken))
    texts, absent = cells[0][0].texts, Outcome("missing")
    return Grid(
        series=sorted(
            dict.fromkeys(shared.values()),
            key=lambda series: (natural_key(series.judge), natural_key(series.evaluator)),
        ),
        targets=targets,
        outcomes=[each for grid, own in cells for each in _picked(grid.outcomes, own, absent)],
        votes="".join(each for grid, own in cells for each in _picked(grid.votes, own, SILENT)),
        values=[each for grid, own in cells for each in _picked(grid.values, own, None)],
        explanations=[each for grid, own in cells for each in _picked(grid.explanations, own, 0)],
        errors=[each for grid, own in cells for each in _picked(grid.errors, own, 0)],
        subjects=subjects,
        texts=texts,
        case_ids=list(dict.fromkeys(target.case_id for target in targets)),
        agents=[Agents(name) for name in sides],
        cell_subjects=cell_subjects,
        repeated_cases=repeated_cases(targets, subjects, texts),
    )


def _picked(column: Sequence[T], cells: Sequence[int | None], empty: T) -> list[T]:
    return [empty if cell is None else column[cell] for cell in cells]


def _one_series(own: Sequence[Series]) -> Series:
    """Make one series of a judge and evaluator's on every side, with the newest pass rule."""
    assessed = [series for series in own if series.pass_rule.sources] or own
    ends = [end for series in own for end in series.span or ()]
    runs = max(len(series.runs) for series in own)
    return replace(
        assessed[-1],
        runs=tuple(str(number) for number in range(1, runs + 1)),
        span=(min(ends), max(ends)) if ends else None,
        labels=tuple(dict.fromkeys(label for series in own for label in series.labels)),
    )
