"""Judging again the frozen outputs in other tools' logs."""

import shutil
from pathlib import Path

import pytest

from evalarc_report import Options, panel, resources
from evalarc_report.api.judging import judge
from evalarc_report.errors import InputError

LOGS = Path(__file__).parents[1] / "fixtures" / "tools"


@pytest.mark.parametrize(
    "log",
    [
        "inspect/epochs.json",
        "promptfoo/repeat.json",
        "deepeval/repeat.json",
        "pydantic-evals/repeat.json",
        "strands-evals",
        "ragas",
        "mlflow",
    ],
)
def test_each_output_is_judged_once_whatever_the_runs_in_the_log(project, log):
    result = judge(LOGS / log, project.config, project.output)
    rows = project.judgments
    assert len({(row["case_id"], row["evaluator"]) for row in rows}) == len(rows) == result.cases
    assert all(row["output"] and row["passed"] and row["explanation"] is None for row in rows)


def test_a_log_whose_output_changed_between_runs_is_refused(project):
    judge(LOGS / "strands-evals", project.config, project.output)
    logs = shutil.copytree(LOGS / "strands-evals", project.folder / "logs")
    rerun = logs / "run-2.json"
    rerun.write_text(rerun.read_text().replace(project.judgments[0]["output"], "Another answer."))
    with pytest.raises(InputError, match=r"run-2\.json.* differs from .*reruns of the agent"):
        judge(logs, project.config, project.folder / "again")


def test_a_log_that_records_no_outputs_is_refused(project):
    with pytest.raises(InputError, match="no judged output is recorded"):
        judge(resources.folder("demo_data") / "controls", project.config, project.output)


def test_ids_made_from_text_can_still_be_hidden_after_judging(project):
    judge(LOGS / "ragas", project.config, project.output)
    assert {row["text_ids"] for row in project.judgments} == {"case_id"}
    rows = [row | {"input": None} for row in project.judgments]
    report = panel(rows, Options(omit_text=True))
    assert {target.case_id[:7] for target in report.grid.targets} == {"sha256-"}
