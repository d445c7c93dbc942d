"""What the dialog shows and asks for pairs, labels, ratings, conversations and comparisons."""

import json

import pytest
from browser.driving import build, judgments
from browser.ruling_support import Annotator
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
    pressed = []
    for _ in range(9):
        shown = owner.part("judged").inner_text()
        assert shown.index("Output A") < shown.index("Output B")
        pressed.append("A" if good_comes_first(owner) else "B")
        owner.keys(pressed[-1].lower())
        side = pressed[-1]
        expect(owner.part("last")).to_contain_text(f"you chose {side}. judge said {side}, {side}.")
    owner.keys("t")
    assert set(pressed) == {"A", "B"}
    assert owner.saved("label") == [("A",)] * 9 + [("tie",)]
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
    owner.keys("1", str(top))
    assert owner.saved("label") == [("1",), (str(top),)]
    page = owner.rebuild(tmp_path)
    (judge,) = json.loads(page.with_name("calibration.json").read_bytes())["judges"].values()
    assert judge["n"] == 2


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
        owner.reader.press(first, "Enter")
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
    expect(page.locator(".row .state:visible")).to_have_text(["Ruled 1"])
    assert axe_violations(page) == []
    owner.open(path).start()
    assert choices(owner) == ["1", "2", "3", "4", "5"]
