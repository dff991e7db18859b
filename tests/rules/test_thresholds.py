"""Both sides of each documented threshold, on scales where a wrong formula cannot pass by luck."""

import numpy as np
import pytest

from pytest_msd import InputError

SIGN = np.resize([1.0, -1.0], 20)
DAY = np.arange(20)
Y = 100.0 + DAY**2 % 7


def series(y):
    return {"day": DAY[: len(y)], "y": y}


def accept(workspace, output):
    assert workspace.rules(output, accept=True) == []


@pytest.mark.parametrize(("size", "failed"), [(4, []), (5, ["part=a"])])
def test_a_group_of_five_points_is_held_to_the_usual_limit(workspace, size, failed):
    part = np.where(size > DAY, "a", "b")
    workspace.define(series(Y) | {"part": part}, y={"drift": "50%"}, groups="part")
    accept(workspace, series(Y + SIGN))
    result = workspace.judge(series(Y + SIGN * np.where(part == "a", 1.3, 1) ** 0.5))
    assert [failure.group for failure in result.failures] == failed


@pytest.mark.parametrize(("now", "failed"), [(3.58, []), (3.6, ["day>=10"])])
def test_a_group_may_rise_by_five_percent_of_a_large_total(workspace, now, failed):
    # The bound solves now - 1 = 0.05 * (now + 100) / 2, and is 3.5897.
    workspace.define(series(Y), y={"drift": "50%"}, groups={"bin": "day", "edges": [10]})
    accept(workspace, series(Y + SIGN * np.repeat([100, 1], 10) ** 0.5))
    result = workspace.judge(series(Y + SIGN * np.repeat([100, now], 10) ** 0.5))
    assert [failure.group for failure in result.failures] == failed


@pytest.mark.parametrize(
    ("small", "failed"), [(1000 + 0.1 * SIGN[:10], ["site=b"]), (np.full(10, -1000.1), [])]
)
def test_a_sites_variance_counts_unless_it_is_only_rounding(workspace, small, failed):
    y = np.r_[Y[:10], small]
    measured = series(y) | {"site": np.repeat(["a", "b"], 10)}
    workspace.define(measured, y={"drift": "50%"}, groups="site")
    accept(workspace, series(y + SIGN * np.repeat([1, 0.01], 10)))
    result = workspace.judge(series(y + SIGN * np.repeat([1, 0.02], 10)))
    assert [failure.group for failure in result.failures] == failed


def test_a_limit_of_zero_fails_any_rise(workspace):
    workspace.define(series(Y), y={"drift": {"total": "0%", "ignore_below": 0}})
    accept(workspace, series(Y + SIGN))
    assert workspace.rules(series(Y + SIGN)) == []
    assert workspace.rules(series(Y + 1.001 * SIGN)) == ["drift"]


def test_a_total_that_rises_by_exactly_its_limit_passes(workspace):
    workspace.define(series(Y), y={"drift": "125%"})
    accept(workspace, series(Y + 2 * SIGN))
    assert workspace.rules(series(Y + 3 * SIGN)) == []
    assert workspace.rules(series(Y + 3.000001 * SIGN)) == ["drift"]


@pytest.mark.parametrize(("floor", "rules"), [(2.9, ["new_points"]), (3.1, ["no_baseline"])])
def test_new_points_are_excused_by_their_rise_in_rmsd(workspace, floor, rules):
    output = series(Y + SIGN * np.repeat([1, 4], 10))
    workspace.define(series(Y[:10]), y={"drift": {"ignore_below": floor}})
    accept(workspace, output)
    workspace.measure(series(Y))
    assert workspace.rules(output) == rules


def test_far_worse_new_points_are_set_against_the_old_ones(workspace):
    output = series(Y + np.repeat([2, 7], 10))
    workspace.define(series(Y[:10]), y={"drift": "5%"})
    accept(workspace, output)
    workspace.measure(series(Y))
    (failure,) = workspace.judge(output).failures
    assert failure.text == (
        "10 new points (from day=10), with MSD 49, bias +7, over 10 times the 4 of the old ones"
    )


