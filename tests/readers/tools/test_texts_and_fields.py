"""What the tools' logs give besides verdicts: texts, `--by` fields and the judge's cost."""

import json

import pytest
from readers.tools.tool_files import context_of, load, read, save
from support import CONTROLS, write_csv

from evalarc_report import InputError
from evalarc_report.model.judgment import Measures

ABOUT = {"language": "de", "secret": "never shown"}


def promptfoo(folder):
    part = {
        "assertion": {"type": "llm-rubric", "value": "Be {{mood}}."},
        "pass": True,
        "tokensUsed": {"total": 12, "prompt": 10, "completion": 2},
        "metadata": {"renderedAssertionValue": "Be kind."},
    }
    row = {
        "testCase": {"vars": {"reference": "Right.", "context": ["One.", "Two."]} | ABOUT},
        "gradingResult": {"componentResults": [part]},
        "cost": 9,
        "latencyMs": 9,
    }
    return save(folder / "a.json", {"evalId": "e", "results": {"results": [row]}})


def inspect(folder):
    def call(span, tokens):
        usage = {"input_tokens": tokens, "input_tokens_cache_read": 4, "output_tokens": 2}
        output = {"usage": usage | {"total_cost": 0.5}, "time": 0.25}
        return {"event": "model", "span_id": span, "model": "m", "output": output}

    scoring = {"event": "span_begin", "id": "s", "type": "scorer", "name": "grader"}
    sample = {
        "id": 1,
        "target": ["Right."],
        "metadata": {"context": ["One.", "Two."]} | ABOUT,
        "scores": {"grader": {"value": "C"}},
        "events": [call("agent", 999), scoring, call("s", 6)],
    }
    spec = {"model": "agent", "scorers": [{"name": "grader", "options": {"rubric": "Be kind."}}]}
    return save(
        folder / "a.json", {"version": 2, "status": "success", "eval": spec} | {"samples": [sample]}
    )


def deepeval(folder):
    log = "Criteria:\nBe kind. \n \nEvaluation Steps:\n[] \n \nRubric:\nNone \n \nScore: 1"
    cost = {"inputTokenCount": 10, "outputTokenCount": 2, "evaluationCost": 0.5}
    case = {
        "expectedOutput": "Right.",
        "context": ["One."],
        "retrievalContext": ["One.", "Two."],
        "metadata": ABOUT,
        "inputTokenCount": 999,
        "metricsData": [{"name": "Tone", "score": 1, "verboseLogs": log} | cost],
    }
    return save(folder / "a.json", {"testCases": [case]})


def mlflow(folder):
    cost = {"judgeInputTokens": "10", "judgeOutputTokens": "2", "judgeCost": "0.5"}
    metadata = {f"mlflow.assessment.{key}": value for key, value in cost.items()}
    retriever = {"mlflow.spanType": '"RETRIEVER"', "mlflow.spanOutputs": '["One.", "Two."]'}
    row = {
        "request": "Q",
        "tone/value": True,
        "expected_response/value": "Right.",
        "tags": ABOUT,
        "execution_duration": 999,
        "spans": [{"attributes": retriever}],
        "assessments": [
            {"assessment_name": "tone", "metadata": metadata | {"guideline": "Be kind."}}
        ],
    }
    return write_csv(folder / "a.csv", [row])


def ragas(folder):
    row = {"user_input": "Q", "reference": "Right.", "retrieved_contexts": ["One.", "Two."]}
    return write_csv(folder / "a.csv", [row | {"rubrics": {"top": "Be kind."}, "tone": 1} | ABOUT])


def pydantic_evals(folder):
    result = {"value": True, "source": {"name": "LLMJudge", "arguments": ["Be kind."]}}
    case = {"name": "c", "expected_output": "Right.", "metadata": ABOUT, "metrics": {"cost": 9}}
    cases = [case | {"assertions": {"LLMJudge": result}}]
    return save(folder / "a.json", {"name": "n", "cases": cases, "failures": []})


def strands(folder):
    case = {"expected_output": "Right.", "expected_assertion": "Be kind.", "metadata": ABOUT}
    report = {"overall_score": 1, "scores": [1], "test_passes": [True], "cases": [case]}
    return save(folder / "a.json", report)


BOTH = "One.\n\nTwo."
TOOLS = [
    (promptfoo, BOTH, "Be kind.", Measures(10, 2)),
    (inspect, BOTH, "Be kind.", Measures(10, 2, 250, 0.5)),
    (deepeval, BOTH, "Be kind.", Measures(10, 2, None, 0.5)),
    (mlflow, BOTH, "Be kind.", Measures(10, 2, None, 0.5)),
    (ragas, BOTH, "top: Be kind.", None),
    (pydantic_evals, None, "Be kind.", None),
    (strands, None, "Be kind.", None),
]


