"""From a stream of judgments to the grid of targets by runs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter

from evalarc_report.formatting import natural_key
from evalarc_report.grid import cells, merging, non_verdicts, runs, scales, warnings
from evalarc_report.grid.columns import Columns, File
from evalarc_report.grid.measures import MeasuresByCell, MeasureStore
from evalarc_report.grid.pass_rules import assumed_directions
from evalarc_report.grid.preparing import Prepared, prepared
from evalarc_report.grid.privacy import names_like_text
from evalarc_report.grid.rows import Rows
from evalarc_report.model.grid import (
    Grid,
    Outcome,
    Series,
    VerdictScale,
    vote_of,
)
from evalarc_report.model.judgment import Judge
from evalarc_report.model.options import Options
from evalarc_report.model.recording import Recording

__all__ = ["File", "Rows", "build_grid"]


def build_grid(
    rows: Rows,
    options: Options,
    recording: Recording | None = None,
    *,
    beside: Sequence[Rows] = (),
    without_rule: Collection[VerdictScale] = (),
) -> Grid:
    """Build the grid of the gathered rows, with its warnings and doubts.

    `beside` has the other sides of a comparison. Their values count in choosing the pass rule, so
    that every side gets the same, and in a comparison the judged output may differ between runs.
    `without_rule` has the scales on which answers may be shown if nothing says what passes.
    """
    kept = prepared(rows, options, recording, beside)
    table, counts = kept.rows, kept.counts
    runs_of = runs.of_each_series(table, kept.run_names, recording is not None)
    scaled = scales.scaled(table, counts, options, recording, kept.beside, without_rule)
    prompts = _prompts(table)
    series = _series(kept, scaled, runs_of, {} if options.omit_text else prompts)
    originals = {n: each for n, each in series.items() if table.series_keys[n].probe is None}
    layout = cells.lay_out_targets(table, series, kept.subject_of, kept.original_of)
    row_in = cells.rows_by_cell(table, layout, runs_of, kept.run_names)
    grid = replace(
        _filled(table, rows.measures, originals, scaled, layout, row_in),
        excluded_cases=kept.excluded_cases,
        excluded=kept.excluded,
        filtered_out=kept.filtered_out,
        run_files=kept.run_files,
        merged_evaluators=kept.merged_evaluators,
        private_prompts={series[n]: prompts[n] for n in series if n in prompts},
        doubts=[
            *non_verdicts.doubts(table, series, counts),
            *kept.doubts,
            *assumed_directions(originals.values()),
        ],
    )
    found = [*kept.warnings, *warnings.of_readings(table, originals, counts)]
    if recording is None:
        if not beside:
            found += warnings.unchecked_outputs(grid)
        found += warnings.changed_thresholds(grid)
        found += merging.suggestion(grid)
    if options.omit_text:
        found += names_like_text(grid, options)
    return replace(grid, warnings=found)


def _prompts(rows: Columns) -> dict[int, str]:
    """Each series' own prompt, else its judge's, which may stand in its first row only."""
    keys = rows.series_keys
    of_judge: dict[Judge, str] = {}
    for series in sorted(rows.prompts, key=lambda series: keys[series].probe is not None):
        of_judge.setdefault(keys[series].judge, rows.prompts[series])
    return {
        series: rows.prompts.get(series, of_judge[key.judge])
        for series, key in enumerate(keys)
        if key.judge in of_judge
    }


def _series(
    kept: Prepared,
    scaled: Mapping[int, scales.Scaled],
    runs_of: Mapping[int, Sequence[int]],
    prompts: Mapping[int, str],
) -> dict[int, Series]:
    rows, counts = kept.rows, kept.counts
    series = {}
    for number in sorted(scaled):
        evaluator, judge, _ = rows.series_keys[number]
        series[number] = Series(
            judge=kept.judge_names[judge],
            identity=judge,
            evaluator=evaluator,
            runs=tuple(kept.run_names[run] for run in runs_of[number]),
            pass_rule=scaled[number].pass_rule,
            span=scaled[number].span,
            labels=scaled[number].labels,
            prompt=prompts.get(number),
            cached=sum(times for n, times in counts[number].items() if rows.readings[n].cached),
        )
    return series


def _filled(
    rows: Columns,
    measures: MeasureStore,
    series: Mapping[int, Series],
    scaled: Mapping[int, scales.Scaled],
    layout: cells.Layout,
    row_in: Sequence[int],
) -> Grid:
    """The grid with every cell filled from its row. Outcomes are few, so they go by number."""
    distinct = [Outcome("missing")]
    number_of: dict[int, dict[int, int]] = {}
    for own, each in scaled.items():
        number_of[own] = {reading: n for n, reading in enumerate(each.outcomes, len(distinct))}
        distinct += each.outcomes.values()
    of_row = [number_of[s][r] for s, r in zip(rows.series, rows.reading, strict=True)]
    numbers = [0 if row == cells.NO_ROW else of_row[row] for row in row_in]
    votes = [vote_of(o.status, o.accepted, o.score) for o in distinct]
    values = [outcome.value for outcome in distinct]
    return Grid(
        series=sorted(
            series.values(), key=lambda s: (natural_key(s.judge), natural_key(s.evaluator))
        ),
        targets=layout.targets,
        case_ids=list(dict.fromkeys(map(attrgetter("case_id"), layout.targets))),
        agents=list(dict.fromkeys(map(attrgetter("agents"), layout.targets))),
        outcomes=[distinct[number] for number in numbers],
        votes="".join([votes[number] for number in numbers]),
        values=[values[number] for number in numbers],
        explanations=cells.by_cell(rows.explanation, row_in),
        errors=cells.by_cell(rows.error, row_in),
        subjects=rows.subjects,
        texts=rows.texts,
        probe_targets=layout.probe_targets,
        cell_subjects=cells.by_cell(rows.subject, row_in),
        measures=MeasuresByCell(measures, cells.by_cell(rows.measures, row_in)) if measures else (),
    )
