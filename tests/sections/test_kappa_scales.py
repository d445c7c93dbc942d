"""Kappa over labels and ratings, and the annotators' own."""

import json
from collections import Counter

import pytest
from sections.section_support import calibrate, judged, only_judge, rulings, valued, warnings

from evalarc_report import InputError, write_report
from evalarc_report.sections.calibration.rows import listing
from evalarc_report.stats import agreement, kappa_intervals

TABLE = {"A": {"A": 12, "B": 2, "tie": 1}, "B": {"A": 1, "B": 9, "tie": 0}}
TABLE["tie"] = {"A": 1, "B": 0, "tie": 4}
PAIRS = [
    (ruled, given) for ruled, row in TABLE.items() for given, n in row.items() for _ in range(n)
]


def labelled(pairs, **columns):
    judgments = valued("label", [given for _, given in pairs], output="x", **columns)
    return judgments, valued("label", [ruled for ruled, _ in pairs], **columns)


def by(*annotators):
    return [row for n, own in enumerate(annotators) for row in rulings(own, annotator=f"p{n}")]


def test_kappa_over_a_pair():
    report = calibrate(*labelled(PAIRS), scale="pairwise", require="ships")
    judge = only_judge(report)
    assert judge.kappa == pytest.approx((30 * 25 - 345) / (900 - 345))
    assert (judge.n, judge.agreed, judge.table, report.exit_code) == (30, 25, TABLE, 0)
    assert (judge.tp, judge.tn, judge.true_pass_rate, judge.corrected_pass_rate) == (None,) * 4
    assert judge.kappa_interval == pytest.approx((0.44, 0.87), abs=0.03)
    assert report.finding.startswith(
        "Meets --require ships. The judge probably agrees with you well enough to ship: it agrees"
    )


def test_two_labels_score_as_pass_and_reject_do():
    votes, ruled = "P" * 18 + "R" * 17 + "P" * 3 + "--", "P" * 20 + "R" * 19 + "P"
    names = {"P": "spam", "R": "ham", "-": None}
    pairs = [(names[r], names[v]) for r, v in zip(ruled, votes, strict=True)]
    nominal = only_judge(calibrate(*labelled(pairs), scale="nominal"))
    gated = only_judge(calibrate(judged(votes), rulings(ruled)))
    assert (nominal.kappa, nominal.kappa_worst_case) == (gated.kappa, gated.kappa_worst_case)
    assert nominal.kappa_interval == pytest.approx(gated.kappa_interval, abs=0.02)


def test_many_labels_have_an_interval_around_the_estimate():
    cases = Counter({((i, i),): 8 for i in range(40)} | {((i, i - 1),): 2 for i in range(1, 40)})
    sample = kappa_intervals.KappaSample(tuple(cases.items()), 40, by_label=True)
    low, high = kappa_intervals.kappa_interval(sample, 0.799)
    assert 0.74 < low < 0.78 and 0.82 < high < 0.85


def test_a_row_without_scripts_does_not_repeat_hundreds_of_labels(tmp_path):
    pairs = [(f"intent_{n}", f"intent_{n}") for n in range(300)]
    write_report(calibrate(*labelled(pairs), scale="nominal"), tmp_path / "report")
    page = (tmp_path / "report" / "index.html").read_text("utf-8")
    assert "labels_not_shown&#34;: 250" in page
    assert page.count("intent_99&#34;") < 5


def test_a_pairs_rulings_may_be_spelled_in_any_way_but_must_be_on_the_scale():
    pairs = [("model_a", "A"), ("B>A", "B"), ("Draw", "tie")]
    assert only_judge(calibrate(*labelled(pairs), scale="pairwise")).agreed == 3
    with pytest.raises(InputError, match=r"'pass' does not fit .* A, B, tie"):
        calibrate(*labelled([*pairs, ("pass", "A")]), scale="pairwise")


def test_a_class_that_the_judge_never_gives_is_a_disagreement():
    report = calibrate(
        *labelled([("Spam", "spam"), ("ham", "ham"), ("scam", "ham")]), scale="nominal"
    )
    assert only_judge(report).table["scam"] == {"ham": 1, "spam": 0, "scam": 0}
    assert "'scam'" in warnings(report)["rulings_beyond_labels"]
    with pytest.raises(InputError, match="does not fit"):
        calibrate(*labelled([("pass", "spam"), ("fail", "ham")]), scale="nominal")


