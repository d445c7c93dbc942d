"""Ruling inside the page: the queues, and the saved file read back by the command shown."""

import json
from collections import Counter

import pytest
from browser.driving import build, judgments
from browser.ruling_support import Annotator, forty_cases
from playwright.sync_api import expect
from support import ROOT, axe_violations, write_csv


@pytest.fixture
def owner(reader):
    return Annotator(reader)


@pytest.fixture(scope="module")
def report(stability):
    return stability(forty_cases())


def page_of(folder, rows, rulings=(), *options):
    """A report whose inputs lie in the folder, where the dialog's command can find them."""
    table = write_csv(folder / "judgments.csv", rows)
    if not rulings:
        return build(folder / "first", "trace-stability", table, *options)
    labels = write_csv(folder / "rulings.csv", rulings)
    return build(folder / "first", "calibrate", table, "--labels", labels, *options)


def calibration(page):
    return json.loads(page.with_name("calibration.json").read_bytes())


def only_judge(page):
    (judge,) = calibration(page)["judges"].values()
    return judge


def test_two_batches_and_a_reload_give_the_expected_table(owner, tmp_path):
    owner.open(page_of(tmp_path, forty_cases())).start()
    expected, seen = Counter(), []
    for turn in range(30):
        if turn == 12:
            case = owner.case
            owner.reload()
            expect(owner.dialog).to_contain_text("12 ruled")
            assert owner.case == case
        if turn == 25:
            owner.open(owner.rebuild(tmp_path)).start()
            expect(owner.part("progress")).to_have_text(
                "0 ruled, 0 skipped · random queue, 1 of 15"
            )
        seen.append(owner.case)
        judged, ruled = int(owner.case[1:]) % 2 == 0, int(owner.case[1:]) % 3 > 0
        expected[("t" if judged == ruled else "f") + ("p" if judged else "n")] += 1
        owner.keys("p" if ruled else "r")
    assert owner.saved("case_id") == [(case,) for case in seen[25:]]
    judge = only_judge(owner.rebuild(tmp_path))
    assert {cell: judge[cell] for cell in ("tp", "fp", "fn", "tn")} == expected
    assert judge["n"] == len(set(seen)) == 30


def test_formula_like_ids_and_notes_read_back_exactly(owner, tmp_path):
    names = ["=1+1", "'=quoted", "'plain", "-7", '@a,"b";c', "+é😀", "007"]
    rows = [row for name in names for row in judgments(name, "PR", evaluator="=e")]
    owner.open(page_of(tmp_path, rows)).start()
    for _ in names:
        owner.note.fill(f"{owner.case} note")
        owner.failure_class.fill("-class")
        owner.reader.press("Enter")
        owner.keys("r")
    cells = [cell for row in owner.saved() for cell in row.values()]
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]
    saved = json.loads(owner.reader.open(owner.rebuild(tmp_path)).save("Save data as JSON"))
    notes = {row["case_id"]: row["notes"] for row in saved["rows"]["calibration"]}
    label = "Ruling by owner: reject (-class)"
    assert notes == {name: [{"label": label, "text": f"{name} note"}] for name in names}


def test_a_case_whose_output_changed_is_set_aside_and_asked_again(owner, tmp_path):
    rows = forty_cases()
    owner.open(page_of(tmp_path, rows)).start()
    case = owner.case
    owner.keys("p", "r")
    changed = [{**row, "output": "New."} if row["case_id"] == case else row for row in rows]
    write_csv(tmp_path / "judgments.csv", changed)
    page = owner.rebuild(tmp_path)
    assert calibration(page)["rulings"]["outdated"] == 1
    assert owner.open(page).start().case == case


def test_verdicts_are_hidden_until_the_dialog_is_closed(owner, report):
    owner.open(report)
    expect(owner.part("card-contested")).to_contain_text("look better or worse than it is")
    owner.start("Start contested cases")
    seen = owner.page.locator("body").inner_text()
    assert f"Answer to {owner.case}" in seen
    assert [word for word in ("Thought", "0.9", "disagreement", "said") if word in seen] == []
    case = owner.case
    owner.keys("p")
    expect(owner.part("last")).to_have_text(f"{case} · e: you chose pass.")
    expect(owner.page.locator("main")).to_be_hidden()


def test_under_holdout_the_dialog_and_the_report_ask_for_as_many(owner, tmp_path):
    rulings = [{"case_id": f"c{n}", "label": "reject" if n % 2 else "pass"} for n in range(4)]
    options = ("--holdout", "0.5", "--min-labels", "10")
    owner.open(page_of(tmp_path, forty_cases(), rulings, *options)).start()
    while "needs" in owner.part("needed").text_content():
        expect(owner.part("needed")).to_contain_text("more in the test set")
        owner.keys("r" if int(owner.case[1:]) % 2 else "p")
    page = owner.rebuild(tmp_path)
    assert only_judge(page)["n"] == 10
    expect(owner.open(page).part("coverage")).to_contain_text("No more")


