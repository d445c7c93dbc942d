"""A smoke test in WebKit, the engine of Safari and of every browser on iOS."""

import csv
import os
import shutil
import subprocess

import pytest
from browser.ruling_support import forty_cases
from support import lacking


@pytest.fixture
def display():
    """WebKitGTK has no headless mode, so it gets a screen in memory."""
    if not shutil.which("Xvfb"):
        lacking("Xvfb is not on PATH")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1280x900x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


@pytest.fixture
def webkit(display, tmp_path):
    """Debian's webkit2gtk-driver, whose home folder is `tmp_path`."""
    driver = shutil.which("WebKitWebDriver")
    if not driver:
        lacking("WebKitWebDriver is not on PATH")
    from selenium import webdriver

    environment = {"PATH": os.environ["PATH"], "DISPLAY": display, "HOME": str(tmp_path)}
    environment["WEBKIT_DISABLE_COMPOSITING_MODE"] = "1"
    service = webdriver.WebKitGTKService(driver, env=environment)
    with webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service) as session:
        yield session


def test_webkit_opens_filters_rules_and_saves(webkit, stability, tmp_path):
    from selenium.webdriver import ActionChains, Keys
    from selenium.webdriver.support.wait import WebDriverWait

    def every(selector):
        return webkit.find_elements("css selector", selector)

    def part(name):
        return every(f"[data-ruling={name}]")[0]

    def until(condition):
        WebDriverWait(webkit, 30, 0.05).until(lambda _: condition())

    webkit.get(stability(forty_cases()).as_uri())
    until(lambda: every("html[data-ready]"))
    every("button[data-filter=disagreement]")[0].click()
    until(lambda: len(every("section:not([hidden]) .row")) == 4)

    every("[data-action=rule]")[0].click()
    until(lambda: part("start").is_displayed())
    every("[data-queue=random]")[0].click()
    until(lambda: part("work").is_displayed())
    first = part("name").text
    ActionChains(webkit).send_keys("poor answer", Keys.ENTER, "21").perform()
    until(lambda: "2 ruled" in part("progress").text)

    part("save").click()
    until(lambda: any(file.stat().st_size for file in tmp_path.rglob("rulings.csv")))
    (saved,) = tmp_path.rglob("rulings.csv")
    rows = list(csv.DictReader(saved.read_text("utf-8").splitlines()))
    assert f"{rows[0]['case_id']} · e" == first
    assert [(row["label"], row["note"]) for row in rows] == [
        ("reject", "poor answer"),
        ("pass", ""),
    ]
