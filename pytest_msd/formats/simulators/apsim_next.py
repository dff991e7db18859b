"""APSIM Next Generation's database, whose reports refer to simulations by number."""

from collections.abc import Iterator
from sqlite3 import Connection

import numpy as np

from pytest_msd.formats.sqlite import (
    SqliteTable,
    connect,
    list_columns,
    list_tables,
    quote_name,
    spell_in_order,
)
from pytest_msd.tables.cells import BadCell, Raw, objects
from pytest_msd.tables.column import Column
from pytest_msd.tables.column_names import DerivedColumn
from pytest_msd.tables.conventions import Conventions
from pytest_msd.tables.files import File, FileFormat
from pytest_msd.tables.source import RawPiece, TableTraits, WantedCells
from pytest_msd.tables.table import Array, Labels, Table

_CLOCKS = ("Clock.Today", "Date", "Today", "date")
_SAVED_CHECKPOINTS = "SELECT ID FROM _Checkpoints WHERE Name != 'Current'"
"""A saved checkpoint is a copy of an earlier run's output."""


def _is_apsim_database(file: File) -> bool:
    with connect(file) as database:
        return "_Simulations" in list_tables(database)


def _open_report(file: File) -> Table:
    with connect(file) as database:
        return _ReportTable(file, database)


class _ReportTable(SqliteTable):
    """One table's current rows, with the name of each one's simulation and its day."""

    def __init__(self, file: File, database: Connection) -> None:
        tables = list_tables(database)
        reports = [table for table in tables if not table.startswith("_")]
        name = file.choose_part("table", tables, reports)
        columns = list_columns(database, quote_name(name))

        selected = "*"
        self._name_position = None
        if "SimulationID" in columns and "SimulationName" not in columns:
            # The numbers become names in `find_cells`, which is quicker than a join.
            selected += ", SimulationID AS SimulationName"
            self._name_position = len(columns)
            self._simulations = dict(database.execute("SELECT ID, Name FROM _Simulations"))
        query = f"SELECT {selected} FROM {spell_in_order(name)}"
        has_checkpoints = "CheckpointID" in columns and "_Checkpoints" in tables
        if has_checkpoints and database.execute(_SAVED_CHECKPOINTS).fetchone():
            query += f" WHERE CheckpointID IS NULL OR CheckpointID NOT IN ({_SAVED_CHECKPOINTS})"

        clock = next((column for column in _CLOCKS if column in columns), None)
        traits = TableTraits(
            watched=False,
            units=_read_units(database, name) if "_Units" in tables else {},
            derived={"date": DerivedColumn((clock,), _drop_time_of_day)} if clock else {},
        )
        super().__init__(file, database, "apsimx", name, f"({query})", traits)

    def find_cells(self, wanted: WantedCells) -> Iterator[RawPiece]:
        position = self._name_position
        for piece in super().find_cells(wanted):
            columns = dict(piece.columns)
            if position is not None and position in wanted:
                columns[position] = self._name_simulations(columns[position])
            yield RawPiece(piece.size, columns)

    def _name_simulations(self, numbers: Raw) -> Labels:
        labels = Column("", Conventions()).as_labels(numbers)
        names = [str(self._simulations.get(number) or "") for number in labels.values.tolist()]
        return Labels(labels.codes, objects(names))


def _read_units(database: Connection, table: str) -> dict[str, str]:
    rows = database.execute("SELECT ColumnHeading, Units FROM _Units WHERE TableName = ?", [table])
    return {column: _strip_parentheses(str(unit or "")) for column, unit in rows}


def _strip_parentheses(unit: str) -> str:
    is_enclosed = unit.startswith("(") and unit.find(")") == len(unit) - 1
    return unit[1:-1] if is_enclosed else unit


def _drop_time_of_day(times: Array) -> Array:
    """Return the days, since APSIM stamps each one at noon."""
    if times.dtype.kind != "M" and not np.isnan(times).all():
        row = np.isnan(times).argmin()
        raise BadCell(row, f"{times[row]:g} is not a date.")
    return times.astype("M8[D]").astype("M8[us]")


FORMAT = FileFormat("apsimx", _is_apsim_database, _open_report)