@pytest.mark.parametrize(("floor", "rules"), [(1.9, ["settings"]), (2.1, [])])
def test_a_correction_is_excused_by_its_rise_in_rmsd(workspace, floor, rules):
    workspace.define(series(Y), y={"drift": {"ignore_below": floor}})
    accept(workspace, series(Y + SIGN))
    workspace.measure(series(Y - 2 * SIGN))
    assert workspace.rules(series(Y + SIGN)) == rules


@pytest.mark.parametrize(("rescored", "fails"), [(4.39, False), (4.41, True)])
def test_a_correction_beside_a_moved_output_is_held_to_the_limit(workspace, rescored, fails):
    workspace.define(series(Y), y={"drift": "10%"})
    accept(workspace, series(Y + 2 * SIGN))
    workspace.measure(series(Y + (2 - rescored**0.5) * SIGN))
    failures = workspace.judge(series(Y + 1.9 * SIGN)).failures
    assert bool(failures) == fails
    assert all("from 4 to 4.41 (limit +10%)" in failure.text for failure in failures)


def runs(bias, scatter, size=400):
    """Return ten runs whose mean has an MSD of bias^2, and each one of bias^2 + scatter^2."""
    departures = np.random.default_rng(1).normal(size=(10, size))
    departures -= departures.mean(axis=0)
    values = 100 + bias + scatter * departures / departures.std()
    days = np.tile(np.arange(size), 10)
    return {"seed": np.arange(10).repeat(size), "day": days, "y": values.ravel()}


@pytest.mark.parametrize(
    ("old", "new", "rules"),
    [
        ((1, 0.1), (1.4, 0.1), []),
        ((1, 0.1), (1.6, 0.1), ["drift"]),
        # Only the single runs' RMSD rises by over 0.5.
        ((1, 0.1), (1, 1.3), ["drift"]),
        # Only that of the mean does.
        ((1, 2), (1.7, 2), ["drift"]),
        # Both do, but within the limit.
        ((30, 0.1), (30.6, 0.1), []),
    ],
)
def test_ignore_below_holds_for_the_members_mean_and_for_single_runs(workspace, old, new, rules):
    measured = {"day": np.arange(400), "y": np.full(400, 100)}
    workspace.define(measured, y={"drift": {"ignore_below": 0.5}}, members="seed")
    accept(workspace, runs(*old))
    assert workspace.rules(runs(*new)) == rules


def test_other_seeds_add_nothing_to_the_overall_change_and_take_no_reason(workspace):
    measured = {"day": np.arange(400), "y": np.full(400, 100)}
    workspace.define(measured, y={"drift": "5%"}, members="seed")
    accept(workspace, runs(1, 2))
    before = workspace.stored()
    assert workspace.judge(runs(1.01, 2), accept_worse="why not").drift.change > 0.02
    assert workspace.run.overall.change == 0
    assert workspace.stored() == before


@pytest.mark.parametrize(("limit", "value"), [("min_sd_ratio", 1), ("max_sd_ratio", 3)])
def test_an_undefined_group_pulls_a_median_towards_failing(workspace, limit, value):
    y = np.r_[Y[:10], np.zeros(5)]
    measured = series(y) | {"site": np.repeat(list("abc"), 5)}
    workspace.define(measured, y={"group_limits": {"site": {"median": {limit: 2}}}}, groups="site")
    # The ratios are 1, 3 and undefined.
    (median,) = workspace.judge(series(y * np.repeat([1, 3, 1], 5))).limits
    assert (median.value, median.passed) == (pytest.approx(value), False)


def test_a_missed_whole_and_median_come_before_the_groups_and_the_worst_group_first(workspace):
    measured = series(Y) | {"site": np.repeat(list("abcd"), 5)}
    group_limits = {
        "site": {"median": {"max_rmsd": 1}},
        "site=a": {"max_rmsd": 100},
        "site=b": {"max_rmsd": 1},
        "site=c": {"min_nse": -10},
        "site=d": {"min_r": 0},
    }
    y = {"limits": {"max_rmsd": 1}, "group_limits": group_limits}
    workspace.define(measured, y=y, groups="site")
    # They miss by 10%, 200% and about 50% of their bounds, and the last has no value.
    values = Y + np.repeat([110, 3, 4 * Y[10:15].std(), 0], 5)
    values[15:] = 100
    failures = workspace.judge(series(values)).failures
    assert [failure.group for failure in failures] == [
        None,
        "median site",
        "site=d",
        "site=b",
        "site=c",
        "site=a",
    ]


