"""The four kinds of remedy. Each lists its candidates, and the rulings choose among them."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from evalarc_report.formatting import percent, value_text
from evalarc_report.grid.confidence import confidence_at, has_confidence, is_sure, share_a_scale
from evalarc_report.grid.judge_thresholds import goes_against
from evalarc_report.grid.verdicts import (
    NOT_APPLICABLE,
    Verdict,
    answers_of,
    run_scored,
    strict_majority,
)
from evalarc_report.model.grid import Series
from evalarc_report.model.report import Report
from evalarc_report.sections import is_convened
from evalarc_report.sections.calibration.types import PANEL
from evalarc_report.sections.improvements.ruled import NONE, Codes, Mask, RuledArrays
from evalarc_report.sections.improvements.types import Remedy
from evalarc_report.stats.kappa_intervals import PASS, REJECT, Floats

_MOST_THRESHOLDS = 60
_MOST_PARTNERS = 5
_SHARES_PASSED_ON = (0.1, 0.2, 0.3, 0.4, 0.5)
_FEWEST_VOTERS = 3


class Candidates(NamedTuple):
    """The settings of one kind of remedy. Where two do equally well, the earlier is chosen."""

    verdicts: Codes
    """A row for each setting, and a column for each ruled target."""
    remedy: Callable[[int], Remedy | None]
    """Describes the setting in this row; None if it is the judge as it is."""
    allowed: Mask | bool = True
    """For each setting, the folds that may pick it, as `RuledArrays.kappas` orders them."""


@dataclass
class RemedySearch:
    """One judge on one evaluator, with all that a remedy for it may use."""

    series: Series
    ruled: RuledArrays
    partners: Sequence[Series]
    """The other judges of the evaluator whose evidence is in no doubt."""
    prices: Mapping[Series, float]
    """Dollars for 1,000 calls, where they are recorded."""
    verdicts: Sequence[Verdict]
    """The one that counts, for each target of the grid. Empty if no judge has a price."""
    report: Report

    def __post_init__(self) -> None:
        ruled, row = self.ruled, self.ruled.judges[self.series.judge]
        self.truths, self.targets = ruled.truths[row], ruled.targets[row]
        self.today: Codes = ruled.answers[row]
        """The verdicts of the judge as it is."""
        self.choosing: Mask = ruled.choosing & (self.truths != NONE)
        """The targets whose rulings may choose a setting."""
        self.scoring: Mask = ruled.scoring & (self.truths != NONE)

    def kappas(self, candidates: Codes) -> Floats:
        """Return each candidate's kappas by fold, on the rulings that may choose."""
        return self.ruled.kappas(candidates, self.truths, self.choosing)

    @property
    def key(self) -> str:
        """The name of this judge on this evaluator in a flag. A narrower name wins."""
        own = [each for each in self.report.judgments.series if each.judge == self.series.judge]
        if len(own) > 1 or self.report.options.judge_threshold is not None:
            return f"{self.series.judge}:{self.series.evaluator}"
        return self.series.judge

    def calls(self, series: Series) -> int:
        """Return how many calls one verdict of a judge takes today."""
        return len(series.runs) if self.report.options.verdict == "majority" else 1

    def price(self, calls: Mapping[Series, float]) -> float | None:
        """Return the dollars for 1,000 verdicts that each take these calls, if all have a price."""
        if not calls.keys() <= self.prices.keys():
            return None
        return round(sum(self.prices[series] * count for series, count in calls.items()), 9)


def candidates(search: RemedySearch) -> Iterator[Candidates]:
    """Yield the candidates of each kind of remedy that the saved verdicts allow."""
    for kind in _thresholds, _majority, _panels, _escalations:
        if (found := kind(search)) is not None:
            yield found


