"""Addresses, and lists too long for one page."""

import re

from playwright.sync_api import expect

from evalarc_report.model.grid import Unit
from evalarc_report.model.naming import address, row_link


def opened(reader):
    return reader.page.locator(".row[open]:has(.detail) .case b")


def test_the_address_restores_filter_search_and_open_target(reader, small):
    reader.open(small).filter("Incomplete").click()
    reader.search("rate limit")
    reader.open_row(1)
    fragment = reader.fragment
    assert fragment == {"filter": "incomplete", "q": "rate limit", "target": "gappy|facts|referee"}
    assert reader.open(small, **fragment).cases == ["both", "gappy"]
    expect(opened(reader)).to_have_text("gappy")


def test_closing_a_row_takes_it_out_of_the_address(reader, small):
    reader.open(small, target="gappy")
    opened(reader).click()
    expect(reader.page).not_to_have_url(re.compile("target"))


def test_a_link_from_the_summary_opens_an_id_with_separators(reader, awkward):
    case = f"a|b\\{'😀' * 30}3"
    unit = Unit(case, "evaluator_" * 12, None, None)
    reader.page.goto(address(row_link("stability", unit, "judge" * 20), awkward.as_uri()))
    expect(opened(reader)).to_have_text(case)


def test_a_link_widens_a_filter_that_hides_its_row(reader, small):
    reader.open(small, filter="disagreement", target="steady|tone|referee")
    expect(opened(reader)).to_have_text("steady")
    expect(reader.filter("All")).to_have_attribute("aria-pressed", "true")


def test_a_link_to_no_row_says_so_and_nonsense_is_ignored(reader, small):
    reader.open(small, target="gone|tone|x", section="x", filter="x", sort="x", page="-4")
    notice = reader.page.get_by_text("The link names a target")
    expect(notice).to_be_visible()
    assert len(reader.cases) == 6
    reader.filter("Incomplete").click()
    expect(notice).to_be_hidden()


def test_back_returns_to_the_last_section_as_it_was(reader, demos):
    reader.open(demos["support"], section="stability").filter("Incomplete").click()
    cases = reader.cases
    reader.page.get_by_role("link", name="Calibration", exact=True).click()
    expect(reader.filter("Disagreements")).to_be_visible()
    reader.page.go_back()
    expect(reader.filter("Incomplete")).to_have_attribute("aria-pressed", "true")
    assert reader.cases == cases


def test_a_link_to_a_later_page_shows_the_row_and_stays_there(reader, large):
    reader.open(large, target="case-09001")
    expect(opened(reader)).to_be_in_viewport()
    cases = reader.cases
    reader.button("Rule on cases").click()
    reader.press("Escape")
    expect(reader.dialog).to_be_hidden()
    assert reader.cases == cases
    assert reader.fragment["page"] == "181"


def test_a_link_is_followed_while_its_search_fills_the_pages_before_it(reader, large):
    reader.open(large, q="thought", target="case-09001")
    expect(opened(reader)).to_have_text("case-09001")
    expect(opened(reader)).to_be_in_viewport()


def test_ten_thousand_targets_are_paged_in_a_bounded_dom(reader, large):
    reader.open(large)
    expect(reader.status).to_have_text(
        "Showing 10,000 of 10,000 targets, rows 1 to 50 on this page"
    )
    elements = reader.page.locator("*").count()
    assert elements < 3000
    reader.filter("Gate disagreement").click()
    seen = reader.cases
    for _ in range(4):
        reader.button("Next").click()
        seen += reader.cases
    assert seen == [f"case-{n:05}" for n in range(0, 10_000, 40)]
    expect(reader.button("Next")).to_be_disabled()
    expect(reader.rows.first.locator("> summary")).to_be_focused()
    assert reader.page.locator("*").count() <= elements


def test_j_and_k_cross_pages(reader, large):
    reader.open(large, page=2).press("j", "k")
    expect(reader.status).to_contain_text("rows 1 to 50")
    expect(reader.rows.last.locator("> summary")).to_be_focused()
    reader.press("j")
    expect(reader.status).to_contain_text("rows 51 to 100")
    expect(reader.rows.first.locator("> summary")).to_be_focused()


def test_search_reaches_the_last_row(reader, large):
    assert reader.open(large).search("needle") == ["case-09999"]


def test_the_script_and_index_come_before_the_bulk(large):
    html = large.read_text("utf-8")
    assert html.index('id="index"') < html.rindex("<script>") < html.index('" data-chunk="')


def test_the_budget_drops_text_but_no_row_and_says_how_much(reader, stability, large_rows):
    path = stability(large_rows, "--max-page-mb", "1", "--no-embed-inputs")
    assert path.stat().st_size <= 1e6
    note = reader.open(path).page.locator("#notices").inner_text()
    kept = 10_000 - int(re.search(r"the last ([\d,]+) of 10,000 rows", note)[1].replace(",", ""))
    assert "inputs/" in note
    assert reader.counts == {
        "All": 10_000, "Gate disagreement": 250, "Incomplete": 0, "Same gate": 9750,
    }  # fmt: skip
    reader.search("thought")
    assert reader.counts["All"] == kept >= 250
    expect(reader.status).to_contain_text(f"The text of {10_000 - kept:,} rows was left out")
    reader.open(path, target="case-09999")
    expect(reader.rows.first.locator(".excerpts.dropped")).to_be_visible()
    expect(reader.page.locator(".caveat")).to_contain_text("left out to fit the page budget")
    expect(reader.page.locator(".who .value")).to_have_text(["0.9", "0.9"])


def test_a_budget_below_the_rows_alone_is_admitted(reader, stability, large_rows):
    reader.open(stability(large_rows[:600], "--max-page-mb", "0.01"))
    expect(reader.page.locator("#notices")).to_contain_text("larger than 0.01 MB")
    assert reader.counts["All"] == 300
