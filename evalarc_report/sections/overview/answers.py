"""The four answers for one judge. Each is read off another section, and gives way to a doubt."""

from collections.abc import Callable, Mapping, Sequence

from evalarc_report.formatting import (
    capital,
    clipped,
    counted,
    interval_text,
    listed,
    percent,
    percent_range,
    value_text,
)
from evalarc_report.model import command
from evalarc_report.model.base import Interval
from evalarc_report.model.blocks import Link
from evalarc_report.model.doubt import Doubt, can_cause, remedy, standing
from evalarc_report.model.grid import Series
from evalarc_report.model.report import Report
from evalarc_report.sections.calibration import wording
from evalarc_report.sections.calibration.types import JudgeScore, Score
from evalarc_report.sections.overview.types import Answer, Key, Verdict
from evalarc_report.sections.probes.types import Conclusion, Probes
from evalarc_report.sections.scores import wording as scores_wording
from evalarc_report.sections.stability.types import DEFAULT_LIMIT, Stability, Summary
from evalarc_report.stats.certainty import confirms

_BY_DECISION: dict[str, Verdict] = {"unsupervised": "yes", "ships": "yes", "blocked": "no"}


def answers(judge: str, report: Report) -> dict[Key, Answer]:
    """Answer each of the four questions about one judge."""
    if nothing_is_judged(report):
        answer = _to_judge("Nothing is judged yet.", "judge the cases", report, probed=True)
        return dict.fromkeys(_ANSWERS, answer)
    found = {}
    for key, answer_of in _ANSWERS.items():
        answer = answer_of(judge, report)
        doubts = standing(report.doubts, key, [judge])
        if answer.answer == "no":
            doubts = can_cause(doubts)
        measured = answer.answer != "not_measured" or answer.needs_rule
        if doubts and measured:
            answer = _doubted(answer, doubts[0], report)
        found[key] = answer
    return found


def nothing_is_judged(report: Report) -> bool:
    """Return whether the inputs are cases alone, given so that they can be ruled on."""
    return all(each.format == "cases" for each in report.inputs_with("judgments"))


def _doubted(answer: Answer, doubt: Doubt, report: Report) -> Answer:
    several = len({series.evaluator for series in report.judgments.series}) > 1
    about = doubt.model_copy(update={"judge": None, "evaluator": None}).sentence
    if doubt.evaluator is not None and several:
        about = f"On {clipped(doubt.evaluator, 30)}, {doubt.found}."
    return Answer("unclear", about, answer.link, advice=remedy([doubt]))


def _summaries(judge: str, report: Report) -> dict[Series, Summary]:
    stability: Stability = report.parts["stability"].result
    summaries = stability.by_series.items()
    return {s: own for s, own in summaries if s.judge == judge and own.required_targets}


def _rows(
    judge: str, report: Report, wanted: str, series: Series | None = None, among: int = 1
) -> Link:
    """Link to a judge's rows, on one evaluator if it has several."""
    query = {"judge": judge, "filter": wanted}
    if series is not None and among > 1:
        query["evaluator"] = series.evaluator
    if report.stability is not None:
        return Link("stability", query)
    if report.calibration is not None:  # Its list is the only one, and has other filters.
        return Link("calibration", {**query, "filter": "all"})
    return Link("overview", query)


def _on(series: Series, among: int, report: Report) -> str:
    """Start a sentence with the cases that it counts, where that is not plain."""
    start = ""
    if among > 1:
        start += f"on {clipped(series.evaluator, 30)}, "
    if report.calibration and report.calibration.has_holdout:
        start += "over all cases, "
    return start


def _worst(
    shares: Mapping[Series, tuple[float | None, Interval | None]], limit: float
) -> tuple[Series, bool, str]:
    """Return the deciding evaluator, whether the answer is confirmed, and the limit in words.

    A no is confirmed by any one share that is clearly over the limit, and a yes only by all. The
    words give the interval too, where it leaves the answer open.
    """
    intervals = {series: interval for series, (_, interval) in shares.items()}
    if over := [series for series, (share, _) in shares.items() if (share or 0) > limit]:
        worst = max(over, key=lambda series: (intervals[series] or (0, 0))[0])
        confirmed = any(confirms(intervals[series], limit) for series in over)
    else:
        worst = max(shares, key=lambda series: (intervals[series] or (0, 0))[1])
        confirmed = all(confirms(interval, limit) for interval in intervals.values())
    words = f"limit {percent(limit)}"
    if not confirmed and (interval := intervals[worst]):
        words += f"; the true rate could be {percent_range(interval, [limit])}"
    return worst, confirmed, f"({words})"


