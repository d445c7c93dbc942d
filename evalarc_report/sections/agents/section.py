"""The Agents section: its analysis step by step, its JSON and its JUnit cases."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

from evalarc_report.formatting import clipped
from evalarc_report.model.base import grouped
from evalarc_report.model.blocks import Link
from evalarc_report.model.report import Report, Section
from evalarc_report.model.section import Analysed, Check, CheckResult, Json, Offer, SectionFile
from evalarc_report.rulings.holdout import held_out_cases
from evalarc_report.sections.agents import blocks, standings, trend, wording
from evalarc_report.sections.agents.types import AgentRanking, AgentRankings, Ranked, Standing, Step
from evalarc_report.sections.agents.values import can_rank, judged_value, ruled_answers
from evalarc_report.sections.presenting import by_judge, change_json


def _analyse(report: Report) -> Analysed[AgentRankings] | None:
    grid, options = report.judgments, report.options
    targets = {series: own for series, own in grid.targets_by_series().items() if can_rank(series)}
    values = {}
    for index in chain.from_iterable(targets.values()):
        if (value := judged_value(grid, grid.targets[index])) is not None:
            values[index] = value
    ruled = ruled_answers(report, list(targets))
    rankings, doubts = [], list(ruled.doubts)
    for series, own in targets.items():
        judged = standings.JudgedSeries(grid, series, own, values, ruled.result)
        cases = standings.cases_of(judged)
        assessed = any(each.judged for each in cases.values())
        if not report.side_names and (len(cases) < 2 or not assessed):
            continue
        ranking = standings.ranking_of(judged, cases, options.unpaired)
        if report.side_names:
            ranking = trend.with_steps(ranking, cases, report)
        if ranking.is_trend:
            doubts += trend.doubts(ranking, report)
        rankings.append(ranking)
    if not rankings and not report.side_names:
        return None
    hidden = held_out_cases(report.supplements.rulings or (), options)
    shown = {}
    for index, answer in ruled.result.items():
        if grid.targets[index].case_id not in hidden:
            shown[index] = answer.truth.rulings
    return Analysed(AgentRankings(rankings, values, shown), ruled.warnings, doubts)


def _ranked(ranked: Ranked | None) -> Json:
    if ranked is None:
        return {"n": 0, **dict.fromkeys(("mean", "interval", "rank", "rank_range"))}
    return {
        "n": ranked.figure.n,
        "mean": ranked.figure.mean,
        "interval": list(ranked.figure.interval),
        "rank": ranked.rank,
        "rank_range": ranked.rank_range and list(ranked.rank_range),
    }


def _standing(standing: Standing) -> Json:
    return {
        **_ranked(standing.judged),
        "standard_error": standing.judged and standing.judged.figure.standard_error,
        "unassessed": standing.unassessed,
        "ruled": standing.ruled,
        "rulings_mean": standing.rulings_mean,
        "corrected": standing.corrected and _ranked(standing.corrected),
        "judge_leans": standing.judge_leans,
    }


def _step(step: Step) -> Json:
    return {
        "before": step.before.agent,
        "after": step.after.agent,
        **change_json(step.judged),
        "before_rate": step.before.judged and step.before.judged.figure.mean,
        "after_rate": step.after.judged and step.after.judged.figure.mean,
        "corrected": step.corrected and change_json(step.corrected),
        "judge_shift": step.judge_shift and change_json(step.judge_shift),
        "moved": step.moved,
    }


def _head(result: AgentRankings, report: Report) -> Json:
    judges: dict[str, dict[str, Json]] = {}
    for ranking in result.rankings:
        own = judges.setdefault(ranking.series.judge, {"by_evaluator": {}, "rankings": {}})
        evaluator = ranking.series.evaluator
        own["by_evaluator"][evaluator] = {e.agent: _standing(e) for e in ranking.standings}
        own["rankings"][evaluator] = {
            "measure": ranking.measure,
            "opponent": ranking.opponent,
            "corrected": ranking.is_corrected,
            "could_be_best": [each.agent for each in ranking.could_be_best],
            "steps": [_step(step) for step in ranking.steps],
            "overall": ranking.overall and _step(ranking.overall),
        }
    return {"sides": list(report.side_names), "judges": judges}


def _figures(result: AgentRankings, report: Report) -> Json:
    """Return the rankings. `compare` also prints its last step, under the keys for two sides."""
    figures: Json = {"agents": _head(result, report)}
    if report.last_two is not None:
        section, comparison, _ = report.last_two.parts["comparison"]
        figures |= section.figures(comparison, report.last_two)
    elif report.side_names:
        judges = by_judge((each.series, _step(each.steps[-1])) for each in result.rankings)
        names = dict(zip(("before", "after"), report.side_names[-2:], strict=True))
        figures["comparison"] = {"names": names, "judges": judges}
    return figures


def _entries(result: AgentRankings) -> Iterator[Json]:
    for ranking in result.rankings:
        for each in ranking.standings:
            yield {"agent": each.agent, **ranking.series.ids(), **_standing(each)}


def _checks(result: AgentRankings, report: Report) -> Iterator[Check]:
    """Yield a case for each agent, which fails where the judge leans, and one for the last step."""
    for ranking in result.rankings:
        judge, evaluator = ranking.series.judge, ranking.series.evaluator
        check = partial(Check, f"agents.{evaluator}", judges=(judge,), evaluator=evaluator)
        for each in ranking.standings:
            yield check(f"{each.agent} [{judge}]", *_agent_check(each, ranking))
        for step in ranking.steps[-1:]:
            name = f"{step.after.agent} against {step.before.agent} [{judge}]"
            yield check(name, _step_result(step, ranking), wording.step_words(step, ranking))


def _agent_check(standing: Standing, ranking: AgentRanking) -> tuple[CheckResult, str]:
    if standing.judged is None:
        return "error", "The judge gave no verdict on this agent."
    figure = wording.figure_words(standing.judged.figure, ranking)
    message = f"The judge's {wording.measure_words(ranking)} is {figure}."
    if not ranking.is_trend:
        message += f" Possible ranks: {wording.rank_words(ranking.leading(standing))}."
    if standing.corrected:
        message += f" Corrected: {wording.figure_words(standing.corrected.figure, ranking)}."
    if standing.is_misjudged:
        return "failure", f"The judge is too {standing.judge_leans} on this agent. {message}"
    if standing.corrected and standing.judge_excess:
        return "passed", message
    return "skipped", message


def _step_result(step: Step, ranking: AgentRanking) -> CheckResult:
    if ranking.measure != "pass_rate" or step.before.judged is None:
        return "skipped"
    if step.verdict is None:
        return "error"
    return "failure" if step.verdict == "worse" else "passed"


def _offers(result: AgentRankings, report: Report) -> Iterator[Offer]:
    """Yield each judge's answer, and the agent that it most clearly misjudges, for the Overview."""
    for judge, own in grouped(result.rankings, lambda each: each.series.judge).items():
        words = wording.best_agent(own)
        if not all(r.is_corrected for r in own) and not any(r.is_contradicted for r in own):
            words += " That is the judge's word only."
        if any(each.unsampled and not each.is_corrected for each in own):
            words += f" {wording.DECLARE_RANDOM}"
        yield Offer(words, judge, Link("agents"))
        for ranking, standing in wording.leans(own)[:1]:
            link = Link("agents", {"agent": standing.agent, **ranking.series.ids()})
            bias = f"is too {standing.judge_leans} on {clipped(standing.agent)}"
            words = " ".join(wording.lean_sentences(ranking, standing, result))
            yield Offer(words, judge, link, bias=bias)


SECTION = Section(
    name="agents",
    title="Agents",
    report_title="Agent comparison",
    question="changed",
    analyse=_analyse,
    finding=wording.finding,
    gates=trend.gates,
    figures=_figures,
    file=lambda result, report: SectionFile(_head(result, report), "agents", _entries(result)),
    blocks=blocks.blocks,
    checks=_checks,
    offers=_offers,
)
