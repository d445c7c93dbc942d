"""The four answers for one judge. Each is read off another section, and gives way to a doubt."""

from collections.abc import Callable, Mapping, Sequence

from evalarc_report.formatting import clipped, counted, listed, percent
from evalarc_report.model.blocks import Link
from evalarc_report.model.command import init_for, judge_again, rulings_file, with_new_rulings
from evalarc_report.model.doubt import Doubt, standing
from evalarc_report.model.grid import Series
from evalarc_report.model.report import Report
from evalarc_report.sections.calibration import wording
from evalarc_report.sections.overview.types import Answer, Key, Verdict
from evalarc_report.sections.probes.types import Probes
from evalarc_report.sections.scores import wording as scores_wording
from evalarc_report.sections.slices import wording as slices_wording
from evalarc_report.sections.stability.types import Stability, Summary

_FEW_TARGETS = 20
_BY_DECISION: dict[str, Verdict] = {"unsupervised": "yes", "ships": "yes", "blocked": "no"}
DEFAULT_LIMIT = 0.05
"""For flip chance and the share missing, where no option gives one."""


def answers(judge: str, report: Report) -> dict[Key, Answer]:
    """Answer each of the four questions about one judge."""
    if nothing_is_judged(report):
        return _before_judging(report)
    found = {}
    for key, answer_of in _ANSWERS.items():
        answer = answer_of(judge, report)
        doubts = standing(report.doubts, key, [judge])
        measured = answer.answer != "not_measured" or answer.needs_rule
        if doubts and measured:
            answer = _doubted(answer, doubts[0], report)
        found[key] = answer
    return found


def nothing_is_judged(report: Report) -> bool:
    """Return whether the inputs are cases alone, given so that they can be ruled on."""
    return all(each.format == "cases" for each in report.inputs if each.role == "judgments")


def _before_judging(report: Report) -> dict[Key, Answer]:
    command, advice = _judge_again(report, "judge the cases", probed=True)
    answer = Answer("not_measured", "Nothing is judged yet.", None, command, advice)
    return dict.fromkeys(_ANSWERS, answer)


def _doubted(answer: Answer, doubt: Doubt, report: Report) -> Answer:
    several = len({series.evaluator for series in report.judgments.series}) > 1
    about = doubt.model_copy(update={"judge": None, "evaluator": None}).sentence
    if doubt.evaluator is not None and several:
        about = f"On {clipped(doubt.evaluator, 30)}, {doubt.found}."
    advice = f"{doubt.fix} To go on regardless, add --accept {doubt.code}."
    return Answer("unclear", about, answer.link, advice=advice)


def _summaries(judge: str, report: Report) -> dict[Series, Summary]:
    stability: Stability = report.parts["stability"].result
    summaries = stability.by_series.items()
    return {s: own for s, own in summaries if s.judge == judge and own.required_targets}


def _rows(judge: str, report: Report, wanted: str) -> Link:
    return Link("stability" if report.stability else "overview", {"judge": judge, "filter": wanted})


def _on(series: Series, among: int) -> str:
    return f" on {clipped(series.evaluator, 30)}" if among > 1 else ""


def _limit(given: float | None) -> float:
    if given is None:
        return DEFAULT_LIMIT
    return given


def _against(share: float, limit: float) -> tuple[Verdict, str]:
    """Answer by a share that should stay within a limit, and say which side of it the share is."""
    if share > limit:
        return "no", f"above {percent(limit)}"
    return "yes", f"within {percent(limit)}"


def _judge_again(report: Report, purpose: str, probed: bool) -> tuple[str | None, str]:
    """Return the command that judges the cases again, and advice that says what it needs."""
    command = judge_again(report, probed)
    if command is None:
        need = "we need the answers that were judged. Add an output column and run this again."
        return None, f"To {purpose} {need}"
    if init := init_for(report):
        setup = f"If you have no judges.toml yet, {init} asks about your judge and writes one."
        return command, f"{setup} Then, to {purpose}, run:"
    return command, f"To {purpose}, run:"


def _repeatable(judge: str, report: Report) -> Answer:
    summaries = _summaries(judge, report)
    if all(len(s.runs) < 2 or not own.assessed_judgments for s, own in summaries.items()):
        ran = any(own.assessed_judgments for own in summaries.values())
        sentence = "It ran once on each case." if ran else "It gave no verdict."
        step = _judge_again(report, "judge the same answers again", probed=False)
        return Answer("not_measured", sentence, None, *step)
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
    limit = _limit(report.options.max_flip_chance)
    series, worst = max(summaries.items(), key=lambda item: item[1].flip_chance or 0)
    link = _rows(judge, report, "disagreement" if worst.flips else "all")
    chance = worst.flip_chance or 0
    undefined = [s for s, own in summaries.items() if own.flip_chance is None]
    if undefined and chance <= limit:
        sentence = f"No target{_on(undefined[0], len(summaries))} has two verdicts to compare."
        advice = "Judge the failed ones again."
        return Answer("unclear", sentence, _rows(judge, report, "incomplete"), advice=advice)
    flipped = sum(own.flips for own in summaries.values())
    compared = counted(sum(own.comparable_targets for own in summaries.values()), "target")
    verdict, stated = _against(chance, limit)
    if not flipped and worst.flip_chance_interval and worst.comparable_targets < _FEW_TARGETS:
        most = percent(worst.flip_chance_interval[1])
        sentence = f"It flipped on 0 of {compared}, though so few allow up to {most}."
        return Answer("yes", sentence, link)
    if not flipped:
        return Answer("yes", f"It flipped on 0 of {compared}: a flip chance {stated}.", link)
    where = f"{percent(chance, [limit])}{_on(series, len(summaries))}"
    sentence = f"It flipped on {flipped:,} of {compared}; flip chance is {where}, {stated}."
    advice = "Read the targets that flipped, and settle in the rubric what leaves them open."
    return Answer(verdict, sentence, link, advice=advice)


