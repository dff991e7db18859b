"""Text as an array of characters, so that a column is cut from every line at once."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pytest_msd.errors import InputError, plural
from pytest_msd.tables.table import Array

ABOVE_HEADER = r'(?:(?:"?#.*\n|[ \t,;"]*\n)*+.*+\n){0,3}?(?:"?#.*\n|[ \t,;"]*\n)*+'
"""A pattern for any comments and blank lines at the top of a file, and a few lines of title."""
Spans = tuple[Array, Array]
"""Where in the text each of some cells starts and ends."""


class Block(NamedTuple):
    """The lines that share a header, counted from 0, and the cells under each of its names."""

    names: Sequence[str]
    rows: Array
    spans: Callable[[int], Spans]


class Lines:
    """A file's lines. `starts` and `ends` hold the position of each one, without its newline."""

    def __init__(self, origin: str, text: str) -> None:
        self.origin, self.closed = origin, text.endswith("\n")
        self.text = text if self.closed else text + "\n"
        # A fixed width keeps positions in the array the same as in the text.
        self._codec, kind = ("ascii", "u1") if text.isascii() else ("utf-32-le", "<u4")
        self.letters = np.frombuffer(self.text.encode(self._codec, "replace"), kind)
        self.ends = self.find("\n")
        self.starts = np.append(0, self.ends[:-1] + 1)

    def __getitem__(self, row: int) -> str:
        return self.text[self.starts[row] : self.ends[row]]

    def find(self, letter: str) -> Array:
        """Return every position of a character."""
        return np.flatnonzero(self.letters == ord(letter))

    def holding(self, text: str) -> list[int]:
        """Return the lines that hold some text."""
        found, at = [], self.text.find(text)
        while at >= 0:
            found.append(at)
            at = self.text.find(text, self.text.index("\n", at + len(text) - 1))
        rows: list[int] = self.ends.searchsorted(found).tolist()
        return rows

    def cells(self, starts: Array, ends: Array) -> list[str]:
        """Return the text of each span."""
        return self.joined(starts, ends).split("\n") if len(starts) else []

    def joined(self, starts: Array, ends: Array) -> str:
        """Return the text of at least one span, one a line."""
        sizes = np.maximum(ends - starts, 0) + 1
        stops = sizes.cumsum()
        positions = (starts - stops + sizes).repeat(sizes)
        positions += np.arange(len(positions))
        letters = self.letters.take(positions)
        letters[stops - 1] = ord("\n")
        return str(letters[:-1].data, self._codec)

    def place(self, row: int) -> str:
        """Name a line for a message."""
        return f"{self.origin}:{row + 1}"

    def miscounted(self, row: int, cells: int, names: int) -> InputError:
        """Describe a row whose cells cannot be told to their columns."""
        cut = cells < names and not self.text[self.ends[row] :].strip()
        advice = "The file may be cut short: write it again." if cut else "Correct the row."
        return InputError(
            f"{self.place(row)}: the row has {plural(cells, 'value')} under "
            f"{plural(names, 'name')}. {advice}"
        )


def rows_under(headers: Sequence[int], ends: Sequence[int], rows: Array) -> Array:
    """Return the rows that lie between any of these headers and its end."""
    bounds = zip(rows.searchsorted(headers, "right"), rows.searchsorted(ends), strict=True)
    return np.concatenate([rows[first:last] for first, last in bounds])
