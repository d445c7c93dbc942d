"""The one path from inputs to a `Report`: read, lay out, check the evidence, and analyse."""

import gc
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from evalarc_report import sections
from evalarc_report.api.reading import (
    COMPARING,
    Gathered,
    Given,
    LaidOut,
    gather,
    read_supplements,
    sources_for,
)
from evalarc_report.api.report import PublicReport
from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import listed, printable
from evalarc_report.grid import build_grid
from evalarc_report.grid.aligning import aligned
from evalarc_report.grid.pass_rules import scales_without_rule
from evalarc_report.grid.privacy import ids_like_text, public_options, without_headers
from evalarc_report.model.base import Notice, Progress, no_progress
from evalarc_report.model.command import ELSEWHERE
from evalarc_report.model.grid import Grid
from evalarc_report.model.ids import public_label
from evalarc_report.model.judgment import Agents
from evalarc_report.model.options import Options
from evalarc_report.model.report import Input
from evalarc_report.model.ruling import Ruling
from evalarc_report.model.supplements import Supplements
from evalarc_report.readers import formats
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import Source
from evalarc_report.readers.spool import Spool
from evalarc_report.sections.assembly import assemble

_SUFFIX = re.compile(r"(\.[A-Za-z0-9]{1,8})?(\.gz)?$")
_NOTES_BYTES = 1024**2
_FIELDS_KEPT_UNASKED = 6
"""More than are used, since only the whole grid shows which of them describe the case."""


def context_for(lead: str, options: Options, progress: Progress = no_progress) -> Context:
    """Make the context in which to read the inputs of a report that opens on this section."""
    seated = lead == "panel" or (lead == "overview" and bool(options.seats))
    context = Context(
        options, split_panels=seated, allow_unjudged=lead == "overview", progress=progress
    )
    context.agents_apart = True
    if lead == "overview" and not options.by and not options.omit_text:
        context.unasked_slices = _FIELDS_KEPT_UNASKED
    return context


def build(lead: str, given: Sequence[Given], context: Context) -> PublicReport:
    """Build the report that opens on the section `lead`.

    Rulings that stand beside the judgments count if no others were given, and if they can be used.
    """
    with without_cycle_collection():
        gathered, supplements = _read(lead, given, context)
        if supplements.decisions is not None:
            if context.options.omit_text:
                context.notices += ids_like_text(d.decision_id for d in supplements.decisions)
            return assemble(replace(_outline(lead, given, context), supplements=supplements))
        context.progress("Analysing", 0, 1)
        convened = supplements.attempts is not None
        rulings = supplements.rulings or context.rulings
        laid_out = [_lay_out(lead, each, gathered, convened, rulings) for each in gathered]
        del gathered
        context.notices[:] = _warnings(laid_out, context)
        if supplements.rulings is not None or not context.rulings:
            return _analysed(lead, given, laid_out, supplements, context)
        try:
            beside = supplements._replace(rulings=context.rulings)
            return _analysed(lead, given, laid_out, beside, context)
        except InputError as error:
            if lead == "calibration":
                raise
            message = f"The person's labels beside the judge's were not used, since {error.found}. "
            context.warn("rulings_unused", message + error.fix)
            return _analysed(lead, given, laid_out, supplements, context)


def read_rulings(given: Sequence[Given], context: Context) -> tuple[Grid, Sequence[Ruling]]:
    """Read the judgments and their rulings as `build` does, and analyse nothing."""
    gathered, supplements = _read("overview", given, context)
    laid_out = _lay_out("overview", gathered[0], gathered, False, supplements.rulings or ())
    return laid_out.grid, _under_the_grids_ids(supplements, [laid_out], context).rulings or ()


