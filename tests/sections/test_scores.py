"""Scores and labels that have no pass rule, and a direction that was only assumed."""

import json
from itertools import permutations
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import rows_of
from sections.section_support import repeated, rulings, valued
from support import cli

import evalarc_report as api
from evalarc_report.stats.ranks import concordance, spearman

RATINGS = rows_of({"c0": [1, 1, 1], "c1": [2, 4, 3], "c2": [5, 5, 4], "c3": [3, 3, 3]})
NAMES = rows_of({"c0": ["partly", "partly"], "c1": ["relevant", "partly"]}, "label")
MIXED = [
    *({**row, "evaluator": "quality"} for row in RATINGS),
    *repeated("PPP", "RRR", "PPP", "RRR", evaluator="tone"),
]


def scores_of(report):
    (found,) = api.to_dict(report)["scores"]["series"]
    return found


def test_the_scores_and_their_changes_between_runs():
    found = scores_of(api.audit(RATINGS))
    spread = [(each["value"], each["judgments"]) for each in found["distribution"]]
    assert spread == [("1", 3), ("2", 1), ("3", 4), ("4", 2), ("5", 2)]
    assert found["mean"] == pytest.approx(35 / 12)
    assert found["between_runs"] == {
        "targets": 4,
        "changed": 2,
        "mean_difference": pytest.approx((4 / 3 + 2 / 3) / 4),
        "largest_difference": 2,
    }


def test_a_score_is_no_pass_reject_or_flip_and_is_not_missing():
    report = api.audit(RATINGS)
    figures = api.to_dict(report)
    summary = figures["summary"]
    for key in ("gate_disagreements", "flip_chance", "passed_judgments", "all_rejected_targets"):
        assert summary[key] is None
    assert (summary["missing_share"], summary["complete_targets"]) == (0, 4)
    assert (summary["score_disagreements"], figures["found"]["verdicts"]) == (2, 12)
    assert {finding.tone for finding in report.findings.values()} == {"warn"}
    assert "--pass-at-least X" in figures["next_step"]["sentence"]


def test_scores_that_never_change_are_not_green_either():
    report = api.audit(rows_of({f"c{n}": [n % 5 + 1] * 2 for n in range(40)}))
    assert {finding.tone for finding in report.findings.values()} == {"warn"}


def test_many_scores_are_counted_in_ranges():
    found = scores_of(api.audit(valued("score", [n / 100 for n in range(101)])))
    assert [each["judgments"] for each in found["distribution"]] == [10] * 9 + [11]
    assert found["distribution"][0]["value"] == "0 to 0.09"


def test_how_scores_follow_ratings():
    report = api.audit(RATINGS, labels=valued("label", [1, 4, 5, 2]))
    (found,) = scores_of(report)["rulings"]
    assert (found["kind"], found["n"], found["spearman"]) == ("ratings", 4, 0.8)
    assert (found["mean_score"], found["mean_ruling"]) == (2.75, 3)
    assert found["same_order"] == pytest.approx(5 / 6)
    assert report.calibration is None


def test_how_scores_follow_pass_and_reject():
    figures = scores_of(api.audit(RATINGS, labels=rulings("RPPR")))
    (found,) = figures["rulings"]
    assert (found["kind"], found["same_order"]) == ("pass_or_reject", 0.75)
    assert (found["mean_score_ruled_pass"], found["mean_score_ruled_reject"]) == (3.5, 2)
    assert [each["ruled_pass"] for each in figures["distribution"]] == [0, 1, 0, 0, 1]


def test_under_majority_a_ruling_is_set_beside_the_middle_score():
    report = api.audit(RATINGS, labels=valued("label", [1, 4, 5, 2]), verdict="majority")
    (found,) = scores_of(report)["rulings"]
    assert (found["n"], found["mean_score"]) == (4, 3)


@pytest.mark.parametrize("rows", [RATINGS, NAMES])
def test_rulings_on_cases_that_were_not_judged_are_warned_of_once(rows):
    report = api.audit(rows, labels=rulings("RPRPRP"))
    assert [warning.code for warning in report.warnings].count("rulings_unmatched") == 1


def test_the_list_opens_on_the_target_that_is_ranked_most_unlike_its_ruling():
    report = api.audit(RATINGS, labels=valued("label", [2, 3, 1, 4]))
    listing = list(report.blocks("scores", "page"))[-1].listing()
    first = listing.rows[0]
    assert (first.target.case_id, listing.states[first.state].label) == ("c2", "Your label: 1")


