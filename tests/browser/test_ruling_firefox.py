"""The ruling dialog in Firefox, whose storage belongs to one file and does not follow a move."""

import csv
import shutil

import pytest
from browser.ruling_support import forty_cases
from support import lacking


@pytest.fixture
def firefox(tmp_path):
    """Debian's Firefox and the geckodriver on PATH. Downloads go to `tmp_path`."""
    browser, driver = (
        shutil.which("firefox-esr") or shutil.which("firefox"),
        shutil.which("geckodriver"),
    )
    if not browser or not driver:
        lacking("Firefox or geckodriver is not on PATH")
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = browser
    options.add_argument("-headless")
    # geckodriver turns this off, which would let every local file share one storage.
    options.set_preference("security.fileuri.strict_origin_policy", True)
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as session:
        yield session


def test_rulings_survive_a_reload_and_load_into_a_moved_page(firefox, stability, tmp_path):
    from selenium.common import StaleElementReferenceException
    from selenium.webdriver import ActionChains, Keys
    from selenium.webdriver.support.wait import WebDriverWait

    def part(name):
        return firefox.find_element("css selector", f"[data-ruling={name}]")

    def until(condition):
        # Each local file gets a process of its own, and the old one may answer for a moment.
        WebDriverWait(firefox, 30, 0.05, [StaleElementReferenceException]).until(
            lambda _: condition()
        )

    def start(page):
        firefox.get(f"{page.as_uri()}#rule=1")
        until(lambda: part("start").is_displayed())

    def sample():
        firefox.find_element("css selector", "[data-queue=random]").click()
        until(lambda: part("work").is_displayed())

    page = stability(forty_cases())
    start(page)
    sample()
    first = part("name").text
    ActionChains(firefox).send_keys("poor answer", Keys.ESCAPE, "2").perform()
    until(lambda: "1 ruled" in part("progress").text)
    second = part("name").text
    firefox.refresh()
    until(lambda: part("name").text == second)
    part("save").click()
    saved = tmp_path / "rulings.csv"
    until(lambda: saved.is_file() and saved.stat().st_size)
    (row,) = csv.DictReader(saved.read_text("utf-8").splitlines())
    assert (f"{row['case_id']} · e", row["label"], row["note"]) == (first, "reject", "poor answer")

    start(shutil.copy(page, tmp_path / "moved.html"))
    part("file").send_keys(str(saved))
    until(lambda: "Loaded 1 ruling" in part("message").text)
    sample()
    assert part("name").text == second
