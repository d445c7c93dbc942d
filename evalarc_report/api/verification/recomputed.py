"""Make a stored report again from its inputs, and compare the two."""

from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from evalarc_report.api import output
from evalarc_report.api.pipeline import build, context_for
from evalarc_report.api.reading import Given
from evalarc_report.api.verification import stored
from evalarc_report.bundle import comparing, folder, releases
from evalarc_report.bundle.pagefile import content_of
from evalarc_report.errors import InputError
from evalarc_report.model.manifest import InputEntry, Recipe
from evalarc_report.model.report import COMMANDS, Report, Role
from evalarc_report.readers import formats
from evalarc_report.readers.source import Source
from evalarc_report.render import jsonfiles, page

_NEEDED: dict[str, tuple[Role, ...]] = {
    "failures": ("decisions",),
    "comparison": ("before", "after"),
    "agents": ("side",),
}


class Recomputed(NamedTuple):
    """The report that the preserved inputs give, or why they give none."""

    report: Report | None
    damage: list[str]
    refusal: InputError | None = None


def recompute(recipe: Recipe, contents: Mapping[str, Path | bytes]) -> Recomputed:
    """Build the report again. `contents` has the inputs, by their names in the folder."""
    again = _recompute(recipe, contents)
    if again.refusal and (implied := releases.with_implied_encoding(recipe)):
        second = _recompute(implied, contents)
        if second.report is not None:
            return second
    return again


def _recompute(recipe: Recipe, contents: Mapping[str, Path | bytes]) -> Recomputed:
    given, damage = [], []
    for entry in recipe.inputs:
        if entry.file not in contents:
            damage.append(f"{entry.file} is missing, or is a link")
            continue
        source = Source(contents[entry.file], entry.name, entry.file)
        source.layout = entry.layout
        if source.sha256 != entry.sha256:
            damage.append(f"{entry.file} was changed: its SHA-256 is not the recorded one")
        elif source.size != entry.bytes:
            damage.append(f"{entry.file} has {source.size:,} bytes, not the recorded number")
        given.append(Given(source, entry.role, entry.format, entry.path or entry.name, entry.side))
    known = {entry.file for entry in recipe.inputs}
    damage += [f"{name} is an extra input" for name in contents if name not in known]
    if len(given) < len(recipe.inputs):
        return Recomputed(None, damage)
    if not _fits_its_command(recipe):
        damage.append("the recorded inputs are not those of the recorded command")
        return Recomputed(None, damage)
    context = context_for(recipe.command, recipe.options)
    context.notices += recipe.reading_warnings
    try:
        return Recomputed(build(recipe.command, given, context), damage)
    except InputError as error:
        return Recomputed(None, damage, error)


def _fits_its_command(recipe: Recipe) -> bool:
    def readable(entry: InputEntry) -> bool:
        sides = "before", "after", "side"
        if entry.role in sides and entry.format is None:
            return True  # the manifest of a side that was a report
        return (entry.format in formats.FORMATS) == (entry.role in ("judgments", *sides))

    roles = {entry.role for entry in recipe.inputs}
    complete = roles.issuperset(_NEEDED.get(recipe.command, ("judgments",)))
    if recipe.command == "agents" and len({entry.side for entry in recipe.inputs} - {None}) < 2:
        return False
    return recipe.command in COMMANDS and complete and all(map(readable, recipe.inputs))


def changed_figures(saved: stored.SavedReport, report: Report, same_code: bool) -> Iterator[str]:
    """Name the first few figures of each file that differ. One that files share is named once."""
    seen = set()
    for name, differences in _differences_by_file(saved, report, same_code):
        for difference in islice(differences, stored.MOST_DIFFERENCES):
            if difference not in seen:
                seen.add(difference)
                yield f"{name}: {difference}"
    if saved.folder is not None:
        expected = [f"{section}.json" for section in report.sections]
        for name in stored.section_files(saved.folder):
            if name not in expected:
                yield f"{name} is an extra file: the inputs give no such section"


def _differences_by_file(
    saved: stored.SavedReport, report: Report, same_code: bool
) -> Iterator[tuple[str, Iterator[str]]]:
    if saved.folder is not None:
        for section in report.sections:
            name = f"{section}.json"
            # Another release need not have had every section that there is now.
            had = section in (*saved.figures, "stability") or (saved.folder / name).exists()
            if had or same_code:
                yield name, section_differences(saved.folder, report, section, same_code)
    if saved.page is not None:
        figures = jsonfiles.headline(report)
        yield saved.page_name, comparing.differences(saved.figures, figures, same_code)


def section_differences(
    place: Path, report: Report, section: str, same_code: bool
) -> Iterator[str]:
    """Describe how a section's file differs. Equal bytes settle it without loading the file."""
    name = f"{section}.json"
    if folder.holds(place, name, jsonfiles.section_file(report, section)):
        return
    try:
        recorded = stored.load(place, name)
    except InputError as error:
        yield error.found
        return
    yield from comparing.differences(recorded, jsonfiles.section_data(report, section), same_code)


def changed_bytes(saved: stored.SavedReport, report: Report) -> Iterator[str]:
    """Name each file besides the JSON that the same code would not write again as it is."""
    if saved.folder is not None:
        for name, data in output.text_files(report).items():
            if not folder.holds(saved.folder, name, [data]):
                yield f"{name} is not what the inputs give"
    if saved.page is not None:
        recipe = saved.page.recipe
        again = b"".join(page.render(report, recipe, recipe.page)[1])
        if again != saved.page.data and content_of(again) != content_of(saved.page.data):
            yield f"{saved.page_name} is not the page that the inputs give"


def new_doubts(saved: stored.SavedReport, report: Report) -> Iterator[str]:
    """State each doubt that the stored report lacks, since it often explains what changed."""
    recorded = saved.figures.get("doubts")
    codes = []
    if isinstance(recorded, list):
        codes = [doubt.get("code") for doubt in recorded if isinstance(doubt, dict)]
    for doubt in report.doubts:
        if doubt.code not in codes:
            codes.append(doubt.code)
            yield f"This release raises the doubt {doubt.code}. {doubt.sentence}"
