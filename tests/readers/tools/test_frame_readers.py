"""Ragas and MLflow, whose results are saved data frames."""

import csv

import pytest
from readers.tools.tool_files import FIXTURES, read, save, save_lines

from evalarc_report import InputError, Options, trace_stability

KETTLE = "How long do I have to return a kettle?"


def mlflow_rows(run):
    with (FIXTURES / f"mlflow/run-{run}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def save_csv(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def test_an_empty_ragas_cell_is_not_assessed():
    values = read("ragas").values()
    assert values["Is a cracked lid under warranty?", "accuracy"] == [1, "unassessed", 1]
    assert values[KETTLE, "tone"] == [0, 0, 0]


def test_ragas_csv_and_json_lines_agree(tmp_path):
    text = ",user_input,retrieved_contexts,response,f\n0,\"Q\nmore\",['c'],A,0.5\n1,R,[],B,\n"
    save(tmp_path / "1.csv", text)
    rows = [
        {"user_input": "R", "retrieved_contexts": [], "response": "B", "f": None},
        {"user_input": "Q\nmore", "retrieved_contexts": ["c"], "response": "A", "f": 0.5},
    ]
    save_lines(tmp_path / "2.jsonl", rows)
    result = read(tmp_path)
    assert list(result.values().values()) == [[0.5, 0.5], ["unassessed", "unassessed"]]
    assert not result.warnings


def test_ragas_columns_of_text_or_ids_are_named_and_left_out(tmp_path):
    text = "Unnamed: 0;id;user_input;response;notes;f\n0;7;Q;A;check this;0,5\n"
    result = read(save(tmp_path / "a.csv", text))
    assert result.values() == {("Q", "f"): [0.5]}
    assert "'id', 'notes'" in result.warnings["columns_ignored"]


def test_a_word_among_ragas_scores_names_its_row(tmp_path):
    path = save(tmp_path / "a.csv", "user_input,response,f\nQ,A,0.5\nR,B,high\n")
    with pytest.raises(InputError, match=r"row 3.*high"):
        trace_stability([path], Options(pass_at_least=0.5))


def test_two_ragas_answers_to_one_question_are_matched_when_reordered(tmp_path):
    save(tmp_path / "1.csv", "user_input,response,f\nQ,Good,1\nQ,Bad,0\nR,A,0.5\n")
    save(tmp_path / "2.csv", "user_input,response,f\nR,A,0.5\nQ,Bad,0\nQ,Good,1\n")
    assert sorted(read(tmp_path).values().values()) == [[0, 0], [0.5, 0.5], [1, 1]]


def test_one_duplicate_ragas_row_is_not_another_run(tmp_path):
    result = read(save(tmp_path / "a.csv", "user_input,response,f\nQ,A,1\nQ,A,0\nR,B,1\n"))
    assert result.values(by=["case_id"]) == {"Q": [1], "Q #2": [0], "R": [1]}
    assert "duplicate_cases" in result.warnings


def test_ragas_tables_joined_end_to_end_are_runs(tmp_path):
    path = save(tmp_path / "a.csv", "user_input,response,f\nQ,A,1\nR,B,1\nQ,A,0\nR,B,1\n")
    assert read(path).values(by=["case_id"]) == {"Q": [1, 0], "R": [1, 1]}


def test_the_column_names_of_ragas_0_1_are_known(tmp_path):
    path = save(tmp_path / "a.csv", "question,answer,contexts,ground_truth,f\nQ,A,[],T,1\n")
    assert read(path).values() == {("Q", "f"): [1]}


def test_a_failed_mlflow_assessment_belongs_to_the_scorers_judge():
    result = read("mlflow")
    assert result.values()[KETTLE, "accuracy"] == [False, "error", True]
    assert result.all("evaluator") == {"accuracy", "tone"}
    assert {judge.model for judge in result.all("judge")} == {"openai:/judge"}


def test_an_mlflow_request_is_the_same_case_however_it_is_spelled(tmp_path):
    save_csv(tmp_path / "1.csv", [{"request": "{'a': 1, 'b': None}", "f/value": "yes"}])
    save_lines(tmp_path / "2.jsonl", [{"request": {"b": None, "a": 1}, "f/value": "no"}])
    assert list(read(tmp_path).values().values()) == [["yes", "no"]]


def test_an_mlflow_expectation_is_not_an_evaluator(tmp_path):
    rows = [row | {"topic/value": ""} for row in mlflow_rows(1)]
    expectation = {"assessment_name": "topic", "expectation": {"value": "returns"}}
    rows[0] |= {"topic/value": "returns", "assessments": repr([expectation])}
    assert read(save_csv(tmp_path / "a.csv", rows)).all("evaluator") == {"accuracy", "tone"}


@pytest.mark.parametrize("cell", ["[{'a': datetime.now()}]", "[" * 5000, "[{'cut"])
def test_mlflow_assessments_that_are_no_literal_are_never_run(tmp_path, cell):
    rows = mlflow_rows(1)
    rows[0]["assessments"] = cell
    result = read(save_csv(tmp_path / "a.csv", rows))
    assert result.values() == read("mlflow/run-1.csv").values()
    assert "assessments_unreadable" in result.warnings


def test_a_total_row_is_named_and_left_out(tmp_path):
    result = read(save(tmp_path / "a.csv", "user_input,response,f\n,,0-1\nQ,A,1\nTotal,,1\n"))
    assert result.values() == {("Q", "f"): [1]}
    assert "row 2, 4" in result.warnings["rows_skipped"]


def test_a_metric_is_one_evaluator_in_any_letter_case(tmp_path):
    save(tmp_path / "1.csv", "user_input,response,tone\nQ,A,1\n")
    save(tmp_path / "2.csv", "USER_INPUT,RESPONSE,TONE\nQ,A,0\n")
    assert read(tmp_path).values() == {("Q", "tone"): [1, 0]}
