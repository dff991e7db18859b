"""The figures of an output that has moved, from a case and its baseline."""

import numpy as np
import pytest

from tests.support import chart_group, chart_variable, render_html

DRIFT = {"drift": "5%"}


def draw(workspace, output):
    """Return the result of `y`, and its charts by their titles."""
    variable = workspace.judge(output, html="out.html")
    return variable, {chart.title: chart for chart in chart_variable(variable)}


def find_layer(chart, name):
    (layer,) = (layer for layer in chart.layers if layer.name == name)
    return layer


def list_dates(first, days):
    return (np.datetime64(first) + np.asarray(days)).astype(str).tolist()


class Sites:
    """30 sites. The error is 0.1 at the first and 3 at the last, with signs that alternate."""

    def __init__(self, workspace, days):
        self.site, self.day = np.divmod(np.arange(30 * days), days)
        self.measured = 20.0 + 10 * (self.day % 3)
        self.old = self.measured + (self.site + 1) / 10 * (-1.0) ** self.day
        keys = {"keys": ["site", "day"], "time": "day", "groups": ["site"]}
        workspace.define(self.table(self.measured), y=DRIFT, **keys)
        workspace.check(self.table(self.old), accept=True)

    def table(self, y):
        return {"site": [f"s{code}" for code in self.site], "day": self.day, "y": y}


@pytest.mark.parametrize("days", [12, 240])
def test_the_curves_and_rings_are_of_the_site_that_changed_and_not_the_worst(workspace, days):
    sites = Sites(workspace, days)
    variable, charts = draw(workspace, sites.table(sites.old + (sites.site == 0)))

    assert [title for title in charts if title.startswith("site=")] == ["site=s0"]
    chart = charts["site=s0"]
    assert chart.groups == ("site=s0",)
    assert find_layer(chart, "baseline").y == pytest.approx(sites.old[:days])
    assert find_layer(chart, "simulated").y == pytest.approx(sites.old[:days] + 1)
    assert "The series that changed most is site=s0." in charts["Error trajectories"].notes

    assert [point.key.partition(",")[0] for point in variable.worst_points] == ["site=s0"] * 3
    listed = [f"{rank}: {point.key}" for rank, point in enumerate(variable.worst_points, 1)]
    heading = "Errors that grew most in the worst group"
    assert charts["Measured against simulated"].notes[:4] == [heading, *listed]
    assert len(chart.tags) == 3
    page = render_html(workspace.run)
    assert all(f"<th>{text}</th>" in page for text in listed)


def test_a_small_site_that_fails_is_drawn_before_those_that_changed_more(workspace):
    sites = Sites(workspace, 12)
    # MSD rises from 0.01 to 1 at the first site, and by 21%, which is over 1.2, at the last seven.
    growth = np.select([sites.site == 0, sites.site >= 23], [10, 1.1], 1)
    output = sites.measured + growth * (sites.old - sites.measured)
    variable, charts = draw(workspace, sites.table(output))
    assert [failure.group for failure in variable.failures if failure.group] == ["site=s0"]
    assert [title for title in charts if title.startswith("site=")][:2] == ["site=s0", "site=s29"]


def test_the_worst_points_are_of_the_site_that_fails_if_the_total_passes(workspace):
    sites = Sites(workspace, 12)
    # The squared error rises from 0.01 to 1 at the first site, and from 9 to 10.89 at the last.
    growth = np.select([sites.site == 0, sites.site == 29], [10, 1.1], 1)
    output = sites.measured + growth * (sites.old - sites.measured)
    variable, charts = draw(workspace, sites.table(output))
    assert [failure.group for failure in variable.failures] == ["site=s0"]
    assert [point.key.partition(",")[0] for point in variable.worst_points] == ["site=s0"] * 3
    assert len(charts["site=s0"].tags) == 3
    assert "Points whose error grew most, in site=s0" in render_html(workspace.run)


def test_each_group_of_a_variable_that_moved_has_its_own_curves(workspace):
    sites = Sites(workspace, 240)
    variable, _ = draw(workspace, sites.table(sites.old * 1.3))
    for code in (0, 13, 29):
        chart = chart_group(variable, f"site=s{code}")
        assert chart.groups == (f"site=s{code}",)
        old = sites.old[sites.site == code]
        assert find_layer(chart, "baseline").y == pytest.approx(old, rel=1e-5)
        assert find_layer(chart, "simulated").y == pytest.approx(1.3 * old, rel=1e-5)
    assert chart_group(variable, "site=nowhere") is None


def test_a_factor_is_a_straight_line_against_the_old_output(workspace):
    sites = Sites(workspace, 12)
    _, charts = draw(workspace, sites.table(sites.old * 1.3))
    means = find_layer(charts["Change by the baseline's output"], "mean")
    assert means.y == pytest.approx(0.3 * means.x, rel=1e-5)


