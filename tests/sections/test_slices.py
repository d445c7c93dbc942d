"""Slices: their counts, the tests that make one stand out, and fields that cannot slice."""

import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import hypergeom
from support import cli, write_csv

import evalarc_report as api
from evalarc_report.stats.exact_tests import holm_survivors, log_fisher_excess


def cases(count, passed, ruling, **fields):
    return [{"passed": passed, "ruling": ruling, **fields}] * count


def tables(*groups):
    """The judgments and rulings of groups of cases. `passed` has a letter a run."""
    judgments, rulings = [], []
    for number, case in enumerate(each for group in groups for each in group):
        fields = {key: value for key, value in case.items() if key != "ruling"}
        for run, vote in enumerate(case["passed"], 1):
            judgments.append({**fields, "case_id": number, "run_id": run, "passed": vote == "P"})
        if case["ruling"]:
            rulings.append({"case_id": number, "label": case["ruling"]})
    return judgments, rulings


def audited(*groups, **options):
    judgments, rulings = tables(*groups)
    return api.audit(judgments, labels=rulings or None, **options)


def sizes(report, field):
    found = report.result("slices").slices
    return {each.value: each.counts.targets for each in found if each.field == field}


def codes(report):
    return [warning.code for warning in report.warnings]


GERMAN = (
    cases(9, "P", "reject", language="de"),
    cases(2, "R", "reject", language="de"),
    cases(2, "P", "reject", language="en"),
    cases(28, "R", "reject", language="en"),
    cases(20, "P", "pass", language="en"),
)


@given(st.integers(1, 60), st.integers(1, 300), st.data())
def test_fisher_agrees_with_scipy(n, rest_n, data):
    count, rest = data.draw(st.integers(0, n)), data.draw(st.integers(0, rest_n))
    expected = hypergeom.sf(count - 1, n + rest_n, count + rest, n)
    assert math.exp(log_fisher_excess(count, n, rest, rest_n)) == pytest.approx(expected, rel=1e-8)


def test_fisher_ranks_results_too_small_for_a_float():
    assert (
        log_fisher_excess(9000, 10000, 10, 90000) < log_fisher_excess(8000, 10000, 10, 90000) < -800
    )


def test_holm_steps_down_and_stops_at_the_first_that_fails():
    assert holm_survivors([math.log(p) for p in (0.04, 0.01, 0.02)]) == [1, 2, 0]
    assert holm_survivors([math.log(p) for p in (0.04, 0.01, 0.03)]) == [1]


def test_a_weak_slice_stands_out_in_a_sentence():
    report = audited(*GERMAN, by=["language"])
    assert api.to_dict(report)["slices"]["standouts"] == [
        {
            "judge": "judge", "evaluator": "default", "field": "language", "value": "de",
            "measure": "false_pass", "count": 9, "n": 11, "rest_count": 2, "rest_n": 30,
        }
    ]  # fmt: skip
    assert report.findings["slices"].headline == (
        "Where language is de, the judge lets through 9 of 11 bad answers. Elsewhere it is 2 of 30."
    )


def test_false_rejects_and_flips_stand_out_strongest_first():
    groups = cases(8, "RR", "pass", kind="a"), cases(20, "PR", "pass", kind="b")
    report = audited(*groups, cases(40, "PP", "pass", kind="c"), by=["kind"])
    found = [(s["value"], s["measure"]) for s in api.to_dict(report)["slices"]["standouts"]]
    assert found == [("b", "flip"), ("a", "false_reject")]


def test_a_difference_that_chance_explains_or_a_tiny_slice_does_not_stand_out():
    groups = cases(4, "P", "reject", kind="tiny"), cases(3, "P", "reject", kind="a")
    groups += cases(17, "R", "reject", kind="a"), cases(40, "R", "reject", kind="b")
    report = audited(*groups, by=["kind"])
    assert (
        report.findings["slices"].headline
        == "Split by kind, no group of cases is clearly worse for the judge."
    )


@pytest.mark.parametrize("omit_text", [False, True])
def test_length_needs_no_option(omit_text):
    groups = [cases(1, "P" if n >= 20 else "R", "reject", output="x" * (n + 1)) for n in range(30)]
    report = audited(*groups, omit_text=omit_text)
    assert sizes(report, "length") == {"short": 10, "medium": 10, "long": 10}
    assert report.findings["slices"].headline.startswith(
        "On long answers (21 to 30 characters), the judge lets through 10 of 10 bad answers"
    )


def test_there_is_no_section_with_nothing_to_slice():
    assert "slices" not in audited(*GERMAN, omit_text=True).sections
    assert "slices" not in audited(cases(3, "PR", None, output="x")).sections


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([n / 7 for n in range(15)], {"low": 5, "middle": 5, "high": 5}),
        ([10, 2, 2, "2.0", 10], {"2": 3, "10": 2}),
        ([*(n / 7 for n in range(15)), "N/A"], {"low": 5, "middle": 5, "high": 5}),
        (["3.1", "3.10", "3.10"], {"3.1": 1, "3.10": 2}),
        (["de", "DE", "de", None, "en"], {"de": 3, "en": 1}),
    ],
)
def test_values_are_grouped_as_a_person_would(values, expected):
    report = audited(*(cases(1, "PR", None, field=value) for value in values), by=["field"])
    assert list(sizes(report, "field").items()) == list(expected.items())


