"""A workbook's sheets as rows of cells."""

import io
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

from pytest_msd.errors import InputError, listing
from pytest_msd.formats.sheets import binary, ods, xlsx
from pytest_msd.formats.sheets.survey import BookSurvey, Merge, SheetSurvey
from pytest_msd.tables.files import File

ZIP_SIGNATURE = b"PK\x03\x04"

SheetCells = list[list[Any]]
"""Rows of one length, with '' in an empty cell."""


class Sheet(NamedTuple):
    """The cells of a sheet, less any long stretches of empty rows and columns."""

    cells: SheetCells
    """A cell that is merged down over several rows is in each of them."""
    row_numbers: Sequence[int]
    """Where the user sees each row, counted from 0."""
    merged_rows: Mapping[int, set[int]]
    """By column, the rows whose cell only continues the one above."""
    counts_from_1904: bool


def read_sheets(file: File) -> dict[str, Sheet]:
    """Return the sheet that the options name, or else all."""
    from python_calamine import CalamineError, PasswordError

    try:
        return _read_sheets(file)
    except InputError:
        raise
    except PasswordError:
        raise InputError(
            f"{file.origin} is protected by a password. Save it again without one."
        ) from None
    except (
        CalamineError,
        BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        RuntimeError,
        SyntaxError,
        ValueError,
    ):
        raise InputError(
            f"{file.origin} cannot be read as a workbook. If it is truncated or damaged, copy it "
            "again, or save it as .xlsx or CSV."
        ) from None


def _read_sheets(file: File) -> dict[str, Sheet]:
    content = file.read_whole()
    if content.startswith(ZIP_SIGNATURE):
        archive = ZipFile(io.BytesIO(content))
        survey = _survey_archive(archive, file)
        if survey.rewritten:
            content = _replace_members(archive, survey.rewritten)
    else:
        survey = binary.survey_xls(content, file)
    book = _open_book(content)
    return {name: _read_sheet(book, name, survey) for name in _list_wanted(book, file)}


def _open_book(content: bytes) -> Any:
    from python_calamine import CalamineWorkbook

    return CalamineWorkbook.from_filelike(io.BytesIO(content))


def _list_wanted(book: Any, file: File) -> list[str]:
    from python_calamine import SheetTypeEnum

    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    return names if file.options.sheet is None else [file.choose_part("sheet", names, names)]


def _survey_archive(archive: ZipFile, file: File) -> BookSurvey:
    members = archive.namelist()
    if not {xlsx.WORKBOOK, ods.CONTENT, binary.XLSB_WORKBOOK} & set(members):
        raise InputError(
            f"{file.origin} is a zip archive of {listing(members, 4)}, and no workbook. Unpack it, "
            "and name the table's own file."
        )
    size = sum(member.file_size for member in archive.infolist())
    file.limit_expansion(size, f"{size:,} bytes of sheets", "If the table is real, save it as CSV.")
    file.reserve_memory(size)
    if ods.CONTENT in members:
        return ods.survey_ods(archive, file)
    if binary.XLSB_WORKBOOK in members:
        return binary.survey_xlsb(archive, file)
    return xlsx.survey_xlsx(archive, file)


def _replace_members(archive: ZipFile, members: Mapping[str, bytes]) -> bytes:
    content = io.BytesIO()
    with ZipFile(content, "w") as copy:
        for name in dict.fromkeys(archive.namelist()):
            copy.writestr(name, members[name] if name in members else archive.read(name))
    return content.getvalue()


def _read_sheet(book: Any, name: str, book_survey: BookSurvey) -> Sheet:
    survey = book_survey.sheets.get(name, SheetSurvey())
    stored = book.get_sheet_by_name(name, load_merged_cells=survey.merges is None)
    cells: SheetCells = []
    if stored.start is not None:
        cells = stored.to_python(skip_empty_area=False, preserve_errors=True)
    _show_formulas(cells, survey)
    merges = stored.merged_cell_ranges if survey.merges is None else survey.merges
    merged_rows = _fill_merges(cells, merges, survey)
    return Sheet(cells, survey.rows, merged_rows, book_survey.counts_from_1904)


def _show_formulas(cells: SheetCells, survey: SheetSurvey) -> None:
    """Put each formula that has no result in its cell, which may lie beyond all the values."""
    if not survey.formulas:
        return
    formulas = {
        (bisect_left(survey.rows, row), bisect_left(survey.columns, column)): formula
        for (row, column), formula in survey.formulas.items()
    }
    height = 1 + max(row for row, _ in formulas)
    width = max(1 + max(column for _, column in formulas), len(cells[0]) if cells else 0)
    cells.extend([] for _ in range(height - len(cells)))
    for each in cells:
        each.extend([""] * (width - len(each)))
    for (row, column), formula in formulas.items():
        cells[row][column] = formula


def _fill_merges(
    cells: SheetCells, merges: Sequence[Merge], survey: SheetSurvey
) -> dict[int, set[int]]:
    """Repeat each cell that is merged down a column, and return where the repeats are."""
    merged_rows: dict[int, set[int]] = {}
    for (top, left), (bottom, right) in merges:
        first = bisect_left(survey.rows, top)
        column = bisect_left(survey.columns, left)
        if left != right or first >= len(cells) or column >= len(cells[first]):
            continue
        is_kept = (survey.rows[first], survey.columns[column]) == (top, left)
        if not is_kept or cells[first][column] == "":
            continue
        rows = range(first + 1, min(bisect_right(survey.rows, bottom), len(cells)))
        for row in rows:
            cells[row][column] = cells[first][column]
        merged_rows.setdefault(column, set()).update(rows)
    return merged_rows
