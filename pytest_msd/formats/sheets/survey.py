"""What a look at a workbook's markup shows, before any room is made for its cells."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from pytest_msd.formats.find_header import SAMPLE_ROWS
from pytest_msd.tables.files import BYTES_PER_CELL, File

FEW_CELLS = 500_000
"""A sheet of this extent is cheap to read, however empty it is."""
EVERY_POSITION = range(1 << 32)
_FIRST_COLUMNS = 26

Place = tuple[int, int]
"""A row and a column, both counted from 0."""
Merge = tuple[Place, Place]
"""The first and the last cell of a merged range."""


class SheetSurvey(NamedTuple):
    """What calamine does not tell of one sheet. Places are those that the user sees."""

    rows: Sequence[int] = EVERY_POSITION
    """The rows that are left for calamine to read, in order."""
    columns: Sequence[int] = EVERY_POSITION
    formulas: Mapping[Place, str] = {}
    """Those that have no result."""
    merges: Sequence[Merge] | None = None
    """None if calamine knows them."""


class BookSurvey(NamedTuple):
    """What calamine does not tell of a workbook."""

    sheets: Mapping[str, SheetSurvey] = {}
    counts_from_1904: bool = False
    rewritten: Mapping[str, bytes] = {}
    """New markup for some members of the archive, without their stretches of empty cells."""


def close_gaps(
    rows: Collection[int], columns: Collection[int], file: File, sheet: str
) -> tuple[list[int], list[int]]:
    """Return the rows and the columns to keep of a sheet, given those that have any value.

    calamine makes room for every cell up to the furthest one, so one stray cell would cost
    gigabytes. Beyond where a header may be, one empty row or column stands for each gap.
    """
    kept_rows = _keep_positions(rows, SAMPLE_ROWS)
    kept_columns = _keep_positions(columns, _FIRST_COLUMNS)
    limit_extent(len(kept_rows), len(kept_columns), file, sheet)
    return kept_rows, kept_columns


def limit_extent(rows: int, columns: int, file: File, sheet: str) -> None:
    """Refuse a sheet of so many rows and columns if its file is too small to fill it."""
    content = f"a sheet {sheet!r} of {rows:,} rows and {columns:,} columns"
    advice = "Delete the cells beyond the table, or save the table as CSV."
    file.limit_expansion(BYTES_PER_CELL * rows * columns, content, advice)
    file.reserve_memory(BYTES_PER_CELL * rows * columns)


def _keep_positions(used: Collection[int], always: int) -> list[int]:
    first = range(min(always, max(used, default=0) + 1))
    return sorted({*first, *used, *(position - 1 for position in used if position)})
