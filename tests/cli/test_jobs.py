"""`pytest-msd check` in several processes."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support import Project, capacity, sharing

NAMES = ["a", "b", "c", "d", "e"]


@pytest.fixture
def suite(write):
    """Five cases with baselines to come. Each output is off by 1."""
    write("obs.csv", "day,y", [(day, day**2 % 7) for day in range(30)])
    lines = ["defaults: {measured: obs.csv, keys: day, variables: {y: {drift: 5%}}}", "cases:"]
    lines += [f"  {name}: {{simulated: {name}.csv}}" for name in NAMES]
    Path("msd.yaml").write_text("\n".join(lines))

    def simulate(name, error):
        write(f"{name}.csv", "day,y", [(day, day**2 % 7 + error) for day in range(30)])

    for name in NAMES:
        simulate(name, 1)
    return simulate


@pytest.fixture
def processes(monkeypatch):
    """The processes that have been started."""
    started = []
    start = subprocess.Popen

    def note(*arguments, **options):
        started.append(start(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", note)
    return started


def before_checks_here(monkeypatch, action):
    """Call something before each check that this process makes. Return those cases' names."""
    names = []
    check = Project.check

    def act_and_check(project, name, *arguments):
        names.append(name)
        action()
        return check(project, name, *arguments)

    monkeypatch.setattr(Project, "check", act_and_check)
    return names


def leave_the_rest_to_a_worker(monkeypatch):
    """Hold up this process in its first case, until a worker has taken all the others."""
    teams = []
    start = sharing._Team.start_workers
    monkeypatch.setattr(
        sharing._Team, "start_workers", lambda team, count: (teams.append(team), start(team, count))
    )

    def wait():
        deadline = time.monotonic() + 60
        while teams and teams[0].waiting and time.monotonic() < deadline:
            time.sleep(0.01)

    return before_checks_here(monkeypatch, wait)


def read_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("flags", ["", "--accept-worse why --record 1.0"])
def test_a_worker_changes_neither_the_text_nor_any_file(cli, suite, monkeypatch, flags):
    assert cli("check --accept").code == 0
    shutil.copytree("msd-baselines", "first")
    suite("c", 3)
    suite("d", 0.5)
    if not flags:
        Path("e.csv").unlink()
    line = f"check {flags} --json out.json --markdown out.md --html out.html --jobs"
    alone = cli(f"{line} 1"), read_files()
    assert alone[0].code == (0 if flags else 2)
    shutil.rmtree("msd-history", ignore_errors=True)
    shutil.copytree("first", "msd-baselines", dirs_exist_ok=True)

    here = leave_the_rest_to_a_worker(monkeypatch)
    assert (cli(f"{line} 2"), read_files()) == alone
    assert here == ["a"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a named pipe")
def test_a_worker_that_dies_fails_its_case(cli, suite, processes, monkeypatch):
    Path("b.csv").unlink()
    os.mkfifo("b.csv")

    def kill_the_reader():
        if processes[0].poll() is None:
            # This returns once the worker has opened the pipe.
            with Path("b.csv").open("w"):
                processes[0].kill()
                processes[0].wait()

    here = before_checks_here(monkeypatch, kill_the_reader)
    ran = cli("check --jobs 2 --record 1.0")
    assert ran.code == 2
    assert "the process that checked this case was ended by signal 9" in ran.text
    assert sorted(here) == ["a", "c", "d", "e"]
    assert not Path("msd-history").exists()


def test_ctrl_c_ends_the_workers_and_stores_nothing(cli, suite, processes, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    before_checks_here(monkeypatch, interrupt)
    assert cli("check --accept -j 3") == (130, [])
    assert [process.returncode is None for process in processes] == [False, False]
    assert not Path("msd-baselines").exists()


def test_the_run_does_all_the_work_if_no_worker_can_start(cli, suite, monkeypatch):
    monkeypatch.setattr(sys, "executable", "no-such-python")
    assert cli("check --accept --require-all -j 2").code == 0
    assert sorted(path.name for path in Path("msd-baselines").iterdir()) == NAMES


@pytest.mark.parametrize(
    ("seconds_a_case", "affordable", "flags", "workers"),
    [(0.01, 8, "", 0), (9, 2, "", 1), (9, 8, "", 3), (9, 1, "", 0), (9, 8, "-j 1", 0)],
)
def test_only_a_long_run_starts_workers(
    cli, suite, processes, monkeypatch, seconds_a_case, affordable, flags, workers
):
    class Clock:
        def monotonic(self):
            return seconds_a_case * len(here)

    here = before_checks_here(monkeypatch, lambda: None)
    monkeypatch.setattr(sharing, "time", Clock())
    monkeypatch.setattr(capacity, "count_affordable_processes", lambda: affordable)
    assert cli(f"check --accept {flags}").code == 0
    assert len(processes) == workers


@pytest.mark.skipif(sys.platform != "linux", reason="the limits are Linux's")
@pytest.mark.parametrize(
    ("cpu", "memory", "expected"),
    [("max 100000", "max", 3), ("250000 100000", "max", 2), ("max 100000", "1000000", 1)],
)
def test_affinity_and_a_containers_limits_bound_the_processes(
    tmp_path, monkeypatch, cpu, memory, expected
):
    (tmp_path / "cpu.max").write_text(cpu)
    (tmp_path / "memory.max").write_text(memory)
    monkeypatch.setattr(capacity, "CONTAINER_LIMITS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: {0, 4, 5})
    monkeypatch.setattr(os, "sysconf", lambda name: 1 << 20)
    assert capacity.count_affordable_processes() == expected


@pytest.mark.parametrize("jobs", ["0", "two", "1.5", "9999"])
def test_a_bad_number_of_jobs_is_refused(cli, jobs):
    ran = cli(f"check --jobs {jobs}")
    assert ran.code == 2
    assert "Give one from 1 to 256" in ran.text


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/fd")
def test_a_stream_that_only_the_run_has_is_read_by_the_run(cli, suite, monkeypatch):
    with Path("e.csv").open() as output:
        stream = f"/dev/fd/{output.fileno()}"
        Path("msd.yaml").write_text(Path("msd.yaml").read_text().replace("e.csv", stream))
        here = leave_the_rest_to_a_worker(monkeypatch)
        assert cli("check --accept -j 2").code == 0
    assert here == ["a", "e"]
