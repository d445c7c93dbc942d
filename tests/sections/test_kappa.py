"""The figures of one judge against the rulings."""

import runpy
from collections import Counter
from types import SimpleNamespace

import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sections.section_support import (
    calibrate,
    cells,
    confusion,
    judged,
    only_judge,
    repeated,
    rulings,
    together,
    valued,
)
from sklearn.metrics import cohen_kappa_score, confusion_matrix
from support import ROOT

from evalarc_report import InputError
from evalarc_report.stats import agreement, kappa_intervals

PROPERTY = settings(max_examples=30, deadline=None, derandomize=True, database=None)


@pytest.mark.parametrize(
    ("table", "kappa", "interval", "tier", "confirmed", "code"),
    [
        ((40, 5, 5, 50), 79 / 99, (0.645, 0.887), "ships", True, 0),
        ((16, 2, 0, 6), 4 / 5, (0.404, 0.936), "unsupervised", False, 0),
        ((4, 2, 2, 28), 3 / 5, (0.197, 0.836), "ships", False, 0),
        ((15, 0, 0, 15), 1, (0.769, 1), "unsupervised", False, 0),
        ((70, 0, 0, 10, 0, 20), 1, None, "unsupervised", True, 2),
        ((30, 0, 0, 0), None, None, "undetermined", False, 2),
        ((2, 0, 0, 2), 1, None, "undetermined", False, 2),
    ],
)
def test_the_worked_table(desk, table, kappa, interval, tier, confirmed, code):
    judgments, labels = confusion(*table)
    result = desk.run("calibrate", judgments, "--labels", labels, "--require", "ships")
    (judge,) = result.json["calibration"]["judges"].values()
    assert tuple(judge[cell] for cell in ("tp", "fn", "fp", "tn")) == table[:4]
    assert (judge["kappa"], judge["tier"], judge["tier_confirmed"]) == (kappa, tier, confirmed)
    assert result.code == code
    assert (desk.folder / "report" / "index.html").is_file()
    if interval:
        assert judge["kappa_interval"] == pytest.approx(interval, abs=0.02)


def test_the_worst_case_counts_what_was_not_assessed_as_wrong():
    judge = only_judge(calibrate(*confusion(70, 0, 0, 10, missed_rejects=20)))
    assert (judge.n, judge.missing, judge.kappa_worst_case) == (80, 20, 7 / 17)
    assert (judge.worst_case_tier, judge.decision) == ("blocked", "undetermined")


def test_a_judge_with_no_row_for_a_ruled_case_has_missed_it():
    ruled = "PR" * 15
    judgments = judged(ruled, judge="whole") + judged(ruled[:20], judge="cut")
    judges = calibrate(judgments, rulings(ruled)).calibration.judges
    assert (judges["cut"].missing, judges["cut"].decision) == (10, "undetermined")
    assert (judges["whole"].missing, judges["whole"].decision) == (0, "unsupervised")


def test_both_class_rates():
    judge = only_judge(calibrate(*confusion(9, 3, 2, 8)))
    assert (judge.true_pass_rate, judge.true_reject_rate) == (0.75, 0.8)


@pytest.mark.parametrize("table", [(30, 0, 0, 0), (0, 0, 0, 30), (0, 0, 0, 0, 15, 15)])
def test_every_undefined_figure_has_a_reason(table):
    judge = only_judge(calibrate(*confusion(*table)))
    figures = {"kappa", "kappa_interval", "kappa_worst_case", "score_kappa"}
    figures |= {"true_pass_rate", "true_reject_rate"}
    undefined = {name for name in figures if getattr(judge, name) is None}
    assert "kappa" in undefined
    assert judge.undefined.keys() == undefined | {"tier"}


@pytest.mark.parametrize(
    ("options", "tier"),
    [
        ({}, "ships"),
        ({"ship_at": 0.6000001}, "blocked"),
        ({"ship_at": 0.5, "unsupervised_at": 0.6}, "unsupervised"),
        ({"min_labels": 36}, "ships"),
        ({"min_labels": 37}, "undetermined"),
    ],
)
def test_the_bars_are_exact_and_can_be_moved(options, tier):
    assert only_judge(calibrate(*confusion(4, 2, 2, 28), **options)).tier == tier


@pytest.mark.parametrize(
    ("options", "verdict", "table", "missing"),
    [
        ({}, "1", (1, 1, 1, 1), 0),
        ({"run": "3"}, "3", (2, 0, 0, 1), 1),
        ({"verdict": "majority"}, "majority", (2, 0, 0, 1), 1),
    ],
)
def test_one_verdict_a_target_is_scored(options, verdict, table, missing):
    report = calibrate(repeated("PPP", "RPP", "PRR", "R--"), rulings("PPRR"), **options)
    judge = only_judge(report)
    assert (judge.verdict, cells(judge), judge.missing) == (verdict, table, missing)
    assert judge.kappa_by_run == {"1": 0, "2": 1, "3": 1}
    assert judge.runs_straddle_bar
    assert report.sections == ["calibration", "stability"]


