"""`index.html`: the whole report in one file, within a budget.

In order it holds the readable page, the headline figures, the index of rows, the script, and
only then the bulk: the rows' texts and the inputs. So it is usable before it has all arrived.
"""

import hashlib
import math
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import chain, islice
from pathlib import Path

import jinja2
import orjson
from markupsafe import Markup

from evalarc_report.formatting import value_text
from evalarc_report.model.base import encode
from evalarc_report.model.blocks import Block, RowList
from evalarc_report.model.found import how_it_was_read
from evalarc_report.model.manifest import SEAL, PageLayout, Recipe
from evalarc_report.model.options import Options, changed
from evalarc_report.model.report import SCOPE, Report
from evalarc_report.model.rows import Listing
from evalarc_report.render import jsonfiles
from evalarc_report.render.page import packing, text
from evalarc_report.render.page.details import Detail, details
from evalarc_report.render.page.environment import (
    csp_hash,
    environment,
    first_script,
    script,
    stylesheet,
)
from evalarc_report.render.page.rows import StaticRows, columns_of, page_index
from evalarc_report.render.page.ruling import dialog_data

__all__ = ["STYLESHEET", "budget_note", "library_versions", "render", "stylesheet"]

STYLESHEET = "report.css"
STATIC_ROWS = 200
_STATIC_ROWS_ELSEWHERE = 25
_END = b"</body>\n</html>\n"
_ROOM_FOR_NOTES = 4096
_POLICY = (
    "default-src 'none'; script-src {script}; style-src {styles}; img-src data:; "
    "base-uri 'none'; form-action 'none'"
)


class _Page:
    """The parts that do not depend on the budget."""

    def __init__(self, report: Report, recipe: Recipe) -> None:
        self.report, self.recipe = report, recipe
        self.blocks = _blocks_of(report)
        self.listings = [
            block.listing()
            for block in chain.from_iterable(self.blocks.values())
            if isinstance(block, RowList) and block.listing and not block.borrowed_from
        ]
        self.bodies: dict[bool, dict[str, Markup]] = {}
        self.first: dict[str, list[Detail]] = {}
        self.chunks: dict[str, Iterator[packing.Chunk]] = {}
        by_run = next((each for each in self.listings if each.numbered_runs), None)
        for each in self.listings:
            texts = details(each, report)
            leads = each is self.listings[0] or each is by_run
            first = list(islice(texts, STATIC_ROWS if leads else _STATIC_ROWS_ELSEWHERE))
            self.first[each.section] = first
            self.chunks[each.section] = packing.chunks(each.section, chain(first, texts))
        self.ruling = None
        self.index = b""
        if self.listings:
            self.ruling = dialog_data(report)
            index = page_index(self.listings, report)
            self.index = packing.element('id="index"', encode(index))

    def shell(self, layout: PageLayout) -> bytes:
        """Write everything that comes before the bulk data."""
        report, recipe = self.report, self.recipe.model_copy(update={"page": layout})
        facts = {"recipe": recipe.stored(), "figures": jsonfiles.headline(report)}
        styles = csp_hash(stylesheet()) + (" 'self'" if report.options.external_css else "")
        scripts = f"{csp_hash(first_script())} {csp_hash(script())}"
        html = environment().get_template("page.html.j2").render(
            report=report,
            recipe=recipe,
            scope=SCOPE,
            how_it_was_read=how_it_was_read(report, most=20),
            options=changed(report.options),
            bodies=self._bodies(layout.static_text),
            notes=text.notes_html(report.notes) if report.notes else None,
            budget_note=budget_note(layout, report.options),
            ruling=self.ruling,
            policy=Markup(_POLICY.format(script=scripts, styles=styles)),
            first_script=Markup(first_script()),
            style=Markup(stylesheet()),
            stylesheet=STYLESHEET,
            facts=Markup(encode(facts).decode().replace("<", "\\u003c")),
        )  # fmt: skip
        code = f"<script>{script()}</script>\n".encode()
        return b"".join((html.encode(), b"\n", self.index, code))

    def _bodies(self, static_text: bool) -> dict[str, Markup]:
        """Draw each section's blocks, once however often the shell around them is drawn."""
        if static_text not in self.bodies:
            if self.bodies:  # A table's rows may be a generator, which the first drawing used up.
                self.blocks = _blocks_of(self.report)
            self.bodies[static_text] = {name: self._body(name, static_text) for name in self.blocks}
        return self.bodies[static_text]

    def _body(self, section: str, static_text: bool) -> Markup:
        blocks, lists = self.blocks[section], {each.section: each for each in self.listings}
        lender = next((block.borrowed_from for block in blocks if isinstance(block, RowList)), None)
        html = environment().get_template("section_body.html.j2").render(
            report=self.report,
            blocks=blocks,
            own=self._static(lists[section], static_text) if section in lists else None,
            borrowed=lists.get(lender or ""),
        )  # fmt: skip
        return Markup(html)

    def _static(self, each: Listing, with_text: bool) -> dict[str, object]:
        make = StaticRows(each, self.report)
        worst = zip(each.rows, self.first[each.section], strict=False)
        return {
            "listing": each,
            "counts": each.counts(),
            "columns": columns_of(each, self.report),
            "paired": any(row.beside for row in each.rows),
            "rows": [make.row(row, detail if with_text else None) for row, detail in worst],
        }


