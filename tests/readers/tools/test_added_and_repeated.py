"""Logs with unflagged failures, metrics of one name, and columns that their owner added."""

import pytest
from readers.tools.test_deepeval_reader import case_of, run_of
from readers.tools.test_promptfoo_reader import component, read_rows, row_of
from readers.tools.tool_files import read, save, save_lines

import evalarc_report as er


@pytest.mark.parametrize(
    ("reason", "tokens", "expected"),
    [
        ("Rate limit exceeded: try later", 0, "error"),
        ("Bedrock API invoke model error: throttled", 0, "error"),
        ("API response error: no choices", 0, "error"),
        ("OpenAI API key is not set.", 0, "error"),
        ("Invalid category value: Z", 90, "error"),
        ("Factuality checker output did not match expected format: ?", 90, "error"),
        ("Rate limit exceeded is all that the answer says.", 90, 0),
        ("Factual error: the date is wrong.", 0, 0),
    ],
)
def test_a_promptfoo_failure_with_no_flag(tmp_path, reason, tokens, expected):
    result = component(0, reason, type="factuality") | {"tokensUsed": {"total": tokens}}
    assert list(read_rows(tmp_path, row_of(result)).values().values()) == [[expected]]


@pytest.mark.parametrize("kind", ["llm-rubric", "factuality"])
def test_an_edited_promptfoo_rubric_warns_once(tmp_path, kind):
    rows = [row_of(component(1, type=kind, metric="m", value=text)) for text in ("A", "B")]
    codes = [w.code for w in er.audit(save_lines(tmp_path / "rows.jsonl", rows)).warnings]
    assert [c for c in codes if c in ("rubric_changed", "changed_context")] == ["rubric_changed"]


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ({"threshold": 0.9}, {"m": [1], "m #2": [0]}),
        ({"verboseLogs": "Criteria:\nIs brief"}, {"m": [1], "m #2": [0]}),
        ({}, {"m": [1, 0]}),
    ],
)
def test_two_deepeval_metrics_of_one_name(tmp_path, second, expected):
    case = case_of("a", "Q", "A")
    case["metricsData"] += case_of("a", "Q", "A", 0, **second)["metricsData"]
    assert read(save(tmp_path / "a.json", run_of(case))).values(by=["evaluator"]) == expected


def test_deepeval_metrics_on_spans_are_counted_as_unread(tmp_path):
    case = case_of("a", "Q", "A")
    case["trace"] = {"llmSpans": [{"metricsData": case["metricsData"]}], "toolSpans": [{}]}
    assert "1 result" in read(save(tmp_path / "a.json", run_of(case))).warnings["results_skipped"]


def ragas(tmp_path, column, first, second, **options):
    text = f"user_input,response,f,{column}\nQ,A,1,{first}\nR,B,0,{second}\n"
    return read(save(tmp_path / "t.csv", text), **options)


@pytest.mark.parametrize(
    ("column", "options", "is_metric"),
    [
        ("human", {}, False),
        ("latency_ms", {}, False),
        ("total_tokens", {}, False),
        ("mine", {"label_columns": {"label": "mine"}}, False),
        ("mine", {}, True),
        ("judge", {}, True),
        ("error", {}, True),
        ("latency", {"pass_at_most": {"latency": 2}}, True),
    ],
)
def test_which_added_ragas_column_is_a_metric(tmp_path, column, options, is_metric):
    assert (column in ragas(tmp_path, column, 1, 0, **options).all("evaluator")) == is_metric


@pytest.mark.parametrize("mark", [("error", "", "timeout"), ("parse_error", 0, 1)])
def test_a_mark_in_a_ragas_table(tmp_path, mark):
    result = ragas(tmp_path, *mark)
    assert result.values() == {("Q", "f"): [1], ("R", "f"): ["error"]}
    assert "1 row" in result.warnings["failures_marked"]


def test_two_judges_in_a_ragas_table_are_not_runs(tmp_path):
    path = save(tmp_path / "t.csv", "user_input,response,f,judge\nQ,A,1,x\nQ,A,0,y\n")
    found = read(path).values(by=["judge"])
    assert {judge.name: values for judge, values in found.items()} == {"x": [1], "y": [0]}
