"""The commands that users wait on, as whole processes, each beside a check that passes."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import Process, Row, best_times, race
from benchmarks.projects import Shape, command, write_output, write_project

SUITES = {
    "500 cases of 120 points": Shape(cases=500, sites=3, days=40),
    "55 sites of ten daily years": Shape(sites=55),
    "500 sites of ten daily years": Shape(sites=500),
}
STORED = ("msd-baselines", "msd-history")


def time_from_same_start(process: Process, rounds: int = 3) -> tuple[float, int]:
    """Return the best time and the peak memory of a command that stores files, which it leaves."""
    kept = process.folder.with_name(f"{process.folder.name}-kept")
    _copy_stored(process.folder, kept)
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        process()
        times.append(time.perf_counter() - start)
        _copy_stored(kept, process.folder)
    return min(times), process.peak


def _copy_stored(source: Path, target: Path) -> None:
    for name in STORED:
        shutil.rmtree(target / name, ignore_errors=True)
        if (source / name).exists():
            shutil.copytree(source / name, target / name)


def commit_all(folder: Path) -> None:
    person = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.org"]
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    for words in (["init", "-q"], ["add", "."], [*person, "commit", "-qm", "Accept"]):
        subprocess.run(["git", *words], cwd=folder, env=environment, check=True)


def time_commands(folder: Path, suite: str, shape: Shape) -> Iterator[Row]:
    def time_reading(work: str, *words: str, exit_code: int = 0, target: str = "") -> Row:
        process = command(folder, *words, exit_code=exit_code)
        best = best_times({"": process}, rounds=2)[""]
        return Row(f"{work}, {suite}", best, target=target, our_memory=process.peak)

    def time_storing(work: str, *words: str) -> Row:
        best, peak = time_from_same_start(command(folder, "check", *words))
        return Row(f"{work}, {suite}", best, our_memory=peak)

    write_project(folder, shape)
    rows = [time_storing("`check --accept`, the first time", "--accept")]
    passing = time_reading("`check` that passes", "check")
    rows.append(time_storing("`check --record`", "--record", "1.0"))
    commit_all(folder)
    write_output(folder, shape, 1.0, gain=1.1)
    rows.append(time_reading("`check` that fails", "check", exit_code=1, target="0.33x"))
    rows.append(time_storing("`check --accept-worse`", "--accept-worse", "a new gain"))
    command(folder, "check", "--record", "2.0")()
    rows.append(time_reading("`history`", "history"))
    rows.append(time_reading("`diff`", "diff", "1.0", "2.0"))
    rows.append(time_reading("`audit`", "audit", "HEAD", exit_code=1))
    yield passing
    for row in rows:
        yield replace(row, peer="a check that passes", theirs=passing.ours)


def time_init(folder: Path, files: int) -> Row:
    write_project(folder, Shape(sites=files, days=100, file_for="site"))
    init = command(folder, "init", "measured/{file}.csv", "simulated/{file}.csv")

    def init_afresh() -> None:
        for path in folder.iterdir():
            if path.is_file():
                path.unlink()
            elif path.name not in ("measured", "simulated"):
                shutil.rmtree(path)
        init()

    times = best_times({"init": init_afresh, "check": command(folder, "check")}, rounds=1)
    work = f"`init`, {files:,} files on each side"
    return Row(work, times["init"], "a check that passes", times["check"])


def time_sharing(folder: Path, cases: int) -> Row:
    write_project(folder, Shape(cases=cases, sites=3, days=40))
    command(folder, "check", "--accept")()
    alone = {"`--jobs 1`": command(folder, "check", "--jobs", "1")}
    work = f"`check` on all cores, {cases:,} cases of 120 points"
    return race(work, command(folder, "check"), alone, rounds=2)


def rows(folder: Path):
    for number, (suite, shape) in enumerate(SUITES.items()):
        yield from time_commands(folder / f"suite{number}", suite, shape)
    yield time_sharing(folder / "sharing", 5000)
    yield time_init(folder / "init", 2500)
