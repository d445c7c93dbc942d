"""Making a stored report again from its inputs, and comparing the two."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from evalarc_report.api.pipeline import Given, build, context_for
from evalarc_report.api.verification import stored
from evalarc_report.bundle import comparing, folder
from evalarc_report.bundle.pagefile import PageFile, content_of
from evalarc_report.errors import InputError
from evalarc_report.model.manifest import InputEntry, Recipe
from evalarc_report.model.report import COMMANDS, Report, Role
from evalarc_report.readers import formats
from evalarc_report.readers.source import Source
from evalarc_report.render import jsonfiles, page

_NEEDED: dict[str, tuple[Role, ...]] = {
    "failures": ("decisions",),
    "comparison": ("before", "after"),
}


class Recomputed(NamedTuple):
    """The report that the preserved inputs give, or why they give none."""

    report: Report | None
    damage: list[str]
    refusal: InputError | None = None
    corrected_readings: tuple[str, ...] = ()


def recompute(recipe: Recipe, contents: Mapping[str, Path | bytes]) -> Recomputed:
    """From the inputs by their names in the folder."""
    given, damage = [], []
    for entry in recipe.inputs:
        if entry.file not in contents:
            damage.append(f"{entry.file} is missing")
            continue
        source = Source(contents[entry.file], entry.name, entry.file)
        if source.sha256 != entry.sha256:
            damage.append(f"{entry.file} was changed: its SHA-256 is not the recorded one")
        elif source.size != entry.bytes:
            damage.append(f"{entry.file} has {source.size:,} bytes, not the recorded number")
        given.append(Given(source, entry.role, entry.format, entry.path or entry.name))
    known = {entry.file for entry in recipe.inputs}
    damage += [f"{name} is an extra input" for name in contents if name not in known]
    if len(given) < len(recipe.inputs):
        return Recomputed(None, damage)
    if not _fits_its_command(recipe):
        return Recomputed(
            None, [*damage, "the recorded inputs are not those of the recorded command"]
        )
    context = context_for(recipe.command, recipe.options)
    context.notices += recipe.reading_warnings
    try:
        return Recomputed(
            build(recipe.command, given, context),
            damage,
            None,
            tuple(context.corrections),
        )
    except InputError as error:
        return Recomputed(None, damage, error)


def _fits_its_command(recipe: Recipe) -> bool:
    def readable(entry: InputEntry) -> bool:
        if entry.role in ("before", "after") and entry.format is None:
            return True  # the manifest of a side that was a report
        return (entry.format in formats.FORMATS) == (entry.role in ("judgments", "before", "after"))

    roles = {entry.role for entry in recipe.inputs}
    complete = roles.issuperset(_NEEDED.get(recipe.command, ("judgments",)))
    return recipe.command in COMMANDS and complete and all(map(readable, recipe.inputs))


def file_differences(
    place: Path, name: str, pieces: Iterator[bytes], same_code: bool
) -> Iterator[str]:
    """Equal bytes settle it without loading the file. Only otherwise is the JSON compared."""
    path = folder.regular_file(place, name)
    if not same_code and not name.endswith(".json"):
        return
    if path is None:
        yield f"{name} is missing"
        return
    recomputed = folder.unless_equal(path, pieces)
    if recomputed is None:
        return
    if not name.endswith(".json"):
        yield f"{name} is not what the inputs give"
        return
    try:
        found = comparing.differences(stored.load(place, name), json.loads(recomputed), same_code)
        yield from (f"{name}: {difference}" for difference in found)
    except InputError as error:
        yield f"{error.where}: {error.found}"


def page_differences(saved: PageFile, report: Report, name: str, same_code: bool) -> Iterator[str]:
    """The page's figures; and under the same code, the page itself."""
    figures = json.loads(jsonfiles.encode(jsonfiles.headline(report)))
    found = comparing.differences(saved.figures, figures, same_code)
    yield from (f"{name}: {difference}" for difference in found)
    yield from stored.shown_differences(saved, figures, name, "the inputs give")
    if same_code:
        again = b"".join(page.render(report, saved.recipe, saved.recipe.page)[1])
        if again != saved.data and content_of(again) != content_of(saved.data):
            yield f"{name} is not the page that the inputs give"
