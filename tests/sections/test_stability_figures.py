"""The figures of the stability section: worked examples, properties and an independent alpha."""

import math
import random
from collections import Counter
from itertools import combinations

import krippendorff
import pytest
from samples import rows_of, summary_of

import evalarc_report as api

SEEDS = range(25)


def random_scores(rng):
    """Each case's scores from 1 to 5, some of them missing."""
    runs = rng.randint(2, 6)
    scores = {
        f"case-{n}": [rng.choice([None, usual, usual, rng.randint(1, 5)]) for _ in range(runs)]
        for n, usual in enumerate(rng.choices(range(1, 6), k=rng.randint(3, 20)))
    }
    return {**scores, "low": [1] * runs, "high": [5] * runs}


def random_rows(rng):
    return [
        row
        for judge in ("x", "y")
        for evaluator in ("tone", "facts")
        for row in rows_of(random_scores(rng), judge=judge, evaluator=evaluator)
        if rng.random() < 0.95
    ]


def figures(rows):
    return api.to_dict(api.trace_stability(rows, api.Options(pass_at_least=3)))


def test_a_worked_example():
    rows = rows_of({"a": [1, 1, 1], "b": [1, 0, 1], "c": [0, 1, None], "d": [1, None, None]})
    summary = summary_of(rows, pass_at_least=1)
    assert summary["comparable_targets"] == 3
    assert summary["flip_chance"] == pytest.approx((0 + 2 / 3 + 1) / 3)
    assert summary["judge_noise"] == pytest.approx(math.sqrt(5 / 6) / 3)
    assert (summary["gate_disagreements"], summary["incomplete_targets"]) == (2, 2)


def test_no_flips_still_leave_a_wilson_interval():
    summary = summary_of(rows_of({n: [1, 1] for n in range(10)}), pass_at_least=1)
    assert summary["flip_chance_interval"] == pytest.approx([0, 0.2775], abs=1e-4)


def test_an_undefined_figure_is_null_with_a_reason():
    same = summary_of(rows_of({"a": [1, 1], "b": [1, 1]}), pass_at_least=1)
    assert (same["flip_chance"], same["alpha"]) == (0, None)
    assert same["undefined"]["alpha"]
    unpaired = summary_of(rows_of({"a": [1, None], "b": [None, 0]}), pass_at_least=1)
    assert unpaired["flip_chance"] is None
    assert unpaired["undefined"]["flip_chance"]


def test_scores_of_different_evaluators_are_never_pooled():
    found = figures(random_rows(random.Random(0)))
    assert found["summary"]["score_alpha"] is None


@pytest.mark.parametrize("seed", SEEDS)
def test_counts_are_those_of_a_plain_count(seed):
    scores = random_scores(random.Random(seed))
    summary = summary_of(rows_of(scores), pass_at_least=3)
    votes = [[score >= 3 for score in each if score] for each in scores.values()]
    pairs = [[a != b for a, b in combinations(each, 2)] for each in votes if len(each) > 1]
    runs = len(scores["low"])
    expected = {
        "repetitions": runs,
        "complete_targets": sum(len(each) == runs for each in votes),
        "incomplete_targets": sum(len(each) < runs for each in votes),
        "gate_disagreements": sum(map(any, pairs)),
        "score_disagreements": sum(len(set(each) - {None}) > 1 for each in scores.values()),
        "all_rejected_targets": votes.count([False] * runs),
        "flip_chance": sum(sum(each) / len(each) for each in pairs) / len(pairs),
    }
    assert {key: summary[key] for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_parts_add_up_to_the_whole(seed):
    found = figures(random_rows(random.Random(seed)))
    whole = found["summary"]
    counts = [key for key in whole if key.endswith(("_targets", "_judgments", "_disagreements"))]
    assert whole["complete_targets"] + whole["incomplete_targets"] == whole["required_targets"]
    for parts in found["by_judge"].values(), found["by_evaluator"].values():
        summed = Counter({key: sum(part[key] for part in parts) for key in counts})
        assert summed == Counter({key: whole[key] for key in counts})


@pytest.mark.parametrize("seed", SEEDS)
def test_with_run_ids_the_order_of_rows_changes_no_figure(seed):
    rng = random.Random(seed)
    rows = random_rows(rng)
    ordered, shuffled = figures(rows), figures(rng.sample(rows, len(rows)))
    for key in ("summary", "by_judge", "by_evaluator"):
        assert shuffled[key] == ordered[key]


@pytest.mark.parametrize("seed", SEEDS)
def test_alpha_is_that_of_the_krippendorff_package(seed):
    scores = random_scores(random.Random(seed))

    def reference(level, value=float):
        runs = zip(*scores.values(), strict=True)
        data = [[math.nan if score is None else value(score) for score in run] for run in runs]
        return pytest.approx(krippendorff.alpha(data, level_of_measurement=level))

    amounts = summary_of(rows_of(scores), pass_at_least=3)
    names = summary_of(rows_of(scores), pass_at_least=3, scale="nominal")
    worded = {case: [s and f"level {s}" for s in each] for case, each in scores.items()}
    labels = summary_of(rows_of(worded, "label"), pass_labels=["level 5"])
    assert amounts["alpha"] == reference("nominal", lambda score: float(score >= 3))
    assert amounts["score_alpha"] == reference("interval")
    assert names["score_alpha"] == reference("nominal")
    assert labels["score_alpha"] == reference("nominal")


@pytest.mark.parametrize(("shift", "factor"), [(1e9, 1), (0, 1e-9), (0, 1e12)])
def test_interval_alpha_does_not_depend_on_the_unit(shift, factor):
    scores = random_scores(random.Random(1))
    moved = {case: [s and s * factor + shift for s in each] for case, each in scores.items()}
    plain = summary_of(rows_of(scores), pass_at_least=3)["score_alpha"]
    assert summary_of(rows_of(moved), pass_at_least=3)["score_alpha"] == pytest.approx(plain)
