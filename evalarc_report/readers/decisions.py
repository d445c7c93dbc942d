"""The table of classified decisions."""

from evalarc_report.formatting import quoted
from evalarc_report.model.ids import public_name
from evalarc_report.model.supplements import Decision
from evalarc_report.readers import files
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import cells
from evalarc_report.readers.files.columns import FieldNames
from evalarc_report.readers.source import Source

LAYOUT = FieldNames(
    {
        "decision_id": ("id", "decision", "case_id"),
        "failure_class": ("class", "category", "failure", "failure_mode"),
        "title": ("summary", "name"),
        "provenance": (),
    },
    required=("decision_id", "failure_class"),
)


def read(source: Source, context: Context) -> list[Decision]:
    """Read every decision. A repeated id is an error."""
    chosen = context.options.last_columns
    decisions: list[Decision] = []
    rows: dict[str, int] = {}
    for block in files.read_blocks(source, LAYOUT.known(chosen), context):
        at = LAYOUT.locate(block, chosen, context)
        context.declare_provenance(block.texts(at.get("provenance")))
        ids = block.required_texts(at["decision_id"])
        for row, name in zip(block.rows, ids, strict=True):
            if rows.setdefault(name, row) != row:
                found = f"the decision {quoted(name)} is also in row {rows[name]}"
                raise source.error(row, found, "Give each decision one row and one class.")
        titles = block.texts(None if context.options.omit_text else at.get("title"))
        classes = [cells.failure_class(text) for text in block.texts(at["failure_class"])]
        if context.options.omit_text:
            classes = [name and public_name(name) for name in classes]
        decisions.extend(map(Decision, ids, classes, titles))
    return decisions
