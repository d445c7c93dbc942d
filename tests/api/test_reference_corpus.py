"""Figures that others computed: EvalArc's own results, and published judge repeats."""

import json

import pytest
from samples import CONTROLS_SHA256, rows_of, summary_of
from support import cli


def cut_to(found, expected):
    """`found`, less the keys that `expected` does not have at the same place."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {key: cut_to(found[key], expected[key]) for key in expected if key in found}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return [cut_to(*pair) for pair in zip(found, expected, strict=True)]
    return found


def key_paths(value, path=""):
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from key_paths(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from key_paths(item, path)


@pytest.fixture(scope="module")
def trace_sets(corpus):
    return (corpus / "conformance" / "trace-sets.jsonl").read_bytes().splitlines()


@pytest.mark.parametrize("number", range(40))
def test_a_generated_set_gives_evalarcs_facts_and_exit_code(desk, trace_sets, number):
    given = json.loads(trace_sets[number])
    result = desk.run(*desk.traces(given["inputs"]), "--require-consistent-gates")
    assert result.code == given["gate_exit_code"]
    assert cut_to(desk.stability, given["expected"]) == given["expected"]


def test_evalarcs_own_report_verifies(corpus):
    result = cli("trace-stability-verify", corpus / "conformance" / "original-report")
    assert (result.code, result.json["verified"]) == (0, True), result.stderr
    assert result.json["fixed_record_sha256"] == CONTROLS_SHA256


def test_our_json_has_every_key_of_evalarcs(desk, corpus):
    original = corpus / "conformance" / "original-report"
    desk.built(original / "inputs")
    theirs = json.loads((original / "stability.json").read_text("utf-8"))
    assert set(key_paths(theirs)) <= set(key_paths(desk.stability))
    assert desk.stability["schema_version"] == theirs["schema_version"]


WORKED = {
    "judgments-t0.csv": {"gpt-4o": (100, 4, 0.016, [0.0039, 0.0640], 0.00894)},
    "judgments-t1.csv": {
        "gpt-4o": (100, 19, 0.096, [0.0523, 0.1695], 0.02191),
        "claude-sonnet": (89, 4, 0.02434, [0.0070, 0.0810], 0.01169),
    },
}
NAMES = {
    "required_targets": "targets",
    "repetitions": "runs",
    "gate_disagreements": "targets_with_gate_flip",
    "score_disagreements": "targets_with_score_variation",
    "incomplete_targets": "incomplete_targets",
    "complete_targets": "complete_targets",
    "all_rejected_targets": "complete_targets_always_rejected",
    "alpha": "alpha_gate_nominal",
    "score_alpha": "alpha_score_interval",
}


@pytest.mark.parametrize("name", WORKED)
def test_real_repeats_give_the_published_figures(desk, corpus, name):
    folder = corpus / "public-data" / "flakyjudge-repeats"
    expected = json.loads((folder / "expected.json").read_text())["files"][name]["stability"]
    judges = desk.built(folder / name, "--pass-at-least", "2.5").json["by_judge"]
    assert judges.keys() == expected.keys()
    for judge, found in judges.items():
        wanted = {ours: expected[judge][theirs] for ours, theirs in NAMES.items()}
        assert {key: found[key] for key in NAMES} == pytest.approx(wanted), judge
        missing = found["expected_judgments"] - found["assessed_judgments"]
        assert missing == expected[judge]["missing_judgments"]
    for judge, worked in WORKED[name].items():
        found = judges[judge]
        assert worked == (
            found["comparable_targets"],
            found["gate_disagreements"],
            round(found["flip_chance"], 5),
            [round(end, 4) for end in found["flip_chance_interval"]],
            round(found["judge_noise"], 5),
        )


@pytest.mark.parametrize("scale", ["nominal", "interval"])
def test_alpha_of_krippendorffs_own_example(corpus, scale):
    table = json.loads((corpus / "public-data" / "textbook.json").read_text())["tables"][0]
    check = next(each for each in table["checks"] if each["figure"] == f"alpha {scale}")
    rows = rows_of(dict(enumerate(table["units_by_observers"])))
    alpha = summary_of(rows, pass_at_least=3, scale=scale)["score_alpha"]
    assert alpha == pytest.approx(check["recomputed"])
    assert round(alpha, 3) == check["published"]
