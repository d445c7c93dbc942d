"""One judge's verdicts against another's: the baseline's, or the next best of this report."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from evalarc_report.formatting import counted, listed, natural_key
from evalarc_report.grid.pairing import Pairing
from evalarc_report.grid.verdicts import Answer
from evalarc_report.model.base import Notice, grouped
from evalarc_report.model.baseline import Baseline, EarlierTarget
from evalarc_report.model.grid import Grid, Unit
from evalarc_report.model.verdict_labels import label_key
from evalarc_report.sections.calibration import kappas
from evalarc_report.sections.calibration.kappas import Pairs, kappa_of
from evalarc_report.sections.calibration.types import (
    PANEL,
    JudgeChange,
    JudgeScore,
    KappaChange,
    Ranking,
    Scored,
    Shift,
)
from evalarc_report.stats import agreement, kappa_intervals

_Triple: TypeAlias = tuple[Answer, Answer, Answer]
"""A ruling, the old verdict and the new one."""

_LEFT_OUT = {
    "baseline_outputs_differ": "whose output changed.",
    "baseline_gate_differs": "whose ruling the baseline's gate cut the other way, or which it "
    "judged on another scale. To compare gates, write the rulings as pass or reject.",
    "baseline_lacks_verdicts": "ruled today, for which the baseline holds no verdict. If it had "
    "fewer rulings, build it again with today's.",
}


class _ThenAndNow(NamedTuple):
    """A ruled target with the earlier verdict on it; None if there is none to compare with."""

    now: Scored
    before: Answer | None


class Compared(NamedTuple):
    """A report against its baseline."""

    changes: Mapping[str, JudgeChange]
    shifts: Mapping[tuple[str, Unit], Shift]
    """By judge and unit."""
    warnings: Sequence[Notice]


def compare(
    scored: Sequence[Scored], test_cases: Collection[str] | None, grid: Grid, baseline: Baseline
) -> Compared:
    """Compare each judge with the baseline's, scoring both on today's rulings."""
    judges = list(dict.fromkeys(each.judge for each in scored))
    pairing = Pairing(baseline, grid, judges, one_to_one=False)
    paired: dict[str, list[_ThenAndNow]] = {judge: [] for judge in pairing.judges}
    left_out: Counter[str] = Counter()
    changed: set[Unit] = set()
    for each in scored:
        if (name := pairing.name_of(each.unit, each.judge)) is None:
            continue
        earlier = baseline.targets.get(name)
        obstacle = _obstacle(each, earlier, grid)
        if obstacle == "baseline_outputs_differ":
            changed.add(each.unit)
        if obstacle and each.answer is not None:
            left_out[obstacle] += 1
        # A panel has no digest of its own. It comes after its seats, and follows theirs.
        follows = each.judge == PANEL and each.target is None and each.unit in changed
        before = None
        if earlier and not obstacle and not follows:
            before = _respelled(earlier.verdict, each)
        paired[each.judge].append(_ThenAndNow(each, before))
    changes = {j: _of_judge(own, pairing.judges[j], test_cases) for j, own in paired.items()}
    shifts = {
        (both.now.judge, both.now.unit): shift
        for own in paired.values()
        for both in own
        if (shift := _shift(both))
    }
    return Compared(changes, shifts, [*pairing.warnings, *_warnings(left_out, changes)])


def ranking(
    judges: Mapping[str, JudgeScore], scored: Sequence[Scored], doubted: Collection[str]
) -> Ranking | None:
    """Compare the two judges with the highest kappas, on the targets that both assessed."""
    kappa = {n: j.kappa for n, j in judges.items() if j.kappa is not None and j.verdict != PANEL}
    order = sorted(kappa, key=lambda name: (-kappa[name], natural_key(name)))
    if len(order) < 2:
        return None
    first, second = order[:2]
    theirs = {each.unit: each for each in scored if each.judge == second}
    change = _change(
        _ThenAndNow(each, other.answer)
        for each in scored
        if each.judge == first
        and (other := theirs.get(each.unit))
        and other.truth.answer == each.truth.answer
    )
    if change.difference is None or change.difference_interval is None:
        return None
    sound = first not in doubted and judges[first].tier != "undetermined"
    return Ranking(
        best=first if sound and change.difference_interval[0] > 0 else None,
        first=first,
        second=second,
        n=change.n,
        difference=change.difference,
        difference_interval=change.difference_interval,
    )


def _obstacle(each: Scored, earlier: EarlierTarget | None, grid: Grid) -> str | None:
    """Return the code of the warning that says why two verdicts cannot be compared, if any."""
    if earlier is None:
        return "baseline_lacks_verdicts"
    if each.target is not None and earlier.digest is not None:
        stored = grid.subjects[grid.targets[each.target].subject]
        digests = [digest for digest in (stored.digest, stored.released_digest) if digest]
        if digests and not any(digest.startswith(earlier.digest) for digest in digests):
            return "baseline_outputs_differ"
    if earlier.verdict is None:
        return None
    # The same ruling now falls on the other side of the pass rule, so the two share no truth.
    ruling = each.truth.answer
    recut = earlier.ruling not in (None, ruling) and earlier.ruling_value == each.truth.value
    rescaled = isinstance(earlier.verdict, str) != isinstance(ruling, str)
    if recut or rescaled:
        return "baseline_gate_differs"
    return None


def _respelled(verdict: Answer | None, each: Scored) -> Answer | None:
    """Spell the baseline's label as today's report does."""
    for today in (each.truth.answer, each.answer):
        if isinstance(verdict, str) and label_key(verdict) == label_key(str(today)):
            return today
    return verdict


def _shift(both: _ThenAndNow) -> Shift | None:
    ruling, now = both.now.truth.answer, both.now.answer
    if both.before is None or now is None or (both.before == ruling) == (now == ruling):
        return None
    if now == ruling:
        return "fixed"
    return "broken"


def _warnings(left_out: Counter[str], changes: Mapping[str, JudgeChange]) -> Iterator[Notice]:
    for code, reason in _LEFT_OUT.items():
        if left_out[code]:
            message = f"The comparison leaves out {counted(left_out[code], 'target')} {reason}"
            yield Notice(code=code, message=message)
    if apart := [judge for judge, change in changes.items() if not change.n]:
        message = f"No target of {listed(apart)} is ruled and assessed in both reports."
        yield Notice(code="baseline_nothing_shared", message=message)


def _of_judge(
    paired: Sequence[_ThenAndNow], baseline_judge: str, test_cases: Collection[str] | None
) -> JudgeChange:
    deciding, dev = paired, None
    if test_cases is not None:
        deciding = [both for both in paired if both.now.unit.case_id in test_cases]
        dev = _change(both for both in paired if both.now.unit.case_id not in test_cases)
    groups = grouped(deciding, lambda both: both.now.unit.evaluator)
    by_evaluator = {name: _change(groups[name]) for name in sorted(groups, key=natural_key)}
    if len(groups) == 1:
        (pooled,) = by_evaluator.values()
    else:
        pooled = _change(deciding)
    return JudgeChange(
        **dict(pooled), baseline_judge=baseline_judge, by_evaluator=by_evaluator, dev=dev
    )


def _change(paired: Iterable[_ThenAndNow]) -> KappaChange:
    targets: list[tuple[str, _Triple]] = []
    lost: Pairs = Counter()
    left_out = 0
    for each, before in paired:
        ruling, now = each.truth.answer, each.answer
        assert ruling is not None
        if before is None:
            left_out += now is not None
        elif now is None:
            lost[ruling, before] += 1
        else:
            targets.append((each.independent_case, (ruling, before, now)))
    triples = [triple for _, triple in targets]
    old = Counter((ruling, before) for ruling, before, _ in triples)
    new = Counter((ruling, now) for ruling, _, now in triples)
    difference, interval = _difference(old, new), None
    if difference is not None:
        sample = kappas.numbered(targets, _scale(old + new))
        interval = kappa_intervals.difference_interval(sample, difference)
    unassessed, scale = Counter(ruling for ruling, _ in lost.elements()), _scale(old + new + lost)
    return KappaChange(
        n=len(triples),
        fixed=sum(before != ruling == now for ruling, before, now in triples),
        broken=sum(before == ruling != now for ruling, before, now in triples),
        kappa=kappa_of(new),
        baseline_kappa=kappa_of(old),
        difference=difference,
        difference_interval=interval,
        difference_worst_case=_difference(old + lost, kappas.with_wrong(new, unassessed, scale)),
        left_out=left_out,
    )


def _difference(old: Pairs, new: Pairs) -> float | None:
    """Return the new kappa less the old; None if passes are mixed with labels."""
    before, now = agreement.kappa_of_pairs(old), agreement.kappa_of_pairs(new)
    mixed = len({type(ruling) for ruling, _ in old}) > 1
    if before is None or now is None or mixed:
        return None
    return float(now - before)


def _scale(pairs: Pairs) -> kappas.Scale:
    labels = sorted({answer for pair in pairs for answer in pair if isinstance(answer, str)})
    return tuple(labels) or kappas.PASS_OR_REJECT
