"""`compare` on arrays, beside libraries that compute MSE, bias, r, NSE and KGE."""

import hydroeval
import numpy as np
import pandas as pd
import polars as pl
import scores.continuous
import xarray
from HydroErr import HydroErr
from modelskill import metrics

from benchmarks.harness import extra_memory, race, tenfold
from pytest_msd import compare

NAMES = ("msd", "bias", "r", "nse", "kge")


def ours(x, y):
    c = compare(simulated=x, measured=y)
    return c.msd, c.bias, c.r, c.nse, c.kge


def with_hydroerr(x, y):
    functions = (HydroErr.mse, HydroErr.me, HydroErr.pearson_r, HydroErr.nse, HydroErr.kge_2009)
    return [function(x, y) for function in functions]


def with_hydroeval(x, y):
    rmse, pbias, nse, kge = (
        hydroeval.evaluator(function, x, y)
        for function in (hydroeval.rmse, hydroeval.pbias, hydroeval.nse, hydroeval.kge)
    )
    return rmse[0] ** 2, -pbias[0] * np.nanmean(y) / 100, kge[1, 0], nse[0], kge[0, 0]


def with_modelskill(x, y):
    rmse, *others = (
        function(y, x)
        for function in (metrics.rmse, metrics.bias, metrics.corrcoef, metrics.nse, metrics.kge)
    )
    return rmse**2, *others


def with_scores(x, y):
    x, y, module = xarray.DataArray(x), xarray.DataArray(y), scores.continuous
    functions = (
        module.mse,
        module.additive_bias,
        module.correlation.pearsonr,
        module.nse,
        module.kge,
    )
    return [float(function(x, y)) for function in functions]


PEERS = {
    "HydroErr": with_hydroerr,
    "hydroeval": with_hydroeval,
    "modelskill": with_modelskill,
    "scores": with_scores,
}


def with_pandas(frame):
    """The same five statistics of every group, from one vectorised group-by."""
    x, y = frame["x"], frame["y"]
    terms = frame.assign(xx=x * x, yy=y * y, xy=x * y, dd=(x - y) ** 2)
    m = terms.groupby("group", observed=True).mean()
    sd_x, sd_y = np.sqrt(m.xx - m.x**2), np.sqrt(m.yy - m.y**2)
    r = (m.xy - m.x * m.y) / (sd_x * sd_y)
    kge = 1 - np.sqrt((r - 1) ** 2 + (sd_x / sd_y - 1) ** 2 + (m.x / m.y - 1) ** 2)
    return m.dd, m.x - m.y, r, 1 - m.dd / sd_y**2, kge


def with_polars(frame):
    x, y = pl.col("x"), pl.col("y")
    msd, r = ((x - y) ** 2).mean(), pl.corr(x, y)
    distance = (r - 1) ** 2 + (x.std() / y.std() - 1) ** 2 + (x.mean() / y.mean() - 1) ** 2
    groups = frame.lazy().group_by("group")
    table = groups.agg(
        msd=msd, bias=(x - y).mean(), r=r, nse=1 - msd / y.var(ddof=0), kge=1 - distance.sqrt()
    )
    return table.collect()


def pair(size, random):
    y = random.gamma(2, 3, size)
    return 1.05 * y + random.normal(0.2, 1, size), y


def against(work, x, y, peers, target):
    for peer in peers.values():
        np.testing.assert_allclose(peer(x, y), ours(x, y), rtol=1e-3)
    jobs = {name: lambda peer=peer: peer(x, y) for name, peer in peers.items()}
    return race(work, lambda: ours(x, y), jobs, target, rounds=3 if len(x) > 1e6 else 15)


def race_arrays(size, target, random):
    x, y = pair(size, random)
    row = against(f"`compare`, {size:,} pairs", x, y, PEERS, target)
    row.our_memory = extra_memory(lambda: ours(x, y))
    return row


def race_groups(size, count, kind, random):
    """Score shuffled points by group. `kind` is "integer", or the pandas type of text labels."""
    x, y = pair(size, random)
    group = random.integers(0, count, size)
    if kind != "integer":
        names = np.array([f"site {number:06}" for number in range(count)], object)
        group = pd.Series(names[group], dtype=kind)
    frame = pd.DataFrame({"x": x, "y": y, "group": group})
    polars_frame = pl.from_pandas(frame)

    def grouped():
        return compare(simulated=frame["x"], measured=frame["y"], by=frame["group"]).groups

    found = [[getattr(c, name) for c in grouped().values()] for name in NAMES]
    from_polars = with_polars(polars_frame).sort("group").select(NAMES).to_numpy().T
    for expected in (with_pandas(frame), from_polars):
        np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-9)
    labels = kind if kind == "integer" else f"text ({kind})"
    work = f"`compare`, {size:,} shuffled points in {count:,} {labels} groups"
    peers = {"pandas": lambda: with_pandas(frame), "polars": lambda: with_polars(polars_frame)}
    return race(work, grouped, peers, "2x", rounds=2 if size > 1e6 else 7)


def race_gaps(random):
    x, y = pair(10_000_000, random)
    y[random.random(len(y)) < 0.1] = np.nan
    peers = {"hydroeval": with_hydroeval}
    row = against("`compare`, 10 million, a tenth not measured", x, y, peers, "2x")
    row.our_memory = extra_memory(lambda: ours(x, y))
    return row


def time_largest(random):
    x, y = pair(100_000_000, random)
    return race("`compare`, 100,000,000 pairs", lambda: ours(x, y), {}, rounds=2)


def rows(folder):
    random = np.random.default_rng(20)
    yield race_arrays(100, "2x", random)
    yield race_arrays(10_000, "5x", random)
    ten_million = race_arrays(10_000_000, "5x", random)
    yield ten_million
    yield tenfold(time_largest(random), ten_million)
    yield race_gaps(random)

    yield race_groups(1_000, 10, "object", random)
    for kind in ("object", "string", "category"):
        yield race_groups(10**6, 10**4, kind, random)
    small = race_groups(10**6, 10**4, "integer", random)
    large = race_groups(10**7, 10**5, "integer", random)
    yield from (small, large, tenfold(large, small))