def _blocks_of(report: Report) -> dict[str, list[Block]]:
    return {name: list(report.blocks(name, "page")) for name in report.sections}


def render(
    report: Report, recipe: Recipe, layout: PageLayout | None = None
) -> tuple[Recipe, list[bytes]]:
    """Return the recipe and the page in pieces. A given `layout` takes the budget's place."""
    page = _Page(report, recipe)
    if layout is None:
        layout, shell, bulk = _within_budget(page)
    else:
        shell = page.shell(layout)
        _, bulk = _take_turns(page, layout.rows_with_text, math.inf)
        if layout.embedded_inputs:
            bulk += packing.embedded_inputs(report.inputs, math.inf)
    pieces = [shell, *bulk, _END]
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    pieces.append((SEAL % digest.hexdigest()).encode())
    return recipe.model_copy(update={"page": layout}), pieces


def budget_note(layout: PageLayout, options: Options) -> str | None:
    """Return what the page leaves out to fit its budget, and where to find it."""
    budget = f"{value_text(options.max_page_mb)} MB (--max-page-mb)"
    cut = []
    for section, rows in layout.rows.items():
        kept = layout.rows_with_text.get(section, rows)
        if kept < rows:
            which = f"the last {rows - kept:,} of" if kept else "all"
            cut.append(f"{which} {rows:,} rows under {section.capitalize()}")
    notes = []
    if cut:
        notes.append(
            f"To stay within {budget}, the page leaves out the text of {' and '.join(cut)} "
            "(rows are worst first). Their votes and scores are here and in every total, but "
            "search cannot see their text."
        )
        if not options.omit_text:
            notes.append("It is in the folder's inputs/.")
    if layout.over_budget:
        what = "rows, votes and inputs" if layout.embedded_inputs else "rows and votes"
        notes.append(f"The page is larger than {budget}, since its {what} alone exceed that.")
    return " ".join(notes) or None


def library_versions() -> str:
    """Return the versions of the libraries whose output stands in the page."""
    # markdown-it's version is in its first file, and reading that is quicker than importing it.
    spec = find_spec("markdown_it")
    markdown = Path(spec.origin).read_text("utf-8") if spec and spec.origin else ""
    return f"{jinja2.__version__} {orjson.__version__} {markdown}"


def _within_budget(page: _Page) -> tuple[PageLayout, bytes, list[bytes]]:
    """Choose what the page can hold. Most pages fit whole, so the shell is first made that way."""
    options = page.report.options
    budget = options.max_page_mb * 1e6 - _ROOM_FOR_NOTES
    rows: dict[str, int] = {each.section: len(each.rows) for each in page.listings}
    inputs = _inputs_to_embed(page.report, budget - len(page.index))
    hoped = layout = PageLayout(rows=rows, rows_with_text=rows, embedded_inputs=bool(inputs))
    shell = page.shell(layout)
    if len(shell) - len(page.index) > (budget - len(page.index)) / 2:
        hoped = layout = layout.model_copy(update={"static_text": False})
        shell = page.shell(layout)
    if len(shell) + sum(map(len, inputs)) > budget and not options.embed_inputs:
        inputs = []
    room = budget - len(shell) - sum(map(len, inputs))
    kept, texts = _take_turns(page, rows, room)
    changes = {"rows_with_text": kept, "over_budget": room < -_ROOM_FOR_NOTES / 2}
    layout = layout.model_copy(update={**changes, "embedded_inputs": bool(inputs)})
    return layout, shell if layout == hoped else page.shell(layout), [*texts, *inputs]


def _inputs_to_embed(report: Report, room: float) -> list[bytes]:
    options = report.options
    if options.embed_inputs:
        return packing.embedded_inputs(report.inputs, math.inf)
    if options.embed_inputs is False or options.omit_text:
        return []
    if not all(each.embeddable for each in report.inputs):
        return []
    return packing.embedded_inputs(report.inputs, min(packing.EMBEDDED_BY_DEFAULT, room / 4))


def _take_turns(
    page: _Page, most: dict[str, int], room: float
) -> tuple[dict[str, int], list[bytes]]:
    """Take a chunk from each list in turn, so that every one keeps the text of its worst rows."""
    kept = dict.fromkeys(page.chunks, 0)
    taken: dict[str, list[bytes]] = {section: [] for section in page.chunks}
    waiting = dict(page.chunks)
    while waiting:
        for section, chunks in list(waiting.items()):
            chunk = next(chunks, None)
            if chunk is None or kept[section] >= most.get(section, 0) or len(chunk.html) > room:
                del waiting[section]
            else:
                room -= len(chunk.html)
                kept[section] += chunk.rows
                taken[section].append(chunk.html)
    return kept, list(chain.from_iterable(taken.values()))
