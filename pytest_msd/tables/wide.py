"""A table with a column for each site, read as one with a row for each of those cells."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from pytest_msd.errors import InputError, listing
from pytest_msd.spelling import find_name
from pytest_msd.tables.cells import BadCell, objects
from pytest_msd.tables.column import Column
from pytest_msd.tables.conventions import Conventions
from pytest_msd.tables.globs import JoinedTable
from pytest_msd.tables.options import WideLayout
from pytest_msd.tables.table import Array, Batch, Labels, Table
from pytest_msd.units import is_same_unit

_CALENDAR_NAMES = ("year", "month", "week", "day", "doy", "hour", "minute")


class WideTable(Table):
    """Each row of another table, repeated for each of its columns that is not kept.

    Attributes:
        stacked: The columns whose names become the key, and whose cells become the value.
    """

    def __init__(self, table: Table, layout: WideLayout) -> None:
        if table.format == "netcdf":
            raise InputError(f"{table.origin} is a grid, which is never wide. Remove 'wide'.")
        self._table = table
        self._key = layout.key
        self._value = layout.value
        self.origin = table.origin
        self.format = table.format
        self.derived = table.derived
        self.paths = table.paths

        kept = find_kept_columns(table, layout.keep)
        self.stacked = [name for name in table.names if name not in kept]
        self.names = (*kept, layout.key, layout.value)
        self._require_sound_names(kept)
        self.units = {name: unit for name, unit in table.units.items() if name in kept}
        unit = self._find_common_unit()
        if unit:
            self.units = {**self.units, layout.value: unit}
        self._headings = [remove_unit(table, name) for name in self.stacked]

    def read(self, labels: Sequence[str] = (), numbers: Sequence[str] = ()) -> Batch:
        def stack() -> Batch:
            batch = self._table.read(*self._list_needed(labels, numbers))
            self.columns_with_hour_24 = self._table.columns_with_hour_24
            return self._stack_batch(batch, labels, numbers)

        return self.remember(("stacked", tuple(labels), tuple(numbers)), stack)

    def batches(self, labels: Sequence[str] = (), numbers: Sequence[str] = ()) -> Iterator[Batch]:
        for batch in self._table.batches(*self._list_needed(labels, numbers)):
            self.columns_with_hour_24 = self._table.columns_with_hour_24
            yield self._stack_batch(batch, labels, numbers)

    def column(self, name: str) -> Array:
        if name == self._value:
            return self.read(numbers=[name]).numbers[name]
        if name == self._key:
            headings = Column(name, Conventions()).as_apparent(self._headings)
            return np.tile(headings, self._table.read().size)
        return self._table.column(name).repeat(len(self.stacked))

    def text(self, name: str) -> Array:
        if name == self._value:
            return self._interleave([self._table.text(column) for column in self.stacked])
        if name == self._key:
            return np.tile(objects(self._headings), self._table.read().size)
        cells: Array = self._table.text(name).repeat(len(self.stacked))
        return cells

    def read_limits(self, name: str) -> Array:
        if name == self._value:
            return self._interleave([self._table.read_limits(column) for column in self.stacked])
        return super().read_limits(name)

    def place(self, row: int) -> str:
        table_row, position = divmod(row, len(self.stacked))
        return f"{self._table.place(table_row)} ({self.stacked[position]})"

    def require(self, name: str) -> str:
        if self.find(name) is None and find_name(name, self.stacked):
            raise InputError(
                f"{self.origin}: 'wide' takes the column {name!r} for one {self._key}. "
                "List it under the 'keep' of 'wide'."
            )
        return super().require(name)

    def _require_sound_names(self, kept: Sequence[str]) -> None:
        if not self.stacked:
            raise InputError(
                f"{self.origin} has no columns but {listing(kept)}, so 'wide' finds no values. "
                "Remove 'wide', or take some columns out of its 'keep'."
            )
        for name, others in ((self._key, [self._value]), (self._value, [])):
            if find_name(name, [*self._table.names, *others]):
                raise InputError(
                    f"{self.origin} would have two columns called {name!r}. Give the 'key' and "
                    "the 'value' of 'wide' new names, or remove 'wide' if the table is not."
                )

    def _find_common_unit(self) -> str | None:
        units = self._table.units
        stated = [name for name in self.stacked if units.get(name)]
        for name in stated[1:]:
            if not is_same_unit(units[name], units[stated[0]]):
                raise InputError(
                    f"{self.origin}: {stated[0]!r} and {name!r} have different units, but both "
                    f"are {self._value!r}. Give them one, or list one under the 'keep' of 'wide'."
                )
        return units[stated[0]] if stated else None

    def _list_needed(
        self, labels: Sequence[str], numbers: Sequence[str]
    ) -> tuple[list[str], list[str]]:
        """Return the other table's columns that these are made from, as labels and as numbers."""
        if self._value in labels:
            raise InputError(
                f"{self.origin}: {self._value!r} holds the values of 'wide', and cannot tell rows "
                f"apart. Use {self._key!r}."
            )
        needed = [name for name in numbers if name not in (self._key, self._value)]
        if self._value in numbers:
            needed += self.stacked
        return [name for name in labels if name != self._key], needed

    def _stack_batch(self, batch: Batch, labels: Sequence[str], numbers: Sequence[str]) -> Batch:
        width = len(self.stacked)
        return Batch(
            start=batch.start * width,
            size=batch.size * width,
            labels={name: self._stack_labels(batch, name) for name in labels},
            numbers={name: self._stack_numbers(batch, name) for name in numbers},
        )

    def _stack_labels(self, batch: Batch, name: str) -> Labels:
        if name != self._key:
            kept = batch.labels[name]
            return kept._replace(codes=kept.codes.repeat(len(self.stacked)))
        try:
            headings = Column(name, Conventions()).as_labels(self._headings)
        except BadCell as bad:
            raise bad.explain(f"{self.origin}, header", name, self.origin) from None
        return headings._replace(codes=np.tile(headings.codes, batch.size))

    def _stack_numbers(self, batch: Batch, name: str) -> Array:
        if name == self._value:
            return self._interleave([batch.numbers[column] for column in self.stacked])
        if name != self._key:
            return batch.numbers[name].repeat(len(self.stacked))
        try:
            return np.tile(Column(name, Conventions()).as_numbers(self._headings), batch.size)
        except BadCell as bad:
            raise bad.explain(f"{self.origin}, header", name, self.origin) from None

    def _interleave(self, columns: Sequence[Array]) -> Array:
        """Return the stacked columns' cells row by row."""
        if any(column.dtype.kind == "M" for column in columns):
            for name, column in zip(self.stacked, columns, strict=True):
                if column.dtype.kind != "M" and not np.isnan(column).all():
                    raise InputError(
                        f"{self.origin}: {self._value!r} would hold both dates and numbers, such "
                        f"as those of {name!r}. List the odd columns under the 'keep' of 'wide'."
                    )
            columns = [column.astype("datetime64[us]") for column in columns]
        return np.stack(columns, axis=1).ravel()


