"""The gates, and the sentences that must never read better than they do."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from readers.tools.tool_files import load, save_lines
from sections.section_support import (
    calibrate,
    confusion,
    judged,
    only_judge,
    page_of,
    repeated,
    rulings,
    seated,
    together,
)

import evalarc_report as api
from evalarc_report import Options
from evalarc_report.sections.calibration import wording

GOOD, FAIR, POOR, FEW = (50, 0, 0, 50), (17, 3, 3, 17), (10, 10, 10, 10), (2, 0, 0, 2)
ENOUGH = "agrees with you well enough to"
NO = "The judge does not agree with you well enough to ship:"


def evaluators(*tables):
    return together(*(confusion(*t, evaluator=e) for e, t in zip("abc", tables, strict=False)))


@pytest.mark.parametrize(
    ("tables", "opening", "ending"),
    [
        ([GOOD], f"The judge {ENOUGH} run unsupervised: it lets through 0 of 50 bad", " to 1.00)."),
        ([FAIR], f"The judge probably {ENOUGH} ship: it lets through 3 of 20 bad answers and "
         "rejects 3 of 20 good ones (kappa 0.70, 95% interval 0.4", ")."),
        ([(40, 5, 5, 50)], f"The judge {ENOUGH} ship: ", "0.798, 95% interval 0.65 to 0.89)."),
        ([POOR], f"{NO} it lets through 10 of 20 bad answers and rejects 10", ")."),
        ([GOOD, POOR], f"{NO} on b it lets through 10 of 20", ")."),
        ([(5, 15, 0, 20)], f"{NO} it rejects 15 of 20 good answers", ")."),
        ([(10, 0, 0, 9)], "Undetermined: add 1 more ruling (19 scored", "more cases first."),
        ([(30, 0, 0, 0)], "Undetermined: add rulings that reject", "scored ruling is a pass)."),
        ([(0, 0, 3, 27)], "Undetermined: add rulings that pass", "scored ruling is a reject)."),
        ([GOOD, FEW], "Undetermined: on b, add 16 more rulings (4 scored", "more cases first."),
        ([FEW, FEW, FEW], "Undetermined: on a, add 16", "; likewise on 2 more evaluators."),
        ([(30, 0, 0, 0, 0, 5)], "Undetermined: add rulings that reject",
         ", or rerun the judge on the 5 ruled targets it missed."),
        ([(70, 0, 0, 10, 0, 20)], "Undetermined: counting the 20 not assessed as wrong",
         "leaves a kappa of 0.41, below 0.6."),
    ],
)  # fmt: skip
def test_the_decision_in_a_sentence(tables, opening, ending):
    finding = calibrate(*evaluators(*tables)).finding
    assert finding.startswith(opening)
    assert finding.endswith(ending)


@pytest.mark.parametrize(
    ("tables", "note"),
    [
        ([GOOD], "That is confirmed: the whole interval is at or above 0.6."),
        ([GOOD, FAIR], "It still needs supervision: on b, kappa 0.70 on 40 rulings is below 0.8."),
        ([GOOD, FAIR], "That is not confirmed: on b, with 40 rulings, the true kappa could be"),
        ([(20, 0, 0, 20, 3, 3)], "It still needs supervision: counting the 6 not assessed as "
         "wrong leaves a kappa of 0.74, below 0.8."),
        ([POOR, GOOD, POOR], "Kappa is below 0.6 on 2 of 3 evaluators: a, c."),
    ],
)  # fmt: skip
def test_what_qualifies_the_decision(tables, note):
    notes = calibrate(*evaluators(*tables)).findings["calibration"].notes
    assert any(each.startswith(note) for each in notes)


@pytest.mark.parametrize("table", [FAIR, POOR, FEW])
@pytest.mark.parametrize("column", ["evaluator", "judge"])
def test_the_headline_does_not_grow(table, column):
    def headline(count):
        parts = [confusion(*table, **{column: f"name{i:02}"}) for i in range(count)]
        return calibrate(*together(*parts)).finding

    assert len(headline(30)) <= len(headline(3)) + 8


@pytest.mark.parametrize(
    ("table", "sentence", "step"),
    [
        ((38, 2, 11, 6), "Lets through 11 of 17 bad answers and rejects 2 of 40 good ones (kappa "
         "0.36, ", "Read the 11 bad answers that it lets through, and say in the prompt"),
        (FAIR, "Lets through 3 of 20", "To confirm that the judge can ship, draw cases at"),
        (FEW, "Add 16 more rulings (4 scored, 20 needed). Every", "Add 16 more rulings"),
        ((70, 0, 0, 10, 0, 20), "Counting the 20 not", "Run the judge again on the 20"),
    ],
)  # fmt: skip
def test_one_sentence_and_one_step_for_a_judge(table, sentence, step):
    report = calibrate(*confusion(*table))
    assert wording.sentence_of(report, "judge").startswith(sentence)
    assert wording.next_step(report, "judge").startswith(step)


@pytest.mark.parametrize(
    ("tables", "options", "code", "reason"),
    [
        ([FAIR], {}, 0, "Kappa reaches 0.6"),
        ([GOOD], {"require_confirmed": True}, 0, "lower end reaches 0.6"),
        ([FAIR], {"require_confirmed": True}, 2, "as low as 0.4"),
        ([POOR], {"require_confirmed": True}, 1, "kappa 0.00 on 40 rulings is below 0.6"),
        ([FAIR], {"require": "unsupervised"}, 1, "is below 0.8"),
        ([GOOD, POOR], {}, 1, "on b: kappa 0.00"),
        ([POOR, FEW], {}, 2, "on b: add 16 more"),
        ([(70, 0, 0, 10, 0, 20)], {}, 2, "leaves a kappa of 0.41"),
    ],
)
def test_require(tables, options, code, reason):
    (gate,) = calibrate(*evaluators(*tables), **{"require": "ships", **options}).gates
    assert gate.exit_code == code
    assert reason in gate.reason


def test_the_rulings_asked_for_are_those_of_the_first_tier_not_confirmed(tmp_path):
    report = calibrate(*confusion(43, 1, 3, 13), require="ships", require_confirmed=True)
    judge, page = only_judge(report), page_of(report, tmp_path / "low")
    assert (judge.tier, judge.confirmed_tier) == ("unsupervised", "blocked")
    advice = f"can ship, draw cases at random and add about {judge.rulings_to_confirm_ships} more"
    assert advice in report.gates[0].reason
    assert advice in page
    assert f"{judge.rulings_to_confirm:,} more" not in page
    page = page_of(calibrate(*confusion(46, 4, 4, 46)), tmp_path / "high")
    assert "To confirm that the judge can run unsupervised, draw" in page


def test_a_gate_names_no_evaluator_that_the_input_did_not():
    (gate,) = calibrate(*confusion(*POOR, judge="mini"), require="ships").gates
    assert gate.reason.startswith("For mini: kappa 0.00")


@pytest.mark.parametrize(
    ("first", "second", "is_said"),
    [
        ((18, 2, 2, 18), FAIR, True),
        ((20, 0, 0, 20), POOR, False),
        ((11, 9, 9, 11), POOR, False),
        (GOOD, (49, 1, 0, 50), False),
    ],
    ids=["by luck", "clearly ahead", "none ships", "all are sure to ship"],
)
def test_being_picked_as_the_best_is_said_to_flatter_a_judge(tmp_path, first, second, is_said):
    (one, labels), (other, _) = confusion(*first, judge="a"), confusion(*second, judge="b")
    page = page_of(api.audit(one + other, labels=labels), tmp_path / "out")
    assert ("a was picked as the best of 2 judges on the same labels" in page) == is_said


def test_the_tier_is_pooled_and_the_decision_is_the_lowest():
    judge = only_judge(calibrate(*evaluators(GOOD, POOR)))
    assert (judge.tier, judge.decision) == ("ships", "blocked")


def test_require_without_rulings_is_not_met():
    report = api.trace_stability(repeated("PP", "RR"), Options(require="ships"))
    assert report.exit_code == 2
    assert report.finding.startswith("Too little evidence for --require ships. The judge probably")


def test_a_judge_on_no_ruled_evaluator_does_not_pass():
    judgments, labels = confusion(*GOOD, evaluator="a", judge="x")
    report = calibrate(judgments + judged("PR", evaluator="b", judge="y"), labels, require="ships")
    assert report.exit_code == 2
    assert report.finding.startswith(
        "Too little evidence for --require ships. x is the only one of 2 judges that agrees"
    )


def test_the_finding_names_an_evaluator_without_rulings():
    judgments, labels = confusion(*GOOD, evaluator="a")
    report = calibrate(judgments + judged("PR", evaluator="b"), labels)
    assert report.calibration.rulings.unruled_evaluators == ["b"]
    assert report.findings["calibration"].notes[-1] == (
        "The decision does not cover b, on which there are no rulings."
    )


def test_the_finding_says_when_runs_fall_on_both_sides_of_a_bar():
    judgments = repeated(*["PP", "RP"] * 10, judge="j")
    notes = calibrate(judgments, rulings("PR" * 10)).findings["calibration"].notes
    assert notes[-1] == "j would ship on 1 of its 2 runs, and not on the other 1."


def test_require_applies_to_each_selected_judge():
    ruled = "PR" * 10
    judgments = judged(ruled, judge="good")
    judgments += [row for name in "abcdefg" for row in judged("P" * 20, judge=name)]
    report = calibrate(judgments, rulings(ruled), require="ships")
    assert report.exit_code == 1
    assert report.finding.startswith(
        "good is the only one of 8 judges that agrees with you well enough to ship: it lets"
    )
    assert report.gates[0].reason.endswith("; and 1 more. --judge chooses which judges count.")
    assert calibrate(judgments, rulings(ruled), require="ships", judges=["good"]).exit_code == 0


COUNTS = st.tuples(*(st.integers(*r) for r in ((1, 30), (0, 4), (0, 4), (0, 30), (0, 3), (0, 3))))


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.lists(COUNTS, min_size=1, max_size=2), st.sampled_from(["ships", "unsupervised"]))
def test_the_opening_words_are_good_exactly_when_the_gate_is_met_and_confirmed(tables, require):
    report = calibrate(*evaluators(*tables), require=require)
    assert report.finding.startswith((f"The judge {ENOUGH}", "Meets")) == (report.exit_code == 0)
    confirmed = report.exit_code == 0 and "not confirmed" not in report.gates[0].reason
    assert (report.findings["calibration"].tone == "good") == confirmed
    assert (only_judge(report).decision in (require, "unsupervised")) == (report.exit_code == 0)


def test_a_finding_that_only_warns_still_names_a_failed_gate():
    claims, labels = seated(*["PPP"] * 20, "P-R"), rulings("PR" * 10)
    report = api.panel(claims, Options(require="ships"), labels=labels)
    assert report.finding.startswith(
        "Does not meet --require ships. The panel of 3 judges upholds 20 of 21"
    )
    assert (report.findings["panel"].tone, report.exit_code) == ("bad", 1)


def test_a_judge_that_is_stably_wrong_does_not_open_well():
    labels = rulings("PR" * 10)
    for report in (
        api.trace_stability(repeated(*["PP"] * 100), labels=labels),
        api.panel(seated(*["PPP"] * 20), labels=labels),
    ):
        finding = report.findings[report.lead]
        assert (finding.tone, report.exit_code) == ("warn", 0)
        assert finding.notes[0].startswith("Against the rulings: The ")


def test_a_shipping_judge_that_flips_does_not_open_well_under_a_stability_gate():
    judgments = repeated(*["PP", "RR"] * 10, "PR")
    report = calibrate(judgments, rulings("PR" * 10), require_consistent_gates=True)
    assert report.finding.startswith("Does not meet --require-consistent-gates. The judge agrees")


@pytest.mark.parametrize(
    ("targets", "tone", "sentence", "code"),
    [
        (["PP", "RR"], "warn", "Meets --require-consistent-gates. The judge probably repeats "
         "itself: 0 of 2 targets flipped between runs of the judge, and 1 of them failed "
         "every time.", 0),
        (["RR"], "warn", "Meets --require-consistent-gates. The judge probably repeats itself: 0 "
         "of 1 target flipped between runs of the judge, and 1 of them failed every time.", 0),
        (["PR", "PP"], "bad", "The judge changes its mind too often: 1 of 2 targets flipped "
         "between runs of the judge.", 1),
        (["P-", "PP"], "warn", "Too little evidence for --require-consistent-gates. 0 of 2 "
         "targets flipped between runs of the judge, but a judgment is missing for 1 of them.", 2),
    ],
)  # fmt: skip
def test_the_stability_sentence(targets, tone, sentence, code):
    report = api.trace_stability(repeated(*targets), Options(require_consistent_gates=True))
    assert (*report.findings["stability"][:2], report.exit_code) == (tone, sentence, code)


@pytest.mark.parametrize(
    ("targets", "options", "code"),
    [
        (["PR"] * 3 + ["PP"] * 7, {"max_flip_chance": 0.3}, 0),
        (["PR"] * 3 + ["PP"] * 7, {"max_flip_chance": 0.299}, 1),
        (["PPPPR"] * 3 + ["PPPPP"] * 9, {"max_flip_chance": 0.1}, 0),
        (["P-", "R-"], {"max_flip_chance": 1}, 2),
        (["P-"] * 3 + ["PP"] * 2, {"max_missing": 0.3}, 0),
        (["P-"] * 3 + ["PP"] * 2, {"max_missing": 0.299}, 2),
    ],
)
def test_a_stability_limit_is_met_on_the_limit_itself(targets, options, code):
    assert api.trace_stability(repeated(*targets), Options(**options)).exit_code == code


@pytest.mark.parametrize(("kind", "code"), [("contains", 0), ("llm-rubric", 2)])
def test_only_a_check_written_in_code_may_go_without_rulings(tmp_path, kind, code):
    def part(passed, **assertion):
        return {"pass": passed, "score": int(passed), "reason": "Why", "assertion": assertion}

    row = load("promptfoo/single.json")["results"]["results"][0]
    rows = []
    for number, passed in enumerate([True, False] * 15):
        ruled = part(passed, type="llm-rubric", value="Polite", metric="tone", provider="first")
        other = part(True, type=kind, value="x", metric="other", provider="second")
        test = {"description": f"tone{number}"}
        grading = row["gradingResult"] | {"componentResults": [ruled, other]}
        own = {"id": str(number), "testCase": test, "response": {"output": f"Reply {number}"}}
        rows.append(row | own | {"gradingResult": grading})
    log = save_lines(tmp_path / "log.jsonl", rows)
    report = calibrate(log, rulings("PR" * 15, "tone"), require="ships")
    assert len(report.calibration.judges) == 2
    assert (report.exit_code, "--judge" in report.gates[0].reason) == (code, code == 2)
    assert (ENOUGH in report.finding.partition(". ")[0]) == (code == 0)
