"""Slips of the hand, reloads and second tabs, none of which may make a wrong ruling."""

import pytest
from browser.ruling_support import Annotator, forty_cases
from playwright.sync_api import expect


@pytest.fixture(scope="module")
def report(stability):
    return stability(forty_cases())


@pytest.fixture
def owner(reader, report):
    return Annotator(reader).open(report).start()


@pytest.fixture
def first_tab(newcomer, report):
    return Annotator(newcomer).open(report)


def draft(annotator, note, failure_class=""):
    annotator.note.fill(note)
    annotator.failure_class.fill(failure_class)
    annotator.reader.press("Enter")


def test_a_draft_stays_with_its_case_through_another_queue_and_a_reload(owner):
    owner.keys("s")
    case = owner.case
    draft(owner, "cites nothing", "unsupported")
    other = owner.start("Start contested cases").case
    assert other != case
    owner.keys("p")
    owner.start().reload()
    expect(owner.note).to_have_value("cites nothing")
    owner.keys("r")
    assert owner.saved("case_id", "note", "failure_class") == [
        (other, "", ""),
        (case, "cites nothing", "unsupported"),
    ]


def test_undo_brings_back_each_case_with_its_own_note(owner):
    first = owner.case
    draft(owner, "one")
    owner.keys("p")
    second = owner.case
    draft(owner, "two")
    owner.keys("u")
    expect(owner.note).to_have_value("one")
    owner.keys("r", "p")
    expected = [(first, "reject", "one"), (second, "pass", "two")]
    assert owner.saved("case_id", "label", "note") == expected


def test_undo_returns_to_the_queue_that_the_case_came_from(owner):
    case = owner.start("Start contested cases").case
    owner.keys("p")
    owner.start().keys("u", "r")
    assert owner.saved("case_id", "label", "queue") == [(case, "reject", "contested")]


@pytest.mark.parametrize("gap", [0, 120])
def test_a_double_click_rules_once(owner, gap):
    case = owner.case
    # With a gap, each click counts as a first one, as two taps on a phone do.
    owner.button("Pass").hover()
    expect(owner.button("Pass")).to_be_enabled()
    if gap:
        owner.button("Pass").evaluate(
            """async (button, gap) => {
                button.click();
                await new Promise((done) => setTimeout(done, gap));
                document.querySelector("[data-label=pass]").click();
            }""",
            gap,
        )
    else:
        owner.button("Pass").dblclick()
    expect(owner.part("name")).not_to_have_text(f"{case} · e")
    assert owner.saved("case_id") == [(case,)]


@pytest.mark.parametrize(
    "text",
    [
        "poor answer, sure",
        "Rude",
        "pr",
        "has 2 errors",
        "(1) is wrong",
        "3 of 12 wrong",
        "2 errors",
        "1. rude",
    ],
)
def test_typing_outside_the_field_writes_the_note(owner, text):
    case = owner.case
    owner.page.keyboard.type(text)
    expect(owner.note).to_have_value(text)
    owner.reader.press("Enter")
    owner.keys("r")
    assert owner.saved("case_id", "label", "note") == [(case, "reject", text)]


def test_quick_keys_each_rule_and_a_held_key_rules_once(owner):
    owner.page.mouse.click(5, 790)
    owner.page.keyboard.type("11212")
    for _ in range(3):
        owner.page.keyboard.down("1")
    owner.page.keyboard.up("1")
    expect(owner.part("progress")).to_contain_text("6 ruled")
    labels = ["pass", "pass", "reject", "pass", "reject", "pass"]
    assert owner.saved("label", "note") == [(label, "") for label in labels]


def test_a_note_that_follows_a_digit_offers_to_undo_its_ruling(owner):
    case = owner.case
    owner.page.keyboard.type("2nd line has 1 error")
    expect(owner.part("last")).to_contain_text("that 2 as the start of this note, choose Undo")
    expect(owner.part("progress")).to_contain_text("1 ruled")
    owner.button("Undo").click()
    expect(owner.part("progress")).to_contain_text("0 ruled")
    assert owner.case == case


