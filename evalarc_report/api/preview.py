"""`--dry-run`: read and analyse as the real command would, and write nothing."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from evalarc_report.api.inputs import (
    Extras,
    Inputs,
    by_role,
    inputs_of_report,
    judgments_among,
    make,
    sources_of,
)
from evalarc_report.api.pipeline import context_for
from evalarc_report.api.reading import Given, gather, judged_in
from evalarc_report.api.sides import options_of, recipes_of
from evalarc_report.errors import InputError
from evalarc_report.model.found import found_in, how_it_was_read, values_in
from evalarc_report.model.options import Options
from evalarc_report.model.preview import InputPreview, Preview
from evalarc_report.readers import describing, formats
from evalarc_report.readers.context import Context, JudgedInputs
from evalarc_report.readers.source import Source
from evalarc_report.readers.spool import Spool

_FILES_SHOWN = 10


def preview(
    inputs: Inputs, options: Options, extras: Extras | None = None, lead: str = "overview"
) -> Preview:
    """Show how a report that opens on `lead` would read these inputs, or why it would stop."""
    extras = extras or Extras()
    ruled = [] if extras.labels is None else sources_of(extras.labels, "labels")
    files: list[tuple[Source, Options]] = []
    for role, named in by_role(lead, inputs):
        if earlier := inputs_of_report(named, role):
            recorded = options_of(options, recipes_of(earlier), [])
            files += [(each.source, recorded) for each in earlier if each.format is not None]
        else:
            files += [(source, options) for source in judgments_among(named, role, ruled)]
    shown = [_described(source, lead, own) for source, own in files[:_FILES_SHOWN]]
    if ruled:
        judged = _judged(files, shown)
        shown += [describing.other_table(each, judged, options) for each in ruled[:_FILES_SHOWN]]
    outcome: dict[str, Any]
    try:
        report = make(lead, inputs, extras, options)
    except InputError as error:
        for index, each in enumerate(shown):
            if each.name.rpartition("/")[2] in error.where:
                shown[index] = each.model_copy(update={"flags": _flags(error)})
        outcome = {
            "refusal": str(error),
            "flags": _flags(error),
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


def _described(source: Source, lead: str, options: Options) -> InputPreview:
    if lead == "failures":
        return describing.other_table(source, None, options)
    name = None
    with suppress(InputError):
        ((_, name),) = formats.detect([source], context_for(lead, options))
    return describing.judgments(source, name, options)


def _judged(files: Sequence[tuple[Source, Options]], shown: Sequence[InputPreview]) -> JudgedInputs:
    """Read the files that are shown, as far as they can be read, for the names that they use."""
    given, gathered = [], []
    for (source, options), each in zip(files, shown, strict=False):
        given.append(Given(source, "judgments", each.format))
        with suppress(InputError):
            context = Context(options, by_optional=True)
            gathered.append(gather(given[-1:], context, Spool(blank=True)))
    return judged_in(given, gathered)


def _flags(refusal: InputError) -> list[str]:
    """Return the first flag that is advised, unless the refusal has choices."""
    if refusal.choices:
        return []
    with_a_value = [flag for flag in refusal.advised if " " in flag]
    return (with_a_value or refusal.advised)[:1]
