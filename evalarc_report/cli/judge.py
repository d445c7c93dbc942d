"""The `init` and `judge` commands. A flag's name is that of the function's argument."""

import signal
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evalarc_report.cli import console
from evalarc_report.cli.options import Engine, only_given, options_of
from evalarc_report.formatting import counted, quoted
from evalarc_report.model.flags import fields_and_headers

if TYPE_CHECKING:
    from evalarc_report.api.judging import JudgeResult
    from evalarc_report.api.starting import InitResult
    from evalarc_report.model.seats import Sandbox


Cases = Annotated[
    list[Path],
    typer.Argument(metavar="CASES", help="A table of cases, a tool's log or a SARIF file."),
]


def init(cases: Cases, **flags: Any) -> None:
    """Start from a table of answers and a rubric: write a judge's config to fit them.

    On a terminal it asks for what is missing. It overwrites nothing and makes no call.
    """
    from evalarc_report.api import starting

    seat = {name: flags[name] for name in ("rubric", "base_url", "model", "api_key_env")}
    ask = _ask if sys.stdin and sys.stdin.isatty() else None
    result = starting.init(cases, flags["output"] or Path(), options_of(flags), ask=ask, **seat)
    for warning in result.warnings:
        console.warn(warning.message)
    console.emit(result.model_dump(mode="json"), _init_summary(result), flags["json"])


def judge(cases: Cases, **flags: Any) -> None:
    """Collect judgments: ask each seat about each case, blind, and save the answers."""
    from evalarc_report.api.judging import collect

    as_json = flags.pop("json")
    limits = flags.pop("seconds"), flags.pop("memory"), flags.pop("engine")
    if flags["run_counterexamples"]:
        flags["run_counterexamples"] = _sandbox(*limits)
    flags["columns"] = fields_and_headers(flags["columns"] or [], "--column")
    flags["on_warning"] = lambda notice: console.warn(notice.message)
    with resumable(), console.progress_bar() as progress:
        result = collect(cases, progress=progress, **only_given(flags))
    console.emit(result.model_dump(mode="json"), _judge_summary(result), as_json)


def _ask(question: str) -> str:
    reply = console.ask(question)
    if reply is None:
        raise typer.Exit(2)
    return reply


def _init_summary(result: "InitResult") -> list[str]:
    lines = [f"Wrote {result.config}, with a prompt for {counted(result.cases, result.kind)}."]
    if result.settings:
        lines.append(f"Wrote {result.settings}, for the report's options.")
    else:
        lines.append("Kept the report's settings that were there.")
    if result.api_key_env:
        lines.append(f"The key is read from {result.api_key_env}.")
    else:
        lines.append(f"If the server needs a key, set api_key_env in {result.config}.")
    parts = f"{result.repeats} for each case, to see whether the judge is steady"
    if result.probes:
        parts += f", and {sum(result.probes.values()):,} to probe for bias"
    return [
        *lines,
        "",
        f"Next: {result.next_command}",
        f"That makes {counted(result.calls, 'call')}: {parts}.",
        "With --dry-run it shows the prompt and makes none.",
    ]


@contextmanager
def resumable() -> Iterator[None]:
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


def _sandbox(seconds: float | None, memory: int | None, engine: Engine | None) -> "Sandbox":
    from evalarc_report.model.seats import Sandbox

    try:
        return Sandbox(**only_given({"timeout": seconds, "memory_mb": memory, "engine": engine}))
    except ValueError:
        rule = "--counterexample-timeout must be above 0, and --counterexample-memory 16 or more"
        raise typer.BadParameter(rule) from None


def _judge_summary(result: "JudgeResult") -> list[str]:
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
        lines.append(
            "      and say what passes: --pass-at-least X, --pass-at-most X or --pass-label L"
        )
    labelled, _ = result._labels_of_cases()
    if not labelled:
        lines.append("To check the judge against labels of your own, add --labels FILE to that.")
    return lines
