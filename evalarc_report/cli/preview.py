"""What `--dry-run` prints."""

from collections.abc import Iterator

from evalarc_report.cli import console
from evalarc_report.formatting import clipped, counted, listed
from evalarc_report.model.preview import InputPreview, Preview

_EVALUATORS_SHOWN = 10
_WIDTH = 100
_CELL = 24


def show(preview: Preview, force_json: bool) -> int:
    """Print the dry run. The exit code is 2 if the real run would be refused, and else 0."""
    for warning in preview.warnings:
        console.warn(f"{warning.message} [{warning.code}]")
    console.emit({"dry_run": True, **preview.model_dump()}, list(lines(preview)), force_json)
    if preview.refusal is None:
        return 0
    console.note(f"error: {preview.refusal}")
    return 2


def lines(preview: Preview) -> Iterator[str]:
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


def _input(each: InputPreview, refused: bool) -> Iterator[str]:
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
