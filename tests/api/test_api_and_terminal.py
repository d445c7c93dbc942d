"""The Python API, `demo`, and what a person sees on a terminal."""

import datetime
import decimal
import json
import subprocess
import sys
from pathlib import Path

import numpy
import pytest
from samples import CONTROLS_SHA256, contents, rows_of
from support import CONTROLS, cli

import evalarc_report as api
from evalarc_report import formatting
from evalarc_report.cli import console


@pytest.mark.parametrize(
    "given", [CONTROLS, [str(path) for path in CONTROLS], CONTROLS[0].parent], ids=type
)
def test_the_api_writes_what_the_command_writes(desk, given, monkeypatch):
    monkeypatch.chdir(desk.folder)
    printed = desk.built(*([given] if isinstance(given, Path) else given)).json
    report = api.trace_stability(given)
    page = api.write_report(report, desk.folder / "api")
    assert page == desk.folder / "api" / "index.html"
    assert contents(page.parent) == contents(desk.report)
    assert {**api.to_dict(report), "report": printed["report"]} == printed
    assert printed["fixed_record_sha256"] == CONTROLS_SHA256


def test_rows_in_memory_give_a_files_figures_and_a_report_that_verifies(desk):
    rows = rows_of({"a": [0.9, float("nan"), 0.1], "b": [1, 1, 1]})
    report = api.trace_stability(iter(rows), api.Options(pass_at_least=0.5, max_flip_chance=0.1))
    printed = desk.built(desk.save("table.csv", rows), "--pass-at-least", "0.5").json
    assert api.to_dict(report)["summary"] == printed["summary"]
    assert report.exit_code == 1
    assert api.verify(api.write_report(report, desk.folder / "api")).verified


def test_rows_may_hold_the_values_of_data_frames_and_databases():
    scores = [numpy.float32(0.75), numpy.float64("nan"), numpy.int64(0), decimal.Decimal("0.5")]
    rows = rows_of({numpy.int64(7): scores}, saved=datetime.date(2020, 1, 1))
    summary = api.to_dict(api.trace_stability(rows, api.Options(pass_at_least=0.5)))["summary"]
    assert (summary["assessed_judgments"], summary["passed_judgments"]) == (3, 2)


def test_a_float32_on_the_threshold_passes_as_its_digits_say():
    rows = rows_of({"a": [numpy.float32(0.7), 0.7]})
    summary = api.to_dict(api.trace_stability(rows, api.Options(pass_at_least=0.7)))["summary"]
    assert summary["passed_judgments"] == 2


@pytest.mark.parametrize(
    ("given", "part"),
    [
        ([], "nothing was given"),
        ([{"case_id": "a", "score": 1}, ("a", 1)], "row 2: not a row"),
        ([{"case_id": "a", "score": 1}, {"score": 0}], "row 2: case_id is empty"),
        ({"case_id": ["a", "a"], "score": [1, 0]}, "a list of rows"),
    ],
)
def test_bad_rows_raise_an_input_error(given, part):
    with pytest.raises(api.InputError, match=part):
        api.trace_stability(given)


def test_every_public_name_exists_and_is_typed():
    assert all(getattr(api, name) for name in api.__all__)
    assert (Path(api.__file__).parent / "py.typed").is_file()


@pytest.mark.parametrize("name", ["support", "controls", "panel"])
def test_the_demo_runs_twice_is_marked_synthetic_and_says_where_it_is(tmp_path, name):
    for _ in range(2):
        result = cli("demo", name, cwd=tmp_path)
        assert (result.code, result.json["provenance_kind"]) == (0, "synthetic")
        assert (tmp_path / "demo-report" / "index.html").resolve().as_uri() in result.stderr


def test_the_module_is_the_same_program():
    command = [sys.executable, "-m", "evalarc_report", "--version"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed == f"evalarc-report {api.__version__}\n"


def test_a_terminal_gets_a_short_summary_unless_json_is_asked_for(desk, monkeypatch):
    monkeypatch.setattr(console, "prints_json", lambda forced: forced)
    lines = desk.built(*CONTROLS).stdout.splitlines()
    assert lines[0] == "SYNTHETIC data"
    assert "1 of 5" in lines[1]
    assert lines[-1].endswith("report/index.html")
    assert len(lines) < 12
    assert json.loads(desk.built(*CONTROLS, "--json").stdout)["summary"]["repetitions"] == 3
    assert cli("verify", desk.report).stdout.startswith("Verified")


@pytest.mark.parametrize("command", ["\n::error::x", "\n  ::error::x", " ##[error]x"])
def test_an_imported_name_cannot_command_a_ci_runner(desk, command):
    lines = desk.built(desk.table({"a": [1, 0]}, evaluator=f"tone{command}")).stderr.splitlines()
    assert any("error" in line for line in lines)
    assert not any(line.lstrip().startswith("::") or "##[" in line for line in lines)


@pytest.mark.parametrize("option", ["--title", "--judge-model", "--classes"])
def test_an_argument_that_is_not_utf8_is_spelled_out(desk, option):
    desk.built(desk.table({"a": [1, 0]}), option, "caf\udce9")
    assert api.verify(desk.report).verified


@pytest.mark.parametrize(
    ("value", "bars", "shown"),
    [(0.798, [0.8], "0.798"), (0.8, [0.8], "0.80"), (0.9999, [], "0.9999"), (-0.001, [], "-0.001")],
)
def test_a_figure_is_never_rounded_onto_a_bar(value, bars, shown):
    assert formatting.decimal(value, bars) == shown


def test_a_share_is_never_rounded_to_none_or_all():
    assert [formatting.percent(x) for x in (0.00004, 0.096, 0.99999, 1)] == [
        "0.004%",
        "9.6%",
        "99.999%",
        "100%",
    ]
