"""The exceptions this package raises on purpose."""

import errno
import shlex
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

_MOST_CHOICES = 5


class NamedFlag(str):
    """A flag that a message names, with its value if it gives one: `--pass-at-least X`."""


class Advice(str):
    """A message that knows which of its parts are flags. `advise` makes one.

    It reads as a command line needs it, and the Python API writes the flags as keywords. Adding
    text with `+` keeps the parts. An f-string loses them.
    """

    parts: tuple[str, ...]

    @classmethod
    def joining(cls, pieces: Iterable[str]) -> Self:
        """Join plain text, flags and other advice into one message."""
        parts = tuple(part for piece in pieces for part in parts_of(piece))
        joined = cls("".join(parts))
        joined.parts = parts
        return joined

    def __add__(self, other: str) -> "Advice":
        return Advice.joining([self, other])

    def __radd__(self, other: str) -> "Advice":
        return Advice.joining([other, self])


def parts_of(message: str) -> tuple[str, ...]:
    """Split a message into its text and its `NamedFlag`s. Plain text is one part."""
    if isinstance(message, Advice):
        return message.parts
    return (message,)


def advise(template: str, *values: object) -> str:
    """Write a message that names flags: ``advise("Add `--judge {}`.", name)``.

    Backticks mark each flag, and are not shown. Each `{}` takes the next value. Keep imported text
    out of the template, so that it can never be taken for a flag.
    """
    remaining = iter(values)
    pieces: list[str] = []
    for number, span in enumerate(template.split("`")):
        first, *others = span.split("{}")
        filled = [first]
        for text in others:
            value = next(remaining)
            if not isinstance(value, str):
                value = str(value)
            filled += [value, text]
        if number % 2 == 0:
            pieces += filled
        elif span.startswith("--"):
            pieces.append(NamedFlag("".join(filled)))
        else:
            pieces += ["`", *filled, "`"]
    return Advice.joining(pieces)


class Choice(NamedTuple):
    """One way in which an input could be meant, and the arguments that say so."""

    meaning: str
    flags: tuple[str, ...]
    keywords: Mapping[str, Any] = {}
    """The flags as keywords to lay over those of the call. The Python API fills this in."""

    @property
    def typed(self) -> str:
        """What to add to the call, or else to the command line."""
        if self.keywords:
            return ", ".join(f"{name}={value!r}" for name, value in self.keywords.items())
        return shlex.join(self.flags)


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

    @property
    def advised(self) -> list[str]:
        """The flags that `fix` names, each with its value."""
        return [str(part) for part in parts_of(self.fix) if isinstance(part, NamedFlag)]

    def __str__(self) -> str:
        lines = [f"{self.where}: {self.found}. {self.fix}"]
        for number, choice in enumerate(self.choices, 1):
            lines += [f"  {number}. {choice.meaning}", f"     {choice.typed}"]
        return "\n".join(lines)


class LimitError(InputError):
    """An input is past one of the limits in `limits.py`."""


class CutShortError(InputError):
    """A file ends too early, or its compressed data is damaged."""


class NoJudgmentsError(InputError):
    """A tool's file is sound, but nothing in it has been judged."""


class OutputError(ReportError):
    """The output cannot be written. What was there before is untouched."""


class GateError(ReportError, AssertionError):
    """A gate is not met. `exit_code` is 1 if it failed, and 2 if it is not established."""

    def __init__(self, message: str, exit_code: int) -> None:
        super().__init__(message, exit_code)
        self.exit_code = exit_code

    def __str__(self) -> str:
        return str(self.args[0])


_ANOTHER_OUTPUT = advise("choose another `--output`")


@contextmanager
def writing(place: Path | str, elsewhere: str = _ANOTHER_OUTPUT) -> Iterator[None]:
    """Turn a failure to write into an `OutputError` that names the place and what to do.

    `elsewhere` says how to write to another place.
    """
    try:
        yield
    except OSError as error:
        fix = "Check that you may write there"
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            fix = "Free some space on that disk"
        elif error.errno == errno.EFBIG:
            fix = "Raise the limit on a file's size there"
        found = f"cannot be written ({error.strerror or error})"
        raise OutputError(f"{place}: {found}. {fix}, or " + elsewhere + ".") from error


@contextmanager
def writing_temporary_files() -> Iterator[None]:
    """Do as `writing` does, for the system's temporary folder."""
    elsewhere = "set the environment variable TMPDIR to another folder"
    with writing("the temporary folder", elsewhere):
        folder = tempfile.gettempdir()
    with writing(f"the temporary folder {folder}", elsewhere):
        yield
