"""How a text file separates its cells, and where its rows start."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from pytest_msd.errors import InputError
from pytest_msd.formats.find_header import SAMPLE_ROWS, TableHeader, find_header, take_likely_data
from pytest_msd.formats.row_kinds import RowShape, TextRow, describe_rows, is_blank, is_comment
from pytest_msd.formats.text.splitting import (
    ALIGNED,
    ONE_COLUMN,
    PHRASE,
    WORD,
    SplitLines,
    split_at_blanks,
    split_delimited,
)
from pytest_msd.tables.numbers import infer_mark, is_number
from pytest_msd.tables.source import TableTraits

_DELIMITERS = "\t;|,"
_QUOTED = re.compile(r'"[^"\n]*"')
_STATED_DELIMITER = re.compile(r'"?sep=(.)"?\1*')
"""Excel's first line, which may be padded like any other."""
_MOST_TOP_LINES = 10 * SAMPLE_ROWS
_LINES_FOR_DELIMITER = 12
_CELLS_FOR_MARK = 24


class TextLayout(NamedTuple):
    """All that is needed to read any run of a file's lines."""

    origin: str
    delimiter: str
    names: list[str]
    units: dict[str, str]
    header_line: str
    lines_above: int
    """The number of lines above the first row."""
    sample: Sequence[TextRow]
    """The first rows."""
    shape: RowShape
    usual_mark: str | None
    """The decimal mark that the first rows show."""

    @property
    def traits(self) -> TableTraits:
        """Those of a plain table with this layout."""
        return TableTraits(
            plain=True, units=self.units, delimiter=self.delimiter, usual_mark=self.usual_mark
        )


def find_layout(head: str, is_whole: bool, origin: str) -> TextLayout:
    """Work out the layout from the top of a file.

    Args:
        head: The text at the top.
        is_whole: Whether that is all of the file. If not, its last line may be cut short.
        origin: What messages call the file.

    Raises:
        InputError: If no delimiter gives a header that fits the rows.
    """
    lines = _take_top_lines(head, is_whole)
    stated = _STATED_DELIMITER.fullmatch(lines[0])
    if stated:
        lines[0] = ""
    doubtful = []
    for is_short in (False, True):
        delimiters = [stated[1]] if stated else _find_likely_delimiters(lines, is_short)
        for delimiter, split in _split_each_way(lines, delimiters):
            header = find_header(split.rows, is_short)
            if header is None:
                continue
            if _has_row_names(header, split.rows, lines):
                header.names.insert(0, "")
            if not _fits_rows(header, split.rows, delimiter):
                continue
            sample = split.rows[header.first_row :]
            layout = TextLayout(
                origin=origin,
                delimiter=delimiter,
                names=header.names,
                units=header.units,
                header_line=lines[split.starts[header.position]],
                lines_above=split.starts[header.first_row] if sample else len(lines),
                sample=sample,
                # Editors trim the tabs at the end of a line.
                shape=describe_rows(sample, len(header.names), may_end_early=delimiter == "\t"),
                usual_mark=_find_usual_mark(sample, delimiter, head),
            )
            if header.is_sure:
                return layout
            doubtful.append(layout)
    if doubtful:
        return doubtful[0]
    raise InputError(
        f"{origin} has no header that fits its rows. Put a name above each column, with the "
        "delimiter that the rows have, or set 'format'.",
        advised_key="format",
    )


def _take_top_lines(head: str, is_whole: bool) -> list[str]:
    """Return the comments at the top, and enough whole lines below them."""
    lines = head.split("\n", _MOST_TOP_LINES)
    last_is_a_line = is_whole and lines[-1] != "" and len(lines) <= _MOST_TOP_LINES
    if len(lines) > 1 and not last_is_a_line:
        lines.pop()
    comment_count = next((at for at, line in enumerate(lines) if line and line[0] != "#"), 0)
    return lines[: comment_count + SAMPLE_ROWS]


