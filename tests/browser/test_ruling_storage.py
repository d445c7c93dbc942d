"""Rulings outlive a rebuilt page, a moved one, the first release and a browser that refuses."""

import json

import pytest
from browser.driving import build
from browser.ruling_support import Annotator, forty_cases
from playwright.sync_api import expect
from support import ROOT, write_csv

# What the first release's page of `trace-stability judgments.csv --pass-at-least 0.5` stored under.
FIRST_RELEASE_TABLE = (
    b"case_id,run_id,score,output\na,1,0.9,Yes\na,2,0.1,Yes\nb,1,0.9,No\nb,2,0.9,No\n"
)
FIRST_RELEASE_KEY = "evalarc-report:rulings:1:573230a89c51523b5b498f81"


@pytest.fixture
def owner(reader):
    return Annotator(reader)


@pytest.fixture(scope="module")
def report(stability):
    return stability(forty_cases())


def test_progress_outlives_another_title_and_is_kept_from_other_cases(owner, stability, small):
    owner.open(stability(forty_cases(), "--title", "Monday")).start().keys("p", "r")
    following = owner.case
    expect(owner.open(small).part("progress")).to_contain_text("0 ruled")
    owner.open(stability(forty_cases(), "--title", "Tuesday", "--max-flip-chance", "1"))
    expect(owner.part("progress")).to_contain_text("2 ruled")
    assert owner.case == following


def test_rulings_on_the_same_outputs_from_another_page_are_offered_not_taken(owner, stability):
    changed = owner.open(stability(forty_cases(), "--title", "Monday")).start().case
    owner.keys("p")
    kept = owner.case
    owner.keys("r")
    rows = [{**r, "output": "New."} if r["case_id"] == changed else r for r in forty_cases()]
    owner.open(stability(rows))
    expect(owner.part("found")).to_contain_text("1 ruling on the same outputs")
    expect(owner.part("found")).to_contain_text("Monday")
    expect(owner.part("progress")).to_contain_text("0 ruled")
    owner.button("Use them here").click()
    expect(owner.part("found")).to_be_empty()
    assert owner.saved("case_id", "label") == [(kept, "reject")]


@pytest.mark.parametrize("other", [("--scale", "ordinal"), ("--omit-text",)])
def test_a_page_that_asks_in_another_way_offers_rulings_on_the_same_file(owner, stability, other):
    rows = [{"case_id": f"c{n}", "run_id": run, "score": n} for n in range(1, 6) for run in (1, 2)]
    owner.open(stability(rows, "--pass-at-least", "3")).start().keys("p", "r")
    owner.open(stability(rows, "--pass-at-least", "3", *other))
    expect(owner.part("found")).to_contain_text("2 rulings")
    expect(owner.part("progress")).to_contain_text("0 ruled")
    owner.button("Use them here").click()
    expect(owner.part("progress")).to_contain_text("2 ruled")


def test_what_the_second_release_stored_is_taken_over(owner, tmp_path):
    folder = ROOT / "tests" / "fixtures" / "formats" / "v2" / "stability"
    owner.open(folder / "index.html").button("Start random sample").click()
    for ruled in (1, 2):
        owner.reader.press("r", "Enter")
        expect(owner.part("progress")).to_contain_text(f"{ruled} ruled")
    before = owner.saved()
    owner.reader.press("p", "Enter")
    expect(owner.part("unsaved")).to_have_text("1 not saved")
    inputs = sorted((folder / "inputs").glob("*.json"))
    owner.open(build(tmp_path / "now", "trace-stability", *inputs))
    expect(owner.part("unsaved")).to_have_text("1 not saved")
    *same, last = owner.saved()
    assert (same, last["label"]) == (before, "pass")


def test_what_the_first_release_stored_is_taken_over(owner, tmp_path):
    (tmp_path / "judgments.csv").write_bytes(FIRST_RELEASE_TABLE)
    command = ("trace-stability", tmp_path / "judgments.csv", "--pass-at-least", "0.5")
    page = build(tmp_path / "same", *command)
    made = {"note": "why", "failureClass": "", "annotator": "", "queue": "random", "digest": None}
    log = [
        {"unit": ["a", "default", None, None], "verdict": "reject", **made},
        {"unit": ["b", "default", None, None], "verdict": "skip", **made},
    ]
    stored = json.dumps({"queue": "random", "seed": "1", "annotator": "", "log": log})
    store = "([key, text]) => { localStorage.clear(); localStorage.setItem(key, text) }"
    owner.reader.open(page).page.evaluate(store, [FIRST_RELEASE_KEY, stored])
    assert owner.open(page).saved("case_id", "label", "note") == [("a", "reject", "why")]
    owner.page.evaluate(store, [FIRST_RELEASE_KEY, stored])
    owner.open(build(tmp_path / "retitled", *command, "--title", "Another"))
    expect(owner.part("found")).to_contain_text("1 ruling on the same ids")


