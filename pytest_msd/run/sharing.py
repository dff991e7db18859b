"""Checking many cases, and sharing them with other processes where that saves time."""

import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from threading import Thread
from typing import TYPE_CHECKING

from pytest_msd.engine.check import blank_result
from pytest_msd.outcome import Outcome, Request
from pytest_msd.run.project import Project

if TYPE_CHECKING:
    from pytest_msd.run.worker import Worker

SECONDS_ALONE = 0.25
"""How long a run works before its pace is taken as a guide to the rest."""
SECONDS_PER_WORKER = 1.0
"""The work that must be left for each worker, which takes about a third of this to start."""
_MOST_CASES_PER_ORDER = 32


def check_cases(
    project: Project, names: Sequence[str], request: Request, jobs: int | None = None
) -> list[Outcome]:
    """Check the output that each case names, and return the outcomes in the cases' order.

    Args:
        project: Has the cases.
        names: Those to check, each once.
        request: What each check must provide.
        jobs: The most processes to use, this one among them. With None, as many as will pay.
    """
    team = _Team(project, names, request)
    try:
        if jobs is not None:
            team.start_workers(min(jobs, len(names)) - 1)
        may_start_workers = jobs is None
        started = time.monotonic()
        for name in iter(team.take_case, None):
            team.check_here(name)
            if may_start_workers:
                count = _count_useful_workers(
                    time.monotonic() - started, len(team.outcomes), len(team.waiting)
                )
                if count:
                    team.start_workers(min(count, _count_spare_processes()))
                    may_start_workers = False
        team.wait_for_orders()
    finally:
        team.end_workers()
    # What a worker handed back, or had not reached when it died.
    for name in names:
        if name not in team.outcomes:
            team.check_here(name)
    return [team.outcomes[name] for name in names]


def _count_useful_workers(seconds: float, done: int, left: int) -> int:
    """Return how many workers the cases that are left would repay, at the pace so far."""
    if seconds < SECONDS_ALONE or not left:
        return 0
    seconds_left = seconds / done * left
    return min(left - 1, int(seconds_left / SECONDS_PER_WORKER))


def _count_spare_processes() -> int:
    from pytest_msd.run.capacity import count_affordable_processes

    return count_affordable_processes() - 1


class _Team:
    """This process and its workers, which all take their cases from one queue.

    A thread serves each worker. It takes no case until the worker is ready, so the run never
    waits for one to start.
    """

    def __init__(self, project: Project, names: Sequence[str], request: Request) -> None:
        self._project = project
        self._request = request
        self.waiting = deque(names)
        self.outcomes: dict[str, Outcome] = {}
        self._workers: list[Worker] = []
        self._threads: dict[Worker, Thread] = {}
        self._ready: list[Worker] = []

    def take_case(self) -> str | None:
        """Remove the next case from the queue, if there is one. Any thread may do so."""
        try:
            return self.waiting.popleft()
        except IndexError:
            return None

    def check_here(self, name: str) -> None:
        """Check a case in this process."""
        self.outcomes[name] = self._project.check(name, None, self._request).outcome

    def start_workers(self, count: int) -> None:
        """Start some workers, or as many as the system allows."""
        if count < 1:
            return
        from pytest_msd.run.worker import Worker

        with suppress(OSError):
            for _ in range(count):
                self._workers.append(Worker(self._project, self._request))
        for worker in self._workers:
            thread = Thread(target=self._serve, args=[worker], daemon=True)
            thread.start()
            self._threads[worker] = thread

    def wait_for_orders(self) -> None:
        """Wait for the cases that workers have taken, once the queue is empty."""
        for worker in self._ready:
            thread = self._threads[worker]
            while thread.is_alive():
                # On Windows, Ctrl-C cannot end a wait that has no limit.
                thread.join(0.2)

    def end_workers(self) -> None:
        """End every worker, whatever it is doing."""
        self.waiting.clear()
        for worker in self._workers:
            worker.kill()
        for thread in self._threads.values():
            thread.join()
        for worker in self._workers:
            worker.close()

    def _serve(self, worker: "Worker") -> None:
        """Keep a worker busy until the queue is empty, or it dies."""
        if not worker.wait_until_ready():
            return
        self._ready.append(worker)
        for names in iter(self._take_order, []):
            worker.order_checks(names)
            for name in names:
                try:
                    outcome = worker.receive_outcome()
                except EOFError:
                    self.outcomes[name] = self._report_death(name, worker.describe_end())
                    return
                if outcome is not None:
                    self.outcomes[name] = outcome

    def _take_order(self) -> list[str]:
        """Take several cases, to save messages, but fewer near the end, so that all end as one."""
        share = len(self.waiting) // (4 * (len(self._workers) + 1))
        taken = [self.take_case() for _ in range(min(share + 1, _MOST_CASES_PER_ORDER))]
        return [name for name in taken if name is not None]

    def _report_death(self, name: str, how: str) -> Outcome:
        error = (
            f"the process that checked this case {how}, so there is no verdict. It may have run "
            "out of memory: try --jobs 1."
        )
        return self._project.fail_check(blank_result(name), error).outcome
