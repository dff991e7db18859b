"""A second process that checks cases for `pytest-msd check`, and the messages between the two.

It is a fresh interpreter, never a fork, so it is safe on every system and beside any thread. It
only judges: the run that started it gives the verdict and writes the files.
"""

import math
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from msgspec import Struct

from pytest_msd import progress
from pytest_msd.cases.case import Case
from pytest_msd.errors import InputError
from pytest_msd.outcome import Outcome, Request
from pytest_msd.result_bytes import pack, unpack
from pytest_msd.run.project import Project

_READY = b"pytest-msd is ready\n"
_BYTES_OF_LENGTH = 8
_SECONDS_TO_END = 5
_STREAMS = ("/dev/stdin", "/dev/fd/", "/proc/self/")


class _Assignment(Struct):
    """What a worker is told first. The paths are bytes, since they need not be valid text."""

    config: bytes
    root: bytes
    request: Request


class Worker:
    """A process that has been started to check cases of a project.

    Raises:
        OSError: If it cannot be started.
    """

    def __init__(self, project: Project, request: Request) -> None:
        self._assignment = _Assignment(
            os.fsencode(project.path), os.fsencode(project.root), request
        )
        self._process = subprocess.Popen(
            # It imports from where this process does, and with -P not from the current folder.
            [sys.executable, "-P", "-m", __name__],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Ctrl-C reaches only the run, which then ends its workers.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        assert self._process.stdin
        assert self._process.stdout
        self._orders = self._process.stdin
        self._replies = self._process.stdout

    def wait_until_ready(self) -> bool:
        """Wait for it to read the YAML file. Return False if it ends first."""
        with suppress(OSError):
            _send(self._orders, pack(self._assignment))
        # Whatever Python's own start has printed comes first.
        return any(line.endswith(_READY) for line in self._replies)

    def order_checks(self, names: Sequence[str]) -> None:
        """Ask for some cases to be checked. If it has ended, `receive_outcome` will tell."""
        with suppress(OSError):
            _send(self._orders, pack(names))

    def receive_outcome(self) -> Outcome | None:
        """Wait for the outcome of the next case. Return None if the worker hands it back.

        Raises:
            EOFError: If the process has ended.
        """
        reply = _receive(self._replies)
        return unpack(reply, Outcome) if reply else None

    def describe_end(self) -> str:
        """Say how the process ended, once it has stopped replying."""
        with suppress(subprocess.TimeoutExpired):
            code = self._process.wait(_SECONDS_TO_END)
            return f"was ended by signal {-code}" if code < 0 else f"ended with exit code {code}"
        return "stopped replying"

    def kill(self) -> None:
        """End the process at once. It has written nothing that would need tidying."""
        self._process.kill()

    def close(self) -> None:
        """Release a process that has been killed."""
        self._process.wait()
        self._replies.close()
        with suppress(OSError):
            self._orders.close()


def _send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(_BYTES_OF_LENGTH))
    pipe.write(message)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> bytes:
    length = int.from_bytes(_read_exactly(pipe, _BYTES_OF_LENGTH))
    return _read_exactly(pipe, length)


def _read_exactly(pipe: IO[bytes], size: int) -> bytes:
    data = pipe.read(size)
    if len(data) < size:
        raise EOFError
    return data


def _serve(orders: IO[bytes], replies: IO[bytes]) -> None:
    """Check the cases that are ordered, for as long as orders come."""
    assignment = unpack(_receive(orders), _Assignment)
    project = Project(Path(os.fsdecode(assignment.config)), Path(os.fsdecode(assignment.root)))
    replies.write(_READY)
    replies.flush()
    while True:
        for name in unpack(_receive(orders), list[str]):
            _send(replies, _check_case(project, name, assignment.request))


def _check_case(project: Project, name: str, request: Request) -> bytes:
    """Return a case's packed outcome, or nothing if the run must check the case itself."""
    try:
        if _reads_stream(project.case(name)):
            return b""
        return pack(project.check(name, None, request).outcome)
    except Exception:
        # The run then reports the fault as it would alone.
        return b""


def _reads_stream(case: Case) -> bool:
    """Tell whether a case names a path such as /dev/stdin, which is another file in a worker."""
    sources = [case.measured, case.simulated, *(variable.simulated for variable in case.variables)]
    return any(source.path.startswith(_STREAMS) for source in sources if source)


def _main() -> None:
    # The line of progress is the run's.
    progress.PATIENCE = math.inf
    # The pipes end with the run, however that ends. A fault in the YAML is the run's to report.
    with (
        suppress(EOFError, OSError, InputError),
        os.fdopen(os.dup(0), "rb") as orders,
        os.fdopen(os.dup(1), "wb") as replies,
        Path(os.devnull).open("r+b") as nothing,
    ):
        # No library that prints, and no case that reads standard input, may reach the messages.
        os.dup2(nothing.fileno(), 0)
        os.dup2(nothing.fileno(), 1)
        _serve(orders, replies)


if __name__ == "__main__":
    _main()
