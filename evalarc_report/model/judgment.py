"""What every result reader yields."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple, TypeAlias

from evalarc_report.model.base import Number

Status: TypeAlias = Literal[
    "assessed", "missing", "skipped", "error", "unassessed", "not_applicable"
]
Side: TypeAlias = Literal["before", "after"]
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


class Agents(NamedTuple):
    """Who wrote what was judged, as far as the input says: one agent, or the two of a pair."""

    agent: str | None = None
    agent_a: str | None = None
    agent_b: str | None = None

    @property
    def name(self) -> str:
        """`gpt-4o`, or `gpt-4o vs llama` for a pair. Empty if the input names no agent."""
        if self.agent_a is None and self.agent_b is None:
            return self.agent or ""
        pair = f"{self.agent_a or 'A'} vs {self.agent_b or 'B'}"
        if self.agent is None:
            return pair
        return f"{self.agent}: {pair}"

    def named(self) -> dict[str, str]:
        """Return the agents that are named, under their keys in JSON and in tables."""
        return {key: name for key, name in zip(self._fields, self, strict=True) if name}

    def swapped(self) -> "Agents":
        """Return the same pair in the other order."""
        return Agents(self.agent, self.agent_b, self.agent_a)


NO_AGENTS = Agents()


class Reading(NamedTuple):
    """What a judge answered, before any pass rule is applied."""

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
    failure_label: bool = False
    """The label says that the judge failed. Set by the grid, as is `doubtful`."""
    doubtful: Number | str | None = None
    """The score or label, if it may mark a failure and not a verdict."""


class Subject(NamedTuple):
    """What was judged. A text is None where the input does not record it.

    Every field above `has_counterexample` is a named text; see `TEXT_FIELDS`.
    """

    input: str | None = None
    output: str | None = None
    claim: str | None = None
    lines: str | None = None
    address: str | None = None
    finder: str | None = None
    output_a: str | None = None
    output_b: str | None = None
    reference: str | None = None
    context: str | None = None
    rubric: str | None = None
    has_counterexample: bool | None = None
    metadata: tuple[tuple[str, str], ...] = ()
    """The fields to slice by, as pairs of name and value. `--omit-text` keeps only named ones."""

    def texts(self) -> dict[str, str]:
        """Return the texts that are recorded, by name."""
        named = zip(TEXT_FIELDS, self, strict=False)
        return {name: text for name, text in named if isinstance(text, str)}

    def length(self) -> int | None:
        """Count the characters in the judged output, or else in both outputs of the pair."""
        if self.output is not None:
            return len(comparable(self.output))
        if self.output_a is None and self.output_b is None:
            return None
        return len(comparable(self.output_a or "")) + len(comparable(self.output_b or ""))

    def digest(self) -> str | None:
        """Hash the judged output with SHA-256; or else the claim with its place, or the pair."""
        parts: list[str | None]
        if self.output is not None:
            parts = [self.output]
        elif self.claim is not None:
            parts = [self.claim, self.lines, self.address]
        elif self.output_a is not None or self.output_b is not None:
            parts = [self.output_a, "\0", self.output_b]
        else:
            return None
        text = "\n".join(comparable(part or "") for part in parts)
        return hashlib.sha256(text.encode()).hexdigest()


TEXT_FIELDS = Subject._fields[: Subject._fields.index("has_counterexample")]


class Measures(NamedTuple):
    """What one judgment cost. Each is None where the input does not record it."""

    input_tokens: Number | None = None
    output_tokens: Number | None = None
    latency_ms: Number | None = None
    cost_usd: Number | None = None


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
    probe: str | None = None
    """The other way in which the case was shown; None for the case itself."""
    side: Side | None = None
    """Which version of the agent, in a comparison."""
    measures: Measures | None = None
    prompt: str | None = None
    """The judge's prompt before a case is filled in, where it was saved."""
    released_digest: str | None = None
    """The subject's digest in the first release, where the reader now gives a fuller subject."""
    agent: str | None = None
    """What wrote the judged output: a model, a prompt or a version."""
    agent_a: str | None = None
    agent_b: str | None = None
    """For a preference, what wrote output A and what wrote output B."""
    confidence: Number | None = None
    """How sure the judge says it is, on any scale on which higher is surer."""


Batch: TypeAlias = Mapping[str, Sequence[Any]]
"""Some judgments by column, under the field names of `Judgment`. Defaults may be left out."""


def column(batch: Batch, field: str) -> Sequence[Any]:
    """Return one field of every judgment in the batch."""
    if field in batch:
        return batch[field]
    return [Judgment._field_defaults[field]] * len(batch["case_id"])


class Columnar:
    """Judgments that their reader already holds by column. Iterating gives them one by one."""

    def __init__(self, batches: Iterable[Batch]) -> None:
        self.batches = batches

    def __iter__(self) -> Iterator[Judgment]:
        for batch in self.batches:
            columns = [column(batch, field) for field in Judgment._fields]
            yield from map(Judgment._make, zip(*columns, strict=True))


def in_batches(judgments: Iterable[Judgment]) -> Iterator[Batch]:
    """Yield any reader's judgments by column, a few thousand at a time."""
    if isinstance(judgments, Columnar):
        yield from judgments.batches
        return
    stream = iter(judgments)
    while rows := list(islice(stream, 2048)):
        yield dict(zip(Judgment._fields, zip(*rows, strict=True), strict=True))


def comparable(text: str) -> str:
    """Return the text less what saving a table changes: line endings and the spaces around it."""
    return text.replace("\r\n", "\n").strip()


def place(file: str, position: Position) -> str:
    """Name a place in a file: `scores.csv, row 12` or `run.json, at cases[3].value`."""
    if isinstance(position, int):
        return f"{file}, row {position}"
    if position:
        return f"{file}, at {position}"
    return file
