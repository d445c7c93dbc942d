"""A JSON Lines file that survives a kill at any moment."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import ValidationError

from evalarc_report.errors import InputError, advise, writing
from evalarc_report.model.case import CaseKey
from evalarc_report.model.judgment import place
from evalarc_report.runner.rows import SavedRow, Slot

R = TypeVar("R", bound=SavedRow)

_ELSEWHERE = advise("move the folder and give its new place as `--output`; the run then resumes")


class Ledger(Generic[R]):
    """The recorded rows of one file. Reading it changes nothing."""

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

    def forget_errors(self) -> None:
        """Treat the rows that record an error as not yet made."""
        self._rows = {key: row for key, row in self._rows.items() if not row.is_error}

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
