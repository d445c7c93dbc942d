"""`compare`: two versions of an agent, under one judge."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple, Unpack

from evalarc_report.api import pipeline, sides
from evalarc_report.api.inputs import Extras, Inputs, StrPath, extra_inputs
from evalarc_report.api.pipeline import Given
from evalarc_report.api.report import Report
from evalarc_report.errors import InputError
from evalarc_report.evidence import absence, replays
from evalarc_report.formatting import counted, listed, quoted
from evalarc_report.grid import File, Rows, build_grid
from evalarc_report.grid.aligning import aligned
from evalarc_report.grid.pass_rules import scales_without_rule
from evalarc_report.grid.privacy import ids_like_text
from evalarc_report.model.base import Notice, Progress, no_progress
from evalarc_report.model.doubt import Doubt
from evalarc_report.model.grid import Grid
from evalarc_report.model.judgment import (
    Batch,
    Columnar,
    Judgment,
    Side,
    Subject,
    column,
    in_batches,
)
from evalarc_report.model.keywords import Keywords
from evalarc_report.model.manifest import Recipe
from evalarc_report.model.options import Options, changed, with_evaluators_renamed
from evalarc_report.model.recording import Recording
from evalarc_report.model.supplements import Supplements
from evalarc_report.readers import formats
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import Source
from evalarc_report.readers.spool import Spool
from evalarc_report.sections.assembly import assemble

_OTHER: dict[Side, Side] = {"before": "after", "after": "before"}


class _Read(NamedTuple):
    """One side's judgments, before they are laid out."""

    given: Sequence[Given]
    rows: Rows
    context: Context
    split: bool
    """Its files hold both sides, which a `side` column tells apart."""


def compare(
    before: Inputs,
    after: Inputs,
    options: Options | None = None,
    *,
    labels: Inputs | None = None,
    notes: StrPath | None = None,
    progress: Progress = no_progress,
    **keywords: Unpack[Keywords],
) -> Report:
    """Did the agent get better, or is that the judge?

    Each side is judgments in any format, or an earlier report that kept its inputs.
    """
    from evalarc_report.api.keywords import naming_keywords, options_from

    with naming_keywords():
        extras = Extras(labels=labels, notes=notes)
        return make(before, after, extras, options_from(options, keywords), progress)


def make(
    before: Inputs,
    after: Inputs,
    extras: Extras,
    options: Options,
    progress: Progress = no_progress,
) -> Report:
    """As `compare`, with errors that name flags."""
    context = Context(options, progress=progress)
    if options.names and options.names[0] == options.names[1]:
        raise InputError("--names", f"both are {quoted(options.names[0])}", "Give two names.")
    others = extra_inputs("comparison", extras, options)
    old = sides.collect(before, "before", others, context)
    new = sides.collect(after, "after", others, context)
    return build([*old, *new, *others], context)


def build(given: Sequence[Given], context: Context) -> Report:
    """The comparison that these inputs, of the roles `before` and `after` among others, give."""
    with pipeline.without_cycle_collection():
        read = _read_both(given, context)
        context.progress("Analysing", 0, 1)
        grids = {
            side: _grid(own, read[_OTHER[side]], _name(side, context.options))
            for side, own in read.items()
        }
        context.notices += _warnings(read, grids, context.options)
        for number, (side, own) in enumerate(read.items()):
            for ruling in own.context.rulings:
                if not own.split or ruling.side in (None, side):
                    context.rulings.append(ruling._replace(side=side, file=number))
        supplements = _supplements(given, grids, context)
        for side, own in read.items():
            name = _name(side, context.options)
            for doubt in _doubts(own, side, grids[side], supplements):
                found = f"in {name}, {doubt.found}"
                context.doubts.append(doubt.model_copy(update={"found": found}))
            context.provenance |= own.context.provenance
            context.offer_fields(own.context.fields)
        del read, own
        outline = pipeline.outline("comparison", given, context)
        return assemble(replace(outline, sides=grids, supplements=supplements))


def _supplements(
    given: Sequence[Given], grids: Mapping[Side, Grid], context: Context
) -> Supplements:
    """The rulings, under the ids that either side goes by."""
    both = replace(
        grids["after"],
        series=[series for grid in grids.values() for series in grid.series],
        targets=[target for grid in grids.values() for target in grid.targets],
    )
    if context.options.omit_text:
        context.options = with_evaluators_renamed(context.options, context.text_ids.hidden)
        context.notices += ids_like_text(target.case_id for target in both.targets)
    supplements = pipeline.read_supplements(given, context)
    if supplements.rulings is None and context.rulings:
        supplements = supplements._replace(rulings=context.rulings)
    return aligned(supplements, both, context.options.omit_text)


