"""Half-hourly output against daily measurements, beside gates written with pandas and polars."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.harness import Process, race
from benchmarks.projects import write_plain_csv
from pytest_msd.outcome import Request
from pytest_msd.run.project import Project

SITES = 20
DAYS = 3652
STEPS = 48

PANDAS = """\
import numpy as np
import pandas as pd

options = {"engine": "pyarrow", "dtype": {"site": "category"}, "parse_dates": ["date"]}
measured, output = (pd.read_csv(name, **options) for name in ("measured.csv", "simulated.csv"))
output["date"] = output["date"].dt.as_unit("us")
measured["date"] = measured["date"].dt.as_unit("us")
days = output.groupby(["site", output["date"].dt.floor("D")], observed=True, sort=False)["gpp"]
daily = days.agg(["mean", "count"]).reset_index()
pairs = measured.merge(daily, "left", ["site", "date"], validate="one_to_one")
assert (pairs["count"] == 48).all() and np.isfinite(pairs["mean"]).all()
squares = (pairs["mean"] - pairs["gpp"]) ** 2
assert (squares.groupby(pairs["site"], observed=True).mean() < 9).all()
print(squares.mean())
"""
POLARS = """\
import sys
import polars as pl

types = {"site": pl.Categorical, "date": pl.Date, "gpp": pl.Float64}
measured = pl.scan_csv("measured.csv", schema=types)
output = pl.scan_csv("simulated.csv", schema=types | {"date": pl.String}).with_columns(
    pl.col("date").str.to_datetime("%Y-%m-%d %H:%M:%S")
)
daily = output.group_by("site", pl.col("date").dt.date()).agg(
    mean=pl.col("gpp").mean(), count=pl.col("gpp").count()
)
pairs = measured.join(daily, ["site", "date"], "left").collect(engine=sys.argv[1])
assert (pairs["count"] == 48).all() and pairs["mean"].is_finite().all()
squares = pairs.select("site", square=(pl.col("mean") - pl.col("gpp")) ** 2)
assert (squares.group_by("site").mean()["square"] < 9).all()
print(squares["square"].mean())
"""


def write_project(folder: Path) -> None:
    random = np.random.default_rng(0)
    sites = np.array([f"tower-{number:02}" for number in range(SITES)], object)
    times = pd.date_range("2001-01-01", periods=DAYS * STEPS, freq="30min", unit="s").to_numpy()
    flux = random.gamma(2, 3, (SITES, DAYS, STEPS)).round(4)
    means = (flux.mean(axis=2) + random.normal(0, 1, (SITES, DAYS))).round(3)
    for name, stamps, values in (
        ("simulated", times, flux),
        ("measured", times[::STEPS].astype("M8[D]"), means),
    ):
        keys = {"site": sites.repeat(len(stamps)), "date": np.tile(stamps, SITES)}
        write_plain_csv(pa.table(keys | {"gpp": values.ravel()}), folder / f"{name}.csv")
    case = {
        "measured": "measured.csv",
        "simulated": "simulated.csv",
        "keys": ["site", "date"],
        "groups": ["site"],
        "resample": "mean",
        "variables": {"gpp": {"limits": {"max_msd": 9}, "group_limits": {"each": {"max_msd": 9}}}},
    }
    (folder / "msd.yaml").write_text(json.dumps({"cases": {"c": case}}))
    (folder / "with_pandas.py").write_text(PANDAS)
    (folder / "with_polars.py").write_text(POLARS)


def rows(folder: Path):
    write_project(folder)
    result = Project(folder / "msd.yaml", folder).check("c", None, Request()).outcome.result
    for script in (["with_pandas.py"], ["with_polars.py", "streaming"]):
        theirs = subprocess.check_output([sys.executable, *script], cwd=folder)
        np.testing.assert_allclose(result["gpp"].msd, float(theirs))

    ours = Process(["-m", "pytest_msd.cli", "check"], folder)
    work = "`pytest-msd check`, ten years of half hours at 20 sites against daily means"
    yield race(work, ours, {"pandas": Process(["with_pandas.py"], folder)}, "2x", rounds=3)
    peers = {
        "polars": Process(["with_polars.py", "in-memory"], folder),
        "polars, streaming": Process(["with_polars.py", "streaming"], folder),
    }
    yield race(work, ours, peers, "1x")
