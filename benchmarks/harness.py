"""Timing that every benchmark shares. Ours and its peers take turns, so they see one machine."""

import os
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

Job = Callable[[], object]


@dataclass
class Row:
    """One line of a table of results. Times are in seconds and memory is in bytes."""

    work: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    target: str = ""
    our_memory: float | None = None
    their_memory: float | None = None


def best_times(jobs: Mapping[str, Job], rounds: int = 5) -> dict[str, float]:
    """Return each job's best time. Short jobs repeat until a round takes 20 ms."""
    repeats, best = {}, {}
    for name, job in jobs.items():
        best[name] = _seconds(job, 1)
        if best[name] < 0.5:
            repeats[name] = max(1, int(0.02 / _seconds(job, 1)))
    for _ in range(rounds):
        for name, job in jobs.items():
            best[name] = min(best[name], _seconds(job, repeats.get(name, 1)))
    return best


def race(work: str, ours: Job, peers: Mapping[str, Job], target: str = "", rounds: int = 5) -> Row:
    """Time a job beside its peers, and keep the fastest of them."""
    times = best_times({"": ours, **peers}, rounds)
    row = Row(work, times.pop(""), target=target)
    if times:
        row.peer, row.theirs = min(times.items(), key=lambda item: item[1])
    if isinstance(ours, Process):
        row.our_memory = ours.peak
        row.their_memory = getattr(peers.get(row.peer), "peak", None)
    return row


def tenfold(large: Row, small: Row) -> Row:
    """Set a job beside itself on a tenth of the input, for which it may take 12x the time."""
    return replace(
        large, peer="itself, at a tenth", theirs=small.ours, target="0.083x", their_memory=None
    )


class Process:
    """A job that is a whole Python process. It remembers its peak resident memory."""

    # A child's peak starts from its parent's size, so a small go-between starts it.
    _GO_BETWEEN = (
        "import os, sys;"
        "pid = os.posix_spawn(sys.executable, [sys.executable, *sys.argv[1:]], os.environ,"
        " file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)]);"
        "print(os.wait4(pid, 0)[2].ru_maxrss * (1 if sys.platform == 'darwin' else 1024))"
    )

    def __init__(self, arguments: Sequence[str], folder: Path, exit_code: int = 0) -> None:
        self.arguments, self.folder, self.exit_code = arguments, folder, exit_code

    def __call__(self) -> None:
        done = self._run(self.arguments)
        if done.returncode != self.exit_code:
            raise RuntimeError(f"{self.arguments}: {done.returncode}\n{done.stdout}{done.stderr}")

    @property
    def peak(self) -> int:
        return int(self._run(["-S", "-c", self._GO_BETWEEN, *self.arguments]).stdout)

    def _run(self, arguments: Sequence[str]) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, *arguments]
        # An installed package has its bytecode, whatever this shell says about writing any.
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
        return subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True
        )


def extra_memory(job: Job) -> int:
    """Return the most that Python and numpy allocate at one time during a job."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _seconds(job: Job, repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        job()
    return (time.perf_counter() - start) / repeats
