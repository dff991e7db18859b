"""A line of progress for long work. Only a person at a terminal sees it."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
PATIENCE = 1.0
"""Seconds of work before anything is shown."""
_SECONDS_BETWEEN_UPDATES = 0.2
_LONGEST_LINE = 79
"""A line that wrapped could not be overwritten."""


class Progress:
    """One line on standard error, which is rewritten as work goes on and wiped at the end."""

    def __init__(self) -> None:
        self._next_update = time.monotonic() + PATIENCE
        self._shown_length = 0

    def show(self, text: str) -> None:
        """Update the line, if that is due. Of a long text, the end is shown."""
        now = time.monotonic()
        if now < self._next_update or not _is_watched():
            return
        self._next_update = now + _SECONDS_BETWEEN_UPDATES
        line = "".join(character for character in text if character.isprintable())
        self._overwrite(line[-_LONGEST_LINE:])

    def wipe(self) -> None:
        """Remove the line."""
        if self._shown_length:
            self._overwrite("")

    def _overwrite(self, line: str) -> None:
        print(f"\r{line.ljust(self._shown_length)}\r", end="", file=sys.stderr, flush=True)
        self._shown_length = len(line)


def _is_watched() -> bool:
    # Some CI services pretend to be a terminal, but keep every update in their log.
    return sys.stderr.isatty() and not os.environ.get("CI")


def counted(pieces: Iterable[T], what: str, rows: Callable[[T], int]) -> Iterator[T]:
    """Yield the pieces of a table, and show how many rows have gone by.

    Args:
        pieces: The pieces, which are passed on unchanged.
        what: The work that is being done, such as 'Reading out.csv'.
        rows: A function that returns the number of rows in a piece.
    """
    progress = Progress()
    rows_done = 0
    try:
        for piece in pieces:
            yield piece
            rows_done += rows(piece)
            progress.show(f"{what}: {rows_done:,} rows")
    finally:
        progress.wipe()
