"""From a table with no ids to a decision, against a scripted judge that favours long answers."""

import json
import re
import shlex

import pytest
from browser.driving import Reader
from browser.ruling_support import Annotator
from runner.judge_support import read_rows
from runner.loopback import completion
from support import ROOT, cli, write_csv

RUBRIC = "The answer agrees with the reference."
PRODUCTS = [(a, b) for a in range(11, 21) for b in range(2, 10)]
TOO_LONG_TO_CHECK = 100


def case(number, a, b):
    """Every other answer is wrong, and half of the wrong ones are wordy."""
    answer = f"Multiplying {a} by {b} gives {a * b + number % 2}."
    if number % 4 == 1:
        answer += " I have worked this through with care, one step after another, and then again."
    return {"question": f"What is {a} times {b}?", "answer": answer, "reference": a * b}


def long_is_good(message):
    if "<judge_prompt>" in message:
        return completion(f"```\n{RUBRIC} Length earns nothing.\n```")
    answer, reference = (
        re.search(f"<{tag}>\n(.*)\n</{tag}>", message, re.S)[1]
        for tag in ("answer", "reference_answer")
    )
    impressed = len(answer) > TOO_LONG_TO_CHECK and "Length earns nothing" not in message
    verdict = {"passed": impressed or f"gives {reference}." in answer}
    return completion(json.dumps(verdict), usage={"prompt_tokens": 150, "completion_tokens": 9})


@pytest.fixture
def run(tmp_path, server):
    (tmp_path / "judges.toml").unlink()
    write_csv(tmp_path / "answers.csv", [case(n, *pair) for n, pair in enumerate(PRODUCTS)])
    server.script = [long_is_good]

    def command(line):
        words = shlex.split(line.replace("http://127.0.0.1:8080/v1", server.url))
        assert words[0] == "evalarc-report"
        result = cli(*words[1:], cwd=tmp_path)
        assert result.code == 0, f"{line}\n{result.stderr}"
        return result.json

    return command


def answers_of(report):
    (questions,) = report["overview"].values()
    return {key: cell["answer"] for key, cell in questions.items()}


def test_three_commands_name_the_bias(run, tmp_path, server):
    flags = f"--rubric '{RUBRIC}' --base-url {server.url} --model m"
    started = run(f"evalarc-report init answers.csv {flags}")
    report = run(run(started["next_command"])["next_command"])
    assert len(server.requests) == started["calls"] == 640
    assert answers_of(report) == {
        "repeatable": "yes",
        "accurate": "not_measured",
        "unbiased": "no",
        "complete": "yes",
    }
    (judge,) = report["probes"]["judges"].values()
    probes = judge["by_evaluator"]["default"]
    assert (probes["pad"]["finding"], probes["pad"]["shift"]) == ("biased", 0.25)
    assert (probes["format"]["finding"], probes["control-empty"]["finding"]) == ("steady", "alert")
    assert "longer answers" in (tmp_path / "report" / "summary.md").read_text()


def test_the_tutorials_commands_run(run, tmp_path):
    page = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
    rulings = [
        {"case_id": case(n, *pair)["question"], "label": "reject" if n % 2 else "pass"}
        for n, pair in enumerate(PRODUCTS)
    ]
    write_csv(tmp_path / "rulings.csv", rulings)
    results = []
    for block in re.findall(r"^```sh\n(.*?)^```", page, re.M | re.S):
        results += map(run, block.splitlines())
    _, dry, _, unruled, ruled, unjudged, planned, tuned, _, decided = results
    assert dry["calls"] == 640
    assert answers_of(unruled)["unbiased"] == answers_of(ruled)["accurate"] == "no"
    assert set(answers_of(decided).values()) == {"yes"}
    assert "Length earns nothing" in (tmp_path / "tuning" / "report" / "index.html").read_text()
    before, after = (next(iter(r["calibration"]["judges"].values())) for r in (ruled, decided))
    assert after["n"] + after["dev"]["n"] == len(PRODUCTS)
    assert before["kappa"] < 0.6
    assert after["kappa"] == after["dev"]["kappa"] == 1
    assert tuned["tuning"]["verdict"] == "better"
    assert planned["test_cases"] == tuned["tuning"]["test"]["n"] == before["n"]
    assert set(answers_of(unjudged).values()) == {"not_measured"}


