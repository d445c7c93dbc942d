"""What the scores section finds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from evalarc_report.model.base import Value
from evalarc_report.model.grid import Series, Target
from evalarc_report.model.ruling import Ruling


class Bin(NamedTuple):
    """One score, range of scores or label, and how often the judge gave it."""

    value: str
    judgments: int
    ruled_pass: int
    ruled_reject: int
    """With `ruled_pass`: the targets that have this value in the run that counts, by ruling."""


class BetweenRuns(NamedTuple):
    """How the scores of the targets that were scored twice or more differ from run to run."""

    targets: int
    changed: int
    mean_difference: float
    """Between two runs on one target, averaged over all these targets."""
    largest_difference: float


class RuledValue(NamedTuple):
    """The judge's score or label on a target, and the annotators' rating, pass or reject."""

    value: Value
    ruling: float | bool
    target: Target
    rulings: Sequence[Ruling]


class AgainstRulings(NamedTuple):
    """How the judge's answers follow the rulings of one kind. An undefined figure is None."""

    kind: Literal["ratings", "pass_or_reject"]
    n: int
    same_order: float | None = None
    """Of the pairs of targets ruled differently, the share scored in that order. A tie is half."""
    spearman: float | None = None
    mean_score: float | None = None
    mean_ruling: float | None = None
    mean_score_ruled_pass: float | None = None
    mean_score_ruled_reject: float | None = None


class ProbeShift(NamedTuple):
    """The mean score of the targets that were scored both as they are and under a probe."""

    probe: str
    targets: int
    original: float
    probed: float


class SliceMean(NamedTuple):
    """The mean score of the targets that share a value of a `--by` field."""

    field: str
    value: str
    targets: int
    mean: float


class SeriesScores(NamedTuple):
    """One judge on one evaluator that has no pass rule. Labels have no mean and no shifts."""

    series: Series
    judgments: int
    targets: int
    bins: Sequence[Bin]
    ruled: Sequence[RuledValue]
    side: str | None = None
    """In a comparison, the name of the version that was judged."""
    mean: float | None = None
    """Each target weighs the same."""
    between_runs: BetweenRuns | None = None
    rulings: Sequence[AgainstRulings] = ()
    probes: Sequence[ProbeShift] = ()
    slices: Sequence[SliceMean] = ()


@dataclass(frozen=True, eq=False)
class Scores:
    """The scores section."""

    series: Sequence[SeriesScores]

    def answering(self, question: str, judge: str) -> list[SeriesScores]:
        """Return the judge's series that have figures on one of the Overview's questions."""
        name = {"repeatable": "between_runs", "accurate": "rulings", "unbiased": "probes"}[question]
        return [each for each in self.series if each.series.judge == judge and getattr(each, name)]
