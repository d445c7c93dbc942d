"""The stability section: its headline, its gates and its JUnit cases."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from evalarc_report.errors import InputError
from evalarc_report.evidence.absence import too_many
from evalarc_report.formatting import clipped, counted, listed, percent, percent_range
from evalarc_report.model import naming
from evalarc_report.model.base import Interval, Notice
from evalarc_report.model.blocks import Tone
from evalarc_report.model.doubt import standing
from evalarc_report.model.grid import Grid, Series, Target
from evalarc_report.model.judgment import DEFAULT_EVALUATOR
from evalarc_report.model.report import Report, Section
from evalarc_report.model.section import Analysed, Check, CheckResult, Finding, Gate
from evalarc_report.sections.presenting import gate, held_to, judgment_line, missing_gate, together
from evalarc_report.sections.stability import analysis, blocks, saved
from evalarc_report.sections.stability.rows import state_words
from evalarc_report.sections.stability.types import (
    DEFAULT_LIMIT,
    BaselineChange,
    Stability,
    Summary,
    TargetTally,
)
from evalarc_report.stats.certainty import confirms

_MOST_RUNS = 20


def _analyse(report: Report) -> Analysed[Stability]:
    grid, given = report.judgments, report.supplements
    once = dict.fromkeys(series.judge for series in grid.series if len(series.runs) < 2)
    repeated = any(len(series.runs) > 1 for series in grid.series)
    if report.lead == "stability" and not repeated:
        raise _one_run(report)
    result = analysis.analyse(grid, report.recording)
    warnings: list[Notice] = []
    if repeated and (baseline := given.baselines.get("stability")):
        change, warnings = analysis.stability_change(report, result.tallies, baseline)
        result = replace(result, change=change)
    if repeated and once:
        message = f"There is one run only of {listed(once)}, so no verdict could flip."
        warnings.append(Notice(code="single_run", message=message))
    return Analysed(result, warnings, shown=repeated)


def _one_run(report: Report) -> InputError:
    names = listed(each.name for each in report.inputs if each.role == "judgments")
    judges = list(dict.fromkeys(series.judge for series in report.judgments.series))
    whose = f" of each judge ({listed(judges)})" if len(judges) > 1 else ""
    fix = (
        "Stability needs two or more: rerun only the judge on the same outputs and give every "
        "run. `audit`, `calibrate` and `panel` work on one."
    )
    return InputError(names, f"there is only one run{whose}", fix)


def finding(stability: Stability, report: Report) -> Finding:
    """Return the section's answer. A drift since the baseline comes before all else."""
    found = _of_these_runs(stability, report)
    change = stability.change
    if change is None or not change.reversed:
        return found
    drift = f"{change.reversed:,} of {counted(change.steady, 'steady verdict')} reversed since "
    drift += "the baseline, on the same outputs"
    fixes = _fixes(change, report)
    if fixes == change.reversed:
        return found._replace(
            headline=f"{drift}, and each now matches your ruling. {found.headline}"
        )
    if change.pass_rates is not None:
        before, after = change.pass_rates
        drift += f": their pass rate went from {percent(before)} to {percent(after)}"
    if fixes:
        drift += f". Your rulings show that {counted(fixes, 'is a fix', 'are fixes')}"
    return Finding("bad", f"{drift}. {found.headline}", found.notes)


def _fixes(change: BaselineChange, report: Report) -> int:
    """Count the reversed verdicts that now agree with the ruling."""
    if report.calibration is None:
        return 0
    ruled = (*report.calibration.scored, *report.calibration.held_out)
    right = {e.target for e in ruled if e.answer is not None and e.answer == e.truth.answer}
    return sum(shift == "reversed" and index in right for index, shift in change.shifts.items())


