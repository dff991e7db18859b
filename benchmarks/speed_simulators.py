"""Read the keys and one variable of each simulator's format, beside the same job in pandas.

Both sides start from the file each time, and end with dates and numbers that are checked to agree.
"""

import io
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Row, extra_memory, race
from pytest_msd.formats.registry import open_file
from pytest_msd.tables.files import File
from pytest_msd.tables.options import ReadOptions

NAMES = [f"V{number:02}D" for number in range(80)]


def days(count, step="D"):
    return pd.date_range("1950-01-01", periods=count, freq=step)


def cells(count, width, form):
    """Return rows of numbers as text. They repeat, since formatting them all would take long."""
    values = np.random.default_rng(0).uniform(0, 99, (min(count, 997), width))
    rows = ["".join(form % value for value in row) for row in values]
    return [rows[row % len(rows)] for row in range(count)]


def write_growth(path, size):
    header = "@YEAR DOY" + "".join(f"{name:>7}" for name in NAMES[:40])
    rows = zip(days(150).strftime(" %Y %j"), cells(150, 40, "%7.2f"), strict=True)
    table = "\n".join([header, *map("".join, rows)])
    runs = (
        f"*RUN{n:4}\n TREATMENT{n:3}   : A name\n\n{table}\n" for n in range(1, size // 150 + 1)
    )
    path.write_text("*GROWTH ASPECTS OUTPUT FILE\n\n" + "\n".join(runs))


def read_growth(path):
    rows, treatments = [], []
    for line in path.read_text().splitlines():
        if line.startswith(" TREATMENT"):
            treatment = int(line[10:13])
        elif line.startswith("@"):
            names = line[1:].split()
        elif line[1:2].isdigit():
            rows.append(line)
            treatments.append(treatment)
    text = io.StringIO("\n".join(rows))
    frame = pd.read_csv(
        text, sep=r"\s+", names=names, usecols=["YEAR", "DOY", "V03D"], na_values=[-99]
    )
    frame["TRNO"] = treatments
    return pd.to_datetime(frame.YEAR * 1000 + frame.DOY, format="%Y%j"), frame.V03D


def write_measured(path, size):
    header = "@TRNO   DATE" + "".join(f"{name:>6}" for name in NAMES[:12])
    dates = pd.date_range("1990-01-01", periods=size).strftime("%y%j")
    rows = enumerate(zip(dates, cells(size, 12, "%6.1f"), strict=True))
    lines = (f"{at // 12 + 1:6} {date}{row}\n" for at, (date, row) in rows)
    path.write_text(f"*EXP. DATA (T)\n\n{header}\n" + "".join(lines))


def read_measured(path):
    columns = ["@TRNO", "DATE", "V03D"]
    frame = pd.read_csv(path, sep=r"\s+", skiprows=2, usecols=columns, na_values=[-99])
    return pd.to_datetime(frame.DATE, format="%y%j"), frame.V03D


def write_summary(path, size):
    header = "@   RUNNO   TRNO TNAM.....................    ADAT"
    header += "".join(f"{name:>8}" for name in NAMES[:80])
    rows = enumerate(zip(days(size).strftime("%Y%j"), cells(size, 80, "%8.2f"), strict=True))
    lines = (f"{at:9}{at:7} {'Rainfed, 60 kg N':25} {date}{row}\n" for at, (date, row) in rows)
    path.write_text(f"*SUMMARY\n\n{header}\n" + "".join(lines))


def read_summary(path):
    frame = pd.read_fwf(path, colspecs=[(9, 16), (42, 50), (74, 82)], skiprows=2, na_values=[-99])
    return pd.to_datetime(frame.ADAT, format="%Y%j"), frame.V03D


def write_apsim(path, size):
    names = "".join(f"{name:>15}" for name in ["Date", *NAMES[:12]])
    units = "".join(f"{unit:>15}" for unit in ["(dd/mm/yyyy)", *["(mm)"] * 12])
    rows = zip(days(size).strftime("     %d/%m/%Y"), cells(size, 12, "%15.3f"), strict=True)
    top = ["ApsimVersion = 7.10", "Title = Wheat", names, units]
    path.write_text("\n".join([*top, *map("".join, rows), ""]))


def read_apsim(path):
    frame = pd.read_csv(
        path, sep=r"\s+", skiprows=[0, 1, 3], usecols=["Date", "V03D"], na_values="?"
    )
    return pd.to_datetime(frame.Date, format="%d/%m/%Y"), frame.V03D


def write_database(path, size):
    frame = pd.DataFrame(np.random.default_rng(0).random((size, 20)), columns=NAMES[:20])
    frame["Clock.Today"] = days(size).strftime("%Y-%m-%d 12:00:00")
    frame = frame.assign(CheckpointID=1, SimulationID=np.arange(size) // 365)
    names = pd.DataFrame({"ID": frame.SimulationID.unique()}).assign(Name=lambda f: f.ID.map(hex))
    with closing(sqlite3.connect(path)) as database:
        frame.to_sql("Report", database, index=False)
        names.to_sql("_Simulations", database, index=False)
        pd.DataFrame({"ID": [1], "Name": ["Current"]}).to_sql("_Checkpoints", database, index=False)


def read_database(path):
    with closing(sqlite3.connect(path)) as database:
        frame = pd.read_sql(
            "SELECT s.Name, [Clock.Today], V03D FROM Report CROSS JOIN _Simulations s "
            "CROSS JOIN _Checkpoints c "
            "WHERE s.ID = SimulationID AND c.ID = CheckpointID AND c.Name = 'Current'",
            database,
        )
    return pd.to_datetime(frame["Clock.Today"]).dt.normalize(), frame.V03D


def write_stics(path, size):
    rows = zip(days(size).strftime("%Y;%m;%d;%j"), cells(size, 14, ";%12.5f"), strict=True)
    path.write_text("\n".join([";".join(["ian;mo;jo;jul", *NAMES[:14]]), *map("".join, rows), ""]))


def read_stics(path):
    frame = pd.read_csv(path, sep=";", usecols=["ian", "mo", "jo", "V03D"], na_values=[-999.99])
    return pd.to_datetime({"year": frame.ian, "month": frame.mo, "day": frame.jo}), frame.V03D


def write_usgs(path, size):
    header = (
        "# A comment\n" * 25 + "agency_cd\tsite_no\tdatetime\tV03D\tcode\n5s\t15s\t20d\t14n\t10s\n"
    )
    rows = zip(days(size).strftime("%Y-%m-%d"), cells(size, 1, "%.1f"), strict=True)
    path.write_text(header + "".join(f"USGS\t02177000\t{day}\t{flow}\tA\n" for day, flow in rows))


def read_usgs(path):
    columns = ["datetime", "V03D"]
    frame = pd.read_csv(path, sep="\t", skiprows=[*range(25), 26], usecols=columns, na_values="Ice")
    return pd.to_datetime(frame.datetime, format="%Y-%m-%d"), frame.V03D


def write_fluxnet(path, size):
    stamps = days(size + 1, "30min").strftime("%Y%m%d%H%M")
    rows = zip(stamps, stamps[1:], cells(size, 50, ",%.3f"), strict=False)
    header = ",".join(["TIMESTAMP_START", "TIMESTAMP_END", *NAMES[:50]])
    path.write_text(header + "\n" + "".join(f"{start},{end}{row}\n" for start, end, row in rows))


def read_fluxnet(path):
    frame = pd.read_csv(path, usecols=["TIMESTAMP_START", "V03D"], na_values=[-9999])
    return pd.to_datetime(frame.TIMESTAMP_START, format="%Y%m%d%H%M"), frame.V03D


FORMATS = [
    ("DSSAT T file", 120, write_measured, read_measured, ["TRNO", "date"]),
    ("DSSAT PlantGro.OUT", 1800, write_growth, read_growth, ["TRNO", "date"]),
    ("DSSAT Summary.OUT", 300, write_summary, read_summary, ["TRNO", "ADAT"]),
    ("APSIM classic", 3650, write_apsim, read_apsim, ["date"]),
    ("APSIM Next Generation", 3650, write_database, read_database, ["SimulationName", "date"]),
    ("STICS daily output", 365, write_stics, read_stics, ["date"]),
    ("USGS RDB", 7300, write_usgs, read_usgs, ["date"]),
    ("AmeriFlux", 17520, write_fluxnet, read_fluxnet, ["date"]),
]


def ours(path, keys):
    # Not open_table, which would remember the file.
    return open_file(File(path, path.name, ReadOptions())).read(keys, ["V03D"])


def rows(folder: Path) -> Iterator[Row]:
    for name, usual, write, read, keys in FORMATS:
        for size in (usual, 10 * usual):
            write(path := folder / f"{write.__name__}{size}", size)
            batch, (dates, values) = ours(path, keys), read(path)
            labels = batch.labels[keys[-1]]
            np.testing.assert_array_equal(labels.values[labels.codes], dates)
            np.testing.assert_allclose(batch.numbers["V03D"], values, rtol=1e-12)
            jobs = partial(ours, path, keys), partial(read, path)
            row = race(f"{name}, {size:,} rows", jobs[0], {"pandas": jobs[1]}, "2x", rounds=3)
            row.our_memory, row.their_memory = map(extra_memory, jobs)
            yield row
