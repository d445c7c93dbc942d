"""The change from each side of a comparison to the next, and the gates on the last change."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

from evalarc_report.evidence.absence import JUDGE_AGAIN, too_many
from evalarc_report.formatting import capital, counted, percent
from evalarc_report.model.doubt import Doubt
from evalarc_report.model.report import Report
from evalarc_report.model.section import Gate
from evalarc_report.sections.agents import wording
from evalarc_report.sections.agents.standings import AgentCases, mean_difference, scale_of
from evalarc_report.sections.agents.types import AgentRanking, AgentRankings, Standing, Step
from evalarc_report.sections.presenting import gate, missing_gate, regression, together
from evalarc_report.stats import paired
from evalarc_report.stats.paired import FEWEST_RULED
from evalarc_report.stats.ranking import difference


def with_steps(
    ranking: AgentRanking, cases: Mapping[str, AgentCases], report: Report
) -> AgentRanking:
    """Add the change from each side to the next and, over a longer trend, from first to last."""
    standings = {each.agent: each for each in ranking.standings}
    sides = [standings.get(name, Standing(name, None)) for name in report.side_names]
    low, high = scale_of(ranking.series, cases)
    steps = []
    for before, after in pairwise(sides):
        step = _as_independent(before, after)
        if step.judged and not report.options.unpaired:
            step = _case_by_case(step, cases[before.agent], cases[after.agent], high - low, report)
        steps.append(step)
    if report.last_two is not None and ranking.measure == "pass_rate":
        steps[-1] = _as_compared(steps[-1], ranking, report.last_two)
    is_trend, overall = report.options.unpaired, None
    if is_trend and len(steps) > 1:
        overall = _as_independent(sides[0], sides[-1])
    return replace(ranking, steps=steps, is_trend=is_trend, overall=overall)


def _as_independent(before: Standing, after: Standing) -> Step:
    if before.judged is None or after.judged is None:
        return Step(before, after, None)
    step = Step(before, after, difference(before.judged.figure, after.judged.figure))
    if before.corrected and after.corrected:
        step = step._replace(corrected=difference(before.corrected.figure, after.corrected.figure))
        if before.judge_excess and after.judge_excess:
            step = step._replace(judge_shift=difference(before.judge_excess, after.judge_excess))
    return step


def _case_by_case(
    step: Step, old: AgentCases, new: AgentCases, width: float, report: Report
) -> Step:
    """Work out the change on the cases that both sides have, as a comparison of two does."""
    grid, width = report.judgments, width or 1.0
    judged = {case: new.judged[case] - old.judged[case] for case in old.judged.keys() & new.judged}
    step = step._replace(judged=mean_difference(grid, judged, width))
    both = [case for case in old.random if case in new.random]
    if len(both) < FEWEST_RULED:
        return step
    ruled = {case: new.random[case].ruled - old.random[case].ruled for case in both}
    found = paired.corrected(
        [change / width for change in judged.values()],
        [judged[case] / width for case in both],
        [ruled[case] / width for case in both],
    )
    shift = mean_difference(grid, {case: judged[case] - ruled[case] for case in both}, width)
    return step._replace(corrected=found.on_scale(width), judge_shift=shift)


def _as_compared(step: Step, ranking: AgentRanking, last_two: Report) -> Step:
    """Take the last step's figures from the comparison of its two sides, which the gates read."""
    whose = ranking.series.judge, ranking.series.evaluator
    for change in last_two.result("comparison").changes:
        if (change.series.judge, change.series.evaluator) == whose and change.judged:
            return step._replace(judged=change.judged, corrected=change.ruled.corrected)
    return step


def doubts(ranking: AgentRanking, report: Report) -> Iterator[Doubt]:
    """Doubt the last unpaired change, if absent or wrong verdicts could hide a fall."""
    step, series = ranking.steps[-1], ranking.series
    for side in step.before, step.after:
        missing, total = side.unassessed, side.cases
        if too_many(missing, total, report.options.max_missing):
            found = f"{missing:,} of {counted(total, 'case')} of {side.agent} have no verdict"
            yield series.doubt("evidence_absent", ("changed",), missing, total, found, JUDGE_AGAIN)
    if step.corrected:
        return
    for side, lean in (step.after, "lenient"), (step.before, "harsh"):
        if side.judge_leans == lean:
            found = (
                f"your labels show that the judge is too {lean} on {side.agent}, which can hide a "
                "fall, and they are not enough to correct both sides"
            )
            fix = (
                f"Label {FEWEST_RULED} or more random cases of each of the last two sides, and add "
                "--labels-sampled random."
            )
            yield series.doubt("too_few_rulings", ("changed",), side.ruled, side.cases, found, fix)


def gates(result: AgentRankings, report: Report) -> Iterator[Gate]:
    """Yield the gates that hold the last side against the one before."""
    if report.lead != "agents":
        return
    if report.last_two is not None:
        before, after = report.side_names[-2:]
        section, comparison, _ = report.last_two.parts["comparison"]
        for each in section.gates(comparison, report.last_two):
            yield each._replace(reason=f"This holds {after} against {before}. " + each.reason)
        return
    # An evaluator that is new on the last side cannot have fallen.
    gated = [each for each in result.rankings if each.steps[-1].before.cases]
    if (most := report.options.max_regression) is not None:
        results = [_regression(each, most, result) for each in gated]
        yield gate("max_regression", report, together(results), "changed")
    if (most := report.options.max_missing) is not None:
        yield missing_gate(report, [_missing(each, most, result) for each in gated])


def _regression(ranking: AgentRanking, most: float, result: AgentRankings) -> tuple[int, str]:
    step, where = ranking.steps[-1], wording.where(ranking, result)
    change, before, after = step.leading, step.before, step.after
    if change is None:
        silent = before if before.judged is None else after
        return 2, capital(f"{where}the judge gave no verdict on {silent.agent}.")
    kind = "corrected pass rate" if step.corrected else "pass rate"
    size = wording.change_words(change, ranking, [-most])
    said = capital(f"{where}from {before.agent} to {after.agent} the {kind} changed by {size}")
    old, new = (wording.figure_in(step, side) for side in (before, after))
    worst = new * (1 - after.unassessed_share) - old - (1 - old) * before.unassessed_share
    against = f"if the cases with no verdict went against {after.agent}"
    exit_code, reason = regression(said, change, worst, most, cases="these cases", against=against)
    return exit_code, f"{reason}."


def _missing(ranking: AgentRanking, most: float, result: AgentRankings) -> tuple[float, str]:
    """Return the share with no verdict on the worse of the last two sides, and say it."""
    step, where = ranking.steps[-1], wording.where(ranking, result)
    side = max(step.before, step.after, key=lambda each: each.unassessed_share)
    share = side.unassessed_share
    said = f"{where}{percent(share, [most])} of the cases of {side.agent} have no verdict."
    return share, capital(said)
