"""Inputs that say which agent wrote each output."""

import json

import pytest
from support import write_csv

import evalarc_report as er
from evalarc_report.model.judgment import Agents, Judge, Judgment, Reading, Subject
from evalarc_report.model.ruling import Ruling
from evalarc_report.readers import formats

AGENTS = ("alpha", "beta")


def judged(case, agent, passed=True, run="1", **fields):
    return Judgment(
        source=0,
        position=2,
        case_id=f"c{case}",
        evaluator="default",
        judge=Judge("j"),
        run=run,
        reading=Reading(passed=passed),
        explanation=f"run {run} on what {agent} said to {case}",
        agent=agent,
        **{"subject": Subject(output=f"{agent} answers {case}"), **fields},
    )


def ruled(case, label, output=None, **fields):
    digest = output and Subject(output=output).digest()
    return Ruling(
        0, "mine.csv", 2, f"c{case}", None, None, None, label, None, "owner", None, None, None,
        digest, output, **fields,
    )  # fmt: skip


def two_agents(runs=("1", "2")):
    return [
        judged(case, agent, agent == "alpha", run)
        for case in range(30)
        for agent in AGENTS
        for run in runs
    ]


@pytest.fixture
def table(tmp_path, monkeypatch):
    """Make a file that reads as these judgments, with these rulings beside them."""
    contents = {}

    def read(found, context):
        for source, _ in found:
            judgments, beside = contents[source.name]
            context.rulings += beside
            yield from (each._replace(source=source.index) for each in judgments)

    def make(judgments, beside=(), name="judgments.csv"):
        contents[name] = judgments, list(beside)
        return write_csv(tmp_path / name, [{"case_id": name, "passed": "true"}])

    monkeypatch.setattr(formats, "read", read)
    return make


def codes(report):
    return {warning.code for warning in report.warnings}


def test_two_agents_are_not_runs_of_each_other(table):
    report = er.audit(table(two_agents()))
    summary = report.stability.summary
    assert (summary.required_targets, summary.gate_disagreements) == (60, 0)
    assert [row["agent"] for row in report.rows()[:2]] == list(AGENTS)
    assert not report.doubts


def test_agents_need_no_run_ids(table):
    report = er.audit(table(two_agents(runs=[None])))
    assert report.judgments.series[0].runs == ("judgments",)
    assert "runs_inferred" not in codes(report)


def test_cases_that_one_agent_lacks_are_not_missing_verdicts(table):
    judgments = [j for j in two_agents() if j.agent == "alpha" or j.case_id == "c0"]
    report = er.audit(table(judgments), max_missing=0)
    assert (report.exit_code, len(report.judgments.targets)) == (0, 31)


def test_a_file_for_each_agent_is_one_run(table):
    files = [
        table([judged(case, agent, run=None) for case in range(5)], name=f"{agent}.csv")
        for agent in AGENTS
    ]
    grid = er.audit(files).judgments
    assert (grid.series[0].runs, grid.votes) == (("1",), "P" * 10)


def test_run_ids_of_each_agent_are_lined_up(table):
    judgments = [each._replace(run=f"{each.agent}-{each.run}") for each in two_agents()]
    grid = er.audit(table(judgments)).judgments
    assert (grid.series[0].runs, grid.votes) == (("1", "2"), "PPRR" * 30)


def test_a_judge_that_skipped_an_agent_lacks_evidence(table):
    other = [j._replace(judge=Judge("k")) for j in two_agents() if j.agent == "alpha"]
    report = er.audit(table([*two_agents(), *other]))
    absent = [(d.judge, d.count) for d in report.doubts if d.code == "evidence_absent"]
    assert absent == [("k", 30)]


@pytest.mark.parametrize("as_shown", [False, True])
def test_a_swap_belongs_to_the_original_with_its_pair(table, as_shown):
    pairs = [Agents(None, "x", "y"), Agents(None, "x", "z")]
    one = judged(0, None, subject=None)._replace(reading=Reading(label="A"))
    originals = [one._replace(**pair._asdict()) for pair in pairs]
    named = pairs[1].swapped() if as_shown else pairs[1]
    grid = er.audit(
        table([*originals, one._replace(probe="swap", **named._asdict())]), scale="pairwise"
    ).judgments
    assert [grid.targets[each.original].agents for each in grid.probe_targets] == [pairs[1]]


def test_rulings_beside_the_judgments_need_no_labels(table):
    beside = [ruled(case, "pass", agent=agent) for case in range(30) for agent in AGENTS]
    path = table(two_agents(), beside)
    for make in (er.audit, er.calibrate):
        judge = make(path).calibration.judges["j"]
        assert (judge.tp, judge.fn) == (30, 30)


