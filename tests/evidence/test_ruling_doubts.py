"""The doubts about rulings: each stops a wrong pass, and none stops a sound one."""

import json

import pytest
from sections.section_support import (
    calibrate,
    confusion,
    judged,
    only_judge,
    repeated,
    rulings,
    together,
    valued,
    warnings,
)
from support import write_csv

import evalarc_report as api
from evalarc_report import InputError, Options

RULED = "PR" * 30


def codes(report):
    return [doubt.code for doubt in report.doubts]


def outcome(judgments, labels, **options):
    report = calibrate(judgments, labels, **{"require": "ships", **options})
    return report.exit_code, only_judge(report).decision, codes(report)


def verdicts(letters=RULED, **columns):
    """A judge's table in which the verdict has the header that a ruling has."""
    return [
        {**row, "judge": "gpt", "explanation": f"Checked reply {i} against the policy."}
        | {"output": f"Reply {i}", **columns}
        for i, row in enumerate(rulings(letters))
    ]


def only(rows, *keys):
    return [{key: row[key] for key in keys} for row in rows]


def queued(rows, contested):
    return [row | {"queue": "contested" if i < contested else ""} for i, row in enumerate(rows)]


def tied(table, ties):
    """Two annotators, who split on `ties` more cases."""
    judgments, labels = confusion(*table)
    labels = [row | {"annotator": name} for row in labels for name in "ab"]
    for i in range(ties):
        judgments.append({"case_id": f"t{i}", "passed": i % 2 == 0})
        labels.append({"case_id": f"t{i}", "annotator": "a", "label": "pass"})
        labels.append({"case_id": f"t{i}", "annotator": "b", "label": "reject"})
    return judgments, labels


def spans(cases, each):
    return [
        {"case_id": f"c{i}", "span_id": f"s{j}", "passed": i % 2 == 0, "output": f"o{i}.{j}"}
        for i in range(cases)
        for j in range(each)
    ]


def with_outputs(rows, text=lambda i: f"Reply {i}", column="output"):
    return [row | {column: text(i)} for i, row in enumerate(rows)]


def stale(count, letters=RULED):
    labels = with_outputs(rulings(RULED), lambda i: "Old" if i < count else f"Reply {i}")
    return with_outputs(judged(letters)), labels


