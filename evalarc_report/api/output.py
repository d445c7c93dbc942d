"""Write a `Report` to its folder, or turn it into what a command prints."""

import hashlib
import json
import os
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from evalarc_report import resources
from evalarc_report.api.keywords import naming_keywords
from evalarc_report.api.pipeline import without_cycle_collection
from evalarc_report.api.reading import StrPath
from evalarc_report.bundle import folder, staging
from evalarc_report.bundle.background import Background
from evalarc_report.errors import advise
from evalarc_report.model.base import Notice, Progress, encode, no_progress
from evalarc_report.model.manifest import InputEntry, PageLayout, Recipe
from evalarc_report.model.report import Input, Report
from evalarc_report.render import jsonfiles, markdown, page
from evalarc_report.version import FORMAT_VERSION, RESULTS_VERSION, __version__

READING_WARNINGS = frozenset({"files_skipped"})


class WrittenReport(NamedTuple):
    """Where a report's page is, and what it had to leave out to fit its budget."""

    page: Path
    warnings: list[Notice]


def to_dict(report: Report) -> dict[str, object]:
    """Return the figures, as the JSON object that the commands print, less the page's path."""
    return dict(json.loads(encode(jsonfiles.headline(report))))


def terminal_lines(report: Report) -> list[str]:
    """Return the lines that a command prints for a person."""
    from evalarc_report.render import terminal

    return list(terminal.lines(report))


def write_report(
    report: Report,
    output: StrPath = "report",
    *,
    overwrite: bool = False,
    junit: StrPath | None = None,
    progress: Progress = no_progress,
) -> Path:
    """Write the report folder, whole or not at all, and give the page's path.

    `output` is new or empty; `overwrite` replaces only a folder that this program wrote.
    """
    with naming_keywords():
        return write(report, Path(output), overwrite, junit, progress).page


def write(
    report: Report,
    output: Path,
    overwrite: bool,
    junit: StrPath | None = None,
    progress: Progress = no_progress,
) -> WrittenReport:
    """Do as `write_report` does, with errors that name flags and not keywords."""
    with staging.staged(output, lambda place: check_output(place, overwrite, junit)) as new:
        writer = folder.FolderWriter(new)
        with without_cycle_collection(), Background(len(report.inputs) + 1) as copying:
            if not report.options.omit_text:
                for each in report.inputs:
                    copying.run(partial(writer.preserve, each))
            steps = len(report.sections) + 1
            for done, section in enumerate(report.sections):
                progress(f"Writing {section}.json", done, steps)
                writer.write(f"{section}.json", jsonfiles.section_file(report, section))
            for name, data in text_files(report).items():
                writer.write(name, [data])
            progress("Writing the page", steps - 1, steps)
            recipe, html = page.render(report, _recipe_of(report))
            writer.write(folder.PAGE, html)
        writer.finish(recipe)
    if junit is not None:
        from evalarc_report.render.junit import junit_xml

        staging.write_file(Path(junit), junit_xml(report), advise("give `--junit` another path"))
    warnings = []
    if message := page.budget_note(recipe.page, recipe.options):
        warnings.append(Notice(code="page_budget", message=message))
    return WrittenReport(output / folder.PAGE, warnings)


def check_output(output: Path, overwrite: bool, junit: StrPath | None = None) -> None:
    """Refuse an output folder or JUnit file that cannot be used, before any work is done."""
    disposable = []
    if junit is not None:
        folder.require_junit_place(Path(junit), output)
        disposable.append(Path(junit).resolve())
    folder.require_replaceable(output.resolve(), overwrite, disposable)


def text_files(report: Report) -> dict[str, bytes]:
    """Return the folder's summary and, if it was asked for, its stylesheet, by their names."""
    files = {"summary.md": markdown.summary(report).encode()}
    if report.options.external_css:
        files[page.STYLESHEET] = page.stylesheet().encode()
    return files


def _entry_of(given: Input) -> InputEntry:
    """Return what the manifest records about an input, so that `verify` can read it again."""
    return InputEntry(
        file=given.file,
        name=given.name,
        role=given.role,
        format=given.format,
        bytes=given.size,
        sha256=given.sha256,
        path=None if given.path == given.name else given.path,
        layout=given.layout,
        side=given.side,
    )


def _recipe_of(report: Report) -> Recipe:
    """Return how the report was made. Rendering the page fills in its layout."""
    return Recipe(
        program="evalarc-report",
        format_version=FORMAT_VERSION,
        results_version=RESULTS_VERSION,
        program_version=__version__,
        renderer=renderer(),
        command=report.lead,
        options=report.options,
        inputs=[_entry_of(each) for each in report.inputs],
        reading_warnings=[notice for notice in report.warnings if notice.code in READING_WARNINGS],
        page=PageLayout(),
    )


@cache
def renderer() -> str:
    """Return a digest of all the code that shapes a report's bytes, and its libraries' versions."""
    digest = hashlib.sha256(page.library_versions().encode())
    for root in (resources.PACKAGE, resources.folder("templates"), resources.folder("static")):
        for parent, folders, names in os.walk(root):
            folders[:] = sorted(set(folders) - {"__pycache__", "_bundled"})
            for name in sorted(names):
                if name.endswith((".py", ".j2", ".js", ".css")):
                    with open(f"{parent}/{name}", "rb", buffering=0) as file:  # noqa: PTH123
                        digest.update(file.read().replace(b"\r", b""))
    return digest.hexdigest()
