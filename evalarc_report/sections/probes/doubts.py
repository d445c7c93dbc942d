"""Doubts about a probe's own judgments: too many are absent, or they replay the originals."""

from collections import Counter
from collections.abc import Iterator, Sequence

from evalarc_report.evidence import replays
from evalarc_report.evidence.absence import too_many
from evalarc_report.formatting import counted, quoted
from evalarc_report.model.doubt import Doubt
from evalarc_report.model.grid import PASS, REJECT, Grid, ProbeTarget
from evalarc_report.model.options import Options
from evalarc_report.sections.probes.figures import usual
from evalarc_report.sections.probes.types import FEWEST_TO_MOVE, Control, Probe, TargetState

_MOST_ABSENT_OF_A_VERDICT = 0.5


def of_probe(
    probe: Probe,
    targets: Sequence[ProbeTarget],
    states: Sequence[TargetState],
    grid: Grid,
    options: Options,
) -> Iterator[Doubt]:
    """Yield the doubts about one probe, which may make a judge look steady without testing it."""
    under = f"under the probe {probe.name}"
    if too_many(probe.incomplete, probe.targets, options.max_missing):
        of_all = f"{probe.incomplete:,} of {counted(probe.targets, 'target')}"
        found = f"{of_all} {under} are not assessed both ways"
        yield _doubt(probe, probe.incomplete, probe.targets, found)
    elif lost := _lost_verdict(probe, targets, states, grid, options):
        verdict, absent, total = lost
        does = {PASS: "passes", REJECT: "rejects"}.get(verdict, f"calls {quoted(verdict)}")
        found = f"{absent:,} of the {total:,} targets that it {does} are not assessed {under}"
        yield _doubt(probe, absent, total, found)
    yield from replays.under_probe(grid, targets)


def _lost_verdict(
    probe: Probe,
    targets: Sequence[ProbeTarget],
    states: Sequence[TargetState],
    grid: Grid,
    options: Options,
) -> tuple[str, int, int] | None:
    """Find a verdict on most of whose targets the probe failed. Return it with the two counts."""
    if not probe.incomplete:
        return None
    verdicts = [usual(grid.verdicts_of(grid.targets[each.original])) for each in targets]
    totals = Counter(verdicts)
    absent = Counter(v for v, state in zip(verdicts, states, strict=True) if state == "incomplete")
    most = max(_MOST_ABSENT_OF_A_VERDICT, options.max_missing or 0)
    for verdict, count in absent.most_common():
        if verdict is None or (verdict == REJECT and isinstance(probe.figures, Control)):
            continue
        if count >= FEWEST_TO_MOVE and too_many(count, totals[verdict], most):
            return verdict, count, totals[verdict]
    return None


def _doubt(probe: Probe, count: int, total: int, found: str) -> Doubt:
    return Doubt(
        code="evidence_absent",
        judge=probe.series.judge,
        evaluator=probe.series.evaluator,
        bears_on=("unbiased",),
        count=count,
        total=total,
        found=found,
        fix="Judge them again, or allow that share with --max-missing.",
    )
