"""Places where a tool's file says one thing and its judge said another."""

import json

import pytest
from readers.tools.tool_files import read, save
from support import cli, write_csv

from evalarc_report import InputError, Options, trace_stability
from evalarc_report.model.judgment import Judge, Subject
from evalarc_report.readers.tools.texts import released_subject


def promptfoo(path, assertion, **component):
    graded = {"componentResults": [{"assertion": assertion, **component}]}
    row = {"testCase": {"description": "t"}, "response": {"output": "A"}, "gradingResult": graded}
    return save(path, {"evalId": path.name, "results": {"version": 3, "results": [row]}})


def weightless(folder, scores, **assertion):
    assertion = {"type": "llm-rubric", "value": "polite", "weight": 0, **assertion}
    return [
        promptfoo(folder / f"{run}.json", assertion, score=score, **{"pass": True})
        for run, score in enumerate(scores)
    ]


def flips(paths, **options):
    return trace_stability(paths, Options(**options)).stability.summary.gate_disagreements


def test_a_weightless_assertion_goes_by_its_score_and_threshold(tmp_path):
    assert flips(weightless(tmp_path, [0.9, 0.1], threshold=0.5)) == 1
    assert flips(weightless(tmp_path, [0.9, 0.6], threshold=0.5)) == 0


def test_a_weightless_assertion_with_no_threshold_needs_a_pass_rule(tmp_path):
    paths = weightless(tmp_path, [0.9, 0.1])
    with pytest.raises(InputError, match="pass_at_least"):
        flips(paths)
    assert flips(paths, pass_at_least=0.5) == 1


@pytest.mark.parametrize(
    ("assertion", "score", "passed"),
    [
        ({"type": "contains"}, 0, False),
        ({"type": "not-contains"}, 1, True),
        ({"type": "not-llm-rubric", "threshold": 0.7}, 1 - 0.7, False),
        ({"type": "not-llm-rubric", "threshold": 0.7}, 0.4, True),
    ],
)
def test_a_weightless_verdict_that_follows_from_the_score(tmp_path, assertion, score, passed):
    (judgment,) = read(*weightless(tmp_path, [score], **assertion)).judgments
    assert judgment.reading.passed is passed


@pytest.mark.parametrize(
    ("assertion", "passed", "score", "reason", "status"),
    [
        ({"type": "select-best"}, False, 0, "Invalid select-best verdict: NaN", "error"),
        ({"type": "select-best"}, False, 0, "The provider is down", "error"),
        ({"type": "factuality"}, False, 0, "TypeError: fetch failed", "error"),
        ({"type": "llm-rubric"}, False, 0, "Error: the date is wrong", "assessed"),
        ({"type": "select-best"}, False, 0, "Output not selected: short", "assessed"),
        ({"type": "webhook"}, False, 0, "Webhook error: fetch failed", "error"),
        ({"type": "not-llm-rubric"}, True, 1, "API error: 503 Unavailable", "error"),
        ({"type": "not-classifier"}, True, 0, "API call error: refused", "error"),
        ({"type": "llm-rubric", "weight": 0}, True, 0, "API error: 503 Unavailable", "error"),
        ({"type": "llm-rubric"}, True, 1, "API error: 503 is explained well", "assessed"),
    ],
)
def test_promptfoo_failures(tmp_path, assertion, passed, score, reason, status):
    path = promptfoo(tmp_path / "a.json", assertion, score=score, reason=reason, **{"pass": passed})
    (judgment,) = read(path).judgments
    assert judgment.reading.status == status
    assert judgment.reading.counted_as_reject == (status == "error" and not passed)


@pytest.mark.parametrize("wrapped", [True, False])
def test_promptfoo_results_of_version_2(tmp_path, wrapped):
    def row(prompt, passed):
        part = {"pass": passed, "assertion": {"type": "llm-rubric", "metric": "tone"}}
        return {
            "prompt": {"raw": "p", "display": prompt},
            "vars": {"q": "Why?"},
            "gradingResult": {"componentResults": [part]},
            "namedScores": {},
        }

    failed = {"vars": {"q": "How?"}, "prompt": {"display": "short"}, "error": "down"}
    summary = {"version": 2, "results": [row("short", True), row("long", False), failed]}
    whole = {"results": summary, "shareableUrl": None}
    result = read(save(tmp_path / "a.json", whole if wrapped else summary))
    assert result.values(by=("case_id",)) == {"Why? / short": [True], "Why? / long": [False]}
    assert "results_skipped" in result.warnings


