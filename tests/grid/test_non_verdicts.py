"""A judge's failure is not a verdict, in any spelling."""

import pytest
from samples import contents, rows_of, summary_of

import evalarc_report as api
from evalarc_report.model.ids import hidden_id, public_label, reads_as_sentence
from evalarc_report.model.verdict_labels import is_missing_value

GATE = ("--max-flip-chance", "1")


def with_one(odd, *others):
    """Ten steady cases of each other value, and the odd one once."""
    cases = {f"{value}-{n}": [value, value] for value in others for n in range(10)}
    return {"odd": [others[0], odd], **cases}


@pytest.mark.parametrize(
    "label",
    [
        "__invalid__", "ERROR: rate limit", "Error code: 429 - busy", "error", "Timeout",
        "parse_error", "openai.RateLimitError: slow down", "[ERROR]", "unparseable", "judge failed",
        "PARSE_FAIL", "$ERROR$", "Request timed out.", "could not parse", "FAILED_TO_EVALUATE",
        "EVAL_ERROR", "Error - timeout", "Error 500",
    ],
)  # fmt: skip
def test_a_plain_failure_label_is_not_assessed_and_is_counted(desk, label):
    result = desk.built(desk.table(with_one(label, "pass", "fail"), "label"), *GATE)
    summary = result.json["summary"]
    assert (summary["gate_disagreements"], summary["incomplete_targets"]) == (0, 1)
    assert "The label of 1 judgment says that the judge failed (table.csv, row 3)" in result.stderr
    assert desk.targets[0]["observations"][1]["status"] == "error"


def test_a_failure_label_outranks_the_score_beside_it():
    rows = rows_of(with_one(0, 1, 0), label="Y")
    rows[1]["label"] = "__invalid__"
    summary = summary_of(rows)
    assert (summary["gate_disagreements"], summary["incomplete_targets"]) == (0, 1)


@pytest.mark.parametrize(
    ("labels", "passing"),
    [
        (("error", "no error"), "no error"),
        (("error", "ok", "warning"), "ok"),
        (("factual_error", "ok", "style"), "ok"),
        (("none", "full", "partial"), "full"),
        (("invalid", "valid"), "valid"),
        (("unknown", "known"), "unknown"),
    ],
)
def test_a_label_of_the_scale_stays_a_verdict(desk, labels, passing):
    result = desk.built(desk.table(with_one(*labels), "label"), "--pass-label", passing, *GATE)
    assert result.json["summary"]["incomplete_targets"] == 0
    assert result.json["summary"]["gate_disagreements"] == 1


@pytest.mark.parametrize(
    ("values", "field", "options", "flag"),
    [
        ((-1, 7, 2, 9), "score", "--pass-at-least 6", "--missing-value=-1"),
        ((-1, 0.9, 0.2), "score", "--pass-at-least 0.5", "--missing-value=-1"),
        ((999, 1, 5), "score", "--pass-at-least 3", "--missing-value 999"),
        (("UNKNOWN", 4, 2), "score", "--pass-at-least 3", "--missing-value UNKNOWN"),
        (("UNKNOWN", "pass", "fail"), "label", "", "--missing-value UNKNOWN"),
        (("Unsure", "good", "bad"), "label", "--pass-label good", "--missing-value Unsure"),
        (
            ("NO_RESPONSE", "good", "bad"),
            "label",
            "--pass-label good",
            "--missing-value NO_RESPONSE",
        ),
        (("-", "good", "bad"), "label", "--pass-label good", "--missing-value=-"),
        (("skipped", "yes", "no"), "label", "", "--missing-value skipped"),
        (("error", "ok"), "label", "--pass-label ok", "--missing-value error"),
        (("unknown", "A", "B"), "label", "--scale pairwise", "--missing-value unknown"),
    ],
)
def test_a_doubtful_value_stops_gates_until_it_is_settled(desk, values, field, options, flag):
    args = (desk.table(with_one(*values), field), *options.split(), *GATE)
    result = desk.run(*args)
    assert (result.code, "doubtful_value" in result.warnings) == (2, True)
    assert f"add {flag}." in result.stderr
    assert desk.run(*args, "--accept", "doubtful_value").code == 0
    settled = desk.built(*args, *flag.lower().split())
    summary = settled.json["summary"]
    assert (summary["gate_disagreements"], summary["incomplete_targets"]) == (0, 1)
    assert "doubtful_value" not in settled.warnings


