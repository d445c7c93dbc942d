"""The gates on stability."""

from collections.abc import Iterator

from evalarc_report.evidence.absence import too_many
from evalarc_report.formatting import counted, listed, percent, value_text
from evalarc_report.model.grid import Series
from evalarc_report.model.report import Report
from evalarc_report.model.section import Gate
from evalarc_report.sections.stability.types import Change, Stability, Summary


def gates(stability: Stability, report: Report) -> Iterator[Gate]:
    """The stability gates that the options ask for."""
    options = report.options
    groups = {
        f"{series.judge} on {series.evaluator}": summary
        for series, summary in stability.by_series.items()
        if summary.required_targets
    }
    if options.require_consistent_gates:
        yield Gate(
            "require_consistent_gates",
            "--require-consistent-gates",
            *_consistent(stability),
            "repeatable",
        )
    if options.max_flip_chance is not None:
        name = f"--max-flip-chance {value_text(options.max_flip_chance)}"
        yield Gate(
            "max_flip_chance", name, *_flip_chance(groups, options.max_flip_chance), "repeatable"
        )
    if options.max_missing is not None:
        name = f"--max-missing {value_text(options.max_missing)}"
        yield Gate("max_missing", name, *_missing(groups, options.max_missing), "complete")
    if options.max_drift is not None and stability.change is not None:
        name = f"--max-drift {value_text(options.max_drift)}"
        required = {series: own.required_targets for series, own in stability.by_series.items()}
        result = _drift(stability.change, options.max_drift, required, options.max_missing)
        yield Gate("max_drift", name, *result, "repeatable")


def _drift(
    change: Change, most: float, required: dict[Series, int], max_missing: float | None
) -> tuple[int, str]:
    """Each judge and evaluator alone, so that a steady one cannot dilute one that drifts."""
    shares, thin = [], []
    for series, (turned, steady, unknown) in change.drift.items():
        name = f"{series.judge} on {series.evaluator}"
        if 2 * steady < required[series] or too_many(unknown, required[series], max_missing):
            thin.append(f"{name} ({steady:,} of {counted(required[series], 'target')})")
        if steady:
            share = turned / steady
            shares.append((share, f"{name} ({turned:,} of {steady:,}, {percent(share, [most])})"))
    shares.sort(key=lambda item: -item[0])
    if above := [text for share, text in shares if share > most]:
        return 1, f"Too many steady verdicts reversed for {listed(above, 6)}."
    if thin or not shares:
        what = "Too few targets are complete and unanimous in both reports, on the same output"
        return 2, f"{what}, for {listed(thin, 6)}."
    return 0, f"The highest share reversed is that of {shares[0][1]}."


def _consistent(stability: Stability) -> tuple[int, str]:
    summary = stability.summary
    of_all = f"of {counted(summary.required_targets, 'target')}"
    flips = f"{summary.flips:,} {of_all} flipped"
    if once := [name for name, own in stability.by_judge.items() if own.repetitions < 2]:
        return 2, f"There is only one run of {listed(once)}."
    if not summary.required_targets:
        return 2, "No target applies."
    if summary.incomplete_targets:
        return 2, f"A judgment is missing for {summary.incomplete_targets:,} {of_all}; {flips}."
    return (1, f"{flips}.") if summary.flips else (0, f"None {of_all} flipped.")


def _flip_chance(groups: dict[str, Summary], most: float) -> tuple[int, str]:
    undefined = [name for name, summary in groups.items() if summary.flip_chance is None]
    if not groups:
        return 2, "No target applies."
    if undefined:
        return 2, f"Flip chance is undefined for {listed(undefined)}: no target has two judgments."
    ranked = sorted(groups.items(), key=lambda item: -(item[1].flip_chance or 0))
    texts = [
        f"{name} ({percent(s.flip_chance or 0, [most])} "
        f"over {counted(s.comparable_targets, 'target')})"
        for name, s in ranked
    ]
    if above := sum((summary.flip_chance or 0) > most for _, summary in ranked):
        return 1, f"Flip chance is above the limit for {listed(texts[:above], 6)}."
    return 0, f"The highest flip chance is that of {texts[0]}."


def _missing(groups: dict[str, Summary], most: float) -> tuple[int, str]:
    ranked = sorted(groups.items(), key=lambda item: -(item[1].missing_share or 0))
    texts = [
        f"{name} ({s.expected_judgments - s.assessed_judgments:,} of {s.expected_judgments:,}, "
        f"{percent(s.missing_share or 0, [most])})"
        for name, s in ranked
    ]
    if above := sum((summary.missing_share or 0) > most for _, summary in ranked):
        return 2, f"Too many judgments are not assessed for {listed(texts[:above], 6)}."
    return (
        (0, f"The highest share not assessed is that of {texts[0]}.")
        if texts
        else (2, "No target applies.")
    )
