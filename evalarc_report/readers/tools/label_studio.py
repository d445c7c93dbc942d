"""Label Studio's exports, as a table with a row for each annotation."""

from collections.abc import Iterator
from typing import Any

from evalarc_report.model.options import Options, column_pairs
from evalarc_report.readers.files import TableChunk, paths
from evalarc_report.readers.jsondata import as_dict, as_list

_FLAT = frozenset({"annotation_id", "annotator", "lead_time"})
"""The JSON-MIN and CSV exports have these."""
_VALUES = ("choices", "rating", "number")
"""Where a control keeps its verdict. Other controls, such as text areas, hold none."""
_CASE_FIELDS = ("case_id", "agent", "agent_a", "agent_b", "evaluator", "output", "answer", "split")


def is_flat(block: TableChunk) -> bool:
    """Whether this is an export in which a task's data stands beside the annotator's answers."""
    return _FLAT.issubset(block.header)


def annotations(block: TableChunk, options: Options) -> TableChunk:
    """Return an export with a column for each control, and any other table as it is."""
    named = [name for _, name in column_pairs(options.label_columns)]
    if any(name.startswith("annotations") for name in named):
        return block
    if {"data", "annotations"}.issubset(block.header):
        rows = [(row, each) for row, task in block.records() for each in _annotations(task)]
    elif is_flat(block):
        rows = [(row, {k: _plain(v) for k, v in each.items()}) for row, each in block.records()]
    else:
        return block
    header = list(dict.fromkeys(name for _, record in rows for name in record))
    columns = [[record.get(name) for _, record in rows] for name in header]
    return block._replace(header=header, rows=[row for row, _ in rows], column=columns.__getitem__)


def _annotations(task: dict[str, Any]) -> Iterator[dict[str, object]]:
    """Yield each annotation that was not cancelled, or the bare task if it has none."""
    data = as_dict(task["data"])
    case = {"data": data} | {name: data[name] for name in _CASE_FIELDS if name in data}
    kept = [each for each in _objects(task["annotations"]) if not each.get("was_cancelled")]
    for annotation in kept or [{}]:
        person = annotation.get("completed_by")
        record = case | {"annotator": person.get("email") if isinstance(person, dict) else person}
        for result in _objects(annotation.get("result")):
            record[str(result.get("from_name"))] = _plain(result.get("value"))
        yield record


def _objects(value: object) -> list[dict[str, Any]]:
    return [each for each in as_list(value) if isinstance(each, dict)]


def _plain(cell: object) -> object:
    """Unwrap a control's value: `{"choices": ["pass"]}` is pass, and `[{"rating": 4}]` is 4."""
    value = paths.structured(cell)
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, dict) and len(value) == 1 and value.keys() <= {*_VALUES, "text"}:
        (inner,) = value.values()
        return ", ".join(map(str, inner)) if isinstance(inner, list) else inner
    return cell
