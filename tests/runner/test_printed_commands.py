"""Every command that a report prints runs as printed."""

import shlex
import shutil

import pytest
from runner.loopback import completion
from selectolax.lexbor import LexborHTMLParser
from support import cli, write_csv

import evalarc_report as er
from evalarc_report.api.demo import SETS

ROWS = [
    {"case_id": f"c{n}", "question": f"Why {n}?", "answer": f"Because {n}.", "passed": n % 2 == 0}
    for n in range(24)
]
RULINGS = [{"case_id": row["case_id"], "label": "pass"} for row in ROWS[:22]]


@pytest.fixture
def run(tmp_path):
    def command(line):
        program, *words = shlex.split(line)
        result = cli(*words, cwd=tmp_path)
        assert (program, result.code) == ("evalarc-report", 0), f"{line}\n{result.stderr}"
        return result.json

    return command


def in_the_dialog(folder):
    page = LexborHTMLParser((folder / "index.html").read_text("utf-8"))
    return page.css_first("#ruling pre").text()


def commands_of(printed):
    (own,) = printed["overview"].values()
    return {key: answer["command"] for key, answer in own.items()}


def table_at(path, rows=ROWS):
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_csv(path, rows)


@pytest.mark.parametrize("given", ["my data/j.csv", "my data", "./-j.csv", "{cwd}/my data/j.csv"])
def test_rulings_are_added_to_inputs_wherever_they_lie(run, tmp_path, given):
    table_at(tmp_path / "my data" / "j.csv")
    table_at(tmp_path / "-j.csv")
    printed = run(f"evalarc-report audit '{given.format(cwd=tmp_path)}'")
    write_csv(tmp_path / "rulings.csv", RULINGS)
    line = printed["next_step"]["command"]
    assert sorted(line.split()) == sorted(in_the_dialog(tmp_path / "report").split())
    assert str(tmp_path) not in line
    assert run(line)["calibration"] == run(line)["calibration"]
    assert run("evalarc-report verify report")


def test_an_input_from_elsewhere_is_named_in_the_terminal_and_not_in_the_report(
    run, tmp_path, tmp_path_factory
):
    far = table_at(tmp_path_factory.mktemp("secret") / "my j.csv")
    printed = run(f"evalarc-report audit '{far}'")
    write_csv(tmp_path / "rulings.csv", RULINGS)
    assert run(printed["next_step"]["command"])["calibration"]
    for name in ("index.html", "summary.md"):
        text = (tmp_path / "report" / name).read_text("utf-8")
        assert "secret" not in text
        assert "with the folder that holds each file" in text
    assert run(in_the_dialog(tmp_path / "report").replace("PATH/TO", str(far.parent)))


def test_no_command_overwrites_its_own_baseline_or_rulings(run, tmp_path):
    table_at(tmp_path / "j.csv")
    write_csv(tmp_path / "rulings.csv", RULINGS)
    run("evalarc-report audit j.csv --labels rulings.csv -o ruled-report")
    before = (tmp_path / "ruled-report" / "manifest.json").read_bytes()
    run("evalarc-report audit j.csv --labels rulings.csv --baseline ruled-report")
    write_csv(tmp_path / "rulings-2.csv", [{"case_id": "c23", "label": "reject"}])
    again = run(in_the_dialog(tmp_path / "report"))
    assert again["calibration"]["judges"]["judge"]["n"] == 23
    assert (tmp_path / "ruled-report" / "manifest.json").read_bytes() == before


def test_a_comparison_of_reports_and_folders_is_built_again(run, tmp_path):
    table_at(tmp_path / "old.csv")
    table_at(tmp_path / "new" / "deep" / "j.csv", [row | {"answer": "New."} for row in ROWS])
    run("evalarc-report audit old.csv -o ruled-report")
    run("evalarc-report compare ruled-report new")
    write_csv(tmp_path / "rulings.csv", [row | {"side": "after"} for row in RULINGS])
    assert run(in_the_dialog(tmp_path / "report"))["report"] == "ruled-report-2/index.html"


@pytest.mark.parametrize("name", SETS)
def test_a_demo_names_the_files_that_it_wrote(run, tmp_path, name):
    run(f"evalarc-report demo {name}")
    words = shlex.split(in_the_dialog(tmp_path / "demo-report"))
    inputs = [word for word in words if "/" in word]
    assert inputs
    assert [word for word in inputs if not (tmp_path / word).is_file()] == []
    if name == "pairs":
        shutil.copy(tmp_path / inputs[-1], tmp_path / "rulings-2.csv")
        assert run(shlex.join(words))["calibration"]


