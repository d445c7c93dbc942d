"""How a ranking and a trend are put into words."""

from collections import Counter
from collections.abc import Iterator, Sequence

from evalarc_report.evidence import leaks
from evalarc_report.evidence.absence import too_many
from evalarc_report.formatting import capital, clipped, counted, decimal, in_points, listed, percent
from evalarc_report.model.blocks import Tone
from evalarc_report.model.judgment import DEFAULT_EVALUATOR
from evalarc_report.model.report import Report
from evalarc_report.model.section import Finding
from evalarc_report.sections import presenting
from evalarc_report.sections.agents.types import AgentRanking, AgentRankings, Ranked, Standing, Step
from evalarc_report.sections.presenting import first_few, joined, out_of
from evalarc_report.stats.paired import FEWEST_RULED, Mean

_MOST_NAMED = 4
_CORRECTED = (
    "Go by the corrected figures: they use your labels to take out the judge's error on each agent."
)
DECLARE_RANDOM = (
    "If you chose the cases to label at random, add --labels-sampled random to correct the "
    "judge's figures."
)


def noun(ranking: AgentRanking) -> str:
    """Return what the things compared are called."""
    return "side" if ranking.is_trend else "agent"


def measure_words(ranking: AgentRanking) -> str:
    """Name the figure by which the agents are ranked."""
    if ranking.measure == "win_rate":
        return f"win rate against {clipped(ranking.opponent or '')}"
    if ranking.measure == "bradley_terry":
        return "win rate"
    return ranking.measure.replace("_", " ")


def number(value: float, ranking: AgentRanking) -> str:
    """Write a share as a percentage, and a score as it is."""
    if ranking.measure == "mean_score":
        return decimal(round(value, 12), places=3 if abs(value) < 1 else 2)
    return percent(value)


def figure_words(figure: Mean, ranking: AgentRanking) -> str:
    """Write `71% (64% to 79%)`."""
    low, high = (number(end, ranking) for end in figure.interval)
    return f"{number(figure.mean, ranking)} ({low} to {high})"


def change_words(change: Mean, ranking: AgentRanking, bars: Sequence[float] = ()) -> str:
    """Write `-20 points (-26 to -14)`."""
    if ranking.measure == "mean_score":
        size, low, high = (f"{each:+.3g}" for each in (change.mean, *change.interval))
        return f"{size} ({low} to {high})"
    return presenting.change_words(change, bars, interval="")


def rank_words(ranked: Ranked | None) -> str:
    """Write the ranks that an agent could have: `1`, or `2 to 5`."""
    if ranked is None or ranked.rank_range is None:
        return ""
    return " to ".join(map(str, dict.fromkeys(ranked.rank_range)))


def subject(ranking: AgentRanking, result: AgentRankings) -> str:
    """Name the ranking's evaluator and judge, as far as that tells it from the others."""
    series = ranking.series
    if all(each.series.judge == series.judge for each in result.rankings):
        return series.evaluator if len(result.rankings) > 1 else ""
    if series.evaluator == DEFAULT_EVALUATOR:
        return series.judge
    return f"{series.evaluator} ({series.judge})"


def where(ranking: AgentRanking, result: AgentRankings) -> str:
    """Start a sentence about one of several rankings. Empty if there is only one."""
    name = clipped(subject(ranking, result))
    return name and f"on {name}, "


def figure_in(step: Step, side: Standing) -> float:
    """Return one side's own figure: the corrected one, if the step's change is corrected."""
    ranked = (step.corrected and side.corrected) or side.judged
    assert ranked is not None
    return ranked.figure.mean


