"""Stations against a grid in NetCDF, beside xarray's nearest selection on Dask."""

import json
import subprocess
import sys

import netCDF4
import numpy as np
import pandas as pd

from benchmarks.harness import Process, race

STATIONS, DAYS, LATITUDES, LONGITUDES = 500, 1000, 250, 400
CASE = """
cases:
  air:
    measured: stations.csv
    simulated: model.nc
    keys: [station, time]
    nearest: {within: 100km}
    variables: {tas: {limits: {max_rmsd: 20}}}
"""
PEER = """
import pandas as pd, xarray as xr
rows = pd.read_csv("stations.csv", parse_dates=["time"])
places = rows.groupby("station")[["lat", "lon"]].first().to_xarray()
grid = xr.open_dataset("model.nc", chunks={"time": 50}).tas
cells = grid.sel(lat=places.lat, lon=places.lon % 360, method="nearest")
both = rows.join(cells.to_series().rename("model"), on=["time", "station"])
print(((both.model - both.tas) ** 2).mean())
"""


def write(folder, measured_every, **storage):
    """Write a daily float32 field, and the measurements of stations that lie near its cells."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    lat, lon = np.linspace(-62, 62, LATITUDES), np.arange(LONGITUDES) * 0.9
    field = 285 + 8 * rng.standard_normal((10, LATITUDES, LONGITUDES), np.float32)
    with netCDF4.Dataset(folder / "model.nc", "w") as file:
        for dim, values in {"time": np.arange(DAYS), "lat": lat, "lon": lon}.items():
            file.createDimension(dim, len(values))
            file.createVariable(dim, "f8", dim)[:] = values
        file["time"].units = "days since 2001-01-01"
        tas = file.createVariable("tas", "f4", ("time", "lat", "lon"), fill_value=1e20, **storage)
        for day in range(0, DAYS, 10):
            tas[day : day + 10] = field + day / 1000

    # Away from the cells' borders, the nearest by great circle is the nearest along each axis.
    places = {
        "station": [f"s{number}" for number in range(STATIONS)],
        "lat": rng.choice(lat, STATIONS) + rng.uniform(-0.2, 0.2, STATIONS),
        "lon": rng.choice(lon[1:], STATIONS) + rng.uniform(-0.4, 0.4, STATIONS),
    }
    places["lon"] = (places["lon"] + 180) % 360 - 180
    days = pd.DataFrame({"time": pd.date_range("2001-01-01", periods=DAYS)[::measured_every]})
    table = pd.DataFrame(places).merge(days, how="cross")
    table["tas"] = rng.normal(285, 8, len(table))
    table.round({"lat": 3, "lon": 3, "tas": 2}).to_csv(folder / "stations.csv", index=False)
    (folder / "msd.yaml").write_text(CASE)


def run(arguments, folder):
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout


def station_row(folder, work, measured_every, **storage):
    write(folder, measured_every, **storage)
    check = ["-m", "pytest_msd.cli", "check"]
    run([*check, "--json", "result.json"], folder)
    (variable,) = json.loads((folder / "result.json").read_text())["cases"][0]["variables"]
    expected = float(run(["-c", PEER], folder))
    np.testing.assert_allclose(variable["statistics"]["msd"], expected, rtol=1e-6)

    peers = {"xarray on Dask": Process(["-c", PEER], folder)}
    work = f"500 stations from 100 million values, {work}, whole process"
    return race(work, Process(check, folder), peers, "2x, under 300 MB", rounds=2)


def rows(folder):
    yield station_row(folder / "daily", "measured daily", 1)
    yield station_row(folder / "sparse", "measured every tenth day", 10)
    chunks = {"chunksizes": (1, LATITUDES, LONGITUDES)}
    yield station_row(folder / "chunked", "measured daily, a chunk a day", 1, **chunks)
