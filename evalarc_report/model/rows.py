"""A section's list of rows, in the one compact form that the page and its scripts both read."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, TypeVar

from evalarc_report.model.base import Number
from evalarc_report.model.grid import Grid, Target, Unit

T = TypeVar("T")

NO_CELL = -1
NO_OPTION = -1


def at_cells(values: Sequence[T], cells: Sequence[int], absent: T) -> Sequence[T]:
    """Pick a row's cells from one of the grid's columns, with `absent` for each `NO_CELL`."""
    if isinstance(cells, range):
        return values[cells.start : cells.stop]
    return [absent if cell == NO_CELL else values[cell] for cell in cells]


class State(NamedTuple):
    """What a row says of itself. Filters and the ruling queues match on `tags`."""

    label: str
    tone: str
    tally: str
    tags: tuple[str, ...]


class Scale(NamedTuple):
    """The strip on which a row's scores are drawn."""

    low: Number
    high: Number
    gate: Number | None


class Group(NamedTuple):
    """What the rows of one judge and evaluator share."""

    evaluator: str
    judge: str
    voters: Sequence[str]
    """The runs, or the seats."""
    models: Sequence[str]
    """The judge, model and version beside each voter's verdict."""
    search: str
    """The imported names that search may match."""
    scale: Scale | None = None
    revision: str | None = None
    rating: Mapping[str, object] | None = None
    labels: Sequence[str] = ()
    """Where verdicts are labels, the order in which an opened row sets them out."""


class Remark(NamedTuple):
    """A labelled text that a section adds to a row, such as a ruling's note."""

    label: str
    text: str | None
    kind: Literal["markdown", "code"] = "markdown"


class Beside(NamedTuple):
    """A second target, which a row sets to the right of its own with the differences marked."""

    target: Target
    """Of `Listing.beside_grid`, and so are the `cells`."""
    group: int
    votes: str
    cells: Sequence[int]
    titles: tuple[str, str]
    """What the row's own target and this one are called, such as `Before` and `After`."""
    name: str = ""
    """Tells apart the rows that share their own target, as a probe's name does."""


class ListRow(NamedTuple):
    """One target or claim."""

    target: Target | Unit
    """Gives the case, trace, span and what was judged. A bare `Unit` is one that the grid lacks."""
    group: int
    state: int
    votes: str
    """A letter for each of the group's voters, or none at all. `L` is the label in the cell."""
    cells: Sequence[int]
    """One for each vote; `NO_CELL` where the grid holds nothing for it."""
    notes: Sequence[Remark] = ()
    beside: Beside | None = None


class Filter(NamedTuple):
    """Keeps the rows whose state has the tag. The tag `all` matches every row."""

    tag: str
    label: str
    button: bool = True
    """False for one that only a link reaches. It has a button while it is in force."""


ALL = Filter("all", "All")


class Menu(NamedTuple):
    """Narrows the rows further, whatever their state: `Link(section, {key: option})`."""

    key: str
    """Its name in the address, such as `cell` or `by.language`; not `filter`, `judge` and so on."""
    title: str
    options: Mapping[str, str]
    """Each option's name in the address, to its words."""
    chosen: Sequence[int]
    """For each row, the place of its option in `options`, or `NO_OPTION`."""
    always_shown: bool = True
    """False for one that only a link reaches. It is shown while it is in force."""

    @staticmethod
    def of(key: str, title: str, options: Iterable[str], values: Iterable[str | None]) -> "Menu":
        """Make a menu from each row's value. A value that is not among the options matches none."""
        names = {option: option for option in options}
        places: dict[str | None, int] = {option: place for place, option in enumerate(names)}
        return Menu(key, title, names, [places.get(value, NO_OPTION) for value in values])


class Listing(NamedTuple):
    """The rows of a section, worst first. The first filter is the one that the page opens with."""

    section: str
    grid: Grid
    filters: Sequence[Filter]
    groups: Sequence[Group]
    states: Sequence[State]
    rows: Sequence[ListRow]
    noun: str = "target"
    columns: tuple[str, str, str] = ("Passed", "Rejected", "Not assessed")
    """The headings under which an opened row sorts passes, rejects and the rest."""
    votes_title: str = "Runs"
    tally_title: str = ""
    pass_word: str = "pass"
    numbered_runs: bool = True
    """The voters are runs, so that a bare number is shown as `run 2` and not taken for a score."""
    case_gates: Callable[[str], Sequence[Mapping[str, object]] | None] = lambda case_id: None
    """A case's gate in each run, which only a trace input has."""
    menus: Sequence[Menu] = ()
    beside_grid: Grid | None = None
    """Where the rows' second targets are, if not in `grid`."""
    sides: bool = False
    """Each row's two targets are an agent before and after, and a ruling is asked on both."""
    agent_values: Sequence[float | None] = ()
    """For each row, the value by which the menus `agent` and `against` compare two agents."""
    gloss: str = ""
    """What the rows and the filters' names mean, shown under the filters."""

    @property
    def second_grid(self) -> Grid:
        """The grid of the rows' second targets."""
        return self.beside_grid or self.grid

    def counts(self) -> dict[str, int]:
        """Return how many rows each filter matches."""
        used = Counter(row.state for row in self.rows)
        return {
            each.tag: sum(n for s, n in used.items() if each.tag in ("all", *self.states[s].tags))
            for each in self.filters
        }
