"""What the slices section finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from evalarc_report.model.base import Number
from evalarc_report.model.grid import Series
from evalarc_report.sections.fields import Field

Measure: TypeAlias = Literal["false_pass", "false_reject", "disagreement", "flip"]


class Counts(NamedTuple):
    """Of one target, or the sum over several."""

    targets: int = 0
    assessed_judgments: int = 0
    passed_judgments: int = 0
    comparable: int = 0
    flip: int = 0
    ruled_reject: int = 0
    false_pass: int = 0
    ruled_pass: int = 0
    false_reject: int = 0
    ruled: int = 0
    disagreement: int = 0

    def of(self, measure: Measure) -> tuple[int, int]:
        """Return how many targets have the fault, and how many could have."""
        return getattr(self, measure), getattr(self, AMONG[measure])


AMONG: dict[Measure, str] = {
    "false_pass": "ruled_reject",
    "false_reject": "ruled_pass",
    "disagreement": "ruled",
    "flip": "comparable",
}
"""The count that each measure is a share of."""


class Slice(NamedTuple):
    """The targets of one judge and evaluator that share a value."""

    series: Series
    field: str
    value: str
    counts: Counts
    range: tuple[Number, Number] | None


class Standout(NamedTuple):
    """A slice with more of one fault than chance explains."""

    slice: Slice
    measure: Measure
    count: int  # type: ignore[assignment]
    n: int
    rest_count: int
    rest_n: int


InCases: TypeAlias = Mapping[tuple[Series, str, str, Measure], tuple[int, int, int, int]]
"""By series, field, value and measure, a `Standout`'s four counts in independent cases.

It has only the series in which some case has several targets.
"""


@dataclass(frozen=True, eq=False)
class Slices:
    """The slices section."""

    fields: Sequence[Field]
    slices: Sequence[Slice]
    standouts: Sequence[Standout]
    """Strongest first."""
    tests: int
    of_target: Sequence[Counts]
    """For each of the grid's targets."""
    totals: Mapping[Series, Counts]
    in_cases: InCases


def measures_of(series: Series) -> tuple[Measure, ...]:
    """Return the faults that a slice of this series is tested for."""
    if series.pass_rule.by_label:
        return "disagreement", "flip"
    return "false_pass", "false_reject", "flip"
