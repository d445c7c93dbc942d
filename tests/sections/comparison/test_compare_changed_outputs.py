"""What follows from knowing which outputs changed, and which cases repeat each other."""

import json

import pytest
from sections.comparison.comparison_support import rows_of, rulings_of

import evalarc_report as er


def sides(before, after, changed, **columns):
    """Two sides in which only the first `changed` cases have a new output."""
    new = rows_of(after, "old", **columns)
    for row in new:
        if int(row["case_id"][1:]) < changed:
            row["output"] += " revised"
    return rows_of(before, "old", **columns), new


def change(report):
    return report.result("comparison").changes[0]


def codes(report):
    return [doubt.code for doubt in report.doubts]


BEFORE, AFTER = "RPP" * 30 + "P" * 810, "P" * 900


def test_rulings_on_changed_outputs_are_scaled_by_their_share():
    labels = rulings_of(BEFORE[:30], AFTER[:30])
    report = er.compare(*sides(BEFORE, AFTER, 90), labels=labels)
    assert change(report).ruled.corrected.mean == pytest.approx(30 / 900)
    assert (change(report).verdict, codes(report)) == ("better", [])


def test_rulings_drawn_from_all_cases_still_correct_the_judge():
    drawn = {f"q{case}" for case in range(0, 900, 29)}
    labels = [row for row in rulings_of(BEFORE, AFTER) if row["case_id"] in drawn]
    corrected = change(er.compare(*sides(BEFORE, AFTER, 90), labels=labels)).ruled.corrected
    assert corrected.n == len(drawn)
    assert -0.1 < corrected.interval[0] < 0 < 30 / 900 < corrected.interval[1] < 0.11


@pytest.mark.parametrize(("ruled", "verdict"), [(12, "worse"), (11, "no_clear_change")])
def test_a_few_changed_outputs_correct_the_judge_once_all_are_ruled(ruled, verdict):
    labels = rulings_of("P" * ruled, "R" * ruled)
    found = change(er.compare(*sides("P" * 100, "P" * 100, 12), labels=labels))
    assert (found.verdict, found.ruled.corrected is None) == (verdict, ruled == 11)


def test_a_fall_that_is_ruled_on_unchanged_outputs_is_not_taken_for_zero():
    labels = rulings_of("P" * 30, "R" * 30)
    assert change(er.compare(*sides("P" * 100, "P" * 100, 2), labels=labels)).verdict == "worse"


def test_an_output_with_another_context_is_no_known_zero():
    old, new = sides("PP", "PP", 0, context="retrieved")
    new[0]["context"] = "something else"
    assert [pair.known_zero for pair in change(er.compare(old, new)).pairs] == [False, True]


@pytest.mark.parametrize("runs", [1, 3])
@pytest.mark.parametrize(("fresh", "exit_code"), [(20, 0), (10, 2)])
def test_only_a_changed_output_needs_a_fresh_verdict(runs, fresh, exit_code):
    old, new = sides(["P" * runs] * 200, ["P" * runs] * 200, 20)
    for row in new:
        row["cached"] = int(row["case_id"][1:]) >= fresh
    report = er.compare(old, new, max_regression=0.05)
    assert report.exit_code == exit_code
    assert ("cached" in [warning.code for warning in report.warnings]) == bool(exit_code)
    assert change(report).judge_noise is None


def test_blank_rulings_do_not_leave_the_gate_to_the_judge():
    both = sides("P" * 60, "P" * 60, 60)
    blank = [row | {"label": ""} for row in rulings_of("P" * 30, "P" * 30)]
    report = er.compare(*both, labels=blank, max_regression=0.2)
    assert (report.exit_code, codes(report)) == (2, ["too_few_rulings"])
    (gate,) = er.compare(*both, max_regression=0.2).gates
    assert (gate.exit_code, "by the judge's word alone" in gate.reason) == (0, True)


def test_repeated_cases_are_no_surer_than_the_cases_that_they_repeat(tmp_path):
    once = sides("RRRRP" + "P" * 35, "PPPPR" + "P" * 35, 40)
    for row in (*once[0], *once[1]):
        row["input"] = f"question {row['case_id']}"
    copied = [
        [row | {"case_id": f"{row['case_id']}-{n}"} for row in side for n in range(5)]
        for side in once
    ]
    report = er.compare(*copied)
    assert change(report).judged.n == 200
    assert change(report).judged.interval == pytest.approx(
        change(er.compare(*once)).judged.interval
    )
    section = report.parts["comparison"].section
    stored = json.loads(
        er.write_report(report, tmp_path / "r").with_name("comparison.json").read_bytes()
    )
    assert all(stated == counted for _, stated, counted in section.recount(stored))


def test_a_slice_stands_out_by_one_test_against_the_rest():
    before, after = "P" * 40 + "R" * 20 + "P" * 60, "R" * 6 + "P" * 114
    old, new = sides(before, after, 120)
    for number, row in enumerate(old):
        row["topic"] = "billing" if number < 30 else "other"
    slices = change(er.compare(old, new, by=["topic"])).slices
    assert {each.value: each.stands_out for each in slices}["billing"]


def test_failure_classes_on_the_new_version_give_their_section():
    labels = rulings_of("RPP", "PRR")
    for row in labels:
        if row["label"] == "reject":
            row["failure_class"] = "too_short" if row["side"] == "before" else "invented"
    report = er.compare(*sides("PPP", "PPP", 3), labels=labels)
    counts = {each.name: each.count for each in report.failures.classes}
    assert counts == {"invented": 2, "no_failure_recorded": 1}
