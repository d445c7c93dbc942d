"""What a table's rows mean: values, gates, runs and judges."""

import pytest
from samples import rows_of

NAN = float("nan")


def test_a_failed_judge_is_neither_a_reject_nor_a_flip(desk):
    rows = rows_of({"a": [True, False, True]}, "passed")
    rows[1]["error"] = "Could not parse the reply"
    result = desk.built(desk.save("table.csv", rows))
    counts = ("passed", "rejected", "unassessed", "observed_gate_disagreement")
    assert tuple(map(desk.targets[0].get, counts)) == (2, 0, 1, False)
    assert "errors_counted_as_rejects" in result.warnings


@pytest.mark.parametrize("name", ["table.csv", "table.jsonl", "table.json"])
@pytest.mark.parametrize("nothing", [NAN, None, "", "NaN", "N/A", "null"])
def test_no_score_is_not_assessed(desk, name, nothing):
    table = desk.save(name, rows_of({"a": [0.9, nothing, 0.8]}))
    assert desk.votes(table, "--pass-at-least", "0.5") == {"a": "P-P"}


@pytest.mark.parametrize(
    ("field", "values", "shared", "options", "votes", "source"),
    [
        ("score", [0.62, 0.58, 0.61], {"threshold": 0.6}, "", "PRP", "threshold"),
        ("score", [0, 0], {"threshold": 0}, "", "PP", "threshold"),
        ("score", [0, 0], {}, "--pass-at-least 0", "PP", "option"),
        ("score", ["10", "9"], {}, "--pass-at-least 9.5", "PR", "option"),
        ("score", [0.2, 0.21], {}, "--pass-at-most 0.2", "PR", "option"),
        ("score", [0.7999999, 0.8], {}, "--pass-at-least 0.8", "RP", "option"),
        ("score", [1, 5], {"passed": True, "threshold": 0}, "--pass-at-least 3", "RP", "option"),
        ("score", [1, 5], {"passed": True, "threshold": 3}, "", "PP", "passed"),
        ("score", [1, 0], {}, "", "PR", "zero_one"),
        ("score", [True, False], {}, "", "PR", "words"),
        ("label", ["PASS", "Fail", "yes", "No"], {}, "", "PRPR", "words"),
        ("label", ["C", "P", "I"], {}, "", "PRR", "words"),
        ("label", ["relevant", "irrelevant"], {}, "--pass-label relevant", "PR", "option"),
        ("label", ["yes", "no"], {}, "--pass-label no", "RP", "option"),
        ("label", ["good", "N/A"], {}, "--pass-label good", "P-", "option"),
        ("label", ["bad", "N/A"], {}, "--pass-label N/A", "RP", "option"),
        ("label", ["4", "2"], {}, "--pass-at-least 3", "PR", "option"),
        ("passed", ["TRUE", "0", " y "], {}, "", "PRP", "passed"),
    ],
)
def test_the_gate_is_the_first_that_exists(desk, field, values, shared, options, votes, source):
    table = desk.save("table.jsonl", rows_of({"a": values}, field, **shared))
    assert desk.votes(table, *options.split()) == {"a": votes}
    assert desk.targets[0]["rating"]["gate_from"] == [source]


@pytest.mark.parametrize("nothing", [None, "", "None", "-", False, [], {}])
def test_an_error_cell_that_says_nothing_is_no_error(desk, nothing):
    table = desk.save("table.jsonl", rows_of({"a": [1, 0]}, error=nothing))
    assert desk.votes(table) == {"a": "PR"}


def test_each_evaluator_may_have_its_own_gate(desk):
    rows = [
        *rows_of({"a": [2, 4]}, evaluator="help"),
        *rows_of({"b": [0.1, 0.9]}, evaluator="harm=high"),
        *rows_of({"c": ["kind", "rude"]}, "label", evaluator="tone"),
        *rows_of({"d": [True, False]}, "passed", evaluator="format"),
    ]
    options = [
        "--pass-at-least",
        "3",
        "--pass-at-most",
        "harm=high=0.5",
        "--pass-label",
        "tone=kind",
    ]
    votes = desk.votes(desk.save("table.csv", rows), *options)
    assert votes == {"a": "RP", "b": "PR", "c": "PR", "d": "PR"}


def test_taking_one_as_the_pass_is_said(desk):
    assert "gate_assumed" in desk.built(desk.table({"a": [1, 0]})).warnings
    assert "gate_assumed" not in desk.built("table.csv", "--pass-at-least", "1").warnings


