"""A table as the rest of the product sees it, whatever file or object it came from.

A column has no type until a case gives it a role. As a key, `NA` is a site and `1.10` is not `1.1`;
as a measurement, `NA` is missing and the two are one number. So callers ask for labels or numbers.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from pytest_msd.errors import InputError, suggestion
from pytest_msd.spelling import find_name

if TYPE_CHECKING:
    from pytest_msd.tables.times.timing import Timing

Array = NDArray[Any]
Floats = NDArray[np.float64]
Codes = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
T = TypeVar("T")
_MOST_REMEMBERED = 32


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
    """Some columns of consecutive rows, or of those among them that a selection keeps."""

    start: int
    """The first row's position in the table."""
    size: int
    labels: Mapping[str, Labels]
    numbers: Mapping[str, Array]
    """float64 with NaN for missing, or datetime64[us] with NaT for a column of dates."""
    kept: Codes | None = None
    """Each row's position after `start`, if some have been left out."""

    def find_table_rows(self, rows: Codes) -> Codes:
        """Return the positions in the table of some rows of the batch."""
        return self.start + (rows if self.kept is None else self.kept[rows])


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
    partial_names: frozenset[str] = frozenset()
    """The names that only some of its files have."""
    paths: Sequence[Path] = ()
    """The files that it is read from, if any."""
    linked_files: Mapping[Path, str] = {}
    """The files that its own refer to for more of its data, each with the refusal to go without."""
    is_grid = False
    """Whether its rows are the cells of one grid."""
    states_periods = False
    """Whether its format may say what a time stands for."""
    columns_with_hour_24: frozenset[str] = frozenset()
    """Those in which a time has been read as 24:00, which shows that they stamp the ends."""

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

    def read_limits(self, name: str) -> Array:
        """Return a column as numbers, where a cell such as '<0.5' gives its limit."""
        return self.read(numbers=[name]).numbers[name]

    def read_ahead(self, names: Sequence[str]) -> None:  # noqa: B027
        """Get ready to give these columns in any role, if each pass over the rows is costly."""

    def list_date_parts(self) -> list[str]:
        """Return the columns from which the derived ones are made."""
        return []

    @abstractmethod
    def place(self, row: int) -> str:
        """Name a row, counted from 0, for a message: 'plots.csv:212' or 'the output, row 3'."""

    def find_timing(self, time: str, columns: Sequence[str]) -> "Timing | None":
        """Return what the times of a column stand for in these others, if the format says."""
        return None

    def find_calendar(self, time: str) -> str:
        """Return the calendar of a column of times, as CF names it."""
        return "standard"

    def list_axis(self, name: str) -> Array | None:
        """Return a grid's coordinate of times without reading its cells, or else None."""
        return None

    def describe_column(self, name: str) -> str:
        """Return what the file says that a column is, or '' if it says nothing."""
        return ""

    def require_linked_files(self) -> None:
        """Refuse a table that refers to a file which is not among its own."""
        if not self.linked_files:
            return
        own = {path.resolve() for path in self.paths}
        for path, refusal in self.linked_files.items():
            if path not in own:
                raise InputError(refusal)

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return what `compute` does, once for all the cases that share this table.

        Args:
            key: Stands for all that the result depends on, besides the table.
            compute: Works it out, unless it is among the last few results that were asked for.
        """
        known = self._remembered
        # Each step holds even if another thread is checking a case of this table.
        result: T | None = known.pop(key, None)
        if result is None:
            result = compute()
        known[key] = result
        for oldest in list(known)[:-_MOST_REMEMBERED]:
            known.pop(oldest, None)
        return result

    @cached_property
    def _remembered(self) -> dict[Hashable, Any]:
        return {}

    def find(self, name: str) -> str | None:
        """Return the column of that name, or else the only one that differs just in spelling."""
        return find_name(name, self.names)

    def require(self, name: str) -> str:
        """Return what `find` does, or say what the table has instead."""
        found = self.find(name)
        if found is None:
            raise InputError(
                f"{self.origin} has no column {name!r}. {suggestion(name, self.names)}"
            )
        return found
