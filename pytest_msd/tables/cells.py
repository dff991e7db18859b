"""A column as a source holds it, before a role gives it a type."""

import unicodedata
from collections.abc import Sequence
from datetime import UTC, date, datetime
from typing import Any, SupportsInt

import numpy as np

from pytest_msd.tables.labels import number_values
from pytest_msd.tables.table import Array, Labels, Mask

Raw = Sequence[str] | Array | Labels
"""Text cells, an array of numbers or datetime64, or either of them behind codes."""

_INTEGERS = (int, np.integer)
_NUMBERS = (int, float, np.integer, np.floating)
_NO_VALUE = ("<NA>", "NaT", "--")
"""How pandas' and numpy's own missing values print."""


class BadCell(Exception):
    """A cell that cannot be used. The table that catches this names the place and the column."""

    def __init__(self, row: SupportsInt, problem: str) -> None:
        super().__init__(row, problem)
        self.row, self.problem = int(row), problem

    def behind(self, codes: Array) -> "BadCell":
        """Turn a fault in one of the distinct values into a fault in the first row that has it."""
        return BadCell(np.argmax(codes == self.row), self.problem)


class Exact(str):
    """The text of a cell that was stored as a number, so that its point is never in doubt."""

    __slots__ = ()


def quote_cell(cell: str) -> str:
    """Quote a cell for a message."""
    cell = cell.strip()
    return repr(cell if len(cell) <= 40 else f"{cell[:37]}...")


def raw_of_array(values: Array) -> Raw:
    """Take a one-dimensional array of any type. Masked values are missing."""
    if type(values) is not np.ndarray:
        mask = np.ma.getmaskarray(values)
        values = np.asarray(values)
        if mask.any():
            return spread(raw_of_array(values[~mask]), ~mask)
    kind = values.dtype.kind
    if kind in "fiub":
        return values
    if kind == "M":
        return values.astype("M8[us]", copy=False)
    if kind == "m":
        days: Array = values / np.timedelta64(1, "D")
        return days
    items: list[Any] = values.tolist()
    return items if kind == "U" else raw_of_objects(items)


def raw_of_objects(items: Sequence[Any]) -> Raw:
    """Take Python values, such as a workbook's cells. None is missing."""
    kinds = set(map(type, items))
    if kinds == {str}:
        return items
    if kinds == {float}:
        return np.fromiter(items, np.float64, len(items))
    if all(issubclass(kind, _NUMBERS) for kind in kinds):
        values = np.array(items)
        if values.dtype.kind != "O":
            return values
    elif kinds == {date}:
        days = np.fromiter(map(date.toordinal, items), np.int64, len(items))
        return (days - date(1970, 1, 1).toordinal()).astype("M8[D]").astype("M8[us]")
    elif kinds == {np.datetime64}:
        return np.array(items, "M8[us]")
    elif type(None) in kinds:
        present = np.array([item is not None for item in items])
        return spread(raw_of_objects([item for item in items if item is not None]), present)
    return list(map(text_of, items))


def spread(raw: Raw, present: Array) -> Labels:
    """Put a column's values in the rows that are present, and leave the others empty."""
    codes = np.full(len(present), -1, np.intp)
    if isinstance(raw, Labels):
        codes[present] = raw.codes
        return raw._replace(codes=codes)
    codes[present] = np.arange(len(raw))
    return Labels(codes, raw if isinstance(raw, np.ndarray) else objects(raw))


def objects(texts: Sequence[str]) -> Array:
    """Return text as an array whose size does not depend on its longest item."""
    return np.fromiter(texts, object, len(texts))


def cells_at(rows: Sequence[Sequence[str]], position: int) -> list[str]:
    """Return one column of some rows. It is empty in a row that ends before it."""
    try:
        return [row[position] for row in rows]
    except IndexError:
        return [row[position] if position < len(row) else "" for row in rows]


def trimmed(cells: Sequence[str]) -> list[str]:
    """Drop the spaces around labels, and give each accented letter one form."""
    if "".join(cells).isascii():
        return list(map(str.strip, cells))
    return [unicodedata.normalize("NFC", cell.strip()) for cell in cells]


def text_of(item: object) -> str:
    """Spell a value so that the parsers of text read it back."""
    if isinstance(item, str):
        return str.__str__(item)
    if isinstance(item, bytes):
        return item.decode("utf-8", "replace")
    if isinstance(item, _INTEGERS):
        return str(item)
    if isinstance(item, _NUMBERS):
        return "" if item != item else Exact(str(item).removesuffix(".0"))
    if item is None or (text := str(item)) in _NO_VALUE:
        return ""
    if isinstance(item, datetime) and item.tzinfo:
        return item.astimezone(UTC).isoformat()
    return text


def texts_of(values: Array) -> list[str]:
    """Spell each value of an array."""
    if values.dtype.kind == "M":
        spelt = np.datetime_as_string(values, "auto").tolist()
        return ["" if text == "NaT" else text for text in spelt]
    return list(map(text_of, values.tolist()))


def among(values: Array, few: Array) -> Mask:
    """Return what np.isin does, without the sorting and the imports that it can set off."""
    found = np.zeros(len(values), bool)
    for value in set(few.tolist()):
        found |= values == np.float64(value)
    return found


def recoded(codes: Array, new: Array) -> Array:
    """Look each code up in `new`, where -1 stays -1."""
    return np.append(new, -1).astype(np.int32).take(codes)


def join_labels(parts: Sequence[Labels]) -> Labels:
    """Join the labels of consecutive rows."""
    if len(parts) == 1:
        return parts[0]
    values = [part.values for part in parts if len(part.values)] or [parts[0].values]
    kinds = {array.dtype.kind for array in values}
    if len(kinds) > 1 and not kinds <= set("if"):
        values = [objects(texts_of(array)) for array in values]
    new, joined = number_values(np.concatenate(values))
    codes = np.empty(sum(len(part.codes) for part in parts), np.int32)
    row = first = 0
    for part in parts:
        last = first + len(part.values)
        codes[row : row + len(part.codes)] = recoded(part.codes, new[first:last])
        row, first = row + len(part.codes), last
    return Labels(codes, joined, any(part.zoned for part in parts))


def join_values(parts: Sequence[Array]) -> Array | None:
    """Join the values of consecutive rows, or return None if they are of different types."""
    if len(parts) == 1:
        return parts[0]
    empty = [part.dtype.kind == "f" and bool(np.isnan(part).all()) for part in parts]
    kinds = {part.dtype.kind for part, blank in zip(parts, empty, strict=True) if not blank}
    if kinds == {"M"}:
        parts = [part.astype("M8[us]", copy=False) for part in parts]
    elif not kinds <= set("if") and (kinds != {"O"} or any(empty)):
        return None
    return np.concatenate(parts)
