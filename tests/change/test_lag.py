"""A lag is found in the whole output, and stated in the unit of its rows."""

import numpy as np
import pytest

ROWS = np.arange(40)


def wave(rows):
    return 10 + np.sin(rows / 3)


def cause(workspace, name, times, late=2, scale=1):
    """Delay a model that was measured at every third row, at two sites."""

    def table(y, rows=ROWS):
        return {"site": np.repeat(["a", "b"], len(rows)), name: np.tile(times[rows], 2), "y": y}

    measured = table(np.r_[wave(ROWS[5:35:3]), 2 * wave(ROWS[5:35:3])], ROWS[5:35:3])
    workspace.define(measured, y={"drift": "5%", "scale": scale}, keys=["site", name], time=name)
    old, new = (table(np.r_[wave(at), 2 * wave(at)] / scale) for at in (ROWS, ROWS - late))
    workspace.check(old, accept=True)
    return workspace.judge(new).drift.cause


def every(step, unit, start="2020-01-01"):
    return (np.datetime64(start, unit) + np.timedelta64(step, unit) * ROWS).astype("datetime64[s]")


@pytest.mark.parametrize(
    ("name", "times", "words"),
    [
        ("date", every(1, "D"), "2 days"),
        ("date", every(7, "D"), "14 days"),
        ("date", every(30, "D"), "60 days"),
        ("date", every(1, "M"), "2 months"),
        ("date", every(3, "h"), "6 hours"),
        ("date", every(30, "m"), "1 hour"),
        ("date", every(10, "s"), "20 seconds"),
        ("date", every(1, "D") + np.timedelta64(1, "D") * (ROWS > 19), "2 days"),
        ("date", every(2, "D") - np.timedelta64(1, "D") * (ROWS // 3), "2 steps"),
        ("date", every(28, "D") + np.timedelta64(1, "D") * (ROWS > 19), "56 days"),
        ("date", every(30, "D") + np.timedelta64(9, "D") * (ROWS > 19), "60 days"),
        ("date", every(30, "D") + np.timedelta64(9, "D") * (ROWS // 4), "2 steps"),
        ("day", 5 * ROWS, "10 days"),
        ("day", 30 * ROWS + ROWS % 2, "2 steps"),
        ("depth", 5 * ROWS, "2 steps"),
    ],
)
def test_a_lag_is_stated_in_the_unit_of_the_rows(workspace, name, times, words):
    found = cause(workspace, name, times)
    assert found.kind == "lag"
    assert f" {words} late" in found.text


def test_an_early_output_is_told_from_a_late_one_after_scale(workspace):
    assert " 3 days early" in cause(workspace, "day", ROWS, late=-3, scale=10).text


def test_series_of_one_row_each_have_no_lag(workspace):
    rows = {"site": list("abcdef"), "day": [1] * 6, "y": ROWS[:6]}
    workspace.define(rows, y={"drift": "5%"}, keys=["site", "day"], time="day")
    workspace.check(rows, accept=True)
    assert workspace.judge(rows | {"y": ROWS[:6] + 1}).drift.cause.kind == "offset"


@pytest.mark.parametrize("late", [-24, -12, -7, -6, -5, -4, 4, 5, 6, 7, 12, 24])
def test_a_lag_of_a_jagged_series_is_found_with_no_slope_to_follow(workspace, late):
    days, rain = np.arange(30, 170, 7), np.random.default_rng(0).gamma(2, 1, 200)
    workspace.define({"day": days, "y": rain[days]}, y={"drift": "5%"}, time="day")
    workspace.check({"day": range(200), "y": rain}, accept=True)
    text = workspace.judge({"day": range(200), "y": np.roll(rain, late)}).drift.cause.text
    assert f" {abs(late)} days {'late' if late > 0 else 'early'}" in text


@pytest.mark.parametrize("late", [-41, 37])
def test_a_long_lag_of_a_smooth_series_is_followed_down_its_slope(workspace, late):
    def growth(day):
        return {"day": day, "y": 1 / (1 + np.exp((150 - day) / 30))}

    days = np.arange(300)
    workspace.define(growth(days[50:250:10]), y={"drift": "5%"}, time="day")
    workspace.check(growth(days), accept=True)
    text = workspace.judge(growth(days - late) | {"day": days}).drift.cause.text
    assert f" {abs(late)} days {'late' if late > 0 else 'early'}" in text


@pytest.mark.parametrize("size", [0.3, 1, 5])
def test_an_output_that_starts_to_zigzag_has_no_lag(workspace, size):
    workspace.define(
        {"day": ROWS, "y": wave(ROWS) + 0.1}, y={"drift": "5%"}, keys=["day"], time="day"
    )
    workspace.check({"day": ROWS, "y": wave(ROWS)}, accept=True)
    found = workspace.judge({"day": ROWS, "y": wave(ROWS) + size * (-1) ** ROWS}).drift.cause
    assert found.kind == "profile"
    assert "lag" not in found.along
