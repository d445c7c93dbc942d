"""Time a page in Chromium, started afresh for each visit. Times are in milliseconds."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from benchmarks.processes import BenchmarkError
from benchmarks.texts import RARE_WORD

if TYPE_CHECKING:
    from playwright.sync_api import Page

FILTERS = ("Gate disagreement", "Incomplete", "Same gate", "All")
ABSENT_WORD = "xylophonist"
_BROWSERS = ("chromium", "chromium-browser", "google-chrome")
_TIMEOUT = 900_000


@dataclass(frozen=True)
class Visit:
    """One visit to our page. `loaded` is when it was both usable and read to its end."""

    usable: float
    loaded: float
    slowest_filter: float
    first_hit: float
    longest_task: float


def load_time(path: Path) -> float:
    """From navigation to the first frame after the load event, for any page."""
    with _opened(path) as page:
        return float(page.evaluate("probe.loaded()"))


def visit(path: Path) -> Visit:
    """Load our page, press each filter, then search."""
    with _opened(path) as page:
        usable = page.evaluate("probe.ready()")
        loaded = max(usable, page.evaluate("probe.loaded()"))
        slowest_filter = max(_press(page, name) for name in FILTERS)
        first_hit, longest_task = page.evaluate(
            "words => probe.search(words)", [RARE_WORD, ABSENT_WORD]
        )
        return Visit(usable, loaded, slowest_filter, first_hit, longest_task)


def _press(page: "Page", name: str) -> float:
    button = page.get_by_role("button", name=re.compile(rf"^{name}[\s\d,()]*$")).first
    return float(button.evaluate("button => probe.click(button)"))


@contextmanager
def _opened(path: Path) -> Iterator["Page"]:
    # Imported here so that the benchmarks of processes run without it.
    from playwright.sync_api import Error, sync_playwright

    program = next(filter(None, map(shutil.which, _BROWSERS)), None)
    if program is None:
        raise BenchmarkError("The page benchmarks need Chromium on PATH.")
    try:
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=program)
            page = browser.new_page(viewport={"width": 1280, "height": 800})
            page.add_init_script(path=Path(__file__).with_name("probe.js"))
            page.goto(path.as_uri(), timeout=_TIMEOUT)
            yield page
            browser.close()
    except Error as error:
        raise BenchmarkError(error.message) from error