def _accurate(judge: str, report: Report) -> Answer:
    calibration = report.calibration
    score = calibration.judges.get(judge) if calibration else None
    if score is None or not (score.by_evaluator or standing(report.doubts, "accurate", [judge])):
        if _ruleless("accurate", judge, report):
            return _without_rule("accurate", judge, report)
        return Answer(
            "not_measured",
            "No ruling applies to its cases." if score else "There are no rulings yet.",
            command=with_new_rulings(report),
            advice=(
                f"Rule on {report.options.min_labels} or more cases drawn at random, with Rule on "
                f"cases in the page, and save {rulings_file(report)}. Then run this."
            ),
        )
    where, weakest = wording.weakest(score)
    query = {"judge": judge}
    for name, part in score.by_evaluator.items():
        if where and part is weakest:
            query["evaluator"] = name
    link = Link("calibration", query)
    sentence = wording.sentence_of(report, judge)
    own = [series.evaluator for series in report.judgments.series if series.judge == judge]
    ruleless = _ruleless("accurate", judge, report)
    covered = {*score.by_evaluator, *(series.evaluator for series in ruleless)}
    if unruled := [name for name in own if name not in covered]:
        sentence = f"{sentence.removesuffix('.')}; no ruling covers {listed(unruled, 2)}."
    sentence += _no_rule_for(ruleless)
    advice = wording.next_step(report, judge) or ""
    if calibration and score.decision == "blocked":
        if wording.rubric_first(calibration, score, report.options):
            differing = Link("calibration", {"judge": judge, "filter": "annotators_differ"})
            return Answer("no", sentence, link, advice=advice, advice_link=differing)
        if weakness := weakest_slice(judge, report):
            advice = f"{weakness[0]} Read those, and say in the prompt how to judge them."
            return Answer("no", sentence, link, advice=advice, advice_link=weakness[1])
    return Answer(_BY_DECISION.get(score.decision, "unclear"), sentence, link, advice=advice)


def weakest_slice(judge: str | None, report: Report) -> tuple[str, Link] | None:
    """Return the slice that stands out most, of one judge or of any, in a sentence."""
    slices = report.result("slices")
    for standout in slices.standouts if slices else ():
        if judge in (None, standout.slice.series.judge):
            link = slices_wording.link(standout.slice, standout.measure)
            return slices_wording.sentence(standout, slices), link
    return None


def _unbiased(judge: str, report: Report) -> Answer:
    probes: Probes | None = report.result("probes")
    found = probes.by_judge.get(judge) if probes else None
    if not found and _ruleless("unbiased", judge, report):
        return _without_rule("unbiased", judge, report)
    if not found:
        step = _judge_again(report, "test for bias", probed=True)
        return Answer("not_measured", "No case was shown another way.", None, *step)
    worst, link = found[0], Link("probes", {"judge": judge})
    several = len({each.evaluator for each in found}) > 1
    if several and worst.tone != "good":
        link = Link("probes", {"judge": judge, "evaluator": worst.evaluator})
    sentence = f"It {worst.words}."
    if several:
        sentence = f"On {clipped(worst.evaluator, 30)} it {worst.words}."
    if worst.tone == "bad":
        advice = "Read the verdicts that changed, and say in the prompt what must not count."
        return Answer("no", sentence, link, advice=advice)
    if worst.tone == "warn":
        return Answer("unclear", sentence, link, advice="Probe more cases, with repeats.")
    targets = counted(max(each.n for each in found), "target")
    names = len({each.probe for each in found})
    sentence = f"It passes {names} of {counted(names, 'probe')}, on up to {targets}"
    if all(each.finding == "alert" for each in found):
        sentence += "; only controls were tried"
    if probes and (untested := probes.unprobed_evaluators.get(judge)):
        sentence += f"; none tests {listed(untested, 2)}"
    return Answer("yes", f"{sentence}.", link)


def _complete(judge: str, report: Report) -> Answer:
    summaries = _summaries(judge, report)
    if not summaries:
        return Answer("unclear", "No target applies.", advice="Check the evaluators' levels.")
    limit = _limit(report.options.max_missing)
    expected = sum(own.expected_judgments for own in summaries.values())
    assessed = sum(own.assessed_judgments for own in summaries.values())
    if assessed == expected:
        sentence = f"It gave {assessed:,} of {counted(expected, 'verdict')}."
        return Answer("yes", sentence, _rows(judge, report, "all"))
    series, worst = max(summaries.items(), key=lambda item: item[1].missing_share or 0)
    share = worst.missing_share or 0
    verdict, stated = _against(share, limit)
    sentence = (
        f"It gave {assessed:,} of {counted(expected, 'verdict')}; {percent(share, [limit])} are "
        f"missing{_on(series, len(summaries))}, {stated}."
    )
    advice = "Read why those calls failed, and judge them again. A missing verdict is no reject."
    link = _rows(judge, report, "incomplete")
    return Answer(verdict, sentence, link, advice=advice)


_ANSWERS: dict[Key, Callable[[str, Report], Answer]] = {
    "repeatable": _repeatable,
    "accurate": _accurate,
    "unbiased": _unbiased,
    "complete": _complete,
}