def find_kept_columns(table: Table, keep: Sequence[str]) -> list[str]:
    """Return the columns of a wide table that say what a row is, and hold none of its values.

    They are those in `keep`, any date that is made from parts, and those that a pattern captures.
    The first column is one too if it holds dates, or if nothing else tells the rows apart.
    So is one that is named for a part of the calendar.
    """
    kept = {table.require(name) for name in keep} | table.derived | set(table.list_date_parts())
    captured = table.captured if isinstance(table, JoinedTable) else ()
    first = next(name for name in table.names if name not in captured)
    if not kept or _holds_dates(table, first):
        kept.add(first)
    # A year and a month make no date, and are no sites either.
    kept |= {name for name in table.names if name.casefold() in _CALENDAR_NAMES}
    return [name for name in table.names if name in kept or name in captured]


def remove_unit(table: Table, name: str) -> str:
    """Return 'Ames' for a column that is headed 'Ames [m3/s]'."""
    unit = table.units.get(name)
    if not unit:
        return name
    return name.removesuffix(f"[{unit}]").removesuffix(f"({unit})").strip()


def _holds_dates(table: Table, name: str) -> bool:
    # A cell that cannot be read is reported when the column is used.
    with suppress(InputError):
        return next(iter(table.batches([name]))).labels[name].values.dtype.kind == "M"
    return False
