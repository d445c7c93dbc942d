"""Choose each kind of remedy on some rulings, score it on others, and name the best."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from evalarc_report.grid.confidence import escalations
from evalarc_report.grid.verdicts import choose
from evalarc_report.model.base import grouped
from evalarc_report.model.grid import Series
from evalarc_report.model.report import Report
from evalarc_report.model.section import Analysed
from evalarc_report.sections.calibration.types import Calibration, Score
from evalarc_report.sections.improvements import remedies
from evalarc_report.sections.improvements.remedies import RemedySearch
from evalarc_report.sections.improvements.ruled import NONE, Codes, Mask, RuledArrays
from evalarc_report.sections.improvements.types import Improvements, Option, Remedy, Tried
from evalarc_report.stats import agreement, kappa_intervals
from evalarc_report.stats.kappa_intervals import FEWER_DRAWS, KappaSample

_MOST_SERIES = 48
_SERIES_AMONG_MANY = 3
"""Past `_MOST_SERIES` judges on evaluators, only this many are searched."""


class _ScoredRemedy(NamedTuple):
    """A remedy, with the verdict that it gives each target without having seen its ruling."""

    option: Option
    verdicts: Codes
    merit: float
    """Its kappa outside the test set, with a missing verdict counted as wrong."""


def analyse(report: Report) -> Analysed[Improvements] | None:
    """Try the remedies for each judge on each evaluator that has enough rulings."""
    calibration, grid = report.calibration, report.judgments
    assert calibration is not None
    passed_on = escalations(grid, report.options)
    scores = {
        series: score
        for series in grid.series
        if (score := calibration.judges[series.judge].by_evaluator.get(series.evaluator))
        and series not in passed_on
    }
    searched, left_out = _worth_searching(scores, report)
    if not searched:
        return None
    prices = {}
    for series, score in scores.items():
        if score.cost and score.cost.usd_per_1000 is not None:
            prices[series] = score.cost.usd_per_1000
    judges = {series.judge for series in grid.series}
    scored = (each for each in (*calibration.scored, *calibration.held_out) if each.cell != "tied")
    groups = grouped((e for e in scored if e.judge in judges), lambda each: each.unit.evaluator)
    wanted = {series.evaluator for series in searched}
    tables = {name: RuledArrays(groups[name], calibration, grid) for name in wanted}
    verdicts = choose(grid, report.options) if prices else ()
    tried = {}
    for series in searched:
        ruled = tables[series.evaluator]
        partners = [
            each
            for each in scores
            if each.evaluator == series.evaluator
            and each is not series
            and each.judge in ruled.judges
            and not calibration.is_doubted(each.judge, each.evaluator)
        ]
        search = RemedySearch(series, ruled, partners, prices, verdicts, report)
        if (found := _tried(search, scores[series], calibration)) is not None:
            tried[series] = found
    return Analysed(Improvements(tried, left_out)) if tried else None


def _worth_searching(scores: Mapping[Series, Score], report: Report) -> tuple[list[Series], int]:
    """List what to search, the best judge's weakest evaluator first, and count what is left out."""
    assert report.calibration is not None
    judges = report.calibration.judges
    peers = Counter(series.evaluator for series in scores)

    def kappa_of(score: Score) -> float:
        return (score.dev or score).kappa or 0

    possible = [
        series
        for series, score in scores.items()
        if score.tier != "undetermined"
        and (series.pass_rule.amounts or len(series.runs) > 2 or peers[series.evaluator] > 1)
    ]
    possible.sort(key=lambda each: (-kappa_of(judges[each.judge]), kappa_of(scores[each])))
    if len(possible) <= _MOST_SERIES:
        return possible, 0
    return possible[:_SERIES_AMONG_MANY], len(possible) - _SERIES_AMONG_MANY


