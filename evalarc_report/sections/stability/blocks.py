"""What the stability section presents."""

from collections.abc import Iterator, Sequence
from functools import partial

from evalarc_report.formatting import counted, decimal, percent, percent_range
from evalarc_report.model.blocks import (
    SUMMARY,
    TERMINAL,
    Bar,
    Block,
    Column,
    Folds,
    Paragraph,
    Share,
    Span,
    Stat,
    Stats,
    Table,
    Template,
    Text,
)
from evalarc_report.model.doubt import standing
from evalarc_report.model.grid import Grid
from evalarc_report.model.report import SCOPE, Report
from evalarc_report.sections import presenting, prompts
from evalarc_report.sections.listing import WorstRows, row_list
from evalarc_report.sections.presenting import decimal_cell, out_of
from evalarc_report.sections.stability.rows import SHIFT_WORDS, listing
from evalarc_report.sections.stability.types import BaselineChange, Stability, Summary

_FLIPS = (
    "A target is one answer, as one judge grades it on one evaluator. It flips when its runs do "
    "not all give the same verdict; the Gate disagreement filter lists those. Agreement is not "
    "accuracy, and a missing judgment is not a reject."
)
_NO_RULE = "With no pass rule there is no verdict that could flip, so the list shows the scores."
_MEASURES = (
    "Flip chance is the chance that two runs disagree on a target; unlike the count of flipped "
    "targets, it does not grow with the number of runs. Krippendorff's alpha is 1 when runs always "
    "agree and 0 at chance."
)
_FEW_RUNS = (
    "A few agreeing runs are weak evidence for one target: three still allow the opposite verdict "
    "63% of the time. That is why a row shows its votes and not a percentage."
)


def blocks(stability: Stability, report: Report) -> Iterator[Block]:
    """Present the counts, the figures by judge, what changed since a baseline, and the targets."""
    s, grid = stability.summary, report.judgments
    yield from _counts(stability)
    complete = f"{s.complete_targets:,}/{s.required_targets:,}"
    yield Paragraph(
        f"{complete} required targets complete; {s.not_applicable_targets:,} not applicable. "
        + (_NO_RULE if s.gate_disagreements is None else _FLIPS)
    )
    line = f"{s.repetitions} runs; {complete} complete, {s.score_disagreements:,} with score "
    line += "variation"
    if s.all_rejected_targets is not None:
        line += f", {s.all_rejected_targets:,} rejected every time"
    yield Paragraph(f"{line}.", TERMINAL)
    yield Folds(dict(_folds(stability, report)))
    if report.calibration is None and any(series.prompt for series in grid.series):
        yield from prompts.blocks(report)
    columns = presenting.TargetColumns("stability", grid, report.options)
    if stability.change and (stability.change.shifts or stability.change.removed):
        yield _changes(stability.change, grid, columns)
    yield _by_judge(stability, report)
    if s.not_applicable_targets:
        left_out = counted(s.not_applicable_targets, "target")
        yield Paragraph(f"Not applicable, and in none of these counts: {left_out}.", SUMMARY)
    total = s.incomplete_targets
    if s.flips:
        total = sum(tally.flipped or tally.state == "incomplete" for tally in stability.tallies)
    worst = WorstRows(f"Flipped or incomplete: {counted(total, 'target')}, worst first", total)
    yield from row_list(partial(listing, stability, report), worst, report)


def _counts(stability: Stability) -> Iterator[Block]:
    s = stability.summary
    passing, rejected = s.all_passed_targets or 0, s.all_rejected_targets or 0
    labelled = stability.steady_labels
    scored = sum(tally.state == "scored" for tally in stability.tallies)
    unsettled = s.required_targets - passing - rejected - labelled - scored - s.flips
    parts = [Share("flip", "Flipped", s.flips), Share("gap", "Incomplete, no flip seen", unsettled)]
    if scored:
        parts.append(Share("none", "Scored, with no pass rule", scored))
    if s.all_passed_targets is not None:
        parts += [Share("reject", "Always reject", rejected), Share("pass", "Always pass", passing)]
    if labelled:
        parts.append(Share("pass", "Always the same label", labelled))
    if s.gate_disagreements is not None:
        yield Bar("stability", parts)
    even = all(own.repetitions == s.repetitions for own in stability.by_judge.values())
    each = "judgments each" if even else "judgments each, at most"
    stats = [
        Stat("summary.repetitions", s.repetitions, each),
        Stat("summary.incomplete_targets", s.incomplete_targets, "with missing assessments", "gap"),
        Stat("summary.score_disagreements", s.score_disagreements, "with score variation"),
    ]
    if s.gate_disagreements is not None:
        stats.insert(1, Stat("summary.gate_disagreements", s.flips, "flipped", "flip"))
    if s.all_rejected_targets is not None:
        stats.append(
            Stat("summary.all_rejected_targets", rejected, "rejected every time", "reject")
        )
    yield Stats(stats)


def _folds(stability: Stability, report: Report) -> Iterator[tuple[str, list[Block]]]:
    yield "By evaluator and judge", [_breakdown(stability, report), Paragraph(_MEASURES)]
    if stability.summary.passed_judgments is not None:
        doubted = {j for j in stability.by_judge if standing(report.doubts, "repeatable", [j])}
        yield "Pass rate by run", [Template("run_rates.html.j2", {"doubted": doubted})]
    yield "Scope", [Paragraph(SCOPE), Paragraph(_FEW_RUNS)]


