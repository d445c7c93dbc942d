"""Does the judge ship? The answer in a sentence."""

from collections.abc import Collection, Iterator

from evalarc_report.formatting import clipped, counted, decimal, listed, value_text
from evalarc_report.model.blocks import Tone
from evalarc_report.model.options import Options
from evalarc_report.model.report import Report
from evalarc_report.model.section import Finding
from evalarc_report.sections.calibration import wording
from evalarc_report.sections.calibration.gates import judges_behind
from evalarc_report.sections.calibration.types import PANEL, RANK, Calibration, Change, JudgeScore

_MOST_NAMED = 3


def finding(calibration: Calibration, report: Report) -> Finding:
    """Does the judge ship, and why?"""
    options = report.options
    if len(calibration.deciding) == 1:
        (name,) = calibration.deciding
        tone = wording.TONES[calibration.judges[name].decision]
        headline, notes = _headline(calibration, name, report), _of_one(calibration, name, report)
        undetermined = calibration.judges[name].decision == "undetermined"
        unsettled = undetermined or wording.doubt_about(calibration, name) is not None
    else:
        tone, headline = _tally(calibration, report)
        notes, unsettled = _of_several(calibration, report), False
    common = [*wording.annotator_notes(calibration, options), *_limits(calibration)]
    return Finding(tone, headline, [*notes, *common], judges_behind(calibration), unsettled)


def _headline(calibration: Calibration, name: str, report: Report) -> str:
    """One judge's decision, by the rule of `--require`, and what the judge does."""
    judge, options = calibration.judges[name], report.options
    who = "The panel" if judge.verdict == PANEL else "The judge"
    if doubt := wording.doubt_about(calibration, name):
        return f"Not established. {doubt.sentence}"
    if judge.decision == "undetermined":
        return f"Undetermined: {wording.lacking(judge, options)}."
    if judge.decision == "blocked":
        where, score = wording.weakest(judge)
        does = wording.behaviour(score, wording.nouns_of(report.judgments))
        kappa = decimal(score.kappa or 0, wording.bars_of(options))
        figures = f"kappa {kappa}, below {value_text(options.ship_at)}"
        return f"{who} does not ship:{_set(judge)}{where} it {does} ({figures})."
    verb = "can run unsupervised" if judge.decision == "unsupervised" else "ships"
    return f"{who} {verb}:{_set(judge)} it {_figures(judge, report)}."


def _set(judge: JudgeScore) -> str:
    return " in the test set" if judge.dev else ""


def _figures(judge: JudgeScore, report: Report) -> str:
    does = wording.behaviour(judge, wording.nouns_of(report.judgments))
    if judge.kappa is None:
        return does
    return f"{does} ({wording.kappa_words(judge, report.options)})"


def _of_one(calibration: Calibration, name: str, report: Report) -> Iterator[str]:
    judge, options = calibration.judges[name], report.options
    if report.panel is not None and judge.verdict == PANEL:
        yield from _best_seat(calibration, report.panel.counts.seats, options)
    if RANK[judge.decision]:
        yield from wording.reservations(calibration, name, options)
    elif judge.decision == "undetermined" and judge.n:
        yield f"As the figures stand,{_set(judge)} it {_figures(judge, report)}."
    blocked = [evaluator for evaluator, s in judge.by_evaluator.items() if s.tier == "blocked"]
    if blocked and len(judge.by_evaluator) > 1:
        share = f"{len(blocked):,} of {len(judge.by_evaluator):,} evaluators"
        yield f"Kappa is below {value_text(options.ship_at)} on {share}: {listed(blocked)}."
    yield from _offsets(name, judge, report)
    if judge.dev is not None:
        yield _other_set(judge, options)
    yield from change_notes(name, judge)


def _offsets(name: str, judge: JudgeScore, report: Report) -> Iterator[str]:
    """On a rating scale, the largest mean offset."""
    offsets = {e: s.mean_offset for e, s in judge.by_evaluator.items() if s.mean_offset is not None}
    if offsets:
        evaluator = max(offsets, key=lambda evaluator: abs(offsets[evaluator]))
        own = (s for s in report.judgments.series if (s.judge, s.evaluator) == (name, evaluator))
        words = wording.offset_words(judge.by_evaluator[evaluator], next(own).pass_rule.at_most)
        where = f" on {clipped(evaluator, 60)}" if len(judge.by_evaluator) > 1 else ""
        largest = ", its largest offset" if len(offsets) > 1 else ""
        yield f"On average it rates {words}{where}{largest}."


def _other_set(judge: JudgeScore, options: Options) -> str:
    assert judge.dev is not None
    test, dev = (
        "undefined" if score.kappa is None else decimal(score.kappa, wording.bars_of(options))
        for score in (judge, judge.dev)
    )
    return (
        f"Kappa is {test} on the {judge.n:,} held out as a test set, which alone decide, "
        f"and {dev} on the other {judge.dev.n:,}, whose disagreements are listed."
    )


