from readers.tools.tool_files import load, read, save


def judge(rubric, model="m"):
    return {"name": "LLMJudge", "arguments": {"rubric": rubric, "model": model}}


def case_of(name, assertions=(), failures=(), **fields):
    """Keys are numbered in the order of the results, as the tool numbers them."""
    keys = ["LLMJudge", "LLMJudge_2"]
    return {
        "name": name,
        "inputs": {"question": "Q"},
        "output": "A",
        "assertions": {
            key: {"name": "LLMJudge", "value": value, "source": source}
            for key, (source, value) in zip(keys, assertions, strict=False)
        },
        "evaluator_failures": [{"name": s["name"], "source": s} for s in failures],
        **fields,
    }


def read_cases(tmp_path, *cases, failures=()):
    report = {"name": "task", "cases": cases, "failures": failures}
    return read(save(tmp_path / "report.json", report))


def test_a_failure_joins_its_named_evaluator():
    result = read("pydantic-evals/repeat.json")
    assert result.values() == {
        ("refund-window", "accuracy"): ["error", False, False],
        ("refund-window", "tone"): [True, False, True],
        ("gift-card", "accuracy"): [False, False, True],
        ("gift-card", "tone"): [False, "error", True],
    }
    assert {judge.model for judge in result.all("judge")} == {"openai:judge"}


def test_a_score_and_an_assertion_from_one_call_are_one_judgment():
    result = read("pydantic-evals/score-and-assertion.json")
    assert result.values() == {
        ("refund-window", "LLMJudge"): [0.9, 0.4, 0.8],
        ("lost-parcel", "LLMJudge"): [0.9, "error", 0.9],
    }
    assert [j.reading.passed for j in result.judgments[:3]] == [True, False, True]


def test_the_second_judge_does_not_take_the_place_of_a_first_that_failed(tmp_path):
    facts, tone = judge("Facts"), judge("Tone")
    result = read_cases(
        tmp_path,
        case_of("a [1/2]", [(facts, True), (tone, False)], source_case_name="a"),
        case_of("a [2/2]", [(tone, False)], [facts], source_case_name="a"),
    )
    assert result.values(by=["evaluator"]) == {
        "LLMJudge: Facts": [True, "error"],
        "LLMJudge: Tone": [False, False],
    }


def test_one_rubric_under_two_models_is_one_evaluator(tmp_path):
    result = read_cases(tmp_path, case_of("a", [(judge("R", m), True) for m in "xy"]))
    assert result.all("evaluator") == {"LLMJudge"}
    assert {judge.model for judge in result.all("judge")} == {"x", "y"}


def test_a_name_that_only_looks_like_a_repetition_is_kept(tmp_path):
    result = read_cases(tmp_path, case_of("part [2/3]", [(judge("R"), True)]))
    assert [(j.case_id, j.run) for j in result.judgments] == [("part [2/3]", 1)]


def test_an_unnamed_case_goes_by_its_inputs(tmp_path):
    assert read_cases(tmp_path, case_of("Case 4", [(judge("R"), True)])).all("case_id") == {"Q"}


def test_a_custom_evaluator_that_fails_fails_each_of_its_results(tmp_path):
    source = {"name": "Checks", "arguments": None}
    outputs = {
        "scores": {"length": {"value": 3, "source": source}},
        "labels": {"style": {"value": "plain", "source": source}},
    }
    result = read_cases(tmp_path, case_of("a", **outputs), case_of("b", failures=[source]))
    assert result.values(by=["evaluator"]) == {"length": [3, "error"], "style": ["plain", "error"]}


def test_a_failed_task_leaves_its_repetition_not_assessed(tmp_path):
    report = load("pydantic-evals/score-and-assertion.json")
    lost = report["cases"].pop(1)
    failure = {key: lost[key] for key in ("name", "source_case_name", "inputs")}
    result = read_cases(tmp_path, *report["cases"], failures=[failure | {"error_message": "Boom"}])
    assert result.values()["refund-window", "LLMJudge"] == [0.9, "error", 0.8]
    assert "The task failed: Boom" in result.all("error")
