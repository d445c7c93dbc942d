"""What would help a judge: each option is scored honestly, and its flags give what it promised."""

import html
import json
import random
import shlex
import subprocess
import sys

import pytest
from sections.section_support import calibrate, confusion, only_judge, valued, warnings
from support import cli, write_csv

import evalarc_report as api
from evalarc_report import InputError, Options


def truths(n=400, seed=1):
    draw = random.Random(seed)
    return [draw.random() < 0.5 for _ in range(n)]


def ruled(good, split=False, **columns):
    rows = valued("label", ["pass" if each else "reject" for each in good], **columns)
    if split:
        return [row | {"split": "test" if i % 2 else "dev"} for i, row in enumerate(rows)]
    return rows


def scoring(good, seed=2, middle=0.3, **columns):
    """Scores that part good from bad answers at `middle`."""
    draw = random.Random(seed)
    scores = [round(draw.gauss(middle + (0.15 if g else -0.15), 0.1), 3) for g in good]
    return valued("score", scores, **columns)


def voting(good, seed, wrong=0.22, **columns):
    draw = random.Random(seed)
    return valued("passed", [g != (draw.random() < wrong) for g in good], **columns)


def unsure_when_wrong(good, seed=3):
    """A cheap judge that guesses where it is unsure, and a dear one that is nearly always right."""
    draw = random.Random(seed)
    rows = []
    for i, g in enumerate(good):
        confidence = round(draw.random(), 2)
        passed = g if confidence > 0.45 else draw.random() < 0.5
        rows.append(
            {"case_id": f"c{i}", "passed": passed, "confidence": confidence, "judge": "cheap"}
            | {"cost_usd": 0.001}
        )
    return rows + voting(good, 4, 0.04, confidence=None, judge="dear", cost_usd=0.01)


def tried(report, judge="judge", evaluator="default"):
    return api.to_dict(report)["improvements"]["judges"][judge]["by_evaluator"][evaluator]


GOOD = truths()
RUNS = [row for run in range(5) for row in voting(GOOD, 10 + run, run_id=run)]
THREE = [row for n, name in enumerate("abc") for row in voting(GOOD, 10 + n, judge=name)]
SCORED_RUNS = [row for run in range(4) for row in scoring(GOOD, run, run_id=run)]
TWO_EVALUATORS = scoring(GOOD, evaluator="tone") + scoring(GOOD, 5, 0.7, evaluator="facts")
KINDS = [random.Random(n).choice("xyz") for n in range(300)]
CEILING = [row | {"score": -row["score"]} for row in scoring(GOOD)]


@pytest.mark.parametrize(
    ("kind", "rows", "flags", "judge", "evaluator"),
    [
        ("threshold", scoring(GOOD), "--pass-at-least 0.5", "judge", "default"),
        ("threshold", CEILING, "--pass-at-most -0.5", "judge", "default"),
        ("threshold", scoring(GOOD, threshold=0.5), "", "judge", "default"),
        ("threshold", scoring(GOOD), "--judge-threshold 0.5", "judge", "default"),
        ("threshold", SCORED_RUNS, "--pass-at-least 0.5 --verdict majority", "judge", "default"),
        ("threshold", TWO_EVALUATORS, "--pass-at-least 0.5", "judge", "facts"),
        ("majority", RUNS, "", "judge", "default"),
        ("panel", THREE, "", "a", "default"),
        ("escalate", unsure_when_wrong(GOOD), "", "cheap", "default"),
    ],
)
def test_the_flags_give_the_promised_kappa(tmp_path, kind, rows, flags, judge, evaluator):
    write_csv(tmp_path / "j.csv", rows)
    write_csv(tmp_path / "r.csv", ruled(GOOD, split=True))

    def audit(*more):
        words = "audit", "j.csv", "--labels", "r.csv", *flags.split(), *more
        return json.loads(cli(*words, "--overwrite", cwd=tmp_path).stdout)

    found = audit()["improvements"]["judges"][judge]["by_evaluator"][evaluator]
    (option,) = (each for each in found["options"] if each["kind"] == kind)
    judges = audit(*option["flags"])["calibration"]["judges"]
    applied = judges["panel" if kind == "panel" else judge]["by_evaluator"][evaluator]
    assert (applied["kappa"], applied["n"]) == (option["kappa"], option["n"])
    assert applied["kappa_interval"] == pytest.approx(option["kappa_interval"], abs=0.01)
    assert found["best"] == option