def _analysed(
    lead: str,
    given: Sequence[Given],
    laid_out: Sequence[LaidOut],
    supplements: Supplements,
    context: Context,
) -> PublicReport:
    """Check the evidence, and add every section that applies."""
    if supplements.rulings is None:
        given, supplements = _without_rulings(lead, given, supplements)
    supplements = _under_the_grids_ids(supplements, laid_out, context)
    outline, finish = _outline(lead, given, context), partial(_assembled, given=given)
    if lead == "agents":
        from evalarc_report.api import many_sides

        return many_sides.analysed(outline, laid_out, supplements, finish)
    doubts = [doubt for each in laid_out for doubt in each.doubts(supplements)]
    report = replace(
        outline,
        doubts=[*outline.doubts, *doubts],
        grid=next((each.grid for each in laid_out if each.side is None), None),
        sides={each.side: each.grid for each in laid_out if each.side is not None},
        supplements=supplements,
    )
    return finish(report)


def _assembled(report: PublicReport, given: Sequence[Given]) -> PublicReport:
    """Add the sections. Under `--omit-text`, first hide prose headers in warnings and doubts."""
    if not report.options.omit_text:
        return assemble(report)
    headers = {name for each in given for name in each.source.headers}
    for layout in filter(None, (each.source.layout for each in given)):
        headers.update(column.name for column in layout.columns)
    hide = partial(without_headers, headers=headers)
    doubts = [
        doubt.model_copy(update={"found": hide(doubt.found), "fix": hide(doubt.fix)})
        for doubt in report.doubts
    ]
    warnings = [Notice(code=each.code, message=hide(each.message)) for each in report.warnings]
    return assemble(replace(report, warnings=warnings, doubts=doubts))


def _read(
    lead: str, given: Sequence[Given], context: Context
) -> tuple[list[Gathered], Supplements]:
    """Read every input."""
    spool, gathered = Spool(blank=context.options.omit_text), []
    if lead in COMPARING:
        from evalarc_report.api import sides

        return sides.read(given, context, spool)
    if not sources_for(given, "decisions"):
        gathered = [gather(given, context, spool)]
    return gathered, read_supplements(given, gathered, context)


def _lay_out(
    lead: str,
    own: Gathered,
    everyone: Sequence[Gathered],
    convened: bool,
    rulings: Sequence[Ruling],
) -> LaidOut:
    """Make one grid. In a comparison, `--evaluator` may name one that only another side has."""
    options, others = own.context.options, [each.rows for each in everyone if each is not own]
    if options.evaluators and others:
        elsewhere = set().union(*(rows.evaluators() for rows in others)) - own.rows.evaluators()
        kept = [name for name in options.evaluators if name not in elsewhere]
        options = options.model_copy(update={"evaluators": kept or options.evaluators})
    recording, allowed = own.context.recording, scales_without_rule(lead, options, convened)
    try:
        grid = build_grid(
            own.rows, options, recording, beside=others, without_rule=allowed, rulings=rulings
        )
    except InputError as error:
        if own.side is None or error.where not in ("--judge", "--evaluator"):
            raise
        raise InputError(error.where, f"in {own.name}, {error.found}", error.fix) from None
    return LaidOut(grid, own.sources, own.context, own.side, own.name)


def _warnings(laid_out: Sequence[LaidOut], context: Context) -> list[Notice]:
    """List every warning so far. One that not every side has is put under its side's name."""
    found = [[*each.context.notices, *each.grid.warnings] for each in laid_out]
    if len(found) == 1:
        return found[0]
    warnings = list(context.notices)
    for each, own in zip(laid_out, found, strict=True):
        if each.side == "after":
            # The comparison warns of a cache itself, since it knows which outputs changed.
            own[:] = [warning for warning in own if warning.code != "cached"]
    for each, own in zip(laid_out, found, strict=True):
        for warning in own:
            if any(warning not in others for others in found):
                message = f"{each.name}: {warning.message}"
                warnings.append(Notice(code=warning.code, message=message))
            elif warning not in warnings:
                warnings.append(warning)
    return warnings