def _of_these_runs(stability: Stability, report: Report) -> Finding:
    """Answer by the judge and evaluator that flip most, against the limit on flip chance."""
    s, limit = stability.summary, _limit(report)
    checked = all(warning.code != "outputs_not_recorded" for warning in report.warnings)
    when = "when only the judge was rerun" if checked else "between runs of the judge"
    flips = f"{s.flips:,} of {counted(s.verdict_targets, 'target')} flipped"
    notes = list(_notes(stability))
    measured = {k: own for k, own in stability.by_series.items() if own.flip_chance is not None}
    if above := {k: own for k, own in measured.items() if (own.flip_chance or 0) > limit}:
        sure = [k for k, own in above.items() if confirms(own.flip_chance_interval, limit)]
        worst = max(sure or above, key=lambda series: above[series].flip_chance or 0)
        answer = f"{_subject(worst)} {'' if sure else 'probably '}changes its mind too often"
        notes.insert(0, _chance_words(worst, above[worst], limit))
        return Finding(
            "bad", f"{answer}: {_flips(worst, stability, when)}", notes, confirmed=bool(sure)
        )
    if any(doubt.code == "replayed" for doubt in standing(report.doubts, "repeatable")):
        headline = "These runs say nothing about stability: some are copies or replays."
        if s.flips:
            headline += f" Even so, {flips}."
        return Finding("warn", headline, notes)
    if s.scored_targets and not s.verdict_targets:
        varied = f"{s.score_disagreements:,} of {counted(s.scored_targets, 'target')}"
        headline = f"The score of {varied} changed {when}. To count flips takes a pass rule."
        return Finding("warn", headline, notes)
    if not s.required_targets:
        return Finding("warn", "No target applies, so there is nothing to compare.", notes)
    unsure = [k for k, own in measured.items() if not _is_within(own, limit)]
    if measured and not standing(report.doubts, "repeatable"):
        worst = max(unsure or measured, key=lambda series: measured[series].flip_chance or 0)
        notes.insert(0, _chance_words(worst, measured[worst], limit))
    if gap := _gap(stability):
        return Finding("warn", f"{flips} {when}, but {gap}.", notes)
    judges = list(stability.by_judge)
    who = "Every judge" if len(judges) > 1 else _subject(next(iter(measured)), evaluator=False)
    headline = f"{who} {'probably ' if unsure else ''}repeats itself: {flips} {when}"
    if s.all_rejected_targets:
        headline += f", and {s.all_rejected_targets:,} of them failed every time"
    tone: Tone = "warn" if s.all_rejected_targets == s.required_targets else "good"
    return Finding(tone, f"{headline}.", notes, confirmed=not unsure)


def _limit(report: Report) -> float:
    """Return the highest flip chance that counts as repeating itself."""
    if report.options.require_consistent_gates:
        return 0.0
    if report.options.max_flip_chance is None:
        return DEFAULT_LIMIT
    return report.options.max_flip_chance


def _is_within(own: Summary, limit: float) -> bool:
    """Return whether the interval confirms the limit, or the usual one in place of a limit of 0."""
    return confirms(own.flip_chance_interval, limit or DEFAULT_LIMIT)


def _subject(series: Series, *, evaluator: bool = True) -> str:
    who = clipped(naming.judge_name(series.judge, opening=True), 60)
    if evaluator and series.evaluator != DEFAULT_EVALUATOR:
        return f"{who}, on {clipped(series.evaluator, 60)},"
    return who


def _flips(series: Series, stability: Stability, when: str) -> str:
    """Count the flips of one judge and evaluator, and then of all if there are others."""
    own, whole = stability.by_series[series], stability.summary
    words = f"{own.flips:,} of {counted(own.verdict_targets, 'target')} flipped {when}."
    if own.verdict_targets < whole.verdict_targets:
        words += f" In all, {whole.flips:,} of {whole.verdict_targets:,} targets flipped."
    return words


