"""What the functions of a section give back: its result, gates, finding, checks and JSON."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Generic, Literal, NamedTuple, TypeAlias, TypeVar

from evalarc_report.model.base import Notice
from evalarc_report.model.blocks import Link, Tone
from evalarc_report.model.doubt import Doubt, Question

R = TypeVar("R")
Json: TypeAlias = dict[str, object]
CheckResult: TypeAlias = Literal["passed", "failure", "error", "skipped"]


class Analysed(NamedTuple, Generic[R]):
    """A section's result, with what it found amiss on the way."""

    result: R
    warnings: Sequence[Notice] = ()
    doubts: Sequence[Doubt] = ()
    shown: bool = True
    """False where the result only serves a gate or another section."""


class Gate(NamedTuple):
    """A gate as the figures leave it: 0 is met, 1 is failed, 2 is too little evidence.

    It is held to the doubts about `question` afterwards, so a section need not consult them.
    """

    option: str
    """The field of `Options` that asks for it."""
    name: str
    exit_code: int
    reason: str
    question: Question
    judges: Collection[str] | None = None
    """Whose evidence it rests on; None for everyone's."""


def combined(
    results: Iterable[tuple[int, str]], *, failure_first: bool = True
) -> tuple[int, list[str]]:
    """Combine several exit codes into one, and return it with the reasons of those not met.

    A clear failure (1) decides, though evidence is short (2) elsewhere, unless `failure_first` is
    False. The reasons that decide come first.
    """
    unmet = [result for result in results if result[0]]
    unmet.sort(key=lambda result: result[0], reverse=not failure_first)
    if not unmet:
        return 0, []
    return unmet[0][0], [reason for _, reason in unmet]


class Finding(NamedTuple):
    """A section's answer in a sentence, with what qualifies it. It too is held to the doubts."""

    tone: Tone
    headline: str
    notes: Sequence[str] = ()
    judges: Collection[str] | None = None
    unsettled: bool = False
    """The headline itself says that the evidence settles nothing."""
    confirmed: bool = True
    """False where the interval reaches across the bar, or the rulings were not blind. The finding
    is then shown in amber."""
    quiet: bool = False
    """It found nothing, and nobody asked it to look, so the first screen leaves it out."""
    sums_up: Collection[str] = ()
    """The sections that it speaks for, whose own headlines the first screen leaves out."""


class Offer(NamedTuple):
    """A sentence or two that a section adds to the first screen, when it has news."""

    words: str
    judge: str | None = None
    """One about a judge is shown only if the Overview recommends that judge."""
    link: Link | None = None
    command: str | None = None
    mends: bool = False
    """It would make the judge agree with the rulings, so it is the next step if the judge fails."""
    bias: str = ""
    """Makes it a caveat: the bias that it shows, as a headline says it (`is too harsh on ada`)."""


class Check(NamedTuple):
    """One JUnit test case. One that passed is held to the doubts about its judges and evaluator."""

    group: str
    name: str
    result: CheckResult
    message: str = ""
    details: Callable[[], str] = str
    """Called when the case is written, so that counting the cases reads no text."""
    judges: tuple[str, ...] | None = None
    evaluator: str | None = None


class SectionFile(NamedTuple):
    """What `<section>.json` holds besides the common keys. Its long list, if any, comes last."""

    head: Json
    key: str | None = None
    entries: Iterable[Json] = ()
