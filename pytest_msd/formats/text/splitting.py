"""Lines of text as cells. Nothing here decides what a line or a cell means."""

import csv
import re
from collections.abc import Sequence
from typing import NamedTuple

ALIGNED = " "
"""The delimiter of a table whose cells are set apart by runs of blanks."""
ONE_COLUMN = "\x1f"
"""A delimiter that no line has."""

WORD = re.compile(r'"[^"]*"(?!\S)|\S+')
PHRASE = re.compile(r'"[^"]*"(?!\S)|\S+(?: \S+)*')
"""Words with single spaces between them. In aligned text, a cell is a word or a phrase."""


class SplitLines(NamedTuple):
    """The cells of some lines. A row takes up several lines if a quoted cell does."""

    rows: list[list[str]]
    starts: Sequence[int]
    """The line at which each row starts, counted from 0."""
    has_open_quote: bool = False
    """Whether the last row has a quote that is never closed."""


def split_delimited(lines: list[str], delimiter: str) -> SplitLines:
    """Split lines at each delimiter that is not in a quoted cell."""
    if '"' not in "".join(lines):
        return SplitLines([line.split(delimiter) for line in lines], range(len(lines)))
    # A quote in a comment opens no cell.
    ended = [(line.replace('"', "") if line.startswith("# ") else line) + "\n" for line in lines]
    # One more line is a row of its own, unless an open quote swallows it.
    reader = csv.reader([*ended, "\n"], delimiter=delimiter, skipinitialspace=True)
    rows = []
    starts = [0]
    try:
        for row in reader:
            rows.append(row or [""])
            starts.append(reader.line_num)
    except csv.Error:  # A cell has grown past csv's limit.
        return SplitLines([*rows, [""]], starts, has_open_quote=True)
    if starts[-2] < len(lines):
        return SplitLines(rows, starts[:-1], has_open_quote=True)
    return SplitLines(rows[:-1], starts[:-2])


def split_at_blanks(line: str, cell_pattern: re.Pattern[str]) -> list[str]:
    """Split a line into words or phrases. The sign of a comment stays with the first."""
    if line.startswith("# "):
        first, *others = split_at_blanks(line.lstrip("# "), cell_pattern) or [""]
        return [f"# {first}", *others]
    if cell_pattern is WORD and '"' not in line:
        return line.split()
    return [_unquote(cell) for cell in cell_pattern.findall(line)]


def _unquote(cell: str) -> str:
    return cell[1:-1] if cell.startswith('"') and cell.endswith('"') else cell
