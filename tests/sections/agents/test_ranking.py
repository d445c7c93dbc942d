"""The Agents section of a report on several agents' answers."""

import json
import statistics
from random import Random
from xml.etree import ElementTree

import pytest
from sections.agents.agents_support import agents, labels, ranking, standings, verdicts, words
from support import cli, write_csv

import evalarc_report as api
from evalarc_report.stats import paired
from evalarc_report.stats import ranking as stats


def test_one_agent_has_no_ranking():
    assert api.audit(verdicts(50, agent="only")).agents is None


def test_the_best_comes_first_with_the_ranks_that_each_could_have():
    report = api.audit(agents(low=20, high=90, close=52, middle=50))
    found = standings(report)
    assert list(found) == ["high", "close", "middle", "low"]
    assert [each["rank_range"] for each in found.values()] == [[1, 1], [2, 3], [2, 3], [4, 4]]
    error = statistics.stdev([1] * 90 + [0] * 10) / 10
    assert (found["high"]["mean"], found["high"]["standard_error"]) == pytest.approx((0.9, error))
    assert (found["high"]["corrected"], found["high"]["judge_leans"]) == (None, None)
    assert "high is clearly the best of 4 agents" in words(report)
    assert report.findings["agents"].tone == "warn"


def test_equal_agents_share_a_rank_and_cannot_be_told_apart():
    report = api.audit(agents(a=50, b=50))
    assert [each["rank"] for each in standings(report).values()] == [1, 1]
    assert "cannot be told apart" in words(report)


def test_agents_that_tie_for_first_place_are_all_named():
    text = words(api.audit(agents(a=90, b=90, low=20)))
    assert "a and b share first place among 3 agents with a pass rate of 90%." in text
    text = words(api.audit(agents(a=90, b=90, close=89, low=20)))
    assert "but they are not clearly ahead of close." in text


def test_the_test_of_a_pair_is_the_paired_interval():
    random = Random(1)
    cases = [{str(n): float(random.random() < rate) for n in range(60)} for rate in (0.8, 0.5)]
    means = [stats.mean_of(list(own.values()), (0, 1)) for own in cases]
    (z,) = stats.paired_leads(cases, means, 1).values()
    low, _ = paired.paired([cases[0][case] - cases[1][case] for case in cases[0]], z).interval
    assert low == pytest.approx(0, abs=1e-12)


def test_a_missing_verdict_is_no_reject():
    rows = agents(a=100, b=60)
    rows[:40] = [row | {"passed": None} for row in rows[:40]]
    report = api.audit(rows)
    found = standings(report)["a"]
    assert (found["n"], found["mean"], found["unassessed"]) == (60, 1, 40)
    assert "left out for a (40 of 100)" in words(report)


def test_an_agent_with_no_verdict_has_no_rank():
    rows = agents(a=90, b=50) + [row | {"passed": None} for row in verdicts(0, agent="c")]
    found = standings(api.audit(rows))
    assert (found["c"]["rank"], found["c"]["mean"], found["b"]["rank_range"]) == (
        None,
        None,
        [2, 2],
    )


def test_agents_on_different_cases_are_compared_as_independent_samples():
    report = api.audit(verdicts(90, agent="a") + verdicts(50, prefix="d", agent="b"))
    assert standings(report)["a"]["rank_range"] == [1, 1]
    assert "answered different cases" in words(report)


def test_repeats_of_a_case_are_no_new_evidence():
    def rows(copies):
        return [
            {"case_id": f"c{n}-{copy}", "agent": agent, "passed": n < passes}
            | {"input": f"question {n}", "output": f"{agent} on {n}"}
            for agent, passes in (("a", 7), ("b", 5))
            for n in range(10)
            for copy in range(copies)
        ]

    once, often = (standings(api.audit(rows(copies)))["a"] for copies in (1, 20))
    assert often["n"] == 200
    assert often["interval"] == pytest.approx(once["interval"])
    assert often["rank_range"] == [1, 2]


def wronged():
    """The judge rejects most of the good answers of `terse`."""
    rulings = labels(90, agent="terse") + labels(50, agent="wordy")
    return agents(terse=30, wordy=50), rulings


def test_rulings_show_that_the_judge_wrongs_an_agent():
    rows, rulings = wronged()
    report = api.audit(rows, labels=rulings)
    terse, wordy = standings(report).values()
    assert (terse["rank"], terse["corrected"]["rank_range"]) == (2, [1, 1])
    assert terse["corrected"]["mean"] == pytest.approx(0.9)
    assert (terse["judge_leans"], wordy["judge_leans"]) == ("harsh", "not_shown")
    assert "too harsh on terse" in words(report)