def test_the_first_run_is_first_in_natural_order():
    judgments = judged("RP", run_id="run-10") + judged("PR", run_id="run-2")
    judge = only_judge(calibrate(judgments, rulings("PR")))
    assert (judge.verdict, judge.kappa) == ("run-2", 1)


def test_an_unknown_run_is_refused():
    with pytest.raises(InputError, match="'9' occurs nowhere"):
        calibrate(repeated("PP", "RR"), rulings("PR"), run="9")


def test_targets_of_one_case_widen_the_interval():
    judgments, labels = confusion(12, 3, 3, 12)
    copies = [row | {"evaluator": name} for name in "abcd" for row in judgments]
    low, high = only_judge(calibrate(copies, labels)).kappa_interval
    alone = only_judge(calibrate(judgments, labels)).kappa_interval
    independent = only_judge(calibrate(*confusion(48, 12, 12, 48))).kappa_interval
    assert (low, high) == pytest.approx(alone, abs=0.03)
    assert high - low > 1.7 * (independent[1] - independent[0])


def test_the_rulings_to_confirm_are_enough_and_a_quarter_of_them_are_not():
    table = (18, 2, 3, 17)
    more = only_judge(calibrate(*confusion(*table))).rulings_to_confirm

    def confirmed(times):
        return only_judge(calibrate(*confusion(*(times * x for x in table)))).tier_confirmed

    assert confirmed(1 + -(-more // 40))
    assert not confirmed(1 + more // 160)


@pytest.mark.parametrize("table", [(4, 2, 2, 28), (40, 5, 5, 50), (10, 10, 10, 10)])
def test_no_rulings_are_asked_for_on_the_bar_once_confirmed_or_when_blocked(table):
    assert only_judge(calibrate(*confusion(*table))).rulings_to_confirm is None


@pytest.mark.parametrize(
    ("gate", "ruled", "kappas"),
    [
        ({"pass_at_least": 2}, "RRPP", [0, 0.5, 1, 0.5]),
        ({"pass_at_most": 3}, "PPRR", [0.5, 1, 0.5, 0]),
    ],
)
def test_kappa_across_thresholds(gate, ruled, kappas):
    sweep = only_judge(calibrate(valued("score", [1, 2, 3, 4]), rulings(ruled), **gate))
    assert [(p.threshold, p.kappa) for p in sweep.threshold_sweep] == list(enumerate(kappas, 1))


def test_nominal_numbers_have_no_thresholds():
    report = calibrate(valued("score", [1, 2, 3]), rulings("RRP"), pass_at_least=3, scale="nominal")
    assert only_judge(report).threshold_sweep == []


def test_the_corrected_pass_rate_needs_a_random_sample():
    judgments, labels = confusion(8, 1, 2, 9)
    judgments += [{"case_id": f"x{i}", "passed": i < 60} for i in range(80)]
    assert only_judge(calibrate(judgments, labels)).corrected_pass_rate is None
    rate = only_judge(calibrate(judgments, labels, labels_sampled="random")).corrected_pass_rate
    assert (rate.judged, rate.judge_passed, rate.rulings) == (100, 70, 20)
    assert rate.pass_rate == pytest.approx(0.7 * 0.8 + 0.3 * 0.1)
    assert rate.interval == pytest.approx((0.385, 0.745), abs=0.03)
    queued = [row | {"queue": "random"} for row in labels]
    queued += [{"case_id": f"x{i}", "label": "reject", "queue": "contested"} for i in range(9)]
    for options in ({}, {"labels_sampled": "random"}):
        assert only_judge(calibrate(judgments, queued, **options)).corrected_pass_rate == rate


def test_no_corrected_rate_for_a_verdict_that_the_sample_lacks():
    report = calibrate(judged("PPPR"), rulings("PPR"), labels_sampled="random")
    assert only_judge(report).corrected_pass_rate is None


def test_a_sample_of_one_evaluator_does_not_correct_the_others():
    judgments, labels = together(*(confusion(8, 1, 2, 9, evaluator=name) for name in "ab"))
    labels = [row | {"queue": "random" if row["evaluator"] == "a" else ""} for row in labels]
    judge = only_judge(calibrate(judgments, labels))
    assert judge.by_evaluator["a"].corrected_pass_rate.pass_rate == pytest.approx(0.45)
    assert judge.corrected_pass_rate is None


def test_score_kappa_leaves_out_targets_with_no_majority_value():
    labels = [
        row for name, values in (("x", [1, 5, 4]), ("y", [1, 5, 5]))
        for row in valued("label", values, annotator=name)
    ]  # fmt: skip
    judge = only_judge(calibrate(valued("score", [1, 5, 4]), labels, pass_at_least=3))
    assert (judge.n, judge.score_kappa, judge.score_kappa_n) == (3, 1, 2)
    assert judge.score_kappa_left_out == 1


@pytest.mark.parametrize(
    ("judgments", "labels"),
    [
        (valued("label", ["pass", "fail", "pass", "fail"]), rulings("PRPR")),
        (
            [{"case_id": f"c{s - 1}", "score": s, "passed": s > 2} for s in (1, 2, 3, 4)],
            valued("label", [0, 0, 1, 1]),
        ),
    ],
)
def test_no_score_kappa_across_two_scales(judgments, labels):
    judge = only_judge(calibrate(judgments, labels))
    assert (judge.kappa, judge.score_kappa) == (1, None)


@PROPERTY
@given(st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5)), min_size=2), st.randoms())
def test_the_figures_agree_with_scikit_learn_in_any_order(pairs, random):
    ruled, scores = map(np.array, zip(*pairs, strict=True))
    assume(len(set(ruled >= 3)) == 2 and scores.max() >= 3)
    judgments, labels = valued("score", scores.tolist()), valued("label", ruled.tolist())
    judge = only_judge(calibrate(judgments, labels, pass_at_least=3))
    table = confusion_matrix(ruled >= 3, scores >= 3, labels=[True, False])
    assert cells(judge) == tuple(table.ravel())
    assert judge.kappa == pytest.approx(cohen_kappa_score(ruled >= 3, scores >= 3))
    assert judge.score_kappa == pytest.approx(cohen_kappa_score(ruled, scores))
    assert -1 <= judge.kappa_interval[0] <= judge.kappa <= judge.kappa_interval[1] <= 1
    random.shuffle(judgments)
    random.shuffle(labels)
    assert only_judge(calibrate(judgments, labels, pass_at_least=3)) == judge


