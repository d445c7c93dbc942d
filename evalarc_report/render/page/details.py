"""A row's texts and conversations, which the page unpacks only to draw or search the row."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, zip_longest
from typing import NamedTuple, TypeAlias, TypedDict

import orjson

from evalarc_report.formatting import capital, counted
from evalarc_report.model.grid import ASSESSED, LABEL, PASS, REJECT, Grid, Target, Unit
from evalarc_report.model.judgment import TEXT_FIELDS
from evalarc_report.model.recording import RecordedCase
from evalarc_report.model.report import Report
from evalarc_report.model.rows import NO_CELL, Beside, Listing, ListRow, Remark, at_cells
from evalarc_report.render.jsonfiles import encode
from evalarc_report.render.page.text import LONGEST_TEXT, Prose, Text, plain

Note: TypeAlias = tuple[str, Text, str]
"""A label, a text, and whether that is `prose` or `code`."""

GOAL = "goal"
_CODE_FIELDS = ("lines", "address")
_FIRST_FIELDS = (GOAL, "input")
_LEADING_FIELDS = ("output", "claim", "input", GOAL)
Fold: TypeAlias = tuple[str, str, str]
"""What is closed until the reader opens it: the page's word for it, its name and its text."""
Turn: TypeAlias = tuple[str, str, list[Fold]]
"""Who spoke, what was said, and the tool calls or other parts that came with it."""

_MOST_TURNS = 1_000
_TOOL_ROLES = ("tool", "function")
_TEXT_PARTS = ("text", "input_text", "output_text")
_DRAWN_KEYS = frozenset({"role", "content", "tool_calls", "name", "id", "tool_call_id"})


class Transcript(TypedDict):
    """A conversation. `cut` says what was left off its end, if anything was."""

    turns: list[Turn]
    cut: str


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
    places: dict[Hashable, list[int]] = {}
    for place, verdict in enumerate(verdicts):
        places.setdefault(verdict, []).append(place)

    def rank(own: list[int]) -> tuple[bool, int, bool]:
        vote = verdicts[own[0]][0]
        return vote not in ASSESSED, len(own), vote == PASS

    turns = chain.from_iterable(zip_longest(*sorted(places.values(), key=rank)))
    return tuple(place for place in turns if place is not None)


def _detail(side: ListRow | Beside, grid: Grid, prose: Prose, reruns: bool) -> Detail:
    texts = grid.texts.get
    reasons = at_cells(grid.explanations, side.cells, 0)
    failures = at_cells(grid.errors, side.cells, 0)
    explanations = prose.markdown(texts(reasons)) if any(reasons) else ()
    errors = list(map(plain, texts(failures))) if any(failures) else ()
    telling = 0
    for place in dissent_first(side, grid) if explanations or errors else ():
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
    return {name: _judged(text) for name, text in found if text}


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


def _judged(text: str) -> Judged:
    return transcript_of(text) or plain(text)


def _note(remark: Remark, prose: Prose) -> Note:
    if remark.kind == "code":
        return remark.label, plain(remark.text), "code"
    return remark.label, prose.markdown([remark.text])[0], "prose"


def transcript_of(text: str) -> Transcript | None:
    """Return the turns of a message, a list of them, or an object with `messages`; else None."""
    if text[0] not in "[{" or '"role"' not in text:
        return None
    try:
        parsed = orjson.loads(text)
    except orjson.JSONDecodeError:
        return None
    rest = {}
    if isinstance(parsed, dict) and isinstance(parsed.get("messages"), list):
        rest, parsed = parsed, parsed.pop("messages")
    messages = parsed if isinstance(parsed, list) else [parsed]
    if not messages or not all(map(_is_message, messages)):
        return None
    try:
        transcript = _within_limits(messages)
        if others := [("Field", key, plain(_as_text(value)) or "") for key, value in rest.items()]:
            transcript["turns"].append(("", "", others))
    except RecursionError:
        return None
    return transcript


def _is_message(value: object) -> bool:
    if not isinstance(value, dict) or not isinstance(value.get("role"), str):
        return False
    return "content" in value or "tool_calls" in value or "parts" in value


def _within_limits(messages: list[dict[str, object]]) -> Transcript:
    turns: list[Turn] = []
    room = LONGEST_TEXT
    for message in messages[:_MOST_TURNS]:
        if room <= 0:
            break
        role, said, folds = _turn(message)
        kept = [(word, name, plain(body) or "") for word, name, body in folds]
        turns.append((role, plain(said) or "", kept))
        room -= len(said) + sum(len(body) for _, _, body in folds)
    left = len(messages) - len(turns)
    return {"turns": turns, "cut": f"{counted(left, 'more message')} not shown" if left else ""}


def _turn(message: dict[str, object]) -> Turn:
    role, name = str(message["role"]), _as_text(message.get("name"))
    content = message.get("content", message.get("parts"))
    said, folds = [], []
    for part in content if isinstance(content, list) else [content]:
        words = _words_of(part)
        if words is None:
            folds.append(_part(part))
        elif words:
            said.append(words)
    calls = message.get("tool_calls") or []
    folds += map(_call, calls if isinstance(calls, list) else [calls])
    folds += _other_keys(message)
    if role in _TOOL_ROLES and said:
        return role, "", [("Result", name, "\n\n".join(said)), *folds]
    return f"{role} ({name})" if name else role, "\n\n".join(said), folds


def _words_of(part: object) -> str | None:
    """Return what a part of a message says; None if it is not plain speech."""
    if not isinstance(part, dict):
        return _as_text(part)
    words = part.get("text", part.get("content"))
    if isinstance(words, str) and part.get("type", "text") in _TEXT_PARTS:
        return words
    return None


def _part(part: object) -> Fold:
    kind = part.get("type") if isinstance(part, dict) else None
    if kind in ("tool_use", "tool_call"):
        return _call(part)
    if isinstance(part, dict) and kind == "tool_result" and "content" in part:
        return "Result", "", _as_text(part["content"])
    return "Part", _as_text(kind), _as_text(part)


def _call(call: object) -> Fold:
    if not isinstance(call, dict):
        return "Call", "", _as_text(call)
    function = call.get("function")
    inner = function if isinstance(function, dict) else call
    for key in ("arguments", "input", "args"):
        if key in inner:
            return "Call", _as_text(inner.get("name") or function), _as_text(inner[key])
    return "Call", _as_text(inner.get("name")), _as_text(call)


def _other_keys(message: dict[str, object]) -> Iterator[Fold]:
    """Keep whatever else a message holds, since it may have swayed the judge."""
    for key, value in message.items():
        is_content = key == "parts" and "content" not in message
        if key not in _DRAWN_KEYS and not is_content and value not in (None, "", [], {}):
            yield "Field", key, _as_text(value)


def _as_text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else encode(value, indent=True).decode()
