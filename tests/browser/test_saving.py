"""Files saved from the page."""

import hashlib
import json

from browser.driving import judgments
from playwright.sync_api import expect
from support import CONTROLS


def test_json_has_the_figures_and_every_row_whatever_the_filter(reader, small):
    saved = json.loads(reader.open(small, filter="same_gate").save("Save data as JSON"))
    assert saved["summary"]["gate_disagreements"] == 2
    rows = saved["rows"]["stability"]
    assert len(rows) == 6
    assert [(each["vote"], each["value"], each["error"]) for each in rows[0]["observations"]] == [
        ("pass", 0.9, None), ("reject", 0.2, None), ("error", None, "rate limit"),
    ]  # fmt: skip
    assert rows[0]["observations"][0]["explanation"] == "The **Zebra** is wrong."


def test_json_has_every_list(reader, demos):
    saved = json.loads(reader.open(demos["support"]).save("Save data as JSON"))
    lengths = {section: len(rows) for section, rows in saved["rows"].items()}
    assert lengths == {"stability": 540, "calibration": 540, "slices": 540, "probes": 360}


def test_csv_has_the_filtered_rows_of_every_page(reader, large):
    rows = reader.open(large, filter="disagreement").save_csv("Save rows as CSV")
    assert [row["case_id"] for row in rows] == [f"case-{n:05}" for n in range(0, 10_000, 40)]
    assert (rows[0]["tally"], rows[0]["votes"]) == ("2 of 2", "run-1: pass | run-2: reject")


def test_csv_waits_for_a_search_to_finish(reader, large):
    search_and_save = """list => {
      const search = list.querySelector("[type=search]");
      search.value = "needle";
      search.dispatchEvent(new Event("input"));
      list.querySelector("[data-action=csv]").click();
    }"""
    with reader.open(large).page.expect_download() as download:
        reader.page.locator("[data-list]").evaluate(search_and_save)
    assert "case-09999" in download.value.path().read_text("utf-8")


def test_no_csv_cell_starts_a_formula(reader, stability):
    names = ["=1+1", "+a", "-b", "@c", '=d,"e"']
    rows = [r for n in names for r in judgments(n, "PP", evaluator="=e", judge="@j", score=-1)]
    saved = reader.open(stability(rows)).save_csv("Save rows as CSV")
    assert {row["case_id"] for row in saved} == {f"'{name}" for name in names}
    assert not [cell for row in saved for cell in row.values() if cell.startswith(tuple("=+-@"))]


def test_the_inputs_come_back_byte_for_byte_beside_their_digests(reader, demos):
    reader.open(demos["controls"]).page.get_by_text("The files behind this report").click()
    footer = reader.page.get_by_role("contentinfo")
    for source in CONTROLS:
        assert reader.save(f"Save {source.name}") == source.read_bytes()
        expect(footer).to_contain_text(hashlib.sha256(source.read_bytes()).hexdigest())
    for fact in ("came from: synthetic", "recording: 8bd84193", "synthetic-control", "control-1"):
        expect(footer).to_contain_text(fact)


def test_csv_has_the_whole_text_in_cells_that_excel_can_hold(reader, stability):
    output = 'Größe, "quoted"\n' + "😀x" * 15_000
    reader.open(stability(judgments("a", "Pe", output=output, reference="=R")))
    assert reader.save("Save rows as CSV").startswith(b"\xef\xbb\xbfcase_id,")
    (row,) = reader.save_csv("Save rows as CSV")
    assert row["output"] + row["output (2)"] == output
    assert max(len(cell.encode("utf-16-le")) // 2 for cell in row.values()) <= 32_767
    assert row["explanations"] == "run-1: Thought 1.\n\nrun-2: Thought 2."
    assert (row["reference"], row["errors"]) == ("'=R", "run-2: rate limit")
    assert "rubric" not in row
