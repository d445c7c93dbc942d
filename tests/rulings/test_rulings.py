"""From a table of rulings to the ground truth."""

import pytest
from sections.section_support import (
    calibrate,
    cells,
    confusion,
    judged,
    only_judge,
    rulings,
    together,
    valued,
    warnings,
)
from support import CONTROLS

from evalarc_report import InputError


@pytest.mark.parametrize(
    "labels", ["pass fail", "PASS Reject", "true false", "Yes no", "uphold reject", "1 0"]
)
def test_the_words_for_a_verdict(labels):
    report = calibrate(judged("PR"), valued("label", labels.split()))
    assert cells(only_judge(report)) == (1, 0, 0, 1)
    assert ("ruling_gate_assumed" in warnings(report)) == (labels == "1 0")


@pytest.mark.parametrize(
    ("judgments", "labels", "gate"),
    [
        (valued("score", [5, 1]), [3, 2], {"pass_at_least": 3}),
        (valued("score", [0.1, 0.9]), [0.3, 0.31], {"pass_at_most": 0.3}),
        (valued("score", [0.1, 0.9]), ["pass", "reject"], {"pass_at_most": 0.3}),
        (valued("score", [5, 1], threshold=4), [4, 3], {}),
        (valued("label", ["good", "bad"]), ["Good", "bad"], {"pass_labels": ["good"]}),
        (valued("label", ["no", "yes"]), ["no", "yes"], {"pass_labels": ["no"]}),
        (valued("label", ["no", "yes"]), ["pass", "reject"], {"pass_labels": ["no"]}),
        (valued("label", ["C", "I"]), ["C", "P"], {}),
    ],
)
def test_a_value_on_the_judges_scale_is_cut_by_the_same_gate(judgments, labels, gate):
    report = calibrate(judgments, valued("label", labels), **gate)
    assert cells(only_judge(report)) == (1, 0, 0, 1)
    assert warnings(report).keys() <= {"rulings_copy_judgments"}


@pytest.mark.parametrize(
    ("labels", "said"),
    [
        (valued("label", [5, "maybe"]), ["row 3", "'maybe'", "from 1 to 5"]),
        (valued("label", [5, 80]), ["row 3", "'80'"]),
        (valued("label", [1, 0]), ["row 2", "are 0 and 1"]),
        ([{"case_id": "other", "label": "pass"}], ["row 2", "'other'", "'c0'"]),
        (rulings("P", "tone"), ["no ruling matches", "'tone'"]),
        (rulings("PR") + rulings("R"), ["row 4", "row 2", "both ways"]),
        (rulings("P", queue="mine"), ["row 2", "'mine'"]),
        ([{"case_id": "c0", "remark": "It reads well to me"}], ["label", "--label-column"]),
    ],
)
def test_bad_rulings_exit_2_naming_the_rows_and_write_nothing(desk, labels, said):
    judgments = valued("score", [5, 1])
    result = desk.run("calibrate", judgments, "--pass-at-least", 3, "--labels", labels)
    assert result.code == 2
    assert [words for words in said if words not in result.stderr] == []
    assert not (desk.folder / "report").exists()


def test_rulings_beyond_every_score_are_used_with_a_warning():
    report = calibrate(valued("score", [5, 1]), valued("label", [9, 2]), pass_at_least=3)
    assert "default (9)" in warnings(report)["rulings_beyond_scores"]
    assert cells(only_judge(report)) == (1, 0, 0, 1)


def test_a_trace_inputs_declared_scale_is_strict():
    with pytest.raises(InputError, match=r"'1\.5' does not fit"):
        calibrate(CONTROLS, [{"case_id": "same-pass", "label": 1.5}])


def test_each_label_is_gated_before_the_majority_and_ties_are_left_out():
    labels = [
        row for name, values in (("x", [3, 5]), ("y", [3, 1]), ("z", [1]))
        for row in valued("label", values, annotator=name)
    ]  # fmt: skip
    report = calibrate(valued("score", [5, 1]), labels, pass_at_least=3)
    assert cells(only_judge(report)) == (1, 0, 0, 0)
    assert (report.calibration.rulings.ties, report.calibration.rulings.ruled_units) == (1, 1)
    assert "c1" in warnings(report)["rulings_tied"]


