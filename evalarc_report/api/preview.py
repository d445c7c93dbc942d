"""`--dry-run`: read and analyse as the real command would, and write nothing."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import cast

from evalarc_report.api.inputs import Inputs, sources_of
from evalarc_report.api.pipeline import build, context_for
from evalarc_report.api.reading import Given
from evalarc_report.api.report import Report
from evalarc_report.errors import Choice, InputError
from evalarc_report.model.found import found_in, values_in
from evalarc_report.model.options import Options
from evalarc_report.model.preview import InputPreview, Preview
from evalarc_report.readers import describing, formats
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import Source

_FILES_SHOWN = 10
_FLAG = re.compile(r"--[a-z][a-z-]+(?: [a-z_]+=[^\s`,;]*| [A-Z]+\b|=[^\s`,;]+)?")


def preview(
    inputs: Inputs,
    options: Options,
    labels: Inputs | None = None,
    *,
    lead: str = "overview",
    run: Callable[[], Report] | None = None,
) -> Preview:
    """How a report that opens on `lead` would read these inputs, and why it would stop.

    `run` builds the real report, for a command that has more inputs than these.
    """
    context = context_for(lead, options)
    ruled = [] if labels is None else sources_of(labels, "labels")
    files = _files(lead, inputs, options)
    files = [(s, own) for s, own in files if not (s.in_folder and any(map(s.is_same_file, ruled)))]
    sources = [source for source, _ in files]
    refusal, fields = None, context.fields
    found: dict[str, int | dict[str, int]] | None = None
    choices: list[Choice] = []
    try:
        report = run() if run else build(lead, _given(lead, sources, ruled, context), context)
        warnings, fields = list(report.warnings), list(report.fields)
        found = {**found_in(report)._asdict(), "values": values_in(report)}
    except InputError as error:
        refusal, warnings, choices = error, context.notices, error.choices
    shown = [_described(source, lead, own) for source, own in files[:_FILES_SHOWN]]
    shown += [describing.other_table(each, "labels", options) for each in ruled[:_FILES_SHOWN]]
    return Preview(
        inputs=shown,
        inputs_not_shown=len(sources) + len(ruled) - len(shown),
        warnings=warnings,
        refusal=None if refusal is None else str(refusal),
        flags=[] if refusal is None else _flags(refusal, shown),
        fields=fields,
        found=found,
        choices=[{"meaning": each.meaning, "flags": list(each.flags)} for each in choices],
    )


def _files(lead: str, inputs: Inputs, options: Options) -> list[tuple[Source, Options]]:
    """Each file with its options, which for a side that is an earlier report are that report's."""
    if lead != "comparison":
        return [(source, options) for source in sources_of(inputs, "judgments")]
    from evalarc_report.api import comparing

    return comparing.files_of(cast("Iterable[Inputs]", inputs), options)


def _given(
    lead: str, sources: Sequence[Source], ruled: Sequence[Source], context: Context
) -> list[Given]:
    if lead == "failures":
        return [Given(source, "decisions") for source in sources]
    found = [Given(source, "judgments", name) for source, name in formats.detect(sources, context)]
    return [*found, *(Given(source, "labels") for source in ruled)]


def _described(source: Source, lead: str, options: Options) -> InputPreview:
    if lead == "failures":
        return describing.other_table(source, "decisions", options)
    name = None
    with suppress(InputError):
        ((_, name),) = formats.detect([source], context_for(lead, options))
    return describing.judgments(source, name, options)


def _flags(refusal: InputError, shown: Sequence[InputPreview]) -> list[str]:
    """The columns that the refused files lack; else the first flag that the refusal advises."""
    refused = [each for each in shown if each.name.rpartition("/")[2] in refusal.where]
    if refusal.choices:
        return []
    if "--column" in refusal.fix or "--label-column" in refusal.fix:
        lacking = [flag for each in refused for flag in each.flags]
        if lacking:
            return list(dict.fromkeys(lacking))
    advised = _FLAG.search(refusal.fix)
    return [advised[0].removesuffix(".")] if advised else []
