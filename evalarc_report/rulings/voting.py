"""Take the annotators' vote on one judged thing."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from evalarc_report.errors import InputError
from evalarc_report.formatting import quoted
from evalarc_report.grid.verdicts import Answer, strict_majority
from evalarc_report.model.base import Notice, Value
from evalarc_report.model.judgment import place
from evalarc_report.model.options import Options
from evalarc_report.model.ruling import Ruling
from evalarc_report.rulings.matching import about


class Truth(NamedTuple):
    """What the annotators say of one unit."""

    answer: Answer | None
    """That of a final ruling, or else of their strict majority; None if they tie."""
    value: Value | None
    """The majority of the labels as they were written, where there is one."""
    random: bool
    """The unit was drawn at random for ruling."""
    contested: bool
    """It was ruled on because runs or seats disagreed on it."""
    rulings: Sequence[Ruling]
    """One vote for each annotator, and any final rulings."""
    answers: Sequence[Answer]
    """What each of those says."""
    replaced: Sequence[Ruling] = ()
    """Overruled by the same annotator in a later file."""

    @property
    def accepted(self) -> bool | None:
        """The answer, where that is pass or reject."""
        return self.answer if isinstance(self.answer, bool) else None

    @property
    def votes(self) -> dict[str, Answer]:
        """Each annotator's own answer. A final ruling is left out: it was made seeing the rest."""
        cast = zip(self.rulings, self.answers, strict=True)
        return {ruling.annotator: answer for ruling, answer in cast if not ruling.final}

    @property
    def deciding(self) -> list[Ruling]:
        """The rulings that the answer rests on."""
        return _deciding(self.rulings)

    @property
    def standing(self) -> Sequence[Ruling]:
        """One ruling for each annotator, less those that a final ruling overrules."""
        if not any(ruling.final for ruling in self.rulings):
            return self.rulings
        cast = sorted(zip(self.rulings, self.answers, strict=True), key=lambda pair: pair[0].final)
        return list({r.annotator: r for r, answer in cast if answer == self.answer}.values())


def vote(cast: Sequence[tuple[Ruling, Answer]], options: Options) -> Truth:
    """Return the strict majority of one or more rulings, each given with what its label means.

    An annotator has one vote: a later file replaces it, and two answers in one file are an error.
    A final ruling is not a vote: it decides.
    """
    standing: dict[tuple[str, bool], tuple[Ruling, Answer]] = {}
    replaced = []
    for ruling, answer in cast:
        earlier, was = standing.get((ruling.annotator, ruling.final), (ruling, answer))
        kept = ruling
        if earlier.file == ruling.file:
            if was != answer:
                raise _both_ways(ruling, earlier)
        elif was != answer or len({earlier.number, ruling.number} - {None}) > 1:
            replaced.append(earlier)
        else:
            kept = _repeated(ruling, earlier)
        standing[ruling.annotator, ruling.final] = kept, answer
    rulings, answers = zip(*standing.values(), strict=True)
    deciding = _deciding(rulings)
    answer_of_most = strict_majority([standing[r.annotator, r.final][1] for r in deciding])
    value: Value | None = answer_of_most
    if not isinstance(answers[0], str):
        value = strict_majority([r.label if r.number is None else r.number for r in deciding])
    # Correcting or settling a ruling later does not change how its target was drawn.
    queues = {r.queue for r, _ in cast if not r.final} or {r.queue for r, _ in cast}
    contested = "contested" in queues and "random" not in queues
    return Truth(
        answer=answer_of_most,
        value=value,
        random="random" in queues or (options.labels_sampled == "random" and not contested),
        contested=contested,
        rulings=rulings,
        answers=answers,
        replaced=replaced,
    )


def _deciding(rulings: Sequence[Ruling]) -> list[Ruling]:
    """Return the final rulings of the last file that has any, or else every ruling."""
    finals = [ruling for ruling in rulings if ruling.final]
    last = max((ruling.file for ruling in finals), default=None)
    return [ruling for ruling in finals if ruling.file == last] or list(rulings)


def overruled(truths: Iterable[Truth]) -> Iterator[Notice]:
    """Warn of the rulings that their own annotator replaced in a later file."""
    replaced = {ruling for truth in truths for ruling in truth.replaced}
    message = "A later file overrules {} by the same annotator: {}."
    return about("rulings_replaced", replaced, message)


def _repeated(ruling: Ruling, earlier: Ruling) -> Ruling:
    """Keep an earlier note or class that the later row could not have cleared.

    An empty cell clears it. A file without the column does not, nor does a row saved by a page
    that never held the note.
    """
    if "failure_class" not in ruling.columns:
        ruling = ruling._replace(failure_class=earlier.failure_class)
    if "note" not in ruling.columns or (ruling.queue and not earlier.note_fits_the_page):
        ruling = ruling._replace(note=ruling.note or earlier.note)
    return ruling


def _both_ways(ruling: Ruling, earlier: Ruling) -> InputError:
    found = f"{ruling.annotator} rules both ways on {quoted(ruling.case_id)}"
    found += f", here and in row {earlier.row}"
    fix = "Keep one of the two."
    if ruling.side != earlier.side:
        fix = "They are on two versions of the agent: give one side's rulings, or use compare."
    elif ruling.agents != earlier.agents and ruling.agents.name and earlier.agents.name:
        fix = (
            f"They are on {earlier.agents.name} and {ruling.agents.name}, and the judgments name "
            "no agent. Add an `agent` column to the judgments, or give one agent's rulings."
        )
    return InputError(place(ruling.shown, ruling.row), found, fix)
