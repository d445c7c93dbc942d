"""A row's texts and conversations, which the page unpacks only to draw or search the row."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from evalarc_report.formatting import capital
from evalarc_report.model.base import grouped, in_turn
from evalarc_report.model.grid import ASSESSED, LABEL, PASS, REJECT, Grid, Target, Unit
from evalarc_report.model.judgment import TEXT_FIELDS
from evalarc_report.model.recording import RecordedCase
from evalarc_report.model.report import Report
from evalarc_report.model.rows import NO_CELL, Beside, Listing, ListRow, Remark, at_cells
from evalarc_report.render.page.text import Prose, Text, plain
from evalarc_report.render.page.transcripts import Transcript, passages_of, transcript_of

Note: TypeAlias = tuple[str, Text, str]
"""A label, a text, and whether that is `prose` or `code`."""

GOAL = "goal"
_CODE_FIELDS = ("lines", "address")
_FIRST_FIELDS = (GOAL, "input")
_LEADING_FIELDS = ("output", "claim", "input", GOAL)
Judged: TypeAlias = Text | Transcript


class Caption(NamedTuple):
    """How one of the judged texts is captioned and set."""

    label: str
    kind: str


def _caption(name: str) -> Caption:
    label = " ".join(word.upper() if len(word) == 1 else word for word in name.split("_"))
    return Caption(capital(label), "code" if name in _CODE_FIELDS else "prose")


FIELDS = {name: _caption(name) for name in (*_FIRST_FIELDS, *TEXT_FIELDS)}
"""Every text that a row may show, in the order shown."""
EXCERPT_ORDER = tuple(dict.fromkeys((*_LEADING_FIELDS, *FIELDS)))
"""A closed row shows the start of the first of these that it has."""


class Detail(NamedTuple):
    """One target's texts. The page's scripts read it as an array in this order."""

    digest: str | None
    judged: dict[str, Judged]
    explanations: Sequence[Text]
    errors: Sequence[str | None]
    """Like `explanations`, one for each vote, or none at all."""
    telling: int
    """The judgment whose reason a closed row shows."""
    notes: Sequence[Note] = ()
    outputs: Sequence[Judged] = ()
    """Each judgment's own output, where an agent's reruns differ."""
    beside: "Detail | None" = None
    first_run: "Detail | None" = None
    """What the ruling dialog asks about, where the row shows another rerun of the agent."""


def details(listing: Listing, report: Report) -> Iterator[Detail]:
    """Return each row's texts in turn, read and rendered only as far as they are asked for."""
    prose = Prose()
    cases = report.recording.cases if report.recording else {}
    goals = {name: prose.markdown([case.goal])[0] for name, case in cases.items() if case.goal}
    for row in listing.rows:
        detail = _detail(row, listing.grid, prose, listing.sides)
        if cases:
            detail.judged.update(_recorded(row.target, cases, goals))
        if row.notes:
            detail = detail._replace(notes=[_note(remark, prose) for remark in row.notes])
        if row.beside:
            beside = _detail(row.beside, listing.second_grid, prose, listing.sides)
            detail = detail._replace(beside=beside)
        yield detail


def _recorded(
    target: Target | Unit, cases: Mapping[str, RecordedCase], goals: Mapping[str, Text]
) -> dict[str, Judged]:
    """Return a target's goal, prompt and completion, as a trace input holds them."""
    if target.case_id not in cases:
        return {}
    prompt, completion = cases[target.case_id].judged(target.trace_id, target.span_id)
    texts = {
        GOAL: goals.get(target.case_id),
        "input": prompt and _judged(prompt),
        "output": completion and _judged(completion),
    }
    return {name: text for name, text in texts.items() if text}


def dissent_first(side: ListRow | Beside, grid: Grid) -> Sequence[int]:
    """Order the places of the votes, so that each kind takes its turn, the rarest first."""
    if LABEL not in side.votes:
        return _in_turns(side.votes)
    labels = at_cells(grid.values, side.cells, None)
    return _in_turns(tuple(zip(side.votes, labels, strict=True)))


@lru_cache(maxsize=4096)
def _in_turns(verdicts: Sequence[Sequence[Hashable]]) -> Sequence[int]:
    """Order the places of the verdicts, each a vote's letter or a tuple that starts with it."""
    places = grouped(range(len(verdicts)), verdicts.__getitem__)

    def rank(own: list[int]) -> tuple[bool, int, bool]:
        vote = verdicts[own[0]][0]
        return vote not in ASSESSED, len(own), vote == PASS

    return in_turn(sorted(places.values(), key=rank))


def _detail(side: ListRow | Beside, grid: Grid, prose: Prose, reruns: bool) -> Detail:
    texts = grid.texts.get
    reasons = at_cells(grid.explanations, side.cells, 0)
    failures = at_cells(grid.errors, side.cells, 0)
    explanations = prose.markdown(texts(reasons)) if any(reasons) else ()
    errors = list(map(plain, texts(failures))) if any(failures) else ()
    telling = 0
    if explanations or errors:
        for place in dissent_first(side, grid):
            if (explanations and explanations[place]) or (errors and errors[place]):
                telling = place
                break
    if isinstance(side.target, Unit):
        return Detail(None, {}, explanations, errors, telling)
    stored = grid.subjects[side.target.subject]
    digest = stored.digest if reruns else stored.released_digest or stored.digest
    detail = Detail(digest, _judged_texts(side.target, grid), explanations, errors, telling)
    if reruns and digest and _own_outputs(side.target, side.cells, grid):
        return _of_one_rerun(detail, side.target, side, grid)
    return detail


def _judged_texts(target: Target, grid: Grid) -> dict[str, Judged]:
    numbers = grid.subjects[target.subject].texts
    if not numbers:
        return {}
    found = zip(numbers, grid.texts.get(list(numbers.values())), strict=True)
    return {name: _judged(text, name) for name, text in found if text}


def _of_one_rerun(detail: Detail, target: Target, side: ListRow | Beside, grid: Grid) -> Detail:
    """Show the output and the reason of one and the same run: the first that failed, if any did."""
    recorded = [at for at, c in enumerate(side.cells) if c != NO_CELL and grid.digest_at(c)]
    place = next((at for at in recorded if side.votes[at] == REJECT), recorded[0])
    shown = target._replace(subject=grid.cell_subjects[side.cells[place]])
    return detail._replace(
        digest=grid.digest_of(shown),
        judged=detail.judged | _judged_texts(shown, grid),
        telling=place,
        outputs=_own_outputs(shown, side.cells, grid),
        first_run=Detail(detail.digest, detail.judged, (), (), 0),
    )


def _own_outputs(target: Target, cells: Sequence[int], grid: Grid) -> Sequence[Judged]:
    """Return each run's own output, with None where that is the one that the row shows."""
    same = (None, grid.digest_of(target))
    outputs: dict[int, Judged] = {}
    for cell in cells:
        if cell != NO_CELL and grid.digest_at(cell) not in same:
            output = grid.subject_at(cell).output
            outputs[cell] = output and _judged(output)
    if not outputs:
        return ()
    return [outputs.get(cell) for cell in cells]


def _judged(text: str, field: str = "") -> Judged:
    if field == "context" and (passages := passages_of(text)):
        return passages
    return transcript_of(text) or plain(text)


def _note(remark: Remark, prose: Prose) -> Note:
    if remark.kind == "code":
        return remark.label, plain(remark.text), "code"
    return remark.label, prose.markdown([remark.text])[0], "prose"
