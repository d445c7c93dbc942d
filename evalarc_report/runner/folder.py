"""The output folder: its files of rows, who is writing to it, and whether it can be resumed."""

import hashlib
import json
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import Field, ValidationError

from evalarc_report.errors import InputError, OutputError, ReportError, advise, writing
from evalarc_report.formatting import listed, quoted
from evalarc_report.model.base import Frozen
from evalarc_report.model.case import Case, CaseKey
from evalarc_report.model.judgment import place
from evalarc_report.runner.rows import JudgmentRow, SavedRow, Slot

R = TypeVar("R", bound=SavedRow)

_ELSEWHERE = advise("move the folder and give its new place as `--output`; the run then resumes")
JUDGMENTS = "judgments.jsonl"
COUNTEREXAMPLES = "counterexamples.jsonl"
STATE = ".judge-state.json"
"""Hidden, so that a report on the whole folder does not take it for an input."""

_NEW_FOLDER = advise("choose a new folder with `--output`.")
# Stored folders were identified by these, in this order.
_IDENTIFYING = ("input", "output", "claim", "lines", "address", "finder", "has_counterexample")


class Ledger(Generic[R]):
    """The rows of a JSON Lines file that survives a kill at any moment. Reading changes nothing."""

    def __init__(self, path: Path, kind: type[R], cases: Sequence[CaseKey]) -> None:
        self.path = path
        self._order = {key: index for index, key in enumerate(cases)}
        self._by_ids = {key.ids: key for key in cases}
        self._rows: dict[tuple[int, Slot], R] = {}
        if path.exists():
            with path.open("rb") as file:
                for number, line in enumerate(file, 1):
                    self._load(kind, number, line)

    @property
    def rows(self) -> list[R]:
        """The rows in the order of the cases, whatever order they were finished in."""
        return [self._rows[key] for key in sorted(self._rows)]

    def has(self, case: CaseKey, slot: Slot) -> bool:
        """Whether this row is recorded."""
        return (self._order[case], slot) in self._rows

    def forget_errors(self, which: Callable[[R], bool] = lambda row: True) -> int:
        """Treat rows that record an error as not yet made, and return how many there were."""
        before = len(self._rows)
        self._rows = {k: row for k, row in self._rows.items() if not (row.is_error and which(row))}
        return before - len(self._rows)

    def append(self, rows: Sequence[R]) -> None:
        """Add the rows in one write, and wait until they are on the disk."""
        _write(self.path, "ab", [b"".join(map(_line, rows))])
        self._rows.update(((self._order[row.case], row.slot), row) for row in rows)

    def rewrite(self, rows: Sequence[R]) -> None:
        """Replace the file in one step, which drops forgotten rows and a line that a kill cut."""
        if self.path.exists():
            replace_file(self.path, map(_line, rows))
        self._rows = {(self._order[row.case], row.slot): row for row in rows}

    def _load(self, kind: type[R], number: int, line: bytes) -> None:
        try:
            row = kind.model_validate_json(line)
        except ValidationError:
            if line.isspace() or not line.endswith(b"\n"):
                return
            raise self._damaged(number, "this is not a row that `judge` wrote") from None
        if row.case not in self._order and len(self._by_ids) == len(self._order):
            # No case has several agents, so a row needs none to be found. Older rows name none.
            row = row.model_copy(update=self._by_ids.get(row.case.ids, row.case)._asdict())
        if row.case not in self._order:
            raise self._damaged(number, "this row belongs to none of the cases")
        if self.has(row.case, row.slot):
            raise self._damaged(number, "this row repeats an earlier one")
        self._rows[self._order[row.case], row.slot] = row

    def _damaged(self, number: int, found: str) -> InputError:
        fix = advise("Remove the row, or choose a new folder with `--output`.")
        return InputError(place(str(self.path), number), found, fix)


def replace_file(path: Path, chunks: Iterable[bytes]) -> None:
    """Write the file whole or not at all."""
    draft = path.with_name(f".{path.name}.tmp")
    _write(draft, "wb", chunks)
    draft.replace(path)


def _write(path: Path, mode: str, chunks: Iterable[bytes]) -> None:
    with writing(path.parent, _ELSEWHERE), path.open(mode) as file:
        file.writelines(chunks)
        file.flush()
        os.fsync(file.fileno())


def _line(row: SavedRow) -> bytes:
    return row.model_dump_json(exclude_defaults=True).encode() + b"\n"


