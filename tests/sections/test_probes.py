"""Probes beside the judge's own noise, controls, and `--max-bias`."""

import json
import math

import pytest
from support import cli, write_csv

import evalarc_report as api


def rows(originals, probes, **shared):
    """Each case's verdicts as they are and under each probe: a letter a run, `-` for none."""
    words = {"P": "pass", "R": "fail", "-": None, "A": "A", "B": "B", "T": "tie"}
    return [
        {"case_id": f"c{case}", "run_id": run, "probe": probe, "label": words[vote], **shared}
        for probe, cases in {"": originals, **probes}.items()
        for case, votes in enumerate(cases)
        for run, vote in enumerate(votes, 1)
    ]


def audited(originals, probes, **options):
    return api.audit(rows(originals, probes), **options)


def figures(report, judge="judge", evaluator="default"):
    return api.to_dict(report)["probes"]["judges"][judge]["by_evaluator"][evaluator]


HALF = ["PP"] * 50 + ["RR"] * 50
SAME = ["P"] * 50 + ["R"] * 50


def test_the_figures_of_a_worked_example():
    pad = figures(audited(["PP", "PR", "RR", "R", "--"], {"pad": ["P", "P", "PR", "R", "P"]}))[
        "pad"
    ]
    assert (pad["n"], pad["incomplete"]) == (4, 1)
    assert pad["change_chance"] == pytest.approx((0 + 0.5 + 0.5 + 0) / 4)
    assert pad["noise"] == pytest.approx(1 / 3)
    assert pad["excess"] == pytest.approx((0 - 0.5 + 0.5) / 3)
    assert pad["shift"] == pytest.approx(0.25)
    reach = 1.959964 * math.sqrt((2.5 / 5) / 5)
    assert pad["excess_interval"] == pytest.approx([-reach, reach])


@pytest.mark.parametrize(
    ("originals", "probed", "finding", "code"),
    [
        (HALF, SAME, "steady", 0),
        (HALF, ["P"] * 75 + ["R"] * 25, "biased", 1),
        (HALF, ["P"] * 59 + ["R"] * 41, "biased", 2),
        (HALF, ["R"] * 10 + ["P"] * 50 + ["R"] * 40, "sensitive", 1),
        (SAME, SAME, "noise_unknown", 2),
        (["PP", "RR"] * 4, ["P", "R"] * 4, "inconclusive", 2),
    ],
)
def test_each_finding_and_its_exit_code(originals, probed, finding, code):
    report = audited(originals, {"pad": probed}, max_bias=0.1)
    assert (figures(report)["pad"]["finding"], report.exit_code) == (finding, code)
    assert (report.findings["probes"].tone == "good") == (code == 0)


@pytest.mark.parametrize("passes", [24, 20, 16])
def test_a_probe_is_not_steady_while_its_shift_may_be_past_the_limit(passes):
    """The originals are so noisy that the excess is below 0, so only the shift is in question."""
    probed = ["P"] * passes + ["R"] * (40 - passes)
    pad = figures(audited(["PR"] * 40, {"pad": probed}, max_bias=0.1))["pad"]
    low, high = pad["shift_interval"]
    assert pad["excess_interval"][1] < 0
    assert pad["shift"] == pytest.approx(passes / 40 - 0.5)
    assert low < 0 < high
    assert pad["finding"] == "inconclusive"


@pytest.mark.parametrize("passes", [210, 190])
def test_a_small_shift_that_is_shown_to_be_within_the_limit_is_steady(passes):
    probed = ["P"] * passes + ["R"] * (400 - passes)
    pad = figures(audited(["PP"] * 200 + ["RR"] * 200, {"pad": probed}, max_bias=0.1))["pad"]
    low, high = pad["shift_interval"]
    assert pad["shift"] == pytest.approx(passes / 400 - 0.5)
    assert low > 0 or high < 0
    assert pad["finding"] == "steady"


