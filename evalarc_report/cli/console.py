"""Everything that is printed. Imported text reaches the terminal with its controls spelled out."""

import json
import re
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TextIO

from evalarc_report.errors import writing
from evalarc_report.formatting import printable
from evalarc_report.model.base import Notice, Progress, no_progress

INTERRUPTED = 130
"""The exit code after Ctrl-C."""
_QUIET_SECONDS = 0.7


def emit(data: Mapping[str, object], lines: Sequence[str], force_json: bool) -> None:
    """Print the result: lines for a person on a terminal, otherwise one JSON object."""
    with writing("standard output", "redirect it to another place"):
        try:
            if prints_json(force_json):
                print(json.dumps(data, indent=2, allow_nan=False))
            else:
                _write(sys.stdout, "\n".join(lines))
            sys.stdout.flush()
        except OSError:
            # Otherwise Python would try the same bytes again as it ends, and exit with 120.
            with suppress(OSError):
                sys.stdout.close()
            raise


def prints_json(force_json: bool) -> bool:
    """Whether `emit` gives JSON."""
    return force_json or not sys.stdout.isatty()


def warn(message: str) -> None:
    """Print a warning on standard error."""
    note(f"warning: {message}")


def warn_with_codes(warnings: Iterable[Notice]) -> None:
    """Print each warning, and the code by which the docs list it."""
    for warning in warnings:
        warn(f"{warning.message} [{warning.code}]")


def note(message: str) -> None:
    """Print a line on standard error."""
    _write(sys.stderr, message)


def ask(question: str) -> str | None:
    """Put a question on standard error, and return the reply. None means that input has ended."""
    _write(sys.stderr, question, end=" ")
    sys.stderr.flush()
    try:
        return input().strip()
    except EOFError:
        note("")
        return None


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Show a bar on standard error, if that is a terminal and the work turns out to be long."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    started = time.monotonic()
    shown: list[Progress] = []
    with ExitStack() as stack:

        def advance(stage: str, done: int, total: int) -> None:
            if not shown and time.monotonic() - started > _QUIET_SECONDS:
                shown.append(stack.enter_context(_bar()))
            if shown:
                shown[0](stage, done, total)

        yield advance


@contextmanager
def _bar() -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("")

        def update(stage: str, done: int, total: int) -> None:
            bar.update(task, description=printable(stage), completed=done, total=total)

        yield update


def _write(stream: TextIO, text: str, end: str = "\n") -> None:
    encoding = stream.encoding or "utf-8"
    # A CI runner obeys a line that starts with `::`, and an id may hold a line break.
    safe = re.sub(r"(\n\s*)::", r"\1\\::", printable(text)).replace("##[", "##\\[")
    print(safe.encode(encoding, "backslashreplace").decode(encoding), file=stream, end=end)
