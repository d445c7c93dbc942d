"""Changing a judge: the baseline's kappa, the test set, prompts, cost and the best judge."""

import json
import shutil

import pytest
from sections.section_support import calibrate, judged, only_judge, repeated, rulings, warnings
from support import ROOT

from evalarc_report.api.earlier_verdicts import with_earlier_verdicts
from evalarc_report.readers import baseline
from evalarc_report.sections.calibration.rows import listing
from evalarc_report.sections.prompts import JudgePrompt

RULED = "PR" * 100


def wrong_on(count):
    return ("RP" * 100)[:count] + RULED[count:]


def against(desk, before, after, *options, ruled=200):
    desk.run("calibrate", before, "--labels", rulings(RULED)[200 - ruled :], to="old")
    return desk.run("calibrate", after, "--labels", rulings(RULED), "--baseline", "old", *options)


def change_in(result):
    return result.json["calibration"]["judges"]["judge"]["baseline"]


def read(desk, name):
    return (desk.folder / "report" / name).read_text()


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        (RULED, wrong_on(30), 1),
        (RULED, wrong_on(8), 2),
        (RULED, RULED, 0),
        (wrong_on(30), RULED, 0),
        (RULED, "-" * 30 + RULED[30:], 2),
        ("-" * 30 + RULED[30:], "-" * 30 + RULED[30:], 0),
    ],
    ids=["fell", "may have", "same", "rose", "lost the hard ones", "never had them"],
)
def test_max_regression(desk, before, after, code):
    assert against(desk, judged(before), judged(after), "--max-regression", 0.1).code == code
    assert desk.verify().json["verified"]


@pytest.mark.parametrize(("evaluators", "code"), [("a", 2), ("abcdef", 1)])
def test_a_fall_that_is_clear_only_over_all_the_evaluators_fails_the_gate(desk, evaluators, code):
    before, after, ruled = [], [], []
    for name in evaluators:
        before += judged(RULED[:30], evaluator=name)
        after += judged(wrong_on(2)[:30], evaluator=name)
        ruled += rulings(RULED[:30], name)
    desk.run("calibrate", before, "--labels", ruled, to="old")
    gate = "--baseline", "old", "--max-regression", 0.1
    result = desk.run("calibrate", after, "--labels", ruled, *gate)
    for change in change_in(result)["by_evaluator"].values():
        low, high = change["difference_interval"]
        assert low < -0.1 and high > 0
    assert result.code == code


def test_max_regression_needs_a_baseline():
    assert calibrate(judged(RULED), rulings(RULED), max_regression=0.1).exit_code == 2


def test_old_verdicts_are_scored_on_rulings_that_came_later(desk):
    change = change_in(against(desk, judged(wrong_on(10)), judged(RULED), ruled=192))
    assert (change["n"], change["fixed"], change["left_out"]) == (200, 10, 0)


def test_an_unruled_verdict_on_another_output_is_not_compared(desk):
    before, after = judged(RULED, output="Same"), judged(RULED, output="Same")
    after[0]["output"] = "Other"
    result = against(desk, before, after, ruled=100)
    assert (change_in(result)["n"], result.warnings) == (199, ["baseline_outputs_differ"])


def test_what_the_baseline_lacks_is_counted_and_stops_the_gate(desk):
    before, after = judged(RULED)[100:], judged(wrong_on(40))
    result = against(desk, before, after, "--max-regression", 0.1, ruled=100)
    assert (change_in(result)["left_out"], result.code) == (100, 2)
    assert {"baseline_lacks_verdicts", "evidence_absent"} <= set(result.warnings)


def first_release(desk, judgments, *options):
    """A folder as format 1 had it: ten rulings, and no verdict on any other target."""
    from evalarc_report.bundle.folder import sha256_of

    desk.run("calibrate", judgments, "--labels", rulings("PR" * 5), *options, to="old")
    place = desk.folder / "old"
    section, manifest = desk.section("calibration", "old"), desk.section("manifest", "old")
    del section["other_verdicts"]
    (place / "calibration.json").write_text(json.dumps(section))
    manifest["files"]["calibration.json"] = sha256_of(place / "calibration.json")
    (place / "manifest.json").write_text(json.dumps(manifest | {"format_version": 1}))
    return place


