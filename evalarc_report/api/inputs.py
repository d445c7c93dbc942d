"""From what a caller names (files, rows or earlier reports) to a report."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias, cast, runtime_checkable

from evalarc_report.api.pipeline import build, context_for
from evalarc_report.api.reading import COMPARING, SIDES, Given, StrPath, sources_for
from evalarc_report.api.report import PublicReport
from evalarc_report.bundle import folder
from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import counted, quoted
from evalarc_report.model.base import Progress, no_progress
from evalarc_report.model.manifest import Recipe
from evalarc_report.model.options import Options
from evalarc_report.model.report import Role
from evalarc_report.readers import formats
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import Source, find_sources, open_source


class Frame(Protocol):
    """A pandas or polars data frame."""

    @property
    def columns(self) -> Any:
        """Its headers."""


Inputs: TypeAlias = StrPath | Iterable[StrPath] | Iterable[Mapping[str, object]] | Frame
"""A file or folder, several of them, a table's rows in memory, or a data frame."""


@runtime_checkable
class CarriesLabels(Protocol):
    """What `judge` returns."""

    def _labels_of_cases(self) -> tuple[Sequence[Source], Options]: ...


class Extras(NamedTuple):
    """What may be given besides the judgments."""

    labels: Inputs | None = None
    counterexamples: Inputs | None = None
    baseline: StrPath | None = None
    notes: StrPath | None = None


def make(
    lead: str, inputs: Inputs, extras: Extras, options: Options, progress: Progress = no_progress
) -> PublicReport:
    """Build the report that opens on this section, with errors that name flags."""
    if lead == "comparison":
        lead = _lead_of(len(cast("Sequence[Inputs]", inputs)), options)
    context = context_for(lead, options, progress)
    return build(lead, collect(lead, inputs, extras, context), context)


def _lead_of(sides: int, options: Options) -> str:
    """Return the section that a comparison of this many sides opens on."""
    names = options.names
    if names and len(names) != sides:
        found = f"there are {counted(len(names), 'name')} for {sides:,} sides"
        raise InputError("--names", found, "Give one name for each side, in the same order.")
    if sides > 2 or options.unpaired:
        return "agents"
    if names and names[0] == names[1]:
        raise InputError("--names", f"both are {quoted(names[0])}", "Give two names.")
    return "comparison"


def collect(lead: str, inputs: Inputs, extras: Extras, context: Context) -> list[Given]:
    """List every input with its role: the judgments with their formats, then the rest.

    For a comparison, `inputs` holds its sides.
    """
    others = _extra_inputs(lead, extras, context.options)
    if extras.labels is None and isinstance(inputs, CarriesLabels):
        cases, reading = inputs._labels_of_cases()
        others = [*(Given(source, "labels") for source in cases), *others]
        if cases:
            context.options = for_labels_among_cases(context.options, reading)
    if lead == "failures":
        return [_single(inputs, "decisions"), *others]
    given = []
    sides = list(by_role(lead, inputs))
    called: Sequence[str | None] = [None] * len(sides)
    if lead == "agents":
        from evalarc_report.api.many_sides import names_of

        called = names_of([named for _, named in sides], context.options)
    for (role, named), side in zip(sides, called, strict=True):
        own = inputs_of_report(named, role)
        if not own:
            sources = judgments_among(named, role, [each.source for each in others])
            found = formats.detect(sources, context)
            formats.refuse_rulings(found, sources_for(others, "labels"), context)
            own = [Given(source, role, name) for source, name in found]
        if side and not own:
            raise InputError(side, "there are no judgments", "Give the saved results.")
        given += [each._replace(side=side) for each in own]
    return [*given, *others]


def for_labels_among_cases(options: Options, reading: Options) -> Options:
    """Add what it takes to read rulings from a file of cases, which was read with `reading`."""
    from evalarc_report.model.case import CaseKey

    ids = {field: name for field, name in reading.last_columns.items() if field in CaseKey._fields}
    added = {
        "encoding": options.encoding or reading.encoding,
        "evaluators": options.evaluators or reading.evaluators,
        "label_columns": ids | options.label_columns,
    }
    return options.model_copy(update=added)


def by_role(lead: str, inputs: Inputs) -> Iterable[tuple[Role, Inputs]]:
    """Pair the judgments with their role: all of them together, or each side of a comparison."""
    if lead not in COMPARING:
        return [("judgments", inputs)]
    sides = cast("Sequence[Inputs]", inputs)
    if lead == "comparison" and len(sides) == len(SIDES):
        return zip(SIDES, sides, strict=True)
    return [("side", each) for each in sides]


def judgments_among(inputs: Inputs, role: Role, others: Sequence[Source]) -> list[Source]:
    """List the files less the others. Rulings are often kept in the folder of the judgments."""
    sources = sources_of(inputs, role)
    return [s for s in sources if not (s.in_folder and any(map(s.is_same_file, others)))]


