"""The open row, the scroll and the filters outlast sorting, tabs, Back and printing."""

import re

import pytest
from browser.driving import judgments
from playwright.sync_api import expect


def opened(reader):
    return reader.page.locator("section:not([hidden]) .row[open]:has(.detail) .case b")


def tab(reader, name):
    link = reader.page.get_by_role("navigation").get_by_role("link", name=name)
    link.click()
    expect(link).to_have_attribute("aria-current", "page")


def test_an_open_row_stays_in_the_address_until_a_filter_hides_it(reader, small):
    reader.open(small).open_row(2)
    reader.filter("Incomplete").click()
    reader.page.get_by_label("Sort").select_option("By case")
    reader.search("rate limit")
    assert reader.fragment["target"] == "gappy|facts|referee"
    expect(opened(reader.reload())).to_have_text("gappy")
    reader.filter("Gate disagreement").click()
    assert "target" not in reader.fragment


def test_a_sort_turns_to_the_open_rows_page(reader, large):
    reader.open(large).open_row(10)
    reader.page.get_by_label("Sort").select_option("By case")
    expect(opened(reader)).to_have_text("case-00400")
    assert reader.fragment["page"] == "9"


def test_closing_one_of_two_rows_leaves_the_other_in_the_address(reader, small):
    reader.open(small).open_row(0)
    reader.open_row(1).locator("> summary").click()
    expect(reader.page).to_have_url(re.compile("target=both"))


def test_copy_link_gives_the_rows_address(newcomer, small):
    newcomer.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    newcomer.open(small, filter="incomplete").open_row(1)
    newcomer.button("Copy link").click()
    expect(newcomer.button("Copied")).to_be_visible()
    link = newcomer.page.evaluate("navigator.clipboard.readText()")
    newcomer.page.goto("about:blank")
    newcomer.page.goto(link)
    expect(opened(newcomer)).to_have_text("gappy")


def test_without_a_clipboard_the_link_is_shown_and_selected(newcomer, small):
    newcomer.page.add_init_script("delete Navigator.prototype.clipboard")
    newcomer.open(small).open_row()
    newcomer.button("Copy link").click()
    selected = newcomer.page.evaluate("getSelection().toString()")
    assert selected == f"{small.as_uri()}#section=stability&target=both%7Cfacts%7Creferee"


@pytest.mark.parametrize(
    ("narrowing", "left"),
    [
        ({"q": "zebra"}, {}),
        ({"evaluator": "facts", "q": "answer"}, {"q": "answer"}),
        ({"judge": "retired", "filter": "incomplete", "evaluator": "tone"}, {"evaluator": "tone"}),
    ],
)
def test_a_link_lifts_only_what_would_hide_its_row(reader, small, narrowing, left):
    target = {"target": "steady|tone|referee"}
    expect(opened(reader.open(small, **narrowing, **target))).to_have_text("steady")
    assert reader.fragment == {**left, **target}


@pytest.mark.parametrize("way", ["tab", "back", "reload"])
def test_the_reader_returns_to_the_same_place(reader, demos, way):
    page = reader.open(demos["support"], section="stability").page
    reader.filter("Gate disagreement").click()
    reader.open_row(30)
    page.evaluate("scrollBy(0, 130)")
    before = reader.fragment, page.evaluate("scrollY")
    if way == "reload":
        reader.reload()
    else:
        tab(reader, "Calibration")
        assert page.evaluate("scrollY") == 0
        tab(reader, "Stability") if way == "tab" else page.go_back()
    expect(opened(reader)).to_be_in_viewport()
    page.wait_for_timeout(100)
    assert (reader.fragment, page.evaluate("scrollY")) == before


def test_a_link_from_another_section_goes_to_its_rows(reader, demos):
    page = reader.open(demos["support"], section="overview").page
    page.locator('#overview a[href^="#section=calibration&"]').first.click()
    expect(page.locator("#calibration .row").first).to_be_in_viewport()
    judge = reader.fragment["judge"]
    assert set(reader.rows.locator(".judge").all_text_contents()) == {judge}


def test_the_overview_shows_another_sections_list_without_a_second_copy(reader, demos):
    page = reader.open(demos["support"], section="overview").page
    worst = reader.cases
    assert len(worst) == 50
    assert demos["support"].read_text("utf-8").count('data-chunk="calibration" data-first="0"') == 1
    reader.open_row()
    tab(reader, "Calibration")
    assert reader.cases == worst
    expect(page.locator("#overview .row")).to_have_count(0)


def test_print_names_the_chosen_judge_evaluator_and_search(reader, demos):
    choice = {"judge": "support-judge@v2", "evaluator": "tone", "q": "refund"}
    page = reader.open(demos["support"], section="stability", **choice).page
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    named = page.locator("#stability .narrowed")
    expect(named).to_be_visible()
    expect(named).to_have_text("Search: refund · Evaluator: tone · Judge: support-judge@v2")


def test_a_menu_has_every_option(reader, stability):
    rows = [row for n in range(620) for row in judgments("a", "PP", evaluator=f"check-{n}")]
    menu = reader.open(stability(rows)).page.get_by_label("Evaluator", exact=True)
    expect(menu.locator("option")).to_have_count(621)
    expect(menu.locator("option").last).to_have_text("check-619")
    menu.select_option("check-619")
    expect(reader.rows.locator(".evaluator")).to_have_text(["check-619"])
