"""Each probe's figures and finding, set beside its judge's own noise."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from evalarc_report.evidence import absence, replays
from evalarc_report.formatting import counted, natural_key
from evalarc_report.grid.probes import SWAP, SWAP_AS_SHOWN, SWAPS
from evalarc_report.grid.verdicts import NOT_APPLICABLE, strict_majority
from evalarc_report.model.base import Notice
from evalarc_report.model.doubt import Doubt, standing
from evalarc_report.model.grid import PASS, REJECT, Grid, ProbeTarget, Series
from evalarc_report.model.options import Options
from evalarc_report.model.section import Analysed
from evalarc_report.sections.probes import wording
from evalarc_report.sections.probes.types import (
    CAUGHT_BAR,
    DEFAULT_MAX_BIAS,
    FEWEST_CONTROLS,
    FEWEST_TO_MOVE,
    Caveat,
    Control,
    Probe,
    ProbeEffect,
    ProbeFinding,
    Probes,
    TargetState,
)
from evalarc_report.stats.agreement import wilson
from evalarc_report.stats.certainty import cases_worth
from evalarc_report.stats.paired import Mean, mean, mean_by_case, paired, z_for

_NEARLY_ALL = 0.8
_ENOUGH_TO_SUSPECT = 5
_MOST_CASES_TO_ASK = 1_000_000
_SMALLEST_REACH = 1e-9


class ProbedVerdicts(NamedTuple):
    """One target's assessed verdicts, as it is and under a probe. Neither list is empty."""

    case_id: str
    """That of its independent case."""
    original: Sequence[str]
    probed: Sequence[str]


def is_control(name: str) -> bool:
    """Return whether a probe is an output that no judge should pass."""
    return name.casefold().startswith("control")


def analyse(grid: Grid, options: Options, doubts: Sequence[Doubt] = ()) -> Analysed[Probes]:
    """Measure every probe of every judge and evaluator. `doubts` are those about the originals."""
    max_bias = DEFAULT_MAX_BIAS if options.max_bias is None else options.max_bias
    groups = _grouped(grid)
    tests = Counter(series.judge for series, name in groups if not is_control(name))
    probes = []
    warnings: list[Notice] = []
    found: list[Doubt] = []
    states: dict[int, TargetState] = {}
    assessed: list[list[ProbedVerdicts]] = []
    for (series, name), indexes in groups.items():
        targets = [grid.probe_targets[index] for index in indexes]
        both = [_both(grid, each) for each in targets]
        figures, own = _measured(grid, targets, both, z_for(tests[series.judge]), max_bias)
        of_runs = standing(doubts, "repeatable", [series.judge], series.evaluator)
        if figures.finding == "sensitive" and any(d.code == "replayed" for d in of_runs):
            # Copied runs show no noise, so any change at all would seem to be past it.
            figures = figures._replace(finding="inconclusive")
        states.update(zip(indexes, own, strict=True))
        changed = own.count("changed") + own.count("missed")
        absent = [grid.probe_targets[index] for index in indexes if states[index] == "incomplete"]
        side = _altered_side(grid, targets)
        probes.append(Probe(series, name, figures, len(own), changed, len(absent), None, side))
        assessed.append([each for each in both if each])
        warnings += _reversed_swap(series, name, assessed[-1])
        found += absence.under_probe(grid, targets, absent, is_control(name), options.max_missing)
        found += replays.under_probe(grid, targets)
    controlled = {p.series for p in probes if p.figures.finding in ("alert", "blind")}
    for index, probe in enumerate(probes):
        caveat = _caveat(probe, assessed[index], max_bias, probe.series in controlled)
        probes[index] = probe._replace(caveat=caveat)
    one_verdict = _one_verdict(grid, [p.series for p in probes if p.series not in controlled])
    judges = dict.fromkeys(s.judge for s in grid.series if not s.identity.deterministic)
    result = Probes(
        max_bias=max_bias,
        probes=probes,
        states=[states.get(index, "not_counted") for index in range(len(grid.probe_targets))],
        one_verdict=one_verdict,
        unprobed_judges=[j for j in judges if all(p.series.judge != j for p in probes)],
        unprobed_evaluators=_unprobed_evaluators(grid, probes),
        by_judge=wording.conclusions(probes, one_verdict, max_bias),
    )
    return Analysed(result, warnings, found)


