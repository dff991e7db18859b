import math
import re

import numpy as np
import pytest
from scipy import stats

from pytest_msd import InputError
from tests.support import group_noise, judge_members

MEASURED = np.linspace(10, 20, 30)
ERROR = np.cos(np.arange(30))
GROUPS = np.arange(30) // 5


def runs(seed, members=10, noise=1.0, bias=0.0):
    scatter = np.random.default_rng(seed).normal(0, noise, (30, members))
    return (MEASURED + ERROR + bias)[:, None] + scatter


def jackknife_variance(table, measured):
    m = table.shape[1]
    msds = [np.mean((np.delete(table, j, 1).mean(axis=1) - measured) ** 2) for j in range(m)]
    return (m - 1) * np.var(msds)


def group_msd(table):
    return ((table.mean(axis=1) - MEASURED) ** 2).reshape(6, 5).mean(axis=1)


def test_the_same_members_in_any_order_are_neither_worse_nor_better():
    for new in runs(0), runs(0)[:, ::-1]:
        assert judge_members(runs(0), new, MEASURED, 0)[:2] == (False, False)


def test_fewer_than_one_reseed_in_a_hundred_fails_with_groups_included():
    failed = 0
    for seed in range(0, 2000, 2):
        old, new = runs(seed), runs(seed + 1)
        allowance = group_noise(old, new, MEASURED, GROUPS, 6)
        in_group = (group_msd(new) - group_msd(old) > allowance).any()
        failed += judge_members(old, new, MEASURED, 0.05).worse or in_group
    assert failed < 10


def test_the_allowance_is_three_jackknife_standard_errors():
    old, new = runs(0), runs(1, bias=1.5)
    noise = 3 * math.sqrt(jackknife_variance(old, MEASURED) + jackknife_variance(new, MEASURED))
    verdict = judge_members(old, new, MEASURED, 0.05)
    assert verdict.worse
    assert f"could move it by {noise:.3g}" in verdict.text


def test_a_groups_allowance_comes_from_its_own_points():
    old, new = runs(0), runs(1)
    variance = sum(jackknife_variance(table[:5], MEASURED[:5]) for table in (old, new))
    allowance = group_noise(old, new, MEASURED, GROUPS, 7)
    assert allowance[0] == pytest.approx(stats.t.isf(0.001 / 7, 18) * math.sqrt(variance))
    assert allowance[6] == 0


@pytest.mark.parametrize("members", [3, 5, 7, 10, 60])
def test_a_model_cannot_pass_by_becoming_noisier(members):
    old = runs(0, members, noise=0.3)
    mean = old.mean(axis=1, keepdims=True)
    verdict = judge_members(old, mean + 10 * (old - mean), MEASURED, 0.05)
    assert (verdict.worse, verdict.improved) == (True, False)
    assert "single members" in verdict.text


def test_only_an_improvement_beyond_the_noise_counts():
    assert judge_members(runs(0, bias=2), runs(1), MEASURED, 0.05)[:2] == (False, True)
    assert not any(judge_members(runs(0), runs(s), MEASURED, 0.05).improved for s in range(1, 20))


@pytest.mark.parametrize(("was", "now", "moved"), [(0, 2, True), (2, 0, True), (0, 0, False)])
def test_a_move_either_way_is_told_from_the_noise_whatever_the_limit(was, now, moved):
    verdict = judge_members(runs(0, bias=was), runs(1, bias=now), MEASURED, 100)
    assert verdict.beyond_noise is moved


def test_a_clear_rise_within_the_limit_is_tolerated():
    old, new = runs(0, noise=1e-6), runs(1, noise=1e-6, bias=0.1)
    assert not judge_members(old, new, MEASURED, 0.05).worse
    assert judge_members(old, new, MEASURED, 0.01).worse


def test_a_change_in_the_number_of_members_is_no_change_in_the_model():
    many, few = runs(0, 80, noise=5), runs(1, 8, noise=5)
    assert judge_members(many, few, MEASURED, 0.05)[:2] == (False, False)
    assert judge_members(few, many, MEASURED, 0.05)[:2] == (False, False)


