"""The guards against runs that are not repeats, and the gates that set the exit code."""

import html
import json

import pytest
from samples import put, rows_of, trace
from support import CONTROLS, ROOT

LONG = "The reply quotes the refund policy and gives the right deadline."
CONSISTENT = "--require-consistent-gates"


def rerun_agent(desk):
    rows = rows_of({"a": [1, 0], "b": [1, 1]}, output="Hello")
    rows[1]["output"] = "Goodbye"
    return desk.save("table.csv", rows)


def test_a_changed_output_is_refused_naming_the_case_and_runs(desk):
    message = desk.refused(rerun_agent(desk))
    assert "case 'a' differs between run '1' (table.csv, row 2) and run '2'" in message
    assert "--changed-outputs exclude" in message


def test_changed_outputs_can_be_left_out_and_are_counted(desk):
    assert desk.votes(
        rerun_agent(desk), "--changed-outputs", "exclude", "--pass-at-least", "1"
    ) == {"b": "PP"}
    assert desk.stability["summary"]["excluded_cases"] == 1


def test_leaving_out_every_case_is_refused(desk):
    table = desk.save("t.csv", "case_id,score,output\na,1,Hello\na,0,Goodbye\n")
    assert "no case remains" in desk.refused(table, "--changed-outputs", "exclude")


def test_a_change_is_found_behind_a_run_that_recorded_no_output(desk):
    table = desk.save("t.csv", "case_id,score,output\na,1,\na,1,Hello\na,1,\na,0,Goodbye\n")
    assert "between run '2' (t.csv, row 3) and run '4'" in desk.refused(table)


def test_a_change_is_found_when_runs_record_different_fields(desk):
    table = desk.save("t.csv", "case_id,score,input,output\na,1,Hi,\na,1,,Hello\na,0,,Goodbye\n")
    assert "between run '2' (t.csv, row 3) and run '3'" in desk.refused(table)


def test_line_endings_do_not_make_an_output_differ(desk):
    rows = rows_of({"a": [1, 0]}, output="One\nTwo")
    rows[1]["output"] = "One\r\nTwo"
    assert desk.votes(desk.save("table.jsonl", rows)) == {"a": "PR"}


def test_outputs_that_are_not_recorded_are_said_to_be_unchecked(desk):
    assert "outputs_not_recorded" in desk.built(desk.table({"a": [1, 0]})).warnings
    assert "outputs_not_recorded" not in desk.built(desk.table({"a": [1, 0]}, output="Hi")).warnings


def test_a_warning_is_in_the_json_on_the_terminal_and_on_the_page(desk):
    result = desk.built(desk.table({"a": [0.9, 0.2]}, threshold=0.5, passed=True, output="Hi"))
    (warning,) = result.json["warnings"]
    assert warning["code"] == "gate_conflict"
    assert "table.csv, row 3" in warning["message"]
    assert warning["message"] in result.stderr
    assert warning["message"] in html.unescape(desk.page)


@pytest.mark.parametrize("extra", [[], ["--omit-text"]])
@pytest.mark.parametrize("gate", [[CONSISTENT], ["--max-flip-chance", "0.5"]])
def test_runs_with_the_same_long_explanations_cannot_pass_a_gate(desk, gate, extra):
    rows = rows_of({"a": [1, 1], "b": [0, 0], "c": [1, 1]})
    table = desk.save("t.csv", [row | {"explanation": LONG + row["case_id"]} for row in rows])
    result = desk.run(table, *gate, *extra)
    assert (result.code, "identical_runs" in result.warnings) == (2, True)
    assert desk.run(table, *gate, *extra, "--allow-identical-runs").code == 0


def test_short_or_differing_explanations_are_not_suspect(desk):
    assert desk.run(desk.table({"a": [1, 1], "b": [0, 0]}, explanation="OK"), CONSISTENT).code == 0
    rows = rows_of({"a": [1, 1], "b": [0, 0]}, explanation=LONG)
    rows[3]["explanation"] += " Mostly."
    assert desk.run(desk.save("table.csv", rows), CONSISTENT).code == 0


def test_files_with_the_same_bytes_cannot_pass_a_gate(desk):
    names = [desk.save(name, "case_id,passed\na,true\n") for name in ("one.csv", "two.csv")]
    result = desk.run(*names, CONSISTENT)
    assert result.code == 2
    assert "one.csv and two.csv are one file" in result.stderr


