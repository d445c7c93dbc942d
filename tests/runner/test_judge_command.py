"""The command from end to end, and the report that its files lead to."""

import json
import os
import pty
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from runner.judge_support import CLI, claim, needs_bubblewrap, read_rows, shell, untimed

from evalarc_report import panel, resources
from evalarc_report.api.judging import judge

DEMO = resources.folder("demo_data") / "panel"
ANSWER = {"case_id": "a", "input": "2 + 2?", "output": "4"}


def claims_in(folder):
    report = panel(folder / "judgments.jsonl", counterexamples=folder / "counterexamples.jsonl")
    return {found.unit.case_id: found for found in report.panel.claims}


def test_the_printed_command_makes_a_stability_report(project):
    project.output = project.folder / "my judgments"
    project.write_cases(ANSWER)
    done = subprocess.run(project.command("--repeats", "3"), capture_output=True, check=True)
    printed = json.loads(done.stdout)
    assert (printed["calls"], printed["errors"]) == (3, 0)
    command = [sys.executable, "-m", "evalarc_report", *shlex.split(printed["next_command"])[1:]]
    report = subprocess.run(command, cwd=project.folder, stdout=subprocess.PIPE, check=True)
    assert json.loads(report.stdout)["summary"]["flip_chance"] == 0


def test_on_a_terminal_it_says_that_scores_need_a_gate(project):
    project.write_seats(shell("echo '{\"score\": 4}'"))
    screen, terminal = pty.openpty()
    try:
        subprocess.run(project.command(), stdout=terminal, check=True)
        shown = os.read(screen, 65536).decode()
    finally:
        os.close(screen)
        os.close(terminal)
    assert "1 case, 1 seat, 1 repeat: made 1 call." in shown
    assert "Next: evalarc-report panel" in shown
    assert "say what passes: --pass-at-least" in shown


def test_bad_input_exits_2_with_no_traceback(project):
    command = [*CLI, str(project.cases), "--config", "absent.toml"]
    done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert "absent.toml: cannot be read" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(("case", "command"), [(ANSWER, "audit"), (claim(), "panel")])
def test_the_next_command_suits_what_was_collected(project, case, command):
    project.write_cases(case)
    words = shlex.split(project.judge(dry_run=True).next_command)
    assert words == ["evalarc-report", command, str(project.output / "judgments.jsonl")]


@needs_bubblewrap
def test_only_failing_twice_vetoes_a_unanimous_claim(project):
    # Attempts share no state, so only chance can make one fail and the next pass.
    coin = shell("exit $(( $(od -An -N1 -tu1 /dev/urandom) % 2 ))")
    project.write_cases(
        claim("wrong", counterexample={"command": ["false"]}),
        claim("right", counterexample={"command": ["true"]}),
        claim("unknown", counterexample={"command": ["no-such-program"]}),
        *(claim(f"coin-{n}", counterexample=coin) for n in range(60)),
    )
    project.judge(run_counterexamples=True)
    outcomes = [row["outcome"] for row in project.attempts]
    pairs = list(zip(outcomes[::2], outcomes[1::2], strict=True))
    assert pairs[:3] == [("failed", "failed"), ("passed", "passed"), ("error", "error")]
    assert ("failed", "passed") in pairs

    claims = claims_in(project.output)

    expected = {("failed", "failed"): "vetoed", ("error", "error"): "undecided"}
    for row, pair in zip(project.judgments, pairs, strict=True):
        assert claims[row["case_id"]].outcome == expected.get(pair, "upheld")


@needs_bubblewrap
def test_the_demo_files_are_what_the_runner_writes(tmp_path):
    result = judge(DEMO / "claims.jsonl", DEMO / "judges.toml", tmp_path)
    planned = [row | {"planned_judgments": 32} for row in read_rows(DEMO / "judgments.jsonl")]
    assert untimed(read_rows(result.judgments)) == untimed(planned)
    if not any(Path(folder, "python3").exists() for folder in ("/usr/bin", "/usr/local/bin")):
        pytest.skip("the demo's counterexamples need a python3 under /usr")

    result = judge(DEMO / "claims.jsonl", DEMO / "judges.toml", tmp_path, run_counterexamples=True)

    def steady(path):
        return [row for row in read_rows(path) if row["case_id"] != "set-order"]

    assert steady(result.counterexamples) == steady(DEMO / "counterexamples.jsonl")


def test_the_demo_shows_every_outcome():
    claims = claims_in(DEMO)
    assert {name: (c.outcome, c.upholding, c.counterexample) for name, c in claims.items()} == {
        "empty-mean": ("upheld", 4, "passed"),
        "shared-default": ("upheld", 3, "none"),
        "stale-cache": ("upheld", 3, "none"),
        "set-order": ("upheld", 4, "flaky"),
        "leap-century": ("vetoed", 4, "failed"),
        "broad-except": ("not_upheld", 2, "none"),
        "unclosed-file": ("not_upheld", 1, "none"),
        "naive-clock": ("undecided", 2, "none"),
    }
