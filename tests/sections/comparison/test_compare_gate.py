import gzip
import json
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sections.comparison.comparison_support import doubts, figures, is_green, rows_of, run
from support import cli, write_csv

import evalarc_report as api

GATE = "--max-regression", 0.1


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        ("P" * 100, "R" + "P" * 99, 0),
        ("P" * 100, "R" * 25 + "P" * 75, 1),
        ("P" * 100, "R" * 8 + "P" * 92, 2),
        ("P" * 100, "R" * 10 + "P" * 90, 2),
        ("P" * 10, "P" * 10, 2),
        ("P" * 100, "eee" + "P" * 97, 0),
        ("P" * 100, "P" * 100 + "R" * 15, 0),
        ("P" * 100, "e" * 15 + "P" * 85, 2),
        ("P" * 100, "-" * 15 + "P" * 85, 2),
        ("e" * 15 + "P" * 85, "R" * 15 + "P" * 85, 2),
        ("P" * 100, "e" * 100, 2),
    ],
    ids=[
        "steady", "clear fall", "small fall", "at the limit", "few cases", "a few errors",
        "a few added", "hard ones fail", "hard ones dropped", "old side fails", "all fail",
    ],
)  # fmt: skip
def test_the_gate(tmp_path, before, after, code):
    assert run(tmp_path, before, after, *GATE).code == code


def test_one_evaluator_is_enough_to_fail(tmp_path):
    def side(tone, name):
        return rows_of(tone, name, evaluator="tone") + rows_of("P" * 200, name, evaluator="facts")

    result = run(tmp_path, side("P" * 20, "a"), side("R" * 20, "b"), *GATE)
    assert result.code == 1
    assert result.json["finding"].startswith("The new version is worse on tone (its pass rate")


def test_an_evaluator_may_be_added_and_not_dropped(tmp_path):
    def side(name, *evaluators):
        return [row for each in evaluators for row in rows_of("P" * 50, name, evaluator=each)]

    assert run(tmp_path, side("a", "facts"), side("b", "facts", "tone"), *GATE).code == 0
    result = run(tmp_path, side("a", "facts", "tone"), side("b", "facts"), *GATE)
    assert (result.code, doubts(result)) == (2, ["evidence_absent"])
    assert figures(result, "tone")["difference"] is None


def test_more_than_a_fifth_absent_is_a_doubt_that_can_be_allowed(tmp_path):
    sides = "R" * 30 + "P" * 70, "-" * 30 + "P" * 70
    result = run(tmp_path, *sides, *GATE)
    assert (result.code, doubts(result)) == (2, ["evidence_absent"])
    assert "30 of 100 cases could not be compared (30 removed)" in result.stderr
    assert run(tmp_path, *sides, *GATE, "--accept", "evidence_absent").code == 0
    assert run(tmp_path, *sides, *GATE, "--max-missing", 0.3).code == 0


def test_a_short_old_side_is_a_doubt_too(tmp_path):
    assert doubts(run(tmp_path, "P" * 40, "P" * 40 + "R" * 60)) == ["evidence_absent"]


def test_a_count_of_missing_judgments_says_which_cases_it_leaves_out(tmp_path):
    result = run(tmp_path, ["PP"] * 50, ["ee"] * 5 + ["Pe"] * 45)
    assert "45 of 90 judgments" in result.stderr
    assert "not counting the 5 cases that could not be compared" in result.stderr


def test_max_missing_is_a_gate(tmp_path):
    sides = ["PP"] * 50, ["Pe"] * 10 + ["PP"] * 40
    assert run(tmp_path, *sides, "--max-missing", 0.1).code == 0
    assert run(tmp_path, *sides, "--max-missing", 0.09).code == 2


def test_dropping_the_failed_reruns_of_the_agent_does_not_pass(tmp_path):
    def reruns(votes, name):
        return [
            row | {"output": f"{row['output']} {row['run_id']}"} for row in rows_of(votes, name)
        ]

    after = ["PP-"] * 50 + ["PPP"] * 50
    assert run(tmp_path, reruns(["PPP"] * 100, "a"), reruns(after, "b"), *GATE).code == 2
    assert run(tmp_path, ["PPP"] * 100, after, *GATE).code == 0


def test_better_is_not_green_if_the_absent_cases_could_undo_it(tmp_path):
    result = run(tmp_path, "R" * 10 + "P" * 90, "P" * 85)
    assert figures(result)["verdict"] == "better"
    assert "rise is gone if" in result.json["finding"]
    assert not is_green(tmp_path)


def test_a_side_split_into_files_by_case_lacks_nothing(tmp_path):
    rows = [{k: v for k, v in row.items() if k != "run_id"} for row in rows_of("P" * 90, "b")]
    parts = [write_csv(tmp_path / f"part{n}.csv", rows[n::3]) for n in range(3)]
    assert api.compare(rows_of("P" * 90, "a"), parts, max_regression=0.1).exit_code == 0


