"""A report replaces only a report, and a pass does not outlive the run that gave it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import main

REPORTS = {"json": "r.json", "markdown": "r.md", "html": "r.html"}
FLAGS = [f"--{kind}={name}" for kind, name in REPORTS.items()]


@pytest.fixture(autouse=True)
def suite(workspace):
    """The cases `good`, which passes, and `bad`, which passes until bad.csv is changed."""
    workspace.measure({"day": [1, 2], "y": [10, 20]})
    for name in ("good.csv", "bad.csv"):
        Path(name).write_text("day,y\n1,11\n2,19\n")
    Path("msd.yaml").write_text(
        "defaults: {measured: obs.csv, keys: day, variables: {y: {limits: {max_rmsd: 2}}}}\n"
        "cases: {good: {simulated: good.csv}, bad: {simulated: bad.csv}}"
    )


def list_passes():
    """Return the reports that say that their run passed."""
    marks = {"r.json": '\n "passed": true', "r.md": "accuracy: passed", "r.html": "<h1>Passed"}
    return [name for name, mark in marks.items() if mark in Path(name).read_text("utf-8")]


def run_pytest(*arguments):
    flags = [flag.replace("--", "--msd-") for flag in FLAGS]
    command = [sys.executable, "-m", "pytest", *flags, *arguments]
    return subprocess.run(command, capture_output=True).returncode


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("conftest.py", "import os, sys\nos._exit(7 + ('numpy' in sys.modules))"),
        ("test_model.py", "import os\ndef test_model(msd): os._exit(7)"),
    ],
)
def test_a_run_that_dies_leaves_no_pass(name, code):
    main(["check", *FLAGS])
    assert len(list_passes()) == 3
    Path(name).write_text(code)
    assert (run_pytest(), list_passes()) == (7, [])
    assert "did not finish" in json.loads(Path("r.json").read_text())["errors"][0]
    assert (main(["check", *FLAGS]), len(list_passes())) == (0, 3)


def test_collecting_leaves_the_reports_alone():
    main(["check", *FLAGS])
    run_pytest("--collect-only")
    assert len(list_passes()) == 3


@pytest.mark.parametrize("command", ["compare absent.csv good.csv", "report absent.json"])
def test_a_command_that_stops_early_leaves_no_pass(command):
    main(["check", *FLAGS])
    assert (main([*command.split(), *FLAGS]), list_passes()) == (2, [])


def test_a_report_that_cannot_be_written_leaves_no_pass_in_the_others():
    assert main(["check", "--markdown=r.md", "--json=obs.csv/r.json"]) == 2
    assert "Model accuracy: failed" in Path("r.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("flag", "text"),
    [
        ("--markdown=README.md", "# Model accuracy: my notes\n"),
        ("--html=index.html", "<!DOCTYPE html>\n<title>Our model</title>"),
        ("--json=settings.json", '{"schema": 1, "sites": []}'),
    ],
)
def test_a_file_that_is_no_report_is_kept(capsys, flag, text):
    path = Path(flag.partition("=")[2])
    path.write_text(text)
    assert (main(["check", flag]), path.read_text()) == (2, text)
    assert f"{path} exists and is no" in capsys.readouterr().err


def test_measurements_behind_a_link_are_kept():
    before = Path("obs.csv").read_bytes()
    Path("r.html").symlink_to("obs.csv")
    assert (main(["check", "--html=r.html"]), Path("obs.csv").read_bytes()) == (2, before)


@pytest.mark.parametrize("shard", ["bad", "absent"])
@pytest.mark.parametrize("inputs", ["good.json", "good.json bad.json", "typo.json"])
def test_merging_replaces_no_shard(shard, inputs):
    Path("bad.csv").write_text("day,y\n1,90\n2,19\n")
    main(["check", "good", "--json=good.json"])
    main(["check", shard, "--json=bad.json"])
    before = Path("bad.json").read_bytes()
    assert main(["report", "--json", "bad.json", *inputs.split()]) == 2
    assert Path("bad.json").read_bytes() == before


def test_merging_replaces_an_earlier_merge():
    for case in ("good", "bad"):
        main(["check", case, f"--json={case}.json"])
    main(["check", "absent", "--json=dead.json"])
    for inputs in ("good.json", "typo.json", "dead.json", "good.json"):
        assert main(["report", "good.json", "bad.json", "--json=r.json"]) == 0
        assert main(["report", inputs, "--json=r.json"]) == 2
        assert json.loads(Path("r.json").read_text())["passed"] is False