def _under_the_grids_ids(
    supplements: Supplements, laid_out: Sequence[LaidOut], context: Context
) -> Supplements:
    """Name the cases, evaluators and agents of the supplements as the judgments name them."""
    together = laid_out[-1].grid
    if len(laid_out) > 1:
        together = replace(
            together,
            series=[series for each in laid_out for series in each.grid.series],
            targets=[target for each in laid_out for target in each.grid.targets],
            case_ids=[case_id for each in laid_out for case_id in each.grid.case_ids],
            agents=[
                *together.agents,
                *(Agents(each.name) for each in laid_out if context.side_names),
            ],
        )
    if context.options.omit_text:
        context.notices += ids_like_text(together.case_ids)
    for each in laid_out:
        if each.context.joined_ids:
            from evalarc_report.api.joined_ids import with_agents_as_read

            supplements = with_agents_as_read(supplements, each.context)
    supplements = aligned(supplements, together, context.options.omit_text)
    if supplements.rulings and len(laid_out) == 1:
        from evalarc_report.rulings.matching import with_agents

        return supplements._replace(rulings=with_agents(supplements.rulings, together))
    return supplements


def _without_rulings(
    lead: str, given: Sequence[Given], supplements: Supplements
) -> tuple[list[Given], Supplements]:
    """Drop a baseline's calibration, since the inputs turned out to hold no rulings."""
    fix = advise("Add `--labels FILE`, or a column of your own labels beside the judge's.")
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


def _notes(source: Source, options: Options) -> str:
    source.read_with(options)
    if source.survey.size > _NOTES_BYTES:
        raise InputError(source.shown, "the notes are longer than 1 MiB", "Shorten them.")
    with source.open_text() as text:
        return text.read()


def _outline(lead: str, given: Sequence[Given], context: Context) -> PublicReport:
    """Make the report as it is before analysis. One synthetic input makes it all synthetic."""
    inputs = [_input(number, each, context.options) for number, each in enumerate(given, 1)]
    options, recording = context.options, context.recording
    notes = next((_notes(each, options) for each in sources_for(given, "notes")), None)
    section = sections.section_named(lead)
    return PublicReport(
        lead=lead,
        title=options.title or (recording.name if recording else section.report_title),
        options=public_options(options) if options.omit_text else options,
        inputs=inputs,
        warnings=context.notices,
        provenance=max(context.provenance, default=None, key=lambda kind: kind == "synthetic"),
        notes=None if options.omit_text else notes,
        recording=recording,
        doubts=context.doubts,
        read_as=_read_as(given, context),
        fields=[
            name for name in context.fields if not options.omit_text or public_label(name) == name
        ],
    )


def _read_as(given: Sequence[Given], context: Context) -> list[str]:
    """Say how each input was read. `--omit-text` names only formats, as a header may be prose."""
    sentences = [] if context.options.omit_text else list(dict.fromkeys(context.read_as))
    files: dict[str, list[str]] = {}
    for each in given:
        if each.format is not None and not (each.format == "table" and sentences):
            files.setdefault(formats.FORMATS[each.format].title, []).append(each.source.name)
    sentences += [f"The format of {listed(names, 3)}: {title}." for title, names in files.items()]
    return sentences


def _path_of(given: Given) -> str:
    """Return how a report's commands name an input. They never show an absolute path."""
    source = given.source
    if given.path is not None:
        return given.path
    if source.typed is None:
        return f"{ELSEWHERE}/{source.name}"
    path = Path(source.typed)
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    if not path.anchor:
        return printable(path.as_posix())
    if "/" in source.name and not source.in_folder:
        return f"{ELSEWHERE}/{source.name}"  # Another input has the same file name.
    return printable(f"{ELSEWHERE}/{path.name}")


def preserved_as(number: int, name: str) -> str:
    """Return where a report's folder keeps its input of this number and name."""
    return f"inputs/{number:04d}{next(_SUFFIX.finditer(name)).group()}"


def _input(number: int, given: Given, options: Options) -> Input:
    """Describe an input. A layout quotes headers and values, so `--omit-text` stores none."""
    source = given.source
    embeddable = given.format is None or formats.FORMATS[given.format].embedded
    return Input(
        preserved_as(number, source.name),
        source.name,
        given.role,
        given.format,
        source.size,
        source.sha256,
        source,
        embeddable,
        _path_of(given),
        None if options.omit_text else source.layout,
        given.side,
    )
