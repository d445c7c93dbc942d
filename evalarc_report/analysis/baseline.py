"""Pairing this report's targets with a baseline's, and what changed in their stability."""

from collections.abc import Sequence

from evalarc_report.model.base import Notice
from evalarc_report.model.baseline import Baseline, GateRule
from evalarc_report.model.grid import Gate, Grid, Series, Unit
from evalarc_report.model.options import Options
from evalarc_report.model.recording import Recording
from evalarc_report.model.stability import Change, Shift, Tally, TargetName
from evalarc_report.phrases import counted, listed


class Pairing:
    """Which of the baseline's judges each of this report's stands for.

    A judge is paired with the one of its name, with or without its version; else with the only
    other version of itself; else, if the baseline has a single judge and they share an evaluator,
    with that. `one_to_one` uses each at most once.
    """

    def __init__(
        self,
        baseline: Baseline,
        grid: Grid,
        judges: Sequence[str],
        notices: list[Notice],
        one_to_one: bool,
    ) -> None:
        earlier = list(dict.fromkeys(name.judge for name in baseline.targets))
        versioned = {s.judge: f"{s.judge}@{s.identity.version}" for s in grid.series}
        self.judges = {
            judge: name
            for judge in judges
            for name in (versioned.get(judge, judge), judge)
            if name in earlier
        }
        new = [judge for judge in judges if judge not in self.judges]
        free = [judge for judge in earlier if not (one_to_one and judge in self.judges.values())]
        evaluators = {name.evaluator for name in baseline.targets}
        apart = versioned.keys() - {s.judge for s in grid.series if s.evaluator in evaluators}
        for judge in new:
            kin, rivals = _versions_of(judge, free), _versions_of(judge, new)
            if not kin and len(earlier) == 1 and judge not in apart:
                kin, rivals = free, [rival for rival in new if rival not in apart]
            if len(kin) == 1 and not (one_to_one and len(rivals) > 1):
                self.judges[judge] = kin[0]
        if renamed := [f"{now} with {was}" for now, was in self.judges.items() if now != was]:
            message = f"Compared with another judge of the baseline: {listed(renamed)}."
            notices.append(Notice(code="baseline_judges_paired", message=message))
        if alone := [judge for judge in judges if judge not in self.judges]:
            message = f"The baseline has no judge to compare with {listed(alone)}."
            notices.append(Notice(code="baseline_judge_missing", message=message))

    def name_of(self, unit: Unit, judge: str) -> TargetName | None:
        """The name that this target would have in the baseline."""
        if judge not in self.judges:
            return None
        case_id, evaluator, trace_id, span_id = unit
        return TargetName(case_id, evaluator, self.judges[judge], trace_id, span_id)


def stability_change(
    grid: Grid,
    tallies: Sequence[Tally],
    recording: Recording | None,
    baseline: Baseline,
    options: Options,
    notices: list[Notice],
) -> Change:
    """What newly flips, settled, was added and was removed.

    A target has settled only if all its judgments are there: a missing one could hide the flip.
    """
    judges = list(dict.fromkeys(series.judge for series in grid.series))
    pairing = Pairing(baseline, grid, judges, notices, one_to_one=True)
    left = dict(baseline.targets)
    shifts: dict[int, Shift] = {}
    other_runs = other_outputs = 0
    rules: set[tuple[Series, GateRule | None]] = set()
    for index, (target, tally) in enumerate(zip(grid.targets, tallies, strict=True)):
        name = pairing.name_of(target.unit, target.series.judge)
        earlier = left.pop(name, None) if name else None
        if earlier is None:
            shifts[index] = "added"
            continue
        if tally.flipped and not earlier.flipped:
            shifts[index] = "newly_flipped"
        elif earlier.flipped and tally.state == "same_gate":
            shifts[index] = "settled"
        rules.add((target.series, earlier.gate))
        other_runs += earlier.runs != tally.expected
        other_outputs += len({grid.digest_of(target), earlier.digest} - {None}) > 1
    compared = len(baseline.targets) - len(left)
    if not compared:
        message = "No target is in both reports, so the baseline shows no change in any."
        notices.append(Notice(code="baseline_nothing_shared", message=message))
    caution = "so the counts of flips are not comparable."
    if other_runs:
        message = f"The baseline has another number of runs for {counted(other_runs, 'target')}, "
        notices.append(Notice(code="baseline_runs_differ", message=message + caution))
    if moved := {series.evaluator for series, rule in rules if _gate_moved(series.gate, rule)}:
        message = f"The baseline has another gate for {listed(sorted(moved))}, "
        notices.append(Notice(code="baseline_gate_differs", message=message + caution))
    if recording and baseline.recording_sha256 not in (None, recording.sha256):
        message = "The baseline judged another recording or rubric, "
        notices.append(Notice(code="baseline_outputs_differ", message=message + caution))
    elif other_outputs:
        message = f"The baseline judged another output for {counted(other_outputs, 'target')}, "
        notices.append(Notice(code="baseline_outputs_differ", message=message + caution))
    removed = [
        name
        for name in left
        if (not options.evaluators or name.evaluator in options.evaluators)
        and (not options.judges or name.judge in pairing.judges.values())
    ]
    return Change(shifts, removed, compared)


def _gate_moved(gate: Gate, earlier: GateRule | None) -> bool:
    """Known only where both reports have one rule for all of an evaluator's rows."""
    threshold = gate.threshold if gate.numeric and not gate.pass_labels else None
    floor, ceiling = (None, threshold) if gate.at_most else (threshold, None)
    rules = {earlier, GateRule(floor, ceiling, tuple(sorted(gate.pass_labels)))}
    return len(rules - {None, GateRule(None, None, ())}) > 1


def _versions_of(judge: str, others: Sequence[str]) -> list[str]:
    return [other for other in others if other.partition("@")[0] == judge.partition("@")[0]]
