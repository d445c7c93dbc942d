import pytest
from browser.driving import Reader
from browser.ruling_support import Annotator
from playwright.sync_api import expect
from sections.comparison.comparison_support import rows_of, rulings_of, run
from support import axe_violations, cli


def opened(page, folder):
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto((folder / "report" / "index.html").as_uri())
    page.wait_for_selector("[data-ready]", state="attached")
    return errors


@pytest.mark.parametrize("width", [1280, 390])
def test_the_demo_answers_on_the_first_screen(page, tmp_path, width):
    cli("demo", "compare", "-o", "report", cwd=tmp_path)
    page.set_viewport_size({"width": width, "height": 800})
    errors = opened(page, tmp_path)
    for words in ("v2 is worse on accuracy", "sees no clear change", "Your labels alone"):
        box = page.get_by_text(words).first.bounding_box()
        assert box["y"] + box["height"] < 800
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert (errors, axe_violations(page)) == ([], [])


def test_each_state_is_a_filter_whose_rows_open(page, tmp_path):
    before, after = ["RR", "PP", "PR", "PP", "PP", "--"], ["PP", "RR", "PP", "PP", "--", "PP"]
    run(tmp_path, before, rows_of(after, "new", explanation="<b>why</b>"))
    errors = opened(page, tmp_path)
    rows = page.locator("#comparison details.row:visible")
    assert "q1" in rows.first.inner_text()
    for case, state in enumerate(("Fixed", "Broken", "Unsteady", "Unchanged", "Removed", "Added")):
        page.get_by_role("button", name=f"{state} 1").click()
        row = rows.filter(has_text=f"q{case}")
        row.locator("summary").first.click()
        assert rows.count() == 1
        for side, absent in (("old", "Added"), ("new", "Removed")):
            if state != absent:
                row.get_by_text(f"{side} answer {case}").last.wait_for()
    assert errors == []


def test_an_opened_row_has_the_output_of_each_rerun(page, tmp_path):
    after = [row | {"output": f"attempt-{row['run_id']}"} for row in rows_of(["PR"], "")]
    run(tmp_path, ["PP"], after)
    opened(page, tmp_path)
    row = page.locator("#comparison details.row")
    row.locator("summary").first.click()
    assert all(f"attempt-{run_id}" in row.text_content() for run_id in (1, 2))


def test_the_cases_that_were_ruled_broken_come_first_with_their_rulings(page, tmp_path):
    labels = rulings_of("---P", "---R", note="made up a refund")
    run(tmp_path, ["RR", "PP", "PP", "PP"], ["PP", "PR", "PP", "PP"], labels=labels)
    errors = opened(page, tmp_path)
    rows = page.locator("#comparison details.row:visible")
    assert rows.locator(".case b").all_inner_texts() == ["q3", "q1", "q0", "q2"]
    page.get_by_role("link", name="1 broken").click()
    expect(rows).to_have_count(1)
    rows.locator("summary").first.click()
    for words in ("Labelled broken (judge: unchanged)", "After · Ruling by owner: reject"):
        expect(rows).to_contain_text(words)
    assert errors == []


def test_a_row_shows_the_rerun_that_failed_and_the_dialog_asks_about_the_first(page, tmp_path):
    after = [
        row | {"output": f"attempt-{row['run_id']}", "explanation": f"reason-{row['run_id']}"}
        for row in rows_of(["PRR"], "")
    ]
    run(tmp_path, ["PPP"], after)
    opened(page, tmp_path)
    excerpts = page.locator("#comparison details.row .excerpts")
    expect(excerpts).to_contain_text("attempt-2")
    expect(excerpts).to_contain_text("reason-2")
    owner = Annotator(Reader(page)).open(tmp_path / "report" / "index.html").start()
    expect(owner.part("judged")).to_contain_text("attempt-1")


def test_the_dialog_names_the_sides_when_the_page_has_no_outputs(page, tmp_path):
    run(tmp_path, "P" * 6, "R" * 6, "--omit-text", "--names", "v1,v2")
    owner = Annotator(Reader(page)).open(tmp_path / "report" / "index.html").start()
    for _ in range(6):
        expect(owner.part("choices").locator("b")).to_have_text(["Output (v1)", "Output (v2)"])
        owner.part("choices").get_by_role("button", name="Pass").first.click()
        expect(owner.part("choices").get_by_role("button", pressed=True)).to_have_count(1)
        owner.keys("r")
    assert owner.saved("side", "label") == [("before", "pass"), ("after", "reject")] * 6


def test_the_dialog_draws_changed_outputs_and_has_a_queue_for_ties(page, tmp_path):
    after = rows_of("P" * 30, "old")
    for row in after[:4]:
        row["output"] += " revised"
    labels = rulings_of("P", "P", annotator="a") + rulings_of("P", "R", annotator="b")
    run(tmp_path, "P" * 30, after, labels=labels)
    owner = Annotator(Reader(page)).open(tmp_path / "report" / "index.html")
    expect(owner.part("left-random")).to_have_text("3 left")
    expect(owner.part("left-disputed")).to_have_text("1 left")
