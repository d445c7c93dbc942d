"""Evidence that would let a worse agent pass, beside the sound evidence that looks like it."""

import random

import pytest
from sections.comparison.comparison_support import (
    doubts,
    figures,
    is_green,
    rows_of,
    rulings_of,
    run,
    scored,
    summary,
)
from support import cli, write_csv

from evalarc_report.stats import paired

GATE = "--max-regression", 0.05
OLD, NEW = "PPPPRR" * 25, "PPPPPR" * 25


def explained(rows):
    reason = "The answer to {case_id} was weighed against the policy in full."
    return [row | {"explanation": reason.format(**row)} for row in rows]


def without_outputs(rows):
    return [{name: value for name, value in row.items() if name != "output"} for row in rows]


def asked(rows, question):
    return [row | {"input": question(number)} for number, row in enumerate(rows)]


@pytest.mark.parametrize("runs", [1, 2])
def test_a_new_side_from_a_cache_does_not_pass(tmp_path, runs):
    after = rows_of([vote * runs for vote in NEW], "new", cached="true")
    result = run(tmp_path, OLD, after, *GATE)
    assert (result.code, doubts(result)) == (2, ["replayed"])
    assert run(tmp_path, OLD, after, *GATE, "--accept", "replayed").code == 0


def test_an_old_side_from_a_cache_is_still_the_old_side(tmp_path):
    assert run(tmp_path, rows_of(OLD, "old", cached="true"), NEW, *GATE).code == 0


def test_runs_replayed_within_a_side_are_not_green(tmp_path):
    after = explained(rows_of([vote * 2 for vote in NEW], "new"))
    assert doubts(run(tmp_path, OLD, after)) == ["replayed"]
    assert not is_green(tmp_path)
    assert run(tmp_path, OLD, after, *GATE).code == 2
    assert run(tmp_path, OLD, after, *GATE, "--allow-identical-runs").code == 0


@pytest.mark.parametrize("recorded", [list, without_outputs])
def test_the_old_results_under_a_new_run_id_are_a_replay(tmp_path, recorded):
    before = recorded(explained(rows_of(OLD, "old")))
    result = run(tmp_path, before, [row | {"run_id": "today"} for row in before], *GATE)
    assert (result.code, doubts(result)) == (2, ["replayed"])


def test_outputs_that_stayed_may_keep_their_reasons(tmp_path):
    before = explained(rows_of(OLD, "old"))
    changed = {"output": "better", "explanation": "This one is new, and was judged afresh today."}
    assert run(tmp_path, before, [before[0] | changed, *before[1:]], *GATE).code == 0


def test_a_reason_from_a_template_beside_a_new_verdict_is_no_replay(tmp_path):
    before, after = explained(rows_of(OLD, "old")), explained(rows_of(NEW, "new"))
    result = run(tmp_path, before, after, *GATE)
    assert (result.code, doubts(result)) == (0, [])


def test_new_outputs_with_every_old_fine_score_are_a_replay(tmp_path):
    flags = *GATE, "--pass-at-least", 0.5
    for scores, code in ([n / 100 for n in range(100)], 2), ([0.25, 0.75] * 50, 0):
        assert run(tmp_path, scored(scores, "a"), scored(scores, "b"), *flags).code == code


def test_the_old_run_left_in_the_new_table_does_not_halve_a_fall(tmp_path):
    before = rows_of("P" * 600, "old")
    fallen = rows_of("R" * 36 + "P" * 564, "new", run_id=2)
    assert run(tmp_path, before, fallen, *GATE).code == 1
    result = run(tmp_path, before, before + fallen, *GATE)
    assert (result.code, doubts(result)) == (2, ["replayed"])


def test_without_outputs_a_missing_run_may_be_a_failed_rerun(tmp_path):
    before, after = rows_of(["PPP"] * 100, "a"), rows_of(["PPP", "PP-"] * 50, "b")
    assert run(tmp_path, before, after, *GATE).code == 0
    result = run(tmp_path, without_outputs(before), without_outputs(after), *GATE)
    assert (result.code, figures(result)["gated_worst_case"]) == (2, pytest.approx(-1 / 6))


