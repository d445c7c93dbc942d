"""The panel section: its headline, its JSON, its JUnit cases and what it presents."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, get_args

from evalarc_report.formatting import counted, listed, percent
from evalarc_report.grid.verdicts import ACCEPTED
from evalarc_report.model import naming
from evalarc_report.model.base import plain
from evalarc_report.model.blocks import (
    SUMMARY,
    Bar,
    Block,
    Column,
    Folds,
    Paragraph,
    RowList,
    Share,
    Span,
    Stat,
    Stats,
    Table,
    Text,
)
from evalarc_report.model.grid import Grid
from evalarc_report.model.report import Report, Section
from evalarc_report.model.section import Check, CheckResult, Finding, Json, SectionFile
from evalarc_report.sections import presenting
from evalarc_report.sections.panel import analysis
from evalarc_report.sections.panel.rows import listing, shown_target, worst_first
from evalarc_report.sections.panel.types import OUTCOME_WORDS, Claim, ClaimOutcome, Panel
from evalarc_report.sections.presenting import out_of

_ATTEMPT_KEYS = ("attempt", "outcome", "exit_code", "engine")
_MOST_SEATS = 12
_MOST_ORDERS = 6
_RULES = (
    "The first that applies: vetoed if its counterexample failed in both runs; not upheld if it "
    "could not reach a strict majority even with every silent seat; undecided if silent seats or "
    "an unfinished counterexample could still change it; otherwise upheld. Each seat votes once: "
    "{vote}. Saved votes cannot show that the seats were blind to each other."
)


def _finding(panel: Panel, report: Report) -> Finding:
    c = panel.counts
    rest = (f"{c.not_upheld:,} not upheld", f"{c.undecided:,} undecided", f"{c.vetoed:,} vetoed")
    headline = f"The panel upholds {c.upheld:,} of {counted(c.claims, 'claim')}: {', '.join(rest)}."
    notes = ["A claim needs a strict majority of all its seats, the silent ones included."]
    if c.flaky_counterexamples:
        flaky = counted(c.flaky_counterexamples, "counterexample")
        notes.append(f"{flaky} failed once and passed once, which vetoes nothing.")
    if alone := [evaluator for evaluator, seats in panel.seats.items() if len(seats) == 1]:
        where = f" on {listed(alone)}" if len(panel.seats) > 1 else ""
        notes.append(f"There is only one seat{where}, so its vote alone decides.")
    return Finding("warn" if c.undecided or not c.claims else "good", headline, notes)


def _checks(panel: Panel, report: Report) -> Iterator[Check]:
    for claim in panel.claims:
        message = (
            f"{OUTCOME_WORDS[claim.outcome]}: {claim.upholding:,} of "
            f"{counted(len(claim.votes), 'seat')} for it, {claim.missing:,} silent; "
            f"counterexample: {claim.counterexample}."
        )
        result: CheckResult = "error" if claim.outcome == "undecided" else "passed"
        evaluator, name = claim.unit.evaluator, naming.unit_name(claim.unit)
        yield Check(f"panel.{evaluator}", name, result, message, evaluator=evaluator)


def file(panel: Panel, report: Report) -> SectionFile:
    """Return the content of `panel.json`."""
    pairs = [pair._asdict() for pair in panel.pairs]
    return SectionFile({**plain(panel.counts), "seat_pairs": pairs}, "outcomes", _outcomes(panel))


def _outcomes(panel: Panel) -> Iterator[Json]:
    for claim in panel.claims:
        seats = panel.seats[claim.unit.evaluator]
        yield {
            **claim.unit.ids(),
            "outcome": claim.outcome,
            "seats": len(seats),
            "upholding": claim.upholding,
            "missing": claim.missing,
            "votes": dict(zip(seats, map(ACCEPTED.get, claim.votes), strict=True)),
            "counterexample": claim.counterexample,
            "attempts": [{key: getattr(a, key) for key in _ATTEMPT_KEYS} for a in claim.attempts],
        }


def recount(recorded: Any) -> Iterator[tuple[str, object, int]]:
    """Return each total, as stated and as the listed claims give it."""
    outcomes = Counter(claim["outcome"] for claim in recorded["outcomes"])
    for name in get_args(ClaimOutcome):
        yield name, recorded[name], outcomes[name]


def blocks(panel: Panel, report: Report) -> Iterator[Block]:
    """Present the counts, the seats and the claims."""
    c = panel.counts
    parts = [
        Share("flip", "Vetoed", c.vetoed),
        Share("gap", "Undecided", c.undecided),
        Share("reject", "Not upheld", c.not_upheld),
        Share("pass", "Upheld", c.upheld),
    ]
    yield Bar("panel", parts)
    stats = [
        Stat("panel.claims", c.claims, "claim" if c.claims == 1 else "claims"),
        Stat("panel.upheld", c.upheld, "upheld by a strict majority"),
        Stat("panel.not_upheld", c.not_upheld, "not upheld"),
        Stat("panel.undecided", c.undecided, "undecided", "gap"),
        Stat("panel.vetoed", c.vetoed, "vetoed by a counterexample", "flip"),
    ]
    yield Stats(stats)
    yield from _seat_orders(panel, report.judgments)
    yield Folds(dict(_folds(panel, report)))
    yield _seat_votes(panel, report.judgments)
    worst = _claims(panel, report) if report.lead == "panel" else None
    yield RowList(partial(listing, panel, report), worst)


def _seat_orders(panel: Panel, grid: Grid) -> Iterator[Paragraph]:
    """Name the seats in the order of a row's votes, which may differ between evaluators."""
    identities = {series.judge: series.identity for series in grid.series}
    orders: dict[tuple[str, ...], list[str]] = {}
    for evaluator, own in panel.seats.items():
        orders.setdefault(tuple(own), []).append(evaluator)
    for seats, evaluators in list(orders.items())[:_MOST_ORDERS]:
        where = f" on {listed(evaluators, 4)}" if len(orders) > 1 else ""
        text: list[str | Span] = [
            f"{counted(len(seats), 'seat')}{where}, in the order of the votes below:"
        ]
        for place, seat in enumerate(seats[:_MOST_SEATS], 1):
            model = naming.judge_words(identities[seat]) if seat in identities else "never voted"
            text += [Span(seat, "strong"), f"({model}){'.' if place == len(seats) else ';'}"]
        yield Paragraph([*text, "…"] if len(seats) > _MOST_SEATS else text)
    if len(orders) > _MOST_ORDERS:
        yield Paragraph("Other evaluators have other seats; an opened row names its own.")


