"""What the dialog shows and asks for pairs, labels, ratings, conversations and comparisons."""

import json

import pytest
from browser.driving import build, judgments
from browser.ruling_support import KEYS, Annotator
from playwright.sync_api import expect
from support import axe_violations, write_csv


@pytest.fixture
def owner(reader):
    return Annotator(reader)


def page_of(folder, rows, *options):
    table = write_csv(folder / "judgments.csv", rows)
    return build(folder / "first", "trace-stability", table, *options)


def labelled(values, column="label", **texts):
    return [
        {"case_id": f"c{n}", "run_id": run, column: value, **texts}
        for n, value in enumerate(values)
        for run in (1, 2)
    ]


def good_comes_first(owner):
    shown = owner.part("judged").inner_text()
    return shown.index("Good") < shown.index("Poor")


def choices(owner):
    return owner.part("choices").locator("button > span").all_text_contents()


def test_a_pair_is_shown_in_a_drawn_order_that_saving_undoes(owner, tmp_path):
    rows = labelled("A" * 10, output_a="Good.", output_b="Poor.")
    owner.open(page_of(tmp_path, rows)).start()
    assert choices(owner) == ["A", "B", "Tie"]
    assert axe_violations(owner.page) == []
    expect(owner.part("shuffled")).to_be_visible()
    pressed = []
    for _ in range(9):
        shown = owner.part("judged").inner_text()
        assert shown.index("Output A") < shown.index("Output B")
        pressed.append("A" if good_comes_first(owner) else "B")
        owner.note.fill(f"{pressed[-1].lower()} is right")
        owner.reader.press("Enter")
        owner.keys(pressed[-1].lower())
        side = pressed[-1]
        expect(owner.part("last")).to_contain_text(f"you chose {side}.")
    owner.keys("t")
    assert set(pressed) == {"A", "B"}
    assert owner.saved("label") == [("A",)] * 9 + [("tie",)]
    assert set(owner.saved("note")) == {
        ("a is right [Order shown: output_a first, output_b second.]",),
        ("b is right [Order shown: output_b first, output_a second.]",),
        ("",),
    }
    page = owner.rebuild(tmp_path)
    (judge,) = json.loads(page.with_name("calibration.json").read_bytes())["judges"].values()
    assert (judge["table"]["A"]["A"], judge["table"]["tie"]["A"]) == (9, 1)


def test_a_nominal_scale_offers_its_labels(owner, tmp_path):
    rows = labelled(["spam", "refund", "praise"], output="Text.")
    owner.open(page_of(tmp_path, rows, "--scale", "nominal")).start()
    assert choices(owner) == ["praise", "refund", "spam"]
    owner.keys("3")
    owner.button("refund").click()
    expect(owner.part("progress")).to_contain_text("2 ruled")
    assert owner.saved("label") == [("spam",), ("refund",)]
    assert owner.rebuild(tmp_path).with_name("calibration.json").is_file()


@pytest.mark.parametrize(("scores", "top"), [((3, 4, 4), 5), ((3, 6, 6), 7), ((6, 7, 9), 10)])
def test_a_rating_offers_the_digits_that_the_judge_never_gave_too(owner, tmp_path, scores, top):
    rows = labelled(scores, "score", output="Text.")
    owner.open(page_of(tmp_path, rows, "--scale", "ordinal", "--pass-at-least", "4")).start()
    assert choices(owner) == [str(digit) for digit in range(1, top + 1)]
    owner.keys("1", str(top % 10))
    assert owner.saved("label") == [("1",), (str(top),)]
    page = owner.rebuild(tmp_path)
    (judge,) = json.loads(page.with_name("calibration.json").read_bytes())["judges"].values()
    assert judge["n"] == 2


@pytest.mark.parametrize("scores", [(2, 3, 4), (1, 2, 3), (1, 2, 2)])
def test_the_highest_rating_on_offer_is_one_that_the_report_takes(owner, tmp_path, scores):
    rows = labelled(scores, "score", output="Text.")
    owner.open(page_of(tmp_path, rows, "--scale", "ordinal", "--pass-at-least", "2")).start()
    assert "9" not in choices(owner)
    owner.button("Show more ratings").click()
    expect(owner.part("widen")).to_be_hidden()
    owner.button(choices(owner)[-1]).click()
    assert owner.rebuild(tmp_path).with_name("calibration.json").is_file()


def test_ratings_are_not_asked_for_where_nothing_says_which_of_them_pass(owner, tmp_path):
    rows = [row | {"passed": row["score"] > 2} for row in labelled((1, 3, 5), "score")]
    owner.open(page_of(tmp_path, rows, "--scale", "ordinal")).start()
    assert choices(owner) == ["Pass", "Reject"]


