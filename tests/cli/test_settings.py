"""Settings in a file, and options declared once."""

import json
import re

import pytest
from support import cli, write_csv

import evalarc_report as er
from evalarc_report.cli import COMMANDS
from evalarc_report.cli.options import flags_of

ROWS = [{"name": f"c{n}", "run": r, "score": s} for n in range(4) for r, s in ((1, 0.5), (2, 0.7))]


@pytest.fixture
def run(tmp_path):
    write_csv(tmp_path / "j.csv", ROWS)

    def with_files(files, *flags, command="trace-stability"):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return cli(command, "j.csv", *flags, cwd=tmp_path)

    return with_files


def setting(threshold, table=""):
    return f'{table}\npass_at_least = {threshold}\ncolumns = {{ case_id = "name" }}\n'


def flips(result):
    return result.json["summary"]["gate_disagreements"]


ALL = {
    "mine.toml": setting(0.1),
    "evalarc-report.toml": setting(0.6),
    "pyproject.toml": setting(0.9, "[tool.evalarc-report]"),
}


@pytest.mark.parametrize(("first", "passed"), [(0, 8), (1, 4), (2, 0)])
def test_the_first_file_that_is_there_is_read_and_named(run, first, passed):
    files = dict(list(ALL.items())[first:])
    result = run(files, *(["--config", "mine.toml"] if first == 0 else []))
    assert result.json["summary"]["passed_judgments"] == passed
    assert f"{next(iter(files))}." in result.stderr.splitlines()[0]


@pytest.mark.parametrize("flags", [["--pass-at-least", "0.1"], ["--pass-at-most", "0.9"]])
def test_flags_win_and_verify_needs_no_file(run, tmp_path, flags):
    assert flips(run({"evalarc-report.toml": setting(0.6)}, *flags)) == 0
    (tmp_path / "evalarc-report.toml").write_text("broken = ")
    assert cli("verify", "report", cwd=tmp_path).code == 0
    stored = json.loads((tmp_path / "report" / "manifest.json").read_text())["options"]
    assert stored.keys() == {"columns", flags[0][2:].replace("-", "_")}


def test_a_file_as_windows_saves_it_with_flag_names_and_paths_of_its_own(run, tmp_path):
    text = 'pass-at-least = 0.6\njudge = "judge"\noutput = "out"\n[column]\ncase_id = "name"\n'
    result = run(
        {"ci/s.toml": text.replace("\n", "\r\n").encode("utf-8-sig")}, "--config", "ci/s.toml"
    )
    assert (flips(result), (tmp_path / "ci" / "out" / "index.html").exists()) == (4, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_flip_chanse = 0", "no setting 'max_flip_chanse'. Did you mean max_flip_chance?"),
        ("max_flip_chance = 5", "at max_flip_chance: found 5"),
        ("max_flip_chance = true", "at max_flip_chance: found true"),
        ("require = 'always'", "at require: found 'always'"),
        ("[audit]\nby = 'x'", "top level"),
        ("title = ", "not valid TOML"),
        ("[[seat]]\nname = 'a'", "judge --config"),
    ],
)
def test_a_bad_setting_is_named(run, text, message):
    result = run({"evalarc-report.toml": text})
    assert (result.code, message in result.stderr, "evalarc-report.toml" in result.stderr) == (
        2,
        True,
        True,
    )


@pytest.mark.parametrize("text", ["[project]\nname = 'x'", "not toml at all ["])
def test_a_project_file_without_our_table_is_passed_over(run, text):
    result = run({"pyproject.toml": text}, "--pass-at-least", "0.6", "--column", "case_id=name")
    assert (flips(result), "Settings" in result.stderr) == (4, False)


def test_a_setting_for_another_command_is_named(run):
    result = run({"evalarc-report.toml": setting(0.6) + "names = ['a', 'b']"})
    assert "trace-stability does not use names" in result.stderr


def test_an_option_that_a_function_ignores_is_a_warning():
    report = er.failures([{"decision_id": 1, "failure_class": "x"}], er.Options(require="ships"))
    assert [(w.code, "require" in w.message) for w in report.warnings] == [("option_ignored", True)]


def test_help_groups_the_flags():
    text = cli("audit", "--help-all").stdout
    assert text.index("Gates for CI:") < text.index("--max-drift") < text.index("Output:")


@pytest.mark.parametrize("command", ["audit", "compare", "trace-stability", "calibrate", "panel"])
def test_help_is_short_and_help_all_has_every_flag(command):
    short, whole = (
        set(re.findall(r"--[a-z-]+", cli(command, flag).stdout))
        for flag in ("--help", "--help-all")
    )
    assert "--help-all" in short
    assert len(short) <= 20
    assert {flag.spellings[0].split("/")[0] for _, flag in flags_of(command).values()} <= whole


def test_the_top_level_help_lists_every_command_and_the_everyday_ones_first():
    names = re.findall(r"^  ([a-z-]+)  ", cli("--help").stdout.partition("Commands:")[2], re.M)
    assert names[:4] == ["audit", "compare", "init", "judge"]
    assert sorted(names) == sorted(COMMANDS)
