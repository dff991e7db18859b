"""A sheet of an Excel or OpenDocument workbook."""

import io
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.formats.find_header import (
    SAMPLE_ROWS,
    Heading,
    find_heading,
    is_blank,
    is_comment,
    is_note,
)
from pytest_msd.tables.cells import Raw, raw_of_objects, text_of
from pytest_msd.tables.files import File, Format
from pytest_msd.tables.numbers import is_number
from pytest_msd.tables.source import ArrayTable
from pytest_msd.tables.table import Labels

MAX_CELLS = 100_000_000
_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_EXTENT = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]{1,3})([0-9]{1,8})"')
_UNCALCULATED = rb'<c r="([A-Z]{1,3})([0-9]{1,7})"[^>]*><f[^>]*>([^<]*)</f><v ?(?:/>|>0?</v>)'

Grid = list[list[Any]]


def _open(file: File) -> ArrayTable:
    sheet, grid = _sheet(file)
    if (heading := _heading(grid)) is None:
        raise InputError(f"{file.origin}, sheet {sheet} has no header. Name each column.")
    # A table need not start in the first column.
    left = next((at for at, name in enumerate(heading.names) if name), 0)
    left = min(left, next((at for at in range(left) if _has_values(grid, heading.body, at)), left))
    names, header = heading.names[left:], grid[heading.header]
    lines = [
        at
        for at, row in enumerate(grid[heading.body :], heading.body)
        if row != header and not _is_no_row(row, left)
    ]

    def fetch(position: int) -> Raw:
        cells = [grid[at][left + position] for at in lines]
        return _whole(raw_of_objects([None if c == "" else c for c in cells]))

    return ArrayTable(
        file.origin,
        "workbook",
        names,
        file.options,
        len(lines),
        fetch,
        lambda row: f"{file.origin}, sheet {sheet}, row {lines[row] + 1}",
        units=heading.units,
        plain=True,
    )


def _sheet(file: File) -> tuple[str, Grid]:
    """Return the sheet that the options name, or else the only one with a table of numbers."""
    from zipfile import BadZipFile
    from zlib import error as zlib_error

    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    content = file.content()
    try:
        merges = _survey(file, content) if content.startswith(_ZIP) else True
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        numbers = {name: number for number, name in enumerate(names, 1)}
        if file.options.sheet is not None:
            names = [file.chosen("sheet", names, names)]
        grids = {name: _grid(book, name, merges) for name in names}
        for name in names if content.startswith(_ZIP) else ():
            _show_formulas(content, numbers[name], grids[name])
    except (CalamineError, BadZipFile, zlib_error, EOFError, RuntimeError, NotImplementedError):
        raise InputError(
            f"{file.origin} cannot be read as a workbook. It may be truncated, protected by a "
            "password, or another kind of archive. Save it again as .xlsx or CSV."
        ) from None
    filled = [name for name in names if grids[name]]
    if len(filled) > 1:
        filled = [name for name in filled if _is_table(grids[name])] or filled
    if not filled:
        raise InputError(f"{file.origin} is empty: there are no cells in {', '.join(names)}.")
    name = file.chosen("sheet", names, filled)
    return name, grids[name]


def _show_formulas(content: bytes, number: int, grid: Grid) -> None:
    """Put each formula that has no result in its cell, which would else read as empty or as 0."""
    from zipfile import ZipFile

    with ZipFile(io.BytesIO(content)) as archive, suppress(KeyError):
        # Python's libraries calculate nothing, and ask Excel to do it when it opens the file.
        if not re.search(rb'"124519"[^>]*fullCalcOnLoad="1"', archive.read("xl/workbook.xml")):
            return
        sheet = archive.read(f"xl/worksheets/sheet{number}.xml")
        found = re.findall(_UNCALCULATED, sheet) if b"</f>" in sheet else []
        for letters, digits, formula in found:
            row, column = int(digits) - 1, _column_number(letters) - 1
            if row < len(grid) and column < len(grid[row]):
                grid[row][column] = f"={formula.decode(errors='replace')}"


def _survey(file: File, content: bytes) -> bool:
    """Refuse an archive that is too large, and tell whether its merged cells can be read."""
    from zipfile import ZipFile

    with ZipFile(io.BytesIO(content)) as archive:
        file.take_whole(sum(member.file_size for member in archive.infolist()))
        for member in archive.namelist():
            if member.startswith("xl/worksheets/sheet"):
                with archive.open(member) as stream:
                    found = _EXTENT.search(stream.read(4096))
                # The reader makes room for every cell up to the furthest one.
                if found and _column_number(found[1]) * int(found[2]) > MAX_CELLS:
                    raise InputError(
                        f"{file.origin} has a sheet that reaches to {found[1].decode()}"
                        f"{found[2].decode()}, over the limit of {MAX_CELLS:,} cells. Delete the "
                        "rows and columns beyond the table."
                    )
        return "content.xml" not in archive.namelist()


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _grid(book: Any, name: str, merges: bool) -> Grid:
    sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
    if sheet.start is None:
        return []
    grid: Grid = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    # A label that is merged down over several rows belongs to each. A number was measured once.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if merges else ():
        if top < len(grid) and left == right < len(grid[top]):
            value = grid[top][left]
            if not isinstance(value, float) or value.is_integer():
                for row in grid[top + 1 : bottom + 1]:
                    row[left] = value
    return grid


def _heading(grid: Grid) -> Heading | None:
    rows = [list(map(text_of, row)) for row in grid[:SAMPLE_ROWS]]
    usual = find_heading(rows)
    if usual and usual.sure and sum(map(bool, usual.names)) > 1:
        return usual
    short = find_heading(rows, short=True)
    return short if short and short.sure and sum(map(bool, short.names)) > 1 else usual


def _is_table(grid: Grid) -> bool:
    heading = _heading(grid)
    if heading is None or sum(map(bool, heading.names)) < 2:
        return False
    return any(is_number(text_of(cell)) for row in grid[heading.body : SAMPLE_ROWS] for cell in row)


def _has_values(grid: Grid, body: int, column: int) -> bool:
    return any(row[column] != "" for row in grid[body:])


def _is_no_row(row: Sequence[Any], left: int) -> bool:
    first = row[left]
    if not isinstance(first, str) or (first[:1].isalnum() and row[-1] != ""):
        return False
    cells = list(map(text_of, row[left:]))
    return is_blank(cells) or is_comment(cells, len(cells)) or (len(cells) > 1 and is_note(cells))


def _whole(raw: Raw) -> Raw:
    """Return floats that are all whole as integers, since a workbook stores both alike."""
    values = raw.values if isinstance(raw, Labels) else raw
    if not (isinstance(values, np.ndarray) and values.dtype.kind == "f" and values.size):
        return raw
    if not ((values == np.floor(values)) & (np.abs(values) < 2**53)).all():
        return raw
    whole = values.astype(np.int64)
    return raw._replace(values=whole) if isinstance(raw, Labels) else whole


FORMAT = Format("workbook", lambda file: file.head.startswith((_ZIP, _OLE)), _open)