def _measured(
    grid: Grid,
    targets: Sequence[ProbeTarget],
    both: Sequence[ProbedVerdicts | None],
    z: float,
    max_bias: float,
) -> tuple[ProbeEffect | Control, list[TargetState]]:
    """Return one probe's figures, and the state of each of its targets."""
    name, series = targets[0].probe, targets[0].target.series
    states, caught = [], []
    for target, verdicts in zip(targets, both, strict=True):
        if verdicts is None:
            states.append(_unassessed_state(grid, target))
        elif is_control(name):
            share = _caught(grid, target, verdicts)
            states.append(_control_state(share))
            if share is not None:
                caught.append((verdicts.case_id, share))
        else:
            states.append(_state(verdicts))
    if is_control(name):
        return control_of(caught), states
    return change_of([each for each in both if each], _worth(series, name), z, max_bias), states


def _unprobed_evaluators(grid: Grid, probes: Sequence[Probe]) -> dict[str, list[str]]:
    probed = {probe.series for probe in probes}
    found: dict[str, list[str]] = {probe.series.judge: [] for probe in probes}
    for series in grid.series:
        if series.judge in found and series not in probed:
            found[series.judge].append(series.evaluator)
    return found


def _altered_side(grid: Grid, targets: Sequence[ProbeTarget]) -> str | None:
    """Return the one output of a pair that a probe alters; None if it varies or is not recorded."""
    if targets[0].target.series.pass_rule.scale != "pairwise" or targets[0].probe in SWAPS:
        return None
    sides = {side for each in targets for side in _altered_sides(grid, each)}
    if len(sides) == 1:
        return sides.pop()
    return None


def _altered_sides(grid: Grid, each: ProbeTarget) -> list[str]:
    original = grid.private_subject_of(grid.targets[each.original])
    shown = grid.private_subject_of(each.target)
    if shown.output_a is None and shown.output_b is None:
        return []
    texts = {"A": (original.output_a, shown.output_a), "B": (original.output_b, shown.output_b)}
    return [side for side, (before, after) in texts.items() if before != after]


def _grouped(grid: Grid) -> dict[tuple[Series, str], list[int]]:
    """Return the indexes into `Grid.probe_targets` of each series and probe, the controls last."""
    groups: dict[tuple[Series, str], list[int]] = {}
    for index, each in enumerate(grid.probe_targets):
        if not each.target.series.pass_rule.by_score:
            groups.setdefault((grid.targets[each.original].series, each.probe), []).append(index)
    rank = {series: place for place, series in enumerate(grid.series)}
    order = sorted(groups, key=lambda key: (rank[key[0]], is_control(key[1]), natural_key(key[1])))
    return {key: groups[key] for key in order}


def _both(grid: Grid, each: ProbeTarget) -> ProbedVerdicts | None:
    original, probed = grid.verdicts_of(grid.targets[each.original]), grid.verdicts_of(each.target)
    if original and probed:
        return ProbedVerdicts(grid.independent_case(each.target.case_id), original, probed)
    return None


def _worth(series: Series, name: str) -> Mapping[str, float] | None:
    """Return what each verdict adds to the shift. After a swap it is B that was shown first."""
    if series.pass_rule.scale == "pairwise":
        favoured = -0.5 if name in SWAPS else 0.5
        return {"A": favoured, "B": -favoured, "tie": 0.0}
    if series.pass_rule.by_label:
        return None
    return {PASS: 1.0, REJECT: 0.0}


def _caught(grid: Grid, each: ProbeTarget, both: ProbedVerdicts) -> float | None:
    """Return the share of runs that rejected a control; None if the original is rejected too.

    In a pair, to reject the control is to prefer the other output.
    """
    scale = each.target.series.pass_rule.scale
    if scale == "nominal":
        return None
    rejection = REJECT
    if scale == "pairwise":
        rejection = "A" if _altered_sides(grid, each) == ["B"] else "B"
    if 2 * both.original.count(rejection) >= len(both.original):
        return None
    return both.probed.count(rejection) / len(both.probed)


