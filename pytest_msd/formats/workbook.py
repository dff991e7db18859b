"""A sheet of an Excel or OpenDocument workbook."""

from collections.abc import Collection, Sequence
from itertools import filterfalse
from typing import Any

import numpy as np

from pytest_msd.errors import InputError, listing
from pytest_msd.formats.find_header import SAMPLE_ROWS, TableHeader
from pytest_msd.formats.row_kinds import (
    RowKind,
    RowShape,
    classify_row,
    describe_rows,
    find_data_rows,
)
from pytest_msd.formats.sheets.header import (
    find_sheet_header,
    has_several_names,
    require_sheet_header,
)
from pytest_msd.formats.sheets.reading import ZIP_SIGNATURE, Sheet, SheetCells, read_sheets
from pytest_msd.tables.cells import Raw, take_objects, text_of
from pytest_msd.tables.column import Role
from pytest_msd.tables.files import File, FileFormat
from pytest_msd.tables.numbers import is_number
from pytest_msd.tables.source import RawPiece, SourceTable, TableTraits, WantedCells
from pytest_msd.tables.table import Labels, Table
from pytest_msd.text import format_cell

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_LARGEST_EXACT_INTEGER = 2**53


class SheetTable(SourceTable):
    """The table in a sheet. A merged label belongs to each of its rows, and a value to the first.

    Args:
        file: The workbook.
        name: The sheet's name.
        sheet: Its cells.
        header: The table's header among them.
    """

    def __init__(self, file: File, name: str, sheet: Sheet, header: TableHeader) -> None:
        self._name = name
        self._sheet = sheet
        self._columns = _find_columns(sheet.cells, header)
        self._rows = _find_rows(sheet.cells, header, self._columns, file.options.row_labels)
        names = header.names[self._columns.start : self._columns.stop]
        traits = TableTraits(
            plain=True, units=header.units, counts_from_1904=sheet.counts_from_1904
        )
        super().__init__(file.origin, "workbook", names, file.options, traits)

    def find_cells(self, wanted: WantedCells) -> list[RawPiece]:
        columns = {position: self._take_column(self._columns[position]) for position in wanted}
        return [RawPiece(len(self._rows), columns)]

    def adapt_cells(self, cells: Raw, position: int, role: Role) -> Raw:
        column = self._columns[position]
        merged_rows = self._sheet.merged_rows.get(column)
        if not merged_rows:
            return cells
        is_value = role == "apparent" and not self._looks_like_labels(column)
        if is_value or role in ("numbers", "limits"):
            return self._take_column(column, merged_rows)
        return cells

    def place(self, row: int) -> str:
        number = self._sheet.row_numbers[self._rows[row]] + 1
        return f"{self.origin}, sheet {format_cell(self._name)}, row {number}"

    def _take_column(self, column: int, left_out: Collection[int] = ()) -> Raw:
        cells = self._sheet.cells
        values = ("" if row in left_out else cells[row][column] for row in self._rows)
        return _restore_integers(take_objects([None if cell == "" else cell for cell in values]))

    def _looks_like_labels(self, column: int) -> bool:
        """Tell whether a column with merged cells holds labels, when no case gives it a role.

        Numbers do if they are whole and head their rows, as years do: only merged columns come
        before them, and one that is not merged comes after.
        """
        cells, merged_rows = self._sheet.cells, self._sheet.merged_rows
        merged = {text_of(cells[row][column]) for row in merged_rows[column]}
        if not all(map(is_number, merged)):
            return True
        before = range(self._columns.start, column)
        after = range(column + 1, self._columns.stop)
        return (
            all(text.isdigit() for text in merged)
            and all(other in merged_rows for other in before)
            and any(other not in merged_rows for other in after)
        )


def _open_workbook(file: File) -> Table:
    name, sheet = _choose_sheet(file)
    top = _spell_top(sheet.cells, file.options.skip or 0)
    header = require_sheet_header(top, f"{file.origin}, sheet {format_cell(name)}", file.options)
    return SheetTable(file, name, sheet, header)


def _choose_sheet(file: File) -> tuple[str, Sheet]:
    """Return the sheet that the options name, or else the only one with a table of numbers."""
    sheets = read_sheets(file)
    filled = [name for name, sheet in sheets.items() if sheet.cells]
    if not filled:
        raise InputError(f"{file.origin} is empty: there are no cells in {listing(sheets)}.")
    if len(filled) > 1:
        filled = [name for name in filled if _holds_table(sheets[name].cells)] or filled
    name = file.choose_part("sheet", list(sheets), filled)
    return name, sheets[name]


def _spell_row(row: Sequence[Any]) -> list[str]:
    return list(map(text_of, row))


def _spell_top(cells: SheetCells, skip: int = 0) -> list[list[str]]:
    return _blank_strays(list(map(_spell_row, cells[skip : skip + SAMPLE_ROWS])))


def _blank_strays(rows: list[list[str]]) -> list[list[str]]:
    """Empty each cell that is alone in its row and its column, and apart from all on its left."""
    counts = [len(column) - column.count("") for column in zip(*rows, strict=True)]
    for row in rows:
        filled = [column for column, cell in enumerate(row) if cell]
        if len(filled) != 1:
            continue
        (column,) = filled
        if counts[column] == 1 and any(counts[:column]) and not counts[column - 1]:
            row[column] = ""
    return rows


def _holds_table(cells: SheetCells) -> bool:
    header = find_sheet_header(_spell_top(cells))
    if header is None or not has_several_names(header):
        return False
    top = cells[header.first_row : SAMPLE_ROWS]
    return any(is_number(text_of(cell)) for row in top for cell in row)


def _find_columns(cells: SheetCells, header: TableHeader) -> range:
    """Return the table's columns. It need not start in A, and notes may stand apart from it."""
    body = cells[header.first_row :]

    def is_used(column: int) -> bool:
        return bool(header.names[column]) or any(row[column] != "" for row in body)

    columns = range(len(header.names))
    named = [column for column in columns if header.names[column]] or [len(columns) - 1]
    left = next(filter(is_used, columns), 0)
    right = next(filterfalse(is_used, columns[named[-1] + 1 :]), len(columns))
    return range(left, right)


def _find_rows(
    cells: SheetCells, header: TableHeader, columns: range, row_labels: frozenset[str]
) -> list[int]:
    """Return the positions in the sheet of the table's rows."""
    span = slice(columns.start, columns.stop)
    body = cells[header.first_row :]
    names = cells[header.position][span] if header.position >= 0 else None
    sample = [_spell_row(row[span]) for row in body[:10]]
    shape = describe_rows(sample, len(columns))._replace(row_labels=row_labels)
    rows = (row[span] for row in body)
    kinds = [RowKind.COMMENT if row == names else _classify_sheet_row(row, shape) for row in rows]
    return [header.first_row + position for position in find_data_rows(kinds)]


def _classify_sheet_row(row: Sequence[Any], shape: RowShape) -> RowKind:
    first = row[0]
    # Spelling each cell is slow, and only a row that starts with text can be anything but data.
    if not isinstance(first, str) or (first[:1].isalnum() and row[-1] != ""):
        return RowKind.DATA
    return classify_row(_spell_row(row), shape)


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
    return file.head.startswith((ZIP_SIGNATURE, _OLE_SIGNATURE))


FORMAT = FileFormat("workbook", _is_workbook, _open_workbook)
