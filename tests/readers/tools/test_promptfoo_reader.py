import copy

import pytest
from readers.tools.tool_files import load, read, save, save_lines

REPEAT = {
    ("refund-window", "accuracy"): [0.9, 0.9, 0.9],
    ("refund-window", "tone"): [0.1, 0.3, 0.2],
    ("gift-card", "accuracy"): [0.9, "error", 0.9],
    ("gift-card", "tone"): [0.2, "error", 0.9],
}


def component(score, reason="Fine.", **assertion):
    assertion = {"type": "llm-rubric", "value": "Polite", **assertion}
    return {"pass": score >= 0.5, "score": score, "reason": reason, "assertion": assertion}


def row_of(*components, **fields):
    """A real row, with these results."""
    row = load("promptfoo/single.json")["results"]["results"][0]
    row["gradingResult"]["componentResults"] = list(components)
    return row | fields


def read_rows(tmp_path, *rows, **options):
    return read(save_lines(tmp_path / "rows.jsonl", rows), **options)


def test_repeats_are_runs_and_grader_errors_are_not_rejects():
    result = read("promptfoo/repeat.json")
    assert result.values() == REPEAT
    assert all(j.reading.counted_as_reject for j in result.failures())
    assert {judge.model for judge in result.all("judge")} == {"openai:chat:judge"}
    assert result.judgments[0].reading.threshold == 0.7


@pytest.mark.parametrize("name", ["repeat", "legacy"])
def test_jsonl_rows_in_any_order_give_the_same_runs(tmp_path, name):
    rows = load(f"promptfoo/{name}.json")["results"]["results"]
    assert read_rows(tmp_path, *rows[::-1]).values() == read(f"promptfoo/{name}.json").values()


def test_rows_without_a_repeat_index_are_grouped_by_content():
    assert read("promptfoo/legacy.json").values(by=["evaluator"]) == {
        "accuracy": [0.8, 0.8, "error"],
        "tone": [0.8, 0.9, 1],
    }


def test_both_outputs_of_one_evaluation_count_once(tmp_path):
    lines = save_lines(tmp_path / "a.jsonl", load("promptfoo/repeat.json")["results"]["results"])
    result = read(lines, "promptfoo/repeat.json")
    assert result.values() == REPEAT
    assert "shares 6 rows" in result.warnings["counted_once"]


def test_a_replay_is_cached_and_a_providers_prompt_cache_is_not(tmp_path):
    assert all(j.reading.cached for j in read("promptfoo/cached.json").judgments)
    partly = component(1) | {"tokensUsed": {"total": 140, "cached": 100}}
    assert not read_rows(tmp_path, row_of(partly)).judgments[0].reading.cached


def test_a_code_assertion_is_an_evaluator_and_the_echoed_answer_is_not_the_input():
    judgment = read("promptfoo/single.json").judgments[2]
    assert judgment.evaluator == "not-contains: Read the terms"
    assert judgment.judge.deterministic
    assert judgment.subject.input == "How long do I have to return a kettle?"


@pytest.mark.parametrize("beside", [True, False])
def test_the_children_of_an_assert_set_count_once(tmp_path, beside):
    children = [component(0.9, metric="tone"), component(0.2, metric="facts")]
    parent = {"pass": False, "score": 0.55, "reason": "Below.", "componentResults": children}
    row = row_of(parent, *children * beside, component(1, metric="length"))
    values = read_rows(tmp_path, row).values(by=["evaluator"])
    assert values == {"tone": [0.9], "facts": [0.2], "length": [1]}


def test_a_scripts_own_components_are_not_evaluators(tmp_path):
    part = {"pass": True, "score": 1, "reason": "Part."}
    script = component(0.6, type="javascript", metric="script") | {"componentResults": [part]}
    row = row_of(script, part | {"assertion": script["assertion"]})
    assert read_rows(tmp_path, row).values(by=["evaluator"]) == {"script": [0.6]}