def _thresholds(search: RemedySearch) -> Candidates | None:
    """Try cuts between the scores, those nearest to today's first."""
    series, rule = search.series, search.series.pass_rule
    if not rule.amounts or search.report.recording:
        return None
    grid, targets = search.report.judgments, search.targets.tolist()
    run = run_scored(series, search.report.options)
    slots = [slot for slot, name in enumerate(series.runs) if run in (None, name)]
    outcomes = [grid.outcomes[grid.targets[t].start + slot] for t in targets for slot in slots]
    at_most = rule.at_most or any(outcome.at_most for outcome in outcomes)
    if not slots or goes_against(outcomes, at_most):
        return None
    # With the sign turned for a ceiling, a higher score is always the better one.
    sign = -1 if at_most else 1
    numbers = [math.nan if o.accepted is None or o.score is None else o.score for o in outcomes]
    scores = sign * np.array(numbers, dtype=float).reshape(len(targets), len(slots))
    scores[np.array(targets) == NONE] = math.nan
    cuts = _cuts_between(scores[search.choosing])
    if len(cuts) < 2:
        return None
    rows = [
        _vote((scores >= cut).sum(axis=1), (scores < cut).sum(axis=1), len(slots)) for cut in cuts
    ]
    changes = [int((row != search.today)[search.choosing].sum()) for row in rows]
    order = sorted((n for n in range(len(cuts)) if changes[n]), key=changes.__getitem__)

    def remedy(row: int) -> Remedy | None:
        if row == 0:
            return None
        threshold = value_text(sign * cuts[order[row - 1]] + 0.0)
        action = f"let its scores of {threshold} or {'less' if at_most else 'more'} pass"
        if rule.threshold is not None:
            action += f", in place of {value_text(rule.threshold)}"
        value = f"{search.key}={threshold}"
        if len(grid.series) == 1 and rule.unmoved is None:
            value = threshold
        calls = search.calls(series)
        flags = "--judge-threshold", value
        return Remedy("threshold", action, flags, calls, search.price({series: calls}))

    return Candidates(np.array([search.today, *(rows[n] for n in order)]), remedy)


