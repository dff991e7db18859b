"""The lock that lets one run at a time write to a folder of baselines or history."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pytest_msd.errors import InputError
from pytest_msd.store.files import display_path, report_write_errors

_LOCK_NAME = ".lock"
_LONGEST_WAIT = 600
"""In seconds. The system frees the lock of a run that dies, but not of one that is suspended."""


@contextmanager
def lock_folders(folders: Iterable[Path]) -> Iterator[None]:
    """Hold the lock of each folder, which is made if need be. No lock file is left afterwards.

    Raises:
        InputError: If a folder cannot be written, or another run keeps its lock for too long.
    """
    with ExitStack() as held:
        # Runs that take their locks in the same order cannot wait for each other for ever.
        for folder in sorted({folder.resolve() for folder in folders}):
            held.enter_context(_lock_folder(folder))
        yield


@contextmanager
def _lock_folder(folder: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    path = folder / _LOCK_NAME
    lock = FileLock(path, timeout=_LONGEST_WAIT)
    with report_write_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"another run has held {display_path(path)} for {_LONGEST_WAIT // 60} minutes. "
                "Let it finish or end it, and run again."
            ) from None
    try:
        yield
    finally:
        # The file goes while it is still held: filelock then has a waiting run make a new one.
        # Windows refuses this, and there filelock removes the file itself.
        with suppress(OSError):
            path.unlink()
        lock.release()
