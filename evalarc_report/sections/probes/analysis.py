"""Each probe of each judge and evaluator, set beside that judge's own noise."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from evalarc_report.formatting import counted, natural_key
from evalarc_report.grid.probes import SWAP, SWAP_AS_SHOWN, SWAPS
from evalarc_report.model.base import Notice
from evalarc_report.model.doubt import Doubt
from evalarc_report.model.grid import PASS, REJECT, VOTE_OF_STATUS, Grid, ProbeTarget, Series
from evalarc_report.model.options import Options
from evalarc_report.model.section import Analysed
from evalarc_report.sections.probes import doubts, wording
from evalarc_report.sections.probes.figures import (
    ProbedVerdicts,
    caveat_of,
    change_of,
    control_of,
    usual,
)
from evalarc_report.sections.probes.types import (
    DEFAULT_MAX_BIAS,
    Control,
    Probe,
    ProbeEffect,
    Probes,
    TargetState,
)
from evalarc_report.stats.paired import z_for

_NEARLY_ALL = 0.8
_ENOUGH_TO_SUSPECT = 5
_NOT_APPLICABLE = VOTE_OF_STATUS["not_applicable"]


def is_control(name: str) -> bool:
    """Return whether a probe is an output that no judge should pass."""
    return name.casefold().startswith("control")


def analyse(grid: Grid, options: Options) -> Analysed[Probes]:
    """Measure every probe of every judge and evaluator."""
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
        states.update(zip(indexes, own, strict=True))
        changed = own.count("changed") + own.count("missed")
        probe = Probe(series, name, figures, len(own), changed, own.count("incomplete"))
        probes.append(probe._replace(altered_side=_altered_side(grid, targets)))
        assessed.append([each for each in both if each])
        warnings += _reversed_swap(series, name, assessed[-1])
        found += doubts.of_probe(probe, targets, own, grid, options)
    probes = list(_with_caveats(probes, assessed, max_bias))
    one_verdict = _one_verdict(grid, probes)
    judges = dict.fromkeys(s.judge for s in grid.series if not s.identity.deterministic)
    result = Probes(
        max_bias=max_bias,
        probes=probes,
        states=[states.get(index, "not_counted") for index in range(len(grid.probe_targets))],
        one_verdict=one_verdict,
        blind=frozenset(p.series for p in probes if p.figures.finding == "blind"),
        unprobed_judges=[j for j in judges if all(p.series.judge != j for p in probes)],
        unprobed_evaluators=_unprobed_evaluators(grid, probes),
        by_judge=wording.conclusions(probes, one_verdict),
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
            caught.append(_caught(grid, target, verdicts))
            states.append(_control_state(caught[-1]))
        else:
            states.append(_state(verdicts))
    if is_control(name):
        return control_of([share for share in caught if share is not None]), states
    return change_of([each for each in both if each], _worth(series, name), z, max_bias), states


def _with_caveats(
    probes: Sequence[Probe], assessed: Sequence[Sequence[ProbedVerdicts]], max_bias: float
) -> Iterator[Probe]:
    controlled = _controlled(probes)
    for probe, targets in zip(probes, assessed, strict=True):
        if isinstance(probe.figures, ProbeEffect):
            worth, tested = _worth(probe.series, probe.name), probe.series in controlled
            yield probe._replace(caveat=caveat_of(probe.figures, targets, worth, max_bias, tested))
        else:
            yield probe


def _controlled(probes: Sequence[Probe]) -> set[Series]:
    """Return the series that a control has shown to be alert or blind."""
    return {p.series for p in probes if p.figures.finding in ("alert", "blind")}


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
    return sides.pop() if len(sides) == 1 else None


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
        return ProbedVerdicts(each.target.case_id, original, probed)
    return None


def _worth(series: Series, name: str) -> Mapping[str, float] | None:
    """Return what each verdict adds to the shift. After a swap it is B that was shown first."""
    if series.pass_rule.scale == "pairwise":
        favoured = -0.5 if name in SWAPS else 0.5
        return {"A": favoured, "B": -favoured, "tie": 0.0}
    return None if series.pass_rule.by_label else {PASS: 1.0, REJECT: 0.0}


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
    return "missed" if caught <= 0.5 else "wavered"


def _state(both: ProbedVerdicts) -> TargetState:
    before, after = usual(both.original), usual(both.probed)
    if before is not None and after is not None and before != after:
        return "changed"
    return "same" if len({*both.original, *both.probed}) == 1 else "wavered"


def _unassessed_state(grid: Grid, each: ProbeTarget) -> TargetState:
    original = grid.targets[each.original]
    applies = set(grid.votes[original.start : original.stop]) != {_NOT_APPLICABLE}
    return "incomplete" if applies else "not_counted"


def _one_verdict(grid: Grid, probes: Sequence[Probe]) -> dict[Series, str]:
    """Find the series that always say the same, which makes them steady under any probe."""
    tested = _controlled(probes)
    seen: dict[Series, set[str]] = {p.series: set() for p in probes if p.series not in tested}
    originals = ((target.series, target) for target in grid.targets)
    probed = ((grid.targets[each.original].series, each.target) for each in grid.probe_targets)
    for group in (originals, probed):
        for series, target in group:
            if series in seen and len(seen[series]) < 2:
                seen[series].update(grid.verdicts_of(target))
    return {series: min(verdicts) for series, verdicts in seen.items() if len(verdicts) == 1}


def _reversed_swap(
    series: Series, name: str, targets: Sequence[ProbedVerdicts]
) -> Iterator[Notice]:
    if name not in SWAPS or series.pass_rule.scale != "pairwise":
        return
    pairs = Counter((usual(each.original), usual(each.probed)) for each in targets)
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
