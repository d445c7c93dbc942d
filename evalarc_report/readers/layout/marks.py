"""The marks with which a table says that the judge failed on a row."""

import shlex
from collections.abc import Callable, Iterable

from evalarc_report.errors import advise
from evalarc_report.formatting import counted, quoted
from evalarc_report.model import failure_words
from evalarc_report.readers.files import cells, header_key, paths
from evalarc_report.readers.layout import names
from evalarc_report.readers.layout.draft import Draft
from evalarc_report.readers.layout.fields import JUDGMENT_FIELDS, MARK_FIELDS, VALUES
from evalarc_report.readers.layout.profile import Profile, profile_of

_NO = frozenset({"false", "0", "0.0", "no", "n", "f"})
_WORKED = frozenset(
    {"ok", "success", "succeeded", "successful", "complete", "completed", "done", "finished",
     "responded", "scored", "graded", "judged", "evaluated", "parsed", "200"}
)  # fmt: skip
_NO_ERROR = frozenset({*_NO, "ok", "success", "completed", "no error", "[]", "{}"})
_PASSED = frozenset({"pass", "passed"})


def is_an_error(text: str) -> bool:
    """Whether a cell in a column of errors holds one. `{"message": null}` does not."""
    if cells.is_blank(text) or text.casefold() in _NO_ERROR:
        return False
    value = paths.structured(text)
    if isinstance(value, dict):
        return any(value.values())
    return not isinstance(value, list) or any(value)


def _says_no(text: str) -> bool:
    return text.casefold() in _NO


def _says_failure(text: str) -> bool:
    return failure_words.says_failure(text[:200])


MARKS: dict[str, Callable[[str], bool]] = {
    "judge_failed": is_an_error,
    "parse_error": is_an_error,
    "parse_ok": _says_no,
    "judge_status": failure_words.judge_failed,
    "call_status": failure_words.call_failed,
    "status": failure_words.is_failure_status,
    "failure_text": _says_failure,
}
"""For each field of marks, whether a cell says that the judge failed."""

# The field that would read an unread column, by a word in its name.
_POSSIBLE_MARKS = {
    "judge_status": ("status", "reason", "type", "code"),
    "parse_ok": ("valid", "parsed", "parseable", "success", "ok"),
    "judge_failed": (
        "err", "error", "errors", "errored", "exception", "timed", "fallback", "invalid", "failed",
    ),
}  # fmt: skip


def take_marks(draft: Draft) -> None:
    """Take every column that marks a failure: in the row itself, or beside a nested verdict."""
    for profile in [*(each for each in draft.unread() if len(each.steps) == 1), *_nested(draft)]:
        field = _field_of(draft, profile.steps)
        roles = draft.roles_beside(profile, ("error",)) or {}
        if field is None and roles and names.ends_with(profile.name, ("error",)):
            field = "judge_failed"
        if field is None:
            continue
        if len(profile.steps) == 1 and not names.ends_with(profile.name, ("error",)):
            roles = {}
        if field == "status" and _is_about_the_call(draft, profile):
            field = "call_status"
        may_be_a_verdict = field == "call_status" or profile.key == "judge_ok"
        if may_be_a_verdict and _is_a_verdict(draft, profile, field):
            field = "status"
        draft.take(field, profile.name, roles)
    if draft.is_open("error", "failure_text"):
        _take_failed_replies(draft)
    _mention_possible_marks(draft)


def _nested(draft: Draft) -> list[Profile]:
    """Profile the keys beside each nested verdict. Errors are rare, so every row is looked at."""
    used = {column.name for column in draft.columns}
    steps = [each.steps for each in draft.verdict_profiles]
    steps = [own if len(own) > 1 else tuple(paths.steps_of(own[0])) for own in steps]
    found = []
    for parent in dict.fromkeys(own[:end] for own in steps for end in range(1, len(own))):
        keys: dict[str, None] = {} if draft.sample.is_whole else {"error": None}
        for cell in map(paths.opened, draft.sample.cells(".".join(parent))):
            for item in cell if isinstance(cell, list) else [cell]:
                if isinstance(item, dict):
                    keys.update(dict.fromkeys(item))
        for path in ((*parent, key) for key in keys):
            if ".".join(path) not in used and _field_of(draft, path):
                found.append(profile_of(path, draft.sample.cells(".".join(path))))
    return found


