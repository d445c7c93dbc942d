"""Does the judge ship? The answer in a sentence."""

from collections.abc import Collection, Iterator, Mapping

from evalarc_report.formatting import (
    capital,
    clipped,
    counted,
    decimal,
    interval_text,
    listed,
    value_text,
    with_sign,
)
from evalarc_report.model.blocks import Tone
from evalarc_report.model.options import Options
from evalarc_report.model.report import Report
from evalarc_report.model.section import Finding
from evalarc_report.sections.calibration import wording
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
    """Say whether the judges agree with the rulings well enough to ship, and how sure that is."""
    judges = {name: calibration.judges[name] for name in calibration.deciding}
    decisions = {judge.decision for judge in judges.values()}
    tone: Tone = "good"
    confirmed = all(map(wording.is_confirmed, judges.values()))
    if "blocked" in decisions:
        tone = "bad"
        # The headline is then about the judge that ships, and no gate holds the rest against it.
        if any(RANK[decision] for decision in decisions) and report.options.require is None:
            tone = "warn"
        confirmed = any(wording.is_confirmed(j) for j in judges.values() if j.decision == "blocked")
    elif "undetermined" in decisions:
        tone = "warn"
    elif report.options.require == "unsupervised" and decisions == {"unsupervised"}:
        confirmed = all(map(wording.can_run_alone, judges.values()))
    if len(judges) == 1:
        (name,) = judges
        headline, notes = _headline(judges[name], name, report), _of_one(calibration, name, report)
    else:
        headline, notes = _tally(judges, report), _of_several(calibration, report)
    common = [*wording.annotator_notes(calibration, report.options), *_limits(calibration, report)]
    unsettled = len(judges) == 1 and tone == "warn"
    behind = calibration.judges_behind
    return Finding(tone, headline, [*notes, *common], behind, unsettled, confirmed)


def _headline(judge: JudgeScore, name: str, report: Report) -> str:
    """State one judge's decision, by the rule of `--require`, and what the judge does."""
    who, found = wording.subject(name, judge), wording.explain(report, name)
    if judge.decision == "undetermined" and found:
        if found.code == "doubt":
            return f"Whether the judge agrees with you is not established. {capital(found.why)}."
        return f"Undetermined: {found.why}."
    probably = "" if wording.is_confirmed(judge) else " probably"
    claim = "agrees with you well enough to ship"
    if judge.decision == "blocked":
        claim = "does not agree with you well enough to ship"
    elif judge.decision == "unsupervised" and wording.can_run_alone(judge):
        claim = "agrees with you well enough to run unsupervised"
    return f"{who}{probably} {claim}:{_figures(judge, report)}."


def _figures(judge: JudgeScore, report: Report) -> str:
    """Say what the judge does, on the evaluator that holds it back if one does."""
    among = " in the test set" if judge.dev else ""
    where, score = wording.weakest(judge)
    does = wording.behaviour(score, wording.nouns_of(report.judgments))
    return f"{among}{where} it {does}{wording.kappa_words(score, report.options)}"


def _of_one(calibration: Calibration, name: str, report: Report) -> Iterator[str]:
    judge, options = calibration.judges[name], report.options
    if report.panel is not None and judge.verdict == PANEL:
        yield from _best_seat(calibration, report.panel.counts.seats, options)
    if judge.decision != "undetermined":
        yield from _how_sure(judge, name, report)
    elif judge.n:
        yield f"As the figures stand,{_figures(judge, report)}."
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


def _how_sure(judge: JudgeScore, name: str, report: Report) -> Iterator[str]:
    """Say whether more rulings could change the decision, and what to do next."""
    found, bar = wording.explain(report, name), value_text(report.options.ship_at)
    if found is None:
        where = " on every evaluator" if len(judge.by_evaluator) > 1 else ""
        yield f"That is confirmed: the whole interval is at or above {bar}{where}."
    elif found.code != "below":
        yield f"That is not confirmed: {found.why}. {found.fix}"
    elif wording.is_confirmed(judge):
        yield f"More rulings are unlikely to change that. {found.fix}"
    else:
        yield f"That is not confirmed: more rulings could still lift kappa to {bar}. {found.fix}"
    if RANK[judge.decision] and judge.tier == "unsupervised":
        higher = wording.explain(report, name, "unsupervised")
        if higher and higher.code == "unconfirmed":
            yield f"It may be good enough to run unsupervised, but {higher.why}."
        elif higher:
            yield f"It still needs supervision: {higher.why}."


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


