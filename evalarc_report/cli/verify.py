"""`verify`: does a report follow from its inputs?"""

from pathlib import Path
from typing import Annotated

import typer

import evalarc_report as api
from evalarc_report.cli import console


def verify(
    path: Annotated[Path, typer.Argument(help="A report folder, or its index.html alone.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON even on a terminal.")] = False,
) -> None:
    """Does this report follow from its inputs? Recomputes it and names what differs."""
    result = api.verify(path)
    for difference in result.differences:
        console.note(f"differs: {difference}")
    for correction in result.corrections:
        console.note(f"now different: {correction}")
    if not result.verified:
        verdict = "Not verified"
    elif result.corrections:
        verdict = "Intact, but this release gives another result"
    elif result.recomputed:
        verdict = "Verified"
    else:
        verdict = "Checked, but not recomputed"
    lines = [f"{verdict}: {path}", result.scope]
    console.emit(result.model_dump(mode="json"), lines, as_json)
    raise typer.Exit(0 if result.verified else 2)
