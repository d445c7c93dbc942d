"""Several annotators: final rulings, who stands out, and files given in the wrong place."""

import random

import pytest
from sections.section_support import calibrate, judged, only_judge, rulings, seated, warnings

import evalarc_report as api
from evalarc_report.sections.calibration.annotators import each_against_the_others


def team(**letters):
    return [row for name, own in letters.items() for row in rulings(own, annotator=name)]


def test_a_final_ruling_decides_and_is_no_vote():
    votes = team(a="PP", b="PR", c="RR")
    report = calibrate(judged("RP"), votes + rulings("RP", annotator="a", final=True))
    counts = report.calibration.rulings
    assert (only_judge(report).agreed, counts.ties) == (2, 0)
    assert counts.by_annotator == calibrate(judged("RP"), votes).calibration.rulings.by_annotator


def test_the_last_files_final_ruling_wins_and_a_later_vote_does_not_undo_it(desk):
    files = rulings("P", annotator="a", final="TRUE"), rulings("R", annotator="b", final="yes")
    labels = [word for rows in (*files, team(b="P", c="P")) for word in ("--labels", rows)]
    assert desk.run("calibrate", judged("R"), *labels).json["calibration"]["judges"]["judge"]["tn"]


def test_settling_a_case_keeps_it_in_the_random_sample():
    votes = [row | {"queue": "random"} for row in team(a="P", b="R")]
    report = calibrate(judged("P"), votes + rulings("P", final=True, queue="contested"))
    (scored,) = report.calibration.scored
    assert (scored.truth.random, scored.truth.contested) == (True, False)


def test_an_overruled_vote_adds_no_failure_class():
    votes = rulings("R", annotator="a", failure_class="rude") + rulings("P", final=True)
    assert calibrate(judged("P"), votes).failures is None


def test_a_column_called_final_may_hold_the_rulings_themselves():
    labels = [{"case_id": f"c{i}", "final": word} for i, word in enumerate(["yes", "no", "yes"])]
    assert only_judge(calibrate(judged("PRR"), labels)).agreed == 2


def test_a_mistyped_final_names_its_row():
    labels = [
        row | {"final": word} for row, word in zip(rulings("PP"), ["true", "ture"], strict=True)
    ]
    with pytest.raises(api.InputError, match="final is 'ture'"):
        calibrate(judged("PP"), labels)


def test_a_careless_annotator_stands_out_with_counts(desk):
    labels = team(ann="PR" * 15, bo="PR" * 15, cy="PPRR" * 7 + "PR")
    result = desk.run("calibrate", judged("PR" * 15), "--labels", labels)
    people = result.json["calibration"]["rulings"]["by_annotator"]
    assert [name for name, own in people.items() if own["stands_out"]] == ["cy"]
    assert [people["cy"][key] for key in ("shared", "comparisons", "agreed")] == [30, 60, 32]
    assert "annotator_stands_out" in result.warnings
    assert "cy (stands out)" in (desk.folder / "report" / "index.html").read_text("utf-8")


@pytest.mark.parametrize(
    "labels", [team(a="PRP", b="PRP", c="RPR"), team(a="PR" * 30, b="PPRR" * 15)]
)
def test_nobody_stands_out_on_a_few_cases_or_among_two(labels):
    assert "annotator_stands_out" not in warnings(calibrate(judged("PR" * 30), labels))


def simulated(seed, slips, at_once, cases):
    draw = random.Random(seed)
    units = []
    for case in range(cases):
        truth = draw.random() < 0.5
        names = draw.sample(sorted(slips), at_once)
        units.append((case, {name: truth != (draw.random() < slips[name]) for name in names}))
    return [name for name, own in each_against_the_others(units, 0.6).items() if own.stands_out]


@pytest.mark.parametrize(("at_once", "cases"), [(2, 160), (4, 40)])
def test_equal_annotators_are_rarely_accused_and_a_careless_one_is_found(at_once, cases):
    equal = dict.fromkeys("abcd", 0.2)
    careless = dict.fromkeys("abc", 0.05) | {"d": 0.5}
    assert sum(bool(simulated(seed, equal, at_once, cases)) for seed in range(200)) <= 10
    assert sum(simulated(seed, careless, at_once, cases) == ["d"] for seed in range(200)) >= 170


@pytest.mark.parametrize("columns", [{}, {"annotator": "b"}, {"queue": "random"}])
def test_a_second_file_after_labels_is_refused(desk, columns):
    first, second = rulings("PR", **columns), rulings("RR", **columns)
    result = desk.run("audit", judged("PR"), "--labels", first, second)
    assert result.code == 2
    assert "its own --labels" in result.stderr


def test_runs_with_the_columns_of_the_rulings_are_still_runs(desk):
    assert desk.run("audit", rulings("PR"), rulings("PP"), "--labels", rulings("RR")).code == 0


def test_rulings_made_before_judging_raise_no_doubt_and_match_later(desk):
    labels = [row | {"evaluator": "default"} for row in rulings("PRP")]
    cases = [{"case_id": f"c{i}", "output": f"Answer {i}"} for i in range(3)]
    assert desk.run("audit", cases, "--labels", labels).json["doubts"] == []
    verdicts = [row | {"evaluator": "accuracy"} for row in judged("PRR")]
    assert only_judge(calibrate(verdicts, labels)).agreed == 2


def test_a_judge_whose_every_call_failed_is_still_in_doubt(desk):
    failed = judged("---", error="timed out")
    assert "evidence_absent" in desk.run("audit", failed, "--labels", rulings("PRP")).warnings


@pytest.mark.parametrize(
    ("earlier", "later", "kept"),
    [
        ({"queue": "random"}, {"queue": "random", "note": "", "failure_class": ""}, (None, None)),
        ({}, {"note": "", "failure_class": ""}, (None, None)),
        ({}, {}, ("Too curt", "rude")),
        ({}, {"queue": "random", "note": "", "failure_class": "rude"}, ("Too curt", "rude")),
    ],
)
def test_an_empty_cell_clears_a_note_that_its_writer_could_see(desk, earlier, later, kept):
    first = rulings("R", note="Too curt", failure_class="rude", **earlier)
    report = calibrate(judged("R"), [desk.table(first), desk.table(rulings("R", **later))])
    (ruling,) = report.calibration.scored[0].truth.rulings
    assert (ruling.note, ruling.failure_class) == kept


@pytest.mark.parametrize("ruled", ["PR" * 30, "PPRR" * 15])
def test_a_ruled_panel_opens_with_its_kappa(ruled):
    report = api.panel(seated(*["PPP", "RRR"] * 30), labels=rulings(ruled))
    assert "kappa" in report.findings["panel"].notes[0]
