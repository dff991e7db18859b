"""Grids from NetCDF, beside xskillscore, scores and plain xarray, all of them on Dask."""

import json
import subprocess
import sys
from functools import partial

import netCDF4
import numpy as np

from benchmarks.harness import Process, Row, best_times, extra_memory, race, tenfold
from pytest_msd import compare

LATITUDES, LONGITUDES = 250, 400
CHECKED = ["msd", "bias", "mae", "r", "sd_simulated", "sd_measured"]
"""What the breakdown needs. The peers compute only these."""

OPEN = """
import json, xarray as xr
x, y = (xr.open_dataarray(f"{name}.nc", chunks=CHUNKS) for name in ("simulated", "measured"))
"""
OURS = f"""
from pytest_msd import compare
c = compare(simulated=x, measured=y)
print(json.dumps([getattr(c, name) for name in {CHECKED}]))
"""
PEER = """
import dask
x, y = x.astype(float), y.astype(float)
%s
print(json.dumps([float(v) for v in dask.compute(*found, x.where(y.notnull()).std(), y.std())]))
"""
PEERS = {
    "xarray": "d = x - y\nfound = (d * d).mean(), d.mean(), abs(d).mean(), xr.corr(x, y)",
    "xskillscore": """
import xskillscore as xs
# Its functions need whole chunks along what they reduce, and its correlation needs all in one.
maps = [f(x, y, dim=["lat", "lon"], skipna=True) for f in (xs.mse, xs.me, xs.mae)]
found = [values.mean() for values in maps] + [xr.corr(x, y)]
""",
    "scores": """
from scores import continuous as sc
found = [f(x, y) for f in (sc.mse, sc.additive_bias, sc.mae, sc.correlation.pearsonr)]
""",
}
CASE = """
cases:
  land:
    measured: measured.nc
    simulated: simulated.nc
    keys: [time, lat, lon]
    variables: {tas: {limits: {max_rmsd: 2}, drift: 5%}}
"""


def write(folder, days):
    """Write daily float32 fields. A third of the measured cells are sea, and hold a fill value."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    lat, lon = np.linspace(-62, 62, LATITUDES), np.arange(LONGITUDES) * 0.9
    sea = np.sin(lon / 20) + np.cos(lat / 9)[:, None] > 0.45
    truth = 285 + 8 * rng.standard_normal((10, LATITUDES, LONGITUDES), np.float32)
    fields = {
        "measured": np.where(sea, np.float32(1e20), truth),
        "simulated": truth + 0.3 + rng.standard_normal(truth.shape, np.float32),
    }
    for name, field in fields.items():
        with netCDF4.Dataset(folder / f"{name}.nc", "w") as file:
            for dim, values in {"time": np.arange(days), "lat": lat, "lon": lon}.items():
                file.createDimension(dim, len(values))
                file.createVariable(dim, "f8", dim)[:] = values
            file["time"].units = "days since 2001-01-01"
            tas = file.createVariable("tas", "f4", ("time", "lat", "lon"), fill_value=1e20)
            for day in range(0, days, 10):
                tas[day : day + 10] = field + day / 1000
    (folder / "msd.yaml").write_text(CASE)


class Script(Process):
    """A process that prints its statistics, which must be those of all the others."""

    peak = None

    def __init__(self, text, chunks, folder, answers):
        super().__init__(["-c", OPEN.replace("CHUNKS", chunks) + text], folder)
        self.answers = answers

    def __call__(self):
        # One run gives both the time and the peak, since a peer's takes many seconds.
        done = self._run(["-S", "-c", self._GO_BETWEEN, *self.arguments])
        if not (answer := done.stderr.splitlines()[-1]).startswith("["):
            raise RuntimeError(done.stderr)
        self.peak = int(done.stdout)
        self.answers.append(json.loads(answer))
        np.testing.assert_allclose(self.answers[-1], self.answers[0], rtol=1e-9)


def grid_rows(folder, days, names, target):
    write(folder, days)
    answers, size = [], f"{days * LATITUDES * LONGITUDES // 10**6} million values from NetCDF"
    chunks = "{'time': 10}"
    peers = {name: Script(PEER % PEERS[name], chunks, folder, answers) for name in names}
    check = ["-m", "pytest_msd.cli", "check"]
    subprocess.run(
        [sys.executable, *check, "--accept"], cwd=folder, capture_output=True, check=True
    )
    ours = {
        "`compare`": Script(OURS, "None", folder, answers),
        "`compare` on Dask": Script(OURS, chunks, folder, answers),
        "`pytest-msd check` with drift": Process(check, folder),
    }
    times = best_times(ours | peers, rounds=0)
    peer = min(peers, key=times.get)
    peak = peers[peer].peak
    for name, job in ours.items():
        work = f"{name}, {size}, whole process"
        yield Row(work, times[name], peer, times[peer], target, job.peak, peak)


def gap_row():
    rng = np.random.default_rng(0)
    measured = rng.normal(10, 3, 10**7)
    simulated = measured + rng.normal(size=len(measured))
    gaps = np.where(rng.random(len(measured)) < 0.1, np.nan, measured)
    ours = partial(compare, simulated=simulated, measured=gaps)
    clean = {"itself, without NaN": partial(compare, simulated=simulated, measured=measured)}
    row = race("`compare`, 10 million values, a tenth NaN at random", ours, clean, rounds=2)
    row.our_memory = extra_memory(ours)
    return row


def rows(folder):
    yield gap_row()
    # Imports take most of a small run, and the other peers import xarray and more.
    small = list(grid_rows(folder / "small", 100, ["xarray"], ""))
    large = list(grid_rows(folder / "large", 1000, PEERS, "2x, under 500 MB"))
    yield from small + large
    for tenth, whole in zip(small, large, strict=True):
        yield tenfold(whole, tenth)