def _to_judge(sentence: str, purpose: str, report: Report, probed: bool) -> Answer:
    """Answer "not measured", with the commands that would measure it, or what they lack."""
    if not command.has_judged_text(report):
        advice = (
            f"To {purpose} we need the answers that were judged. Add an output column and run "
            "this again."
        )
        return Answer("not_measured", sentence, advice=advice)
    setup, judge, audit = command.judge_again(report, probed)
    audits = "audits the new verdicts" if setup else "audits all the verdicts"
    if report.supplements.rulings:
        audits += " against your labels"
    steps = f"The first makes the calls that are missing, and the second {audits}."
    if setup:
        steps = (
            "The first asks about your judge and writes judges.toml; skip it if you have that "
            f"file. The second judges each answer several times, and the third {audits}."
        )
    advice = f"To {purpose}, run these commands. {steps}"
    answer = Answer("not_measured", sentence, command=judge, advice=advice)
    return answer._replace(setup_command=setup, closing_command=audit)


def _repeatable(judge: str, report: Report) -> Answer:
    summaries = _summaries(judge, report)
    if all(len(s.runs) < 2 or not own.assessed_judgments for s, own in summaries.items()):
        ran = any(own.assessed_judgments for own in summaries.values())
        sentence = "It judged each answer only once." if ran else "It gave no verdict."
        answer = _to_judge(sentence, "see whether the judge repeats itself", report, probed=False)
        if answer.command:
            return answer
        advice = (
            "To see whether the judge repeats itself, run it on the same answers twice more, and "
            "audit all the runs together."
        )
        return answer._replace(advice=advice)
    scored = [series for series in summaries if series.pass_rule.by_score]
    if len(scored) == len(summaries):
        return _without_rule("repeatable", judge, report)
    summaries = {series: own for series, own in summaries.items() if series not in scored}
    answer = _flips(summaries, judge, report)
    return answer._replace(sentence=answer.sentence + _no_rule_for(scored))


def _without_rule(key: Key, judge: str, report: Report) -> Answer:
    """Say what the scores section shows, where the question itself takes a pass rule."""
    scores = report.result("scores")
    advice = scores_wording.rule_advice(scores, report)
    sentence = scores_wording.overview_sentence(key, judge, scores)
    link = _rows(judge, report, "all") if key == "repeatable" else Link("scores")
    return Answer("not_measured", sentence, link, advice=advice, needs_rule=True)


def _ruleless(key: Key, judge: str, report: Report) -> list[Series]:
    """Return the judge's series that have figures on this question, and no pass rule."""
    scores = report.result("scores")
    if scores is None:
        return []
    return [each.series for each in scores.answering(key, judge)]


def _no_rule_for(series: Sequence[Series]) -> str:
    if not series:
        return ""
    return f" There is no pass rule for {listed((each.evaluator for each in series), 2)}."


def _flips(summaries: Mapping[Series, Summary], judge: str, report: Report) -> Answer:
    """Answer by the evaluator on which two runs differ most often."""
    given = report.options.max_flip_chance
    limit = DEFAULT_LIMIT if given is None else given
    shares = {s: (own.flip_chance, own.flip_chance_interval) for s, own in summaries.items()}
    series, confirmed, beside = _worst(shares, limit)
    worst = summaries[series]
    chance = worst.flip_chance or 0
    undefined = [s for s, own in summaries.items() if own.flip_chance is None]
    if undefined and chance <= limit:
        where = _on(undefined[0], len(summaries), report)
        sentence = capital(f"{where}no answer has two verdicts to compare.")
        advice = "Judge again the answers on which the judge returned no verdict."
        return Answer("unclear", sentence, _rows(judge, report, "incomplete"), advice=advice)
    compared = counted(worst.comparable_targets, "answer")
    sentence = f"it gave the same verdict every time on all {compared}."
    if worst.flips:
        sentence = (
            f"asked twice about the same answer, it gives two different verdicts "
            f"{percent(chance, [limit])} of the time {beside}. That happened on {worst.flips:,} "
            f"of {compared}."
        )
    elif not confirmed:
        sentence += f" That is too few to show that changes stay rare {beside}."
    sentence = capital(_on(series, len(summaries), report) + sentence)
    link = _rows(judge, report, "disagreement" if worst.flips else "all", series, len(summaries))
    if chance <= limit:
        advice = "To be sure that it repeats itself, judge more cases several times each."
        return Answer("yes", sentence, link, advice=advice, confirmed=confirmed)
    advice = "Read the answers on which it changed its verdict, and make the rubric decide them."
    return Answer("no", sentence, link, advice=advice, confirmed=confirmed)


