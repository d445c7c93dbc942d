"""The Overview section: its headline, the one thing to do next, and what it presents."""

from collections.abc import Iterator, Mapping
from functools import partial

from evalarc_report.formatting import clipped, counted, listed
from evalarc_report.model.base import Sentence
from evalarc_report.model.blocks import (
    EVERYWHERE,
    Block,
    Paragraph,
    Place,
    RowList,
    Span,
    Table,
    Template,
    Text,
    Tone,
)
from evalarc_report.model.command import what_to_supply
from evalarc_report.model.report import Report, Section
from evalarc_report.model.section import Analysed, Check, CheckResult, Finding, Json, SectionFile
from evalarc_report.sections import presenting, prompts
from evalarc_report.sections.overview.answers import answers, nothing_is_judged, weakest_slice
from evalarc_report.sections.overview.types import Answer, Key, NextStep, Overview, Verdict
from evalarc_report.sections.presenting import joined
from evalarc_report.sections.scores import wording as scores_wording
from evalarc_report.sections.slices.wording import suggestion
from evalarc_report.sections.stability import rows

_IN_TEXT: tuple[Place, ...] = ("summary", "terminal")
_QUESTIONS: dict[Key, str] = {
    "repeatable": "Does it say the same thing twice?",
    "accurate": "Does it agree with you?",
    "unbiased": "Does it ignore what should not matter?",
    "complete": "Did it answer?",
}
_STYLES: dict[Verdict, tuple[str, Tone | None, CheckResult]] = {
    "yes": ("Yes", "good", "passed"),
    "no": ("No", "bad", "failure"),
    "unclear": ("Unclear", "warn", "error"),
    "not_measured": ("Not measured", None, "skipped"),
}
"""The words, the tone and the JUnit result of each answer."""
_DOES: dict[Key, tuple[str, str]] = {
    "repeatable": ("repeats itself", "repeat themselves"),
    "accurate": ("agrees with you", "agree with you"),
    "unbiased": ("passes its probes", "pass their probes"),
    "complete": ("answers reliably", "answer reliably"),
}
_DOES_NOT: dict[Key, str] = {
    "repeatable": "changes its mind",
    "accurate": "does not agree with you",
    "unbiased": "is swayed by what should not matter",
    "complete": "often fails to answer",
}
_NOUNS: dict[Key, str] = {
    "repeatable": "repeatability",
    "accurate": "accuracy",
    "unbiased": "bias",
    "complete": "completeness",
}
_PRESSING: list[tuple[Key, Verdict]] = [
    ("complete", "unclear"),
    ("complete", "no"),
    ("accurate", "unclear"),
    ("repeatable", "unclear"),
    ("accurate", "not_measured"),
    ("unbiased", "no"),
    ("accurate", "no"),
    ("repeatable", "no"),
    ("repeatable", "not_measured"),
    ("unbiased", "unclear"),
    ("unbiased", "not_measured"),
]
"""First make the evidence whole, then measure accuracy, then mend the judge, then measure more."""


def _analyse(report: Report) -> Analysed[Overview]:
    names = dict.fromkeys(series.judge for series in report.judgments.series)
    judges = {name: answers(name, report) for name in names}
    return Analysed(Overview(judges, next_step(judges, report)))


def _advice(sentence: str, command: str | None) -> Json:
    return {"sentence": Sentence(sentence), "command": command and Sentence(command)}


def _figures(overview: Overview, report: Report) -> Json:
    by_judge: dict[str, Json] = {judge: {} for judge in overview.judges}
    for judge, own in overview.judges.items():
        for key, each in own.items():
            by_judge[judge][key] = {"answer": each.answer, **_advice(each.sentence, each.command)}
    step = overview.next_step
    return {"overview": by_judge, "next_step": _advice(step.words, step.command)}


def _blocks(overview: Overview, report: Report) -> Iterator[Block]:
    words = {"QUESTIONS": _QUESTIONS, "STYLES": _STYLES}
    yield Template("overview.html.j2", {"overview": overview, **words})
    table = (
        (presenting.judge_cell(judge, report.judgments), *map(_cell, own.values()))
        for judge, own in overview.judges.items()
    )
    titles = ("Judge", *_QUESTIONS.values())
    yield Table("Overview", titles, table, len(overview.judges), "judge", places=_IN_TEXT)
    step = overview.next_step
    command = Span(step.command or "", "code")
    yield Paragraph([Span("Next:", "strong"), step.words, command], _IN_TEXT)
    if supply := what_to_supply(step.command or ""):
        yield Paragraph(supply, ("summary",))
    if weakness := weakest_slice(None, report):
        yield Paragraph([weakness[0], Span("See the rows", link=weakness[1])])
    if report.fields and report.result("slices") is None and not report.options.by:
        yield Paragraph(suggestion(report) or "", EVERYWHERE)
    if report.stability is None and report.calibration is None:
        yield from prompts.blocks(report)
    yield _worst_targets(report)


def _cell(answer: Answer) -> Text:
    words, tone, _ = _STYLES[answer.answer]
    return [Span(words, "badge", tone, answer.link), Span(answer.sentence, "detail")]


def _worst_targets(report: Report) -> RowList:
    """Borrow another section's list. A single run has none, so its targets are listed here."""
    stability = report.stability
    flips = stability is not None and stability.summary.flips > 0
    if stability is not None:
        ruled = report.calibration is not None and not flips
        return RowList(borrowed_from="calibration" if ruled else "stability")
    return RowList(partial(rows.listing, report.parts["stability"].result, report, "overview"))