def _cuts_between(scores: Floats) -> list[float]:
    """List a short number between each score and the next, thinned where there are many."""
    distinct = sorted(set(scores[~np.isnan(scores)].tolist()))
    last = len(distinct) - 1
    uppers = {1 + (last - 1) * n // _MOST_THRESHOLDS for n in range(_MOST_THRESHOLDS + 1)}
    return [_shortest(distinct[n - 1], distinct[n]) for n in sorted(uppers) if 0 < n <= last]


def _shortest(low: float, high: float) -> float:
    """Return a number above `low` and up to `high` that has as few decimals as can be."""
    for places in range(16):
        for number in round(high, places), round(low / 2 + high / 2, places):
            if low < number <= high:
                return number
    return high


def _vote(passes: Codes, rejects: Codes, voters: int) -> Codes:
    """Return the strict majority's verdict. A silent voter still counts among the voters."""
    return np.where(2 * passes > voters, PASS, np.where(2 * rejects > voters, REJECT, NONE))


def _majority(search: RemedySearch) -> Candidates | None:
    series, grid = search.series, search.report.judgments
    runs = len(series.runs)
    if runs < _FEWEST_VOTERS or search.report.options.verdict == "majority":
        return None
    verdicts = [
        None if target == NONE else strict_majority(answers_of(grid, grid.targets[target]))
        for target in search.targets.tolist()
    ]
    action, flags = f"take the majority of its {runs:,} runs", ("--verdict", "majority")
    remedy = Remedy("majority", action, flags, runs, search.price({series: runs}))
    return Candidates(np.array([search.ruled.coded(verdicts)]), lambda _: remedy)


def _shortlists(search: RemedySearch, partners: Sequence[Series]) -> list[list[int]]:
    """List the few best partners as each fold sees them, so that no fold helps to pick its own."""
    answers = search.ruled.answers_of(partners)
    best = np.argsort(-search.kappas(answers), axis=0, kind="stable")[:_MOST_PARTNERS]
    return [sorted(fold) for fold in best.T.tolist()]


def _panels(search: RemedySearch) -> Candidates | None:
    """Try the judge with each pair of the best other judges, the cheapest pairs first."""
    series = search.series
    partners = [each for each in search.partners if share_a_scale(series, each)]
    if len(partners) < 2 or series.pass_rule.by_label or not _can_convene(search):
        return None
    folds = [set(combinations(few, 2)) for few in _shortlists(search, partners)]

    def calls_of(pair: tuple[int, int]) -> dict[Series, float]:
        seats = series, partners[pair[0]], partners[pair[1]]
        return {seat: search.calls(seat) for seat in seats}

    pairs = sorted(set().union(*folds), key=lambda pair: (search.price(calls_of(pair)) or 0, pair))
    votes = np.array([search.ruled.answers_of(calls_of(pair)) for pair in pairs])
    verdicts = _vote((votes == PASS).sum(axis=1), (votes == REJECT).sum(axis=1), 3)

    def remedy(row: int) -> Remedy:
        calls = calls_of(pairs[row])
        _, second, third = names = [seat.judge for seat in calls]
        action = f"let it vote with {second} and {third}, and take the majority"
        flags = [word for name in names for word in ("--seat", name)]
        return Remedy("panel", action, flags, sum(calls.values()), search.price(calls))

    return Candidates(verdicts, remedy, np.array([[p in fold for fold in folds] for p in pairs]))


def _can_convene(search: RemedySearch) -> bool:
    """Return whether `--seat` would give a plain vote, scored on the judge's own rulings."""
    grid, truths = search.report.judgments, search.ruled.truths
    if is_convened(search.report) or any(each.judge == PANEL for each in grid.series):
        return False
    if any(subject.has_counterexample for subject in grid.subjects):
        return False
    return bool(((truths == search.truths) | (truths == NONE)).all())


def _escalations(search: RemedySearch) -> Candidates | None:
    """Try passing up to half of the cases, the least sure first, to each of the dearer judges."""
    series, grid = search.series, search.report.judgments
    if series not in search.prices or not has_confidence(series):
        return None
    dearer = [
        each
        for each in search.partners
        if share_a_scale(series, each) and search.prices.get(each, 0) > search.prices[series]
    ]
    if not dearer or search.report.lead == "panel":
        return None
    dearer.sort(key=search.prices.__getitem__)

    def confidence_of(target: int) -> float | None:
        return None if target == NONE else confidence_at(grid, series, search.verdicts[target].cell)

    confidences = np.array(
        [confidence_of(target) for target in search.targets.tolist()], dtype=float
    )
    cuts = _cuts_of_shares(confidences[search.choosing])
    folds = _shortlists(search, dearer)
    settings = [(cut, other) for cut in cuts for other in sorted(set().union(*folds))]
    if not settings:
        return None
    theirs, verdicts = search.ruled.answers_of(dearer), []
    for cut, other in settings:
        kept = (confidences >= cut) | (search.targets == NONE)
        verdicts.append(np.where(kept, search.today, theirs[other]))

    def remedy(row: int) -> Remedy:
        cut, other = settings[row][0], dearer[settings[row][1]]
        judged = [
            index
            for index, target in enumerate(grid.targets)
            if target.series is series and search.verdicts[index].vote != NOT_APPLICABLE
        ]
        share = sum(not is_sure(confidence_of(index), cut) for index in judged) / len(judged)
        calls = {series: search.calls(series), other: share * search.calls(other)}
        action = f"pass the {percent(share)} of cases that it is least sure of to {other.judge}"
        flags = "--escalate", f"{search.key}={other.judge}:{value_text(cut)}"
        return Remedy("escalate", action, flags, sum(calls.values()), search.price(calls))

    allowed = np.array([[other in fold for fold in folds] for _, other in settings])
    return Candidates(np.array(verdicts), remedy, allowed)


def _cuts_of_shares(confidences: Floats) -> list[float]:
    """List the confidences below which a tenth to a half of these cases lie, or fewer at a tie."""
    ordered = np.sort(np.nan_to_num(confidences, nan=-math.inf))
    cuts = []
    for upper in sorted({float(ordered[int(share * len(ordered))]) for share in _SHARES_PASSED_ON}):
        lower = ordered[ordered < upper]
        if len(lower):
            cuts.append(upper if lower[-1] == -math.inf else _shortest(float(lower[-1]), upper))
    return cuts
