"""`init`: a config that fits the table, and a next command that works."""

import os
import pty
import re
import shlex
import subprocess
import sys
import tomllib

import pytest
from runner.loopback import completion
from support import cli

from evalarc_report import Options, judge

ANSWERS = "question,answer,reference,language\nq1,a1,r1,en\nq2,a2,,de\nq3,a3,r3,en\n"


@pytest.fixture
def init(tmp_path, server):
    (tmp_path / "judges.toml").unlink()

    def run(table=ANSWERS, *more, rubric="Be right."):
        (tmp_path / "my cases.csv").write_text(table)
        flags = ["--base-url", server.url, "--model", "m", *more]
        if rubric:
            flags += ["--rubric", rubric]
        return cli("init", "my cases.csv", *flags, cwd=tmp_path)

    return run


def follow(result, folder):
    assert result.code == 0, result.stderr
    followed = cli(*shlex.split(result.json["next_command"])[1:], cwd=folder)
    assert followed.code == 0, followed.stderr
    return followed


def test_the_next_command_makes_the_calls_that_were_counted(init, tmp_path, server):
    started = init()
    expected = "evalarc-report judge 'my cases.csv' --repeats 3 --probe all"
    assert (started.json["next_command"], server.requests) == (expected, [])
    judged = follow(started, tmp_path)
    assert started.json["calls"] == len(server.requests) == 24
    assert judged.json["next_command"] == "evalarc-report audit judgments/judgments.jsonl"
    for message in server.messages:
        assert ("<reference_answer>" in message) == ("q2" not in message)
        assert "Be right." in message
        assert '"passed": true or false' in message
        assert "<context>" not in message


def test_pairs_with_their_own_rubrics_in_another_folder(init, tmp_path, server):
    server.script = [completion('{"label": "B"}')]
    table = "Q,left,right,rubric,context\nq,one,two,Be brief.,c\n"
    columns = ["--column=input=Q", "--column=output_a=left", "--column=output_b=right"]
    judged = follow(init(table, "-o", "work", *columns, rubric=None), tmp_path)
    assert (judged.json["errors"], "swap" in judged.json["probes"]) == (0, True)
    assert judged.json["next_command"].endswith("--config work/evalarc-report.toml")
    for part in ("Be brief.", "<context>\nc\n", "one", "two", '"A" or "B" or "tie"'):
        assert all(part in message for message in server.messages)


def test_claims_need_no_rubric_and_get_no_probes(init, tmp_path, server):
    judged = follow(init("claim,lines\nIt leaks.,open(p)\n", rubric=None), tmp_path)
    assert (judged.json["calls"], "open(p)" in server.messages[0]) == (3, True)


@pytest.mark.parametrize(
    "rubric",
    ['Say """so""" or """""', "{{ 7 * 7 }} {% raw %} {# x #} {{{a}}} {%{", "C:\\new\\\n\té\x1b\\"],
)
def test_the_rubric_reaches_the_judge_as_it_was_typed(init, tmp_path, rubric):
    assert init(rubric=rubric).code == 0
    shown = judge(tmp_path / "my cases.csv", tmp_path / "judges.toml", dry_run=True).prompt
    assert f"<rubric>\n{rubric}\n</rubric>" in shown


def test_every_line_that_is_commented_out_works(init, tmp_path):
    init()
    for name in ("judges.toml", "evalarc-report.toml"):
        text = (tmp_path / name).read_text()
        (tmp_path / name).write_text(re.sub(r"(?m)^# (?=[\w.]+ = |\[)", "", text))
    options = Options(**tomllib.loads((tmp_path / "evalarc-report.toml").read_text()))
    assert (options.by, options.holdout) == (["language"], 0.5)
    planned = judge(tmp_path / "my cases.csv", tmp_path / "judges.toml", dry_run=True)
    assert planned.probes == {"confident": 3}


def test_a_question_that_was_not_found_is_mentioned(init):
    result = init("ticket,answer\nIt broke.,So.\n")
    assert ("input_not_found" in result.warnings, "'ticket'" in result.stderr) == (True, True)


def test_nothing_is_overwritten(init, tmp_path):
    (tmp_path / "evalarc-report.toml").write_text("title = 'Mine'\n")
    assert init().json["settings"] is None
    config = (tmp_path / "judges.toml").read_text()
    again = init(rubric="Be kind.")
    assert (again.code, "exists already" in again.stderr) == (2, True)
    assert (tmp_path / "judges.toml").read_text() == config
    assert (tmp_path / "evalarc-report.toml").read_text() == "title = 'Mine'\n"


def test_settings_in_pyproject_are_not_hidden(init, tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.evalarc-report]\nholdout = 0.3\n")
    assert init().code == 0
    assert not (tmp_path / "evalarc-report.toml").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--base-url", ""], "--base-url: it is missing. .* no default"),
        (["--model", " "], "--model: it is missing"),
        (["--base-url", "127.0.0.1:1"], "Write base_url as"),
        (["--api-key-env", "sk-synthetic"], "never the key itself"),
    ],
)
def test_bad_flags_write_nothing(init, tmp_path, flags, message):
    result = init(ANSWERS, *flags)
    assert (result.code, list(tmp_path.glob("*.toml"))) == (2, [])
    assert re.search(message, result.stderr)
    assert "sk-synthetic" not in result.stderr


def test_on_a_terminal_it_asks_for_what_is_missing(init, tmp_path, server):
    assert "--rubric: it is missing" in init(rubric=None).stderr
    screen, terminal = pty.openpty()
    try:
        os.write(screen, f"\nBe kind.\n{server.url}\n".encode())
        command = [sys.executable, "-m", "evalarc_report", "init", "my cases.csv", "--model", "m"]
        subprocess.run(command, cwd=tmp_path, stdin=terminal, stdout=terminal, check=True)
        shown = os.read(screen, 65536).decode()
    finally:
        os.close(screen)
        os.close(terminal)
    (seat,) = tomllib.loads((tmp_path / "judges.toml").read_text())["seat"]
    assert (seat["base_url"], "Be kind." in seat["prompt"]) == (server.url, True)
    assert "That makes 24 calls" in shown