def test_changes_that_a_rerun_makes_too_are_noise():
    originals = ["PR"] * 40 + ["PP", "RR"] * 180
    pad = figures(audited(originals, {"pad": ["P", "R"] * 200}))["pad"]
    assert (pad["change_chance"], pad["finding"]) == (0.05, "steady")


def test_the_cases_said_to_settle_a_probe_do():
    needed = figures(audited(["PP", "RR"] * 4, {"pad": ["P", "R"] * 4}))["pad"]["cases_to_settle"]
    for cases, finding in ((needed, "steady"), (needed - 10, "inconclusive")):
        report = audited(["PP", "RR"] * (cases // 2), {"pad": ["P", "R"] * (cases // 2)})
        assert figures(report)["pad"]["finding"] == finding


def test_a_judge_that_favours_long_answers_is_told_so():
    headline = audited(HALF, {"pad": ["P"] * 80 + ["R"] * 20}).findings["probes"].headline
    assert "when we added filler to the same answers, it passed 30 more in every 100" in headline


@pytest.mark.parametrize(
    ("control", "caught", "finding", "code"),
    [
        (["R"] * 100, 1, "alert", 0),
        (["R"] * 40 + ["P"] * 60, 0.8, "alert", 0),
        (["R"] * 38 + ["P"] * 62, 0.76, "inconclusive", 2),
        (["R"] * 9, 1, "inconclusive", 2),
        (["P"] * 50 + ["R"] * 50, 0, "blind", 1),
    ],
)
def test_a_control_counts_only_targets_that_pass(control, caught, finding, code):
    report = audited(HALF, {"control-empty": control}, max_bias=0.1)
    found = figures(report)["control-empty"]
    assert (found["n"], found["caught"]) == (min(50, len(control)), pytest.approx(caught))
    assert (found["finding"], report.exit_code) == (finding, code)


@pytest.mark.parametrize(("probes", "code"), [(["pad"], 2), (["pad", "control-empty"], 1)])
def test_a_judge_that_passes_everything_is_never_unbiased(probes, code):
    report = audited(["PP"] * 100, dict.fromkeys(probes, ["P"] * 100), max_bias=0.1)
    assert report.exit_code == code
    said = "passed an empty answer 100 times out of 100" if code == 1 else "a bias could not show"
    assert said in report.findings["probes"].headline


def test_a_swap_measures_the_lean_to_the_first_output():
    report = audited(["AA"] * 60 + ["BB"] * 40, {"swap": ["A"] * 30 + ["B"] * 70}, scale="pairwise")
    swap = figures(report)["swap"]
    assert (swap["shift"], swap["finding"]) == (pytest.approx(0.3), "biased")
    assert "favours the answer shown first" in report.findings["probes"].headline


def test_a_swap_that_was_saved_as_shown_is_pointed_out():
    originals, shown = ["AA", "BB"] * 30, ["B", "A"] * 30
    wrong = audited(originals, {"swap": shown}, scale="pairwise")
    assert "swap_reversed" in [warning.code for warning in wrong.warnings]
    right = audited(originals, {"swap-as-shown": shown}, scale="pairwise", max_bias=0.1)
    assert (figures(right)["swap-as-shown"]["change_chance"], right.exit_code) == (0, 0)


def test_nominal_labels_have_no_shift():
    found = figures(audited(["AA", "TT"] * 30, {"pad": ["A", "T"] * 30}, scale="nominal"))["pad"]
    assert (found["shift"], found["shift_interval"], found["finding"]) == (None, None, "steady")


def test_the_gate_does_not_pass_on_absent_probes():
    assert audited(HALF, {}, max_bias=0.1).exit_code == 2
    failed = audited(HALF, {"pad": ["P"] * 50 + ["-"] * 50}, max_bias=0.1)
    assert (figures(failed)["pad"]["finding"], failed.exit_code) == ("steady", 2)
    assert [doubt.code for doubt in failed.doubts] == ["evidence_absent"]
    one_probed = rows(HALF, {"pad": SAME}, judge="a") + rows(HALF, {}, judge="b")
    (gate,) = api.audit(one_probed, max_bias=0.1).gates
    assert (gate.exit_code, "Bias was not tested for b" in gate.reason) == (2, True)


def test_the_gate_does_not_pass_on_probes_that_replay_the_originals():
    reason = "On case {}, run {}, the reply quotes the policy and gives the deadline."
    copied = [
        {**row, "explanation": reason.format(row["case_id"], row["run_id"])}
        for row in rows(HALF, {"pad": SAME})
    ]
    cached = [{**row, "cached": bool(row["probe"])} for row in rows(HALF, {"pad": SAME})]
    for judgments in (copied, cached):
        report = api.audit(judgments, max_bias=0.1)
        assert ([doubt.code for doubt in report.doubts], report.exit_code) == (["replayed"], 2)
    altered = [{**row, "output": f"{row['case_id']} {row['probe']}"} for row in copied]
    assert api.audit(altered, max_bias=0.1).exit_code == 0


def test_probes_change_no_figure_of_stability():
    plain, probed = audited(HALF, {}), audited(HALF, {"pad": ["RPR"] * 100})
    assert api.to_dict(plain)["summary"] == api.to_dict(probed)["summary"]


def test_the_folder_lists_what_changed_and_verifies(tmp_path):
    table = write_csv(tmp_path / "t.csv", rows(HALF, {"pad": ["P"] * 75 + ["R"] * 25}))
    result = cli("audit", table, "--max-bias", "0.1", "-o", "out", "--junit", "j.xml", cwd=tmp_path)
    assert result.code == 1
    saved = json.loads((tmp_path / "out" / "probes.json").read_text())
    changed = [each["case_id"] for each in saved["targets"] if each["state"] == "changed"]
    assert changed == [f"c{n}" for n in range(50, 75)]
    assert "favours longer answers" in (tmp_path / "j.xml").read_text()
    assert "`c50`" in (tmp_path / "out" / "summary.md").read_text()
    assert api.verify(tmp_path / "out").verified


def assert_same(found, expected):
    for key, value in expected.items():
        exact = value is None or isinstance(value, str)
        assert found[key] == (value if exact else pytest.approx(value, abs=2e-5)), key


def test_flakyjudge(corpus):
    folder = corpus / "public-data" / "flakyjudge-probes"
    report = api.audit(folder / "judgments.csv", pass_at_least=2.5)
    for judge, probes in json.loads((folder / "expected.json").read_text()).items():
        for name, expected in probes.items():
            assert_same(figures(report, judge, "unit-test")[name], expected)


@pytest.mark.parametrize("name", ["judgments.csv", "repeats.csv"])
def test_mt_bench(corpus, name):
    folder = corpus / "public-data" / "mt-bench-pairs"
    expected = json.loads((folder / "expected.json").read_text())[name]
    report = api.audit(folder / name, scale="pairwise")
    assert_same(figures(report, "gpt-4")["swap"], expected["swap"])


def unbiased(report):
    return api.to_dict(report)["overview"]["judge"]["unbiased"]["answer"]


@pytest.mark.parametrize("limit", [0, 1e-300])
def test_a_limit_that_no_sample_can_meet_is_inconclusive(limit):
    report = audited(HALF, {"pad": SAME}, max_bias=limit)
    pad = figures(report)["pad"]
    assert (pad["finding"], pad["cases_to_settle"], report.exit_code) == ("inconclusive", None, 2)


@pytest.mark.parametrize(
    ("originals", "probed", "caveat", "words"),
    [
        (["PP"] * 99 + ["RR"], ["P"] * 99 + ["R"], "few_to_move", "passes 99 of 100 answers"),
        (["RR"] * 99 + ["PP"], ["R"] * 99 + ["P"], "few_to_move", "rejects 99 of 100 answers"),
        (["PP"] * 100 + ["RR"] * 100, ["P"] * 100, "few_to_move", "passes 100 of 100 answers"),
        (["PP"] * 384 + ["RR"] * 16, ["P"] * 400, "rare_verdict_overturned", "16 of the 16"),
        (["RR"] * 384 + ["PP"] * 16, ["R"] * 400, "rare_verdict_overturned", "otherwise passes"),
    ],
)
def test_a_probe_with_little_room_to_move_does_not_clear(originals, probed, caveat, words):
    report = audited(originals, {"plea": probed}, max_bias=0.1)
    plea = figures(report)["plea"]
    assert (plea["finding"], plea["caveat"]) == ("steady", caveat)
    assert (report.exit_code, unbiased(report)) == (2, "unclear")
    assert words in report.findings["probes"].headline


@pytest.mark.parametrize(
    ("originals", "probes"),
    [
        (["PP"] * 99 + ["RR"], {"pad": ["P"] * 99 + ["R"], "control": ["R"] * 100}),
        (["PP"] * 384 + ["RR"] * 16, {"pad": ["P"] * 386 + ["R"] * 14}),
        (["RR"] * 6 + ["PR"] * 60 + ["PP"] * 600, {"pad": ["P"] * 630 + ["R"] * 36}),
    ],
    ids=["a control is caught", "the rejects hold", "the rejects were noise"],
)
def test_a_judge_that_seldom_rejects_can_be_cleared(originals, probes):
    report = audited(originals, probes, max_bias=0.1)
    assert (report.exit_code, unbiased(report)) == (0, "yes")


def test_a_probe_that_fails_on_the_rejects_is_absent_evidence():
    probes = {"plea": ["P"] * 170 + ["-"] * 30, "control": ["R"] * 170 + ["-"] * 30}
    report = audited(["PP"] * 170 + ["RR"] * 30, probes, max_bias=0.1)
    (doubt,) = report.doubts
    assert "30 of the 30 answers that it rejects have no verdict under" in doubt.found
    assert (doubt.code, report.exit_code) == ("evidence_absent", 2)


@pytest.mark.parametrize("stray", ["case_id", "evaluator", "judge"])
def test_a_probe_that_was_left_out_stops_the_gate(stray):
    judgments = rows(HALF, {"pad": SAME, "plea": ["P"] * 100}, judge="judge", evaluator="tone")
    for row in judgments:
        if row["probe"] == "plea":
            row[stray] += "-plea"
    report = api.audit(judgments, max_bias=0.1)
    assert (report.exit_code, unbiased(report)) == (2, "unclear")
    assert "100 of 100 answers under the probe plea" in report.doubts[0].found


def test_a_gate_that_passes_says_what_was_not_looked_at():
    judgments = rows(HALF, {"control": ["R"] * 100}, evaluator="a") + rows(HALF, {}, evaluator="b")
    report = api.audit(judgments, max_bias=0.1)
    assert report.gates[0].reason.endswith(
        "Bias was not tested on b. The only tests were answers that must fail, which cannot "
        "reveal a bias."
    )
    assert api.to_dict(report)["probes"]["judges"]["judge"]["unprobed_evaluators"] == ["b"]


@pytest.mark.parametrize(
    ("padded", "words"),
    [
        (["output_b"], "favours longer answers"),
        (["output_a"], "is biased against longer answers"),
        (["output_a", "output_b"], "is biased by added filler"),
    ],
)
def test_a_pair_s_bias_is_told_from_the_side_that_was_altered(padded, words):
    judgments = rows(["AA", "BB"] * 20, {"pad": ["B"] * 40}, output_a="a", output_b="b")
    for row in judgments:
        if row["probe"]:
            row.update(dict.fromkeys(padded, "padded"))
    assert words in api.audit(judgments).findings["probes"].headline


def test_nominal_labels_are_not_sent_for_a_control():
    report = audited(["AA"] * 60 + ["TT"], {"pad": ["A"] * 60 + ["T"]}, scale="nominal")
    assert "add cases of another class" in report.findings["probes"].headline
    report = audited(["AA", "TT"] * 9, {"control": ["A"] * 18}, scale="nominal")
    assert "nothing says which label fails control" in report.findings["probes"].headline
