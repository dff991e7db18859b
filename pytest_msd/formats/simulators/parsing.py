"""A whole column in one call, if each cell is plainly spelt. Else the tolerant readers take it."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np

from pytest_msd.tables.table import Array
from pytest_msd.tables.times import of_iso

MANY_CELLS = 50_000
"""From this many, pyarrow repays its import. It also takes ISO dates, and codes for no value."""
_TENS = np.array([10**power for power in range(16)], np.float64)


def parse_column(text: str, size: int, widest: int, missing: Collection[str]) -> Array | None:
    """Return `size` cells, one a line, as numbers or dates, unless any needs a closer look."""
    dated = text[4:5] == text[7:8] == "-"
    if size >= MANY_CELLS:
        return _with_arrow(text, size, dated, missing)
    if dated:
        return None if any("-" in code[1:] for code in missing) else of_iso(text.split("\n"))
    if text.strip().strip(". ") and ";" not in text:
        with suppress(ValueError):
            plain = widest < 16 and not text.encode().translate(None, b"0123456789 -.\n")
            return _decimals(text) if plain and " \n" not in f"{text}\n" else _row(text, np.float64)
    return None


def _decimals(text: str) -> Array:
    """Read cells such as -1.25 as integers, which is several times faster, and place the points.

    Fifteen digits and a power of ten are both exact, so their quotient is the nearest float.
    """
    digits = _row(text.replace(".", ""), np.int64)
    if "." not in text:
        return digits
    letters = np.frombuffer(f"{text}\n".encode(), np.uint8)
    (marks,) = ((letters == ord(".")) | (letters == ord("\n"))).nonzero()
    ends = letters[marks] == ord("\n")
    (points,) = (~ends).nonzero()
    if not ends[points + 1].all() or any(odd in f"{text}\n" for odd in (".-", ". ", " .\n")):
        raise ValueError(text)
    scale = np.ones(len(digits))
    scale[points - np.arange(len(points))] = _TENS[marks[points + 1] - marks[points] - 1]
    values: Array = digits / scale
    return values


def _row(text: str, kind: type[np.int64 | np.float64]) -> Array:
    return np.loadtxt([text.replace("\n", ";")], kind, comments=None, delimiter=";", ndmin=1)


def _with_arrow(text: str, size: int, dated: bool, missing: Collection[str]) -> Array | None:
    import pyarrow as pa
    from pyarrow import csv

    from pytest_msd.tables.arrow import values_of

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