def _tally(judges: Mapping[str, JudgeScore], report: Report) -> str:
    """Say which of several judges ship, and what the best of them does."""
    shipping = [name for name, judge in judges.items() if RANK[judge.decision]]
    sure = [name for name in shipping if wording.is_confirmed(judges[name])]
    blocked = [name for name, judge in judges.items() if judge.decision == "blocked"]
    total, enough = f"{len(judges):,} judges", "with you well enough to ship"
    if not shipping and not blocked:
        return f"Undetermined: there is not enough to decide on any of the {total}."
    best = max(sure or shipping or blocked, key=lambda n: wording.weakest(judges[n])[1].kappa or 0)
    probably = "probably " if len(sure) < len(shipping) else ""
    figures = _figures(judges[best], report)
    if len(shipping) == 1:
        only = f"{clipped(best, 60)} is the only one of {total}"
        return f"{only} that {probably}agrees {enough}:{figures}."
    if shipping:
        who = f"{len(shipping):,} of {total}"
        if len(shipping) == len(judges):
            who = "Both judges" if len(judges) == 2 else f"All {total}"
        headline = f"{who} {probably}agree {enough}."
        return f"{headline} {clipped(best, 60)} has the highest kappa:{figures}."
    none = "Neither judge" if len(judges) == 2 else f"None of the {total}"
    headline = f"{none} agrees {enough}."
    if not all(map(wording.is_confirmed, judges.values())):
        headline = f"{none} has been shown to agree {enough}."
    return f"{headline} {clipped(best, 60)} comes closest:{figures}."


def _of_several(calibration: Calibration, report: Report) -> Iterator[str]:
    yield from _ranking(calibration)
    judges = {name: calibration.judges[name] for name in calibration.deciding}
    undetermined = [name for name, judge in judges.items() if judge.decision == "undetermined"]
    for name in undetermined[:_MOST_NAMED]:
        yield f"{name} is undetermined. {wording.sentence_of(report, name)}"
    if rest := undetermined[_MOST_NAMED:]:
        yield f"Also undetermined: {listed(rest, _MOST_NAMED)}."
    decided = {name: judge for name, judge in judges.items() if name not in undetermined}
    if unsure := [name for name, judge in decided.items() if not wording.is_confirmed(judge)]:
        yield (
            f"More rulings could change the answer for {listed(unsure, 4)}: kappa's interval "
            f"reaches both sides of {value_text(report.options.ship_at)}."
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
        f"{decimal(ranking.difference)}, interval {interval_text((low, high))}"
    )
    if ranking.best:
        yield f"The best judge is {ranking.best}, ahead of {ranking.second}: {figures}."
    elif low <= 0:
        yield f"The rulings do not tell {ranking.first} from {ranking.second}: {figures}."
    yield from wording.flattered(calibration, ranking.first)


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
    words += f"; kappa changes by {with_sign(change.difference)}"
    words += f", interval {interval_text((low, high))}"
    if low <= 0 <= high:
        words += ", which may be chance"
    return words


def _limits(calibration: Calibration, report: Report) -> Iterator[str]:
    """Say what kappa is, and what the decision leaves open."""
    if any(calibration.judges[name].kappa is not None for name in calibration.deciding):
        ships, alone = map(value_text, wording.bars_of(report.options))
        yield (
            "Kappa measures agreement with your labels (the rulings): 0 is chance and 1 is "
            f"perfect. A judge needs {ships} to ship, and {alone} to run unsupervised."
        )
    caveats = (each for name in calibration.deciding for each in wording.caveats(report, name))
    yield from list(dict.fromkeys(caveats))[:_MOST_NAMED]
    if unruled := calibration.rulings.unruled_evaluators:
        yield f"The decision does not cover {listed(unruled)}, on which there are no rulings."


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