def answer(ranking: AgentRanking, start: str = "") -> str:
    """Name the best agent, or those that cannot be told apart. `start` may open the sentence."""
    best, measure = ranking.could_be_best, measure_words(ranking)
    total = sum(each.judged is not None for each in ranking.standings)
    if total < 2:
        return capital(f"{start}the judge gave verdicts on fewer than two agents.")
    if ranking.groups > 1:
        never = f"the agents fall into {ranking.groups} groups that never met one another"
        return capital(f"{start}{never}, so their figures hold only within each group.")
    if ranking.is_contradicted:
        return capital(start + _no_best(f"the {total:,} agents")) + _first_by_labels(ranking)
    ranked = ranking.leading(best[0])
    assert ranked is not None
    top, first = number(ranked.figure.mean, ranking), clipped(best[0].agent)
    measure = f"corrected {measure}" if ranking.is_corrected else measure
    agents, start = counted(total, "agent"), capital(start)
    if len(best) == 1 and ranked.rank_range == (1, 1):
        word = "the highest scored" if ranking.measure == "mean_score" else "the best"
        return f"{start}{first} is clearly {word} of {agents}, with a {measure} of {top}."
    tied = [each for each in best if (own := ranking.leading(each)) and own.rank == ranked.rank]
    lead, it_is, others = f"{first} leads the {agents}", "it is", best[len(tied) :]
    if len(tied) > 1:
        names = joined(first_few([clipped(each.agent) for each in tied], _MOST_NAMED, "{} more"))
        lead, it_is = f"{names} share first place among {agents}", "they are"
    lead = f"{start}{lead} with a {measure} of {top}"
    if len(best) == total:
        return f"{lead}, but the agents cannot be told apart on these cases."
    rivals = joined([clipped(each.agent) for each in others] or ["every other agent"])
    if len(best) > _MOST_NAMED and others:
        rivals = f"{len(others):,} of the others"
    if len(tied) > 1 and not others:
        return f"{lead}."
    return f"{lead}, but {it_is} not clearly ahead of {rivals}."


def _no_best(agents: str) -> str:
    return f"do not rely on the judge's ranking of {agents}: your labels contradict its figures."


def _first_by_labels(ranking: AgentRanking) -> str:
    """Give the highest figure by the labels alone, if they cover every case of every agent."""
    figures = {}
    for each in ranking.standings:
        if not each.judged or each.rulings_mean is None or each.ruled < each.judged.figure.n:
            return ""
        figures[each.agent] = each.rulings_mean
    first = max(figures, key=figures.__getitem__)
    return (
        f" By your labels, no agent has a higher {measure_words(ranking)} than {clipped(first)} "
        f"({number(figures[first], ranking)})."
    )


def best_agent(rankings: Sequence[AgentRanking]) -> str:
    """Answer for one ranking or several. No agent is named on a judge's contradicted word."""
    if len(rankings) == 1:
        return answer(rankings[0])
    if any(each.is_contradicted for each in rankings):
        return capital(_no_best("the agents"))
    return _of_several(rankings)


def step_words(step: Step, ranking: AgentRanking) -> str:
    """Say what changed from one side to the next, as a sentence that starts in lower case."""
    span = f"from {clipped(step.before.agent)} to {clipped(step.after.agent)}"
    measure = measure_words(ranking)
    if step.judged is None:
        return f"{span} nothing can be compared, since the judge gave too few verdicts."
    by_judge = f"the judge's {measure} {_went(step.judged, ranking)}"
    if step.corrected is None:
        return f"{span} {by_judge}."
    direction = step.corrected.verdict
    what = "the agent did not clearly change"
    if direction != "no_clear_change":
        what = f"the agent got {direction}"
        if ranking.measure == "mean_score":
            what = "the agent changed"
    if step.judge_shift and step.moved in ("judge", "both"):
        way = "more lenient" if step.judge_shift.mean > 0 else "harsher"
        what = f"the judge became {way}, and {what}"
    by_labels = f"corrected by your labels, it {_went(step.corrected, ranking)}"
    return f"{span} {what}. {capital(by_judge)}; {by_labels}."


def _went(change: Mean, ranking: AgentRanking) -> str:
    size = in_points(change.mean, signed=False)
    if ranking.measure == "mean_score":
        size = f"{abs(change.mean):.3g}"
    if change.verdict == "no_clear_change":
        return "shows no clear change"
    return f"{'rose' if change.verdict == 'better' else 'fell'} by {size}"


