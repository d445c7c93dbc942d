"""The commands that build a report."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evalarc_report.cli import console
from evalarc_report.cli.options import ARGUMENTS, options_of, with_flags
from evalarc_report.model.base import Progress, no_progress
from evalarc_report.model.options import Options

if TYPE_CHECKING:
    from evalarc_report.api.report import Report

Inputs = Annotated[
    list[Path], typer.Argument(metavar="INPUT", help="Saved judgments: files, .gz or folders.")
]
_SIDE = "judgments: a file, a folder, or an earlier report."


@with_flags("audit")
def audit(inputs: Inputs, **flags: Any) -> None:
    """Can I trust my judge? Answers whatever the judgments and any --labels can."""
    _report("overview", "audit", inputs, flags)


@with_flags("trace-stability")
def trace_stability(inputs: Inputs, **flags: Any) -> None:
    """Does the verdict hold when only the judge is rerun?"""
    _report("stability", "trace-stability", inputs, flags)


@with_flags("calibrate")
def calibrate(inputs: Inputs, **flags: Any) -> None:
    """Does the judge agree with the owner's rulings?"""
    _report("calibration", "calibrate", inputs, flags)


@with_flags("panel")
def panel(inputs: Inputs, **flags: Any) -> None:
    """Which claims do the seats uphold?"""
    _report("panel", "panel", inputs, flags)


@with_flags("failures")
def failures(
    file: Annotated[Path, typer.Argument(help="A table of decision_id and failure_class.")],
    **flags: Any,
) -> None:
    """Which class of failure should be fixed next?"""
    _report("failures", "failures", [file], flags)


def _report(lead: str, command: str, inputs: list[Path], given: Mapping[str, Any]) -> None:
    from evalarc_report.api.inputs import Extras
    from evalarc_report.api.reports import make

    flags = with_settings(given, command)
    extras = Extras(*(flags.get(name) or None for name in Extras._fields))
    run(flags, lambda options, bar: make(lead, inputs, extras, options, bar), lead, inputs)


def with_settings(flags: Mapping[str, Any], command: str) -> dict[str, Any]:
    """Add what a settings file sets to the flags. Its options go under `settings`."""
    from evalarc_report.cli import settings

    found = settings.read(flags["config"], command)
    if found is None:
        return dict(flags)
    console.note(found.describe(command))
    files = {k: v for k, v in found.values.items() if k in ARGUMENTS and not flags[k]}
    options = {k: v for k, v in found.values.items() if k not in ARGUMENTS}
    return {**flags, **files, "settings": options}


def run(
    flags: Mapping[str, Any],
    build: Callable[[Options, Progress], "Report"],
    lead: str = "comparison",
    inputs: Sequence[Path] = (),
) -> None:
    """Build, write and announce a report, then exit with its gates' code.

    `lead` and `inputs` serve `--dry-run`, which shows how those would be read instead.
    """
    from evalarc_report.api import output as writing

    options, output = options_of(flags), flags["output"] or Path("report")
    if flags.get("dry_run"):
        from evalarc_report.api.preview import preview
        from evalarc_report.cli.preview import show

        labels, attempt = flags.get("labels") or None, partial(build, options, no_progress)
        raise typer.Exit(
            show(preview(inputs, options, labels, lead=lead, run=attempt), flags["json"])
        )
    writing.check_output(output, flags["overwrite"], flags["junit"])
    with console.progress_bar() as bar:
        report = build(options, bar)
        page = writing.write(report, output, flags["overwrite"], flags["junit"], bar)
    data = {"report": str(page), **writing.to_dict(report)}
    warnings = [notice.model_dump() for notice in (*report.warnings, *writing.page_warnings(page))]
    for warning in warnings:
        console.warn(f"{warning['message']} [{warning['code']}]")
    lines = [] if console.prints_json(flags["json"]) else writing.terminal_lines(report)
    lines.append(f"Open {page.resolve().as_uri()}")
    console.emit({**data, "warnings": warnings}, lines, flags["json"])
    for gate in report.gates:
        if gate.exit_code:
            console.note(f"not met: {gate.name}: {gate.reason}")
    if flags["open"]:
        import webbrowser

        webbrowser.open(page.resolve().as_uri())
    raise typer.Exit(report.exit_code)


@with_flags("compare")
def compare(
    before: Annotated[Path, typer.Argument(metavar="BEFORE", help=f"The old version's {_SIDE}")],
    after: Annotated[Path, typer.Argument(metavar="AFTER", help=f"The new version's {_SIDE}")],
    **flags: Any,
) -> None:
    """Did the agent get better, or is that the judge?"""
    from evalarc_report.api.comparing import make
    from evalarc_report.api.inputs import Extras

    flags = with_settings(flags, "compare")
    extras = Extras(labels=flags["labels"] or None, notes=flags["notes"])
    run(flags, partial(make, before, after, extras), "comparison", [before, after])


@with_flags("demo")
def demo(
    name: Annotated[
        str, typer.Argument(metavar="SET", help="support, pairs, compare, controls or panel.")
    ] = "support",
    **flags: Any,
) -> None:
    """What does a report look like? Builds one from synthetic data, in demo-report."""
    from evalarc_report.api.demo import demo_report

    output = flags["output"] or Path("demo-report")
    flags = {**flags, "output": output, "overwrite": True}
    try:
        run(flags, lambda options, _: demo_report(name, options, flags["notes"]))
    except typer.Exit:
        if console.prints_json(flags["json"]):
            console.note(f"Open {(output / 'index.html').resolve().as_uri()}")
        raise
