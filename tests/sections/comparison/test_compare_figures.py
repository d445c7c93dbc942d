import json
import random
from statistics import pstdev

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sections.comparison.comparison_support import (
    figures,
    is_green,
    rows_of,
    rulings_of,
    run,
    scored,
    summary,
)
from support import cli

import evalarc_report as api
from evalarc_report.stats import paired


def own(report):
    (judge,) = api.to_dict(report)["comparison"]["judges"].values()
    return judge["by_evaluator"]["default"]


def cases(folder):
    saved = json.loads((folder / "report" / "comparison.json").read_text("utf-8"))
    return {case["case_id"]: case for case in saved["cases"]}


def test_a_fall_is_said_first_with_both_rates(tmp_path):
    result = run(tmp_path, "P" * 30 + "R" * 10, "R" * 10 + "P" * 22 + "R" * 8)
    found = figures(result)
    assert result.code == 0
    assert result.json["finding"] == (
        "The new version is worse: the judge (j) passed 75% of 40 cases before, and 55% after."
    )
    assert (found["n"], found["broken"], found["fixed"], found["unchanged"]) == (40, 10, 2, 28)
    assert found["difference"] == found["worst_case"] == pytest.approx(-0.2)
    assert found["interval"] == pytest.approx([-0.35531, -0.02564], abs=1e-5)
    assert (found["verdict"], found["judge_noise"], found["corrected"]) == ("worse", None, None)
    assert "the judge's word only" in summary(tmp_path)


def test_a_rise_is_green_and_no_clear_change_is_not(tmp_path):
    assert "is better" in run(tmp_path, "R" * 20 + "P" * 20, "P" * 40).json["finding"]
    assert is_green(tmp_path)
    run(tmp_path, "R" + "P" * 39, "P" * 40)
    assert not is_green(tmp_path)


def test_each_case_has_one_state(tmp_path):
    before = ["PP", "RR", "PR", "PP", "PP", "PP", "--", "RR"]
    after = ["RR", "PP", "PR", "PR", "ee", "--", "RR", "Re"]
    found = figures(run(tmp_path, before, after))
    states = {name: case["state"] for name, case in cases(tmp_path).items()}
    assert [states[f"q{n}"] for n in range(8)] == [
        "broken", "fixed", "unsteady", "unsteady", "incomplete", "removed", "added", "unchanged",
    ]  # fmt: skip
    assert (found["n"], found["difference"]) == (5, -0.1)
    assert found["worst_case"] == pytest.approx(-2.5 / 7)


def test_the_judges_noise_is_that_of_rerunning_it():
    chances = [0.05, 0.3, 0.5, 0.9] * 10
    source = random.Random(1)

    def side():
        return ["".join("P" if source.random() < p else "R" for _ in range(3)) for p in chances]

    samples = [own(api.compare(rows_of(side(), "a"), rows_of(side(), "b"))) for _ in range(25)]
    truth = (2 * sum(p * (1 - p) / 3 for p in chances)) ** 0.5 / 40
    assert sum(each["judge_noise"] for each in samples) / 25 == pytest.approx(truth, rel=0.05)
    assert pstdev(each["difference"] for each in samples) == pytest.approx(truth, rel=0.4)


def test_agent_reruns_count_in_the_rate_and_are_no_judge_noise(tmp_path):
    sides = [
        [row | {"output": f"{row['output']} {row['run_id']}"} for row in rows_of(votes, name)]
        for votes, name in ((["PPR"] * 10, "a"), (["PRR"] * 10, "b"))
    ]
    found = figures(run(tmp_path, *sides))
    assert found["difference"] == pytest.approx(-1 / 3)
    assert found["judge_noise"] is None


def test_replayed_runs_give_no_figure_for_the_noise(tmp_path):
    after = rows_of(["PP"] * 30, "b", cached="true")
    result = run(tmp_path, ["PP"] * 30, after)
    assert figures(result)["judge_noise"] is None
    assert "cached" in result.warnings


def test_trace_ids_may_differ_between_sides_and_between_runs(tmp_path):
    def traced(votes, name):
        rows = rows_of(votes, name)
        return [row | {"trace_id": f"{name}-{number}"} for number, row in enumerate(rows)]

    plain = figures(run(tmp_path, ["PPR", "PPP"] * 5, ["RRP", "RRR"] * 5))
    result = run(tmp_path, traced(["PPR", "PPP"] * 5, "a"), traced(["RRP", "RRR"] * 5, "b"))
    assert figures(result) == plain
    assert result.json["doubts"] == []


def test_a_case_with_many_spans_counts_once(tmp_path):
    def spans(votes, name):
        return [
            {"case_id": f"q{case}", "span_id": f"{name}{case}-{n}", "passed": vote == "P"}
            for case, own_votes in enumerate(votes)
            for n, vote in enumerate(own_votes)
        ]

    found = figures(run(tmp_path, spans(["PPPP", "P"], "a"), spans(["PR", "P"], "b")))
    assert (found["n"], found["before_rate"], found["after_rate"]) == (2, 1, 0.75)


def test_a_verdict_that_changed_on_the_same_output_is_the_judges_doing(tmp_path):
    after = rows_of("RP", "old") + rows_of("--R", "new")
    assert figures(run(tmp_path, "PPP", after))["judges_doing"] == 1
    assert [case["same_output"] for case in cases(tmp_path).values()] == [True, True, False]
    assert "the judge changed its mind" in (tmp_path / "report" / "index.html").read_text("utf-8")


