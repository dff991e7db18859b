"""A sheet of an Excel or OpenDocument workbook."""

import io
import re
import zlib
from collections.abc import Sequence
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from pytest_msd.errors import InputError, listing
from pytest_msd.formats.find_header import SAMPLE_ROWS, TableHeader, find_header
from pytest_msd.formats.row_kinds import (
    RowKind,
    RowShape,
    classify_row,
    describe_rows,
    find_data_rows,
)
from pytest_msd.tables.cells import Raw, take_objects, text_of
from pytest_msd.tables.files import File, FileFormat
from pytest_msd.tables.numbers import is_number
from pytest_msd.tables.source import ArrayTable, TableTraits
from pytest_msd.tables.table import Labels, Table
from pytest_msd.text import format_cell

MAX_CELLS = 100_000_000
_ZIP_SIGNATURE = b"PK\x03\x04"
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_EXTENT = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]{1,3})([0-9]{1,8})"')
_UNCALCULATED = rb'<c r="([A-Z]{1,3})([0-9]{1,7})"[^>]*><f[^>]*>([^<]*)</f><v ?(?:/>|>0?</v>)'
_WRITTEN_BY_SCRIPT = rb'"124519"[^>]*fullCalcOnLoad="1"'
"""Python's libraries calculate nothing, and ask Excel to do it when it opens the file."""
_LARGEST_EXACT_INTEGER = 2**53

SheetCells = list[list[Any]]
"""Rows of one length, with '' in an empty cell."""


def _open_workbook(file: File) -> Table:
    sheet, cells = _choose_sheet(file)
    header = _find_sheet_header(cells)
    if header is None:
        raise InputError(
            f"{file.origin}, sheet {format_cell(sheet)} has no header. Name each column."
        )
    left = _find_first_column(cells, header)
    rows = _find_rows(cells, header, left, file.options.row_labels)

    def fetch(position: int) -> Raw:
        column = (cells[row][left + position] for row in rows)
        return _restore_integers(take_objects([None if cell == "" else cell for cell in column]))

    return ArrayTable(
        file.origin,
        "workbook",
        header.names[left:],
        file.options,
        TableTraits(plain=True, units=header.units),
        size=len(rows),
        fetch=fetch,
        place=lambda row: f"{file.origin}, sheet {format_cell(sheet)}, row {rows[row] + 1}",
    )


def _choose_sheet(file: File) -> tuple[str, SheetCells]:
    """Return the sheet that the options name, or else the only one with a table of numbers."""
    from python_calamine import CalamineError

    try:
        sheets = _read_sheets(file)
    except (CalamineError, BadZipFile, zlib.error, EOFError, RuntimeError, NotImplementedError):
        raise InputError(
            f"{file.origin} cannot be read as a workbook. It may be truncated, protected by a "
            "password, or another kind of archive. Save it again as .xlsx or CSV."
        ) from None
    filled = [name for name, cells in sheets.items() if cells]
    if not filled:
        raise InputError(f"{file.origin} is empty: there are no cells in {listing(sheets)}.")
    if len(filled) > 1:
        filled = [name for name in filled if _holds_table(sheets[name])] or filled
    name = file.choose_part("sheet", list(sheets), filled)
    return name, sheets[name]


