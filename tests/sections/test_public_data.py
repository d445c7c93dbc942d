"""Published figures, from the reference corpus."""

import json

import pytest
from sections.section_support import calibrate, only_judge, valued

import evalarc_report as api
from evalarc_report import Options

COUNTS = ("n", "tp", "fp", "fn", "tn", "kappa")


def load(corpus, name, file="judgments.csv", **options):
    folder = corpus / "public-data" / name
    report = api.panel(folder / file, Options(**options), labels=folder / "labels.csv")
    return report, json.loads((folder / "expected.json").read_bytes())


def assert_matches(report, expected, evaluator=None):
    panel = expected["strict_majority_panel"]
    undecided = {"missing": panel["cases_a_missing_vote_could_change"]}
    wanted = expected["judges"] | {"panel": panel["changeable_cases_left_out"] | undecided}
    assert report.calibration.judges.keys() == wanted.keys()
    for name, judge in report.calibration.judges.items():
        score = judge.by_evaluator[evaluator] if evaluator else judge
        for key in (*COUNTS, "missing"):
            assert getattr(score, key) == pytest.approx(wanted[name][key]), (name, key)


def test_the_textbook_kappas(corpus):
    tables = json.loads((corpus / "public-data" / "textbook.json").read_bytes())["tables"]
    tables = [table for table in tables if "contingency" in table]
    assert len(tables) == 5
    for table in tables:
        pairs = [
            (f"class {i}", f"class {j}")
            for i, row in enumerate(table["contingency"])
            for j, times in enumerate(row)
            for _ in range(times)
        ]
        labels, judgments = (valued("label", side) for side in zip(*pairs, strict=True))
        judge = only_judge(calibrate(judgments, labels, pass_labels=["class 0"]))
        expected = pytest.approx(table["checks"][0]["recomputed"])
        assert judge.score_kappa == expected
        assert len(table["contingency"]) > 2 or judge.kappa == expected


@pytest.mark.parametrize("file", ["judgments-t0.csv", "judgments-t1.csv"])
def test_flakyjudge(corpus, file):
    report, expected = load(corpus, "flakyjudge-repeats", file, pass_at_least=2.5)
    assert_matches(report, expected["files"][file]["calibration_of_run_1"])


def test_flakyjudges_panel_is_worse_than_its_best_seat(corpus):
    report, _ = load(corpus, "flakyjudge-repeats", "judgments-t0.csv", pass_at_least=2.5)
    counts, judges = report.panel.counts, report.calibration.judges
    assert (counts.upheld, counts.not_upheld, counts.undecided) == (41, 56, 3)
    assert (round(judges["panel"].kappa, 4), judges["panel"].n) == (0.5611, 97)
    assert round(max(judge.kappa for judge in judges.values()), 4) == 0.6352
    assert "is better than the panel: kappa 0.64" in report.findings["calibration"].notes[0]


@pytest.mark.parametrize("file", ["judgments.csv", "judgments-swapped.csv"])
def test_llmbar_pooled_and_by_evaluator(corpus, file):
    report, expected = load(corpus, "llmbar", file)
    assert_matches(report, expected["files"][file]["all_evaluators"])
    for evaluator, figures in expected["files"][file]["by_evaluator"].items():
        assert_matches(report, figures, evaluator)


def test_gpt_4_on_llmbar_clears_the_bar_pooled_and_does_not_ship(corpus):
    folder = corpus / "public-data" / "llmbar"
    report = calibrate(
        folder / "judgments.csv", folder / "labels.csv", judges=["GPT-4"], require="ships"
    )
    judge = only_judge(report)
    assert (round(judge.kappa, 3), judge.tier, report.exit_code) == (0.657, "ships", 1)
    notes = " ".join(report.findings["calibration"].notes)
    named = [name for name in judge.by_evaluator if name in notes]
    assert named == [name for name, score in judge.by_evaluator.items() if score.kappa < 0.6]
    assert len(named) == 3


def test_pandalm(corpus):
    report, expected = load(corpus, "pandalm", pass_at_least=2, scale="nominal")
    assert_matches(report, expected)
    for name, figures in expected["three_class_empty_left_out"].items():
        judge = report.calibration.judges[name]
        assert judge.score_kappa == pytest.approx(figures["kappa"])
        assert judge.score_kappa_n == figures["n"]


def test_the_table_of_decisions(desk, corpus):
    file = corpus / "conformance" / "decisions.csv"
    found = desk.run("failures", file, "--classes", "materials_or_version_drift").json["failures"]
    assert {each["name"]: each["count"] for each in found["classes"]} == {
        "notification_only_path": 2,
        "restart_race": 7,
        "default_for_human": 13,
        "swallowed_failure": 5,
        "materials_or_version_drift": 0,
        "grader_mechanics": 2,
        "no_failure_recorded": 194,
    }
    assert found["next_fix"] == "default_for_human"
