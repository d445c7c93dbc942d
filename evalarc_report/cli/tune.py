"""The `tune` command. A flag's name is that of the function's argument."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evalarc_report.cli import console
from evalarc_report.cli.judge import resumable
from evalarc_report.cli.options import only_given, options_of
from evalarc_report.cli.settings import with_settings
from evalarc_report.formatting import counted
from evalarc_report.model.options import SCORING_OPTIONS

if TYPE_CHECKING:
    from evalarc_report.api.tuning import TuneResult

Answers = Annotated[
    list[Path], typer.Argument(metavar="CASES", help="A table of answers, or a tool's log.")
]

_ARGUMENTS = ("config", "output", "writer", "max_calls", "dry_run", "concurrency", "timeout")


def tune(cases: Answers, **flags: Any) -> None:
    """Rewrite the judge's rubric from its mistakes, and test whether that helped.

    Half of your ruled cases are kept from the writer, and only those decide.
    """
    from evalarc_report.api.tuning import run_tuning

    # The reports' settings say which cases are the test set, and how a verdict is scored.
    kept = with_settings({"labels": flags["labels"]}, "calibrate")
    settings = {name: value for name, value in kept["settings"].items() if name in SCORING_OPTIONS}
    with resumable(), console.progress_bar() as progress:
        result = run_tuning(
            cases,
            kept["labels"] or None,
            options=options_of({**flags, "settings": settings}),
            progress=progress,
            on_warning=lambda notice: console.warn(notice.message),
            **only_given({name: flags[name] for name in _ARGUMENTS}),
        )
    console.emit(_data(result), _summary(result), flags["json"])


def _data(result: "TuneResult") -> dict[str, object]:
    from evalarc_report.api.output import to_dict

    data: dict[str, object] = {"dry_run": result.dry_run}
    if result.report is not None:
        data |= {"report": str(result.page), "config": str(result.config), **to_dict(result.report)}
        data["rounds"] = [each.model_dump() for each in result.rounds]
        data["next_command"] = result.next_command
    for name in ("test_cases", "learning_cases", "calls", "earlier_calls", "cost_usd"):
        data[name] = getattr(result, name)
    return {**data, "warnings": [notice.model_dump() for notice in result.warnings]}


def _summary(result: "TuneResult") -> list[str]:
    calls = counted(result.calls, "call")
    if result.earlier_calls:
        calls += f", after {result.earlier_calls:,} in earlier runs"
    if result.report is None or result.page is None:
        cost = "To see the cost, give the seat an input_price and an output_price."
        if result.cost_usd is not None:
            cost = f"At the seat's prices, that would cost roughly ${result.cost_usd:,.4f}."
        return [
            f"The writer would learn from {counted(result.learning_cases, 'ruled case')}, and "
            f"{result.test_cases:,} others would be the test set.",
            f"The run would make at most {calls}.",
            cost,
        ]
    finding = result.report.findings["tuning"]
    lines = [finding.headline, *(f"  {note}" for note in finding.notes), ""]
    lines.append(f"Asked the writer for {counted(len(result.rounds), 'rubric')}, and made {calls}.")
    if result.cost_usd is not None:
        lines.append(f"Cost: ${result.cost_usd:,.4f}, for the calls whose cost is known")
    lines += [f"Config: {result.config}", f"Open {result.page.resolve().as_uri()}"]
    if result.next_command:
        lines += ["", f"Next: {result.next_command}"]
    return lines