def test_calibrate_asks_for_rulings_where_there_are_none(table):
    with pytest.raises(er.InputError, match="there are no rulings"):
        er.calibrate(table(two_agents()))


def test_a_ruling_finds_its_agent_by_its_output(table):
    beside = [ruled(case, "fail", f"beta answers {case}") for case in range(30)]
    report = er.calibrate(table(two_agents(), beside))
    assert {each.unit.agents.agent for each in report.calibration.scored if each.cell} == {"beta"}
    assert report.calibration.judges["j"].tn == 30
    assert not any("outdated" in code for code in codes(report))


def test_a_ruling_that_could_be_about_either_agent_is_an_error(table):
    with pytest.raises(er.InputError, match=r"mine\.csv, row 2.*answered by alpha, beta"):
        er.calibrate(table(two_agents(), [ruled(0, "pass")]))


def test_a_baseline_is_compared_agent_by_agent(table, tmp_path):
    beside = [ruled(case, "pass", agent="alpha") for case in range(30)]
    er.write_report(er.audit(table(two_agents(), beside)), tmp_path / "old")
    stored = json.loads((tmp_path / "old" / "stability.json").read_text())
    assert [target["agent"] for target in stored["cases"][0]["targets"]] == list(AGENTS)
    now = [each for each in two_agents() if (each.case_id, each.agent) != ("c3", "beta")]
    report = er.audit(table(now, beside), baseline=tmp_path / "old")
    assert [(t.case_id, t.agents.name) for t in report.stability.change.removed] == [("c3", "beta")]
    assert report.supplements.baselines["calibration"].targets.keys() == (
        report.supplements.baselines["stability"].targets.keys()
    )


def test_junit_names_the_agent(table, tmp_path):
    er.write_report(
        er.trace_stability(table(two_agents())), tmp_path / "out", junit=tmp_path / "junit.xml"
    )
    assert 'name="c0 / beta [j]"' in (tmp_path / "junit.xml").read_text()


def test_omit_text_warns_of_an_agent_named_like_a_sentence(table):
    report = er.audit(table([judged(0, "You are a helpful and honest bot")]), omit_text=True)
    assert any("agent name" in each.message for each in report.warnings)


def test_by_agent_slices_without_a_column_of_that_name(table):
    slices = er.audit(table(two_agents()), by=["agent"]).result("slices").slices
    passed = {s.value: s.counts.passed_judgments for s in slices if s.field == "agent"}
    assert passed == {"alpha": 60, "beta": 0}


def test_agents_that_repeat_each_other_do_not_narrow_the_interval(table):
    def interval(agents):
        judgments = [judged(case, agent, case % 2 == 0) for case in range(40) for agent in agents]
        labels = ["pass" if case % 2 == 0 or case % 5 == 0 else "fail" for case in range(40)]
        beside = [ruled(c, labels[c], agent=agent) for c in range(40) for agent in agents]
        low, high = er.calibrate(table(judgments, beside)).calibration.judges["j"].kappa_interval
        return high - low

    assert interval("abcdefgh") > 0.7 * interval("a")


def side_of(table, agent):
    return table([each for each in two_agents() if each.agent == agent], name=f"{agent}.csv")


def test_compare_pairs_the_cases_of_two_named_agents(table):
    report = er.compare(side_of(table, "alpha"), side_of(table, "beta"))
    (change,) = report.result("comparison").changes
    assert (change.leading.n, change.leading.mean) == (30, -1)


def test_a_side_with_two_agents_is_an_error(table):
    with pytest.raises(er.InputError, match="each side of a comparison is one agent"):
        er.compare(table(two_agents()), side_of(table, "beta"))


def test_a_ruling_takes_the_side_of_its_agent(table, monkeypatch):
    given = [ruled(0, "pass", agent=agent) for agent in (*AGENTS, "gamma")]
    monkeypatch.setattr("evalarc_report.readers.rulings.read", lambda *_: given)
    sides = side_of(table, "alpha"), side_of(table, "beta")
    report = er.compare(*sides, labels=table([], name="labels.csv"))
    assert [each.side for each in report.supplements.rulings] == ["before", "after"]
    assert "rulings_unmatched" in codes(report)


def test_compare_uses_the_rulings_beside_each_side(table):
    sides = [
        table(
            [judged(c, agent) for c in range(30)],
            [ruled(c, label) for c in range(30)],
            agent + ".csv",
        )
        for agent, label in (("alpha", "pass"), ("beta", "fail"))
    ]
    placed = {(each.side, each.label) for each in er.compare(*sides).supplements.rulings}
    assert placed == {("before", "pass"), ("after", "fail")}
