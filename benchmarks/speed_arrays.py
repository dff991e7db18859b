"""`compare` on arrays, beside libraries that compute MSE, bias, r, NSE and KGE."""

import hydroeval
import numpy as np
import pandas as pd
import scores.continuous
import xarray
from HydroErr import HydroErr
from modelskill import metrics

from benchmarks.harness import Row, best_times, extra_memory, race, tenfold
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


def pair(size, random):
    y = random.gamma(2, 3, size)
    return 1.05 * y + random.normal(0.2, 1, size), y


def against(work, x, y, peers, target):
    for peer in peers.values():
        np.testing.assert_allclose(peer(x, y), ours(x, y), rtol=1e-3)
    jobs = {name: lambda peer=peer: peer(x, y) for name, peer in peers.items()}
    return race(work, lambda: ours(x, y), jobs, target, rounds=3 if len(x) > 1e6 else 15)


def rows(folder):
    random = np.random.default_rng(20)
    for size, target in ((100, "2x"), (10_000, "4x"), (10_000_000, "10x")):
        x, y = pair(size, random)
        row = against(f"`compare`, n = {size:,}", x, y, PEERS, target)
        row.our_memory = extra_memory(lambda x=x, y=y: ours(x, y))
        yield row
    ten_million = row
    yield Row("`np.dot` on the same 10 million pairs", best_times({"": lambda: np.dot(x, y)})[""])
    y[random.random(len(y)) < 0.1] = np.nan
    peers = {"hydroeval": with_hydroeval}
    row = against("`compare`, 10 million, a tenth not measured", x, y, peers, "2x")
    row.our_memory = extra_memory(lambda: ours(x, y))
    yield row
    del x, y
    x, y = pair(100_000_000, random)
    yield tenfold(race("`compare`, n = 100,000,000", lambda: ours(x, y), {}, rounds=2), ten_million)

    by_integers = []
    for size, count, kind in (
        (1_000, 10, "object"),
        (10**6, 10**4, "integer"),
        (10**6, 10**4, "object"),
        (10**6, 10**4, "string"),
        (10**6, 10**4, "category"),
        (10**7, 10**5, "integer"),
    ):
        x, y = pair(size, random)
        group = random.integers(0, count, size)
        if kind != "integer":
            names = np.array([f"site {number}" for number in range(count)], object)
            group = pd.Series(names[group], dtype=kind)
        frame = pd.DataFrame({"x": x, "y": y, "group": group})

        def grouped(frame=frame):
            return compare(simulated=frame["x"], measured=frame["y"], by=frame["group"]).groups

        found = [[getattr(c, name) for c in grouped().values()] for name in NAMES]
        np.testing.assert_allclose(found, with_pandas(frame), rtol=1e-6, atol=1e-9)
        labels = kind if kind == "integer" else f"text ({kind})"
        work = f"`compare`, {size:,} shuffled points, {count:,} {labels} groups"
        peers = {"pandas": lambda frame=frame: with_pandas(frame)}
        row = race(work, grouped, peers, "2x", rounds=2 if size > 1e6 else 7)
        by_integers += [row] if kind == "integer" else []
        yield row
    yield tenfold(*reversed(by_integers))
