"""Panels: a strict majority of the seats upholds a claim, and a counterexample can veto it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations
from operator import attrgetter
from typing import Any, get_args

from evalarc_report.errors import InputError
from evalarc_report.formatting import counted, listed, natural_key, percent, quoted
from evalarc_report.grid.verdicts import ACCEPTED, NOT_APPLICABLE, SILENT, Verdict, choose
from evalarc_report.model import naming
from evalarc_report.model.base import Notice, grouped, plain
from evalarc_report.model.blocks import (
    SUMMARY,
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
    Text,
)
from evalarc_report.model.grid import PASS, REJECT, Grid, Unit
from evalarc_report.model.report import Report, Section
from evalarc_report.model.section import Analysed, Check, CheckResult, Finding, Json, SectionFile
from evalarc_report.model.supplements import Attempt
from evalarc_report.sections import is_convened, presenting
from evalarc_report.sections.listing import WorstRows, row_list
from evalarc_report.sections.panel.rows import listing
from evalarc_report.sections.panel.types import (
    OUTCOME_WORDS,
    Claim,
    ClaimOutcome,
    CounterexampleState,
    Panel,
    PanelCounts,
    SeatPair,
)
from evalarc_report.sections.presenting import out_of
from evalarc_report.stats import agreement

_SILENT_SEAT = Verdict(SILENT)
_ATTEMPT_KEYS = ("attempt", "outcome", "exit_code", "engine")
_MOST_SEATS = 12
_MOST_ORDERS = 6
_RULES = (
    "A claim is vetoed if its counterexample, a test written to disprove it, did so in both runs. "
    "Otherwise it is not upheld if it would lack a majority even with every missing vote. It is "
    "undecided if a missing vote or an unfinished test could still change the result, and upheld "
    "if not. Each judge (a seat) votes once: {vote}. Saved votes cannot show whether the judges "
    "saw each other's votes."
)


def outcome_of(
    seats: int, upholding: int, missing: int, state: CounterexampleState
) -> ClaimOutcome:
    """Decide a claim. A silent seat stays in the count of seats, and a tie is no majority."""
    if state == "failed":
        return "vetoed"
    if 2 * (upholding + missing) <= seats:
        return "not_upheld"
    if 2 * upholding <= seats or state == "unfinished":
        return "undecided"
    return "upheld"


def state_of(attempts: Sequence[Attempt], declared: bool) -> CounterexampleState:
    """Sum up a counterexample's runs. One that ended in an error is not a finished run."""
    finished = {a.attempt for a in attempts if a.outcome != "error"}
    outcomes = {a.outcome for a in attempts}
    if "passed" in outcomes:
        if "failed" in outcomes:
            return "flaky"
        return "passed"
    if len(finished) == 2:
        return "failed"
    if attempts or declared:
        return "unfinished"
    return "none"


def analyse(report: Report) -> Analysed[Panel]:
    """Count the votes on every claim."""
    grid, declared, attempts = report.judgments, report.options.seats, report.supplements.attempts
    verdicts = choose(grid, report.options)
    seats = _seats(grid, declared)
    units = grid.targets_by_unit()
    runs = grouped(sorted(attempts or (), key=attrgetter("attempt")), attrgetter("case_id"))
    claims = [
        _claim(grid, unit, targets, seats[unit.evaluator], verdicts, runs.get(unit.case_id, ()))
        for unit, targets in units.items()
        if any(verdicts[target].vote != NOT_APPLICABLE for target in targets)
    ]
    outcomes = Counter(claim.outcome for claim in claims)
    names = list(dict.fromkeys(seat for group in seats.values() for seat in group))
    flaky = sum(claim.counterexample == "flaky" for claim in claims)
    by_outcome: dict[str, int] = {outcome: outcomes[outcome] for outcome in OUTCOME_WORDS}
    counts = PanelCounts(seats=names, claims=len(claims), flaky_counterexamples=flaky, **by_outcome)
    warnings = [*_absent_seats(grid, declared), *_stray_attempts(attempts or (), units)]
    warnings += _different_outputs(grid, units)
    if is_convened(report):
        warnings += _lone_seats(seats)
        if attempts is None:
            warnings += _runs_not_given(claims)
    return Analysed(Panel(counts, seats, claims, list(_pairs(claims, seats, names))), warnings)


def _seats(grid: Grid, declared: Sequence[str]) -> dict[str, list[str]]:
    seats: dict[str, list[str]] = {}
    for series in grid.series:
        seats.setdefault(series.evaluator, []).append(series.judge)
    if not declared:
        return seats
    if not any(series.judge in declared for series in grid.series):
        raise InputError("--seat", "none of those seats has voted", _choices(grid))
    return {evaluator: list(dict.fromkeys(declared)) for evaluator in seats}


