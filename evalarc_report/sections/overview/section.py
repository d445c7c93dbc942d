"""The Overview section: the judges best first, the one thing to do next, and what it presents."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from evalarc_report.model.base import Sentence
from evalarc_report.model.blocks import (
    IN_TEXT,
    SUMMARY,
    Block,
    Folds,
    Paragraph,
    RowList,
    Span,
    Table,
    Template,
    Text,
)
from evalarc_report.model.command import what_to_supply
from evalarc_report.model.report import Report, Section
from evalarc_report.model.section import Analysed, Check, CheckResult, Json, SectionFile
from evalarc_report.sections import presenting, prompts
from evalarc_report.sections.overview import notes
from evalarc_report.sections.overview.answers import answers, nothing_is_judged
from evalarc_report.sections.overview.headline import finding, name_of
from evalarc_report.sections.overview.types import Answer, Answers, Key, NextStep, Overview, Verdict
from evalarc_report.sections.scores import wording as scores_wording
from evalarc_report.sections.slices.wording import suggestion
from evalarc_report.sections.stability import rows

_QUESTIONS: dict[Key, str] = {
    "repeatable": "Does it say the same thing twice?",
    "accurate": "Does it agree with you?",
    "unbiased": "Does it ignore what should not matter?",
    "complete": "Did it answer?",
}
_SHORT_QUESTIONS = ("Repeats itself?", "Agrees with you?", "Unbiased?", "Answers?")
_RESULTS: dict[Verdict, CheckResult] = {
    "yes": "passed",
    "no": "failure",
    "unclear": "error",
    "not_measured": "skipped",
}
_TO_MEND: list[tuple[Key, Verdict]] = [
    ("complete", "unclear"),
    ("complete", "no"),
    ("accurate", "unclear"),
    ("repeatable", "unclear"),
    ("accurate", "not_measured"),
    ("unbiased", "no"),
    ("accurate", "no"),
    ("repeatable", "no"),
]
"""First make the evidence whole, then measure accuracy, then mend the judge."""
_TO_MEASURE: list[tuple[Key, Verdict]] = [
    ("repeatable", "not_measured"),
    ("unbiased", "unclear"),
    ("unbiased", "not_measured"),
    ("accurate", "yes"),
    ("repeatable", "yes"),
    ("unbiased", "yes"),
    ("complete", "yes"),
]
"""Once the caveats are dealt with too, measure what is open, and confirm what is only probable."""


def _analyse(report: Report) -> Analysed[Overview]:
    names = dict.fromkeys(series.judge for series in report.judgments.series)
    found = {name: answers(name, report) for name in names}
    ranked = sorted(found, key=lambda name: _merit(name, found[name], report), reverse=True)
    judges = {name: found[name] for name in ranked}
    best, step = ranked[0], _next_step(judges, report)
    return Analysed(Overview(judges, step, list(notes.lines(best, judges[best], step, report))))


def _kappa(judge: str, report: Report) -> float:
    """Return a judge's kappa, or less than any kappa if it has none."""
    score = report.calibration.judges.get(judge) if report.calibration else None
    if score is None or score.kappa is None:
        return -2
    return score.kappa


def _merit(judge: str, own: Answers, report: Report) -> tuple[float, ...]:
    """Rank a judge: one that ships with no fault, then any that ships, then by kappa."""
    given = [answer.answer for answer in own.values()]
    ships = own["accurate"].answer == "yes"
    is_code = all(s.identity.deterministic for s in report.judgments.series if s.judge == judge)
    trusted = ships and "no" not in given
    return (
        trusted,
        ships,
        _kappa(judge, report),
        not is_code,
        -given.count("no"),
        given.count("yes"),
    )


def _next_step(judges: Mapping[str, Answers], report: Report) -> NextStep:
    """Choose the one thing to do next, for the judge with the highest kappa, or else the best."""
    judge = max(judges, key=lambda name: _kappa(name, report))
    step = next(_steps(judge, judges[judge], report))._replace(judge=judge)
    shared = all(any(a.advice == step.advice for a in own.values()) for own in judges.values())
    if len(judges) == 1 or (shared and step.link is None):
        return step
    return step._replace(opening=f"Work on {name_of(judge)}. ")


def _steps(judge: str, own: Answers, report: Report) -> Iterator[NextStep]:
    """Yield what could be done about a judge, the most pressing first."""
    for answer in own.values():
        if answer.needs_rule and own["complete"].answer == "yes":
            yield NextStep(answer.advice)
    causes = [NextStep(c.advice, link=c.link) for c in notes.caveats(judge, report) if c.advice]
    for key, verdict in _TO_MEND:
        if own[key].answer != verdict:
            continue
        if (key, verdict) == ("accurate", "no"):
            for note in notes.unclear_rubric(judge, report):
                yield NextStep(note.advice, link=note.link)
            offers = notes.offers(judge, report)
            yield from (NextStep(o.words, o.command, o.link) for o in offers if o.mends)
            yield from causes
        yield _step_of(own[key])
    yield from causes
    for key, verdict in _TO_MEASURE:
        if own[key].answer == verdict and not own[key].confirmed and own[key].advice:
            yield _step_of(own[key])
    if any(series.pass_rule.by_score for series in report.judgments.series):
        yield NextStep(scores_wording.rule_advice(report.result("scores"), report))
    yield NextStep(
        "Nothing needs fixing on these cases. To keep it so, run this audit in CI with --require "
        "ships, and again whenever the judge's model or prompt changes."
    )