@pytest.mark.parametrize("scores", [(-1, 1, 0), (-1, 1), (-1, 2, 1, 0), (-1, 3, -3), (99, 80, 40)])
def test_a_number_on_its_own_scale_is_a_score(desk, scores):
    result = desk.built(desk.table(with_one(*scores)), "--pass-at-least", "1", *GATE)
    assert "doubtful_value" not in result.warnings


def test_a_value_is_judged_against_its_own_evaluator(desk):
    rows = rows_of(with_one(-1, 1, 0), evaluator="sentiment")
    rows += rows_of(with_one(-1, 8, 2), evaluator="quality")
    result = desk.built(desk.save("t.csv", rows), "--pass-at-least", "1")
    (message,) = [w["message"] for w in result.json["warnings"] if w["code"] == "doubtful_value"]
    assert "quality" in message
    assert "sentiment" not in message


def test_another_word_among_scores_is_refused_with_the_flag_that_settles_it(desk):
    args = desk.table(with_one("Score is 2", 4, 2)), "--pass-at-least", "3"
    assert "--missing-value 'Score is 2'" in desk.refused(*args)
    assert desk.votes(*args, "--missing-value", "score IS 2")["odd"] == "P-"


@pytest.mark.parametrize(
    ("value", "missing", "matches"),
    [(-1.0, "-1", True), ("-1.0", "-1", True), (" Unsure", "UNSURE", True), (1, "-1", False),
     (True, "1", False), (None, "none", False)],
)  # fmt: skip
def test_missing_values_match_as_numbers_or_in_any_letter_case(value, missing, matches):
    assert is_missing_value(value, [missing]) is matches


def test_correct_and_incorrect_are_verdicts(desk):
    assert desk.votes(desk.table({"a": ["Correct.", "INCORRECT", "**PASS**"]}, "label")) == {
        "a": "PRP"
    }


@pytest.mark.parametrize(
    ("score", "option", "warns"),
    [
        (0.9999999999, "--pass-at-least", True),
        (0.9999, "--pass-at-least", False),
        (1.0000000001, "--pass-at-most", True),
        (1.0000000001, "--pass-at-least", False),
    ],
)
def test_a_score_a_hair_from_passing_is_pointed_out(desk, score, option, warns):
    result = desk.built(desk.table({"a": [score, 1]}), option, "1")
    assert ("score_near_threshold" in result.warnings) == warns


@pytest.mark.parametrize(
    ("scores", "warns"), [([0.9, 0.5], True), ([90, 0.5], False), ([1, 1], False)]
)
def test_a_threshold_on_another_scale_is_pointed_out(desk, scores, warns):
    result = desk.built(desk.table({"a": scores}), "--pass-at-least", "70")
    assert ("threshold_off_scale" in result.warnings) == warns


@pytest.mark.parametrize("column", ["label", "score"])
@pytest.mark.parametrize(
    "text",
    [
        "I cannot grade the record of SECRET Jones",
        "ERROR: SECRET",
        "No. SECRET",
        "SECRET@example.com",
        "患者SECRETの記録は評価することができません",
    ],
)
def test_omit_text_publishes_no_prose_from_a_verdict_column(desk, text, column):
    table = desk.table(with_one(text, "pass", "fail"), column)
    result = desk.built(table, "--pass-label", "pass", "--omit-text", "--junit", "report/junit.xml")
    assert "SECRET" not in result.stdout
    assert [name for name, data in contents(desk.report).items() if b"SECRET" in data] == []


def test_a_short_label_is_kept_and_prose_becomes_its_digest():
    assert public_label("partially correct") == "partially correct"
    assert public_label("This is not fine") == hidden_id("this is not fine")