def _choices(grid: Grid) -> str:
    judges = sorted({series.judge for series in grid.series}, key=natural_key)
    return f"The judges are {listed(map(quoted, judges), 30)}."


def _absent_seats(grid: Grid, declared: Sequence[str]) -> Iterator[Notice]:
    judges = {series.judge for series in grid.series}
    if absent := [seat for seat in declared if seat not in judges]:
        message = f"No votes from {listed(absent)}, counted as silent. {_choices(grid)}"
        yield Notice(code="seat_absent", message=message)


def _lone_seats(seats: Mapping[str, Sequence[str]]) -> Iterator[Notice]:
    if alone := [evaluator for evaluator, own in seats.items() if len(own) == 1]:
        where = f" on {listed(alone)}" if len(seats) > 1 else ""
        message = (
            f"The panel has one seat{where}, so its vote alone decides. If each seat has its own "
            "file, they were read as runs of one judge: give the rows a judge column, or name the "
            "one that they have with --column judge=HEADER."
        )
        yield Notice(code="one_seat", message=message)


def _runs_not_given(claims: Sequence[Claim]) -> Iterator[Notice]:
    if waiting := sum(claim.counterexample == "unfinished" for claim in claims):
        message = (
            f"The runs of {counted(waiting, 'counterexample')} were not given, so those claims "
            "can be neither vetoed nor upheld. Add --counterexamples FILE."
        )
        yield Notice(code="counterexamples_not_given", message=message)


def _stray_attempts(attempts: Sequence[Attempt], units: Collection[Unit]) -> Iterator[Notice]:
    if not attempts:
        return
    claims = {(unit.case_id, name) for unit in units for name in (None, unit.evaluator)}
    stray = {
        " on ".join(filter(None, (attempt.case_id, attempt.evaluator)))
        for attempt in attempts
        if (attempt.case_id, attempt.evaluator) not in claims
    }
    if stray:
        names = listed(sorted(stray, key=natural_key))
        message = f"No claim matches the counterexample runs of {names}, so they veto nothing."
        yield Notice(code="counterexamples_unmatched", message=message)


def _claim(
    grid: Grid,
    unit: Unit,
    targets: Sequence[int],
    seats: Sequence[str],
    verdicts: Sequence[Verdict],
    attempts: Sequence[Attempt],
) -> Claim:
    by_judge = {grid.targets[target].series.judge: target for target in targets}
    seated = [by_judge.get(seat) for seat in seats]
    cast = [_SILENT_SEAT if target is None else verdicts[target] for target in seated]
    votes, cells = "".join([each.vote for each in cast]), [each.cell for each in cast]
    upholding = votes.count(PASS)
    missing = len(votes) - upholding - votes.count(REJECT)
    own = [attempt for attempt in attempts if attempt.evaluator in (None, unit.evaluator)]
    declared = any(grid.subjects[grid.targets[t].subject].has_counterexample for t in targets)
    state = state_of(own, declared)
    outcome = outcome_of(len(seats), upholding, missing, state)
    return Claim(unit, outcome, votes, seated, cells, upholding, missing, state, own)


def _different_outputs(grid: Grid, units: Mapping[Unit, Sequence[int]]) -> Iterator[Notice]:
    if len(grid.subjects) > 2:
        cases = {
            unit.case_id: None
            for unit, targets in units.items()
            if len({grid.digest_of(grid.targets[target]) for target in targets} - {None}) > 1
        }
        if cases:
            message = (
                f"The judges were shown different outputs for {counted(len(cases), 'case')} "
                f"({listed(cases)}), so their votes there are not about the same thing."
            )
            yield Notice(code="outputs_differ_between_judges", message=message)


def _pairs(
    claims: Sequence[Claim], seats: Mapping[str, Sequence[str]], names: Sequence[str]
) -> Iterator[SeatPair]:
    """Measure how far each two seats agree, on the claims that both voted on."""
    tables: dict[tuple[str, str], Counter[tuple[str, str]]] = defaultdict(Counter)
    for (evaluator, votes), times in Counter((c.unit.evaluator, c.votes) for c in claims).items():
        cast = dict(zip(seats[evaluator], votes, strict=True))
        voting = [name for name in names if cast.get(name) in (PASS, REJECT)]
        for first, second in combinations(voting, 2):
            tables[first, second][cast[first], cast[second]] += times
    for first, second in combinations(names, 2):
        table = tables[first, second]
        tp, fn, fp, tn = (table[a, b] for a in (PASS, REJECT) for b in (PASS, REJECT))
        if n := table.total():
            kappa = agreement.kappa(tp, fn, fp, tn)
            yield SeatPair(first, second, n, tp + tn, None if kappa is None else float(kappa))


