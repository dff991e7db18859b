"""Where the header of a sheet is."""

from collections.abc import Sequence

from pytest_msd.formats.find_header import TableHeader, find_header, lies_in_preamble
from pytest_msd.formats.patterns import TextRow, count_table_lines
from pytest_msd.formats.stated_header import (
    describe_long_skip,
    describe_miscount,
    describe_no_header,
    state_header,
)
from pytest_msd.tables.options import ReadOptions


def require_sheet_header(top: Sequence[TextRow], origin: str, options: ReadOptions) -> TableHeader:
    """Return the header that the user has given or the sheet has. Positions count from its top.

    Args:
        top: The first rows below those that `skip` leaves out.
        origin: What messages call the sheet.
        options: What the user has said about reading it.

    Raises:
        InputError: If there is none, or `columns` does not fit the rows.
    """
    skip = options.skip or 0
    lines = _join_cells(top)
    if skip and not any(map(str.strip, lines)):
        raise describe_long_skip(origin, skip, "row")
    if options.columns:
        header = state_header(origin, top, lines, options)
        filled = _find_filled_columns(top[: count_table_lines(lines)])
        left = min(filled, default=0)
        width = max(filled, default=0) + 1 - left
        room = max(map(len, top), default=0) - left
        if not width <= len(header.names) <= room:
            raise describe_miscount(origin, len(header.names), width)
        return header._replace(names=[""] * left + header.names, first_row=skip)
    found = find_sheet_header(top)
    if found is None:
        raise describe_no_header(origin, lines, skip, "row")
    return found._replace(position=found.position + skip, first_row=found.first_row + skip)


def find_sheet_header(top: Sequence[TextRow]) -> TableHeader | None:
    """Return the header among the first rows of a sheet, or None if they show none."""
    # A table need not start in column A.
    left = min(_find_filled_columns(top), default=0)
    header = _search_for_header([row[left:] for row in top] if left else top)
    return header._replace(names=[""] * left + header.names) if header else None


def _search_for_header(top: Sequence[TextRow]) -> TableHeader | None:
    lines = _join_cells(top)
    # Notes below a short table would pass for its rows, so the search starts without them.
    table = top[: count_table_lines(lines)]
    for rows in (table, top):
        for is_short in (False, True):
            header = find_header(rows, is_short)
            if header is None or not header.is_sure or not has_several_names(header):
                continue
            if lies_in_preamble(lines[: len(table)], header.position, header.first_row):
                return None
            if rows is top or header.first_row < len(rows):
                return header
    return find_header(top)


def has_several_names(header: TableHeader) -> bool:
    """Tell whether a header names more than one column, as a title does not."""
    return len([name for name in header.names if name]) > 1


def _find_filled_columns(rows: Sequence[TextRow]) -> set[int]:
    return {column for row in rows for column, cell in enumerate(row) if cell.strip()}


def _join_cells(rows: Sequence[TextRow]) -> list[str]:
    return ["\t".join(row) for row in rows]
