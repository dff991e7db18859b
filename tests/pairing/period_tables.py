"""Series, tables and grids for the tests of periods."""

import numpy as np
import pandas as pd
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
