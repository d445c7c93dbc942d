"""A case is where its link says, and shows all that is known about it."""

import json

from browser.driving import build, judgments
from playwright.sync_api import expect
from support import write_csv

PHONE = {"width": 340, "height": 640}
CUT_OFF = """() => [...document.querySelectorAll("section:not([hidden]) :is(code, .tier)")]
    .filter((each) => each.checkVisibility() && !each.closest(".list"))
    .filter((each) => each.getBoundingClientRect().right
        > (each.closest(".scroll")?.getBoundingClientRect().right ?? innerWidth)
        || (each.clientHeight && each.scrollHeight > each.clientHeight + 1))
    .map((each) => each.textContent)"""


def test_on_a_phone_a_link_lands_on_its_row(newcomer, stability):
    rows = [row for n in range(50) for row in judgments(f"c{n:02}", "PR", input="Why so? " * 30)]
    newcomer.page.set_viewport_size(PHONE)
    newcomer.open(stability(rows), target="c40")
    expect(newcomer.page.locator(".rows")).to_have_attribute("aria-busy", "false")
    expect(newcomer.page.locator(".row[open] > summary")).to_be_in_viewport()


def test_a_long_conversation_shows_its_last_turn_or_the_search_hit(reader, stability):
    turns = [{"from": "human", "value": f"Turn {n}."} for n in range(80)]
    reader.open(stability(judgments("chat", "PR", input=json.dumps(turns))))
    transcript = reader.open_row().locator(".transcript")
    transcript.scroll_into_view_if_needed()
    expect(transcript.get_by_text("Turn 79.")).to_be_in_viewport()
    reader.search('"Turn 30."')
    transcript.scroll_into_view_if_needed()
    expect(transcript.locator("mark")).to_be_in_viewport()


def test_back_returns_the_focus_to_the_link_that_was_followed(reader, demos):
    link = reader.open(demos["support"]).page.locator("#overview a[href*='section=']").first
    link.focus()
    reader.press("Enter")
    expect(reader.page.locator("#overview")).to_be_hidden()
    reader.page.go_back()
    expect(link).to_be_focused()


def test_a_row_under_slices_has_its_ruling_and_its_slice(reader, tmp_path):
    rows = [row for n in range(24) for row in judgments(f"c{n}", "P", team=f"team-{n % 2}")]
    ruled = [{"case_id": f"c{n}", "label": "reject", "note": "Too curt."} for n in range(24)]
    table, labels = write_csv(tmp_path / "j.csv", rows), write_csv(tmp_path / "r.csv", ruled)
    page = build(tmp_path / "report", "audit", table, "--labels", labels, "--by", "team")
    row = reader.open(page, section="slices").open_row()
    for words in ("team: team-0", "Ruling by owner: reject", "Too curt."):
        expect(row).to_contain_text(words)
    first = reader.save_csv("Save rows as CSV")[0]
    assert (first["by.team"], "reject\nToo curt." in first["notes"]) == ("team-0", True)


def test_on_a_narrow_screen_no_command_or_decision_is_cut_off(newcomer, tmp_path):
    names = ("a-judge-with-a-long-name-2031-05-13", "another-judge-with-a-long-name")
    rows = [
        row
        for n in range(60)
        for j in names
        for row in judgments(
            f"c{n}", "PR"[n % 2], judge=j, evaluator=f"a-long-criterion-{n % 4 // 2}"
        )
    ]
    ruled = [{"case_id": f"c{n}", "label": ("pass", "reject")[n % 2]} for n in range(60)]
    table = write_csv(tmp_path / "the-judgments-of-the-support-agent-in-may.csv", rows)
    labels = write_csv(tmp_path / "r.csv", ruled)
    page = build(tmp_path / "report", "audit", table, "--labels", labels)
    for width in (PHONE["width"], 600, 768):
        newcomer.page.set_viewport_size({**PHONE, "width": width})
        for _ in newcomer.open(page).sections():
            assert (width, newcomer.page.evaluate(CUT_OFF)) == (width, [])
