"""Whatever happens to a run, each stored file is whole: the old one or the new."""

import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import read_baseline, write_whole

KILLED = """
import os, runpy
os.fsync = lambda _: os._exit(9)
runpy.run_module("pytest_msd.cli", run_name="__main__")
"""


def test_a_killed_writer_leaves_the_old_baseline_and_no_file_that_counts(workspace, river):
    before = workspace.baseline.read_bytes()
    better = river.output(0.5)
    rows = [better, *zip(*better.values(), strict=True)]
    (workspace.folder / "out.csv").write_text("".join(",".join(map(str, r)) + "\n" for r in rows))
    river.define(simulated="out.csv")
    command = [sys.executable, "-c", KILLED, "check", "--accept"]
    assert subprocess.run(command, cwd=workspace.folder).returncode == 9
    assert workspace.baseline.read_bytes() == before
    workspace.check(river.output(1), require_all=True)
    assert workspace.run.passed


@pytest.mark.parametrize("step", ["fsync", "replace"])
@pytest.mark.parametrize("flag", [{"accept": True}, {"record": "1"}])
def test_a_full_disk_fails_the_run_and_leaves_everything(workspace, river, monkeypatch, step, flag):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = workspace.stored()
    monkeypatch.setattr(os, step, full)
    y = workspace.check(river.output(0.5), **flag)["y"]
    assert (workspace.run.passed, y.accepted, workspace.stored()) == (False, None, before)
    assert workspace.run.errors[0].startswith("cannot write msd-baselines: No space")


def test_an_interrupted_write_leaves_no_draft(workspace, river, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    before = workspace.stored()
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        workspace.check(river.output(0.5), accept=True)
    assert workspace.stored() == before


@pytest.mark.parametrize(("msd", "passed"), [(0.8, False), (0.5, True)])
def test_the_slower_of_two_runs_cannot_undo_the_others_improvement(workspace, river, msd, passed):
    slower = workspace.session(accept=True)
    slower.add(workspace.outcome(slower, river.output(msd)))
    workspace.check(river.output(0.5), accept=True)
    run = slower.finish()
    assert run.passed == passed
    assert all("changed during this run" in error for error in run.errors)
    assert read_baseline(workspace.baseline).statistics["msd"] == 0.5


@pytest.mark.skipif(os.name == "nt", reason="Windows refuses to replace a file that is open")
def test_racing_writers_never_show_a_mixture(tmp_path):
    path, versions = tmp_path / "file", [bytes([n]) * 100_000 for n in range(4)]

    def write(data):
        write_whole(path, data)
        return path.read_bytes()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write, versions * 4)) <= set(versions)
    assert list(tmp_path.iterdir()) == [path]


def test_a_partial_run_leaves_other_baselines_alone(workspace, river):
    before = workspace.stored()
    workspace.check(river.output(0.5), where={"year": 2001}, accept_worse="part")
    river.define(name="other")
    workspace.check(river.output(0.5), record="1")
    assert before.items() < workspace.stored().items()


def test_a_report_that_cannot_be_written_fails_the_run_but_not_the_others(workspace, river):
    assert workspace.check(river.output(1), markdown="obs.csv/a.md", json="new/a.json").passed
    assert (workspace.run.passed, workspace.messages) == (False, ["Wrote new/a.json"])
    assert "cannot write obs.csv/a.md" in (workspace.folder / "new" / "a.json").read_text()