def test_min_matched_is_met_exactly_and_stated_in_full(workspace):
    measured = {"day": np.arange(200), "y": np.arange(200)}
    workspace.define(measured, min_matched="99.5%")
    assert workspace.rules({"day": np.arange(199), "y": np.arange(199)}) == []
    (failure,) = workspace.judge({"day": np.arange(198), "y": np.arange(198)}).failures
    assert failure.text.startswith("2 of 200 have no row of output (min_matched 99.5%)")


def test_one_matched_point_can_be_enough(workspace):
    workspace.define(series(Y), min_matched="1%")
    assert workspace.rules(series(Y[:1])) == []


def test_realism_with_only_a_maximum_allows_any_low_value(workspace):
    workspace.define(series(Y[:2]), y={"realism": {"max": 5}})
    assert workspace.rules(series([-1e30, 5])) == []
    (failure,) = workspace.judge(series([-1e30, 6])).failures
    assert failure.text == "1 row of output above 5; the worst is 6 at day=1"


def test_realism_may_fix_a_value(workspace):
    workspace.define(series(Y[:2]), y={"realism": {"min": 5, "max": 5}})
    assert workspace.rules(series([5, 5])) == []


def test_a_date_that_never_comes_is_neither_unrealistic_nor_a_loss(workspace):
    variable = {"if_never": "30d", "drift": "5%", "realism": {"min": 0}}
    workspace.define("day,y\n1,2020-05-01\n2,2020-05-03\n", y=variable)
    output = {"day": [1, 2, 3], "y": ["2020-05-02", "2020-05-04", "2020-05-06"]}
    accept(workspace, output)
    assert workspace.rules(output | {"y": ["2020-05-02", "2020-05-04", None]}) == []


def test_a_logarithm_states_the_least_value_that_its_offset_allows(workspace):
    workspace.define(series(Y[:2]), y={"transform": {"log": 2}, "limits": {"max_msd": 1}})
    (failure,) = workspace.judge(series([-3, 100])).failures
    assert failure.text.startswith("log needs values above -2, unlike 1 simulated value")


@pytest.mark.parametrize(
    ("y", "key"),
    [
        ({"prediction_variance": "v", "level": 0}, "level"),
        ({"prediction_variance": "v", "level": "100%"}, "level"),
        ({"equivalence": {"tolerance": 0}}, "tolerance"),
        ({"equivalence": {"tolerance": 1, "alpha": 0}}, "alpha"),
        ({"equivalence": {"tolerance": 1, "alpha": 0.5}}, "alpha"),
        ({"f_test": {"alpha": "100%"}}, "alpha"),
        ({"prediction_variance": "v", "limits": {"min_coverage": "101%"}}, "min_coverage"),
    ],
)
def test_a_setting_just_outside_its_range_is_refused(workspace, y, key):
    workspace.define(series(Y), y={"drift": "5%", "measurement_error": 1} | y)
    with pytest.raises(InputError, match=rf"\.{key}: "):
        workspace.check(series(Y))


@pytest.mark.parametrize(
    ("limit", "advice"),
    [("max_optimism", "Add that to the case"), ("min_skill", "Add that to the variable")],
)
def test_a_limit_says_where_the_key_that_it_needs_belongs(workspace, limit, advice):
    workspace.define(series(Y), y={"limits": {limit: 1}})
    with pytest.raises(InputError, match=advice):
        workspace.check(series(Y))


@pytest.mark.parametrize(("last", "rules"), [("2020-05-04", []), ("2020-05-01", ["realism"])])
def test_dates_may_not_turn_back_across_one_that_never_comes(workspace, last, rules):
    variable = {"if_never": "30d", "realism": {"increasing": "day"}}
    workspace.define("day,y\n1,2020-05-01\n", y=variable)
    assert workspace.rules({"day": [1, 2, 3], "y": ["2020-05-02", None, last]}) == rules


