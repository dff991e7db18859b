"""Lines of text as rows of cells."""

import re
from collections.abc import Sequence
from functools import cache

from pytest_msd.errors import InputError, plural
from pytest_msd.formats.find_header import is_blank, is_comment, is_note
from pytest_msd.formats.text.layout import (
    ALIGNED,
    END,
    PHRASE,
    WORD,
    Layout,
    aligned_cells,
    records,
)
from pytest_msd.tables.numbers import is_number

MAX_LINE = 1 << 20


def split(text: str, first_line: int, layout: Layout) -> tuple[list[list[str]], Sequence[int]]:
    """Return the rows in some lines of a file, and their line numbers."""
    width, lines = len(layout.names), text.split("\n")
    unended = bool(lines[-1])
    if not unended:
        lines.pop()
    if "\0" in text or (len(text) > MAX_LINE and max(map(len, lines)) > MAX_LINE):
        at = next(at for at, line in enumerate(lines) if "\0" in line or len(line) > MAX_LINE)
        if len(lines[at]) > MAX_LINE:
            raise too_long(layout.origin, first_line + at)
        raise InputError(
            f"{layout.origin}:{first_line + at}: the line holds binary data. If the file is "
            "truncated or damaged, copy or write it again."
        )
    starts: Sequence[int] = range(len(lines))
    if layout.delimiter == ALIGNED:
        rows = [_aligned(line, layout) for line in lines]
        if unended and stops_short(lines[-11:]):
            raise InputError(
                f"{layout.origin}:{first_line + len(lines) - 1}: the file ends inside a row. If it "
                "is truncated, copy or write it again. If not, end it with a line break."
            )
    elif '"' in text:
        rows, starts = records([*lines, END], layout.delimiter)
        _check_quotes(rows, starts, first_line, layout)
        rows.pop()
    else:
        rows = [line.split(layout.delimiter) for line in lines]
    full = len(rows) == len(lines) and set(map(len, rows)) == {width}
    ended = f"\n{text}\n" if unended else f"\n{text}"
    if full and layout.header not in lines and not odd_line(layout.delimiter).search(ended):
        return rows, range(first_line, first_line + len(rows))
    kept = [
        (row, first_line + start)
        for row, start in zip(rows, starts, strict=False)
        if not (is_blank(row) or is_comment(row, width) or lines[start] == layout.header)
        and not (width > 1 and is_note(row))
    ]
    short = [line for row, line in kept if len(row) < width]
    if unended and short == [first_line + len(lines) - 1] and len(kept[-1][0]) > 1:
        raise InputError(
            f"{layout.origin}:{short[0]}: the file ends after {len(kept[-1][0])} of the row's "
            f"{width} cells. If it is truncated, copy or write it again."
        )
    least = _least_cells(layout) if short else width
    for row, line in kept:
        _check_width(row, line, least, layout)
    return [row for row, _ in kept], [line for _, line in kept]


def stops_short(last: Sequence[str] | Sequence[bytes]) -> bool:
    """Tell whether the last of eleven lines is shorter than the others, which have one width."""
    *above, width = (len(line.rstrip()) for line in last)
    return len(above) == 10 and len(set(above)) == 1 and 0 < width < above[0]


@cache
def odd_line(delimiter: str) -> re.Pattern[str]:
    """Return a pattern that finds, after a line end, a line that is blank or may be a comment."""
    return re.compile(rf'\n(?:[{re.escape(delimiter)} \t\r"]*\n|[ \t"]*(?:[#!%`]|//))')


def too_long(origin: str, line: int) -> InputError:
    """Return the refusal of a line that is past the limit."""
    return InputError(
        f"{origin}:{line}: the line is over {MAX_LINE >> 20} MB long, which is the limit. "
        "Check that the file is a table."
    )


def _check_quotes(rows: list[list[str]], starts: Sequence[int], first: int, layout: Layout) -> None:
    """Refuse a stray quote, which would turn the rows below it into the text of one cell."""
    for row, start, end in zip(rows, starts, [*starts[1:], None], strict=True):
        if end is None:
            swallows = row != [END]
        elif swallows := end > start + 1:
            inner = [line for cell in row for line in cell.split("\n")[1:]]
            swallows = any(
                len(cells) >= len(layout.names) and any(map(is_number, cells))
                for cells in (line.split(layout.delimiter) for line in inner)
            )
        if swallows:
            raise InputError(
                f"{layout.origin}:{first + start}: a quote opens a cell that runs over the rows "
                "below. Close it or remove it. If the file is truncated, copy it again."
            )


def _aligned(line: str, layout: Layout) -> list[str]:
    width = len(layout.names)
    words = aligned_cells(WORD, line)
    if len(words) == width or not words:
        return words
    if len(phrases := aligned_cells(PHRASE, line)) == width:
        return phrases
    # With a cell left blank, only their positions tell which names the others are under.
    heads = next(
        (s for p in (WORD, PHRASE) if len(s := list(p.finditer(layout.header))) == width), []
    )
    for pattern in (PHRASE, WORD):
        cells = [""] * width
        for cell in pattern.finditer(line):
            under = [
                at
                for at, h in enumerate(heads)
                if h.start() < cell.end() and cell.start() < h.end()
            ]
            if len(under) != 1 or cells[under[0]]:
                break
            cells[under[0]] = cell[0].strip('"')
        else:
            # Words that single spaces part are in line with the names only by chance.
            if "  " in line or "  " in layout.header:
                return cells
    return words


def _least_cells(layout: Layout) -> int:
    """Return how many cells a row needs. In a shorter one, any number might be the lost one."""
    if layout.delimiter == "\t":
        return 1  # Editors trim the tabs at the end of a line.
    numeric = (at for row in layout.sample[:20] for at, cell in enumerate(row) if is_number(cell))
    return min(1 + max(numeric, default=0), len(layout.names))


def _check_width(row: list[str], line: int, least: int, layout: Layout) -> None:
    width = len(layout.names)
    if len(row) == width:
        return
    if layout.delimiter != ALIGNED and len(row) >= least and is_blank(row[width:]):
        return
    advice = {
        ALIGNED: "Write NA in an empty cell, and quote a cell that holds spaces.",
        ",": "Quote a cell that holds a comma, such as a decimal one, or name every column.",
    }.get(layout.delimiter, "Quote a cell that holds the delimiter, or name every column.")
    if len(row) < width and layout.delimiter != ALIGNED:
        advice = "Keep the delimiters of empty cells. If the file is truncated, copy it again."
    raise InputError(
        f"{layout.origin}:{line}: the row has {plural(len(row), 'cell')} and the header has "
        f"{width}. {advice}"
    )
