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
    """That of their strict majority; None if they tie."""
    value: Value | None
    """The majority of the labels as they were written, where there is one."""
    random: bool
    """The unit was drawn at random for ruling."""
    contested: bool
    """It was ruled on because runs or seats disagreed on it."""
    rulings: Sequence[Ruling]
    """One for each annotator."""
    answers: Sequence[Answer]
    """What each of those says."""
    replaced: Sequence[Ruling] = ()
    """Overruled by the same annotator in a later file."""

    @property
    def accepted(self) -> bool | None:
        """The answer, where that is pass or reject."""
        return self.answer if isinstance(self.answer, bool) else None


def vote(cast: Sequence[tuple[Ruling, Answer]], options: Options) -> Truth:
    """Return the strict majority of one or more rulings, each given with what its label means.

    An annotator has one vote: a later file replaces it, and two answers in one file are an error.
    """
    standing: dict[str, tuple[Ruling, Answer]] = {}
    replaced = []
    for ruling, answer in cast:
        earlier, was = standing.get(ruling.annotator, (ruling, answer))
        kept = ruling
        if earlier.file == ruling.file:
            if was != answer:
                raise _both_ways(ruling, earlier)
        elif was != answer or len({earlier.number, ruling.number} - {None}) > 1:
            replaced.append(earlier)
        else:
            kept = _repeated(ruling, earlier)
        standing[ruling.annotator] = kept, answer
    rulings, answers = zip(*standing.values(), strict=True)
    answer_of_most = strict_majority(answers)
    value: Value | None = answer_of_most
    if not isinstance(answers[0], str):
        value = strict_majority([r.label if r.number is None else r.number for r in rulings])
    # Correcting a ruling in a later file does not change how its target was drawn.
    queues = {ruling.queue for ruling, _ in cast}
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


def overruled(truths: Iterable[Truth]) -> Iterator[Notice]:
    """Warn of the rulings that their own annotator replaced in a later file."""
    replaced = {ruling for truth in truths for ruling in truth.replaced}
    message = "A later file overrules {} by the same annotator: {}."
    return about("rulings_replaced", replaced, message)


def _repeated(ruling: Ruling, earlier: Ruling) -> Ruling:
    """Keep the earlier note, which the page leaves out when it repeats a ruling as a random one."""
    return ruling._replace(
        note=ruling.note or earlier.note,
        failure_class=ruling.failure_class or earlier.failure_class,
    )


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
