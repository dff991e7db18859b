"""Text as an array of characters, so that a column is cut from every line at once.

A *line* is known by its index, counted from 0, and a *position* is an index into the whole text.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pytest_msd.errors import InputError, plural
from pytest_msd.tables.table import Array

_COMMENTS_AND_BLANKS = r'(?:"?#.*\n|[ \t,;"]*\n)*+'
ABOVE_HEADER = rf"(?:{_COMMENTS_AND_BLANKS}.*+\n){{0,3}}?{_COMMENTS_AND_BLANKS}"
"""A pattern for any comments and blank lines at the top of a file, and a few lines of title."""


class CellSpans(NamedTuple):
    """The positions at which each of some cells starts and ends."""

    starts: Array
    ends: Array


class RowBlock(NamedTuple):
    """The lines that share a header."""

    names: Sequence[str]
    rows: Array
    locate_column: Callable[[int], CellSpans]
    """Finds the cells under one name, given its index."""


class TextLines:
    """A file's lines.

    Args:
        origin: What messages call the file.
        text: Its content, with an LF at the end of each line but perhaps the last.
    """

    def __init__(self, origin: str, text: str) -> None:
        self.origin = origin
        self._has_last_line_end = text.endswith("\n")
        self.text = text if self._has_last_line_end else text + "\n"
        # A fixed width keeps positions in the array the same as in the text.
        self._codec, letter_type = ("ascii", "u1") if text.isascii() else ("utf-32-le", "<u4")
        self.letters = np.frombuffer(self.text.encode(self._codec, "replace"), letter_type)
        self.ends = self.find_letter("\n")
        self.starts = np.append(0, self.ends[:-1] + 1)
        self.first_letters = self.letters[self.starts]

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, line: int) -> str:
        return self.text[self.starts[line] : self.ends[line]]

    def lacks_line_end(self, line: int) -> bool:
        """Tell whether the file stops in this line, so that it may have been cut short."""
        return line == len(self) - 1 and not self._has_last_line_end

    def find_letter(self, letter: str) -> Array:
        """Return every position of a character."""
        return np.flatnonzero(self.letters == ord(letter))

    def find_lines_starting(self, letter: str) -> list[int]:
        """Return the lines that start with a character."""
        lines: list[int] = np.flatnonzero(self.first_letters == ord(letter)).tolist()
        return lines

    def find_lines_holding(self, text: str) -> list[int]:
        """Return the lines that hold some text."""
        positions = []
        position = self.text.find(text)
        while position >= 0:
            positions.append(position)
            line_end = self.text.index("\n", position + len(text) - 1)
            position = self.text.find(text, line_end)
        lines: list[int] = self.ends.searchsorted(positions).tolist()
        return lines

    def cut_cells(self, spans: CellSpans) -> list[str]:
        """Return the text of each span."""
        return self.join_cells(spans).split("\n") if len(spans.starts) else []

    def join_cells(self, spans: CellSpans) -> str:
        """Return the text of at least one span, one a line."""
        # Each cell is copied with one more letter, which then becomes its line end.
        sizes = np.maximum(spans.ends - spans.starts, 0) + 1
        new_ends = sizes.cumsum()
        shifts = spans.starts - (new_ends - sizes)
        positions = shifts.repeat(sizes)
        positions += np.arange(len(positions))
        letters = self.letters.take(positions)
        letters[new_ends - 1] = ord("\n")
        return str(letters[:-1].data, self._codec)

    def place(self, line: int) -> str:
        """Name a line for a message."""
        return f"{self.origin}:{line + 1}"

    def describe_miscount(self, line: int, cell_count: int, name_count: int) -> InputError:
        """Return the refusal of a row whose cells cannot be assigned to their columns."""
        is_last = not self.text[self.ends[line] :].strip()
        if is_last and cell_count < name_count:
            advice = "The file may be cut short: write it again."
        else:
            advice = "Correct the row."
        return InputError(
            f"{self.place(line)}: the row has {plural(cell_count, 'value')} under "
            f"{plural(name_count, 'name')}. {advice}"
        )


def soften_spaces(text: str) -> str:
    """Replace the no-break spaces that aligned text gets in a web page or an email."""
    return text.replace("\xa0", " ")


def find_rows_under(headers: Sequence[int], ends: Sequence[int], rows: Array) -> Array:
    """Return the rows that lie between any of these headers and its end. All are lines."""
    firsts = rows.searchsorted(headers, "right")
    lasts = rows.searchsorted(ends)
    return np.concatenate([rows[first:last] for first, last in zip(firsts, lasts, strict=True)])
