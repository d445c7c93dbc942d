"""`evalarc.trace-input.v1`: the controls, the statuses, the case gates and each refusal."""

import json

import pytest
from samples import CONTROLS_SHA256, REMOVED, controls, put, trace
from support import CONTROLS

RESULTS = "cases[0].evaluation_response.evaluationResults"
GOAL, TONE, USE = (f"{RESULTS}[{index}]" for index in range(3))
CALL = "cases[0].skill_calls[0]"
CASE_A = trace("any")["cases"][0]


def edited(desk, changes):
    """Two runs, each with these changes."""
    documents = [trace("one"), trace("two")]
    for document in documents:
        for path, value in changes.items():
            put(document, path, value)
    return desk.traces(documents)


def test_the_controls_give_their_known_figures_and_hash(desk):
    printed = desk.built(*CONTROLS).json
    expected = {
        "repetitions": 3,
        "required_targets": 5,
        "complete_targets": 4,
        "incomplete_targets": 1,
        "not_applicable_targets": 0,
        "gate_disagreements": 1,
        "score_disagreements": 2,
        "all_rejected_targets": 1,
    }
    assert expected.items() <= printed["summary"].items()
    assert printed["fixed_record_sha256"] == CONTROLS_SHA256
    assert printed["summary"] == desk.stability["summary"]
    assert {target["case_id"]: target["state"] for target in desk.targets} == {
        "same-pass": "same_gate",
        "same-reject": "same_gate",
        "gate-flip": "disagreement",
        "score-only-change": "same_gate",
        "partial-judgments": "incomplete",
    }


def test_each_level_has_its_targets_and_an_unused_skill_is_not_applicable(desk):
    summary = desk.built(*edited(desk, {})).json["summary"]
    fields = ("case_id", "evaluator", "trace_id", "span_id", "expected", "state")
    assert [tuple(map(target.get, fields)) for target in desk.targets] == [
        ("a", "goal", None, None, 2, "same_gate"),
        ("a", "tone", "trace-a", None, 2, "same_gate"),
        ("a", "use", "trace-a", "s1", 2, "same_gate"),
        ("b", "goal", None, None, 2, "same_gate"),
        ("b", "tone", "trace-b", None, 2, "same_gate"),
        ("b", "use", None, None, 0, "not_applicable"),
    ]
    assert (summary["required_targets"], summary["not_applicable_targets"]) == (5, 1)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({GOAL: REMOVED}, ("missing", None, None, None)),
        ({f"{GOAL}.errorCode": "SKIPPED"}, ("skipped", None, None, "SKIPPED")),
        ({f"{GOAL}.errorCode": "Timeout"}, ("error", None, None, "Timeout")),
        ({f"{GOAL}.errorCode": "E", f"{GOAL}.errorMessage": "Slow"}, ("error", None, None, "Slow")),
        ({f"{GOAL}.errorCode": ""}, ("assessed", 1, True, None)),
        ({f"{GOAL}.label": "Skipped"}, ("skipped", None, None, None)),
        ({f"{GOAL}.value": None}, ("unassessed", None, None, None)),
        ({f"{GOAL}.value": 0}, ("assessed", 0, False, None)),
        ({f"{GOAL}.value": 0.5}, ("assessed", 0.5, True, None)),
    ],
)
def test_a_judgment_has_the_first_status_that_applies(desk, changes, expected):
    desk.built(*edited(desk, changes))
    observation = desk.targets[0]["observations"][0]
    assert tuple(map(observation.get, ("status", "value", "accepted", "error"))) == expected


@pytest.mark.parametrize("label", ["skipped", "N/A", "4", "pass"])
def test_a_label_on_the_scale_means_only_what_the_scale_says(desk, label):
    desk.built(*edited(desk, {"evaluators[1].rating.labels[2]": label, f"{TONE}.label": label}))
    assert (desk.targets[1]["observed_values"], desk.targets[1]["rejected"]) == ([label], 2)


