"""The rulings table, as a person types it or as the page saves it."""

import re
from collections.abc import Iterator, Sequence

from evalarc_report.model.ruling import Ruling
from evalarc_report.phrases import counted, quoted
from evalarc_report.readers import tabular
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import Source
from evalarc_report.readers.tabular import Block, cells
from evalarc_report.readers.tabular.columns import CASE_ID_NAMES, EVALUATOR_NAMES, Layout

LAYOUT = Layout(
    {
        "case_id": CASE_ID_NAMES,
        "evaluator": EVALUATOR_NAMES,
        "label": (
            "ruling", "verdict", "human_label", "human_score", "gold", "gold_label", "truth",
            "ground_truth", "passed", "score", "value",
        ),
        "annotator": ("rater", "reviewer", "labeller", "labeler"),
        "failure_class": (), "note": ("notes", "comment", "reason"),
        "trace_id": (), "span_id": (), "queue": (), "output_sha256": (), "provenance": (),
    },
    required=("case_id", "label"),
    option="--label-column",
)  # fmt: skip
OWNER = "owner"
# The page puts an apostrophe before any cell that a spreadsheet would take for a formula.
_ESCAPED = re.compile(r"'(?=\s*[=+\-@'\uff1d\uff0b\uff0d\uff20]|[\t\r\n])")


def read(sources: Sequence[Source], context: Context) -> list[Ruling]:
    """Every ruling, in the order of the files. A row with no label is counted and left out."""
    rulings: list[Ruling] = []
    for number, source in enumerate(sources):
        known, rows = LAYOUT.known(context.options.label_columns), 0
        before = len(rulings)
        for block in tabular.read_blocks(source, known, context):
            rulings.extend(_rulings(block, number, context))
            rows += len(block.rows)
        if blank := rows - (len(rulings) - before):
            message = f"{source.name} has {counted(blank, 'row')} with no label, left out."
            context.warn("rulings_blank", message)
    return rulings


def _rulings(block: Block, file: int, context: Context) -> Iterator[Ruling]:
    at = LAYOUT.locate(block, context.options.label_columns, context)
    block.required_texts(at["case_id"])
    columns = {field: block.texts(at.get(field)) for field in LAYOUT.fields}
    context.declare_provenance(columns["provenance"])
    if "queue" in at and "output_sha256" in at:
        columns = {field: list(map(_unescaped, texts)) for field, texts in columns.items()}
    for offset, row in enumerate(block.rows):
        cell = {field: texts[offset] for field, texts in columns.items()}
        label = cells.label(cell["label"])
        if label is None:
            continue
        try:
            number = cells.number(label, block.decimal_comma)
        except cells.CellError as error:
            raise block.error(offset, error.found, error.fix) from None
        queue = (cell["queue"] or "").casefold()
        if queue not in ("", "random", "contested"):
            found = f"queue is {quoted(cell['queue'])}"
            raise block.error(offset, found, "Write random or contested, or leave it empty.")
        yield Ruling(
            file, block.source.shown, row, cell["case_id"] or "", cell["evaluator"],
            cell["trace_id"], cell["span_id"], label, number, cell["annotator"] or OWNER,
            cell["failure_class"], None if context.options.omit_text else cell["note"],
            "random" if queue == "random" else "contested" if queue else None,
            cell["output_sha256"] and cell["output_sha256"].lower(),
        )  # fmt: skip


def _unescaped(text: str | None) -> str | None:
    return text[1:].strip() if text and _ESCAPED.match(text) else text