@pytest.mark.parametrize(
    ("values", "options", "parts"),
    [
        ([2, 4], "", ["table.csv, row 2", "the values seen are 2, 4", "--pass-at-least"]),
        ([1, 1], "", ["nothing says whether 1 passes", "--pass-at-least"]),
        (["good", "bad"], "", ["'bad', 'good'", "--pass-label"]),
        ([3, "high", 4], "--pass-at-least 3", ["table.csv, row 3", "'high' is not a number"]),
        (["85%", "40%"], "--pass-at-least 50", ["'85%'", "plain numbers"]),
        ([3, "inf"], "--pass-at-least 3", ["table.csv, row 3", "not a finite number"]),
        ([3, "1,000"], "--pass-at-least 3", ["table.csv, row 3", "thousands"]),
        (["good", "bad"], "--pass-label god", ["'god' occurs nowhere", "'bad', 'good'"]),
        ([2, 4], "--pass-at-least tones=3", ["'tones' occurs nowhere", "'tone'"]),
        ([2, 4], "--scale tones=nominal", ["'tones' occurs nowhere", "'tone'"]),
        ([0, 1], "--evaluator tones", ["'tones' occurs nowhere", "'tone'"]),
        ([0, 1], "--judge nobody", ["'nobody' occurs nowhere"]),
        ([2, 4], "--pass-at-least 3 --pass-at-most 3", ["two pass rules"]),
        ([2, 4], "--pass-at-least 3 --pass-at-least 4", ["3 and 4 are both given"]),
        ([2, 4], "--pass-at-least high", ["--pass-at-least: found 'high'", "number"]),
        ([2, 4], "--pass-at-least nan", ["--pass-at-least: found 'nan'"]),
        ([2, 4], "--pass-at-least tone=inf", ["--pass-at-least: found 'inf'"]),
        ([0, 1], "--max-flip-chance 5", ["--max-flip-chance: found 5"]),
        ([0, 1], "--changed-outputs keep", ["--changed-outputs: found 'keep'", "exclude"]),
        ([0, 1], "--column score", ["FIELD=HEADER"]),
        ([0, 1], "--column scores=score", ["no field 'scores'"]),
        ([0, 1], "--format excel", ["no format 'excel'", "promptfoo"]),
        ([1], "--pass-at-least 1", ["table.csv", "one run"]),
    ],
)
def test_what_cannot_be_gated_is_refused_with_the_cause(desk, values, options, parts):
    message = desk.refused(desk.table({"a": values}, evaluator="tone"), *options.split())
    assert [part for part in parts if part not in message] == [], message


def test_a_word_among_another_judges_numbers_is_refused_too(desk):
    rows = [*rows_of({"a": [3, 4]}, judge="x"), *rows_of({"a": ["high", "low"]}, judge="y")]
    assert "table.csv, row 4" in desk.refused(desk.save("table.csv", rows), "--pass-at-least", "3")


def test_a_verdict_that_the_gate_cannot_read_is_not_dropped_in_silence(desk):
    rows = [*rows_of({"a": [3, 4]}), *rows_of({"b": ["fail", "fail"]}, "label")]
    result = desk.built(desk.save("table.csv", rows), "--pass-at-least", "3")
    assert "verdict_without_score" in result.warnings
    assert "table.csv, row 4" in result.stderr


def test_a_score_far_off_the_scale_is_named(desk):
    scores = {f"c{n}": [n % 5 + 1, (n + 1) % 5 + 1] for n in range(150)}
    assert "score_outlier" not in desk.built(desk.table(scores), "--pass-at-least", "3").warnings
    scores["c10"][1] = 82
    result = desk.built(desk.table(scores), "--pass-at-least", "3")
    assert "(table.csv, row 23: 82)" in result.stderr
    assert "score_outlier" in result.warnings


@pytest.mark.parametrize("name", ["table.jsonl", "table.json"])
def test_control_characters_reach_neither_the_page_nor_the_terminal(desk, name):
    odd = "\x1b[2J \ud83d \x9b"
    rows = rows_of({f"a{odd}": [1, 0]}, explanation=f"Broken {odd}", evaluator=odd + "x")
    result = desk.built(desk.save(name, rows))
    assert "Broken" in desk.page
    assert "gate_assumed" in result.warnings
    printed = result.stdout + result.stderr + desk.refused(name, "--evaluator", "other")
    assert printed.replace("\n", "").isprintable()