def test_skill_is_spread_over_the_sites_before_and_after(workspace):
    sites = Sites(workspace, 12)
    _, charts = draw(workspace, sites.table(2 * sites.old - sites.measured))
    chart = charts["Distribution of NSE by site"]
    squares = (np.arange(30, 0, -1) / 10) ** 2
    variance = 200 / 3
    assert find_layer(chart, "baseline").x[::2] == pytest.approx(1 - squares / variance)
    assert find_layer(chart, "now").x[::2] == pytest.approx(1 - 4 * squares / variance)
    assert find_layer(chart, "now").y[[0, 1, -1]] == pytest.approx([0, 100 / 30, 100])


def test_a_profile_is_drawn_by_depth_and_time_with_the_surface_on_top(workspace):
    day, layer = np.divmod(np.arange(80), 8)
    keys = {"date": list_dates("2020-05-01", 7 * day), "depth": layer + 0.5}
    old = 20.0 - layer + day
    workspace.define(keys | {"y": old + 0.1}, y=DRIFT, keys=["date", "depth"])
    workspace.check(keys | {"y": old}, accept=True)
    _, charts = draw(workspace, keys | {"y": old + 3 * (layer >= 5)})

    section = charts["Change by depth and date"]
    assert section.y.low > section.y.high
    warmer = find_layer(section, "2 to 5")
    assert (len(warmer.top), warmer.top.min(), warmer.bottom.max()) == (30, 5, 8)
    means = find_layer(charts["Change by depth"], "mean")
    assert means.x == pytest.approx(np.arange(8) + 0.5)
    assert means.y == pytest.approx([0, 0, 0, 0, 0, 3, 3, 3])


def test_seasons_are_drawn_from_their_start_with_the_whole_output(workspace):
    def grow(days):
        dates = list_dates("1990-04-01", days) + list_dates("2005-10-10", days)
        days = np.tile(days, 2)
        return {"TRNO": np.repeat([1, 2], len(days) // 2), "date": dates, "y": days**2.0}

    measured = grow([30, 60, 90])
    workspace.define(measured | {"y": measured["y"] + 5}, keys=["TRNO", "date"])
    _, charts = draw(workspace, grow(np.arange(120)))

    chart = charts["TRNO=2"]
    assert chart.x.label == charts["Error trajectories"].x.label == "days since the output starts"
    assert "Day 0 is 2005-10-10." in chart.notes
    assert find_layer(chart, "measured").x.tolist() == [30, 60, 90]
    whole = find_layer(chart, "simulated")
    assert (whole.x.tolist(), whole.y.tolist()) == ([*range(120)], [d * d for d in range(120)])
    assert not {"Errors against TRNO", "Errors against date"} & charts.keys()


def test_the_whole_output_is_on_the_scale_that_is_scored(workspace):
    y = {"scale": 10, "transform": "log", "limits": {"max_msd": 9}}
    workspace.define({"day": [2, 4], "y": [15, 50]}, y=y, time="day")
    _, charts = draw(workspace, {"day": range(1, 6), "y": range(1, 6)})
    whole = find_layer(charts["Output over the measurements"], "simulated")
    assert whole.y == pytest.approx(np.log([10, 20, 30, 40, 50]))


def test_a_season_of_each_year_is_not_joined_to_the_next(workspace):
    table = {"date": list_dates("2001-01-01", range(730)), "y": np.arange(730.0)}
    workspace.define(table, y=DRIFT, keys=["date"], groups=["season(date)"])
    workspace.check(table | {"y": table["y"] + 1}, accept=True)
    variable, _ = draw(workspace, table | {"y": table["y"] + 2})
    line = find_layer(chart_group(variable, "season=JJA"), "simulated")
    assert (len(line.y), np.flatnonzero(np.isnan(line.y)).tolist()) == (2 * 92 + 1, [92])


def test_combined_points_are_named_for_what_they_are_and_not_as_a_sample(workspace):
    table = {"date": list_dates("2013-01-01", range(1461)), "y": np.arange(1461.0)}
    workspace.define(table, keys=["date"], aggregate={"by": ["year(date)", "month(date)"]})
    _, charts = draw(workspace, table | {"y": table["y"] * 2})
    notes = " ".join(note for chart in charts.values() for note in chart.notes)
    assert "48 monthly means" in notes
    assert "sample" not in notes


def test_with_calibration_the_rings_are_the_listed_validation_points(workspace):
    workspace.define({"day": range(6), "y": [0] * 6}, calibration={"day": [0, 1]})
    variable, charts = draw(workspace, {"day": range(6), "y": [9, 8, 1, 4, 3, 2]})
    assert [point.key for point in variable.worst_points] == ["day=3", "day=4", "day=5"]
    rings = {tag.text: tag.x for tag in charts["Measured against simulated"].tags}
    assert rings == {"1": 4, "2": 3, "3": 2}
