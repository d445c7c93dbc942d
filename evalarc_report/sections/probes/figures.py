"""One probe's figures and finding, from the verdicts of its targets."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from evalarc_report.grid.verdicts import strict_majority
from evalarc_report.sections.probes.types import (
    CAUGHT_BAR,
    DEFAULT_MAX_BIAS,
    FEWEST_CONTROLS,
    FEWEST_TO_MOVE,
    Caveat,
    Control,
    ProbeEffect,
    ProbeFinding,
)
from evalarc_report.stats.agreement import wilson
from evalarc_report.stats.paired import Paired, mean, paired

_MOST_CASES_TO_ASK = 1_000_000
_SMALLEST_REACH = 1e-9


class ProbedVerdicts(NamedTuple):
    """One target's assessed verdicts, as it is and under a probe. Neither list is empty."""

    case_id: str
    original: Sequence[str]
    probed: Sequence[str]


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
    excess, shift = paired(_by_case(excesses), z), paired(_by_case(shifts), z)
    finding = _finding(excess, shift, max_bias)
    needed = _cases_to_settle(excess, shift, z, max_bias) if finding == "inconclusive" else None
    return ProbeEffect(
        n=len(targets),
        change_chance=mean(changes),
        noise=mean(noises) if noises else None,
        excess=excess.estimate if excess else None,
        excess_interval=excess.interval if excess else None,
        shift=shift.estimate if shift else None,
        shift_interval=shift.interval if shift else None,
        finding=finding,
        cases_to_settle=needed,
    )


def control_of(caught: Sequence[float]) -> Control:
    """Measure a control, from the share of each target's runs that rejected it."""
    if not caught:
        return Control(0, None, None, "inconclusive")
    share = mean(caught)
    interval = wilson(share, len(caught))
    finding: ProbeFinding = "inconclusive"
    if interval[1] < CAUGHT_BAR:
        finding = "blind"
    elif round(share, 12) >= CAUGHT_BAR and len(caught) >= FEWEST_CONTROLS:
        finding = "alert"
    return Control(len(caught), share, interval, finding)


def usual(verdicts: Sequence[str]) -> str | None:
    """Return the verdict of more than half the assessed runs."""
    return strict_majority(verdicts)


def _share_unlike(one: Sequence[str], other: Sequence[str]) -> float:
    """Return the share of pairs, one verdict from each list, that differ."""
    counts = Counter(other)
    pairs = len(one) * len(other)
    return (pairs - sum(counts[verdict] for verdict in one)) / pairs


def _by_case(values: Iterable[tuple[str, float]]) -> list[float]:
    """Average the values of each case, since its targets are not independent."""
    cases: dict[str, list[float]] = {}
    for case_id, value in values:
        cases.setdefault(case_id, []).append(value)
    return [mean(own) for own in cases.values()]


def _finding(excess: Paired | None, shift: Paired | None, max_bias: float) -> ProbeFinding:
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
    excess: Paired | None, shift: Paired | None, z: float, max_bias: float
) -> int | None:
    """Estimate how many cases like these would show the probe steady, or show its effect."""
    sizes = [(excess, excess.estimate)] if excess else []
    if shift:
        sizes.append((shift, abs(shift.estimate)))
    # An interval that has just cleared 0 reaches twice its estimate.
    ways = [_cases_for(size, each, z) for each, size in sizes if 2 * size > max_bias]
    if all(size < max_bias for _, size in sizes):
        ways.append(max(_cases_for(max_bias - size, each, z) for each, size in sizes))
    if not ways or min(ways) > _MOST_CASES_TO_ASK:
        return None
    needed = max(min(ways), *(each.n + 1 for each, _ in sizes))
    step = 10 ** max(1, len(str(needed)) - 2)
    return int(math.ceil(needed / step) * step)


def _cases_for(reach: float, sample: Paired, z: float) -> int:
    """Estimate how many cases it takes for the interval to reach only so far each way."""
    spread = max(0.0, (sample.variance * (sample.n + 2) - 2) / sample.n)
    k = (max(reach, _SMALLEST_REACH) / z) ** 2
    length = (spread + math.sqrt(spread * spread + 8 * k * max(0.0, 1 - spread))) / (2 * k)
    return math.ceil(length - 2)


def caveat_of(
    change: ProbeEffect,
    targets: Sequence[ProbedVerdicts],
    worth: Mapping[str, float] | None,
    max_bias: float,
    controlled: bool,
) -> Caveat | None:
    """Return why a steady probe may still not clear its judge, or None.

    The shift is a share of all the targets, so where one verdict is rare it is small whatever the
    probe does to the targets that have it. `controlled` says that a control has already shown
    whether the judge is blind.
    """
    if change.finding != "steady":
        return None
    verdicts = Counter(verdict for each in targets for verdict in each.original)
    common = max(sorted(verdicts), key=lambda verdict: verdicts[verdict])
    others = [each for each in targets if set(each.original) != {common}]
    if len(others) < FEWEST_TO_MOVE and not controlled:
        return Caveat("few_to_move", common, len(targets) - len(others), len(targets))
    firm = [each for each in others if common not in each.original]
    moved = sum(usual(each.probed) == common for each in firm)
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
