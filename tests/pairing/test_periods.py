"""What a time stands for, as its format or its source says."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tests.pairing.period_tables import (
    MONTHS,
    define,
    define_grid,
    fluxnet,
    grid,
    restate,
    save,
    series,
    table,
)


def write_stated_means(kind, daily):
    """Return a file of means as its agency writes it, and the keys that read it."""
    if kind == "weeks":
        # The last week of a year takes in the days that are left over.
        week = np.minimum((daily.index.day_of_year - 1) // 7, 51) + 52 * daily.index.year
        weeks = [part for _, part in daily.groupby(week)]
        rows = [f"{w.index[0]:%Y%m%d},{w.index[-1]:%Y%m%d},{w.mean()},1" for w in weeks]
        return "\n".join(["TIMESTAMP_START,TIMESTAMP_END,y,TA_F", *rows, ""])
    if kind == "usgs":
        rows = [f"1\t{t.year}\t{t.month}\t{y}" for t, y in daily.resample("MS").mean().items()]
        return "\n".join(["site_no\tyear_nu\tmonth_nu\ty", "5s\t4s\t2s\t12n", *rows, ""])
    if kind == "water years":
        mean = daily["2019-10-01":"2020-09-30"].mean()
        return f"# Statistics by water year\nsite_no\tyear_nu\ty\n5s\t4s\t12n\n1\t2020\t{mean}\n"
    step, digits = {"months": ("MS", "%Y%m"), "years": ("YS", "%Y")}[kind]
    rows = [f"{t:{digits}},{y},1" for t, y in daily.resample(step).mean().items()]
    return "\n".join(["TIMESTAMP,y,TA_F", *rows, ""])


@pytest.mark.parametrize("kind", ["weeks", "months", "years", "usgs", "water years"])
def test_means_that_a_format_states_never_pair_with_one_day(workspace, kind):
    daily = series("2019-01-01", 731, "D")
    workspace.define(write_stated_means(kind, daily), keys=["date"])
    assert "Add 'resample: mean'" in workspace.error(table(daily))
    workspace.define(keys=["date"], resample="mean")
    result = workspace.judge(table(daily + 1))
    assert (result.passed, result.msd) == (True, pytest.approx(1))


def test_hourly_output_never_pairs_with_the_first_half_hour(workspace):
    measured = series("2014-07-01", 96, "30min")
    output = table(measured.resample("h").mean())
    workspace.define(fluxnet(measured, "30min"), keys=["date"])
    assert "30min in obs.csv and for an hour in the output" in workspace.error(output)
    workspace.define(keys=["date"], resample="mean")
    result = workspace.judge(output)
    assert (result.n, result.msd) == (48, pytest.approx(0))


def test_a_model_that_stamps_the_end_pairs_by_either_stamp_of_fluxnet(workspace):
    measured = series("2014-07-01", 96, "30min")
    ends = measured.index + pd.Timedelta("30min")
    workspace.define(fluxnet(measured, "30min"), keys=["TIMESTAMP_END"])
    assert workspace.judge({"TIMESTAMP_END": ends, "y": measured.to_numpy()}).msd == 0
    workspace.define(keys=["date"], simulated={"stamp": "end"})
    result = workspace.judge({"date": ends, "y": measured.to_numpy()})
    assert (result.n, result.msd) == (96, 0)


@pytest.mark.parametrize(
    ("stamps", "period"),
    [
        (["2020-01-01", "2020-02-01", "2020-03-01"], "month"),
        (["2020-01-16", "2020-02-15", "2020-03-16"], "month"),
        (["2020-01-31", "2020-02-29", "2020-03-31"], "month"),
        (["2020-01-01", "2021-01-01"], "year"),
        (["2020-12-31", "2021-12-31"], "year"),
    ],
)
def test_times_that_look_like_calendar_means_must_say_what_they_are(workspace, stamps, period):
    daily = series("2020-01-01", 731, "D")
    means = daily.resample(f"{period[0].upper()}S").mean().iloc[: len(stamps)]
    measured = means.set_axis(pd.to_datetime(stamps))
    define(workspace, measured)
    assert f"Give 'measured' a 'period': {period}" in workspace.error(table(daily))
    define(workspace, measured, {"period": period}, resample="mean")
    assert workspace.judge(table(daily)).msd == pytest.approx(0)
    define(workspace, measured, {"period": "instant"})
    assert workspace.judge(table(daily)).msd == pytest.approx(((daily - measured) ** 2).mean())


@pytest.mark.parametrize("step", ["7D", "14D", "30D"])
def test_samples_pair_with_their_own_day_however_regular_they_are(workspace, step):
    daily = series("2020-01-01", 200, "D")
    define(workspace, daily["2020-01-07":].asfreq(step) + 1)
    assert workspace.judge(table(daily)).msd == pytest.approx(1)


@pytest.mark.parametrize("layout", ["date,y\n{} 24:00:00,", "Date,Time,y\n{},24:00,"])
def test_hour_24_closes_the_day_that_is_written(workspace, layout):
    header, row = layout.split("\n")
    days = {"2015-01-01": 1, "2015-01-02": 2.1, "2015-01-03": 5.1, "2015-01-04": 9}
    closed = "\n".join([header, *(f"{row.format(day)}{y}" for day, y in days.items())])
    (workspace.folder / "out.csv").write_text(closed)
    key = "datetime" if "Time" in header else "date"
    workspace.define(f"{key},y\n2015-01-02,2\n2015-01-03,5\n", keys=[key])
    assert workspace.judge("out.csv").rmsd == pytest.approx(0.1)
    workspace.measure(closed)
    dates = {key: list(days), "y": list(days.values())}
    assert [workspace.judge(output).msd for output in (dates, "out.csv")] == [0, 0]


def test_hours_from_1_to_24_make_up_the_day_that_is_written(workspace):
    rows = [f"2020-01-0{day} {hour}:00,{day}" for day in (1, 2) for hour in range(1, 25)]
    (workspace.folder / "out.csv").write_text("\n".join(["date,y", *rows]))
    workspace.define("date,y\n2020-01-01,24\n2020-01-02,48\n", keys=["date"], resample="sum")
    result = workspace.judge("out.csv")
    assert (result.n, result.msd) == (2, 0)


@pytest.mark.parametrize(("stamps", "first"), [("{}", "2020-01-02"), ("{} 00:00", "2020-01-01")])
def test_a_bare_date_with_stamp_end_closes_that_day(workspace, stamps, first):
    output = series("2020-01-01", 96, "h")
    totals = output.resample("D").sum()[first:]
    rows = [f"{stamps.format(f'2020-01-0{day}')},{totals.iloc[day - 2]}" for day in (2, 3)]
    workspace.define("\n".join(["date,y", *rows]), keys=["date"], resample="sum")
    restate(workspace, {"period": "day", "stamp": "end"})
    assert workspace.judge(table(output)).msd == pytest.approx(0)


def test_hours_that_are_stamped_at_opposite_ends_pair_by_their_bounds(workspace):
    starts = pd.date_range("2020-01-01", periods=5, freq="h")
    ends = starts + pd.Timedelta("1h")
    values = np.arange(5.0) ** 2
    save(grid(values, starts, ends, starts), "obs.nc")
    define_grid(workspace)
    result = workspace.judge(grid(values, starts, ends, ends))
    assert (result.n, result.msd) == (5, 0)


def test_mid_months_pair_across_calendars(workspace):
    stamps = pd.to_datetime(["2001-01-16 12:00", "2001-02-15 00:00", "2001-03-16 12:00"])
    save(xr.Dataset({"y": ("time", [1.0, 2, 3])}, {"time": stamps}), "obs.nc")
    define_grid(workspace)
    times = xr.date_range("2001-01-16", periods=3, freq="30D", calendar="360_day")
    assert (
        workspace.judge(xr.Dataset({"y": ("time", [1.5, 2.5, 3.5])}, {"time": times})).rmsd == 0.5
    )


def test_february_is_whole_in_a_calendar_without_leap_days(workspace):
    times = xr.date_range("2020-01-01", periods=90, calendar="noleap")
    output = xr.Dataset({"y": ("time", np.arange(90.0))}, {"time": times}).rename(time="date")
    define(workspace, pd.Series([15, 44.5, 74], MONTHS), {"period": "month"}, resample="mean")
    result = workspace.judge(output)
    assert (result.n, result.msd) == (3, 0)
    output["date"] = xr.date_range("2020-01-01", periods=90, calendar="360_day").to_numpy()
    assert "the calendar 360_day" in workspace.error(output)


def test_a_climatology_pairs_only_with_one_of_the_same_years(workspace):
    starts = pd.date_range("1991-01-01", periods=3, freq="MS")
    ends = pd.date_range("2020-02-01", periods=3, freq="MS")
    save(grid([1.0, 2, 3], starts, ends, MONTHS, "climatology"), "obs.nc")
    define_grid(workspace)
    assert workspace.judge(grid([2.0, 3, 4], starts, ends, starts, "climatology")).msd == 1
    daily = series("2020-01-01", 91, "D")
    error = workspace.error({"time": daily.index, "y": daily.to_numpy()})
    assert "obs.nc is a climatology" in error


def test_files_for_each_year_keep_their_own_bounds(workspace):
    edges = pd.date_range("2020-01-01", periods=5, freq="MS")
    for name, part in (("a", slice(0, 2)), ("b", slice(2, 4))):
        ends = edges[1:][part]
        save(grid(np.arange(4.0)[part], edges[:-1][part], ends, ends), f"out_{name}.nc")
    workspace.define({"time": list(edges[:-1].date), "y": [1, 2, 3, 4]}, keys=["time"])
    result = workspace.judge("out_*.nc")
    assert (result.n, result.msd) == (4, 1)


def test_the_times_of_netcdf_are_in_utc(workspace):
    workspace.define("time,y\n2020-05-01T08:00+02:00,6\n2020-05-01T09:00+02:00,7\n", keys=["time"])
    hours = pd.date_range("2020-05-01", periods=24, freq="h")
    assert workspace.judge(xr.Dataset({"y": ("time", np.arange(24.0))}, {"time": hours})).msd == 0


@pytest.mark.parametrize("keys", [["datetime"], ["Date", "Time"]])
def test_a_date_and_a_clock_make_one_time(workspace, keys):
    workspace.define("Date,Time,y\n2022-10-04,1:00,9\n2022-10-04,2:00,8\n", keys=keys)
    output = {"Date": ["2022-10-04"] * 2, "Time": ["02:00:00", "01:00:00"], "y": [9, 10]}
    assert workspace.judge(output).msd == 1


def test_a_usgs_sample_is_dated_by_its_instant(workspace):
    workspace.define(
        "site_no\tsample_dt\tsample_tm\tsample_start_time_datum_cd\ty\n5s\t10d\t5d\t3s\t12s\n"
        "1\t2018-02-12\t08:00\tCST\t1\n1\t2018-02-13\t21:00\tCST\t2\n",
        keys=["date"],
    )
    output = {"date": ["2018-02-12T14:00Z", "2018-02-14T03:00Z"], "y": [2, 3]}
    assert workspace.judge(output).msd == 1


def test_the_midnight_after_the_last_day_of_a_year_is_a_time(workspace):
    workspace.define("Year,DoY,Hour,y\n1998,365,23.5,1\n1998,366,0,2\n", keys=["date"])
    output = {"date": ["1998-12-31 23:30", "1999-01-01 00:00"], "y": [2, 3]}
    assert workspace.judge(output).msd == 1
    workspace.measure("Year,DoY,Hour,y\n1998,366,0.5,2\n")
    assert "do not make a date" in workspace.error(output)


def test_a_column_of_monthly_means_is_refused_beside_daily_ones(workspace):
    days = np.arange("2020-01-01", "2020-09-01", dtype="M8[D]")
    monthly = [1 if day == day.astype("M8[M]") else None for day in days]
    output = {"date": days, "y": np.ones(len(days)), "z": np.ones(len(days))}
    keys = {"keys": "date", "variables": ["y", "z"], "drift": "5%"}
    workspace.define(output | {"z": monthly}, **keys)
    assert "'z' has one time a month in obs.csv" in workspace.error(output, accept=True)

    config = workspace.folder / "msd.yaml"
    config.write_text(config.read_text().replace("obs.csv", "{path: obs.csv, period: instant}"))
    assert workspace.check(output, accept=True)["z"].counts.matched == 8
