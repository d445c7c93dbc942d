"""A reason not to take the figures at their word. Every gate and headline reads the same list."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, Literal, TypeAlias

from pydantic import Field

from evalarc_report.formatting import capital
from evalarc_report.model.base import Frozen, Worded
from evalarc_report.model.judgment import DEFAULT_EVALUATOR

DoubtCode: TypeAlias = Literal[
    "evidence_absent",
    "unfinished",
    "replayed",
    "leaked",
    "unfair_sample",
    "ties",
    "too_few_rulings",
    "outdated",
    "doubtful_value",
    "ruling_in_prompt",
    "assumed_direction",
]
Question: TypeAlias = Literal["repeatable", "accurate", "unbiased", "complete", "changed"]
"""What a gate or headline claims. `changed` is any claim about two reports or two agents."""

EVERY_QUESTION: tuple[Question, ...] = ("repeatable", "accurate", "unbiased", "complete", "changed")


class Doubt(Frozen):
    """One doubt about one judge and evaluator. None stands for all of them."""

    code: DoubtCode
    judge: str | None = None
    evaluator: str | None = None
    bears_on: tuple[Question, ...]
    count: int
    total: int
    found: Worded
    """What was seen, with its counts: a clause in lower case, with no full stop."""
    fix: Worded
    """What to do, in whole sentences. The `--accept` flag is added to it where it is shown."""
    accepted: bool = False
    """The owner accepted it, so it is shown but stops nothing. Set from the options."""
    warning_code: str | None = Field(default=None, exclude=True)
    """The released warning that this doubt takes the place of, whose code programs match on."""

    @staticmethod
    def of(
        code: DoubtCode,
        bears_on: tuple[Question, ...],
        count: int,
        total: int,
        found: str,
        fix: str,
        **more: Any,
    ) -> "Doubt":
        """Make a doubt from the fields that every one has. `more` gives any of the others."""
        return Doubt(
            code=code, bears_on=bears_on, count=count, total=total, found=found, fix=fix, **more
        )

    @property
    def listed_as(self) -> str:
        """Its code in the list of warnings."""
        return self.warning_code or self.code

    @property
    def subject(self) -> str:
        """`gpt-4o on tone`, or as much of that as the doubt is about."""
        names = [self.judge]
        if self.evaluator != DEFAULT_EVALUATOR:
            names.append(self.evaluator)
        return " on ".join(name for name in names if name is not None)

    @property
    def sentence(self) -> str:
        """What was seen, and of whom."""
        if self.subject:
            return f"For {self.subject}, {self.found}."
        # A file's name or a flag keeps its spelling at the start of a sentence.
        if self.found.partition(" ")[0].isalpha():
            return f"{capital(self.found)}."
        return f"{self.found}."

    @property
    def message(self) -> str:
        """The doubt in full."""
        return f"{self.sentence} {remedy([self])}"


def remedy(doubts: Sequence[Doubt]) -> str:
    """Say what to do about doubts of one kind, with each fix once, or that they were accepted."""
    code = doubts[0].code
    if doubts[0].accepted:
        return f"Accepted with --accept {code}."
    fixes = dict.fromkeys(doubt.fix for doubt in doubts)
    return " ".join([*fixes, f"To go on regardless, add --accept {code}."])


def standing(
    doubts: Iterable[Doubt],
    question: Question,
    judges: Collection[str] | None = None,
    evaluator: str | None = None,
) -> list[Doubt]:
    """Return the doubts, less the accepted ones, that bear on a claim about these judges."""
    return [
        doubt
        for doubt in doubts
        if not doubt.accepted
        and question in doubt.bears_on
        and (judges is None or doubt.judge is None or doubt.judge in judges)
        and (evaluator is None or doubt.evaluator in (None, evaluator))
    ]


def can_cause(doubts: Iterable[Doubt]) -> list[Doubt]:
    """Keep the doubts that could explain bad news. A replay can hide a fault, but not cause one."""
    return [doubt for doubt in doubts if doubt.code != "replayed"]