def _extra_inputs(lead: str, extras: Extras, options: Options) -> list[Given]:
    """Return the inputs that are not judgments."""
    labels, counterexamples, baseline, notes = extras
    given = []
    if labels is not None:
        given += [Given(source, "labels") for source in sources_of(labels, "labels")]
    if counterexamples is not None:
        given.append(_single(counterexamples, "counterexamples"))
    if baseline is not None:
        from evalarc_report.api.earlier_verdicts import with_earlier_verdicts
        from evalarc_report.readers.baseline import locate

        sections = _compared_sections(lead, options)
        found_there = with_earlier_verdicts(locate(Path(baseline), *sections))
        for source in found_there:
            source.typed = str(baseline)
            given.append(Given(source, "baseline"))
    if notes is not None:
        given.append(Given(open_source(Path(notes)), "notes"))
    return given


def sources_of(inputs: Inputs, role: Role | Literal["cases"]) -> list[Source]:
    """Return the files that were named, or one made of the rows."""
    if isinstance(inputs, Mapping):
        raise InputError(role, f"found a {type(inputs).__name__}", "Give a list of rows.")
    if isinstance(inputs, str | os.PathLike):
        return find_sources([Path(inputs)])
    if hasattr(type(inputs), "columns"):
        from evalarc_report.readers.memory import source_of_frame

        return [source_of_frame(inputs, f"{role}.jsonl")]
    items = list(cast("Iterable[object]", inputs))
    if not items:
        raise InputError(role, "nothing was given", "Give at least one file or row.")
    if all(isinstance(item, str | os.PathLike) for item in items):
        return find_sources([Path(item) for item in cast("list[StrPath]", items)])
    from evalarc_report.readers.memory import source_of_rows

    return [source_of_rows(items, f"{role}.jsonl")]


def _compared_sections(lead: str, options: Options) -> tuple[list[str], list[str]]:
    """Name the sections of a baseline that a command needs, and those that it can use."""
    needed = {"overview": [], "stability": ["stability"]}.get(lead, ["calibration"])
    useful = []
    if lead == "overview" or options.max_drift is not None:
        useful.append("stability")
    if lead == "overview" or options.max_regression is not None:
        useful.append("calibration")
    return needed, useful


def _single(inputs: Inputs, role: Role) -> Given:
    sources = sources_of(inputs, role)
    if len(sources) > 1:
        raise InputError(role, f"{len(sources)} files were given", "Give one table.")
    return Given(sources[0], role)


def inputs_of_report(named: Inputs, side: Role) -> list[Given] | None:
    """If a side is an earlier report, list its manifest, which has no format, and its inputs."""
    if isinstance(named, list | tuple) and len(named) == 1 and isinstance(named[0], str | Path):
        named = named[0]
    if side not in (*SIDES, "side") or not isinstance(named, str | os.PathLike):
        return None
    place = path = Path(named)
    if path.name in (folder.PAGE, folder.MANIFEST):
        place = path.parent
    manifest = place / folder.MANIFEST
    if manifest.is_file() and ((place / folder.PAGE).exists() or (place / "inputs").is_dir()):
        recipe = folder.read_manifest(place)
        record = Source(manifest, folder.MANIFEST, str(manifest))
        record.typed = str(place)
        return [
            Given(record, side),
            *_preserved(recipe, folder.inputs_in(place, recipe), place, side),
        ]
    if path.suffix.lower() in (".html", ".htm") and path.is_file():
        from evalarc_report.bundle.pagefile import PageFile

        page = PageFile(path.read_bytes(), str(path))
        record = Source(page.recipe.model_dump_json().encode(), folder.MANIFEST, str(path))
        return [Given(record, side), *_preserved(page.recipe, page.embedded(), path, side)]
    return None


def _preserved(
    recipe: Recipe, contents: Mapping[str, Path | bytes], place: Path, side: Role
) -> list[Given]:
    """Return a report's judgments. Of a comparison, those of its new version."""
    if recipe.options.omit_text:
        found = advise("this report was made with `--omit-text`, so it kept no inputs to compare")
        raise InputError(str(place), found, "Give the judgments that it was made from.")
    entries = [entry for entry in recipe.inputs if entry.role in ("judgments", "after")]
    if sides := [entry for entry in recipe.inputs if entry.role == "side"]:
        entries = [entry for entry in sides if entry.side == sides[-1].side]
    if not entries:
        found = "this report holds no judgments"
        raise InputError(str(place), found, "Give a report of a judge's results, or the results.")
    given = []
    for entry in entries:
        content = contents.get(entry.file)
        if content is None:
            found = f"the report's input {entry.file} is not there"
            raise InputError(str(place), found, "Give its whole folder, or the judgments.")
        source = Source(content, entry.name, f"{place}/{entry.file}")
        if source.sha256 != entry.sha256 or entry.format not in (None, *formats.FORMATS):
            found = "this is not the input that the report's manifest records"
            raise InputError(source.shown, found, "Run `verify` on the report, or build it again.")
        source.typed = str(place)
        given.append(Given(source, side, entry.format))
    return given
