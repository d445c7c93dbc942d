"""Telling a command that failed from one that never got to say."""

import re
from typing import NamedTuple

from evalarc_report.runner.rows import Outcome

WORK = "/work"
OUTPUT_BYTES = 8 * 1024**2
SCRATCH_BYTES = 256 * 1024**2
MOST_PROCESSES = 256
KEPT_CHARACTERS = 4000

_KILLED = 128 + 9
_SHELL_CANNOT_RUN = (126, 127)
_SHELL_COMPLAINT = re.compile(
    "not found|No such file|Permission denied|cannot execute|Exec format error", re.IGNORECASE
)


class AttemptResult(NamedTuple):
    """One run of a counterexample. Only `failed` counts towards a veto."""

    outcome: Outcome
    exit_code: int | None
    output: str
    """The end of what it printed, and after an error the reason."""


def errored(reason: str, output: str = "", exit_code: int | None = None) -> AttemptResult:
    """Return the result of a run that says nothing about the claim."""
    text = f"{output.rstrip()}\n[{reason}]".lstrip()
    return AttemptResult("error", exit_code, text[-KEPT_CHARACTERS:])


def exited(exit_code: int, output: str) -> AttemptResult:
    """Return the result of a command that is known to have started and ended with this code."""
    end = output[-KEPT_CHARACTERS:]
    if exit_code == _KILLED:
        return errored("was killed, as happens when memory runs out", end, exit_code)
    if exit_code in _SHELL_CANNOT_RUN and _SHELL_COMPLAINT.search(end):
        return errored("a program that it needs is missing or cannot run", end, exit_code)
    return AttemptResult("failed" if exit_code else "passed", exit_code, end)