def _tally(calibration: Calibration, report: Report) -> tuple[Tone, str]:
    judges = {name: calibration.judges[name] for name in calibration.deciding}
    shipping = [name for name, judge in judges.items() if RANK[judge.decision]]
    blocked = [name for name, judge in judges.items() if judge.decision == "blocked"]
    undetermined = len(judges) - len(shipping) - len(blocked)
    parts = [f"{len(shipping):,} of {len(judges):,} judges ship"]
    if len(shipping) == 1:
        parts[0] += f"s ({clipped(shipping[0], 60)})"
    if blocked and (shipping or undetermined):
        parts.append(f"{len(blocked):,} {'does' if len(blocked) == 1 else 'do'} not")
    if undetermined:
        parts.append(f"{undetermined:,} {'is' if undetermined == 1 else 'are'} undetermined")
    headline = f"{'; '.join(parts)}."
    if pool := blocked or shipping:
        name = min(pool, key=lambda name: wording.weakest(judges[name])[1].kappa or 0)
        where, score = wording.weakest(judges[name])
        does = wording.behaviour(score, wording.nouns_of(report.judgments))
        headline += f" At the lowest kappa, {clipped(name, 60)} {does}{where}{_set(judges[name])}."
    return "bad" if blocked else "warn" if undetermined else "good", headline


def _of_several(calibration: Calibration, report: Report) -> Iterator[str]:
    yield from _ranking(calibration)
    judges = {name: calibration.judges[name] for name in calibration.deciding}
    undetermined = [name for name, judge in judges.items() if judge.decision == "undetermined"]
    for name in undetermined[:_MOST_NAMED]:
        yield f"{name} is undetermined. {wording.sentence_of(report, name)}"
    if rest := undetermined[_MOST_NAMED:]:
        yield f"Also undetermined: {listed(rest, _MOST_NAMED)}."
    unconfirmed = [
        name if len(judge.by_evaluator) == 1 else f"{name} on {evaluator}"
        for name, judge in judges.items()
        for evaluator, score in judge.by_evaluator.items()
        if RANK[score.confirmed_tier] < RANK[judge.decision]
    ]
    if unconfirmed:
        yield (
            f"More rulings could change the tier of {listed(unconfirmed, 4)}: "
            "the interval reaches below the bar."
        )
    if calibration.has_holdout:
        yield "The decisions rest on the test set alone. Only the other set's cases are listed."
    changed = [(name, judge) for name, judge in judges.items() if judge.baseline]
    changed.sort(key=lambda item: (item[1].baseline and item[1].baseline.difference) or 0)
    for name, judge in changed[: 2 * _MOST_NAMED]:
        yield from change_notes(name, judge)


def _ranking(calibration: Calibration) -> Iterator[str]:
    if (ranking := calibration.ranking) is None:
        return
    low, high = ranking.difference_interval
    figures = (
        f"on {counted(ranking.n, 'shared ruling')} their kappas differ by "
        f"{decimal(ranking.difference)}, interval {decimal(low)} to {decimal(high)}"
    )
    if ranking.best:
        yield f"The best judge is {ranking.best}, ahead of {ranking.second}: {figures}."
    elif low <= 0:
        yield f"The rulings do not tell {ranking.first} from {ranking.second}: {figures}."


def change_notes(name: str, judge: JudgeScore) -> Iterator[str]:
    """How the judge compares with the baseline's."""
    if (change := judge.baseline) is None:
        return
    whose = "" if change.baseline_judge == name else f"'s {change.baseline_judge}"
    start = f"{name} against the baseline{whose}"
    if change.dev is None:
        yield f"{start}: {_changed(change)}."
    else:
        yield f"{start}, in the test set: {_changed(change)}."
        yield f"In the other set: {_changed(change.dev)}."


def _changed(change: Change) -> str:
    words = f"{change.fixed:,} fixed and {change.broken:,} broken of {counted(change.n, 'target')}"
    if change.left_out:
        words += f", with {change.left_out:,} more left out"
    if change.difference is None or change.difference_interval is None:
        return words
    low, high = change.difference_interval
    sign = "+" if change.difference > 0 else ""
    words += f"; kappa changes by {sign}{decimal(change.difference)}"
    words += f", interval {decimal(low)} to {decimal(high)}"
    return f"{words}, which may be chance" if low <= 0 <= high else words


def _limits(calibration: Calibration) -> Iterator[str]:
    """What the decision leaves open."""
    if unruled := calibration.rulings.unruled_evaluators:
        yield f"The decision does not cover {listed(unruled)}, on which there are no rulings."
    straddling = [
        name
        for name in calibration.deciding
        if any(score.runs_straddle_bar for score in calibration.judges[name].by_evaluator.values())
    ]
    if straddling:
        yield f"From run to run, kappa falls on both sides of a bar for {listed(straddling)}."


def _best_seat(calibration: Calibration, names: Collection[str], options: Options) -> Iterator[str]:
    panel = calibration.judges[PANEL]
    seats = [
        (j.kappa, n) for n, j in calibration.judges.items() if n in names and j.kappa is not None
    ]
    if panel.kappa is not None and seats:
        kappa, name = max(seats)
        bars = *wording.bars_of(options), panel.kappa
        verdict = "better than" if kappa > panel.kappa else "no better than"
        yield (
            f"That is the panel as one judge. Its best seat, {name}, is {verdict} the panel: "
            f"kappa {decimal(kappa, bars)} on {counted(calibration.judges[name].n, 'ruling')}."
        )
