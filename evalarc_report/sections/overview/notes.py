"""The lines under the Overview's headline: the true pass rate, caveats, and others' offers."""

from collections.abc import Iterator

from evalarc_report.formatting import clipped, counted, listed, percent
from evalarc_report.model.blocks import Link
from evalarc_report.model.doubt import standing
from evalarc_report.model.report import Report
from evalarc_report.model.section import Offer
from evalarc_report.sections.calibration import wording
from evalarc_report.sections.calibration.types import CorrectedRate
from evalarc_report.sections.overview.headline import name_of
from evalarc_report.sections.overview.types import Answers, NextStep, Note
from evalarc_report.sections.presenting import joined
from evalarc_report.sections.slices import wording as slices_wording
from evalarc_report.sections.stability.types import Stability

_MOST_RATES = 3


def lines(judge: str, own: Answers, step: NextStep, report: Report) -> Iterator[Note]:
    """Yield the lines about the best judge, less an offer that is already the next step."""
    # Several agents have no one pass rate, and their own section gives each.
    if len(report.judgments.agents) < 2 and (rate := _pass_rate(judge, own, report)):
        yield Note(rate)
    if report.calibration:
        yield from map(Note, wording.flattered(report.calibration, judge))
    yield from caveats(judge, report)
    for offer in offers(judge, report):
        if not offer.bias and offer.words != step.advice:
            yield Note(offer.words, offer.link, offer.command)


def offers(judge: str, report: Report) -> list[Offer]:
    """Collect what the other sections have to say about this judge, or about no judge."""
    shown = [part for part in report.parts.values() if part.shown]
    offered = (offer for part in shown for offer in part.section.offers(part.result, report))
    return [offer for offer in offered if offer.judge in (None, judge)]


def _pass_rate(judge: str, own: Answers, report: Report) -> str:
    """Give the true pass rate, or else the judge's own with what would correct it."""
    calibration = report.calibration
    score = calibration.judges.get(judge) if calibration else None
    by_evaluator = score.by_evaluator if score else {}
    rates = {name: rate for name, s in by_evaluator.items() if (rate := s.corrected_pass_rate)}
    if not rates:
        return _uncorrected(judge, report)
    evaluators = {series.evaluator for series in report.judgments.series if series.judge == judge}
    labels = f"your {counted(sum(rate.rulings for rate in rates.values()), 'label')}"
    if calibration and calibration.has_holdout:
        labels += " in the test set"
    if len(evaluators) == 1:
        (rate,) = rates.values()
        judged = _rough(rate.judge_passed / rate.judged)
        words = (
            f"{_subject(judge, report)} passes {judged} of answers. "
            f"Corrected by {labels}, the true pass rate is about {_estimate(rate)}."
        )
    else:
        words = f"Corrected by {labels}, the true pass rate is about {_by_evaluator(rates)}."
    queues = {r.queue or report.options.labels_sampled for r in report.supplements.rulings or ()}
    if queues != {"random"}:
        words += " Only the labels on cases drawn at random count here."
    if standing(report.doubts, "accurate", [judge]):
        words += " The doubts about the evidence apply to this figure too."
    elif own["accurate"].answer == "no":
        words += " You can use that figure even though the judge does not ship."
    return words


def _subject(judge: str, report: Report) -> str:
    several = any(series.judge != judge for series in report.judgments.series)
    return name_of(judge) if several else "The judge"


def _rough(share: float) -> str:
    """Write a share to the nearest percent, unless that would round it to none or all."""
    return f"{share:.0%}" if 0.01 <= share <= 0.99 else percent(share)


def _estimate(rate: CorrectedRate, where: str = "") -> str:
    low, high = map(_rough, rate.interval)
    return f"{_rough(rate.pass_rate)}{where} ({low} to {high})"


def _by_evaluator(rates: dict[str, CorrectedRate]) -> str:
    """List the lowest few rates."""
    lowest = sorted(rates, key=lambda name: rates[name].pass_rate)[:_MOST_RATES]
    words = joined([_estimate(rates[name], f" on {clipped(name, 30)}") for name in lowest])
    if more := len(rates) - len(lowest):
        words += f", and no lower on {more:,} more"
    return words


