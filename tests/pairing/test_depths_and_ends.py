"""`interpolate` with `hold`, `along` and `layer_tops`."""

import numpy as np
import pytest

PROFILES = {"keys": ["date", "depth"]}
JUNE = [f"2021-06-{day:02}" for day in range(1, 11)]


def season(days):
    return {"date": JUNE[:days], "y": [10 * day for day in range(1, days + 1)]}


def test_both_ends_are_held_and_counted(workspace):
    workspace.define({"day": [0, 2, 3, 6], "y": [0] * 4}, interpolate={"hold": 2, "max_gap": 2})
    y = workspace.judge({"day": [1, 3, 4], "y": [10, 30, 40]})
    assert y.bias == (10 + 20 + 30 + 40) / 4
    assert (y.counts.matched, y.counts.interpolated, y.counts.held) == (4, 1, 2)


@pytest.mark.parametrize(
    ("day", "reason"),
    [
        (9, "It lies 4d past the output's last date (hold 1d)"),
        (0, "It lies 2d before the output's first date (hold 1d)"),
        (3, "It lies in a gap of 3d in the output's date ('interpolate' has no 'max_gap')"),
    ],
)
def test_a_point_out_of_reach_is_unmatched_with_its_distance(workspace, day, reason):
    measured = {"date": [JUNE[2], JUNE[day]], "y": [0, 0]}
    workspace.define(measured, keys="date", interpolate={"hold": "1d"})
    (failure,) = workspace.judge({"date": [JUNE[2], JUNE[5]], "y": [1, 1]}).failures
    assert (failure.rule, failure.text.endswith(reason)) == ("unmatched", True)


def test_a_series_is_not_held_from_another_or_from_nothing(workspace):
    measured = {"site": ["a", "b"], "day": [2, 2], "y": [0, 0]}
    workspace.define(measured, keys=["site", "day"], time="day", interpolate={"hold": 9})
    assert workspace.judge({"site": ["a"], "day": [1], "y": [5]}).counts.matched == 1
    assert workspace.judge({"site": ["c"], "day": [1], "y": [5]}).counts.matched == 0


@pytest.mark.parametrize("days", [5, 7])
def test_hold_keeps_the_points_when_a_season_ends_on_another_day(workspace, days):
    workspace.define(season(7), {"drift": "1000%"}, keys="date", interpolate={"hold": "30d"})
    workspace.check(season(6), accept=True)
    assert workspace.rules(season(days)) == []
    assert workspace.judge(season(days)).counts.held == 7 - days


def test_a_baseline_knows_hold_but_not_a_gap_in_time(workspace):
    workspace.define(season(7), {"drift": "5%"}, keys="date")
    workspace.check(season(7), accept=True)
    workspace.define(y={"drift": "5%"}, keys="date", interpolate={"max_gap": "2d"})
    assert workspace.rules(season(7)) == []
    workspace.define(y={"drift": "5%"}, keys="date", interpolate={"hold": "30d"})
    (failure,) = workspace.judge(season(7)).failures
    assert failure.text == "'interpolate' was unset and is now hold 30d"


def test_each_variable_may_reach_its_own_way(workspace):
    limits = {"limits": {"max_msd": 1e9}}
    variables = {
        "a": limits,
        "b": limits | {"interpolate": {"hold": 5}},
        "c": limits | {"interpolate": "off"},
    }
    values = {name: [0, 0, 0] for name in variables}
    workspace.define({"day": [1, 2, 7]} | values, variables=variables, interpolate={"max_gap": 2})
    result = workspace.check({"day": [1, 3]} | {name: [1, 3] for name in variables})
    assert [result[name].counts.matched for name in variables] == [2, 3, 1]


def test_depth_and_time_are_interpolated_on_layers_that_move(workspace):
    random = np.random.default_rng(1)
    layers = {day: np.sort(random.uniform(0, 10, 4 + day)) for day in (0, 2, 4)}
    values = {day: random.normal(size=len(depths)) for day, depths in layers.items()}
    measured = {"date": [], "depth": [], "y": []}
    for day in range(5):
        for depth in (0, 2.5, 5, 10):
            in_profiles = [np.interp(depth, layers[each], values[each]) for each in layers]
            measured["date"].append(JUNE[day])
            measured["depth"].append(depth)
            measured["y"].append(np.interp(day, list(layers), in_profiles))
    interpolate = [{"along": "depth", "max_gap": 10, "hold": 10}, {"max_gap": "2d"}]
    workspace.define(measured, interpolate=interpolate, **PROFILES)
    output = {
        "date": [JUNE[day] for day, depths in layers.items() for _ in depths],
        "depth": np.concatenate(list(layers.values())),
        "y": np.concatenate(list(values.values())),
    }
    y = workspace.judge(output)
    assert (y.n, y.msd) == (20, pytest.approx(0, abs=1e-20))


