import pytest
from readers.tools.tool_files import FIXTURES, load, read, save, save_lines

from evalarc_report import InputError, Options, trace_stability

TRACE = "4bf92f3577b34da6a3ce929d0e0e473"
TOOL = "right_tool-a1b2c3d4e5"
TARGET = ("evaluator", "trace_id", "span_id")


def test_session_trace_and_tool_call_targets_are_kept_apart():
    result = read("agentcore")
    assert result.values(by=TARGET) == {
        ("Builtin.GoalSuccessRate", None, None): [1, 1, 1],
        ("Builtin.Helpfulness", TRACE + "1", None): [0.83, "error", 0.33],
        ("Builtin.Helpfulness", TRACE + "2", None): [0.83, 0.83, 0.83],
        (TOOL, TRACE + "1", "00f067aa0ba902b7"): ["yes", "no", "yes"],
    }
    assert result.all("error") == {None, "ThrottlingException: Rate exceeded"}


def test_responses_for_different_evaluators_share_their_runs():
    report = trace_stability([FIXTURES / "agentcore"], Options(pass_at_least=0.5))
    summary = report.stability.summary
    assert (summary.repetitions, summary.required_targets, summary.complete_targets) == (3, 4, 3)
    assert {"responses_grouped", "outputs_not_recorded"} <= {w.code for w in report.warnings}


def test_a_value_keeps_its_label():
    reading = read("agentcore/trace-1.json").judgments[0].reading
    assert (reading.score, reading.label) == (0.83, "Very Helpful")


@pytest.mark.parametrize("write", [save, save_lines])
def test_several_responses_in_one_file_are_runs(tmp_path, write):
    path = write(tmp_path / "a.json", [load(f"agentcore/tool-call-{n}.json") for n in (1, 2, 3)])
    assert read(path).values(by=["run"]) == {1: ["yes"], 2: ["no"], 3: ["yes"]}


def test_a_target_absent_from_one_response_does_not_shift_the_next(tmp_path):
    responses = [load(f"agentcore/trace-{n}.json") for n in (1, 2, 3)]
    del responses[1]["evaluationResults"][0]
    judgments = read(save(tmp_path / "a.json", responses)).judgments
    assert [j.run for j in judgments if j.trace_id == TRACE + "1"] == [1, 3]


def test_each_dimension_is_an_evaluator_and_a_failure_covers_them_all(tmp_path):
    good, failed = (load(f"agentcore/trace-{n}.json")["evaluationResults"][0] for n in (1, 2))
    scored = [good | {"evaluationDimensionName": name} for name in ("tone", "facts")]
    path = save(tmp_path / "a.json", [{"evaluationResults": r} for r in (scored, [failed])])
    assert read(path).values(by=["evaluator"]) == {
        "Builtin.Helpfulness/tone": [0.83, "error"],
        "Builtin.Helpfulness/facts": [0.83, "error"],
    }


def test_an_empty_response_is_refused_rather_than_dropped(tmp_path):
    with pytest.raises(InputError, match="no evaluation results"):
        read("agentcore/trace-1.json", save(tmp_path / "a.json", {"evaluationResults": []}))
