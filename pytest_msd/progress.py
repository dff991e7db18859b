"""A line of progress for long work. Only a person at a terminal sees it."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
PATIENCE = 1.0
"""Seconds of work before anything is shown."""


class Progress:
    """One line on standard error, which is rewritten as work goes on and wiped at the end."""

    def __init__(self) -> None:
        self._due, self._shown = time.monotonic() + PATIENCE, 0

    def show(self, text: str) -> None:
        """Update the line, if that is due."""
        if time.monotonic() >= self._due and sys.stderr.isatty() and not os.environ.get("CI"):
            self._due = time.monotonic() + 0.2
            self._write("".join(filter(str.isprintable, text))[-79:])

    def wipe(self) -> None:
        """Remove the line."""
        if self._shown:
            self._write("")

    def _write(self, text: str) -> None:
        print(f"\r{text:<{self._shown}}\r", end="", file=sys.stderr, flush=True)
        self._shown = len(text)


def counted(pieces: Iterable[T], what: str, rows: Callable[[T], int]) -> Iterator[T]:
    """Yield the pieces of a table, and show how many rows have gone by."""
    progress, done = Progress(), 0
    try:
        for piece in pieces:
            yield piece
            done += rows(piece)
            progress.show(f"{what}: {done:,} rows")
    finally:
        progress.wipe()
