"""The scores section: what it presents, and its JSON."""

from collections.abc import Iterator
from typing import Any

from evalarc_report.formatting import counted, percent
from evalarc_report.model.blocks import (
    PAGE,
    SUMMARY,
    TERMINAL,
    Block,
    Column,
    Paragraph,
    Span,
    Table,
    Template,
    Text,
)
from evalarc_report.model.report import Report, Section
from evalarc_report.model.section import Check, Finding, Json, SectionFile
from evalarc_report.sections.scores import analysis, wording
from evalarc_report.sections.scores.types import Scores, SeriesScores
from evalarc_report.sections.scores.wording import number

_MOST_CARDS = 24
_MOST_IN_TEXT = 8
_MOST_BINS = 12


def _finding(scores: Scores, report: Report) -> Finding:
    return Finding("warn", wording.no_rule_sentence(scores), [wording.rule_advice(scores, report)])


def _sentences(each: SeriesScores) -> list[str]:
    sentences = []
    if each.between_runs:
        sentences.append(wording.runs_sentence(each.between_runs))
    for found in each.rulings:
        sentences.append(
            f"{wording.rulings_sentence(found)} {wording.means_sentence(found)}".strip()
        )
    return sentences


def _line(each: SeriesScores) -> str:
    return " ".join([f"{wording.title(each)} {wording.gave(each)}.", *_sentences(each)])


def _blocks(scores: Scores, report: Report) -> Iterator[Block]:
    cards = [
        (wording.title(each), wording.gave(each), _sentences(each), each)
        for each in scores.series[:_MOST_CARDS]
    ]
    yield Template("scores.html.j2", {"cards": cards, "most_bins": _MOST_BINS})
    for each in scores.series[:_MOST_IN_TEXT]:
        yield Paragraph(_line(each), (*SUMMARY, *TERMINAL))
        bins = (
            f"{b.value}: {percent(b.judgments / each.judgments)}" for b in each.bins[:_MOST_BINS]
        )
        spread = f"Of {counted(each.judgments, 'judgment')}: {'; '.join(bins) or 'none'}."
        yield Paragraph(Span(spread, "detail"), SUMMARY)
    for places, most in (PAGE, _MOST_CARDS), ((*SUMMARY, *TERMINAL), _MOST_IN_TEXT):
        if rest := scores.series[most:]:
            yield Paragraph(f"{len(rest):,} more are in scores.json.", places)
    probes: list[list[Text]] = []
    slices: list[list[Text]] = []
    for each in scores.series:
        name = Span(wording.title(each), "name")
        for probe, targets, original, probed in each.probes:
            probes.append(
                [name, Span(probe, "name"), f"{targets:,}", number(original), number(probed)]
            )
        for field, value, targets, mean in each.slices:
            slices.append([name, Span(f"{field}: {value}", "name"), f"{targets:,}", number(mean)])
    if probes:
        yield _table("Mean score under each probe", "Probe", ["Original", "Probed"], probes)
    if slices:
        yield _table("Mean score by slice", "Slice", ["Mean score"], slices)


def _table(heading: str, kind: str, means: list[str], rows: list[list[Text]]) -> Table:
    numbers = [Column(title, numeric=True) for title in ("Targets", *means)]
    return Table(heading, ["Judge", kind, *numbers], rows, len(rows), heading=heading)


def _entries(scores: Scores) -> Iterator[Json]:
    for each in scores.series:
        yield {
            "judge": each.series.judge,
            "evaluator": each.series.evaluator,
            "side": each.side,
            "judgments": each.judgments,
            "targets": each.targets,
            "mean": each.mean,
            "distribution": [one._asdict() for one in each.bins],
            "between_runs": each.between_runs and each.between_runs._asdict(),
            "rulings": [one._asdict() for one in each.rulings],
            "probes": [one._asdict() for one in each.probes],
            "slices": [one._asdict() for one in each.slices],
        }


def _recount(saved: Any) -> Iterator[tuple[str, object, object]]:
    for place, each in enumerate(saved["scores"]):
        total = sum(one["judgments"] for one in each["distribution"])
        yield f"scores[{place}].judgments", each["judgments"], total


def _checks(scores: Scores, report: Report) -> Iterator[Check]:
    """One skipped case for each judge and evaluator, since nothing here can pass or fail."""
    for each in scores.series:
        name = f"{each.series.evaluator} [{each.series.judge}] {each.side or ''}".strip()
        yield Check("scores", name, "skipped", _line(each))


SECTION = Section(
    name="scores",
    title="Scores",
    question=None,
    analyse=analysis.analyse,
    finding=_finding,
    figures=lambda scores, _: {"scores": list(_entries(scores))},
    file=lambda scores, _: SectionFile({}, "scores", _entries(scores)),
    recount=_recount,
    blocks=_blocks,
    checks=_checks,
)