def test_members_that_do_not_differ_are_judged_by_the_limit_alone():
    exact = np.repeat(MEASURED[:, None], 4, axis=1)
    assert not judge_members(exact, exact, MEASURED, 0.05).worse
    assert judge_members(exact, exact + 1e-3, MEASURED, 0.05).worse


def test_one_member_is_refused():
    with pytest.raises(InputError, match="1 member cannot show how runs differ"):
        judge_members(runs(0), runs(1, 1), MEASURED, 0.05)


@pytest.mark.parametrize("astray", [1, 2, 3])
def test_a_few_members_that_diverge_cannot_hide_in_the_noise_that_they_cause(astray):
    old, new = np.random.default_rng(0).normal(size=(2, 30, 10))
    new[:, :astray] += 1000
    drift = judge_members(old, new, np.zeros(30), 0.05)
    assert (drift.worse, drift.improved) == (True, False)
    assert "astray" in drift.text


def centred(seed, members, noise, error=ERROR):
    """Return runs whose mean has exactly this error."""
    table = runs(seed, members, noise)
    return table - table.mean(axis=1, keepdims=True) + (MEASURED + error)[:, None]


def single_msds(table):
    return ((table - MEASURED[:, None]) ** 2).mean(axis=0)


def stated_p(old, new):
    return float(re.search(r"p = (\S+)\)", judge_members(old, new, MEASURED, 0.05).text)[1])


@pytest.mark.parametrize(("before", "after", "p"), [(6, 7, 1 / 1716), (12, 10, 1e-4)])
def test_members_that_are_all_worse_have_the_least_p_of_a_permutation(before, after, p):
    assert stated_p(centred(0, before, 0.1), centred(1, after, 3)) == pytest.approx(p, rel=0.01)


@pytest.mark.parametrize(("before", "after", "noise"), [(3, 5, 3), (60, 45, 1.2)])
def test_very_few_or_many_members_have_the_t_test_of_their_logarithms(before, after, noise):
    old, new = centred(0, before, 1), centred(1, after, noise)
    logs = (np.log(single_msds(table)) for table in (new, old))
    expected = stats.ttest_ind(*logs, alternative="greater").pvalue
    assert stated_p(old, new) == pytest.approx(expected, rel=0.05, abs=0)


def test_a_better_mean_is_no_improvement_if_each_run_is_a_little_worse():
    signs = np.resize([1.0, -1], 400)
    old = (MEASURED + 1)[:, None] + 0 * signs
    new = MEASURED[:, None] + 1.01 * signs
    assert judge_members(old, new, MEASURED, 0.05)[:2] == (False, False)
    assert judge_members(old, new - 0.02 * signs, MEASURED, 0.05)[:2] == (False, True)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_perfect_members_allow_only_rounding_in_any_unit(unit):
    measured = unit * MEASURED
    exact = np.repeat(measured[:, None], 4, axis=1)
    assert not judge_members(exact, exact * (1 + 0.9e-12), measured, 0.05).worse
    assert not judge_members(exact * (1 + 0.9e-12), exact, measured, 0.05).improved
    assert judge_members(exact, exact * (1 + 1.2e-12), measured, 0.05).worse


def test_unequal_numbers_of_members_are_both_scored_as_the_larger():
    old, new = runs(0, 20), runs(1, 5)
    was, now = (group_msd(table).mean() for table in (old, new))
    now -= new.var(axis=1, ddof=1).mean() * (1 / 5 - 1 / 20)
    text = judge_members(old, new, MEASURED, 0.05).text
    assert f"from {was:.4g} to {now:.4g} (as for 20 members)" in text


