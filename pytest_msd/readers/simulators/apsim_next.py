"""APSIM Next Generation's database, whose reports refer to simulations by number."""

from typing import Any

from pytest_msd.readers.cells import BadCell
from pytest_msd.readers.files import File, Format
from pytest_msd.readers.header import Derived
from pytest_msd.readers.sqlite import SqliteTable, chosen, is_sqlite, query, quoted, table_names
from pytest_msd.table import Array, Table

_CLOCKS = ("Clock.Today", "Date", "Today", "date")


def _recognise(file: File) -> bool:
    return is_sqlite(file) and "_Simulations" in table_names(file)


def _open(file: File) -> Table:
    tables = table_names(file)
    name = chosen(file, "table", tables, [table for table in tables if not table.startswith("_")])
    own, _ = query(file, f"SELECT * FROM {quoted(name)} LIMIT 0")
    columns, current = "report.*", ""
    if "SimulationID" in own and "SimulationName" not in own:
        columns += ", (SELECT Name FROM _Simulations WHERE ID = SimulationID) AS SimulationName"
    if "CheckpointID" in own and "_Checkpoints" in tables:
        # A saved checkpoint is a copy of an earlier run's output.
        saved = "SELECT ID FROM _Checkpoints WHERE Name != 'Current'"
        current = f" WHERE CheckpointID IS NULL OR CheckpointID NOT IN ({saved})"
    source = f"(SELECT {columns} FROM {quoted(name)} AS report NOT INDEXED{current})"
    clock = next((column for column in _CLOCKS if column in own), None)
    return SqliteTable(
        file,
        "apsimx",
        name,
        source,
        units=_units(file, name) if "_Units" in tables else {},
        derived={"date": Derived((clock,), _days)} if clock else {},
    )


def _units(file: File, name: str) -> dict[str, Any]:
    _, *batches = query(file, "SELECT TableName, ColumnHeading, Units FROM _Units")
    stated = (row for rows in batches for row in rows)
    return {column: _bare(str(unit or "")) for table, column, unit in stated if table == name}


def _bare(unit: str) -> str:
    return unit[1:-1] if unit.startswith("(") and unit.find(")") == len(unit) - 1 else unit


def _days(times: Array) -> Array:
    """Drop the time of day, since APSIM stamps each day at noon."""
    if times.dtype.kind != "M" and (known := times == times).any():
        raise BadCell(known.argmax(), f"{times[known.argmax()]:g} is not a date.")
    return times.astype("M8[D]").astype("M8[us]")


FORMAT = Format("apsimx", _recognise, _open)