@pytest.mark.parametrize(
    ("changes", "gate"),
    [
        ({}, "accepted"),
        ({f"{TONE}.label": "poor"}, "rejected"),
        ({f"{TONE}.label": "poor", GOAL: REMOVED}, "incomplete"),
        ({f"{CALL}.receipt.bundle_sha256": "d" * 64}, "rejected"),
        ({f"{CALL}.receipt": None}, "incomplete"),
        ({"configuration.skills.refund": None}, "incomplete"),
        ({USE: REMOVED, CALL: REMOVED}, "rejected"),
        ({"cases[0].skill_observation_complete": False}, "incomplete"),
        ({"dataset.cases[0].expected_skills": [], f"{CALL}.receipt": None}, "accepted"),
        (
            {"dataset.cases[0].expected_skills": [], f"{CALL}.receipt.bundle_sha256": "d" * 64},
            "rejected",
        ),
    ],
)
def test_a_case_has_the_first_gate_that_applies(desk, changes, gate):
    desk.built(*edited(desk, changes))
    assert [each["gate"] for each in desk.stability["cases"][0]["case_gates"]] == [gate, gate]


SECOND_CALL = {**CASE_A["skill_calls"][0], "trace_id": "trace-b"}
OTLP = [{"key": "session.id", "value": {"stringValue": "other"}}]


@pytest.mark.parametrize(
    ("path", "value", "found"),
    [
        (f"{GOAL}.value", float("nan"), "NaN"),
        (f"{GOAL}.value", float("inf"), "Infinity"),
        ("configuration.model_parameters.temperature", float("nan"), "NaN"),
        (f"{GOAL}.value", True, "True"),
        (f"{GOAL}.value", "1", "'1'"),
        (f"{GOAL}.value", 1.5, "outside the scale"),
        (f"{TONE}.label", "Good", "not on the scale"),
        ("dataset.cases[1].id", "a", "repeated"),
        ("cases[1].case_id", "a", "repeated"),
        ("cases[1].case_id", "c", "not in dataset.cases"),
        ("evaluators[1].id", "goal", "repeated"),
        ("cases[1].session_id", "session-a", "repeated"),
        ("cases[1].trace_ids[0]", "trace-a", "repeated"),
        ("cases[0].spans[1]", CASE_A["spans"][0], "repeated"),
        ("cases[1].skill_calls[0]", SECOND_CALL, "'load-1' is repeated"),
        (f"{RESULTS}[3]", CASE_A["evaluation_response"]["evaluationResults"][0], "already"),
        ("cases[0].spans[0].traceId", "trace-b", "not in this case's trace_ids"),
        ("cases[0].spans[0].attributes", {"session.id": "other"}, "session.id is 'other'"),
        ("cases[0].spans[0].attributes", OTLP, "session.id is 'other'"),
        ("cases[0].trace_ids[1]", "trace-c", "has no span"),
        (CALL, {**CASE_A["skill_calls"][0], "span_id": "s9"}, "not among the spans"),
        (f"{CALL}.receipt.name", "other", "receipt is for 'other'"),
        (f"{GOAL}.evaluatorId", "other", "not declared"),
        (f"{GOAL}.context.spanContext.sessionId", "session-b", "'session-b'"),
        (f"{GOAL}.context.spanContext", {"sessionId": "session-a", "traceId": "trace-a"}, "level"),
        (f"{TONE}.context.spanContext", {"sessionId": "session-a"}, "trace level"),
        (f"{USE}.context.spanContext", {"sessionId": "session-a", "traceId": "trace-a"}, "level"),
        ("evaluators[0].rating", {"kind": "numeric", "min": 0, "max": 1, "pass_at_least": 2}, "2"),
        ("evaluators[0].rating", {"kind": "numeric", "min": 1, "max": 1, "pass_at_least": 1}, "<"),
        ("evaluators[1].rating.pass_labels", [], "at least 1"),
        ("evaluators[1].rating.pass_labels[0]", "great", "not one of the labels"),
        ("provenance.kind", "real", "'real'"),
        ("schema_version", "evalarc.trace-input.v2", "v2"),
        ("cases[0].session_id", REMOVED, "missing"),
    ],
)
def test_a_fault_is_refused_with_its_file_and_path(desk, path, value, found):
    place, _, rest = (
        desk.refused(*edited(desk, {path: value})).removeprefix("error: ").partition(":")
    )
    assert place.startswith("run-1.json")
    assert path in place
    assert found in rest