def _tried(search: RemedySearch, score: Score, calibration: Calibration) -> Tried | None:
    """Try every remedy for one judge, or return None if none can be tried."""
    series, options = search.series, search.report.options
    if search.ruled.count_cases(search.choosing) < options.min_labels:
        return None
    trials, keeps_threshold = [], False
    for candidates in remedies.candidates(search):
        picks = np.where(candidates.allowed, search.kappas(candidates.verdicts), -np.inf).argmax(0)
        remedy = candidates.remedy(int(picks[-1]))
        if remedy is None:
            keeps_threshold = True
        elif trial := _trial(remedy, search.ruled.held_out(candidates.verdicts, picks), search):
            trials.append(trial)
    if not trials and not keeps_threshold:
        return None
    # Rulings that were drawn by the judge's verdict skew any choice.
    unfair = score.kappa_reweighted is not None and "unfair_sample" not in options.accept
    doubted = unfair or calibration.is_doubted(series.judge, series.evaluator)
    best = None if doubted else _best(trials, search, calibration.has_holdout)
    calls = search.calls(series)
    price = search.price({series: calls})
    return Tried(calls, price, [t.option for t in trials], best, doubted, keeps_threshold)


def _trial(remedy: Remedy, verdicts: Codes, search: RemedySearch) -> _ScoredRemedy | None:
    """Score a remedy, or return None if its kappa is undefined."""
    assessed = search.scoring & (verdicts != NONE)
    truths, given = search.truths[assessed], verdicts[assessed]
    if (kappa := _kappa(truths, given)) is None:
        return None
    sample = _sample(search, assessed, truths, given)
    interval = kappa_intervals.kappa_interval(sample, kappa, FEWER_DRAWS)
    option = Option(remedy, kappa, interval, len(given), int(search.scoring.sum()) - len(given))
    return _ScoredRemedy(option, verdicts, _merit(verdicts, search))


def _merit(verdicts: Codes, search: RemedySearch) -> float:
    return float(search.kappas(verdicts[None])[0, -1])


def _best(
    trials: Sequence[_ScoredRemedy], search: RemedySearch, has_holdout: bool
) -> Option | None:
    """Return the first remedy, in the order of preference, that clearly beats the judge as it is.

    Those that reach the next bar come cheapest first, and then the rest, best first. A test set
    only confirms the first. Going on to the next would let it choose.
    """
    today, options = _merit(search.today, search), search.report.options
    bar = options.ship_at if today < options.ship_at else options.unsupervised_at
    better = sorted((each for each in trials if each.merit > today), key=lambda each: -each.merit)
    preferred = [each for each in better if each.merit >= bar]
    if all(each.option.remedy.usd_per_1000 is not None for each in preferred):
        preferred.sort(key=lambda each: each.option.remedy.usd_per_1000 or 0)
    else:
        preferred.sort(key=lambda each: each.option.remedy.calls)
    preferred += [each for each in better if each.merit < bar]
    for trial in preferred[:1] if has_holdout else preferred:
        if _clearly_helps(trial.verdicts, search):
            return trial.option
    return None


def _clearly_helps(verdicts: Codes, search: RemedySearch) -> bool:
    """Return whether the whole interval of the gain in kappa lies above 0.

    Rulings on contested cases are left out, since they are no fair sample of the judge's work.
    """
    ruled, today = search.ruled, search.today
    paired = search.scoring & (today != NONE) & ~ruled.contested
    if ruled.count_cases(paired) < search.report.options.min_labels:
        return False
    truths, old = search.truths[paired], today[paired]
    new = ruled.as_wrong(verdicts[paired], truths)
    before, after = _kappa(truths, old), _kappa(truths, new)
    if before is None or after is None or after <= before:
        return False
    sample = _sample(search, paired, truths, old, new)
    low, _ = kappa_intervals.label_difference_interval(sample, after - before, FEWER_DRAWS)
    return low > 0


def _sample(search: RemedySearch, among: Mask, *columns: Codes) -> KappaSample:
    """Count the independent cases of some targets by what they hold in these columns."""
    rows = zip(*(column.tolist() for column in columns), strict=True)
    labels = search.ruled.labels if search.series.pass_rule.by_label else None
    return KappaSample.of(zip(search.ruled.cases[among].tolist(), rows, strict=True), labels)


def _kappa(truths: Codes, verdicts: Codes) -> float | None:
    kappa = agreement.kappa_of_pairs(Counter(zip(truths.tolist(), verdicts.tolist(), strict=True)))
    return None if kappa is None else float(kappa)