def _step_of(answer: Answer) -> NextStep:
    """Make an answer's advice the next step. It links to rows only if there are some to read."""
    link = None
    if answer.answer == "no":
        link = answer.advice_link or answer.link
    return NextStep(
        answer.advice, answer.command, link, answer.setup_command, answer.closing_command
    )


def _prose(**texts: str | None) -> Json:
    return {key: text and Sentence(text) for key, text in texts.items()}


def _figures(overview: Overview, report: Report) -> Json:
    by_judge: dict[str, Json] = {judge: {} for judge in overview.judges}
    for judge, own in overview.judges.items():
        for key, each in own.items():
            words = _prose(sentence=each.sentence, command=each.command)
            by_judge[judge][key] = {"answer": each.answer, "confirmed": each.confirmed, **words}
    step = overview.next_step
    next_step = {"judge": step.judge, **_prose(sentence=step.words, command=step.command)}
    next_step |= _prose(setup_command=step.setup_command, closing_command=step.closing_command)
    return {"overview": by_judge, "next_step": next_step}


def _blocks(overview: Overview, report: Report) -> Iterator[Block]:
    yield Template("overview.html.j2", {"overview": overview, "QUESTIONS": _QUESTIONS})
    for note in overview.notes:
        yield Paragraph([Span("Caveat:" if note.is_caveat else "", "strong"), note.words], IN_TEXT)
        yield from _commands([note.command])
    if not nothing_is_judged(report):
        yield from _answers_in_text(overview, report)
    step = overview.next_step
    yield Paragraph([Span("Next:", "strong"), step.words], IN_TEXT)
    yield from _commands([step.setup_command, step.command, step.closing_command])
    if report.result("slices") is None and (other_fields := suggestion(report)):
        yield Paragraph(other_fields)
    if report.stability is None and report.calibration is None:
        yield from prompts.blocks(report)
    yield _worst_rows(report)


def _commands(commands: Sequence[str | None]) -> Iterator[Block]:
    for command in filter(None, commands):
        yield Paragraph(Span(command, "code"), IN_TEXT)
    if supply := what_to_supply(" ".join(filter(None, commands))):
        yield Paragraph(supply, SUMMARY)


def _answers_in_text(overview: Overview, report: Report) -> Iterator[Block]:
    """Give one judge's answers in full. Of several, give a table and the best one's main ones."""
    judges = overview.judges
    if len(judges) == 1:
        for key, answer in judges[overview.best].items():
            yield Paragraph([_QUESTIONS[key], _badge(answer, "."), answer.sentence], IN_TEXT)
        return
    badges = ([Span(name, "name"), *map(_badge, own.values())] for name, own in judges.items())
    yield Table(
        "Overview", ("Judge", *_SHORT_QUESTIONS), badges, len(judges), "judge", None, IN_TEXT
    )
    for key, answer in judges[overview.best].items():
        is_news = answer.answer in ("no", "unclear") or (key, answer.answer) == ("accurate", "yes")
        if is_news:
            question = _QUESTIONS[key].replace(" it ", f" {name_of(overview.best)} ", 1)
            yield Paragraph([question, _badge(answer, "."), answer.sentence], IN_TEXT)
    in_full = (
        (presenting.judge_cell(name, report.judgments), *map(_cell, own.values()))
        for name, own in judges.items()
    )
    table = Table("Every answer", ("Judge", *_QUESTIONS.values()), in_full, len(judges), "judge")
    yield Folds({"Every answer in full": [table]}, SUMMARY)


def _badge(answer: Answer, end: str = "") -> Span:
    return Span(answer.words + end, "badge", answer.tone, answer.link)


def _cell(answer: Answer) -> Text:
    return [_badge(answer), Span(answer.sentence, "detail")]


def _worst_rows(report: Report) -> RowList:
    """Borrow the disagreements if there are rulings, and else the flips.

    A single run has no section of its own, so its rows are listed here.
    """
    if report.calibration is not None:
        return RowList(borrowed_from="calibration")
    if report.stability is not None:
        return RowList(borrowed_from="stability")
    return RowList(partial(rows.listing, report.parts["stability"].result, report, "overview"))


def _checks(overview: Overview, report: Report) -> Iterator[Check]:
    for judge, own in overview.judges.items():
        for key, answer in own.items():
            yield Check("overview", f"{key} [{judge}]", _RESULTS[answer.answer], answer.sentence)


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
