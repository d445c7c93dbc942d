"""The search for a better rubric: show a writer the mistakes, try its rubric, keep the best.

The search is never given a case of the test set, so nothing that it sends can hold one.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol, TypeAlias

from evalarc_report.errors import InputError
from evalarc_report.formatting import counted, decimal
from evalarc_report.model.base import Frozen, grouped, in_turn
from evalarc_report.model.case import Case, CaseKey
from evalarc_report.model.tuning import (
    OUTCOME_WORDS,
    WHY_DISCARDED,
    Graded,
    RoundOutcome,
    TuningRound,
)
from evalarc_report.runner import writer
from evalarc_report.runner.reply import Reply
from evalarc_report.runner.rubric import RubricSlot
from evalarc_report.stats.agreement import kappa_of_pairs

MOST_ROUNDS = 8
PATIENCE = 4
"""The search ends after this many rounds in a row that kept nothing."""
MISTAKES_SHOWN = 6
_ROOM_TO_GROW = 1_500

Replies: TypeAlias = Mapping[CaseKey, Reply]


class OutOfCalls(Exception):
    """The limit on calls leaves no room for the search to go on."""


class Models(Protocol):
    """The judge and the writer. Either may raise `OutOfCalls`."""

    def judge(self, rubric: str, cases: Sequence[Case]) -> Replies:
        """Judge the cases by this rubric. No case is paid for twice."""

    def write(self, number: int, message: str) -> str:
        """Return the writer's reply in this round."""


class Task(NamedTuple):
    """What the search works on."""

    slot: RubricSlot
    names: Sequence[str]
    """The fields of a case that the prompt shows."""
    cases: Sequence[Case]
    grade: Callable[[Replies], Sequence[Graded]]
    """Sets each reply beside its ruling, and raises `InputError` if their scales differ."""
    quotes_a_case: Callable[[str], bool]


class SearchResult(Frozen):
    """The best rubric, which is the old one if none did better, and how it was found."""

    rubric: str
    first_kappa: float | None
    rounds: tuple[TuningRound, ...]
    ran_out_of_calls: bool


def longest_rubric(original: str) -> int:
    """Return how many characters a rubric may have. The limit does not grow with the rounds."""
    return max(2 * len(original), len(original) + _ROOM_TO_GROW)


def kappa_of(graded: Sequence[Graded]) -> float | None:
    """Return kappa with each missing verdict counted as wrong, so that silence cannot win."""
    labels = sorted({each.ruled for each in graded})
    pairs: Counter[tuple[str, str]] = Counter()
    for each in graded:
        wrong = next((label for label in labels if label != each.ruled), "")
        pairs[each.ruled, wrong if each.given is None else each.given] += 1
    kappa = kappa_of_pairs(pairs)
    return None if kappa is None else float(kappa)


