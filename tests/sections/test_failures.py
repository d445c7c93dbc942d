"""Failure classes, from a table of decisions and from rulings."""

import pytest
from sections.section_support import calibrate, judged, rulings
from selectolax.lexbor import LexborHTMLParser

import evalarc_report as api


def decisions(*classes):
    return [{"decision_id": i, "failure_class": name} for i, name in enumerate(classes, 1)]


def test_classes_by_size_with_declared_ones_kept_and_no_failure_last(desk):
    result = desk.run("failures", decisions("", "", "", "b", "a", "b"), "--classes", "zero, a")
    found = [(each["name"], each["count"]) for each in result.json["failures"]["classes"]]
    assert found == [("b", 2), ("a", 1), ("zero", 0), ("no_failure_recorded", 3)]
    assert result.json["finding"] == (
        "Fix b next. It is the most common kind of failure, named in 2 of 6 decisions."
    )
    assert (result.code, desk.section("failures")["next_fix"]) == (0, "b")


def test_ids_are_text_in_natural_order():
    ids = ["007", "7", "95", "156", "156 addendum", "156 addendum 5", "156 addendum 10"]
    report = api.failures([{"decision_id": name, "failure_class": "a"} for name in ids[::-1]])
    assert report.failures.classes[0].decisions == ids


def test_a_tie_is_named():
    report = api.failures(decisions("b", "a"))
    assert (report.failures.next_fix, report.failures.tied_with) == ("a", ["b"])
    assert report.findings["failures"].notes == ["Just as common: b."]


def test_with_no_failure_there_is_no_next_fix(desk):
    result = desk.run("failures", decisions("", "no_failure_recorded"), "--classes", "a")
    assert result.json["failures"]["next_fix"] is None
    assert result.json["finding"] == "No failure is recorded in 2 decisions."


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("decision_id,failure_class\n1,a\n2,a\n1,b\n", ["row 4", "row 2"]),
        ("decision_id,failure_class\n1,a\n,b\n", ["row 3", "decision_id"]),
        ("decision_id,kind\n1,a\n", ["failure_class", "--column"]),
        ("decision_id,failure_class\n", ["no rows"]),
    ],
)
def test_bad_tables_exit_2(desk, text, said):
    (desk.folder / "decisions.csv").write_text(text)
    result = desk.run("failures", "decisions.csv")
    assert result.code == 2
    assert [words for words in said if words not in result.stderr] == []


def test_the_page_folds_only_a_long_list(desk):
    desk.run("failures", decisions(*["long"] * 40, "short"))
    page = LexborHTMLParser((desk.folder / "report" / "index.html").read_text("utf-8"))
    long, short, _ = page.css("tbody.classes tr")
    assert "and 34 more" in long.css_first("summary").text()
    assert (short.css("details"), short.css_first(".ids").text().strip()) == ([], "41")


def test_rulings_with_a_class_feed_the_section_once_however_many_judges():
    judgments = judged("PRP", judge="a") + judged("PRR", judge="b")
    assert calibrate(judgments, rulings("PRR")).failures is None
    labels = rulings("PRR")
    labels[2]["failure_class"] = "too_lenient"
    report = calibrate(judgments, labels)
    assert [each.decisions for each in report.failures.classes] == [["c2"], ["c0", "c1"]]
    assert report.findings["failures"].headline.endswith("named in 1 of 3 labels.")


def test_each_annotators_ruling_is_its_own_decision():
    labels = rulings("R", failure_class="a") + rulings("R", failure_class="a", annotator="x")
    assert calibrate(judged("P"), labels).failures.classes[0].decisions == ["c0 (owner)", "c0 (x)"]


def test_the_usual_ways_to_write_nothing_are_no_class():
    blanks = ["-", "N/A", "None", "No failure recorded", "null"]
    labels = [row | {"failure_class": "-"} for row in rulings("PR")]
    classes = api.failures(decisions(*blanks, "real")).failures.classes
    assert [(each.name, each.count) for each in classes] == [
        ("real", 1),
        ("no_failure_recorded", 5),
    ]
    assert calibrate(judged("PP"), labels).failures is None


def test_classes_spelled_nearly_alike_stay_apart_with_a_warning():
    report = api.failures(decisions("Stale data", "stale  data", "other"))
    assert len(report.failures.classes) == 4
    assert [notice.code for notice in report.warnings] == ["similar_names"]
