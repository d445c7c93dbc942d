from statistics import fmean, pvariance

import pytest

from evalarc_report.stats.paired import cases_for, paired, z_for


def test_the_interval_is_that_of_the_values_with_one_of_each_sign_added():
    values = [1.0] * 3 + [-1.0] * 9 + [0.5] * 4 + [0.0] * 24
    padded = [*values, 1, -1]
    reach = 1.959964 * (pvariance(padded) / 42) ** 0.5
    found = paired(values)
    assert (found.n, found.mean) == (40, -0.1)
    assert found.interval == pytest.approx((fmean(padded) - reach, fmean(padded) + reach))


def test_cases_that_all_agree_still_leave_room():
    assert paired([0.0] * 20).interval == pytest.approx((-0.126, 0.126), abs=1e-3)


def test_the_interval_holds_the_estimate_and_stays_within_one():
    assert paired([1.0] * 5).interval[1] == 1
    assert paired([-1.0] * 50, z=0.1).interval[0] == -1


def test_no_values_give_no_figure():
    assert paired([]) is None


def test_more_intervals_at_once_are_each_wider():
    assert z_for(1) == pytest.approx(1.96, abs=1e-4)
    assert z_for(5) == pytest.approx(2.5758, abs=1e-4)


def test_half_the_reach_takes_four_times_the_cases():
    assert (cases_for(0.1, 0.25), cases_for(0.05, 0.25)) == (97, 385)
