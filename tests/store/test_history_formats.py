"""Histories that earlier releases wrote. Never regenerate them: later releases must open them."""

import shutil
from pathlib import Path

import pytest

from tests.support import RecordedOutputs, baseline, main, read_history

FIXTURES = Path(__file__).parent / "fixtures"
MSD = {"dates": 4, "members": 9, "points": 2.5, "statistics": 2.5}


@pytest.fixture
def project(workspace):
    """The project of format 1, whose case `statistics` was recorded without its values."""
    shutil.copytree(FIXTURES / "format_1", workspace.folder, dirs_exist_ok=True)
    return workspace


def read_msds(version):
    outputs = RecordedOutputs(version)
    return {entry.case: outputs.read_baseline(entry).statistics["msd"] for entry in version.entries}


def test_a_history_of_format_2_opens(project, capsys):
    shutil.copytree(FIXTURES / "history_format_2", project.folder, dirs_exist_ok=True)
    versions = read_history(project.folder)
    assert [version.label for version in versions] == ["1.0", "text", "parquet"]
    assert [read_msds(version) for version in versions] == [MSD] * 3
    assert main(["diff", "text", "parquet"]) == 0
    assert capsys.readouterr().out.count("is unchanged") == 4


@pytest.mark.parametrize("flag", ["--json=r.json", "--record=1.0", "--record=2.0"])
def test_a_version_of_format_1_is_not_rewritten(project, monkeypatch, flag):
    monkeypatch.setattr(baseline, "MOST_TEXT_POINTS", 5)
    before = project.stored()
    assert main(["check", flag]) == 0
    assert before.items() <= project.stored().items()


def test_a_version_of_format_1_keeps_its_outputs_when_it_gains_an_entry(project):
    with Path("msd.yaml").open("a") as file:
        file.write("  more: {variables: [biomass]}\n")
    assert main(["check", "more", "--record=1.0"]) == 0
    (version,) = read_history(project.folder)
    assert read_msds(version) == MSD | {"more": 2.5}


def test_an_upgrade_is_not_taken_for_new_measurements(project, monkeypatch, capsys):
    monkeypatch.setattr(baseline, "MOST_TEXT_POINTS", 5)
    main(["check", "--record=2.0"])
    assert main(["history"]) == main(["diff", "1.0", "2.0"]) == 0
    printed = capsys.readouterr().out
    assert ("measurements changed" in printed, printed.count("is unchanged")) == (False, 4)


@pytest.mark.parametrize("is_corrected", [False, True])
def test_weights_from_the_output_are_not_taken_for_measurements(workspace, is_corrected):
    shutil.copytree(FIXTURES / "format_1_weights", workspace.folder, dirs_exist_ok=True)
    if is_corrected:
        Path("measured.csv").write_text("day,y\n1,2\n2,4\n3,6.9\n")
    workspace.name = "weighted"
    history = workspace.judge(None, accept=True, record="2.0").history
    assert [version.measurements_changed for version in history] == [False, is_corrected]


def test_corrected_measurements_add_no_values_to_the_history(workspace, river, monkeypatch):
    monkeypatch.setattr(baseline, "MOST_TEXT_POINTS", 5)
    workspace.check(river.output(1), record="1")
    workspace.measure(river.table(river.y + 0.1))
    history = workspace.judge(river.output(1), record="2").history
    assert [version.measurements_changed for version in history] == [False, True]
    assert len(list(workspace.folder.glob("msd-history/outputs/*.parquet"))) == 1
