"""The gathered judgments by column. Each stage of the grid takes these and returns new ones."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress, count
from typing import Any, NamedTuple, TypeAlias, TypeVar

from evalarc_report.formatting import listed
from evalarc_report.model.grid import StoredSubject, Texts
from evalarc_report.model.judgment import Agents, Judge, Reading, place

K = TypeVar("K", bound=Hashable)

TargetKey: TypeAlias = tuple[str, int, str | None, str | None, Agents]
"""A case id, the number of a series, a trace id, a span id and the agents."""
RunKey: TypeAlias = tuple[int, str | int | None]
"""A file's index, and the run as `Judgment.run` gives it."""
ReadingCounts: TypeAlias = Mapping[int, Mapping[int, int]]
"""By the number of a series, how often it has each reading."""

PER_ROW = (
    "source", "position", "series", "target", "run", "reading", "explanation", "error", "subject",
    "measures", "confidence",
)  # fmt: skip


class File(NamedTuple):
    """An input of judgments. `name` goes into the report, and `shown` into errors."""

    name: str
    shown: str


class SeriesKey(NamedTuple):
    """One judge on one evaluator, either on the cases themselves or under one probe."""

    evaluator: str
    judge: Judge
    probe: str | None


def numbering() -> "defaultdict[K, int]":
    """Make a dict that gives each new key the next number."""
    return defaultdict(count().__next__)


def indexes(numbers: Iterable[int] = ()) -> "array[int]":
    """Make a compact list of indexes. An unsigned array fills four times as fast as a signed."""
    return array("I", numbers)


@dataclass(frozen=True, eq=False, repr=False)
class Columns:
    """Those named in `PER_ROW` have one entry a judgment, mostly an index into a list here."""

    files: Sequence[File]
    texts: Texts
    source: Sequence[int]
    position: Sequence[int]
    series: Sequence[int]
    target: Sequence[int]
    run: Sequence[int]
    reading: Sequence[int]
    explanation: Sequence[int]
    error: Sequence[int]
    subject: Sequence[int]
    measures: Sequence[int]
    confidence: Sequence[int]
    series_keys: Sequence[SeriesKey]
    target_keys: Sequence[TargetKey]
    run_keys: Sequence[RunKey]
    readings: Sequence[Reading]
    subjects: Sequence[StoredSubject]
    measure_values: Sequence[float]
    """The fields of each `Measures` in turn. NaN marks one that is not recorded."""
    confidences: Sequence[float | None]
    """The distinct ones. The first is None."""
    paths: Sequence[str]
    prompts: Mapping[int, str]
    """By the number of a series, the first prompt that its rows record."""

    def __len__(self) -> int:
        return len(self.target)

    @property
    def file_names(self) -> str:
        """The files, as the place of an error that is about them all."""
        return listed(file.shown for file in self.files)

    def where(self, row: int, *, for_report: bool = False) -> str:
        """Return the row's file and position."""
        file = self.files[self.source[row]]
        name, position = file.name if for_report else file.shown, self.position[row]
        # A negative position is the complement of an index into `paths`.
        return place(name, self.paths[~position] if position < 0 else position)

    def first_row(self, pairs: Mapping[tuple[int, int], object] | set[tuple[int, int]]) -> int:
        """Return the first row whose series and reading are one of these pairs."""
        rows = enumerate(zip(self.series, self.reading, strict=True))
        return next(row for row, pair in rows if pair in pairs)

    def reading_counts(self) -> ReadingCounts:
        """Count how often each series has each reading. A series with no rows left is absent."""
        counts: dict[int, dict[int, int]] = {}
        pairs = Counter(zip(self.series, self.reading, strict=True))
        for (series, reading), times in pairs.items():
            counts.setdefault(series, {})[reading] = times
        return counts

    def only(self, wanted: Sequence[bool]) -> "Columns":
        """Keep only the rows that are wanted. Keys keep their numbers."""
        kept: dict[str, Any] = {
            name: array("i", compress(getattr(self, name), wanted)) for name in PER_ROW
        }
        return replace(self, **kept)

    def with_series(self, keys: Sequence[SeriesKey]) -> "Columns":
        """Give each series a new key. Series that come to share a key become one."""
        series: dict[SeriesKey, int] = numbering()
        new_series = [series[key] for key in keys]
        if len(series) == len(keys):
            return replace(self, series_keys=keys)
        targets: dict[TargetKey, int] = numbering()
        new_target = []
        for case_id, number, trace_id, span_id, agents in self.target_keys:
            new_target.append(targets[case_id, new_series[number], trace_id, span_id, agents])
        prompts: dict[int, str] = {}
        for number, prompt in self.prompts.items():
            prompts.setdefault(new_series[number], prompt)
        return replace(
            self,
            series=indexes([new_series[number] for number in self.series]),
            target=indexes([new_target[number] for number in self.target]),
            series_keys=list(series),
            target_keys=list(targets),
            prompts=prompts,
        )
