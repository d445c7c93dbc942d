"""The Overview's headline: which judge to trust, or that there is none."""

from collections.abc import Mapping

from evalarc_report.formatting import clipped, counted, listed
from evalarc_report.model.blocks import Tone
from evalarc_report.model.naming import judge_name
from evalarc_report.model.report import Report
from evalarc_report.model.section import Finding
from evalarc_report.sections.overview.answers import nothing_is_judged
from evalarc_report.sections.overview.types import Answer, Answers, Key, Overview
from evalarc_report.sections.presenting import joined
from evalarc_report.sections.scores import wording as scores_wording
from evalarc_report.stats.paired import direction_of

_WELL_ENOUGH = "with your labels well enough to ship"
_FAULTS: dict[Key, str] = {
    "repeatable": "changes its verdict too often when asked again",
    "unbiased": "fails a test for bias",
    "complete": "returns no verdict too often",
}
_TOPICS: dict[Key, str] = {
    "repeatable": "how often it changes its verdict",
    "unbiased": "whether it is biased",
    "complete": "how often it returns no verdict",
}
_DIRECTIONS = {"better": "clearly better", "worse": "clearly worse"}
_SUMMED_UP = ("stability", "calibration", "slices", "probes")


def finding(overview: Overview, report: Report) -> Finding:
    """Name the judge to trust, or say that there is none. With a baseline, the change leads."""
    if nothing_is_judged(report):
        cases = counted(len({target.case_id for target in report.judgments.targets}), "case")
        return Finding("warn", f"Nothing is judged yet. You can label the {cases} now.")
    best = overview.judges[overview.best]
    scored = [series for series in report.judgments.series if series.pass_rule.by_score]
    notes = []
    if _has_only_scores(overview, report):
        headline = scores_wording.headline(report.result("scores"))
    else:
        headline = _of_several(overview) if len(overview.judges) > 1 else _of_one(overview)
        if names := dict.fromkeys(series.evaluator for series in scored):
            notes = [f"There is no pass rule for {listed(names, 3)}, so only its scores are shown."]
    tone = _tone(overview, bool(scored))
    offering = [name for name, part in report.parts.items() if part.section.has_offers]
    return Finding(
        tone,
        " ".join(filter(None, [_since_baseline(overview, report), headline])),
        notes,
        confirmed=tone == "bad" or all(answer.confirmed is not False for answer in best.values()),
        sums_up=(*_SUMMED_UP, *offering),
    )


def name_of(judge: str) -> str:
    """Return what a sentence calls a judge."""
    return clipped(judge_name(judge), 60)


def _tone(overview: Overview, has_scores: bool) -> Tone:
    """Red if even the best judge clearly fails, and green only if nothing is left open."""
    best = overview.judges[overview.best].values()
    if any(answer.tone == "bad" for answer in best):
        return "bad"
    given = {answer.answer for own in overview.judges.values() for answer in own.values()}
    has_caveats = has_scores or any(note.is_caveat for note in overview.notes)
    if given == {"yes"} and all(answer.confirmed for answer in best) and not has_caveats:
        return "good"
    return "warn"


def _has_only_scores(overview: Overview, report: Report) -> bool:
    """Return whether the lack of a pass rule leaves nothing to say but what the judges gave."""
    rules = [series.pass_rule for series in report.judgments.series]
    answers = [(key, each.answer) for own in overview.judges.values() for key, each in own.items()]
    if not all(rule.not_given for rule in rules) or any(given == "no" for _, given in answers):
        return False
    asked = {given for key, given in answers if key != "complete"}
    return all(rule.by_score for rule in rules) or asked == {"not_measured"}


def _of_one(overview: Overview) -> str:
    own, who = overview.judges[overview.best], name_of(overview.best)
    subject = clipped(judge_name(overview.best, opening=True), 60)
    accurate, faults = own["accurate"], _faults(own)
    if accurate.answer == "yes":
        return f"{subject} {_hedged(accurate, f'agrees {_WELL_ENOUGH}')}{_reservations(overview)}"
    if accurate.answer == "no":
        sentence = f"{subject} {_hedged(accurate, f'does not agree {_WELL_ENOUGH}')}."
        return f"{sentence} It also {faults}." if faults else sentence
    state = "is still unclear" if accurate.answer == "unclear" else "has not been measured"
    if faults:
        return f"{subject} {faults}. Whether its verdicts are right {state}."
    return f"Do not rely on {who} yet: whether its verdicts are right {state}."


