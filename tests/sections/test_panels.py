"""Outcomes of claims, and the panel as one judge."""

from itertools import permutations, product

import pytest
from sections.section_support import (
    attempts,
    calibrate,
    cells,
    judged,
    repeated,
    rulings,
    seated,
    warnings,
)
from support import ROOT

import evalarc_report as api
from evalarc_report import InputError, Options


def outcomes(report):
    return [claim.outcome for claim in report.panel.claims]


@pytest.mark.parametrize(
    ("votes", "outcome"),
    [
        ("P-R", "undecided"),
        ("P--", "undecided"),
        ("---", "undecided"),
        ("PPR-", "undecided"),
        ("PPRR", "not_upheld"),
        ("P-RR", "not_upheld"),
        ("-RR", "not_upheld"),
        ("PP-", "upheld"),
        ("PPR", "upheld"),
    ],
)
def test_the_outcome_in_any_order(votes, outcome):
    assert set(outcomes(api.panel(seated(*permutations(votes))))) == {outcome}


@pytest.mark.parametrize("seats", [1, 2, 3, 4, 5])
def test_a_claim_is_decided_exactly_when_no_silent_seat_could_change_it(seats):
    claims = list(product("PR-", repeat=seats))
    expected = []
    for votes in claims:
        ends = {"".join(votes).replace("-", vote).count("P") > seats / 2 for vote in "PR"}
        expected.append("undecided" if len(ends) == 2 else "upheld" if any(ends) else "not_upheld")
    assert outcomes(api.panel(seated(*claims))) == expected


def test_a_seat_with_no_row_or_no_votes_at_all_stays_in_the_count():
    assert outcomes(api.panel(seated("PPP", "P"))) == ["upheld", "undecided"]
    report = api.panel(seated("PP"), Options(seats=["a", "b", "x", "y"]))
    assert outcomes(report) == ["undecided"]
    assert "x, y" in warnings(report)["seat_absent"]
    with pytest.raises(InputError, match="none of those seats has voted"):
        api.panel(seated("PP"), Options(seats=["x"]))


def test_each_evaluator_has_its_own_seats():
    report = api.panel(seated("PPR", evaluator="three") + seated("P", evaluator="one"))
    assert outcomes(report) == ["upheld", "upheld"]
    assert "There is only one judge on one" in report.findings["panel"].notes[-1]


@pytest.mark.parametrize(
    ("options", "votes"), [({}, "RP"), ({"run": "2"}, "Pm"), ({"verdict": "majority"}, "PP")]
)
def test_each_seat_votes_once(options, votes):
    judgments = repeated("RPP", judge="a") + judged("P", judge="b", run_id="own")
    assert api.panel(judgments, Options(**options)).panel.claims[0].votes == votes


@pytest.mark.parametrize(
    ("votes", "runs", "state", "outcome"),
    [
        ("PPP", "failed failed", "failed", "vetoed"),
        ("RRR", "failed failed", "failed", "vetoed"),
        ("PPP", "failed passed", "flaky", "upheld"),
        ("PPP", "passed passed", "passed", "upheld"),
        ("PPP", "passed", "passed", "upheld"),
        ("PPP", "error passed", "passed", "upheld"),
        ("PPP", "failed", "unfinished", "undecided"),
        ("PPP", "failed error", "unfinished", "undecided"),
        ("PPP", "error error", "unfinished", "undecided"),
        ("PRR", "failed error", "unfinished", "not_upheld"),
    ],
)
def test_only_two_failures_veto(votes, runs, state, outcome):
    report = api.panel(seated(votes), counterexamples=attempts(*runs.split()))
    assert (report.panel.claims[0].counterexample, *outcomes(report)) == (state, outcome)
    assert report.panel.counts.flaky_counterexamples == (state == "flaky")


def test_a_counterexample_that_has_not_run_leaves_the_claim_open(tmp_path):
    (empty := tmp_path / "counterexamples.jsonl").touch()
    for runs in (None, empty):
        report = api.panel(seated("PPP", has_counterexample=True), counterexamples=runs)
        assert outcomes(report) == ["undecided"]


def test_a_retry_replaces_an_error():
    runs = attempts("error") + attempts("failed", "failed")
    assert outcomes(api.panel(seated("PP"), counterexamples=runs)) == ["vetoed"]


def test_a_pass_is_never_hidden_by_another_row_for_the_same_attempt():
    runs = attempts("passed") + attempts("failed", "failed", evaluator="e")
    assert outcomes(api.panel(seated("PP", evaluator="e"), counterexamples=runs)) == ["upheld"]


