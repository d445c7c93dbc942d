"""A card for each judge and evaluator: the table of rulings by verdicts, and the finer figures."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from evalarc_report.formatting import counted, decimal, percent, percent_range
from evalarc_report.model.base import Number
from evalarc_report.model.blocks import Link, Template, Tone
from evalarc_report.model.grid import Series
from evalarc_report.model.judgment import DEFAULT_EVALUATOR
from evalarc_report.model.options import Options
from evalarc_report.model.report import Report
from evalarc_report.sections.calibration import wording
from evalarc_report.sections.calibration.rows import CELL_MENU, cell_option
from evalarc_report.sections.calibration.scores import FULL_TABLE
from evalarc_report.sections.calibration.types import (
    CELL_WORDS,
    PANEL,
    RANK,
    WRONG,
    Calibration,
    Cell,
    Score,
    SweepPoint,
)
from evalarc_report.sections.measures import cost_words

_MOST_JUDGES = 40
_MOST_CARDS = 120
_SCORED_ON = {"majority": "the majority of its runs", PANEL: "the panel's outcome"}
_MOST_RUNS = 12


class Count(NamedTuple):
    """One cell of a table, which links to its rows."""

    value: int
    words: str
    differs: bool
    link: Link


class CountRow(NamedTuple):
    """The targets with one ruling, and on how many of them the judge is right."""

    name: str
    counts: Sequence[Count]
    right: int
    total: int


class CountTable(NamedTuple):
    """Rulings down, verdicts across."""

    caption: str
    columns: Sequence[str]
    rows: Sequence[CountRow]


class Card(NamedTuple):
    """One judge on one evaluator, or on all of them."""

    title: str
    badge: tuple[str, Tone] | None
    tables: Sequence[CountTable]
    next_step: str | None
    facts: Sequence[str]
    sweep: Sequence[SweepPoint] = ()
    threshold: Number | None = None


def cards(calibration: Calibration, report: Report) -> Template:
    """Present the cards of each judge that has rulings, as far as there is room."""
    judges = calibration.best_first()[:_MOST_JUDGES]
    most = max(_MOST_CARDS // len(judges), 1)
    folds = []
    for name in judges:
        judge = calibration.judges[name]
        evaluators = list(judge.by_evaluator)
        own = [_card(calibration, name, evaluator, report) for evaluator in evaluators[:most]]
        if len(evaluators) > 1 and judge.kappa is not None:
            facts = ["Pooling can hide a weak evaluator, so the decision rests on each one."]
            facts += _facts(judge, None, report.options)
            tables = _tables(judge, {"judge": name})
            own.append(Card("All evaluators, pooled", None, tables, None, facts))
        run = judge.verdict if judge.verdict.startswith("run") else f"run {judge.verdict}"
        if own:
            folds.append((name, _SCORED_ON.get(judge.verdict, run), own, len(evaluators[most:])))
    left_out = len(calibration.judges) - len(judges)
    return Template("calibration.html.j2", {"judges": folds, "judges_left_out": left_out})


def _card(calibration: Calibration, name: str, evaluator: str, report: Report) -> Card:
    score = calibration.judges[name].by_evaluator[evaluator]
    series = wording.series_of(report.judgments, name, evaluator)
    return Card(
        name if evaluator == DEFAULT_EVALUATOR else evaluator,
        wording.badge(score),
        _tables(score, {"judge": name, "evaluator": evaluator}),
        _next_step(report, name, evaluator, score),
        list(_facts(score, series, report.options)),
        (score.dev or score).threshold_sweep,
        series.pass_rule.threshold if series else None,
    )


def _tables(score: Score, query: Mapping[str, str]) -> list[CountTable]:
    """Build a card's tables. They leave out any test set, since each cell links to its cases."""
    shown = score.dev or score
    caption = "Outside the test set" if score.dev else ""
    tables = []
    if shown.tp is not None:
        tables.append(CountTable(caption, ("Judge passes", "Judge rejects"), _passes(shown, query)))
    if shown.table:
        tables.append(_labels(shown.table, query, caption))
    return tables


def _passes(score: Score, query: Mapping[str, str]) -> list[CountRow]:
    def count(cell: Cell) -> Count:
        link = Link("calibration", {**query, "filter": cell})
        return Count(getattr(score, cell), CELL_WORDS[cell], cell in WRONG, link)

    tp, fn, fp, tn = count("tp"), count("fn"), count("fp"), count("tn")
    return [
        CountRow("Ruled pass", (tp, fn), tp.value, tp.value + fn.value),
        CountRow("Ruled reject", (fp, tn), tn.value, fp.value + tn.value),
    ]


