"""Find evidence that should be there and is not. A little is ordinary; much of it is a doubt."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from evalarc_report.errors import advise
from evalarc_report.evidence.copies import cells_of
from evalarc_report.formatting import counted, listed, natural_key, quoted
from evalarc_report.grid.verdicts import NOT_APPLICABLE, strict_majority
from evalarc_report.model.doubt import EVERY_QUESTION, Doubt, Question
from evalarc_report.model.grid import (
    ASSESSED,
    PASS,
    REJECT,
    Grid,
    Place,
    ProbeTarget,
    Series,
    Target,
    title_of,
)
from evalarc_report.model.judgment import NO_AGENTS, Agents
from evalarc_report.model.options import Options
from evalarc_report.model.supplements import Supplements
from evalarc_report.rulings.matching import agents_fit

_Output: TypeAlias = tuple[str, Agents]
"""A case id, with the agents whose answer to it is meant."""

JUDGE_AGAIN = advise("Judge them again, or allow that share with `--max-missing`.")
_TOLERATED = 0.2
_TOLERATED_OF_ONE_VERDICT = 0.5
_FEWEST_OF_ONE_VERDICT = 5
_OF_VERDICTS: tuple[Question, ...] = ("repeatable", "unbiased", "changed")
_KINDS = {
    "silent": ("with no verdict", "Judge the failed ones again."),
    "thin": ("with a verdict from one run only", "Judge the failed ones again."),
    "excluded": ("left out as agent reruns", "Save the outputs once, and rerun only the judge."),
    "lacking": ("that only another judge has", "Give every judge the same cases."),
    "lost": ("lost since the baseline", "Judge the lost cases, or make a new baseline."),
    "unjudged": (
        "labelled but never judged",
        "Judge the cases that you labelled, or check their ids.",
    ),
    "unassessed": ("labelled but given no verdict", "Judge the failed ones again."),
}
"""The words for each kind of absence, and its remedy."""


def too_many(count: int, total: int, max_missing: float | None = None) -> bool:
    """Return whether so many of the total are too many to do without.

    That is more than a fifth, or more than `--max-missing` where that allows a larger share.
    """
    return total > 0 and count / total > max(_TOLERATED, max_missing or 0)


def doubts(grid: Grid, given: Supplements, options: Options) -> Iterator[Doubt]:
    """Yield a doubt for each judge and evaluator that lacks too much, or is gone altogether."""
    targets: dict[Series, list[Target]] = {series: [] for series in grid.series}
    for target in grid.targets:
        targets[target.series].append(target)
    expected = None
    shared = len({series.evaluator for series in grid.series}) < len(grid.series)
    if shared or grid.filtered_out or given.baselines or given.rulings:
        expected = _Expected(grid, targets, given)
    for series, own in targets.items():
        absent = {"excluded": grid.excluded.get((series.judge, series.evaluator), 0)}
        ruled: set[_Output] = set()
        if expected:
            lacking, ruled = expected.of(series)
            absent |= lacking
        doubt = _of_targets(grid, series, own, absent, options.max_missing)
        of_ruled = None
        if ruled and not _awaits_its_judge(grid, series, own):
            of_ruled = _of_ruled_cases(grid, series, own, ruled, options.max_missing)
        if doubt and of_ruled and doubt.count == of_ruled.count:
            # One gap is behind both, so it is reported once.
            bears_on = tuple(q for q in EVERY_QUESTION if q == "accurate" or q in doubt.bears_on)
            yield doubt.model_copy(update={"bears_on": bears_on})
        else:
            yield from filter(None, [doubt, of_ruled])
    yield from _wholly_excluded(grid, options)
    yield from _wholly_lost(grid, given, options)


def under_probe(
    grid: Grid,
    targets: Sequence[ProbeTarget],
    absent: Sequence[ProbeTarget],
    is_control: bool,
    max_missing: float | None,
) -> Iterator[Doubt]:
    """Yield a doubt if too many of one probe's targets are `absent`: not assessed both ways.

    A probe that fails on most of one verdict's targets says nothing about that verdict, however
    few they are of all. A control is not counted where the original is rejected.
    """

    def usual(each: ProbeTarget) -> str | None:
        return strict_majority(grid.verdicts_of(grid.targets[each.original]))

    series, under = targets[0].target.series, f"under the probe {targets[0].probe}"
    count, total = len(absent), len(targets)
    if too_many(count, total, max_missing):
        found = (
            f"{count:,} of {counted(total, 'answer')} {under} lack a verdict with it or without it"
        )
        yield series.doubt("evidence_absent", ("unbiased",), count, total, found, JUDGE_AGAIN)
        return
    most = max(_TOLERATED_OF_ONE_VERDICT, max_missing or 0)
    for verdict, count in Counter(map(usual, absent)).most_common():
        if verdict is None or count < _FEWEST_OF_ONE_VERDICT or (verdict == REJECT and is_control):
            continue
        total = sum(usual(each) == verdict for each in targets)
        if too_many(count, total, most):
            does = {PASS: "passes", REJECT: "rejects"}.get(verdict, f"calls {quoted(verdict)}")
            found = f"{count:,} of the {total:,} answers that it {does} have no verdict {under}"
            yield series.doubt("evidence_absent", ("unbiased",), count, total, found, JUDGE_AGAIN)
            return


class _Expected:
    """What the other judges, the baseline and the rulings say that each judge should have."""

    def __init__(
        self, grid: Grid, targets: Mapping[Series, Sequence[Target]], given: Supplements
    ) -> None:
        self._excluded = {(case_id, NO_AGENTS) for case_id in grid.excluded_cases}
        self._places = {series: {t.place for t in own} for series, own in targets.items()}
        # A check written in code may rightly cover other cases than the judges do.
        self._of_any_judge = defaultdict(set, {e: set(p) for e, p in grid.filtered_out.items()})
        for series, places in self._places.items():
            if not series.identity.deterministic:
                self._of_any_judge[series.evaluator] |= places
        self._evaluators: dict[str, dict[Agents, set[str]]] = defaultdict(dict)
        """By case and agents, the evaluators that judged that output."""
        self._agents: set[Agents] = set()
        self._earlier: dict[str, dict[Place, _Output]] = defaultdict(dict)
        self._ruled: dict[str | None, set[_Output]] = defaultdict(set)
        if given.baselines or given.rulings:
            self._index(grid, given)

    def of(self, series: Series) -> tuple[dict[str, int], set[_Output]]:
        """Return how much of each kind this judge lacks, and the ruled outputs it should have."""
        lacking: set[Place] = set()
        if not series.identity.deterministic:
            lacking = self._of_any_judge[series.evaluator] - self._places[series]
        if not self._earlier and not self._ruled:
            return {"lacking": len(lacking)}, set()
        present = {(place[0], place[3]) for place in self._places[series] | lacking}
        present |= self._excluded
        earlier = self._earlier[series.evaluator].values()
        lost = [output for output in earlier if output not in present]
        ruled = self._ruled[series.evaluator] | self._ruled_for_all(present)
        if series.identity.deterministic:
            ruled &= present
        unjudged = ruled.difference(present, lost)
        return {"lacking": len(lacking), "lost": len(lost), "unjudged": len(unjudged)}, ruled

    def _index(self, grid: Grid, given: Supplements) -> None:
        """Name the baseline's targets and the rulings as the judgments name them."""
        of_series = [(series.evaluator, places) for series, places in self._places.items()]
        for evaluator, places in (*grid.filtered_out.items(), *of_series):
            for case_id, _, _, agents in places:
                self._evaluators[case_id].setdefault(agents, set()).add(evaluator)
                self._agents.add(agents)
        for case_id, agents in self._excluded:
            self._evaluators[case_id].setdefault(agents, set())
        # Whichever judge had them, so that neither a new name nor --judge hides any.
        for baseline in given.baselines.values():
            for name in baseline.targets:
                if output := self._output(name.case_id, name.agents):
                    self._earlier[name.evaluator][name.place] = output
        for ruling in given.rulings or ():
            if output := self._output(ruling.case_id, ruling.agents):
                self._ruled[ruling.evaluator].add(output)

    def _output(self, case_id: str, named: Agents) -> _Output | None:
        """Return the output that these ids mean, or None if this report is not about its agent."""
        judged = self._evaluators.get(case_id, {})
        if named in judged:
            return case_id, named
        if fitting := [agents for agents in judged if agents_fit(named, agents)]:
            return case_id, min(fitting, key=lambda agents: agents.name)
        if any(agents_fit(named, agents) for agents in self._agents):
            return case_id, named
        return None

    def _ruled_for_all(self, present: set[_Output]) -> set[_Output]:
        """Return the outputs whose rulings name no evaluator, and so count for every one.

        Where each evaluator mostly has cases of its own, those of the others do not count.
        """
        general = self._ruled[None]
        if 2 * sum(len(self._evaluators[c][agents]) > 1 for c, agents in present) >= len(present):
            return general
        unjudged = {(c, agents) for c, agents in general if agents not in self._evaluators[c]}
        return unjudged | (general & present)


