"""Screens, paper and accessibility."""

import pytest
from browser.driving import judgments
from playwright.sync_api import expect
from support import axe_violations

PHONE = {"width": 390, "height": 844}
A4 = {"width": 718, "height": 1040}


def test_the_first_screen_has_the_finding_counts_filters_and_rows(reader, demos):
    page = reader.open(demos["support"], section="stability").page
    for part in (".finding", ".stats", ".toolbar"):
        expect(page.locator(f"#stability {part}")).to_be_in_viewport(ratio=1)
    expect(reader.rows.nth(3)).to_be_in_viewport(ratio=1)


def test_the_demo_opens_with_the_worst_targets_in_sight(reader, demos):
    expect(reader.open(demos["support"]).rows.first).to_be_in_viewport()


def test_a_phone_never_scrolls_sideways(reader, demos, awkward):
    reader.page.set_viewport_size(PHONE)
    for path in (*demos.values(), awkward):
        for section in reader.open(path).sections():
            reader.open_everything(rows=2)
            assert reader.overflow() == 0, (path, section)


@pytest.mark.parametrize("section", ["calibration", "failures", "probes", "slices"])
def test_a_sections_main_table_fits_a_phone(reader, demos, section):
    reader.page.set_viewport_size(PHONE)
    table = reader.open(demos["support"], section=section).page.locator(f"#{section} > .scroll")
    assert set(table.evaluate_all("all => all.map(t => t.scrollWidth - t.clientWidth)")) == {0}


def test_a_phone_shows_ids_that_differ_only_in_the_middle_whole(reader, stability):
    reader.page.set_viewport_size(PHONE)
    ids = [f"q100-t1-{model}-against-vicuna-13b-v1.2" for model in ("alpaca", "claude")]
    reader.open(stability([row for each in ids for row in judgments(each, "PR")]))
    expect(reader.rows.locator(".case b")).to_have_text(ids)
    cut = "all => all.filter(each => each.scrollWidth > each.clientWidth).length"
    assert reader.rows.locator(".case, .case *").evaluate_all(cut) == 0


def test_an_opened_row_does_not_repeat_its_votes_as_values(reader, demos):
    reader.open(demos["panel"]).open_everything(rows=1)
    expect(reader.rows.first.get_by_role("button", name="Copy link")).to_be_visible()
    expect(reader.rows.first).not_to_contain_text("Observed values")


def test_the_end_of_a_long_id_stays_in_sight(reader, awkward):
    case = reader.open(awkward).rows.filter(has_text="late-dissent").locator(".case")
    right = """cell => {
      const range = new Range();
      range.selectNode(cell.querySelector("b").lastChild);
      return [range.toString(), range.getBoundingClientRect().right <= cell.getBoundingClientRect().right + 1];
    }"""  # noqa: E501
    assert case.evaluate(right) == ["late-dissent", True]


def test_print_has_every_section_within_the_paper(reader, demos, awkward):
    page = reader.page
    page.set_viewport_size(A4)
    page.emulate_media(media="print", color_scheme="dark")
    for path in (awkward, demos["support"]):
        lists = reader.open(path).page.locator("[data-list]").count()
        assert lists >= 1
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        expect(page.locator(".rows:has(.row):visible")).to_have_count(lists)
        expect(page.get_by_role("searchbox")).to_have_count(0)
        expect(page.locator("[data-filter]:visible")).to_have_count(lists)
        expect(page.get_by_role("columnheader", name="SHA-256")).to_be_visible()
        expect(page.locator("body")).to_have_css("color", "rgb(26, 31, 41)")
        assert reader.overflow() == 0
        page.evaluate("dispatchEvent(new Event('afterprint'))")
        expect(page.locator(".rows:has(.row)")).to_have_count(1)


def test_colours_follow_the_system(reader, small):
    body = reader.open(small).page.locator("body")
    expect(body).to_have_css("background-color", "rgb(247, 248, 250)")
    reader.page.emulate_media(color_scheme="dark")
    expect(body).to_have_css("background-color", "rgb(16, 19, 24)")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing_in_any_section(reader, demos, small, scheme):
    reader.page.emulate_media(color_scheme=scheme)
    for path, fragment in (
        (small, {"target": "gone"}),
        (demos["panel"], {}),
        (demos["support"], {"q": "refund-003"}),
        (demos["support"], {"section": "calibration", "q": "refund-003"}),
        (demos["support"], {"section": "failures"}),
    ):
        reader.open(path, **fragment).open_everything()
        assert axe_violations(reader.page) == [], fragment


def test_axe_finds_nothing_on_a_phone(reader, awkward):
    reader.page.set_viewport_size(PHONE)
    reader.open(awkward).open_everything(rows=2)
    assert axe_violations(reader.page) == []


@pytest.mark.parametrize("width", [390, 1280])
def test_the_parts_of_rows_line_up(reader, awkward, width):
    reader.page.set_viewport_size({"width": width, "height": 800})
    reader.open(awkward)
    for part in ("case", "evaluator", "judge", "votes", "scores", "outcome", "tally"):
        cells = reader.rows.locator(f".{part}")
        lefts = cells.evaluate_all("all => all.map(cell => cell.getBoundingClientRect().left)")
        assert len(lefts) == 9
        assert max(lefts) - min(lefts) < 1, part
