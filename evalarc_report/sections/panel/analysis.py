"""Panels: a strict majority of the seats upholds a claim, and a counterexample can veto it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations
from operator import attrgetter

from evalarc_report.errors import InputError
from evalarc_report.formatting import counted, listed, natural_key, quoted
from evalarc_report.grid.verdicts import NOT_APPLICABLE, SILENT, Verdict, choose
from evalarc_report.model.base import Notice, grouped
from evalarc_report.model.grid import PASS, REJECT, Grid, Unit
from evalarc_report.model.report import Report
from evalarc_report.model.section import Analysed
from evalarc_report.model.supplements import Attempt
from evalarc_report.sections import is_convened
from evalarc_report.sections.panel.types import (
    OUTCOME_WORDS,
    Claim,
    ClaimOutcome,
    CounterexampleState,
    Panel,
    PanelCounts,
    SeatPair,
)
from evalarc_report.stats import agreement

_SILENT_SEAT = Verdict(SILENT)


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
        return "flaky" if "failed" in outcomes else "passed"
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
