"""From a stream of judgments to the grid of targets by runs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from operator import attrgetter
from typing import NamedTuple

from evalarc_report.errors import InputError
from evalarc_report.formatting import natural_key
from evalarc_report.grid import (
    cells,
    judge_thresholds,
    judges,
    merging,
    non_verdicts,
    outputs,
    pass_rules,
    probes,
    repeats,
    runs,
    scales,
    warnings,
)
from evalarc_report.grid.columns import Columns, File, ReadingCounts
from evalarc_report.grid.privacy import names_like_text
from evalarc_report.grid.rows import Rows
from evalarc_report.model.grid import Grid, Outcome, Series, VerdictScale, vote_of
from evalarc_report.model.judgment import Judge, Reading
from evalarc_report.model.options import Options
from evalarc_report.model.recording import Recording
from evalarc_report.model.ruling import Ruling

__all__ = ["File", "Rows", "build_grid"]


class _Identified(NamedTuple):
    rows: Columns
    counts: ReadingCounts
    merged_evaluators: frozenset[str]


def _identified(
    rows: Rows, options: Options, recording: Recording | None, rulings: Sequence[Ruling]
) -> _Identified:
    """Give each judge, evaluator and probe one key, and mark the failures."""
    table = rows.columns()
    if not len(table):
        raise InputError(table.file_names, "there are no judgments", "Score the cases first.")
    if recording and options.merge_evaluators:
        found = "each evaluator of a trace input has a rating of its own"
        raise InputError("--merge-evaluators", found, "Leave out the option.")
    judges.refuse_long_names(table)
    evaluators = merging.to_merge(table, options)
    table = probes.with_one_spelling(merging.merged(table, evaluators), options.omit_text)
    counts = table.reading_counts()
    marked = non_verdicts.marked(table, counts, options, recording is not None, rulings)
    if marked is not table:
        counts = marked.reading_counts()
    settled = judges.settled(marked, counts, options)
    if len(settled.series_keys) < len(marked.series_keys):
        counts = settled.reading_counts()
    return _Identified(settled, counts, evaluators)


def _readings_by_evaluator(sides: Sequence[_Identified]) -> dict[str, list[Reading]]:
    found: dict[str, list[Reading]] = {}
    for side in sides:
        for series, numbers in side.counts.items():
            readings = [side.rows.readings[number] for number in numbers]
            found.setdefault(side.rows.series_keys[series].evaluator, []).extend(readings)
    return found


def build_grid(
    rows: Rows,
    options: Options,
    recording: Recording | None = None,
    *,
    beside: Sequence[Rows] = (),
    without_rule: Collection[VerdictScale] = (),
    rulings: Sequence[Ruling] = (),
) -> Grid:
    """Build the grid of the gathered rows, with its warnings and doubts.

    `beside` has the other sides of a comparison. Their values count in choosing the pass rule, so
    that every side gets the same, and in a comparison the judged output may differ between runs.
    `without_rule` has the scales on which answers may be shown if nothing says what passes.
    `rulings` serve only to show which values are verdicts.
    """
    whole = _identified(rows, options, recording, rulings)
    sides = [_identified(each, options, recording, rulings) for each in beside]
    pass_rules.check_options(options, _readings_by_evaluator([whole, *sides]))
    names = judges.names_of({key.judge for key in whole.rows.series_keys})
    selection = merging.selection(options)
    named = runs.named(judges.selected(whole.rows, names, selection))
    checked = outputs.checked(named.rows, named.names, options, reruns=bool(beside))
    matched = probes.matched(checked.rows, names)
    table = matched.rows
    counts = whole.counts if len(table) == len(whole.rows) else table.reading_counts()

    runs_of = runs.of_each_series(table, named.names, recording is not None)
    others = _readings_by_evaluator(sides)
    thresholds = judge_thresholds.by_series(whole.rows, whole.counts, names, options)
    scaled = scales.scaled(table, counts, options, recording, others, without_rule, thresholds)
    confident = set(compress(table.series, table.confidence)) if table.confidences[1:] else set()
    prompts = _prompts(table)
    series = {}
    for number in sorted(scaled):
        evaluator, judge, _ = table.series_keys[number]
        series[number] = Series(
            judge=names[judge],
            identity=judge,
            evaluator=evaluator,
            runs=tuple(named.names[run] for run in runs_of[number]),
            pass_rule=scaled[number].pass_rule,
            span=scaled[number].span,
            labels=scaled[number].labels,
            prompt=None if options.omit_text else prompts.get(number),
            cached=sum(times for n, times in counts[number].items() if table.readings[n].cached),
            states_confidence=number in confident,
        )
    originals = {n: each for n, each in series.items() if table.series_keys[n].probe is None}

    layout = cells.lay_out_targets(table, series, checked.subject_of, matched.original_of)
    row_in = cells.rows_by_cell(table, layout, runs_of, named.names)
    grid = replace(
        _filled(table, originals, scaled, layout, row_in),
        excluded_cases=checked.excluded_cases,
        excluded={(names[key.judge], key.evaluator): n for key, n in checked.excluded.items()},
        filtered_out=judges.filtered_out(whole.rows, names, selection, set(checked.excluded_cases)),
        run_files=named.files,
        merged_evaluators=whole.merged_evaluators,
        private_prompts={series[n]: prompts[n] for n in series if n in prompts},
        doubts=[
            *non_verdicts.doubts(table, series, counts),
            *matched.doubts,
            *pass_rules.assumed_directions(originals.values()),
        ],
    )
    found = [*named.warnings, *checked.warnings, *matched.warnings]
    found += warnings.of_readings(table, originals, counts)
    if recording is None:
        if not beside:
            found += warnings.unchecked_outputs(grid)
        found += warnings.changed_thresholds(grid)
        found += merging.suggestion(grid)
    if options.omit_text:
        found += names_like_text(grid, options)
    return replace(grid, warnings=found)


def _prompts(rows: Columns) -> dict[int, str]:
    """Return each series' own prompt, else its judge's, which may stand in its first row only."""
    keys = rows.series_keys
    of_judge: dict[Judge, str] = {}
    for series in sorted(rows.prompts, key=lambda series: keys[series].probe is not None):
        of_judge.setdefault(keys[series].judge, rows.prompts[series])
    return {
        series: rows.prompts.get(series, of_judge[key.judge])
        for series, key in enumerate(keys)
        if key.judge in of_judge
    }


def _filled(
    rows: Columns,
    series: Mapping[int, Series],
    scaled: Mapping[int, scales.Scaled],
    layout: cells.Placement,
    row_in: Sequence[int],
) -> Grid:
    """Fill every cell from its row. Outcomes are few, so they go by number."""
    distinct = [Outcome("missing")]
    number_of: dict[int, dict[int, int]] = {}
    for own, each in scaled.items():
        number_of[own] = {reading: n for n, reading in enumerate(each.outcomes, len(distinct))}
        distinct += each.outcomes.values()
    of_row = [number_of[s][r] for s, r in zip(rows.series, rows.reading, strict=True)]
    numbers = cells.by_cell(of_row, row_in)
    votes = [vote_of(o.status, o.accepted, o.score) for o in distinct]
    values = [outcome.value for outcome in distinct]
    cached = {n for own in number_of.values() for r, n in own.items() if rows.readings[r].cached}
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
        repeated_cases=repeats.repeated_cases(layout.targets, rows.subjects, rows.texts),
        cached_cells=frozenset(c for c, n in enumerate(numbers if cached else ()) if n in cached),
        cell_subjects=cells.by_cell(rows.subject, row_in),
        measures=cells.measures_by_cell(rows, row_in),
        confidences=cells.confidences_by_cell(rows, row_in),
    )
