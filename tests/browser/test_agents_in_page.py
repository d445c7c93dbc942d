"""A page on several agents' answers to the same cases."""

import json
import re

import pytest
from browser.driving import build
from browser.ruling_support import Annotator
from playwright.sync_api import expect
from support import write_csv

from evalarc_report.model.grid import Unit
from evalarc_report.model.judgment import Agents
from evalarc_report.model.naming import address, row_link
from evalarc_report.readers import formats


@pytest.fixture(autouse=True)
def agents_from_outputs(monkeypatch):
    """Name each judgment's agent here, so that these tests do not depend on a table's layout."""
    read = formats.read

    def with_agents(found, context):
        for each in read(found, context):
            yield each._replace(agent="alpha" if "answer 0" in each.subject.output else "beta")

    monkeypatch.setattr(formats, "read", with_agents)


@pytest.fixture
def report(tmp_path):
    rows = [
        {"case_id": f"c{case}", "run_id": run, "passed": agent == "alpha"}
        | {"output": f"answer {number} to {case}", "explanation": f"reason {run}"}
        for case in range(2)
        for number, agent in enumerate(("alpha", "beta"))
        for run in (1, 2)
    ]
    return build(tmp_path / "first", "trace-stability", write_csv(tmp_path / "judgments.csv", rows))


def test_a_link_opens_the_row_of_its_agent(newcomer, report):
    unit = Unit("c1", "default", None, None, Agents("beta"))
    newcomer.page.goto(address(row_link("stability", unit, "judge"), report.as_uri()))
    expect(newcomer.page.locator(".row[open] .case")).to_have_text("c1 beta")


def test_search_finds_an_agent(newcomer, report):
    newcomer.page.goto(report.as_uri())
    newcomer.page.get_by_role("searchbox").fill("beta")
    expect(newcomer.page.locator(".row .case small")).to_have_text(["beta", "beta"])


def test_the_agent_is_hidden_while_ruling_and_named_in_the_file(reader, report, tmp_path):
    owner = Annotator(reader)
    owner.open(report).start()
    for _ in range(4):
        assert not re.search("alpha|beta", owner.dialog.inner_text())
        owner.keys("p")
    assert {agent for (agent,) in owner.saved("agent")[:2]} == {"alpha", "beta"}
    assert sorted(owner.saved("case_id", "agent")) == [
        (case, agent) for case in ("c0", "c1") for agent in ("alpha", "beta")
    ]
    figures = json.loads(owner.rebuild(tmp_path).with_name("calibration.json").read_bytes())
    cells = {(each["agent"], each["cell"]) for each in figures["targets"]}
    assert cells == {
        ("alpha", "tp"),
        ("beta", "fn"),
    }
