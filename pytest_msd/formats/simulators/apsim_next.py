"""APSIM Next Generation's database, whose reports refer to simulations by number."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from pytest_msd.formats.sqlite import SqliteTable, column_names, connected, quoted, table_names
from pytest_msd.tables.cells import BadCell, objects
from pytest_msd.tables.column import Column, Conventions
from pytest_msd.tables.column_names import Derived
from pytest_msd.tables.files import File, Format
from pytest_msd.tables.source import Piece, Role
from pytest_msd.tables.table import Array, Labels, Table

_CLOCKS = ("Clock.Today", "Date", "Today", "date")


def _recognise(file: File) -> bool:
    with connected(file) as database:
        return "_Simulations" in table_names(database)


def _open(file: File) -> Table:
    with connected(file) as database:
        return _Report(file, database)


class _Report(SqliteTable):
    """One table's current rows, with the name of each one's simulation and its day."""

    def __init__(self, file: File, database: Any) -> None:
        tables = table_names(database)
        name = file.chosen("table", tables, [own for own in tables if not own.startswith("_")])
        own = column_names(database, quoted(name))
        columns, current = "*", ""
        self._named_at = len(own) if "SimulationID" in own and "SimulationName" not in own else None
        if self._named_at is not None:
            # The numbers become names in `pieces`, which is quicker than a join.
            columns += ", SimulationID AS SimulationName"
            self._simulations = dict(database.execute("SELECT ID, Name FROM _Simulations"))
        if "CheckpointID" in own and "_Checkpoints" in tables:
            # A saved checkpoint is a copy of an earlier run's output.
            saved = "SELECT ID FROM _Checkpoints WHERE Name != 'Current'"
            if database.execute(saved).fetchone():
                current = f" WHERE CheckpointID IS NULL OR CheckpointID NOT IN ({saved})"
        clock = next((column for column in _CLOCKS if column in own), None)
        super().__init__(
            file,
            database,
            "apsimx",
            name,
            f"(SELECT {columns} FROM {quoted(name)} NOT INDEXED{current})",
            units=_units(database, name) if "_Units" in tables else {},
            derived={"date": Derived((clock,), _days)} if clock else {},
        )

    def pieces(self, roles: Mapping[int, Collection[Role]]) -> Iterator[Piece]:
        if (at := self._named_at) is None or at not in roles:
            yield from super().pieces(roles)
            return
        for size, columns in super().pieces(roles):
            codes, numbers, _ = Column("", Conventions(), list).labels(columns[at])
            spelt = [str(self._simulations.get(number) or "") for number in numbers.tolist()]
            yield size, {**columns, at: Labels(codes, objects(spelt))}


def _units(database: Any, name: str) -> dict[str, Any]:
    stated = database.execute("SELECT TableName, ColumnHeading, Units FROM _Units")
    return {column: _bare(str(unit or "")) for table, column, unit in stated if table == name}


def _bare(unit: str) -> str:
    return unit[1:-1] if unit.startswith("(") and unit.find(")") == len(unit) - 1 else unit


def _days(times: Array) -> Array:
    """Drop the time of day, since APSIM stamps each day at noon."""
    if times.dtype.kind != "M" and (known := times == times).any():
        raise BadCell(known.argmax(), f"{times[known.argmax()]:g} is not a date.")
    return times.astype("M8[D]").astype("M8[us]")


FORMAT = Format("apsimx", _recognise, _open)