def test_the_test_set_stays_out_of_the_figures_that_a_rule_is_chosen_by():
    labels = rulings("RPPR")
    for row, split in zip(labels, ["dev", "dev", "test", "test"], strict=True):
        row["split"] = split
    (found,) = scores_of(api.audit(RATINGS, labels=labels))["rulings"]
    assert found["n"] == 2


def test_a_ruling_that_is_no_rating_and_no_verdict_is_refused():
    with pytest.raises(api.InputError, match="'lovely' does not fit"):
        api.audit(RATINGS, labels=valued("label", ["lovely"]))


def test_probes_and_slices_give_mean_scores():
    rows = [{**row, "probe": "", "topic": "ab"[row["case_id"] > "c1"]} for row in RATINGS]
    rows.append({"case_id": "c0", "run_id": 1, "score": 4, "probe": "pad", "topic": "a"})
    report = api.audit(rows, by="topic")
    found = scores_of(report)
    assert found["probes"] == [{"probe": "pad", "targets": 1, "original": 1, "probed": 4}]
    assert [(each["value"], each["mean"]) for each in found["slices"]] == [
        ("a", 2),
        ("b", pytest.approx(23 / 6)),
    ]
    assert {"probes", "slices"}.isdisjoint(report.sections)


def test_only_the_evaluators_with_a_rule_count_towards_flips():
    report = api.audit(MIXED, labels=rulings("PRPR"))
    figures = api.to_dict(report)
    assert figures["by_evaluator"]["quality"]["gate_disagreements"] is None
    assert (figures["summary"]["gate_disagreements"], figures["summary"]["flip_chance"]) == (0, 0)
    assert figures["summary"]["comparable_targets"] == 4
    assert list(report.calibration.judges["judge"].by_evaluator) == ["tone"]
    assert scores_of(report)["rulings"][0]["n"] == 4
    assert report.findings["stability"].tone == report.findings["overview"].tone == "warn"


@pytest.mark.parametrize(
    "gate",
    [
        ["--max-flip-chance", "0.1"],
        ["--require-consistent-gates"],
        ["--require", "ships"],
        ["--max-bias", "0.1"],
        ["--seat", "judge"],
    ],
)
@pytest.mark.parametrize(("rows", "flag"), [(MIXED, "--pass-at-least"), (NAMES, "--pass-label")])
def test_what_counts_verdicts_exits_2_and_names_the_flag(desk, gate, rows, flag):
    result = desk.run("audit", rows, *gate)
    assert result.code == 2
    assert flag in result.stderr


def test_the_gate_on_missing_judgments_needs_no_rule():
    assert api.audit(RATINGS, max_missing=0).exit_code == 0
    assert api.audit(RATINGS[:-1], max_missing=0).exit_code == 2


@pytest.mark.parametrize("rows", [RATINGS, NAMES])
def test_the_other_commands_still_ask_for_a_rule(rows):
    for build in (api.trace_stability, api.panel, lambda own: api.calibrate(own, rulings("P"))):
        with pytest.raises(api.InputError, match="nothing says whether"):
            build(rows)


def test_labels_are_shown_as_names():
    report = api.audit(NAMES, labels=valued("label", ["partly", "relevant"]))
    spread = [(each["value"], each["judgments"]) for each in scores_of(report)["distribution"]]
    assert spread == [("partly", 3), ("relevant", 1)]
    assert report.stability.summary.passed_judgments is None
    assert report.calibration.judges["judge"].kappa == 1


def test_labels_in_any_language_need_no_flag():
    report = api.audit(valued("label", ["richtig", "falsch", "richtig"]))
    assert report.finding.startswith("The judge gave 3 answers the labels falsch, richtig.")


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        (["model_a", "B", "tie"], "pairwise"),
        (["A", "B"], "nominal"),
        (["A", "D", "tie"], "nominal"),
    ],
)
def test_labels_are_a_pair_s_only_where_they_cannot_be_grades(values, scale):
    (series,) = api.audit(valued("label", values)).judgments.series
    assert series.pass_rule.scale == scale


def test_labels_are_set_beside_rulings_of_pass_and_reject():
    report = api.audit(NAMES, labels=rulings("RP"))
    cells = [(b["ruled_pass"], b["ruled_reject"]) for b in scores_of(report)["distribution"]]
    assert (cells, report.calibration) == ([(0, 1), (1, 0)], None)


@pytest.mark.parametrize("values", [["4/5", "2/5"], ["It is right. I checked it twice.", "good"]])
def test_scores_with_a_unit_and_sentences_are_no_names(values):
    with pytest.raises(api.InputError, match="nothing says whether"):
        api.audit(valued("label", values))


