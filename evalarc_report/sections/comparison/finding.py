"""The answer that a comparison opens with."""

from collections.abc import Iterator, Sequence

from evalarc_report.evidence import leaks
from evalarc_report.formatting import capital, clipped, counted, in_points, listed
from evalarc_report.model.blocks import Tone
from evalarc_report.model.options import Options
from evalarc_report.model.report import Report
from evalarc_report.model.section import Finding
from evalarc_report.sections.comparison import wording
from evalarc_report.sections.comparison.types import Change, Comparison
from evalarc_report.sections.presenting import joined
from evalarc_report.stats.paired import FEWEST_RULED, Z95, Direction, z_for

_MOST_NAMED = 3
_LONGEST_NAMES = 50
_PREDICATES: dict[Direction | None, str] = {
    "worse": "is worse",
    "better": "is better",
    "no_clear_change": "shows no clear change",
    None: "could not be compared",
}
_SCORE_PREDICATES: dict[Direction, str] = {
    "worse": "has a lower mean score",
    "better": "has a higher mean score",
    "no_clear_change": "shows no clear change in its mean score",
}


def finding(comparison: Comparison, report: Report) -> Finding:
    """Give the answer. It is green only if nothing is worse and something is clearly better."""
    changes = comparison.changes
    verdicts = {change.verdict for change in changes}
    fragile = [change for change in changes if _is_fragile(change)]
    lucky = "better" in verdicts and not any(_beyond_chance(c, len(changes)) for c in changes)
    tone: Tone = "good"
    by_score = any(change.series.pass_rule.by_score for change in changes)
    if "better" not in verdicts or fragile or lucky or by_score:
        tone = "warn"
    if len(changes) == 1:
        headline = wording.answer(changes[0], report.options)
    else:
        headline = _of_several(changes, report.options)
    if unearned := [change for change in changes if change.is_unearned]:
        tone = "warn"
        headline += f". The rise is not clear without {wording.unearned_words(unearned[0])}"
    elif fragile:
        headline += ". The rise is gone if the missing verdicts went against it"
    notes = [*_misled(changes), *_not_the_agents(changes), *_basis(comparison)]
    notes += [*_absent(changes), *_slices(comparison), *_repeats(changes), *_next_step(comparison)]
    if lucky:
        notes.append(f"With {len(changes):,} things measured, one rise this small could be chance.")
    if caveat := _not_blind(changes, report):
        notes.insert(0, caveat)
    if "worse" in verdicts:
        return Finding("bad", f"{headline}.", notes)
    return Finding(tone, f"{headline}.", notes, confirmed=not caveat)


def _not_blind(changes: Sequence[Change], report: Report) -> str | None:
    """Return the caveat on rulings that correct the judge though they were not made blind."""
    ruled = []
    for change in changes:
        for case in change.ruled_cases.values() if change.ruled.corrected else ():
            for side, truths in case.truths.items():
                ruled += [(report.sides[side], truth.rulings, target) for truth, target in truths]
    return leaks.not_blind(ruled)


def _is_fragile(change: Change) -> bool:
    worst = change.gated_worst_case
    return change.verdict == "better" and worst is not None and worst <= 0


def _beyond_chance(change: Change, figures: int) -> bool:
    """Return whether a rise is clear, as one of many unchanged evaluators may look better."""
    if change.leading is None or change.verdict != "better":
        return False
    low, high = change.leading.interval
    return (low + high) / (high - low) > z_for(figures) / Z95


def _of_several(changes: Sequence[Change], options: Options) -> str:
    several_judges = len({change.series.evaluator for change in changes}) < len(changes)
    of_all = counted(len(changes), "comparison" if several_judges else "evaluator")
    clauses: list[str] = []
    alike: dict[str, list[Change]] = {predicate: [] for predicate in _PREDICATES.values()}
    for change in changes:
        predicate = _PREDICATES[change.verdict]
        if change.score_only:
            predicate = _SCORE_PREDICATES[change.score_only.change.verdict]
        alike.setdefault(predicate, []).append(change)
    for predicate, own in alike.items():
        if not own:
            continue
        names = [wording.subject(change, changes) for change in own[: _MOST_NAMED + 1]]
        if len(own) > _MOST_NAMED or sum(map(len, names)) > _LONGEST_NAMES:
            which = f"all {of_all}" if len(own) == len(changes) else f"{len(own):,} of {of_all}"
        else:
            which = joined(names)
        if len(own) == 1 and not clauses and own[0].judged and not own[0].ruled.corrected:
            which += f" (its pass rate went from {wording.rates_of(own[0])})"
        clauses.append(f"{predicate} on {which}")
    new = wording.side_names(options, "", "The new version")["after"]
    return f"{new} {', and '.join(filter(None, [', '.join(clauses[:-1]), clauses[-1]]))}"


def _on(change: Change, changes: Sequence[Change], clause: str) -> str:
    if len(changes) == 1:
        return capital(clause)
    return f"On {clipped(wording.subject(change, changes))}, {clause}"


def _misled(changes: Sequence[Change]) -> Iterator[str]:
    misled = [change for change in changes if change.misled]
    for change in misled[:_MOST_NAMED]:
        yield _on(change, changes, _against_the_judge(change))
    if rest := misled[_MOST_NAMED:]:
        names = listed((wording.subject(change, changes) for change in rest), _MOST_NAMED)
        yield f"Your labels also change the judge's answer on {names}."


