import hashlib

import pytest
from sections.comparison.comparison_support import (
    doubts,
    figures,
    is_green,
    rows_of,
    rulings_of,
    run,
    scored,
    summary,
)

from evalarc_report.stats.paired import corrected

# The judge passes everything of the new version, which in truth is worse.
JUDGED = "P" * 30 + "R" * 30, "P" * 60
RULED = "PPP-" * 10, "RRP-" * 10


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


def output_of(ruling):
    return f"{'old' if ruling['side'] == 'before' else 'new'} answer {ruling['case_id'][1:]}"


def test_the_estimator_on_a_worked_example():
    found = corrected([1, 0, 0, -1, 1, 1, 0, 0], [1, 0, 0, -1], [1, 0, 0, 0])
    # The weight is 0.25 / 0.5, which leaves 0.5, 0, 0 and 0.5.
    assert found.mean == pytest.approx(0.25 + 0.5 * 0.25)
    reach = 1.959964 * (2.25 / 36 + (0.1875 - 0.0625) / 8) ** 0.5
    assert found.interval == pytest.approx((0.375 - reach, 0.375 + reach))


def test_a_judge_that_runs_against_the_rulings_gets_no_weight():
    assert corrected([1] * 50 + [-1] * 2, [1, -1, 1, -1], [-1, 1, 0, 0]).mean == 0


def test_the_corrected_figure_leads_and_the_judge_is_contradicted(tmp_path):
    result = run(tmp_path, *JUDGED, "--max-regression", 0.1, labels=rulings_of(*RULED))
    found = figures(result)
    assert (found["verdict"], found["corrected"]["verdict"]) == ("better", "worse")
    assert (found["corrected"]["n"], found["rulings_alone"]["n"]) == (30, 30)
    assert result.json["finding"].startswith("The new version is worse: corrected by your labels")
    assert "The judge (j) sees a rise of 50 points, but your labels" in summary(tmp_path)
    assert result.code == 1


def test_rulings_can_clear_a_version_that_the_judge_condemns(tmp_path):
    labels = rulings_of("P" * 60, "P" * 60)
    result = run(tmp_path, "P" * 100, "PR" * 50, "--max-regression", 0.1, labels=labels)
    assert (figures(result)["worst_case"], result.code) == (-0.5, 0)


@pytest.mark.parametrize("column", ["output_sha256", "output"])
def test_the_output_tells_the_side(tmp_path, column):
    expected = figures(run(tmp_path, *JUDGED, labels=rulings_of(*RULED)))
    mark = digest if column == "output_sha256" else str
    labels = [r | {"side": "", column: mark(output_of(r))} for r in rulings_of(*RULED)]
    assert figures(run(tmp_path, *JUDGED, labels=labels)) == expected


def test_the_side_wins_where_the_outputs_are_the_same(tmp_path):
    labels = [
        r | {"output_sha256": digest(f"x answer {r['case_id'][1:]}")} for r in rulings_of(*RULED)
    ]
    result = run(tmp_path, rows_of(JUDGED[0], "x"), rows_of(JUDGED[1], "x"), labels=labels)
    assert figures(result)["rulings_alone"]["difference"] == pytest.approx(-2 / 3)


def test_rulings_whose_side_cannot_be_told_are_refused(tmp_path):
    result = run(tmp_path, *JUDGED, labels=[{"case_id": "q1", "label": "pass"}])
    assert result.code == 2
    assert "rulings.csv, row 2: the side of the ruling on 'q1' cannot be told" in result.stderr


def test_a_digest_tells_nothing_where_no_output_is_recorded(tmp_path):
    sides = [rows_of(votes, "", output="") for votes in JUDGED]
    labels = [{"case_id": "q1", "label": "pass", "output_sha256": digest("a")}]
    assert "record no output" in run(tmp_path, *sides, labels=labels).stderr


def test_twenty_cases_are_needed(tmp_path):
    for n in (19, 20):
        labels = rulings_of("P" * n, "P" * (n - 1) + "R")
        found = figures(run(tmp_path, "PR" * 30, "P" * 60, labels=labels))
        assert (found["corrected"] is not None) == (n == 20)


def test_only_a_random_sample_corrects(tmp_path):
    labels = rulings_of(*RULED, queue="")
    result = run(tmp_path, *JUDGED, "--max-regression", 0.1, labels=labels)
    assert figures(result)["corrected"] is None
    assert "labels-sampled random" in figures(result)["uncorrected_reason"]
    assert "add --labels-sampled random" in result.json["doubts"][0]["fix"]
    assert (result.code, doubts(result)) == (2, ["unfair_sample"])
    assert figures(run(tmp_path, *JUDGED, "--labels-sampled", "random", labels=labels))["corrected"]


