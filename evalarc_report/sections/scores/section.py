"""The scores section: what it presents, and its JSON."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from evalarc_report.formatting import counted, percent, value_text
from evalarc_report.model.blocks import (
    PAGE,
    SUMMARY,
    TERMINAL,
    Block,
    Column,
    Paragraph,
    RowList,
    Span,
    Table,
    Template,
    Text,
)
from evalarc_report.model.report import Report, Section
from evalarc_report.model.rows import ALL, Listing, Remark, State
from evalarc_report.model.section import Check, Finding, Json, SectionFile
from evalarc_report.sections.listing import ListBuilder
from evalarc_report.sections.scores import analysis, wording
from evalarc_report.sections.scores.types import RuledValue, Scores, SeriesScores
from evalarc_report.sections.scores.wording import number
from evalarc_report.stats.ranks import ranks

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
    if report.grid is not None and any(each.ruled for each in scores.series):
        yield Paragraph("The ruled targets, starting where you and the judge differ most.")
        yield RowList(partial(_listing, scores, report))


def _listing(scores: Scores, report: Report) -> Listing:
    builder = ListBuilder(report, report.judgments, _state)
    gaps: list[tuple[float, RuledValue]] = []
    for each in scores.series:
        ours = ranks([one.ruling for one in each.ruled])
        theirs = ours
        if each.series.pass_rule.by_score:
            theirs = ranks([float(one.value) for one in each.ruled])
        for one, our_rank, their_rank in zip(each.ruled, ours, theirs, strict=True):
            gaps.append((abs(our_rank - their_rank) / len(ours), one))
    for _, one in sorted(gaps, key=lambda gap: -gap[0]):
        notes = [Remark(f"Ruling by {r.annotator}: {r.label}", r.note) for r in one.rulings]
        builder.add(one.target, _ruling_words(one.ruling), builder.every_run(one.target), notes)
    return builder.listing("scores", [ALL])


def _ruling_words(ruling: float | bool) -> str:
    if isinstance(ruling, bool):
        return "Ruled pass" if ruling else "Ruled reject"
    return f"Ruled {value_text(ruling)}"


def _state(words: str) -> State:
    return State(words, "none", "", ())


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
    for place, each in enumerate(saved["series"]):
        total = sum(one["judgments"] for one in each["distribution"])
        yield f"series[{place}].judgments", each["judgments"], total


def _checks(scores: Scores, report: Report) -> Iterator[Check]:
    """Give one skipped case for each judge and evaluator, since nothing here can pass or fail."""
    for each in scores.series:
        name = f"{each.series.evaluator} [{each.series.judge}] {each.side or ''}".strip()
        yield Check("scores", name, "skipped", _line(each))


SECTION = Section(
    name="scores",
    title="Scores",
    question=None,
    analyse=analysis.analyse,
    finding=_finding,
    figures=lambda scores, _: {"scores": {"series": list(_entries(scores))}},
    file=lambda scores, _: SectionFile({}, "series", _entries(scores)),
    recount=_recount,
    blocks=_blocks,
    checks=_checks,
)