def test_ids_are_text(desk):
    assert desk.votes(desk.table({"007": [1, 1], "7": [0, 0]})) == {"007": "PP", "7": "RR"}


@pytest.mark.parametrize("case_id", ["NaN", "null", "N/A", "case_id"])
def test_an_id_that_looks_like_nothing_is_an_id(desk, case_id):
    assert desk.votes(desk.table({case_id: [1, 0]})) == {case_id: "PR"}


def test_without_run_ids_each_file_is_a_run_in_natural_order(desk):
    desk.save("runs/run-10.csv", "case_id,score\nb,0\na,0\n")
    desk.save("runs/run-2.csv", "case_id,score\na,1\n")
    assert desk.votes("runs") == {"a": "PR", "b": "-R"}


def test_without_run_ids_a_targets_nth_row_is_run_n_and_the_report_says_so(desk):
    table = desk.save("table.csv", "case_id,score\na,1\nb,0\na,0\n")
    assert desk.votes(table) == {"a": "PR", "b": "R-"}
    assert "runs_inferred" in desk.run(table).warnings


def test_a_target_expects_only_the_runs_of_its_own_judge(desk):
    rows = [*rows_of({"a": [1, 1, 1]}, judge="x"), *rows_of({"b": [0, 0]}, judge="y")]
    assert desk.votes(desk.save("table.csv", rows)) == {"a": "PPP", "b": "RR"}
    assert desk.votes("table.csv", "--judge", "x", "--pass-at-least", "1") == {"a": "PPP"}


def test_two_versions_of_a_judge_are_two_judges(desk):
    rows = [
        *rows_of({"a": [1, 1]}, judge="x", judge_version="1"),
        *rows_of({"a": [0, 0]}, judge="x", judge_version="2"),
    ]
    printed = desk.built(desk.save("table.csv", rows)).json
    assert list(printed["by_judge"]) == ["x@1", "x@2"]
    assert printed["summary"]["gate_disagreements"] == 0


def test_a_failed_call_that_names_no_model_belongs_to_the_only_judge(desk):
    rows = rows_of({"a": [1, 0, None]}, judge_model="m")
    rows[2] |= {"judge_model": None, "error": "Timeout"}
    assert desk.votes(desk.save("table.csv", rows)) == {"a": "PR-"}


def test_the_same_target_and_run_twice_names_both_rows(desk):
    message = desk.refused(desk.save("t.csv", "case_id,run_id,score\na,1,1\na,2,0\na,1,1\n"))
    assert "t.csv, row 2" in message
    assert "t.csv, row 4" in message


def test_run_ids_that_are_unique_per_row_are_refused_with_a_way_out(desk):
    table = desk.save("t.csv", "case_id,run_id,score\na,u1,1\na,u2,0\nb,u3,1\nb,u4,1\n")
    assert "unique per row" in desk.refused(table)
    assert desk.votes(table, "--column", "run_id=") == {"a": "PR", "b": "PP"}


@pytest.mark.parametrize(
    ("name", "text", "part"),
    [
        ("t.csv", "", "t.csv: the file is empty"),
        ("t.json", " \n", "t.json: the file is empty"),
        ("t.csv", "case_id,score\n", "t.csv: the table has no rows"),
        ("t.json", '[{"case_id": "a", "score": 1}, {"case_', "cut short"),
        ("t.jsonl", '{"case_id": "a", "score": 1}\n{"case_id": "a", "sc', "cut short"),
        ("t.jsonl", '{"case_id": "a", "score": 1}\n7\n', "where a row belongs"),
        ("t.csv", 'case_id,score,reason\na,1,"unfinished\n', "t.csv, row 2: a quoted cell never"),
        ("t.csv", "case_id,score\na,1\n,0\n", "t.csv, row 3: case_id is empty"),
        ("t.csv", "case_id,score\na,1\na,0,5\n", "t.csv, row 3: the row has 3 cells"),
        ("t.csv", "case_id,passed\na,maybe\n", "t.csv, row 2: passed is 'maybe'"),
        ("t.csv", "case_id,age\na,31\n", "--column score=age"),
        ("t.txt", "Dear diary\n", "The formats are trace"),
        ("t.json", '{"hello": 1}', "The formats are trace"),
    ],
)
def test_each_kind_of_bad_file_has_its_own_message(desk, name, text, part):
    assert part in desk.refused(desk.save(name, text))


def test_a_path_that_is_not_there(desk):
    assert "absent.csv: cannot be read" in desk.refused("absent.csv")