def _read_sheets(file: File) -> dict[str, SheetCells]:
    """Return the cells of the sheet that the options name, or else of all."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    content = file.read_whole()
    archive = ZipFile(io.BytesIO(content)) if content.startswith(_ZIP_SIGNATURE) else None
    if archive:
        _refuse_huge_archive(archive, file)
    # The reader knows merged cells only in Excel's formats.
    is_excel = archive is None or "content.xml" not in archive.namelist()
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    wanted = names if file.options.sheet is None else [file.choose_part("sheet", names, names)]
    sheets = {}
    for name in wanted:
        sheets[name] = _read_cells(book, name, with_merges=is_excel)
        if archive:
            _show_formulas(archive, names.index(name) + 1, sheets[name])
    return sheets


def _refuse_huge_archive(archive: ZipFile, file: File) -> None:
    file.reserve_memory(sum(member.file_size for member in archive.infolist()))
    for member in archive.namelist():
        if not member.startswith("xl/worksheets/sheet"):
            continue
        with archive.open(member) as stream:
            extent = _EXTENT.search(stream.read(4096))
        # The reader makes room for every cell up to the furthest one.
        if extent and _parse_column_letters(extent[1]) * int(extent[2]) > MAX_CELLS:
            raise InputError(
                f"{file.origin} has a sheet that reaches to {extent[1].decode()}"
                f"{extent[2].decode()}, over the limit of {MAX_CELLS:,} cells. Delete the "
                "rows and columns beyond the table."
            )


def _read_cells(book: Any, name: str, with_merges: bool) -> SheetCells:
    sheet = book.get_sheet_by_name(name, load_merged_cells=with_merges)
    if sheet.start is None:
        return []
    cells: SheetCells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    if not with_merges:
        return cells
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        if left != right or top >= len(cells) or left >= len(cells[top]):
            continue
        # A label that is merged down over several rows belongs to each. A number was measured once.
        value = cells[top][left]
        if not isinstance(value, float) or value.is_integer():
            for row in cells[top + 1 : bottom + 1]:
                row[left] = value
    return cells


def _show_formulas(archive: ZipFile, sheet_number: int, cells: SheetCells) -> None:
    """Put each formula that has no result in its cell, which would else read as empty or as 0."""
    try:
        if not re.search(_WRITTEN_BY_SCRIPT, archive.read("xl/workbook.xml")):
            return
        sheet = archive.read(f"xl/worksheets/sheet{sheet_number}.xml")
    except KeyError:
        return
    if b"</f>" not in sheet:
        return
    for letters, digits, formula in re.findall(_UNCALCULATED, sheet):
        row = int(digits) - 1
        column = _parse_column_letters(letters) - 1
        if row < len(cells) and column < len(cells[row]):
            cells[row][column] = f"={formula.decode(errors='replace')}"


def _parse_column_letters(letters: bytes) -> int:
    """Return 1 for A, and 27 for AA."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _spell_row(row: Sequence[Any]) -> list[str]:
    return list(map(text_of, row))


def _find_sheet_header(cells: SheetCells) -> TableHeader | None:
    top = list(map(_spell_row, cells[:SAMPLE_ROWS]))
    usual = find_header(top)
    if usual and usual.is_sure and _has_several_names(usual):
        return usual
    short = find_header(top, is_short=True)
    if short and short.is_sure and _has_several_names(short):
        return short
    return usual


def _has_several_names(header: TableHeader) -> bool:
    return len([name for name in header.names if name]) > 1


def _holds_table(cells: SheetCells) -> bool:
    header = _find_sheet_header(cells)
    if header is None or not _has_several_names(header):
        return False
    top = cells[header.first_row : SAMPLE_ROWS]
    return any(is_number(text_of(cell)) for row in top for cell in row)


def _find_first_column(cells: SheetCells, header: TableHeader) -> int:
    """Return the first column with a name or a value, since a table need not start in A."""
    for column, name in enumerate(header.names):
        if name or any(row[column] != "" for row in cells[header.first_row :]):
            return column
    return 0


def _find_rows(
    cells: SheetCells, header: TableHeader, left: int, row_labels: frozenset[str]
) -> list[int]:
    """Return the positions in the sheet of the table's rows."""
    body = cells[header.first_row :]
    names = cells[header.position]
    sample = [_spell_row(row[left:]) for row in body[:10]]
    shape = describe_rows(sample, len(names) - left)._replace(row_labels=row_labels)
    kinds = [
        RowKind.COMMENT if row == names else _classify_sheet_row(row, left, shape) for row in body
    ]
    return [header.first_row + position for position in find_data_rows(kinds)]


def _classify_sheet_row(row: Sequence[Any], left: int, shape: RowShape) -> RowKind:
    first = row[left]
    # Spelling each cell is slow, and only a row that starts with text can be anything but data.
    if not isinstance(first, str) or (first[:1].isalnum() and row[-1] != ""):
        return RowKind.DATA
    return classify_row(_spell_row(row[left:]), shape)


def _restore_integers(raw: Raw) -> Raw:
    """Return floats that are all whole as integers, since a workbook stores both alike."""
    values = raw.values if isinstance(raw, Labels) else raw
    if not (isinstance(values, np.ndarray) and values.dtype.kind == "f" and values.size):
        return raw
    if not ((values == np.floor(values)) & (np.abs(values) < _LARGEST_EXACT_INTEGER)).all():
        return raw
    integers = values.astype(np.int64)
    return raw._replace(values=integers) if isinstance(raw, Labels) else integers


def _is_workbook(file: File) -> bool:
    return file.head.startswith((_ZIP_SIGNATURE, _OLE_SIGNATURE))


FORMAT = FileFormat("workbook", _is_workbook, _open_workbook)