def test_a_repeated_key_is_refused_with_its_path(desk):
    text = json.dumps(trace("two")).replace('"value": 1', '"value": 1, "value": 0', 1)
    message = desk.refused(desk.save("a.json", trace("one")), desk.save("b.json", text))
    assert f"b.json, at {GOAL}.value: the key 'value' is repeated" in message


def test_a_number_too_large_for_a_float_is_refused_in_a_frozen_field(desk):
    texts = [
        json.dumps(trace(run)).replace('"temperature": 1', '"temperature": 1e999') for run in "ab"
    ]
    assert "configuration.model_parameters.temperature" in desk.refused(*desk.traces(texts))


def test_a_repeated_run_id_names_both_files(desk):
    message = desk.refused(*desk.traces([trace("one"), trace("one")]))
    assert "run-2.json, at run_id: 'one' is also the run_id of run-1.json" in message


@pytest.mark.parametrize(
    ("path", "value", "shown"),
    [
        ("configuration.model", "other", '"other" here, "agent" in run-1.json'),
        ("configuration.model_parameters.temperature", True, "true here, 1 in run-1.json"),
        ("cases[1].spans[0].name", "new", '"new" here, nothing in run-1.json'),
        ("provenance.kind", "recorded", '"recorded" here, "synthetic" in run-1.json'),
        ("dataset", REMOVED, "nothing here"),
        ("cases[1]", REMOVED, "nothing here"),
    ],
)
def test_a_recording_that_differs_names_both_files_and_values(desk, path, value, shown):
    message = desk.refused(*desk.traces([trace("one"), put(trace("two"), path, value)]))
    assert f"run-2.json, at {path}" in message
    assert shown in message


def test_case_order_and_the_spelling_of_numbers_change_nothing(desk):
    plain = desk.built(*CONTROLS).json["summary"]
    documents = controls()
    documents[0]["cases"].reverse()
    documents[1]["evaluators"][0]["rating"]["max"] = 1.0
    put(documents[1], f"{GOAL}.value", 1.0)
    printed = desk.built(*desk.traces(documents)).json
    assert (printed["summary"], printed["fixed_record_sha256"]) == (plain, CONTROLS_SHA256)


def test_unknown_fields_are_kept_and_hashed(desk):
    plain = desk.built(*edited(desk, {})).json["fixed_record_sha256"]
    extra = desk.built(*edited(desk, {"dataset.owner": "Zoë"})).json["fixed_record_sha256"]
    assert extra != plain
    assert desk.stability["dataset"]["owner"] == "Zoë"


def test_more_than_twenty_runs_keep_their_given_order_through_links(desk):
    names = desk.traces(trace(f"r{number}") for number in range(25, 0, -1))
    (desk.folder / "link.json").symlink_to(names[0])
    desk.built("link.json", *names[1:])
    runs = [each["run_id"] for each in desk.targets[0]["observations"]]
    assert runs == [f"r{number}" for number in range(25, 0, -1)]


def test_a_score_key_in_place_of_value_warns(desk):
    result = desk.built(*edited(desk, {f"{GOAL}.value": REMOVED, f"{GOAL}.score": 1}))
    assert "score_without_value" in result.warnings
    assert desk.targets[0]["assessed"] == 0


def test_a_gate_option_or_a_table_beside_trace_inputs_is_refused(desk):
    assert "carry their own pass rules" in desk.refused(*CONTROLS, "--pass-at-least", "0.1")
    assert "not a trace input" in desk.refused(*CONTROLS, desk.table({"a": [1, 0]}))
