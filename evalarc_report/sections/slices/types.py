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


Compared: TypeAlias = tuple[int, int, int, int]
"""A slice's faults and how many could have had one, and then the same for the rest."""


@dataclass(frozen=True, eq=False)
class Slice:
    """The targets of one judge and evaluator that share a value."""

    series: Series
    field: str
    value: str
    counts: Counts
    total: Counts
    """Of the whole series."""
    in_cases: Mapping[Measure, Compared]
    """The counts in independent cases. Empty where no case has several targets."""
    range: tuple[Number, Number] | None = None
    is_length: bool = False

    def in_targets(self, measure: Measure) -> Compared:
        """Count the targets with one fault, here and elsewhere."""
        (count, n), (all_count, all_n) = self.counts.of(measure), self.total.of(measure)
        return count, n, all_count - count, all_n - n

    def independent(self, measure: Measure) -> Compared:
        """Return the counts that tests and intervals rest on."""
        return self.in_cases.get(measure) or self.in_targets(measure)

    def cases(self) -> int:
        """Estimate the independent cases, from those of the ruled or repeated targets."""
        sizes = [
            n * self.counts.targets // self.counts.of(measure)[1]
            for measure, (_, n, _, _) in self.in_cases.items()
        ]
        return min(sizes, default=self.counts.targets)


class SliceTest(NamedTuple):
    """One slice against the rest, on one fault."""

    slice: Slice
    measure: Measure
    count: int  # type: ignore[assignment]
    n: int
    rest_count: int
    rest_n: int
    log_p: float


@dataclass(frozen=True, eq=False)
class Slices:
    """The slices section."""

    fields: Sequence[Field]
    slices: Sequence[Slice]
    tests: Sequence[SliceTest]
    standouts: Sequence[SliceTest]
    """The tests that found more faults than chance explains, strongest first."""
    of_target: Sequence[Counts]
    """For each of the grid's targets."""
    totals: Mapping[Series, Counts]


def measures_of(series: Series) -> tuple[Measure, ...]:
    """Return the faults that a slice of this series is tested for."""
    if series.pass_rule.by_label:
        return "disagreement", "flip"
    return "false_pass", "false_reject", "flip"