def test_empty_group_limits_are_nothing_to_check(workspace):
    workspace.define(series(Y), y={"group_limits": {}}, groups="day")
    with pytest.raises(InputError, match="nothing to check"):
        workspace.check(series(Y))


def test_a_drift_limit_that_is_null_keeps_its_default(workspace):
    workspace.define(series(Y), y={"drift": {"total": None, "ignore_below": None}})
    accept(workspace, series(Y + SIGN))
    assert workspace.rules(series(Y + 1.02 * SIGN)) == []
    assert workspace.rules(series(Y + 1.03 * SIGN)) == ["drift"]


def test_a_small_group_that_has_no_output_fails_a_limit_on_skill(workspace):
    measured = series(Y) | {"site": np.where(DAY < 18, "a", "b")}
    y = {"group_limits": {"each": {"min_nse": 0}}}
    workspace.define(measured, y=y, groups="site", min_matched="50%")
    assert workspace.rules(series(Y)) == []
    assert workspace.rules(series(Y[:18])) == ["min_nse"]


def test_the_account_of_other_seeds_gives_only_the_facts(workspace):
    measured = {"day": np.arange(400), "y": np.full(400, 100)}
    workspace.define(measured, y={"drift": "5%"}, members="seed")
    accept(workspace, runs(1, 2))
    drift = workspace.judge(runs(1.01, 2)).drift
    assert drift.cause.text == f"{drift.moved.text}. Other seeds could move MSD as much"


def test_limits_on_a_median_error_and_on_a_sum_go_together(workspace):
    workspace.define(series(Y), y={"limits": {"max_rmsd": 2, "max_mdae": 2}})
    assert workspace.rules(series(Y + SIGN)) == []


def test_a_stochastic_model_has_improved_only_beyond_its_noise(workspace):
    measured = {"day": np.arange(400), "y": np.full(400, 100)}
    workspace.define(measured, y={"drift": "5%"}, members="seed")
    accept(workspace, runs(1, 2))
    drift = workspace.judge(runs(0.99, 2), accept=True).drift
    assert (drift.status, workspace.run.cases[0]["y"].accepted) == ("unchanged", None)


@pytest.mark.parametrize(
    ("rescored", "groups", "drift", "rules"),
    [
        (1.9, "site", "5%", []),
        (2.1, "site", "5%", ["settings"]),
        (2.1, "site", {"group": "off"}, []),
        (2.1, {"bin": "day", "edges": [10]}, "5%", []),
    ],
)
def test_a_correction_may_not_double_a_site_whose_output_moved(
    workspace, rescored, groups, drift, rules
):
    site = {"site": np.repeat(["a", "b"], 10)}
    workspace.define(series(Y) | site, y={"drift": drift}, groups=groups)
    accept(workspace, series(Y + np.repeat([10, 1], 10)))
    corrected = Y + np.repeat([0, 1 - rescored**0.5], 10)
    workspace.measure(series(corrected) | site)
    assert workspace.rules(series(corrected + np.repeat([10, 0], 10))) == rules


@pytest.mark.parametrize(("gained", "words"), [(1, "gained it"), (2, "gained them")])
def test_points_that_the_output_gained_are_said_to_be_its_own(workspace, gained, words):
    workspace.define(series(Y), y={"drift": "5%"}, min_matched="50%")
    accept(workspace, series(Y[:-gained] + 1))
    (failure,) = workspace.judge(series(Y + 1)).failures
    assert words in failure.text


def test_a_miss_tells_whether_it_counts_from_an_earlier_best(workspace, river):
    workspace.check(river.output(1.04, 1.04, 1.04, 0.5), accept=True)
    missed = {
        miss.group: miss.is_from_best for miss in workspace.judge(river.output(2)).drift.missed
    }
    assert (missed[None], missed["year=2001"], missed["year=2004"]) == (False, True, False)
