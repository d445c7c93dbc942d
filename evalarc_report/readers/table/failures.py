"""The marks with which a table says that the judge failed on a row."""

import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from evalarc_report.formatting import counted, listed, quoted
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import TableChunk, cells, header_key, paths
from evalarc_report.readers.source import Source
from evalarc_report.readers.table.layout import LAYOUT, MARK_FIELDS, VALUES

_NO = frozenset({"false", "0", "0.0", "no", "n", "f"})
_WORKED = frozenset(
    {"ok", "success", "succeeded", "successful", "complete", "completed", "done", "finished",
     "responded", "scored", "graded", "judged", "evaluated", "parsed", "200"}
)  # fmt: skip
_FINE = frozenset({"ok", "success", "completed", "no error"})
_NO_ERROR = frozenset({*_NO, *_FINE, "[]", "{}"})
_PASSED = frozenset({"pass", "passed"})
_FAILED = frozenset({"fail", "failed", "failure"})
_FAILURE = re.compile(
    r"(?!no_)(\w+_?)?(error|errored|exception|timeout)(_\w+|:.*)?|timed_out|rate_limit(ed)?"
    r"|(judge|parse|parsing|api|call|grader|eval)_fail(ed|ure)?|failed_to_\w+|unpars(e?able|ed)"
    r"|invalid_(json|reply|response|output|format)|[45][0-9][0-9]",
    re.DOTALL,
)
# In a column that is just called `status`, these may as well describe the case.
_JUDGE_FAILURE = re.compile(r"invalid\w*|cancell?ed|aborted|crashed|refused|\w*fail\w*")
_FAILED_REPLY = re.compile(
    r"\[?(?:(?:judge|api|parse|evaluation) )?(?:error|exception)[]:]|traceback \(most"
    r"|(?:failed to|could not|unable to) parse|(?:judge|evaluation|parsing) failed",
    re.IGNORECASE,
)


def says_no(text: str) -> bool:
    """Whether this is a way to write false."""
    return text.casefold() in _NO


def is_an_error(text: str) -> bool:
    """Whether a cell in a column of errors holds one. `{"message": null}` does not."""
    if cells.is_blank(text) or text.casefold() in _NO_ERROR:
        return False
    value = paths.structured(text)
    if isinstance(value, dict):
        return any(value.values())
    return any(value) if isinstance(value, list) else True


def names_a_failure(text: str) -> bool:
    """Whether this is a status such as `timeout`, `FAILED` or 429."""
    key = header_key(text.lower())
    return key in _FAILED or _FAILURE.fullmatch(key) is not None


def with_nested_marks(block: TableChunk, chosen: Mapping[str, str]) -> TableChunk:
    """The rows, with a column for each mark that stands beside a nested verdict: `result.error`."""
    added: dict[str, Sequence[object]] = {}
    for parent in _parents(chosen):
        keys: dict[str, None] = {}
        for cell in map(paths.structured, paths.path_column(block, parent) or ()):
            for item in cell if isinstance(cell, list) else [cell]:
                keys.update(dict.fromkeys(item) if isinstance(item, dict) else {})
        for name in (f"{parent}.{key}" for key in keys):
            is_new = paths.find(block.header, name) is None
            if is_new and _mark_field(name, chosen) and (column := paths.path_column(block, name)):
                added[name] = column
    return block.with_columns(added) if added else block


def more_marks(
    block: TableChunk, at: Mapping[str, int], chosen: Mapping[str, str]
) -> dict[str, int]:
    """The columns of marks that no field has taken, under keys such as `parse_error 7`."""
    fields = {index: _mark_field(name, chosen) for index, name in enumerate(block.header)}
    return {f"{f} {index}": index for index, f in fields.items() if f and index not in at.values()}


def _parents(chosen: Mapping[str, str]) -> list[str]:
    named = [paths.steps_of(chosen[field]) for field in VALUES if field in chosen]
    return [".".join(steps[:end]) for steps in named for end in range(1, len(steps))]


def _mark_field(header: str, chosen: Mapping[str, str]) -> str | None:
    parent, _, last = header.rpartition(".")
    if parent and parent not in _parents(chosen):
        return None
    keys = {header_key(last), header_key(f"{parent.rpartition('.')[2]} {last}")}
    if keys.intersection(LAYOUT.names("error")):
        return "judge_failed" if chosen.keys().isdisjoint(("error", "judge_failed")) else None
    return next((f for f in MARK_FIELDS if f not in chosen and keys & {*LAYOUT.names(f)}), None)


