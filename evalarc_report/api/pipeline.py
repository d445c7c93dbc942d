"""From input files to a `Report`: read, lay out, analyse."""

import gc
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

from evalarc_report import evidence, sections
from evalarc_report.api.report import Report
from evalarc_report.errors import InputError
from evalarc_report.grid import File, Rows, build_grid
from evalarc_report.grid.aligning import aligned
from evalarc_report.grid.pass_rules import scales_without_rule
from evalarc_report.grid.privacy import ids_like_text
from evalarc_report.grid.rows import names_agents
from evalarc_report.model.base import Progress, no_progress
from evalarc_report.model.ids import public_label
from evalarc_report.model.judgment import Agents, Columnar, in_batches
from evalarc_report.model.options import Options, with_evaluators_renamed
from evalarc_report.model.report import Input, Role
from evalarc_report.model.supplements import Supplements
from evalarc_report.readers import formats
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import Source
from evalarc_report.readers.spool import Spool
from evalarc_report.sections.assembly import assemble

_SUFFIX = re.compile(r"(\.[A-Za-z0-9]{1,8})?(\.gz)?$")
_NOTES_BYTES = 1024**2


class Given(NamedTuple):
    """One input, with what it is for and, for judgments, its format."""

    source: Source
    role: Role
    format: str | None = None
    path: str | None = None
    """As first typed, where the source is a preserved copy."""


def context_for(lead: str, options: Options, progress: Progress = no_progress) -> Context:
    """How the inputs of a report that opens on this section are read."""
    seated = lead == "panel" or (lead == "overview" and bool(options.seats))
    return Context(
        options, split_panels=seated, allow_unjudged=lead == "overview", progress=progress
    )


def build(lead: str, given: Sequence[Given], context: Context) -> Report:
    """The report that these inputs and the context's options give."""
    if lead == "comparison":
        from evalarc_report.api import comparing

        return comparing.build(given, context)
    with without_cycle_collection():
        supplements = read_supplements(given, context)
        if supplements.decisions is not None:
            if context.options.omit_text:
                context.notices += ids_like_text(d.decision_id for d in supplements.decisions)
            return assemble(replace(outline(lead, given, context), supplements=supplements))
        rows = gather(given, context, Spool(blank=context.options.omit_text))
        context.progress("Analysing", 0, 1)
        allowed = scales_without_rule(lead, context.options, supplements.attempts is not None)
        grid = build_grid(rows, context.options, context.recording, without_rule=allowed)
        context.notices += grid.warnings
        files = rows.files
        del rows
        if context.options.omit_text:
            context.notices += ids_like_text(target.case_id for target in grid.targets)
        if supplements.rulings is None and context.rulings:
            supplements = supplements._replace(rulings=context.rulings)
        if supplements.rulings is None:
            given, supplements = _without_rulings(lead, given, supplements)
        supplements = aligned(supplements, grid, context.options.omit_text)
        if supplements.rulings:
            from evalarc_report.rulings.matching import with_agents

            supplements = supplements._replace(rulings=with_agents(supplements.rulings, grid))
        report = replace(outline(lead, given, context), grid=grid, supplements=supplements)
        doubts = [*report.doubts, *evidence.check(report, files, partial(same_content, given))]
        return assemble(replace(report, doubts=doubts))


def _without_rulings(
    lead: str, given: Sequence[Given], supplements: Supplements
) -> tuple[list[Given], Supplements]:
    """Drop a baseline's calibration, since the inputs turned out to hold no rulings."""
    fix = "Add --labels FILE, or a column of your own labels beside the judge's."
    if lead == "calibration":
        raise InputError("calibrate", "there are no rulings", fix)
    baselines = {name: each for name, each in supplements.baselines.items() if name == "stability"}
    if supplements.baselines and lead == "panel":
        raise InputError("--baseline", "a panel is compared through its rulings", fix)
    if supplements.baselines and not baselines:
        found = "this report has no stability section, so it is compared through rulings"
        raise InputError("--baseline", found, fix)
    kept = [g for g in given if g.role != "baseline" or g.source.name == "stability.json"]
    return kept, supplements._replace(baselines=baselines)


