"""Whole pytest runs: many small cases, the cost of a failure, and the cost of an idle plugin."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Process, Row, best_times, race, tenfold
from pytest_msd.outcome import Request
from pytest_msd.report.failure import explain_check
from pytest_msd.run.project import Project
from pytest_msd.store.baseline import list_baseline_files

MODEL = """\
import numpy as np

SITES = ["north", "south", "east"]
DAYS = np.arange("2020-04-01", "2020-05-11", dtype="datetime64[D]")

def simulate(case):
    step = np.arange(120)
    flow = 5 + int(case[1:]) % 7 + 3 * np.sin(step / 6)
    return {"site": np.repeat(SITES, 40), "date": np.tile(DAYS, 3), "flow": flow}
"""
OURS = """\
from model import simulate

def test_case(msd, msd_case):
    msd.check(msd_case, simulate(msd_case))
"""
SCORE = """\
import json
from pathlib import Path

import pandas as pd
import pytest
from model import simulate

CASES = sorted(path.stem for path in Path("data").iterdir())

def paired(case):
    measured = pd.read_csv(f"data/{case}.csv", parse_dates=["date"])
    simulated = pd.DataFrame(simulate(case))
    pairs = measured.merge(
        simulated, "left", ["site", "date"], suffixes=("", "_simulated"), validate="one_to_one"
    )
    assert pairs["flow_simulated"].notna().all()
    return pairs

def msd_of(pairs):
    return float(((pairs["flow_simulated"] - pairs["flow"]) ** 2).mean())
"""
BY_HAND = """
@pytest.mark.parametrize("case", CASES)
def test_case(case):
    msd = msd_of(paired(case))
    assert msd <= 4
    assert msd <= 1.05 * json.loads(Path(f"stored/{case}.json").read_text())["msd"]
"""
WITH_PARTS = """
@pytest.mark.parametrize("case", CASES)
def test_case(case):
    pairs = paired(case)
    x, y = pairs["flow_simulated"], pairs["flow"]
    sd_x, sd_y, msd = x.std(ddof=0), y.std(ddof=0), msd_of(pairs)
    sb, sdsd, lcs = (x - y).mean() ** 2, (sd_x - sd_y) ** 2, 2 * sd_x * sd_y * (1 - x.corr(y))
    assert msd <= 4 and sb <= 1 and sdsd <= 1 and lcs <= 4
    assert msd <= 1.05 * json.loads(Path(f"stored/{case}.json").read_text())["msd"]
"""
REGRESSIONS = """
@pytest.mark.parametrize("case", CASES)
def test_case(case, num_regression):
    pairs = paired(case)
    assert msd_of(pairs) <= 4
    num_regression.check({"flow": pairs["flow_simulated"].to_numpy()})
"""
POLARS = """\
import json
from pathlib import Path

import polars as pl
import pytest
from model import simulate

CASES = sorted(path.stem for path in Path("data").iterdir())
TYPES = {"site": pl.String, "date": pl.Date, "flow": pl.Float64}

@pytest.mark.parametrize("case", CASES)
def test_case(case):
    measured = pl.read_csv(f"data/{case}.csv", schema=TYPES)
    pairs = measured.join(pl.DataFrame(simulate(case)), ["site", "date"], "left", validate="1:1")
    x, y = pairs["flow_right"].to_numpy(), pairs["flow"].to_numpy()
    msd, sb, sdsd = ((x - y) ** 2).mean(), (x - y).mean() ** 2, (x.std() - y.std()) ** 2
    assert msd <= 4 and sb <= 1 and sdsd <= 1 and msd - sb - sdsd <= 4
    assert msd <= 1.05 * json.loads(Path(f"stored/{case}.json").read_text())["msd"]
