"""Showing two rows that share a key, so that the user sees which column is missing from it."""

from pytest_msd.errors import InputError, listing
from pytest_msd.tables.table import Table


def contrast(table: Table, first: int, second: int) -> str:
    """Return a line for each row, with the columns in which they differ."""
    differences: dict[str, list[str]] = {}
    for name in table.names[:200]:
        try:
            cells = [str(cell) for cell in table.text(name)[[first, second]]]
        except InputError:
            # A fault in a column that the case does not use must not hide the real one.
            continue
        if cells[0] != cells[1]:
            differences[name] = cells
    lines = [
        f"  {table.place(row)}: "
        + listing((f"{name}={cells[side]}" for name, cells in differences.items()), 5)
        for side, row in enumerate((first, second))
    ]
    if not differences:
        return f"  {table.place(first)} and {table.place(second)} are the same in every column."
    return "\n".join(lines)