def test_escape_leaves_the_note_before_it_closes_and_then_keys_stop(owner):
    owner.note.fill("half a thought")
    owner.reader.press("Escape")
    expect(owner.part("item")).to_be_focused()
    expect(owner.page.locator("main")).to_be_hidden()
    owner.reader.press("Escape")
    expect(owner.button("Rule on cases")).to_be_focused()
    expect(owner.page.locator("main")).to_be_visible()
    owner.reader.press("1", "Enter")
    expect(owner.note).to_have_value("half a thought")
    expect(owner.part("progress")).to_contain_text("0 ruled")


def test_no_verdict_is_visible_at_any_moment_of_a_reload(first_tab):
    first_tab.start()
    first_tab.page.add_init_script(
        """window.looks = [];
        new MutationObserver(() => {
            const main = document.querySelector("main");
            if (main) looks.push(getComputedStyle(main).visibility);
        }).observe(document, {childList: true, attributes: true, subtree: true});"""
    )
    first_tab.reload()
    assert set(first_tab.page.evaluate("looks")) == {"hidden"}


def test_a_ruling_in_a_second_tab_leaves_the_case_and_its_note_alone(first_tab, report):
    case = first_tab.start().case
    draft(first_tab, "mine")
    second_tab = first_tab.second_tab(report).start()
    draft(second_tab, "theirs")
    second_tab.keys("p")
    following = second_tab.case
    second_tab.keys("p")
    expect(first_tab.part("progress")).to_contain_text("2 ruled")
    expect(first_tab.part("standing")).to_be_visible()
    expect(first_tab.note).to_have_value("mine")
    first_tab.reload()
    expect(first_tab.note).to_have_value("mine")
    assert first_tab.case == case
    first_tab.keys("r")
    expected = [(following, "pass", ""), (case, "reject", "mine")]
    assert first_tab.saved("case_id", "label", "note") == expected
    assert second_tab.reader.trouble == []


def test_undo_never_takes_back_what_another_tab_did(first_tab, report):
    case = first_tab.start().case
    second_tab = first_tab.second_tab(report).start()
    first_tab.keys("p")
    expect(second_tab.part("standing")).to_be_visible()
    second_tab.keys("r")
    expect(first_tab.part("unsaved")).to_be_visible()
    first_tab.keys("u")
    expect(first_tab.part("last")).to_contain_text("changed in another tab")
    first_tab.keys("s")
    assert first_tab.saved("case_id", "label") == [(case, "reject")]


def test_each_tab_keeps_its_annotator_and_each_annotator_starts_at_the_start(first_tab, report):
    one = first_tab.start(name="Ana").case
    first_tab.keys("p")
    two = first_tab.case
    second_tab = first_tab.second_tab(report)
    expect(second_tab.part("start")).to_be_visible()
    assert second_tab.start(name="Bo").case == one
    expect(second_tab.part("standing")).to_be_hidden()
    second_tab.keys("r")
    expect(first_tab.part("unsaved")).to_have_text("1 not saved, 1 of Bo's not saved")
    first_tab.reload()
    expect(first_tab.part("who")).to_have_text("as Ana")
    first_tab.keys("r")
    expected = [(one, "Ana", "pass"), (two, "Ana", "reject")]
    assert first_tab.saved("case_id", "annotator", "label") == expected
    expect(first_tab.part("unsaved")).to_have_text("1 of Bo's not saved")
    expect(first_tab.part("saved-files")).to_have_text(
        " --labels rulings-bo.csv --labels rulings-ana.csv"
    )
    assert second_tab.saved("case_id", "annotator", "label") == [(one, "Bo", "reject")]
    expect(second_tab.start(name=" ana").part("progress")).to_contain_text("2 ruled")
