"""A list as the page's scripts get it: all that filtering, sorting and closed rows need."""

from collections.abc import Sequence
from typing import NamedTuple

from evalarc_report.model import naming
from evalarc_report.model.base import Value
from evalarc_report.model.grid import LABEL, PASS, REJECT, SCORE, Grid
from evalarc_report.model.judgment import DEFAULT_EVALUATOR, NO_AGENTS, Agents
from evalarc_report.model.report import Report
from evalarc_report.model.rows import NO_OPTION, Beside, Group, Listing, ListRow, at_cells
from evalarc_report.render.page import details

_NOT_APPLICABLE = "n"


class Mark(NamedTuple):
    """How a vote is shown: by letter, word and tone, so never by colour alone."""

    letter: str
    word: str
    tone: str
    heading: str
    """What an opened row sorts it under."""


class ShownColumns(NamedTuple):
    """Which of a closed row's parts say something."""

    evaluator: bool
    judge: bool
    values: bool
    tally: bool
    excerpts: bool


def vocabulary(listing: Listing) -> dict[str, Mark]:
    """Say how to show each vote's letter. A label or a score is shown as itself."""
    passed, rejected, neither = listing.columns
    marks = {
        PASS: Mark(listing.pass_word[0].upper(), listing.pass_word, "pass", passed),
        REJECT: Mark("R", naming.VOTE_WORDS[REJECT], "reject", rejected),
        LABEL: Mark("", "", "label", ""),
        SCORE: Mark("", "score", "score", "Scored"),
    }
    for vote, word in naming.VOTE_WORDS.items():
        marks.setdefault(vote, Mark("-", word, "gap", neither))
    marks[_NOT_APPLICABLE] = marks[_NOT_APPLICABLE]._replace(letter="·", tone="na")
    return marks


def voter_names(group: Group, listing: Listing) -> list[str]:
    """Name a group's voters, with `run 2` for a bare number that would read as a score."""
    if not listing.numbered_runs:
        return list(group.voters)
    return [f"run {name}" if name.isascii() and name.isdigit() else name for name in group.voters]


def columns_of(listing: Listing, report: Report) -> ShownColumns:
    """Choose the columns: no evaluator `default`, lone judge, or values that repeat the votes."""
    grids = {listing.grid, listing.second_grid}
    has_texts = report.recording is not None or any(map(_has_texts, grids))
    return ShownColumns(
        evaluator=any(group.evaluator != DEFAULT_EVALUATOR for group in listing.groups),
        judge=len({group.judge for group in listing.groups}) > 1,
        values=any(map(_has_telling_values, grids)),
        tally=any(state.tally for state in listing.states),
        excerpts=has_texts and not report.options.omit_text,
    )


def _has_texts(grid: Grid) -> bool:
    return any(grid.explanations) or any(grid.errors) or any(each.texts for each in grid.subjects)


def _has_telling_values(grid: Grid) -> bool:
    """Return whether values tell more than votes, as ratings and two words for one vote do."""
    for series in grid.series:
        if series.pass_rule.amounts and series.span and not set(series.span) <= {0, 1}:
            return True
    first: dict[str, Value] = {}
    for vote, value in zip(grid.votes, grid.values, strict=True):
        if value is not None and vote != LABEL and first.setdefault(vote, value) != value:
            return True
    return any(not isinstance(value, str) and value not in (0, 1) for value in first.values())


def page_index(listings: Sequence[Listing], report: Report) -> dict[str, object]:
    """Return every list, and what they share."""
    cases = report.recording.cases if report.recording else {}
    return {
        "lists": [_list_index(each) for each in listings],
        "recorded": [(n, case.session_id, _case_gates(listings, n)) for n, case in cases.items()],
        "fields": {name: field._asdict() for name, field in details.FIELDS.items()},
        "excerptOrder": details.EXCERPT_ORDER,
        "textOmitted": report.options.omit_text,
    }


def _case_gates(listings: Sequence[Listing], case_id: str) -> object:
    return next((gates for each in listings if (gates := each.case_gates(case_id))), None)


def _list_index(listing: Listing) -> dict[str, object]:
    targets = [row.target for row in listing.rows]
    return {
        "section": listing.section,
        "noun": listing.noun,
        "vocabulary": {vote: mark._asdict() for vote, mark in vocabulary(listing).items()},
        "states": [state._asdict() for state in listing.states],
        "groups": [_group(group, listing) for group in listing.groups],
        "menus": [
            {"key": menu.key, "options": list(menu.options.items()), "chosen": list(menu.chosen)}
            for menu in listing.menus
        ],
        "case": [target.case_id for target in targets],
        "spans": [
            (n, t.trace_id, t.span_id) for n, t in enumerate(targets) if t.trace_id or t.span_id
        ],
        "state": [row.state for row in listing.rows],
        "own": _votes(listing.rows, listing.grid),
        "beside": _beside(listing),
        "sides": listing.sides,
        **_agents([target.agents for target in targets]),
    }


def _agents(of_rows: Sequence[Agents]) -> dict[str, object]:
    """Return each row's agents, with every name stored once. Empty where the input names none."""
    numbers = {agents: number for number, agents in enumerate(dict.fromkeys(of_rows))}
    if numbers.keys() <= {NO_AGENTS}:
        return {}
    return {
        "agents": {
            "names": [agents.name for agents in numbers],
            "named": [agents.named() for agents in numbers],
            "chosen": [numbers[agents] for agents in of_rows],
        }
    }


def _group(group: Group, listing: Listing) -> dict[str, object]:
    scale = group.scale and group.scale._asdict()
    return {**group._asdict(), "scale": scale, "names": voter_names(group, listing)}


def _votes(sides: Sequence[ListRow | Beside | None], grid: Grid) -> dict[str, object]:
    """Store the rows' votes by column. Each row takes its `width` of `votes` and `values`."""
    values: list[Value | None] = []
    for side in filter(None, sides):
        values += at_cells(grid.values, side.cells, None)
    return {
        "group": [side.group if side else 0 for side in sides],
        "width": [len(side.votes) if side else 0 for side in sides],
        "votes": "".join([side.votes for side in sides if side]),
        "values": values,
    }


def _beside(listing: Listing) -> dict[str, object] | None:
    seconds = [row.beside for row in listing.rows]
    if not any(seconds):
        return None
    pairings: dict[tuple[str, str, str], int] = {}
    pairing = [
        pairings.setdefault((*second.titles, second.name), len(pairings)) if second else NO_OPTION
        for second in seconds
    ]
    votes = _votes(seconds, listing.second_grid)
    return {**votes, "pairings": list(pairings), "pairing": pairing}