def _accurate(judge: str, report: Report) -> Answer:
    calibration = report.calibration
    score = calibration.judges.get(judge) if calibration else None
    if score is None or not (score.by_evaluator or standing(report.doubts, "accurate", [judge])):
        if _ruleless("accurate", judge, report):
            return _without_rule("accurate", judge, report)
        return _unlabelled(report, has_labels=score is not None)
    assert calibration is not None
    verdict = _BY_DECISION.get(score.decision, "unclear")
    sentence = wording.sentence_of(report, judge)
    if verdict != "unclear":
        sentence = _agreement(score, report)
    own = [series.evaluator for series in report.judgments.series if series.judge == judge]
    ruleless = _ruleless("accurate", judge, report)
    covered = {*score.by_evaluator, *(series.evaluator for series in ruleless)}
    if unruled := [name for name in own if name not in covered]:
        sentence += f" You have labelled nothing on {listed(unruled, 2)}."
    query = _query(judge, score, _deciding(score)[1] if verdict != "unclear" else score)
    _, weakest = wording.weakest(score)
    to_read = {**_query(judge, score, weakest), "filter": _commonest_error(weakest)}
    advice = wording.next_step(report, judge) or ""
    if calibration.has_holdout and verdict == "no":
        advice += " The page lists only cases outside the test set, whose own cases stay hidden."
    doubted = standing(report.doubts, "accurate")
    if verdict == "no" and not doubted and command.has_judged_text(report):
        advice += " The tune command can rewrite the rubric from its mistakes, and test the result."
    counted_rows = {**query, "filter": "held_out"} if calibration.has_holdout else query
    return Answer(
        verdict,
        sentence + _no_rule_for(ruleless),
        Link("calibration", counted_rows),
        advice=advice,
        advice_link=Link("calibration", to_read),
        confirmed=None if verdict == "unclear" else wording.is_confirmed(score),
    )


def _query(judge: str, whole: JudgeScore, part: Score) -> dict[str, str]:
    """Narrow the list to a judge, and to one of its evaluators if `part` is that one's score."""
    query = {"judge": judge}
    for name, score in whole.by_evaluator.items():
        if score is part and len(whole.by_evaluator) > 1:
            query["evaluator"] = name
    return query


def _agreement(judge: JudgeScore, report: Report) -> str:
    """Say what a judge gets wrong, and then its kappa, on the evaluator that decides the answer."""
    where, score = _deciding(judge)
    options = report.options
    start = ["in the test set"] if judge.dev else []
    start += [where.strip()] if where else []
    does = wording.behaviour(score, wording.nouns_of(report.judgments))
    sentence = capital(", ".join([*start, f"it {does}."]))
    if score.kappa is None or score.kappa_interval is None:
        return sentence
    kappa = wording.kappa_text(score.kappa, options)
    ends = interval_text(score.kappa_interval, wording.bars_of(options))
    return (
        f"{sentence} Its agreement beyond chance (kappa) is {kappa}, with a 95% interval of "
        f"{ends}; it needs {value_text(options.ship_at)}."
    )


def _deciding(judge: JudgeScore) -> tuple[str, Score]:
    """Return the evaluator that most clearly fails, or else the one that least clearly ships."""
    scores = judge.by_evaluator
    blocked = wording.blocked_on(judge)

    def end(name: str) -> float:
        low, high = scores[name].kappa_interval or (0, 0)
        return high if blocked else low

    name = min(blocked or scores, key=end)
    return wording.on(name, judge), scores[name]


def _commonest_error(score: Score) -> str:
    """Name the filter of the rows that the advice to a judge that fails asks the user to read."""
    listed_one_by_one = score.dev or score
    wrong_passes, wrong_rejects = listed_one_by_one.fp, listed_one_by_one.fn
    if not wrong_passes and not wrong_rejects:
        return "disagreement"
    return "fp" if (wrong_passes or 0) >= (wrong_rejects or 0) else "fn"


def _unlabelled(report: Report, has_labels: bool) -> Answer:
    sentence = "You have not labelled any answers yet, so there is nothing to check it against."
    if has_labels:
        sentence = "None of your labels is about an answer that it judged."
    file = command.rulings_file(report)
    advice = (
        f"Label {report.options.min_labels} or more random cases yourself: press Rule on cases in "
        f"the page, save {file}, and then run this command."
    )
    again = command.command_line(report, extra=["--labels", file], output=command.RULED_REPORT)
    return Answer("not_measured", sentence, None, again, advice)


