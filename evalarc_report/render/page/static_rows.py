"""The worst rows for a page whose scripts do not run: plainer than the script's, and cut short."""

from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup

from evalarc_report.formatting import clipped, value_text
from evalarc_report.model import naming
from evalarc_report.model.grid import Grid, Target
from evalarc_report.model.report import Report
from evalarc_report.model.rows import Beside, Group, Listing, ListRow, State, at_cells
from evalarc_report.render import jsonfiles
from evalarc_report.render.page import listing as listings
from evalarc_report.render.page.details import EXCERPT_ORDER, FIELDS, Detail, Judged, dissent_first
from evalarc_report.render.page.text import plain

_MOST_ITEMS = 12
_LONGEST_TEXT = 1_500
_EXCERPT = 140
_NO_TEXT = Detail(None, {}, (), (), 0)


class StaticJudgment(NamedTuple):
    """One vote with its reason. A text is `Markup` where it was Markdown."""

    voter: str
    mark: listings.Mark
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
        self._marks = listings.vocabulary(listing)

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
        return StaticRow(
            id="|".join(filter(None, (row_id, name))),
            case=unit.case_id,
            place=" / ".join(filter(None, (unit.agents.name, unit.trace_id, unit.span_id, name))),
            group=group,
            state=listing.states[row.state],
            judged=_start_of_judged(texts.beside or texts),
            reason=_start_of_reason(texts.beside or texts),
            sides=[side for side in sides if side.judgments or side.texts],
            notes=[(label, _short(text), kind) for label, text, kind in texts.notes[:_MOST_ITEMS]],
            has_text=detail is not None,
            frozen=self._frozen(row, texts.digest),
        )

    def _side(self, side: ListRow | Beside, title: str, detail: Detail, grid: Grid) -> StaticSide:
        group = self._listing.groups[side.group]
        names = listings.voter_names(group, self._listing)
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
        facts = {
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
        return jsonfiles.encode(facts, indent=True).decode().rstrip()


def _text_at(texts: Sequence[Judged], place: int) -> Judged:
    """Return one vote's text. A row in which no vote has one stores none at all."""
    return texts[place] if texts else None


def _start_of_judged(detail: Detail) -> str:
    return _start_of(next((detail.judged[n] for n in EXCERPT_ORDER if n in detail.judged), None))


def _start_of_reason(detail: Detail) -> str:
    at = detail.telling
    return _start_of(_text_at(detail.errors, at) or _text_at(detail.explanations, at))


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
