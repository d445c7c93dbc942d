"""A comparison as JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from evalarc_report.model.base import Sentence
from evalarc_report.model.grid import Grid, Target
from evalarc_report.model.report import Report
from evalarc_report.model.section import Json, SectionFile
from evalarc_report.sections import presenting
from evalarc_report.sections.comparison import wording
from evalarc_report.sections.comparison.pairing import has_outputs, outputs_in, parts_of, votes_in
from evalarc_report.sections.comparison.types import (
    SIDES,
    STATES,
    Change,
    Comparison,
    SliceChange,
    verdict_of,
)
from evalarc_report.stats.paired import Paired, mean, paired

_PLACES = 9


def figures(comparison: Comparison, report: Report) -> Json:
    """Return the `comparison` key of the printed JSON."""
    return {"comparison": _head(comparison, report)}


def file(comparison: Comparison, report: Report) -> SectionFile:
    """Return `comparison.json`, which adds every slice and every case."""
    slices = [_slice(change, each) for change in comparison.changes for each in change.slices]
    head = {**_head(comparison, report), "slices": slices}
    return SectionFile(head, "cases", _cases(comparison, report))


def recount(recorded: Any) -> Iterator[tuple[str, object, object]]:
    """Return the counts, rates and intervals that the listed cases give."""
    states = Counter(case["state"] for case in recorded["cases"])
    for state, count in _by_state(states).items():
        yield f"counts.{state}", recorded["counts"][state], count
    groups: dict[tuple[str, str], list[Any]] = {}
    for case in recorded["cases"]:
        groups.setdefault((case["judge"], case["evaluator"]), []).append(case)
    for judge, own in recorded["judges"].items():
        for evaluator, stated in own["by_evaluator"].items():
            for key, counted in _recounted(groups.get((judge, evaluator), [])).items():
                name = f"judges.{judge}.by_evaluator.{evaluator}.{key}"
                yield name, _rounded(stated[key]), _rounded(counted)


def _recounted(cases: list[Any]) -> Json:
    states = Counter(case["state"] for case in cases)
    shares = [[(case[side] or {}).get("pass_share") for side in SIDES] for case in cases]
    both = [(old, new) for old, new in shares if old is not None and new is not None]
    found = paired([new - old for old, new in both])
    if found is None:
        nothing = dict.fromkeys(("difference", "before_rate", "after_rate"))
        return {**_by_state(states), "n": 0, **nothing}
    return {
        **_by_state(states),
        **_estimate(found),
        "before_rate": mean([old for old, _ in both]),
        "after_rate": mean([new for _, new in both]),
    }


def _by_state(counts: Counter[Any]) -> Json:
    """Return the number of cases in each state. Some are null with no pass rule."""
    found: Json = {state: counts[state] for state in STATES if state != "scored"}
    if counts["scored"]:
        found["scored"] = counts["scored"]
        by_verdict = ("broken", "fixed", "unsteady", "unchanged")
        if not any(counts[state] for state in by_verdict):
            found.update(dict.fromkeys(by_verdict))
    return found


def _rounded(value: object) -> object:
    if isinstance(value, list):
        return [_rounded(each) for each in value]
    if isinstance(value, float):
        return round(value, _PLACES)
    return value


def _head(comparison: Comparison, report: Report) -> Json:
    judges: dict[str, dict[str, Json]] = {}
    for change in comparison.changes:
        own = judges.setdefault(change.series.judge, {"by_evaluator": {}})
        own["by_evaluator"][change.series.evaluator] = _change(change, report)
    counts = comparison.counts
    standouts = [(c, each) for c in comparison.changes for each in c.slices if each.stands_out]
    return {
        "names": dict(comparison.names),
        "counts": _by_state(counts),
        "judges": judges,
        "rulings": comparison.rulings and comparison.rulings._asdict(),
        "standouts": [_slice(change, each) for change, each in standouts],
    }


def _estimate(found: Paired) -> Json:
    return {
        "n": found.n,
        "difference": found.estimate,
        "interval": list(found.interval),
        "verdict": verdict_of(found),
    }


def _change(change: Change, report: Report) -> Json:
    nothing = {"n": 0, "difference": None, "interval": None, "verdict": None}
    names, ruled, score = wording.prose_names(report.options), change.ruled, change.mean_score
    sensitivity = wording.sensitivity(change)
    keys = "change", "smaller_change", "cases_for_smaller"
    why_not = None if change.judged else Sentence(wording.why_not_compared(change, names))
    return {
        **(_estimate(change.judged) if change.judged else nothing),
        "undefined_reason": why_not,
        "before_rate": change.before_rate,
        "after_rate": change.after_rate,
        **_by_state(change.counts),
        "judges_doing": sum(pair.judges_doing for pair in change.pairs),
        "judge_noise": change.judge_noise,
        "worst_case": change.worst_case,
        "gated_worst_case": change.gated_worst_case,
        "mean_score": {**score._asdict(), "interval": list(score.interval)} if score else None,
        "detectable": dict(zip(keys, sensitivity, strict=True)) if sensitivity else None,
        "rulings_alone": ruled.alone and _estimate(ruled.alone),
        "corrected": ruled.corrected and _estimate(ruled.corrected),
        "uncorrected_reason": ruled.why_not and Sentence(ruled.why_not),
        "rating": presenting.rating_of(change.series, report),
    }


def _slice(change: Change, each: SliceChange) -> Json:
    return {
        "judge": change.series.judge,
        "evaluator": change.series.evaluator,
        "field": each.field,
        "value": each.value,
        **_estimate(each.found),
        "before_rate": each.before_rate,
        "after_rate": each.after_rate,
        "rest_difference": each.rest,
        "stands_out": each.stands_out,
    }


def _cases(comparison: Comparison, report: Report) -> Iterator[Json]:
    before, after = (report.sides[side] for side in SIDES)
    recorded = has_outputs(before) or has_outputs(after)
    for change in comparison.changes:
        judge, evaluator = change.series.judge, change.series.evaluator
        for pair in change.pairs:
            yield {
                "case_id": pair.case_id,
                "evaluator": evaluator,
                "judge": judge,
                "state": pair.state,
                "difference": pair.value,
                "same_output": pair.same_output,
                "before": _side(before, pair.before, pair.old.share, recorded),
                "after": _side(after, pair.after, pair.new.share, recorded),
            }


def _side(
    grid: Grid, targets: Sequence[Target], share: float | None, recorded: bool
) -> Json | None:
    if not targets:
        return None
    if len(targets) == 1:
        start, stop = targets[0].start, targets[0].stop
        cells: Sequence[int] = range(start, stop)
        votes, values = grid.votes[start:stop], grid.values[start:stop]
    else:
        cells = [cell for part in parts_of(grid, targets) for cell in part]
        votes, values = votes_in(grid, cells), [grid.values[cell] for cell in cells]
    digests = sorted(outputs_in(grid, cells)) if recorded else []
    return {"pass_share": share, "votes": votes, "values": values, "output_sha256": digests}