def test_the_corrected_rate_is_that_of_calibration():
    rows, rulings = wronged()
    ours = standings(api.audit(rows, labels=rulings))["terse"]["corrected"]
    alone = api.calibrate(verdicts(30), labels(90)).calibration.judges["judge"].corrected_pass_rate
    assert [ours["mean"], *ours["interval"]] == pytest.approx([alone.pass_rate, *alone.interval])


def test_rulings_on_one_agent_never_correct_another():
    report = api.audit(agents(terse=30, wordy=50), labels=labels(90, agent="terse"))
    found = standings(report)
    assert (found["wordy"]["corrected"], found["wordy"]["judge_leans"]) == (None, None)
    assert found["terse"]["corrected"]["rank"] is None
    assert "too few for wordy" in words(report)


@pytest.mark.parametrize(("ruled", "corrected"), [(19, False), (20, True)])
def test_a_correction_takes_twenty_cases(ruled, corrected):
    rulings = labels(90, every=5, agent="a")[:ruled]
    found = standings(api.audit(agents(a=30, b=50), labels=rulings))
    assert bool(found["a"]["corrected"]) == corrected


def test_rulings_that_are_not_known_to_be_random_correct_nothing():
    rows, rulings = wronged()
    report = api.audit(rows, labels=[each | {"queue": None} for each in rulings])
    assert standings(report)["terse"]["corrected"] is None
    assert "--labels-sampled random" in words(report)


def test_a_sample_of_the_judges_rejects_shows_no_lean():
    rulings = [{"case_id": f"c{n}", "agent": "a", "label": n % 3 == 0} for n in range(160, 200)]
    found = standings(api.audit(agents(200, a=160, b=100), labels=rulings))
    assert found["a"]["judge_leans"] == "not_shown"


def test_a_ranking_on_rulings_that_were_not_blind_is_not_green():
    rows = agents(a=90, b=30)
    labels = [{"case_id": r["case_id"], "agent": r["agent"], "label": r["passed"]} for r in rows]
    sheet = [row | {"judge_verdict": row["label"]} for row in labels]
    blind, seen = (
        api.audit(rows, labels=each, labels_sampled="random").findings["agents"]
        for each in (labels, sheet)
    )
    assert (blind.tone, seen.tone) == ("good", "warn")
    assert any("they were not blind" in note for note in seen.notes)


def test_rulings_that_copy_the_judge_correct_nothing(tmp_path):
    rows = [row | {"explanation": f"reason {n}"} for n, row in enumerate(agents(a=90, b=30))]
    path = write_csv(tmp_path / "judged.csv", rows)
    copy = [
        {("label" if key == "passed" else key): value for key, value in row.items()} for row in rows
    ]
    report = api.audit(path, labels=write_csv(tmp_path / "r.csv", copy), labels_sampled="random")
    assert "leaked" in [doubt.code for doubt in report.doubts]
    assert standings(report)["a"]["corrected"] is None


def test_scores_with_no_pass_rule_are_ranked_and_corrected_by_ratings():
    rows = [
        {"case_id": f"c{n}", "agent": agent, "score": low + n % 3}
        for agent, low in (("a", 1), ("b", 2))
        for n in range(60)
    ]
    ratings = [
        {"case_id": row["case_id"], "agent": row["agent"], "label": row["score"] + extra}
        for extra, own in ((2, rows[:30]), (0, rows[60:90]))
        for row in own
    ]
    assert [(a, each["mean"]) for a, each in standings(api.audit(rows)).items()] == [
        ("b", 3),
        ("a", 2),
    ]
    found = standings(api.audit(rows, labels=ratings, labels_sampled="random"))
    assert (found["a"]["corrected"]["mean"], found["a"]["judge_leans"]) == (
        pytest.approx(4),
        "harsh",
    )


def battles(first, second, wins, losses, ties=0, prefix=None):
    said = ["A"] * wins + ["B"] * losses + ["tie"] * ties
    prefix = prefix or first + second
    pair = {"agent_a": first, "agent_b": second}
    return [{"case_id": f"{prefix}{n}", **pair, "label": each} for n, each in enumerate(said)]


def test_preferences_against_one_opponent_give_the_share_of_wins():
    rows = battles("x", "base", 70, 20, 10, "c") + battles("base", "y", 80, 20, 0, "c")
    report = api.audit(rows)
    assert {a: each["mean"] for a, each in standings(report).items()} == pytest.approx(
        {"x": 0.75, "base": 0.5, "y": 0.2}
    )
    assert (ranking(report)["measure"], ranking(report)["opponent"]) == ("win_rate", "base")
    assert standings(report)["base"]["rank_range"] == [2, 2]