def _chance_words(series: Series, own: Summary, limit: float) -> str:
    ends = percent_range(own.flip_chance_interval or (0, 1), [limit])
    words = (
        f"Asked twice about the same answer, {clipped(series.title, 120)} gives two different "
        f"verdicts {percent(own.flip_chance or 0, [limit])} of the time (95% interval {ends}; "
        f"limit {percent(limit)})."
    )
    if (own.flip_chance or 0) > limit:
        return f"{words} Read the flips below, and say in the prompt how to judge such cases."
    if not _is_within(own, limit):
        return f"{words} Judge more cases to be sure."
    return words


def _gap(stability: Stability) -> str | None:
    """Say what the runs leave open, though they flip little."""
    s = stability.summary
    if s.incomplete_targets:
        return f"a judgment is missing for {s.incomplete_targets:,} of them"
    if once := stability.judged_once:
        return f"{listed(once, 3)} ran only once"
    if s.scored_targets:
        return f"{counted(s.scored_targets, 'other target has', 'other targets have')} no pass rule"
    return None


def _notes(stability: Stability) -> Iterator[str]:
    s = stability.summary
    if stability.change is not None:
        c = stability.change.counts()
        yield (
            f"Since the baseline: {c['reversed']:,} reversed, {c['newly_flipped']:,} newly "
            f"flipping, {c['settled']:,} settled, {c['added']:,} added, {c['removed']:,} removed."
        )
    if s.excluded_cases:
        yield f"Left out: {counted(s.excluded_cases, 'case')} whose output changed between runs."


def gates(stability: Stability, report: Report) -> Iterator[Gate]:
    """Check the stability gates that the options ask for."""
    options = report.options
    groups = {s: own for s, own in stability.by_series.items() if own.required_targets}
    if options.require_consistent_gates:
        yield gate("require_consistent_gates", report, _consistent(stability), "repeatable")
    if (most := options.max_flip_chance) is not None:
        yield gate("max_flip_chance", report, _flip_chance(groups, most), "repeatable")
    if (most := options.max_missing) is not None:
        intervals = {series: own.missing_share_interval for series, own in groups.items()}
        yield missing_gate(report, _missing(groups, most), _unconfirmed(intervals, most))
    if (most := options.max_drift) is not None and stability.change is not None:
        result = _drift(stability, stability.change, most, options.max_missing)
        yield gate("max_drift", report, result, "repeatable")


def _drift(
    stability: Stability, change: BaselineChange, most: float, max_missing: float | None
) -> tuple[int, str]:
    shares, thin = [], []
    for series, (turned, steady, unknown) in change.drift.items():
        required = stability.by_series[series].required_targets
        if 2 * steady < required or too_many(unknown, required, max_missing):
            thin.append(f"{series.title} ({steady:,} of {counted(required, 'target')})")
        if steady:
            share = turned / steady
            found = f"{turned:,} of {counted(steady, 'steady verdict')} reversed"
            shares.append((share, f"For {series.title}, {found}, or {percent(share, [most])}."))
    results = held_to(most, shares, 1)
    if thin or not shares:
        what = "Too few targets are complete and unanimous in both reports, on the same output"
        results.append((2, f"{what}, for {listed(thin, 6)}."))
    return together(results)


def _consistent(stability: Stability) -> tuple[int, str]:
    summary = stability.summary
    of_all = f"of {counted(summary.required_targets, 'target')}"
    results = [(0, f"None {of_all} flipped.")]
    if stability.judged_once:
        results.append((2, f"There is only one run of {listed(stability.judged_once)}."))
    if not summary.required_targets:
        results.append((2, "No target applies."))
    if summary.incomplete_targets:
        results.append((2, f"A judgment is missing for {summary.incomplete_targets:,} {of_all}."))
    if summary.flips:
        results.append((1, f"{summary.flips:,} {of_all} flipped."))
    return together(results, failure_first=False)