"""
# Each side loads only the plugins that it needs, whatever else is installed here.
PYTEST = ["-m", "pytest", "-q", "--disable-plugin-autoload", "-p", "no:cacheprovider"]
PLUGIN = ["-p", "pytest_msd.plugin"]
SNAPSHOTS = ["-p", "pytest_regressions.plugin", "-p", "pytest_datadir.plugin"]
PEERS = {
    "pandas, the same limits": ["test_with_parts.py"],
    "pandas, MSD alone": ["test_by_hand.py"],
    "pytest-regressions": [*SNAPSHOTS, "test_regressions.py"],
    "polars": ["test_with_polars.py"],
}


def many_cases(folder: Path, count: int, peer_names: list[str]) -> list[Row]:
    random, model, cases = np.random.default_rng(count), {}, []
    exec(MODEL, model)
    for name in ("data", "stored"):
        (folder / name).mkdir(parents=True)
    for case in (f"c{number:04}" for number in range(count)):
        frame = pd.DataFrame(model["simulate"](case)).sample(50, random_state=random)
        noise = random.normal(0, 1, 50).round(3)
        measured = frame.assign(flow=(frame["flow"] + noise).round(3))
        measured.to_csv(folder / "data" / f"{case}.csv", index=False)
        msd = float(((measured["flow"] - frame["flow"]) ** 2).mean())
        (folder / "stored" / f"{case}.json").write_text(json.dumps({"msd": msd}))
        cases.append(
            f"  {case}:\n    measured: data/{case}.csv\n    keys: [site, date]\n"
            "    variables:\n      flow:\n        drift: 5%\n"
            "        limits: {max_msd: 4, max_sb: 1, max_sdsd: 1, max_lcs: 4}\n"
        )
    files = {
        "msd.yaml": "cases:\n" + "".join(cases),
        "model.py": MODEL,
        "pytest.ini": "[pytest]\n",
        "test_ours.py": OURS,
        "test_by_hand.py": SCORE + BY_HAND,
        "test_with_parts.py": SCORE + WITH_PARTS,
        "test_regressions.py": SCORE + REGRESSIONS,
        "test_with_polars.py": POLARS,
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    ours = Process([*PYTEST, *PLUGIN, "test_ours.py"], folder)
    Process([*ours.arguments, "--msd-accept"], folder)()
    cases_named = "1 case" if count == 1 else f"{count:,} cases"
    work = f"pytest, {cases_named} of 50 points with drift"
    if not peer_names:
        return [race(work, ours, {}, rounds=1)]
    if "pytest-regressions" in peer_names:
        Process([*PYTEST, *PEERS["pytest-regressions"], "--regen-all"], folder)()
    peers = {name: Process([*PYTEST, *PEERS[name]], folder) for name in peer_names}
    times, peak = best_times({"": ours, **peers}), ours.peak
    found = []
    for name, peer in peers.items():
        target = "2.5x" if count > 1 and name != "polars" else ""
        found.append(Row(work, times[""], name, times[name], target, peak, peer.peak))
    return found


def cost_of_failing(folder: Path, size: int) -> Row:
    """A lag is the dearest fault to name, since it needs the output a second time."""
    folder.mkdir()
    random, sites = np.random.default_rng(size), max(1, size // 2000)
    days = np.datetime64("2000-01-01") + np.arange(size // sites + 1).astype("m8[D]")
    flow = random.gamma(2, 3, (sites, len(days)))
    frame = pd.DataFrame({"site": np.arange(sites).repeat(len(days)), "date": np.tile(days, sites)})
    good, late = (frame.assign(flow=f.ravel()) for f in (flow, np.roll(flow, 1, axis=1)))
    measured = good.assign(flow=good["flow"] + random.normal(0, 1, len(good)))
    measured[measured["date"] < days[-1]].round({"flow": 3}).to_csv(folder / "m.csv", index=False)
    (folder / "msd.yaml").write_text(
        "cases: {c: {measured: m.csv, keys: [site, date], groups: [site], "
        "variables: {flow: {drift: 5%}}}}"
    )
    project = Project(folder / "msd.yaml", folder)
    (write,) = project.check("c", good, Request(accept=True)).outcome.writes
    Path(write.path).parent.mkdir(parents=True)
    for path, data in list_baseline_files(Path(write.path), write.baseline).items():
        if data is not None:
            path.write_bytes(data)

    def explained(output):
        return explain_check(project.check("c", output, Request()).outcome.result)

    assert not explained(good)
    assert "1 day late" in explained(late)
    work = f"A failing check with its diagnosis, {size:,} points"
    return race(work, lambda: explained(late), {"a passing one": lambda: explained(good)}, "0.33x")


def idle_plugin(folder: Path) -> Row:
    folder.mkdir()
    (folder / "test_other.py").write_text(
        "import sys, pytest\n@pytest.mark.parametrize('n', range(20))\n"
        "def test(n): assert 'numpy' not in sys.modules\n"
    )
    jobs = {"with": Process([*PYTEST, *PLUGIN], folder), "without": Process(PYTEST, folder)}
    times = best_times(jobs, rounds=20)
    work = "pytest, 20 tests that do not use the plugin"
    return Row(work, times["with"], "not installed", times["without"], "10 ms more")


def rows(folder: Path):
    yield from many_cases(folder / "one", 1, list(PEERS))
    many = many_cases(folder / "many", 500, list(PEERS))
    yield from many
    yield tenfold(*many_cases(folder / "more", 5000, []), many[0])
    for size in (50, 2000, 200_000):
        yield cost_of_failing(folder / f"fail{size}", size)
    yield idle_plugin(folder / "idle")
