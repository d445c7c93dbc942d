"""The worst rows for a page whose scripts do not run: plainer than the script's, and cut short."""

from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup

from evalarc_report.formatting import clipped, value_text
from evalarc_report.model import naming
from evalarc_report.model.grid import Grid, Target
from evalarc_report.model.report import Report
from evalarc_report.model.rows import NO_CELL, Beside, Group, Listing, ListRow, State
from evalarc_report.render import jsonfiles
from evalarc_report.render.page import listing as listings
from evalarc_report.render.page.details import EXCERPT_ORDER, FIELDS, Detail, Judged, dissent_first
from evalarc_report.render.page.text import plain

_MOST_ITEMS = 12
_LONGEST_TEXT = 1_500
_EXCERPT = 140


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
        """With no `detail` it has its votes and no text."""
        listing, group = self._listing, self._listing.groups[row.group]
        unit = row.target.unit if isinstance(row.target, Target) else row.target
        titles = row.beside.titles if row.beside else ("", "")
        sides = [self._side(row, titles[0], detail, listing.grid)]
        if row.beside:
            grid = listing.beside_grid or listing.grid
            sides.append(self._side(row.beside, titles[1], detail and detail.beside, grid))
        name = row.beside.name if row.beside else ""
        shown = detail and (detail.beside or detail)
        return StaticRow(
            id=naming.row_id(unit, group.judge) + (f"|{name}" if name else ""),
            case=unit.case_id,
            place=" / ".join(filter(None, (unit.agents.name, unit.trace_id, unit.span_id, name))),
            group=group,
            state=listing.states[row.state],
            judged=_start_of_judged(shown) if shown else "",
            reason=_start_of_reason(shown) if shown else "",
            sides=[side for side in sides if side.judgments or side.texts],
            notes=[(a, _short(b), c) for a, b, c in (detail.notes if detail else ())[:_MOST_ITEMS]],
            has_text=detail is not None,
            frozen=self._frozen(row, detail),
        )

    def _side(
        self, side: ListRow | Beside, title: str, detail: Detail | None, grid: Grid
    ) -> StaticSide:
        group = self._listing.groups[side.group]
        names = listings.voter_names(group, self._listing)
        places = sorted(dissent_first(side, grid)[:_MOST_ITEMS])
        judgments = [
            StaticJudgment(
                names[at],
                self._marks[side.votes[at]],
                "" if side.cells[at] == NO_CELL else value_text(grid.values[side.cells[at]]),
                group.models[at],
                _short(detail.explanations[at]) if detail and detail.explanations else None,
                _short(detail.errors[at]) if detail and detail.errors else None,
            )
            for at in places
        ]
        judged = detail.judged if detail else {}
        texts = [(f.label, _short(judged[n]), f.kind) for n, f in FIELDS.items() if n in judged]
        return StaticSide(title, texts, judgments, len(side.votes) - len(places))

    def _frozen(self, row: ListRow, detail: Detail | None) -> str:
        group, target, recording = (
            self._listing.groups[row.group],
            row.target,
            self._report.recording,
        )
        case = recording.cases.get(target.case_id) if recording else None
        gates = self._listing.case_gates(target.case_id) if case else None
        facts = {
            "case_id": target.case_id,
            "evaluator": group.evaluator,
            "judge": group.judge or None,
            "session_id": case.session_id if case else None,
            "trace_id": target.trace_id,
            "span_id": target.span_id,
            **target.agents.named(),
            "output_sha256": detail.digest if detail else None,
            "revision": group.revision,
            "rating": group.rating,
            "case_gates": gates and gates[:_MOST_ITEMS],
        }
        if gates and len(gates) > _MOST_ITEMS:
            facts["case_gates_not_shown"] = len(gates) - _MOST_ITEMS
        return jsonfiles.encode(facts, indent=True).decode().rstrip()


def _start_of_judged(detail: Detail) -> str:
    name = next((name for name in EXCERPT_ORDER if name in detail.judged), None)
    return _start_of(detail.judged[name]) if name else ""


def _start_of_reason(detail: Detail) -> str:
    error = detail.errors[detail.telling] if detail.errors else None
    explanation = detail.explanations[detail.telling] if detail.explanations else None
    return _start_of(error or explanation)


def _start_of(text: Judged) -> str:
    if isinstance(text, dict):
        words = next((said for _, said, _ in reversed(text["turns"]) if said), "")
    elif isinstance(text, tuple):
        words = Markup(text[1]).striptags()
    else:
        words = text or ""
    return clipped(" ".join(words[: 4 * _EXCERPT].split()), _EXCERPT)


def _short(text: Judged) -> str | None:
    """HTML where the text was Markdown and is whole; otherwise text that will be escaped."""
    if isinstance(text, dict):
        lines = []
        for role, said, folds in text["turns"]:
            lines.append(f"{role}: {said}".rstrip() if role else said)
            lines += [f"    {word} {name}: {' '.join(body.split())}" for word, name, body in folds]
        return plain("\n".join([*lines, text["cut"]]).rstrip(), _LONGEST_TEXT)
    if isinstance(text, tuple):
        return Markup(text[1]) if len(text[0]) <= _LONGEST_TEXT else plain(text[0], _LONGEST_TEXT)
    return plain(text, _LONGEST_TEXT)
