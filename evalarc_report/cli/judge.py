"""The `judge` command."""

import signal
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalarc_report.cli import console
from evalarc_report.model.flags import fields_and_headers

if TYPE_CHECKING:
    from evalarc_report.api.judging import JudgeResult
    from evalarc_report.model.seats import Sandbox

_CALLS, _READING, _CONTAINERS = "Calls", "Reading the cases", "Counterexamples"
_FILES = "Files"


class Engine(StrEnum):
    """The engines that run an image."""

    docker = "docker"
    podman = "podman"


def option(name: str, metavar: str | None, panel: str, text: str) -> object:
    """Declare a flag, in a group of the help."""
    return typer.Option(name, metavar=metavar, rich_help_panel=panel, help=text)


Cases = Annotated[
    list[Path],
    typer.Argument(metavar="CASES", help="A table of cases, a tool's log or a SARIF file."),
]
Config = Annotated[Path, option("--config", "FILE", _FILES, "The seats, as TOML.")]
Output = Annotated[
    Path,
    typer.Option(
        "--output", "-o", metavar="DIR", rich_help_panel=_FILES, help="Where to write or resume."
    ),
]
Repeats = Annotated[int, option("--repeats", "N", _CALLS, "Ask each seat N times a case.")]
Probes = Annotated[
    list[str] | None,
    option(
        "--probe",
        "NAME",
        _CALLS,
        "Also show each case another way: swap, pad, format, inject, control-empty, "
        "control-mismatch, or all that suit the cases. Repeatable.",
    ),
]
DryRun = Annotated[
    bool, option("--dry-run", None, _CALLS, "Count the calls, show one prompt, and make none.")
]
Retry = Annotated[bool, option("--retry-errors", None, _CALLS, "Redo what ended in an error.")]
AtOnce = Annotated[
    int | None, option("--concurrency", "N", _CALLS, "Calls at once, in place of the config's.")
]
Timeout = Annotated[
    float | None, option("--timeout", "SECONDS", _CALLS, "For a call, in place of each seat's.")
]
Columns = Annotated[
    list[str] | None, option("--column", "FIELD=HEADER", _READING, "Map a column; repeatable.")
]
Evaluators = Annotated[
    list[str] | None, option("--evaluator", "NAME", _READING, "Keep only this one; repeatable.")
]
Format = Annotated[str | None, option("--format", "NAME", _READING, "Override detection.")]
Encoding = Annotated[
    str | None, option("--encoding", "NAME", _READING, "If not UTF-8, UTF-16 or Windows-1252.")
]
Rows = Annotated[
    str | None, option("--rows", "PATH", _READING, "Where the table lies in a JSON document.")
]
Root = Annotated[
    Path, option("--source-root", "DIR", _READING, "The project that a SARIF file describes.")
]
Run = Annotated[
    bool, option("--run-counterexamples", None, _CONTAINERS, "Run each twice, in a container.")
]
ImageEngine = Annotated[
    Engine | None, option("--engine", None, _CONTAINERS, "For those that name an image.")
]
Seconds = Annotated[
    float, option("--counterexample-timeout", "SECONDS", _CONTAINERS, "For each run.")
]
Memory = Annotated[int, option("--counterexample-memory", "MIB", _CONTAINERS, "For each run.")]
Json = Annotated[bool, option("--json", None, _FILES, "Print JSON even on a terminal.")]


def judge_command(
    cases: Cases,
    config: Config = Path("judges.toml"),
    output: Output = Path("judgments"),
    repeats: Repeats = 1,
    probes: Probes = None,
    dry_run: DryRun = False,
    retry_errors: Retry = False,
    concurrency: AtOnce = None,
    timeout: Timeout = None,
    columns: Columns = None,
    evaluators: Evaluators = None,
    format: Format = None,
    encoding: Encoding = None,
    rows: Rows = None,
    source_root: Root = Path(),
    run_counterexamples: Run = False,
    engine: ImageEngine = None,
    seconds: Seconds = 60,
    memory: Memory = 1024,
    as_json: Json = False,
) -> None:
    """Collect judgments: ask each seat about each case, blind, and save the answers."""
    from evalarc_report.api.judging import collect

    with _resumable(), console.progress_bar() as progress:
        result = collect(
            cases,
            config,
            output,
            repeats=repeats,
            probes=probes or (),
            run_counterexamples=run_counterexamples and _sandbox(seconds, memory, engine),
            dry_run=dry_run,
            retry_errors=retry_errors,
            concurrency=concurrency,
            timeout=timeout,
            columns=fields_and_headers(columns or [], "--column"),
            evaluators=evaluators or (),
            format=format,
            encoding=encoding,
            rows=rows,
            source_root=source_root,
            progress=progress,
            on_warning=lambda notice: console.warn(notice.message),
        )
    console.emit(result.model_dump(mode="json"), _summary(result), as_json)


@contextmanager
def _resumable() -> Iterator[None]:
    """Treat a polite kill as Ctrl-C, so that seats and containers are ended too."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    # A signal that is ignored, as under nohup, stays ignored.
    taken = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        console.note("Stopped. Finished cases are saved; the same command resumes.")
        raise typer.Exit(console.INTERRUPTED) from None
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def _sandbox(seconds: float, memory: int, engine: Engine | None) -> "Sandbox":
    from evalarc_report.model.seats import Sandbox

    try:
        return Sandbox.model_validate({"timeout": seconds, "memory_mb": memory, "engine": engine})
    except ValueError:
        rule = "--counterexample-timeout must be above 0, and --counterexample-memory 16 or more"
        raise typer.BadParameter(rule) from None


def _summary(result: "JudgeResult") -> list[str]:
    from evalarc_report.formatting import counted, quoted

    sizes = ((result.cases, "case"), (len(result.seats), "seat"), (result.repeats, "repeat"))
    work = counted(result.calls, "call")
    if probed := [f"{name} {calls:,}" for name, calls in result.probes.items() if calls]:
        work += f" (probes among them: {', '.join(probed)})"
    if result.counterexample_runs:
        work += f" and {counted(result.counterexample_runs, 'counterexample run')}"
    if result.already_recorded:
        work += f"; {counted(result.already_recorded, 'call')} already recorded"
    size = ", ".join(counted(*each) for each in sizes)
    if result.dry_run:
        title = f"What the seat {quoted(result.seats[0])} is sent about the first case:"
        prompt = textwrap.indent(result.prompt or "", "    ")
        return [title, "", prompt, "", f"{size}: would make {work}."]
    lines = [
        f"{size}: made {work}.",
        f"Judgments: {result.judgments} ({counted(result.errors, 'error')})",
    ]
    if result.cost_usd is not None:
        lines.append(f"Cost so far: ${result.cost_usd:,.4f}, for the calls whose cost is known")
    if result.counterexamples:
        lines.append(f"Counterexamples: {result.counterexamples}")
    lines += ["", f"Next: {result.next_command}"]
    if any(notice.code == "gate_needed" for notice in result.warnings):
        lines.append("      with a gate: --pass-at-least X, --pass-at-most X or --pass-label L")
    return lines
