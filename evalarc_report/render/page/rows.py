"""A list's rows: all of them as data for the page's scripts, and the worst as plain markup.

The static rows are for a page whose scripts do not run, so they are plainer and cut short.
"""

from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup

from evalarc_report.formatting import clipped, value_text
from evalarc_report.model import naming
from evalarc_report.model.base import Value, encode
from evalarc_report.model.grid import LABEL, PASS, REJECT, SCORE, VOTE_OF_STATUS, Grid, Target
from evalarc_report.model.judgment import DEFAULT_EVALUATOR, NO_AGENTS, Agents
from evalarc_report.model.report import Report
from evalarc_report.model.rows import NO_OPTION, Beside, Group, Listing, ListRow, State, at_cells
from evalarc_report.render.page.details import EXCERPT_ORDER, FIELDS, Detail, Judged, dissent_first
from evalarc_report.render.page.text import plain

_MOST_ITEMS = 12
_MOST_LABELS = 50
_LONGEST_TEXT = 1_500
_EXCERPT = 140
_NO_TEXT = Detail(None, {}, (), (), 0)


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
    vote = VOTE_OF_STATUS["not_applicable"]
    marks[vote] = marks[vote]._replace(letter="·", tone="na")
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
    recorded = []
    for name, case in report.recording.cases.items() if report.recording else ():
        gates = next(filter(None, (each.case_gates(name) for each in listings)), None)
        recorded.append((name, case.session_id, gates))
    return {
        "lists": [_list_index(each) for each in listings],
        "recorded": recorded,
        "fields": {name: field._asdict() for name, field in FIELDS.items()},
        "excerptOrder": EXCERPT_ORDER,
        "textOmitted": report.options.omit_text,
    }


def _list_index(listing: Listing) -> dict[str, object]:
    targets = [row.target for row in listing.rows]
    groups = []
    for group in listing.groups:
        scale = group.scale and group.scale._asdict()
        groups.append({**group._asdict(), "scale": scale, "names": voter_names(group, listing)})
    return {
        "section": listing.section,
        "noun": listing.noun,
        "vocabulary": {vote: mark._asdict() for vote, mark in vocabulary(listing).items()},
        "states": [state._asdict() for state in listing.states],
        "groups": groups,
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
        **({"agentValues": listing.agent_values} if listing.agent_values else {}),
        **_agents([target.agents for target in targets]),
    }


def _agents(of_rows: Sequence[Agents]) -> dict[str, object]:
    """Return each row's agents, with every name stored once. Empty where the input names none."""
    numbers = {agents: number for number, agents in enumerate(dict.fromkeys(of_rows))}
    if numbers.keys() <= {NO_AGENTS}:
        return {}
    names, named = [each.name for each in numbers], [each.named() for each in numbers]
    return {"agents": {"names": names, "named": named, "chosen": [numbers[a] for a in of_rows]}}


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


class StaticJudgment(NamedTuple):
    """One vote with its reason. A text is `Markup` where it was Markdown."""

    voter: str
    mark: Mark
    value: str
    model: str
    explanation: str | None
    error: str | None


class StaticSide(NamedTuple):
    """One of a row's targets. Its texts are a label, the text, and `prose` or `code`."""

    title: str
    texts: Sequence[tuple[str, str | None, str]]
    judgments: Sequence[StaticJudgment]
    left_out: int


class StaticRow(NamedTuple):
    """What the template is given."""

    id: str
    case: str
    place: str
    group: Group
    state: State
    judged: str
    reason: str
    sides: Sequence[StaticSide]
    notes: Sequence[tuple[str, str | None, str]]
    has_text: bool
    frozen: str


