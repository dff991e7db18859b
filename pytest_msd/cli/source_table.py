"""The table that a source on the command line names, without the rows that its `where` drops."""

from collections.abc import Callable, Sequence

import numpy as np

from pytest_msd.cases.sources import parse_source
from pytest_msd.cli.source_flags import SourceMapping, advise_flags
from pytest_msd.formats import open_table
from pytest_msd.pairing.selection import select_rows
from pytest_msd.tables.labels import take_rows
from pytest_msd.tables.options import ReadOptions
from pytest_msd.tables.table import Array, Batch, Table
from pytest_msd.tables.times.timing import Timing


def open_source(
    mapping: SourceMapping,
    side: str | None = None,
    table: Table | None = None,
    is_needed: Callable[[str], bool] | None = None,
) -> Table:
    """Open a source.

    Args:
        mapping: Its keys.
        side: Says which flag an error should advise, as in `advise_flags`.
        table: Its table before `where`, if that is open already.
        is_needed: Tells the columns that will be read in several roles, if any.
    """
    source = parse_source(mapping)
    with advise_flags(side):
        if table is None:
            table = open_table(source.path, ReadOptions.of(source))
        if is_needed:
            table.read_ahead(list(filter(is_needed, table.names)))
        if not source.where:
            return table
        return _SelectedRows(table, np.flatnonzero(select_rows(table, source.where)))


class _SelectedRows(Table):
    """Some rows of another table. Messages still name each by its place in the file."""

    def __init__(self, table: Table, rows: Array) -> None:
        self._table = table
        self._rows = rows
        self.origin = table.origin
        self.format = table.format
        self.names = table.names
        self.units = table.units
        self.derived = table.derived
        self.partial_names = table.partial_names

    def read(self, labels: Sequence[str] = (), numbers: Sequence[str] = ()) -> Batch:
        whole = self._table.read(labels, numbers)
        self.columns_with_hour_24 = self._table.columns_with_hour_24
        return Batch(
            start=0,
            size=len(self._rows),
            labels={name: take_rows(column, self._rows) for name, column in whole.labels.items()},
            numbers={name: column[self._rows] for name, column in whole.numbers.items()},
        )

    def column(self, name: str) -> Array:
        return self.columns([name])[name]

    def columns(self, names: Sequence[str]) -> dict[str, Array]:
        return {name: column[self._rows] for name, column in self._table.columns(names).items()}

    def text(self, name: str) -> Array:
        cells: Array = self._table.text(name)[self._rows]
        return cells

    def read_limits(self, name: str) -> Array:
        limits: Array = self._table.read_limits(name)[self._rows]
        return limits

    def list_date_parts(self) -> list[str]:
        return self._table.list_date_parts()

    def describe_column(self, name: str) -> str:
        return self._table.describe_column(name)

    def find_timing(self, time: str, columns: Sequence[str]) -> Timing | None:
        return self._table.find_timing(time, columns)

    def place(self, row: int) -> str:
        return self._table.place(int(self._rows[row]))
