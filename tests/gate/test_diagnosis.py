"""What a result says of a change that has no single cause."""

import numpy as np
import pytest


def test_an_unclear_rise_names_its_largest_part_and_group(workspace, river):
    # A bias of 3 in one year of four adds 9/4, and one of -2 in another adds 1.
    output = river.output(1)
    bias = 3 * (river.year == 2002) - 2 * (river.year == 2004)
    cause = workspace.judge(output | {"y": output["y"] + bias}).drift.cause
    assert cause.kind == "unclear"
    assert cause.text.endswith("Of MSD +3.25, the largest part is SB in year=2002 (+2.25)")


def test_a_fall_is_not_blamed_on_a_group_that_rose(workspace, river):
    river.define(y={"drift": {"group": "1%"}})
    drift = workspace.judge(river.output(2, 0.1, 0.1, 0.1)).drift
    assert (drift.cause.kind, "largest part" in drift.cause.text) == ("unclear", False)


@pytest.mark.parametrize(
    ("keys", "p"), [({}, 1 / 2), ({"weights": "area"}, 1 / 32)], ids=["plain", "weighted"]
)
def test_the_paired_test_weighs_each_point_as_the_score_does(workspace, keys, p):
    # Five rises of 3 and a fall of 15, which weighs too little to cancel even one of them.
    measured = {"day": range(6), "y": [0] * 6, "area": [100] * 5 + [1]}
    workspace.define(measured, y={"drift": "5%"}, **keys)
    workspace.check({"day": range(6), "y": [1] * 5 + [4]}, accept=True)
    paired = workspace.judge({"day": range(6), "y": [2] * 5 + [1.1]}).drift.paired
    assert paired.p == p


@pytest.mark.parametrize("unit", [1e-3, 1])
def test_the_worst_point_is_the_one_that_grew_in_any_unit(workspace, unit):
    workspace.define({"day": [1, 2], "y": [0, 0]}, y={"drift": "0%"})
    workspace.check({"day": [1, 2], "y": unit * np.array([9, 1])}, accept=True)
    y = workspace.judge({"day": [1, 2], "y": unit * np.array([9, 2])})
    assert [point.key for point in y.worst_points] == ["day=2"]
