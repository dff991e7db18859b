"""What the cells of a row look like, before anything is known of its columns.

The *pattern* of a row is a string with one letter for each cell, which says whether that cell is
empty, a word for no value, a value (a number or a date) or text.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, TypeVar

from pytest_msd.tables.numbers import MISSING, is_number, is_overflow
from pytest_msd.tables.times.parsing import is_date

TextRow = Sequence[str]
"""The cells of one line."""
T = TypeVar("T")

EMPTY = " "
NO_VALUE = "-"
VALUE = "0"
TEXT = "a"
HEADING = re.compile(r"[^\W\d]\S{0,40}:(?:[\s;,]|$)")
"""A word such as 'Station:', as the lines of a preamble have."""

_PROFILED_ROWS = 12
_DIGITS_TO_ONES = str.maketrans("023456789", "1" * 9)
_ANY_DELIMITER = re.compile(r"[\t;|,]| {2,}")
_RUNNING_TEXT = re.compile(r"(?=[^,]*[^\W\d]{2} [^\W\d]{2})(?:[^\t;|, ]|,? (?! ))+")
"""Words with single spaces between them, and a space after each comma."""


class DataProfile(NamedTuple):
    """What the rows that are surely data show of the columns."""

    width: int
    used: list[int]
    """The columns that are mostly filled."""
    valued: list[int]
    """The columns that hold numbers or dates."""
    last_row: TextRow

    @property
    def starts_with_value(self) -> bool:
        """Whether the first column in use holds numbers or dates, and not labels."""
        return bool(self.used) and self.used[0] in self.valued

    def holds_dates(self, column: int) -> bool:
        """Tell whether a column ends in a date."""
        return column < len(self.last_row) and is_date(self.last_row[column])


def profile_data(rows: Sequence[TextRow]) -> DataProfile:
    """Return what some rows show, of which the first may yet be the end of a long legend."""
    if VALUE in find_pattern(rows[-1]):
        rows = rows[next(at for at, row in enumerate(rows) if VALUE in find_pattern(row)) :]
    patterns = [find_pattern(row) for row in rows[:: len(rows) // _PROFILED_ROWS + 1]]
    width = max(map(len, patterns))
    padded = [pattern.ljust(width) for pattern in patterns]
    used = []
    valued = []
    for column, letters in enumerate(zip(*padded, strict=True)):
        if 2 * letters.count(EMPTY) < len(letters):
            used.append(column)
        if letters.count(VALUE) >= max(1, letters.count(TEXT)):
            valued.append(column)
    return DataProfile(width, used, valued, rows[-1])


def take_likely_data(rows: Sequence[T], is_short: bool) -> Sequence[T]:
    """Return the lower half, or just the end of a table that is short beside its notes."""
    return rows[-2:] if is_short else rows[len(rows) // 2 :]


def holds_values(line: str) -> bool:
    """Tell a line that may be a row of numbers or dates from prose, whatever its delimiter is."""
    if not _RUNNING_TEXT.fullmatch(line.strip()):
        pattern = find_pattern(_ANY_DELIMITER.split(line.replace('"', "")))
        if VALUE in pattern or NO_VALUE in pattern:
            return True
    pattern = find_pattern(line.split())
    return VALUE in pattern and 2 * pattern.count(TEXT) <= len(pattern)


def count_table_lines(lines: Sequence[str]) -> int:
    """Return how many lines are left without the prose at the end. With no values, all are."""
    for count in range(len(lines), 0, -1):
        if holds_values(lines[count - 1]):
            return count
    return len(lines)


def find_first_row(lines: Sequence[str]) -> int | None:
    """Return the line at which the rows of a table with no header seem to start."""
    lines = lines[: count_table_lines(lines)]
    if not lines or not holds_values(lines[-1]):
        return None
    width = _count_cells(lines[-1])
    first = None
    for at, line in enumerate(lines):
        if HEADING.search(line) and not HEADING.search(lines[-1]):
            # What came before, such as a list of a gauge's datums, was part of the preamble.
            first = None
        elif first is None and _count_cells(line) == width and holds_values(line):
            first = at
    return first


def find_pattern(row: TextRow) -> str:
    """Return a letter for each cell."""
    # Cells that differ only in their digits are of one kind, so most are then in the cache.
    shapes: TextRow = "\0".join(row).translate(_DIGITS_TO_ONES).split("\0")
    if len(shapes) != len(row):
        shapes = row
    return "".join(map(_classify_cell, shapes))


def _count_cells(line: str) -> int:
    for delimiter in "\t;|,":
        if delimiter in line:
            return line.count(delimiter) + 1
    return len(line.split())


@lru_cache(maxsize=1024)
def _classify_cell(cell: str) -> str:
    cell = cell.strip()
    if cell in MISSING:
        return NO_VALUE if cell else EMPTY
    if cell.isalpha():
        return VALUE if cell.lower() in ("inf", "infinity") else TEXT
    is_decimal = cell.replace(".", "", 1).isdecimal()
    if is_decimal or is_date(cell, named=True) or is_number(cell) or is_overflow(cell):
        return VALUE
    return TEXT