def _labels(
    table: Mapping[str, Mapping[str, int]], query: Mapping[str, str], caption: str
) -> CountTable:
    """Build the table of labels or ratings, with only the commonest if there are many."""
    totals = {ruled: sum(row.values()) for ruled, row in table.items()}
    columns = list(next(iter(table.values())))
    names = [ruled for ruled in table if totals[ruled]]
    if any(list(row) != columns for row in table.values()) or len(table) > FULL_TABLE:
        commonest = sorted(names, key=lambda name: -totals[name])[: FULL_TABLE // 2]
        names = columns = [name for name in names if name in commonest]
        caption = f"{caption or 'Rulings'}: the {len(names)} commonest; the JSON has all"
    rows = []
    for ruled in names:
        counts = []
        for given in columns:
            option = cell_option(ruled, given)
            link = Link("calibration", {**query, "filter": "all", CELL_MENU: option})
            words = f"Ruled {ruled}, judge {given}"
            counts.append(Count(table[ruled].get(given, 0), words, ruled != given, link))
        rows.append(CountRow(f"Ruled {ruled}", counts, table[ruled].get(ruled, 0), totals[ruled]))
    return CountTable(caption, [f"Judge {given}" for given in columns], rows)


def _next_step(report: Report, name: str, evaluator: str, score: Score) -> str | None:
    """Say what keeps the evaluator from confirming its next tier, and what to do."""
    tier = score.tier if RANK[score.confirmed_tier] else "ships"
    found = wording.explain(report, name, tier, evaluator)
    if found is None or found.code == "below":
        return None
    if found.code == "undetermined":
        return f"{found.why}."
    return f"{found.why}. {found.fix}"


def _facts(score: Score, series: Series | None, options: Options) -> Iterator[str]:
    shown = partial(wording.kappa_text, options=options)
    if score.dev is not None:
        yield (
            f"Kappa is {shown(score.kappa)} on {score.n:,} in the test set, and "
            f"{shown(score.dev.kappa)} on {score.dev.n:,} outside it. The figures below are the "
            "test set's."
        )
    if series is not None and (offset := wording.offset_words(score, series)):
        yield f"On average it rates {offset}. Weighted kappa: {shown(score.weighted_kappa)}."
    if score.missing and score.kappa_worst_case is not None:
        missing, worst = f"{score.missing:,}", shown(score.kappa_worst_case)
        yield f"Worst case, with the {missing} not assessed counted as wrong: kappa {worst}."
    if score.kappa_reweighted is not None:
        yield (
            "The judge's verdicts on the ruled cases are not typical of all cases. Weighted back "
            f"to all of them, kappa is {shown(score.kappa_reweighted)}."
        )
    if score.not_blind:
        yield f"{score.not_blind:,} of {counted(score.n, 'ruling')} were not made blind."
    if score.ties and score.kappa_with_ties is not None:
        with_ties = shown(score.kappa_with_ties)
        yield f"Kappa with the {score.ties:,} tied counted each way: {with_ties}."
    if 0 < score.contested < score.n:
        yield f"Kappa without the {score.contested:,} contested: {shown(score.kappa_uncontested)}."
    if score.kappa_against_annotators is not None:
        yield f"Kappa with each annotator alone: {shown(score.kappa_against_annotators)}."
    if score.kappa_by_run:
        kappas = [shown(kappa) for kappa in score.kappa_by_run.values()]
        sentence = f"Kappa by run: {', '.join(kappas)}."
        if len(kappas) > _MOST_RUNS:
            sentence = f"Kappa by run: {', '.join(kappas[:_MOST_RUNS])}, …"
        if score.runs_straddle_bar:
            sentence += " The runs fall on both sides of a bar."
        yield sentence
    if len(score.kappa_by_majority) > 1:
        sizes = (f"{shown(kappa)} with {size}" for size, kappa in score.kappa_by_majority.items())
        yield f"Mean kappa by the number of runs that vote: {', '.join(sizes)}."
    yield from _rates(score)
    if score.cost is not None:
        yield f"Cost: {cost_words(score.cost)}."


def _rates(score: Score) -> Iterator[str]:
    if score.score_kappa is not None:
        kappa = decimal(score.score_kappa)
        sentence = f"Kappa on the raw values: {kappa} on {score.score_kappa_n:,}"
        if score.score_kappa_left_out:
            sentence += f"; {score.score_kappa_left_out:,} with no majority value left out"
        yield f"{sentence}."
    if (rate := score.corrected_pass_rate) is not None:
        yield (
            f"The judge passes {percent(rate.judge_passed / rate.judged)} "
            f"({rate.judge_passed:,} of {rate.judged:,}). Corrected by "
            f"{counted(rate.rulings, 'random ruling')}: {percent(rate.pass_rate)} "
            f"({percent_range(rate.interval)})."
        )