def finding(result: AgentRankings, report: Report) -> Finding:
    """Give the answer: the trend for unpaired sides, and otherwise the best agent."""
    rankings, over_time = list(result.rankings), report.options.unpaired
    if not rankings:
        return Finding("warn", "The judge's answers have no order, so no side can be ranked.")
    if report.side_names:
        rankings.sort(key=lambda r: (not _fell(r, r.steps[-1]), not _fell(r, r.overall)))
    answers = [answer(each, where(each, result)) for each in rankings]
    steps = []
    if report.side_names:
        steps = [capital(where(each, result) + _latest(each)) for each in rankings]
    if over_time:
        headline, notes = steps[0], [*_few(steps[1:]), *_few(list(_earlier_steps(result)))]
    elif len(rankings) == 1:
        headline, notes = answers[0], steps
    else:
        headline, notes = best_agent(rankings), [*_few(answers), *_few(steps)]
    if not over_time and all(each.is_corrected for each in rankings):
        notes = [_CORRECTED, *notes]
    if leaning := leans(rankings):
        worst, *details = lean_sentences(*leaning[0], result)
        headline += f" {worst}"
        others = [_every_lean(each, result) for each, _ in leaning[1:]]
        notes = [*details, *notes, *_few(others)]
    notes += [*_few(list(_cautions(result, report))), *_basis(rankings)]
    tone, grid = _tone(rankings, report), report.judgments
    ruled = ((grid, rulings, grid.targets[index]) for index, rulings in result.rulings.items())
    if caveat := leaks.not_blind(ruled):
        notes.append(caveat)
    return Finding(tone, headline, notes, confirmed=tone == "bad" or not caveat)


def _latest(ranking: AgentRanking) -> str:
    """Say what changed in the last step, and over the whole of a trend."""
    words = step_words(ranking.steps[-1], ranking)
    if ranking.overall:
        words += f" Overall, {step_words(ranking.overall, ranking)}"
    return words


def _few(sentences: Sequence[str]) -> list[str]:
    return first_few(sentences, _MOST_NAMED, "The report's charts show {} more like these.")


def _fell(ranking: AgentRanking, step: Step | None) -> bool:
    return step is not None and ranking.measure == "pass_rate" and step.verdict == "worse"


def _tone(rankings: Sequence[AgentRanking], report: Report) -> Tone:
    """Be green only where labels back a clear answer, and nothing is missing or in doubt."""
    if report.options.unpaired and any(_fell(r, r.steps[-1]) for r in rankings):
        return "bad"
    if any(not doubt.accepted for doubt in report.doubts):
        return "warn"
    for ranking in rankings:
        best = ranking.leading(ranking.standings[0]) if ranking.standings else None
        clear = ranking.is_corrected and best is not None and best.rank_range == (1, 1)
        if report.options.unpaired:
            change = ranking.steps[-1].corrected
            clear = change is not None and change.verdict == "better"
            clear = clear and not _fell(ranking, ranking.overall)
        if not clear or ranking.measure != "pass_rate" or _lacking(ranking):
            return "warn"
    return "good"


def _of_several(rankings: Sequence[AgentRanking]) -> str:
    """Name the agents that could be the best in every one of these rankings."""
    ranked = [r for r in rankings if sum(each.judged is not None for each in r.standings) > 1]
    if len(ranked) < 2:
        only = (ranked or rankings)[0]
        return answer(only, f"on {clipped(only.series.evaluator)}, ")
    rankings = ranked
    one_judge = len({each.series.judge for each in rankings}) == 1
    every = f"all {counted(len(rankings), 'evaluator' if one_judge else 'ranking')}"
    if len(rankings) == 2:
        every = every.replace("all 2", "both")
    groups = [[standing.agent for standing in each.could_be_best] for each in rankings]
    always = [clipped(name) for name in groups[0] if all(name in group for group in groups)]
    if not always:
        return f"No agent is the best on {every}."
    if all(len(group) == 1 for group in groups):
        return f"{always[0]} comes first on {every}."
    if len(always) == 1:
        return f"{always[0]} is the only agent that could be the best on {every}."
    which = joined(always) if len(always) <= _MOST_NAMED else counted(len(always), "agent")
    return f"No agent is clearly the best: any of {which} could be first on {every}."


def _earlier_steps(result: AgentRankings) -> Iterator[str]:
    for ranking in result.rankings:
        for step in reversed(ranking.steps[:-1]):
            if step.verdict in ("better", "worse") or step.moved == "judge":
                yield capital(where(ranking, result) + step_words(step, ranking))


def leans(rankings: Sequence[AgentRanking]) -> list[tuple[AgentRanking, Standing]]:
    """Return the most misjudged agent of each ranking that has one, the uncorrected first."""
    ordered = sorted(rankings, key=lambda each: each.is_corrected)
    return [(each, own) for each in ordered if (own := each.most_misjudged)]


