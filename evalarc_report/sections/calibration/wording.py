"""What a judge does and what to do about it, in plain words."""

from collections.abc import Iterator
from typing import NamedTuple

from evalarc_report.formatting import capital, clipped, counted, decimal, listed, value_text
from evalarc_report.model.blocks import Tone
from evalarc_report.model.doubt import Doubt
from evalarc_report.model.grid import Grid, Series
from evalarc_report.model.options import Options
from evalarc_report.model.report import Report
from evalarc_report.model.tier import Tier
from evalarc_report.sections.calibration.types import RANK, Calibration, JudgeScore, Score

TONES: dict[Tier, Tone] = {
    "unsupervised": "good",
    "ships": "good",
    "undetermined": "warn",
    "blocked": "bad",
}
_ENOUGH_SHARED_RULINGS = 10


class Nouns(NamedTuple):
    """The words for what is judged, such as bad and good answers."""

    bad: str
    good: str
    thing: str


def nouns_of(grid: Grid) -> Nouns:
    """Choose true and false claims where claims were judged, and else good and bad answers."""
    if grid.targets:
        first = grid.subjects[grid.targets[0].subject].texts
        if "claim" in first and "output" not in first:
            return Nouns("false", "true", "claim")
    return Nouns("bad", "good", "answer")


def bars_of(options: Options) -> tuple[float, float]:
    """Return the two bars, across which no kappa may be rounded."""
    return options.ship_at, options.unsupervised_at


def kappa_text(kappa: float | None, options: Options) -> str:
    """Write a kappa with enough places to show which side of each bar it is on."""
    if kappa is None:
        return "undefined"
    return decimal(kappa, bars_of(options))


def dollars(amount: float) -> str:
    """Write an amount to the cent, or as much finer as it takes not to show it as nothing."""
    if amount >= 0.01:
        return f"${amount:,.2f}"
    return f"${decimal(amount)}"


def on(evaluator: str, judge: JudgeScore) -> str:
    """Return ` on tone`, or nothing if that is the judge's only evaluator."""
    if len(judge.by_evaluator) < 2:
        return ""
    return f" on {clipped(evaluator, 60)}"


def blocked_on(judge: JudgeScore) -> list[str]:
    """List the evaluators on which the judge's kappa is below the bar."""
    return [name for name, score in judge.by_evaluator.items() if score.tier == "blocked"]


def unconfirmed_on(judge: JudgeScore) -> list[str]:
    """List the evaluators whose interval reaches below the bar of the judge's decision."""
    scores = judge.by_evaluator
    return [name for name in scores if RANK[scores[name].confirmed_tier] < RANK[judge.decision]]


def behaviour(score: Score, nouns: Nouns) -> str:
    """Say what a judge does: `lets through 11 of 17 bad answers and rejects 2 of 40 good ones`."""
    if score.tp is None or score.fp is None or score.fn is None or score.tn is None:
        return f"agrees with {score.agreed:,} of {counted(score.n, 'ruling')}"
    bad, good = score.fp + score.tn, score.fn + score.tp
    lets = f"lets through {score.fp:,} of {counted(bad, f'{nouns.bad} {nouns.thing}')}"
    rejects = f"rejects {score.fn:,} of {counted(good, f'{nouns.good} {nouns.thing}')}"
    if not bad:
        return rejects
    if not good:
        return lets
    if score.fn and not score.fp:
        return f"{rejects} and lets through 0 of {counted(bad, f'{nouns.bad} one')}"
    return f"{lets} and rejects {score.fn:,} of {counted(good, f'{nouns.good} one')}"


def offset_words(score: Score, series: Series) -> str | None:
    """Say how the judge's ratings differ on average: `1.3 points harsher than you`."""
    if score.mean_offset is None:
        return None
    if abs(score.mean_offset) < 0.05:
        return "neither harsher nor more lenient than you"
    points = f"{abs(score.mean_offset):.1f} points"
    if (score.mean_offset > 0) == series.pass_rule.at_most:
        return f"{points} harsher than you"
    return f"{points} more lenient than you"


def series_of(grid: Grid, judge: str, evaluator: str) -> Series | None:
    """Find one judge's series on one evaluator. A panel has none."""
    return next((s for s in grid.series if (s.judge, s.evaluator) == (judge, evaluator)), None)


def weakest(judge: JudgeScore) -> tuple[str, Score]:
    """Return the lowest blocked score with words such as ` on tone`, or else the whole judge's."""
    scores, blocked = judge.by_evaluator, blocked_on(judge)
    if len(scores) < 2 or not blocked:
        return "", judge
    name = min(blocked, key=lambda name: scores[name].kappa or 0)
    return on(name, judge), scores[name]


def doubt_about(calibration: Calibration, name: str) -> Doubt | None:
    """Return the first doubt that keeps this judge's decision open."""
    if calibration.judges[name].decision != "undetermined":
        return None
    holds = calibration.holds[name]
    stopping = (h.doubt for h in holds if h.doubt.bears_on or not RANK[h.ceiling])
    return next(stopping, None)


def lacking(judge: JudgeScore, options: Options) -> str | None:
    """Say why the figures themselves give no decision, or return None if they give one."""
    scores = judge.by_evaluator
    if not scores:
        return "no ruling applies to its targets; add some"
    open_ones = [name for name, score in scores.items() if score.allowed == "undetermined"]
    if not open_ones:
        return None
    score = scores[open_ones[0]]
    reason = score.undefined.get("tier") or worst_case(score, options.ship_at, options)
    if len(scores) > 1:
        reason = f"on {clipped(open_ones[0], 60)}, {reason}"
    if len(open_ones) > 1:
        reason += f"; likewise on {counted(len(open_ones) - 1, 'more evaluator')}"
    return reason