@pytest.mark.parametrize(("rule", "top"), [((), 5), (("--pass-at-least", "8"), 10)])
def test_ratings_can_be_given_before_anything_is_judged(owner, tmp_path, rule, top):
    cases = write_csv(tmp_path / "cases.csv", [{"question": "Where?", "answer": "Here."}])
    owner.open(build(tmp_path / "first", "audit", cases, "--scale", "ordinal", *rule)).start()
    assert choices(owner) == [str(digit) for digit in range(1, top + 1)]
    owner.keys("4")
    expect(owner.open(owner.rebuild(tmp_path)).part("left-random")).to_have_text("0 left")


def test_the_reference_context_rubric_and_a_transcript_are_shown(owner, tmp_path):
    turns = [{"role": "user", "content": "Where is it?"}, {"role": "assistant", "content": "Here."}]
    texts = {"reference": "In Oslo.", "context": "It was sent north.", "rubric": "Name the town."}
    owner.open(page_of(tmp_path, judgments("c", "PR", input=json.dumps(turns), **texts))).start()
    shown = owner.part("judged").inner_text()
    assert [text for text in (*texts.values(), "Where is it?", "Here.") if text not in shown] == []
    assert '"role"' not in shown
    assert "Thought" not in shown


def test_a_comparison_asks_for_both_outputs_without_saying_which_is_new(owner, tmp_path):
    sides = []
    for name, output, votes in (("old", "Poor.", "P"), ("new", "Good.", "R")):
        rows = [row for n in range(20) for row in judgments(f"c{n}", votes, output=f"{output} {n}")]
        rows += judgments(f"only-{name}", "P")
        sides.append(write_csv(tmp_path / f"{name}.csv", rows))
    owner.open(build(tmp_path / "first", "compare", *sides)).start()
    expect(owner.part("progress")).to_contain_text("1 of 20")
    assert axe_violations(owner.page) == []
    orders = set()
    for _ in range(20):
        seen = owner.dialog.inner_text().lower()
        assert [word for word in ("before", "after", "old", "new", "said") if word in seen] == []
        first, second = "pr" if good_comes_first(owner) else "rp"
        orders.add(first)
        owner.reader.press(KEYS[first])
        expect(owner.part("choices").get_by_role("button", pressed=True)).to_have_count(1)
        owner.keys(second)
    assert orders == {"p", "r"}
    expected = [("before", "reject", "random"), ("after", "pass", "random")] * 20
    assert owner.saved("side", "label", "queue") == expected
    assert len(set(owner.saved("output_sha256"))) == 40
    page = owner.rebuild(tmp_path)
    (judge,) = json.loads(page.with_name("comparison.json").read_bytes())["judges"].values()
    result = judge["by_evaluator"]["default"]
    assert (result["verdict"], result["corrected"]["verdict"]) == ("worse", "better")
    expect(owner.open(page).part("left-random")).to_have_text("0 left")


@pytest.mark.parametrize(
    ("texts", "key", "label"),
    [
        ({"answer": "Here."}, "r", "reject"),
        ({"output_a": "Good.", "output_b": "Poor."}, "t", "tie"),
    ],
)
def test_cases_can_be_ruled_before_any_is_judged(owner, tmp_path, texts, key, label):
    cases = write_csv(
        tmp_path / "cases.csv", [{"question": f"Where is {n}?", **texts} for n in "xy"]
    )
    owner.open(build(tmp_path / "first", "audit", cases)).start()
    expect(owner.part("judged")).to_contain_text("Where is")
    owner.keys(key)
    expect(owner.part("last")).not_to_contain_text("said")
    assert owner.saved("label", "queue") == [(label, "random")]
    expect(owner.open(owner.rebuild(tmp_path)).part("left-random")).to_have_text("1 left")


def test_scores_with_no_pass_rule_are_shown_as_they_are_and_ruled_as_ratings(owner, tmp_path):
    table = write_csv(tmp_path / "judgments.csv", labelled([2, 4, 5], "score", output="Text."))
    rulings = write_csv(tmp_path / "rulings.csv", [{"case_id": "c0", "label": 1}])
    path = build(tmp_path / "first", "audit", table, "--labels", rulings)
    page = owner.reader.open(path).page
    marks = page.locator(".row .votes i:visible")
    expect(marks).to_have_text(["2", "2", "4", "4", "5", "5"])
    assert page.locator(".votes i.pass, .votes i.reject, .votes i.gap").count() == 0
    page.get_by_role("link", name="Scores", exact=True).click()
    expect(page.locator(".row .state:visible")).to_have_text(["Your label: 1"])
    assert axe_violations(page) == []
    owner.open(path).start()
    assert choices(owner) == ["1", "2", "3", "4", "5"]