def test_several_keys_may_share_one_reach(workspace):
    interpolate = {"along": ["x", "z"], "max_gap": 4}
    workspace.define({"x": [1], "z": [3], "y": [0]}, keys=["x", "z"], interpolate=interpolate)
    assert workspace.judge({"x": [0, 0, 4, 4], "z": [0, 4, 0, 4], "y": [0, 4, 40, 44]}).bias == 13


def lake(tops, temperatures):
    xarray = pytest.importorskip("xarray")
    dims = ("date", "layer")
    dates = np.array(JUNE[: len(tops)], "datetime64[ns]")
    return xarray.Dataset({"y": (dims, temperatures), "z": (dims, tops)}, {"date": dates})


def test_depths_are_counted_from_the_highest_layer_and_unused_layers_are_no_output(workspace):
    measured = {"date": [JUNE[0], JUNE[0], JUNE[1]], "depth": [0, 3, 2], "y": [20, 15, 14]}
    interpolate = {"along": "depth", "layer_tops": "z", "max_gap": 5, "hold": 1}
    rules = {"drift": "5%", "realism": {"min": 0}}
    workspace.define(measured, rules, interpolate=interpolate, **PROFILES)
    # The middles lie 5 and 1 deep on the first day, and 7, 3 and 1 on the second.
    output = lake([[6, 8, np.nan], [6, 8, 10]], [[10, 20, np.nan], [4, 12, 16]])
    y = workspace.judge(output, accept=True)
    assert (y.passed, y.msd, y.counts.interpolated, y.counts.held) == (True, 0, 2, 1)
    fewer_layers = lake([[6, 8, np.nan], [2, 4, np.nan]], [[10, 20, np.nan], [12, 16, np.nan]])
    assert workspace.rules(fewer_layers) == []


def test_two_profiles_of_one_day_are_not_mixed(workspace):
    interpolate = {"along": "depth", "max_gap": 9}
    workspace.define(
        {"date": JUNE[:1], "depth": [2], "y": [0]}, interpolate=interpolate, **PROFILES
    )
    times = [f"{JUNE[0]} {hour}:00" for hour in (10, 10, 22, 22)]
    output = {"date": times, "depth": [1, 3, 1.5, 3.5], "y": [1, 2, 3, 4]}
    assert "two profiles in one day" in workspace.error(output)


@pytest.mark.parametrize(
    ("interpolate", "words"),
    [
        ({"along": "depth", "hold": "2d"}, "hold: 'depth' holds numbers"),
        ({"along": ["depth", "date"], "max_gap": 2}, "list a mapping for each"),
        ([{"hold": "1d"}, {"along": "date", "hold": "2d"}], "names 'date' twice"),
        ({"along": "depth", "layer_tops": "y", "hold": 1}, "already has a column 'depth'"),
    ],
)
def test_settings_that_do_not_suit_the_files_are_refused(workspace, interpolate, words):
    table = {"date": JUNE[:1], "depth": [2], "y": [0]}
    workspace.define(table, interpolate=interpolate, **PROFILES)
    assert words in workspace.error(table)


def test_fixed_layers_may_be_resampled_first_but_not_layers_that_move(workspace):
    measured = {"date": JUNE[:1], "depth": [2], "y": [0]}
    times = [f"{day} {hour}:00" for day in JUNE[:2] for hour in ("00", "00", "12", "12")]
    output = {"date": times, "y": [1, 3, 5, 7] * 2}
    interpolate = {"along": "depth", "max_gap": 9}
    workspace.define(measured, interpolate=interpolate, resample="mean", **PROFILES)
    assert workspace.judge(output | {"depth": [1, 3] * 4}).bias == 4
    workspace.define(interpolate=interpolate | {"layer_tops": "z"}, resample="mean", **PROFILES)
    assert "no series in time to combine" in workspace.error(output | {"z": [1, 3] * 4})


def test_the_profiles_of_two_lakes_are_not_mixed(workspace):
    measured = {"date": JUNE[:1], "depth": [3], "y": [0]}
    interpolate = {"along": "depth", "layer_tops": "z", "max_gap": 9}
    output = lake([[6, 8]], [[10, 20]]).expand_dims(lake=["a", "b"])
    output = output.assign(z=output.z + 0.5 * (output.lake == "b"))
    workspace.define(measured, interpolate=interpolate, **PROFILES)
    assert "their profiles would be mixed" in workspace.error(output)
    workspace.define(interpolate=interpolate, simulated={"where": {"lake": "a"}}, **PROFILES)
    assert workspace.judge(output).bias == 15
