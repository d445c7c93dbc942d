"""The `init` command."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalarc_report.cli import console
from evalarc_report.cli.judge import (
    Cases,
    Columns,
    Encoding,
    Evaluators,
    Format,
    Json,
    Rows,
    option,
)
from evalarc_report.formatting import counted
from evalarc_report.model.flags import fields_and_headers
from evalarc_report.model.options import Options

if TYPE_CHECKING:
    from evalarc_report.api.starting import InitResult

_JUDGE = "The judge"

Rubric = Annotated[str | None, option("--rubric", "TEXT", _JUDGE, "What a good answer must do.")]
BaseUrl = Annotated[
    str | None, option("--base-url", "URL", _JUDGE, "An OpenAI-compatible server. No default.")
]
Model = Annotated[str | None, option("--model", "NAME", _JUDGE, "The model on that server.")]
KeyVariable = Annotated[
    str | None, option("--api-key-env", "NAME", _JUDGE, "The variable that holds its key, if any.")
]
Output = Annotated[
    Path,
    typer.Option("--output", "-o", metavar="DIR", rich_help_panel="Files", help="Where to write."),
]


def init_command(
    cases: Cases,
    rubric: Rubric = None,
    base_url: BaseUrl = None,
    model: Model = None,
    api_key_env: KeyVariable = None,
    output: Output = Path(),
    as_json: Json = False,
    columns: Columns = None,
    evaluators: Evaluators = None,
    format: Format = None,
    encoding: Encoding = None,
    rows: Rows = None,
) -> None:
    """Start from a table of answers and a rubric: write a judge's config to fit them.

    On a terminal it asks for what is missing. It overwrites nothing and makes no call.
    """
    from evalarc_report.api.starting import init

    reading = Options(
        columns=fields_and_headers(columns or [], "--column"),
        evaluators=evaluators or (),
        format=format,
        encoding=encoding,
        rows=rows,
    )
    result = init(
        cases,
        output,
        reading,
        rubric=rubric,
        base_url=base_url,
        model=model,
        api_key_env=api_key_env,
        ask=_ask if sys.stdin and sys.stdin.isatty() else None,
    )
    for warning in result.warnings:
        console.warn(warning.message)
    console.emit(result.model_dump(mode="json"), _summary(result), as_json)


def _ask(question: str) -> str:
    reply = console.ask(question)
    if reply is None:
        raise typer.Exit(2)
    return reply


def _summary(result: "InitResult") -> list[str]:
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
