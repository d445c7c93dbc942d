"""Doubts about a probe's own judgments: too many are absent, or they replay the originals."""

from collections import Counter
from collections.abc import Iterator, Sequence

from evalarc_report.errors import advise
from evalarc_report.evidence import replays
from evalarc_report.evidence.absence import too_many
from evalarc_report.formatting import counted, quoted
from evalarc_report.grid.verdicts import strict_majority
from evalarc_report.model.doubt import Doubt
from evalarc_report.model.grid import PASS, REJECT, Grid, ProbeTarget
from evalarc_report.model.options import Options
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
    series, under = probe.series, f"under the probe {probe.name}"
    fix = advise("Judge them again, or allow that share with `--max-missing`.")
    count, total = probe.incomplete, probe.targets
    if too_many(count, total, options.max_missing):
        found = f"{count:,} of {counted(total, 'target')} {under} are not assessed both ways"
        yield series.doubt("evidence_absent", ("unbiased",), count, total, found, fix)
    elif count:
        # A probe that fails on most of one verdict's targets says nothing about that verdict.
        verdicts = [
            strict_majority(grid.verdicts_of(grid.targets[each.original])) for each in targets
        ]
        absent = Counter(v for v, s in zip(verdicts, states, strict=True) if s == "incomplete")
        most = max(_MOST_ABSENT_OF_A_VERDICT, options.max_missing or 0)
        for verdict, count in absent.most_common():
            if verdict is None or (verdict == REJECT and isinstance(probe.figures, Control)):
                continue
            if count >= FEWEST_TO_MOVE and too_many(count, total := verdicts.count(verdict), most):
                does = {PASS: "passes", REJECT: "rejects"}.get(verdict, f"calls {quoted(verdict)}")
                found = f"{count:,} of the {total:,} targets that it {does} are not assessed"
                found += f" {under}"
                yield series.doubt("evidence_absent", ("unbiased",), count, total, found, fix)
                break
    yield from replays.under_probe(grid, targets)
