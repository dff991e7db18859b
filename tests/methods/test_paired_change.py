import math

import numpy as np
import pytest
from scipy import stats

from tests.support import adjust_by_holm, paired_test


def outputs(n, seed=0, worse=1.1):
    rng = np.random.default_rng(seed)
    measured = rng.normal(10, 3, n)
    return measured + rng.normal(size=n), measured + worse * rng.normal(size=n), measured


def rises(old, new, measured):
    return (new - measured) ** 2 - (old - measured) ** 2


def share_of_all_flips(values):
    sums = np.zeros(1)
    for value in values:
        sums = np.concatenate([sums + value, sums - value])
    return np.mean(sums >= values.sum() - 1e-9)


@pytest.mark.parametrize("n", [5, 9, 12])
def test_up_to_twelve_points_every_flip_is_counted(n):
    test = paired_test(*outputs(n))
    assert (test.p, test.method) == (share_of_all_flips(rises(*outputs(n))), "sign-flip")


@pytest.mark.parametrize("seed", range(4))
def test_the_drawn_flips_are_near_the_exact_share(seed):
    points = outputs(19, seed)
    assert paired_test(*points).p == pytest.approx(share_of_all_flips(rises(*points)), abs=0.015)


@pytest.mark.parametrize(("n", "within"), [(1000, 0.015), (1001, 1e-12)])
def test_many_points_follow_the_normal_approximation(n, within):
    change = rises(*outputs(n, worse=1.0))
    expected = stats.norm.sf(change.sum() / math.sqrt(np.sum(change**2)))
    assert paired_test(*outputs(n, worse=1.0)).p == pytest.approx(expected, abs=within)


def test_row_order_does_not_change_p():
    points = outputs(200)
    assert paired_test(*(values[::-1] for values in points)) == paired_test(*points)


def test_a_drawn_p_is_never_zero():
    assert paired_test(np.zeros(60), np.arange(1.0, 61), np.zeros(60)).p == 1 / 10_000


@pytest.mark.parametrize("n", [8, 100, 5000])
def test_one_broken_point_gives_a_half(n):
    old, _, measured = outputs(n)
    new = old.copy()
    new[3] += 1e6
    assert paired_test(old, new, measured).p == 0.5


@pytest.mark.parametrize("series", [False, True])
def test_unchanged_output_gives_one(series):
    old, _, measured = outputs(30)
    assert paired_test(old, old, measured, series=series).p == 1


def test_four_points_or_clusters_are_too_few():
    for test in paired_test(*outputs(4)), paired_test(*outputs(40), clusters=np.arange(40) % 4 * 2):
        assert test.method == "too few"
        assert math.isnan(test.p)


def test_clusters_flip_together():
    sums = rises(*outputs(60)).reshape(6, 10).sum(axis=1)
    assert paired_test(*outputs(60), clusters=np.arange(60) // 10).p == share_of_all_flips(sums)


@pytest.mark.parametrize(("n", "waves"), [(5, 1), (30, 3), (301, 17), (1000, 40)])
def test_a_series_is_judged_against_its_cosines(n, waves):
    change = rises(*outputs(n))
    cosines = np.cos(np.pi * np.outer(np.arange(1, waves + 1), np.arange(n) + 0.5) / n)
    t = math.sqrt(n) * change.mean() / math.sqrt(np.mean(2 / n * (cosines @ change) ** 2))
    test = paired_test(*outputs(n), series=True)
    assert (test.p, test.method) == (pytest.approx(stats.t.sf(t, waves)), "cosine")


def test_a_series_with_one_constant_rise_is_certainly_worse():
    assert paired_test(np.ones(30), np.full(30, 2.0), np.zeros(30), series=True).p < 1e-12


def test_holm_steps_down_and_skips_nan():
    adjusted = adjust_by_holm([0.04, math.nan, 0.01, 0.03, 0.9])
    assert adjusted == pytest.approx([0.09, math.nan, 0.04, 0.09, 0.9], nan_ok=True)
    assert adjust_by_holm([]).size == 0


def test_an_output_that_is_better_at_a_few_points_and_nowhere_worse_is_still_too_few():
    assert math.isnan(paired_test(np.ones(3), np.zeros(3), np.zeros(3)).p)


def test_many_points_in_few_clusters_still_flip_as_clusters():
    old, new, clusters = np.full(1200, 0.1), np.full(1200, 0.2), np.arange(1200) % 6
    assert paired_test(old, new, np.zeros(1200), clusters=clusters).p == 1 / 2**6


def test_holm_never_exceeds_one():
    assert adjust_by_holm([0.6, 0.7]).tolist() == [1, 1]
