"""Which column gives the verdict, and which rows are the judge's failures."""

import io

import openpyxl
import pytest
from readers.test_untidy_tables import workbook

CALLS = "id,verdict,success\na,FAIL,true\na,PASS,true\nb,PASS,true\nb,PASS,true\n"


def votes(desk, text, *options):
    return desk.votes(desk.save("t.csv", text), *options)


def test_guessed_columns_that_contradict_each_other_are_both_named(desk):
    message = desk.refused(desk.save("t.csv", CALLS))
    assert "t.csv: the columns 'verdict' and 'success'" in message
    assert votes(desk, CALLS, "--column", "label=verdict") == {"a": "RP", "b": "PP"}
    assert votes(desk, CALLS, "--column", "passed=success") == {"a": "PP", "b": "PP"}
    assert votes(desk, CALLS, "--pass-label", "pass") == {"a": "RP", "b": "PP"}


def test_a_contradiction_is_found_far_into_the_file(desk):
    text = "id,verdict,success\n" + "".join(f"{n // 2},PASS,true\n" for n in range(1500))
    text += "x,FAIL,true\nx,,true\n"
    assert "contradict each other" in desk.refused(desk.save("t.csv", text))
    assert votes(desk, text, "--column", "label=verdict")["x"] == "R-"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id,verdict,success\na,PASS,true\na,FAIL,false\n", "PR"),
        ("id,verdict,pass\na,no,true\na,yes,false\n", "PR"),
        ("id,rating,success\na,4,true\na,2,false\n", "PR"),
        ("id,label,passed\na,fail,true\na,fail,false\n", "PR"),
    ],
)
def test_columns_that_need_no_choice(desk, text, expected):
    assert votes(desk, text) == {"a": expected}


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("id,mine,passed\na,pass,false\na,fail,false\n", "label=mine"),
        ("id,mine,success\na,1,true\na,0,true\n", "score=mine"),
        ("id,mine,verdict\na,1,fail\na,0,fail\n", "score=mine"),
        ("id,mine,value\na,pass,text\na,fail,more\n", "label=mine"),
        ("id,mine,score,threshold\na,pass,1,3\na,fail,2,3\n", "label=mine"),
        ("id,mine,verdict,grade\na,1,x,y\na,0,x,y\n", "score=mine"),
    ],
)
def test_a_named_column_wins(desk, text, column):
    assert votes(desk, text, "--column", column) == {"a": "PR"}


def test_a_flag_that_only_says_the_call_worked_is_no_pass_rule_for_a_named_score(desk):
    table = desk.save("t.csv", "id,stars,success\na,5,true\na,1,true\n")
    assert "--pass-at-least" in desk.refused(table, "--column", "score=stars")
    unnamed = desk.save("t.csv", "id,score,success\na,5,true\na,1,true\n")
    assert "score_constant" in desk.built(unnamed).warnings


def test_an_answer_beside_the_models_output_is_not_taken_for_it(desk):
    text = "id,answer,model_output,passed\na,Paris,Lyon,no\na,Paris,Paris,yes\n"
    assert "'answer', 'model_output' could each be output" in desk.refused(desk.save("t.csv", text))
    alone = desk.save("t.csv", text.replace("answer", "gold"))
    assert "--changed-outputs" in desk.refused(alone)


def test_a_judgment_of_prose_is_the_explanation(desk):
    text = "id,judgment,verdict\na,It cites the policy.,pass\na,It leaves out the date.,fail\n"
    assert votes(desk, text) == {"a": "PR"}
    assert desk.targets[0]["observations"][0]["explanation"] == "It cites the policy."


def test_a_label_that_is_a_sentence_stays_a_label(desk):
    text = "id,judgment\na,The answer is right\na,The answer is wrong\n"
    assert votes(desk, text, "--pass-label", "The answer is right") == {"a": "PR"}


@pytest.mark.parametrize(("second", "warns"), [(0, True), (1, False)])
def test_a_score_that_never_varies_beside_a_column_that_does(desk, second, warns):
    text = f"id,value,tone\na,0,kind\na,{second},curt\nb,0,kind\nb,0,kind\n"
    result = desk.built(desk.save("t.csv", text), "--pass-at-least", "1")
    assert ("score_constant" in result.warnings, "'tone'" in result.stderr) == (warns, warns)


@pytest.mark.parametrize(
    ("column", "fine", "failed"),
    [
        ("parse_error", "false", "true"),
        ("parse_error", "", "Expecting value"),
        ("Judge Failed", "0", "1"),
        ("parse_ok", "TRUE", "FALSE"),
        ("status", "ok", "ERROR"),
        ("status", "passed", "timeout"),
        ("status", "completed", "failed"),
        ("status", "success", "rate limited"),
        ("parse_status", "ok", "parse_failed"),
    ],
)
def test_a_marked_failure_is_not_assessed_and_is_counted(desk, column, fine, failed):
    text = f"id,score,{column}\na,4,{fine}\na,0,{failed}\na,5,{fine}\n"
    assert votes(desk, text, "--pass-at-least", "3") == {"a": "P-P"}
    assert "marks 1 judgment as failed" in desk.run("t.csv", "--pass-at-least", "3").stderr


