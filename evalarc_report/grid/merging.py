"""`--merge-evaluators`, for inputs in which each case has a rubric of its own."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

from evalarc_report.grid.columns import Columns
from evalarc_report.grid.judges import require_known
from evalarc_report.model.base import Notice
from evalarc_report.model.grid import Grid
from evalarc_report.model.options import Options
from evalarc_report.model.ruling import Ruling

MERGED = "merged"
_ENOUGH_TO_SUGGEST = 5
_FEW_CASES = 2


def to_merge(rows: Columns, options: Options) -> frozenset[str]:
    """Return the evaluators that `--evaluator` keeps.

    Checks written in code stay apart from judges.
    """
    if not options.merge_evaluators:
        return frozenset()
    evaluators = {key.evaluator for key in rows.series_keys}
    require_known("--evaluator", options.evaluators, evaluators)
    judged = {key.evaluator for key in rows.series_keys if not key.judge.deterministic}
    return frozenset(options.evaluators or judged or evaluators)


def selection(options: Options) -> Options:
    """Return the options by which to select rows, once the named evaluators have been merged."""
    if options.merge_evaluators and options.evaluators:
        return options.model_copy(update={"evaluators": [MERGED]})
    return options


def merged(rows: Columns, evaluators: Collection[str]) -> Columns:
    """Make these evaluators one.

    Each target keeps its evaluator's name as its span, so two rubrics of one case stay two targets.
    """
    if not evaluators:
        return rows
    targets = []
    for case_id, series, trace_id, span_id, agents in rows.target_keys:
        evaluator = rows.series_keys[series].evaluator
        span = _span(evaluator, span_id) if evaluator in evaluators else span_id
        targets.append((case_id, series, trace_id, span, agents))
    keys = [
        k._replace(evaluator=MERGED) if k.evaluator in evaluators else k for k in rows.series_keys
    ]
    return replace(rows, target_keys=targets).with_series(keys)


def ruling_under_merge(ruling: Ruling, grid: Grid) -> Ruling:
    """Return a ruling that names one of the merged evaluators, under the grid's names for it."""
    if ruling.evaluator is None or ruling.evaluator not in grid.merged_evaluators:
        return ruling
    if ruling.evaluator == MERGED and ruling.span_id is not None:
        return ruling
    return ruling._replace(evaluator=MERGED, span_id=_span(ruling.evaluator, ruling.span_id))


def suggestion(grid: Grid) -> Iterator[Notice]:
    """Suggest merging where most of the evaluators have a case or two of their own."""
    evaluators = {series.evaluator for series in grid.series if not series.identity.deterministic}
    if len(evaluators) < _ENOUGH_TO_SUGGEST:
        return
    pairs = {(target.series.evaluator, target.case_id) for target in grid.targets}
    sizes = Counter(evaluator for evaluator, _ in pairs)
    small = {evaluator for evaluator in evaluators if sizes[evaluator] <= _FEW_CASES}
    cases = {case_id for evaluator, case_id in pairs if evaluator in small}
    if min(len(small), len(cases)) >= _ENOUGH_TO_SUGGEST and 2 * len(small) > len(evaluators):
        message = (
            f"{len(small):,} of {len(evaluators):,} evaluators have only one or two cases, "
            "too few to measure. If each case has its own rubric for one judge, add "
            "--merge-evaluators."
        )
        yield Notice(code="many_evaluators", message=message)


def _span(evaluator: str, span_id: str | None) -> str:
    if span_id is None:
        return evaluator
    return f"{evaluator}: {span_id}"
