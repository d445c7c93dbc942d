"""Questions: on a real terminal, as flags elsewhere, and as keywords in Python."""

import os
import select
import shlex
import subprocess
import sys
import tomllib

import pytest
from questioning import questioned
from support import ROOT, cli

import evalarc_report as er

pty = pytest.importorskip("pty")

TABLE = "id,first try,second,output\nc1,pass,fail,One\nc2,pass,fail,Two\n"
NUMBER, SAVE = " right: ", "[y/N] "


@pytest.fixture(autouse=True)
def table(desk):
    desk.save("t.csv", TABLE)


@pytest.fixture
def one_question():
    with questioned(1):
        yield


def on_terminal(desk, line, *exchanges, questions=1, **variables):
    """Run a command on a terminal, and type each reply once its prompt has been shown."""
    ours, theirs = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if name != "CI"} | variables
    script = ROOT / "tests" / "questioning.py"
    command = [sys.executable, script, str(questions), *shlex.split(line)]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen(command, cwd=desk.folder, env=environment, **streams)
    os.close(theirs)
    screen, waiting = "", list(exchanges)
    try:
        while select.select([ours], [], [], 60)[0]:
            try:
                piece = os.read(ours, 4096).decode()
            except OSError:
                break
            if not piece:
                break
            screen += piece
            if waiting and screen.endswith(waiting[0][0]):
                os.write(ours, waiting.pop(0)[1].encode())
        assert waiting == [], screen
        return process.wait(10), screen.replace("\r\n", "\n")
    finally:
        process.kill()
        process.wait()
        os.close(ours)


def test_an_answer_leads_to_the_report_and_is_repeated_as_flags(desk):
    replies = (NUMBER, "7\n"), (NUMBER, "1\n"), (SAVE, "\n")
    code, screen = on_terminal(desk, "audit -- t.csv", *replies)
    assert code == 0
    assert "  1. The first\n  2. The second\n" in screen
    assert "amount to these flags: --column 'label=first try'\n" in screen
    assert sorted(path.name for path in desk.folder.iterdir()) == ["report", "t.csv"]


def test_saved_answers_keep_the_file_and_serve_only_their_input(desk, one_question):
    before = '# Ours\ntitle = "Kept"\n\n[columns]\ncase_id = "id"'
    desk.save("evalarc-report.toml", before)
    on_terminal(desk, "audit t.csv", (NUMBER, "2\n"), (SAVE, "y\n"))
    assert (desk.folder / "evalarc-report.toml").read_text().startswith(before)

    def dry(*words):
        return cli("audit", *words, "--dry-run", cwd=desk.folder)

    assert dry("./t.csv").json["found"]["values"] == {"fail": 2}
    assert "Answers from evalarc-report.toml: --column label=second" in dry("t.csv").stderr
    assert dry("t.csv", "--column", "label=first try").json["found"]["values"] == {"pass": 2}
    other = desk.save("other.csv", TABLE)
    assert (dry(other).code, dry("t.csv", other).code) == (2, 2)
    assert cli("audit", "t.csv", "-o", "again", cwd=desk.folder).json["title"] == "Kept"


def test_saving_answers_does_not_hide_the_project_file(desk, one_question):
    desk.save("pyproject.toml", '[tool.evalarc-report]\ntitle = "Kept"\n')
    on_terminal(desk, "audit t.csv", (NUMBER, "2\n"), (SAVE, "y\n"))
    assert cli("audit", "t.csv", "-o", "again", cwd=desk.folder).json["title"] == "Kept"


def test_a_file_that_the_answers_would_break_is_left_alone(desk):
    desk.save("evalarc-report.toml", "answers = []\n")
    code, screen = on_terminal(desk, "audit t.csv", (NUMBER, "2\n"), (SAVE, "y\n"))
    assert (code, "were not saved" in screen) == (0, True)
    assert (desk.folder / "evalarc-report.toml").read_text() == "answers = []\n"


def test_a_fourth_question_is_printed_and_not_asked(desk):
    code, screen = on_terminal(desk, "audit t.csv", *[(NUMBER, "1\n")] * 3, questions=4)
    assert (code, screen.count(NUMBER)) == (2, 3)
    assert "--column judge= --column run_id=\n" in screen
    assert screen.endswith("     --column probe=\n")


@pytest.mark.parametrize("reply", ["q\n", "\x04"])
def test_without_an_answer_the_choices_are_printed_as_flags(desk, reply):
    code, screen = on_terminal(desk, "audit t.csv", (NUMBER, reply))
    assert (code, "     --column label=second\n" in screen) == (2, True)


@pytest.mark.parametrize(("flag", "variables"), [("--json", {}), ("", {"CI": "true"})])
def test_a_terminal_that_nobody_watches_is_not_asked(desk, flag, variables):
    code, screen = on_terminal(desk, f"audit t.csv {flag}", **variables)
    assert (code, NUMBER in screen) == (2, False)


def test_compare_asks(desk):
    desk.save("u.csv", TABLE.replace("c2,pass", "c2,fail"))
    code, _ = on_terminal(desk, "compare t.csv u.csv", (NUMBER, "1\n"), (SAVE, "y\n"))
    (saved,) = tomllib.loads((desk.folder / "evalarc-report.toml").read_text())["answers"]
    assert (code, saved["inputs"]) == (0, ["t.csv", "u.csv"])


def test_init_asks_and_judge_uses_its_saved_answer(desk, one_question):
    line = "init t.csv --rubric Good --base-url http://judge.invalid/v1 --model m"
    code, screen = on_terminal(desk, line, (NUMBER, "1\n"), (SAVE, "y\n"))
    assert (code, "--column input=second" in screen) == (0, True)
    assert "Type 1 to choose that, or q" in screen
    dry = cli("judge", "t.csv", "--dry-run", cwd=desk.folder)
    assert (dry.code, dry.json["cases"]) == (0, 2)


def test_elsewhere_the_choices_are_complete_flags(desk, one_question):
    refused = cli("audit", "t.csv", cwd=desk.folder)
    assert refused.code == 2
    assert "  1. The first\n     --column 'label=first try'\n" in refused.stderr
    choice = cli("audit", "t.csv", "--dry-run", cwd=desk.folder).json["choices"][0]
    assert choice == {"meaning": "The first", "flags": ["--column", "label=first try"]}


def test_in_python_a_choice_is_keywords_that_keep_the_callers(desk, one_question):
    mine = {"columns": {"case_id": "id"}, "title": "T"}
    with pytest.raises(er.InputError) as raised:
        er.audit(desk.folder / "t.csv", **mine)
    _, second, both = raised.value.choices
    assert "--" not in str(raised.value)
    assert both.keywords == {
        "columns": {"case_id": "id", "label": ["first try", "second"]},
        "pass_at_most": 0,
        "merge_evaluators": True,
    }
    report = er.audit(desk.folder / "t.csv", **(mine | second.keywords))
    assert [row["verdicts"] for row in report.rows()] == [["reject"], ["reject"]]
