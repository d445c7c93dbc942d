"""The gates on kappa: `--require`, and `--max-regression` against a baseline."""

from collections.abc import Iterator, Sequence

from evalarc_report.errors import advise
from evalarc_report.evidence.absence import too_many
from evalarc_report.formatting import counted, decimal, value_text
from evalarc_report.model.doubt import Doubt
from evalarc_report.model.options import Options
from evalarc_report.model.report import Report
from evalarc_report.model.section import Gate, combined
from evalarc_report.model.tier import Tier
from evalarc_report.sections.calibration.kappas import bar_of
from evalarc_report.sections.calibration.types import (
    PANEL,
    RANK,
    Calibration,
    JudgeScore,
    KappaChange,
    Score,
)

_MOST_REASONS = 6


def judges_behind(calibration: Calibration) -> tuple[str, ...] | None:
    """Name the judges whose evidence the decision rests on, or None for a panel, which uses all."""
    if PANEL in calibration.deciding and calibration.judges[PANEL].verdict == PANEL:
        return None
    return tuple(calibration.deciding)


def gates(calibration: Calibration, report: Report) -> Iterator[Gate]:
    """Return the result of each kappa gate that was asked for."""
    options = report.options
    if options.require is not None:
        yield _require(calibration, options.require, options)
    if options.max_regression is not None and "calibration" in report.supplements.baselines:
        yield _max_regression(calibration, options)


def _require(calibration: Calibration, tier: Tier, options: Options) -> Gate:
    name, what = f"--require {tier}", "Kappa"
    if options.require_confirmed:
        name, what = f"{name} --require-confirmed", "The interval's lower end"
    results = []
    for judge in calibration.deciding:
        scores = calibration.judges[judge].by_evaluator
        for evaluator, score in scores.items():
            if shortfall := _shortfall(score, tier, options):
                results.append((shortfall[0], f"{judge} on {evaluator}: {shortfall[1]}"))
        if not scores:
            results.append((2, f"{judge}: no ruling applies to its targets"))
    met = f"{what} reaches {value_text(bar_of(tier, options))} on every evaluator scored."
    code, reasons = combined(results, failure_first=False)
    reason = _reason(reasons, calibration) or met
    return Gate("require", name, code, reason, "accurate", judges_behind(calibration))


def _max_regression(calibration: Calibration, options: Options) -> Gate:
    """Decide `--max-regression`. A clear fall fails it, even if other evidence is too little."""
    limit = value_text(options.max_regression)
    results = []
    for name in calibration.deciding:
        results += _falls(name, calibration.judges[name], options)
    met = f"On every ruled evaluator, the interval rules out a fall in kappa of more than {limit}."
    code, reasons = combined(results)
    reason = _reason(reasons, calibration) or met
    name = f"--max-regression {limit}"
    return Gate("max_regression", name, code, reason, "changed", judges_behind(calibration))


def _reason(unmet: Sequence[str], calibration: Calibration) -> str:
    """Join the first few reasons for which a gate is not met. Empty if it is met."""
    if not unmet:
        return ""
    reasons = list(unmet[:_MOST_REASONS])
    if len(unmet) > _MOST_REASONS:
        reasons.append(f"and {len(unmet) - _MOST_REASONS:,} more")
    sentence = f"{'; '.join(reasons)}."
    if len(calibration.deciding) > 1:
        sentence += advise(" `--judge` chooses which judges count.")
    return sentence


def _shortfall(score: Score, tier: Tier, options: Options) -> tuple[int, str] | None:
    bar = bar_of(tier, options)
    below = f"is below {value_text(bar)}"
    if score.tier == "undetermined" or score.kappa is None or score.kappa_interval is None:
        return 2, f"undetermined, {score.undefined['tier']}"
    if RANK[score.tier] < RANK[tier]:
        return 1, f"kappa {decimal(score.kappa, [bar])} on {counted(score.n, 'ruling')} {below}"
    if RANK[score.worst_case_tier] < RANK[tier]:
        worst = decimal(score.kappa_worst_case or 0, [bar])
        return 2, f"with {score.missing:,} not assessed, the worst case {worst} {below}"
    if options.require_confirmed and RANK[score.confirmed_tier] < RANK[tier]:
        return 2, f"the interval's lower end {decimal(score.kappa_interval[0], [bar])} {below}"
    return None


def _falls(name: str, judge: JudgeScore, options: Options) -> list[tuple[int, str]]:
    """List an exit code and a reason for each evaluator that misses `--max-regression`.

    A fall that is clear only over all of the evaluators together fails too.
    """
    if judge.baseline is None or not judge.by_evaluator:
        return [(2, f"{name}: the baseline has no ruled verdicts to compare with")]
    found = []
    for evaluator in judge.by_evaluator:
        change = judge.baseline.by_evaluator.get(evaluator)
        code, reason = _fall(change, options)
        if code:
            found.append((code, f"{name} on {evaluator}: {reason}"))
    code, reason = _fall(judge.baseline, options)
    if code == 1 and all(each != 1 for each, _ in found):
        found.append((code, f"{name}: {reason}"))
    return found


def could_pass_max_regression(judge: JudgeScore, options: Options) -> bool:
    """Say whether that gate is asked for, and the figures have not plainly failed it."""
    if options.max_regression is None or judge.baseline is None:
        return False
    return all(code != 1 for code, _ in _falls("", judge, options))


def lacking_verdicts(name: str, judge: JudgeScore, options: Options) -> Iterator[Doubt]:
    """Raise a doubt where the baseline has no verdict on many of today's ruled targets."""
    if judge.baseline is None:
        return
    for evaluator, change in judge.baseline.by_evaluator.items():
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


def _fall(change: KappaChange | None, options: Options) -> tuple[int, str]:
    if change is None:
        return 2, "no target is scored"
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