def same_content(given: Sequence[Given], one: int, other: int) -> bool:
    """Whether two files of judgments, by their indexes, are one file saved twice."""
    from evalarc_report.readers import copies

    sources = [each.source for each in given if each.format is not None]
    return copies.same_content(sources[one], sources[other])


def gather(given: Sequence[Given], context: Context, spool: Spool) -> Rows:
    """The judgments of those inputs that hold any."""
    found = [(each.source, each.format) for each in given if each.format is not None]
    for index, (source, _) in enumerate(found):
        source.index = index
    rows = Rows([File(source.name, source.shown) for source, _ in found], spool)
    for batch in in_batches(formats.read(found, context)):
        if names_agents(batch):
            context.note_fields(Agents._fields)
        rows.gather(Columnar([batch]))
    if context.options.omit_text:
        context.options = with_evaluators_renamed(context.options, context.text_ids.hidden)
    return rows


@contextmanager
def without_cycle_collection() -> Iterator[None]:
    """Pause the cycle collector, which would walk millions of live tuples again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def _sources(given: Sequence[Given], role: Role) -> list[Source]:
    return [each.source for each in given if each.role == role]


def read_supplements(given: Sequence[Given], context: Context) -> Supplements:
    """All that was given besides judgments. Each reader is imported only if it is needed."""
    found = Supplements()
    if labels := _sources(given, "labels"):
        from evalarc_report.readers import rulings

        tables = [each.source for each in given if each.format == "table"]
        found = found._replace(rulings=rulings.read(labels, tables, context))
    for source in _sources(given, "counterexamples"):
        from evalarc_report.readers import counterexamples

        found = found._replace(attempts=counterexamples.read(source, context))
    for source in _sources(given, "decisions"):
        from evalarc_report.readers import decisions

        found = found._replace(decisions=decisions.read(source, context))
    for source in _sources(given, "baseline"):
        from evalarc_report.readers import baseline

        section = source.name.removesuffix(".json")
        found = found._replace(
            baselines={**found.baselines, section: baseline.read(source, section)}
        )
    return found


def _notes(source: Source, options: Options) -> str:
    source.read_with(options)
    if source.survey.size > _NOTES_BYTES:
        raise InputError(source.shown, "the notes are longer than 1 MiB", "Shorten them.")
    with source.open_text() as text:
        return text.read()


def outline(lead: str, given: Sequence[Given], context: Context) -> Report:
    """The report before analysis. One synthetic input makes the whole of it synthetic."""
    inputs = [_input(number, each) for number, each in enumerate(given, 1)]
    options, recording = context.options, context.recording
    notes = next((_notes(each, options) for each in _sources(given, "notes")), None)
    entry = sections.entry_of(lead)
    assert entry is not None
    return Report(
        lead=lead,
        title=options.title or (recording.name if recording else entry.load().report_title),
        options=options,
        inputs=inputs,
        warnings=context.notices,
        provenance=max(context.provenance, default=None, key=lambda kind: kind == "synthetic"),
        notes=None if options.omit_text else notes,
        recording=recording,
        doubts=context.doubts,
        fields=[
            name for name in context.fields if not options.omit_text or public_label(name) == name
        ],
    )


def _typed(source: Source) -> str:
    """A path that leaves the working folder says too much about the machine."""
    path = PurePath(source.shown)
    return source.name if path.anchor or ".." in path.parts else path.as_posix()


def _input(number: int, given: Given) -> Input:
    source = given.source
    suffix = next(_SUFFIX.finditer(source.name)).group()
    embeddable = given.format is None or formats.FORMATS[given.format].embedded
    file = f"inputs/{number:04d}{suffix}"
    return Input(
        file,
        source.name,
        given.role,
        given.format,
        source.size,
        source.sha256,
        source,
        embeddable,
        given.path or _typed(source),
    )