SCORES = valued("score", [i / 60 for i in range(60)], threshold=0.5)
DOUBTFUL = {
    "the same table": ("leaked", verdicts(), verdicts()),
    "in another order": ("leaked", verdicts(), verdicts()[::-1]),
    "most of its rows": ("leaked", verdicts(), verdicts()[:50]),
    "with one label changed": ("leaked", verdicts(), verdicts("R" + RULED[1:])),
    "padded with easy cases": (
        "unfair_sample",
        with_outputs(
            judged("P" * 30 + "PR" * 85, input="Why?"), lambda i: i if i < 30 else f"Easy {i % 2}"
        ),
        rulings("PR" * 100),
    ),
    "its explanations": ("leaked", verdicts(), only(verdicts(), "case_id", "label", "explanation")),
    "its name": ("leaked", verdicts(), only(verdicts(), "case_id", "label", "judge")),
    "as the annotator": ("leaked", verdicts(), rulings(RULED, annotator="GPT")),
    "among a person's": (
        "leaked",
        verdicts(),
        rulings(RULED[:45], annotator="gpt") + rulings("RP" * 30, annotator="me")[55:],
    ),
    "its scores": ("leaked", SCORES, valued("label", [row["score"] for row in SCORES])),
    "old rulings as run 1": ("leaked", repeated(*["PP", "RP"] * 30), rulings(RULED)),
    "only contested": ("unfair_sample", judged(RULED), queued(rulings(RULED), 60)),
    "those that flip": (
        "unfair_sample", repeated(*["PR", "RP"] * 30), queued(rulings(RULED), 60),
    ),
    "too few others": ("unfair_sample", judged(RULED), queued(rulings(RULED), 50)),
    "the rest is poor": (
        "unfair_sample", judged("PR" * 45 + "P" * 10), queued(rulings("PR" * 50), 80),
    ),
    "many ties": ("ties", *tied((25, 5, 5, 25), 40)),
    "ten spans a ruling": ("too_few_rulings", spans(2, 10), rulings("PR")),
    "copies of two cases": (
        "too_few_rulings",
        with_outputs(judged(RULED, input="Why?"), lambda i: f"Reply {i % 2}"),
        rulings(RULED),
    ),
    "half outdated": ("outdated", *stale(30)),
    "in the prompt": (
        "ruling_in_prompt",
        with_outputs(
            judged(RULED, judge_prompt='Pass "The refund for order 4\nis due." and the like.'),
            lambda i: f"The refund for order {i} is due.",
        ),
        rulings(RULED),
    ),
}  # fmt: skip
SOUND = {
    "a perfect judge": (verdicts(), rulings(RULED)),
    "on a sample, in the same columns": (rulings(RULED), rulings(RULED)[:40]),
    "beside the judge's verdicts": (
        verdicts(),
        [{"human_label": (label := row.pop("label")), "grade": label} | row for row in verdicts()],
    ),
    "the judge's sheet, corrected": (verdicts(), verdicts("RPRP" + RULED[4:])),
    "by someone who signs it": (verdicts(), verdicts("R" + RULED[1:], annotator="me")),
    "equal ratings": (
        valued("score", [1, 2, 4, 5] * 10, threshold=3), valued("label", [1, 2, 4, 5] * 10),
    ),
    "runs that differ a little": (repeated(*["PP", "RR"] * 27, *["PR", "RP"] * 3), rulings(RULED)),
    "a few contested": (judged(RULED), queued(rulings(RULED), 10)),
    "a few ties": tied((28, 2, 2, 28), 4),
    "twenty rulings on many spans": (spans(20, 3), rulings("PR" * 10)),
    "one answer to many questions": (
        with_outputs(judged(RULED, output="Yes"), lambda i: f"Question {i}", "input"),
        rulings(RULED),
    ),
    "one answer, no question recorded": (judged(RULED, output="Yes"), rulings(RULED)),
    "a few outdated": stale(12),
    "outputs that a sheet respaced": (
        with_outputs(judged(RULED), lambda i: f"Reply\n\n{i}"), with_outputs(rulings(RULED)),
    ),
    "a reference under answer": (with_outputs(judged(RULED)), rulings(RULED, answer="Paris")),
    "a short answer that the prompt has": (
        with_outputs(judged(RULED, output="Yes", judge_prompt="Say Yes or No."), str, "question"),
        rulings(RULED),
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", DOUBTFUL)
def test_a_doubt_stops_the_gate_until_it_is_accepted(name):
    code, judgments, labels = DOUBTFUL[name]
    assert outcome(judgments, labels) == (2, "undetermined", [code])
    exit_code, decision, found = outcome(judgments, labels, accept=[code])
    assert (exit_code, found) == (0, [code])
    assert decision in ("ships", "unsupervised")


@pytest.mark.parametrize("name", SOUND)
def test_sound_evidence_passes(name):
    exit_code, _, found = outcome(*SOUND[name])
    assert (exit_code, found) == (0, [])


@pytest.mark.parametrize(
    "evidence",
    [
        (judged("P" * 60), queued(rulings(RULED), 60)),
        tied((15, 15, 15, 15), 40),
        stale(30, "P" * 60),
        (spans(10, 6), rulings("RP" * 5)),
    ],
)
def test_a_judge_that_plainly_fails_still_fails(evidence):
    assert outcome(*evidence) == (1, "blocked", [])


def test_failing_on_one_evaluator_outweighs_a_doubt_on_another():
    good, poor = confusion(30, 0, 0, 30, evaluator="a"), confusion(9, 9, 9, 9, evaluator="b")
    report = calibrate(*together((good[0], queued(good[1], 60)), poor), require="ships")
    decisions = {name: s.decision for name, s in only_judge(report).by_evaluator.items()}
    assert (report.exit_code, decisions) == (1, {"a": "undetermined", "b": "blocked"})
    assert "contested" in warnings(report)["tier_lowered"]


def test_ties_count_half_each_way():
    judge = only_judge(calibrate(*tied((25, 5, 5, 25), 40)))
    assert (round(judge.kappa, 3), judge.kappa_with_ties, judge.ties) == (0.667, 0.4, 40)


def test_ties_between_the_bars_lower_the_tier_and_stop_only_the_higher_gate():
    evidence = tied((30, 0, 0, 30), 20)
    assert outcome(*evidence) == (0, "ships", [])
    assert outcome(*evidence, require="unsupervised") == (2, "undetermined", ["ties"])
    assert "kappa is 0.75, below 0.8" in calibrate(*evidence).findings["calibration"].notes[1]


def test_a_majority_may_beat_its_runs():
    targets = ["RPP", "PRR", "PRP", "RPR", "PPR", "RRP"] * 20
    assert outcome(repeated(*targets), rulings("PR" * 60), verdict="majority")[0] == 0


def test_bare_rulings_among_the_runs_are_found_when_the_real_run_is_nearly_good(tmp_path):
    write_csv(tmp_path / "human.csv", rulings("PR" * 15))
    real = with_outputs(rulings("RP" * 4 + "PR" * 11))
    write_csv(tmp_path / "run-1.csv", real)
    assert outcome(tmp_path, rulings("PR" * 14, annotator="me")) == (2, "undetermined", ["leaked"])


def test_a_copy_in_another_format_is_found(tmp_path):
    copy = tmp_path / "r.jsonl"
    copy.write_text("\n".join(json.dumps(row) for row in judged(RULED)))
    report = calibrate(write_csv(tmp_path / "j.csv", judged(RULED)), copy, require="ships")
    assert (report.exit_code, codes(report)) == (2, ["leaked"])
    assert "rulings_copy_judgments" in warnings(report)


def test_a_copy_in_several_small_files_is_found(desk):
    files = [desk.table(verdicts()[start : start + 6]) for start in range(0, 60, 6)]
    assert outcome(verdicts(), files) == (2, "undetermined", ["leaked"])


@pytest.mark.parametrize("chosen", [[], ["other"]])
def test_a_copy_of_one_judge_is_no_truth_for_another(chosen):
    other = verdicts("RP" * 3 + RULED[6:], judge="other", explanation="Fine.")
    report = calibrate(verdicts() + other, verdicts(), require="ships", judges=chosen)
    assert (report.exit_code, report.calibration.judges["other"].decision) == (2, "undetermined")


def test_ties_stop_the_gate_on_a_change_too(desk):
    judgments, labels = tied((50, 0, 0, 50), 100)
    desk.run("calibrate", judgments, "--labels", labels, to="old")
    arguments = "calibrate", judgments, "--labels", labels, "--baseline", "old", "--max-regression"
    assert desk.run(*arguments, 0.1).code == 2
    assert desk.run(*arguments, 0.1, "--accept", "ties", to="accepted").code == 0


def test_copies_of_a_few_cases_are_too_few_for_a_panel():
    _, judgments, labels = DOUBTFUL["copies of two cases"]
    seats = [row | {"judge": name} for name in "abc" for row in judgments]
    report = api.panel(seats, Options(require="ships"), labels=labels)
    assert (report.exit_code, codes(report)) == (2, ["too_few_rulings"])


def test_a_copy_of_a_seat_stops_its_panel():
    seats = [row | {"judge": name} for name in ("gpt", "b", "c") for row in verdicts()]
    labels = only(verdicts(), "case_id", "label", "judge")
    report = api.panel(seats, Options(require="ships"), labels=labels)
    assert (report.exit_code, report.calibration.judges["panel"].decision) == (2, "undetermined")


@pytest.mark.parametrize("column", ["output", "response", "answer"])
def test_rulings_on_other_outputs_are_set_aside(column):
    judgments = with_outputs(judged(RULED), column=column)
    report = calibrate(judgments, rulings(RULED, **{column: "Old"}), require="ships")
    assert (report.exit_code, report.calibration.rulings.outdated) == (2, 60)


@pytest.mark.parametrize(
    "evidence", [(judged(RULED[:24]), rulings(RULED)), DOUBTFUL["many ties"][1:]]
)
def test_nothing_says_ships_under_a_doubt(desk, evidence):
    result = desk.run("calibrate", evidence[0], "--labels", evidence[1], "--junit", "junit.xml")
    judge = result.json["calibration"]["judges"]["judge"]
    assert judge["decision"] == judge["by_evaluator"]["default"]["decision"] == "undetermined"
    assert result.json["finding"].startswith("Whether the judge agrees with you is not established")
    assert "✅" not in (desk.folder / "report" / "summary.md").read_text()
    assert 'class="tier good"' not in (desk.folder / "report" / "index.html").read_text()
    assert "<error" in (desk.folder / "junit.xml").read_text()
    assert desk.verify().json["verified"]


@pytest.mark.parametrize("typed", ["Answer Quality", "answer-quality", "ANSWER_QUALITY"])
def test_rulings_find_their_evaluator_however_it_is_typed(typed):
    labels = [row | {"evaluator": typed} for row in rulings(RULED, "answer_quality")]
    report = calibrate(judged("P" * 60, evaluator="answer_quality"), labels, require="ships")
    assert (report.exit_code, only_judge(report).n) == (1, 60)
    assert "rulings_evaluator_respelled" in warnings(report)


@pytest.mark.parametrize("options", [{}, {"evaluators": ["tone"]}])
def test_a_spelling_that_fits_two_evaluators_matches_neither(options):
    judgments = [row | {"evaluator": name} for row in judged("PR") for name in ("tone", "Tone")]
    labels = [*rulings("P", annotator="a"), {"case_id": "c1", "evaluator": "TONE", "label": "no"}]
    report = calibrate(judgments, labels, **options)
    assert {each.unit.case_id for each in report.calibration.scored} == {"c0"}


@pytest.mark.parametrize("header", ["human", "My label", "expert_verdict"])
def test_a_column_named_for_people_is_not_passed_over(header):
    with pytest.raises(InputError, match="could each be the ruling"):
        calibrate(judged("PR"), rulings("PR", **{header: "reject"}))
    assert only_judge(calibrate(judged("PR"), rulings("PR", **{header: "Sam"}))).n == 2


def test_a_missing_value_is_no_ruling():
    labels = valued("label", ["Correct", "incorrect", "UNSURE"])
    with pytest.raises(InputError, match=r"missing.value.*UNSURE"):
        calibrate(judged("PRP"), labels)
    judge = only_judge(calibrate(judged("PRP"), labels, missing_values=["unsure"]))
    assert (judge.n, judge.kappa) == (2, 1)


def test_a_later_file_may_repeat_a_ruling_in_the_pages_own_columns(desk):
    first = [{"case_id": "c0", "mine": "pass", "note": "Fine", "failure_class": "tone"}]
    second = rulings("PR", queue="random", output_sha256="")
    files = [desk.table(first), desk.table(second)]
    report = calibrate(judged("PR"), files, label_columns={"label": "mine"})
    truth = report.calibration.scored[0].truth
    assert (truth.random, truth.rulings[0].note, warnings(report)) == (True, "Fine", {})


def test_a_table_of_answers_with_no_ids_rules_on_its_own_cases(desk):
    from evalarc_report.readers import cases
    from evalarc_report.readers.context import Context
    from evalarc_report.readers.source import open_source

    rows = [{"question": f"Q{i}", "answer": f"A{i}", "human_label": i % 2 == 0} for i in range(4)]
    table, context = desk.table(rows), Context(Options())
    made = cases.with_ids(list(cases.table_cases(open_source(table), context)), context)
    judgments = [{"case_id": each.case.key.case_id, "passed": True} for each in made]
    judge = only_judge(calibrate(judgments, table))
    assert (judge.tp, judge.fp) == (2, 2)
    with pytest.raises(InputError, match="no case_id column"):
        calibrate(judgments, only(rows, "human_label"))
