"""How sure each answer is: independent cases, confirmed answers, and doubts that fit."""

import pytest
from sections.section_support import (
    calibrate,
    confusion,
    judged,
    only_judge,
    repeated,
    rulings,
    seated,
)
from support import write_csv

import evalarc_report as api
from evalarc_report.sections.calibration import wording
from evalarc_report.stats import certainty


def with_texts(rows):
    return [r | {"input": f"Q {r['case_id']}", "output": f"A {r['case_id']}"} for r in rows]


def copied(rows, times):
    return [row | {"case_id": f"{row['case_id']}-{n}"} for row in rows for n in range(times)]


def codes(report):
    return [doubt.code for doubt in report.doubts]


@pytest.mark.parametrize(
    ("interval", "confirmed"),
    [((0.6, 0.9), True), ((0.1, 0.5), True), ((0.59, 0.9), False), (None, False)],
)
def test_an_interval_confirms_a_bar_that_it_does_not_cross(interval, confirmed):
    assert certainty.confirms(interval, 0.6) is confirmed


def test_cases_are_one_only_if_their_input_and_output_are_both_the_same():
    texts = [("Why?", "Yes"), ("Why?", "Yes\r\n"), ("How?", "Yes"), (None, "Yes"), (None, "Yes")]
    rows = [r | {"input": q, "output": a} for r, (q, a) in zip(judged("PPPPP"), texts, strict=True)]
    assert api.audit(rows).judgments.repeated_cases == {"c1": "c0"}


def test_repeating_every_case_narrows_no_interval():
    judgments, labels = confusion(18, 2, 3, 17)
    once = only_judge(calibrate(judgments, labels))
    often = only_judge(calibrate(copied(with_texts(judgments), 5), copied(labels, 5)))
    assert (often.n, often.kappa) == (200, once.kappa)
    assert often.kappa_interval == pytest.approx(once.kappa_interval, abs=0.03)
    runs = with_texts(repeated("PR", *["PP"] * 19))
    one, many = (api.trace_stability(rows).stability.summary for rows in (runs, copied(runs, 5)))
    assert many.flip_chance_interval == pytest.approx(one.flip_chance_interval)
    assert many.missing_share_interval == pytest.approx(one.missing_share_interval)


def test_repeating_every_case_does_not_tell_two_judges_apart():
    rows = judged("PR" * 20, judge="a") + judged("RP" + "PR" * 19, judge="b")
    report = calibrate(copied(with_texts(rows), 10), copied(rulings("PR" * 20), 10))
    assert (report.calibration.ranking.first, report.calibration.ranking.best) == ("a", None)


@pytest.mark.parametrize(("wrong", "copies", "weak"), [(2, 5, False), (10, 1, True), (10, 5, True)])
def test_a_slice_is_tested_on_its_independent_cases(wrong, copies, weak):
    rows = with_texts(judged("P" * wrong + "R" * (40 - wrong)))
    rows = [row | {"topic": "billing" if n < 12 else "other"} for n, row in enumerate(rows)]
    report = calibrate(copied(rows, copies), copied(rulings("R" * 40), copies), by=["topic"])
    assert bool(report.result("slices").standouts) is weak


def test_one_bad_answer_does_not_show_that_a_judge_can_run_unsupervised():
    report = calibrate(*confusion(59, 0, 0, 1), require="unsupervised")
    assert (report.exit_code, report.findings["calibration"].tone) == (0, "warn")
    assert "probably agrees with you well enough to ship" in report.finding
    assert "not confirmed" in report.gates[0].reason
    assert wording.badge(only_judge(report)) == ("Probably ships", "warn")


@pytest.mark.parametrize(("table", "tone"), [((15, 5, 5, 15), "warn"), ((10, 10, 10, 10), "bad")])
def test_a_no_is_red_only_if_it_is_confirmed(table, tone):
    finding = calibrate(*confusion(*table)).findings["calibration"]
    assert (finding.tone, "probably" in finding.headline) == (tone, tone == "warn")


@pytest.mark.parametrize(
    ("flips", "steady", "tone"), [(0, 10, "warn"), (2, 398, "good"), (1, 9, "warn"), (8, 12, "bad")]
)
def test_stability_is_amber_until_the_interval_clears_the_limit(flips, steady, tone):
    report = api.trace_stability(repeated(*["PR"] * flips, *["PP"] * steady), max_flip_chance=0.05)
    assert ("not confirmed" in report.gates[0].reason) == (tone == "warn")
    report = api.trace_stability(repeated(*["PR"] * flips, *["PP"] * steady))
    assert report.findings["stability"].tone == tone