def test_each_cell_of_the_table_is_a_filter():
    report = calibrate(*labelled(PAIRS), scale="pairwise")
    (menu,) = listing(report.calibration, report).menus
    chosen = Counter(list(menu.options)[place] for place in menu.chosen)
    assert chosen == Counter(f"{ruled} / {given}" for ruled, given in PAIRS)


def test_scales_are_never_pooled(desk):
    judgments, labels = labelled(PAIRS, evaluator="pair")
    judgments += judged("PR" * 15, evaluator="tone")
    labels += rulings("PR" * 15, "tone")
    result = desk.run("calibrate", judgments, "--labels", labels, "--scale", "pair=pairwise")
    judge = result.json["calibration"]["judges"]["judge"]
    assert (judge["kappa"], judge["n"], judge["decision"]) == (None, 60, "ships")
    assert desk.verify().json["verified"]


def test_a_change_of_judge_over_labels(desk):
    old, labels = labelled([(ruled, "A") for ruled, _ in PAIRS])
    desk.run("calibrate", old, "--labels", labels[:10], "--scale", "pairwise", to="old")
    arguments = "--labels", labels, "--scale", "pairwise", "--baseline", "old"
    result = desk.run("calibrate", labelled(PAIRS)[0], *arguments, "--max-regression", 0)
    change = result.json["calibration"]["judges"]["judge"]["baseline"]
    assert (change["n"], change["fixed"], change["broken"], result.code) == (30, 13, 3, 0)


def test_ratings_against_the_median():
    judgments = valued("score", [1, 2, 3, 4])
    people = ([2, 3, 5, 5], [2, 4, 4, 5], [3, 3, 4, 1])
    labels = [row for n, own in enumerate(people) for row in valued("label", own, annotator=n + 1)]
    report = calibrate(judgments, labels, scale="ordinal", pass_at_least=4)
    judge = only_judge(report)
    assert (judge.mean_offset, judge.weighted_kappa) == (-1, pytest.approx(2.5 / 3.5))
    assert (judge.table["4"]["3"], judge.table["4"]["4"], judge.fn) == (1, 0, 1)
    assert "it rates 1.0 points harsher than you" in " ".join(report.findings["calibration"].notes)
    lower = calibrate(judgments, labels, scale="ordinal", pass_at_most=2)
    assert "more lenient than you" in " ".join(lower.findings["calibration"].notes)


def test_weighted_kappa_is_undefined_on_one_rating():
    assert agreement.weighted_kappa({(3, 3): 9}) is None
    assert agreement.weighted_kappa({}) is None


def test_annotators_below_the_bar_point_at_the_rubric(desk):
    labels = by("PR" * 20, "RP" * 5 + "PR" * 15)
    report = calibrate(judged("PR" * 20), labels)
    assert report.calibration.rulings.annotator_kappa == 0.5
    assert only_judge(report).kappa_against_annotators == 0.75
    desk.run("calibrate", judged("PR" * 20), "--labels", labels)
    summary = (desk.folder / "report" / "summary.md").read_text()
    assert "the rubric is the thing to fix" in summary
    assert "| The annotators" in summary


def test_annotators_who_agree_or_stand_alone_do_not():
    agreeing = calibrate(judged("P" * 40), by("PR" * 20, "PR" * 20))
    assert "rubric" not in " ".join(agreeing.findings["calibration"].notes)
    assert calibrate(judged("PR"), rulings("PR")).calibration.rulings.annotator_kappa is None


def test_mt_bench(corpus):
    folder = corpus / "public-data" / "mt-bench-pairs"
    expected = json.loads((folder / "expected.json").read_text())["judgments.csv"]
    for name in ("labels-majority.csv", "labels.csv"):
        report = calibrate(folder / "judgments.csv", folder / name, scale="pairwise")
        found = dict(only_judge(report)) | dict(report.calibration.rulings)
        wanted = expected[f"with {name}"]
        assert {key: found[key] for key in wanted} == pytest.approx(wanted, abs=1e-6)


def test_summeval(corpus):
    folder = corpus / "public-data" / "summeval"
    expected = json.loads((folder / "expected.json").read_text())["calibrate M20.csv"]
    report = calibrate(
        folder / "M20.csv", folder / "labels-M20.csv", scale="ordinal", pass_at_least=4
    )
    for evaluator, wanted in expected.items():
        score = only_judge(report).by_evaluator[evaluator]
        assert {key: getattr(score, key) for key in wanted} == pytest.approx(wanted, abs=1e-6)
