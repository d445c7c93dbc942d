"""The `confidence` column, and the cases that a judge is sure enough of to decide alone."""

import json

import pytest
from sections.section_support import calibrate, only_judge, page_of, valued

import evalarc_report as api
from evalarc_report.runner.reply import Redactor, read_reply
from evalarc_report.sections.calibration.rows import listing


def study(*groups, unruled=(), **columns):
    """Each group is a confidence, its number of cases, and on how many the judge is wrong."""
    cases = [(c, n < wrong) for c, size, wrong in groups for n in range(size)]
    labels = valued("label", ["pass" if i % 2 else "reject" for i in range(len(cases))], **columns)
    judgments = [
        {"case_id": f"c{i}", "passed": bool(i % 2) != wrong, "confidence": confidence}
        for i, (confidence, wrong) in enumerate([*cases, *((each, False) for each in unruled)])
    ]
    return judgments, labels


def cut(judgments, labels, **options):
    found = only_judge(calibrate(judgments, labels, **options)).by_evaluator["default"].decide_alone
    return found.confidence_at_least, found.ruled, found.errors, found.share


NONE = None, None, None, None


# At an error rate of 10%, two errors or fewer have a chance of 0.053 in 60 cases and 0.049 in 61.
# In 100 cases, four or fewer have a chance of 0.024, and five or fewer 0.058.
@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        ([(0.9, 61, 2), (0.5, 39, 20)], (0.9, 61, 2, 0.61)),
        ([(0.9, 60, 0), (0.5, 40, 20)], NONE),
        ([(0.9, 61, 3), (0.5, 139, 0)], NONE),
        ([(0.9, 61, 2), (0.8, 39, 2), (0.5, 100, 50)], (0.8, 100, 4, 0.5)),
        ([(0.9, 61, 2), (0.8, 39, 3), (0.5, 100, 0)], (0.9, 61, 2, 0.305)),
        ([(0.9, 10, 2), (0.8, 90, 0)], (0.8, 100, 2, 1)),
    ],
)
def test_the_cut_is_the_last_to_pass_before_one_fails(groups, expected):
    assert cut(*study(*groups)) == expected


GROUPS = (0.9, 80, 1), (0.5, 20, 10)


def test_a_judge_that_cannot_decide_alone_is_said_so_plainly(tmp_path):
    report = calibrate(*study((0.9, 40, 8), (0.6, 40, 12)), labels_sampled="random")
    page = page_of(report, tmp_path / "out")
    assert "Do not let the judge decide alone yet: it could be wrong on more than 10%" in page


def test_max_error_moves_the_cut():
    assert cut(*study(*GROUPS), max_error=0.2) == (0.5, 100, 11, 1)
    assert cut(*study(*GROUPS), max_error=0.05) == NONE


def test_it_takes_a_random_sample_and_gives_the_share_of_all_cases():
    unruled = [0.95] * 20 + [0.1] * 70 + [None] * 10
    assert cut(*study(*GROUPS, unruled=unruled)) == NONE
    assert cut(*study(*GROUPS, queue="contested")) == NONE
    judgments, labels = study(*GROUPS, unruled=unruled, queue="random")
    assert cut(judgments, labels) == (0.9, 80, 1, 0.5)
    report = calibrate(judgments, labels)
    rows = listing(report.calibration, report)
    assert rows.counts()["needs_person"] == 100
    assert sum("unsure" in rows.states[row.state].tags for row in rows.rows) == 100


def test_the_test_set_does_not_choose_the_cut():
    judgments, labels = study((0.9, 160, 0), (0.5, 40, 20))
    labels = [row | {"split": "test" if i % 4 < 2 else "dev"} for i, row in enumerate(labels)]
    assert cut(judgments, labels) == (0.9, 80, 0, 0.8)


def test_repeated_cases_count_once():
    judgments, labels = study(*GROUPS)
    repeats = [row | {"input": f"q{i % 40}", "output": "a"} for i, row in enumerate(judgments)]
    assert cut(repeats, labels) == NONE


def test_without_the_column_confidence_is_the_distance_from_the_threshold():
    scores = [0.3, 0.7] * 40 + [0.45, 0.55] * 10
    labels = valued("label", ["reject", "pass"] * 40 + ["pass", "reject"] * 10)
    assert cut(valued("score", scores), labels, pass_at_least=0.5) == (0.2, 80, 0, 0.8)


def test_percentages_are_read_and_words_take_a_meaning():
    assert cut(*study(("90%", 80, 1), ("50%", 20, 10))) == (0.9, 80, 1, 0.8)
    meanings = ["confidence:high=3", "confidence:low=1"]
    assert cut(*study(("high", 80, 1), ("low", 20, 10)), value_meanings=meanings)[0] == 3


@pytest.mark.parametrize("values", [("high", "low"), ("90%", ""), (None, None), ("inf", "1,000")])
def test_a_confidence_of_any_kind_changes_no_other_result(values):
    judgments, labels = study((values[0], 30, 1), (values[1], 20, 10))
    renamed = [
        {"case_id": r["case_id"], "passed": r["passed"], "x": r["confidence"]} for r in judgments
    ]
    reports = calibrate(judgments, labels), calibrate(renamed, labels)
    one, other = (only_judge(each).by_evaluator["default"] for each in reports)
    assert one.model_copy(update={"decide_alone": None}) == other
    assert reports[0].warnings == reports[1].warnings
    assert len(reports[0].fields) == len(reports[1].fields)
    assert api.calibrate(judgments, labels, by="confidence").calibration


@pytest.mark.parametrize(("given", "kept"), [("0.8", 0.8), ('"high"', None), ("true", None)])
def test_a_reply_keeps_a_confidence_that_is_a_number(given, kept):
    reply = read_reply(f'{{"passed": true, "confidence": {given}}}', False, Redactor([]))
    assert (reply.passed, reply.confidence) == (True, kept)


@pytest.mark.parametrize("half", ["labels-A.csv", "labels-B.csv"])
@pytest.mark.parametrize("limit", ["0.05", "0.1"])
def test_the_cuts_on_banking77(corpus, half, limit):
    folder = corpus / "public-data" / "banking77-confidence"
    report = api.calibrate(
        folder / "judgments.csv", folder / half, scale="nominal", max_error=float(limit)
    )
    expected = json.loads((folder / "expected.json").read_bytes())[half][limit]
    assert len(expected) == 3
    for name, figures in expected.items():
        found = report.calibration.judges[name].by_evaluator["default"].decide_alone
        assert {key: getattr(found, key) for key in figures} == figures
