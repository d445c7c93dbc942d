"""The panel as JSON, and what can be checked in that without the inputs."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from evalarc_report.model.base import plain
from evalarc_report.model.grid import PASS, REJECT
from evalarc_report.model.report import Report
from evalarc_report.model.section import (
    Json,
    SectionFile,
)
from evalarc_report.sections.panel.types import (
    Panel,
)

_VOTE = {PASS: True, REJECT: False}


def figures(panel: Panel, report: Report) -> Json:
    """The keys of the printed JSON."""
    return {"panel": plain(panel.counts)}


def file(panel: Panel, report: Report) -> SectionFile:
    """`panel.json`."""
    pairs = [pair._asdict() for pair in panel.pairs]
    return SectionFile({**plain(panel.counts), "seat_pairs": pairs}, "outcomes", _claims(panel))


def _claims(panel: Panel) -> Iterator[Json]:
    for claim in panel.claims:
        seats = panel.seats[claim.unit.evaluator]
        yield {
            **claim.unit.ids(),
            "outcome": claim.outcome,
            "seats": len(seats),
            "upholding": claim.upholding,
            "missing": claim.missing,
            "votes": dict(zip(seats, map(_VOTE.get, claim.votes), strict=True)),
            "counterexample": claim.counterexample,
            "attempts": [
                {
                    "attempt": a.attempt,
                    "outcome": a.outcome,
                    "exit_code": a.exit_code,
                    "engine": a.engine,
                }
                for a in claim.attempts
            ],
        }


def recount(recorded: Any) -> Iterator[tuple[str, object, int]]:
    """Each total, as stated and as the listed claims give it."""
    outcomes = Counter(claim["outcome"] for claim in recorded["outcomes"])
    for name in ("upheld", "not_upheld", "undecided", "vetoed"):
        yield name, recorded[name], outcomes[name]
