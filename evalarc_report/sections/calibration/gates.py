"""The gates on kappa."""

from collections.abc import Iterator, Sequence

from evalarc_report.formatting import counted, decimal, value_text
from evalarc_report.model.options import Options
from evalarc_report.model.report import Report
from evalarc_report.model.section import Gate, combined
from evalarc_report.model.tier import Tier
from evalarc_report.sections.calibration import regression
from evalarc_report.sections.calibration.kappas import bar_of
from evalarc_report.sections.calibration.types import PANEL, RANK, Calibration, Score

_MOST_REASONS = 6


def judges_behind(calibration: Calibration) -> tuple[str, ...] | None:
    """Whose evidence the decision rests on. A panel's rests on everyone's."""
    by_panel = PANEL in calibration.deciding and calibration.judges[PANEL].verdict == PANEL
    return None if by_panel else tuple(calibration.deciding)


def gates(calibration: Calibration, report: Report) -> Iterator[Gate]:
    """Each applies to every deciding judge on every ruled evaluator."""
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
    """A clear fall fails the gate, though the evidence on other evaluators is too little."""
    limit = value_text(options.max_regression)
    results = []
    for name in calibration.deciding:
        results += regression.shortfalls(name, calibration.judges[name], options)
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
    hint = " --judge chooses which judges count." if len(calibration.deciding) > 1 else ""
    return f"{'; '.join(reasons)}.{hint}"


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
