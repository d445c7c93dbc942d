"""Tables that would otherwise give a false flip without a word."""

import pytest
from support import cli


def report(tmp_path, text, *options):
    (tmp_path / "t.csv").write_text(text)
    return cli("trace-stability", "t.csv", "--overwrite", *options, cwd=tmp_path)


def test_rulings_in_a_folder_are_not_a_run(tmp_path):
    (tmp_path / "in").mkdir()
    for name, flag in (("run-1", "true"), ("run-2", "yes")):
        (tmp_path / "in" / f"{name}.csv").write_text(f"case_id,passed\na,{flag}\n")
    (tmp_path / "in" / "rulings.csv").write_text(
        "case_id,label,annotator,queue\na,reject,,random\n"
    )
    result = cli("trace-stability", "in", cwd=tmp_path)
    summary = result.json["summary"]
    assert (summary["repetitions"], summary["gate_disagreements"]) == (2, 0)
    assert "rulings.csv" in result.stderr
    assert "--labels" in result.stderr


@pytest.mark.parametrize(
    ("label", "warns"),
    [("ERROR", True), ("timeout", True), ("skipped", True), ("parse_error", True), ("poor", False)],
)
def test_a_failure_written_as_a_label_is_pointed_out(tmp_path, label, warns):
    result = report(
        tmp_path, f"case_id,run_id,label\na,1,good\na,2,{label}\n", "--pass-label", "good"
    )
    assert ("failure_as_label" in result.warnings) == warns


def test_a_status_that_is_not_understood_is_named(tmp_path):
    result = report(tmp_path, "case_id,status,passed\na,x,true\na,y,false\n")
    assert "columns_unused" in result.warnings
    assert "named error" in result.stderr


def test_a_column_that_is_read_or_not_needed_is_not_named(tmp_path):
    rows = "a,x,true\na,x,false\n"
    mapped = report(tmp_path, "case_id,model,passed\n" + rows, "--column", "judge=model")
    beside = report(tmp_path, "case_id,model,passed,judge\n" + rows.replace("\n", ",j\n"))
    assert "columns_unused" not in mapped.warnings + beside.warnings


@pytest.mark.parametrize(("second", "warns"), [(0.7, True), (0.5, False)])
def test_a_threshold_that_moves_between_runs_is_pointed_out(tmp_path, second, warns):
    rows = f"a,1,0.6,0.5\na,2,0.6,{second}\nb,1,0.6,0.9\nb,2,0.6,0.9\n"
    result = report(tmp_path, "case_id,run_id,score,threshold\n" + rows)
    assert ("threshold_changed" in result.warnings) == warns


def test_help_shows_long_flags_whole(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert "--require-consistent-gates" in cli("trace-stability", "--help").stdout


@pytest.mark.parametrize("column", ["judge_label", "verdict", "prediction", "llm_score"])
def test_a_label_beside_what_looks_like_the_judges_is_pointed_out(tmp_path, column):
    text = f"case_id,run_id,label,{column}\na,1,pass,pass\na,2,pass,fail\n"
    assert f"'{column}' was read as the judge's verdict" in report(tmp_path, text).stderr
    assert "the judge's" not in report(tmp_path, text, "--column", f"label={column}").stderr


@pytest.mark.parametrize(("turns", "are_cases"), [("1212", True), ("1122", False)])
def test_turns_are_never_runs(tmp_path, turns, are_cases):
    rows = "".join(f"{case},{turn},true\n" for case, turn in zip("aabb", turns, strict=True))
    result = report(tmp_path, "question_id,turn,passed\n" + rows)
    assert ("only one run" in result.stderr) == are_cases


@pytest.mark.parametrize("ids", ["instruction", "instruction+n"])
def test_ids_taken_from_text_are_hidden(tmp_path, ids):
    text = "instruction,n,passed\nSecret,1,true\nSecret,1,false\n"
    assert report(tmp_path, text, "--omit-text", "--column", f"case_id={ids}").code == 0
    assert "Secret" not in (tmp_path / "report" / "stability.json").read_text()
