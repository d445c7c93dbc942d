"""`--max-regression`: has kappa fallen since the baseline?"""

from collections.abc import Iterator

from evalarc_report.evidence.absence import too_many
from evalarc_report.formatting import counted, decimal, value_text
from evalarc_report.model.doubt import Doubt
from evalarc_report.model.options import Options
from evalarc_report.sections.calibration.types import Change, JudgeScore


def shortfalls(name: str, judge: JudgeScore, options: Options) -> list[tuple[int, str]]:
    """An exit code and a reason for each evaluator on which the gate is not met.

    A fall that is clear only over all of the evaluators together fails too.
    """
    if judge.baseline is None or not judge.by_evaluator:
        return [(2, f"{name}: the baseline has no ruled verdicts to compare with")]
    found = []
    for evaluator in judge.by_evaluator:
        change = judge.baseline.by_evaluator.get(evaluator)
        code, reason = _result(change, options) if change else (2, "no target is scored")
        if code:
            found.append((code, f"{name} on {evaluator}: {reason}"))
    code, reason = _result(judge.baseline, options)
    if code == 1 and all(each != 1 for each, _ in found):
        found.append((code, f"{name}: {reason}"))
    return found


def could_pass(judge: JudgeScore, options: Options) -> bool:
    """Whether the gate is asked for, and the figures have not plainly failed it."""
    if options.max_regression is None or judge.baseline is None:
        return False
    return all(code != 1 for code, _ in shortfalls("", judge, options))


def lacking_verdicts(name: str, judge: JudgeScore, options: Options) -> Iterator[Doubt]:
    """The doubt, where much of today's ruled evidence is not in the comparison."""
    for evaluator, change in judge.baseline.by_evaluator.items() if judge.baseline else ():
        total = change.n + change.left_out
        if change.n and too_many(change.left_out, total, options.max_missing):
            yield Doubt(
                code="evidence_absent",
                judge=name,
                evaluator=evaluator,
                bears_on=("changed",),
                count=change.left_out,
                total=total,
                found=f"{change.left_out:,} of {counted(total, 'ruled target')} have no verdict "
                "in the baseline to compare with",
                fix="Build the baseline again on today's cases and rulings.",
            )


def _result(change: Change, options: Options) -> tuple[int, str]:
    floor = -(options.max_regression or 0)
    if change.n < options.min_labels:
        shared = counted(change.n, "ruled target")
        return 2, f"{shared} assessed in both reports, where {options.min_labels:,} are needed"
    if change.difference is None or change.difference_interval is None:
        return 2, "kappa is undefined in one of the reports"
    low, high = change.difference_interval
    shown = [decimal(value, [floor]) for value in (change.difference, low, high)]
    words = f"kappa changes by {shown[0]} on {change.n:,}, interval {shown[1]} to {shown[2]}"
    if high < 0 and change.difference < floor:
        return 1, words
    if low < floor:
        return 2, f"{words}, which leaves a fall of more than {value_text(-floor)} open"
    worst = change.difference_worst_case
    if worst is not None and worst < floor:
        return 2, f"{words}, but by {decimal(worst, [floor])} if those not assessed are wrong"
    return 0, words
