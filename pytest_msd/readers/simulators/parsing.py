"""A whole column in one call, if each cell is plainly spelt. Else the tolerant readers take it."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np

from pytest_msd.table import Array

MANY_CELLS = 50_000
"""From this many, pyarrow repays its import. It also takes ISO dates, and codes for no value."""
_OF_INTEGERS = b"0123456789 -\n"


def parse_column(text: str, size: int, widest: int, missing: Collection[str]) -> Array | None:
    """Return `size` cells, one a line, as numbers or dates, unless any needs a closer look."""
    dated = text[4:5] == text[7:8] == "-"
    if size >= MANY_CELLS:
        return _with_arrow(text, size, dated, missing)
    if not dated and text.strip() and ";" not in text:
        # Integers are read several times faster, and nine digits cannot overflow.
        whole = widest < 10 and not text.encode().translate(None, _OF_INTEGERS)
        with suppress(ValueError):
            row, kind = text.replace("\n", ";"), np.int64 if whole else np.float64
            return np.loadtxt([row], kind, comments=None, delimiter=";", ndmin=1)
    return None


def _with_arrow(text: str, size: int, dated: bool, missing: Collection[str]) -> Array | None:
    import pyarrow as pa
    from pyarrow import csv

    from pytest_msd.readers.arrow import values_of

    cells = (text + "\n").encode()
    try:
        table = csv.read_csv(
            pa.BufferReader(cells),
            csv.ReadOptions(use_threads=False, block_size=len(cells) + 1, column_names=["cell"]),
            csv.ParseOptions(quote_char=False, ignore_empty_lines=False),
            csv.ConvertOptions(
                column_types={"cell": pa.timestamp("us") if dated else pa.float64()},
                null_values=["", *missing],
            ),
        )
    except pa.ArrowInvalid:
        return None
    return values_of(table.column(0).chunk(0)) if table.num_rows == size else None
