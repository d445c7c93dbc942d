"""A whole report, and the sections that it is made of."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import (
    IO,
    TYPE_CHECKING,
    Any,
    Generic,
    Literal,
    NamedTuple,
    Protocol,
    TypeAlias,
    TypeVar,
)

from evalarc_report.model.base import Notice
from evalarc_report.model.blocks import Block, Place, Tone
from evalarc_report.model.doubt import Doubt, Question
from evalarc_report.model.grid import Grid
from evalarc_report.model.judgment import Side
from evalarc_report.model.layout import Layout
from evalarc_report.model.options import Options
from evalarc_report.model.recording import Recording
from evalarc_report.model.section import (
    Analysed,
    Check,
    Finding,
    Gate,
    Json,
    Offer,
    SectionFile,
    combined,
)
from evalarc_report.model.supplements import Supplements

if TYPE_CHECKING:
    from evalarc_report.sections.calibration.types import Calibration
    from evalarc_report.sections.failures.types import Failures
    from evalarc_report.sections.panel.types import Panel
    from evalarc_report.sections.stability.types import Stability

R = TypeVar("R")
Role: TypeAlias = Literal[
    "judgments", "before", "after", "side", "labels", "counterexamples", "decisions", "baseline",
    "notes",
]  # fmt: skip
"""`side` is for a comparison that is not of two paired sides, which are `before` and `after`."""

COMMANDS = {
    "overview": "audit",
    "stability": "trace-stability",
    "calibration": "calibrate",
    "panel": "panel",
    "failures": "failures",
    "comparison": "compare",
    "agents": "compare",
    "tuning": "calibrate",  # `tune` writes it, and `calibrate` takes the same inputs.
}
"""The command whose report opens on each section."""
GATE_WORDS = {0: "Met", 1: "Failed", 2: "Too little evidence"}
GATE_TONES: dict[int, Tone] = {0: "good", 1: "bad", 2: "warn"}
SCOPE = (
    "This report describes saved judgments; making it ran no agent and no judge. Run ids, judge "
    "names and provenance are as the inputs declare them. Agreement between runs does not show "
    "that the runs were independent or that the verdicts are right: only rulings measure that, "
    "and only on cases like the ruled ones."
)


def _nothing(*_: object) -> tuple[()]:
    return ()


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Section(Generic[R]):
    """The functions that answer one question. Each is pure, and takes its result and the report."""

    name: str
    """As in its entry. Names its JSON file, its place in the page, and `Report.result(name)`."""
    title: str
    report_title: str = ""
    """The default title of a report that it leads."""
    command_for_rulings: str | None = None
    """The command that takes rulings made on a page that it leads, if its own does not."""
    textless_claims: bool = False
    """In a report that it leads, a row without text is ruled on as a claim, not as an output."""
    question: Question | None
    """What its headline and its checks claim, and so which doubts bear on them."""
    analyse: Callable[["Report"], Analysed[R] | None]
    """Given the report with the sections that are listed before this one."""
    finding: Callable[[R, "Report"], Finding]
    figures: Callable[[R, "Report"], Json]
    """The keys that it adds to the printed JSON."""
    file: Callable[[R, "Report"], SectionFile]
    blocks: Callable[[R, "Report"], Iterable[Block]]
    checks: Callable[[R, "Report"], Iterable[Check]]
    gates: Callable[[R, "Report"], Iterable[Gate]] = _nothing
    offers: Callable[[R, "Report"], Iterable[Offer]] = _nothing
    """What it adds to the Overview, which is analysed last."""
    recount: Callable[[Any], Iterable[tuple[str, object, object]]] = _nothing
    """For `verify` without inputs: the name, stated value and recounted value of each total that
    the rows of its saved file give."""

    @property
    def has_offers(self) -> bool:
        """Whether it chooses for itself what the Overview says of it."""
        return self.offers is not _nothing


class Part(NamedTuple):
    """A section of one report."""

    section: Section[Any]
    result: Any
    shown: bool = True


class Original(Protocol):
    """An input's bytes, to be preserved."""

    @property
    def content(self) -> Path | bytes:
        """The file, or the bytes themselves."""

    @property
    def typed(self) -> str | None:
        """The path that the user gave for it, which the report may not show."""

    def open_raw(self) -> IO[bytes]:
        """Open the bytes as they are stored."""

    def changed(self) -> bool:
        """Whether the file is no longer the one that was read."""


