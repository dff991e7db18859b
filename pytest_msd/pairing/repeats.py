"""Showing two rows that share a key, so that the user sees which column is missing from it."""

from pytest_msd.errors import InputError, listing
from pytest_msd.tables.table import Table

_MOST_COLUMNS_READ = 200
_MOST_COLUMNS_SHOWN = 5


def contrast_rows(table: Table, first: int, second: int) -> str:
    """Return a line for each of two rows, with its cells in the columns where they differ."""
    first_cells, second_cells = [], []
    for name in table.names[:_MOST_COLUMNS_READ]:
        try:
            one, other = (str(cell) for cell in table.text(name)[[first, second]])
        except InputError:
            # A fault in a column that the case does not use must not hide the real one.
            continue
        if one != other:
            first_cells.append(f"{name}={one}")
            second_cells.append(f"{name}={other}")
    if not first_cells:
        return f"  {table.place(first)} and {table.place(second)} are the same in every column."
    return (
        f"  {table.place(first)}: {listing(first_cells, _MOST_COLUMNS_SHOWN)}\n"
        f"  {table.place(second)}: {listing(second_cells, _MOST_COLUMNS_SHOWN)}"
    )
