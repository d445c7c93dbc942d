"""Choosing two agents in the Agents section."""

import pytest
from browser.driving import build
from playwright.sync_api import expect
from support import axe_violations, write_csv

PASSES = {"alpha": {0, 1, 2, 3}, "beta": {0, 1, 4}, "gamma": set()}


@pytest.fixture(scope="module", params=["audit", "compare"])
def report(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("agents")
    files = []
    for agent, passes in PASSES.items():
        rows = [
            {"case_id": f"c{n}", "agent": agent, "passed": n in passes}
            | {"input": f"question {n}", "output": f"{agent} answers {n}"}
            for n in range(6)
        ]
        files.append(write_csv(folder / f"{agent}.csv", rows))
    return build(folder / "report", request.param, *files)


def test_two_agents_are_set_side_by_side_where_they_differ(reader, report):
    reader.open(report, section="agents")
    page = reader.page
    page.get_by_label("Agent", exact=True).select_option("alpha")
    expect(page.locator(".row")).to_have_count(6)
    page.get_by_label("Second agent").select_option("beta")
    expect(page.locator(".row .case b")).to_have_text(["c4", "c2", "c3"])
    page.locator(".row > summary").first.click()
    expect(page.locator(".row[open] .side-title")).to_have_text(["alpha", "beta"])
    expect(page.locator(".row[open] .side")).to_contain_text(["alpha answers 4", "beta answers 4"])
    assert axe_violations(page) == []
    page.get_by_label("Second agent").select_option("gamma")
    expect(page.locator(".row .case small")).to_have_text(["alpha → gamma"] * 4)


def test_a_link_keeps_the_choice(reader, report):
    reader.open(report, section="agents", agent="beta", against="gamma")
    expect(reader.page.locator(".row .case b")).to_have_text(["c0", "c1", "c4"])


def test_of_preferences_it_lists_the_battles_of_the_two(reader, tmp_path):
    pairs = [("a", "b"), ("b", "a"), ("a", "c"), ("b", "c")]
    rows = [
        {"case_id": f"c{n}", "agent_a": first, "agent_b": second, "label": "AB"[n % 2]}
        for n, (first, second) in enumerate(pairs)
    ]
    report = build(tmp_path / "report", "audit", write_csv(tmp_path / "pairs.csv", rows))
    reader.open(report, section="agents", agent="a", against="b")
    expect(reader.page.locator(".row .case b")).to_have_text(["c1", "c0"])