@pytest.mark.parametrize(("before", "after", "share"), [(20, 5, 1 / 5 - 1 / 20), (5, 20, 0)])
def test_a_group_is_allowed_the_noise_that_fewer_members_add(before, after, share):
    old, new, one = runs(0, before), runs(1, after), np.zeros(30, int)
    variance = sum(jackknife_variance(table, MEASURED) for table in (old, new))
    expected = stats.t.isf(0.001, 23) * variance**0.5 + share * new.var(axis=1, ddof=1).mean()
    assert group_noise(old, new, MEASURED, one, 1) == pytest.approx([expected])


@pytest.mark.parametrize("broken", [1, 2, 3, 4])
@pytest.mark.parametrize("members_before", [10, 50])
def test_runs_that_give_zero_cannot_excuse_themselves(broken, members_before):
    old, new = runs(0, members_before, noise=0.3), runs(1, noise=0.3)
    new[:, :broken] = 0
    verdict = judge_members(old, new, MEASURED, 0.05)
    assert (verdict.worse, verdict.beyond_noise) == (True, True)


@pytest.mark.parametrize("broken", [1, 2, 4])
def test_runs_that_break_in_one_group_exceed_its_allowance(broken):
    old, new = runs(0, noise=0.3), runs(1, noise=0.3)
    new[25:, :broken] = 0
    rises = group_msd(new) - group_msd(old)
    assert (rises > group_noise(old, new, MEASURED, GROUPS, 6)).tolist() == [False] * 5 + [True]


def test_todays_standard_error_counts_up_to_five_times_the_baselines():
    old, new, one = runs(0, noise=0.01), runs(1, noise=5), np.zeros(30, int)
    standard_error = math.sqrt((1 + 5**2) * jackknife_variance(old, MEASURED))
    assert f"move it by {3 * standard_error:.3g}" in judge_members(old, new, MEASURED, 0.05).text
    allowance = stats.t.isf(0.001, 18) * standard_error
    assert group_noise(old, new, MEASURED, one, 1) == pytest.approx([allowance], rel=1e-3)


def test_a_point_that_the_baseline_hit_by_luck_still_gets_an_allowance():
    old, new = np.random.default_rng(0).normal(size=(2, 2000, 10))
    old -= old.mean(axis=1, keepdims=True)
    allowance = group_noise(old, new, np.zeros(2000), np.arange(2000), 2000)
    assert not (new.mean(axis=1) ** 2 > allowance).any()


def test_a_rare_event_is_allowed_in_a_group_where_the_baseline_had_none():
    old, new = np.zeros((2, 30, 10))
    old[0, 0] = new[29, 0] = 1
    # One event in ten runs at one of five points.
    assert group_noise(old, new, np.zeros(30), GROUPS, 6)[5] > 0.1**2 / 5


def test_a_small_site_does_not_borrow_the_noise_of_large_ones():
    scale = np.where(GROUPS == 0, 1, 1000)[:, None]
    old, new = scale * runs(0, noise=0.1), scale * runs(1, noise=0.1)
    new[:5, :2] = 0
    measured = scale[:, 0] * MEASURED
    was, now = (np.mean((table.mean(axis=1) - measured)[:5] ** 2) for table in (old, new))
    assert now - was > group_noise(old, new, measured, GROUPS, 6)[0]


def test_two_members_are_enough():
    assert judge_members(runs(0, 2, 0.01), runs(1, 2, 0.01, bias=1), MEASURED, 0.05).worse


def test_the_allowance_of_a_single_point_is_not_diluted():
    old, new = runs(0)[:1], runs(1)[:1]
    variance = jackknife_variance(old, MEASURED[:1]) + jackknife_variance(new, MEASURED[:1])
    allowance = group_noise(old, new, MEASURED[:1], GROUPS[:1], 1)
    assert allowance == pytest.approx([stats.t.isf(0.001, 18) * math.sqrt(variance)])


def test_a_few_perfect_members_cannot_become_noisy_about_a_perfect_mean():
    old = np.tile(MEASURED[:, None], 4)
    verdict = judge_members(old, old + np.array([1, -1, 2, -2]), MEASURED, 0.05)
    assert (verdict.worse, "single members" in verdict.text) == (True, True)
