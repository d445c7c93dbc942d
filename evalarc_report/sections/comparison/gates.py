"""The gates on a comparison."""

from collections.abc import Iterator

from evalarc_report.formatting import capital, percent, value_text
from evalarc_report.model.report import Report
from evalarc_report.model.section import Gate, combined
from evalarc_report.sections.comparison import wording
from evalarc_report.sections.comparison.evidence import absences
from evalarc_report.sections.comparison.types import Change, Comparison

_MOST_NAMED = 4


def gates(comparison: Comparison, report: Report) -> Iterator[Gate]:
    """Yield the gates that the options ask for. Each evaluator is held to them alone."""
    options = report.options
    if options.max_regression is not None:
        name = f"--max-regression {value_text(options.max_regression)}"
        result = _regression(comparison, options.max_regression, report)
        yield Gate("max_regression", name, *result, "changed")
    if options.max_missing is not None:
        name = f"--max-missing {value_text(options.max_missing)}"
        result = _missing(comparison, options.max_missing, report)
        yield Gate("max_missing", name, *result, "complete")


def regression_of(change: Change, most: float, report: Report) -> tuple[int, str]:
    """Return one evaluator's exit code, with the reason as a clause."""
    found, worst, bars = change.leading, change.gated_worst_case, [-most]
    if found is None or worst is None:
        return 2, wording.why_not_compared(change, wording.prose_names(report.options))
    low, high = found.interval
    kind = "the change"
    if change.ruled.corrected:
        kind = "the corrected change"
    said = f"{kind} is {wording.figure(found, bars)}"
    if high < 0 and _below(found.estimate, -most):
        return 1, said
    if _below(low, -most):
        cases = wording.leading_cases(change, found)
        limit = wording.in_points(most, signed=False)
        return 2, f"{said}, so {cases} cannot rule out a fall of more than {limit}"
    if _below(worst, -most):
        causes = []
        if change.worst_values or change.lost_reruns:
            causes.append("with what is removed or not assessed set against the new version")
        if any(change.unearned):
            causes.append(f"without {wording.unearned_words(change)}")
        against = ", and ".join(causes)
        return 2, f"{said}, but {wording.in_points(worst, bars)} {against}"
    return 0, said


def _below(value: float, limit: float) -> bool:
    """Whether a value is below a limit by more than the rounding of floats."""
    return round(value - limit, 12) < 0


def _regression(comparison: Comparison, most: float, report: Report) -> tuple[int, str]:
    changes = sorted(comparison.gated, key=lambda c: c.leading.interval[0] if c.leading else -2)
    if not changes:
        return 2, "No case applies."
    results = []
    for change in changes:
        code, clause = regression_of(change, most, report)
        results.append((code, _sentence(comparison, change, clause)))
    exit_code, reasons = combined(results)
    if not exit_code:
        return 0, f"No fall of more than {wording.in_points(most, signed=False)}. {results[0][1]}"
    if rest := reasons[_MOST_NAMED:]:
        reasons = [*reasons[:_MOST_NAMED], f"It is not met on {len(rest):,} more."]
    return exit_code, " ".join(reasons)


def _missing(comparison: Comparison, most: float, report: Report) -> tuple[int, str]:
    names = wording.prose_names(report.options)
    found = [(each, change) for change in comparison.gated for each in absences(change, names)]
    if not found:
        return 2, "No case applies."
    worst, change = max(found, key=lambda item: item[0].share)
    reason = _sentence(comparison, change, f"{worst.words}, or {percent(worst.share, [most])}")
    if worst.share > most:
        return 2, reason
    return 0, reason


def _sentence(comparison: Comparison, change: Change, clause: str) -> str:
    if name := wording.subject(change, comparison.changes):
        return f"On {name}, {clause}."
    return f"{capital(clause)}."
