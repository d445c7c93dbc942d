"""A person's verdict on a case: the ground truth."""

import re
import unicodedata
from typing import Literal, NamedTuple, TypeAlias

from evalarc_report.model.base import Number
from evalarc_report.model.grid import Grid, Target
from evalarc_report.model.judgment import Agents, Side

Split: TypeAlias = Literal["test", "dev"]

OWNER = "owner"
"""The annotator of a ruling that names none."""
_LONGEST_NOTE = 500
_SPACE = re.compile(r"\s+|_x000D_")


class JudgeMarks(NamedTuple):
    """What a ruling's row has that a judge's row would. For comparing, never for showing."""

    same_table: bool = False
    """Its file holds the very rows of a table of judgments, in whatever format."""
    has_run: bool = False
    judge: str | None = None
    explanation: str | None = None
    beside_verdict: bool = False
    """The judge's verdict stands in another column of the same row."""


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
    """As given, or else the digest of `output`."""
    output: str | None = None
    """The text that was ruled on. For comparing, never for showing."""
    side: Side | None = None
    split: Split | None = None
    marks: JudgeMarks = JudgeMarks()
    respelled: bool = False
    """Its evaluator was typed in another letter case or spacing."""
    agent: str | None = None
    """Whose output was ruled on, where several agents answered the case."""
    agent_a: str | None = None
    agent_b: str | None = None
    """For a preference, what wrote output A and what wrote output B."""
    final: bool = False
    """It decides its case, whatever the annotators' vote."""
    columns: frozenset[str] = frozenset()
    """The fields that its file has a column for."""

    @property
    def note_fits_the_page(self) -> bool:
        """Whether the ruling dialog is given the note: a short one, from a file that it saved."""
        return self.queue is not None and len(self.note or "") <= _LONGEST_NOTE

    @property
    def agents(self) -> Agents:
        """The agents that the ruling names."""
        return Agents(self.agent, self.agent_a, self.agent_b)

    def is_outdated(self, grid: Grid, target: Target) -> bool:
        """Whether it was made on another output than the one judged, as far as both say.

        A ruling's text may have been through a spreadsheet, so its spacing does not count.
        """
        digest = self.output_sha256
        if digest is None or grid.digest_of(target) is None or grid.has_digest(target, digest):
            return False
        if self.output is None:
            return True
        subject = grid.private_subject_of(target)
        judged = subject.output or subject.claim
        return judged is not None and _unspaced(judged) != _unspaced(self.output)


def _unspaced(text: str) -> str:
    return _SPACE.sub("", unicodedata.normalize("NFC", text)).removeprefix("'")
