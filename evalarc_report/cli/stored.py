"""The commands that take stored reports: `verify` and `site`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import evalarc_report as api
from evalarc_report.cli import console
from evalarc_report.cli.options import only_given
from evalarc_report.formatting import counted

_REPORTS = "Report folders, oldest first. With none, the index is refreshed."


def verify(
    path: Annotated[Path, typer.Argument(help="A report folder, or its index.html alone.")],
    **flags: Any,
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
    console.emit(result.model_dump(mode="json"), lines, flags["json"])
    raise typer.Exit(0 if result.verified else 2)


trace_stability_verify = verify


def site(
    reports: Annotated[list[Path] | None, typer.Argument(metavar="[REPORT]", help=_REPORTS)] = None,
    **flags: Any,
) -> None:
    """Collect reports under one index with charts, for static hosting."""
    from evalarc_report.api.site import publish

    as_json = flags.pop("json")
    result = publish(reports or (), **only_given(flags))
    console.warn_with_codes(result.warnings)
    lines = [
        f"Added {counted(len(result.added), 'report')}; the site holds {len(result.reports):,}.",
        f"Open {result.index.resolve().as_uri()}",
    ]
    console.emit(result.model_dump(mode="json"), lines, as_json)
