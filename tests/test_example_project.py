"""The example project, run as a newcomer would run it, in a copy."""

import hashlib
import json
import shutil
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parent.parent / "example_project"


@pytest.fixture
def project(pytester, monkeypatch):
    shutil.copytree(
        EXAMPLE, pytester.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in "BUG", "RELEASE":
        monkeypatch.delenv(name, raising=False)
    # Other plugins only slow the start.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", "pytest_msd.plugin")
    return pytester


def gate(project, *arguments):
    """Run the example's tests, and return the run and each variable's entry in the JSON."""
    run = project.runpytest_subprocess("--msd-json=out.json", *arguments)
    cases = json.loads((project.path / "out.json").read_bytes())["cases"]
    return run, {f"{c['name']}/{v['name']}": v for c in cases for v in c["variables"]}


def test_every_case_passes_with_baselines_that_are_up_to_date(project):
    run, variables = gate(project, "--msd-require-all")
    run.assert_outcomes(passed=6)
    assert run.ret == 0
    assert [v["drift"]["status"] for v in variables.values() if v["drift"]] == ["unchanged"] * 5
    assert variables["catchment/discharge"]["counts"]["matched"] == 1461
    assert variables["soybean/leaf_weight"]["counts"]["rows"] == 412


@pytest.mark.parametrize(
    ("bug", "test", "variable", "kind", "words"),
    [
        ("lag", "test_flow", "catchment/discharge", "lag", "1 day late"),
        ("units", "test_flow", "catchment/log_discharge", "scale", "divided by 1000"),
        ("variety", "test_soybean", "soybean/leaf_weight", "group", "variety=P"),
        ("clock", "test_soybean", "soybean/leaf_weight", "profile", "earlier"),
    ],
)
def test_each_bug_fails_with_its_cause(project, monkeypatch, bug, test, variable, kind, words):
    monkeypatch.setenv("BUG", bug)
    run, variables = gate(project, f"test_models.py::{test}")
    run.assert_outcomes(failed=1)
    assert variables[variable]["drift"]["cause"]["kind"] == kind
    label = "Change" if kind == "profile" else "Likely cause"
    run.stdout.fnmatch_lines([f"{label}: *{words}*"])


def test_the_parts_can_fail_while_their_total_passes(project, monkeypatch):
    monkeypatch.setenv("BUG", "paths")
    _, variables = gate(project, "-k", "flow")
    failed = {name for name, variable in variables.items() if not variable["passed"]}
    assert failed == {"flow_paths/baseflow", "flow_paths/quickflow"}


def test_a_misspelt_bug_is_refused(project, monkeypatch):
    monkeypatch.setenv("BUG", "lagg")
    run = project.runpytest_subprocess()
    assert run.ret == pytest.ExitCode.USAGE_ERROR
    run.stderr.fnmatch_lines(["*BUG=lagg is unknown. Choose from: *, lag, *"])


def test_the_catchment_file_is_as_spotpy_publishes_it():
    published = "0a63b092f10a4ace561a62e1468864c8b221d5ab81e1771e7e2a992f4c528605"
    content = (EXAMPLE / "data" / "hymod_input.csv").read_bytes().replace(b"\r\n", b"\n")
    assert hashlib.sha256(content).hexdigest() == published


def test_calibration_reproduces_the_parameters(project):
    def parameters():
        numbers = []
        text = (project.path / "models" / "parameters.json").read_bytes()
        json.loads(text, parse_float=lambda digits: numbers.append(float(digits)))
        return numbers

    stored = parameters()
    (project.path / "models" / "parameters.json").unlink()
    assert project.runpython(project.path / "calibrate.py").ret == 0
    assert parameters() == pytest.approx(stored, rel=0.01)


def test_the_history_holds_three_releases(project):
    run = project.run(sys.executable, "-m", "pytest_msd.cli", "history", "catchment")
    assert run.ret == 0
    run.stdout.fnmatch_lines(["*1.0 *62.37*", "*1.1 *61.88*", "*1.2 *60.23*"])