def test_a_majority_of_labels_is_scored_as_the_report_would():
    draw = random.Random(5)
    rows = []
    for run in range(5):
        given = [kind if draw.random() < 0.65 else draw.choice("xyz") for kind in KINDS]
        rows += valued("label", given, run_id=run)
    best = tried(calibrate(rows, valued("label", KINDS), scale="nominal"))["best"]
    applied = only_judge(
        calibrate(rows, valued("label", KINDS), scale="nominal", verdict="majority")
    )
    assert (best["kappa"], best["missing"]) == (applied.kappa, applied.missing)


def test_a_harsh_judge_is_cut_lower_and_the_owners_ratings_are_not():
    owner = [1, 2, 3, 4, 5] * 12
    judge, labels = valued("score", [max(1, each - 1) for each in owner]), valued("label", owner)
    best = tried(calibrate(judge, labels, pass_at_least=4))["best"]
    assert (best["kappa"], list(best["flags"])) == (1, ["--judge-threshold", "3"])
    assert only_judge(calibrate(judge, labels, pass_at_least=4, judge_threshold=3)).kappa == 1
    assert only_judge(calibrate(judge, labels, pass_at_least=3)).kappa < 0.7


def test_a_threshold_is_not_scored_on_the_rulings_that_chose_it():
    fitted, promised = [], []
    for seed in range(20):
        draw = random.Random(seed)
        noise = valued("score", [draw.random() for _ in range(40)])
        report = calibrate(noise, ruled(truths(40, seed + 100)), pass_at_least=0.5)
        for option in tried(report)["options"]:
            promised.append(option["kappa"])
            fitted.append(max(point.kappa for point in only_judge(report).threshold_sweep))
    assert sum(fitted) / len(fitted) > 0.12
    assert sum(promised) / len(promised) < 0.05


def test_the_test_set_chooses_nothing():
    labels = ruled(GOOD, split=True)
    # In the test set the rulings follow the judge at 0.7, and outside it they part at 0.3.
    rows = scoring(GOOD)
    for row, label in zip(rows[1::2], labels[1::2], strict=True):
        row["score"] = round(row["score"] + 0.4, 3)
        assert label["split"] == "test"
    found = tried(calibrate(rows, labels, pass_at_least=0.5))
    assert float(found["options"][0]["flags"][1]) == pytest.approx(0.3, abs=0.06)
    assert found["best"] is None


def test_repeated_cases_are_no_more_evidence():
    good = truths(24)
    rows = scoring(good, middle=0.42)
    assert tried(calibrate(rows, ruled(good), pass_at_least=0.5))["best"] is None
    texts = [row | {"input": f"q{i}", "output": f"a{i}"} for i, row in enumerate(rows)]
    copies = [row | {"case_id": f"c{i}"} for i, row in enumerate(texts * 20)]
    assert tried(calibrate(copies, ruled(good * 20), pass_at_least=0.5))["best"] is None


def test_the_cheapest_that_clears_the_bar_is_best():
    rows = [r for run in range(3) for r in scoring(GOOD, run, 0.38, run_id=run, cost_usd=0.002)]
    found = tried(calibrate(rows, ruled(GOOD), pass_at_least=0.55))
    prices = {each["kind"]: each["usd_per_1000"] for each in found["options"]}
    assert prices == {"threshold": 2, "majority": 6}
    assert found["best"]["kind"] == "threshold"


def test_escalating_costs_the_share_that_is_passed_on():
    rows = unsure_when_wrong(GOOD)
    best = tried(calibrate(rows, ruled(GOOD)), "cheap")["best"]
    cut = float(best["flags"][1].rpartition(":")[2])
    unsure = sum(row["confidence"] < cut for row in rows[: len(GOOD)])
    assert best["usd_per_1000"] == pytest.approx(1 + 10 * unsure / len(GOOD))
    applied = calibrate(rows, ruled(GOOD), escalate=[best["flags"][1]])
    assert f"dear decided {unsure} targets" in warnings(applied)["escalated"]


def test_nothing_is_best_on_doubted_evidence():
    rows = [row | {"score": None} if i % 3 else row for i, row in enumerate(scoring(GOOD))]
    rows += scoring(GOOD, judge="other")
    rows = [{"judge": "judge"} | row for row in rows]
    report = calibrate(rows, ruled(GOOD), pass_at_least=0.5)
    assert tried(report)["options"]
    assert tried(report)["best"] is None
    assert report.findings["improvements"].tone == "warn"


def test_nothing_is_best_on_contested_cases_alone():
    report = calibrate(scoring(GOOD), ruled(GOOD, queue="contested"), pass_at_least=0.5)
    assert tried(report)["best"] is None