def test_a_status_that_is_the_verdict_or_is_ignored_marks_nothing(desk):
    assert votes(desk, "id,score,status\na,1,passed\na,0,failed\n") == {"a": "PR"}
    assert votes(desk, "id,score,status\na,1,ok\na,0,error\n", "--column", "status=") == {"a": "PR"}
    assert votes(desk, "id,score,status\na,1,completed\na,0,cancelled\n") == {"a": "PR"}
    assert votes(desk, "id,score,has_error\na,1,no\na,0,yes\n") == {"a": "PR"}
    assert "--column judge_failed=has_error" in desk.run("t.csv").stderr
    assert votes(desk, "id,score,error\na,1,OK\na,0,OK\n") == {"a": "PR"}


@pytest.mark.parametrize("cell", ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#WERT!", "Err:502"])
@pytest.mark.parametrize("field", ["score", "label", "passed"])
def test_a_spreadsheet_error_is_no_verdict(desk, field, cell):
    assert votes(desk, f"id,{field}\na,1\na,{cell}\na,0\n") == {"a": "P-R"}


def test_a_missing_value_may_stand_where_a_flag_belongs(desk):
    text = "id,passed\na,true\na,Unsure\n"
    assert "--missing-value" in desk.refused(desk.save("t.csv", text))
    assert votes(desk, text, "--missing-value", "unsure") == {"a": "P-"}


def test_percentages_are_shares(desk):
    text = 'id,score,threshold\na,7%,0.07\na,"6,5 %",7%\n'
    assert votes(desk, text) == {"a": "PR"}
    assert [each["value"] for each in desk.targets[0]["observations"]] == [0.07, 0.065]


@pytest.mark.parametrize("text", ["id,score\na,85%\na,90\n", "id,score,threshold\na,85%,70\n"])
def test_a_percentage_beside_another_scale_is_refused(desk, text):
    assert "'85%' is read as 0.85" in desk.refused(desk.save("t.csv", text))


@pytest.mark.parametrize(
    "text",
    ["id,passed\na,TRUE\na,FALSE\n,FALSE\n,FALSE\n", "passed,id\nTRUE,a\nFALSE,a\nFALSE,\n"],
)
def test_rows_with_only_an_unticked_box_are_empty(desk, text):
    assert votes(desk, text) == {"a": "PR"}


def test_a_merged_cell_stands_in_each_of_its_rows(desk):

    rows = [["March"], ["id", "score", "metric"], ["a", 1, "x"], [None, 0], ["b", 0], [None, 0]]
    book, saved = openpyxl.load_workbook(io.BytesIO(workbook(S=rows))), io.BytesIO()
    for cells in ("A1:C1", "A3:A4", "A5:A6", "C3:C6"):
        book["S"].merge_cells(cells)
    book.save(saved)
    assert desk.votes(desk.save("t.xlsx", saved.getvalue())) == {"a": "PR", "b": "RR"}


def test_every_column_of_marks_counts(desk):
    text = (
        "id,score,error,judge_error,eval_error,api_error\na,1,,,0,0\na,0,,No reply,0,0\na,0,,,0,1\n"
    )
    assert votes(desk, text, "--pass-at-least", "1") == {"a": "P--"}


@pytest.mark.parametrize(
    "mark", [{"error": "Timeout"}, {"ok": False}, {"status": "error"}, {"parse_error": True}]
)
@pytest.mark.parametrize("listed", [False, True])
def test_a_mark_beside_a_nested_score(desk, mark, listed):
    results = [{"s": 1}, {"s": 0, **mark}, {"s": 0}]
    rows = [{"id": "a", "parse": each} for each in ([results] if listed else results)]
    assert desk.votes(desk.save("t.jsonl", rows), "--column", "score=parse.s") == {"a": "P-R"}


@pytest.mark.parametrize(("reason", "warns"), [("Error: 429", True), ("Errors abound", False)])
def test_an_explanation_that_is_an_error_is_pointed_out(desk, reason, warns):
    result = desk.built(desk.save("t.csv", f"id,score,reason\na,1,Fine\na,0,{reason}\n"))
    assert ("failure_as_explanation" in result.warnings) == warns


def test_a_markdown_table(desk):
    assert votes(desk, "| id | score |\n|:---|---:|\n| a | 1 |\n| a | 0 |\n") == {"a": "PR"}


@pytest.mark.parametrize(
    ("column", "found"),
    [
        ("case_id=", "no column is left to name the case"),
        ("case_id=id as evaluator=tone", "names no case for 'score'"),
        ("case_id={agent}d", "names no case for 'score'"),
    ],
)
def test_a_flag_that_leaves_verdicts_without_a_case_is_refused(desk, column, found):
    message = desk.refused(desk.save("t.csv", "id,score\na,1\nb,0\n"), "--column", column)
    assert found in message
    assert "--column case_id=HEADER" in message
