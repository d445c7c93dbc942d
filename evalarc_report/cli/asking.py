"""Ask on a terminal how an input is meant, and remember the answers for that input."""

import os
import shlex
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from evalarc_report.cli import console, settings
from evalarc_report.cli.options import names_by_spelling
from evalarc_report.errors import Choice, InputError
from evalarc_report.formatting import listed
from evalarc_report.model.base import Frozen
from evalarc_report.model.flags import flags_among
from evalarc_report.model.options import READING_JUDGMENTS

_MOST_QUESTIONS = 3
_READING_CASES = ("init", "judge", "tune")


class Invocation(NamedTuple):
    """A command line, and the files that it names."""

    words: Sequence[str]
    """The command first."""
    inputs: Sequence[Path]
    labels: Sequence[Path]


class SavedAnswers(Frozen):
    """One `[[answers]]` table of `evalarc-report.toml`."""

    commands: list[str]
    inputs: list[str]
    labels: list[str] | None = None
    """Set only if the answers are about the rulings."""
    flags: list[str]

    def fit(self, call: Invocation) -> bool:
        """Whether the answers are about this call's files, and no typed flag replaces them."""
        if call.words[0] not in self.commands:
            return False
        if not call.inputs or not _places(call.inputs) <= _places(self.inputs):
            return False
        if self.labels is not None and _places(call.labels) != _places(self.labels):
            return False
        return _subjects(self.flags).isdisjoint(_subjects(call.words))


def run(
    words: Sequence[str],
    attempt: Callable[[Sequence[str]], int],
    describe: Callable[[Sequence[str]], Invocation],
) -> int:
    """Run a command with its saved answers, and again after each new answer.

    `attempt` runs a command line and returns its exit code. `describe` finds the files in one.
    """
    saved = _saved_flags(words, describe)
    answered: list[str] = []
    asked = 0
    while True:
        try:
            code = attempt(_with_flags(words, [*saved, *answered]))
            break
        except InputError as error:
            choice = None
            if error.choices and asked < _MOST_QUESTIONS and _may_ask(words):
                choice = _ask(error)
            if choice is None:
                _repeat_answers(answered)
                raise
        answered += choice.flags
        asked += 1
    _repeat_answers(answered)
    if answered:
        _offer_to_save(describe(words), [*saved, *answered])
    return code


def _with_flags(words: Sequence[str], flags: Sequence[str]) -> list[str]:
    """Add the flags last, but before a `--`, after which they would be taken for files."""
    end = words.index("--") if "--" in words else len(words)
    return [*words[:end], *flags, *words[end:]]


def _may_ask(words: Sequence[str]) -> bool:
    """Whether a person is there. Some CI services give a job a terminal that nobody watches."""
    if os.environ.get("CI") or "--json" in words:
        return False
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))


def _ask(error: InputError) -> Choice | None:
    """Put the error's question, and return the answer. None means that none was chosen."""
    console.note(f"{error.where}: {error.found}.\n{error.fix}")
    numbered = {str(number): choice for number, choice in enumerate(error.choices, 1)}
    for number, choice in numbered.items():
        console.note(f"  {number}. {choice.meaning}")
    prompt = f"Type a number from 1 to {len(numbered)}, or q if none is right:"
    if len(numbered) == 1:
        prompt = "Type 1 to choose that, or q if it is not right:"
    while True:
        reply = console.ask(prompt)
        if reply is None or reply.lower() == "q":
            return None
        if reply in numbered:
            console.note("")
            return numbered[reply]


def _repeat_answers(flags: Sequence[str]) -> None:
    if flags:
        console.note(f"\nYour answers amount to these flags: {shlex.join(flags)}")


def _saved_flags(
    words: Sequence[str], describe: Callable[[Sequence[str]], Invocation]
) -> list[str]:
    """Return the flags of the newest saved answers that fit this command line."""
    if not words or words[0] not in (*READING_JUDGMENTS, *_READING_CASES, "failures"):
        return []
    tables = settings.saved_answers()
    if not tables:
        return []
    call = describe(words)
    for table in reversed(tables):
        try:
            answers = SavedAnswers.model_validate(table)
        except ValidationError:
            fix = "Give it commands, inputs and flags, each a list of strings, or delete it."
            raise InputError(str(settings.OWN_FILE), "an [[answers]] is not valid", fix) from None
        if answers.fit(call):
            console.note(f"Answers from {settings.OWN_FILE}: {shlex.join(answers.flags)}")
            return answers.flags
    return []


def _offer_to_save(call: Invocation, flags: list[str]) -> None:
    """Ask whether to add the answers to the end of the settings file, and do so."""
    if "--dry-run" in call.words:
        return
    inputs = [path.as_posix() for path in call.inputs]
    question = f"Save them in {settings.OWN_FILE}, to be used only for {listed(inputs, 3)}? [y/N]"
    if (console.ask(question) or "").lower() not in ("y", "yes"):
        return
    spellings = {spelling for spelling, _ in flags_among(flags)}
    table = {"commands": _commands_taking(spellings, call.words[0]), "inputs": inputs}
    if "--label-column" in spellings:
        table["labels"] = [path.as_posix() for path in call.labels]
    table["flags"] = flags
    try:
        settings.add_answers(table)
    except (OSError, ValueError) as error:
        console.warn(f"The answers were not saved, and {settings.OWN_FILE} is unchanged: {error}")
    else:
        console.note("Saved.")


def _commands_taking(spellings: set[str], command: str) -> list[str]:
    """List the commands that read a file as this one does, and that take all these flags."""
    alike = next((own for own in (_READING_CASES, READING_JUDGMENTS) if command in own), [command])
    return [name for name in alike if spellings <= names_by_spelling(name).keys()]


def _places(paths: Sequence[str | Path]) -> set[Path]:
    return {Path(path).resolve() for path in paths}


def _subjects(words: Sequence[str]) -> set[str]:
    """Name what each flag settles: its field for a column, and else the flag itself."""
    subjects = set()
    for spelling, value in flags_among(words):
        if spelling in ("--column", "--label-column") and value:
            subjects.add(f"{spelling} {value.partition('=')[0]}")
        elif spelling.startswith("--pass-"):
            subjects.add("the pass rule")
        else:
            subjects.add(spelling)
    return subjects