def test_the_next_step_is_a_command_that_applies_the_best_option(tmp_path):
    write_csv(tmp_path / "j.csv", scoring(GOOD))
    write_csv(tmp_path / "r.csv", ruled(GOOD))
    words = "j.csv", "--labels", "r.csv", "--judge-threshold", "judge:default=0.5"
    step = json.loads(cli("audit", *words, cwd=tmp_path).stdout)["next_step"]
    assert step["sentence"].startswith("To improve the judge, let its scores of")
    after = json.loads(cli(*shlex.split(step["command"])[1:], cwd=tmp_path).stdout)
    assert after["calibration"]["judges"]["judge"]["decision"] == "unsupervised"
    cli("calibrate", *words, "-o", "calibrated", cwd=tmp_path)
    summary = (tmp_path / "calibrated" / "summary.md").read_text("utf-8")
    assert "--judge-threshold" in summary
    assert "say in the prompt" not in summary
    assert cli("verify", "calibrated", cwd=tmp_path).code == 0


def test_an_offer_that_is_not_the_next_step_has_its_command_on_the_page(tmp_path):
    report = api.audit(scoring(GOOD), labels=ruled(GOOD), pass_at_least=0.38)
    (note,) = (each for each in report.result("overview").notes if each.command)
    page = api.write_report(report, tmp_path).read_text("utf-8")
    notes = page.partition('<ul class="first-notes">')[2].partition("</ul>")[0]
    assert f"<code>{note.command}</code>" in html.unescape(notes)


def test_a_judge_with_one_run_and_no_scores_has_no_section():
    assert "improvements" not in calibrate(*confusion(20, 10, 10, 20)).sections


def test_with_very_many_judges_only_the_best_few_are_searched():
    good = truths(40)
    rows = [row for n in range(60) for row in voting(good, n + 10, judge=f"j{n}")]
    report = calibrate(rows, ruled(good))
    found = api.to_dict(report)["improvements"]
    kappas = sorted((judge.kappa for judge in report.calibration.judges.values()), reverse=True)
    assert [report.calibration.judges[name].kappa for name in found["judges"]] == kappas[:3]
    assert found["left_out"] == 57


def test_a_report_without_rulings_does_not_import_the_section():
    code = (
        "import sys, evalarc_report as er;"
        "er.audit([{'case_id': 'a', 'passed': True}]);"
        "print(any('improvements' in name for name in sys.modules))"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "False"


def test_a_threshold_for_one_judge_leaves_the_others():
    rows = scoring(GOOD, judge="a") + scoring(GOOD, 7, judge="b")
    before = calibrate(rows, ruled(GOOD), pass_at_least=0.5).calibration.judges
    after = calibrate(rows, ruled(GOOD), pass_at_least=0.5, judge_threshold={"a": 0.3})
    assert after.calibration.judges["a"].kappa > 0.8 > before["a"].kappa
    assert after.calibration.judges["b"].kappa == before["b"].kappa


FAULTS = [row | {"passed": row["score"] < 0.3} for row in scoring(GOOD)]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (scoring(GOOD), {"judge_threshold": {"nobody": 1}}, "'nobody' occurs nowhere"),
        (voting(GOOD, 1), {"judge_threshold": 1}, "no judge has numeric scores"),
        (FAULTS, {"judge_threshold": 0.3}, "passes its lower scores"),
        (THREE, {"escalate": ["a=b:0.5"]}, "a has no confidence"),
        (THREE, {"escalate": ["a=z:0.5"]}, "Write JUDGE=DEARER:X"),
        (THREE, {"escalate": ["a=b"]}, "Write JUDGE=DEARER:X"),
    ],
)
def test_a_flag_that_cannot_apply_is_refused(rows, options, message):
    with pytest.raises(InputError, match=message):
        api.calibrate(rows, ruled(GOOD), Options(**options))


def test_a_gain_is_only_probable_and_its_two_numbers_are_explained():
    finding = calibrate(scoring(GOOD), ruled(GOOD), pass_at_least=0.5).findings["improvements"]
    assert "to about" in finding.headline
    assert finding.headline.endswith("which is probably enough to ship.")
    assert finding.tone == "warn"
    assert "while --pass-at-least still applies" in finding.notes[-1]


def test_a_judge_that_ships_as_it_is_comes_before_advice_on_a_worse_one():
    good = [row | {"score": None} for row in voting(GOOD, 5, 0.03, judge="good")]
    rows = [row | {"passed": None} for row in scoring(GOOD, judge="cheap")]
    rows += good + [row | {"score": None} for row in voting(GOOD, 6, 0.4, judge="noisy")]
    report = calibrate(rows, ruled(GOOD), pass_at_least=0.5)
    finding = report.findings["improvements"]
    assert finding.headline.startswith("The kappa of good already reaches the bar to ship")
    assert finding.notes[0].startswith("To improve ")
    assert report.calibration.best_first()[0] == "good"
    assert report.findings["calibration"].tone == "warn"