class FailureMarks:
    """One file's failed judgments."""

    def __init__(self, chosen: Collection[str]) -> None:
        self._chosen = chosen
        self._rows: list[int] = []
        self._columns: dict[str, str] = {}
        """The header of each column that marked a failure, with its field."""
        self._statuses: dict[int, set[str]] = defaultdict(set)
        self._verdict_columns: dict[str, str] = {}
        """The headers whose `failed` or `false` turned out to be a verdict, with their fields."""
        self._unknown_status: str | None = None
        self._error_says_ok = False
        self._error_is_hollow = False
        self._suspects: list[int] = []

    def errors(self, block: TableChunk, at: Mapping[str, int]) -> Sequence[str | None]:
        """Each row's error: its own text, else the mark that it carries."""
        errors = self._error_texts(block, at.get("error"))
        for field, index, marks in self._marks(block, at):
            name = block.header[index].strip()
            errors = list(errors)
            for offset, text in enumerate(block.texts(index)):
                if text in marks and errors[offset] is None:
                    errors[offset] = f"{name} is {text}"
                    self._rows.append(block.rows[offset])
                    self._columns[name] = field
        # A table that has a column for errors is trusted to use it.
        if "error" not in at and "explanation" in at:
            reasons = zip(block.rows, block.sparse_texts(at["explanation"]), errors, strict=True)
            self._suspects += [n for n, t, e in reasons if t and not e and _FAILED_REPLY.match(t)]
        return errors

    def mention(self, source: Source, context: Context) -> None:
        """Count the marked rows, and name a status column that could not be understood."""
        if self._rows:
            rows = listed(map(str, sorted(set(self._rows))), 5)
            message = (
                f"{source.name} marks {counted(len(self._rows), 'judgment')} as failed, in "
                f"{listed(map(quoted, self._columns))} (row {rows}). These are not assessed."
            )
            for field in sorted(set(self._columns.values()).difference(VALUES)):
                message += f" If the mark is not about the judge, add --column {field}=."
            context.warn("failures_marked", message)
        if self._suspects:
            message = (
                f"In {counted(len(self._suspects), 'row')} of {source.name} the explanation reads "
                f"as an error (row {listed(map(str, self._suspects), 5)}). Any verdict there "
                "counts; if the judge failed, put the text in a column named error."
            )
            context.warn("failure_as_explanation", message)
        for name, field in self._verdict_columns.items():
            flag = "judge_status" if field == "status" else field
            message = (
                f"The rows that {quoted(name)} calls failed have scores of their own, so it was "
                "taken for a verdict and not read. If it marks the judge's failures, add "
                f"--column {shlex.quote(f'{flag}={name}')}."
            )
            context.warn("columns_unused", message)
        if self._error_says_ok:
            context.corrected("an error cell that says ok is no error")
        if self._error_is_hollow:
            context.corrected("an error whose fields are all empty is no error")
        if self._unknown_status:
            message = (
                f"The column {quoted(self._unknown_status)} has values that were not understood. "
                "If they mark the judge's failures, put those in a column named error."
            )
            context.warn("columns_unused", message)

    def _marks(
        self, block: TableChunk, at: Mapping[str, int]
    ) -> Iterator[tuple[str, int, set[str]]]:
        for key, index in at.items():
            field = key.partition(" ")[0]
            if field in VALUES:
                words = (text.strip() for text in block.words(index) if "#" in text or ":" in text)
                marks = set(filter(cells.is_error, words))
            elif field in MARK_FIELDS:
                texts = {text for text in set(block.texts(index)) if text}
                marks = self._failing(field, index, {t for t in texts if not cells.is_blank(t)})
                unknown = field == "status" and self._not_understood(index, texts - marks)
                if unknown and "error" not in at:
                    self._unknown_status = block.header[index].strip()
                marks -= self._verdicts_among(marks, field, block, index, at.get("score"))
            else:
                continue
            if marks:
                yield field, index, marks

    def _verdicts_among(
        self, marks: set[str], field: str, block: TableChunk, index: int, score: int | None
    ) -> set[str]:
        """`FAIL` beside `OK` may be either. A failed judge leaves no score, or always the same."""
        name = block.header[index].strip()
        if field == "status":
            either = {text for text in marks if text.casefold() in _FAILED}
        else:
            either = marks if header_key(name) == "judge_ok" else set()
        if not either or field in self._chosen:
            return set()
        rows = zip(block.texts(index), block.texts(score), strict=True)
        numbers = {number for text, number in rows if text in either and cells.is_number(number)}
        scores = {cells.number(number or "", decimal_comma=True) or 0 for number in numbers}
        if len({score for score in scores if score >= 0}) > 1:
            self._verdict_columns[name] = field
        return either if name in self._verdict_columns else set()

    def _failing(self, field: str, index: int, texts: set[str]) -> set[str]:
        if field == "parse_ok":
            return set(filter(says_no, texts))
        if field in ("judge_failed", "parse_error"):
            return set(filter(is_an_error, texts))
        keys = {text: header_key(text.lower()) for text in texts}
        failing = {text for text, key in keys.items() if _FAILURE.fullmatch(key)}
        if field != "status":
            return failing | {text for text, key in keys.items() if _JUDGE_FAILURE.fullmatch(key)}
        statuses = self._statuses[index]
        statuses.update(_WORKED.union(_PASSED).intersection(keys.values()))
        # Beside `passed`, a status of `failed` is the verdict; beside `completed`, a failure.
        of_calls = bool(statuses) and statuses <= _WORKED
        return failing | {text for text, key in keys.items() if of_calls and key in _FAILED}

    def _not_understood(self, index: int, texts: set[str]) -> bool:
        known = _WORKED | _PASSED | _FAILED if self._statuses[index] & _PASSED else _WORKED
        return any(text.casefold() not in known and not cells.is_blank(text) for text in texts)

    def _error_texts(self, block: TableChunk, index: int | None) -> Sequence[str | None]:
        texts = block.sparse_texts(index)
        none = {e for e in set(texts) if e and not is_an_error(e)}
        self._error_says_ok |= any(text.casefold() in _FINE for text in none)
        self._error_is_hollow |= any(len(text) > 2 and text[0] in "[{" for text in none)
        return [None if text in none else text for text in texts] if none else texts
