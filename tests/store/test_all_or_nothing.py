"""Runs that store at the same time, or are stopped as they store."""

import errno
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier, Event

import pytest

from tests.support import Project, baseline, main, read_baseline, read_history

CASES = ("a", "b", "c")
REPLACEMENTS = 7
"""Recording three cases with one output renames two journals, three baselines and two files."""
RECORD = ["check", "--record=2"]


def simulate(error):
    Path("out.csv").write_text(f"day,y\n1,{10 + error}\n2,{20 - error}\n")


def stored_msds():
    return [read_baseline(Path(f"msd-baselines/{case}/y.csv")).statistics["msd"] for case in CASES]


def list_hidden_files():
    return list(Path().rglob(".*"))


@pytest.fixture(autouse=True)
def suite(workspace):
    """Three cases whose baselines have an MSD of 4, and an output whose MSD is 1."""
    workspace.measure({"day": [1, 2], "y": [10, 20]})
    Path("msd.yaml").write_text(
        "defaults: {measured: obs.csv, simulated: out.csv, keys: day, drift: 5%, variables: [y]}\n"
        "cases: {a: {}, b: {}, c: {}}"
    )
    simulate(2)
    assert main(["check", "--record=1"]) == 0
    simulate(1)


def judge(workspace, cases, **options):
    """Return a run that has made its checks, and has yet to store."""
    session = workspace.session(**options)
    project = Project(workspace.folder / "msd.yaml", workspace.folder)
    for case in cases:
        session.add(project.check(case, None, session.request).outcome)
    return session


def finish_together(sessions):
    barrier = Barrier(len(sessions))

    def finish(session):
        barrier.wait()
        return session.finish().passed

    with ThreadPoolExecutor(len(sessions)) as pool:
        return list(pool.map(finish, sessions))


def run_before_rename(monkeypatch, count, action):
    """Have an action happen once, after a number of renames."""
    rename = os.replace
    calls = []

    def replace(*paths):
        calls.append(paths)
        if len(calls) == count + 1:
            action()
        rename(*paths)

    monkeypatch.setattr(os, "replace", replace)


@pytest.fixture
def kill(workspace, monkeypatch, tmp_path_factory):
    """Leave the files as a run would that was killed after a number of renames."""

    def kill(count):
        frozen = tmp_path_factory.mktemp("frozen")
        with monkeypatch.context() as patch:
            run_before_rename(patch, count, lambda: shutil.copytree(".", frozen / "project"))
            main(RECORD)
        monkeypatch.chdir(frozen / "project")

    return kill


def test_runs_that_record_at_once_lose_no_entry(workspace):
    assert all(finish_together([judge(workspace, case, record="2") for case in CASES]))
    assert [entry.case for entry in read_history(workspace.folder)[1].entries] == list(CASES)
    assert (stored_msds(), list_hidden_files()) == ([1, 1, 1], [])


def test_versions_that_are_recorded_at_once_get_a_counter_each(workspace):
    assert all(finish_together([judge(workspace, case, record=case) for case in CASES]))
    assert [version.counter for version in read_history(workspace.folder)] == [1, 2, 3, 4]


def test_of_runs_that_accept_different_outputs_at_once_one_stores_all(workspace):
    sessions = {}
    for error in (0.5, 1, 1.5):
        simulate(error)
        sessions[error**2] = judge(workspace, CASES, accept=True)
    verdicts = finish_together(list(sessions.values()))
    (winner,) = [msd for msd, passed in zip(sessions, verdicts, strict=True) if passed]
    assert stored_msds() == [winner] * 3


def test_one_baseline_that_changed_meanwhile_keeps_all_from_being_stored(workspace):
    slower = judge(workspace, CASES, record="2")
    simulate(0.5)
    main(["check", "c", "--accept"])
    before = workspace.stored()
    (error,) = slower.finish().errors
    assert error.startswith("msd-baselines/c/y.csv changed during this run, so nothing was stored")
    assert workspace.stored() == before


@pytest.mark.parametrize("failing", range(7))
def test_a_disk_that_fills_at_any_file_leaves_everything(workspace, monkeypatch, failing):
    calls = []

    def fsync(_):
        calls.append(None)
        if len(calls) > failing:
            raise OSError(errno.ENOSPC, "No space left on device")

    before = workspace.stored()
    monkeypatch.setattr(os, "fsync", fsync)
    assert (main(RECORD), workspace.stored()) == (2, before)


