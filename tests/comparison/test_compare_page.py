import pytest
from comparison_support import rows_of, run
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