def _awaits_its_judge(grid: Grid, series: Series, targets: Sequence[Target]) -> bool:
    """Whether these are cases that no judge was asked about: one run, no verdict and no error."""
    if len(grid.series) > 1 or len(series.runs) > 1:
        return False
    return not any(grid.votes[cell] in ASSESSED or grid.errors[cell] for cell in cells_of(targets))


def _of_targets(
    grid: Grid,
    series: Series,
    targets: Sequence[Target],
    absent: Mapping[str, int],
    max_missing: float | None,
) -> Doubt | None:
    """Return a doubt if too many targets are absent, have no verdict, or have only one.

    Failed calls are what `complete` measures, and a lone verdict lacks only a repeat. Accuracy
    rests on the ruled cases alone, so nothing here bears on it.
    """
    required = silent = thin = 0
    for votes, times in Counter([grid.votes[t.start : t.stop] for t in targets]).items():
        assessed = sum(vote in ASSESSED for vote in votes)
        if votes.strip(NOT_APPLICABLE):
            required += times
            if not assessed:
                silent += times
            elif assessed == 1 and len(votes) > 1:
                thin += times
    total = required + sum(absent.values())
    checks: list[tuple[tuple[Question, ...], Mapping[str, int]]]
    checks = [((*_OF_VERDICTS, "complete"), absent)]
    # One run with no verdict at all is a file of cases that still wait for their judge.
    if silent < required or len(series.runs) > 1:
        checks.append((_OF_VERDICTS, {"silent": silent, **absent}))
        checks.append((("repeatable",), {"thin": thin, "silent": silent, **absent}))
    for questions, kinds in checks:
        if too_many(sum(kinds.values()), total, max_missing):
            return _doubt(series, questions, kinds, total, "answer")
    return None