def _breakdown(stability: Stability, report: Report) -> Table:
    def row(judge: str | None, evaluator: str | None, own: Summary) -> Sequence[Text]:
        return (
            judge or Span("All judges", "strong"),
            evaluator or Span("all evaluators", "strong"),
            out_of(own.gate_disagreements, own.verdict_targets),
            _flip_chance(own, report, judge, evaluator),
            out_of(own.expected_judgments - own.assessed_judgments, own.expected_judgments),
            f"{own.score_disagreements:,}",
            "" if own.all_rejected_targets is None else f"{own.all_rejected_targets:,}",
            _alpha(own),
            decimal_cell(own.score_alpha, own.undefined.get("score_alpha", "")),
        )

    groups: list[tuple[str | None, str | None, Summary]] = []
    groups += [(series.judge, series.evaluator, own) for series, own in stability.by_series.items()]
    if len(stability.by_judge) > 1 and len(stability.by_evaluator) > 1:
        groups += [(judge, None, own) for judge, own in stability.by_judge.items()]
        groups += [(None, evaluator, own) for evaluator, own in stability.by_evaluator.items()]
    if len(groups) > 1:
        groups.append((None, None, stability.summary))
    numbers = (
        "Flipped", "Flip chance, 95% interval", "Judgments missing", "Score varies",
        "Always rejected", "Alpha, verdicts", "Alpha, scores",
    )  # fmt: skip
    titles: list[str | Column] = ["Judge", "Evaluator", *(Column(t, numeric=True) for t in numbers)]
    rows = (row(*group) for group in groups)
    return Table("Stability by evaluator and judge", titles, rows, len(groups))


def _flip_chance(own: Summary, report: Report, judge: str | None, evaluator: str | None) -> Text:
    if own.flip_chance is None or own.flip_chance_interval is None:
        return ["undefined", Span(own.undefined["flip_chance"], "detail")]
    over = counted(own.comparable_targets, "target")
    if doubts := standing(report.doubts, "repeatable", judge and [judge], evaluator):
        detail = f"{percent(own.flip_chance)} over {over}, but {doubts[0].code}"
        return ["not established", Span(detail, "detail")]
    detail = f"{percent_range(own.flip_chance_interval)}, over {over}"
    return [Span(percent(own.flip_chance), "strong"), Span(detail, "detail")]


def _alpha(own: Summary) -> Text:
    """Write alpha on the verdicts, and say so if it is low because they are nearly all alike."""
    if own.alpha is None or own.passed_judgments is None or own.scored_targets:
        return decimal_cell(own.alpha, own.undefined.get("alpha", ""))
    share = own.passed_judgments / own.assessed_judgments
    if own.alpha >= 0.8 or 0.1 < share < 0.9:
        return decimal(own.alpha)
    nearly = "passes" if share > 0.5 else "is rejected"
    why = f"low partly because nearly everything {nearly} ({percent(share)} pass)"
    return [decimal(own.alpha), Span(why, "detail")]


def _by_judge(stability: Stability, report: Report) -> Table:
    def row(name: Text, judge: str | None, s: Summary) -> Sequence[Text]:
        return (
            name,
            f"{s.repetitions:,}",
            out_of(s.gate_disagreements, s.verdict_targets),
            out_of(s.incomplete_targets, s.required_targets),
            out_of(s.score_disagreements, s.required_targets),
            out_of(s.all_rejected_targets, s.verdict_targets),
            out_of(s.expected_judgments - s.assessed_judgments, s.expected_judgments),
            _flip_chance(s, report, judge, None),
        )

    grid = report.judgments
    rows = [row(presenting.judge_cell(j, grid), j, own) for j, own in stability.by_judge.items()]
    if len(rows) > 1:
        rows.insert(0, row(Span("All judges", "strong"), None, stability.summary))
    titles = (
        "Judge", "Runs", "Flipped", "Incomplete", "Score variation", "Always rejected",
        "Judgments not assessed", "Flip chance",
    )  # fmt: skip
    return Table("Stability by judge", titles, rows, len(rows), places=SUMMARY)


def _changes(change: BaselineChange, grid: Grid, columns: presenting.TargetColumns) -> Table:
    def rows() -> Iterator[Sequence[Text]]:
        for shift, words in SHIFT_WORDS.items():
            for index in (index for index, own in change.shifts.items() if own == shift):
                target = grid.targets[index]
                names = columns.name_cells(target.unit, target.series.judge)
                before = Span(change.earlier_votes.get(index, ""), "code")
                cells = range(target.start, target.stop)
                votes = grid.votes[target.start : target.stop]
                yield words, *names, before, presenting.votes_cell(grid, cells, votes)
        for name in change.removed:
            yield "Removed", *columns.name_cells(name.unit, name.judge, linked=False), "", ""

    total = len(change.shifts) + len(change.removed)
    titles = ("Since the baseline", *columns.names, "Votes before", "Votes")
    return Table("Since the baseline", titles, rows(), total, "change", places=SUMMARY)
