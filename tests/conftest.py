import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings
from samples import Desk
from support import lacking

import evalarc_report as api
from evalarc_report import resources

_CELLS = {"P": {"passed": True}, "R": {"passed": False}, "e": {"error": "rate limit"}}

settings.register_profile(
    "seeded", derandomize=not os.environ.get("EVALARC_REPORT_FUZZ"), deadline=None, database=None
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpus():
    """The folder of reference files that may not be copied into the project."""
    folder = os.environ.get("EVALARC_REPORT_CORPUS")
    if not folder or not Path(folder).is_dir():
        pytest.skip("EVALARC_REPORT_CORPUS does not name the reference corpus")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def browser():
    """The Chromium on PATH."""
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if program is None:
        lacking("there is no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """A page of 1280x800 in a browser profile of its own."""
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        yield context.new_page()


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


@pytest.fixture(scope="session")
def rows():
    """Makes a judgment table from each case's votes: `P` pass, `R` reject, `e` error."""

    def make(votes, **columns):
        return [
            {
                "case_id": case,
                "run_id": f"run-{run}",
                "explanation": f"reason {run}",
                **_CELLS[vote],
                **columns,
            }
            for case, letters in votes.items()
            for run, vote in enumerate(letters, 1)
        ]

    return make


@pytest.fixture
def written(rows, tmp_path):
    """Writes a stability report at `NAME/report`, titled NAME, and gives its folder."""

    def write(name, votes=None, **options):
        table = rows(votes or {"a": "PR", "b": "PP"})
        report = api.trace_stability(table, api.Options(**{"title": name, **options}))
        return api.write_report(report, tmp_path / name / "report").parent

    return write


@pytest.fixture(scope="session")
def support_data():
    return resources.folder("demo_data") / "support"