def test_a_kinder_judge_on_the_same_outputs_is_not_a_better_agent(tmp_path):
    result = run(tmp_path, OLD, rows_of(NEW, "old"))
    assert "not clear without the judge's new verdicts" in result.json["finding"]
    assert "account for +17 points" in summary(tmp_path)
    assert not is_green(tmp_path)


def test_a_kinder_judge_does_not_hide_a_fall(tmp_path):
    after = rows_of("P" * 100, "old") + rows_of("-" * 100 + "R" * 20 + "P" * 80, "new")
    result = run(tmp_path, "R" * 30 + "P" * 170, after, *GATE)
    assert figures(result)["interval"][0] > -0.05
    assert (result.code, figures(result)["gated_worst_case"]) == (2, pytest.approx(-0.25))


def test_the_same_answer_on_another_context_is_not_the_judges_doing(tmp_path):
    result = run(tmp_path, rows_of(OLD, "a", context="thin"), rows_of(NEW, "a", context="full"))
    assert figures(result)["judges_doing"] == 0
    assert is_green(tmp_path)


def test_easy_tasks_under_the_hard_ones_ids_do_not_hide_a_fall(tmp_path):
    before = asked(rows_of("R" * 30 + "P" * 170, "a"), "task {}".format)
    after = rows_of("P" * 180 + "R" * 20, "b")
    assert run(tmp_path, before, asked(after, "task {}".format), *GATE).code == 0
    result = run(tmp_path, before, asked(after, lambda n: f"task {n}" if n >= 30 else "hi"), *GATE)
    assert (result.code, figures(result)["gated_worst_case"]) == (2, pytest.approx(-0.1))


def test_a_new_prompt_in_every_input_is_the_agents(tmp_path):
    before = asked(rows_of(OLD, "a"), "Answer {}".format)
    run(tmp_path, before, asked(rows_of(NEW, "b"), "Kindly answer {}".format))
    assert is_green(tmp_path)


def test_inputs_that_moved_to_other_ids_are_not_paired(tmp_path):
    before = asked(rows_of(OLD, "a"), "task {}".format)
    result = run(tmp_path, before, asked(rows_of(NEW, "b"), lambda n: f"task {n + 6}"), *GATE)
    assert (result.code, doubts(result)) == (2, ["evidence_absent"])


def test_other_references_do_not_pass(tmp_path):
    sides = rows_of(OLD, "a", reference="exact"), rows_of(NEW, "b", reference="any")
    result = run(tmp_path, *sides, *GATE)
    assert (result.code, doubts(result)) == (2, ["evidence_absent"])


@pytest.mark.parametrize("order", [1, -1])
def test_pass_flags_that_ignore_the_other_sides_threshold_are_refused(tmp_path, order):
    stated = scored([0.9, 0.2] * 10, "a", threshold=0.8)
    result = run(tmp_path, *(stated, scored([0.6] * 20, "b", passed="true"))[::order])
    assert result.code == 2
    assert "0.6 passes" in result.stderr
    assert run(tmp_path, *(stated, scored([0.85] * 20, "b", passed="true"))[::order]).code == 0


@pytest.mark.parametrize("order", [1, -1])
def test_fractions_against_a_rating_are_refused(tmp_path, order):
    rating, flags = scored([1, 2, 3] * 10, "b"), ("--pass-at-least", 0.5)
    result = run(tmp_path, *(scored([0.9, 0.2] * 15, "a"), rating)[::order], *flags)
    assert result.code == 2
    assert "the scale of" in result.stderr
    assert run(tmp_path, *(scored([1, 0] * 15, "a"), rating)[::order], *flags).code == 0


def test_sides_the_wrong_way_round_are_refused(tmp_path):
    sides = rows_of(OLD, "b", side="after"), rows_of(NEW, "a", side="before")
    assert "says before" in run(tmp_path, *sides).stderr
    assert run(tmp_path, *sides, "--column", "side=").code == 0


@pytest.mark.parametrize("names", [("before", "after"), ("v1", "v2")])
def test_of_an_earlier_comparison_in_one_table_the_new_version_is_taken(tmp_path, names):
    rows = rows_of("RRRR", "a", side=names[0]) + rows_of("PPPP", "b", side=names[1])
    both = write_csv(tmp_path / "both.csv", rows)
    cli("compare", both, both, "--names", ",".join(names), "-o", "earlier", cwd=tmp_path)
    third = write_csv(tmp_path / "third.csv", rows_of("PPRR", "c"))
    assert figures(cli("compare", tmp_path / "earlier", third, cwd=tmp_path))["difference"] == -0.5
    assert cli("verify", tmp_path / "report").code == 0


