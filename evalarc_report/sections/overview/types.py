"""The Overview's questions and answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from evalarc_report.model.blocks import Link

Key: TypeAlias = Literal["repeatable", "accurate", "unbiased", "complete"]
Verdict: TypeAlias = Literal["yes", "no", "unclear", "not_measured"]


class Answer(NamedTuple):
    """One question about one judge."""

    answer: Verdict
    sentence: str
    link: Link | None = None
    """To the rows behind it."""
    command: str | None = None
    """What would measure it, if nothing has."""
    advice: str = ""
    """What to do, if this turns out to be the most pressing answer."""
    advice_link: Link | None = None
    """To the rows that the advice speaks of, where those are others."""
    needs_rule: bool = False
    """It is not measured only because nobody said which scores or labels pass."""


class NextStep(NamedTuple):
    """The one thing to do next."""

    words: str
    command: str | None = None
    link: Link | None = None


@dataclass(frozen=True, eq=False)
class Overview:
    """The Overview section. It gives no overall grade."""

    judges: Mapping[str, Mapping[Key, Answer]]
    next_step: NextStep
