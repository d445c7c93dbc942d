"""Rulings find their agent, and several agents raise no doubt that one would not."""

import pytest
from grid.test_agents import codes, judged, ruled, table, two_agents  # noqa: F401

import evalarc_report as er
from evalarc_report.model.judgment import Reading

# ruff: noqa: F811


def doubts(report):
    return [(doubt.code, doubt.count, doubt.total) for doubt in report.doubts]


def right(agent, cases):
    return [ruled(case, "pass" if case % 2 else "fail", agent=agent) for case in cases]


def answers(agent, cases, runs=("1", "2")):
    return [judged(case, agent, bool(case % 2), run) for case in cases for run in runs]


def test_agents_that_answered_different_cases_raise_no_doubt(table):
    judgments = answers("alpha", range(20)) + answers("beta", range(20, 60))
    path = table(judgments, right(None, range(60)))
    report = er.audit(path, require="ships", max_flip_chance=0)
    assert (report.exit_code, doubts(report)) == (0, [])


def test_equal_verdicts_and_reasons_for_two_agents_are_no_replay(table):
    reason = "The answer to {} quotes the policy, and gives the right deadline."
    files = []
    for agent in "alpha", "beta":
        own = answers(agent, range(30), runs=[None])
        own = [each._replace(explanation=reason.format(each.case_id)) for each in own]
        files.append(table(own, right(agent, range(30)), name=f"{agent}.csv"))
    report = er.audit(files, require="ships")
    assert (report.exit_code, doubts(report)) == (0, [])


def test_rulings_on_an_agent_that_was_never_judged_are_left_out_and_not_absent(table):
    labels = right("alpha", range(30)) + right("gamma", range(90))
    report = er.calibrate(table(answers("alpha", range(30)), labels), require="ships")
    assert (report.exit_code, doubts(report)) == (0, [])
    (warning,) = (each for each in report.warnings if each.code == "rulings_unmatched")
    assert "90 rulings that no judged case matches: c0 by gamma" in warning.message


def test_ruled_answers_of_one_agent_are_absent_though_the_other_agent_has_those_cases(table):
    judgments = answers("alpha", range(30)) + answers("beta", range(2))
    labels = right("alpha", range(30)) + right("beta", range(30))
    report = er.calibrate(table(judgments, labels), require="ships")
    assert (report.exit_code, doubts(report)) == (2, [("evidence_absent", 28, 60)])


def test_a_baseline_loses_an_agents_cases_but_not_an_agent_that_was_replaced(table, tmp_path):
    er.write_report(er.audit(table(two_agents())), tmp_path / "old")
    alpha = answers("alpha", range(30))
    for other, found in ("beta", [("evidence_absent", 28, 60)]), ("gamma", []):
        report = er.audit(table(alpha + answers(other, range(2))), baseline=tmp_path / "old")
        assert doubts(report) == found


def test_a_ruling_on_an_old_output_is_outdated_once_however_many_agents_there_are(table):
    judgments = [each for agent in "abcde" for each in answers(agent, range(35))]
    labels = right("a", range(30)) + [ruled(case, "pass", "old") for case in range(30, 35)]
    report = er.calibrate(table(judgments, labels), require="ships")
    assert (report.exit_code, report.calibration.rulings.outdated) == (0, 5)


def test_a_ruling_on_an_output_that_two_agents_wrote_is_about_both(table):
    judgments = [
        each._replace(subject=each.subject._replace(output="Yes")) for each in two_agents()
    ]
    report = er.calibrate(table(judgments, [ruled(0, "pass", "Yes")]))
    judge = report.calibration.judges["j"]
    assert (judge.tp, judge.fn) == (1, 1)


def test_a_preference_that_names_the_agents_the_other_way_round_is_turned(table):
    one = judged(0, None, subject=None, agent_a="x", agent_b="y")
    judgments = [one._replace(case_id=f"c{n}", reading=Reading(label="AB"[n])) for n in (0, 1)]
    labels = [ruled(0, "B", agent_a="y", agent_b="x"), ruled(1, "B", agent_a="x", agent_b="y")]
    report = er.calibrate(table(judgments, labels), scale="pairwise")
    assert [each.cell for each in report.calibration.scored] == ["agree", "agree"]
    assert "rulings_unmatched" not in codes(report)


def test_rulings_on_two_agents_are_refused_where_the_judgments_name_none(table):
    labels = [ruled(0, "pass", agent="alpha"), ruled(0, "fail", agent="beta")]
    with pytest.raises(er.InputError, match="on alpha and beta, and the judgments name no agent"):
        er.calibrate(table([judged(0, None)], labels))


@pytest.mark.parametrize(("distinct", "found"), [(5, []), (30, [("leaked", 30, 30)])])
def test_rulings_beside_the_judgments_are_a_leak_only_if_their_cells_are(table, distinct, found):
    scores = [case % distinct / (distinct - 1) for case in range(30)]
    judgments = [judged(n, None)._replace(reading=Reading(score=s)) for n, s in enumerate(scores)]
    beside = [ruled(n, str(score))._replace(number=score) for n, score in enumerate(scores)]
    report = er.audit(table(judgments, beside), pass_at_least=0.5, require="ships")
    assert doubts(report) == found
