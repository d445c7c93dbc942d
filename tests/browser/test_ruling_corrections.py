"""Second thoughts: an edited or outdated rulings file, a cleared note, a wider scale."""

import json
from contextlib import chdir

import pytest
from browser.driving import build
from browser.ruling_support import Annotator, forty_cases
from playwright.sync_api import expect
from support import cli, write_csv


@pytest.fixture
def owner(reader):
    return Annotator(reader)


@pytest.fixture
def table(tmp_path):
    return write_csv(tmp_path / "judgments.csv", forty_cases())


def rebuilt(table, rows):
    labels = write_csv(table.with_name("rulings.csv"), rows)
    return build(table.with_name("second"), "audit", table, "--labels", labels)


def test_a_report_built_with_an_older_copy_of_the_file_says_so(owner, table):
    case = owner.open(build(table.with_name("first"), "audit", table)).start().case
    owner.keys("p")
    older = owner.saved()
    owner.keys("u", "r")
    assert owner.saved("label") == [("reject",)]
    owner.open(rebuilt(table, older))
    expect(owner.part("astray")).to_contain_text(
        f"differs from 1 ruling saved from this browser ({case} · e)"
    )
    owner.button("Dismiss").click()
    owner.reload()
    expect(owner.part("astray")).to_be_hidden()


def test_a_ruling_removed_from_the_file_does_not_come_back_unannounced(owner, table):
    owner.open(build(table.with_name("first"), "audit", table)).start().keys("p", "r")
    kept, removed = owner.saved()
    owner.open(rebuilt(table, [kept]))
    expect(owner.part("astray")).to_contain_text(
        f"lacks 1 ruling saved from this browser ({removed['case_id']} · e)"
    )
    owner.button("Your rulings").click()
    owner.button(f"Withdraw {removed['case_id']} · e").click()
    expect(owner.part("astray")).to_be_hidden()


def test_a_report_built_with_the_saved_file_has_nothing_to_say(owner, table):
    owner.open(build(table.with_name("first"), "audit", table)).start().keys("p", "r")
    owner.open(rebuilt(table, owner.saved()))
    expect(owner.part("astray")).to_be_hidden()


def test_the_command_leaves_the_default_folder_alone(owner, table):
    other = build(table.with_name("report"), "trace-stability", table)
    before = other.read_bytes()
    owner.open(build(table.with_name("first"), "audit", table)).start().keys("p")
    table.with_name("rulings.csv").write_bytes(owner.download()[1])
    with chdir(table.parent):
        assert cli(*owner.command()).code == 0
    assert other.read_bytes() == before
    assert (table.parent / "ruled-report" / "calibration.json").is_file()


def test_a_cleared_note_and_class_stay_cleared(owner, table):
    case = owner.open(build(table.with_name("first"), "audit", table)).start().case
    for note in ("first thought", "", "second thought", ""):
        owner.note.fill(note)
        owner.failure_class.fill(note and "rude")
        owner.button("Reject").click()
        page = owner.rebuild(table.parent)
        rows = json.loads(owner.reader.open(page).save("Save data as JSON"))["rows"]["calibration"]
        ((label, text),) = [(n["label"], n["text"]) for row in rows for n in row.get("notes", ())]
        assert ("rude" in label, text or "") == (bool(note), note)
        owner.open(page).button("Your rulings").click()
        owner.button(f"Change {case} · e").click()
        expect(owner.note).to_have_value(note)


def test_a_rating_scale_follows_earlier_rulings_and_can_be_widened(owner, tmp_path):
    rows = [{"case_id": f"c{n}", "score": n, "output": f"Text {n}."} for n in range(1, 6)]
    table = write_csv(tmp_path / "judgments.csv", rows)
    labels = write_csv(tmp_path / "labels.csv", [{"case_id": "c5", "label": 6}])
    options = ("--scale", "ordinal", "--pass-at-least", "4", "--labels", labels)
    owner.open(build(tmp_path / "report", "audit", table, *options)).start()
    digits = owner.part("choices").locator("button span")
    expect(digits).to_have_text([str(n) for n in range(1, 8)])
    case = owner.case
    owner.button("Show more ratings").click()
    expect(digits).to_have_text([str(n) for n in range(11)])
    owner.keys("9", "0")
    assert owner.saved("case_id", "label")[0] == (case, "9")
    expect(owner.part("widen")).to_be_hidden()
