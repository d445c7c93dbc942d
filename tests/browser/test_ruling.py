"""Ruling inside the page, and reading the saved file back."""

import json
from collections import Counter

import pytest
from browser.driving import Reader, build, judgments
from playwright.sync_api import expect
from support import write_csv


@pytest.fixture(scope="module")
def rows():
    """Forty cases. The judge passes the even ones in its first run, and flips on every tenth."""
    return [
        row
        for n in range(40)
        for row in judgments(f"c{n}", "RR" if n % 2 else "PP" if n % 10 else "PR", evaluator="e")
    ]


@pytest.fixture(scope="module")
def report(stability, rows):
    return stability(rows)


def start(reader, path, queue="random sample"):
    reader.open(path).button("Rule on cases").click()
    reader.button(f"Start {queue}").click()
    expect(reader.dialog).to_contain_text(" queue, 1 of")


def current(reader):
    return reader.dialog.locator("[data-ruling=name]").text_content().partition(" · ")[0]


def key(reader, letter):
    """Press a key and wait for the queue to move."""
    progress = reader.dialog.locator("[data-ruling=progress]")
    before = progress.text_content()
    reader.press(letter)
    expect(progress).not_to_have_text(before)


def calibrate(reader, tmp_path, rows):
    (tmp_path / "rulings.csv").write_bytes(reader.save("Save rulings.csv"))
    table = write_csv(tmp_path / "judgments.csv", rows)
    return build(tmp_path / "report", "calibrate", table, "--labels", tmp_path / "rulings.csv")


def test_25_rulings_across_a_reload_give_the_expected_table(reader, report, rows, tmp_path):
    start(reader, report)
    expected = Counter()
    for turn in range(25):
        case = current(reader)
        if turn == 12:
            expect(reader.reload().dialog).to_contain_text("12 ruled")
            assert current(reader) == case
        judged, ruled = int(case[1:]) % 2 == 0, int(case[1:]) % 3 > 0
        expected[("t" if judged == ruled else "f") + ("p" if judged else "n")] += 1
        key(reader, "p" if ruled else "r")
    path = calibrate(reader, tmp_path, rows)
    (judge,) = json.loads(path.with_name("calibration.json").read_bytes())["judges"].values()
    assert {cell: judge[cell] for cell in ("tp", "fp", "fn", "tn")} == expected
    assert judge["n"] == 25
    start(reader, path)
    expect(reader.dialog).to_contain_text("1 of 15")


def test_formula_like_ids_and_notes_read_back_exactly(reader, stability, tmp_path):
    names = ["=1+1", "'=quoted", "'plain", "-7", '@a,"b";c', "+é😀", "007"]
    rows = [row for name in names for row in judgments(name, "PR", evaluator="=e")]
    start(reader, stability(rows))
    for _ in names:
        name = current(reader)
        reader.dialog.get_by_label("Note").fill(f"{name} note")
        reader.dialog.get_by_label("Failure class").fill("-class")
        reader.press("Enter")
        key(reader, "r")
    cells = [cell for row in reader.save_csv("Save rulings.csv") for cell in row.values()]
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]
    saved = json.loads(reader.open(calibrate(reader, tmp_path, rows)).save("Save data as JSON"))
    notes = {row["case_id"]: row["notes"] for row in saved["rows"]["calibration"]}
    label = "Ruling by owner: reject (-class)"
    assert notes == {name: [{"label": label, "text": f"{name} note"}] for name in names}


def test_a_ruling_is_set_aside_once_its_output_changes(reader, report, rows, tmp_path):
    start(reader, report)
    case = current(reader)
    key(reader, "p")
    key(reader, "r")
    changed = [{**row, "output": "New."} if row["case_id"] == case else row for row in rows]
    reader.open(calibrate(reader, tmp_path, changed))
    expect(reader.page.locator("#calibration .coverage")).to_contain_text("1 outdated")


def test_verdicts_are_hidden_until_ruled(reader, report):
    start(reader, report, "contested targets")
    case = current(reader)
    seen = reader.page.locator("body").inner_text()
    assert f"Answer to {case}" in seen
    assert [word for word in ("Thought", "0.9", "disagreement", "said") if word in seen] == []
    key(reader, "s")
    expect(reader.dialog).not_to_contain_text("said")
    key(reader, "p")
    expect(reader.dialog).to_contain_text("said pass, reject.")


def test_the_contested_queue_ends_and_skipped_cases_can_be_taken_up_again(reader, report):
    start(reader, report, "contested targets")
    skipped = current(reader)
    for letter in "sppp":
        key(reader, letter)
    expect(reader.dialog).to_contain_text("Nothing is left")
    assert len(reader.save_csv("Save rulings.csv")) == 3
    reader.button("Return to skipped").click()
    expect(reader.dialog).to_contain_text(f"Answer to {skipped}")
    key(reader, "r")
    saved = {(row["case_id"], row["queue"]) for row in reader.save_csv("Save rulings.csv")}
    assert saved == {(f"c{n}", "contested") for n in (0, 10, 20, 30)}


def test_undo_brings_back_the_case_and_its_note(reader, report):
    start(reader, report)
    case, note = current(reader), reader.dialog.get_by_label("Note")
    note.press_sequentially("spur")
    reader.press("Enter")
    key(reader, "p")
    expect(note).to_have_value("")
    key(reader, "u")
    expect(note).to_have_value("spur")
    key(reader, "r")
    saved = reader.save_csv("Save rulings.csv")
    assert [(row["case_id"], row["label"], row["note"]) for row in saved] == [
        (case, "reject", "spur")
    ]


def test_keys_work_after_a_click_outside_and_stop_once_closed(reader, report):
    start(reader, report)
    reader.page.mouse.click(5, 790)
    key(reader, "p")
    reader.press("Escape")
    expect(reader.button("Rule on cases")).to_be_focused()
    reader.press("p", "Enter")
    expect(reader.dialog).to_contain_text("1 ruled")


def test_progress_is_kept_apart_per_report_and_shared_between_tabs(newcomer, report, small):
    start(newcomer, report)
    key(newcomer, "p")
    other = Reader(newcomer.page.context.new_page())
    expect(other.open(small, rule=1).dialog).to_contain_text("0 ruled")
    expect(other.open(report, rule=1).dialog).to_contain_text("1 ruled")
    key(other, "r")
    expect(newcomer.dialog).to_contain_text("2 ruled")
    expect(newcomer.dialog.get_by_text("storage is unavailable")).to_be_hidden()


@pytest.mark.parametrize(
    "refusal",
    [
        "Object.defineProperty(window, 'localStorage', {get() { throw new Error('denied') }})",
        "Storage.prototype.setItem = () => { throw new Error('full') }",
    ],
)
def test_without_storage_it_says_so_and_still_saves(newcomer, report, refusal):
    newcomer.page.add_init_script(refusal)
    start(newcomer, report)
    expect(newcomer.dialog.get_by_text("storage is unavailable")).to_be_visible()
    key(newcomer, "p")
    assert len(newcomer.save_csv("Save rulings.csv")) == 1


def test_without_the_judged_text_it_says_so(reader, stability, rows):
    start(reader, stability(rows, "--omit-text"))
    expect(reader.dialog).to_contain_text("does not hold what was judged")
