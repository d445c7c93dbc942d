"""Rank the agents under one judge and evaluator, and correct their figures by the rulings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import fsum
from typing import NamedTuple

from evalarc_report.evidence.absence import too_many
from evalarc_report.formatting import natural_key
from evalarc_report.grid.verdicts import NOT_APPLICABLE
from evalarc_report.model.base import Interval
from evalarc_report.model.grid import Grid, Series
from evalarc_report.sections.agents.types import AgentRanking, Lean, Ranked, Standing
from evalarc_report.sections.agents.values import RuledAnswer, worth_of
from evalarc_report.stats import bradley_terry, kappa_intervals, paired, ranking
from evalarc_report.stats.paired import FEWEST_RULED, Mean
from evalarc_report.stats.ranking import Leads

_SHARES = (0.0, 1.0)
_LEANS: dict[str | None, Lean] = {"better": "lenient", "worse": "harsh"}


class JudgedSeries(NamedTuple):
    """One judge on one evaluator."""

    grid: Grid
    series: Series
    targets: Sequence[int]
    values: Mapping[int, float]
    ruled: Mapping[int, RuledAnswer]
    """Like `values`, by the target's index in the grid."""


class JudgedAndRuled(NamedTuple):
    """The judge's value and the rulings', for one agent's answer to one case."""

    judged: float
    ruled: float


@dataclass
class AgentCases:
    """One agent's values, by case."""

    judged: dict[str, float] = field(default_factory=dict)
    unassessed: int = 0
    ruled: dict[str, JudgedAndRuled] = field(default_factory=dict)
    random: dict[str, JudgedAndRuled] = field(default_factory=dict)
    """The ruled cases that were drawn at random, or all of them if every case is ruled."""
    unpicked: dict[str, JudgedAndRuled] = field(default_factory=dict)
    """The ruled cases that were not picked because runs or judges disagreed on them."""


def cases_of(judged: JudgedSeries) -> dict[str, AgentCases]:
    """Return each agent's values. In a preference, each of the two has its share of the win."""
    grid, preferences = judged.grid, judged.series.pass_rule.scale == "pairwise"
    targets: dict[str, list[tuple[int, bool]]] = {}
    for index in judged.targets:
        agent, first, second = grid.targets[index].agents
        if preferences and first and second:
            if first != second:
                targets.setdefault(first, []).append((index, False))
                targets.setdefault(second, []).append((index, True))
        elif agent and not preferences:
            targets.setdefault(agent, []).append((index, False))
    return {agent: _cases(judged, targets[agent]) for agent in sorted(targets, key=natural_key)}


def _cases(judged: JudgedSeries, targets: Sequence[tuple[int, bool]]) -> AgentCases:
    """Gather one agent's targets, each given with whether the agent is the second of a pair."""
    grid, values, silent = judged.grid, [], set()
    ruled: dict[str, list[JudgedAndRuled]] = {}
    drawn, tied, picked = set(), set(), set()
    for index, second in targets:
        target, value = grid.targets[index], judged.values.get(index)
        case = target.case_id
        if value is None:
            if NOT_APPLICABLE not in grid.votes[target.start : target.stop]:
                silent.add(case)
            continue
        values.append((case, 1 - value if second else value))
        if (answer := judged.ruled.get(index)) is None:
            continue
        if answer.truth.random:
            drawn.add(case)
        if answer.truth.contested:
            picked.add(case)
        if answer.value is None:
            tied.add(case)
        else:
            theirs = 1 - answer.value if second else answer.value
            ruled.setdefault(case, []).append(JudgedAndRuled(values[-1][1], theirs))
    own = AgentCases(paired.mean_by_case(values))
    own.unassessed = len(silent - own.judged.keys())
    for case, answers in ruled.items():
        own.ruled[case] = JudgedAndRuled(*map(paired.mean, zip(*answers, strict=True)))
    if len(tied.union(ruled)) == len(own.judged):
        drawn, picked = set(own.judged), set()
    # Without the cases on which the annotators tie, the rest would be the easy ones.
    if not too_many(len(drawn - ruled.keys()), len(drawn)):
        own.random = {case: each for case, each in own.ruled.items() if case in drawn}
        own.unpicked = {case: each for case, each in own.ruled.items() if case not in picked}
    return own


def scale_of(series: Series, cases: Mapping[str, AgentCases]) -> Interval:
    """Return the lowest and highest value that a case can have."""
    if not series.pass_rule.by_score or series.span is None:
        return _SHARES
    ends = [*series.span, *(each.ruled for own in cases.values() for each in own.ruled.values())]
    return float(min(ends)), float(max(ends))