@pytest.mark.parametrize(
    ("judgments", "options", "fixed"),
    [
        (judged("PR" * 5 + "PP" * 5), [], 5),
        (repeated(*["PP", "RR"] * 5, *["PR"] * 10), ["--omit-text"], 5),
        (repeated(*["PPP", "RRR"] * 5, *["RPP", "PRR"] * 5), ["--verdict", "majority"], 0),
    ],
    ids=["inputs", "runs", "majority"],
)
def test_a_baseline_of_format_1_gives_up_its_unruled_verdicts(desk, judgments, options, fixed):
    place = first_release(desk, judgments, *options)
    labels = rulings("PR" * 10)
    result = desk.run("calibrate", judged("PR" * 10), "--labels", labels, "--baseline", place)
    assert (change_in(result)["n"], change_in(result)["fixed"]) == (20, fixed)
    shutil.rmtree(place)
    assert desk.verify().json["verified"]


def test_one_that_kept_no_inputs_says_what_is_left_out(desk):
    place = first_release(desk, judged("PR" * 10), "--omit-text")
    labels = rulings("PR" * 10)
    result = desk.run("calibrate", judged("PR" * 10), "--labels", labels, "--baseline", place)
    assert (change_in(result)["n"], change_in(result)["left_out"]) == (10, 10)


def test_a_stored_folder_is_still_a_baseline():
    sources = baseline.locate(ROOT / "tests/fixtures/formats/v1/panel", ["calibration"])
    assert with_earlier_verdicts(sources)[0] is sources[0]


def split(rows, test):
    return [row | {"split": "test" if i < test else "train"} for i, row in enumerate(rows)]


def test_the_decision_rests_on_the_test_set_alone(desk):
    labels = split(rulings(RULED), 40)
    for i, row in enumerate(labels[:40]):
        row |= {"note": "SECRET", "failure_class": f"SECRET{i}"}
    arguments = "--labels", labels, "--require", "ships", "--no-embed-inputs"
    result = desk.run("calibrate", judged(wrong_on(20)), *arguments)
    judge = result.json["calibration"]["judges"]["judge"]
    assert (judge["n"], judge["kappa"], judge["dev"]["kappa"], result.code) == (40, 0, 1, 1)
    assert "SECRET" not in read(desk, "index.html") + read(desk, "summary.md")
    assert "`c1`" not in read(desk, "summary.md")
    assert desk.verify().json["verified"]


def test_the_list_is_the_same_whatever_the_test_sets_rulings():
    def rows(ruled):
        report = calibrate(judged(RULED), split(rulings(ruled), 40))
        found = listing(report.calibration, report)
        return [(r.target.case_id, found.states[r.state], r.notes) for r in found.rows]

    assert rows(RULED) == rows(wrong_on(20))


def test_a_case_keeps_its_set_as_rulings_grow_and_when_ids_are_hidden():
    def held(count, **options):
        report = calibrate(judged(RULED), rulings(RULED[:count]), holdout=0.3, **options)
        return report.calibration.test_cases

    assert 40 < len(held(200)) < 80
    assert held(100) == {case for case in held(200) if int(case[1:]) < 100}
    assert held(200, omit_text=True) == held(200)


def test_a_split_column_without_a_test_set_changes_nothing():
    report = calibrate(judged(RULED), rulings(RULED, split="train"))
    assert (only_judge(report).n, only_judge(report).dev) == (200, None)
    everything = calibrate(judged(RULED), rulings(RULED, split="test"))
    assert "rulings_all_held_out" in warnings(everything)


def prompted(prompt, letters=RULED):
    rows = judged(letters, judge_prompt=prompt)
    return [row | {"output": f"Your refund is number {i}"} for i, row in enumerate(rows)]


