"""A suite of many sites with drift, as whole processes, beside the same gate in polars and DuckDB.

Each peer joins the measurements, the output and the old output, and scores each site. It refuses
repeated keys, measurements without output and output that is not finite, and nothing else.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from benchmarks.harness import Process, Row, race
from benchmarks.projects import write_plain_csv

DAYS = 3652
SHARE_MEASURED = 0.9

POLARS = """\
import sys
import polars as pl

def scan(name, suffix):
    if suffix == "csv":
        types = {"site": pl.Categorical, "date": pl.Date, "flow": pl.Float64}
        table = pl.scan_csv(f"{name}.csv", schema=types)
    else:
        table = pl.scan_parquet(f"{name}.parquet").cast({"site": pl.Categorical})
    return table.rename({"flow": name})

suffix, keys = sys.argv[1], ["site", "date"]
x, y, old = pl.col("simulated"), pl.col("measured"), pl.col("old")
sites = (
    scan("measured", suffix)
    .join(scan("simulated", suffix), keys, "left")
    .join(scan("old", "parquet"), keys, "left")
    .group_by("site")
    .agg(
        n=pl.len(),
        dates=pl.col("date").n_unique(),
        finite=x.is_finite().sum(),
        msd=((x - y) ** 2).mean(),
        before=((old - y) ** 2).mean(),
        sb=(x - y).mean() ** 2,
        sdsd=(x.std(ddof=0) - y.std(ddof=0)) ** 2,
        variance=y.var(ddof=0),
    )
    .collect(engine=sys.argv[2])
)
assert ((sites["n"] == sites["dates"]) & (sites["n"] == sites["finite"])).all()
assert (sites["msd"] <= 1.25 * sites["before"]).all()
assert (1 - sites["msd"] / sites["variance"] >= 0.5).all()
msd, before = ((sites[name] * sites["n"]).sum() / sites["n"].sum() for name in ("msd", "before"))
assert msd <= 1.05 * before
print(msd)
"""

DUCKDB = """\
import sys
import duckdb

def scan(name):
    if sys.argv[1] == "parquet":
        return f"'{name}.parquet'"
    types = "{site: 'VARCHAR', date: 'DATE', flow: 'DOUBLE'}"
    return f"read_csv('{name}.csv', header=true, auto_detect=false, columns={types})"

sites = duckdb.sql(f'''
    select count(*), count(distinct date), count_if(isfinite(x.flow)),
        avg((x.flow - y.flow) * (x.flow - y.flow)), avg((o.flow - y.flow) * (o.flow - y.flow)),
        var_pop(y.flow), avg(x.flow - y.flow) ^ 2, (stddev_pop(x.flow) - stddev_pop(y.flow)) ^ 2
    from {scan("measured")} y
    left join {scan("simulated")} x using (site, date)
    left join 'old.parquet' o using (site, date)
    group by site
''').fetchall()
for n, dates, finite, msd, before, variance, sb, sdsd in sites:
    assert n == dates == finite and msd <= 1.25 * before and 1 - msd / variance >= 0.5
msd, before = (sum(s[0] * s[i] for s in sites) / sum(s[0] for s in sites) for i in (3, 4))
assert msd <= 1.05 * before
print(msd)
"""


def write_table(table: pa.Table, path: Path) -> None:
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(table, path)
    else:
        write_plain_csv(table, path)


def write_suite(folder: Path, sites: int, suffix: str, moved: bool = False) -> None:
    """Write ten daily years for each site, accept them, and leave today's output in place."""
    folder.mkdir()
    random = np.random.default_rng(sites)
    names = np.array([f"basin-{number:04}" for number in range(sites)], object)
    dates = np.datetime64("2001-01-01") + np.arange(DAYS).astype("m8[D]")
    keys = {"site": names.repeat(DAYS), "date": np.tile(dates, sites)}
    old = random.gamma(2, 3, sites * DAYS)
    measured = old + random.normal(0, 1, len(old))
    is_measured = random.random(len(old)) < SHARE_MEASURED

    def tabulate(values):
        return pa.table(keys | {"flow": values.round(4)})

    write_table(tabulate(measured).filter(is_measured), folder / f"measured.{suffix}")
    write_table(tabulate(old), folder / f"simulated.{suffix}")
    # The peers keep their old output in the format that they read fastest.
    write_table(tabulate(old), folder / "old.parquet")
    rules = {"drift": "5%", "group_limits": {"each": {"min_nse": 0.5}}}
    case = {
        "measured": f"measured.{suffix}",
        "simulated": f"simulated.{suffix}",
        "keys": ["site", "date"],
        "groups": ["site"],
        "variables": {"flow": rules},
    }
    (folder / "msd.yaml").write_text(json.dumps({"cases": {"basins": case}}))
    (folder / "with_polars.py").write_text(POLARS)
    (folder / "with_duckdb.py").write_text(DUCKDB)
    Process(["-m", "pytest_msd.cli", "check", "--accept"], folder)()
    if moved:
        write_table(tabulate(old * 1.01), folder / f"simulated.{suffix}")


def race_suite(folder: Path, work: str, target: str, sites: int, suffix: str, moved=False) -> Row:
    write_suite(folder, sites, suffix, moved)
    scripts = {
        "polars": ["with_polars.py", suffix, "in-memory"],
        "polars, streaming": ["with_polars.py", suffix, "streaming"],
        "DuckDB": ["with_duckdb.py", suffix],
    }
    Process(["-m", "pytest_msd.cli", "check", "--json", "results.json"], folder)()
    results = json.loads((folder / "results.json").read_text())
    ours = results["cases"][0]["variables"][0]["statistics"]["msd"]
    for script in scripts.values():
        theirs = subprocess.check_output([sys.executable, *script], cwd=folder)
        np.testing.assert_allclose(ours, float(theirs), rtol=1e-8)
    peers = {name: Process(script, folder) for name, script in scripts.items()}
    check = Process(["-m", "pytest_msd.cli", "check"], folder)
    return race(f"`pytest-msd check`, {work}", check, peers, target)


def rows(folder: Path):
    yield race_suite(folder / "a", "55 sites, CSV (180,000 points)", "1.2x", 55, "csv")
    large = "500 sites, CSV (1.6 million points)"
    yield race_suite(folder / "b", large, "1.5x, in no more memory", 500, "csv")
    yield race_suite(folder / "c", "500 sites, Parquet", "1.5x", 500, "parquet")
    moved = "500 sites, CSV, with the account of an output that moved"
    yield race_suite(folder / "d", moved, "", 500, "csv", moved=True)
