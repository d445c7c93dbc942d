"""The gates on a comparison, and the doubts that hold them: what is absent, changed or copied."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from evalarc_report.errors import advise
from evalarc_report.evidence import replays
from evalarc_report.evidence.absence import JUDGE_AGAIN, too_many
from evalarc_report.formatting import capital, counted, in_points, listed, percent
from evalarc_report.model.base import Notice
from evalarc_report.model.doubt import Doubt
from evalarc_report.model.judgment import Side
from evalarc_report.model.report import Report
from evalarc_report.model.section import Gate
from evalarc_report.sections.comparison import wording
from evalarc_report.sections.comparison.types import Change, Comparison
from evalarc_report.sections.presenting import (
    change_words,
    gate,
    missing_gate,
    regression,
    together,
)

_MOST_NAMED = 4


class Absence(NamedTuple):
    """How much of something is not there."""

    missing: int
    total: int
    words: str
    fix: str


def absences(change: Change, names: Mapping[Side, str]) -> Iterator[Absence]:
    """Yield the cases that could not be compared, then the judgments that each side lacks."""
    absent, total = change.uncompared
    kinds = {"removed": "removed", "added": "added", "incomplete": "not assessed on a side"}
    parts = [f"{n:,} {kinds[state]}" for state, n in change.counts.items() if state in kinds]
    words = f"{absent:,} of {counted(total, 'case')} could not be compared"
    if parts:
        words += f" ({', '.join(sorted(parts))})"
    fix = advise("Judge the same cases on both sides, or allow that share with `--max-missing`.")
    if total:
        yield Absence(absent, total, words, fix)
    for side, (missing, expected) in change.missing.items():
        if expected:
            words = (
                f"{missing:,} of {counted(expected, 'judgment')} of {names[side]} are not assessed"
            )
            if absent:
                words += f", not counting the {counted(absent, 'case')} that could not be compared"
            yield Absence(missing, expected, words, JUDGE_AGAIN)


def doubts(changes: Sequence[Change], report: Report) -> Iterator[Doubt]:
    """Yield a doubt for each thing of which too much is absent, and for each replay."""
    names = wording.prose_names(report.options)
    for change in changes:
        if change.earlier is None:
            continue
        for each in (*absences(change, names), *_other_tasks(change)):
            if too_many(each.missing, each.total, report.options.max_missing):
                yield change.series.doubt("evidence_absent", ("changed",), *each)
    yield from _replayed(changes, report)


def _replayed(changes: Sequence[Change], report: Report) -> Iterator[Doubt]:
    before, after = report.sides["before"], report.sides["after"]
    every = (pair.sides for change in changes for pair in change.pairs)
    if doubt := replays.one_side_twice(before, after, every, [each.name for each in report.inputs]):
        yield doubt
        return
    for change in changes:
        yield from replays.between_sides(before, after, change.series, _judged_anew(change))
    for doubt in _cached(changes, report):
        if too_many(doubt.count, doubt.total):
            yield doubt


def _cached(changes: Sequence[Change], report: Report) -> Iterator[Doubt]:
    for change in changes:
        cases = _judged_anew(change) if change.series.cached else ()
        if doubt := replays.cached_after_a_change(report.sides["after"], change.series, cases):
            yield doubt


def _judged_anew(change: Change) -> list[replays.BothSides]:
    """Return the cases that needed a new verdict.

    An output that stayed may keep its verdict, as long as some output did not stay.
    """
    compared = [pair for pair in change.pairs if pair.compared]
    changed = [pair for pair in compared if not pair.same_output]
    return [pair.sides for pair in changed or compared]


def _other_tasks(change: Change) -> Iterator[Absence]:
    """Yield the cases that have one id on both sides, but not one task."""
    if change.judged:
        count, total = change.attribution.other_tasks, change.judged.n
        words = (
            f"{count:,} of {counted(total, 'case')} have another reference on the new side, or "
            "the input that another id had"
        )
        fix = "Give each task one id that does not depend on its row, and one reference."
        yield Absence(count, total, words, fix)


def warnings(changes: Sequence[Change], report: Report) -> Iterator[Notice]:
    """Warn of cached verdicts on new outputs, and of cases whose id was given another task."""
    if doubt := next(_cached(changes, report), None):
        yield Notice(code="cached", message=f"{doubt.sentence} {doubt.fix}")
    for text in ("input", "reference"):
        found = (change.attribution.changed.get(text, ()) for change in changes)
        if cases := list(dict.fromkeys(case for each in found for case in each)):
            message = (
                f"The {text} of {counted(len(cases), 'case')} differs between the sides "
                f"({listed(cases, 4)}). Unless that is the agent's own prompt, one id names two "
                "tasks, and a change there is not the agent's."
            )
            yield Notice(code="cases_changed", message=message)


def gates(comparison: Comparison, report: Report) -> Iterator[Gate]:
    """Yield the gates that the options ask for. Each evaluator is held to them alone."""
    options = report.options
    if (most := options.max_regression) is not None:
        yield gate("max_regression", report, _regression(comparison, most, report), "changed")
    if (most := options.max_missing) is not None:
        yield missing_gate(report, _missing(comparison, most, report))


def _regression_of(change: Change, most: float, report: Report) -> tuple[int, str]:
    """Return one evaluator's exit code, with the reason as a clause."""
    found, worst = change.leading, change.gated_worst_case
    if found is None or worst is None:
        return 2, wording.why_not_compared(change, report.options)
    whose = "corrected by your labels" if change.ruled.corrected else "by the judge's word alone"
    said = f"the pass rate changed by {change_words(found, [-most])}, {whose}"
    causes = []
    if change.worst_values or change.lost_reruns:
        causes.append("if every missing verdict went against the new version")
    if any(change.unearned):
        causes.append(f"without {wording.unearned_words(change)}")
    cases, against = counted(found.n, wording.case_noun(change)), ", and ".join(causes)
    return regression(said, found, worst, most, cases=cases, against=against)


def _regression(comparison: Comparison, most: float, report: Report) -> tuple[int, str]:
    changes = sorted(comparison.gated, key=lambda c: c.leading.interval[0] if c.leading else -2)
    results = []
    for change in changes:
        code, clause = _regression_of(change, most, report)
        results.append((code, _sentence(comparison, change, clause)))
    exit_code, reason = together(results)
    if exit_code:
        return exit_code, reason
    limit = in_points(most, signed=False)
    reason = f"The pass rate did not fall by more than {limit}. {results[0][1]}"
    if alone := [change for change in changes[1:] if not change.ruled.corrected]:
        names = listed((wording.subject(c, comparison.changes) for c in alone), _MOST_NAMED)
        reason += f" On {names} the gate rests on the judge's word alone."
    return 0, reason


def _missing(comparison: Comparison, most: float, report: Report) -> Iterator[tuple[float, str]]:
    for change in comparison.gated:
        for missing, total, words, _ in absences(change, wording.prose_names(report.options)):
            share = missing / total
            yield share, _sentence(comparison, change, f"{words}, or {percent(share, [most])}")


def _sentence(comparison: Comparison, change: Change, clause: str) -> str:
    if name := wording.subject(change, comparison.changes):
        return f"On {name}, {clause}."
    return f"{capital(clause)}."
