"""A person's verdict on a case: the ground truth."""

from typing import Literal, NamedTuple

from evalarc_report.model.base import Number


class Ruling(NamedTuple):
    """One row of a rulings table."""

    file: int
    """Which of the rulings files; where two disagree, the later one wins."""
    shown: str
    """The file's path as the user gave it, for errors."""
    row: int
    case_id: str
    evaluator: str | None
    trace_id: str | None
    span_id: str | None
    label: str
    number: Number | None
    """The label, if it is a number."""
    annotator: str
    failure_class: str | None
    note: str | None
    queue: Literal["random", "contested"] | None
    output_sha256: str | None
