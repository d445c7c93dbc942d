"""`compare` with more than two sides, and with unpaired ones."""

import shlex

import pytest
from sections.agents.agents_support import labels, ranking, standings, verdicts, words
from support import cli, write_csv

import evalarc_report as api
from evalarc_report.model.command import command_line


def weeks(*passes, cases=400):
    return [verdicts(count, cases, f"w{n}-") for n, count in enumerate(passes, 1)]


def truths(*passes, cases=400):
    each = (labels(count, cases, 4, f"w{n}-") for n, count in enumerate(passes, 1))
    return [ruling for own in each for ruling in own]


def files(folder, **sides):
    return [write_csv(folder / f"{name}.csv", rows).name for name, rows in sides.items()]


def test_sides_keep_their_order_and_are_ranked(tmp_path):
    sides = files(tmp_path, zeta=verdicts(50), alpha=verdicts(90), mid=verdicts(70))
    result = cli("compare", *sides, cwd=tmp_path)
    assert result.json["agents"]["sides"] == ["zeta", "alpha", "mid"]
    judge = result.json["agents"]["judges"]["judge"]
    assert list(judge["by_evaluator"]["default"]) == ["alpha", "mid", "zeta"]
    assert [step["verdict"] for step in judge["rankings"]["default"]["steps"]] == [
        "better",
        "worse",
    ]
    verified = cli("verify", tmp_path / "report").json
    assert (verified["verified"], verified["page_rendered_again"]) == (True, True)
    assert cli("verify", tmp_path / "report" / "index.html").json["verified"]
    assert cli("compare", *sides, "--dry-run", cwd=tmp_path).code == 0
    assert cli("site", "report", "-o", "site", cwd=tmp_path).code == 0


@pytest.mark.parametrize(("last", "code"), [(60, 1), (89, 0), (86, 2)])
def test_the_gate_is_that_of_comparing_the_last_two(last, code):
    sides = verdicts(20), verdicts(90), verdicts(last)
    many, two = (api.compare(*own, max_regression=0.05) for own in (sides, sides[1:]))
    assert many.exit_code == two.exit_code == code
    assert api.to_dict(many)["comparison"]["judges"] == api.to_dict(two)["comparison"]["judges"]


def test_a_doubt_about_an_earlier_side_does_not_stop_the_gate():
    broken = [row | {"passed": None} for row in verdicts(0, 50)] + verdicts(90)[50:]
    report = api.compare(broken, verdicts(80), verdicts(90), max_regression=0.05)
    assert report.exit_code == 0
    assert "left out for side 1" in words(report)


def test_rulings_correct_the_gate_of_paired_sides():
    ruled = [r for n, good in enumerate((70, 80, 40), 1) for r in labels(good, side=f"side {n}")]
    sides = verdicts(70), verdicts(80), verdicts(84)
    report = api.compare(*sides, labels=ruled, max_regression=0.05)
    assert report.exit_code == 1
    assert ranking(report)["steps"][-1]["moved"] == "both"


def test_a_ruling_on_a_shared_case_must_name_its_side():
    with pytest.raises(api.InputError, match="does not say whose output"):
        api.compare(verdicts(70), verdicts(80), verdicts(84), labels=labels(70))
    with pytest.raises(api.InputError, match="Write the side's name"):
        api.compare(verdicts(70), verdicts(80), verdicts(84), labels=labels(70, side="after"))


@pytest.mark.parametrize("count", [2, 3])
def test_sides_with_no_case_in_common_need_unpaired(count):
    with pytest.raises(api.InputError, match="unpaired"):
        api.compare(*weeks(320, 320, 240)[:count])


def test_rulings_tell_whether_the_agent_or_the_judge_moved():
    report = api.compare(
        *weeks(320, 316, 240, 340), labels=truths(320, 320, 240, 240), unpaired=True
    )
    assert [step["moved"] for step in ranking(report)["steps"]] == ["not_shown", "agent", "judge"]
    last = standings(report)["side 4"]
    assert (last["judge_leans"], last["corrected"]["mean"]) == ("lenient", pytest.approx(0.6))
    assert "the judge became more lenient, and the agent did not" in report.finding
    assert not report.warnings


@pytest.mark.parametrize(("last", "code"), [(240, 1), (340, 0), (310, 2)])
def test_the_unpaired_gate(last, code):
    report = api.compare(*weeks(400, 320, last), unpaired=True, max_regression=0.05)
    assert report.exit_code == code
    change = api.to_dict(report)["comparison"]["judges"]["judge"]["by_evaluator"]["default"]
    assert change["difference"] == pytest.approx((last - 320) / 400)


def test_a_judge_that_hides_a_fall_does_not_pass_the_gate():
    sides, options = weeks(320, 340), {"unpaired": True, "max_regression": 0.05}
    assert api.compare(*sides, labels=truths(320, 200), **options).exit_code == 1
    only_the_last = [each for each in truths(320, 200) if each["case_id"].startswith("w2")]
    assert api.compare(*sides, labels=only_the_last, **options).exit_code == 2


def test_absent_verdicts_do_not_pass_the_unpaired_gates():
    old, new = weeks(320, 280)
    new[-70:] = [row | {"passed": None} for row in new[-70:]]
    assert api.compare(old, new, unpaired=True, max_regression=0.05).exit_code == 2
    assert api.compare(old, new, unpaired=True, max_missing=0.1).exit_code == 2
    assert api.compare(old, new, unpaired=True, max_missing=0.2).exit_code == 0


