import copy
import json

import pytest
from readers.tools.tool_files import load, read, save

from evalarc_report import InputError, Options, trace_stability

ACCURACY = "Accuracy [GEval]"


def case_of(name, question, answer, score=1.0, **metric):
    fields = {"name": "m", "score": score, "success": score >= 0.5, "threshold": 0.5, **metric}
    return {"name": name, "input": question, "actualOutput": answer, "metricsData": [fields]}


def run_of(*cases):
    return {"testCases": list(cases), "conversationalTestCases": [], "testPassed": 0}


def test_a_recurring_case_is_a_repetition_and_an_error_is_not_a_reject():
    result = read("deepeval/repeat.json")
    assert result.values()["lost-parcel", ACCURACY] == [0.2, "error", 0.9]
    assert [j.reading.counted_as_reject for j in result.failures()] == [True]
    assert {judge.model for judge in result.all("judge")} == {"judge (Local Model)"}
    assert not result.warnings


def test_unnamed_cases_are_matched_by_input_when_reordered(tmp_path):
    cases = [("Q1", "A1", 0.9), ("Q2", "A2", 0.1)]
    for number, order in enumerate((cases, cases[::-1])):
        named = (case_of(f"test_case_{index}", *case) for index, case in enumerate(order))
        save(tmp_path / f"{number}.json", run_of(*named))
    assert read(tmp_path).values(by=["case_id"]) == {"Q1": [0.9, 0.9], "Q2": [0.1, 0.1]}


def test_two_answers_to_one_question_are_two_cases(tmp_path):
    cases = [("Q", "Good", 0.9), ("Q", "Bad", 0.1)]
    for number, order in enumerate((cases, cases[::-1])):
        named = (case_of(f"test_case_{index}", *case) for index, case in enumerate(order))
        save(tmp_path / f"{number}.json", run_of(*named))
    result = read(tmp_path)
    assert sorted(result.values().values()) == [[0.1, 0.1], [0.9, 0.9]]
    assert "cases_told_apart_by_output" in result.warnings


def test_pytest_ids_of_one_case_are_repetitions(tmp_path):
    cases = [case_of(f"test_answer[c0-{n}-3]", "Q", "A", n / 10) for n in (1, 2, 3)]
    assert read(save(tmp_path / "a.json", run_of(*cases))).values() == {("Q", "m"): [0.1, 0.2, 0.3]}


@pytest.mark.parametrize("name", ["test_answer[c0-{}-2]", "test_case_{}", "named"])
def test_an_answer_that_changes_between_repetitions_is_refused(tmp_path, name):
    cases = [case_of(name.format(n), "Q", f"A{n}") for n in (1, 2)]
    with pytest.raises(InputError, match="changed_outputs"):
        trace_stability([save(tmp_path / "a.json", run_of(*cases))], Options())


def test_the_latest_run_file_is_read_and_is_not_counted_beside_its_original(tmp_path):
    latest = save(tmp_path / "latest.json", {"testRunData": load("deepeval/repeat.json")})
    alone, both = read(latest), read(latest, "deepeval/repeat.json")
    assert alone.values() == both.values() == read("deepeval/repeat.json").values()
    assert "counted_once" in both.warnings


def test_a_replay_is_known_by_the_token_counts_that_it_lacks(tmp_path):
    fresh = run_of(case_of("a", "Q", "A", evaluationModel="j", inputTokenCount=9))
    fresh["testCases"][0]["runDuration"] = 0
    replay = copy.deepcopy(fresh)
    del replay["testCases"][0]["metricsData"][0]["inputTokenCount"]
    paths = save(tmp_path / "1.json", fresh), save(tmp_path / "2.json", replay)
    assert [j.reading.cached for j in read(*paths).judgments] == [False, True]
    alone = read(paths[1])
    assert not alone.judgments[0].reading.cached
    assert "cache_suspected" in alone.warnings


@pytest.mark.parametrize(
    ("metric", "success", "at_most"),
    [("Toxicity", True, True), ("Toxicity", False, False), ("Tone", True, False)],
)
def test_the_direction_of_a_threshold_follows_the_release(tmp_path, metric, success, at_most):
    case = case_of("a", "Q", "A", 0.1)
    case["metricsData"][0] |= {"name": metric, "success": success}
    assert read(save(tmp_path / "a.json", run_of(case))).judgments[0].reading.at_most is at_most


def test_a_conversation_is_judged_as_its_transcript(tmp_path):
    turns = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    case = {
        "name": "conversational_test_case_0",
        "turns": turns,
        "classifications": [{"name": "intent", "label": "greeting"}],
    }
    result = read(save(tmp_path / "a.json", run_of() | {"conversationalTestCases": [case]}))
    assert result.values() == {("Hi", "intent"): ["greeting"]}
    assert json.loads(result.judgments[0].subject.output) == [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": "Hello"},
    ]


def classified(tmp_path, *entries):
    case = {"name": "c", "input": "Q", "actualOutput": "A", "classifications": list(entries)}
    return read(save(tmp_path / "run.json", run_of(case))).judgments


def test_a_classifier_that_gives_no_label_has_answered(tmp_path):
    entry = {"name": "topic", "success": False, "evaluationModel": "m"}
    (answered,) = classified(tmp_path, entry)
    assert (answered.reading.status, answered.reading.passed) == ("assessed", False)
    (failed,) = classified(tmp_path, entry | {"error": "Timed out"})
    assert (failed.reading.status, failed.reading.label) == ("error", None)


def test_the_labels_of_one_call_are_one_judgment_in_any_order(tmp_path):
    def call(first, second):
        entry = {"name": "topic", "success": True}
        return entry | {"label": first, "evaluationModel": "m"}, entry | {"label": second}

    found = classified(tmp_path, *call("refund", "billing"), *call("billing", "refund"))
    assert [(j.reading.label, j.judge.model) for j in found] == [("billing, refund", "m")] * 2


@pytest.mark.parametrize(("on_trace", "runs"), [(None, 2), (0, 1), (1, 1), (2, 2)])
def test_a_result_that_a_trace_stored_twice_counts_once(tmp_path, on_trace, runs):
    case = case_of("c", "Q", "A", reason="Fine.")
    if on_trace is not None:
        case["trace"] = {"metricsData": case["metricsData"] * on_trace}
    case["metricsData"] *= 2
    assert len(read(save(tmp_path / "run.json", run_of(case))).judgments) == runs
