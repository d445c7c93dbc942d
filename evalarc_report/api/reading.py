"""A report's inputs at each stage: as given, read into rows, and laid out as a grid."""

from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from typing import NamedTuple, TypeAlias, get_args

from evalarc_report import evidence
from evalarc_report.grid import File, Rows
from evalarc_report.grid.rows import names_agents
from evalarc_report.model.doubt import Doubt
from evalarc_report.model.grid import Grid
from evalarc_report.model.judgment import Agents, Batch, Side, in_batches
from evalarc_report.model.options import with_evaluators_renamed
from evalarc_report.model.report import Role
from evalarc_report.model.supplements import Supplements
from evalarc_report.readers import formats
from evalarc_report.readers.context import Context, JudgedInputs
from evalarc_report.readers.source import Source
from evalarc_report.readers.spool import Spool

StrPath: TypeAlias = str | PathLike[str]
Detected: TypeAlias = Sequence[tuple[Source, str]]
"""Files of judgments, each with its format."""

SIDES: tuple[Side, ...] = get_args(Side)
COMPARING = ("comparison", "agents")
"""The sections that a report of `compare` opens on."""


class Given(NamedTuple):
    """One input, with what it is for and, if it holds judgments, its format."""

    source: Source
    role: Role
    format: str | None = None
    path: str | None = None
    """As first typed, where the source is a preserved copy."""
    side: str | None = None
    """For the role `side`, the name of the side."""


class Gathered(NamedTuple):
    """The judgments that make one grid: all of a report's, or those of one side of a comparison."""

    sources: Sequence[Source]
    rows: Rows
    context: Context
    side: Side | None = None
    name: str = ""
    """What messages call the side."""
    agents: frozenset[str] = frozenset()
    """What the side's own rows call its agent."""


class LaidOut(NamedTuple):
    """A grid, with where it came from. Its rows are gone, to free their memory."""

    grid: Grid
    sources: Sequence[Source]
    context: Context
    side: Side | None
    name: str

    def doubts(self, supplements: Supplements) -> list[Doubt]:
        """Check the grid as evidence. A side's doubts, and those of its reader, carry its name."""

        def same_content(one: int, other: int) -> bool:
            return self.sources[one].has_same_content(self.sources[other])

        files = [File(source.name, source.shown) for source in self.sources]
        options = self.context.options
        doubts = evidence.check(self.grid, files, same_content, supplements, options, self.side)
        if self.side is None:
            return list(doubts)
        return [
            doubt.model_copy(update={"found": f"in {self.name}, {doubt.found}"})
            for doubt in (*self.context.doubts, *doubts)
        ]


def sources_for(given: Sequence[Given], role: Role) -> list[Source]:
    """Return the inputs that have this role."""
    return [each.source for each in given if each.role == role]


def batches_of(found: Detected, context: Context) -> Iterable[Batch]:
    """Read the files, a few thousand judgments at a time."""
    return in_batches(formats.read(found, context))


def gather(
    given: Sequence[Given],
    context: Context,
    spool: Spool,
    read: Callable[[Detected, Context], Iterable[Batch]] = batches_of,
) -> Gathered:
    """Read the judgments of those inputs that hold any."""
    found = [(each.source, each.format) for each in given if each.format is not None]
    sources = [source for source, _ in found]
    for index, source in enumerate(sources):
        source.index = index
    rows = Rows([File(source.name, source.shown) for source in sources], spool)
    for batch in read(found, context):
        if names_agents(batch):
            context.note_fields(Agents._fields)
        rows.add(batch)
    if context.options.omit_text:
        context.options = with_evaluators_renamed(context.options, context.text_ids.hidden)
    return Gathered(sources, rows, context)


def judged_in(given: Sequence[Given], gathered: Sequence[Gathered]) -> JudgedInputs:
    """Collect the names that the judgments use, by which their rulings are read."""
    return JudgedInputs(
        case_ids={name for each in gathered for name in each.rows.case_ids()},
        evaluators={n for e in gathered for n in e.context.text_ids.plain({*e.rows.evaluators()})},
        agents={n for e in gathered for n in e.context.text_ids.plain({*e.rows.agents()})},
        judges={name for each in gathered for name in each.rows.judges()},
        labels={name for each in gathered for name in each.rows.labels()},
        tables=[each.source for each in given if each.format == "table"],
        verdicts=lambda: (pair for each in gathered for pair in each.rows.verdicts()),
    )


def read_supplements(
    given: Sequence[Given], gathered: Sequence[Gathered], context: Context
) -> Supplements:
    """Read all that was given besides judgments. Each reader is imported only if it is needed."""
    found = Supplements()
    if labels := sources_for(given, "labels"):
        from evalarc_report.readers import rulings

        found = found._replace(rulings=rulings.read(labels, judged_in(given, gathered), context))
    for source in sources_for(given, "counterexamples"):
        from evalarc_report.readers import counterexamples

        found = found._replace(attempts=counterexamples.read(source, context))
    for source in sources_for(given, "decisions"):
        from evalarc_report.readers import decisions

        found = found._replace(decisions=decisions.read(source, context))
    for source in sources_for(given, "baseline"):
        from evalarc_report.readers import baseline

        section = source.name.removesuffix(".json")
        found = found._replace(
            baselines={**found.baselines, section: baseline.read(source, section)}
        )
    return found
