"""A column as a source holds it, before a role gives it a type."""

import sys
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, date, datetime
from typing import Any, SupportsInt

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.tables.table import Array, Labels, Mask

Raw = Sequence[str] | Array | Labels
"""Text cells, an array of numbers or datetime64, or either of them behind codes."""
Survey = Callable[[], Iterable[Sequence[str]]]
"""Yields all of a column's text, batch by batch, to settle what one batch leaves in doubt."""

_INTEGERS = (int, np.integer)
_FLOATS = (float, np.floating)
_NO_VALUE = ("<NA>", "NaT", "--")
"""How pandas' and numpy's own missing values print."""
_LONGEST_QUOTE = 40
_EPOCH_ORDINAL = date(1970, 1, 1).toordinal()


class BadCell(Exception):
    """A cell that cannot be used. The table that catches this names the place and the column."""

    def __init__(self, row: SupportsInt, problem: str, advised_key: str | None = None) -> None:
        super().__init__(row, problem)
        self.row = int(row)
        self.problem = problem
        self.advised_key = advised_key

    def explain(self, place: str, column: str, origin: str) -> InputError:
        """Return the error for the user, given where the cell is and what its table is called."""
        message = f"{place}: column {column!r}: {self.problem}"
        return InputError(message, advised_key=self.advised_key, origin=origin)

    def in_first_row_of(self, codes: Array) -> "BadCell":
        """Turn a fault in one of the distinct values into a fault in the first row that has it."""
        return BadCell(np.argmax(codes == self.row), self.problem, self.advised_key)


class StoredNumber(str):
    """The text of a cell that was stored as a number, so that its point is never in doubt."""

    __slots__ = ()


def quote_cell(cell: str) -> str:
    """Quote a cell for a message, and cut it if it is long."""
    cell = cell.strip()
    if len(cell) > _LONGEST_QUOTE:
        cell = cell[: _LONGEST_QUOTE - 3] + "..."
    return repr(cell)


def take_array(values: Array) -> Raw:
    """Take a one-dimensional array of any type. Masked values are missing."""
    if type(values) is not np.ndarray:
        is_masked = np.ma.getmaskarray(values)
        values = np.asarray(values)
        if is_masked.any():
            return spread_over_rows(take_array(values[~is_masked]), ~is_masked)
    kind = values.dtype.kind
    if kind in "fiub":
        return values
    if kind == "M":
        return values.astype("M8[us]", copy=False)
    if kind == "m":
        days: Array = values / np.timedelta64(1, "D")
        return days
    items: list[Any] = values.tolist()
    return items if kind == "U" else take_objects(items)


def take_objects(items: Sequence[Any]) -> Raw:
    """Take Python values, such as a workbook's cells. None is missing."""
    types = set(map(type, items))
    if types == {str}:
        return items
    if types == {float}:
        return np.fromiter(items, np.float64, len(items))
    if types == {date}:
        ordinals = np.fromiter(map(date.toordinal, items), np.int64, len(items))
        return (ordinals - _EPOCH_ORDINAL).astype("M8[D]").astype("M8[us]")
    if types == {np.datetime64}:
        return np.array(items, "M8[us]")
    if type(None) in types:
        is_present = np.array([item is not None for item in items])
        present = take_objects([item for item in items if item is not None])
        return spread_over_rows(present, is_present)
    if all(issubclass(kind, _INTEGERS + _FLOATS) for kind in types):
        values = np.array(items)
        if values.dtype.kind != "O":  # An integer that is too large for numpy stays an object.
            return values
    return list(map(text_of, items))


def spread_over_rows(raw: Raw, is_present: Mask) -> Labels:
    """Put a column's values in the rows that are present, and leave the others empty."""
    codes = np.full(len(is_present), -1, np.intp)
    if isinstance(raw, Labels):
        codes[is_present] = raw.codes
        return raw._replace(codes=codes)
    codes[is_present] = np.arange(len(raw))
    return Labels(codes, raw if isinstance(raw, np.ndarray) else objects(raw))


def objects(texts: Sequence[str]) -> Array:
    """Return text as an array whose size does not depend on its longest item."""
    return np.fromiter(texts, object, len(texts))


def take_column(rows: Sequence[Sequence[str]], position: int) -> list[str]:
    """Return one column of some rows. It is empty in a row that ends before it."""
    try:
        return [row[position] for row in rows]
    except IndexError:
        return [row[position] if position < len(row) else "" for row in rows]


def trim_cells(cells: Sequence[str]) -> list[str]:
    """Drop the spaces around labels, and give each accented letter one form."""
    if "".join(cells).isascii():
        return list(map(str.strip, cells))
    return [unicodedata.normalize("NFC", cell.strip()) for cell in cells]


def is_missing(item: Any) -> bool:
    """Tell None, NaN, NaT and pandas' NA from any other single value."""
    pandas = sys.modules.get("pandas")
    if item is None or (pandas is not None and item is pandas.NA):
        return True
    # NaN and NaT, of whatever type, are the values that differ from themselves.
    return bool(item != item)


def text_of(item: object) -> str:
    """Spell a value so that the parsers of text read it back."""
    if isinstance(item, str):
        # A subclass, such as an enum, may print as something other than its value.
        return str.__str__(item)
    if isinstance(item, bytes):
        return item.decode("utf-8", "replace")
    if isinstance(item, _INTEGERS):
        return str(item)
    if item is None:
        return ""
    text = str(item)
    if isinstance(item, _FLOATS):
        return "" if text == "nan" else StoredNumber(text.removesuffix(".0"))
    if text in _NO_VALUE:
        return ""
    if isinstance(item, datetime) and item.tzinfo:
        return item.astimezone(UTC).isoformat()
    return text


def texts_of(values: Array) -> list[str]:
    """Spell each value of an array."""
    if values.dtype.kind == "M":
        texts = np.datetime_as_string(values, "auto").tolist()
        return ["" if text == "NaT" else text for text in texts]
    return list(map(text_of, values.tolist()))
