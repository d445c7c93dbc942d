"""What the parts of `tune` hand to each other."""

from typing import Literal, NamedTuple, TypeAlias

from evalarc_report.model.base import Frozen
from evalarc_report.model.case import Case

TuningVerdict: TypeAlias = Literal["better", "worse", "no_clear_change"]
RoundOutcome: TypeAlias = Literal[
    "kept",
    "no_gain",
    "fixes_nothing",
    "no_rubric",
    "repeated",
    "too_long",
    "has_placeholder",
    "quotes_a_case",
]

WHY_DISCARDED: dict[RoundOutcome, str] = {
    "no_rubric": "the reply held no rubric in a fenced block",
    "repeated": "this rubric had been tried already",
    "too_long": "the rubric was too long",
    "has_placeholder": "the rubric held a placeholder of the prompt",
    "quotes_a_case": "the rubric quoted a ruled case",
}
"""The outcomes of a round whose rubric the judge never tried."""
OUTCOME_WORDS: dict[RoundOutcome, str] = {
    "kept": "Kept, as the best so far",
    "no_gain": "Dropped: it agreed with the rulings no better",
    "fixes_nothing": "Dropped: it changed the verdict on none of the mistakes shown",
    **{name: f"Discarded: {why}" for name, why in WHY_DISCARDED.items()},
}


class Graded(NamedTuple):
    """A judge's verdict on a case, beside the ruling. Both are `pass`, `reject` or a label."""

    case: Case
    ruled: str
    given: str | None
    """None if the judge gave no verdict."""
    explanation: str | None = None
    notes: tuple[str, ...] = ()
    failure_class: str | None = None


class TuningRound(Frozen):
    """One rubric that the writer was asked for, and what became of it."""

    rubric: str | None
    outcome: RoundOutcome
    kappa: float | None = None
    """On the cases that the writer learns from, where it was scored on all of them."""