class Input(NamedTuple):
    """One input of the report."""

    file: str
    """Where it is preserved, such as `inputs/0001.json`."""
    name: str
    role: Role
    format: str | None
    size: int
    sha256: str
    original: Original
    embeddable: bool
    path: str
    """How a command names it, or the folder that it was found in; see `model/command.py`."""
    layout: Layout | None = None
    side: str | None = None
    """For the role `side`, the name of the side."""


class GateResult(NamedTuple):
    """A gate that was asked for. Exit code 0 is met, 1 is failed, 2 is too little evidence."""

    name: str
    exit_code: int
    reason: str


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """The result of a report command. A section is None where the data does not support it."""

    lead: str
    title: str
    options: Options
    inputs: Sequence[Input]
    warnings: Sequence[Notice]
    """The doubts come first."""
    provenance: Literal["synthetic", "recorded"] | None = None
    notes: str | None = None
    grid: Grid | None = None
    sides: Mapping[Side, Grid] = field(default_factory=dict)
    """In a comparison, the judgments of each version of the agent."""
    last_two: "Report | None" = None
    """Where more than two sides are paired, the comparison of the last with the one before."""
    recording: Recording | None = None
    supplements: Supplements = Supplements()  # noqa: RUF009 - a tuple
    fields: Sequence[str] = ()
    """Unread columns or metadata that `--by` could take."""
    read_as: Sequence[str] = ()
    """Sentences that say how each input was read."""
    doubts: Sequence[Doubt] = ()
    parts: Mapping[str, Part] = field(default_factory=dict)
    gates: Sequence[GateResult] = ()
    findings: Mapping[str, Finding] = field(default_factory=dict)

    @property
    def judgments(self) -> Grid:
        """The grid, for a section that is only ever made from one."""
        assert self.grid is not None
        return self.grid

    @property
    def grids(self) -> list[Grid]:
        """The grid, or in a comparison that of each side. A report of decisions has none."""
        if self.grid is None:
            return list(self.sides.values())
        return [self.grid]

    @property
    def any_grid(self) -> Grid | None:
        """For naming the judges: the grid, or in a comparison that of the new version."""
        return self.grid or self.sides.get("after")

    @property
    def side_names(self) -> list[str]:
        """In a comparison that opens on the Agents section, its sides in the order given."""
        return list(dict.fromkeys(each.side for each in self.inputs if each.side))

    def inputs_with(self, role: Role) -> list[Input]:
        """Return the inputs that have this role."""
        return [each for each in self.inputs if each.role == role]

    def result(self, name: str) -> Any:
        """Return the result of the section of this name; None if the report does not show it."""
        part = self.parts.get(name)
        if part is not None and part.shown:
            return part.result
        return None

    @property
    def stability(self) -> "Stability | None":
        """Does the verdict hold when only the judge is rerun?"""
        return self.result("stability")  # type: ignore[no-any-return]

    @property
    def calibration(self) -> "Calibration | None":
        """Does the judge agree with the owner's rulings?"""
        return self.result("calibration")  # type: ignore[no-any-return]

    @property
    def panel(self) -> "Panel | None":
        """Which claims do the seats uphold?"""
        return self.result("panel")  # type: ignore[no-any-return]

    @property
    def failures(self) -> "Failures | None":
        """Which class of failure should be fixed next?"""
        return self.result("failures")  # type: ignore[no-any-return]

    @property
    def sections(self) -> list[str]:
        """The sections present, the leading one first."""
        present = [name for name, part in self.parts.items() if part.shown]
        return sorted(present, key=lambda name: name != self.lead)

    @property
    def finding(self) -> str:
        """The page's opening sentence."""
        return self.findings[self.lead].headline

    @property
    def exit_code(self) -> int:
        """0, or the highest exit code of the gates that were asked for."""
        results = [(gate.exit_code, gate.reason) for gate in self.gates]
        return combined(results, failure_first=False)[0]

    def blocks(self, name: str, place: Place) -> Iterator[Block]:
        """Yield what one section presents in one place."""
        section, result, _ = self.parts[name]
        return (block for block in section.blocks(result, self) if place in block.places)

    def has_news(self, name: str) -> bool:
        """Return whether a section's headline belongs on the first screen, beside the opening's."""
        return not self.findings[name].quiet and name not in self.findings[self.lead].sums_up

    def kind_of(self, warning: Notice) -> Literal["Doubt", "Accepted", "Warning"]:
        """Return what to call a warning where it is shown."""
        own = [doubt for doubt in self.doubts if doubt.listed_as == warning.code]
        if not own:
            return "Warning"
        if all(doubt.accepted for doubt in own):
            return "Accepted"
        return "Doubt"

    def __repr__(self) -> str:
        return f"<Report {self.title!r}: {self.finding}>"
