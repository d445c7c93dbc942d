"""The panel's list: a row a claim."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from evalarc_report.model import naming
from evalarc_report.model.grid import Grid, Target
from evalarc_report.model.report import Report
from evalarc_report.model.rows import (
    ALL,
    NO_CELL,
    Filter,
    Group,
    Listing,
    Remark,
    State,
)
from evalarc_report.sections.listing import ListBuilder, Votes, searchable
from evalarc_report.sections.panel.types import (
    OUTCOME_WORDS,
    Claim,
    ClaimOutcome,
    CounterexampleState,
    Panel,
)

_OUTCOME_TONES = {"upheld": "pass", "not_upheld": "reject", "vetoed": "flip", "undecided": "gap"}


class _ClaimKey(NamedTuple):
    """All that a claim's state depends on."""

    outcome: ClaimOutcome
    upholding: int
    missing: int
    seats: int
    counterexample: CounterexampleState
    runs: tuple[str, ...]


def seat_votes(claim: Claim, judge: str, panel: Panel, builder: ListBuilder[Any]) -> Votes:
    """Return a claim's votes, one for each seat. `judge` is the name that its row goes under."""
    evaluator = claim.unit.evaluator

    def make_group() -> Group:
        own = {each.judge: each for each in builder.grid.series if each.evaluator == evaluator}
        seats = panel.seats[evaluator]
        words = {judge: naming.judge_words(series.identity) for judge, series in own.items()}
        models = [words.get(seat, "never voted") for seat in seats]
        return Group(evaluator, judge, seats, models, searchable(evaluator, list(own.values())))

    cells = [NO_CELL if cell is None else cell for cell in claim.cells]
    return Votes(builder.group(evaluator, make_group), claim.votes, cells)


def shown_target(claim: Claim, grid: Grid) -> Target | None:
    """Return the target of the seat that records what it was shown, or else of any seat."""
    seated = [grid.targets[target] for target in claim.targets if target is not None]
    recorded = [target for target in seated if grid.digest_of(target)]
    return next(iter(recorded or seated), None)


def attempt_notes(claim: Claim) -> Iterator[Remark]:
    """Describe each run of the claim's counterexample."""
    for attempt in claim.attempts:
        code = None if attempt.exit_code is None else f"exit code {attempt.exit_code}"
        facts = ", ".join(filter(None, (attempt.outcome, code, attempt.engine)))
        label = f"Counterexample, run {attempt.attempt}: {facts}"
        yield Remark(label, attempt.output, "code")
    if claim.counterexample == "unfinished":
        yield Remark("The counterexample has not finished two runs, so it may still veto.", None)


def listing(panel: Panel, report: Report) -> Listing:
    """List every claim, the vetoed and undecided first."""
    grid = report.judgments
    builder = ListBuilder(report, grid, _state)
    first = {target.unit: target for target in reversed(grid.targets)}
    order = list(OUTCOME_WORDS)
    for claim in sorted(panel.claims, key=lambda claim: order.index(claim.outcome)):
        runs = tuple(attempt.outcome for attempt in claim.attempts)
        counts = claim.upholding, claim.missing, len(claim.votes)
        key = _ClaimKey(claim.outcome, *counts, claim.counterexample, runs)
        target = shown_target(claim, grid) or first[claim.unit]
        builder.add(target, key, seat_votes(claim, "", panel, builder), [*attempt_notes(claim)])
    outcomes: Sequence[ClaimOutcome] = ("upheld", "not_upheld", "undecided", "vetoed")
    filters = [ALL, *(Filter(outcome, OUTCOME_WORDS[outcome]) for outcome in outcomes)]
    return builder.listing("panel", filters)._replace(
        noun="claim",
        columns=("Uphold", "Reject", "Silent"),
        votes_title="Seats",
        tally_title="Uphold",
        pass_word="uphold",
        numbered_runs=False,
    )


def _state(key: _ClaimKey) -> State:
    label = OUTCOME_WORDS[key.outcome]
    if key.counterexample != "none":
        flaky = "flaky " if key.counterexample == "flaky" else ""
        label += f" · {flaky}counterexample: {', '.join(key.runs) or 'not run'}"
    tags: tuple[str, ...] = (key.outcome,)
    if 0 < key.upholding < key.seats - key.missing or key.outcome in ("undecided", "vetoed"):
        tags += ("contested",)
    return State(label, _OUTCOME_TONES[key.outcome], f"{key.upholding}/{key.seats}", tags)