def _of_several(overview: Overview) -> str:
    own, who = overview.judges[overview.best], name_of(overview.best)
    judges = f"{len(overview.judges):,} judges"
    given = [each["accurate"].answer for each in overview.judges.values()]
    if own["accurate"].answer == "yes":
        agrees = _hedged(own["accurate"], f"agrees {_WELL_ENOUGH}")
        if others := given.count("yes") - 1:
            also = f"{others:,} more of the {judges} also {'reach' if others > 1 else 'reaches'}"
            return f"{who} {agrees}{_reservations(overview)} {also} the agreement needed to ship."
        if set(given) == {"yes", "no"}:
            return f"{who} is the only one of {judges} that {agrees}{_reservations(overview)}"
        return f"{who} is the only one of {judges} so far that {agrees}{_reservations(overview)}"
    if "no" in given:
        sentence = f"None of the {judges} has been shown to agree {_WELL_ENOUGH}."
        return f"{sentence} {who} comes closest." if own["accurate"].answer == "no" else sentence
    state = "is still unclear" if "unclear" in given else "has not been measured"
    sentence = f"Do not rely on any of the {judges} yet: whether their verdicts are right {state}."
    return " ".join([sentence, *_fault_counts(overview.judges)])


def _hedged(answer: Answer, clause: str) -> str:
    return clause if answer.confirmed else f"probably {clause}"


def _faults(own: Answers) -> str:
    found = [_hedged(own[key], fault) for key, fault in _FAULTS.items() if own[key].answer == "no"]
    return joined(found) if found else ""


def _reservations(overview: Overview) -> str:
    """End a sentence of good news with the judge's faults, or else with what is not known."""
    own = overview.judges[overview.best]
    if faults := _faults(own) or next((note.bias for note in overview.notes if note.bias), ""):
        return f", but it {faults}."
    unknown = [words for key, words in _TOPICS.items() if own[key].answer != "yes"]
    if unknown:
        return f". We do not yet know {' or '.join(unknown)}."
    return "."


def _fault_counts(judges: Mapping[str, Answers]) -> list[str]:
    """Name the one judge that has each fault, or say how many have it."""
    sentences = []
    for key, fault in _FAULTS.items():
        names = [name for name, own in judges.items() if own[key].answer == "no"]
        if len(names) == 1:
            sentences.append(f"{name_of(names[0])} {_hedged(judges[names[0]][key], fault)}.")
        elif names:
            sure = all(judges[name][key].confirmed for name in names)
            sentences.append(
                f"Each of {len(names):,} of them {'' if sure else 'probably '}{fault}."
            )
    return sentences


def _since_baseline(overview: Overview, report: Report) -> str:
    """Say what changed: of a judge that clearly got worse if there is one, else of the best."""
    scores = report.calibration.judges if report.calibration else {}
    changes = {
        name: change
        for name in overview.judges
        if name in scores and (change := scores[name].baseline) and change.n
    }
    if changes:
        directions = {name: direction_of(own.difference_interval) for name, own in changes.items()}
        name = max(changes, key=lambda name: directions[name] == "worse")
        change = changes[name]
        direction = _DIRECTIONS.get(directions[name], "not clearly better or worse")
        cases = "verdicts in the test set" if change.dev else "verdicts that you labelled"
        return (
            f"Since the baseline, {name_of(name)} is {direction}: of {change.n:,} "
            f"{cases}, {change.fixed:,} became right and {change.broken:,} became wrong."
        )
    drift = report.stability.change if report.stability else None
    if drift is None or not drift.steady:
        return ""
    steady = counted(drift.steady, "verdict")
    return f"Since the baseline, {drift.reversed:,} of {steady} that hold on every run reversed."