@PROPERTY
@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=4), min_size=1, max_size=20))
def test_the_annotators_alpha_agrees_with_the_krippendorff_package(units):
    assume(len({vote for votes in units if len(votes) > 1 for vote in votes}) == 2)
    labels = [
        {"case_id": f"c{i}", "label": vote, "annotator": f"a{a}"}
        for i, votes in enumerate(units)
        for a, vote in enumerate(votes)
    ]
    counts = calibrate(judged("P" * len(units)), labels).calibration.rulings
    data = np.array([[*votes, *[np.nan] * (4 - len(votes))] for votes in units], dtype=float)
    expected = krippendorff.alpha(data.T, level_of_measurement="nominal")
    assert counts.annotator_alpha == pytest.approx(expected)
    assert counts.ties == sum(2 * sum(votes) == len(votes) for votes in units)
    assert counts.ruled_units == len(units) - counts.ties


def test_pooling_equal_cases_matches_one_weight_for_each_case():
    cases = Counter({(2, 0, 0, 1): 9, (1, 1, 0, 1): 4, (0, 0, 1, 2): 3, (3, 0, 0, 0): 6})
    tables, random = np.array(list(cases.elements())), np.random.default_rng(0)
    draws = random.exponential(size=(40_000, len(tables))) @ tables
    tp, fn, fp, tn = (draws + 3 * random.gamma(0.5, size=draws.shape)).T
    kappas = 2 * (tp * tn - fn * fp) / ((tp + fn) * (fn + tn) + (tp + fp) * (fp + tn))
    estimate = float(agreement.kappa(*tables.sum(axis=0).tolist()))
    expected = np.percentile(kappas, [2.5, 97.5])
    targets = [
        (case, divmod(cell, 2))
        for case, table in enumerate(cases.elements())
        for cell in np.repeat(range(4), table).tolist()
    ]
    sample = kappa_intervals.KappaSample.of(targets, None)
    assert kappa_intervals.kappa_interval(sample, estimate) == pytest.approx(expected, abs=0.02)


def test_the_simulation_draws_the_kappa_it_claims_and_tells_the_designs_apart():
    coverage = SimpleNamespace(**runpy.run_path(ROOT / "benchmarks" / "coverage.py"))
    _, clustered, ignored = coverage.DESIGNS
    chances = coverage.cell_chances(0.85, 0.6)
    drawn = coverage.draw_cells(np.random.RandomState(0), clustered, 200_000, chances)
    table = np.bincount(drawn.ravel()).tolist()
    assert float(agreement.kappa(*table)) == pytest.approx(0.6, abs=0.02)
    held, held_if_ignored = (coverage.coverage(d, 100, 0.5, 0.6, 80) for d in (clustered, ignored))
    assert held[0] >= 70 > held_if_ignored[0]
