"""What a judge does and what to do about it, in plain words."""

import math
import shlex
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from evalarc_report.evidence.leaks import not_blind_caveat
from evalarc_report.formatting import (
    capital,
    clipped,
    counted,
    decimal,
    interval_text,
    listed,
    value_text,
)
from evalarc_report.model.blocks import ChartRow, Column, IntervalChart, Tone
from evalarc_report.model.grid import Grid, Series
from evalarc_report.model.naming import judge_name
from evalarc_report.model.options import Options
from evalarc_report.model.report import Report
from evalarc_report.model.tier import TIER_WORDS, Shortfall, ShortfallCode, Tier, shortfalls
from evalarc_report.sections.calibration.kappas import bar_of, tier_of
from evalarc_report.sections.calibration.types import (
    PANEL,
    RANK,
    Calibration,
    JudgeScore,
    Score,
    Supply,
)

_TONES: dict[Tier, Tone] = {"undetermined": "warn", "blocked": "bad"}
_TIER_VERBS: dict[Tier, str] = {"ships": "ship", "unsupervised": "run unsupervised"}
_ENOUGH_SHARED_RULINGS = 10
_RULE_IN_THE_PAGE = "Use Rule on cases in the page."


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


def kappa_chart(
    label: str, columns: Sequence[str | Column], rows: Sequence[ChartRow], options: Options
) -> IntervalChart:
    """Draw kappas against the two bars, on an axis that reaches below 0 only if one does."""
    ends = [(row.estimate.interval or [row.estimate.value or 0])[0] for row in rows]
    axis, bars = (math.floor(min(0, *ends) * 5) / 5, 1), bars_of(options)
    ticks = {mark: value_text(mark) for mark in (0, *bars, 1)}
    return IntervalChart(label, columns, rows, axis, ticks, bars)


def on(evaluator: str, judge: JudgeScore) -> str:
    """Return ` on tone`, or nothing if that is the judge's only evaluator."""
    if len(judge.by_evaluator) < 2:
        return ""
    return f" on {clipped(evaluator, 60)}"


def blocked_on(judge: JudgeScore) -> list[str]:
    """List the evaluators on which the judge's kappa is below the bar."""
    return [name for name, score in judge.by_evaluator.items() if score.tier == "blocked"]


def is_confirmed(score: Score) -> bool:
    """Return whether the interval confirms that a judge ships, or that it does not.

    It takes every evaluator to confirm a yes, and one to confirm a no.
    """
    parts = _parts(score)
    if score.decision == "blocked":
        return any(each.blocked_confirmed for each in parts)
    return RANK[score.decision] > 0 and all(RANK[each.confirmed_tier] for each in parts)


def badge(score: Score) -> tuple[str, Tone]:
    """Name a decision in a few words, with its colour. What is not confirmed is amber."""
    if score.decision != "undetermined" and not is_confirmed(score):
        likely: Tier = "ships" if RANK[score.decision] else "blocked"
        return f"Probably {TIER_WORDS[likely].lower()}", "warn"
    if score.decision == "unsupervised" and not can_run_alone(score):
        return "Ships, probably unsupervised", "good"
    return TIER_WORDS[score.decision], _TONES.get(score.decision, "good")


def can_run_alone(score: Score) -> bool:
    """Return whether the interval confirms the higher bar too, on every evaluator."""
    return all(each.decision == each.confirmed_tier == "unsupervised" for each in _parts(score))


def _parts(score: Score) -> list[Score]:
    if isinstance(score, JudgeScore):
        return list(score.by_evaluator.values())
    return [score]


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
    """Return words such as ` on tone`, and the score that makes the answer a no or a "probably".

    If no one evaluator does, that is the whole judge's score.
    """
    scores = judge.by_evaluator
    names = [name for name in scores if scores[name].blocked_confirmed] or blocked_on(judge)
    if RANK[judge.decision]:
        names = [name for name in scores if not RANK[scores[name].confirmed_tier]]
    if len(scores) < 2 or not names:
        return "", judge
    name = min(names, key=lambda name: scores[name].kappa or 0)
    return on(name, judge), scores[name]


class Explanation(NamedTuple):
    """What keeps a judge from a confirmed tier, and what to do about it."""

    code: ShortfallCode | Literal["doubt"]
    why: str
    """A clause in lower case, which names the evaluator if the judge has several."""
    fix: str


def explain(
    report: Report, name: str, tier: Tier = "ships", evaluator: str | None = None
) -> Explanation | None:
    """Explain a judge's decision, or that on one evaluator; None if the tier is confirmed.

    A kappa below the bar comes first, since no doubt could lift it. Then comes any doubt.
    """
    calibration, options = report.calibration, report.options
    assert calibration is not None
    judge = calibration.judges[name]
    scores = {e: score for e, score in judge.by_evaluator.items() if evaluator in (None, e)}

    def located(where: str | None, why: str) -> str:
        if where is None or len(scores) < 2:
            return why
        return f"on {clipped(where, 60)}, {why}"

    found = shortfalls(scores, tier, bar_of(tier, options))
    if not found or found[0].code != "below":
        for doubt, ceiling in calibration.holds[name]:
            applies = evaluator is None or doubt.evaluator in (None, evaluator)
            if applies and RANK[ceiling] < RANK[tier]:
                return Explanation("doubt", located(doubt.evaluator, doubt.found), doubt.fix)
    if not scores:
        return Explanation("undetermined", "no ruling applies to its targets", _RULE_IN_THE_PAGE)
    if not found:
        return None
    first, *others = found
    why = located(first.evaluator, first.why)
    if alike := [each.evaluator for each in others if each.code == first.code]:
        why += f"; likewise on {counted(len(alike), 'more evaluator')}"
    where = on(first.evaluator, judge) if evaluator is None else ""
    return Explanation(first.code, why, _fix(first, name, where, tier, report))


