"""The stages that settle which rows count, and whose they are, before any is given a verdict."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from evalarc_report.errors import InputError
from evalarc_report.grid import judges, merging, non_verdicts, outputs, pass_rules, probes, runs
from evalarc_report.grid.columns import Columns, ReadingCounts
from evalarc_report.grid.rows import Rows
from evalarc_report.model.base import Notice
from evalarc_report.model.doubt import Doubt
from evalarc_report.model.grid import Place
from evalarc_report.model.judgment import Judge, Reading
from evalarc_report.model.options import Options
from evalarc_report.model.recording import Recording


class Prepared(NamedTuple):
    """The rows that count. The fields that `Grid` has too are described there."""

    rows: Columns
    counts: ReadingCounts
    beside: Mapping[str, Sequence[Reading]]
    """Each evaluator's readings on the other sides of a comparison."""
    judge_names: Mapping[Judge, str]
    run_names: Sequence[str]
    subject_of: Sequence[int]
    original_of: Mapping[int, int]
    run_files: Mapping[str, tuple[int, ...]]
    excluded_cases: Sequence[str]
    excluded: Mapping[tuple[str, str], int]
    filtered_out: Mapping[str, set[Place]]
    merged_evaluators: frozenset[str]
    warnings: Sequence[Notice]
    doubts: Sequence[Doubt]


class _Identified(NamedTuple):
    rows: Columns
    counts: ReadingCounts
    merged_evaluators: frozenset[str]


def prepared(
    rows: Rows, options: Options, recording: Recording | None, beside: Sequence[Rows]
) -> Prepared:
    """Name the judges, runs and probes, and drop what the options or the guards leave out."""
    whole = _identified(rows, options, recording)
    others = _readings_by_evaluator([_identified(each, options, recording) for each in beside])
    own = _readings_by_evaluator([whole])
    pass_rules.check_options(options, {e: own.get(e, []) + others.get(e, []) for e in own | others})
    if options.merge_evaluators and options.evaluators:
        options = options.model_copy(update={"evaluators": [merging.MERGED]})
    names = judges.names_of({key.judge for key in whole.rows.series_keys})
    named = runs.named(judges.selected(whole.rows, names, options))
    checked = outputs.checked(named.rows, named.names, options, reruns=bool(beside))
    matched = probes.matched(checked.rows, names)
    kept = matched.rows
    excluded = {}
    for series, count in checked.excluded.items():
        evaluator, judge, probe = kept.series_keys[series]
        if probe is None:
            excluded[names[judge], evaluator] = count
    return Prepared(
        rows=kept,
        counts=whole.counts if len(kept) == len(whole.rows) else kept.reading_counts(),
        beside=others,
        judge_names=names,
        run_names=named.names,
        subject_of=checked.subject_of,
        original_of=matched.original_of,
        run_files=named.files,
        excluded_cases=checked.excluded_cases,
        excluded=excluded,
        filtered_out=judges.filtered_out(whole.rows, names, options, set(checked.excluded_cases)),
        merged_evaluators=whole.merged_evaluators,
        warnings=[*named.warnings, *checked.warnings, *matched.warnings],
        doubts=matched.doubts,
    )


def _identified(rows: Rows, options: Options, recording: Recording | None) -> _Identified:
    """The rows with one key for each judge, evaluator and probe, and with failures marked."""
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
    marked = non_verdicts.marked(table, counts, options, declared=recording is not None)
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
