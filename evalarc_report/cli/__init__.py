"""The command line. This is the only package that prints."""

# ruff: noqa: E402 - the settings below must come before the imports that read them

import gc
import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

# Neither is needed here, and both cost more at start-up than a small report does: pydantic's
# search for plugins, and a BLAS thread for each core.
os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Nothing that start-up makes is garbage, and collecting would walk all of it several times.
gc.set_threshold(200_000)
# A thread that hashes or writes needs the interpreter only for a moment between two pieces, and by
# default would wait 5 ms for it each time.
sys.setswitchinterval(0.0005)

import typer
from typer.core import TyperCommand, TyperGroup

from evalarc_report.cli import asking, console
from evalarc_report.cli.options import HELP_ALL, for_typer, left_out_of_help
from evalarc_report.errors import ReportError
from evalarc_report.model.base import grouped
from evalarc_report.version import __version__

_EVERYDAY, _ONE_QUESTION = "Commands", "Ask one question"
_STORED = "Check and publish saved reports"
COMMANDS = {
    "audit": (_EVERYDAY, "reports"),
    "compare": (_EVERYDAY, "reports"),
    "init": (_EVERYDAY, "judge"),
    "judge": (_EVERYDAY, "judge"),
    "tune": (_EVERYDAY, "tune"),
    "demo": ("See an example", "reports"),
    "trace-stability": (_ONE_QUESTION, "reports"),
    "calibrate": (_ONE_QUESTION, "reports"),
    "panel": (_ONE_QUESTION, "reports"),
    "failures": (_ONE_QUESTION, "reports"),
    "verify": (_STORED, "stored"),
    "trace-stability-verify": (_STORED, "stored"),
    "site": (_STORED, "stored"),
}
"""Each command's heading in the help, and the module that has a function of its name."""


class _Root(TyperGroup):
    """Lists the commands under their headings, the everyday ones first."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for heading, names in grouped(self.commands, lambda name: COMMANDS[name][0]).items():
            with formatter.section(heading):
                formatter.write_dl([(name, self.commands[name].short_help) for name in names])


class _Grouped(TyperCommand):
    """Lists the flags group by group, in plain text."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                default = "Options"
                if parameter.param_type_name == "argument":
                    default = "Arguments"
                group = getattr(parameter, "rich_help_panel", None) or default
                groups.setdefault(group, []).append(record)
        for title, records in groups.items():
            with formatter.section(title):
                formatter.write_dl(records)


def application(words: Sequence[str]) -> typer.Typer:
    """Build the Typer application, with only the command and flags that these words need."""
    names = [name for name in COMMANDS if name in words[:1]] or list(COMMANDS)
    # Rich's help tables cut long flags short on an 80-column terminal.
    app = typer.Typer(
        cls=_Root,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"max_content_width": 110, "help_option_names": ["--help", HELP_ALL]},
    )
    app.callback()(_root)
    for name in names:
        module = import_module(f"{__name__}.{COMMANDS[name][1]}")
        command = for_typer(name, getattr(module, name.replace("-", "_")), words)
        epilog = None
        if HELP_ALL not in words and (more := left_out_of_help(name)):
            epilog = f"{HELP_ALL} lists {len(more)} more flags."
        short_help = re.split(r"(?<=[.?])\s", (command.__doc__ or "").strip())[0]
        if name == "trace-stability-verify":
            short_help = "Another name for verify."
        app.command(name, cls=_Grouped, short_help=short_help, epilog=epilog)(command)
    return app


def main(words: Sequence[str] | None = None) -> None:
    """Run the command line. Bad input exits with 2 and a message, never a traceback.

    `words`, if given, are taken exactly as they are, on Windows too.
    """
    if words is None:
        words = sys.argv[1:]
        if os.name == "nt":
            words = expanded(words)
    try:
        sys.exit(asking.run(words, _attempt, _described))
    except KeyboardInterrupt:
        console.note("")
        sys.exit(console.INTERRUPTED)
    except (ReportError, OSError) as error:
        console.note(f"error: {error}")
        sys.exit(2)
    except MemoryError:
        console.note("error: out of memory. Report on part of the input, or allow more memory.")
        sys.exit(2)
    finally:
        # The process is ending, and one last collection would walk everything it has loaded.
        gc.freeze()


def expanded(words: Sequence[str]) -> list[str]:
    """Expand `~`, variables and wildcards, which a Windows shell leaves to the program."""
    import glob

    found: list[str] = []
    for word in words:
        pattern = os.path.expandvars(os.path.expanduser(word))  # noqa: PTH111
        found += glob.glob(pattern, recursive=True) or [pattern]  # noqa: PTH207
    return found


def _attempt(words: Sequence[str]) -> int:
    """Run one command line, and return its exit code."""
    try:
        application(words)(args=words, prog_name="evalarc-report")
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0


def _described(words: Sequence[str]) -> asking.Invocation:
    """Find the inputs and the rulings that a command line names, without running it."""
    group: Any = typer.main.get_command(application(words))
    command = group.commands[words[0]]
    values = command.make_context(words[0], list(words[1:]), resilient_parsing=True).params
    inputs: list[str] = []
    for parameter in command.params:
        value = values.get(parameter.name)
        if parameter.param_type_name == "argument" and value:
            inputs += value if isinstance(value, list | tuple) else [value]
    labels = values.get("labels") or ()
    return asking.Invocation(words, list(map(Path, inputs)), list(map(Path, labels)))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"evalarc-report {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Can I trust my LLM judge? Saved judgments in, one self-contained HTML page out."""