@pytest.mark.parametrize(
    "text",
    [
        "question,[echo] {{question}}\nq1,[PASS] a1\n",
        '"[echo] Say, {{id}}",id,Status,Score,Named Scores,Grader Reason\na,1,PASS,1.00,,Fine\n',
    ],
)
def test_promptfoos_csv_is_refused_with_the_remedy(tmp_path, text):
    with pytest.raises(InputError, match=r"promptfoo's CSV.*results\.json"):
        read(save(tmp_path / "a.csv", text))


def test_promptfoos_csv_beside_its_json_is_skipped(tmp_path):
    save(tmp_path / "a.csv", "question,[echo] {{question}}\nq1,[PASS] a1\n")
    promptfoo(tmp_path / "a.json", {"type": "llm-rubric"}, score=1)
    assert "a.csv" in read(tmp_path).warnings["files_skipped"]


def test_deepeval_expectations_are_an_evaluator(tmp_path):
    def run(name, **result):
        verdict = {"kind": "MUST_NOT", "condition": "shout", "status": "fail", "reason": "Loud."}
        found = {"verdicts": [verdict], "evaluationModel": "m", **result}
        case = {"name": "c", "input": "Q", "actualOutput": "A", "expectationsData": found}
        return save(tmp_path / name, {"testCases": [case]})

    paths = [
        run("1.json", success=False, score=0),
        run("2.json", success=True, score=1),
        run("3.json", success=False, error="Unable to evaluate expectations"),
    ]
    result = read(*paths)
    assert result.values() == {("c", "Expectations"): [0, 1, "error"]}
    assert result.judgments[0].explanation == "- MUST NOT: shout: fail. Loud."
    assert result.judgments[0].subject.rubric == "- MUST NOT: shout"
    assert flips(paths) == 1


def inspect(path, *samples):
    rows = [
        {"id": "a", "epoch": epoch, "input": "Q", "output": {"completion": "Done."}}
        | {"scores": {"grader": {"value": "C"}}}
        | sample
        for epoch, sample in enumerate(samples, 1)
    ]
    return save(path, {"version": 2, "status": "success", "eval": {}, "samples": rows})


def test_an_edited_score_is_read_as_the_scorer_gave_it(tmp_path):
    edit = {"value": "C", "explanation": "Checked.", "provenance": {"author": "someone"}}
    edited = edit | {"history": [{"value": "I", "explanation": "Wrong."}, edit]}
    scores = {"grader": edited, "added": edit | {"history": [edit]}}
    result = read(inspect(tmp_path / "a.json", {"scores": scores}))
    assert result.values() == {("a", "grader"): ["I"]}
    assert result.all("explanation") == {"Wrong."}
    assert "2 scores" in result.warnings["scores_edited"]