def _read_both(given: Sequence[Given], context: Context) -> dict[Side, _Read]:
    own = {side: [each for each in given if each.role == side] for side in _OTHER}
    recipes = {side: sides.recipes_of(own[side]) for side in _OTHER}
    spool, read = Spool(blank=context.options.omit_text), {}
    for side, other in _OTHER.items():
        options = sides.options_of(context.options, recipes[side], recipes[other])
        split_panels = bool(recipes[side]) and recipes[side][-1].command == "panel"
        start = partial(_context, options, split_panels, context)
        half: Side = "after" if sides.comparison_among(recipes[side]) else side
        read[side] = _read([each for each in own[side] if each.format], side, half, start, spool)
        context.notices += _taken_from_reports(side, recipes[side], options, context.options)
    formats.refuse_unknown_fields([each.context for each in read.values()])
    context.doubts += _files_on_both_sides(read, context.options)
    _require_one_rubric(read["before"].context.recording, read["after"].context.recording)
    return read


def _context(options: Options, split_panels: bool, whole: Context) -> Context:
    context = Context(options, split_panels=split_panels, by_optional=True, progress=whole.progress)
    context.text_ids = whole.text_ids
    return context


def _read(
    given: Sequence[Given], side: Side, half: Side, start: Callable[[], Context], spool: Spool
) -> _Read:
    """Files that turn out to hold both sides are read again, for the rows of this half only."""
    found = [(each.source, each.format) for each in given if each.format is not None]
    if not found:
        raise InputError(side.upper(), "there are no judgments", "Give the saved results.")
    for index, (source, _) in enumerate(found):
        source.index = index
    files = [File(source.name, source.shown) for source, _ in found]
    context, rows, split = start(), Rows(files, spool), False
    seen: set[Side | None] = set()
    for batch in _batches(found, context):
        seen.update(batch.get("side", ()))
        if split := seen >= _OTHER.keys():
            break
        rows.gather(Columnar([batch]))
    if side == "after" and seen == {"before"}:
        fix = "Give the old version first. To ignore that column, add --column side=."
        raise InputError(files[0].shown, "it is given as AFTER, and its `side` says before", fix)
    if split:
        context, rows = start(), Rows(files, spool)
        rows.gather(Columnar(_of_side(batch, half) for batch in _batches(found, context)))
    if context.options.omit_text:
        context.options = with_evaluators_renamed(context.options, context.text_ids.hidden)
    return _Read(given, rows, context, split)


def _batches(found: Sequence[tuple[Source, str]], context: Context) -> Iterator[Batch]:
    """Trace inputs are read one by one, since each rerun of the agent is its own recording."""
    if any(name != "trace" for _, name in found):
        yield from in_batches(formats.read(found, context))
        return
    first = None
    for each in found:
        yield from in_batches(_traced(each, context))
        first = first or context.recording
        _require_one_rubric(first, context.recording)
        if first and context.recording:
            rubrics = {**first.rubrics, **context.recording.rubrics}
            context.recording = first = first._replace(rubrics=rubrics)


def _traced(found: tuple[Source, str], context: Context) -> Iterator[Judgment]:
    """A trace input's judgments, each with what its spans hold, since no one recording is kept.

    Under `--omit-text` the texts are still needed for their digests, and the spool shows none.
    """
    options = context.options
    context.options = options.model_copy(update={"omit_text": False})
    judgments = list(formats.read([found], context))
    context.options = options
    assert context.recording is not None
    for each in judgments:
        case = context.recording.cases[each.case_id]
        prompt, completion = case.judged(each.trace_id, each.span_id)
        subject = (each.subject or Subject())._replace(input=prompt or case.goal, output=completion)
        yield each._replace(subject=subject)


def _of_side(batch: Batch, side: Side) -> Batch:
    kept = [row for row, own in enumerate(column(batch, "side")) if own in (side, None)]
    return {name: [values[row] for row in kept] for name, values in batch.items()}


def _require_one_rubric(one: Recording | None, other: Recording | None) -> None:
    if one is None or other is None:
        return
    for name, rubric in one.rubrics.items():
        theirs = other.rubrics.get(name, rubric)
        if theirs.revision != rubric.revision:
            found = f"it has the revisions {quoted(rubric.revision)} and {quoted(theirs.revision)}"
        elif theirs._replace(rating={}) != rubric._replace(rating={}):
            found = "its level, scale or gate differs between the recordings"
        else:
            continue
        fix = "That mixes two changes, the agent's and the judge's. Judge both sides with one."
        raise InputError(f"evaluator {quoted(name)}", found, fix)


