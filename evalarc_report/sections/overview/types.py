"""The Overview's questions and answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from evalarc_report.model.blocks import Link, Tone

Key: TypeAlias = Literal["repeatable", "accurate", "unbiased", "complete"]
Verdict: TypeAlias = Literal["yes", "no", "unclear", "not_measured"]

_WORDS: dict[Verdict, str] = {
    "yes": "Yes",
    "no": "No",
    "unclear": "Unclear",
    "not_measured": "Not measured",
}
_UNCONFIRMED_WORDS: dict[Verdict, str] = {"yes": "Probably", "no": "Probably not"}
_TONES: dict[Verdict, Tone] = {"yes": "good", "no": "bad", "unclear": "warn"}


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
    confirmed: bool | None = None
    """Whether the whole 95% interval agrees with a yes or no. None for the other answers."""
    setup_command: str | None = None
    """What to run before `command`, unless the judge is set up already."""
    closing_command: str | None = None
    """The `audit` to run after `command`, where that only collects judgments."""

    @property
    def words(self) -> str:
        """The answer as it is shown."""
        if self.confirmed is False:
            return _UNCONFIRMED_WORDS[self.answer]
        return _WORDS[self.answer]

    @property
    def tone(self) -> Tone | None:
        """Only a confirmed answer is green or red."""
        if self.confirmed is False:
            return "warn"
        return _TONES.get(self.answer)


Answers: TypeAlias = Mapping[Key, Answer]


class NextStep(NamedTuple):
    """The one thing to do next."""

    advice: str
    command: str | None = None
    link: Link | None = None
    setup_command: str | None = None
    closing_command: str | None = None
    judge: str | None = None
    opening: str = ""
    """Says which judge to work on, where the advice is not for all."""

    @property
    def words(self) -> str:
        """The step as it is shown."""
        return self.opening + self.advice


class Note(NamedTuple):
    """A line under the headline."""

    words: str
    link: Link | None = None
    command: str | None = None
    advice: str = ""
    """What to do about it, which `link` then leads to."""
    is_caveat: bool = False
    """It keeps the headline from being green."""
    bias: str = ""
    """A bias that it shows, as the headline says it: `is too lenient on ada`."""


@dataclass(frozen=True, eq=False)
class Overview:
    """The Overview section. It gives no overall grade."""

    judges: Mapping[str, Answers]
    """Best first."""
    next_step: NextStep
    notes: Sequence[Note] = ()

    @property
    def best(self) -> str:
        """The judge that the headline and the notes are about."""
        return next(iter(self.judges))
