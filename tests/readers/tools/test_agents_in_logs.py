"""Logs that name several agents."""

import copy

import pytest
from readers.tools.tool_files import load, save

import evalarc_report as er
from evalarc_report.model.found import found_in

TESTS = ("refund-window", "gift-card")


def two_agents(path, change):
    log = load("promptfoo/repeat.json")
    rows = log["results"]["results"]
    for row in rows:
        row["provider"], row["prompt"]["label"] = {"id": "one"}, "Secret prompt"
    others = [row | change | {"promptIdx": 1, "id": row["id"] + "b"} for row in copy.deepcopy(rows)]
    for row in others:
        row["response"]["output"] += " Anything else?"
    rows += others
    return save(path, log)


@pytest.fixture
def providers(tmp_path):
    return two_agents(tmp_path / "a.json", {"provider": {"id": "two"}})


def ruled(report):
    return {(r["case_id"], r["agent"]) for r in report.rows() if r["ruling"] is not None}


@pytest.mark.parametrize(
    "change", [{"provider": {"id": "two"}}, {"prompt": {"label": "Other"}}, {}]
)
def test_each_prompt_and_provider_is_an_agent_on_the_same_cases(tmp_path, change):
    found = found_in(er.audit(two_agents(tmp_path / "a.json", change)))
    assert (found.cases, found.agents, found.runs) == (2, 2, 3)


def test_a_file_for_each_provider_gives_agents_and_not_runs(tmp_path):
    paths = []
    for name in ("one", "two"):
        log = load("promptfoo/single.json")
        for row in log["results"]["results"]:
            row["provider"] = {"id": name}
        paths.append(save(tmp_path / f"{name}.json", log))
    found, alone = found_in(er.audit(paths)), found_in(er.audit(paths[0]))
    assert (found.agents, found.runs, found.missing) == (2, 1, 2 * alone.missing)


@pytest.mark.parametrize("ids", [("gift-card / two", None), ("gift-card", "two")])
def test_a_ruling_may_spell_its_case_either_way(tmp_path, providers, ids):
    labels = [{"case_id": ids[0], "agent": ids[1], "side": "after", "label": "pass"}]
    assert ruled(er.calibrate(providers, labels)) == {("gift-card", "two")}
    after = two_agents(tmp_path / "b.json", {"provider": {"id": "two"}, "latencyMs": 1})
    compared = er.compare(providers, after, labels=labels)
    assert {r.case_id for r in compared.supplements.rulings} == {"gift-card / two"}
    assert set(compared.sides["after"].case_ids) == {
        f"{test} / {provider}" for test in TESTS for provider in ("one", "two")
    }


def test_a_baseline_with_joined_ids_still_pairs_up(tmp_path, providers):
    rows = [
        {"case_id": f"{test} / {agent}", "evaluator": "tone", "run_id": run, "passed": True}
        for test in TESTS
        for agent in ("one", "two")
        for run in (1, 2)
    ]
    er.write_report(er.trace_stability(rows), tmp_path / "old")
    report = er.trace_stability(providers, baseline=tmp_path / "old", evaluators="tone")
    earlier = {name.unit for name in report.supplements.baselines["stability"].targets}
    assert earlier == {target.unit for target in report.grid.targets}


def test_omit_text_hides_a_prompt_that_names_an_agent(tmp_path):
    path = two_agents(tmp_path / "a.json", {"prompt": {"label": "Other"}})
    labels = [{"case_id": "gift-card / Secret prompt", "label": "pass"}]
    report = er.calibrate(path, labels, omit_text=True)
    ((case_id, agent),) = ruled(report)
    assert case_id == "gift-card"
    assert "Secret" not in str(report.rows())
    again = er.calibrate(path, [{"case_id": case_id, "agent": agent, "label": "pass"}])
    assert ruled(again) == {("gift-card", "Secret prompt")}


def inspect_log(path, model, answer):
    sample = {"id": "a", "output": {"completion": answer}, "scores": {"grade": {"value": "C"}}}
    log = {"version": 2, "status": "success", "eval": {"model": model}, "samples": [sample]}
    return save(path, log)


@pytest.mark.parametrize(("second", "agents", "runs"), [("No.", 2, 1), ("Yes.", 1, 2)])
def test_inspect_models_are_agents_unless_the_answers_are_frozen(tmp_path, second, agents, runs):
    logs = [
        inspect_log(tmp_path / "a.json", "a", "Yes."),
        inspect_log(tmp_path / "b.json", "b", second),
    ]
    found = found_in(er.audit(logs))
    assert (found.agents, found.runs, found.missing) == (agents, runs, 0)


def test_two_models_on_one_side_of_a_comparison_are_named_in_a_warning(tmp_path):
    a, b, c = (inspect_log(tmp_path / f"{name}.json", name, name) for name in "abc")
    assert "several_models" in {notice.code for notice in er.compare([a, b], c).warnings}
