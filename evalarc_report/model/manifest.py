"""How a report was made: what `verify` needs to make it again."""

from typing import Annotated, Literal

from pydantic import Field

from evalarc_report.model.base import Frozen, Notice
from evalarc_report.model.layout import Layout
from evalarc_report.model.options import Options, changed
from evalarc_report.model.report import Role

PROGRAM = "evalarc-report"
SEAL = "<!-- sha256 %s -->\n"
"""The last line of a page: the digest of all the bytes before it."""


class InputEntry(Frozen):
    """One input. Its `file` can only be a plain name under `inputs/`."""

    file: Annotated[str, Field(pattern=r"^inputs/[0-9]{4,}(\.[A-Za-z0-9]{1,8}){0,2}$")]
    name: str
    role: Role
    format: str | None
    bytes: int
    sha256: str
    path: str | None = None
    """How the commands that a page shows name it, where that is not `name`."""
    layout: Layout | None = None
    """How a table was read. The first two releases stored none."""
    side: str | None = None
    """For the role `side`, the name of the side."""


class PageLayout(Frozen):
    """What the page's budget had room for. It depends on the compressor, so it is recorded."""

    rows: dict[str, int] = Field(default_factory=dict)
    rows_with_text: dict[str, int] = Field(default_factory=dict)
    """By section. The rows are worst first, and these many of them have their text."""
    static_text: bool = True
    """The rows that are readable without scripts have their text too."""
    embedded_inputs: bool = False
    over_budget: bool = False


class Recipe(Frozen):
    """The part of the manifest that the page holds too."""

    program: Literal["evalarc-report"]
    format_version: int
    results_version: int = 0
    """Reports with the same one must have the same results. The first two releases stored none."""
    program_version: str
    renderer: str
    """A digest of the code that wrote the report. Bytes are compared only under the same one."""
    command: Annotated[str, Field(pattern=r"^[a-z_]{1,40}$")]
    """The section that leads."""
    options: Options
    inputs: list[InputEntry]
    reading_warnings: list[Notice]
    """Warnings about files that were not preserved, which recomputing cannot give again."""
    page: PageLayout

    def stored(self) -> dict[str, object]:
        """Return the recipe as JSON. It omits default options, so a default can never change."""
        return {**self.model_dump(mode="json"), "options": changed(self.options)}


class Manifest(Recipe):
    """`manifest.json`."""

    files: dict[str, str]
    """The SHA-256 of every other file of the folder."""
