"""Evidence that should be there and is not. A little is ordinary; more than a fifth is a doubt."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from evalarc_report.formatting import counted, listed, natural_key
from evalarc_report.model.doubt import EVERY_QUESTION, Doubt, Question
from evalarc_report.model.grid import ASSESSED, VOTE_OF_STATUS, Grid, Place, Series
from evalarc_report.model.options import Options
from evalarc_report.model.ruling import Ruling
from evalarc_report.model.supplements import Supplements

_TOLERATED = 0.2
_NOT_APPLICABLE = VOTE_OF_STATUS["not_applicable"]
_BUT_COMPLETE: tuple[Question, ...] = ("repeatable", "accurate", "unbiased", "changed")
_KINDS = {
    "silent": ("with no assessed run", "Judge the failed ones again."),
    "thin": ("with one assessed run only", "Judge the failed ones again."),
    "excluded": ("left out as agent reruns", "Save the outputs once, and rerun only the judge."),
    "lacking": ("that only another judge has", "Give every judge the same cases."),
    "lost": ("lost since the baseline", "Judge the lost cases, or make a new baseline."),
    "unjudged": ("ruled but never judged", "Judge the ruled cases, or check their ids."),
    "unassessed": ("ruled but not assessed", "Judge the failed ones again."),
}
"""Each kind of absence, with its remedy."""


@dataclass
class _Held:
    """What one judge has on one evaluator."""

    required: int = 0
    silent: int = 0
    thin: int = 0
    places: set[Place] = field(default_factory=set)
    answered: set[str] = field(default_factory=set)
    """The cases with an assessed judgment, or to which the evaluator does not apply."""


def too_many(count: int, total: int, max_missing: float | None = None) -> bool:
    """Whether so many of the total are too many to do without.

    That is more than a fifth, or more than `--max-missing` where that allows a larger share.
    """
    return total > 0 and count / total > max(_TOLERATED, max_missing or 0)


def doubts(grid: Grid, given: Supplements, options: Options) -> Iterator[Doubt]:
    """For each judge and evaluator, and then for whole ones that the baseline had."""
    limit = options.max_missing
    shared = len({series.evaluator for series in grid.series}) < len(grid.series)
    compared = shared or bool(grid.filtered_out or given.baselines or given.rulings)
    held = _held(grid, with_ids=compared)
    anyones = grid.places_by_evaluator() if compared else {}
    earlier = _earlier_places(given)
    evaluators_of: dict[str, set[str]] = {case: set() for case in grid.excluded_cases}
    if given.rulings:
        by_series = ((series.evaluator, own.places) for series, own in held.items())
        for evaluator, places in chain(anyones.items(), by_series):
            for case_id, *_ in places:
                evaluators_of.setdefault(case_id, set()).add(evaluator)
    for series, own in held.items():
        others = set() if series.identity.deterministic else anyones.get(series.evaluator, set())
        lacking = others - own.places
        present = {place[0] for place in own.places | lacking}.union(grid.excluded_cases)
        lost = {p for p in earlier.get(series.evaluator, ()) if p[0] not in present}
        ruled = _ruled_cases(given.rulings or (), series, present, evaluators_of)
        absent = {
            "excluded": grid.excluded.get((series.judge, series.evaluator), 0),
            "lacking": len(lacking),
            "lost": len(lost),
            "unjudged": len(ruled - present - {place[0] for place in lost}),
        }
        yield from _of_series(series, own, absent, ruled, limit)
    yield from _wholly_excluded(grid, limit)
    yield from _wholly_lost(grid, given, options, limit)


def _of_series(
    series: Series, own: _Held, absent: Mapping[str, int], ruled: set[str], limit: float | None
) -> Iterator[Doubt]:
    """Failed calls are what `complete` measures, and a lone verdict lacks only a repeat."""
    total = own.required + sum(absent.values())
    if too_many(sum(absent.values()), total, limit):
        yield _doubt(series, EVERY_QUESTION, absent, total, "target")
        return
    some = {"silent": own.silent, **absent}
    unjudged = own.silent == own.required and len(series.runs) == 1
    if too_many(sum(some.values()), total, limit) and not unjudged:
        yield _doubt(series, _BUT_COMPLETE, some, total, "target")
        return
    if too_many(own.thin + sum(some.values()), total, limit) and not unjudged:
        yield _doubt(series, ("repeatable",), {"thin": own.thin, **some}, total, "target")
    unanswered = ruled - own.answered
    if too_many(len(unanswered), len(ruled), limit):
        unassessed = len(unanswered & {place[0] for place in own.places})
        kinds = {"unjudged": len(unanswered) - unassessed, "unassessed": unassessed}
        yield _doubt(series, ("accurate",), kinds, len(ruled), "ruled case")


def _doubt(
    series: Series, questions: tuple[Question, ...], kinds: Mapping[str, int], total: int, noun: str
) -> Doubt:
    present = {kind: count for kind, count in kinds.items() if count}
    count = sum(present.values())
    parts = ", ".join(f"{n:,} {_KINDS[kind][0]}" for kind, n in present.items())
    return Doubt(
        code="evidence_absent",
        judge=series.judge,
        evaluator=series.evaluator,
        bears_on=questions,
        count=count,
        total=total,
        found=f"evidence is absent for {count:,} of {counted(total, noun)} ({parts})",
        fix=_KINDS[max(present, key=present.__getitem__)][1],
    )


def _held(grid: Grid, with_ids: bool) -> dict[Series, _Held]:
    held = {series: _Held() for series in grid.series}
    assessed_in: dict[str, int] = {}
    for target in grid.targets:
        own, votes = held[target.series], grid.votes[target.start : target.stop]
        if (assessed := assessed_in.get(votes)) is None:
            assessed = assessed_in[votes] = sum(vote in ASSESSED for vote in votes)
        applies = assessed > 0 or bool(votes.strip(_NOT_APPLICABLE))
        own.required += applies
        own.silent += applies and not assessed
        own.thin += assessed == 1 < len(votes)
        if with_ids:
            own.places.add(target.place)
            if assessed or not applies:
                own.answered.add(target.case_id)
    return held


def _earlier_places(given: Supplements) -> dict[str, set[Place]]:
    """By evaluator, whichever judge had them, so that neither a new name nor --judge hides any."""
    places: dict[str, set[Place]] = {}
    for baseline in given.baselines.values():
        for name in baseline.targets:
            places.setdefault(name.evaluator, set()).add(name.place)
    return places


def _ruled_cases(
    rulings: Sequence[Ruling],
    series: Series,
    present: set[str],
    evaluators_of: Mapping[str, set[str]],
) -> set[str]:
    """A ruling with no evaluator is for every one, unless each evaluator has cases of its own."""
    if not rulings:
        return set()
    shared = sum(len(evaluators_of.get(case, ())) > 1 for case in present)
    apart = 2 * shared < len(present)
    cases = set()
    for ruling in rulings:
        elsewhere = apart and ruling.case_id in evaluators_of and ruling.case_id not in present
        if ruling.evaluator == series.evaluator or (ruling.evaluator is None and not elsewhere):
            cases.add(ruling.case_id)
    return cases & present if series.identity.deterministic else cases


def _wholly_excluded(grid: Grid, limit: float | None) -> Iterator[Doubt]:
    """A judge and evaluator of which no target is left, so that no figure speaks of it."""
    left = {(series.judge, series.evaluator) for series in grid.series}
    for (judge, evaluator), count in grid.excluded.items():
        if too_many(count, count, limit) and (judge, evaluator) not in left:
            targets = f"{counted(count, 'target')} of {judge} on {evaluator}"
            yield Doubt(
                code="evidence_absent",
                judge=judge if any(judge == name for name, _ in left) else None,
                bears_on=EVERY_QUESTION,
                count=count,
                total=count,
                found=f"nothing is left of the {targets}, which were all agent reruns",
                fix=_KINDS["excluded"][1],
            )


def _wholly_lost(
    grid: Grid, given: Supplements, options: Options, limit: float | None
) -> Iterator[Doubt]:
    """An evaluator or a judge that the baseline had. One that has a successor is not lost."""
    earlier: dict[str, Counter[str]] = {}
    for baseline in given.baselines.values():
        own = Counter((n.evaluator, n.judge.partition("@")[0]) for n in baseline.targets)
        for (evaluator, judge), count in own.items():
            if judge != "panel":
                judges = earlier.setdefault(evaluator, Counter())
                judges[judge] = max(judges[judge], count)
    for evaluator in sorted(earlier, key=natural_key):
        now = {s.judge.partition("@")[0] for s in grid.series if s.evaluator == evaluator}
        chosen = not options.evaluators or evaluator in options.evaluators
        gone = [judge for judge in earlier[evaluator] if judge not in now]
        if options.judges:
            kept = {name.partition("@")[0] for name in options.judges}
            gone = [] if now else [judge for judge in gone if judge in kept]
        count = sum(earlier[evaluator][judge] for judge in gone)
        if chosen and too_many(count, count, limit) and len(now) < len(earlier[evaluator]):
            lost = f"{counted(count, 'target')} of {listed(gone, 3)} on {evaluator}"
            yield Doubt(
                code="evidence_absent",
                bears_on=EVERY_QUESTION,
                count=count,
                total=count,
                found=f"the baseline has {lost}, and this report has none",
                fix="Judge them, choose others with --judge or --evaluator, or renew the baseline.",
            )
