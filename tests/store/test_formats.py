"""Files that version 1.0 wrote. Never regenerate them: every later version must open them."""

import shutil
from pathlib import Path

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