def test_cases_are_listed_before_judging_under_the_ids_that_judge_gives(project):
    project.cases = project.folder / "cases.csv"
    project.cases.write_text("question,answer,team\nWhy?,So.,a\nWhy?,Thus.,b\nHow?,So.,a\n")
    listed = cli("audit", "cases.csv", "--by", "team", cwd=project.folder)
    assert (listed.code, "nothing_judged" in listed.warnings) == (0, True)
    assert cli("verify", "report", cwd=project.folder).code == 0
    page = (project.folder / "report" / "index.html").read_text()
    ids = {row["case_id"] for row in read_rows(project.judge().judgments)}
    assert (len(ids), [name for name in ids if name not in page]) == (3, [])
    gated = cli("audit", "cases.csv", "--max-flip-chance", "1", "-o", "gated", cwd=project.folder)
    assert gated.code == 2


def test_rulings_made_before_judging_match_the_judgments(project, page):
    questions = ["=1+1", "Two\nlines?", "Long " * 40, "Why?", "Why?"]
    rows = [{"question": text, "answer": f" {n}\n"} for n, text in enumerate(questions)]
    project.cases = write_csv(project.folder / "cases.csv", rows)
    assert cli("audit", "cases.csv", cwd=project.folder).code == 0
    owner = Annotator(Reader(page)).open(project.folder / "report" / "index.html").start()
    owner.keys(*["p"] * len(rows))
    (project.folder / "rulings.csv").write_bytes(owner.download()[1])
    judgments = project.judge().judgments
    result = cli("calibrate", judgments, "--labels", "rulings.csv", "-o", "r", cwd=project.folder)
    (judge,) = result.json["calibration"]["judges"].values()
    assert judge["tp"] == len(rows)


def test_a_run_that_stopped_passes_no_gate_until_it_is_finished(project, server):
    rows = [case(n, *pair) | {"team": "ab"[n % 2]} for n, pair in enumerate(PRODUCTS[:20])]
    project.write_cases(*rows)
    project.write_seats({**server.seat, "prompt": "{{ answer }}"})
    server.script = [*[completion()] * 38, (401, "")]
    command = project.command("--repeats", "2", "--concurrency", "1")[3:]
    audit = ("audit", project.output, "--max-flip-chance", "0.1", "--by", "team", "--overwrite")
    assert cli(*command).code == 2
    early = cli(*audit, cwd=project.folder)
    assert (early.code, "--accept unfinished" in early.stdout + early.stderr) == (2, True)
    server.script = [completion()]
    assert cli(*command).code == 0
    assert cli(*audit, cwd=project.folder).code == 0


@pytest.mark.parametrize(("by_position", "finding"), [(True, "biased"), (False, "steady")])
def test_a_swap_tells_a_judge_of_positions_from_a_judge_of_answers(
    run, tmp_path, server, by_position, finding
):
    def prefer(message):
        right_is_first = "<answer_a>\nRight" in message
        return completion("A" if by_position or right_is_first else "B")

    sides = [("Right", "Wrong"), ("Wrong", "Right")] * 25
    rows = [{"question": f"Q{n}", "answer_a": a, "answer_b": b} for n, (a, b) in enumerate(sides)]
    write_csv(tmp_path / "pairs.csv", rows)
    server.script = [prefer]
    run(f"evalarc-report init pairs.csv --rubric Right. --base-url {server.url} --model m")
    judged = run("evalarc-report judge pairs.csv --repeats 2 --probe swap")
    (judge,) = run(judged["next_command"])["probes"]["judges"].values()
    swap = judge["by_evaluator"]["default"]["swap"]
    assert (swap["finding"], swap["shift"]) == (finding, 1 if by_position else 0)
