"""What the `judge` command is asked to judge."""

import json
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Annotated, NamedTuple, TypeAlias

from pydantic import ConfigDict, Field, JsonValue, StrictStr, field_validator

from evalarc_report.model.base import Frozen
from evalarc_report.model.judgment import Subject

MOST_FILES = 100
SHOWN_TO_SEATS = ("input", "output", "output_a", "output_b", "claim", "lines", "address")
"""The finder is left out: a seat weighs the claim, not who made it."""
SHOWN_WHEN_NAMED = ("reference", "context", "rubric")

Shown: TypeAlias = dict[str, str]


class Counterexample(Frozen):
    """A program that exits non-zero if the claim is wrong."""

    model_config = ConfigDict(extra="forbid")

    command: Annotated[list[StrictStr], Field(min_length=1)]
    files: dict[str, StrictStr] = Field(default_factory=dict, max_length=MOST_FILES)
    image: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._:/@-]*$")] | None = None

    @field_validator("command")
    @classmethod
    def _names_a_program(cls, command: list[str]) -> list[str]:
        if not command[0] or any("\0" in argument for argument in command):
            raise ValueError("Start with the program's name, and use no NUL character")
        return command

    @field_validator("files")
    @classmethod
    def _stay_in_the_folder(cls, files: dict[str, str]) -> dict[str, str]:
        for name in files:
            parts = name.split("/")
            if not name.isprintable() or "\\" in name or {"", ".", ".."} & set(parts):
                raise ValueError(f"Replace {name!r} with a relative name such as 'src/a.py'")
            if any("/".join(parts[:end]) in files for end in range(1, len(parts))):
                raise ValueError(f"Rename {name!r}, whose folder is also given as a file")
        return files


class CaseKey(NamedTuple):
    """What tells one case from another."""

    case_id: str
    evaluator: str
    trace_id: str | None = None
    span_id: str | None = None
    agent: str | None = None
    agent_a: str | None = None
    agent_b: str | None = None

    @property
    def ids(self) -> tuple[str, str, str | None, str | None]:
        """The key without its agents, which is what the digests in a judge's folder cover."""
        return self.case_id, self.evaluator, self.trace_id, self.span_id


class CaseColumn(NamedTuple):
    """A column of the table that a case came from."""

    header: str
    field: str | None = None
    """The field that it was read as."""
    saved_as: str | None = None
    """Its key in `judgments.jsonl`, if it is no field and no ruling."""
    is_ruling: bool = False
    is_persons: bool = False
    """It holds rulings, and its header says that they are a person's and not an earlier judge's."""


class Case(NamedTuple):
    """One frozen output, pair of outputs or claim, under one evaluator."""

    key: CaseKey
    subject: Subject
    counterexample: Counterexample | None = None
    text_ids: str | None = None
    """Which of `case_id` and `evaluator` were made from imported text."""
    columns: tuple[CaseColumn, ...] = ()
    cells: Mapping[str, JsonValue] = MappingProxyType({})
    """The other columns that are filled in, by `Column.saved_as`. Never a ruling."""
    released: Subject | None = None
    """The subject as an earlier release read it, which that release's folders were made from."""
    made_id: str | None = None
    """The id made from its text, where the id came from a column that was found by its values.

    Earlier releases overlooked such a column, so their folders know the case by this id.
    """

    @property
    def is_pair(self) -> bool:
        """Whether two outputs are to be compared."""
        return self.subject.output_a is not None and self.subject.output_b is not None

    def shown_to_seats(self, named: Iterable[str] = ()) -> Shown:
        """Return what every seat receives, and the named columns.

        What the case lacks is left out.
        """
        shown = {}
        for name in ("case_id", "evaluator", *SHOWN_TO_SEATS, *named):
            if (text := self.text(name)) is not None:
                shown[name] = text
        return shown

    def text(self, name: str) -> str | None:
        """Return the field or column of this name, if a seat may see it."""
        field = self.field(name)
        if field in ("case_id", "evaluator"):
            return str(getattr(self.key, field))
        if field in (*SHOWN_TO_SEATS, *SHOWN_WHEN_NAMED):
            return self.subject.texts().get(field)
        column = self.column(name)
        cell = self.cells.get(column.saved_as) if column and column.saved_as else None
        if cell is None or isinstance(cell, str):
            return cell
        return json.dumps(cell, ensure_ascii=False)

    def field(self, name: str) -> str | None:
        """Return the field that goes by this name, as its own or as its column's header."""
        if name in ("case_id", "evaluator", *SHOWN_TO_SEATS, *SHOWN_WHEN_NAMED):
            return name
        column = self.column(name)
        if column:
            return column.field
        return None

    def column(self, name: str) -> CaseColumn | None:
        """Return the column with this header, or the one that differs in case and punctuation."""
        fitting = [column for column in self.columns if column.header == name]
        fitting = fitting or [c for c in self.columns if _letters(c.header) == _letters(name)]
        if len(fitting) == 1:
            return fitting[0]
        return None


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