def _uncorrected(judge: str, report: Report) -> str:
    stability: Stability = report.parts["stability"].result
    own = [summary for series, summary in stability.by_series.items() if series.judge == judge]
    sentences = []
    if len(own) == 1 and own[0].passed_judgments is not None and own[0].assessed_judgments:
        passed, given = own[0].passed_judgments, own[0].assessed_judgments
        sentences.append(
            f"{_subject(judge, report)} gave a pass in {passed:,} of its "
            f"{counted(given, 'verdict')} ({_rough(passed / given)})."
        )
    calibration = report.calibration
    scored = [*calibration.scored, *calibration.held_out] if calibration else []
    ruled = [each for each in scored if each.judge == judge and each.accepted is not None]
    if ruled and not any(each.truth.random for each in ruled):
        sentences.append(
            "If you picked the cases to label at random, add --labels-sampled random to get the "
            "true pass rate."
        )
    return " ".join(sentences)


def caveats(judge: str, report: Report) -> Iterator[Note]:
    """Yield what the other tabs would add to this judge's four answers, the weightiest first."""
    yield from unclear_rubric(judge, report)
    yield from _close_second(judge, report)
    for offer in offers(judge, report):
        if offer.bias:
            yield Note(offer.words, offer.link, is_caveat=True, bias=offer.bias)
    yield from _weak_slice(judge, report)
    if report.calibration is not None and judge in report.calibration.judges:
        yield from (Note(each, is_caveat=True) for each in wording.caveats(report, judge, "ships"))


def unclear_rubric(judge: str, report: Report) -> Iterator[Note]:
    """Yield a caveat if the annotators disagree on an evaluator that this judge was scored on."""
    calibration = report.calibration
    if calibration is None or judge not in calibration.judges:
        return
    own = calibration.judges[judge].by_evaluator
    unclear = [
        name for name in wording.unclear_evaluators(calibration, report.options) if name in own
    ]
    if not unclear:
        return
    several = len(calibration.rulings.annotators_by_evaluator) > 1
    where = f" on {listed(unclear, 3)}" if several else ""
    yield Note(
        f"The people who labelled the cases do not agree with each other well enough{where}, so "
        "the rubric is unclear.",
        Link("calibration", {"judge": judge, "filter": "annotators_differ"}),
        advice="Fix the rubric: read the cases on which people differ, and write down how to "
        "label them.",
        is_caveat=True,
    )


def _close_second(judge: str, report: Report) -> Iterator[Note]:
    """Yield a caveat if the labels cannot tell this judge from another that does not ship."""
    calibration = report.calibration
    ranking = calibration.ranking if calibration else None
    if calibration is None or ranking is None or judge not in (ranking.first, ranking.second):
        return
    other = ranking.second if judge == ranking.first else ranking.first
    also_ships = calibration.judges[other].tier in ("ships", "unsupervised")
    if ranking.difference_interval[0] > 0 or also_ships:
        return
    yield Note(
        f"Your labels do not show that {name_of(judge)} is better than {name_of(other)}. On the "
        f"{counted(ranking.n, 'labelled answer')} that both judged, the gap could be chance.",
        Link("calibration"),
        is_caveat=True,
    )


def _weak_slice(judge: str, report: Report) -> Iterator[Note]:
    """Yield the judge's slice that stands out most. Wrong verdicts weigh more than flips."""
    slices = report.result("slices")
    own = [each for each in slices.standouts if each.slice.series.judge == judge] if slices else []
    if not own:
        return
    standout = min(own, key=lambda each: each.measure == "flip")
    words = slices_wording.sentence(standout)
    if standout.measure != "flip" and report.calibration and report.calibration.has_holdout:
        words += " That counts the cases outside the test set."
    weak = standout.slice
    advice = (
        f"Read the cases where {weak.field} is {clipped(weak.value, 60)}, and say in the prompt "
        "how to judge them."
    )
    link = slices_wording.link(weak, standout.measure)
    bias = f"does clearly worse {slices_wording.where_words(weak)}"
    yield Note(words, link, advice=advice, is_caveat=True, bias=bias)