def test_compare_gives_the_change_in_the_mean_score_and_no_verdict():
    before = valued("score", [1, 2, 3, 4] * 10)
    after = valued("score", [2, 3, 4, 5] * 10)
    report = api.compare(before, after)
    change = api.to_dict(report)["comparison"]["judges"]["judge"]["by_evaluator"]["default"]
    mean = change["mean_score"]
    assert (mean["n"], mean["before"], mean["after"], mean["difference"]) == (40, 2.5, 3.5, 1)
    assert 0 < mean["interval"][0] < 1 < mean["interval"][1]
    assert (change["verdict"], change["broken"], change["incomplete"]) == (None, None, 0)
    assert report.finding == "The mean score rose from 2.50 to 3.50 on 40 cases."
    assert (report.findings["comparison"].tone, list(report.doubts)) == ("warn", [])
    with pytest.raises(api.InputError, match="A pass rule is needed"):
        api.compare(before, after, max_regression=0.05)


def test_a_comparison_of_scores_still_notices_lost_cases():
    before, after = valued("score", [1, 2, 3, 4] * 10), valued("score", [2, 3, 4, 5] * 5)
    assert [doubt.code for doubt in api.compare(before, after).doubts] == ["evidence_absent"]
    assert api.compare(before, after, max_missing=0.1).exit_code == 2


@pytest.mark.parametrize("more", [[], ["--omit-text"]])
@pytest.mark.parametrize("command", ["audit", "compare"])
def test_the_folder_verifies_and_no_test_case_passes_on_a_score(desk, command, more):
    others = [{**row, "score": 6 - row["score"]} for row in RATINGS]
    inputs = [RATINGS] if command == "audit" else [RATINGS, others]
    assert desk.run(command, *inputs, *more, "--junit", "junit.xml").code == 0
    assert desk.verify().code == 0
    cases = ElementTree.parse(desk.folder / "junit.xml").iter("testcase")
    not_skipped = {case.get("name") for case in cases if case.find("skipped") is None}
    assert not_skipped <= {"complete [judge]"}


def test_a_baseline_with_no_rule_shows_no_new_flip_and_both_join_a_site(desk):
    desk.run("audit", RATINGS, to="old")
    result = desk.run("audit", RATINGS, "--pass-at-least", "3", "--baseline", "old")
    assert (result.json["baseline"]["newly_flipped"], result.json["baseline"]["compared"]) == (0, 4)
    assert "baseline_gate_differs" in result.warnings
    assert cli("site", "old", "report", "-o", "site", cwd=desk.folder).code == 0
    first = json.loads((desk.folder / "old" / "stability.json").read_bytes())["cases"][1]
    assert first["targets"][0]["observed_gate_disagreement"] is None


def faults(count, evaluator, values=(1, 0)):
    return valued("score", [values[0]] * count + [values[1]] * (40 - count), evaluator=evaluator)


@pytest.mark.parametrize("evaluator", ["hallucination", "isToxic", "pii_leak"])
@pytest.mark.parametrize(
    ("values", "flag", "rule"),
    [
        ((1, 0), "--pass-at-most", {"pass_at_most": 0}),
        (("yes", "no"), "--pass-label", {"pass_labels": ["no"]}),
        ((True, False), "--pass-label", {"pass_labels": ["false"]}),
    ],
)
def test_no_gate_assumes_that_a_fault_passes(evaluator, values, flag, rule):
    before, after = faults(4, evaluator, values), faults(20, evaluator, values)
    ungated = api.compare(before, after)
    assert (ungated.exit_code, ungated.findings["comparison"].tone) == (0, "warn")
    assert flag in ungated.warnings[0].message
    assert api.compare(before, after, max_regression=0.05).exit_code == 2
    assert api.compare(before, after, max_regression=0.05, **rule).exit_code == 1


@pytest.mark.parametrize("evaluator", ["correctness", "no_hallucination", "harmless", "error_free"])
def test_other_names_stop_no_gate(evaluator):
    report = api.compare(faults(4, evaluator), faults(20, evaluator), max_regression=0.05)
    assert report.exit_code == 0


def test_a_gate_on_flips_holds_either_way_round():
    rows = rows_of({"a": [1, 1], "b": [0, 0]}, evaluator="hallucination")
    assert api.audit(rows, require_consistent_gates=True).exit_code == 0


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), max_size=12))
def test_concordance_is_the_share_of_pairs_in_order(pairs):
    worth = [
        (1 + (b[1] > a[1]) - (b[1] < a[1])) / 2 for a, b in permutations(pairs, 2) if a[0] < b[0]
    ]
    assert concordance(pairs) == (sum(worth) / len(worth) if worth else None)


def test_spearman_is_undefined_for_a_judge_with_one_score():
    assert spearman([(1, 3), (2, 3)]) is None
