import pytest
from readers.tools.tool_files import load, read, save

from evalarc_report import InputError


def test_a_failure_stored_as_zero_is_not_a_reject():
    result = read("strands-evals")
    assert result.values() == {
        ("refund-window", "accuracy"): [0.8, 0.8, "error"],
        ("refund-window", "tone"): [0.9, 0.9, 0.9],
        ("gift-card", "accuracy"): [1, 1, 1],
        ("gift-card", "tone"): [0.9, "error", 0.9],
    }
    assert all(j.reading.counted_as_reject for j in result.failures())


@pytest.mark.parametrize(
    ("passed", "reason", "details", "value"),
    [
        (False, "Evaluator error: is what the reply says.", [{"label": None}], 0),
        (False, "An error occurred: the task raised", [], "error"),
        (True, "Nothing to judge.", [{"label": "not_applicable"}], "not_applicable"),
        (False, "No trajectory.", [{"label": "not_applicable"}], "error"),
    ],
)
def test_what_a_zero_means(tmp_path, passed, reason, details, value):
    report = load("strands-evals/run-1.json")
    report["scores"][0], report["test_passes"][0] = 0, passed
    report["reasons"][0], report["detailed_results"][0] = reason, details
    assert read(save(tmp_path / "a.json", report)).values()["refund-window", "accuracy"] == [value]


def test_unnamed_cases_go_by_their_input(tmp_path):
    report = load("strands-evals/run-1.json")
    for case in report["cases"]:
        case["name"] = None
    assert "Do gift cards expire?" in read(save(tmp_path / "a.json", report)).all("case_id")


def test_lists_of_different_lengths_are_refused(tmp_path):
    report = load("strands-evals/run-1.json")
    report["scores"].pop()
    with pytest.raises(InputError, match="scores has 3 entries for 4 cases"):
        read(save(tmp_path / "a.json", report))