def test_identical_trace_runs_cannot_pass_a_gate(desk):
    def explained(document):
        second = document["cases"][1]
        document["cases"].append(json.loads(json.dumps(second).replace('-b"', '-c"')))
        document["cases"][2]["case_id"] = "c"
        document["dataset"]["cases"].append(document["dataset"]["cases"][1] | {"id": "c"})
        for n in range(3):
            path = f"cases[{n}].evaluation_response.evaluationResults[0].explanation"
            document = put(document, path, f"{LONG} {n}")
        return document

    result = desk.run(*desk.traces(explained(trace(run)) for run in "ab"), CONSISTENT)
    assert (result.code, "identical_runs" in result.warnings) == (2, True)


def test_cache_replays_cannot_pass_a_gate_even_when_identical_runs_may(desk):
    log = (ROOT / "tests" / "fixtures" / "tools" / "promptfoo" / "cached.json").read_bytes()
    runs = desk.folder / "first.json", desk.folder / "second.json"
    runs[0].write_bytes(log)
    runs[1].write_bytes(log + b"\n")
    result = desk.run(*runs, "--max-flip-chance", "1", "--allow-identical-runs")
    assert (result.code, "cached" in result.warnings) == (2, True)


def test_the_same_file_twice_is_refused_however_it_is_spelled(desk):
    table = desk.table({"a": [1, 0]})
    (desk.folder / "link.csv").symlink_to(table)
    for again in (table, f"./{table}", "link.csv", "."):
        assert "given twice" in desk.refused(table, again)


@pytest.mark.parametrize(
    ("scores", "options", "code"),
    [
        ({"a": [1, 0], "b": [1, None]}, "", 0),
        ({"a": [1, 1], "b": [0, 0]}, CONSISTENT, 0),
        ({"a": [0, 0]}, CONSISTENT, 0),
        ({"a": [1, 2]}, CONSISTENT, 0),
        ({"a": [1, 0]}, CONSISTENT, 1),
        ({"a": [1, None]}, CONSISTENT, 2),
        ({"a": [1, 0], "b": [1, None]}, CONSISTENT, 2),
        ({"a": [1, 1]}, "--max-flip-chance 0", 0),
        ({"a": [1, 0], "b": [1, 1]}, "--max-flip-chance 0.5", 0),
        ({"a": [1, 0], "b": [1, 1]}, "--max-flip-chance 0.49", 1),
        ({n: [1, 1, 1, 1, n > 2] for n in range(10)}, "--max-flip-chance 0.12", 0),
        ({"a": [1, None], "b": [None, 1]}, "--max-flip-chance 1", 2),
        ({"a": [1, 1], "b": [1, None]}, "--max-missing 0.25", 0),
        ({n: [1, 1 if n > 2 else None] for n in range(5)}, "--max-missing 0.3", 0),
        ({"a": [1, 1], "b": [1, None]}, "--max-missing 0.24", 2),
        ({"a": [1, 0], "b": [1, None]}, "--max-flip-chance 0 --max-missing 0", 2),
    ],
)
def test_a_gate_sets_the_exit_code_after_the_report_is_written(desk, scores, options, code):
    numbers = {case: [s if s is None else int(s) for s in each] for case, each in scores.items()}
    result = desk.run(desk.table(numbers), "--pass-at-least", "1", *options.split())
    assert result.code == code, result.stderr
    assert result.json["summary"] == desk.stability["summary"]
    assert ("not met" in result.stderr) == bool(code)


@pytest.mark.parametrize(
    ("bad", "option", "code"), [([1, 0], "--max-flip-chance", 1), ([1, None], "--max-missing", 2)]
)
def test_pooling_does_not_hide_one_bad_evaluator(desk, bad, option, code):
    rows = [
        *rows_of({n: [1, 1] for n in range(20)}, evaluator="steady"),
        *rows_of({0: bad}, evaluator="shaky"),
    ]
    result = desk.run(desk.save("table.csv", rows), "--pass-at-least", "1", option, "0.1")
    assert result.code == code
    assert "on shaky" in result.stderr


def test_the_controls_lack_the_evidence_for_consistent_gates(desk):
    assert desk.run(*CONTROLS, CONSISTENT).code == 2