def test_the_later_file_wins_and_the_target_stays_in_the_random_sample(desk):
    files = [desk.table(rulings("PR", queue="random")), desk.table(rulings("R"))]
    report = calibrate(judged("PR"), files)
    assert cells(only_judge(report)) == (0, 0, 1, 1)
    assert only_judge(report).corrected_pass_rate.rulings == 2
    assert "1 ruling " in warnings(report)["rulings_replaced"]
    assert cells(only_judge(calibrate(judged("PR"), files[::-1]))) == (1, 0, 0, 1)


def test_a_repeated_row_is_one_ruling():
    assert only_judge(calibrate(judged("PR"), rulings("PR") * 2)).n == 2


def test_unmatched_and_blank_rulings_are_counted_and_named():
    labels = [*rulings("PRP"), {"case_id": "c1", "label": ""}]
    report = calibrate(judged("PR"), labels)
    assert report.calibration.rulings.unmatched_cases == ["c2"]
    assert warnings(report).keys() == {"rulings_unmatched", "rulings_blank", "evidence_absent"}
    assert only_judge(report).n == 2


def test_a_ruling_with_no_evaluator_applies_to_all_and_the_report_says_so():
    judgments = [row | {"evaluator": name} for name in "ab" for row in judged("PR")]
    report = calibrate(judgments, rulings("PR"))
    assert [score.n for score in only_judge(report).by_evaluator.values()] == [2, 2]
    assert "rulings_for_every_evaluator" in warnings(report)


def test_rulings_on_an_evaluator_that_was_not_selected_are_no_fault():
    tables = together(*(confusion(1, 0, 0, 1, evaluator=name) for name in "ab"))
    report = calibrate(*tables, evaluators=["a"])
    assert (report.calibration.rulings.rows, warnings(report)) == (2, {})


def test_a_ruling_on_an_output_that_changed_is_set_aside():
    before = calibrate(judged("PR", output="first"), rulings("PR"))
    digest = before.grid.digest_of(before.grid.targets[0])
    judgments = judged("PR", output="first")
    judgments[1]["output"] = "second"
    report = calibrate(judgments, rulings("PR", output_sha256=digest.upper()))
    assert (only_judge(report).n, report.calibration.rulings.outdated) == (1, 1)
    assert "c1" in warnings(report)["rulings_outdated"]


@pytest.mark.parametrize("fault", ["outdated", "tied"])
@pytest.mark.parametrize("seats", [[], ["j"]])
def test_an_evaluator_whose_rulings_all_fall_away_does_not_pass(fault, seats):
    ruled = "PR" * 10
    judgments = [row for name in "ab" for row in judged(ruled, evaluator=name, judge="j")]
    lost = {
        "outdated": rulings(ruled, "b", output_sha256="0" * 64),
        "tied": rulings(ruled, "b") + rulings(ruled[::-1], "b", annotator="other"),
    }[fault]
    judgments = [row | {"output": "text"} for row in judgments]
    report = calibrate(judgments, rulings(ruled, "a") + lost, require="ships", seats=seats)
    assert report.exit_code == 2
    assert report.finding == "Undetermined: on b, add 20 more rulings (0 scored, 20 needed)."


def test_the_pages_formula_safe_cells_are_read_back(desk):
    ids = ["=1+1", "-5", "@x", "'quoted", "plain"]
    saved = [
        {"case_id": "'" * (name != "plain") + name, "label": "pass", "note": "'=SUM(A1)"}
        | {"queue": "random", "output_sha256": ""}
        for name in ids
    ]
    report = calibrate([{"case_id": name, "passed": True} for name in ids], desk.table(saved))
    assert sorted(each.unit.case_id for each in report.calibration.scored) == sorted(ids)
    assert report.calibration.scored[0].truth.rulings[0].note == "=SUM(A1)"


