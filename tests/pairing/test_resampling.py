"""Combining the shorter periods of one side over those of the other."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tests.pairing.period_tables import (
    LOOSE,
    MONTHS,
    define,
    fluxnet,
    grid,
    restate,
    series,
    table,
)


@pytest.mark.parametrize("how", ["mean", "sum", "min", "max"])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (-2, 3)])
def test_the_output_is_converted_and_combined_over_each_measured_day(workspace, how, scale, offset):
    output = series("2020-01-01", 48 * 6, "30min")
    measured = series("2020-01-02", 3, "2D", seed=1)
    define(workspace, measured, resample=how, y=LOOSE | {"scale": scale, "offset": offset})
    result = workspace.judge(table(output.sample(frac=1, random_state=0)))
    expected = (output * scale + offset).resample("D").agg(how) - measured
    assert result.msd == pytest.approx((expected**2).mean())
    assert (result.counts.matched, result.counts.resampled) == (3, 3)


def test_each_variable_may_combine_one_column_its_own_way(workspace):
    output = series("2020-01-01", 48, "h")
    days = output.resample("D")
    measured = pd.DataFrame({"high": days.max(), "y": days.mean() + 1, "low": days.min()})
    variables = {
        "high": LOOSE | {"resample": "max", "simulated_column": "y"},
        "y": LOOSE,
        "low": LOOSE | {"resample": "min", "simulated_column": "y"},
    }
    text = measured.to_csv(index_label="date")
    workspace.define(text, keys=["date"], resample="mean", variables=variables)
    results = workspace.check(table(output)).variables
    assert [(each.name, round(each.msd, 9)) for each in results] == [
        ("high", 0),
        ("y", 1),
        ("low", 0),
    ]
    workspace.define(keys=["date"], variables=variables)
    assert "variables.y: a row stands for a day in obs.csv" in workspace.error(table(output))


def test_a_period_with_a_hole_in_its_output_is_unmatched_and_the_step_is_named(workspace):
    output = series("2020-01-01", 72, "h")
    define(workspace, series("2020-01-01", 3, "D"), resample="mean")
    result = workspace.judge(table(output.drop(pd.Timestamp("2020-01-02 07:00"))))
    assert result.counts.matched == 2
    assert "lacks the step that starts at 2020-01-02T07" in result.failures[0].text


def test_a_repeated_step_is_refused_and_does_not_make_up_for_a_hole(workspace):
    output = series("2020-01-01", 72, "h")
    define(workspace, series("2020-01-01", 3, "D"), resample="mean")
    repeated = pd.concat([output, output.iloc[[30]]])
    assert "two rows for one step of 2020-01-02" in workspace.error(table(repeated))
    assert workspace.rules(table(repeated.drop(output.index[40]))) == ["unmatched"]


@pytest.mark.parametrize("how", ["mean", "min", "max"])
def test_a_nan_in_one_step_fails_whatever_min_matched_says(workspace, how):
    output = series("2020-01-01", 72, "h")
    output.iloc[30] = np.nan
    define(workspace, series("2020-01-01", 3, "D"), resample=how, min_matched="10%")
    assert workspace.rules(table(output)) == ["unmatched"]


def test_realism_judges_the_steps_and_not_their_means(workspace):
    output = series("2020-01-01", 48, "h").clip(lower=1)
    output.iloc[5] = -1
    define(workspace, series("2020-01-01", 2, "D"), resample="mean", y={"realism": {"min": 0}})
    assert workspace.rules(table(output)) == ["realism"]


@pytest.mark.parametrize(("how", "days"), [("mean", 3), ("max", 3), ("sum", 2)])
def test_a_period_that_lacks_too_many_measurements_is_not_measured(workspace, how, days):
    measured = series("2020-01-01", 48 * 4, "30min")
    measured.iloc[48:57] = measured.iloc[100:110] = np.nan
    workspace.define(fluxnet(measured, "30min"), keys=["date"], resample=how)
    restate(workspace, {"format": "fluxnet"})
    output = series("2020-01-01 12:00", 4, "D", seed=1)
    result = workspace.judge(table(output))
    errors = output.to_numpy() - measured.resample("D").agg(how)
    is_kept = measured.resample("D").count() >= (48 if how == "sum" else 39)
    assert result.msd == pytest.approx((errors[is_kept] ** 2).mean())
    assert (result.counts.resampled, result.counts.incomplete) == (days, 4 - days)


def test_measured_days_that_the_output_does_not_reach_are_still_due(workspace):
    define(workspace, series("2020-01-01", 24 * 4, "h"), resample="mean")
    result = workspace.judge(table(series("2020-01-01", 2, "D")))
    assert (result.counts.points, result.counts.matched, result.passed) == (4, 2, False)


def test_replicates_are_resampled_one_by_one_and_a_repeat_is_refused(workspace):
    plots = {"a": series("2020-01-01", 48, "h"), "b": series("2020-01-01", 48, "h", seed=1)}
    frame = pd.concat(plots, names=["plot", "date"]).rename("y")
    workspace.define(frame.to_csv(), keys=["date"], replicate="plot", resample="max")
    output = (plots["a"].resample("D").max() + plots["b"].resample("D").max()) / 2 + 1
    result = workspace.judge(table(output))
    assert (result.msd, result.counts.max_replicates) == (pytest.approx(1), 2)
    workspace.measure(pd.concat([frame, frame.iloc[[3]]]).to_csv())
    assert "is measured twice" in workspace.error(table(output))


def test_sites_may_have_weeks_that_start_on_different_days(workspace):
    output = series("2020-01-01", 30, "D")
    starts = [("a", 0), ("a", 7), ("b", 2), ("b", 9)]
    rows = [f"{site},{output.index[at]},{output.iloc[at : at + 7].sum()}" for site, at in starts]
    workspace.define("\n".join(["site,date,y", *rows]), keys=["site", "date"], resample="sum")
    restate(workspace, {"period": "week"})
    both = table(pd.concat([output, output]), site=np.repeat(["a", "b"], 30))
    result = workspace.judge(both)
    assert (result.n, result.msd) == (4, pytest.approx(0))


def test_members_are_resampled_apart(workspace):
    output = series("2020-01-01", 72, "h")
    define(workspace, output.resample("D").mean(), resample="mean", members="seed")
    runs = table(pd.concat([output + 1, output + 3]), seed=np.repeat([1, 2], 72))
    assert workspace.judge(runs).bias == pytest.approx(2)


def test_no_value_is_split_between_periods(workspace):
    define(workspace, pd.Series([1.0, 2, 3], MONTHS), {"period": "month"}, resample="mean")
    error = workspace.error(table(series("2020-01-01", 13, "7D")))
    assert "from 2020-01-29 to 2020-02-05, which lies partly in" in error


def test_irregular_steps_and_a_case_with_no_dates_are_refused(workspace):
    define(workspace, series("2020-01-01", 2, "D"), resample="mean")
    output = series("2020-01-01", 2000, "min").sample(40, random_state=0)
    assert "steps that are not regular" in workspace.error(table(output))
    workspace.define({"day": [1], "y": [1]}, resample="mean")
    assert "'resample' needs a key that holds dates" in workspace.error({"day": [1], "y": [1]})


@pytest.mark.parametrize("measured_step", ["D", "h"])
def test_a_baseline_holds_only_for_its_own_resample(workspace, measured_step):
    steps = {"D": series("2020-01-01", 6, "D"), "h": series("2020-01-01", 144, "h")}
    measured = steps.pop(measured_step)
    output = table(*steps.values())
    define(workspace, measured, resample="mean", y={"drift": "5%"})
    assert workspace.rules(output, accept=True) == workspace.rules(output) == []
    define(workspace, measured, resample="max", y={"drift": "5%"})
    assert "settings" in workspace.rules(output)


def test_a_daily_grid_is_resampled_cell_by_cell(workspace):
    days = pd.date_range("2020-01-01", periods=91)
    values = np.random.default_rng(0).random((91, 2, 3))
    coords = {"time": days, "lat": [0.5, 1.5], "lon": [1.0, 2, 3]}
    output = xr.DataArray(values, coords, name="y")
    (output.resample(time="MS").mean() + 2).to_netcdf("obs.nc")
    define(workspace, pd.Series([1.0]), {"period": "month"}, keys=list(coords), resample="mean")
    config = workspace.folder / "msd.yaml"
    config.write_text(config.read_text().replace("obs.csv", "obs.nc"))
    result = workspace.judge(output)
    assert (result.n, result.msd) == (18, pytest.approx(4))


def test_steps_that_a_flag_excludes_count_as_lacking(workspace):
    measured = series("2020-01-01", 72, "h")
    is_filled = np.isin(np.arange(72), [0, 1, *range(30, 36)])
    text = pd.DataFrame({"y": measured, "qc": is_filled.astype(int)}).to_csv(index_label="date")
    workspace.define(text, keys=["date"], resample="mean", y=LOOSE | {"where": {"qc": 0}})
    result = workspace.judge(table(measured[~is_filled].resample("D").mean() + 1))
    assert (result.n, result.msd, result.counts.incomplete) == (2, pytest.approx(1), 1)


def test_a_station_takes_the_resampled_series_of_its_nearest_cell(workspace):
    starts = pd.date_range("2020-01-01", periods=48, freq="h")
    ends = starts + pd.Timedelta("1h")
    output = grid(np.arange(48.0), starts, ends, ends)
    output["y"] = output.y + xr.DataArray([[0, 100]], {"lat": [50.0], "lon": [5.0, 6.0]})
    workspace.define(
        "site,lat,lon,time,y\na,50,5.9,2020-01-01,111.5\na,50,5.9,2020-01-02,135.5\n",
        keys=["site", "time"],
        nearest={"within": "30km"},
        resample="mean",
    )
    result = workspace.judge(output)
    assert (result.n, result.msd) == (2, 0)


def test_directions_are_averaged_round_the_circle(workspace):
    hours = pd.Series([350.0, 20] * 24, pd.date_range("2020-01-01", periods=48, freq="h"))
    days = pd.Series([8.0, 2], pd.date_range("2020-01-01", periods=2))
    for measured, output in ((hours, days), (days, hours)):
        define(workspace, measured, resample="mean", y=LOOSE | {"wrap": 360})
        assert workspace.judge(table(output)).rmsd == pytest.approx(3)
    define(workspace, days, resample="max", y=LOOSE | {"wrap": 360})
    assert "directions have no max" in workspace.error(table(hours))


@pytest.mark.parametrize(("period", "words"), [("month", "the same period"), ("200d", "overlap")])
def test_a_period_that_is_far_longer_than_the_rows_is_refused(workspace, period, words):
    daily = series("2020-01-01", 400, "D")
    define(workspace, daily, {"period": period}, resample="mean")
    assert words in workspace.error(table(daily))


def test_months_count_by_their_lengths_in_a_yearly_mean(workspace):
    daily = series("2019-01-01", 731, "D")
    define(workspace, daily.resample("YS").mean(), {"period": "year"}, resample="mean")
    assert workspace.judge(table(daily.resample("ME").mean())).msd == pytest.approx(0)


def test_a_period_may_run_on_from_one_file_of_output_into_the_next(workspace):
    output = series("2020-01-01", 96, "h")
    for number, start in enumerate(range(0, 96, 10)):
        output.iloc[start : start + 10].rename("y").to_csv(f"out{number}.csv", index_label="date")
    define(workspace, output.resample("D").min() - 1, resample="min")
    result = workspace.judge("out*.csv")
    assert (result.n, result.msd) == (4, pytest.approx(1))


@pytest.mark.parametrize("midnight", ["24:00", "00:00"])
def test_a_long_file_of_steps_means_what_a_short_one_does(workspace, midnight):
    output = series("2000-01-01", 144 * 400, "10min")
    ends = output.index + pd.Timedelta("10min")
    stamps = np.datetime_as_string(ends.to_numpy(), "m").astype(object)
    if midnight == "24:00":
        stamps[143::144] = output.index[143::144].strftime("%Y-%m-%dT24:00")
    output.set_axis(stamps).rename("y").to_csv("out.csv", index_label="date")
    simulated = {} if midnight == "24:00" else {"stamp": "end"}
    define(workspace, output.resample("D").sum() + 1, resample="sum", simulated=simulated)
    result = workspace.judge("out.csv")
    assert (result.n, result.msd) == (400, pytest.approx(1))
