"""The commands that build a report."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evalarc_report.cli import console
from evalarc_report.cli.options import options_of
from evalarc_report.cli.settings import with_settings
from evalarc_report.formatting import clipped, counted, listed
from evalarc_report.model.base import Progress
from evalarc_report.model.command import with_real_paths
from evalarc_report.model.options import Options
from evalarc_report.model.report import COMMANDS

if TYPE_CHECKING:
    from evalarc_report.api.report import PublicReport
    from evalarc_report.model.preview import InputPreview, Preview

Inputs = Annotated[
    list[Path], typer.Argument(metavar="INPUT", help="Saved judgments: files, .gz or folders.")
]
_SIDE = "judgments: a file, a folder, or an earlier report."
_EVALUATORS_SHOWN = 10
_WIDTH = 100
_CELL = 24


def audit(inputs: Inputs, **flags: Any) -> None:
    """Can I trust my judge? Answers whatever the judgments and any --labels can."""
    _report("overview", inputs, flags)


def trace_stability(inputs: Inputs, **flags: Any) -> None:
    """Does the verdict hold when only the judge is rerun?"""
    _report("stability", inputs, flags)


def calibrate(inputs: Inputs, **flags: Any) -> None:
    """Does the judge agree with the owner's rulings?"""
    _report("calibration", inputs, flags)


def panel(inputs: Inputs, **flags: Any) -> None:
    """Which claims do the seats uphold?"""
    _report("panel", inputs, flags)


def failures(
    file: Annotated[Path, typer.Argument(help="A table of decision_id and failure_class.")],
    **flags: Any,
) -> None:
    """Which class of failure should be fixed next?"""
    _report("failures", [file], flags)


def compare(
    before: Annotated[Path, typer.Argument(metavar="BEFORE", help=f"The old version's {_SIDE}")],
    after: Annotated[Path, typer.Argument(metavar="AFTER", help=f"The new version's {_SIDE}")],
    later: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[MORE]...", help="Further agents or weeks, the newest last."),
    ] = None,
    **flags: Any,
) -> None:
    """Did the agent get better, or is that the judge?"""
    _report("comparison", [before, after, *(later or ())], flags)


def demo(
    name: Annotated[
        str, typer.Argument(metavar="SET", help="support, pairs, compare, controls or panel.")
    ] = "support",
    **flags: Any,
) -> None:
    """What does a report look like? Builds one from synthetic data, in demo-report."""
    from evalarc_report.api.demo import FOLDER, demo_report

    output = flags["output"] or FOLDER
    flags = {**flags, "output": output, "overwrite": True}
    try:
        _run(flags, lambda options, _: demo_report(name, options, flags["notes"], output))
    except typer.Exit:
        if console.prints_json(flags["json"]):
            console.note(f"Open {(output / 'index.html').resolve().as_uri()}")
        raise


def _report(lead: str, inputs: list[Path], typed: Mapping[str, Any]) -> None:
    """Make the report that opens on `lead`, or with --dry-run show how its inputs are read."""
    from evalarc_report.api.inputs import Extras, make

    flags = with_settings(typed, COMMANDS[lead])
    extras = Extras(*(flags.get(name) or None for name in Extras._fields))
    if flags["dry_run"]:
        from evalarc_report.api.preview import preview

        found = preview(inputs, options_of(flags), extras, lead)
        raise typer.Exit(show_preview(found, flags["json"]))
    _run(flags, partial(make, lead, inputs, extras))