def test_new_random_rulings_join_a_declared_test_set(owner, tmp_path):
    splits = {"c1": "test", "c2": "test", "c3": "dev", "c4": ""}
    rulings = [{"case_id": case, "label": "pass", "split": split} for case, split in splits.items()]
    owner.open(page_of(tmp_path, forty_cases(), rulings, "--min-labels", "5"))
    owner.start("Start contested cases").keys("p")
    expect(owner.part("needed")).to_contain_text("needs 3 more from the random sample")
    owner.start().keys(*"ppr")
    expect(owner.part("needed")).not_to_contain_text("needs")
    saved = owner.saved("case_id", "queue", "split")
    assert [split for case, _, split in saved if case in splits and split] == []
    joined = [case for case, _, split in saved if split == "test"]
    assert len(joined) >= 3
    assert only_judge(owner.rebuild(tmp_path))["n"] == 2 + len(joined)


def test_the_contested_queue_ends_and_skipped_cases_can_be_taken_up_again(owner, report):
    skipped = owner.open(report).start("Start contested cases").case
    owner.keys(*"sppp")
    expect(owner.dialog).to_contain_text("Nothing is left")
    assert len(owner.saved()) == 3
    owner.button("Return to skipped").click()
    expect(owner.dialog).to_contain_text(f"Answer to {skipped}")
    owner.keys("r")
    assert set(owner.saved("case_id", "queue")) == {(f"c{n}", "contested") for n in (0, 10, 20, 30)}


def test_the_cases_that_need_a_person_have_a_queue_that_is_no_fair_sample(owner, tmp_path):
    rows = [
        {"case_id": f"c{n}", "passed": n % 2 == 0, "confidence": 0.9 if n < 70 else 0.2}
        for n in range(73)
    ]
    rulings = [
        {"case_id": f"c{n}", "label": "reject" if n % 2 else "pass", "queue": "random"}
        for n in range(65)
    ]
    owner.open(page_of(tmp_path, rows, rulings)).start("Start unsure cases").keys(*"ppr")
    expect(owner.dialog).to_contain_text("Nothing is left")
    assert set(owner.saved("case_id", "queue")) == {(f"c{n}", "contested") for n in (70, 71, 72)}


def test_the_sample_passes_over_ruled_cases_and_stays_whole(owner, tmp_path):
    rows = [row for row in forty_cases() if int(row["case_id"][1:]) < 8]
    earlier = [{"case_id": f"c{n}", "label": "reject", "queue": "contested"} for n in range(5)]
    owner.open(page_of(tmp_path, rows, earlier)).start()
    expect(owner.part("progress")).to_contain_text("1 of 3")
    owner.keys(*"ppp")
    expected = [(f"c{n}", "reject" if n < 5 else "pass", "random") for n in range(8)]
    assert sorted(owner.saved("case_id", "label", "queue")) == expected
    expect(owner.part("repeated")).to_be_visible()
    assert only_judge(owner.rebuild(tmp_path))["n"] == 8


def test_each_evaluator_is_counted_and_can_be_ruled_alone(owner, stability):
    rows = forty_cases() + [{**row, "evaluator": "tone"} for row in forty_cases()]
    owner.open(stability(rows)).start(evaluator="tone").keys(*"ppr")
    expect(owner.part("needed")).to_have_text("3 rulings on tone; a first answer needs 17 more")
    assert owner.saved("evaluator") == [("tone",)] * 3
    owner.button("Change queue").click()
    owner.part("evaluator").select_option("")
    cells = ["0 of 40", "20 more", "3 of 40", "17 more"]
    expect(owner.part("coverage").get_by_role("cell")).to_have_text(cells)


def test_a_tie_is_settled_by_a_final_ruling(owner, tmp_path):
    votes = [("c1", "ana", "pass"), ("c1", "bo", "reject"), ("c2", "ana", "pass")]
    rulings = [{"case_id": case, "annotator": who, "label": label} for case, who, label in votes]
    page = page_of(tmp_path, forty_cases(), rulings)
    assert calibration(page)["rulings"]["ties"] == 1
    assert owner.open(page).start("Settle disputed cases").case == "c1"
    expect(owner.part("standing")).to_be_hidden()
    owner.keys("r")
    expect(owner.dialog).to_contain_text("Nothing is left")
    assert owner.saved("case_id", "label", "queue", "final") == [("c1", "reject", "", "true")]
    page = owner.rebuild(tmp_path)
    assert (calibration(page)["rulings"]["ties"], only_judge(page)["tn"]) == (0, 1)