def lean_sentences(ranking: AgentRanking, own: Standing, result: AgentRankings) -> Iterator[str]:
    """Set the judge's figure for an agent beside the labels', and then say what else follows."""
    assert own.judged and own.by_labels is not None
    start, agent = where(ranking, result), clipped(own.agent)
    yield capital(
        f"{start}the judge is too {own.judge_leans} on {agent}: it gives a "
        f"{measure_words(ranking)} of {number(own.judged.figure.mean, ranking)}, and your labels "
        f"on {counted(own.ruled, 'case')} put that at {number(own.by_labels, ranking)}."
    )
    details = []
    if own.corrected and own.corrected.rank not in (None, own.judged.rank) and not ranking.is_trend:
        ranks = f"{own.corrected.rank} by your labels, and {own.judged.rank} by the judge alone"
        details.append(f"{agent} ranks {ranks}.")
    if others := [each for each in ranking.standings if each.is_misjudged and each is not own]:
        details.append(f"The judge is also {_how_it_leans(others, f'other {noun(ranking)}')}.")
    if details:
        yield " ".join(details)


def _every_lean(ranking: AgentRanking, result: AgentRankings) -> str:
    how = _how_it_leans(ranking.standings, noun(ranking))
    return capital(f"{where(ranking, result)}the judge is {how}.")


def _how_it_leans(standings: Sequence[Standing], noun: str) -> str:
    """Write `too harsh on 3 agents and too lenient on 1 agent`."""
    ways = Counter(each.judge_leans for each in standings if each.is_misjudged)
    return joined([f"too {way} on {counted(count, noun)}" for way, count in ways.items()])


def _lacking(ranking: AgentRanking) -> list[str]:
    """Name the agents that have no verdict on too many of their cases."""
    found = (each for each in ranking.standings if too_many(each.unassessed, each.cases))
    return [f"{each.agent} ({out_of(each.unassessed, each.cases)})" for each in found]


def _cautions(result: AgentRankings, report: Report) -> Iterator[str]:
    for ranking in result.rankings:
        start = where(ranking, result)
        if lacking := _lacking(ranking):
            names = listed(lacking, _MOST_NAMED)
            yield capital(f"{start}many cases have no verdict and are left out for {names}.")
        elif not ranking.paired and not report.options.unpaired:
            yield capital(
                f"{start}the agents answered different cases, so an agent may rank high because "
                "its cases were easy."
            )


def _basis(rankings: Sequence[AgentRanking]) -> Iterator[str]:
    """Say what the figures rest on, and how to get corrected ones."""
    is_trend = rankings[0].is_trend
    if not is_trend and any(each.measure == "mean_score" for each in rankings):
        yield "Nothing says which scores pass, so the highest mean score is ranked first."
    if any(each.measure == "bradley_terry" for each in rankings):
        yield "A win rate is the average chance of beating each other agent. A tie is half a win."
    alone = [each for each in rankings if not each.is_corrected]
    if not alone:
        if not is_trend and any(len(each.could_be_best) > 1 for each in rankings):
            yield "To tell the leading agents apart, judge and label more cases."
        return
    start = "The ranks are the judge's word only, and a judge can favour one agent."
    if is_trend:
        start = "These figures are the judge's word only, and a judge can drift."
    if len(alone) < len(rankings):
        kind = "trends" if is_trend else "rankings"
        start = f"{len(alone):,} of the {len(rankings):,} {kind} are the judge's word only."
    standings = [standing for each in alone for standing in each.standings]
    if all(each.measure in ("win_rate", "bradley_terry") for each in alone):
        if any(each.rulings_mean is not None for each in standings):
            yield f"{start} The figure from your labels stands beside each."
        else:
            yield f"{start} To check them, label some of the pairs and add --labels."
    elif any(each.unsampled for each in alone):
        yield f"{start} {DECLARE_RANDOM}"
    else:
        how = "rate" if all(each.measure == "mean_score" for each in alone) else "label"
        cases = f"{FEWEST_RULED} or more random cases of each {noun(alone[0])}"
        advice = f"{start} To correct them, {how} {cases}"
        if any(each.corrected for each in standings):
            short = dict.fromkeys(each.agent for each in standings if not each.corrected)
            yield f"{advice}. There are too few for {listed(short, _MOST_NAMED)}."
        elif any(each.ruled for each in standings):
            yield f"{advice}."
        else:
            yield f"{advice} and add --labels."