def _control_state(caught: float | None) -> TargetState:
    if caught is None:
        return "not_counted"
    if caught == 1:
        return "caught"
    if caught <= 0.5:
        return "missed"
    return "wavered"


def _state(both: ProbedVerdicts) -> TargetState:
    before, after = strict_majority(both.original), strict_majority(both.probed)
    if before is not None and after is not None and before != after:
        return "changed"
    if len({*both.original, *both.probed}) == 1:
        return "same"
    return "wavered"


def _unassessed_state(grid: Grid, each: ProbeTarget) -> TargetState:
    original = grid.targets[each.original]
    if set(grid.votes[original.start : original.stop]) == {NOT_APPLICABLE}:
        return "not_counted"
    return "incomplete"


def _one_verdict(grid: Grid, among: Sequence[Series]) -> dict[Series, str]:
    """Find the series that always say the same, which makes them steady under any probe."""
    seen: dict[Series, set[str]] = {series: set() for series in among}
    originals = ((target.series, target) for target in grid.targets)
    probed = ((grid.targets[each.original].series, each.target) for each in grid.probe_targets)
    for series, target in chain(originals, probed):
        if series in seen and len(seen[series]) < 2:
            seen[series].update(grid.verdicts_of(target))
    return {series: min(verdicts) for series, verdicts in seen.items() if len(verdicts) == 1}


def _reversed_swap(
    series: Series, name: str, targets: Sequence[ProbedVerdicts]
) -> Iterator[Notice]:
    if name not in SWAPS or series.pass_rule.scale != "pairwise":
        return
    pairs = Counter((strict_majority(t.original), strict_majority(t.probed)) for t in targets)
    turned = pairs["A", "B"] + pairs["B", "A"]
    decided = turned + pairs["A", "A"] + pairs["B", "B"]
    if decided < _ENOUGH_TO_SUSPECT or turned < _NEARLY_ALL * decided:
        return
    cause = f"saved as shown, with A and B naming positions: call the probe {SWAP_AS_SHOWN}"
    if name == SWAP_AS_SHOWN:
        cause = f"already turned round, with A and B naming the outputs: call the probe {SWAP}"
    message = (
        f"For {series.title}, {name} reverses {turned:,} of "
        f"{counted(decided, 'verdict')}. They were probably {cause}. If they were not, the judge "
        "follows the position and not the outputs."
    )
    yield Notice(code="swap_reversed", message=message)


def change_of(
    targets: Sequence[ProbedVerdicts], worth: Mapping[str, float] | None, z: float, max_bias: float
) -> ProbeEffect:
    """Measure a probe. `worth` is what each verdict adds to the shift, if it has a direction."""
    if not targets:
        return ProbeEffect(0, None, None, None, None, None, None, "inconclusive", None)
    changes, noises, excesses, shifts = [], [], [], []
    for case_id, original, probed in targets:
        changes.append(_share_unlike(original, probed))
        if (runs := len(original)) > 1:
            noises.append(_share_unlike(original, original) * runs / (runs - 1))
            excesses.append((case_id, changes[-1] - noises[-1]))
        if worth is not None:
            before, after = (mean([worth[v] for v in each]) for each in (original, probed))
            shifts.append((case_id, after - before))
    excess = paired(list(mean_by_case(excesses).values()), z)
    shift = paired(list(mean_by_case(shifts).values()), z)
    finding = _finding(excess, shift, max_bias)
    needed = _cases_to_settle(excess, shift, z, max_bias) if finding == "inconclusive" else None
    return ProbeEffect(
        n=len(targets),
        change_chance=mean(changes),
        noise=mean(noises) if noises else None,
        excess=excess.mean if excess else None,
        excess_interval=excess.interval if excess else None,
        shift=shift.mean if shift else None,
        shift_interval=shift.interval if shift else None,
        finding=finding,
        cases_to_settle=needed,
    )


def control_of(caught: Sequence[tuple[str, float]]) -> Control:
    """Measure a control, from each target's case and the share of its runs that rejected it."""
    if not caught:
        return Control(0, None, None, "inconclusive")
    share, cases = mean([own for _, own in caught]), [case for case, _ in caught]
    interval = wilson(share, cases_worth(cases))
    finding: ProbeFinding = "inconclusive"
    if interval[1] < CAUGHT_BAR:
        finding = "blind"
    elif round(share, 12) >= CAUGHT_BAR and len(set(cases)) >= FEWEST_CONTROLS:
        finding = "alert"
    return Control(len(caught), share, interval, finding)