def _checks(overview: Overview, report: Report) -> Iterator[Check]:
    for judge, own in overview.judges.items():
        for key, answer in own.items():
            *_, result = _STYLES[answer.answer]
            yield Check("overview", f"{key} [{judge}]", result, answer.sentence)


def finding(overview: Overview, report: Report) -> Finding:
    """Sum up the answers in a headline, which is green only if every answer is yes."""
    if nothing_is_judged(report):
        cases = counted(len({target.case_id for target in report.judgments.targets}), "case")
        return Finding("warn", f"Nothing is judged yet. You can rule on the {cases} now.")
    given = {answer.answer for own in overview.judges.values() for answer in own.values()}
    scored = [series for series in report.judgments.series if series.pass_rule.by_score]
    tone: Tone = "warn"
    if "no" in given:
        tone = "bad"
    elif given == {"yes"} and not scored:
        tone = "good"
    if len(overview.judges) == 1:
        headline = _of_one(*overview.judges.values())
    else:
        headline = _of_several(overview.judges)
    asked = [
        own[key].answer for own in overview.judges.values() for key in own if key != "complete"
    ]
    unruled = all(series.pass_rule.not_given for series in report.judgments.series)
    only_scores = len(scored) == len(report.judgments.series)
    if unruled and tone != "bad" and (only_scores or set(asked) == {"not_measured"}):
        return Finding(tone, scores_wording.headline(report.result("scores")))
    if not scored:
        return Finding(tone, headline)
    names = listed(dict.fromkeys(series.evaluator for series in scored), 3)
    note = f"There is no pass rule for {names}, so only the scores are shown there."
    return Finding(tone, headline, [note])


def next_step(judges: Mapping[str, Mapping[Key, Answer]], report: Report) -> NextStep:
    """Choose the one thing to do next, for the judge that is nearest to being trusted."""

    def standing(name: str) -> tuple[bool, int, int]:
        given = [answer.answer for answer in judges[name].values()]
        return judges[name]["accurate"].answer == "yes", given.count("yes"), -given.count("no")

    name = max(judges, key=standing)
    for answer in judges[name].values():
        if answer.needs_rule and judges[name]["complete"].answer == "yes":
            return NextStep(answer.advice)
    for key, verdict in _PRESSING:
        answer = judges[name][key]
        if answer.answer == verdict:
            everyone = all(own[key].advice == answer.advice for own in judges.values())
            advice = answer.advice
            if not everyone:
                start = f"For {clipped(name, 60)}, the most promising"
                advice = f"{start}: {advice[0].lower()}{advice[1:]}"
            return NextStep(advice, answer.command, answer.advice_link or answer.link)
    if any(series.pass_rule.by_score for series in report.judgments.series):
        return NextStep(scores_wording.rule_advice(report.result("scores"), report))
    who = "The judge" if len(judges) == 1 else clipped(name, 60)
    return NextStep(
        f"{who} gets a yes to all four questions on these cases. Keep it so in CI, with "
        "--require ships and --max-flip-chance, and audit again when its model or prompt changes."
    )


def _of_one(own: Mapping[Key, Answer]) -> str:
    def keys(verdict: Verdict) -> list[Key]:
        return [key for key, answer in own.items() if answer.answer == verdict]

    # That it answers is no news, unless it is all there is to say.
    good = [_DOES[key][0] for key in keys("yes") if key != "complete" or len(keys("yes")) == 1]
    bad = [_DOES_NOT[key] for key in keys("no")]
    clauses = ", but ".join(joined(each) for each in (good, bad) if each)
    sentences = [f"The judge {clauses}."] if clauses else []
    return " ".join([*sentences, *_open(keys("unclear"), keys("not_measured"))])


def _of_several(judges: Mapping[str, Mapping[Key, Answer]]) -> str:
    clauses: list[str] = []
    unclear: list[Key] = []
    unmeasured: list[Key] = []
    for key, (singular, plural) in _DOES.items():
        given = [own[key].answer for own in judges.values()]
        count = given.count("yes")
        if set(given) == {"not_measured"}:
            unmeasured.append(key)
        elif not count and "no" not in given:
            unclear.append(key)
        elif key != "complete" or count < len(given) or not clauses:
            number = {len(given): "all", 0: "none"}.get(count, f"{count:,}")
            clauses.append(f"{number} {singular if count < 2 else plural}")
    sentences = [f"Of {len(judges):,} judges, {joined(clauses)}."] if clauses else []
    measured = [key for key in _DOES if key not in (*unclear, *unmeasured)]
    passing = [
        {name for name, own in judges.items() if own[key].answer == "yes"} for key in measured
    ]
    if passing and all(passing) and not set.intersection(*passing):
        sentences.append("None does it all.")
    return " ".join([*sentences, *_open(unclear, unmeasured)])


def _open(unclear: list[Key], unmeasured: list[Key]) -> list[str]:
    sentences = []
    for keys, state in (unclear, "unclear"), (unmeasured, "not measured"):
        if keys:
            nouns = joined([_NOUNS[key] for key in keys]).capitalize()
            sentences.append(f"{nouns} {'is' if len(keys) == 1 else 'are'} {state}.")
    return sentences


SECTION = Section(
    name="overview",
    title="Overview",
    report_title="Judge audit",
    question=None,
    analyse=_analyse,
    finding=finding,
    figures=_figures,
    file=lambda overview, report: SectionFile(_figures(overview, report)),
    blocks=_blocks,
    checks=_checks,
)
