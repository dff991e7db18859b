"""What `init` and `compare` propose for files whose rows stand for different periods."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr


def half_hours(**columns):
    times = pd.date_range("2020-01-01", periods=48 * 6, freq="30min", name="date")
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {name: random.random(len(times)) + at for name, at in columns.items()}, times
    )


def test_each_variable_is_combined_as_its_name_and_size_suggest(cli, the_case, scores):
    output = half_hours(le=50, rain=0, precip=0, tmax=20)
    output.to_csv("out.csv")
    ways = {"le": "mean", "rain": "sum", "precip": "mean", "tmax": "max"}
    (output.resample("D").agg(ways) * 1.01).to_csv("obs.csv")
    assert "the sum for rain" in " ".join(cli("init obs.csv out.csv").text.split())
    case = the_case()
    chosen = {
        name: keys.get("resample", case["resample"]) for name, keys in case["variables"].items()
    }
    assert chosen == ways
    assert scores()["le"] == (6, pytest.approx(0.505**2, rel=0.01))


def test_a_tower_is_gated_against_daily_output_with_its_flags(cli, the_case, scores):
    tower = half_hours(LE_F_MDS=50)
    tower["LE_F_MDS_QC"] = (np.arange(len(tower)) < 20).astype(int)
    (tower[["LE_F_MDS"]].resample("D").mean() + 2).to_csv("out.csv", index_label="time")
    tower.insert(0, "TIMESTAMP_END", (tower.index + pd.Timedelta("30min")).strftime("%Y%m%d%H%M"))
    tower.to_csv("obs.csv", index_label="TIMESTAMP_START", date_format="%Y%m%d%H%M")
    assert "268 of 288 values" in " ".join(cli("init obs.csv out.csv").text.split())
    assert "replicate" not in the_case()
    assert scores() == {"LE_F_MDS": (5, pytest.approx(4))}


def test_monthly_values_are_asked_about(cli, the_case, scores):
    days = pd.date_range("2020-01-01", "2020-04-30", name="date")
    output = pd.DataFrame({"flow": np.arange(len(days)) % 11 + 0.5}, days)
    output.to_csv("out.csv")
    (output.resample("ME").sum() + 1).to_csv("obs.csv")
    asked = cli("init obs.csv out.csv").text
    assert "--measured-with period=month --resample sum" in asked
    cli("init obs.csv out.csv --measured-with period=month --resample sum")
    assert scores() == {"flow": (4, pytest.approx(1))}


def test_grids_are_resampled_by_their_bounds(cli):
    days = pd.date_range("2020-01-01", "2020-02-29")
    coords = {"time": days, "lat": [0.5, 1.5], "lon": [1.0, 2]}
    output = xr.DataArray(np.random.default_rng(0).random((60, 2, 2)), coords, name="y")
    output.to_netcdf("out.nc")
    measured = (output.resample(time="MS").mean() + 2).to_dataset()
    edges = pd.date_range("2020-01-01", periods=3, freq="MS")
    measured["edges"] = (("time", "nv"), np.stack([edges[:-1], edges[1:]], axis=1))
    measured.time.attrs["bounds"] = "edges"
    measured.to_netcdf("obs.nc", encoding={"time": {"units": "days since 2020-01-01"}})
    assert "n 8, rmsd 2" in cli("compare obs.nc out.nc").text


@pytest.mark.parametrize(
    "output",
    [
        "time,y\n2022-10-04T01:00,10\n2022-10-04T02:00,9\n",
        "Date,Time,y\n2022-10-04,01:00:00,10\n2022-10-04,02:00:00,9\n",
    ],
)
def test_a_date_and_a_clock_are_one_key(cli, tmp_path, output):
    (tmp_path / "obs.csv").write_text("Date,Time,y\n2022-10-04,1:00,9\n2022-10-04,2:00,8\n")
    (tmp_path / "out.csv").write_text(output)
    assert "n 2, rmsd 1" in cli("compare obs.csv out.csv").text


@pytest.mark.parametrize("time", ["9:30", "morning"])
def test_the_time_at_which_a_daily_sample_was_taken_is_no_key(cli, write, time):
    write("obs.csv", f"date,time,y 2022-10-04,{time},9 2022-10-06,{time},8")
    write("out.csv", "date,y 2022-10-04,10 2022-10-05,0 2022-10-06,9")
    assert "n 2, rmsd 1" in cli("compare obs.csv out.csv").text


@pytest.mark.parametrize("finer", ["obs.csv", "out.csv"])
@pytest.mark.parametrize("flags", ["", "--measured-with stamp=start"])
def test_diff_scores_recorded_versions_over_the_same_periods(cli, finer, flags):
    steps = half_hours(y=5)
    days = steps.resample("D").mean()
    measured, output = (steps, days) if finer == "obs.csv" else (days, steps)
    measured.to_csv("obs.csv")
    (output + 2).to_csv("out.csv")
    cli(f"init obs.csv out.csv {flags}")
    cli("check --record 1")
    (output + 1).to_csv("out.csv")
    cli("check --record 2")
    assert "the model's own change is MSD -75" in cli("diff 1 2").text