@pytest.mark.parametrize("side", [0, 1])
def test_an_unfinished_run_on_either_side_stops_the_gate(tmp_path, side):
    sides = [rows_of("P" * 100, "a"), rows_of("P" * 100, "b")]
    sides[side] = [row | {"planned_judgments": 300} for row in sides[side]]
    result = run(tmp_path, *sides, *GATE, "--names", "main,pr")
    assert (result.code, doubts(result)) == (2, ["unfinished"])
    assert ("main", "pr")[side] in result.json["doubts"][0]["found"]


def test_new_outputs_with_the_old_reasons_are_a_replay(tmp_path):
    def explained(name, reason):
        return [row | {"explanation": reason.format(**row)} for row in rows_of("P" * 60, name)]

    own = "The answer to {case_id} is complete and cites the right policy."
    result = run(tmp_path, explained("a", own), explained("b", own), *GATE)
    assert (result.code, doubts(result)) == (2, ["replayed"])
    stock = "The answer is complete and cites the right policy throughout."
    assert run(tmp_path, explained("a", stock), explained("b", stock), *GATE).code == 0


def test_one_file_in_two_formats_does_not_pass(tmp_path):
    rows = rows_of("PPPR" * 25, "a")
    old, new = write_csv(tmp_path / "old.csv", rows), tmp_path / "new.jsonl"
    new.write_text("".join(json.dumps(row) + "\n" for row in reversed(rows)))
    report = api.compare(old, new, max_regression=0.1)
    assert (report.exit_code, [doubt.code for doubt in report.doubts]) == (2, ["replayed"])


def test_the_same_file_twice_is_refused(tmp_path):
    old, copy = write_csv(tmp_path / "old.csv", rows_of("P" * 60, "a")), tmp_path / "new.csv.gz"
    copy.write_bytes(gzip.compress(old.read_bytes()))
    for new in (old, copy):
        result = cli("compare", old, new, cwd=tmp_path)
        assert result.code == 2
        assert "the same file is given" in result.stderr
    assert cli("compare", old, copy, *GATE, "--accept", "replayed", cwd=tmp_path).code == 0


@settings(max_examples=25)
@given(st.lists(st.sampled_from("Re-"), min_size=25, max_size=25), st.booleans())
def test_hiding_the_broken_cases_never_passes(fates, accepted):
    after = rows_of("".join(fates) + "P" * 175, "b")
    options = {"max_regression": 0.1, "accept": ["evidence_absent"] if accepted else []}
    assert api.compare(rows_of("P" * 200, "a"), after, **options).exit_code != 0


def test_junit_has_the_answer_and_each_case(tmp_path):
    after = rows_of("R" * 20 + "Pe-", "new") + rows_of("-" * 23 + "R", "old")
    run(tmp_path, "P" * 24, after, "--junit", tmp_path / "out.xml")
    results = {
        case.get("name"): next((each.tag for each in case if each.tag != "system-out"), "passed")
        for case in ElementTree.parse(tmp_path / "out.xml").iter("testcase")
    }
    names = "default", "q0", "q20", "q21", "q22", "q23"
    assert [results[f"{name} [j]"] for name in names] == [
        "failure", "failure", "passed", "error", "error", "skipped",
    ]  # fmt: skip


def test_cases_that_both_sides_keep_from_one_judge_are_absent(tmp_path):
    sides = [rows_of("P" * 60, name) + rows_of("P" * 100, name, judge="k") for name in "ab"]
    result = run(tmp_path, *sides, *GATE, "--judge", "j")
    assert (result.code, set(doubts(result))) == (2, {"evidence_absent"})


def test_one_narrow_rise_among_many_evaluators_is_not_green(tmp_path):
    def side(first, name, others):
        rows = [row for n in range(others) for row in rows_of("P" * 50, name, evaluator=f"e{n}")]
        return rows_of(first, name, evaluator="tone") + rows

    for others in (0, 9):
        result = run(tmp_path, side("R" * 6 + "P" * 44, "a", others), side("P" * 50, "b", others))
        assert figures(result, "tone")["verdict"] == "better"
        assert is_green(tmp_path) == (others == 0)


def test_a_clear_regression_fails_though_another_evaluator_has_too_few_cases(tmp_path):
    def side(tone, name):
        return rows_of(tone, name, evaluator="tone") + rows_of("P" * 10, name, evaluator="facts")

    assert run(tmp_path, side("P" * 100, "a"), side("P" * 100, "b"), *GATE).code == 2
    result = run(tmp_path, side("P" * 100, "a"), side("R" * 40 + "P" * 60, "b"), *GATE)
    assert result.code == 1
    assert result.json["gates"][0]["reason"].startswith("On tone")
