"""The Overview section."""

from collections.abc import Iterator
from functools import partial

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
)
from evalarc_report.model.report import Report, Section
from evalarc_report.model.section import Analysed, Check, CheckResult, Json, SectionFile
from evalarc_report.sections import presenting, prompts
from evalarc_report.sections.overview import finding
from evalarc_report.sections.overview.answers import answers, weakest_slice
from evalarc_report.sections.overview.types import (
    ANSWER_TONES,
    ANSWER_WORDS,
    QUESTIONS,
    Answer,
    Overview,
    Verdict,
)
from evalarc_report.sections.stability import rows

_IN_TEXT: tuple[Place, ...] = ("summary", "terminal")
_RESULTS: dict[Verdict, CheckResult] = {
    "yes": "passed",
    "no": "failure",
    "unclear": "error",
    "not_measured": "skipped",
}


def _analyse(report: Report) -> Analysed[Overview]:
    names = dict.fromkeys(series.judge for series in report.judgments.series)
    judges = {name: answers(name, report) for name in names}
    return Analysed(Overview(judges, finding.next_step(judges, report)))


def _by_judge(overview: Overview) -> Json:
    return {
        judge: {
            key: {"answer": each.answer, **_advice(each.sentence, each.command)}
            for key, each in own.items()
        }
        for judge, own in overview.judges.items()
    }


def _advice(sentence: str, command: str | None) -> Json:
    return {"sentence": Sentence(sentence), "command": command and Sentence(command)}


def _figures(overview: Overview, report: Report) -> Json:
    step = overview.next_step
    return {
        "overview": _by_judge(overview),
        "next_step": _advice(step.words, step.command),
    }


def _blocks(overview: Overview, report: Report) -> Iterator[Block]:
    words = {"QUESTIONS": QUESTIONS, "WORDS": ANSWER_WORDS, "TONES": ANSWER_TONES}
    yield Template("overview.html.j2", {"overview": overview, **words})
    table = (
        (presenting.judge_cell(judge, report.judgments), *map(_cell, own.values()))
        for judge, own in overview.judges.items()
    )
    titles = ("Judge", *QUESTIONS.values())
    yield Table("Overview", titles, table, len(overview.judges), "judge", places=_IN_TEXT)
    step = overview.next_step
    yield Paragraph(
        [Span("Next:", "strong"), step.words, Span(step.command or "", "code")], _IN_TEXT
    )
    if weakness := weakest_slice(None, report):
        yield Paragraph([weakness[0], Span("See the rows", link=weakness[1])])
    if report.fields and report.result("slices") is None and not report.options.by:
        from evalarc_report.sections.slices.wording import suggestion

        yield Paragraph(suggestion(report) or "", EVERYWHERE)
    if report.stability is None and report.calibration is None:
        yield from prompts.blocks(report)
    yield _worst_targets(report)


def _cell(answer: Answer) -> Text:
    badge = Span(ANSWER_WORDS[answer.answer], "badge", ANSWER_TONES[answer.answer], answer.link)
    return [badge, Span(answer.sentence, "detail")]


def _worst_targets(report: Report) -> RowList:
    """A single run has no stability section, so its targets are listed here."""
    stability = report.stability
    flips = stability is not None and stability.summary.flips > 0
    if stability is not None:
        ruled = report.calibration is not None and not flips
        return RowList(borrowed_from="calibration" if ruled else "stability")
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
    finding=finding.finding,
    figures=_figures,
    file=lambda overview, report: SectionFile(_figures(overview, report)),
    blocks=_blocks,
    checks=_checks,
)
