"""How a text file separates its cells, and the splitting of its lines."""

import csv
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from pytest_msd.errors import InputError, plural
from pytest_msd.readers.heading import (
    SAMPLE_ROWS,
    Heading,
    Row,
    find_heading,
    is_blank,
    is_comment,
)
from pytest_msd.readers.numbers import is_number, marks_shown

MAX_LINE = 1 << 20
ALIGNED, ONE_COLUMN = " ", "\x1f"

_DELIMITERS = "\t;|,"
_COMMA_IN_NUMBER = re.compile(r"[0-9],[0-9]")
_QUOTED = re.compile(r'"[^"\n]*"')
_WORD = re.compile(r'"[^"]*"(?!\S)|\S+')
_PHRASE = re.compile(r'"[^"]*"(?!\S)|\S+(?: \S+)*')
_END = "\0"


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
    for delimiter, rows, starts in _readings(lines, stated[1] if stated else None):
        heading = find_heading(rows)
        if heading and _fits(heading, rows, delimiter):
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


def _readings(
    lines: list[str], stated: str | None
) -> Iterator[tuple[str, Sequence[Row], Sequence[int]]]:
    """Yield each likely delimiter, with the rows that it gives and the lines where they start."""
    lower = [line for line in lines[len(lines) // 2 :][-12:] if line.strip() and line[0] != "#"]
    bare = _QUOTED.sub("", "\n".join(lower or lines)).split("\n")
    text = "".join(bare)
    for delimiter in stated or _DELIMITERS:
        if stated or (delimiter in text and 2 * sum(delimiter in b for b in bare) >= len(bare)):
            yield delimiter, *_records(lines, delimiter)
    for pattern in (_WORD, _PHRASE):
        yield ALIGNED, [_cells(pattern, line) for line in lines], range(len(lines))
    yield ONE_COLUMN, *_records(lines, ONE_COLUMN)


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
    if (delimiter == "," and '"' not in head) or not _COMMA_IN_NUMBER.search(head):
        return None
    marks: set[str] = set()
    for column in range(max(map(len, sample), default=0)):
        cells = (row[column] for row in sample if column < len(row))
        marks.update(next(iter(marks_shown(cells)), ""))
    return marks.pop() if len(marks) == 1 else None


def _records(lines: list[str], delimiter: str) -> tuple[list[list[str]], Sequence[int]]:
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
        rows.append(["\n" + _END])  # Past csv's limit on a cell, which is a quote left open.
        return rows, starts
    return rows, starts[:-1]


def _cells(pattern: re.Pattern[str], line: str) -> list[str]:
    if line.startswith("# "):
        first, *rest = _cells(pattern, line.lstrip("# ")) or [""]
        return [f"# {first}", *rest]
    if pattern is _WORD and '"' not in line:
        return line.split()
    return [cell[1:-1] if cell[0] == '"' == cell[-1] else cell for cell in pattern.findall(line)]


def split(text: str, first_line: int, layout: Layout) -> tuple[list[list[str]], Sequence[int]]:
    """Return the rows in some lines of a file, each with a cell for each name, and their lines."""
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
    elif '"' in text:
        rows, starts = _records([*lines, _END], layout.delimiter)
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
    ]
    short = [line for row, line in kept if len(row) < width]
    if unended and short == [first_line + len(lines) - 1] and len(kept[-1][0]) > 1:
        raise InputError(
            f"{layout.origin}:{short[0]}: the file ends after {len(kept[-1][0])} of the row's "
            f"{width} cells. If it is truncated, copy or write it again."
        )
    return [_fitted(row, line, layout) for row, line in kept], [line for _, line in kept]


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
            swallows = row != [_END]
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
    words = _cells(_WORD, line)
    if len(words) == width or not words:
        return words
    if len(phrases := _cells(_PHRASE, line)) == width:
        return phrases
    # With a cell left blank, only their positions tell which names the others are under.
    heads = next(
        (s for p in (_WORD, _PHRASE) if len(s := list(p.finditer(layout.header))) == width), []
    )
    for pattern in (_PHRASE, _WORD):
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


def _fitted(row: list[str], line: int, layout: Layout) -> list[str]:
    width = len(layout.names)
    if len(row) == width:
        return row
    # Spreadsheets and editors add and drop empty cells at the end of a row.
    if layout.delimiter != ALIGNED and is_blank(row[width:]):
        return (row + [""] * (width - len(row)))[:width]
    advice = {
        ALIGNED: "Write NA in an empty cell, and quote a cell that holds spaces.",
        ",": "Quote a cell that holds a comma, such as a decimal one, or name every column.",
    }.get(layout.delimiter, "Quote a cell that holds the delimiter, or name every column.")
    raise InputError(
        f"{layout.origin}:{line}: the row has {plural(len(row), 'cell')} and the header has "
        f"{width}. {advice}"
    )
