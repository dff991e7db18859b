"""The rows among some lines of a text file, and the refusal of lines that are broken."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from pytest_msd.errors import InputError, plural
from pytest_msd.formats.row_kinds import (
    COMMENT_SIGNS,
    RowKind,
    classify_row,
    find_data_rows,
    is_blank,
)
from pytest_msd.formats.text.aligning import split_aligned
from pytest_msd.formats.text.layout import TextLayout
from pytest_msd.formats.text.splitting import ALIGNED, SplitLines, split_delimited
from pytest_msd.tables.numbers import is_number

MAX_LINE = 1 << 20
LINES_FOR_WIDTH = 11
"""How many of the last lines `stops_short` needs."""
_ROWS_FOR_NUMBERS = 20


class NumberedRows(NamedTuple):
    """Rows of cells, and the line of the file at which each starts."""

    rows: list[list[str]]
    line_numbers: Sequence[int]


def read_rows(text: str, first_line: int, layout: TextLayout, ends_file: bool) -> NumberedRows:
    """Return the rows in some whole lines below a file's header.

    Args:
        text: The lines.
        first_line: The number that the first of them has in the file.
        layout: That of the file.
        ends_file: Whether no lines follow, so that the last ones may be notes.

    Raises:
        InputError: If a line is broken or cut short.
    """
    lines = text.split("\n")
    lacks_line_end = lines[-1] != ""
    if not lacks_line_end:
        lines.pop()
    if "\0" in text or len(text) > MAX_LINE:
        _refuse_unreadable_lines(lines, first_line, layout.origin)
    split = _split_lines(lines, layout)
    _refuse_stray_quotes(split, len(lines), first_line, layout)
    last_line = first_line + len(lines) - 1
    if lacks_line_end and layout.delimiter == ALIGNED and stops_short(lines[-LINES_FOR_WIDTH:]):
        raise InputError(
            f"{layout.origin}:{last_line}: the file ends inside a row. If it "
            "is truncated, copy or write it again. If not, end it with a line break."
        )
    if _are_all_rows(text, lines, split.rows, layout):
        return NumberedRows(split.rows, range(first_line, last_line + 1))

    kinds = _classify_lines(lines, split, layout)
    kept = find_data_rows(kinds, ends_file)
    found = NumberedRows(
        [split.rows[at] for at in kept], [first_line + split.starts[at] for at in kept]
    )
    if lacks_line_end:
        _refuse_cut_row(found, last_line, layout)
    _refuse_wrong_widths(found, [kinds[at] for at in kept], layout)
    return found


@cache
def compile_odd_line(delimiter: str) -> re.Pattern[str]:
    """Return a pattern that finds, after a line end, a line that may be a gap or a comment.

    It spares classing each line of the usual file, so it must miss none that has all its cells.
    """
    empty = rf'[{re.escape(delimiter)} \t\r"]*\n'
    comment = rf'[ \t"]*(?:{"|".join(COMMENT_SIGNS)})'
    return re.compile(rf"\n(?:{empty}|{comment})")


def stops_short(last_lines: Sequence[str] | Sequence[bytes]) -> bool:
    """Tell whether the last line is shorter than the ten above it, which have one length."""
    *above, last = (len(line.rstrip()) for line in last_lines)
    return len(last_lines) == LINES_FOR_WIDTH and len(set(above)) == 1 and 0 < last < above[0]


def describe_long_line(origin: str, line_number: int) -> InputError:
    """Return the refusal of a line that is past the limit."""
    return InputError(
        f"{origin}:{line_number}: the line is over {MAX_LINE >> 20} MB long, which is the limit. "
        "Check that the file is a table."
    )


def _split_lines(lines: list[str], layout: TextLayout) -> SplitLines:
    if layout.delimiter != ALIGNED:
        return split_delimited(lines, layout.delimiter)
    rows = [split_aligned(line, layout.alignment) for line in lines]
    return SplitLines(rows, range(len(lines)))


def _classify_lines(lines: list[str], split: SplitLines, layout: TextLayout) -> list[RowKind]:
    """Class each row. A header that comes again is skipped with its units and its title."""
    kinds: list[RowKind] = []
    is_in_header = False
    for row, start in zip(split.rows, split.starts, strict=True):
        line = lines[start]
        if line == layout.header_line:
            is_in_header = True
            _skip_title(kinds, layout)
        is_in_header = is_in_header and line in layout.header_lines
        kinds.append(RowKind.COMMENT if is_in_header else classify_row(row, layout.shape))
    return kinds


def _skip_title(kinds: list[RowKind], layout: TextLayout) -> None:
    """Make comments of the notes at the end, such as 'Run: 2', since a header follows them."""
    titles = [RowKind.NOTE, RowKind.GAP]
    if not layout.shape.starts_with_label:
        titles.append(RowKind.SENTENCE)
    at = len(kinds) - 1
    while at >= 0 and kinds[at] in titles:
        kinds[at] = RowKind.COMMENT
        at -= 1


def _are_all_rows(text: str, lines: list[str], rows: list[list[str]], layout: TextLayout) -> bool:
    """Tell at a glance that each line is one whole row. False only means that it is not sure."""
    if len(rows) != len(lines) or set(map(len, rows)) != {len(layout.names)}:
        return False
    if layout.header_line in lines or classify_row(rows[-1], layout.shape) is not RowKind.DATA:
        return False
    enclosed = "\n" + text.removesuffix("\n") + "\n"
    return not compile_odd_line(layout.delimiter).search(enclosed)


def _refuse_unreadable_lines(lines: list[str], first_line: int, origin: str) -> None:
    for line_number, line in enumerate(lines, first_line):
        if len(line) > MAX_LINE:
            raise describe_long_line(origin, line_number)
        if "\0" in line:
            raise InputError(
                f"{origin}:{line_number}: the line holds binary data. If the file is "
                "truncated or damaged, copy or write it again."
            )


def _refuse_stray_quotes(
    split: SplitLines, line_count: int, first_line: int, layout: TextLayout
) -> None:
    """Refuse a quote that turns the rows below it into the text of one cell."""
    if len(split.rows) == line_count and not split.has_open_quote:
        return
    spans = pairwise([*split.starts, line_count])
    for row, (start, end) in zip(split.rows, spans, strict=True):
        is_open = split.has_open_quote and end == line_count
        if is_open or (end > start + 1 and _holds_other_rows(row, layout)):
            raise InputError(
                f"{layout.origin}:{first_line + start}: a quote opens a cell that runs over the "
                "rows below. Close it or remove it. If the file is truncated, copy it again."
            )


def _holds_other_rows(row: list[str], layout: TextLayout) -> bool:
    """Tell whether a cell has a further line that is as wide as the table, and has a number."""
    for cell in row:
        for line in cell.split("\n")[1:]:
            cells = line.split(layout.delimiter)
            if len(cells) >= len(layout.names) and any(map(is_number, cells)):
                return True
    return False


def _refuse_cut_row(found: NumberedRows, last_line: int, layout: TextLayout) -> None:
    """Refuse a last line with no line end, if it alone lacks some cells."""
    width = len(layout.names)
    short_lines = [line for row, line in zip(*found, strict=True) if len(row) < width]
    if short_lines == [last_line] and len(found.rows[-1]) > 1:
        raise InputError(
            f"{layout.origin}:{last_line}: the file ends after {len(found.rows[-1])} of the row's "
            f"{width} cells. If it is truncated, copy or write it again."
        )


def _refuse_wrong_widths(found: NumberedRows, kinds: list[RowKind], layout: TextLayout) -> None:
    width = len(layout.names)
    if all(len(row) == width for row in found.rows):
        return
    needed = _count_needed_cells(layout)
    for row, line, kind in zip(found.rows, found.line_numbers, kinds, strict=True):
        if len(row) == width:
            continue
        if layout.delimiter != ALIGNED and len(row) >= needed and is_blank(row[width:]):
            continue
        if kind is RowKind.NOTE:
            advice = (
                "If it is a note, start it with '# ', or move it below the last row. If the table "
                "starts further down, set 'skip' to the number of lines above it."
            )
        elif kind is RowKind.SENTENCE:
            advice = (
                "If it is a note, start it with '# ', or set it below the last row and an empty "
                "line. If it is a row, give it a cell for each name. If the file is truncated, "
                "copy it again."
            )
        else:
            advice = _advise_on_width(layout.delimiter, is_short=len(row) < width)
        names = "the header" if layout.header_lines else "'columns'"
        raise InputError(
            f"{layout.origin}:{line}: the row has {plural(len(row), 'cell')} and {names} has "
            f"{width}. {advice}"
        )


def _count_needed_cells(layout: TextLayout) -> int:
    """Return how many cells a row needs. In a shorter one, any number might be the lost one."""
    if layout.shape.may_end_early:
        return 1
    numeric_columns = (
        column
        for row in layout.sample[:_ROWS_FOR_NUMBERS]
        for column, cell in enumerate(row)
        if is_number(cell)
    )
    return min(1 + max(numeric_columns, default=0), len(layout.names))


def _advise_on_width(delimiter: str, is_short: bool) -> str:
    if delimiter == ALIGNED:
        return "Write NA in an empty cell, and quote a cell that holds spaces."
    if is_short:
        return "Keep the delimiters of empty cells. If the file is truncated, copy it again."
    if delimiter == ",":
        return "Quote a cell that holds a comma, such as a decimal one, or name every column."
    return "Quote a cell that holds the delimiter, or name every column."
