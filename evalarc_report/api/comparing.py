"""`compare`: find the inputs of each version of an agent, and build their comparison."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Unpack

from evalarc_report.api.inputs import Extras, Inputs, extra_inputs, sources_of
from evalarc_report.api.pipeline import build
from evalarc_report.api.reading import Given, StrPath
from evalarc_report.api.report import Report
from evalarc_report.api.sides import SIDES, options_of, recipes_of
from evalarc_report.bundle import folder
from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import quoted
from evalarc_report.model.base import Progress, no_progress
from evalarc_report.model.judgment import Side
from evalarc_report.model.keywords import Keywords
from evalarc_report.model.manifest import Recipe
from evalarc_report.model.options import Options
from evalarc_report.readers import formats
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import Source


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

    with naming_keywords(options, keywords):
        extras = Extras(labels=labels, notes=notes)
        return make(before, after, extras, options_from(options, keywords), progress)


def make(
    before: Inputs,
    after: Inputs,
    extras: Extras,
    options: Options,
    progress: Progress = no_progress,
) -> Report:
    """Build the comparison as `compare` does, with errors that name flags."""
    context = Context(options, progress=progress)
    if options.names and options.names[0] == options.names[1]:
        raise InputError("--names", f"both are {quoted(options.names[0])}", "Give two names.")
    others = extra_inputs("comparison", extras, options)
    old = _collect(before, "before", others, context)
    new = _collect(after, "after", others, context)
    return build("comparison", [*old, *new, *others], context)


def _collect(inputs: Inputs, side: Side, others: Sequence[Given], context: Context) -> list[Given]:
    """List a side's inputs. An earlier report's come after its manifest, which has no format."""
    if isinstance(inputs, list | tuple) and len(inputs) == 1 and isinstance(inputs[0], str | Path):
        inputs = inputs[0]
    if isinstance(inputs, str | os.PathLike) and (found := _of_report(Path(inputs), side)):
        return found
    taken = [each.source for each in others]
    sources = [
        source
        for source in sources_of(inputs, side)
        if not (source.in_folder and any(map(source.is_same_file, taken)))
    ]
    return [Given(source, side, name) for source, name in formats.detect(sources, context)]


def files_of(paths: Iterable[Inputs], options: Options) -> list[tuple[Source, Options]]:
    """List each file of the sides with the options that it is read with, for `--dry-run`."""
    found = []
    for side, inputs in zip(SIDES, paths, strict=True):
        if isinstance(inputs, str | os.PathLike) and (given := _of_report(Path(inputs), side)):
            recorded = options_of(options, recipes_of(given), [])
            found += [(each.source, recorded) for each in given if each.format is not None]
        else:
            found += [(source, options) for source in sources_of(inputs, side)]
    return found


def _of_report(path: Path, side: Side) -> list[Given] | None:
    """List the inputs of the report at this path. Return None if it is not a report."""
    place = path
    if path.name in (folder.PAGE, folder.MANIFEST):
        place = path.parent
    manifest = place / folder.MANIFEST
    if manifest.is_file() and ((place / folder.PAGE).exists() or (place / "inputs").is_dir()):
        recipe: Recipe = folder.read_manifest(place)
        files = {entry.file: folder.regular_file(place, entry.file) for entry in recipe.inputs}
        record = Source(manifest, folder.MANIFEST, str(manifest))
        return [Given(record, side), *_preserved(recipe, files, place, side)]
    if path.suffix.lower() in (".html", ".htm") and path.is_file():
        from evalarc_report.bundle.pagefile import PageFile

        page = PageFile(path.read_bytes(), str(path))
        record = Source(page.recipe.model_dump_json().encode(), folder.MANIFEST, str(path))
        return [Given(record, side), *_preserved(page.recipe, page.embedded(), path, side)]
    return None


def _preserved(
    recipe: Recipe, contents: Mapping[str, Path | bytes | None], place: Path, side: Side
) -> list[Given]:
    """Return a report's judgments. Of a comparison, those of its new version."""
    if recipe.options.omit_text:
        found = advise("this report was made with `--omit-text`, so it kept no inputs to compare")
        raise InputError(str(place), found, "Give the judgments that it was made from.")
    entries = [entry for entry in recipe.inputs if entry.role in ("judgments", "after")]
    if not entries:
        found = "this report holds no judgments"
        raise InputError(str(place), found, "Give a report of a judge's results, or the results.")
    given = []
    for entry in entries:
        content = contents.get(entry.file)
        if content is None:
            found = f"the report's input {entry.file} is not there"
            raise InputError(
                str(place), found, "Give its whole folder, or the judgments themselves."
            )
        source = Source(content, entry.name, f"{place}/{entry.file}")
        if source.sha256 != entry.sha256 or entry.format not in (None, *formats.FORMATS):
            found = "this is not the input that the report's manifest records"
            raise InputError(source.shown, found, "Run `verify` on the report, or build it again.")
        given.append(Given(source, side, entry.format))
    return given