def test_a_panel_says_what_pass_means_and_keeps_its_vetoes(owner, tmp_path):
    for name in ("judgments.jsonl", "counterexamples.jsonl"):
        (tmp_path / name).write_bytes((ROOT / "demo_data" / "panel" / name).read_bytes())
    runs = ("--counterexamples", tmp_path / "counterexamples.jsonl")
    first = build(tmp_path / "first", "panel", tmp_path / "judgments.jsonl", *runs)
    owner.open(first).start()
    expect(owner.button("Pass")).to_contain_text("the claim is true")
    expect(owner.button("Reject")).to_have_accessible_description("the claim is false")
    owner.keys("p")
    second = owner.rebuild(tmp_path)
    before, after = (page.with_name("panel.json").read_text() for page in (first, second))
    assert before.count('"vetoed"') == after.count('"vetoed"') > 1
    assert calibration(second)["rulings"]["rows"] == 1


def test_rulings_are_listed_marked_unsaved_changed_and_withdrawn(owner, report):
    owner.open(report).start("Start contested cases")
    first = owner.case
    owner.keys("p")
    second = owner.case
    owner.keys("p")
    owner.saved()
    expect(owner.part("unsaved")).to_be_hidden()
    owner.start().button("Your rulings").click()
    owner.button(f"Change {first} · e").click()
    expect(owner.part("standing")).to_contain_text("already ruled on this case: pass")
    owner.button("Reject").click()
    listed = owner.part("rulings").get_by_role("listitem")
    expect(listed).to_contain_text([f"{first} · e: reject Not saved", f"{second} · e: pass Saved"])
    assert axe_violations(owner.page) == []
    for button in (f"Withdraw {second} · e", "Undo withdrawal", f"Withdraw {second} · e"):
        owner.button(button).click()
    expect(listed).to_have_count(1)
    owner.button("Close").click()
    expect(owner.page.get_by_text("2 rulings not saved")).to_be_visible()
    owner.reader.open(report)
    expect(owner.page.get_by_text("2 rulings not saved")).to_be_visible()
    assert owner.open(report).saved("case_id", "label", "queue") == [(first, "reject", "contested")]
    expect(owner.part("unsaved")).to_be_hidden()
    assert axe_violations(owner.page) == []


def test_a_correction_made_in_the_file_is_not_undone_by_the_browser(owner, tmp_path):
    owner.open(page_of(tmp_path, forty_cases())).start().keys("p")
    labels = tmp_path / "rulings.csv"
    labels.write_bytes(owner.download()[1].replace(b",pass,", b",reject,"))
    page = build(tmp_path / "second", "calibrate", tmp_path / "judgments.csv", "--labels", labels)
    case = owner.open(page).start().case
    owner.keys("p")
    assert owner.saved("case_id") == [(case,)]


def test_without_the_judged_text_it_says_so(owner, stability):
    owner.open(stability(forty_cases(), "--omit-text")).start()
    expect(owner.dialog.get_by_text("does not hold what was judged")).to_be_visible()


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 390)])
def test_every_view_is_accessible_and_fits(owner, awkward, scheme, width):
    def check():
        assert axe_violations(owner.page) == []
        assert owner.dialog.evaluate("dialog => dialog.scrollWidth - dialog.clientWidth") == 0

    owner.page.emulate_media(color_scheme=scheme)
    owner.page.set_viewport_size({"width": width, "height": 800})
    owner.open(awkward)
    check()
    owner.start().keys("p")
    expect(owner.button("Pass")).to_be_in_viewport()
    check()
    owner.button("Your rulings").click()
    owner.download()
    owner.dialog.get_by_text("Nothing was downloaded?").click()
    check()


def test_markup_stays_text_in_every_view(owner, tmp_path):
    markup = "</script></template><img src=x onerror=alert(1)>"
    rows = judgments(markup, "PR", evaluator=markup, judge=markup, output=markup)
    rulings = [{"case_id": markup, "label": "pass", "annotator": markup, "failure_class": markup}]
    owner.open(page_of(tmp_path, rows, rulings, "--evaluator", markup))
    expect(owner.part("start").locator("> pre")).to_contain_text(markup)
    expect(owner.start(name=markup + "2").part("judged")).to_contain_text(markup)
    owner.note.fill(markup)
    owner.button("Reject").click()
    owner.button("Your rulings").click()
    expect(owner.part("rulings").locator("[data-shows=note]")).to_have_text(markup)
    expect(owner.page.locator("img")).to_have_count(0)