def test_a_few_rulings_that_show_a_fall_stop_the_judges_better(tmp_path):
    result = run(tmp_path, *JUDGED, labels=rulings_of("P" * 12, "R" * 12))
    assert doubts(result) == ["too_few_rulings"]
    assert not is_green(tmp_path)


def test_old_rulings_on_unchanged_outputs_are_no_sample(tmp_path):
    after = rows_of("P" * 50, "old") + rows_of("-" * 50 + "R" * 50, "new")
    labels = [
        {"case_id": f"q{n}", "label": "pass", "queue": "random", "output": f"old answer {n}"}
        for n in range(100)
    ]
    result = run(tmp_path, "P" * 100, after, "--max-regression", 0.1, labels=labels)
    assert (figures(result)["corrected"], result.code) == (None, 1)


def test_rulings_on_other_outputs_are_set_aside(tmp_path):
    labels = rulings_of(*RULED, output="something else")
    result = run(tmp_path, *JUDGED, "--max-regression", 0.1, labels=labels)
    assert (figures(result)["corrected"], result.code, doubts(result)) == (None, 2, ["outdated"])


def test_many_ties_leave_no_fair_sample(tmp_path):
    labels = rulings_of("P" * 40, "P" * 40, annotator="a")
    labels += rulings_of("P" * 40, "R" * 15 + "P" * 25, annotator="b")
    result = run(tmp_path, *JUDGED, "--max-regression", 0.2, labels=labels)
    assert (figures(result)["corrected"]["n"], result.code, doubts(result)) == (25, 2, ["ties"])


@pytest.mark.parametrize("columns", [{"annotator": "j"}, {}])
def test_a_copy_of_the_judgments_is_no_correction(tmp_path, columns):
    ruled = JUDGED if not columns else [votes[15:45].rjust(45, "-") for votes in JUDGED]
    labels = rulings_of(*ruled, **columns)
    result = run(tmp_path, *JUDGED, "--max-regression", 0.1, labels=labels)
    assert (figures(result)["corrected"], result.code, doubts(result)) == (None, 2, ["leaked"])
    assert figures(run(tmp_path, *JUDGED, "--accept", "leaked", labels=labels))["corrected"]


def test_a_judge_that_is_right_on_a_sample_is_no_copy(tmp_path):
    labels = rulings_of(*(votes[15:45].rjust(45, "-") for votes in JUDGED))
    result = run(tmp_path, *JUDGED, "--max-regression", 0.1, labels=labels)
    assert (figures(result)["corrected"]["verdict"], result.code) == ("better", 0)


def test_ratings_are_cut_by_the_gate_and_put_to_a_majority(tmp_path):
    labels = [
        {"case_id": f"q{n}", "side": side, "annotator": who, "label": label, "queue": "random"}
        for n in range(20)
        for side, ratings in (("old", (4, 5, 1)), ("new", (5, 3, 3)))
        for who, label in zip("abc", ratings, strict=True)
    ]
    sides = scored([2, 5] * 15, "a"), scored([5, 2] * 15, "b")
    result = run(tmp_path, *sides, "--pass-at-least", 4, labels=labels)
    assert figures(result)["corrected"]["difference"] == -1


def test_a_trace_id_tells_the_side(tmp_path):
    expected = figures(run(tmp_path, *JUDGED, labels=rulings_of(*RULED)))["corrected"]
    sides = [
        [row | {"trace_id": f"{side}-{row['case_id']}"} for row in rows_of(votes, side)]
        for side, votes in zip(("before", "after"), JUDGED, strict=True)
    ]
    labels = [
        r | {"side": "", "trace_id": f"{r['side']}-{r['case_id']}"} for r in rulings_of(*RULED)
    ]
    assert figures(run(tmp_path, *sides, labels=labels))["corrected"] == expected


def test_rulings_on_two_reruns_of_a_case_are_averaged(tmp_path):
    after = [row | {"output": f"try {row['run_id']}"} for row in rows_of(["PP"] * 20, "")]
    labels = rulings_of("P" * 20, "")
    labels += rulings_of("", "P" * 20, output="try 1") + rulings_of("", "R" * 20, output="try 2")
    found = figures(run(tmp_path, "P" * 20, after, labels=labels))
    assert found["corrected"]["difference"] == -0.5


@pytest.mark.parametrize(("top", "warned"), [(5, False), (4, True)])
def test_a_score_that_the_judge_gave_elsewhere_is_on_its_scale(tmp_path, top, warned):
    def side(name):
        return scored([2, 4], name, evaluator="harsh") + scored([2, top], name, evaluator="kind")

    labels = [row | {"label": 5} for row in rulings_of("P", "P", evaluator="harsh")]
    result = run(tmp_path, side("a"), side("b"), "--pass-at-least", 4, labels=labels)
    assert ("rulings_beyond_scores" in result.warnings) == warned
