"""Seeded projects of any shape, with drift, for the benchmarks of commands and of growth."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import Process


@dataclass
class Shape:
    """The size of a project. Each of its cases has the same sites, days and variables."""

    cases: int = 1
    sites: int = 1
    days: int = 3652
    variables: int = 1
    file_for: Literal["case", "site", "all"] = "case"
    """What has a file of its own. With 'all', the cases select from one file."""


def command(folder: Path, *words: str, exit_code: int = 0) -> Process:
    """Return a job that runs `pytest-msd` in a folder."""
    return Process(["-m", "pytest_msd.cli", *words], folder, exit_code)


def write_project(folder: Path, shape: Shape) -> None:
    """Write msd.yaml, the measurements and a first output. Nothing is accepted yet."""
    cases = {}
    for case in (f"c{number:05}" for number in range(shape.cases)):
        if shape.file_for == "all":
            sources = {"measured": "measured/all.csv", "simulated": "simulated/all.csv"}
            cases[case] = {
                role: {"path": path, "where": {"case": case}} for role, path in sources.items()
            }
        else:
            name = case if shape.file_for == "case" else f"{case}-*"
            cases[case] = {role: f"{role}/{name}.csv" for role in ("measured", "simulated")}
    defaults = {
        "keys": ["site", "date"],
        "groups": ["site"],
        "variables": {f"flow{number}": {"drift": "5%"} for number in range(shape.variables)},
    }
    folder.mkdir()
    (folder / "msd.yaml").write_text(json.dumps({"defaults": defaults, "cases": cases}, indent=1))
    _write_files(folder / "measured", shape, 0.0)
    write_output(folder, shape, 1.0)


def write_output(folder: Path, shape: Shape, error: float, gain: float = 1.0) -> None:
    """Write an output whose errors have this SD, and then multiply it by a gain."""
    _write_files(folder / "simulated", shape, error, gain)


def _write_files(folder: Path, shape: Shape, error: float, gain: float = 1.0) -> None:
    random = np.random.default_rng(0)
    series = shape.cases * shape.sites
    cases = np.array([f"c{number:05}" for number in range(shape.cases)], object)
    sites = np.array([f"s{number:06}" for number in range(shape.sites)], object)
    dates = np.datetime64("2001-01-01") + np.arange(shape.days).astype("m8[D]")
    columns = {
        "case": cases.repeat(shape.sites * shape.days),
        "site": np.tile(sites, shape.cases).repeat(shape.days),
        "date": np.tile(dates, series),
    }
    for number in range(shape.variables):
        truth = 5 + random.gamma(2, 3, series * shape.days)
        values = gain * (truth + error * random.normal(0, 1, len(truth)))
        columns[f"flow{number}"] = values.round(4)
    table = pa.table(columns)
    if shape.file_for == "all":
        names = ["all"]
    else:
        table = table.drop_columns("case")
        names = list(cases)
    if shape.file_for == "site":
        names = [f"{case}-{site}" for case in cases for site in sites]

    folder.mkdir(exist_ok=True)
    size = len(table) // len(names)
    for position, name in enumerate(names):
        write_plain_csv(table.slice(position * size, size), folder / f"{name}.csv")


def write_plain_csv(table: pa.Table, path: Path) -> None:
    """Write a table without quotes, which pyarrow would put round the header in any case."""
    with path.open("wb") as file:
        file.write(f"{','.join(table.column_names)}\n".encode())
        plain = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
        pyarrow.csv.write_csv(table, file, plain)
