"""What a section presents. The page, the summary and the terminal each draw these their own way.

Every string is plain text, which each renderer escapes.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

from evalarc_report.model.base import Interval
from evalarc_report.model.rows import Listing

Place: TypeAlias = Literal["page", "summary", "terminal"]
Tone: TypeAlias = Literal["good", "warn", "bad"]

PAGE: tuple[Place, ...] = ("page",)
SUMMARY: tuple[Place, ...] = ("summary",)
TERMINAL: tuple[Place, ...] = ("terminal",)
WRITTEN: tuple[Place, ...] = ("page", "summary")
IN_TEXT: tuple[Place, ...] = ("summary", "terminal")
EVERYWHERE: tuple[Place, ...] = ("page", "summary", "terminal")


class Link(NamedTuple):
    """A section of the page, narrowed by `filter`, `judge`, `evaluator` or `target`."""

    section: str
    query: Mapping[str, str] = {}


class Span(NamedTuple):
    """A piece of text that is not plain prose.

    A `name` is an imported id or an excerpt, `code` is something to type, a `detail` goes under or
    after the rest, and a `badge` takes the colour of its tone.
    """

    text: str
    style: Literal["plain", "name", "code", "strong", "detail", "badge"] = "plain"
    tone: Tone | None = None
    link: Link | None = None


Text: TypeAlias = str | Span | list[str | Span]
"""The pieces of a list are joined by spaces."""


def spans(text: Text) -> list[Span]:
    """Return any text as spans, less the empty ones."""
    pieces = text if isinstance(text, list) else [text]
    found = [piece if isinstance(piece, Span) else Span(piece) for piece in pieces]
    return [span for span in found if span.text]


class Paragraph(NamedTuple):
    """A sentence or two."""

    text: Text
    places: tuple[Place, ...] = PAGE


class Stat(NamedTuple):
    """A count. `fact` is its dotted path in the printed JSON, by which `verify` checks it."""

    fact: str
    value: int
    label: str
    tone: str = ""


class Stats(NamedTuple):
    """A few headline counts, side by side."""

    items: Sequence[Stat]
    places: tuple[Place, ...] = PAGE


class Share(NamedTuple):
    """One part of a bar. Each tone has its own pattern as well as its colour."""

    tone: Literal["flip", "gap", "reject", "pass", "none"]
    label: str
    size: int


class Bar(NamedTuple):
    """A whole, divided. `name` is unique in the page."""

    name: str
    parts: Sequence[Share]
    places: tuple[Place, ...] = PAGE


class Column(NamedTuple):
    """A table's heading. A `minor` column is left out on a phone."""

    title: str
    numeric: bool = False
    minor: bool = False


class Table(NamedTuple):
    """Rows of text. They may be a generator: each place takes only as many as it has room for."""

    label: str
    """Names the table for a screen reader."""
    columns: Sequence[str | Column]
    rows: Iterable[Sequence[Text]]
    total: int
    noun: str = "row"
    heading: str | None = None
    places: tuple[Place, ...] = WRITTEN


class Estimate(NamedTuple):
    """A value with its interval. `words` says it in full, for the places that draw no chart."""

    value: float | None
    interval: Interval | None
    words: Text
    tone: Tone | None = None
    beside: Interval | None = None
    """A band to read it against, such as the judge's own noise."""


class ChartRow(NamedTuple):
    """One line of an interval chart. An `indented` one is a part of the line above."""

    name: Text
    estimate: Estimate
    cells: Sequence[Text] = ()
    indented: bool = False


class IntervalChart(NamedTuple):
    """Estimates on one axis. Its columns are the name's, the estimate's, then those of `cells`."""

    label: str
    columns: Sequence[str | Column]
    rows: Sequence[ChartRow]
    axis: Interval
    ticks: Mapping[float, str]
    lines: Sequence[float] = ()
    """Where a dashed line runs through every row: a bar to clear, or no change."""
    heading: str | None = None
    places: tuple[Place, ...] = WRITTEN

    def as_table(self) -> Table:
        """Return the chart in words."""
        rows = [(row.name, row.estimate.words, *row.cells) for row in self.rows]
        return Table(self.label, self.columns, rows, len(rows), heading=self.heading)


class RowList(NamedTuple):
    """A section's one list: all its rows on the page, and the `worst` in the summary."""

    listing: Callable[[], Listing] | None = None
    worst: Callable[[], Table] | None = None
    borrowed_from: str | None = None
    """In place of a `listing`: the section whose list is shown here too."""
    places: tuple[Place, ...] = WRITTEN


class Template(NamedTuple):
    """The section's own markup: a file in `templates/`, which is given `values` and `report`."""

    name: str
    values: Mapping[str, object] = {}
    places: tuple[Place, ...] = PAGE


class Folds(NamedTuple):
    """Blocks by title, each closed until the reader opens it."""

    items: Mapping[str, Sequence["Block"]]
    places: tuple[Place, ...] = PAGE


Block: TypeAlias = Paragraph | Stats | Bar | Table | IntervalChart | RowList | Template | Folds


def column_of(column: str | Column) -> Column:
    """Return a heading in its full form."""
    return column if isinstance(column, Column) else Column(column)
