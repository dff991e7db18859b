"""The shortcuts of a simulator's column: all of its cells in one call, if each is plainly spelt."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pytest_msd.tables.conventions import Shortcuts
from pytest_msd.tables.table import Array

MANY_CELLS = 50_000
"""From this many, pyarrow repays its import."""
_EXACT_DIGITS = 15
_POWERS_OF_TEN = np.array([10**power for power in range(_EXACT_DIGITS + 1)], np.float64)


def parse_floats(text: str, size: int, shortcuts: Shortcuts) -> Array | None:
    """Return cells as floats, unless the column wants them as text or any needs a closer look.

    Args:
        text: The cells, one a line.
        size: How many there are.
        shortcuts: What the column allows.
    """
    if not shortcuts.floats or shortcuts.mark != ".":
        return None
    if size >= MANY_CELLS:
        from pytest_msd.tables.arrow import take_values

        floats = _split_with_arrow(text, size, as_floats=True, blanks=shortcuts.blanks)
        return None if floats is None else take_values(floats)
    if not text.strip(" .\n") or ";" in text:
        return None
    try:
        values = _parse_short_decimals(text)
        return _load_numbers(text, np.float64) if values is None else values
    except ValueError:
        return None


def parse_many_dates(text: str, size: int, shortcuts: Shortcuts) -> Array | None:
    """Return what `parse_floats` does for a long column of ISO dates."""
    if not shortcuts.exact or size < MANY_CELLS:
        return None
    from pytest_msd.tables.arrow import cast_to_dates

    cells = _split_with_arrow(text, size, as_floats=False)
    return None if cells is None else cast_to_dates(cells)


def _parse_short_decimals(text: str) -> Array | None:
    """Read cells such as -1.25 as -125 / 100, or return None if any is spelt another way.

    numpy reads integers three times as fast as floats. Up to fifteen digits and a power of ten are
    both exact, so their quotient is the same float that `float` gives.
    """
    content = f"{text}\n".encode()
    if content.translate(None, delete=b"0123456789 -.\n"):
        return None
    if "." not in text:
        return _load_numbers(text, np.int64).astype(np.float64)
    letters = np.frombuffer(content, np.uint8)
    cell_ends = np.flatnonzero(letters == ord("\n"))
    points = np.flatnonzero(letters == ord("."))
    cells_with_point = cell_ends.searchsorted(points)
    is_sound = (
        (letters[points + 1] >= ord("0")).all()  # A digit follows each point,
        and (letters[cell_ends - 1] >= ord("0")).all()  # and ends each cell.
        and (np.diff(cells_with_point) > 0).all()  # No cell has two points.
    )
    if not is_sound:
        return None
    digits = _load_numbers(text.replace(".", ""), np.int64)
    decimals = np.zeros(len(digits), np.intp)
    decimals[cells_with_point] = cell_ends[cells_with_point] - points - 1
    if decimals.max() > _EXACT_DIGITS or np.abs(digits).max() >= 10**_EXACT_DIGITS:
        return None
    values: Array = digits / _POWERS_OF_TEN[decimals]
    return values


def _load_numbers(text: str, number_type: type[np.int64 | np.float64]) -> Array:
    # numpy reads one long row faster than many short ones.
    row = text.replace("\n", ";")
    return np.loadtxt([row], number_type, comments=None, delimiter=";", ndmin=1)


def _split_with_arrow(text: str, size: int, as_floats: bool, blanks: Sequence[str] = ()) -> Any:
    """Return the cells as an Arrow array of floats or of text, or None if that fails."""
    import pyarrow as pa
    from pyarrow import csv

    from pytest_msd.tables.arrow import join_chunks

    content = (text + "\n").encode()
    cell_type = pa.float64() if as_floats else pa.string()
    try:
        table = csv.read_csv(
            pa.BufferReader(content),
            csv.ReadOptions(use_threads=False, block_size=len(content) + 1, column_names=["cell"]),
            csv.ParseOptions(quote_char=False, ignore_empty_lines=False),
            csv.ConvertOptions(column_types={"cell": cell_type}, null_values=list(blanks)),
        )
    except pa.ArrowInvalid:
        return None
    return join_chunks(table.column(0)) if table.num_rows == size else None
