"""The facts and the profile of a change, through whole checks."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from tests.support import baseline


class Basins:
    """Two years of flow at six basins whose sizes differ a hundred thousandfold."""

    def __init__(self, workspace, seed=0):
        self.workspace = workspace
        random = self.random = np.random.default_rng(seed)
        dates = pd.date_range("2001-01-01", "2002-12-31")
        shape = (6, len(dates))
        flow = lfilter([1], [1, -0.8], random.gamma(0.3, 8, shape)) + 1
        self.table = pd.DataFrame(
            {
                "basin": np.repeat(list("abcdef"), len(dates)),
                "date": np.tile(dates, 6),
                "air": random.normal(8, 6, flow.size).round(1),
                "wind": random.gamma(2, 2, flow.size).round(1),
            }
        )
        self.old = (flow * 10.0 ** np.arange(6)[:, None]).ravel()
        self.measured = self.old * random.lognormal(0, 0.2, flow.size)
        self.month = self.table.date.dt.month.to_numpy()

    def define(self, y=None, **keys):
        self.table.assign(y=self.measured).to_csv(self.workspace.folder / "obs.csv", index=False)
        self.workspace.define(y={"drift": "5%"} | (y or {}), keys=["basin", "date"], **keys)
        assert self.workspace.check(self.output(self.old), accept=True).passed

    def output(self, values):
        return self.table[["basin", "date"]].assign(y=values)

    def drift(self, new):
        return self.workspace.check(self.output(new))["y"].drift

    def is_in(self, basins):
        return self.table.basin.isin(list(basins)).to_numpy()


@pytest.fixture
def basins(workspace):
    return Basins(workspace)


def test_a_threshold_in_another_column_is_found_with_no_set_up(basins):
    basins.define()
    is_cold = (basins.table.air <= 3).to_numpy()
    new = np.where(is_cold, 0, basins.old)
    drift = basins.drift(new)
    cold, warm = drift.cause.classes
    assert (drift.cause.kind, drift.cause.along) == ("profile", ["air"])
    assert cold.label == f"air={basins.table.air.min():g}..3"
    assert (cold.n, cold.ratio, warm.mean, warm.msd) == (is_cold.sum(), -1, 0, 0)
    assert cold.mean == pytest.approx(-basins.old[is_cold].mean())
    assert f"{is_cold.sum():,} values have turned zero" in drift.cause.text
    moved = drift.moved
    assert (moved.n, moved.up, moved.down) == (len(new), 0, is_cold.sum())
    assert moved.mean == pytest.approx((new - basins.old).mean())


def test_winter_wraps_round_the_year(basins):
    basins.define()
    cause = basins.drift(
        basins.old * np.where(np.isin(basins.month, [11, 12, 1, 2]), 1.4, 0.9)
    ).cause
    ratios = {entry.label: entry.ratio for entry in cause.classes}
    assert ratios == {"month=11..2": pytest.approx(0.4), "month=3..10": pytest.approx(-0.1)}


def test_low_flows_are_told_from_peaks_within_each_basin(basins):
    basins.define()
    rank = pd.Series(basins.old).groupby(basins.table.basin).rank(method="min") - 1
    is_low = (100 * rank // 730 <= 29).to_numpy()
    cause = basins.drift(basins.old * np.where(is_low, 0.3, 1.01)).cause
    assert [(entry.label, entry.n) for entry in cause.classes] == [
        ("level=0..29", is_low.sum()),
        ("level=30..99", (~is_low).sum()),
    ]
    assert "The relative change is larger at low values: 70% lower at level=0..29" in cause.text


def test_snow_in_two_small_basins_takes_two_dimensions(basins):
    basins.define()
    melt = np.select([np.isin(basins.month, [3, 4]), np.isin(basins.month, [6, 7])], [0.5, 1.5], 1)
    noise = basins.random.normal(1, 0.01, len(melt))
    cause = basins.drift(basins.old * np.where(basins.is_in("ab"), melt, 1) * noise).cause
    ratios = {entry.label: entry.ratio for entry in cause.classes}
    assert cause.along == ["basin", "month"]
    assert ratios["basin=a,b; month=6..7"] == pytest.approx(0.5, abs=0.01)
    assert ratios["basin=(others)"] == pytest.approx(0, abs=0.01)


def test_the_largest_basin_does_not_speak_for_all(basins):
    basins.define()
    factors = np.repeat([0.7, 0.8, 0.9, 0.95, 1.02, 1.2], 730)
    cause = basins.drift(basins.old * factors).cause
    assert (cause.kind, cause.along) == ("profile", ["basin"])
    assert "The median basin of 6 is 7.5% lower, and basin=a moved most: 30% lower" in cause.text


def test_one_basin_is_named_without_groups_and_with_when_it_began(basins):
    basins.define()
    is_changed = basins.is_in("c") & (basins.table.date >= "2002-03-05")
    drift = basins.drift(basins.old + 50 * is_changed)
    assert (drift.cause.kind, drift.cause.text[:21]) == ("group", "only basin=c changed,")
    assert [(found.labels, found.of) for found in drift.moved.within] == [(["basin=c"], 6)]
    assert (drift.moved.start, drift.moved.before_start) == ("2002-03-05", 6 * (365 + 63))


@pytest.mark.parametrize(
    ("y", "keys"),
    [
        ({}, {}),
        ({"transform": "log"}, {}),
        ({}, {"weights": "wind"}),
        ({"transform": "sqrt"}, {"aggregate": {"by": ["basin", "month(date)"], "how": "sum"}}),
    ],
)
def test_the_classes_cover_every_point_and_sum_to_the_rise(basins, y, keys):
    basins.table["wind"] += 1
    basins.define(y, **keys)
    drift = basins.drift(basins.old * np.exp(basins.table.air / 40))
    classes = drift.cause.classes
    assert (drift.cause.along, sum(entry.n for entry in classes)) == (["air"], len(basins.old))
    rise = drift.now["msd"] - drift.baseline["msd"]
    assert sum(entry.msd for entry in classes) == pytest.approx(rise, rel=1e-9)


def test_points_that_lack_the_dimension_are_a_class_of_their_own(basins):
    is_cold = (basins.table.air < 5).to_numpy()
    basins.table.loc[::10, "air"] = np.nan
    basins.define()
    *_, last = basins.drift(basins.old * np.where(is_cold, 0.5, 1)).cause.classes
    assert (last.label, last.n) == ("air=(empty)", 438)


def test_noise_is_seldom_given_a_dimension(basins):
    basins.define()
    causes = [
        basins.drift(basins.old * basins.random.normal(1, 0.1, len(basins.old))).cause
        for _ in range(20)
    ]
    assert {cause.kind for cause in causes} == {"profile"}
    assert sum(bool(cause.along) for cause in causes) <= 1


def test_a_large_change_is_searched_in_a_sample_and_measured_in_full(workspace):
    random = np.random.default_rng(1)
    table = {"day": np.arange(60_000), "heat": random.integers(0, 1000, 60_000)}
    old = random.uniform(5, 6, 60_000)
    workspace.define(table | {"y": old + 1}, y={"drift": "5%"})
    workspace.check(table | {"y": old}, accept=True)
    is_hot = table["heat"] >= 998
    _, hot = workspace.check(table | {"y": old - 2 * is_hot})["y"].drift.cause.classes
    assert (hot.label, hot.n, hot.mean) == ("heat=998..999", is_hot.sum(), pytest.approx(-2))


def test_time_is_named_before_the_level_where_both_rise_together(workspace):
    years = np.arange(1960, 2020)
    old = 300 * (1 - np.exp(-(years - 1955) / 40))
    workspace.define({"year": years, "y": old + 5}, y={"drift": "5%"}, keys="year", time="year")
    workspace.check({"year": years, "y": old}, accept=True)
    new = old + 30 * ((years - 1960) / 60) ** 3
    assert workspace.check({"year": years, "y": new})["y"].drift.cause.along[-1] == "time"


def test_experiments_are_not_told_apart_by_their_years(workspace):
    dates = [pd.date_range(f"{year}-05-01", periods=30, freq="3D") for year in (1982, 1995, 2002)]
    table = {"site": np.repeat(["c", "a", "b"], 30), "date": np.concatenate(dates).astype("M8[D]")}
    old = np.tile(np.linspace(1, 9, 30), 3)
    workspace.define(table | {"y": old + 1}, y={"drift": "5%"}, keys=["site", "date"])
    workspace.check(table | {"y": old}, accept=True)
    new = old * np.repeat([0.7, 1.1, 1.3], 30) + 0.05 * np.sin(np.arange(90))
    assert workspace.check(table | {"y": new})["y"].drift.cause.along == ["site"]


@pytest.mark.parametrize(
    ("unit", "old", "new", "text"),
    [
        ("kg", [10, 20, 30], [11, 26, 32], "15% higher on average (by 3 kg), at 3 of 3 points"),
        ("degC", [10, 20, 30], [11, 26, 32], "3 degC higher on average, at 3 of 3 points"),
        ("kg", [-10, 20, 30], [-9, 20, 23], "2 kg lower on average: higher at 1 of 3 points and"),
        ("kg", [10, 20, 30], [-1, 20, 30], "1 value has turned negative"),
        ("kg", [10, 20, 30], [7, 7, 7], "Every value is now 7"),
    ],
)
def test_the_facts_are_given_on_a_pass_too(workspace, unit, old, new, text):
    workspace.define({"day": [1, 2, 3], "y": [100] * 3}, y={"drift": "100%", "unit": unit})
    workspace.check({"day": [1, 2, 3], "y": old}, accept=True)
    y = workspace.check({"day": [1, 2, 3], "y": new})["y"]
    assert (y.passed, text in y.drift.cause.text) == (True, True)


def test_dates_are_later_by_days(workspace):
    sown = np.datetime64("2001-06-01") + np.arange(8) * 365
    workspace.define({"day": range(8), "y": sown}, y={"drift": "5%"})
    workspace.check({"day": range(8), "y": sown}, accept=True)
    cause = workspace.check({"day": range(8), "y": sown + np.arange(1, 9)})["y"].drift.cause
    assert cause.summary == "4.5 days later, at 8 of 8"


def test_an_output_that_is_only_rounded_has_no_account(basins):
    basins.define({"limits": {"min_n": 1}})
    drift = basins.drift(basins.old.astype(np.float32).astype(float))
    assert (drift.moved, drift.cause) == (None, None)


def test_a_baseline_that_keeps_a_sample_is_described_by_it(basins, monkeypatch):
    monkeypatch.setattr(baseline, "MOST_POINTS", 100)
    basins.define()
    drift = basins.drift(basins.old * np.where(np.isin(basins.month, [6, 7, 8]), 0.5, 1))
    assert (drift.cause.along, drift.moved.within) == (["month"], [])
    assert drift.cause.text.startswith(f"in a sample of {drift.moved.n:,} points")
    assert "50% lower at month=6..8" in drift.cause.text


def test_members_that_only_change_places_have_not_moved_their_mean(workspace):
    table = {"day": [1, 2, 3] * 2, "seed": [1, 1, 1, 2, 2, 2]}
    workspace.define({"day": [1, 2, 3], "y": [1, 2, 3]}, y={"drift": "5%"}, members="seed")
    workspace.check(table | {"y": [1, 2, 3, 3, 4, 5]}, accept=True)
    y = workspace.check(table | {"y": [3, 4, 5, 1, 2, 3]})["y"]
    assert (y.passed, y.drift.cause.text) == (True, "the members have changed, but not their mean")
