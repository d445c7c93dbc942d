"""What the `judge` command is asked to judge."""

from typing import Annotated, NamedTuple, TypeAlias

from pydantic import ConfigDict, Field, StrictStr, field_validator

from evalarc_report.model.base import Frozen
from evalarc_report.model.judgment import Subject

MOST_FILES = 100
SHOWN_TO_SEATS = ("input", "output", "claim", "lines", "address")
"""The finder is left out: a seat weighs the claim, not who made it."""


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


class Case(NamedTuple):
    """One frozen output or claim, under one evaluator."""

    key: CaseKey
    subject: Subject
    counterexample: Counterexample | None = None
    text_ids: str | None = None
    """Which of `case_id` and `evaluator` were made from imported text."""

    def shown_to_seats(self) -> "Shown":
        """Everything that a seat receives. Fields that the case lacks are left out."""
        texts = {name: getattr(self.subject, name) for name in SHOWN_TO_SEATS}
        present = {name: text for name, text in texts.items() if text is not None}
        return {"case_id": self.key.case_id, "evaluator": self.key.evaluator, **present}


Shown: TypeAlias = dict[str, str]
