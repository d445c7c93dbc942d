"""Does the judge ship? The answer in a sentence."""

from collections.abc import Collection, Iterator

from evalarc_report.formatting import clipped, counted, decimal, listed, value_text
from evalarc_report.model.blocks import Tone
from evalarc_report.model.options import Options
from evalarc_report.model.report import Report
from evalarc_report.model.section import Finding
from evalarc_report.sections.calibration import wording
from evalarc_report.sections.calibration.kappas import bar_of
from evalarc_report.sections.calibration.types import (
    PANEL,
    RANK,
    Calibration,
    JudgeScore,
    KappaChange,
)
from evalarc_report.sections.calibration.wording import kappa_text, on

_MOST_NAMED = 3


def finding(calibration: Calibration, report: Report) -> Finding:
    """Say whether the judges ship, and why."""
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
    return Finding(tone, headline, [*notes, *common], calibration.judges_behind, unsettled)


def _headline(calibration: Calibration, name: str, report: Report) -> str:
    """State one judge's decision, by the rule of `--require`, and what the judge does."""
    judge, options = calibration.judges[name], report.options
    if doubt := wording.doubt_about(calibration, name):
        return f"Not established. {doubt.sentence}"
    if judge.decision == "undetermined":
        return f"Undetermined: {wording.lacking(judge, options)}."
    who = "The panel" if judge.verdict == PANEL else "The judge"
    if judge.decision == "blocked":
        where, score = wording.weakest(judge)
        does = wording.behaviour(score, wording.nouns_of(report.judgments))
        figures = f"kappa {kappa_text(score.kappa, options)}, below {value_text(options.ship_at)}"
        return f"{who} does not ship:{_set(judge)}{where} it {does} ({figures})."
    if judge.decision == "unsupervised":
        return f"{who} can run unsupervised:{_set(judge)} it {_figures(judge, report)}."
    return f"{who} ships:{_set(judge)} it {_figures(judge, report)}."


def _set(judge: JudgeScore) -> str:
    return " in the test set" if judge.dev else ""


def _figures(judge: JudgeScore, report: Report) -> str:
    does = wording.behaviour(judge, wording.nouns_of(report.judgments))
    if judge.kappa is None or judge.kappa_interval is None:
        return does
    kappa, low, high = (kappa_text(x, report.options) for x in (judge.kappa, *judge.kappa_interval))
    return f"{does} (kappa {kappa}, interval {low} to {high})"


def _of_one(calibration: Calibration, name: str, report: Report) -> Iterator[str]:
    judge, options = calibration.judges[name], report.options
    if report.panel is not None and judge.verdict == PANEL:
        yield from _best_seat(calibration, report.panel.counts.seats, options)
    if RANK[judge.decision]:
        if judge.decision == "ships" and judge.tier == "unsupervised":
            yield f"It still needs supervision: {_why_supervised(calibration, name, options)}."
        yield _how_firm(judge, options)
    elif judge.decision == "undetermined" and judge.n:
        yield f"As the figures stand,{_set(judge)} it {_figures(judge, report)}."
    blocked = wording.blocked_on(judge)
    if blocked and len(judge.by_evaluator) > 1:
        share = f"{len(blocked):,} of {len(judge.by_evaluator):,} evaluators"
        yield f"Kappa is below {value_text(options.ship_at)} on {share}: {listed(blocked)}."
    yield from _offsets(name, judge, report)
    if judge.dev is not None:
        test, dev = kappa_text(judge.kappa, options), kappa_text(judge.dev.kappa, options)
        yield (
            f"Kappa is {test} on the {judge.n:,} held out as a test set, which alone decide, "
            f"and {dev} on the other {judge.dev.n:,}, whose disagreements are listed."
        )
    yield from _change_notes(name, judge)


def _why_supervised(calibration: Calibration, name: str, options: Options) -> str:
    """Say why a judge whose pooled kappa reaches the higher bar is held to the lower tier."""
    scores, bar = calibration.judges[name].by_evaluator, options.unsupervised_at
    evaluator, score = next((n, s) for n, s in scores.items() if s.decision == "ships")
    if score.tier == "ships":
        reason = f"kappa is {kappa_text(score.kappa, options)}, below {value_text(bar)}"
    elif score.allowed == "ships":
        reason = wording.worst_case(score, bar, options)
    else:
        holds = calibration.holds[name]
        reason = next(h.doubt.found for h in holds if h.doubt.evaluator == evaluator)
    if len(scores) > 1:
        return f"on {clipped(evaluator, 60)}, {reason}"
    return reason