def test_other_preferences_are_fitted_by_bradley_terry():
    """Strengths of 4, 2 and 1 give exactly these results."""
    rows = battles("a", "b", 200, 100) + battles("b", "c", 200, 100) + battles("c", "a", 60, 240)
    people = [{"case_id": row["case_id"], "label": "tie"} for row in rows]
    found = standings(api.audit(rows, labels=people))
    expected = [(2 / 3 + 4 / 5) / 2, 0.5, (1 / 3 + 1 / 5) / 2]
    assert [each["mean"] for each in found.values()] == pytest.approx(expected)
    assert [each["rank_range"] for each in found.values()] == [[1, 1], [2, 2], [3, 3]]
    assert [each["rulings_mean"] for each in found.values()] == pytest.approx([0.5] * 3)
    assert [each["judge_leans"] for each in found.values()] == ["lenient", "not_shown", "harsh"]


def test_both_orders_of_a_pair_are_one_case():
    once = battles("a", "b", 60, 40, prefix="c")
    turned = [
        row | {"agent_a": "b", "agent_b": "a", "label": "AB"[row["label"] == "A"]} for row in once
    ]
    one, both = (standings(api.audit(rows))["a"] for rows in (once, once + turned))
    assert both["n"] == 100
    assert both["standard_error"] == pytest.approx(one["standard_error"], rel=0.02)


def test_three_wins_do_not_make_an_agent_clearly_the_best():
    found = standings(api.audit(battles("a", "b", 3, 0), scale="pairwise"))["a"]
    assert found["mean"] == pytest.approx(1, abs=1e-4)
    assert (found["rank_range"], found["interval"][0] < 0.5) == ([1, 2], True)


def test_agents_that_never_met_are_not_told_apart():
    report = api.audit(battles("a", "b", 90, 10) + battles("c", "d", 60, 40))
    assert standings(report)["d"]["rank_range"][0] <= 2
    assert "2 groups that never met" in words(report)


def test_the_folder_has_the_json_the_summary_and_the_junit_cases(tmp_path):
    rows, rulings = wronged()
    files = write_csv(tmp_path / "j.csv", rows), "--labels", write_csv(tmp_path / "r.csv", rulings)
    assert cli("audit", *files, "--junit", "out.xml", cwd=tmp_path).code == 0
    saved = json.loads((tmp_path / "report" / "agents.json").read_bytes())
    assert [each["agent"] for each in saved["agents"]] == ["terse", "wordy"]
    assert "Judge too harsh" in (tmp_path / "report" / "summary.md").read_text("utf-8")
    cases = ElementTree.parse(tmp_path / "out.xml").iter("testcase")
    failed = {c.get("name"): c.find("failure") for c in cases if "agents" in c.get("classname")}
    assert {name: each is not None for name, each in failed.items()} == {
        "terse [judge]": True,
        "wordy [judge]": False,
    }
    assert cli("verify", tmp_path / "report").json["verified"]


@pytest.mark.parametrize("now", [["bot"], ["bot", "other"]])
def test_a_baseline_that_names_no_agent_still_serves(tmp_path, now):
    def rows(agent):
        return [
            row | {"run_id": run, "output": f"{agent} on {row['case_id']}", "agent": agent}
            for run in (1, 2)
            for row in verdicts(30, 60)
        ]

    ruled = [each | {"output": f"bot on {each['case_id']}"} for each in labels(28, 60, 1)]
    old = api.audit(rows("bot"), labels=ruled, columns={"agent": ""})
    api.write_report(old, tmp_path / "old")
    judged = [row for agent in now for row in rows(agent)]
    report = api.audit(judged, labels=ruled, baseline=tmp_path / "old")
    assert report.calibration.judges["judge"].baseline.n == 60


@pytest.mark.parametrize("name", ["alpacaeval", "arena-battles"])
def test_the_public_leaderboards(corpus, name):
    folder = corpus / "public-data" / name
    people = folder / "labels.csv"
    found = standings(
        api.audit(folder / "judgments.csv", labels=people if people.exists() else None)
    )
    expected = json.loads((folder / "expected.json").read_bytes())
    assert found.keys() == expected.keys()
    for agent, figures in expected.items():
        for key, value in figures.items():
            assert found[agent][key] == pytest.approx(value, abs=6e-6), (agent, key)


def test_gpt_4o_wrongs_m20_on_summeval(corpus):
    folder = corpus / "public-data" / "summeval"
    experts = folder / "labels-all-agents.csv"
    report = api.audit(folder / "all-agents.csv", labels=experts, pass_at_least=4)
    found = standings(report, "coherence")["M20"]
    assert (found["judge_leans"], found["rank"], found["corrected"]["rank"]) == ("harsh", 14, 5)
    assert "too harsh on M20" in words(report)
