"""What the first screen says when labels contradict the judge, and of a trend."""

import pytest
from sections.agents.agents_support import agents, labels, ranking, verdicts

import evalarc_report as api


def flattered(**more):
    """The judge passes 90% of windy's longer answers, of which 30% are good."""
    rows = agents(windy=90, ada=70, bob=40)
    for row in rows:
        row["output"] = f"{row['agent']} answer {row['case_id']:>3}"
    truth = {"windy": 30, "ada": 70, "bob": 40}
    ruled = [r for name, good in truth.items() for r in labels(good, every=4, agent=name, queue="")]
    return api.audit(rows, labels=ruled, **more)


def first_screen(report, folder):
    summary = (api.write_report(report, folder).parent / "summary.md").read_text()
    return summary.split("<details>")[0]


def test_an_agent_that_the_labels_contradict_is_not_crowned(tmp_path):
    report = flattered()
    screen = first_screen(report, tmp_path)
    for text in screen, report.findings["agents"].headline:
        assert "too lenient on windy: it gives a pass rate of 90%" in text
        assert "Do not rely on the judge's ranking of the 3 agents" in text
        assert "windy is clearly" not in text and "By your labels" not in text
    assert "`--labels-sampled random`" in screen


def test_a_corrected_ranking_names_the_best_and_the_lean(tmp_path):
    text = first_screen(flattered(labels_sampled="random"), tmp_path)
    assert "ada is clearly the best" in text or "ada leads" in text
    assert "too lenient on windy" in text
    assert "--labels-sampled" not in text


def test_labels_on_every_pair_name_the_agent_that_they_put_first():
    pairs = [
        {"case_id": f"{a}{b}{n}", "agent_a": a, "agent_b": b}
        for a, b in ("xy", "yz", "xz")
        for n in range(40)
    ]
    rows = [pair | {"winner": "A" if n % 10 else "B"} for n, pair in enumerate(pairs)]
    ruled = [pair | {"label": "B" if n % 10 else "A"} for n, pair in enumerate(pairs)]
    headline = api.audit(rows, labels=ruled).findings["agents"].headline
    assert "no agent has a higher win rate than z" in headline


def test_the_agent_is_blamed_before_the_length_of_its_answers():
    report = flattered(ship_at=0.3)
    first, second = report.result("slices").standouts
    assert (first.slice.value, second.slice.value) == ("windy", "long")
    headline = report.findings["overview"].headline
    assert headline.endswith("but it is too lenient on windy.")


def test_a_trend_gives_the_whole_fall_and_ranks_nothing(tmp_path):
    weeks = [verdicts(passes, 200, f"w{passes}-") for passes in (160, 145, 130)]
    report = api.compare(*weeks, names=["w1", "w2", "w3"], unpaired=True)
    assert report.findings["agents"].headline == (
        "From w2 to w3 the judge's pass rate shows no clear change. "
        "Overall, from w1 to w3 the judge's pass rate fell by 15 points."
    )
    assert ranking(report)["overall"]["difference"] == pytest.approx(-0.15)
    summary = (api.write_report(report, tmp_path).parent / "summary.md").read_text()
    assert "3 sides" in summary and "cases of each side" in summary
    assert "rank" not in summary.lower() and "agents" not in summary


def test_a_corrected_ranking_says_whose_rank_is_which_and_what_corrected_means():
    finding = flattered(labels_sampled="random").findings["agents"]
    assert finding.notes[0] == "windy ranks 3 by your labels, and 1 by the judge alone."
    assert finding.notes[1].startswith("Go by the corrected figures: they use your labels")


def test_close_agents_are_not_each_called_the_best_and_other_leans_say_which_way():
    rows, ruled = [], []
    for evaluator in "tone", "facts":
        rows += [row | {"evaluator": evaluator} for row in agents(ada=40, bob=41, cy=90)]
        for name, good in {"ada": 80, "bob": 81, "cy": 20}.items():
            ruled += [row | {"evaluator": evaluator} for row in labels(good, agent=name)]
    finding = api.audit(rows, labels=ruled).findings["agents"]
    assert finding.headline.startswith(
        "No agent is clearly the best: any of bob and ada could be first on both evaluators."
    )
    assert finding.notes[0].endswith("The judge is also too harsh on 2 other agents.")
    assert (
        "On tone, the judge is too harsh on 2 agents and too lenient on 1 agent." in finding.notes
    )
    assert finding.notes[-1] == "To tell the leading agents apart, judge and label more cases."