@pytest.mark.parametrize(
    ("columns", "named"), [({"case_id": "c9"}, "c9"), ({"evaluator": "typo"}, "c0 on typo")]
)
def test_runs_that_match_no_claim_are_named(columns, named):
    report = api.panel(seated("PP"), counterexamples=attempts("failed", "failed", **columns))
    assert outcomes(report) == ["upheld"]
    assert named in warnings(report)["counterexamples_unmatched"]


@pytest.mark.parametrize(
    ("runs", "said"),
    [
        (attempts("failed") * 2, "also in row 2"),
        (attempts("failed", "failed", "failed"), "row 4"),
        (attempts("crashed"), "row 2"),
        (attempts("failed", exit_code="one"), "exit_code"),
        ([{"case_id": "c0", "outcome": "failed"}], "attempt"),
    ],
)
def test_bad_counterexample_runs_exit_2(desk, runs, said):
    result = desk.run("panel", seated("PP"), "--counterexamples", runs)
    assert result.code == 2
    assert said in result.stderr


def test_the_counts_and_the_file(desk):
    runs = attempts("failed", "failed", exit_code=3, engine="bubblewrap")
    result = desk.run("panel", seated("PPP", "PPR", "RRP", "P-R"), "--counterexamples", runs)
    assert result.json["finding"] == ("The panel of 3 judges upholds 1 of 4 claims.")
    saved = desk.section("panel")
    assert saved["outcomes"][0]["attempts"][1]["exit_code"] == 3
    assert saved["outcomes"][3]["votes"] == {"a": True, "b": None, "c": False}
    assert [tuple(pair.values()) for pair in saved["seat_pairs"]] == [
        ("a", "b", 3, 3, 1),
        ("a", "c", 4, 1, -0.5),
        ("b", "c", 3, 1, -0.5),
    ]


def test_seats_shown_different_outputs_are_flagged():
    judgments = judged("P", judge="a", output="one") + judged("P", judge="b", output="two")
    assert "c0" in warnings(api.panel(judgments))["outputs_differ_between_judges"]


def test_the_panel_is_calibrated_with_a_veto_as_a_reject_and_undecided_as_missing():
    claims, runs = seated("PPP", "PPR", "RRP", "P-R"), attempts("failed", "failed")
    judges = api.panel(claims, labels=rulings("PPRR"), counterexamples=runs).calibration.judges
    assert list(judges) == ["panel", "a", "b", "c"]
    assert (cells(judges["panel"]), judges["panel"].missing) == ((1, 1, 0, 1), 1)


def test_require_applies_to_the_panel_alone_where_one_is_convened():
    claims, labels = seated(*["PPR", "RRP"] * 10), rulings("PR" * 10)
    assert api.panel(claims, Options(require="ships"), labels=labels).exit_code == 0
    assert calibrate(claims, labels, require="ships", seats=["a", "b", "c"]).exit_code == 0
    each = calibrate(claims, labels, require="ships")
    assert (each.exit_code, list(each.calibration.judges)) == (1, ["a", "b", "c"])
    assert each.sections == ["calibration", "panel", "improvements"]


def test_two_versions_of_a_judge_are_no_panel():
    judgments = [row for v in "12" for row in judged("PR", judge="j", judge_version=v)]
    assert calibrate(judgments, rulings("PR")).panel is None


def test_the_best_seat_is_one_of_the_seats():
    claims, labels = seated("PPP", "PRP", "RRR", "RRR"), rulings("PPRR")
    report = api.panel(claims, Options(seats=["b"]), labels=labels)
    note = report.findings["calibration"].notes[0]
    assert "best seat, b, is no better than the panel: kappa 0.50 on 4 rulings" in note
    report = api.panel(claims, Options(seats=["a", "b"]), labels=labels)
    assert "best seat, a, is better than" in report.findings["calibration"].notes[0]


def test_a_seat_named_panel_is_refused():
    with pytest.raises(InputError, match="Rename the seat"):
        api.panel(judged("PR", judge="panel"), labels=rulings("PR"))


def test_the_votes_inside_an_inspect_score():
    log = ROOT / "tests" / "fixtures" / "tools" / "inspect" / "panel.json"
    report = api.panel(log, labels=[{"case_id": "address-change", "label": "I"}])
    found = {c.unit.case_id: ("".join(sorted(c.votes)), c.outcome) for c in report.panel.claims}
    assert found == {"address-change": ("PRR", "not_upheld"), "gift-card": ("PRe", "undecided")}
    assert cells(report.calibration.judges["panel"]) == (0, 0, 0, 1)
