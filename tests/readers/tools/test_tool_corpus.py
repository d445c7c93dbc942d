"""The scenarios that the real tools wrote against a scripted judge."""

import json
import re

import pytest
from readers.tools.tool_files import read

from evalarc_report import InputError, Options, trace_stability

SCENARIOS = {
    "deepeval": "rerun test-run-repeat three-runs",
    "inspect": "dict-scores-json epochs-frozen-eval epochs-rerun-json legacy-0.3.130-epochs-eval "
    "multi-scorer-mode-json panel-majority-eval rescore-append-json rescore-overwrite-eval "
    "two-graders-numbered-keys-eval",
    "mlflow": "rerun-csv three-runs-csv",
    "promptfoo": "cached-three-runs-json legacy-0.121-repeat-json repeat-json repeat-jsonl "
    "rerun-json three-runs-json",
    "pydantic-evals": "repeat rerun score-and-assertion three-runs",
    "ragas": "rerun-csv three-runs-csv three-runs-jsonl",
    "strands-evals": "rerun three-runs",
}
NAMES = [f"{tool}/{name}" for tool, names in SCENARIOS.items() for name in names.split()]
# The schedules name an evaluator by what it grades, and the files by the tool's key.
SCHEDULED_AS = {
    "Accuracy [GEval]": "accuracy",
    "Tone [GEval]": "tone",
    "LLMJudge": "accuracy",
    "not-contains: Read the terms": "not-contains",
    "model_graded_qa": "accuracy",
    "model_graded_qa1": "tone",
    "model_graded_fact": "tone",
}
AS_NUMBER = {"C": 1, "I": 0, "error": None, "unassessed": None, "E": None, "U": None}


def scenario(corpus, name):
    folder = corpus / "tool-logs" / name
    expected = json.loads((folder / "expected.json").read_text())
    return [folder / file for file in expected["inputs"]], expected


def schedule(corpus, name):
    rows = json.loads((corpus / "tool-logs/schedules.json").read_text())["scenarios"][name]
    return {(case, evaluator): numbers(values) for case, evaluator, values in rows}


def numbers(values):
    return [AS_NUMBER.get(value, value) for value in values]


def test_every_scenario_of_the_corpus_is_listed(corpus):
    found = (corpus / "tool-logs").glob("*/*/expected.json")
    assert {f"{path.parent.parent.name}/{path.parent.name}" for path in found} == set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_summary_is_the_expected_one_and_a_rerun_is_refused(corpus, name):
    paths, expected = scenario(corpus, name)
    options = Options(pass_at_least=expected["pass_at_least"])
    if expected.get("rerun"):
        with pytest.raises(InputError, match="changed_outputs"):
            trace_stability(paths, options)
        return
    report = trace_stability(paths, options)
    summary = report.stability.summary
    assert {key: getattr(summary, key) for key in expected["summary"]} == expected["summary"]
    assert ("cached" in {warning.code for warning in report.warnings}) == ("cached" in name)


@pytest.mark.parametrize("name", NAMES)
def test_every_value_is_the_scripted_one(corpus, name):
    paths, expected = scenario(corpus, name)
    result, scripted = read(*paths), schedule(corpus, name)
    assert result.formats == {expected["tool"]}
    # Ragas and MLflow have no case names, so theirs come from a tool that has both.
    named = read(*scenario(corpus, "deepeval/three-runs")[0]).judgments
    cases = {judgment.subject.input: judgment.case_id for judgment in named}
    evaluators = {evaluator for _, evaluator in scripted}
    found = {
        (cases.get(case, case), key if key in evaluators else SCHEDULED_AS.get(key)): numbers(
            values
        )
        for (case, key), values in result.values().items()
    }
    assert found == scripted


@pytest.mark.parametrize("name", NAMES)
def test_failures_carry_no_traceback_path_or_prompt(corpus, name):
    errors = " ".join(filter(None, read(*scenario(corpus, name)[0]).all("error")))
    assert not re.search(r"Traceback|site-packages|You are |BEGIN DATA|\x1b", errors)


def test_panel_votes_are_the_scripted_ones(corpus):
    result = read(*scenario(corpus, "inspect/panel-majority-eval")[0], split_panels=True)
    votes = result.values(by=("case_id", "judge")).items()
    found = {(case, judge.model[-1]): numbers(values) for (case, judge), values in votes}
    assert found == schedule(corpus, "inspect/panel-majority (votes of each seat)")


def test_votes_read_from_replies_give_the_stored_mode(corpus):
    paths = scenario(corpus, "inspect/multi-scorer-mode-json")[0]
    votes = read(*paths, split_panels=True).values(by=("case_id", "run"))
    for key, (verdict,) in read(*paths).values(by=("case_id", "run")).items():
        assert votes[key].count(verdict) == max(votes[key].count(grade) for grade in "CI")
