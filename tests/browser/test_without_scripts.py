"""The page as it was written: with scripts off, and under Jenkins' policy."""

import mimetypes

import pytest
from browser.driving import JENKINS, build, judgments
from playwright.sync_api import expect

# Every element as its tag, its attributes and its text, less what only the filling needs.
SHAPE = """rows => rows.map(function shape(node) {
  const attributes = [...node.attributes]
    .filter(a => !/^(open|data-(if|text|bind-.*))$/.test(a.name))
    .map(a => `${a.name}=${a.value}`).sort();
  const text = [...node.childNodes].filter(n => n.nodeType === 3).map(n => n.data).join(" ");
  return [node.tagName, attributes, text.replace(/\\s+/g, " ").trim(),
          [...node.children].filter(n => n.tagName !== "BUTTON").map(shape)];
})"""


def test_the_worst_rows_are_there_and_the_rest_are_counted(scriptless, large):
    scriptless.goto(large.as_uri())
    expect(scriptless.get_by_role("heading", level=2)).to_contain_text("250 of 10,000 targets")
    expect(scriptless.locator("[data-target] .state")).to_have_text(["Gate disagreement"] * 200)
    expect(scriptless.get_by_role("status")).to_contain_text("the other 9,800 are left out")
    scriptless.get_by_text("case-00040", exact=True).click()
    expect(scriptless.get_by_text("Answer to case-00040")).to_be_visible()


def test_every_section_shows_and_no_control_is_dead(scriptless, demos):
    scriptless.goto(demos["support"].as_uri())
    expect(scriptless.get_by_role("heading", level=2)).to_have_count(4)
    expect(scriptless.locator(":is(button, input, select):enabled:visible")).to_have_count(0)
    scriptless.get_by_role("link", name="Failures").click()
    expect(scriptless.locator("#failures-finding")).to_be_in_viewport()


def test_a_row_of_many_runs_keeps_its_true_counts_and_its_dissent(scriptless, awkward):
    scriptless.goto(awkward.as_uri())
    row = scriptless.locator("[data-target*=late-dissent]")
    expect(row.locator(".column > .caption")).to_have_text(
        ["Passed (28)", "Rejected (1)", "Not assessed (1)"]
    )
    expect(row.locator(".column.reject")).to_contain_text("Thought 30.")
    expect(row.locator(".caveat")).to_have_text("Not shown without scripts: 18 more judgments.")


@pytest.mark.parametrize(
    ("name", "section"),
    [("controls", "stability"), ("panel", "panel"), ("support", "calibration")],
)
def test_static_and_scripted_rows_are_the_same(scriptless, reader, demos, name, section):
    scriptless.goto(demos[name].as_uri())
    static = scriptless.locator(f"#{section} .row").evaluate_all(SHAPE)[:8]
    assert len(static) >= 5
    reader.open(demos[name], section=section, filter="all").open_everything(rows=8)
    assert reader.rows.evaluate_all(SHAPE)[:8] == static


def test_static_and_scripted_rows_agree_on_awkward_names_and_numbers(scriptless, reader, awkward):
    scriptless.goto(awkward.as_uri())
    static = scriptless.locator("#stability .row > summary").evaluate_all(SHAPE)
    assert len(static) == 9
    assert reader.open(awkward).rows.locator("> summary").evaluate_all(SHAPE) == static


def test_a_browser_that_cannot_unpack_keeps_the_static_rows(newcomer, small):
    newcomer.page.add_init_script("delete window.DecompressionStream")
    newcomer.page.goto(small.as_uri())
    expect(newcomer.open_row()).to_contain_text("Zebra")
    expect(newcomer.page.get_by_role("searchbox")).to_have_count(0)


@pytest.mark.parametrize(("options", "display"), [((), "block"), (("--external-css",), "grid")])
def test_under_jenkins(page, tmp_path, options, display):
    def serve(route):
        path = tmp_path / "report" / route.request.url.rpartition("/")[2]
        kind = mimetypes.guess_type(path)[0]
        route.fulfill(path=path, headers={"content-type": kind, "content-security-policy": JENKINS})

    build(tmp_path / "report", "demo", "controls", *options)
    page.route("**/*", serve)
    page.goto("http://reports.test/index.html")
    expect(page.locator(".stats")).to_have_css("display", display)
    expect(page.locator("[data-fact]")).to_have_text(["3", "1", "1", "2", "1"])
    expect(page.locator(":is(button, input, select, dialog):visible")).to_have_count(0)
    page.get_by_text("gate-flip", exact=True).click()
    expect(page.get_by_text("Inspect the gate-flip condition.")).to_be_visible()


def test_omitted_text_is_declared(scriptless, stability):
    scriptless.goto(stability(judgments("a", "PR"), "--omit-text").as_uri())
    expect(scriptless.get_by_text("TEXT OMITTED")).to_be_visible()
    expect(scriptless.locator(".row .text")).to_have_count(0)
    expect(scriptless.locator(".who .value")).to_have_text(["0.9", "0.2"])