def test_rulings_that_reject_only_the_new_outputs_are_not_ignored(tmp_path):
    result = run(tmp_path, OLD, NEW, *GATE, labels=rulings_of("", "R" * 30))
    assert (result.code, doubts(result)) == (2, ["too_few_rulings"])
    assert run(tmp_path, OLD, NEW, *GATE, labels=rulings_of("", NEW[:30])).code == 0


def test_a_sample_with_many_halves_left_out_is_not_fair(tmp_path):
    result = run(tmp_path, OLD, NEW, *GATE, labels=rulings_of(OLD[:72], NEW[:48]))
    assert (result.code, doubts(result)) == (2, ["unfair_sample"])
    assert run(tmp_path, OLD, NEW, *GATE, labels=rulings_of(OLD[:50], NEW[:48])).code == 0


def test_rulings_on_the_best_cases_are_not_a_random_sample(tmp_path):
    sides, labels = ("R" * 25 + "P" * 125, "P" * 110 + "R" * 40), rulings_of("R" * 25, "P" * 25)
    labels[0]["label"] = "pass"
    labels[26]["label"] = "reject"
    result = run(tmp_path, *sides, *GATE, labels=labels)
    assert (result.code, doubts(result)) == (2, ["unfair_sample"])
    assert figures(result)["corrected"] is None


@pytest.mark.parametrize("weights", [(0, 85, 15), (0, 99, 1), (20, 60, 20), (30, 70, 0)])
@pytest.mark.parametrize("size", [20, 50])
def test_a_random_sample_is_seldom_taken_for_a_chosen_one(weights, size):
    source = random.Random(1)
    values = source.choices((-1, 0, 1), weights, k=1000)
    whole = paired.paired(values)
    samples = (paired.paired(source.sample(values, size)) for _ in range(2000))
    assert sum(not paired.could_be_drawn(sample, whole) for sample in samples) <= 4


def test_a_copy_of_the_verdicts_less_a_few_cases_is_still_a_copy(tmp_path):
    result = run(tmp_path, OLD, NEW, *GATE, labels=rulings_of(OLD[:140], NEW[:140]))
    assert (result.code, doubts(result)) == (2, ["leaked"])


def test_a_copy_of_one_of_several_runs_is_a_copy(tmp_path):
    def three_runs(first):
        return [vote + ("RR" if case % 7 == 0 else vote * 2) for case, vote in enumerate(first)]

    sides = three_runs(OLD), three_runs(NEW)
    result = run(tmp_path, *sides, *GATE, labels=rulings_of(OLD, NEW))
    assert (result.code, doubts(result)) == (2, ["leaked"])
    assert doubts(run(tmp_path, *sides, *GATE, labels=rulings_of(OLD, "R" + NEW[1:]))) == []


@pytest.mark.parametrize("gate", [GATE, ()])
def test_rulings_beside_the_judges_verdict_give_no_green_answer(tmp_path, gate):
    labels = rulings_of(OLD[:90], NEW[:90])
    assert run(tmp_path, OLD, NEW, *gate, labels=labels).code == 0
    assert is_green(tmp_path)
    sheet = [row | {"judge_verdict": row["label"]} for row in labels]
    assert run(tmp_path, OLD, NEW, *gate, labels=sheet).code == 0
    assert not is_green(tmp_path)
    assert "180 of 180 rulings stood beside the judge's own verdict" in summary(tmp_path)


def test_max_missing_allows_more_outdated_rulings(tmp_path):
    old = [
        {"case_id": row["case_id"], "label": "pass", "output": "gone"} for row in rows_of(OLD, "")
    ]
    labels = rulings_of(OLD[:30], NEW[:30]) + old[30:55]
    assert doubts(run(tmp_path, OLD, NEW, labels=labels)) == ["outdated"]
    assert doubts(run(tmp_path, OLD, NEW, "--max-missing", 0.3, labels=labels)) == []
