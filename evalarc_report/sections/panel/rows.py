"""The panel's list: a row a claim."""

from collections.abc import Iterator
from typing import get_args

from evalarc_report.model import naming
from evalarc_report.model.grid import Grid, Target
from evalarc_report.model.report import Report
from evalarc_report.model.rows import ALL, NO_CELL, Filter, Group, Listing, Remark, State
from evalarc_report.sections.listing import ListBuilder, Votes, searchable
from evalarc_report.sections.panel.types import OUTCOME_WORDS, Claim, ClaimOutcome, Panel

_TONES = {"upheld": "pass", "not_upheld": "reject", "vetoed": "flip", "undecided": "gap"}
_TEST_WORDS = {
    "failed": "did so twice",
    "flaky": "did so in only one of two runs",
    "passed": "did not",
    "unfinished": "has not finished two runs",
}


def seat_votes(claim: Claim, judge: str, panel: Panel, builder: ListBuilder) -> Votes:
    """Return a claim's votes, one for each seat. `judge` is the name that its row goes under."""
    evaluator = claim.unit.evaluator

    def make_group() -> Group:
        own = {each.judge: each for each in builder.grid.series if each.evaluator == evaluator}
        seats = panel.seats[evaluator]
        words = {judge: naming.judge_words(series.identity) for judge, series in own.items()}
        models = [words.get(seat, "never voted") for seat in seats]
        return Group(evaluator, judge, seats, models, searchable(evaluator, list(own.values())))

    cells = [NO_CELL if cell is None else cell for cell in claim.cells]
    return builder.group(evaluator, make_group), claim.votes, cells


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


def listing(panel: Panel, report: Report, most: int | None = None) -> Listing:
    """List every claim, the vetoed and undecided first."""
    grid = report.judgments
    builder = ListBuilder(report, grid)
    first = {target.unit: target for target in reversed(grid.targets)}
    order = [claim for each in OUTCOME_WORDS for claim in panel.claims if claim.outcome == each]
    for claim in order[:most]:
        target = shown_target(claim, grid) or first[claim.unit]
        votes = seat_votes(claim, "", panel, builder)
        builder.add(target, _state(claim), votes, [*attempt_notes(claim)])
    filters = [Filter(outcome, OUTCOME_WORDS[outcome]) for outcome in get_args(ClaimOutcome)]
    return builder.listing("panel", [ALL, *filters])._replace(
        noun="claim",
        columns=("Uphold", "Reject", "Silent"),
        votes_title="Seats",
        tally_title="Uphold",
        pass_word="uphold",
        numbered_runs=False,
    )


def _test_words(claim: Claim) -> str:
    """Say what the claim's counterexample showed."""
    if claim.counterexample == "unfinished" and not claim.attempts:
        return "the test written to disprove it has not been run"
    return f"a test written to disprove it {_TEST_WORDS[claim.counterexample]}"


def _state(claim: Claim) -> State:
    label, seats = OUTCOME_WORDS[claim.outcome], len(claim.votes)
    if claim.counterexample != "none":
        label += f"; {_test_words(claim)}"
    tags: tuple[str, ...] = (claim.outcome,)
    if 0 < claim.upholding < seats - claim.missing or claim.outcome in ("undecided", "vetoed"):
        tags += ("contested",)
    return State(label, _TONES[claim.outcome], f"{claim.upholding}/{seats}", tags)
