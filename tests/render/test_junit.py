from xml.etree import ElementTree

import evalarc_report as api
from evalarc_report.render.junit import junit_xml


def parsed(report):
    return ElementTree.fromstring(b"".join(junit_xml(report)))


def results(root):
    return {
        case.get("name"): [child.tag for child in case if child.tag != "system-out"]
        for case in root.iter("testcase")
    }


def test_a_flip_is_a_failure_and_a_missing_judgment_an_error(rows):
    votes = {"steady": "PPP", "rejected": "RRR", "flip": "PRP", "gap": "PPe", "both": "PRe"}
    root = parsed(api.trace_stability(rows(votes)))
    assert results(root) == {
        "steady [judge]": [],
        "rejected [judge]": [],
        "flip [judge]": ["failure"],
        "gap [judge]": ["error"],
        "both [judge]": ["failure"],
        "both [judge] (incomplete)": ["error"],
    }
    for element in root, root.find("testsuite"):
        assert [element.get(key) for key in ("tests", "failures", "errors")] == ["6", "2", "2"]
    assert "run-3: error, rate limit" in root.find(".//error").text


def test_each_requested_gate_is_a_test_case(rows):
    options = api.Options(require_consistent_gates=True, max_flip_chance=0.1, max_missing=0.5)
    root = parsed(api.trace_stability(rows({"flip": "PR", "gap": "Pe"}), options))
    assert results(root.find("testsuite")) == {
        "--require-consistent-gates": ["error"],
        "--max-flip-chance 0.1": ["failure"],
        "--max-missing 0.5": [],
    }


def test_a_judge_that_ran_once_is_skipped_not_passed(rows):
    table = rows({"a": "PP"}, judge="twice") + rows({"a": "P"}, judge="once")
    assert results(parsed(api.trace_stability(table)))["a [once]"] == ["skipped"]


def test_control_characters_and_markup_do_not_break_it(rows):
    text = "a\x01\x1b[31m\uffff]]><b>&\"'\nz"
    table = rows({text: "PR"}, evaluator=text, judge=text, explanation=text)
    case = parsed(api.trace_stability(table, api.Options(title=text))).find(".//testcase")
    assert case.get("name").startswith(r"""a\x01\x1b[31m\uffff]]><b>&"'\nz""")
    assert [child.tag for child in case] == ["failure"]


def test_long_names_are_cut_and_stay_distinct(rows):
    names = results(parsed(api.trace_stability(rows({"x" * 999 + end: "PR" for end in "ab"}))))
    assert [len(name) for name in names] == [250, 250]


def test_omit_text_leaves_out_explanations_and_errors(rows):
    table = rows({"a": "PRe"}, explanation="private")
    assert b"private" in b"".join(junit_xml(api.trace_stability(table)))
    xml = b"".join(junit_xml(api.trace_stability(table, api.Options(omit_text=True))))
    assert b"private" not in xml
    assert b"rate limit" not in xml


def test_the_other_sections_have_suites(support_data):
    report = api.calibrate(sorted(support_data.glob("judge-*.csv")), support_data / "rulings.csv")
    suites = {suite.get("name").split(": ")[-1]: suite for suite in parsed(report)}
    assert results(suites["calibration"]) == {
        "small-judge": ["failure"],
        "support-judge@v1": ["failure"],
        "support-judge@v2": [],
    }
    assert suites["panel"].get("errors") == str(report.panel.counts.undecided)
    assert suites["failures"].get("tests") == "1"
    assert suites["stability"].get("name").startswith("SYNTHETIC")
