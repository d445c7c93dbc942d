"""The results of counterexample runs, as `judge --run-counterexamples` saves them."""

from typing import Literal

from typing_extensions import TypedDict

from evalarc_report.formatting import quoted
from evalarc_report.model.supplements import Attempt
from evalarc_report.readers import files, jsondata
from evalarc_report.readers.context import Context
from evalarc_report.readers.files.columns import FieldNames
from evalarc_report.readers.source import Source

LAYOUT = FieldNames(
    dict.fromkeys(Attempt._fields, ()),
    required=("case_id", "attempt", "outcome"),
    option="a header",
)


class _Row(TypedDict):
    attempt: Literal["1", "2"]
    outcome: Literal["passed", "failed", "error"]
    exit_code: int | None


def read(source: Source, context: Context) -> list[Attempt]:
    """Read every attempt. A retry replaces an attempt that ended in an error."""
    if not source.head_text.strip():
        return []
    attempts: dict[tuple[str, str | None, int], tuple[int, Attempt]] = {}
    for block in files.read_blocks(source, LAYOUT.known({}), context):
        at = LAYOUT.locate(block, {}, context)
        ids = block.required_texts(at["case_id"])
        columns = [block.texts(at.get(field)) for field in Attempt._fields[1:]]
        for row, case_id, *texts in zip(block.rows, ids, *columns, strict=True):
            evaluator, number, outcome, code, engine, output = texts
            raw = {"attempt": number, "outcome": outcome and outcome.lower(), "exit_code": code}
            checked = jsondata.checked(_Row, raw, source, row)
            attempt = Attempt(
                case_id, evaluator, int(checked["attempt"]), checked["outcome"],
                checked["exit_code"], engine, None if context.options.omit_text else output,
            )  # fmt: skip
            earlier = attempts.get(attempt[:3])
            if earlier and earlier[1].outcome != "error":
                found = f"attempt {number} of {quoted(case_id)} is also in row {earlier[0]}"
                raise source.error(row, found, "Keep one result for each attempt.")
            attempts[attempt[:3]] = row, attempt
    return [attempt for _, attempt in attempts.values()]