def _how_firm(judge: JudgeScore, options: Options) -> str:
    """Say whether more rulings could change the tier of a judge that ships."""
    bar = value_text(bar_of(judge.decision, options))
    ends = {n: s.kappa_interval[0] for n, s in judge.by_evaluator.items() if s.kappa_interval}
    unconfirmed = sorted(wording.unconfirmed_on(judge), key=ends.__getitem__)
    if not unconfirmed:
        where = " on every evaluator" if len(judge.by_evaluator) > 1 else ""
        return f"That is confirmed: the whole interval is at or above {bar}{where}."
    lowest, *others = unconfirmed
    sentence = (
        f"More rulings could change that:{on(lowest, judge)} the interval reaches down to "
        f"{kappa_text(ends[lowest], options)}, below {bar}"
    )
    if others:
        sentence += f", and it is below that on {listed(others, 2)} too"
    return f"{sentence}."


def _offsets(name: str, judge: JudgeScore, report: Report) -> Iterator[str]:
    """Say where the judge's ratings are furthest from the annotators', if it gives ratings."""
    offsets = {e: s.mean_offset for e, s in judge.by_evaluator.items() if s.mean_offset is not None}
    if not offsets:
        return
    evaluator = max(offsets, key=lambda evaluator: abs(offsets[evaluator]))
    if series := wording.series_of(report.judgments, name, evaluator):
        offset = wording.offset_words(judge.by_evaluator[evaluator], series)
        words = f"{offset}{on(evaluator, judge)}"
        if len(offsets) > 1:
            words += ", its largest offset"
        yield f"On average it rates {words}."


def _tally(calibration: Calibration, report: Report) -> tuple[Tone, str]:
    judges = {name: calibration.judges[name] for name in calibration.deciding}
    shipping = [name for name, judge in judges.items() if RANK[judge.decision]]
    blocked = [name for name, judge in judges.items() if judge.decision == "blocked"]
    undetermined = len(judges) - len(shipping) - len(blocked)
    parts = [f"{len(shipping):,} of {len(judges):,} judges ship"]
    if len(shipping) == 1:
        parts[0] += f"s ({clipped(shipping[0], 60)})"
    if blocked and (shipping or undetermined):
        parts.append(counted(len(blocked), "does not", "do not"))
    if undetermined:
        parts.append(counted(undetermined, "is undetermined", "are undetermined"))
    headline = f"{'; '.join(parts)}."
    if pool := blocked or shipping:
        name = min(pool, key=lambda name: wording.weakest(judges[name])[1].kappa or 0)
        where, score = wording.weakest(judges[name])
        does = wording.behaviour(score, wording.nouns_of(report.judgments))
        headline += f" At the lowest kappa, {clipped(name, 60)} {does}{where}{_set(judges[name])}."
    if blocked:
        return "bad", headline
    if undetermined:
        return "warn", headline
    return "good", headline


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
        for evaluator in wording.unconfirmed_on(judge)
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
        yield from _change_notes(name, judge)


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


def _change_notes(name: str, judge: JudgeScore) -> Iterator[str]:
    """Say how the judge compares with the baseline's."""
    if (change := judge.baseline) is None:
        return
    start = f"{name} against the baseline"
    if change.baseline_judge != name:
        start += f"'s {change.baseline_judge}"
    if change.dev is None:
        yield f"{start}: {_changed(change)}."
    else:
        yield f"{start}, in the test set: {_changed(change)}."
        yield f"In the other set: {_changed(change.dev)}."


def _changed(change: KappaChange) -> str:
    words = f"{change.fixed:,} fixed and {change.broken:,} broken of {counted(change.n, 'target')}"
    if change.left_out:
        words += f", with {change.left_out:,} more left out"
    if change.difference is None or change.difference_interval is None:
        return words
    low, high = change.difference_interval
    sign = "+" if change.difference > 0 else ""
    words += f"; kappa changes by {sign}{decimal(change.difference)}"
    words += f", interval {decimal(low)} to {decimal(high)}"
    if low <= 0 <= high:
        words += ", which may be chance"
    return words


def _limits(calibration: Calibration) -> Iterator[str]:
    """Say what the decision leaves open."""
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