@pytest.mark.parametrize(
    ("name", "sentence"),
    [("Does it cite the policy", True), ("回答是否引用了正确的退款政策内容", True),
     ("هل هو صحيح؟", True), ("policy-accuracy", False),
     ("正确性", False), ("Answer relevance", False)],
)  # fmt: skip
def test_evaluator_names_that_read_as_sentences_are_warned_of(desk, name, sentence):
    assert reads_as_sentence(name) is sentence
    result = desk.built(desk.table({"a": [1, 0]}, evaluator=name), "--omit-text")
    assert ("ids_like_text" in result.warnings) is sentence


PROSE = "Mrs Zebra still owes us some money"


@pytest.mark.parametrize(
    ("fields", "options"),
    [
        ({"evaluator": PROSE}, {"merge_evaluators": True}),
        ({"span_id": PROSE}, {}),
        ({"run_id": PROSE}, {}),
        ({PROSE: "yes"}, {"columns": {"passed": PROSE}}),
    ],
)
def test_omit_text_warns_of_all_other_prose_that_it_keeps(fields, options):
    report = api.audit([{"case_id": "a", "label": "pass", **fields}], omit_text=True, **options)
    assert "ids_like_text" in [warning.code for warning in report.warnings]


def test_omit_text_does_not_suggest_a_header_that_is_prose(desk):
    rows = [{**row, PROSE: row["case_id"] % 2} for row in rows_of(dict.fromkeys(range(20), (1, 0)))]
    desk.built(
        desk.save("t.csv", [{**row, "output": "x" * row["case_id"]} for row in rows]), "--omit-text"
    )
    assert [name for name, data in contents(desk.report).items() if b"Zebra" in data] == []


@pytest.mark.parametrize(("sides", "unpaired"), [(2, False), (2, True), (3, False)])
def test_omit_text_hides_a_header_that_is_prose_in_every_comparison(tmp_path, sides, unpaired):
    tables = [
        [{"case_id": n, "passed": True, PROSE: "pass" if n % step else "fail"} for n in range(20)]
        for step in range(2, 2 + sides)
    ]
    report = api.compare(*tables, omit_text=True, unpaired=unpaired)
    assert "score_constant" in [warning.code for warning in report.warnings]
    folder = api.write_report(report, tmp_path / "report").parent
    assert [name for name, data in contents(folder).items() if b"Zebra" in data] == []


def own_rubrics(cases=24):
    return [
        {"case_id": f"c{n}", "evaluator": f"rubric {n}", "passed": n % 2 == 0} for n in range(cases)
    ]


@pytest.mark.parametrize("named", [False, True])
def test_merged_evaluators_are_calibrated_as_one(named):
    rulings = [
        {"case_id": row["case_id"], "label": "pass" if row["passed"] else "reject"}
        | ({"evaluator": row["evaluator"]} if named else {})
        for row in own_rubrics()
    ]
    apart = api.calibrate(own_rubrics(), labels=rulings, require="ships")
    assert apart.exit_code == 2
    assert any("--merge-evaluators" in w.message for w in apart.warnings)
    merged = api.calibrate(own_rubrics(), labels=rulings, require="ships", merge_evaluators=True)
    (score,) = merged.calibration.judges["judge"].by_evaluator.values()
    assert (merged.exit_code, score.n, score.kappa) == (0, 24, 1)


def test_two_rubrics_of_one_case_stay_two_targets_when_merged():
    rows = rows_of({"a": [1, 1]}, evaluator="x") + rows_of({"a": [0, 0]}, evaluator="y")
    rows += rows_of({"a": [0, 1]}, evaluator="z")
    summary = summary_of(rows, merge_evaluators=True, evaluators=["x", "y"])
    assert (summary["required_targets"], summary["gate_disagreements"]) == (2, 0)


def test_many_evaluators_of_one_case_are_no_reason_to_merge(desk):
    rows = [row for n in range(8) for row in rows_of({"a": [1, 0]}, evaluator=f"e{n}")]
    assert "many_evaluators" not in desk.built(desk.save("t.csv", rows)).warnings