def calling(tool, call_id="1"):
    call = {"id": call_id, "function": tool, "arguments": {"order": "attachment://n"}}
    messages = [
        {"role": "user", "content": "Q"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": "ok", "tool_call_id": call_id},
        {"role": "assistant", "content": "Done."},
    ]
    return {"messages": messages, "attachments": {"n": "seven"}}


def test_epochs_with_other_tool_calls_are_an_agent_rerun(tmp_path):
    with pytest.raises(InputError, match="changed_outputs"):
        flips([inspect(tmp_path / "a.json", calling("refund"), calling("delete"))])
    assert flips([inspect(tmp_path / "b.json", calling("refund"), calling("refund", "2"))]) == 0


def test_tool_calls_are_a_transcript_that_keeps_its_plain_form(tmp_path):
    asked = {"input": [{"role": "system", "content": "S"}, {"role": "user", "content": "Q"}]}
    (judgment,) = read(inspect(tmp_path / "a.json", calling("refund") | asked)).judgments
    calls = [{"name": "refund", "arguments": {"order": "seven"}}]
    assert json.loads(judgment.subject.input) == asked["input"]
    assert json.loads(judgment.subject.output) == [
        {"role": "assistant", "content": "", "tool_calls": calls},
        {"role": "tool", "content": "ok"},
        {"role": "assistant", "content": "Done."},
    ]
    assert released_subject(judgment, "inspect") == Subject("system: S\nuser: Q", "Done.")


@pytest.mark.parametrize(("ruled", "matched"), [("Done.", 2), ("Something else.", 1)])
def test_a_ruling_on_the_completion_alone_still_matches(tmp_path, ruled, matched):
    log = inspect(tmp_path / "a.json", calling("refund"), {"id": "b", "epoch": 1})
    rulings = [
        {"case_id": "a", "label": "pass", "output_sha256": Subject(output=ruled).digest()},
        {"case_id": "b", "label": "reject"},
    ]
    labels = write_csv(tmp_path / "rulings.csv", rulings)
    done = cli("calibrate", log, "--labels", labels, "-o", tmp_path / "out")
    assert [judge["n"] for judge in done.json["calibration"]["judges"].values()] == [matched]


def said(value, name="relevance", source="LLM_JUDGE", run="r1", chunk=None, **fields):
    metadata = {"mlflow.assessment.sourceRunId": run, "chunk_index": chunk}
    return {
        "assessment_name": name,
        "source": {"source_type": source, "source_id": "m"},
        "feedback": {"value": value},
        "metadata": {key: item for key, item in metadata.items() if item is not None},
        **fields,
    }


def mlflow(path, *assessments, **columns):
    values = {f"{a['assessment_name']}/value": a["feedback"].get("value") for a in assessments}
    row = {"request": "Q", "response": "A", "assessments": list(assessments), **values, **columns}
    return write_csv(path, [row])


def test_each_chunk_is_a_target_and_a_failure_stands_for_all(tmp_path):
    documents = json.dumps([{"page_content": "First."}, {"page_content": "Second."}])
    attributes = {"mlflow.spanType": '"RETRIEVER"', "mlflow.spanOutputs": documents}
    spans = [{"span_id": "AAAAAAAAAAE=", "attributes": attributes}]
    span = {"span_id": "0000000000000001"}
    chunks = said("no", chunk="0", **span), said("yes", chunk="1", **span)
    result = read(
        mlflow(tmp_path / "1.csv", *chunks, spans=spans),
        mlflow(tmp_path / "2.csv", said("yes", chunk="1"), said("yes", chunk="0")),
        mlflow(tmp_path / "3.csv", said(None, feedback={"error": {"error_message": "down"}})),
    )
    assert result.values(by=("span_id",)) == {
        "chunk 0": ["no", "yes", "error"],
        "chunk 1": ["yes", "yes", "error"],
    }
    assert [each.subject.context for each in result.judgments[:2]] == ["First.", "Second."]


def test_each_retriever_span_is_a_target(tmp_path):
    path = mlflow(tmp_path / "1.csv", said("no", span_id="x"), said("yes", span_id="y"))
    assert read(path).values(by=("span_id",)) == {"retrieval 0": ["no"], "retrieval 1": ["yes"]}


def test_a_persons_feedback_or_override_is_no_judgment(tmp_path):
    result = read(
        mlflow(
            tmp_path / "1.csv",
            said(True, "thumbs", "HUMAN", None),
            said(False, assessment_id="a-1", valid=False),
            said(True, source="HUMAN", run=None, overrides="a-1"),
        )
    )
    assert result.values() == {("Q", "relevance"): [False]}
    assert result.all("judge") == {Judge(model="m")}
    assert "relevance, thumbs" in result.warnings["human_feedback"]


def test_verdicts_left_on_a_stored_trace_are_not_repeats(tmp_path):
    logged = said(True, "online", run=None, assessment_id="a-0")
    first = [said("no", chunk=str(n), create_time="2026-01-01") for n in (0, 1)]
    second = [said("yes", run="r2", chunk=str(n), create_time="2026-01-02") for n in (0, 1)]
    result = read(
        mlflow(tmp_path / "1.csv", logged, *first),
        mlflow(tmp_path / "2.csv", logged, *second, *first),
    )
    assert result.values(by=("evaluator", "span_id")) == {
        ("online", None): [True],
        ("relevance", "chunk 0"): ["no", "yes"],
        ("relevance", "chunk 1"): ["no", "yes"],
    }
    assert "counted_once" in result.warnings


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_a_ragas_table_of_conversations(tmp_path, suffix):
    turns = [
        {"content": "Hi", "type": "human"},
        {"content": "", "type": "ai", "tool_calls": [{"name": "greet", "args": {}}]},
    ]
    row, path = {"user_input": turns, "on_topic": 1}, tmp_path / f"a.{suffix}"
    result = read(write_csv(path, [row]) if suffix == "csv" else save(path, json.dumps(row)))
    assert result.values(by=("evaluator",)) == {"on_topic": [1]}
    assert json.loads(result.judgments[0].subject.input) == [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": "", "tool_calls": [{"name": "greet", "arguments": {}}]},
    ]


def test_chunks_are_found_under_a_retyped_header(tmp_path):
    chunks = [said("no", "on_topic", chunk="0"), said("yes", "on_topic", chunk="1")]
    row = {"request": "Q", "On Topic/value": "yes", "assessments": chunks}
    result = read(write_csv(tmp_path / "a.csv", [row]))
    assert result.values(by=("span_id",)) == {"chunk 0": ["no"], "chunk 1": ["yes"]}


@pytest.mark.parametrize("cell", ["#DIV/0!", "#VALUE!"])
def test_a_spreadsheet_error_is_not_assessed_and_leaves_its_metric(tmp_path, cell):
    path = write_csv(tmp_path / "a.csv", [{"user_input": "Q", "response": "A", "tone": cell}])
    assert [each.reading.status for each in read(path).judgments] == ["unassessed"]
