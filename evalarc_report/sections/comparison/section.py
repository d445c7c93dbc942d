"""The comparison section: its analysis step by step, its JUnit cases and its JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter, sub
from typing import Any

from evalarc_report.evidence.copies import cells_of
from evalarc_report.evidence.sameness import Sameness
from evalarc_report.model import naming
from evalarc_report.model.base import Sentence, grouped
from evalarc_report.model.doubt import standing
from evalarc_report.model.grid import PASS, REJECT, Grid, Target
from evalarc_report.model.report import Report, Section
from evalarc_report.model.section import Analysed, Check, CheckResult, Json, SectionFile
from evalarc_report.sections import presenting
from evalarc_report.sections.comparison import blocks, figures, finding, gates, pairing, wording
from evalarc_report.sections.comparison.pairing import has_outputs, outputs_in, parts_of, votes_in
from evalarc_report.sections.comparison.types import (
    MOVES,
    SIDES,
    STATES,
    Change,
    Comparison,
    MeanScore,
    Pair,
    SliceChange,
)
from evalarc_report.sections.presenting import change_json, judgment_line
from evalarc_report.stats.certainty import worth_of_each
from evalarc_report.stats.paired import mean, paired

_RANKS = {verdict: rank for rank, verdict in enumerate(wording.VERDICT_WORDS)}
_PLACES = 9


def _analyse(report: Report) -> Analysed[Comparison]:
    changes = _by_the_judge(report)
    warnings = list(gates.warnings(changes, report))
    doubts = list(gates.doubts(changes, report))
    counts = None
    if report.supplements.rulings is not None:
        from evalarc_report.sections.comparison.correction import corrected

        ruled = corrected(changes, report)
        changes, counts = ruled.result
        warnings, doubts = [*warnings, *ruled.warnings], [*doubts, *ruled.doubts]
    if report.options.by:
        by_field = figures.sliced(changes, report)
        changes, warnings = by_field.result, [*warnings, *by_field.warnings]
    changes = sorted(changes, key=lambda change: (not change.misled, _RANKS[change.verdict]))
    names = wording.side_names(report.options, "Before", "After")
    return Analysed(Comparison(names, changes, counts), warnings, doubts)


def _by_the_judge(report: Report) -> list[Change]:
    sameness = Sameness(report.sides, wording.side_names(report.options, "BEFORE", "AFTER"))
    matches = sameness.matches()
    every_pair = pairing.pairs_of(matches, report.sides["before"], report.sides["after"])
    changes = []
    for matched, pairs in zip(matches, every_pair, strict=True):
        earlier, later = matched
        if earlier and later:
            assessed = [pair.sides for pair in pairs if pair.compared]
            sameness.require_one_judge(earlier, later, [pair.sides for pair in pairs], assessed)
        change = figures.change_of(matched, pairs, report.sides)
        series = change.series
        replayed = standing(report.doubts, "repeatable", [series.judge], series.evaluator)
        cached = series.cached and len(series.runs) > 1 and "replayed" not in report.options.accept
        if replayed or cached:
            change = replace(change, judge_noise=None)
        changes.append(change)
    return changes


def _checks(comparison: Comparison, report: Report) -> Iterator[Check]:
    """Yield a test case for each judge and evaluator's answer, and one for each of its cases."""
    for change in comparison.changes:
        judge, evaluator = change.series.judge, change.series.evaluator
        check = partial(Check, judges=(judge,), evaluator=evaluator)
        message = f"{wording.answer(change, report.options)}."
        yield check("comparison", f"{evaluator} [{judge}]", _result(change), message)
        for pair in change.pairs:
            result, message = STATES[pair.state].check, ""
            if pair.state != "unchanged":
                old, new = wording.passes(pair.old), wording.passes(pair.new)
                message = f"{STATES[pair.state].words}: {old} before, and {new} after."
            if pair.judges_doing:
                result, message = "skipped", f"{message} {wording.JUDGES_DOING}"
            details = partial(_reasons, comparison, report, change, pair)
            name = f"{pair.case_id} [{judge}]"
            yield check(f"comparison.{evaluator}", name, result, message, details)


def _result(change: Change) -> CheckResult:
    if change.verdict is None:
        if change.is_gated and not change.score_only:
            return "error"
        return "skipped"
    if change.verdict == "worse":
        return "failure"
    return "passed"


def _reasons(comparison: Comparison, report: Report, change: Change, pair: Pair) -> str:
    """Give the judgments that best show the change: for a fall, a pass, and then a reject."""
    lines = []
    telling = (REJECT, PASS) if (pair.value or 0) > 0 else (PASS, REJECT)
    for side, wanted in zip(SIDES, telling, strict=True):
        grid = report.sides[side]
        if cells := cells_of(pair.targets(side)):
            cell = next((cell for cell in cells if grid.votes[cell] == wanted), cells[0])
            lines.append(judgment_line(comparison.names[side], grid, cell))
    if url := report.options.report_url:
        unit = (pair.before or pair.after)[0].unit
        lines.append(naming.address(naming.row_link("comparison", unit, change.series.judge), url))
    return "\n".join(lines)