def test_an_evaluator_that_the_last_side_lacks_does_not_pass():
    old, new = weeks(320, 360)
    old = [row | {"evaluator": name} for row in old for name in ("tone", "facts")]
    new = [row | {"evaluator": "tone"} for row in new]
    assert api.compare(old, new, unpaired=True, max_regression=0.05).exit_code == 2


def test_unpaired_ids_may_repeat_from_week_to_week():
    paired, unpaired = (
        api.to_dict(api.compare(verdicts(60), verdicts(50), unpaired=flag))["comparison"]["judges"]
        for flag in (False, True)
    )
    assert paired["judge"]["by_evaluator"]["default"]["verdict"] == "worse"
    assert unpaired["judge"]["by_evaluator"]["default"]["verdict"] == "no_clear_change"


@pytest.mark.parametrize("unpaired", [False, True])
def test_a_side_with_another_judge_is_refused(unpaired):
    sides = [verdicts(50 + n, judge_model=model) for n, model in enumerate(["old", "new", "new"])]
    with pytest.raises(api.InputError, match="the judge of 'default' differs"):
        api.compare(*sides, unpaired=unpaired)


def test_a_side_may_rerun_its_agent():
    reruns = [
        row | {"run_id": run, "output": f"{row['case_id']} in run {run}"}
        for run, passes in ((1, 80), (2, 60))
        for row in verdicts(passes)
    ]
    found = standings(api.compare(verdicts(20), reruns, verdicts(40)))["side 2"]
    assert (found["n"], found["mean"]) == (100, pytest.approx(0.7))


def test_sides_are_named_after_what_tells_their_paths_apart(tmp_path):
    paths = []
    for passes, name in enumerate(("mon", "tue", "wed"), 50):
        (tmp_path / name).mkdir()
        paths.append(write_csv(tmp_path / name / "results.csv", verdicts(passes)))
    assert api.compare(*paths).side_names == ["mon", "tue", "wed"]
    assert api.compare(*paths, api.Options(names=["a", "b", "c"])).side_names == ["a", "b", "c"]
    with pytest.raises(api.InputError, match="2 names for 3 sides"):
        api.compare(*paths, names=["a", "b"])
    with pytest.raises(api.InputError, match="2 sides are called 'mon'"):
        api.compare(*paths, paths[0])


def test_earlier_reports_serve_as_sides_and_the_printed_command_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    one, two, three, four = weeks(300, 320, 240, 200)
    a, b, c, d = files(tmp_path, a=one, b=two, c=three, d=four)
    api.write_report(api.compare(a, b, unpaired=True), "first")
    api.write_report(api.audit(c), "second")
    report = api.compare("first", "second", d, unpaired=True)
    means = {side: each["mean"] for side, each in standings(report).items()}
    assert means == pytest.approx({"first": 0.8, "second": 0.6, "d": 0.5})
    assert [row["agent"] for row in report.rows()[::400]] == ["first", "second", "d"]
    again = cli(*shlex.split(command_line(report))[1:])
    assert again.json["agents"] == api.to_dict(report)["agents"]
    assert cli("verify", "next-report").json["verified"]


def test_scores_with_no_pass_rule_make_a_trend():
    sides = [
        [{"case_id": f"c{n}", "score": low + n % 3} for n in range(60)] for low in (1.5, 2.5, 3.5)
    ]
    steps = ranking(api.compare(*sides))["steps"]
    assert [step["difference"] for step in steps] == pytest.approx([1, 1])


def test_rulings_find_a_side_with_a_long_name_when_text_is_omitted():
    names = ["the old agent, as it shipped", "b", "c"]
    sides = verdicts(10), verdicts(20), verdicts(30)
    report = api.compare(*sides, names=names, labels=labels(10, side=names[0]), omit_text=True)
    assert standings(report)[names[0]]["ruled"] == 50


def test_an_evaluator_that_one_side_alone_has_makes_no_winner():
    old = verdicts(10, evaluator="tone"), verdicts(20, evaluator="tone")
    report = api.compare(*old, verdicts(90, evaluator="tone") + verdicts(5, evaluator="facts"))
    assert report.finding.startswith("On tone, side 3 is clearly the best of 3 agents")


@pytest.mark.parametrize(("last", "result"), [(200, "failure"), (320, "passed")])
def test_junit_has_each_side_and_the_last_step(last, result):
    report = api.compare(*weeks(100, 320, last), names=["w1", "w2", "w3"], unpaired=True)
    section, rankings, _ = report.parts["agents"]
    *sides, step = section.checks(rankings, report)
    assert sorted(each.name for each in sides) == ["w1 [judge]", "w2 [judge]", "w3 [judge]"]
    assert step[:3] == ("agents.default", "w3 against w2 [judge]", result)
    assert (step.judges, step.evaluator) == (("judge",), "default")


def test_a_clear_unpaired_fall_fails_though_another_evaluator_has_too_few_cases():
    sides = [
        [row | {"evaluator": "tone"} for row in many]
        + [row | {"evaluator": "facts"} for row in few]
        for many, few in zip(weeks(320, 240), weeks(8, 8, cases=10), strict=True)
    ]
    (gate,) = api.compare(*sides, unpaired=True, max_regression=0.05).gates
    assert gate.exit_code == 1
    assert gate.reason.startswith("On tone,") and "cannot be ruled out" in gate.reason
