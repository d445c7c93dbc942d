"""Check the integrity of a stored report, without making it again."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path

from evalarc_report.bundle import comparing, folder
from evalarc_report.bundle.pagefile import PageFile
from evalarc_report.errors import InputError
from evalarc_report.formatting import clipped, quoted
from evalarc_report.model.manifest import Manifest, Recipe
from evalarc_report.readers import jsondata
from evalarc_report.readers.source import Source
from evalarc_report.sections import SECTIONS, Entry

MOST_DIFFERENCES = 10


class SavedReport:
    """A report on disk: a page alone, or a folder with its page if that can be read."""

    def __init__(self, path: Path, recipe: Recipe, page: PageFile | None) -> None:
        self.path, self.recipe, self.page = path, recipe, page
        self.folder: Path | None = None
        self.page_name = path.name
        if path.is_dir():
            self.folder, self.page_name = path, folder.PAGE
        self.figures: Mapping[str, object] = {}
        if page is not None:
            self.figures = page.figures

    def page_damage(self) -> Iterator[str]:
        """Say whether the page was edited, or belongs to another report."""
        if self.page is None:
            return
        if any(getattr(self.recipe, name) != value for name, value in self.page.recipe):
            yield f"{self.page_name} and {folder.MANIFEST} record different options or inputs"
        if not self.page.is_sealed:
            why = "the digest on its last line is not that of its content"
            yield f"{self.page_name} was changed: {why}"

    def contradictions(self) -> Iterator[str]:
        """Name each total that does not follow from the rows, or that the page gives otherwise."""
        if self.folder is not None:
            for entry in SECTIONS:
                yield from self._contradictions_in(self.folder, entry)
        yield from self.misprinted_figures()

    def misprinted_figures(self) -> Iterator[str]:
        """Name each headline count that a reader sees and that the page's data does not have."""
        if self.page is None:
            return
        for path, shown in self.page.shown_figures():
            value: object = self.figures
            for step in path.split("."):
                value = value.get(step) if isinstance(value, dict) else None
            if shown.replace(",", "") != str(value):
                found = f"{clipped(shown)} for {path}, and its data has {quoted(value)}"
                yield f"{self.page_name} shows {found}"

    def _contradictions_in(self, place: Path, entry: Entry) -> Iterator[str]:
        name, stated = f"{entry.name}.json", self._stated(entry.name)
        if not folder.regular_file(place, name):
            if stated:
                yield f"{name} is missing, or is a link"
            return
        try:
            recorded = load(place, name)
        except InputError as error:
            yield f"{error.where}: {error.found}"
            return
        found = list(islice(_wrong_totals(entry, recorded), MOST_DIFFERENCES))
        if isinstance(stated, dict) and isinstance(recorded, dict):
            found += islice(comparing.disagreements(recorded, stated), MOST_DIFFERENCES)
        elif self.figures:
            found.append("the page has no such section")
        for difference in found:
            yield f"{name}: {difference}"

    def _stated(self, section: str) -> object:
        """Return the page's figures for one section. Two sections have theirs at the top level."""
        top_key = {"stability": "summary", "overview": "overview"}.get(section)
        if top_key and self.figures.get(top_key):
            return {key: value for key, value in self.figures.items() if key != "finding"}
        return self.figures.get(section)


def _wrong_totals(entry: Entry, recorded: object) -> Iterator[str]:
    """Name each total of a section's JSON that its own list of rows does not give."""
    try:
        for name, stated, counted in entry.load().recount(recorded):
            if stated != counted:
                yield f"{name} is {quoted(stated)}, and the rows listed give {quoted(counted)}"
    except (KeyError, TypeError, AttributeError):
        yield "it lacks fields that such a file has"


def damaged_files(place: Path, manifest: Manifest) -> Iterator[str]:
    """Name each file that is missing, changed or extra."""
    yield from folder.changed_files(place, manifest)
    expected = [name for name in manifest.files if not name.startswith("inputs/")]
    if not manifest.options.omit_text:
        expected += [entry.file for entry in manifest.inputs]
    yield from extra_files(place, expected)


def extra_files(place: Path, expected: Iterable[str]) -> Iterator[str]:
    """Name the other files that could pass for part of the report. A saved rulings.csv cannot."""
    known = set(expected)
    for name in section_files(place):
        if name not in known:
            yield f"{name} is an extra file"
    for name in folder.files_in(place):
        if name.startswith("inputs/") and name not in known:
            yield f"{name} is an extra input"


def section_files(place: Path) -> list[str]:
    """Return the names of the sections' files that are in the folder."""
    names = [f"{entry.name}.json" for entry in SECTIONS]
    return [name for name in names if (place / name).exists()]


def load(place: Path, name: str) -> object:
    """Read one JSON file of the folder."""
    path = folder.regular_file(place, name)
    if path is None:
        raise InputError(name, "it is missing", "Restore it.")
    return jsondata.load(Source(path, name))