def _find_likely_delimiters(lines: list[str], is_short: bool) -> list[str]:
    """Return the delimiters that at least half of the lowest lines have outside quotes."""
    lowest = take_likely_data(lines, is_short)[-_LINES_FOR_DELIMITER:]
    filled = [line for line in lowest if line.strip() and line[0] != "#"]
    text = _QUOTED.sub("", "\n".join(filled or lines))
    unquoted = text.split("\n")
    return [
        delimiter
        for delimiter in _DELIMITERS
        if delimiter in text and 2 * sum(delimiter in line for line in unquoted) >= len(unquoted)
    ]


def _split_each_way(lines: list[str], delimiters: list[str]) -> Iterator[tuple[str, SplitLines]]:
    """Split the lines by each delimiter, then as aligned text, and last as one column."""
    for delimiter in delimiters:
        yield delimiter, split_delimited(lines, delimiter)
    for cell_pattern in (WORD, PHRASE):
        rows = [split_at_blanks(line, cell_pattern) for line in lines]
        yield ALIGNED, SplitLines(rows, range(len(lines)))
    yield ONE_COLUMN, split_delimited(lines, ONE_COLUMN)


def _has_row_names(header: TableHeader, rows: Sequence[TextRow], lines: list[str]) -> bool:
    """Tell whether each row starts with a name that is under no heading, as R and pandas write."""
    if header.position != 0 or len(rows) < 2:
        return False
    if any(len(row) != len(rows[0]) + 1 for row in rows[1:]):
        return False
    indent = len(lines[0]) - len(lines[0].lstrip(" "))
    if indent:
        return all(re.fullmatch(" *[0-9]+ *", line[:indent]) for line in lines[1:])
    return lines[0].startswith('"') and bool(re.match(r'"[0-9]+"|"[^"]*"[^,]', lines[1]))


def _fits_rows(header: TableHeader, rows: Sequence[TextRow], delimiter: str) -> bool:
    """Tell whether the rows below a header are split as they were meant to be."""
    names = header.names
    data = rows[header.first_row :]
    if not names:
        return False
    if delimiter == ONE_COLUMN:
        return _is_one_column(names[0], [row[0] for row in data if row])
    if delimiter == ALIGNED:
        widths = [len(row) for row in data if row and not is_comment(row)]
        return len(names) > 1 and 2 * widths.count(len(names)) >= len(widths)
    if delimiter == "\t" and _is_aligned_by_tabs([names, *data]):
        return False
    return len(rows[header.position]) > 1


def _is_one_column(name: str, cells: list[str]) -> bool:
    """Tell whether at least half of the cells look like one value, and not like several."""
    gap = re.compile(r"[\t;|,]" if name.isidentifier() else r"[\t;|,]|\S +\S")
    several = [cell for cell in cells if gap.search(cell) and not is_number(cell)]
    return 2 * len(several) <= len(cells)


def _is_aligned_by_tabs(rows: Sequence[TextRow]) -> bool:
    """Tell whether tabs come in runs, so that each row has every cell, but in any place."""
    filled_places = {
        tuple(column for column, cell in enumerate(row) if cell.strip())
        for row in rows
        if not is_blank(row)
    }
    return len(filled_places) > 1 and len(set(map(len, filled_places))) == 1


def _find_usual_mark(sample: Sequence[TextRow], delimiter: str, head: str) -> str | None:
    """Return the decimal mark that the columns show, unless they show both or neither."""
    if delimiter == "," and '"' not in head:
        return None
    if delimiter != ";" and not re.search("[0-9],[0-9]", head):
        return None
    marks = set()
    for column in range(max(map(len, sample), default=0)):
        cells = (row[column] for row in sample if column < len(row))
        marked = (cell for cell in cells if "," in cell or cell.count(".") == 1)
        marks.add(infer_mark(islice(marked, _CELLS_FOR_MARK)))
    marks.discard(None)
    return marks.pop() if len(marks) == 1 else None
