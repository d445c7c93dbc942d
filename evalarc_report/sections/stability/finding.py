"""Did a verdict flip, and is there enough to say that none did? The answer in a sentence."""

from collections.abc import Iterator

from evalarc_report.formatting import counted, listed, percent
from evalarc_report.model.doubt import standing
from evalarc_report.model.report import Report
from evalarc_report.model.section import Finding
from evalarc_report.sections.stability.types import Stability


def finding(stability: Stability, report: Report) -> Finding:
    """The section's answer. A drift since the baseline comes before all else."""
    found = _of_these_runs(stability, report)
    change = stability.change
    if change is None or not change.reversed:
        return found
    drift = f"{change.reversed:,} of {counted(change.steady, 'steady verdict')} reversed since "
    drift += "the baseline, on the same outputs"
    if change.pass_rates is not None:
        before, after = change.pass_rates
        drift += f": their pass rate went from {percent(before)} to {percent(after)}"
    return Finding("bad", f"{drift}. {found.headline}", found.notes)


def _of_these_runs(stability: Stability, report: Report) -> Finding:
    s = stability.summary
    targets = counted(s.verdict_targets, "target")
    checked = all(warning.code != "outputs_not_recorded" for warning in report.warnings)
    when = "when only the judge was rerun" if checked else "between runs of the judge"
    flips = f"{s.flips:,} of {targets} flipped"
    notes = list(_notes(stability, report))
    if any(doubt.code == "replayed" for doubt in standing(report.doubts, "repeatable")):
        headline = "These runs say nothing about stability: some are copies or replays."
        if s.flips:
            headline += f" Even so, {flips}."
        return Finding("warn", headline, notes)
    if s.scored_targets and not s.verdict_targets:
        varied = f"{s.score_disagreements:,} of {counted(s.scored_targets, 'target')}"
        headline = f"The score of {varied} changed {when}. To count flips takes a pass rule."
        return Finding("warn", headline, notes)
    if s.flips:
        return Finding("bad", f"{flips} {when}.", notes)
    if not s.required_targets:
        return Finding("warn", "No target applies, so there is nothing to compare.", notes)
    if s.incomplete_targets:
        headline = f"{flips}, but a judgment is missing for {s.incomplete_targets:,} of them."
        return Finding("warn", headline, notes)
    if once := [name for name, own in stability.by_judge.items() if own.repetitions < 2]:
        return Finding("warn", f"{flips}, but {listed(once, 3)} ran only once.", notes)
    if s.scored_targets:
        others = counted(s.scored_targets, "other target has", "other targets have")
        return Finding("warn", f"{flips} {when}, and {others} no pass rule.", notes)
    if s.all_rejected_targets:
        headline = f"{flips} {when}, and {s.all_rejected_targets:,} of them failed every time."
        every = s.all_rejected_targets == s.required_targets
        return Finding("warn" if every else "good", headline, notes)
    return Finding("good", f"{flips} {when}.", notes)


def _notes(stability: Stability, report: Report) -> Iterator[str]:
    s = stability.summary
    if stability.change is not None:
        c = stability.change.counts()
        yield (
            f"Since the baseline: {c['reversed']:,} reversed, {c['newly_flipped']:,} newly "
            f"flipping, {c['settled']:,} settled, {c['added']:,} added, {c['removed']:,} removed."
        )
    doubted = standing(report.doubts, "repeatable")
    if s.flip_chance is not None and s.flip_chance_interval is not None and not doubted:
        low, high = map(percent, s.flip_chance_interval)
        yield (
            f"Two runs disagree on a target {percent(s.flip_chance)} of the time (95% interval "
            f"{low} to {high}, over {counted(s.comparable_targets, 'target')})."
        )
    if s.excluded_cases:
        yield f"Left out: {counted(s.excluded_cases, 'case')} whose output changed between runs."