def _fix(found: Shortfall, name: str, where: str, tier: Tier, report: Report) -> str:
    calibration, options = report.calibration, report.options
    assert calibration is not None
    score = calibration.judges[name].by_evaluator[found.evaluator]
    if found.code == "undetermined":
        return capital(f"{where.strip()}, {found.why}. {_RULE_IN_THE_PAGE}".removeprefix(", "))
    if found.code == "unassessed":
        return f"Run the judge again on the {counted(score.missing, 'ruled case')} that it missed."
    if found.code == "below":
        if found.evaluator in unclear_evaluators(calibration, options):
            return (
                f"Fix the rubric first: the annotators miss the bar themselves{where}. Read where "
                "they differ, and write down how to rule there."
            )
        improvements = report.result("improvements")
        if best := improvements and improvements.best_for(name, found.evaluator):
            return (
                f"To raise kappa{where} to {kappa_text(best.kappa, options)}, "
                f"{best.remedy.action}: add {shlex.join(best.remedy.flags)}."
            )
        return _read_mistakes(score.dev or score, where, nouns_of(report.judgments))
    return to_confirm(f"the judge{where}", score, tier, report)


def to_confirm(who: str, score: Score, tier: Tier, report: Report) -> str:
    """Say how many more rulings would confirm this tier."""
    assert report.calibration is not None
    claim = f"that {who} can {_TIER_VERBS[tier]}"
    more = score.rulings_to_confirm if score.tier == tier else score.rulings_to_confirm_ships
    if more is None:
        return f"Kappa is too close to the bar for more rulings to confirm {claim}."
    supply = Supply(score.unruled, report.calibration.has_holdout, report.options.holdout)
    return (
        f"To confirm {claim}, draw cases at random and add about {supply.words(more)}"
        f"{supply.shortage(more)}."
    )


def _read_mistakes(score: Score, where: str, nouns: Nouns) -> str:
    if score.n == score.agreed:
        return "Rule on more cases outside the test set, to see where it goes wrong."
    if score.fp is None or score.fn is None:
        cases = f"{counted(score.n - score.agreed, 'case')} where it gives another label"
    elif score.fp >= score.fn:
        cases = f"{counted(score.fp, f'{nouns.bad} {nouns.thing}')} that it lets through"
    else:
        cases = f"{counted(score.fn, f'{nouns.good} {nouns.thing}')} that it rejects"
    return f"Read the {cases}{where}, and say in the prompt how to judge such cases."


def kappa_words(score: Score, options: Options) -> str:
    """Write ` (kappa 0.70, 95% interval 0.45 to 0.87)`, or nothing where there is no kappa."""
    if score.kappa is None or score.kappa_interval is None:
        return ""
    ends = interval_text(score.kappa_interval, bars_of(options))
    words = f"kappa {kappa_text(score.kappa, options)}, 95% interval {ends}"
    if score.not_blind:
        words += "; the rulings were not blind"
    return f" ({words})"


def caveats(report: Report, name: str, up_to: Tier = "unsupervised") -> Iterator[str]:
    """Say what else a reader of this judge's decision must know, about tiers up to this one."""
    calibration, options = report.calibration, report.options
    assert calibration is not None
    judge = calibration.judges[name]
    if judge.not_blind:
        yield not_blind_caveat(judge.not_blind, judge.n)
    for evaluator, score in judge.by_evaluator.items():
        if score.runs_straddle_bar:
            by_run = [tier_of(k, options) for k in score.kappa_by_run.values() if k is not None]
            best = max(by_run, key=RANK.__getitem__) if "blocked" not in by_run else "ships"
            if RANK[best] > RANK[up_to]:
                continue
            reaching = sum(RANK[each] >= RANK[best] for each in by_run)
            does = _TIER_VERBS[best]
            yield (
                f"{subject(name, judge)} would {does}{on(evaluator, judge)} on {reaching:,} of its "
                f"{len(by_run):,} runs, and not on the other {len(by_run) - reaching:,}."
            )
            break


def flattered(calibration: Calibration, name: str) -> Iterator[str]:
    """Say that being picked as the best flatters a judge that ships, unless luck is ruled out.

    It is ruled out if the judge is clearly ahead, and does not matter if all are sure to ship.
    """
    ranking, judges = calibration.ranking, [calibration.judges[n] for n in calibration.deciding]
    if ranking is None or name != ranking.first or ranking.difference_interval[0] > 0:
        return
    all_ship = all(RANK[judge.decision] and is_confirmed(judge) for judge in judges)
    if RANK[calibration.judges[name].decision] and not all_ship:
        yield (
            f"{clipped(name, 60)} was picked as the best of {len(judges):,} judges on the same "
            "labels that measure it, so it may agree with you less than it seems to. To check, "
            "label new cases and audit it on those alone."
        )


def subject(name: str, judge: JudgeScore) -> str:
    """Name a judge at the start of a sentence."""
    if judge.verdict == PANEL:
        return "The panel"
    return clipped(judge_name(name, opening=True), 60)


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
    """Say what one judge does, in a short sentence with counts, or why that is not known."""
    calibration = report.calibration
    assert calibration is not None
    judge, found = calibration.judges[name], explain(report, name)
    if judge.decision == "undetermined" and found:
        return capital(f"{found.why}.")
    where, score = weakest(judge)
    words = behaviour(score, nouns_of(report.judgments))
    if where:
        words = f"{where.strip()} it {words}"
    return capital(f"{words}{kappa_words(score, report.options)}.")


def next_step(report: Report, name: str) -> str | None:
    """Say what to do next about one judge, or return None if it ships and that is confirmed."""
    found = explain(report, name)
    return found.fix if found else None