def test_a_numeric_judge_has_the_change_in_its_mean_score(tmp_path):
    result = run(tmp_path, scored([5, 4] * 20, "a"), scored([4, 4] * 20, "b"), "--pass-at-least", 4)
    score = figures(result)["mean_score"]
    assert figures(result)["difference"] == 0
    assert (score["before"], score["after"], score["difference"]) == (4.5, 4, -0.5)
    assert score["interval"][0] < -0.5 < score["interval"][1] < 0
    assert "Mean score 4.50 to 4.00" in summary(tmp_path)


@pytest.mark.parametrize(("n", "churn"), [(40, 0.1), (200, 0.0), (200, 0.3)])
def test_the_change_that_could_have_been_shown_mostly_is(n, churn):
    each_way = round(n * churn / 2)
    size = paired.detectable(paired.paired([1, -1] * each_way + [0] * (n - 2 * each_way)))
    fixed = max(0, (churn - size) / 2)
    source, weights = random.Random(1), (size + fixed, fixed, 1 - size - 2 * fixed)
    samples = (paired.paired(source.choices((-1, 1, 0), weights, k=n)) for _ in range(400))
    assert 0.7 < sum(found.interval[1] < 0 for found in samples) / 400 < 0.97


def test_no_clear_change_says_what_it_would_take(tmp_path):
    found = figures(run(tmp_path, "PR" * 20, "RP" * 2 + "PR" * 18))["detectable"]
    assert (found["smaller_change"], found["cases_for_smaller"]) == (0.1, 110)
    assert "With 40 cases, a change of under 17 points can go unseen" in summary(tmp_path)


VOTES = st.text("PPRRe", min_size=2, max_size=2)


@settings(max_examples=25)
@given(st.lists(st.tuples(VOTES, VOTES, *[st.sampled_from("PR")] * 2), min_size=30, max_size=45))
def test_exchanging_the_sides_negates_the_difference_and_mirrors_the_interval(drawn):
    old, new, ruled_old, ruled_new = zip(("PP", "RP", "R", "P"), *drawn, strict=True)
    first, second = rows_of(old, "a"), rows_of(new, "b")
    forth = own(api.compare(first, second, labels=rulings_of(ruled_old, ruled_new)))
    back = own(api.compare(second, first, labels=rulings_of(ruled_new, ruled_old)))
    opposite = {"better": "worse", "worse": "better", "no_clear_change": "no_clear_change"}
    assert (forth["corrected"] is None) == (back["corrected"] is None)
    for one, other in [(forth, back)] + [(forth[k], back[k]) for k in ("corrected",) if forth[k]]:
        assert one["difference"] == pytest.approx(-other["difference"])
        assert one["interval"] == pytest.approx([-end for end in reversed(other["interval"])])
        assert one["verdict"] == opposite[other["verdict"]]
    assert (forth["fixed"], forth["before_rate"]) == (back["broken"], back["after_rate"])
    assert forth["judge_noise"] == pytest.approx(back["judge_noise"])


def with_language(rows):
    return [row | {"language": ("de", "en", "fr")[int(row["case_id"][1:]) % 3]} for row in rows]


@pytest.mark.parametrize("old_has_it", [True, False])
def test_by_shows_where_it_changed(tmp_path, old_has_it):
    before = rows_of("P" * 60, "a")
    before = with_language(before) if old_has_it else before
    result = run(tmp_path, before, with_language(rows_of("RPP" * 20, "b")), "--by", "language")
    (standout,) = result.json["comparison"]["standouts"]
    assert (standout["value"], standout["n"], standout["difference"]) == ("de", 20, -1)
    assert "language is de" in summary(tmp_path)


def test_chance_seldom_makes_one_of_many_slices_stand_out():
    source, alarms = random.Random(1), 0
    for _ in range(30):
        sides = [
            [row | {"team": f"t{n % 20}"} for n, row in enumerate(rows_of(votes, name))]
            for name in "ab"
            for votes in [source.choices("PR", k=300)]
        ]
        alarms += bool(api.to_dict(api.compare(*sides, by="team"))["comparison"]["standouts"])
    assert alarms <= 4


def test_summeval_comes_out(corpus, tmp_path):
    data = corpus / "public-data" / "summeval"
    expected = json.loads((data / "expected.json").read_text("utf-8"))["compare M2.csv M20.csv"]
    flags = "--pass-at-least", 4, "--labels", data / "labels-both-sides.csv"
    result = cli("compare", data / "M2.csv", data / "M20.csv", *flags, "-o", tmp_path / "report")
    for evaluator, stated in expected.items():
        found = figures(result, evaluator)
        for wanted, got in ((stated, found), (stated["corrected"], found["corrected"])):
            for key in wanted.keys() - {"corrected", "experts_on_all_cases"}:
                assert got[key] == pytest.approx(wanted[key], abs=1e-6), (evaluator, key)
    assert result.json["doubts"] == []
    opening = summary(tmp_path)[:900]
    assert "On coherence, the judge (gpt-4o) sees a fall of 33 points" in opening
    assert "On fluency, the judge (gpt-4o) sees no clear change" in opening
