"""The shortcuts in drawing intervals give what drawing everything would."""

import numpy as np
import pytest

from evalarc_report.stats import gamma, kappa_intervals
from evalarc_report.stats.kappa_intervals import PassSample

ONE_TARGET = [(1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1)]


@pytest.mark.parametrize("shapes", [(3, 3, 3, 3), (40.5, 3.2, 5.5, 17.5), (9e4, 900, 3.5, 6e3)])
def test_replayed_gammas_are_numpys(shapes):
    seed, draws = kappa_intervals._SEED, kappa_intervals.DRAWS
    expected = np.random.RandomState(seed).standard_gamma(shapes, (draws, 4))
    drawn = np.concatenate(list(gamma.replayed(seed, np.array(shapes), [500, draws - 500])))
    np.testing.assert_allclose(drawn, expected, rtol=1e-12)


@pytest.mark.parametrize("shape", [3e-7, 8e-4, 0.02, 0.17])
def test_small_gammas_are_numpys_and_leave_its_stream_at_the_same_place(shape):
    ours, theirs = np.random.RandomState(1), np.random.RandomState(1)
    drawn = gamma.small(ours, shape, 50_000)
    np.testing.assert_allclose(drawn, theirs.standard_gamma(shape, 50_000), rtol=1e-8, atol=1e-17)
    assert ours.random_sample() == theirs.random_sample()


@pytest.mark.parametrize(
    ("table", "bar", "more"),
    [
        ((22, 2, 3, 13), 0.6, 230),
        ((25, 0, 4, 11), 0.6, 110),
        ((15, 0, 0, 15), 0.8, 20),
        ((30, 4, 5, 15), 0.6, 3600),
        ((80, 9, 8, 60), 0.6, 5),
        ((90, 4, 3, 70), 0.8, 5),
        ((4, 2, 2, 28), 0.6, None),
    ],
)
def test_the_rulings_to_confirm_allow_for_the_luck_of_the_new_ones(table, bar, more):
    cases = frozenset((one, times) for one, times in zip(ONE_TARGET, table, strict=True) if times)
    assert kappa_intervals.rulings_to_clear(PassSample(cases), sum(table), bar) == more