def _field_of(draft: Draft, steps: tuple[str, ...]) -> str | None:
    """Return the field of marks that has this name. `parse.ok` is as `parse_ok`."""
    keys = {header_key(steps[-1]), header_key(" ".join(steps[-2:]))}
    if keys.intersection(JUDGMENT_FIELDS.names("error")):
        return "judge_failed" if draft.settled.isdisjoint(("error", "judge_failed")) else None
    fields = (field for field in MARK_FIELDS if field not in draft.settled)
    return next((field for field in fields if keys & {*JUDGMENT_FIELDS.names(field)}), None)


def _is_about_the_call(draft: Draft, profile: Profile) -> bool:
    """Whether a status of `failed` is a failure, as beside `completed`, and not the verdict."""
    texts = {text.casefold() for text in set(draft.sample.texts(profile.name)) if text}
    known = _WORKED | failure_words.FAILED | _PASSED
    unknown = [
        t for t in texts - known if not cells.is_blank(t) and not failure_words.call_failed(t)
    ]
    if unknown and draft.is_open("error"):
        draft.mention_unread(
            "The column {} has values that were not understood. If they mark the judge's "
            "failures, put those in a column named error.", quoted(profile.name),
        )  # fmt: skip
    return bool(texts & _WORKED) and not texts & _PASSED


def _is_a_verdict(draft: Draft, profile: Profile, field: str) -> bool:
    """Whether `FAIL` beside `OK` is a verdict. A failed judge leaves no score, or always one."""
    rows = set(draft.sample.together(profile.name, draft.name_of("score")))
    failed = [
        score for mark, score in rows if mark and mark.casefold() in failure_words.FAILED | _NO
    ]
    if len({each for each in map(cells.as_number, failed) if each is not None and each >= 0}) < 2:
        return False
    draft.mention_unread(
        "The rows that {} calls failed have scores of their own, so it was taken for a verdict "
        "and not read. If it marks the judge's failures, add `--column {}={}`.",
        quoted(profile.name), field.replace("call_", "judge_"), profile.name,
    )  # fmt: skip
    return True


def _with_a_verdict(draft: Draft, rows: Iterable[int]) -> list[int]:
    """Keep the rows that have a verdict, and that no column marks as failed."""
    verdicts = [draft.sample.texts(each.name) for each in draft.verdicts]
    tests = {**MARKS, "error": is_an_error}
    marking = [column for column in draft.columns if column.field in tests]
    marks = [(tests[column.field], draft.sample.texts(column.name)) for column in marking]
    return [
        row
        for row in rows
        if not all(cells.is_blank(texts[row]) for texts in verdicts)
        and not any(texts[row] and fails(texts[row] or "") for fails, texts in marks)
    ]


def _take_failed_replies(draft: Draft) -> None:
    """Find explanations that are error messages. A table made for us is trusted, with a warning."""
    for column in [each for each in draft.columns if each.field == "explanation"]:
        texts = enumerate(draft.sample.texts(column.name))
        rows = _with_a_verdict(draft, (row for row, text in texts if text and _says_failure(text)))
        if rows and not draft.is_documented:
            draft.take("failure_text", column.name, column.roles)
        elif rows:
            message = advise(
                "In {} the explanation reads as an error, and the verdict beside it counts. If the "
                "judge failed there, add `--column {}`.",
                counted(len(rows), "row"),
                shlex.quote(f"failure_text={column.name}"),
            )
            draft.warn("failure_as_explanation", message)


def _mention_possible_marks(draft: Draft) -> None:
    """Name the unread columns that look like marks, and could as well be about the agent."""
    ignored = JUDGMENT_FIELDS.names(*draft.settled.difference(VALUES))
    for profile in draft.unread("flag", "labels", "names", "prose", "amount"):
        last = profile.steps[-1]
        fields = [field for field, own in _POSSIBLE_MARKS.items() if names.has(last, own)]
        if not fields or header_key(last) in ignored or header_key(last) == "success":
            continue
        fails = failure_words.call_failed if fields[0] == "judge_status" else MARKS[fields[0]]
        texts = draft.sample.texts(profile.name)
        marking = {text for text in set(texts) if text and not cells.is_blank(text) and fails(text)}
        if rows := _with_a_verdict(draft, (row for row, t in enumerate(texts) if t in marking)):
            draft.mention_unread(
                "The column {} was not read, and looks like a mark of failure on {} with a "
                "verdict. If it is about the judge, add `--column {}={}`.",
                quoted(profile.name), counted(len(rows), "row"), fields[0], profile.name,
            )  # fmt: skip
