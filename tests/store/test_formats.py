"""Files of each format. Never regenerate them: every later version must open them."""

import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest

from tests.support import (
    SCHEMA,
    RecordedOutputs,
    RunResult,
    baseline,
    main,
    read_history,
    read_versioned,
)

FORMAT_1 = Path(__file__).parent / "fixtures" / "format_1"
FORMAT_2 = FORMAT_1.with_name("format_2")
MSD = {"dates": 4, "members": 9, "points": 2.5, "statistics": 2.5}


@pytest.mark.parametrize("case", MSD)
def test_a_baseline_of_format_1_still_gates(workspace, monkeypatch, case):
    shutil.copytree(FORMAT_1, workspace.folder, dirs_exist_ok=True)
    if case == "statistics":
        monkeypatch.setattr(baseline, "MOST_POINTS", 5)
    workspace.name = case
    (variable,) = workspace.check(None, accept=True).variables
    drift = variable.drift
    assert (variable.passed, variable.accepted, drift.measurements) == (True, None, None)
    assert (drift.status, drift.baseline["msd"]) == ("unchanged", MSD[case])


def test_the_header_of_format_1_keeps_each_groups_best():
    stored = baseline.read_baseline(FORMAT_1 / "msd-baselines" / "points" / "biomass.csv")
    assert stored.best == {"site=east": (1.875 / 2) ** 2}


def test_a_history_of_format_1_opens():
    (version,) = read_history(FORMAT_1)
    assert (version.label, version.counter) == ("1.0", 1)
    outputs = RecordedOutputs(version)
    assert {e.case: outputs.read_baseline(e).statistics["msd"] for e in version.entries} == MSD


def test_results_of_schema_1_open_and_make_a_report(workspace):
    run = read_versioned(FORMAT_1 / "results.json", RunResult, "schema", SCHEMA)
    assert (run.passed, run.cases[0]["anthesis"].msd) == (True, 4)
    shutil.copytree(FORMAT_1, workspace.folder, dirs_exist_ok=True)
    main(["report", "results.json", "--markdown", "out.md"])
    assert "anthesis" in (workspace.folder / "out.md").read_text("utf-8")


def test_format_1_is_rewritten_only_when_something_is_accepted(workspace):
    shutil.copytree(FORMAT_1, workspace.folder, dirs_exist_ok=True)
    before = workspace.stored()
    assert main(["check", "--accept"]) == 0
    assert workspace.stored() == before

    measured = workspace.folder / "measured.csv"
    measured.write_text(measured.read_text().replace(",10,", ",10.5,"))
    assert main(["check", "points", "--accept"]) == 0
    name = "msd-baselines/points/biomass.csv"
    after = workspace.stored()
    assert [path for path in before if after[path] != before[path]] == [name]
    assert after[name].startswith(b"# pytest-msd baseline, format 2\n")
    assert b"# best: 0.87890625 site=east\n" in after[name]


def test_format_1_is_exempt_from_the_count_of_values_that_are_not_finite(workspace):
    shutil.copytree(FORMAT_1, workspace.folder, dirs_exist_ok=True)
    with (workspace.folder / "output.csv").open("a") as output:
        output.write("east,2020-05-06,,\n")
    assert main(["check", "points"]) == 0


def test_a_release_after_one_of_format_1_has_the_same_measurements(workspace):
    shutil.copytree(FORMAT_1, workspace.folder, dirs_exist_ok=True)
    workspace.name = "points"
    workspace.check(None, record="2.0")
    history = workspace.check(None, json="out.json")["biomass"].history
    assert [version.measurements_changed for version in history] == [False, False]


SITES = np.arange(3).repeat(70_000)
DAYS = np.tile(np.arange(70_000), 3)


@pytest.mark.parametrize("kind", ["table", "grid"])
def test_either_baseline_without_values_of_format_1_still_gates(workspace, kind):
    """Release 1.0 stored these for an output that is as much too high as its site's number."""
    shutil.copytree(FORMAT_1.with_name("format_1_large"), workspace.folder, dirs_exist_ok=True)
    workspace.name = kind

    def check(error, correction=0.0, **options):
        y = DAYS % 11 + 1.0
        write_large_table(kind, "measured", y + correction * (DAYS == 0))
        write_large_table(kind, "output", y + error * SITES)
        return workspace.check(None, **options)["y"]

    before = workspace.stored()
    same = check(1, accept=True)
    assert (same.passed, same.drift.status, workspace.stored()) == (True, "unchanged", before)
    assert check(2).drift.change == pytest.approx(3)
    assert [failure.rule for failure in check(1, correction=0.1).failures] == ["settings"]

    assert check(0.5, record="2.0").accepted.startswith("improved")
    corrected = check(0.5, correction=0.1, json="out.json")
    assert corrected.passed
    assert [version.measurements_changed for version in corrected.history] == [False, False]


def write_large_table(kind, name, y):
    if kind == "table":
        np.savez(f"{name}.npz", site=SITES, day=DAYS, y=y)
        return
    with warnings.catch_warnings(action="ignore"):
        # Some builds warn of numpy's ABI on import.
        pytest.importorskip("netCDF4")
    xarray = pytest.importorskip("xarray")
    coords = {"site": np.unique(SITES), "day": np.unique(DAYS)}
    xarray.DataArray(y.reshape(3, -1), coords, name="y").to_netcdf(f"{name}.nc")


@pytest.mark.parametrize("case", ["points", "dates", "members", "partial", "parquet", "sample"])
def test_a_baseline_of_format_2_still_gates(workspace, case):
    shutil.copytree(FORMAT_2, workspace.folder, dirs_exist_ok=True)
    workspace.name = case
    (variable,) = workspace.check(None, accept=True).variables
    drift = variable.drift
    assert (variable.passed, variable.accepted, drift.measurements) == (True, None, None)
    # The partial output has only the site whose error is 2.
    assert drift.baseline["msd"] == (MSD | {"partial": 4}).get(case, 2.5)


@pytest.mark.parametrize(("case", "field"), [("parquet", "points"), ("sample", "sample")])
def test_the_parquet_files_of_format_2_hold_the_output(case, field):
    stored = baseline.read_baseline(FORMAT_2 / "msd-baselines" / case / "biomass.csv")
    table = getattr(stored, field).table
    assert table.values.ravel().tolist() == [12, 22, 32, 42, 52, 11, 21, 31, 41, 51]
    assert table.keys.format_lines()[-1] == '"west, upper",2020-05-05'