def _run(flags: Mapping[str, Any], build: Callable[[Options, Progress], "PublicReport"]) -> None:
    """Build, write and announce a report, then exit with its gates' code."""
    from evalarc_report.api import output as writing

    options, output = options_of(flags), flags["output"] or Path("report")
    writing.check_output(output, flags["overwrite"], flags["junit"])
    with console.progress_bar() as bar:
        report = build(options, bar)
        page, left_out = writing.write(report, output, flags["overwrite"], flags["junit"], bar)
    data = {"report": str(page), **_for_this_machine(writing.to_dict(report), report)}
    warnings = [*report.warnings, *left_out]
    data["warnings"] = [notice.model_dump() for notice in warnings]
    console.warn_with_codes(warnings)
    lines = [] if console.prints_json(flags["json"]) else writing.terminal_lines(report)
    lines = [with_real_paths(line, report) for line in lines]
    lines.append(f"Open {page.resolve().as_uri()}")
    console.emit(data, lines, flags["json"])
    for gate in report.gates:
        if gate.exit_code:
            console.note(f"not met: {gate.name}: {gate.reason}")
    if flags["open"]:
        import webbrowser

        webbrowser.open(page.resolve().as_uri())
    raise typer.Exit(report.exit_code)


def _for_this_machine(figures: Mapping[str, Any], report: "PublicReport") -> dict[str, Any]:
    """Put into each `command` of the printed JSON the paths that the report leaves out."""
    filled = dict(figures)
    for key, value in figures.items():
        if isinstance(value, dict):
            filled[key] = _for_this_machine(value, report)
        elif key.endswith("command") and isinstance(value, str):
            filled[key] = with_real_paths(value, report)
    return filled


def show_preview(preview: "Preview", force_json: bool) -> int:
    """Print the dry run. The exit code is 2 if the real run would be refused, and else 0."""
    console.warn_with_codes(preview.warnings)
    console.emit(
        {"dry_run": True, **preview.model_dump()}, list(preview_lines(preview)), force_json
    )
    if preview.refusal is None:
        return 0
    console.note(f"error: {preview.refusal}")
    return 2


def preview_lines(preview: "Preview") -> Iterator[str]:
    """Write the dry run for a person to read."""
    for each in preview.inputs:
        yield from _input(each, refused=preview.refusal is not None)
        yield ""
    if preview.inputs_not_shown:
        yield f"{counted(preview.inputs_not_shown, 'more file')} not shown."
    yield from preview.read_as
    if preview.fields:
        yield f"--by can slice by: {listed(preview.fields, 20)}"
    if preview.flags:
        yield f"Flags to add: {' '.join(preview.flags)}"
    if preview.refusal:
        yield "The report would be refused. Nothing was written."
    else:
        yield "The report would be built. Nothing was written."


def _input(each: "InputPreview", refused: bool) -> Iterator[str]:
    facts = [each.role, each.format or "not read as results", each.encoding]
    yield f"{each.name}: {', '.join(filter(None, facts))}"
    if refused and each.columns:
        named = (f if f == name else f"{f} from {name!r}" for f, name in each.columns.items())
        yield f"  Read:     {', '.join(named)}"
    if each.unread:
        yield f"  Not read: {listed(each.unread, 40)}"
    if each.rows:
        yield "  First rows:"
        yield from (f"    {line}" for line in _table(each.rows))
    if each.values:
        yield f"  Values in {counted(each.counted, 'row')}:"
        for evaluator, values in list(each.values.items())[:_EVALUATORS_SHOWN]:
            seen = ", ".join(f"{value} x{count:,}" for value, count in values.items())
            yield f"    {clipped(evaluator, 40)}: {seen}"
        if len(each.values) > _EVALUATORS_SHOWN:
            yield f"    and {counted(len(each.values) - _EVALUATORS_SHOWN, 'more evaluator')}"


def _table(rows: list[dict[str, str]]) -> Iterator[str]:
    """Draw the rows as a table, with as many columns as fit."""
    columns: list[list[str]] = []
    room = _WIDTH
    for name in dict.fromkeys(name for row in rows for name in row):
        cells = [clipped(text, _CELL) for text in (name, *(row.get(name, "") for row in rows))]
        width = max(map(len, cells)) + 2
        room -= width
        if room < 0:
            break
        columns.append([cell.ljust(width) for cell in cells])
    for line in zip(*columns, strict=True):
        yield "".join(line).rstrip()