def _against_the_judge(change: Change) -> str:
    """Say what the judge alone sees, and how the corrected figure differs from that."""
    judged, corrected = change.judged, change.leading
    assert judged and corrected
    sees = f"{wording.judge_of(change)} sees {wording.move(judged.mean)}"
    if judged.verdict == "no_clear_change":
        sees = f"{wording.judge_of(change)} sees no clear change"
    labels = f"labels on {counted(corrected.n, 'case')}"
    if change.verdict != "no_clear_change":
        return f"{sees}, but your {labels} show {wording.move(corrected.mean)}."
    low, high = corrected.interval
    if judged.mean * corrected.mean > 0 and low <= judged.mean <= high:
        return f"{sees}. Your {labels} lean the same way, but are too few to confirm it."
    return f"{sees}. Your {labels} do not bear that out."


def _not_the_agents(changes: Sequence[Change]) -> Iterator[str]:
    """Say what is not the agent's doing, if that is half a change or makes it unclear."""
    clauses = []
    for change in changes:
        if change.judged is None or change.leading is None or change.verdict == "no_clear_change":
            continue
        own, size = change.attribution, change.leading.mean
        sums = {wording.OTHER_TASKS: own.by_tasks}
        if not change.ruled.corrected:
            sums[wording.SAME_OUTPUTS] = own.by_judge
        for cause, total in sums.items():
            part = total / change.judged.n
            if part / size >= 0.5 or (change.is_unearned and part > 0):
                amount = in_points(part)
                clauses.append(_on(change, changes, f"{cause} account for {amount} of the change."))
    yield from clauses[:_MOST_NAMED]


def _basis(comparison: Comparison) -> Iterator[str]:
    changes = comparison.changes
    alone = [change for change in changes if change.judged and not change.ruled.corrected]
    if not alone:
        if any(c.judged for c in changes) and not any(c.misled for c in changes):
            yield f"The figures come from {_judges(changes)}, corrected by your labels."
        return
    start = "This is the judge's word only"
    if len(changes) > 1:
        start = f"This is only the word of {_judges(alone)}"
    if any(change.ruled.corrected for change in changes):
        names = listed((wording.subject(change, changes) for change in alone), _MOST_NAMED)
        start = f"On {names} this is the judge's word only"
    if why := alone[0].ruled.why_not:
        yield f"{start}: {why}."
    else:
        yield (
            f"{start}, and a judge can favour one version. To check it, choose Rule on cases in "
            f"the page, label both answers of {FEWEST_RULED} random cases, and add --labels."
        )


def _absent(changes: Sequence[Change]) -> Iterator[str]:
    lacking = [c for c in changes if c.judged and (c.worst_values or c.lost_reruns)]
    gaps = [(c.gated_worst_case, c) for c in lacking if c.gated_worst_case is not None]
    if gaps:
        worst, change = min(gaps, key=lambda gap: (not _is_fragile(gap[1]), gap[0]))
        what = "some runs have no verdict"
        if change.worst_values:
            cases = f"{len(change.worst_values):,} of {counted(change.uncompared[1], 'case')}"
            what = f"{cases} were removed or have no verdict"
        clause = (
            f"{what}. If they all went against the new version, the change would be "
            f"{in_points(worst)}."
        )
        yield _on(change, changes, clause)


def _slices(comparison: Comparison) -> Iterator[str]:
    standouts = [(change, each) for change, each in comparison.slices if each.stands_out]
    standouts.sort(key=lambda item: item[1].judged.mean)
    for change, each in standouts[:2]:
        assert each.rest is not None
        clause = (
            f"where {clipped(each.field)} is {clipped(each.value)}, the judge's pass rate "
            f"went from {wording.rates_of(each)}. "
            f"The other cases show {wording.move(each.rest)}."
        )
        yield _on(change, comparison.changes, clause)
    fields = dict.fromkeys(each.field for _, each in comparison.slices)
    if fields and not standouts:
        yield f"Split by {listed(fields)}, no group of cases changed clearly more than the rest."


def _repeats(changes: Sequence[Change]) -> Iterator[str]:
    """Say that cases repeat each other, which makes the interval wider than their count hints."""
    compared = [pair for pair in changes[0].pairs if pair.compared]
    distinct = len({pair.counts_as for pair in compared})
    if distinct < len(compared):
        yield (
            f"Only {distinct:,} of the {len(compared):,} cases are distinct. The others repeat an "
            "input with the same answers, and so add no certainty."
        )


def _next_step(comparison: Comparison) -> Iterator[str]:
    """Say what to do once the rulings have corrected the judge."""
    corrected = any(change.ruled.corrected for change in comparison.changes)
    if corrected and comparison.ruled_counts["broken"]:
        yield (
            "Next, read the cases that you labelled as passing before and failing after. They "
            "come first in the list of cases."
        )


def _judges(changes: Sequence[Change]) -> str:
    names = dict.fromkeys(change.series.judge for change in changes)
    if len(names) == 1:
        return wording.judge_of(changes[0])
    return f"the judges {listed(names, _MOST_NAMED)}"