def test_other_headers_and_a_rulings_file_among_the_judgments(desk):
    desk.table(judged("PR"))
    labels = desk.table([{"case_id": "c0", "mine": "pass"}, {"case_id": "c1", "mine": "pass"}])
    result = desk.run("calibrate", ".", "--labels", labels, "--label-column", "label=mine")
    (judge,) = result.json["calibration"]["judges"].values()
    assert (judge["tp"], judge["fn"]) == (1, 1)


def test_the_model_and_version_come_from_the_input_or_the_options(desk):
    judge = only_judge(
        calibrate(judged("PR", judge_model="m"), rulings("PR"), judge_model="x", judge_version="2")
    )
    assert (judge.model, judge.version) == ("m", "2")
    desk.run("calibrate", judged("PR"), "--labels", rulings("PR"))
    assert "not recorded" in (desk.folder / "report" / "index.html").read_text("utf-8")


@pytest.mark.parametrize("command", ["calibrate", "panel"])
@pytest.mark.parametrize(
    "labels",
    [
        rulings("PR") + rulings("RP", annotator="other"),
        rulings("PR", output_sha256="0" * 64),
        valued("label", ["", ""]),
    ],
    ids=["tied", "outdated", "blank"],
)
def test_with_no_ruling_left_the_report_is_written_and_undetermined(desk, command, labels):
    result = desk.run(command, judged("PR", output="x"), "--labels", labels, "--require", "ships")
    assert result.code == 2
    assert desk.section("calibration")["finding"].startswith("Undetermined: ")
    assert desk.verify().code == 0


def both(judge, owner):
    votes = ["pass", "pass", "reject"], ["pass", "reject", "reject"]
    return [{"case_id": n, judge: a, owner: b} for n, (a, b) in enumerate(zip(*votes, strict=True))]


@pytest.mark.parametrize(
    ("judge", "owner", "choice"),
    [
        ("verdict", "mine", ("--label-column", "label=mine")),
        ("passed", "label", ("--column", "label=")),
    ],
)
def test_a_judge_is_never_scored_against_its_own_column(desk, judge, owner, choice):
    table = desk.table(both(judge, owner))
    refused = desk.run("calibrate", table, "--labels", table)
    assert (refused.code, choice[0] in refused.stderr) == (2, True)
    chosen = desk.run("calibrate", table, "--labels", table, *choice)
    score = chosen.json["calibration"]["judges"]["judge"]
    assert [score[cell] for cell in ("tp", "fn", "fp", "tn")] == [1, 0, 1, 1]


@pytest.mark.parametrize("owner", ["gold", "ground_truth"])
def test_rulings_exported_beside_the_judges_verdicts_need_a_choice(owner):
    with pytest.raises(InputError, match=f"'label', '{owner}' could each be the ruling"):
        calibrate(judged("PPR"), both("label", owner))


def test_a_reference_answer_is_no_rival_to_the_ruling():
    report = calibrate(judged("PR"), rulings("PR", ground_truth="Paris"))
    assert cells(only_judge(report)) == (1, 0, 0, 1)


def test_rulings_that_are_a_copy_of_the_judgments_are_pointed_out(desk):
    result = desk.run("calibrate", both("label", "mine"), "--labels", both("label", "mine"))
    assert "rulings_copy_judgments" in {notice["code"] for notice in result.json["warnings"]}
    assert desk.verify().json["verified"]


def test_the_judges_reason_in_a_shared_table_is_not_the_owners_note(desk):
    table = desk.table([row | {"reason": "The judge's"} for row in both("grade", "ruling")])
    scored = calibrate(table, table).calibration.scored
    assert [ruling.note for each in scored for ruling in each.truth.rulings] == [None] * 3


def test_a_number_that_cannot_be_cut_says_why():
    with pytest.raises(
        InputError, match=r"0 and 1, and the threshold .* \(3\) gives both the same"
    ):
        calibrate(valued("score", [1, 5]), valued("label", [0, 1]), pass_at_least=3)
    flagged = [row | {"passed": row["score"] > 3} for row in valued("score", [1, 5])]
    with pytest.raises(InputError, match=r"'2' is a number, and .* has no threshold"):
        calibrate(flagged, valued("label", [2, 4]))
