"""Rows that stand for periods: which pair, which are refused, and how they are resampled."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

LOOSE = {"limits": {"max_msd": 1e99}}
MONTHS = pd.date_range("2020-01-01", periods=3, freq="MS")


def series(start, size, step, seed=0):
    times = pd.date_range(start, periods=size, freq=step)
    return pd.Series(np.random.default_rng(seed).normal(5, 2, size).round(3), times)


def table(values, **others):
    return {"date": values.index.to_numpy(), "y": values.to_numpy(), **others}


def define(workspace, values, source=None, **keys):
    text = values.rename("y").to_csv(index_label="date")
    workspace.define(text, **({"keys": ["date"]} | keys))
    if source:
        restate(workspace, source)


def restate(workspace, source):
    config = workspace.folder / "msd.yaml"
    settings = ", ".join(f"{key}: {value}" for key, value in source.items())
    config.write_text(config.read_text().replace("obs.csv", f"{{path: obs.csv, {settings}}}"))


def fluxnet(values, length, digits="%Y%m%d%H%M"):
    rows = [f"{t:{digits}},{t + pd.Timedelta(length):{digits}},{y}" for t, y in values.items()]
    return "\n".join(["TIMESTAMP_START,TIMESTAMP_END,y", *rows, ""]).replace("nan", "-9999")


def grid(values, starts, ends, stamps, name="bounds", **attrs):
    time = ("time", np.asarray(stamps), {name: "edges"})
    edges = (("time", "nv"), np.stack([np.asarray(starts), np.asarray(ends)], axis=1))
    return xr.Dataset({"y": ("time", values, attrs), "edges": edges}, {"time": time})


def save(dataset, path):
    units = {"units": "hours since 2000-01-01", "dtype": "f8"}
    dataset.to_netcdf(path, encoding={name: units for name in ("time", "edges") if name in dataset})


def define_grid(workspace, **keys):
    workspace.define(**({"keys": ["time"]} | keys))
    config = workspace.folder / "msd.yaml"
    config.write_text(config.read_text().replace("obs.csv", "obs.nc"))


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
