"""The exceptions this package raises on purpose."""

from collections.abc import Sequence
from typing import NamedTuple

_MOST_CHOICES = 5


class Choice(NamedTuple):
    """One way in which an input could be meant, and the arguments that say so."""

    meaning: str
    flags: tuple[str, ...]


class ReportError(Exception):
    """Base class. The message is written for the person who ran the command."""


class InputError(ReportError):
    """An input cannot be used. Names the place, what was found and what to do.

    Where the input could be meant in several ways, `fix` is a question and `choices` has its
    answers, the likeliest first.
    """

    def __init__(self, where: str, found: str, fix: str, choices: Sequence[Choice] = ()) -> None:
        super().__init__(where, found, fix)
        self.choices = list(choices)[:_MOST_CHOICES]
        self.where = where
        self.found = found
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.where}: {self.found}. {self.fix}"


class LimitError(InputError):
    """An input is past one of the limits in `limits.py`."""


class OutputError(ReportError):
    """The output cannot be written. What was there before is untouched."""


class GateError(ReportError, AssertionError):
    """A gate is not met. `exit_code` is 1 if it failed, and 2 if it is not established."""

    def __init__(self, message: str, exit_code: int) -> None:
        super().__init__(message, exit_code)
        self.exit_code = exit_code

    def __str__(self) -> str:
        return str(self.args[0])