@pytest.mark.parametrize(("case", "code", "sizes"), [(15, 2, (39, 160)), (150, 0, (40, 159))])
@pytest.mark.parametrize("omit_text", [False, True])
def test_only_the_test_set_must_stay_out_of_the_prompt(case, code, sizes, omit_text):
    judgments = prompted(f"An example: **your refund** is number {case}.")
    report = calibrate(judgments, split(rulings(RULED), 40), require="ships", omit_text=omit_text)
    judge = only_judge(report)
    assert (report.exit_code, (judge.n, judge.dev.n)) == (code, sizes)
    assert "ruling_in_prompt" in warnings(report)


def test_the_page_shows_how_the_prompt_changed(desk):
    against(desk, prompted("Be <b>kind</b> to it."), prompted("Be strict to it."))
    assert "Be <del>&lt;b&gt;kind&lt;/b&gt;</del><ins>strict</ins> to it." in read(
        desk, "index.html"
    )
    assert "differs from the baseline" in read(desk, "summary.md")


def test_omit_text_leaves_out_both_prompts(desk):
    against(desk, prompted("Be MERCIFUL."), prompted("Be MERCILESS."), "--omit-text")
    files = [path for path in (desk.folder / "report").rglob("*") if path.is_file()]
    assert [path.name for path in files if b"MERCI" in path.read_bytes()] == []


def test_the_pieces_of_a_prompt_make_up_both_versions():
    old, new = "One.\nTwo and three.\nFour.\n", "Zero.\nOne.\nTwo or three.\n"
    pieces = list(JudgePrompt("j", ["e"], new, old).pieces())
    assert "".join(text for kind, text in pieces if kind != "added") == old
    assert "".join(text for kind, text in pieces if kind != "removed") == new


def test_cost_per_thousand_counts_only_what_is_priced(desk):
    rows = judged("PRPR", input_tokens=100, latency_ms=20)
    rows[0]["cost_usd"], rows[1]["cost_usd"] = 0.001, 0.004
    result = desk.run("calibrate", rows, "--labels", rulings("PR"))
    cost = result.json["calibration"]["judges"]["judge"]["cost"]
    assert (cost["usd_per_1000"], cost["priced_judgments"], cost["judgments"]) == (2.5, 2, 4)
    assert "2.50" in read(desk, "summary.md")
    assert only_judge(calibrate(judged("PR"), rulings("PR"))).cost is None


def test_kappa_for_a_majority_of_runs_is_the_mean_over_subsets():
    judgments = repeated(*["PPPPP", "RRRRR"] * 5, *["RRPPP", "PPRRR"] * 5)
    found = only_judge(calibrate(judgments, rulings("PR" * 10))).kappa_by_majority
    assert found == pytest.approx({"1": 0.6, "3": 0.7, "5": 1})


@pytest.mark.parametrize(("errors", "best"), [(30, "a"), (2, None), (0, None)])
def test_a_best_judge_is_named_only_if_it_is_clearly_ahead(errors, best):
    judgments = judged(RULED, judge="a") + judged(wrong_on(errors), judge="b")
    report = calibrate(judgments, rulings(RULED))
    assert report.calibration.ranking.best == best
    assert ("The best judge is a" in report.findings["calibration"].notes[0]) == bool(best)


def test_a_judge_that_the_rulings_copy_is_never_the_best():
    judgments = judged(RULED, judge="a") + judged(wrong_on(30), judge="b")
    assert calibrate(judgments, rulings(RULED, annotator="a")).calibration.ranking.best is None


def test_the_summary_shows_what_was_judged_and_the_scored_runs_reason(desk):
    judgments = repeated("RP", "RR", output="Refunds take a week")
    desk.run("calibrate", judgments, "--labels", rulings("RR"), "--run", 2)
    row = next(line for line in read(desk, "summary.md").splitlines() if "`c0`" in line)
    assert "Refunds take a week" in row and "Reason 0.2" in row