def _flip_chance(groups: Mapping[Series, Summary], most: float) -> tuple[int, str]:
    shares, undefined = [], []
    for series, own in groups.items():
        if own.flip_chance is None:
            undefined.append(series.title)
        else:
            over = counted(own.comparable_targets, "target")
            found = f"the flip chance is {percent(own.flip_chance, [most])} over {over}"
            shares.append((own.flip_chance, f"For {series.title}, {found}."))
    results = held_to(most, shares, 1)
    if undefined:
        why = f"Flip chance is undefined for {listed(undefined)}: no target has two judgments."
        results.append((2, why))
    exit_code, reason = together(results, failure_first=False)
    intervals = {series: own.flip_chance_interval for series, own in groups.items()}
    return exit_code, reason + _unconfirmed(intervals, most)


def _missing(groups: Mapping[Series, Summary], most: float) -> Iterator[tuple[float, str]]:
    for series, own in groups.items():
        share, total = own.missing_share or 0, own.expected_judgments
        found = f"{total - own.assessed_judgments:,} of {counted(total, 'judgment')}"
        yield share, f"For {series.title}, {found} are not assessed, or {percent(share, [most])}."


def _unconfirmed(intervals: Mapping[Series, Interval | None], limit: float) -> str:
    """Name those whose interval reaches across the limit, in a sentence to end a reason with."""
    found = [
        f"{series.title} ({percent_range(interval, [limit])})"
        for series, interval in intervals.items()
        if interval and not confirms(interval, limit)
    ]
    if not found:
        return ""
    return f" The 95% interval spans the limit for {listed(found, 3)}, so that is not confirmed."


def checks(stability: Stability, report: Report) -> Iterator[Check]:
    """Give a test case for each target, or two if it has both faults, as CI tools keep one."""
    grid = report.judgments
    results = {tally: list(_results(tally)) for tally in set(stability.tallies)}
    for target, tally in zip(grid.targets, stability.tallies, strict=True):
        judge, evaluator = target.series.judge, target.series.evaluator
        group, name = f"stability.{evaluator}", f"{naming.unit_name(target.unit)} [{judge}]"
        details = partial(_runs, report, grid, target)
        for suffix, result, message in results[tally]:
            yield Check(group, name + suffix, result, message, details, (judge,), evaluator)


def _results(tally: TargetTally) -> Iterator[tuple[str, CheckResult, str]]:
    if tally.flipped:
        votes = f"{tally.passed:,} passed and {tally.rejected:,} rejected"
        if tally.by_label:
            votes = "not one label in all"
        yield "", "failure", f"Flipped: {votes} of {counted(tally.expected, 'run')}."
    if tally.state == "incomplete":
        missing = f"{tally.expected - tally.assessed:,} of {counted(tally.expected, 'judgment')}"
        suffix = " (incomplete)" if tally.flipped else ""
        yield suffix, "error", f"Incomplete: {missing} not assessed."
    elif tally.state == "scored":
        yield "", "skipped", f"{state_words(tally)}, and there is no pass rule."
    elif tally.state == "not_applicable" or tally.expected == 1:
        yield "", "skipped", state_words(tally)
    elif tally.always_rejected:
        yield "", "passed", state_words(tally)
    elif not tally.flipped:
        yield "", "passed", ""


def _runs(report: Report, grid: Grid, target: Target) -> str:
    series = target.series
    cells = range(target.start, target.stop)[:_MOST_RUNS]
    lines = [f"Judge: {series.judge} ({naming.judge_words(series.identity)})"]
    for run, cell in zip(series.runs, cells, strict=False):
        lines.append(judgment_line(run, grid, cell, grid.values[cell]))
    if more := len(series.runs) - len(cells):
        lines.append(f"and {counted(more, 'more run')}")
    if url := report.options.report_url:
        lines.append(naming.address(naming.row_link("stability", target.unit, series.judge), url))
    return "\n".join(lines)


SECTION = Section(
    name="stability",
    title="Stability",
    report_title="Judge stability",
    command_for_rulings="calibrate",
    question="repeatable",
    analyse=_analyse,
    finding=finding,
    gates=gates,
    figures=saved.figures,
    file=saved.file,
    recount=saved.recount,
    blocks=blocks.blocks,
    checks=checks,
)
