"""Aggregating by quantiles, and the groupings by day, hour and water year."""

import numpy as np
import pandas as pd
import pytest


@pytest.mark.parametrize(
    ("how", "share"), [("min", 0), ("q5", 0.05), ("median", 0.5), ("q97.5", 0.975), ("max", 1)]
)
def test_each_side_has_its_own_quantile_in_each_water_year(workspace, how, share):
    random = np.random.default_rng(1)
    dates = pd.date_range("2001-06-01", "2004-02-01")
    frame = pd.DataFrame(random.gamma(2, size=(len(dates), 2)), dates, ["measured", "simulated"])
    workspace.define(
        {"date": dates.strftime("%F"), "y": frame.measured},
        keys="date",
        aggregate={"by": "water_year(date)", "how": how},
    )
    result = workspace.judge({"date": dates.to_numpy(), "y": frame.simulated.to_numpy()})
    expected = frame.resample("YS-OCT").quantile(share)
    assert result.n == 4
    assert result.msd == pytest.approx(((expected.simulated - expected.measured) ** 2).mean())


@pytest.mark.parametrize(
    ("grouping", "biases"),
    [
        ("water_year(t)", {"water_year=2020": 1, "water_year=2021": 4}),
        ("day(t)", {"day=2020-09-30": 1, "day=2020-10-01": 4}),
        ("hour(t)", {"hour=0": 3, "hour=23": 3}),
    ],
)
def test_times_are_grouped_by_their_parts(workspace, grouping, biases):
    times = ["2020-09-30 23:30", "2020-10-01 00:00", "2020-10-01 23:00"]
    workspace.define({"t": times, "y": [0, 0, 0]}, keys="t", groups=[grouping])
    result = workspace.judge({"t": times, "y": [1, 3, 5]})
    assert {group.label: group.statistics["bias"] for group in result.groups} == biases


@pytest.mark.parametrize("how", ["q0", "q100", "q-5", "peak"])
def test_an_unknown_way_to_combine_is_refused(workspace, how):
    workspace.define({"day": [1], "y": [0]}, aggregate={"by": "day", "how": how})
    with pytest.raises(ValueError, match="a percentile such as q5"):
        workspace.judge({"day": [1], "y": [0]})


def test_a_change_of_the_peak_is_charged_to_the_points_that_reach_it(workspace):
    table = {"site": ["a"] * 20 + ["b"] * 20, "day": list(range(20)) * 2}
    flow = np.array(([1.0] * 10 + [9.0] * 10) * 2)
    aggregate = {"by": "site", "how": "max"}
    workspace.define(table | {"y": flow}, {"drift": "5%"}, keys=list(table), aggregate=aggregate)
    workspace.check(table | {"y": flow + 1}, accept=True)
    assert workspace.rules(table | {"y": np.where(flow < 5, 8, 10)}) == []
    result = workspace.judge(table | {"y": np.where(flow < 5, 8, 12)})
    assert (result.drift.baseline["msd"], result.drift.now["msd"]) == (1, 9)
    parts = [each.msd for each in result.drift.cause.classes]
    assert (parts[0], sum(parts)) == pytest.approx((0, 8))
