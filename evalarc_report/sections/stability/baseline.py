"""What changed in the targets' stability since a baseline."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evalarc_report.formatting import counted, listed, value_text
from evalarc_report.grid.pairing import Pairing
from evalarc_report.model.base import Notice
from evalarc_report.model.baseline import Baseline, EarlierRule, EarlierTarget
from evalarc_report.model.grid import Grid, PassRule, Series, Target
from evalarc_report.model.options import Options
from evalarc_report.model.recording import Recording
from evalarc_report.sections.stability.types import BaselineChange, Drift, Shift, TargetTally

_MOST_VOTES = 30
_CAUTION = "so the counts of flips are not comparable."


class _SharedTarget(NamedTuple):
    """A target that both reports have."""

    number: int
    target: Target
    tally: TargetTally
    earlier: EarlierTarget
    same_output: bool
    """As far as is known: either report may record none."""


def stability_change(
    grid: Grid,
    tallies: Sequence[TargetTally],
    recording: Recording | None,
    baseline: Baseline,
    options: Options,
) -> tuple[BaselineChange, list[Notice]]:
    """Find what reversed, newly flips, settled, was added and was removed."""
    judges = list(dict.fromkeys(series.judge for series in grid.series))
    pairing = Pairing(baseline, grid, judges, one_to_one=True)
    same_recording = not recording or baseline.recording_sha256 in (None, recording.sha256)
    left = dict(baseline.targets)
    shifts: dict[int, Shift] = {}
    pairs = []
    for number, (target, tally) in enumerate(zip(grid.targets, tallies, strict=True)):
        name = pairing.name_of(target.unit, target.series.judge)
        earlier = left.pop(name, None) if name else None
        if earlier is None:
            shifts[number] = "added"
            continue
        same = same_recording and _same_output(grid, target, earlier.digest)
        pairs.append(pair := _SharedTarget(number, target, tally, earlier, same))
        if shift := _shift(pair, grid):
            shifts[number] = shift
    removed = [
        name
        for name in left
        if (not options.evaluators or name.evaluator in options.evaluators)
        and (not options.judges or name.judge in pairing.judges.values())
    ]
    votes = {p.number: " ".join(p.earlier.votes[:_MOST_VOTES]) for p in pairs if p.number in shifts}
    steady = [pair for pair in pairs if _is_steady(pair)]
    change = BaselineChange(
        shifts, removed, len(pairs), votes, _drift(pairs, shifts, grid), _pass_rates(steady)
    )
    return change, [*pairing.warnings, *_cautions(pairs, same_recording)]


def _same_output(grid: Grid, target: Target, digest: str | None) -> bool:
    return digest is None or grid.digest_of(target) is None or grid.has_digest(target, digest)


def _is_steady(pair: _SharedTarget) -> bool:
    now = pair.tally.state == "same_gate" and pair.tally.expected > 1
    alike = pair.tally.by_label == isinstance(pair.earlier.steady, str)
    return now and alike and pair.same_output and pair.earlier.steady is not None


def _shift(pair: _SharedTarget, grid: Grid) -> Shift | None:
    """Say how a target changed. An incomplete one has not settled, as a gap could hide a flip."""
    tally, earlier = pair.tally, pair.earlier
    if tally.flipped and earlier.flipped is False:
        return "newly_flipped"
    if earlier.flipped and tally.state == "same_gate":
        return "settled"
    verdict = value_text(grid.values[pair.target.start]) if tally.by_label else tally.passed > 0
    if _is_steady(pair) and verdict != earlier.steady:
        return "reversed"
    return None


def _drift(
    pairs: Sequence[_SharedTarget], shifts: dict[int, Shift], grid: Grid
) -> dict[Series, Drift]:
    counts: dict[Series, Counter[str]] = {series: Counter() for series in grid.series}
    for pair in pairs:
        own = counts[pair.target.series]
        flipped = pair.same_output and (pair.tally.flipped or pair.earlier.flipped)
        if _is_steady(pair):
            own["steady"] += 1
            own["reversed"] += pair.number in shifts
        elif pair.tally.expected and not flipped:
            own["unknown"] += 1
    return {s: Drift(own["reversed"], own["steady"], own["unknown"]) for s, own in counts.items()}


def _pass_rates(steady: Sequence[_SharedTarget]) -> tuple[float, float] | None:
    gated = [pair for pair in steady if not pair.tally.by_label]
    if not gated:
        return None
    before = sum(pair.earlier.steady is True for pair in gated)
    return before / len(gated), sum(pair.tally.passed > 0 for pair in gated) / len(gated)


def _cautions(pairs: Sequence[_SharedTarget], same_recording: bool) -> Iterator[Notice]:
    if not pairs:
        message = "No target is in both reports, so the baseline shows no change in any."
        yield Notice(code="baseline_nothing_shared", message=message)
    if other_runs := sum(pair.earlier.runs != pair.tally.expected for pair in pairs):
        message = f"The baseline has another number of runs for {counted(other_runs, 'target')}, "
        yield Notice(code="baseline_runs_differ", message=message + _CAUTION)
    rules = {(pair.target.series, pair.earlier.pass_rule) for pair in pairs}
    moved = {series.evaluator for series, rule in rules if _moved(series.pass_rule, rule)}
    for pair in pairs:
        if pair.tally.by_score != (pair.earlier.flipped is None):
            moved.add(pair.target.series.evaluator)
    if moved:
        message = f"The baseline has another pass rule for {listed(sorted(moved))}, "
        yield Notice(code="baseline_gate_differs", message=message + _CAUTION)
    other_outputs = sum(not pair.same_output for pair in pairs)
    if other_outputs or not same_recording:
        what = f"another output for {counted(other_outputs, 'target')}"
        if not same_recording:
            what = "another recording or rubric"
        message = (
            f"The baseline judged {what}, {_CAUTION} `compare` is for two versions of an agent."
        )
        yield Notice(code="baseline_outputs_differ", message=message)


def _moved(rule: PassRule, earlier: EarlierRule | None) -> bool:
    """Return whether the pass rule changed, as far as both reports have one for all its rows."""
    floor = ceiling = None
    if rule.numeric and not rule.pass_labels:
        if rule.at_most:
            ceiling = rule.threshold
        else:
            floor = rule.threshold
    rules = {earlier, EarlierRule(floor, ceiling, tuple(sorted(rule.pass_labels)))}
    return len(rules - {None, EarlierRule(None, None, ())}) > 1
