"""The shortcuts in drawing intervals, and the closed form for the rulings that confirm a tier."""

import numpy as np
import pytest

from benchmarks.confirming import SCENARIOS, of_table, share_confirmed
from evalarc_report.stats import kappa_intervals


@pytest.mark.parametrize("shape", [3e-7, 8e-4, 0.02, 0.17])
def test_small_gammas_are_numpys_and_leave_its_stream_at_the_same_place(shape):
    ours, theirs = np.random.RandomState(1), np.random.RandomState(1)
    drawn = np.zeros(50_000)
    for places, values in kappa_intervals._small_gammas(ours, shape, 50_000):
        drawn[places] = values
    np.testing.assert_allclose(drawn, theirs.standard_gamma(shape, 50_000), rtol=1e-8, atol=1e-17)
    assert ours.random_sample() == theirs.random_sample()


@pytest.mark.parametrize(
    ("table", "bar", "more"),
    [
        ((22, 2, 3, 13), 0.6, 220),
        ((25, 0, 4, 11), 0.6, 110),
        ((15, 0, 0, 15), 0.8, 15),
        ((30, 4, 5, 15), 0.6, 3600),
        ((80, 9, 8, 60), 0.6, 5),
        ((90, 4, 3, 70), 0.8, 5),
        ((4, 2, 2, 28), 0.6, None),
    ],
)
def test_the_rulings_to_confirm_allow_for_the_luck_of_the_new_ones(table, bar, more):
    assert kappa_intervals.rulings_to_clear(of_table([table[:2], table[2:]]), bar) == more


@pytest.mark.parametrize(
    "name",
    ["22, 2, 3, 13", "94, 1, 1, 4 (skewed)", "Three labels, skewed", "20 cases of five targets"],
)
def test_the_rulings_to_confirm_are_enough_about_four_times_in_five(name):
    sample, bar = SCENARIOS[name]
    more = kappa_intervals.rulings_to_clear(sample, bar)
    assert 0.7 <= share_confirmed(sample, bar, more, trials=100) <= 0.9


@pytest.mark.parametrize(
    ("labels", "expected"), [(11, (0.560444, 0.836501)), (300, (0.723494, 0.772336))]
)
def test_the_interval_over_many_labels_is_that_of_release_0_2(labels, expected):
    table = 3 * np.eye(labels, dtype=int) + np.eye(labels, k=1, dtype=int)
    assert kappa_intervals.kappa_interval(of_table(table.tolist()), 0.75) == expected