def annotator_notes(calibration: Calibration, options: Options) -> Iterator[str]:
    """Say how well the annotators agree, and whether the rubric is the thing to fix."""
    counts = calibration.rulings
    if counts.annotator_kappa is None:
        return
    kappa = kappa_text(counts.annotator_kappa, options)
    shared = counted(counts.annotator_kappa_n, "shared target")
    sentence = f"The annotators agree with each other at kappa {kappa} on {shared}"
    judge = calibration.judges[calibration.deciding[0]]
    if len(calibration.deciding) == 1 and judge.kappa_against_annotators is not None:
        theirs = kappa_text(judge.kappa_against_annotators, options)
        sentence += f", and the judge with each of them at {theirs}"
    sentence += "."
    if unclear := unclear_evaluators(calibration, options):
        where = f" on {listed(unclear, 3)}" if len(counts.annotators_by_evaluator) > 1 else ""
        sentence += (
            f" The annotators miss the bar of {value_text(options.ship_at)} themselves{where}, "
            "so the rubric is the thing to fix."
        )
    yield sentence


def unclear_evaluators(calibration: Calibration, options: Options) -> list[str]:
    """List the evaluators on which the annotators miss the bar, on enough targets to say so."""
    enough = min(options.min_labels, _ENOUGH_SHARED_RULINGS)
    return [
        name
        for name, own in calibration.rulings.annotators_by_evaluator.items()
        if own.n >= enough
        and own.kappa is not None
        and own.kappa < options.ship_at
        # Where nearly every ruling is the same, one slip is enough to make kappa low.
        and 10 * own.split >= own.n
    ]


def sentence_of(report: Report, name: str) -> str:
    """Say what one judge does, in a short sentence with counts."""
    calibration, options = report.calibration, report.options
    assert calibration is not None
    judge = calibration.judges[name]
    if doubt := doubt_about(calibration, name):
        return doubt.model_copy(update={"judge": None, "evaluator": None}).sentence
    if judge.decision == "undetermined":
        return capital(f"{lacking(judge, options)}.")
    where, score = weakest(judge)
    words = behaviour(score, nouns_of(report.judgments))
    if where:
        words = f"{where.strip()} it {words}"
    if score.kappa is not None:
        words += f" (kappa {kappa_text(score.kappa, options)})"
    return capital(f"{words}.")


def next_step(report: Report, name: str) -> str | None:
    """Say what to do next about one judge, or return None if it ships and that is confirmed."""
    calibration, options = report.calibration, report.options
    assert calibration is not None
    judge = calibration.judges[name]
    if doubt := doubt_about(calibration, name):
        return doubt.fix
    if judge.decision == "undetermined":
        return _to_decide(judge, options)
    if judge.decision == "blocked":
        return _to_ship(calibration, judge, report)
    return _to_confirm(judge)


def _to_decide(judge: JudgeScore, options: Options) -> str:
    if any("tier" in score.undefined for score in judge.by_evaluator.values()) or not judge.missing:
        return capital(f"{lacking(judge, options)}. Use Rule on cases in the page.")
    return f"Judge the {counted(judge.missing, 'ruled target')} that it did not assess again."


def rubric_first(calibration: Calibration, judge: JudgeScore, options: Options) -> list[str]:
    """List the evaluators that block the judge, and on which the annotators miss the bar too."""
    blocked = blocked_on(judge)
    return [name for name in unclear_evaluators(calibration, options) if name in blocked]


def _to_ship(calibration: Calibration, judge: JudgeScore, report: Report) -> str:
    if unclear := rubric_first(calibration, judge, report.options):
        where = f" on {listed(unclear, 2)}" if len(judge.by_evaluator) > 1 else ""
        return (
            f"Fix the rubric first: the annotators miss the bar themselves{where}. Read where they "
            "differ, and write down how to rule there."
        )
    where, score = weakest(judge)
    score, nouns = score.dev or score, nouns_of(report.judgments)
    if score.n == score.agreed:
        return "Rule on more cases outside the test set, to see where it goes wrong."
    if score.fp is None or score.fn is None:
        cases = f"{counted(score.n - score.agreed, 'case')} where it gives another label"
    elif score.fp >= score.fn:
        cases = f"{counted(score.fp, f'{nouns.bad} {nouns.thing}')} that it lets through"
    else:
        cases = f"{counted(score.fn, f'{nouns.good} {nouns.thing}')} that it rejects"
    return f"Read the {cases}{where}, and say in the prompt how to judge such cases."


def _to_confirm(judge: JudgeScore) -> str | None:
    if not (unconfirmed := unconfirmed_on(judge)):
        return None
    score, more = judge.by_evaluator[unconfirmed[0]], "more cases"
    if score.rulings_to_confirm and score.tier == judge.decision:
        more = f"about {counted(score.rulings_to_confirm, 'more case')}"
    return f"To confirm its tier{on(unconfirmed[0], judge)}, rule on {more} drawn at random."


def worst_case(score: Score, bar: float, options: Options) -> str:
    """Say that the targets with no verdict could put kappa below the bar."""
    worst = kappa_text(score.kappa_worst_case or 0, options)
    return (
        f"counting the {score.missing:,} not assessed as wrong leaves a kappa of {worst}, "
        f"below {value_text(bar)}"
    )
