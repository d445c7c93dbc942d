"""Which cases a judge is sure enough of to decide alone, and which need a person."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from evalarc_report.formatting import counted, percent, value_text
from evalarc_report.grid.confidence import confidence_at, escalations, has_confidence, is_sure
from evalarc_report.grid.verdicts import NOT_APPLICABLE, Verdict
from evalarc_report.model.base import Notice, grouped
from evalarc_report.model.blocks import IN_TEXT, Block, Link, Paragraph, Template
from evalarc_report.model.grid import Grid, Series
from evalarc_report.model.options import Options
from evalarc_report.model.report import Report
from evalarc_report.model.section import Offer
from evalarc_report.sections.calibration.types import (
    NEEDS_A_PERSON,
    RANK,
    WRONG,
    Alone,
    Calibration,
    DecideAlone,
    JudgeScore,
    Scored,
)
from evalarc_report.stats import selective

_MOST_SHOWN = 6
_MOST_POINTS = 60


def added(calibration: Calibration, report: Report, verdicts: Sequence[Verdict]) -> Calibration:
    """Return the calibration with `decide_alone` for each judge that has a confidence.

    Only rulings outside the test set choose the cut, and none is chosen on doubted evidence.
    """
    grid, options = report.judgments, report.options
    passed_on = escalations(grid, options)
    wanted = {series for series in grid.series if has_confidence(series)} - passed_on.keys()
    deciders = {i: each.decided_by for i, each in enumerate(verdicts) if each.decided_by}
    if not wanted:
        return replace(calibration, decided_by=deciders)
    scored = grouped(calibration.scored, lambda each: (each.judge, each.unit.evaluator))
    unscored = {each.target for each in (*calibration.held_out, *calibration.tied)}
    found, judges = {}, dict(calibration.judges)
    for series, targets in grid.targets_by_series().items():
        if series in wanted and (own := scored.get((series.judge, series.evaluator))):
            judged = [index for index in targets if verdicts[index].vote != NOT_APPLICABLE]
            ruled = unscored.union(each.target for each in own)
            sample = _random_sample(own, is_everything=ruled.issuperset(judged))
            found[series] = _alone(series, sample, judged, verdicts, report, calibration)
            judges[series.judge] = _with(judges[series.judge], series, found[series].figures)
    return replace(calibration, judges=judges, alone=found, decided_by=deciders)


def _random_sample(scored: Sequence[Scored], is_everything: bool) -> list[Scored]:
    """Take one target of each independent case that was drawn at random.

    Where every target has a ruling, nothing was left out by choice, so all of them serve.
    """
    drawn = scored
    if not is_everything or any(each.truth.contested for each in scored):
        drawn = [each for each in scored if each.truth.random]
    by_case = grouped(drawn, lambda each: each.independent_case)
    return [own[0] if len(own) == 1 else min(own, key=_lot) for own in by_case.values()]


def _lot(each: Scored) -> int:
    """Draw a lot from a target's ids, so that the first span of a case is not favoured."""
    return zlib.crc32(ascii(tuple(each.unit)).encode())


def _alone(
    series: Series,
    sample: Sequence[Scored],
    targets: Sequence[int],
    verdicts: Sequence[Verdict],
    report: Report,
    calibration: Calibration,
) -> Alone:
    def confidence_of(target: int) -> float | None:
        return confidence_at(report.judgments, series, verdicts[target].cell)

    cases = []
    for each in sample:
        if each.target is not None and (confidence := confidence_of(each.target)) is not None:
            cases.append((confidence, each.cell in WRONG))
    max_error, cuts = report.options.max_error, selective.cuts_of(cases)
    cut = selective.last_passing(cuts, max_error)
    if cut is None or calibration.is_doubted(series.judge, series.evaluator):
        return Alone(DecideAlone(max_error=max_error), cuts, len(targets))
    unsure = [index for index in targets if not is_sure(confidence_of(index), cut.confidence)]
    figures = DecideAlone(
        max_error=max_error,
        confidence_at_least=cut.confidence,
        ruled=cut.cases,
        errors=cut.errors,
        share=(len(targets) - len(unsure)) / len(targets),
    )
    return Alone(figures, cuts, len(targets), unsure)


def _with(judge: JudgeScore, series: Series, figures: DecideAlone) -> JudgeScore:
    """Add the figures to one evaluator's score, and to the judge's own if it has no other."""
    scores = dict(judge.by_evaluator)
    scores[series.evaluator] = scores[series.evaluator].model_copy(update={"decide_alone": figures})
    whole = figures if len(scores) == 1 else None
    return judge.model_copy(update={"by_evaluator": scores, "decide_alone": whole})


def escalation_notices(calibration: Calibration, grid: Grid) -> Iterator[Notice]:
    """Say whose verdicts `--escalate` replaced, since their kappa is then that of two judges."""
    deciders = calibration.decided_by
    pairs = grouped(deciders, lambda index: (grid.targets[index].series.judge, deciders[index]))
    for (judge, dearer), targets in pairs.items():
        message = (
            f"Under --escalate, {dearer} decided {counted(len(targets), 'target')} on which "
            f"{judge} was unsure. The kappa shown for {judge} is that of the two together. Its "
            "cost and its repeatability are still its own."
        )
        yield Notice(code="escalated", message=message)