def file(comparison: Comparison, report: Report) -> SectionFile:
    """Return `comparison.json`, which adds every slice and every case."""
    slices = [_slice(change, each) for change, each in comparison.slices]
    head = {**_head(comparison, report), "slices": slices}
    return SectionFile(head, "cases", _cases(comparison, report))


def recount(recorded: Any) -> Iterator[tuple[str, object, object]]:
    """Return the counts, rates and intervals that the listed cases give."""
    states = Counter(case["state"] for case in recorded["cases"])
    for state, count in _by_state(states).items():
        yield f"counts.{state}", recorded["counts"][state], count
    groups = grouped(recorded["cases"], itemgetter("judge", "evaluator"))
    for judge, own in recorded["judges"].items():
        for evaluator, stated in own["by_evaluator"].items():
            for key, counted in _recounted(groups.get((judge, evaluator), [])).items():
                name = f"judges.{judge}.by_evaluator.{evaluator}.{key}"
                yield name, _rounded(stated[key]), _rounded(counted)


def _recounted(cases: list[Any]) -> Json:
    counts = _by_state(Counter(case["state"] for case in cases))
    before, after, independent = [], [], []
    for case in cases:
        old, new = ((case[side] or {}).get("pass_share") for side in SIDES)
        if old is not None and new is not None:
            before.append(old)
            after.append(new)
            independent.append(case.get("repeats", case["case_id"]))
    if not independent:
        return {**counts, "n": 0, "difference": None, "before_rate": None, "after_rate": None}
    found = paired(list(map(sub, after, before)), worth=worth_of_each(independent))
    return {**counts, **change_json(found), "before_rate": mean(before), "after_rate": mean(after)}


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
    judges = presenting.by_judge((c.series, _change(c, report)) for c in comparison.changes)
    standouts = [(change, each) for change, each in comparison.slices if each.stands_out]
    return {
        "names": dict(comparison.names),
        "counts": _by_state(comparison.counts),
        "ruled_counts": comparison.rulings and {s: comparison.ruled_counts[s] for s in MOVES},
        "judges": judges,
        "rulings": comparison.rulings and comparison.rulings._asdict(),
        "standouts": [_slice(change, each) for change, each in standouts],
    }


def _change(change: Change, report: Report) -> Json:
    options, ruled, score = report.options, change.ruled, change.mean_score
    sensitivity = wording.sensitivity(change)
    keys = "change", "smaller_change", "cases_for_smaller"
    why_not = None if change.judged else Sentence(wording.why_not_compared(change, options))
    return {
        **change_json(change.judged),
        "undefined_reason": why_not,
        "before_rate": change.before_rate,
        "after_rate": change.after_rate,
        **_by_state(change.counts),
        "judges_doing": sum(pair.judges_doing for pair in change.pairs),
        "judge_noise": change.judge_noise,
        "worst_case": change.worst_case,
        "gated_worst_case": change.gated_worst_case,
        "mean_score": score and _mean_score(score),
        "detectable": dict(zip(keys, sensitivity, strict=True)) if sensitivity else None,
        "rulings_alone": ruled.alone and change_json(ruled.alone),
        "corrected": ruled.corrected and change_json(ruled.corrected),
        "uncorrected_reason": ruled.why_not and Sentence(ruled.why_not),
        "rating": presenting.rating_of(change.series, report),
    }


def _mean_score(score: MeanScore) -> Json:
    found = {"n": score.change.n, "before": score.before, "after": score.after}
    return {**found, "difference": score.change.mean, "interval": list(score.change.interval)}


def _slice(change: Change, each: SliceChange) -> Json:
    return {
        **change.series.ids(),
        "field": each.field,
        "value": each.value,
        **change_json(each.judged),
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
            entry: Json = {
                "case_id": pair.case_id,
                "evaluator": evaluator,
                "judge": judge,
                "state": pair.state,
                "difference": pair.value,
                "same_output": pair.same_output,
                "before": _side(before, pair.before, pair.old.share, recorded),
                "after": _side(after, pair.after, pair.new.share, recorded),
            }
            if pair.counts_as != pair.case_id:
                entry["repeats"] = pair.counts_as
            if ruled := change.ruled_cases.get(pair.case_id):
                entry["ruled"] = {side: ruled.share(side) for side in SIDES}
            yield entry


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


SECTION = Section(
    name="comparison",
    title="Comparison",
    report_title="Agent comparison",
    question="changed",
    analyse=_analyse,
    finding=finding.finding,
    gates=gates.gates,
    figures=lambda comparison, report: {"comparison": _head(comparison, report)},
    file=file,
    recount=recount,
    blocks=blocks.blocks,
    checks=_checks,
)