class Search:
    """Holds the best rubric so far, with its verdicts."""

    def __init__(self, task: Task, models: Models) -> None:
        self._task = task
        self._models = models
        self._rubric = task.slot.rubric
        self._replies = models.judge(self._rubric, task.cases)
        self._graded = task.grade(self._replies)
        self._rounds: list[TuningRound] = []
        self._failed: list[TuningRound] = []

    def run(self) -> SearchResult:
        """Ask for rubrics until no mistake is left, or the rounds or the calls run out."""
        first_kappa, ran_out = kappa_of(self._graded), True
        with suppress(OutOfCalls):
            while len(self._rounds) < MOST_ROUNDS and len(self._failed) < PATIENCE:
                if not writer.mistakes_in(self._graded):
                    break
                self._rounds.append(latest := self._round())
                self._failed = [] if latest.outcome == "kept" else [*self._failed, latest]
            ran_out = False
        return SearchResult(
            rubric=self._rubric,
            first_kappa=first_kappa,
            rounds=tuple(self._rounds),
            ran_out_of_calls=ran_out,
        )

    def _round(self) -> TuningRound:
        task, shown = self._task, self._mistakes_to_show()
        prompt, most = task.slot.prompt_with(self._rubric), longest_rubric(task.slot.rubric)
        message = writer.writer_message(prompt, task.names, self._graded, shown, self._failed, most)
        rubric = writer.rubric_in(self._models.write(len(self._rounds) + 1, message))
        if rubric is None:
            return TuningRound(rubric=None, outcome="no_rubric")
        if fault := self._fault_of(rubric):
            return TuningRound(rubric=rubric, outcome=fault)
        # A rubric that mends none of the mistakes it was written for is not worth the other calls.
        tried = self._models.judge(rubric, [each.case for each in shown])
        if not any(_differs(reply, self._replies[key]) for key, reply in tried.items()):
            return TuningRound(rubric=rubric, outcome="fixes_nothing")
        replies = self._models.judge(rubric, task.cases)
        graded: Sequence[Graded] = []
        with suppress(InputError):  # The new rubric made the judge answer on another scale.
            graded = task.grade(replies)
        kappa, best = kappa_of(graded), kappa_of(self._graded)
        if kappa is None or (best is not None and kappa <= best):
            return TuningRound(rubric=rubric, outcome="no_gain", kappa=kappa)
        self._rubric, self._replies, self._graded = rubric, replies, graded
        return TuningRound(rubric=rubric, outcome="kept", kappa=kappa)

    def _mistakes_to_show(self) -> list[Graded]:
        """Take mistakes of each kind in turn, and other ones after a round that failed."""
        kinds = grouped(writer.mistakes_in(self._graded), writer.kind_of_mistake).values()
        mistakes = in_turn(sorted(kinds, key=len, reverse=True))
        start = len(self._failed) * MISTAKES_SHOWN % len(mistakes)
        return (mistakes[start:] + mistakes[:start])[:MISTAKES_SHOWN]

    def _fault_of(self, rubric: str) -> RoundOutcome | None:
        """Return why a rubric is discarded before the judge is paid to try it."""
        task = self._task
        if len(rubric) > longest_rubric(task.slot.rubric):
            return "too_long"
        if task.quotes_a_case(rubric):
            return "quotes_a_case"
        placeholders = set(re.findall(r"\{\{-?\s*(\w+)", rubric))
        if not placeholders.isdisjoint(task.names):
            return "has_placeholder"
        if rubric in (task.slot.rubric, *(each.rubric for each in self._rounds)):
            return "repeated"
        return None


def _differs(new: Reply, old: Reply) -> bool:
    """Whether the new reply holds a verdict, and another than the old one."""
    verdicts = [(reply.passed, reply.score, reply.label) for reply in (new, old)]
    return new.error is None and verdicts[0] != verdicts[1]


def _outcome(found: SearchResult) -> str:
    """Say what the search came to and what would help. The report's finding quotes this."""
    outcomes = Counter(each.outcome for each in found.rounds)
    if outcomes["kept"]:
        return "The writer found a rubric that does better on the cases that it learned from."
    if not outcomes and found.ran_out_of_calls:
        return "No new rubric was tried, because --max-calls left no room for one."
    if not outcomes:
        return "The judge made no mistake outside the test set, so the writer was not asked."
    discarded = {name: count for name, count in outcomes.items() if name in WHY_DISCARDED}
    reasons = "; ".join(
        [f"{WHY_DISCARDED[name]} ({counted(n, 'time')})" for name, n in discarded.items()]
    )
    if discarded == outcomes:
        return (
            f"No new rubric was scored, because every reply of the writer was discarded: "
            f"{reasons}. Try a model that follows instructions better as --writer."
        )
    return (
        "No rubric that was tried agreed better with your labels. Add notes to your rulings that "
        "say what the judge missed, or try a stronger model as --writer."
    )


def rounds_text(found: SearchResult, cases: int) -> str:
    """Tell in Markdown what became of each rubric that the writer was asked for."""

    def kappa(value: float | None) -> str:
        return "" if value is None else f" (kappa {decimal(value)})"

    lines = [
        _outcome(found),
        "",
        f"The search began with the old rubric{kappa(found.first_kappa)}. Its kappas are on the "
        f"{counted(cases, 'case')} that the writer learned from, so they flatter a new rubric.",
        "",
    ]
    for number, each in enumerate(found.rounds, 1):
        lines.append(f"{number}. {OUTCOME_WORDS[each.outcome]}{kappa(each.kappa)}.")
    if found.ran_out_of_calls:
        lines += ["", "The search ended because `--max-calls` left no room for another round."]
    return "\n".join([*lines, ""])