def ranking_of(
    judged: JudgedSeries, cases: Mapping[str, AgentCases], unpaired: bool
) -> AgentRanking:
    """Rank the agents. With `unpaired`, cases that have one id are not taken for one case."""
    series = judged.series
    assessed = {agent: own for agent, own in cases.items() if own.judged}
    if series.pass_rule.scale == "pairwise":
        found = _by_preference(judged, assessed)
    else:
        found = _by_value(judged, assessed, unpaired)
    standings = sorted(found.standings, key=lambda each: getattr(found.leading(each), "rank", 0))
    standings += [Standing(a, None, own.unassessed) for a, own in cases.items() if not own.judged]
    return replace(found, standings=standings)


def _by_value(
    judged: JudgedSeries, cases: Mapping[str, AgentCases], unpaired: bool
) -> AgentRanking:
    grid, series, scale = judged.grid, judged.series, scale_of(judged.series, cases)
    values = [own.judged for own in cases.values()]
    standings = _standings(judged, cases, _ranked_means(grid, values, scale, unpaired))
    corrected = [_corrected(judged, own, scale) for own in cases.values()]
    means = [each for each in corrected if each]
    ranked = [each and Ranked(each) for each in corrected]
    if len(means) == len(corrected):
        ranked = [*_ranked(means, ranking.independent_leads(means))]
    shared = set.intersection(*map(set, values)) if values else set()
    return AgentRanking(
        series,
        "mean_score" if series.pass_rule.by_score else "pass_rate",
        [each._replace(corrected=own) for each, own in zip(standings, ranked, strict=True)],
        paired=not unpaired and all(2 * len(shared) >= len(own) for own in values),
        unsampled=any(
            len(own.random) < FEWEST_RULED <= len(own.unpicked) for own in cases.values()
        ),
    )


def _by_preference(judged: JudgedSeries, cases: Mapping[str, AgentCases]) -> AgentRanking:
    grid, series = judged.grid, judged.series
    pairs = {index: grid.targets[index].agents[1:] for index in judged.targets}
    pairs = {i: pair for i, pair in pairs.items() if i in judged.values and _is_a_pair(pair)}
    common = set(cases).intersection(*set(pairs.values()))
    if len(common) == 1:
        return _against_one(judged, cases, common.pop())
    if not cases:
        return AgentRanking(series, "bradley_terry", [])
    _, fitted = _fitted(grid, {index: judged.values[index] for index in pairs})
    standings = _standings(judged, cases, _ranked(fitted.means, fitted.leads))
    votes = {i: judged.ruled[i].value for i in pairs if i in judged.ruled}
    theirs: dict[str, float] = {}
    if won := {index: value for index, value in votes.items() if value is not None}:
        agents, by_people = _fitted(grid, won)
        # A chance of beating the others means something else when some of them are left out.
        if len(agents) == len(cases) and by_people.groups == fitted.groups:
            theirs = {agent: each.mean for agent, each in zip(agents, by_people.means, strict=True)}
    standings = [each._replace(rulings_mean=theirs.get(each.agent)) for each in standings]
    return AgentRanking(series, "bradley_terry", standings, groups=fitted.groups)


def _is_a_pair(agents: Sequence[str | None]) -> bool:
    return all(agents) and agents[0] != agents[1]


def _fitted(grid: Grid, won: Mapping[int, float]) -> tuple[list[str], bradley_terry.Fitted]:
    """Fit Bradley-Terry to the first agent's share of the win in each of these targets."""
    names = {name for index in won for name in grid.targets[index].agents[1:] if name}
    agents = sorted(names, key=natural_key)
    number: dict[str | None, int] = {name: place for place, name in enumerate(agents)}
    battles = []
    for index, share in won.items():
        target = grid.targets[index]
        first, second = number[target.agents.agent_a], number[target.agents.agent_b]
        case = grid.independent_case(target.case_id)
        battles.append(bradley_terry.Battle(case, first, second, share))
    return agents, bradley_terry.fit(battles, len(agents))


def _against_one(
    judged: JudgedSeries, cases: Mapping[str, AgentCases], opponent: str
) -> AgentRanking:
    """Rank by the share of wins against one agent, which by definition ties with itself."""
    itself = AgentCases(dict.fromkeys(cases[opponent].judged, 0.5))
    cases = {**cases, opponent: itself}
    values = [own.judged for own in cases.values()]
    ranked = _ranked_means(judged.grid, values, _SHARES, unpaired=False)
    place = list(cases).index(opponent)
    ranked[place] = ranked[place]._replace(figure=Mean(len(itself.judged), 0.5, (0.5, 0.5), 0.0))
    return AgentRanking(
        judged.series, "win_rate", _standings(judged, cases, ranked), opponent=opponent
    )