def test_assertions_under_one_metric_are_matched_by_content(tmp_path):
    pair = [component(1, metric="m", value="Polite"), component(0, metric="m", value="True")]
    result = read_rows(tmp_path, row_of(*pair, repeatIndex=0), row_of(*pair[::-1], repeatIndex=1))
    assert result.values(by=["evaluator"]) == {
        "m (llm-rubric: Polite)": [1, 1],
        "m (llm-rubric: True)": [0, 0],
    }


def test_one_rubric_under_two_graders_is_one_evaluator_with_two_judges(tmp_path):
    row = row_of(component(1, provider="a:1"), component(0, provider={"id": "file:///me/b.py"}))
    result = read_rows(tmp_path, row)
    assert result.all("evaluator") == {"llm-rubric: Polite"}
    assert {judge.model for judge in result.all("judge")} == {"a:1", "file:b.py"}


def test_a_rubric_edited_between_runs_is_reported(tmp_path):
    rows = [row_of(component(1, metric="m", value=text)) for text in ("Polite", "Very polite")]
    assert "rubric_changed" in read_rows(tmp_path, *rows).warnings


@pytest.mark.parametrize(
    "change",
    [
        {"provider": {"id": "other"}, "promptIdx": 1},
        {"prompt": {"label": "other"}, "promptIdx": 1},
        {"promptIdx": 1},
        {"testCase": {"description": "refund-window", "vars": {"question": "Another?"}}},
        {"repeatGroupId": "test-1-vars-0"},
    ],
)
def test_other_prompts_providers_and_variables_are_other_cases(tmp_path, change):
    row = row_of(component(1), repeatIndex=0, repeatGroupId="test-0-vars-0")
    assert len(read_rows(tmp_path, row, row | change).all("case_id")) == 2


def test_a_test_without_a_description_goes_by_its_variables_and_can_be_hidden(tmp_path):
    row = row_of(component(1), testCase={"vars": {"q": "Secret?", "__repeatIndex": 2}})
    assert read_rows(tmp_path, row).all("case_id") == {"Secret?"}
    hidden = read_rows(tmp_path, row, omit_text=True).judgments[0]
    assert "Secret" not in hidden.case_id
    assert "Polite" not in hidden.evaluator


def test_a_row_whose_provider_failed_has_an_error_for_each_assertion(tmp_path):
    evaluation = load("promptfoo/repeat.json")
    evaluation["results"]["results"][1] |= {
        "gradingResult": None,
        "response": None,
        "error": "Error: timed out\n    at call (/home/me/provider.js:3:9)",
    }
    result = read(save(tmp_path / "a.json", evaluation))
    expected = copy.deepcopy(REPEAT)
    expected["refund-window", "accuracy"][1] = expected["refund-window", "tone"][1] = "error"
    assert result.values() == expected
    assert "Error: timed out" in result.all("error")


@pytest.mark.parametrize(
    ("reason", "value"),
    [("API error: 500 Server Error", "error"), ("API error handling is not explained.", 0)],
)
def test_a_grader_failure_without_its_flag_is_known_by_its_message(tmp_path, reason, value):
    result = read_rows(tmp_path, row_of(component(0, reason, type="factuality", metric="m")))
    assert result.values(by=["evaluator"]) == {"m": [value]}


@pytest.mark.parametrize("kind", ["latency", "not-llm-rubric"])
def test_a_threshold_that_is_not_on_the_score_is_dropped(tmp_path, kind):
    row = row_of(component(1, type=kind, threshold=2000))
    assert read_rows(tmp_path, row).judgments[0].reading.threshold is None


def test_numbers_that_went_through_a_data_frame_are_read(tmp_path):
    row = row_of(component(1) | {"score": "0.75"}, repeatIndex=2.0, testIdx="4")
    (judgment,) = read_rows(tmp_path, row).judgments
    assert (judgment.run, judgment.reading.score) == (3, 0.75)