@pytest.mark.parametrize(("write", "context", "rubric", "measures"), TOOLS)
def test_the_texts_and_the_judges_own_cost(tmp_path, write, context, rubric, measures):
    (judgment,) = read(write(tmp_path)).judgments
    subject = judgment.subject
    assert (subject.reference, subject.context, subject.rubric) == ("Right.", context, rubric)
    assert judgment.measures == measures
    assert subject.metadata == ()


@pytest.mark.parametrize("write", [tool[0] for tool in TOOLS])
def test_only_the_named_field_is_kept_and_an_unknown_one_lists_the_rest(tmp_path, write):
    (judgment,) = read(write(tmp_path), by=["Language"]).judgments
    assert judgment.subject.metadata == (("Language", "de"),)
    with pytest.raises(InputError, match="language"):
        read(write(tmp_path), by=["country"])


def test_fields_with_a_few_values_are_offered_and_tags_are_one_value(tmp_path):
    cases = [
        {
            "name": f"c{n}",
            "tags": ["b", "a"],
            "metadata": {"user": {"tier": n % 2}, "serial": n, "same": 1},
            "metricsData": [{"name": "Tone", "score": 1}],
        }
        for n in range(30)
    ]
    path = save(tmp_path / "a.json", {"testCases": cases})
    assert context_of(path).fields == ["user.tier"]
    first = read(path, by=["tags", "metadata.user.tier"]).judgments[0]
    assert first.subject.metadata == (("tags", "a, b"), ("metadata.user.tier", "0"))


def test_inspects_model_is_the_agents_and_the_parts_of_a_value_share_its_cost(tmp_path):
    log = json.loads(inspect(tmp_path).read_text())
    log["samples"][0]["scores"]["grader"]["value"] = {"tone": 1, "facts": 0}
    result = read(save(tmp_path / "a.json", log), by=["model"])
    assert result.all("measures") == {Measures(5, 1, 125, 0.25)}
    assert {subject.metadata for subject in result.all("subject")} == {(("model", "agent"),)}


def test_a_replay_costs_nothing_known():
    replays = [each for each in read("promptfoo/cached.json").judgments if each.reading.cached]
    assert {each.measures for each in replays} == {None}


def test_agentcore_tokens(tmp_path):
    response = load("agentcore/session-1.json")
    response["evaluationResults"][0]["tokenUsage"] = {"inputTokens": 10, "outputTokens": 2}
    assert read(save(tmp_path / "a.json", response)).judgments[0].measures == Measures(10, 2)


def traced(folder, *spans):
    """The first control, with these spans in its first case, and that case's id."""
    run = json.loads(CONTROLS[0].read_text())
    case = run["cases"][0]
    trace = case["trace_ids"][0]
    case["spans"] += [{"traceId": trace, "spanId": f"s{n}"} | s for n, s in enumerate(spans)]
    run["dataset"]["cases"][0]["metadata"] = ABOUT
    return save(folder / "a.json", run), case["case_id"], trace


def parts(role, text):
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])


@pytest.mark.parametrize(
    "span",
    [
        {"attributes": {"input.value": "Q", "output.value": "A"}},
        {"attributes": {"gen_ai.prompt.0.content": "Q", "gen_ai.completion.0.content": "A"}},
        {
            "attributes": [
                {"key": "gen_ai.input.messages", "value": {"stringValue": parts("user", "Q")}},
                {
                    "key": "gen_ai.output.messages",
                    "value": {"stringValue": parts("assistant", "A")},
                },
            ]
        },
        {
            "events": [
                {"name": "gen_ai.user.message", "attributes": {"content": '[{"text": "Q"}]'}},
                {"name": "gen_ai.choice", "attributes": {"message": "A"}},
            ]
        },
    ],
)
def test_a_trace_gives_the_prompt_and_completion_of_its_spans(tmp_path, span):
    path, case, trace = traced(tmp_path, span)
    assert context_of(path).recording.cases[case].judged(trace, None) == ("Q", "A")
    assert context_of(path, omit_text=True).recording.cases[case].judged(None, None) == (None, None)


def test_a_span_has_its_own_texts_and_a_trace_its_first_and_last(tmp_path):
    def step(start, asked, said):
        attributes = {"input.value": asked, "output.value": said}
        return {"parentSpanId": "p", "startTimeUnixNano": start, "attributes": attributes}

    path, case, trace = traced(tmp_path, step("100", "Q2", "A2"), step("99", "Q1", "A1"))
    recorded = context_of(path).recording.cases[case]
    assert recorded.judged(trace, None) == ("Q1", "A2")
    assert recorded.judged(trace, "s0") == ("Q2", "A2")


def test_a_trace_is_sliced_by_its_datasets_fields_and_has_no_output_digest(tmp_path):
    path, case, _ = traced(tmp_path, {"attributes": {"output.value": "A"}})
    own = [each for each in read(path, by=["language"]).judgments if each.case_id == case]
    assert {each.subject.metadata for each in own} == {(("language", "de"),)}
    assert {each.subject.digest() for each in own} == {None}
