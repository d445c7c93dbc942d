"""What a reader is given besides its files, and where it leaves what is not a judgment."""

from collections.abc import Callable, Iterable, Sequence, Set
from typing import Literal, NamedTuple

from evalarc_report.model.base import Notice, Progress, no_progress
from evalarc_report.model.doubt import Doubt
from evalarc_report.model.judgment import Reading
from evalarc_report.model.options import Options
from evalarc_report.model.recording import Recording
from evalarc_report.model.ruling import Ruling
from evalarc_report.readers.source import Source
from evalarc_report.readers.text_ids import TextIds


class JudgedInputs(NamedTuple):
    """What the judgments hold, by which the columns of their rulings are recognised."""

    case_ids: Set[str]
    evaluators: Set[str]
    agents: Set[str]
    judges: Set[str]
    labels: Set[str]
    tables: Sequence[Source]
    verdicts: Callable[[], Iterable[tuple[str, Reading]]] = tuple
    """Yields each judgment's case id and reading. It is called only where columns are rivals."""


class Context:
    """One reading of a report's inputs."""

    def __init__(
        self,
        options: Options,
        *,
        split_panels: bool = False,
        allow_unjudged: bool = False,
        by_optional: bool = False,
        progress: Progress = no_progress,
    ) -> None:
        self.options = options
        self.split_panels = split_panels
        """Yield each seat's vote in place of a tool's combined panel verdict."""
        self.allow_unjudged = allow_unjudged
        """Take a table of cases that no judge has seen yet, so that they can be ruled on."""
        self.by_optional = by_optional
        """A `--by` field may be in another reading's inputs; the caller checks them together."""
        self.progress = progress
        self.side_names: frozenset[str] = frozenset()
        """In a comparison that opens on the Agents section, its sides' names in lower case."""
        self.comparing = False
        """These are one side of a comparison, in which the agent may have run several times."""
        self.agents_apart = False
        """Name the agents of a tool's logs. Otherwise the logs stand for one version as a whole."""
        self.unasked_slices = 0
        """How many fields that suit `--by` to keep of each case, though nobody named them."""
        self.joined_ids: dict[str, tuple[str, str]] = {}
        """The case and the agent behind each id that joins the two, as `test / provider` does."""
        self.notices: list[Notice] = []
        self.doubts: list[Doubt] = []
        self.provenance: set[Literal["synthetic", "recorded"]] = set()
        self.recording: Recording | None = None
        self.text_ids = TextIds()
        self.fields: list[str] = []
        """The unread columns and metadata fields that are worth suggesting for `--by`."""
        self.existing_fields: dict[str, None] = {}
        """Every name that `--by` could take, for the refusal of one that is not there."""
        self.field_values: dict[str, set[str] | None] = {}
        """The values of each field in the logs being read; None once they are too many or long."""
        self.rulings: list[Ruling] = []
        """The rulings that stood beside the judgments, in a person's column or rows."""
        self.read_as: list[str] = []
        """Sentences that say how each table was read, for the report to show."""

    def offer_fields(self, names: Iterable[str]) -> None:
        """Suggest these for `--by`: they have few distinct values. Only names are kept."""
        for name in names:
            self.existing_fields[name] = None
            if name not in self.fields and name not in self.options.by:
                self.fields.append(name)

    def note_fields(self, names: Iterable[str]) -> None:
        """Take note that `--by` can use these, without suggesting them."""
        self.existing_fields.update(dict.fromkeys(names))

    def warn(self, code: str, message: str) -> None:
        """Add a warning, once.

        It goes into the report, so it names files by `Source.name` and quotes no judged text.
        """
        notice = Notice(code=code, message=message)
        if notice not in self.notices:
            self.notices.append(notice)

    def mention_encoding(self, source: Source) -> None:
        """Warn if the file's encoding had to be assumed."""
        if source.encoding_is_assumed:
            message = (
                f"{source.name} is not UTF-8; read it as Windows-1252. --encoding names another."
            )
            self.warn("encoding_assumed", message)

    def declare_provenance(self, cells: Iterable[str | None]) -> None:
        """Take note of a table's `provenance` column."""
        kinds = {kind.casefold() for kind in set(cells) if kind}
        self.provenance.update(kind for kind in ("synthetic", "recorded") if kind in kinds)