@pytest.mark.parametrize(("passes", "rejects", "kappa"), [(800, 100, 0.491), (450, 450, None)])
def test_a_sample_is_weighted_back_to_all_the_cases(passes, rejects, kappa):
    judgments, labels = confusion(40, 5, 10, 45)
    judgments += judged("P" * passes + "R" * rejects, evaluator="default")
    report = calibrate(
        [row | {"evaluator": "default"} for row in judgments], labels, require="ships"
    )
    assert only_judge(report).kappa_reweighted == (kappa and pytest.approx(kappa, abs=0.001))
    assert (report.exit_code, codes(report)) == ((2, ["unfair_sample"]) if kappa else (0, []))


@pytest.mark.parametrize("targets", [["PP"], ["PP", "RR"], ["PP", "RR", "PP"]])
def test_stock_sentences_in_a_tiny_suite_are_no_replay(targets):
    stock = "The answer was checked against the whole rubric, and its verdict is {}."
    rows = [row | {"explanation": stock.format(row["passed"])} for row in repeated(*targets)]
    assert codes(api.trace_stability(rows)) == []


def test_a_replay_does_not_undo_a_failed_gate():
    rows = [row | {"cached": True} for row in repeated(*["PR"] * 10)]
    report = api.trace_stability(rows, max_flip_chance=0.05)
    assert (report.exit_code, codes(report)) == (1, ["replayed"])


def test_a_judge_needs_only_the_ruled_cases_to_ship():
    rows = judged("PR" * 100, judge="cheap") + judged("PR" * 15, judge="costly")
    assert calibrate(rows, rulings("PR" * 15), require="ships").exit_code == 0
    assert calibrate(rows, rulings("PR" * 30), require="ships").exit_code == 2


@pytest.mark.parametrize(("seats", "code"), [("abc", 0), ("abcd", 2)])
def test_only_its_seats_are_a_panels_evidence(seats, code):
    claims = seated(*["PPPP", "RRR-"] * 15)
    report = api.panel(claims, labels=rulings("PR" * 15), seats=list(seats), require="ships")
    assert report.exit_code == code


@pytest.mark.parametrize(("ruled", "doubts"), [("unknown", []), ("no", ["doubtful_value"])])
def test_a_value_that_the_rulings_use_is_a_verdict(ruled, doubts):
    def labelled(third):
        return [{"case_id": n, "label": ("yes", "no", third)[n % 3]} for n in range(60)]

    rows = [row | {"output": f"Answer {row['case_id']}"} for row in labelled("unknown")]
    assert codes(calibrate(rows, labelled(ruled), scale="nominal")) == doubts


def test_advice_counts_only_what_reaches_the_test_set():
    judgments = judged("PR" * 100)
    labels = rulings("PR" * 7 + "P", split="test")
    assert "add 5 more rulings with the split test (15" in calibrate(judgments, labels).finding
    assert "add 13 more rulings, of which" in calibrate(judgments, labels, holdout=0.5).finding
    assert "Only 2 judged answers have no ruling" in calibrate(judgments[:17], labels).finding


def test_rulings_beside_the_judges_verdict_were_not_blind(tmp_path):
    judgments, labels = confusion(18, 2, 3, 17)
    assert "blind" not in calibrate(judgments, labels).finding
    sheet = [j | {"human_label": r["label"]} for j, r in zip(judgments, labels, strict=True)]
    report = api.audit(write_csv(tmp_path / "sheet.csv", sheet))
    assert only_judge(report).not_blind == 40
    assert "not blind" in report.findings["calibration"].headline


def test_rulings_that_keep_the_judges_reasons_were_not_blind():
    def explained(rows):
        return [row | {"explanation": f"Because of {row['case_id']}"} for row in rows]

    judgments, labels = confusion(18, 2, 3, 17)
    assert only_judge(calibrate(explained(judgments), explained(labels))).not_blind == 40


@pytest.mark.parametrize(("ruled", "is_bad"), [("P" * 10, False), ("P" * 9 + "R", True)])
def test_a_reversal_towards_the_ruling_is_a_fix(tmp_path, ruled, is_bad):
    labels = rulings(ruled + "PR" * 45)
    earlier = api.trace_stability(repeated(*["RR"] * 10, *["PP", "RR"] * 45))
    api.write_report(earlier, tmp_path / "old")
    now = repeated(*["PP"] * 10, *["PP", "RR"] * 45)
    finding = api.trace_stability(now, labels=labels, baseline=tmp_path / "old").findings[
        "stability"
    ]
    assert (finding.tone == "bad") is is_bad