def _unbiased(judge: str, report: Report) -> Answer:
    probes: Probes | None = report.result("probes")
    found = probes.by_judge.get(judge) if probes else None
    if not found and _ruleless("unbiased", judge, report):
        return _without_rule("unbiased", judge, report)
    if probes is None or not found:
        sentence = "It has not been shown the same answers in another form, such as padded."
        return _to_judge(sentence, "test for bias", report, probed=True)
    worst = found[0]
    if judge in probes.only_controls and worst.tone != "bad":
        sentence = "It was only shown answers that must fail, which cannot reveal a bias."
        answer = _to_judge(sentence, "test for bias", report, probed=True)
        return answer._replace(link=Link("probes", {"judge": judge}))
    if worst.tone == "good":
        return _no_bias_found(judge, probes)
    sentence = f"It {worst.words}."
    if len({each.evaluator for each in found}) > 1:
        sentence = f"On {clipped(worst.evaluator, 30)}, it {worst.words}."
    if worst.tone == "warn":
        advice = "To settle whether it is biased, test more cases, and judge each several times."
        return Answer("unclear", sentence, _probe_rows(judge, worst, "all"), advice=advice)
    advice = "Read the verdicts that the test changed, and say in the prompt what must not count."
    if worst.finding == "blind":
        advice = "Read the answers that it should have failed, and say in the prompt why they fail."
    link = _probe_rows(judge, worst, "changed")
    return Answer("no", sentence, link, advice=advice, confirmed=worst.confirmed)


def _probe_rows(judge: str, conclusion: Conclusion, wanted: str) -> Link:
    query = {"judge": judge, "evaluator": conclusion.evaluator, "filter": wanted}
    if conclusion.probe is not None:
        query["probe"] = conclusion.probe
    return Link("probes", query)


def _no_bias_found(judge: str, probes: Probes) -> Answer:
    found = probes.by_judge[judge]
    names = list(dict.fromkeys(each.probe for each in found if each.probe))
    answers = counted(max(each.n for each in found), "answer")
    sentence = f"It passed every test for bias ({listed(names, 4)}), on up to {answers}."
    unsure = next((each for each in found if not each.confirmed), None)
    if unsure:
        sentence += f" It {unsure.words}."
    if untested := probes.unprobed_evaluators.get(judge):
        sentence += f" It was not tested on {listed(untested, 2)}."
    link = _probe_rows(judge, unsure, "all") if unsure else Link("probes", {"judge": judge})
    advice = "To be sure that it is not biased, test more cases."
    return Answer("yes", sentence, link, advice=advice, confirmed=unsure is None)


def _complete(judge: str, report: Report) -> Answer:
    """Answer by the evaluator on which verdicts are missing most often."""
    summaries = _summaries(judge, report)
    if not summaries:
        sentence = "Every case was marked as not applicable to it."
        return Answer("unclear", sentence, advice="Check the evaluators' levels.")
    given = report.options.max_missing
    limit = DEFAULT_LIMIT if given is None else given
    shares = {s: (own.missing_share, own.missing_share_interval) for s, own in summaries.items()}
    series, confirmed, beside = _worst(shares, limit)
    worst = summaries[series]
    share, calls = worst.missing_share or 0, worst.expected_judgments
    sentence = f"it returned a verdict on all {counted(calls, 'call')}."
    if share:
        sentence = (
            f"it returned no verdict on {calls - worst.assessed_judgments:,} of "
            f"{counted(calls, 'call')}, which is {percent(share, [limit])} {beside}."
        )
    elif not confirmed:
        sentence += f" That is too few to show that failures stay rare {beside}."
    sentence = capital(_on(series, len(summaries), report) + sentence)
    link = _rows(judge, report, "incomplete" if share else "all", series, len(summaries))
    if share <= limit:
        advice = "To be sure that it seldom fails to return a verdict, judge more cases."
        return Answer("yes", sentence, link, advice=advice, confirmed=confirmed)
    advice = "Read why those calls failed, and run them again. A missing verdict is not a reject."
    return Answer("no", sentence, link, advice=advice, confirmed=confirmed)


_ANSWERS: dict[Key, Callable[[str, Report], Answer]] = {
    "repeatable": _repeatable,
    "accurate": _accurate,
    "unbiased": _unbiased,
    "complete": _complete,
}
