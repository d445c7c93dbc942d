"""Seats that are programs: what they receive, and what becomes of their answers."""

import json
import sys
from pathlib import Path

import pytest
from runner.judge_support import UPHOLD, claim, is_running, read_rows, shell, wait_until

RECORDER = """
import json, os, sys
from pathlib import Path
log, output = map(Path, sys.argv[1:])
seen = {
    "case": json.load(sys.stdin), "pid": os.getpid(), "folder": os.getcwd(), "files": os.listdir(),
    "saved": "".join(path.read_text() for path in output.glob("*.jsonl")),
}
with log.open("a") as file:
    file.write(json.dumps(seen) + "\\n")
Path("note-for-the-next-seat").write_text("I voted yes")
print('{"passed": true}')
"""


def test_a_seat_receives_its_case_and_nothing_else(project):
    extras = {"finder": "linter", "ruling": "yes", "counterexample": {"command": ["false"]}}
    project.write_cases(claim("c1", passed=False, **extras), claim("c2"))
    (project.folder / "recorder.py").write_text(RECORDER)
    log = project.folder / "seen.log"
    seat = {"command": [sys.executable, "-IS", "recorder.py", str(log), str(project.output)]}
    project.write_seats(seat, seat)

    project.judge(repeats=2, concurrency=1)

    calls = read_rows(log)
    expected = [claim(name, evaluator="default") for name in ("c1", "c2") for _ in range(4)]
    assert [call["case"] for call in calls] == expected
    assert len({call["pid"] for call in calls}) == len({call["folder"] for call in calls}) == 8
    assert all(call["files"] == [] and not Path(call["folder"]).exists() for call in calls)
    assert [call["saved"].count('"case_id":"c1"') for call in calls] == [0] * 4 + [4] * 4
    assert not any('"case_id":"c2"' in call["saved"] for call in calls)


@pytest.mark.parametrize(
    ("printed", "verdict"),
    [
        ('{"passed": false, "explanation": "No."}', (False, None, None, "No.")),
        ('{"score": 0}', (None, 0, None, None)),
        ('```json\n{"label": "good", "score": 4.5}\n```', (None, 4.5, "good", None)),
        ('<think>{"passed": false}</think>\n{"passed": true}', (True, None, None, None)),
        ('{"passed": true, "explanation": ["a"], "error": null}', (True, None, None, '["a"]')),
    ],
)
def test_a_verdict_is_recorded_as_given(project, printed, verdict):
    project.write_seats(shell('printf %s "$1"', printed))
    project.judge()
    (row,) = project.judgments
    assert (row["passed"], row["score"], row["label"], row["explanation"]) == verdict
    assert row["error"] is None


def test_a_confidence_is_recorded_beside_the_verdict(project):
    project.write_seats(shell('printf %s "$1"', '{"passed": true, "confidence": 0.8}'))
    project.judge()
    assert [row["confidence"] for row in project.judgments] == [0.8]


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("echo '{\"passed\": false}'; echo boom >&2; exit 3", "exited with code 3: boom"),
        ("kill -9 $$", "ended by signal 9"),
        ("true", "(empty)"),
        ("yes", "printed more than 8 MiB"),
        ("echo 'It says {\"passed\": true}, which is wrong'", "not one JSON object"),
        ('echo \'{"passed": true, "passed": false}\'', "distinct keys"),
        ("echo '{\"score\": NaN}'", "not one JSON object"),
        ("echo '{\"score\": 1e999}'", "unreadable reply"),
        ("echo '{\"score\": true}'", "score is not a finite number"),
        ('echo \'{"passed": "false"}\'', "passed is not true or false"),
        ("echo '{\"label\": 3}'", "label is not text"),
        ('echo \'{"passed": null, "explanation": "Unsure."}\'', "no passed, score or label"),
        ('echo \'{"passed": false, "error": "quota"}\'', "the seat reported: quota"),
    ],
)
def test_anything_else_is_an_error_and_not_a_reject(project, script, reason):
    project.write_seats(shell(script))
    result = project.judge()
    (row,) = project.judgments
    assert reason in row["error"]
    assert (row["passed"], row["score"], row["label"]) == (None, None, None)
    assert row["judge_model"] == "m"
    assert (result.errors, [w.code for w in result.warnings]) == (1, ["calls_failed"])


def test_a_timeout_ends_the_whole_process_group(project):
    pid = project.folder / "pid"
    project.write_seats(shell('sleep 600 & echo $! > "$1"; wait', pid, timeout=1))
    project.judge()
    assert project.judgments[0]["error"] == "the command timed out after 1 s"
    wait_until(lambda: not is_running(int(pid.read_text())))


def test_a_child_left_behind_neither_delays_the_answer_nor_survives(project):
    pid = project.folder / "pid"
    project.write_seats(shell('sleep 600 & echo $! > "$1"; echo \'{"score": 1}\'', pid))
    project.judge()
    assert project.judgments[0]["score"] == 1
    wait_until(lambda: not is_running(int(pid.read_text())))


def test_a_seat_need_not_read_a_large_case(project):
    project.write_cases({"case_id": "big", "output": "x" * 1_000_000})
    project.judge()
    assert project.judgments[0]["passed"] is True


def test_calls_overlap_up_to_the_concurrency_and_no_further(project):
    log = project.folder / "log"
    wait_for_a_second = 'until [ $(grep -c in "$1") -ge 2 ]; do sleep 0.01; done'
    script = f'echo in >> "$1"; {wait_for_a_second}; echo out >> "$1"; echo \'{{"score": 1}}\''
    project.write_seats(shell(script, log))
    project.judge(repeats=8, concurrency=2)
    events = log.read_text().split()
    assert max(events[:n].count("in") - events[:n].count("out") for n in range(17)) == 2


def test_relative_paths_start_at_the_config_and_no_shell_reads_arguments(project):
    program = project.folder / "bin" / "seat"
    program.parent.mkdir()
    program.write_text('#!/bin/sh\nprintf \'{"label": "%s %s"}\' "$(cat "${1#*=}")" "$2"\n')
    program.chmod(0o755)
    (project.folder / "rubric.md").write_text("fair")
    project.write_seats({"command": ["bin/seat", "--rubric=rubric.md", "$HOME;*"]})
    project.judge()
    assert project.judgments[0]["label"] == "fair $HOME;*"


def test_a_secret_that_a_command_prints_is_not_saved(project, monkeypatch):
    monkeypatch.setenv("VENDOR_API_KEY", "synthetic-secret-1234")
    explains = shell('printf \'{"passed": true, "explanation": "%s"}\' "$VENDOR_API_KEY"')
    project.write_seats(explains, shell('echo "$VENDOR_API_KEY" >&2; exit 1'), UPHOLD)
    result = project.judge()
    assert project.judgments[0]["explanation"] == "[redacted]"
    assert "secret-1234" not in project.everything_saved + json.dumps(
        result.model_dump(mode="json")
    )
