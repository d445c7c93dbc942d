"""`--dry-run`: read and analyse as the real command would, and write nothing."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, cast

from evalarc_report.api.inputs import Extras, Inputs, sources_of
from evalarc_report.api.pipeline import context_for
from evalarc_report.api.report import Report
from evalarc_report.api.reports import make
from evalarc_report.errors import InputError
from evalarc_report.model.found import found_in, how_it_was_read, values_in
from evalarc_report.model.options import Options
from evalarc_report.model.preview import InputPreview, Preview
from evalarc_report.readers import describing, formats
from evalarc_report.readers.source import Source

_FILES_SHOWN = 10


def preview(
    inputs: Inputs,
    options: Options,
    labels: Inputs | None = None,
    *,
    lead: str = "overview",
    run: Callable[[], Report] | None = None,
) -> Preview:
    """Show how a report that opens on `lead` would read these inputs, or why it would stop.

    `run` builds the real report, for a command that has more inputs than these.
    """
    ruled = [] if labels is None else sources_of(labels, "labels")
    files = _files(lead, inputs, options)
    files = [(s, own) for s, own in files if not (s.in_folder and any(map(s.is_same_file, ruled)))]
    shown = [_described(source, lead, own) for source, own in files[:_FILES_SHOWN]]
    shown += [describing.other_table(each, "labels", options) for each in ruled[:_FILES_SHOWN]]
    outcome: dict[str, Any]
    try:
        report = (run or partial(make, lead, inputs, Extras(labels), options))()
    except InputError as error:
        outcome = {
            "refusal": str(error),
            "flags": _flags(error, shown),
            "choices": [{"meaning": c.meaning, "flags": list(c.flags)} for c in error.choices],
        }
    else:
        outcome = {
            "warnings": report.warnings,
            "fields": report.fields,
            "found": {**found_in(report)._asdict(), "values": values_in(report)},
            "read_as": how_it_was_read(report, most=len(report.read_as)),
        }
    return Preview(inputs=shown, inputs_not_shown=len(files) + len(ruled) - len(shown), **outcome)


def _files(lead: str, inputs: Inputs, options: Options) -> list[tuple[Source, Options]]:
    """List each file with its options. A side that is an earlier report has that report's."""
    if lead != "comparison":
        return [(source, options) for source in sources_of(inputs, "judgments")]
    from evalarc_report.api import comparing

    return comparing.files_of(cast("Iterable[Inputs]", inputs), options)


def _described(source: Source, lead: str, options: Options) -> InputPreview:
    if lead == "failures":
        return describing.other_table(source, "decisions", options)
    name = None
    with suppress(InputError):
        ((_, name),) = formats.detect([source], context_for(lead, options))
    return describing.judgments(source, name, options)


def _flags(refusal: InputError, shown: Sequence[InputPreview]) -> list[str]:
    """List the columns that the refused files lack, or else the first flag that is advised."""
    if refusal.choices:
        return []
    refused = [each for each in shown if each.name.rpartition("/")[2] in refusal.where]
    if lacking := [flag for each in refused for flag in each.flags]:
        return list(dict.fromkeys(lacking))
    with_a_value = [flag for flag in refusal.advised if " " in flag]
    return (with_a_value or refusal.advised)[:1]