def test_a_field_with_a_value_for_every_case_says_so():
    report = audited(*(cases(1, "PR", None, note=f"n{n}") for n in range(9)), by=["note"])
    assert "slice_field_unique" in codes(report)
    assert "slices" not in report.sections


def test_a_field_named_twice_is_tested_once():
    assert api.to_dict(audited(*GERMAN, by=["language", "Language"]))["slices"]["tests"] == 2


def test_each_field_that_was_asked_for_gets_an_answer():
    judgments, rulings = tables(*GERMAN)
    judgments = [{**row, "side_of_town": row["case_id"] % 2, "shop": "one"} for row in judgments]
    weak = api.audit(judgments, labels=rulings, by=["language", "side_of_town"])
    assert (
        "Split by side_of_town, no group of cases is clearly worse."
        in weak.findings["slices"].notes
    )
    found = api.audit(judgments, labels=rulings, by=["shop", "side_of_town"]).findings["slices"]
    assert found.headline.startswith("Split by side_of_town, no group of cases is clearly")
    assert (found.tone, found.notes[0][:38]) == ("warn", "Split by shop, no group of cases could")


@pytest.mark.parametrize("field", ["input", "output", "reference", "explanation"])
def test_omit_text_hides_a_short_text_that_is_sliced_by(tmp_path, field):
    groups = [cases(6, "PR", None, kind=f"k{n}", **{field: f"PRIVATE {n}"}) for n in range(2)]
    report = audited(*groups, by=[field, "kind"], omit_text=True)
    assert (list(sizes(report, field).values()), list(sizes(report, "kind"))) == (
        [6, 6],
        ["k0", "k1"],
    )
    out = api.write_report(report, tmp_path / "out").parent
    assert not any("PRIVATE" in path.read_text() for path in out.iterdir() if path.is_file())


def test_no_standout_is_not_good_news_on_replayed_runs():
    reason = "Reply {} quotes the refund policy and gives the right deadline."
    groups = [
        cases(1, votes, None, kind=votes, explanation=reason.format(number))
        for number, votes in enumerate(["PP", "RR"] * 10)
    ]
    assert audited(*groups, by=["kind"]).findings["slices"].tone == "warn"


def test_the_folder_has_every_slice_and_no_field_that_was_not_asked_for(tmp_path):
    judgments, rulings = tables(*GERMAN)
    judgments = [{**row, "team": f"UNASKED-{row['case_id'] % 2}"} for row in judgments]
    files = write_csv(tmp_path / "j.csv", judgments), write_csv(tmp_path / "r.csv", rulings)
    options = "--by", "language", "--omit-text", "-o", "out", "--junit", "j.xml"
    assert cli("audit", files[0], "--labels", files[1], *options, cwd=tmp_path).code == 0
    out = tmp_path / "out"
    german = json.loads((out / "slices.json").read_text())["slices"][0]
    assert (german["value"], german["targets"], german["passed_judgments"]) == ("de", 11, 9)
    assert "--by team" in (out / "index.html").read_text()
    assert not any("UNASKED" in path.read_text() for path in out.iterdir() if path.is_file())
    assert "lets through 9 of 11 bad answers" in (tmp_path / "j.xml").read_text()
    assert api.verify(out).verified


def test_the_demo_shows_what_was_planted(tmp_path):
    found = cli("demo", cwd=tmp_path).json
    standout = found["slices"]["standouts"][0]
    assert (standout["judge"], standout["value"]) == ("support-judge@v1", "phone")
    probes = {j: own["by_evaluator"]["helpfulness"] for j, own in found["probes"]["judges"].items()}
    assert probes["support-judge@v1"]["pad"]["finding"] == "biased"
    assert probes["small-judge"]["control-empty"]["finding"] == "blind"


def test_the_pairs_demo_leans_to_the_first_output(tmp_path):
    found = cli("demo", "pairs", cwd=tmp_path).json
    swap = found["probes"]["judges"]["pair-judge"]["by_evaluator"]["better-reply"]["swap"]
    assert (swap["finding"], swap["shift"] > 0) == ("biased", True)


def test_mt_bench_by_category(corpus):
    folder = corpus / "public-data" / "mt-bench-pairs"
    expected = json.loads((folder / "expected.json").read_text())["judgments.csv"]
    labels = folder / "labels-majority.csv"
    report = api.audit(folder / "judgments.csv", labels=labels, scale="pairwise", by=["category"])
    slices = report.result("slices")
    found = {each.value: list(each.counts.of("disagreement")) for each in slices.slices}
    assert found == expected["disagreements by category, with labels-majority.csv"]
    assert slices.standouts == []