class StaticRows:
    """Makes the rows of one list."""

    def __init__(self, listing: Listing, report: Report) -> None:
        self._listing, self._report = listing, report
        self._marks = vocabulary(listing)

    def row(self, row: ListRow, detail: Detail | None) -> StaticRow:
        """Make one row. With no `detail` it has its votes and no text."""
        listing, group = self._listing, self._listing.groups[row.group]
        unit = row.target.unit if isinstance(row.target, Target) else row.target
        texts = detail or _NO_TEXT
        row_id, name = naming.row_id(unit, group.judge), ""
        if row.beside:
            first, second = row.beside.titles
            sides = [
                self._side(row, first, texts, listing.grid),
                self._side(row.beside, second, texts.beside or _NO_TEXT, listing.second_grid),
            ]
            name = row.beside.name
        else:
            sides = [self._side(row, "", texts, listing.grid)]
        newest = texts.beside or texts
        judged = next((newest.judged[n] for n in EXCERPT_ORDER if n in newest.judged), None)
        reasons = (_text_at(each, newest.telling) for each in (newest.errors, newest.explanations))
        return StaticRow(
            id="|".join(filter(None, (row_id, name))),
            case=unit.case_id,
            place=" / ".join(filter(None, (unit.agents.name, unit.trace_id, unit.span_id, name))),
            group=group,
            state=listing.states[row.state],
            judged=_start_of(judged),
            reason=_start_of(next(filter(None, reasons), None)),
            sides=[side for side in sides if side.judgments or side.texts],
            notes=[(label, _short(text), kind) for label, text, kind in texts.notes[:_MOST_ITEMS]],
            has_text=detail is not None,
            frozen=self._frozen(row, texts.digest),
        )

    def _side(self, side: ListRow | Beside, title: str, detail: Detail, grid: Grid) -> StaticSide:
        group = self._listing.groups[side.group]
        names = voter_names(group, self._listing)
        places = sorted(dissent_first(side, grid)[:_MOST_ITEMS])
        values = at_cells(grid.values, side.cells, None)
        judgments = [
            StaticJudgment(
                names[at],
                self._marks[side.votes[at]],
                value_text(values[at]),
                group.models[at],
                _short(_text_at(detail.explanations, at)),
                _short(_text_at(detail.errors, at)),
            )
            for at in places
        ]
        judged = detail.judged
        texts = [(f.label, _short(judged[n]), f.kind) for n, f in FIELDS.items() if n in judged]
        return StaticSide(title, texts, judgments, len(side.votes) - len(places))

    def _frozen(self, row: ListRow, digest: str | None) -> str:
        group, target = self._listing.groups[row.group], row.target
        session_id = gates = None
        if self._report.recording and (case := self._report.recording.cases.get(target.case_id)):
            session_id, gates = case.session_id, self._listing.case_gates(target.case_id)
        facts: dict[str, object] = {
            "case_id": target.case_id,
            "evaluator": group.evaluator,
            "judge": group.judge or None,
            "session_id": session_id,
            "trace_id": target.trace_id,
            "span_id": target.span_id,
            **target.agents.named(),
            "output_sha256": digest,
            "revision": group.revision,
            "rating": group.rating,
            "case_gates": gates and gates[:_MOST_ITEMS],
        }
        if gates and len(gates) > _MOST_ITEMS:
            facts["case_gates_not_shown"] = len(gates) - _MOST_ITEMS
        if group.rating and len(group.labels) > _MOST_LABELS:
            facts["rating"] = {**group.rating, "labels": group.labels[:_MOST_LABELS]}
            facts["labels_not_shown"] = len(group.labels) - _MOST_LABELS
        return encode(facts, indent=True).decode().rstrip()


def _text_at(texts: Sequence[Judged], place: int) -> Judged:
    """Return one vote's text. A row in which no vote has one stores none at all."""
    return texts[place] if texts else None


def _start_of(text: Judged) -> str:
    if isinstance(text, dict):
        words = next((said for _, said, _ in reversed(text["turns"]) if said), "")
    elif isinstance(text, tuple):
        words = Markup(text[1]).striptags()
    else:
        words = text or ""
    return clipped(" ".join(words[: 4 * _EXCERPT].split()), _EXCERPT)


def _short(text: Judged) -> str | None:
    """Return HTML where the text was Markdown and is whole; otherwise text that will be escaped."""
    if isinstance(text, dict):
        lines = []
        for role, said, folds in text["turns"]:
            lines.append(f"{role}: {said}".rstrip() if role else said)
            lines += [f"    {word} {name}: {' '.join(body.split())}" for word, name, body in folds]
        return plain("\n".join([*lines, text["cut"]]).rstrip(), _LONGEST_TEXT)
    if isinstance(text, tuple):
        if len(text[0]) <= _LONGEST_TEXT:
            return Markup(text[1])
        return plain(text[0], _LONGEST_TEXT)
    return plain(text, _LONGEST_TEXT)