class FolderState(Frozen):
    """What the rows in a folder were made from."""

    cases_sha256: str
    config_sha256: str
    repeats: int
    seats: dict[str, str] | None = None
    """A digest for each seat. The first release kept only the whole config's."""
    probes: dict[str, str] = Field(default_factory=dict)


def cases_digest(cases: Sequence[Case]) -> str:
    """Hash the cases as read, so that their file's name, format and order do not count."""
    lines = []
    answers = Counter(case.key.ids for case in cases)
    for case in cases:
        fields = [
            case.key if answers[case.key.ids] > 1 else case.key.ids,
            [getattr(case.subject, name) for name in _IDENTIFYING],
            case.counterexample and case.counterexample.model_dump(),
        ]
        if case.is_pair:
            fields.append([case.subject.output_a, case.subject.output_b])
        lines.append(hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).digest())
    return hashlib.sha256(b"".join(sorted(lines))).hexdigest()


def saved_state(folder: Path) -> FolderState | None:
    """Read what the folder's rows were made from. Return None if it has no rows."""
    files = [folder / JUDGMENTS, folder / COUNTEREXAMPLES]
    if not any(file.exists() and file.stat().st_size for file in files):
        return None
    try:
        return FolderState.model_validate_json((folder / STATE).read_bytes())
    except (FileNotFoundError, ValidationError):
        found = f"it holds results, but no readable {STATE} to say what they were made from"
        raise InputError(str(folder), found, "Move them away, or " + _NEW_FOLDER) from None


def cases_to_resume(folder: Path, before: FolderState, cases: Sequence[Case]) -> Sequence[Case]:
    """Return the cases in the form that the folder was begun with, or refuse other cases."""
    if cases_digest(cases) == before.cases_sha256:
        return cases
    cases = [_under_its_made_id(case) for case in cases]
    if cases_digest(cases) == before.cases_sha256:
        return cases
    as_released = [case._replace(subject=case.released or case.subject) for case in cases]
    if cases_digest(as_released) == before.cases_sha256:
        return as_released
    if before.seats is None:
        # The first release overlooked an evaluator in some logs, which is now added.
        for evaluator in {case.key.evaluator for case in cases}:
            others = [case for case in as_released if case.key.evaluator != evaluator]
            if cases_digest(others) == before.cases_sha256:
                return as_released
    raise _changed(folder, "the cases changed", "Restore them")


def _under_its_made_id(case: Case) -> Case:
    if case.made_id is None:
        return case
    text_ids = " ".join(dict.fromkeys(["case_id", *(case.text_ids or "").split()]))
    return case._replace(key=case.key._replace(case_id=case.made_id), text_ids=text_ids)


def check_unchanged(
    folder: Path, before: FolderState, now: FolderState, kept: Sequence[JudgmentRow]
) -> None:
    """Refuse to add to rows that another judge or probe made. One with no rows may change."""
    if before.seats is None:
        if before.config_sha256 != now.config_sha256:
            raise _changed(folder, "the config, or a script that it names, changed", "Restore it")
    else:
        names = dict.fromkeys(row.judge for row in kept)
        if names and before.seats.keys().isdisjoint(now.seats or {}):
            found = f"this folder holds another run, judged by {listed(map(quoted, names), 4)}"
            raise InputError(str(folder), found, "To keep it apart, " + _NEW_FOLDER)
        for name in names:
            if before.seats.get(name) != (now.seats or {}).get(name):
                found = (
                    f"the config of the seat {quoted(name)}, or a script that it names or a "
                    "column that it is sent, changed"
                )
                if any(row.judge == name and not row.is_error for row in kept):
                    raise _changed(folder, found, "Restore it")
                raise _changed(folder, found, advise("Add `--retry-errors`"))
    for name in dict.fromkeys(row.probe for row in kept if row.probe):
        if before.probes.get(name) != now.probes.get(name):
            raise _changed(folder, f"the probe {quoted(name)} changed", "Restore it")
    if before.repeats > now.repeats:
        raise _changed(
            folder,
            advise("`--repeats` was lowered"),
            advise("Give `--repeats {}` or more", before.repeats),
        )


def _changed(folder: Path, found: str, fix: str) -> InputError:
    return InputError(str(folder), found + " since this run began", fix + ", or " + _NEW_FOLDER)


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Create the folder and hold it against a second run. A kill releases it."""
    if sys.platform == "win32":
        raise ReportError("`judge` needs process groups, which Windows lacks. Run it in WSL.")
    import fcntl

    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / ".judge-lock").open("ab")
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            message = f"{folder}: another `judge` is writing here. Wait for it, or " + _NEW_FOLDER
            raise OutputError(message) from None
        yield
