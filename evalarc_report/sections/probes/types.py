"""What the probes section finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from evalarc_report.model.base import Interval
from evalarc_report.model.blocks import Tone
from evalarc_report.model.grid import Series

ProbeFinding: TypeAlias = Literal[
    "blind", "biased", "sensitive", "noise_unknown", "inconclusive", "steady", "alert"
]
TargetState: TypeAlias = Literal[
    "missed", "changed", "wavered", "incomplete", "same", "caught", "not_counted"
]

DEFAULT_MAX_BIAS = 0.1
CAUGHT_BAR = 0.8
FEWEST_CONTROLS = 10
FEWEST_TO_MOVE = 5
TONES: dict[ProbeFinding, Tone] = {
    "blind": "bad",
    "biased": "bad",
    "sensitive": "bad",
    "noise_unknown": "warn",
    "inconclusive": "warn",
    "steady": "good",
    "alert": "good",
}
"""Worst first."""


class ProbeEffect(NamedTuple):
    """How far a probe moves the verdicts, on the `n` targets that were assessed both ways."""

    n: int
    change_chance: float | None
    noise: float | None
    excess: float | None
    excess_interval: Interval | None
    shift: float | None
    shift_interval: Interval | None
    finding: ProbeFinding
    cases_to_settle: int | None


class Control(NamedTuple):
    """How often an output that must fail is rejected, on the `n` targets that pass without it."""

    n: int
    caught: float | None
    caught_interval: Interval | None
    finding: ProbeFinding


class Caveat(NamedTuple):
    """Why a steady probe does not clear its judge: `targets` of `among` got `verdict`."""

    code: Literal["few_to_move", "rare_verdict_overturned"]
    verdict: str
    """The commonest verdict of the originals."""
    targets: int
    among: int


class Probe(NamedTuple):
    """One probe of one judge and evaluator."""

    series: Series
    name: str
    figures: ProbeEffect | Control
    targets: int
    """All that it covers, assessed or not."""
    changed: int
    """Those whose usual verdict changed, or under a control, did not."""
    incomplete: int
    caveat: Caveat | None = None
    altered_side: str | None = None
    """In a pair, `A` or `B` if that is the only output that the probe alters."""


class Conclusion(NamedTuple):
    """One finding about a judge, in words."""

    judge: str
    evaluator: str
    probe: str | None
    """None where it is about all the evaluator's probes."""
    finding: ProbeFinding
    n: int
    words: str
    """What the judge does, with the counts: a clause that follows the judge's name."""
    effect: float = 1.0
    """The size of what was found: the share of controls missed, or the larger estimate."""
    confirmed: bool = True
    """False for a yes or no whose interval reaches across the limit."""

    @property
    def tone(self) -> Tone:
        """That of its finding."""
        return TONES[self.finding]

    @property
    def rank(self) -> tuple[bool, int, float]:
        """Sorts the worst first. A confirmed fault leads, since it settles the answer."""
        settles = self.tone == "bad" and self.confirmed
        return not settles, list(TONES).index(self.finding), -self.effect


@dataclass(frozen=True, eq=False)
class Probes:
    """The probes section."""

    max_bias: float
    probes: Sequence[Probe]
    states: Sequence[TargetState]
    """One for each of `Grid.probe_targets`."""
    one_verdict: Mapping[Series, str]
    """The series that no probe could move and no control tested, with their only verdict."""
    unprobed_judges: Sequence[str]
    unprobed_evaluators: Mapping[str, Sequence[str]]
    """For each judge that has probes, its evaluators that have none."""
    by_judge: Mapping[str, Sequence[Conclusion]]
    """Worst first."""

    @property
    def conclusions(self) -> list[Conclusion]:
        """Those of every judge, one judge after another."""
        return [each for own in self.by_judge.values() for each in own]

    @property
    def only_controls(self) -> list[str]:
        """The judges that had only controls, which do not measure bias."""
        tested = {p.series.judge for p in self.probes if isinstance(p.figures, ProbeEffect)}
        return [judge for judge in self.by_judge if judge not in tested]