def _finding(panel: Panel, report: Report) -> Finding:
    c = panel.counts
    who = f"The panel of {counted(len(c.seats), 'judge')}"
    headline = f"{who} upholds {c.upheld:,} of {counted(c.claims, 'claim')}."
    rest = {
        "lacked a majority": c.not_upheld,
        "still undecided, for lack of a vote or a test run": c.undecided,
        "disproved by a test (vetoed)": c.vetoed,
    }
    others = "; ".join(f"{count:,} {words}" for words, count in rest.items() if count)
    notes = [f"The rest, to read below: {others}."] if others else []
    notes.append("A claim needs the votes of over half the judges, counting any that did not vote.")
    if c.flaky_counterexamples:
        flaky = counted(c.flaky_counterexamples, "test")
        notes.append(f"{flaky} disproved a claim in only one of two runs, which vetoes nothing.")
    if alone := [evaluator for evaluator, seats in panel.seats.items() if len(seats) == 1]:
        where = f" on {listed(alone)}" if len(panel.seats) > 1 else ""
        notes.append(f"There is only one judge{where}, so its vote alone decides.")
    return Finding("warn" if c.undecided or not c.claims else "good", headline, notes, c.seats)


def _checks(panel: Panel, report: Report) -> Iterator[Check]:
    seats = tuple(panel.counts.seats)
    for claim in panel.claims:
        message = (
            f"{OUTCOME_WORDS[claim.outcome]}: {claim.upholding:,} of "
            f"{counted(len(claim.votes), 'seat')} for it, {claim.missing:,} silent; "
            f"counterexample: {claim.counterexample}."
        )
        result: CheckResult = "error" if claim.outcome == "undecided" else "passed"
        evaluator, name = claim.unit.evaluator, naming.unit_name(claim.unit)
        yield Check(f"panel.{evaluator}", name, result, message, str, seats, evaluator)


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
        Stat("panel.upheld", c.upheld, "upheld by over half the judges"),
        Stat("panel.not_upheld", c.not_upheld, "not upheld"),
        Stat("panel.undecided", c.undecided, "undecided", "gap"),
        Stat("panel.vetoed", c.vetoed, "vetoed: disproved by a test", "flip"),
    ]
    yield Stats(stats)
    yield from _seat_orders(panel, report.judgments)
    yield Folds(dict(_folds(panel, report)))
    yield _seat_votes(panel, report.judgments)
    in_summary = c.claims if report.lead == "panel" else 0
    worst = WorstRows("Claims, vetoed and undecided first", in_summary, tally_title="Upheld by")
    yield from row_list(partial(listing, panel, report), worst, report)


def _seat_orders(panel: Panel, grid: Grid) -> Iterator[Paragraph]:
    """Name the seats in the order of a row's votes, which may differ between evaluators."""
    identities = {series.judge: series.identity for series in grid.series}
    orders = grouped(panel.seats, lambda evaluator: tuple(panel.seats[evaluator]))
    for seats, evaluators in list(orders.items())[:_MOST_ORDERS]:
        where = f" on {listed(evaluators, 4)}" if len(orders) > 1 else ""
        text: list[str | Span] = [
            f"{counted(len(seats), 'judge')}{where} (seats), in the order of the votes:"
        ]
        for place, seat in enumerate(seats[:_MOST_SEATS], 1):
            model = naming.judge_words(identities[seat]) if seat in identities else "never voted"
            text += [Span(seat, "strong"), f"({model}){'.' if place == len(seats) else ';'}"]
        yield Paragraph([*text, "…"] if len(seats) > _MOST_SEATS else text)
    if len(orders) > _MOST_ORDERS:
        yield Paragraph("Other evaluators have other judges. Open a row to see their names.")


def _folds(panel: Panel, report: Report) -> Iterator[tuple[str, list[Block]]]:
    if panel.pairs:
        rows = []
        for first, second, n, agreed, kappa in panel.pairs:
            figure = presenting.decimal_cell(kappa, "both always vote one way")
            rows.append((first, second, percent(agreed / n), out_of(agreed, n), figure))
        numbers = [Column(t, numeric=True) for t in ("Agree", "Claims both voted on", "Kappa")]
        table = Table("Agreement between seats", ["Seat", "Other seat", *numbers], rows, len(rows))
        caution: Text = [
            "Judges that agree may share a mistake. A panel is often worse than its best judge;",
            Span("panel --labels", "code"),
            "measures both against your labels. Kappa is agreement beyond chance: 1 is perfect.",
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


SECTION = Section(
    name="panel",
    title="Panel",
    report_title="Panel",
    textless_claims=True,
    question="complete",
    analyse=analyse,
    finding=_finding,
    figures=lambda panel, _: {"panel": plain(panel.counts)},
    file=file,
    recount=recount,
    blocks=blocks,
    checks=_checks,
)
