"""How a text file separates its cells."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from pytest_msd.errors import InputError
from pytest_msd.formats.find_header import (
    SAMPLE_ROWS,
    Heading,
    Row,
    find_heading,
    is_blank,
    is_comment,
    taken_as_data,
)
from pytest_msd.tables.numbers import is_number, marks_shown

ALIGNED, ONE_COLUMN = " ", "\x1f"

_DELIMITERS = "\t;|,"
_QUOTED = re.compile(r'"[^"\n]*"')
WORD = re.compile(r'"[^"]*"(?!\S)|\S+')
PHRASE = re.compile(r'"[^"]*"(?!\S)|\S+(?: \S+)*')
END = "\0"


class Layout(NamedTuple):
    """All that is needed to split any run of a file's lines."""

    origin: str
    delimiter: str
    names: list[str]
    units: dict[str, str]
    header: str
    """The header's line."""
    skipped: int
    """The number of lines above the first row."""
    sample: Sequence[Row]
    """The first rows."""
    usual_mark: str | None


def layout_of(head: str, whole: bool, origin: str) -> Layout:
    """Work out the layout from the top of a file, which is all of it if `whole`."""
    lines = head.split("\n", 10 * SAMPLE_ROWS)
    if len(lines) > 1 and (not whole or not lines[-1] or len(lines) > 10 * SAMPLE_ROWS):
        lines.pop()
    notes = next((at for at, line in enumerate(lines) if line and line[0] != "#"), 0)
    lines = lines[: notes + SAMPLE_ROWS]
    if stated := re.fullmatch(r'"?sep=(.)"?\1*', lines[0]):
        lines[0] = ""
    unsure = None
    for delimiter, rows, starts, heading in _headed(lines, stated[1] if stated else None):
        if _has_row_names(heading, rows, lines):
            heading.names.insert(0, "")
        if _fits(heading, rows, delimiter):
            names, sample = heading.names, rows[heading.body :]
            skipped = starts[heading.body] if sample else len(lines)
            mark = _usual_mark(sample, delimiter, head)
            header = lines[starts[heading.header]]
            layout = Layout(origin, delimiter, names, heading.units, header, skipped, sample, mark)
            if heading.sure:
                return layout
            unsure = unsure or layout
    if unsure:
        return unsure
    raise InputError(
        f"{origin} has no header that fits its rows. Put a name above each column, with the "
        "delimiter that the rows have, or set 'format'."
    )


def _headed(
    lines: list[str], stated: str | None
) -> Iterator[tuple[str, Sequence[Row], Sequence[int], Heading]]:
    """Yield the readings that show a heading, and then those that do if the table is short."""
    for short in (False, True):
        for delimiter, rows, starts in _readings(lines, stated, short):
            if heading := find_heading(rows, short):
                yield delimiter, rows, starts, heading


def _readings(
    lines: list[str], stated: str | None, short: bool
) -> Iterator[tuple[str, Sequence[Row], Sequence[int]]]:
    """Yield each likely delimiter, with the rows that it gives and the lines where they start."""
    lower = [line for line in taken_as_data(lines, short)[-12:] if line.strip() and line[0] != "#"]
    bare = _QUOTED.sub("", "\n".join(lower or lines)).split("\n")
    text = "".join(bare)
    for delimiter in stated or _DELIMITERS:
        if stated or (delimiter in text and 2 * sum(delimiter in b for b in bare) >= len(bare)):
            yield delimiter, *records(lines, delimiter)
    for pattern in (WORD, PHRASE):
        yield ALIGNED, [aligned_cells(pattern, line) for line in lines], range(len(lines))
    yield ONE_COLUMN, *records(lines, ONE_COLUMN)


def _has_row_names(heading: Heading, rows: Sequence[Row], lines: list[str]) -> bool:
    """Tell whether each row starts with a name that is under no heading, as R and pandas write."""
    if heading.header or len(rows) < 2 or len(rows[1]) != len(rows[0]) + 1:
        return False
    if indent := len(lines[0]) - len(lines[0].lstrip(" ")):
        named = all(re.fullmatch(" *[0-9]+ *", line[:indent]) for line in lines[1:])
    else:
        named = lines[0][:1] == '"' and bool(re.match(r'"[0-9]+"|"[^"]*"[^,]', lines[1]))
    return named and len(set(map(len, rows[1:]))) == 1


def _fits(heading: Heading, rows: Sequence[Row], delimiter: str) -> bool:
    names = heading.names
    if not names:
        return False
    if delimiter == ONE_COLUMN:
        body = [row[0] for row in rows[heading.body :] if row]
        parted = re.compile(r"[\t;|,]" if names[0].isidentifier() else r"[\t;|,]|\S +\S")
        split = sum(bool(parted.search(cell)) and not is_number(cell) for cell in body)
        return 2 * split <= len(body)
    if delimiter == ALIGNED:
        widths = [len(row) for row in rows[heading.body :] if row and not is_comment(row, 2)]
        return len(names) > 1 and 2 * widths.count(len(names)) >= len(widths)
    if delimiter == "\t":
        # Tabs that line cells up come in runs, so that each row has every cell but in any place.
        table = [row for row in (names, *rows[heading.body :]) if not is_blank(row)]
        filled = {tuple(at for at, cell in enumerate(row) if cell.strip()) for row in table}
        if len(filled) > 1 and len(set(map(len, filled))) == 1:
            return False
    return len(rows[heading.header]) > 1


def _usual_mark(sample: Sequence[Row], delimiter: str, head: str) -> str | None:
    if delimiter == "," and '"' not in head:
        return None
    if delimiter != ";" and not re.search("[0-9],[0-9]", head):
        return None
    marks: set[str] = set()
    for column in range(max(map(len, sample), default=0)):
        cells = (row[column] for row in sample if column < len(row))
        marked = (cell for cell in cells if "," in cell or cell.count(".") == 1)
        marks.update(next(iter(marks_shown(islice(marked, 24))), ""))
    return marks.pop() if len(marks) == 1 else None


def records(lines: list[str], delimiter: str) -> tuple[list[list[str]], Sequence[int]]:
    """Split lines into records, and give the line where each starts, counted from 0."""
    if '"' not in "".join(lines):
        return [line.split(delimiter) for line in lines], range(len(lines))
    # A quote in a comment opens no cell.
    ended = ((line.replace('"', "") if line[:2] == "# " else line) + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True)
    rows, starts = [], [0]
    try:
        for row in reader:
            rows.append(row or [""])
            starts.append(reader.line_num)
    except csv.Error:
        rows.append(["\n" + END])  # Past csv's limit on a cell, which is a quote left open.
        return rows, starts
    return rows, starts[:-1]


def aligned_cells(pattern: re.Pattern[str], line: str) -> list[str]:
    if line.startswith("# "):
        first, *rest = aligned_cells(pattern, line.lstrip("# ")) or [""]
        return [f"# {first}", *rest]
    if pattern is WORD and '"' not in line:
        return line.split()
    return [cell[1:-1] if cell[0] == '"' == cell[-1] else cell for cell in pattern.findall(line)]
