"""Large tables, through the command line and the fixture's engine, beside pandas."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.harness import Process, Row, race, tenfold
from benchmarks.projects import write_plain_csv
from pytest_msd.outcome import Request
from pytest_msd.run.project import Project

SCRIPT = """\
import sys
import numpy as np
import pandas as pd

def gate(measured, simulated, names):
    if "plot" in measured:
        assert not measured.duplicated(["site", "date", "plot"]).any()
        points = measured.groupby(["site", "date"], sort=False, observed=True)
        measured = points[names].mean().reset_index()
    pairs = measured.merge(
        simulated, "left", ["site", "date"], suffixes=("", "_x"), validate="one_to_one"
    )
    found = []
    for name in names:
        own = pairs[["site", name, f"{name}_x"]].dropna(subset=name)
        x, y = own[f"{name}_x"], own[name]
        assert np.isfinite(x).all()
        terms = pd.DataFrame({"x": x, "y": y, "xx": x * x, "yy": y * y, "dd": (x - y) ** 2})
        for m in (terms.groupby(own["site"], observed=True).mean(), terms.mean()):
            sb = (m.x - m.y) ** 2
            sdsd = (np.sqrt(m.xx - m.x**2) - np.sqrt(m.yy - m.y**2)) ** 2
            lcs = m.dd - sb - sdsd
            assert np.all(m.dd < 9)
        found.append(float(m.dd))
    return found

if __name__ == "__main__":
    options = {"engine": "pyarrow"} if sys.argv[1] == "pyarrow" else {"dtype": {"site": "category"}}
    tables = (pd.read_csv(name, **options) for name in ("measured.csv", "simulated.csv"))
    print(gate(*tables, sys.argv[2:]))
"""


def tables(sites, days, variables, replicates, shuffled):
    """Output for every day, and measurements on half of them."""
    random = np.random.default_rng(sites + variables)
    names = np.array([f"station-{number:05}" for number in range(sites)], object)
    dates = np.datetime64("2001-01-01") + np.arange(days).astype("m8[D]")
    simulated = pd.DataFrame({"site": names.repeat(days), "date": np.tile(dates, sites)})
    for number in range(variables):
        simulated[f"v{number}"] = random.gamma(2, 3, len(simulated)).round(4)
    kept = np.sort(random.permutation(len(simulated))[: len(simulated) // 2 // replicates])
    measured = simulated.iloc[kept.repeat(replicates)].copy()
    for name in measured.columns[2:]:
        noise = random.normal(0, 1, len(measured))
        noise[random.random(len(noise)) < (0.2 if variables > 1 else 0)] = np.nan
        measured[name] = (measured[name] + noise).round(3)
    if replicates > 1:
        measured["plot"] = np.tile(np.arange(replicates), len(kept))
    return [t.sample(frac=1, random_state=1) if shuffled else t for t in (measured, simulated)]


def write_project(folder: Path, measured, simulated) -> list[str]:
    folder.mkdir()
    for name, frame in (("measured", measured), ("simulated", simulated)):
        table = pa.Table.from_pandas(frame, preserve_index=False)
        table = table.set_column(1, "date", table["date"].cast(pa.date32()))
        write_plain_csv(table, folder / f"{name}.csv")
    rules = {"limits": {"max_msd": 9}, "group_limits": {"each": {"max_msd": 9}}}
    case = {
        "measured": "measured.csv",
        "simulated": "simulated.csv",
        "keys": ["site", "date"],
        "groups": ["site"],
        "variables": dict.fromkeys(simulated.columns[2:], rules),
    } | ({"replicate": "plot"} if "plot" in measured else {})
    (folder / "msd.yaml").write_text(json.dumps({"cases": {"c": case}}))
    (folder / "script.py").write_text(SCRIPT)
    return list(case["variables"])


def from_files(folder: Path, work: str, target: str, *shape, with_peers=True) -> Row:
    names = write_project(folder, *tables(*shape))
    ours = Process(["-m", "pytest_msd.cli", "check"], folder)
    if not with_peers:
        return race(f"`pytest-msd check`, {work}", ours, {}, target, rounds=1)
    peers = {
        f"pandas, {e} parser": Process(["script.py", e, *names], folder) for e in ("C", "pyarrow")
    }
    theirs = subprocess.check_output([sys.executable, "script.py", "C", *names], cwd=folder)
    result = Project(folder / "msd.yaml", folder).check("c", None, Request()).outcome.result
    np.testing.assert_allclose([result[name].msd for name in names], json.loads(theirs))
    return race(f"`pytest-msd check`, {work}", ours, peers, target, rounds=3)


def from_frames(folder: Path, work: str, *shape) -> Row:
    measured, simulated = tables(*shape)
    names, script = write_project(folder, measured, simulated), {"__name__": "script"}
    exec(SCRIPT, script)
    project, path = Project(folder / "msd.yaml", folder), folder / "measured.csv"
    text = path.read_bytes()

    def ours():
        # A blank line more each time, so that the file is parsed anew, as the peer's is.
        with path.open("ab") as file:
            file.write(b"\n")
        assert project.check("c", simulated, Request()).outcome.result.passed

    (folder / "copy.csv").write_bytes(text)

    def theirs(**options):
        frame = pd.read_csv(folder / "copy.csv", parse_dates=["date"], **options)
        return script["gate"](frame, simulated, names)

    peers = {"pandas, C parser": theirs, "pandas, pyarrow parser": lambda: theirs(engine="pyarrow")}
    return race(f"`msd.check` of a data frame, {work}", ours, peers, "2x", rounds=3)


def rows(folder: Path):
    large = "1 million measured and 2 million simulated rows, 1,000 groups"
    yield from_files(folder / "a", "1,000 and 2,000 rows", "2x", 10, 200, 1, 1, False)
    million = from_files(folder / "b", large, "2x, half the memory", 1000, 2000, 1, 1, False)
    yield million
    yield from_files(folder / "c", "the same, shuffled", "2x", 1000, 2000, 1, 1, True)
    harder = "the same, shuffled, with 5 variables, 4 replicates and a fifth missing"
    yield from_files(folder / "d", harder, "2x", 1000, 2000, 5, 4, True)
    more = "10 and 20 million rows, 10,000 groups"
    largest = from_files(folder / "e", more, "", 10_000, 2000, 1, 1, False, with_peers=False)
    yield tenfold(largest, million)
    yield from_frames(folder / "f", "1,000 and 2,000 shuffled rows", 10, 200, 1, 1, True)
    yield from_frames(folder / "g", "1 and 2 million shuffled rows", 1000, 2000, 1, 1, True)
