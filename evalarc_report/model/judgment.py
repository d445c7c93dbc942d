"""What every result reader yields."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple, TypeAlias

from evalarc_report.model.base import Number

Status: TypeAlias = Literal[
    "assessed", "missing", "skipped", "error", "unassessed", "not_applicable"
]
Position: TypeAlias = int | str
"""A table's row number, or a JSON path."""

DEFAULT_EVALUATOR = "default"
UNNAMED_JUDGE = "judge"


class Judge(NamedTuple):
    """Who judged, as far as the input says. Any difference makes another judge."""

    name: str | None = None
    model: str | None = None
    version: str | None = None
    deterministic: bool = False
    """A check written in code, whose text is expected to repeat word for word."""


class Reading(NamedTuple):
    """What a judge answered, before any gate is applied."""

    status: Status = "assessed"
    score: Number | None = None
    """Finite, and never a bool."""
    label: str | None = None
    passed: bool | None = None
    """The tool's own pass flag."""
    threshold: Number | None = None
    at_most: bool = False
    """The threshold is a ceiling: lower scores are better."""
    word_as_score: bool = False
    """The label stood where a score belongs, which is an error among numbers."""
    cached: bool = False
    """The tool marks this judgment as a replay from its cache."""
    counted_as_reject: bool = False
    """The judge failed, and the tool stored that as a reject."""


class Subject(NamedTuple):
    """What was judged. A field is None where the input does not record it."""

    input: str | None = None
    output: str | None = None
    claim: str | None = None
    lines: str | None = None
    address: str | None = None
    finder: str | None = None
    has_counterexample: bool | None = None

    def digest(self) -> str | None:
        """SHA-256 of the judged output, or else of the claim with its lines and address."""
        if self.output is None and self.claim is None:
            return None
        parts = [self.claim, self.lines, self.address] if self.output is None else [self.output]
        text = "\n".join(comparable(part or "") for part in parts)
        return hashlib.sha256(text.encode()).hexdigest()


class Judgment(NamedTuple):
    """What one judge said about one case and evaluator in one run."""

    source: int
    """`Source.index` of the file it came from."""
    position: Position
    case_id: str
    evaluator: str
    judge: Judge
    run: str | int | None
    """Text is a declared run id, shared across files. A number is a repetition within this
    file, from 1. With None, a target's nth judgment in the file is repetition n."""
    reading: Reading
    explanation: str | None = None
    error: str | None = None
    subject: Subject | None = None
    trace_id: str | None = None
    span_id: str | None = None


class Batch(NamedTuple):
    """Some judgments by column: the fields of `Judgment`, as sequences of one length."""

    source: Sequence[int]
    position: Sequence[Position]
    case_id: Sequence[str]
    evaluator: Sequence[str]
    judge: Sequence[Judge]
    run: Sequence[str | int | None]
    reading: Sequence[Reading]
    explanation: Sequence[str | None]
    error: Sequence[str | None]
    subject: Sequence[Subject | None]
    trace_id: Sequence[str | None]
    span_id: Sequence[str | None]


class Columnar:
    """Judgments that their reader already holds by column. Iterating gives them one by one."""

    def __init__(self, batches: Iterable[Batch]) -> None:
        self.batches = batches

    def __iter__(self) -> Iterator[Judgment]:
        for batch in self.batches:
            yield from map(Judgment._make, zip(*batch, strict=True))


def in_batches(judgments: Iterable[Judgment]) -> Iterator[Batch]:
    """Any reader's judgments by column."""
    if isinstance(judgments, Columnar):
        yield from judgments.batches
        return
    stream = iter(judgments)
    while rows := list(islice(stream, 2048)):
        yield Batch._make(zip(*rows, strict=True))


def comparable(text: str) -> str:
    """The text less what saving a table changes: line endings and the spaces around it."""
    return text.replace("\r\n", "\n").strip()


def place(file: str, position: Position) -> str:
    """`scores.csv, row 12` or `run.json, at cases[3].value`."""
    if isinstance(position, int):
        return f"{file}, row {position}"
    return f"{file}, at {position}" if position else file