def test_judging_again_starts_with_init_and_then_resumes(run, tmp_path, server):
    (tmp_path / "judges.toml").unlink()
    server.script = [completion()]
    table_at(tmp_path / "data" / "j.csv", ROWS[:6])
    table_at(tmp_path / "cases.csv", [{"question": "Why?", "answer": "Because."}])
    printed = run("evalarc-report audit data/j.csv")
    init = run("evalarc-report audit cases.csv -o unjudged")["next_step"]["setup_command"]
    assert init == "evalarc-report init cases.csv"
    run(f"{init} --rubric Right. --base-url {server.url} --model m")
    judged = run(commands_of(printed)["repeatable"])
    assert judged["calls"] == 18
    probed = run(commands_of(run(judged["next_command"]))["unbiased"])
    assert (probed["already_recorded"], probed["calls"] > 0) == (18, True)


def test_without_the_judged_text_no_judge_command_is_printed():
    report = er.audit([{"case_id": row["case_id"], "passed": row["passed"]} for row in ROWS])
    commands = commands_of(er.to_dict(report))
    assert (commands["repeatable"], commands["unbiased"]) == (None, None)
    assert "Add an output column" in report.overview.judges["judge"]["unbiased"].advice


@pytest.mark.parametrize("beside", [False, True])
def test_the_steps_that_judge_again_keep_the_labels(run, tmp_path, server, beside):
    server.script = [completion()]
    rows = [{**row, "human": "pass" if row["passed"] else "fail"} for row in ROWS]
    table_at(tmp_path / "r.csv", [{"case_id": r["case_id"], "label": r["human"]} for r in rows])
    table_at(tmp_path / "j.csv", rows if beside else ROWS)
    labels = "" if beside else "--labels r.csv"
    step = run(f"evalarc-report audit j.csv {labels} --ship-at 0.5 --judge judge")["next_step"]
    assert "the third audits the new verdicts against your labels" in step["sentence"]
    (tmp_path / "judges.toml").unlink()
    run(f"{step['setup_command']} --rubric Right. --base-url {server.url} --model m")
    judged = run(step["command"])
    assert "--ship-at 0.5" in step["closing_command"]
    assert ("--labels j.csv" in judged["next_command"]) == beside
    for line in [step["closing_command"], *([judged["next_command"]] if beside else [])]:
        (score,) = run(line)["calibration"]["judges"].values()
        assert (score["n"], score["agreed"]) == (24, 12)
    assert step["closing_command"] in (
        LexborHTMLParser((tmp_path / "report" / "index.html").read_text("utf-8")).text()
    )


@pytest.fixture
def oddly_written(project):
    """Cases in Shift JIS, whose column `kind` names the evaluator. Every `tone` is ruled a pass."""
    lines = ["case_id,kind,output,human"]
    for n in range(6):
        lines.append(f"c{n},tone,答えはこれです {n},pass")
        lines.append(f"c{n},facts,答えはこれです {n},fail")
    lines.append("c6,tone,答えはこれです,pass")
    (project.folder / "cases.csv").write_text("\n".join(lines), "shift_jis")
    return project.folder / "cases.csv"


def test_the_audit_after_judge_reads_the_labels_as_judge_read_the_cases(run, oddly_written):
    flags = "--encoding shift_jis --column evaluator=kind --evaluator tone"
    line = run(f"evalarc-report judge cases.csv {flags}")["next_command"]
    assert "--label-column evaluator=kind" in line
    printed = run(line)
    (score,) = printed["calibration"]["judges"].values()
    assert (score["n"], score["agreed"]) == (7, 7)
    assert "rulings_unmatched" not in [each["code"] for each in printed["warnings"]]


def test_audit_reads_the_labels_of_a_result_as_judge_read_the_cases(project, oddly_written):
    reading = {"encoding": "shift_jis", "columns": {"evaluator": "kind"}}
    report = er.audit(er.judge(oddly_written, project.config, project.output, **reading))
    (score,) = er.to_dict(report)["calibration"]["judges"].values()
    assert (score["n"], score["agreed"]) == (13, 7)
    assert er.verify(er.write_report(report, project.folder / "report").parent).verified
