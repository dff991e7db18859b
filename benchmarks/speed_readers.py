"""Each general format at its usual size and at ten times that, beside pandas."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Process, Row, race
from pytest_msd.formats import open_table
from pytest_msd.formats.opening import forget_files
from pytest_msd.tables.table import Batch

USED = ["site", "date", "yield"]

STREAM = """
import sys
from pytest_msd.formats import open_table
batches = open_table(sys.argv[1]).batches(["site", "date"], ["yield"])
assert abs(sum(batch.numbers["yield"].sum() for batch in batches) / float(sys.argv[2]) - 1) < 1e-9
"""
STREAM_BY_PANDAS = """
import sys
import pandas as pd
frame = pd.read_csv(
    sys.argv[1], usecols=["site", "date", "yield"], dtype={"site": "category"}, parse_dates=["date"]
)
assert abs(frame["yield"].sum() / float(sys.argv[2]) - 1) < 1e-9
"""


def frame(size: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    sites = max(2, min(1000, size // 500))
    day, site = np.divmod(random.permutation(size), sites)
    return pd.DataFrame(
        {
            "site": pd.Categorical.from_codes(site, [f"site{n}" for n in range(sites)]),
            "date": np.datetime64("2000-01-01", "s") + day.astype("m8[D]"),
            "yield": random.normal(50, 10, size).round(2),
            "lai": random.uniform(0, 6, size).round(2),
        }
    )


def ours(path: Path) -> Batch:
    forget_files()
    return open_table(path.name, folder=path.parent).read(["site", "date"], ["yield"])


def write_csv(data: pd.DataFrame, path: Path, european: bool = False) -> None:
    import polars as pl

    table = pl.from_pandas(data).cast({"date": pl.Date})
    style = {"separator": ";", "decimal_comma": True, "date_format": "%d.%m.%Y"}
    table.write_csv(path, **(style if european else {}))


def write_sqlite(data: pd.DataFrame, path: Path) -> None:
    with closing(sqlite3.connect(path)) as database:
        data.to_sql("plots", database, index=False)


def read_sqlite(path: Path) -> pd.DataFrame:
    with closing(sqlite3.connect(path)) as database:
        return pd.read_sql("SELECT site, date, yield FROM plots", database, parse_dates=["date"])


def write_json(data: pd.DataFrame, path: Path) -> None:
    data.to_json(path, orient="records", date_format="iso")


read_csv = partial(pd.read_csv, usecols=USED, parse_dates=["date"])
Way = Callable[..., pd.DataFrame | None]
FORMATS: dict[str, tuple[str, tuple[int, ...], Way, Way]] = {
    "CSV": ("csv", (50, 5_000, 50_000), write_csv, read_csv),
    "Semicolons": (
        "csv",
        (5_000, 50_000),
        partial(write_csv, european=True),
        partial(read_csv, sep=";", decimal=",", date_format="%d.%m.%Y"),
    ),
    "Aligned text": (
        "txt",
        (5_000, 50_000),
        lambda data, path: data.to_string(path, index=False),
        partial(read_csv, sep=r"\s+"),
    ),
    "gzip": ("csv.gz", (5_000, 50_000), partial(pd.DataFrame.to_csv, index=False), read_csv),
    "Excel": (
        "xlsx",
        (500, 5_000),
        partial(pd.DataFrame.to_excel, index=False),
        partial(pd.read_excel, usecols=USED, engine="calamine"),
    ),
    "Parquet": (
        "parquet",
        (50_000, 500_000),
        pd.DataFrame.to_parquet,
        partial(pd.read_parquet, columns=USED),
    ),
    "JSON": ("json", (5_000, 50_000), write_json, pd.read_json),
    "SQLite": ("db", (5_000, 50_000), write_sqlite, read_sqlite),
}


def keyed(read: Way, path: Path) -> pd.DataFrame:
    """Read a table and number its keys, as a join or a grouping does first and as ours does."""
    data = read(path)
    for key in ("site", "date"):
        data[key].factorize()
    return data


def rows(folder: Path) -> Iterator[Row]:
    for name, (suffix, sizes, write, read) in FORMATS.items():
        for size in sizes:
            path = folder / f"{name[:3]}{size}.{suffix}"
            write(frame(size), path)
            batch, theirs = ours(path), read(path)
            np.testing.assert_allclose(batch.numbers["yield"], theirs["yield"], rtol=1e-14)
            for key, (codes, values, _) in batch.labels.items():
                assert np.array_equal(values[codes], theirs[key].to_numpy())
            peers = {"pandas": partial(keyed, read, path)}
            yield race(f"{name}, {size:,} rows", partial(ours, path), peers, rounds=3)
    yield from large(folder)


def large(folder: Path) -> Iterator[Row]:
    data = frame(2_000_000)
    write_csv(data, folder / "clean.csv")
    write_csv(data, folder / "semicolons.csv", european=True)
    total = str(data["yield"].sum())
    clean, semicolons, by_pandas = (
        Process(["-c", script, name, total], folder)
        for script, name in (
            (STREAM, "clean.csv"),
            (STREAM, "semicolons.csv"),
            (STREAM_BY_PANDAS, "clean.csv"),
        )
    )
    work = "2,000,000 rows streamed, whole process"
    yield race(f"CSV, {work}", clean, {"pandas": by_pandas}, "2x", rounds=2)
    yield race(f"Semicolons, {work}", semicolons, {"ours, clean": clean}, "0.67x", rounds=2)
