"""How far a group's MSD may rise, by its kind and size."""

import numpy as np
import pytest

SIGN = np.tile([1.0, -1.0], 10)
DAYS = np.tile(np.arange(10), 2)


def two_sites(small):
    """Return ten days at a large site, whose errors will be 1, and at a small one."""
    return {"site": np.repeat([1, 2], 10), "day": DAYS, "y": np.r_[100 + DAYS[:10], small]}


def with_errors(measured, small_msd):
    errors = np.repeat([1, small_msd**0.5], 10) * SIGN
    return measured | {"y": measured["y"] + errors}


def failed_groups(workspace, measured, groups, was, now):
    variable = {"drift": {"total": "50%"}}
    workspace.define(measured, y=variable, keys=["site", "day"], groups=groups)
    workspace.check(with_errors(measured, was), accept=True)
    return [failure.group for failure in workspace.judge(with_errors(measured, now)).failures]


@pytest.mark.parametrize(("now", "failed"), [(0.000299, []), (0.000301, ["site=2"])])
def test_a_small_site_may_rise_by_two_percent_of_its_own_variance(workspace, now, failed):
    # The variance is 0.01.
    measured = two_sites(0.5 + 0.1 * SIGN[:10])
    assert failed_groups(workspace, measured, "site", 0.0001, now) == failed


@pytest.mark.parametrize(
    ("small", "groups", "label"),
    [
        (np.full(10, 0.1), "site", "site=2"),
        (100 + 10 * SIGN[:10], "site", "site=2"),
        (0.5 + 0.1 * SIGN[:10], {"bin": "site", "edges": [2]}, "site>=2"),
    ],
    ids=["constant", "a larger variance", "a bin"],
)
@pytest.mark.parametrize(("now", "fails"), [(0.0358, False), (0.036, True)])
def test_other_groups_may_rise_by_five_percent_of_the_total(
    workspace, small, groups, label, now, fails
):
    # The bound solves now - 0.01 = 0.05 * (now + 1) / 2, and is 0.035897.
    assert failed_groups(workspace, two_sites(small), groups, 0.01, now) == [label] * fails


@pytest.mark.parametrize(
    ("was", "now", "drift", "fails"),
    [
        # The variable's MSD is (4 * was + 30) / 34 in the baseline.
        (0.25, 1.15, {}, False),
        (0.25, 1.17, {}, True),
        (4, 7.9, {}, False),
        (4, 8.1, {}, True),
        (4, 8.1, {"group": "200%"}, False),
        (4, 9, {"group": "off"}, False),
    ],
)
def test_a_group_of_four_points_must_double_and_rise_by_the_variables_msd(
    workspace, river, was, now, drift, fails
):
    river.define(river.measured(slice(6, None)), y={"drift": {"total": "100%"} | drift})
    workspace.check(river.output(was, 1, 1, 1), accept_worse="fewer points")
    y = workspace.judge(river.output(now, 1, 1, 1))
    assert [failure.group for failure in y.failures] == ["year=2001"] * fails
