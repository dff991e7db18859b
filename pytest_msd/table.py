"""A table as the rest of the product sees it, whatever file or object it came from.

A column has no type until a case gives it a role. As a key, `NA` is a site and `1.10` is not `1.1`;
as a measurement, `NA` is missing and the two are one number. So callers ask for labels or numbers.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_msd.errors import InputError, suggestion
from pytest_msd.spelling import named

Array = NDArray[Any]
Floats = NDArray[np.float64]
Codes = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


class Labels(NamedTuple):
    """A column that tells rows apart: each row's position in a list of distinct values."""

    codes: Codes
    """-1 where the cell is empty."""
    values: Array
    """Distinct, in any order. datetime64[us] for dates; int64 or float64 for a column that is
    stored as numbers, and int64 for text that is all plainly spelt integers; else str objects."""
    zoned: bool = False
    """Whether the times had a zone. They are then in UTC."""


class Batch(NamedTuple):
    """Some columns of consecutive rows."""

    start: int
    size: int
    labels: Mapping[str, Labels]
    numbers: Mapping[str, Array]
    """float64 with NaN for missing, or datetime64[us] with NaT for a column of dates."""


class Table(ABC):
    """Named columns that are parsed on request. What it returns may be shared: never change it."""

    origin: str
    """What messages call it: a path as the user knows it, or a phrase such as 'the output'."""
    format: str
    names: tuple[str, ...]
    units: Mapping[str, str]
    """The units that the file states, by column."""
    derived: frozenset[str] = frozenset()
    """The names that are not the file's own, such as a date made from its parts."""

    @abstractmethod
    def read(self, labels: Sequence[str] = (), numbers: Sequence[str] = ()) -> Batch:
        """Return all rows of these columns, which are named exactly as in `names`."""

    def batches(self, labels: Sequence[str] = (), numbers: Sequence[str] = ()) -> Iterator[Batch]:
        """Yield what `read` returns, in pieces if the table is large. Each has its own labels."""
        yield self.read(labels, numbers)

    @abstractmethod
    def column(self, name: str) -> Array:
        """Return a column as the type that it appears to be: numbers, datetime64 or text."""

    def columns(self, names: Sequence[str]) -> dict[str, Array]:
        """Return what `column` does for each name, in one pass over the file."""
        return {name: self.column(name) for name in names}

    def text(self, name: str) -> Array:
        """Return a column as str objects, which works whatever its cells hold."""
        return self.column(name).astype(str).astype(object)

    @abstractmethod
    def place(self, row: int) -> str:
        """Name a row, counted from 0, for a message: 'plots.csv:212' or 'the output, row 3'."""

    def find(self, name: str) -> str | None:
        """Return the column of that name, or else the only one that differs just in spelling."""
        return named(name, self.names)

    def require(self, name: str) -> str:
        """Return what `find` does, or say what the table has instead."""
        if (found := self.find(name)) is None:
            raise InputError(
                f"{self.origin} has no column {name!r}. {suggestion(name, self.names)}"
            )
        return found


def distinct(values: Array) -> tuple[Codes, Array]:
    """Return each element's position among the distinct values, and those values.

    Numbers and dates come back sorted, and text in order of appearance.
    """
    if values.dtype.kind in "OUT":
        return distinct_items(values.tolist())
    if values.dtype.kind == "M" and values.size > 256:
        # In their own step, such as a day, times are small integers, which can be counted.
        ticks = values.view(np.int64)
        step = max(int(np.gcd.reduce(ticks[:: len(ticks) // 1000 + 1])), 1)
        steps = ticks // step
        if np.array_equal(steps * step, ticks) and ticks.min() > np.iinfo(np.int64).min:
            codes, unique = distinct(steps)
            return codes, (unique * step).view(values.dtype)
    if values.dtype.kind == "i" and values.size:
        low, high = int(values.min()), int(values.max())
        # Counting is several times faster than sorting, where the range is not much too wide.
        if high - low < 4 * values.size + 1024:
            offsets = np.subtract(values, low, dtype=np.intp)
            seen = np.zeros(high - low + 1, bool)
            seen[offsets] = True
            (present,) = seen.nonzero()
            codes = offsets if len(present) == len(seen) else (seen.cumsum() - 1)[offsets]
            return codes, present + low
    if values.dtype.kind == "M" and values.size <= 256:
        # np.unique takes twice as long to set up. As an integer, NaT is equal to itself.
        ordered = np.sort(values)
        ticks, new = ordered.view(np.int64), np.ones(len(values), bool)
        np.not_equal(ticks[1:], ticks[:-1], out=new[1:])
        unique = ordered[new]
        return unique.searchsorted(values), unique
    unique, codes = np.unique(values, return_inverse=True)
    return codes, unique


def distinct_items(items: Sequence[object]) -> tuple[Codes, Array]:
    """Return what `distinct` does, for a list of text."""
    position: dict[object, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(position.__getitem__, items), np.intp, len(items))
    return codes, np.fromiter(position, object, len(position))