@pytest.mark.parametrize("count", range(1, REPLACEMENTS))
def test_the_run_after_a_killed_one_says_how_to_finish_its_work(kill, capsys, count):
    kill(count)
    capsys.readouterr()
    assert main(["check"]) == 2
    assert "pytest-msd check --accept" in " ".join(capsys.readouterr().out.split())
    assert main(["check", "--accept"]) == 0
    assert (stored_msds(), list_hidden_files()) == ([1, 1, 1], [])
    assert main(["diff", "1", "2"]) == 0


def test_a_run_that_was_killed_before_it_replaced_anything_has_stored_nothing(kill):
    kill(0)
    assert (main(["check"]), stored_msds()) == (0, [4, 4, 4])
    assert (main(RECORD), list_hidden_files()) == (0, [])


def test_files_that_were_restored_after_a_kill_stay_restored(kill):
    before = Path("msd-baselines/a/y.csv").read_bytes()
    kill(3)
    Path("msd-baselines/a/y.csv").write_bytes(before)
    simulate(2)
    assert (main(["check", "--accept"]), stored_msds(), list_hidden_files()) == (0, [4, 4, 4], [])


def test_a_file_that_changed_after_a_kill_is_not_overwritten(kill, capsys):
    kill(3)
    Path("msd-baselines/c/y.csv").write_text("of another branch")
    assert main(["check", "--accept"]) == 2
    assert "since msd-baselines/c/y.csv changed" in " ".join(capsys.readouterr().out.split())
    assert Path("msd-baselines/c/y.csv").read_text() == "of another branch"


def test_a_journal_that_names_a_file_outside_the_store_is_refused(kill, capsys):
    kill(3)
    path = Path("msd-baselines/.replacing.json")
    journal = json.loads(path.read_text())
    journal["changes"][0]["path"] = "../obs.csv"
    path.write_text(json.dumps(journal))
    assert main(["check", "--accept"]) == 2
    assert ".replacing.json is damaged" in capsys.readouterr().out


def test_a_rename_that_fails_midway_says_how_to_finish(monkeypatch, capsys):
    def refuse():
        raise PermissionError(errno.EACCES, "Permission denied")

    run_before_rename(monkeypatch, 3, refuse)
    assert main(RECORD) == 2
    assert "Only some files were replaced" in " ".join(capsys.readouterr().out.split())
    assert (main(RECORD), stored_msds()) == (0, [1, 1, 1])


def test_a_check_waits_for_a_run_that_is_replacing_the_baselines(workspace, monkeypatch):
    is_reading = Event()
    readers = []

    def read():
        is_reading.set()
        return judge(workspace, CASES).finish()

    with ThreadPoolExecutor(1) as pool:

        def start_reader():
            readers.append(pool.submit(read))
            is_reading.wait()

        writer = judge(workspace, CASES, accept=True)
        run_before_rename(monkeypatch, 2, start_reader)
        writer.finish()
    assert [check["y"].drift.baseline["msd"] for check in readers[0].result().cases] == [1, 1, 1]


def test_a_check_reads_again_if_a_run_comes_between_text_and_values(workspace, monkeypatch):
    monkeypatch.setattr(baseline, "MOST_TEXT_POINTS", 1)
    main(["check", "--accept"])
    simulate(0.5)
    writers = [judge(workspace, CASES, accept=True)]
    read_bytes = Path.read_bytes

    def read_after_writer(path):
        if path.suffix == ".parquet" and writers:
            writers.pop().finish()
        return read_bytes(path)

    monkeypatch.setattr(Path, "read_bytes", read_after_writer)
    (check,) = judge(workspace, "a").finish().cases
    assert (writers, check["y"].drift.baseline["msd"]) == ([], 0.25)


def test_a_run_that_only_reads_imports_no_lock():
    code = (
        "import sys; from pytest_msd.cli import main; main(['check', '--json=r.json']); "
        "sys.exit('filelock' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_rewritten_file_keeps_its_mode(mode):
    main(["check", "a", "--record=2", "--json=r.json"])
    paths = [Path(name) for name in ("r.json", "msd-baselines/b/y.csv", "msd-history/2.json")]
    for path in paths:
        path.chmod(mode)
    assert main([*RECORD, "--json=r.json"]) == 0
    assert [path.stat().st_mode & 0o777 for path in paths] == [mode] * 3


def test_a_read_only_baseline_keeps_all_from_being_stored(workspace, monkeypatch, capsys):
    # Root may write to any file, whatever its mode.
    monkeypatch.setattr(os, "access", lambda path, _: Path(path).parent.name != "c")
    before = workspace.stored()
    assert (main(RECORD), workspace.stored()) == (2, before)
    assert "cannot write msd-baselines/c/y.csv: Permission denied" in capsys.readouterr().out