def _folds(panel: Panel, report: Report) -> Iterator[tuple[str, list[Block]]]:
    if panel.pairs:
        rows = []
        for first, second, n, agreed, kappa in panel.pairs:
            figure = presenting.decimal_cell(kappa, "both always vote one way")
            rows.append((first, second, percent(agreed / n), out_of(agreed, n), figure))
        numbers = [Column(t, numeric=True) for t in ("Agree", "Claims both voted on", "Kappa")]
        table = Table("Agreement between seats", ["Seat", "Other seat", *numbers], rows, len(rows))
        caution: Text = [
            "Seats that agree may share a mistake. A panel is often worse than its best seat;",
            Span("panel --labels", "code"),
            "measures both.",
        ]
        yield "Agreement between seats", [table, Paragraph(caution)]
    vote = f"in run {report.options.run}" if report.options.run else "in its first run"
    if report.options.verdict == "majority":
        vote = "by the majority of its runs"
    yield "How a claim is decided", [Paragraph(_RULES.format(vote=vote))]


def _seat_votes(panel: Panel, grid: Grid) -> Table:
    votes: dict[str, Counter[bool | None]] = {seat: Counter() for seat in panel.counts.seats}
    patterns = Counter((claim.unit.evaluator, claim.votes) for claim in panel.claims)
    for (evaluator, letters), times in patterns.items():
        for seat, vote in zip(panel.seats[evaluator], letters, strict=True):
            votes[seat][ACCEPTED.get(vote)] += times
    rows = []
    for seat, own in votes.items():
        counts = (out_of(own[vote], own.total()) for vote in (True, False, None))
        rows.append((presenting.judge_cell(seat, grid), *counts))
    titles = ("Seat", "Upholds", "Rejects", "No vote")
    return Table("Votes by seat", titles, rows, len(rows), "seat", places=SUMMARY)


def _claims(panel: Panel, report: Report) -> Table:
    grid = report.judgments
    columns = presenting.TargetColumns("panel", grid, report.options, judges=False)

    def row(claim: Claim) -> Sequence[Text]:
        odd_one_out = claim.votes.index(min(claim.votes, key=claim.votes.count))
        return (
            *columns.name_cells(claim.unit, ""),
            presenting.letters_cell(claim.votes),
            f"{claim.upholding:,} of {counted(len(claim.votes), 'seat')}",
            claim.counterexample,
            OUTCOME_WORDS[claim.outcome],
            *columns.text_cells(shown_target(claim, grid), claim.cells[odd_one_out]),
        )

    titles = (*columns.names, "Votes", "Upheld by", "Counterexample", "Outcome", *columns.texts)
    return Table("Claims", titles, map(row, worst_first(panel)), len(panel.claims), "claim")


SECTION = Section(
    name="panel",
    title="Panel",
    report_title="Panel",
    textless_claims=True,
    question="complete",
    analyse=analysis.analyse,
    finding=_finding,
    figures=lambda panel, _: {"panel": plain(panel.counts)},
    file=file,
    recount=recount,
    blocks=blocks,
    checks=_checks,
)