def test_a_saved_file_loads_back_as_it_was(owner, report, tmp_path):
    owner.open(report).start(name="=Ana")
    owner.note.fill('-1; "é", twice')
    owner.reader.press("Enter")
    owner.keys("r", "p")
    following, (_, content) = owner.case, owner.download()
    (tmp_path / "rulings.csv").write_bytes(content)
    owner.page.evaluate("localStorage.clear()")
    assert owner.open(report).load(tmp_path / "rulings.csv") == "Loaded 2 rulings from rulings.csv."
    expect(owner.part("unsaved")).to_be_hidden()
    assert owner.start(name="=Ana").case == following
    assert owner.download()[1] == content


def test_loading_says_what_it_leaves_out_and_replaces_nothing(owner, report, tmp_path):
    mine = owner.open(report).start().case
    owner.keys("p")
    others = [f"c{n}" for n in range(4) if f"c{n}" != mine]
    rows = [
        {"case_id": mine, "label": "reject"},
        {"case_id": others[0], "label": "FAIL"},
        {"case_id": others[1], "label": "pass", "output_sha256": "0" * 64},
        {"case_id": others[2], "label": "maybe"},
        {"case_id": "elsewhere", "label": "pass"},
    ]
    owner.button("Change queue").click()
    message = owner.load(write_csv(tmp_path / "typed.csv", rows))
    for words in ("of this page: 1 (elsewhere)", f"changed: 1 ({others[1]})", f"kept: 1 ({mine})"):
        assert words in message
    assert sorted(owner.saved("case_id", "label")) == sorted(
        [(mine, "pass"), (others[0], "reject")]
    )
    assert "no label column" in owner.load(write_csv(tmp_path / "other.csv", [{"case_id": "c1"}]))


@pytest.mark.parametrize(
    "refusal",
    [
        "Object.defineProperty(window, 'localStorage', {get() { throw new Error('denied') }})",
        "Storage.prototype.setItem = () => { throw new Error('full') }",
    ],
)
def test_without_storage_it_says_so_and_still_saves(newcomer, report, refusal):
    newcomer.page.add_init_script(refusal)
    owner = Annotator(newcomer).open(report).start()
    expect(owner.dialog.get_by_text("storage is unavailable")).to_be_visible()
    owner.keys("p")
    # iOS asks nobody before a reload, so the rulings have to outlive one.
    newcomer.page.remove_listener("dialog", newcomer.refuse_dialog)
    newcomer.page.on("dialog", lambda dialog: dialog.accept())
    owner.reload()
    expect(owner.part("unsaved")).to_have_text("1 not saved")
    assert len(owner.saved()) == 1


def test_in_a_sandbox_the_file_can_be_copied_and_is_unsaved_until_then(page, report, tmp_path):
    outer = tmp_path / "viewer.html"
    outer.write_text('<textarea></textarea><iframe sandbox="allow-scripts" width=1200 height=700>')
    page.goto(outer.as_uri())
    page.locator("iframe").evaluate(
        "(frame, html) => frame.srcdoc = html", report.read_text("utf-8")
    )
    frame = page.frame_locator("iframe")
    for name in ("Rule on cases", "Start random sample", "Reject", "Save rulings.csv"):
        frame.get_by_role("button", name=name, exact=True).click()
    expect(frame.locator("[data-ruling=unsaved]")).to_have_text("1 not saved")
    frame.get_by_role("button", name="Copy rulings").click()
    expect(frame.locator("[data-ruling=unsaved]")).to_be_hidden()
    page.locator("textarea").press("ControlOrMeta+v")
    header, row = page.locator("textarea").input_value().splitlines()
    assert dict(zip(header.split(","), row.split(","), strict=True))["label"] == "reject"