def _files_on_both_sides(read: Mapping[Side, _Read], options: Options) -> Iterator[Doubt]:
    if all(each.split for each in read.values()):
        return
    old, new = ([each.source for each in read[side].given] for side in _OTHER)
    for one, other in ((one, other) for one in old for other in new):
        if one.is_same_file(other):
            found = "the same file is given as BEFORE and as AFTER, so nothing can have changed"
            raise InputError(other.shown, found, "Give each version of the agent its own results.")
    earlier = {source.content_sha256: source for source in old if not source.is_empty}
    copies = [source for source in new if source.content_sha256 in earlier]
    if len(copies) == len(old) == len(new) and "replayed" not in options.accept:
        twin = earlier[copies[0].content_sha256].shown
        found = f"this has the same bytes as {twin}, so the same file is given twice"
        fix = (
            "Give each version of the agent its own results. If both really gave these, add "
            "--accept replayed."
        )
        raise InputError(copies[0].shown, found, fix)
    if copies and not len(copies) == len(old) == len(new):
        names = listed(source.name for source in copies)
        yield Doubt(
            code="replayed",
            bears_on=("changed",),
            count=len(copies),
            total=len(new),
            found=f"the old side has a copy of {len(copies):,} of the new side's "
            f"{counted(len(new), 'file')} ({names})",
            fix="Keep each version's results apart.",
        )


def _taken_from_reports(
    side: Side, recipes: Sequence[Recipe], used: Options, given: Options
) -> Iterator[Notice]:
    """What was taken from an earlier report, where another choice could have been meant."""
    name = _name(side, given)
    if recipes and recipes[0].command == "comparison":
        message = f"{name} is itself a comparison, and its new version was taken."
        yield Notice(code="side_from_report", message=message)
    recorded = sides.recorded_rule(recipes)
    if any(getattr(used, option) != value for option, value in recorded.items()):
        message = f"The pass rule given now replaces the one that the report {name} was made with."
        yield Notice(code="side_from_report", message=message)
    elif not recipes and changed(used) != changed(given):
        message = f"{name} was given the pass rule that the other side's report was made with."
        yield Notice(code="side_from_report", message=message)


def _grid(own: _Read, other: _Read, name: str) -> Grid:
    """`--evaluator` may name one that only the other side has."""
    options = own.context.options
    if options.evaluators:
        ours, theirs = ({k.evaluator for k in r.rows.columns().series_keys} for r in (own, other))
        kept = [each for each in options.evaluators if each in ours or each not in theirs]
        options = options.model_copy(update={"evaluators": kept or options.evaluators})
    allowed = scales_without_rule("comparison", options, convened=False)
    try:
        return build_grid(
            own.rows,
            options,
            own.context.recording,
            reruns=True,
            beside=other.rows,
            without_rule=allowed,
        )
    except InputError as error:
        if error.where not in ("--judge", "--evaluator"):
            raise
        raise InputError(error.where, f"in {name}, {error.found}", error.fix) from None


def _warnings(
    read: Mapping[Side, _Read], grids: Mapping[Side, Grid], options: Options
) -> Iterator[Notice]:
    """What each side's reading warns of, under that side's name unless both do."""
    found = {side: [*own.context.notices, *grids[side].warnings] for side, own in read.items()}
    for side, warnings in found.items():
        for warning in warnings:
            if warning not in found[_OTHER[side]]:
                yield Notice(
                    code=warning.code, message=f"{_name(side, options)}: {warning.message}"
                )
            elif side == "before":
                yield warning


def _doubts(own: _Read, side: Side, grid: Grid, supplements: Supplements) -> Iterator[Doubt]:
    """Those that any report would have about one side. Too few repeats do no harm here."""
    absent = absence.doubts(grid, supplements, own.context.options)
    yield from chain(own.context.doubts, grid.doubts)
    yield from (doubt for doubt in absent if "changed" in doubt.bears_on)
    cached = set()
    for doubt in replays.between_runs(
        grid, own.rows.files, partial(pipeline.same_content, own.given)
    ):
        yield doubt.model_copy(update={"bears_on": (*doubt.bears_on, "changed")})
        if doubt.listed_as == "cached":
            cached.add(doubt.subject)
    if side == "after":
        yield from (d for d in replays.cached_since_baseline(grid) if d.subject not in cached)


def _name(side: Side, options: Options) -> str:
    return options.names[side == "after"] if options.names else side.upper()
