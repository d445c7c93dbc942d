"""A table's rows as judgments, by column."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from evalarc_report.model.judgment import (
    DEFAULT_EVALUATOR,
    TEXT_FIELDS,
    Batch,
    Judge,
    Measures,
    Subject,
)
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import TableChunk, cells
from evalarc_report.readers.table import optional
from evalarc_report.readers.table.layout import JUDGE_FIELDS
from evalarc_report.readers.table.readings import each_distinct, readings


def batch_of(
    block: TableChunk,
    at: Mapping[str, int],
    by: Mapping[str, int],
    runs: Sequence[str | int | None],
    errors: Sequence[str | None],
    context: Context,
) -> Batch:
    """These rows as judgments. `at` has each field's column, and `by` each `--by` name's."""
    size = len(block.rows)
    batch: dict[str, Sequence[Any]] = {
        "source": [block.source.index] * size,
        "position": block.rows,
        "case_id": block.required_texts(at["case_id"]),
        "evaluator": block.required_texts(at["evaluator"])
        if "evaluator" in at
        else [DEFAULT_EVALUATOR] * size,
        "judge": each_distinct(block, [at.get(field) for field in JUDGE_FIELDS], Judge),
        "run": runs,
        "reading": readings(block, at, errors, context.options),
        "explanation": block.sparse_texts(at.get("explanation")),
        "error": errors,
        "subject": _subjects(block, at, by),
        "trace_id": block.texts(at.get("trace_id")),
        "span_id": block.texts(at.get("span_id")),
    }
    if "probe" in at:
        batch["probe"] = optional.probes(block, at["probe"])
    if "side" in at:
        batch["side"] = optional.sides(block, at["side"], context.options)
    if not at.keys().isdisjoint(Measures._fields):
        batch["measures"] = optional.measures(block, at, context)
    if "judge_prompt" in at:
        batch["prompt"] = block.sparse_texts(at["judge_prompt"])
    return batch


def _subjects(
    block: TableChunk, at: Mapping[str, int], by: Mapping[str, int]
) -> Sequence[Subject | None]:
    size = len(block.rows)
    if not by and at.keys().isdisjoint(Subject._fields):
        return [None] * size
    read_flag = partial(cells.flag, column="has_counterexample")
    flags = each_distinct(block, [at.get("has_counterexample")], read_flag)
    metadata = each_distinct(block, list(by.values()), partial(_metadata, list(by)))
    texts = [block.texts(at.get(field)) for field in TEXT_FIELDS]
    return list(map(Subject._make, zip(*texts, flags, metadata, strict=True)))


def _metadata(names: Sequence[str], *values: str | None) -> tuple[tuple[str, str], ...]:
    return tuple((name, value) for name, value in zip(names, values, strict=True) if value)