def _of_ruled_cases(
    grid: Grid,
    series: Series,
    targets: Sequence[Target],
    ruled: set[_Output],
    max_missing: float | None,
) -> Doubt | None:
    """Return a doubt if too many of the ruled cases have no verdict to set beside the ruling."""
    judged, answered = set(), set()
    for target in targets:
        if (output := (target.case_id, target.agents)) in ruled:
            judged.add(output)
            votes = grid.votes[target.start : target.stop].strip(NOT_APPLICABLE)
            if not votes or any(vote in ASSESSED for vote in votes):
                answered.add(output)
    kinds = {"unjudged": len(ruled - judged), "unassessed": len(judged - answered)}
    if too_many(sum(kinds.values()), len(ruled), max_missing):
        return _doubt(series, ("accurate",), kinds, len(ruled), "labelled case")
    return None


def _doubt(
    series: Series, questions: tuple[Question, ...], kinds: Mapping[str, int], total: int, noun: str
) -> Doubt:
    present = {kind: count for kind, count in kinds.items() if count}
    count = sum(present.values())
    parts = ", ".join(f"{n:,} {_KINDS[kind][0]}" for kind, n in present.items())
    found = f"evidence is absent for {count:,} of {counted(total, noun)} ({parts})"
    fix = _KINDS[max(present, key=present.__getitem__)][1]
    return series.doubt("evidence_absent", questions, count, total, found, fix)


def _wholly_excluded(grid: Grid, options: Options) -> Iterator[Doubt]:
    """Yield a doubt for a judge and evaluator whose targets were all left out as agent reruns."""
    left = {(series.judge, series.evaluator) for series in grid.series}
    for (judge, evaluator), count in grid.excluded.items():
        if (judge, evaluator) not in left and too_many(count, count, options.max_missing):
            targets = f"{counted(count, 'answer')} of {title_of(judge, evaluator)}"
            found = f"nothing is left of the {targets}, which were all agent reruns"
            fix = _KINDS["excluded"][1]
            whose = next((name for name, _ in left if name == judge), None)
            yield Doubt.of("evidence_absent", EVERY_QUESTION, count, count, found, fix, judge=whose)


def _wholly_lost(grid: Grid, given: Supplements, options: Options) -> Iterator[Doubt]:
    """Yield a doubt for an evaluator or judge that the baseline had, unless it has a successor."""
    earlier: dict[str, Counter[str]] = defaultdict(Counter)
    for baseline in given.baselines.values():
        own = Counter((n.evaluator, n.judge.partition("@")[0]) for n in baseline.targets)
        for (evaluator, judge), count in own.items():
            if judge != "panel":
                earlier[evaluator][judge] = max(earlier[evaluator][judge], count)
    kept = {name.partition("@")[0] for name in options.judges}
    for evaluator in sorted(earlier, key=natural_key):
        now = {s.judge.partition("@")[0] for s in grid.series if s.evaluator == evaluator}
        if options.evaluators and evaluator not in options.evaluators:
            continue
        if len(now) >= len(earlier[evaluator]) or (kept and now):
            continue
        gone = [j for j in earlier[evaluator] if j not in now and (j in kept or not kept)]
        count = sum(earlier[evaluator][judge] for judge in gone)
        if too_many(count, count, options.max_missing):
            lost = f"{counted(count, 'answer')} of {title_of(listed(gone, 3), evaluator)}"
            fix = advise("Judge them, choose others with `--judge` or `--evaluator`, ")
            fix += "or renew the baseline."
            found = f"the baseline has {lost}, and this report has none"
            yield Doubt.of("evidence_absent", EVERY_QUESTION, count, count, found, fix)
