"""Panels, calibration, failure classes and baselines."""

import json

from browser.driving import build, judgments
from playwright.sync_api import expect
from sections.section_support import confusion, together
from support import SUPPORT, write_csv


def test_a_panels_outcomes_are_filters_and_a_claim_shows_its_counterexample(reader, demos):
    reader.open(demos["panel"])
    assert reader.counts == {"All": 8, "Upheld": 4, "Not upheld": 2, "Undecided": 1, "Vetoed": 1}
    reader.filter("Vetoed").click()
    assert reader.cases == ["leap-century"]
    row = reader.open_row()
    expect(row.locator(".judged .caption")).to_contain_text(
        ["Claim", "Lines", "Address", "Finder", "run 1: failed", "run 2: failed"]
    )
    expect(row.locator(".who small")).to_have_text(["scripted, 1"] * 4)


def test_every_cell_of_a_calibration_table_filters_to_its_count(reader, demos):
    page = reader.open(demos["support"], section="calibration", q="left over").page
    page.get_by_text("support-judge@v2: counts").click()
    judge = json.loads(demos["support"].with_name("calibration.json").read_bytes())["judges"][
        "support-judge@v2"
    ]
    cards = page.locator("details.fold[open] .card")
    for card, score in (
        (cards.filter(has=page.get_by_role("heading", name="pooled")), judge),
        (cards.filter(has=page.get_by_role("heading", name="tone")), judge["by_evaluator"]["tone"]),
    ):
        for cell in filter(score.get, ("tp", "fp", "fn", "tn")):
            link = card.locator(f'.confusion a[href*="filter={cell}"]')
            expect(link).to_have_text(str(score[cell]))
            link.click()
            expect(reader.status).to_contain_text(f"Showing {score[cell]} of")
            expect(reader.rows.first).to_be_in_viewport()
            assert len(set(reader.rows.locator(".state").all_text_contents())) == 1


def test_a_judge_change_shows_what_it_fixed_and_no_tier_above_its_decision(reader, tmp_path):
    labels = ("--labels", SUPPORT / "rulings.csv")
    build(tmp_path / "old", "calibrate", SUPPORT / "judge-v1.csv", *labels)
    new = (SUPPORT / "judge-v2.csv", *labels, "--baseline", tmp_path / "old")
    page = reader.open(build(tmp_path / "new", "calibrate", *new)).page
    counts = reader.counts
    expect(page.locator("#calibration .lede")).to_contain_text(
        f"{counts['Fixed']} fixed and {counts['Broken']} broken"
    )
    expect(page.locator(".estimates .whole .tier")).to_have_text("Probably ships")
    expect(page.locator(".card", has_text="pooled").first).not_to_contain_text("unsupervised")


def test_a_disagreement_shows_the_reasoning_beside_the_owners_note(reader, tmp_path):
    table = write_csv(tmp_path / "judgments.csv", judgments("a", "P") + judgments("b", "P"))
    rulings = [
        {"case_id": "a", "label": "pass"},
        {"case_id": "b", "label": "reject", "note": "It *invents* a policy."},
    ]
    labels = write_csv(tmp_path / "rulings.csv", rulings)
    reader.open(build(tmp_path / "report", "calibrate", table, "--labels", labels))
    assert reader.cases == ["b"]
    row = reader.open_row()
    expect(row.locator(".text")).to_have_text(["Answer to b", "It invents a policy.", "Thought 1."])
    expect(row.locator(".who small")).to_have_text("model and version not recorded")


def test_changes_since_a_baseline_are_filters(reader, stability):
    def rows(**votes):
        return [row for case, own in votes.items() for row in judgments(case, own)]

    old = stability(rows(worse="PP", better="PR", same="PR", gone="PP"))
    reader.open(
        stability(rows(worse="PR", better="RR", same="PR", new="PP"), "--baseline", old.parent)
    )
    changes = {"Newly flipping": "worse", "Settled": "better", "Added": "new", "Removed": "gone"}
    for label, case in changes.items():
        reader.filter(label).click()
        assert reader.cases == [case]


def test_warnings_follow_the_reader_to_every_section(reader, stability):
    rows = [r for judge in "ab" for r in judgments("x", "PR", judge=judge, output=None)]
    for section in reader.open(stability(rows)).sections():
        expect(reader.page.get_by_text("outputs_not_recorded"), section).to_be_visible()


def test_failure_classes_name_the_next_fix_and_fold_long_lists(reader, tmp_path):
    rows = [{"decision_id": n, "failure_class": "race" if n < 3 else ""} for n in range(40)]
    table = write_csv(tmp_path / "decisions.csv", rows)
    page = reader.open(build(tmp_path / "report", "failures", table, "--classes", "drift")).page
    expect(page.locator(".classes th")).to_have_text(
        ["race Fix next", "drift", "no_failure_recorded"]
    )
    expect(page.locator(".classes .number")).to_have_text(["3", "0", "37"])
    expect(page.get_by_text("38, 39")).to_be_hidden()
    page.get_by_text("and 31 more").click()
    expect(page.get_by_text("38, 39")).to_be_visible()
    assert "rows" in json.loads(reader.save("Save data as JSON"))


def test_missing_judgments_hold_back_an_evaluators_badge_and_the_list_opens_whole(reader, tmp_path):
    rows, labels = together(
        confusion(15, 0, 0, 15, evaluator="whole"), confusion(15, 0, 0, 15, 9, 9, evaluator="gaps")
    )
    table, ruled = write_csv(tmp_path / "a.csv", rows), write_csv(tmp_path / "b.csv", labels)
    page = reader.open(build(tmp_path / "report", "calibrate", table, "--labels", ruled)).page
    for badges in (".estimates .part .tier", ".card .tier"):
        expect(page.locator(badges)).to_contain_text(
            ["Undetermined", "unsupervised"], ignore_case=True
        )
    assert (reader.counts["Disagreements"], len(reader.cases)) == (0, 50)
