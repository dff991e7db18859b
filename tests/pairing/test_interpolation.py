"""Interpolation beside members, other series and times of day."""

import pytest

SERIES = {"time": "day", "interpolate": {"max_gap": 4}}


def test_a_point_that_only_some_members_have_is_interpolated_for_the_others(workspace):
    workspace.define({"day": [2], "y": [0]}, members="seed", **SERIES)
    assert workspace.judge({"seed": list("abb"), "day": [2, 1, 3], "y": [1, 10, 20]}).bias == 8


def test_a_series_that_was_not_measured_lends_no_value_to_another(workspace):
    measured = {"site": ["a"], "day": [2], "y": [0]}
    workspace.define(measured, keys=["site", "day"], members="seed", **SERIES)
    output = {"seed": [1, 1, 2, 2, 2], "site": list("aaaax"), "day": [1, 3, 1, 3, 2]}
    assert workspace.judge(output | {"y": [1, 3, 1, 3, 900]}).bias == 2


def test_a_repeated_row_is_refused_where_other_points_are_sound(workspace):
    workspace.define({"day": [2, 6], "y": [0, 0]}, members="seed", **SERIES)
    output = {"seed": list("aaaabbbbb"), "day": [1, 3, 5, 7, 1, 3, 5, 7, 7], "y": range(9)}
    assert workspace.error(output).startswith("the output has two rows for day=6.")


@pytest.mark.parametrize(("measured", "bias"), [("2020-01-02", 24), ("2020-01-02 06:00", 18)])
def test_the_time_of_day_counts_only_if_the_measurements_have_one(workspace, measured, bias):
    workspace.define({"date": [measured], "y": [0]}, keys="date", interpolate={"max_gap": "2d"})
    output = {"date": ["2020-01-01 12:00", "2020-01-03 12:00"], "y": [0, 48]}
    assert workspace.judge(output).bias == pytest.approx(bias)


def test_numbers_are_not_interpolated_as_if_they_were_dates(workspace):
    workspace.define({"day": ["1970-01-03"], "y": [0]}, interpolate={"max_gap": "4d"})
    assert "holds dates in only one of" in workspace.error({"day": [1, 3], "y": [1, 3]})


def test_interpolation_needs_the_time_in_the_output(workspace):
    workspace.define({"day": [1, 2], "y": [0, 0]}, **SERIES)
    assert "in the output too" in workspace.error({"y": [1]}, where={"day": 1})