def _ranked_means(
    grid: Grid, values: Sequence[Mapping[str, float]], scale: Interval, unpaired: bool
) -> list[Ranked]:
    worths = [worth_of(grid, own) for own in values]
    means = []
    for own, worth in zip(values, worths, strict=True):
        means.append(ranking.mean_of(list(own.values()), scale, worth))
    if unpaired or not means:
        return _ranked(means, ranking.independent_leads(means))
    return _ranked(means, ranking.paired_leads(values, means, scale[1] - scale[0], min(worths)))


def _ranked(means: Sequence[Mean], leads: Leads) -> list[Ranked]:
    ranks = ranking.ranks_of(means, ranking.clear_leads(leads))
    return [Ranked(figure, *rank) for figure, rank in zip(means, ranks, strict=True)]


def _standings(
    judged: JudgedSeries, cases: Mapping[str, AgentCases], ranked: Sequence[Ranked]
) -> list[Standing]:
    """Set the rulings beside each agent's figure. The more agents, the clearer a lean must be."""
    low, high = scale_of(judged.series, cases)
    z = paired.z_for(sum(bool(own.ruled) for own in cases.values()))
    standings = []
    for (agent, own), figure in zip(cases.items(), ranked, strict=True):
        standing = Standing(agent, figure, own.unassessed, len(own.ruled))
        if own.ruled:
            sample = _fair_sample(own, high - low or 1)
            gaps = {case: each.judged - each.ruled for case, each in sample.items()}
            widened = mean_difference(judged.grid, gaps, high - low, z)
            standing = standing._replace(
                rulings_mean=paired.mean([each.ruled for each in own.ruled.values()]),
                judge_excess=mean_difference(judged.grid, gaps, high - low),
                judge_leans=_LEANS.get(widened and widened.verdict, "not_shown"),
            )
        standings.append(standing)
    return standings


def _fair_sample(own: AgentCases, width: float) -> Mapping[str, JudgedAndRuled]:
    """Return the ruled cases, unless they look picked by the judge's verdict.

    Any judge looks harsh on a sample of its own rejects.
    """
    sample = own.random if len(own.random) >= FEWEST_RULED else own.unpicked
    if len(sample) == len(own.judged):
        return sample
    centre = paired.mean(list(own.judged.values()))
    part = paired.paired([(own.judged[case] - centre) / width for case in sample])
    whole = paired.paired([(value - centre) / width for value in own.judged.values()])
    if part and whole and paired.could_be_drawn(part, whole):
        return sample
    return {}


def mean_difference(
    grid: Grid, differences: Mapping[str, float], width: float, z: float = paired.Z95
) -> Mean | None:
    """Return the mean of one difference a case, with the paired interval on a scale this wide."""
    width = width or 1.0
    scaled = [difference / width for difference in differences.values()]
    found = paired.paired(scaled, z / worth_of(grid, differences) ** 0.5)
    return found and found.on_scale(width)


def _corrected(judged: JudgedSeries, own: AgentCases, scale: Interval) -> Mean | None:
    """Estimate what people would say of all the agent's cases, from its own random rulings."""
    if len(own.random) < FEWEST_RULED:
        return None
    if not judged.series.pass_rule.by_score:
        return _corrected_pass_rate(judged.grid, own)
    low, width = scale[0], scale[1] - scale[0] or 1.0
    every = [(value - low) / width for value in own.judged.values()]
    ours, theirs = ([(v - low) / width for v in s] for s in zip(*own.random.values(), strict=True))
    found = paired.corrected(every, ours, theirs)
    mean, *ends = (low + width * max(0.0, each) for each in (found.mean, *found.interval))
    return Mean(found.n, mean, (ends[0], ends[1]))


def _corrected_pass_rate(grid: Grid, own: AgentCases) -> Mean:
    """Weigh the rulings on the judge's passes and on its rejects by how common each is.

    This is calibration's corrected pass rate. Where no ruled case has one of the two verdicts, the
    other's rulings stand in for it, and the interval allows for almost anything there.
    """
    sample = own.random.values()
    tp = fsum(judged * ruled for judged, ruled in sample)
    fn = fsum((1 - judged) * ruled for judged, ruled in sample)
    fp = fsum(judged * (1 - ruled) for judged, ruled in sample)
    tn = fsum((1 - judged) * (1 - ruled) for judged, ruled in sample)
    passed, cases, overall = fsum(own.judged.values()), len(own.judged), (tp + fn) / len(sample)
    when_passed = tp / (tp + fp) if tp + fp else overall
    when_rejected = fn / (fn + tn) if fn + tn else overall
    rate = (passed * when_passed + (cases - passed) * when_rejected) / cases
    of_all, of_ruled = worth_of(grid, own.judged), worth_of(grid, own.random)
    table = [count * of_ruled for count in (tp, fn, fp, tn)]
    interval = kappa_intervals.corrected_interval(passed * of_all, cases * of_all, table, rate)
    return Mean(len(sample), rate, interval)