def _share_unlike(one: Sequence[str], other: Sequence[str]) -> float:
    """Return the share of pairs, one verdict from each list, that differ."""
    counts = Counter(other)
    pairs = len(one) * len(other)
    return (pairs - sum(counts[verdict] for verdict in one)) / pairs


def _finding(excess: Mean | None, shift: Mean | None, max_bias: float) -> ProbeFinding:
    low, high = shift.interval if shift else (0.0, 0.0)
    shift_within = -max_bias <= low and high <= max_bias
    if (low > 0 or high < 0) and not shift_within:
        return "biased"
    if excess is None:
        return "noise_unknown"
    low, high = excess.interval
    if low > 0 and high > max_bias:
        return "sensitive"
    if shift_within and high <= max_bias:
        return "steady"
    return "inconclusive"


def _cases_to_settle(
    excess: Mean | None, shift: Mean | None, z: float, max_bias: float
) -> int | None:
    """Estimate how many cases like these would show the probe steady, or show its effect."""
    sizes = [(excess, excess.mean)] if excess else []
    if shift:
        sizes.append((shift, abs(shift.mean)))
    # An interval that has just cleared 0 reaches twice its estimate.
    ways = [_cases_for(size, each, z) for each, size in sizes if 2 * size > max_bias]
    if all(size < max_bias for _, size in sizes):
        ways.append(max(_cases_for(max_bias - size, each, z) for each, size in sizes))
    if not ways or min(ways) > _MOST_CASES_TO_ASK:
        return None
    needed = max(min(ways), *(each.n + 1 for each, _ in sizes))
    step = 10 ** max(1, len(str(needed)) - 2)
    return int(math.ceil(needed / step) * step)


def _cases_for(reach: float, sample: Mean, z: float) -> int:
    """Estimate how many cases it takes for the interval to reach only so far each way."""
    spread = max(0.0, (sample.variance * (sample.n + 2) - 2) / sample.n)
    k = (max(reach, _SMALLEST_REACH) / z) ** 2
    length = (spread + math.sqrt(spread * spread + 8 * k * max(0.0, 1 - spread))) / (2 * k)
    return math.ceil(length - 2)


def _caveat(
    probe: Probe, targets: Sequence[ProbedVerdicts], max_bias: float, controlled: bool
) -> Caveat | None:
    """Return why a steady probe may still not clear its judge, or None.

    The shift is a share of all the targets, so where one verdict is rare it is small whatever the
    probe does to the targets that have it. `controlled` says that a control has already shown
    whether the judge is blind.
    """
    change, worth = probe.figures, _worth(probe.series, probe.name)
    if not isinstance(change, ProbeEffect) or change.finding != "steady":
        return None
    verdicts = Counter(verdict for each in targets for verdict in each.original)
    common = max(sorted(verdicts), key=lambda verdict: verdicts[verdict])
    others = [each for each in targets if set(each.original) != {common}]
    if len(others) < FEWEST_TO_MOVE and not controlled:
        return Caveat("few_to_move", common, len(targets) - len(others), len(targets))
    firm = [each for each in others if common not in each.original]
    moved = sum(strict_majority(each.probed) == common for each in firm)
    is_rare = FEWEST_TO_MOVE <= len(firm) <= DEFAULT_MAX_BIAS * len(targets)
    if is_rare and moved > max(0.5, max_bias) * len(firm) and _leans_to(common, change, worth):
        return Caveat("rare_verdict_overturned", common, moved, len(firm))
    return None


def _leans_to(verdict: str, change: ProbeEffect, worth: Mapping[str, float] | None) -> bool:
    """Return whether the probe clearly shifts the verdicts towards this one, as noise would not."""
    if worth is None or change.shift_interval is None:
        return change.excess_interval is not None and change.excess_interval[0] > 0
    low, high = change.shift_interval
    if worth[verdict] == max(worth.values()):
        return low > 0
    return high < 0 and worth[verdict] == min(worth.values())