class Plot(NamedTuple):
    """What templates/alone.html.j2 shows of one judge on one evaluator."""

    sentence: str
    points: Sequence[tuple[float, float]]
    """The share of the ruled cases that a cut decides, and the share of those that are wrong."""
    chosen: tuple[float, float] | None
    top: float
    """The error rate at the top of the plot."""
    link: Link
    unsure: int


def blocks(calibration: Calibration, report: Report) -> Iterator[Block]:
    """Yield what each judge can decide alone, those that decide the most first."""
    worth = [s for s, own in calibration.alone.items() if _is_news(s, own, calibration)]
    order = calibration.best_first()
    worth.sort(key=lambda series: order.index(series.judge))
    worth.sort(key=lambda series: -(calibration.alone[series].figures.share or 0))
    plots = [_plot(series, calibration, report.options) for series in worth[:_MOST_SHOWN]]
    if not plots:
        return
    yield Template("alone.html.j2", {"plots": plots, "left_out": len(worth) - len(plots)})
    if plots[0].chosen and report.lead != "overview":
        yield Paragraph(plots[0].sentence, IN_TEXT)


def offers(calibration: Calibration, report: Report) -> Iterator[Offer]:
    """Tell the first screen what each judge can decide alone, where that is only some cases."""
    for judge, own in grouped(calibration.alone, lambda series: series.judge).items():
        series = max(own, key=lambda each: calibration.alone[each].figures.share or 0)
        if calibration.alone[series].unsure:
            words = f"{_can_decide(series, calibration.alone[series].figures)}."
            yield Offer(words, judge, _link(series))


def _link(series: Series) -> Link:
    return Link("calibration", {**series.ids(), "filter": NEEDS_A_PERSON})


def _can_decide(series: Series, figures: DecideAlone) -> str:
    return (
        f"{series.opening_title} can decide {percent(figures.share or 0)} of cases alone and be "
        f"wrong on at most {percent(figures.max_error)} of them"
    )


def _is_news(series: Series, own: Alone, calibration: Calibration) -> bool:
    """Return whether there is a cut, or a reason to look for one."""
    if own.figures.share is not None or series.states_confidence:
        return True
    decision = calibration.judges[series.judge].by_evaluator[series.evaluator].decision
    return bool(own.cuts) and not RANK[decision]


def _plot(series: Series, calibration: Calibration, options: Options) -> Plot:
    own = calibration.alone[series]
    cuts, figures = own.cuts, own.figures
    chosen = None
    if figures.ruled and figures.errors is not None:
        chosen = figures.ruled / cuts[-1].cases, figures.errors / figures.ruled
    step = len(cuts) // _MOST_POINTS + 1
    points = [(cut.cases / cuts[-1].cases, cut.errors / cut.cases) for cut in cuts[::-step]]
    points = sorted([*points, chosen] if chosen and chosen not in points else points)
    top = min(1, max(2 * options.max_error, 1.25 * points[-1][1])) if points else 1
    sentence = _sentence(series, own, calibration)
    return Plot(sentence, points, chosen, top, _link(series), len(own.unsure))


def _sentence(series: Series, own: Alone, calibration: Calibration) -> str:
    figures, limit = own.figures, percent(own.figures.max_error)
    if figures.share is not None:
        cut = value_text(figures.confidence_at_least)
        sure = f"its confidence is at least {cut}"
        if not series.states_confidence:
            sure = f"its score is at least {cut} away from its threshold"
        return (
            f"{_can_decide(series, figures)}, with 95% certainty. Those are the cases where "
            f"{sure}. You ruled on {figures.ruled:,} such cases, and it was wrong on "
            f"{figures.errors:,}."
        )
    return (
        f"Do not let {series.title} decide alone yet: it could be wrong on more than {limit} of "
        f"even its surest cases. {_what_is_lacking(series, own, calibration)}"
    )


def _what_is_lacking(series: Series, own: Alone, calibration: Calibration) -> str:
    if calibration.is_doubted(series.judge, series.evaluator):
        return "A doubt about the evidence has to be settled first."
    if not own.cuts:
        return (
            "That takes rulings on a random sample of cases that have a numeric confidence. If "
            "yours were drawn at random, add --labels-sampled random."
        )
    ruled = own.cuts[-1].cases
    sample = counted(ruled, "random ruling")
    if calibration.has_holdout:
        sample += " outside the test set"
    needed = selective.cases_needed(own.cuts, own.figures.max_error)
    if needed is None or needed <= ruled:
        return f"In your {sample}, even its surest verdicts are too few or too often wrong."
    more = counted(-(-(needed - ruled) // 10) * 10, "more case")
    if needed > own.judged:
        return f"You have {sample}. It would take about {more}, and not that many were judged."
    return f"You have {sample}. At the present rates, ruling on about {more} at random should do."
