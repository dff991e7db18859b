"""The paired test, the worst points and the data of the figures."""

import numpy as np
import pytest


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


def test_a_figure_has_the_baseline_at_the_points_that_it_holds(workspace):
    workspace.define("day,y\n1,0\n3,0\n", y={"drift": "5%"})
    workspace.check({"day": [1, 3], "y": [4, 6]}, accept=True)
    output = {"day": [1, 2, 3], "y": [7, 8, 9]}
    assert workspace.judge(output).plot.baseline.unpack().tolist() == [4, 6]
    workspace.measure("day,y\n1,0\n2,0\n3,0\n")
    np.testing.assert_array_equal(workspace.judge(output).plot.baseline.unpack(), [4, np.nan, 6])


def test_a_covariate_of_text_has_no_value_where_the_replicates_differ_in_it(workspace):
    soils = ["clay", "clay", "clay", "sand", "loam", "loam", "sand", "sand"]
    measured = {"day": np.arange(4).repeat(2), "soil": soils, "y": range(8)}
    workspace.define(measured, replicate="rows", covariates=["soil"])
    soil = workspace.judge({"day": range(4), "y": range(4)}).plot.axes[-1]
    assert soil.ticks == [(0, "clay"), (1, "loam"), (2, "sand")]
    np.testing.assert_array_equal(soil.values.unpack(), [0, np.nan, 1, 2])


def test_a_year_and_a_month_together_give_a_figure_its_time(workspace):
    table = {"date": ["1970-01-05", "1970-02-05", "1971-01-05"], "y": [1, 2, 3]}
    workspace.define(table, keys="date", aggregate={"by": ["year(date)", "month(date)"]})
    plot = workspace.judge(table).plot
    assert (plot.time, plot.axes[0].name) == ("date", "date")
    assert plot.axes[0].values.unpack().tolist() == [0, 31, 365]
