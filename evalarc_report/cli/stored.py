"""The commands that take stored reports: `verify` and `site`."""

# ruff: noqa: E501 - a table of flags reads best with one flag a line

from pathlib import Path
from typing import Annotated, Any

import typer

import evalarc_report as api
from evalarc_report.cli import console
from evalarc_report.cli.options import FlagTable, only_given, with_flags
from evalarc_report.formatting import counted
from evalarc_report.model.options import Flag

_JSON = bool, Flag("--json", "Print JSON even on a terminal.", "Options", "switch")
_SITE_FLAGS: FlagTable = {
    "output": (Path | None, Flag("--output -o DIR", "A new folder, or a site to add to. Default: site.", "Options")),
    "title": (str | None, Flag("--title TEXT", "The index's title. Kept for later runs.", "Options")),
    "names": (list[str] | None, Flag("--name NAME", "Publish at reports/NAME/. One for each REPORT.", "Options")),
    "overwrite": (bool, Flag("--overwrite", "Replace the site's report of the same name.", "Options", "switch")),
    "json": _JSON,
}  # fmt: skip
_REPORTS = "Report folders, oldest first. With none, the index is refreshed."


@with_flags({"json": _JSON})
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


@with_flags(_SITE_FLAGS)
def site_command(
    reports: Annotated[list[Path] | None, typer.Argument(metavar="[REPORT]", help=_REPORTS)] = None,
    **flags: Any,
) -> None:
    """Collect reports under one index with charts, for static hosting."""
    from evalarc_report.api.site import publish

    as_json = flags.pop("json")
    site = publish(reports or (), **only_given(flags))
    for warning in site.warnings:
        console.warn(f"{warning.message} [{warning.code}]")
    lines = [
        f"Added {counted(len(site.added), 'report')}; the site holds {len(site.reports):,}.",
        f"Open {site.index.resolve().as_uri()}",
    ]
    console.emit(site.model_dump(mode="json"), lines, as_json)
