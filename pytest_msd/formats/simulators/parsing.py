"""The shortcuts of a simulator's column: all of its cells in one call, if each is plainly spelt."""

import numpy as np

from pytest_msd.tables.conventions import Shortcuts
from pytest_msd.tables.table import Array

MANY_CELLS = 50_000
"""From this many, pyarrow repays its import."""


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
        return _parse_with_arrow(text, size, shortcuts.blanks)
    if not text.strip() or ";" in text:
        return None
    try:
        # numpy reads one long row faster than many short ones.
        return np.loadtxt([text.replace("\n", ";")], comments=None, delimiter=";", ndmin=1)
    except ValueError:
        return None


def _parse_with_arrow(text: str, size: int, blanks: tuple[str, ...]) -> Array | None:
    import pyarrow as pa
    from pyarrow import csv

    from pytest_msd.tables.arrow import join_chunks, take_values

    content = (text + "\n").encode()
    try:
        table = csv.read_csv(
            pa.BufferReader(content),
            csv.ReadOptions(use_threads=False, block_size=len(content) + 1, column_names=["cell"]),
            csv.ParseOptions(quote_char=False, ignore_empty_lines=False),
            csv.ConvertOptions(column_types={"cell": pa.float64()}, null_values=list(blanks)),
        )
    except pa.ArrowInvalid:
        return None
    return take_values(join_chunks(table.column(0))) if table.num_rows == size else None
