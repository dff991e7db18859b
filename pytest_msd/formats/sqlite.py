"""A table or view of an SQLite database, which is opened read-only."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain
from typing import Any

from pytest_msd.errors import InputError
from pytest_msd.tables.cells import take_objects
from pytest_msd.tables.files import File, FileFormat
from pytest_msd.tables.source import PLAIN_FILE, RawPiece, SourceTable, TableTraits, WantedCells

BATCH_ROWS = 1 << 16
_FETCHED_ROWS = 256
"""Few enough that the rows are gone before the garbage collector looks at them."""


def quote_name(name: str) -> str:
    """Spell a table's or a column's name so that SQL takes it as nothing else."""
    # An unknown name in double quotes would be read as a string.
    return "`" + name.replace("`", "``") + "`"


@contextmanager
def connect(file: File) -> Iterator[sqlite3.Connection]:
    """Open a database, and explain whatever goes wrong with it."""
    if file.compressed:
        raise InputError(f"{file.origin} is a compressed database. Decompress it first.")
    # SQLite reads the lost part of a last page as empty cells.
    if file.is_database and file.stamp.size % _read_page_size(file.head):
        raise InputError(f"{file.origin} is a truncated database. Copy or write it again.")
    address = f"{file.path.resolve().as_uri()}?mode=ro"
    is_in_wal_mode = file.head[18:19] == b"\x02"
    if is_in_wal_mode and not file.has_journal:
        # Otherwise SQLite leaves files beside the database, even to read it.
        address += "&immutable=1"
    try:
        with closing(sqlite3.connect(address, uri=True)) as database:
            yield database
    except (sqlite3.Error, UnicodeError) as error:
        raise InputError(
            f"{file.origin} cannot be read as an SQLite database ({error}). "
            "If it is truncated or damaged, copy or write it again."
        ) from None


def list_tables(database: sqlite3.Connection) -> list[str]:
    """Return the names of a database's tables and views."""
    rows = database.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
    return [name for (name,) in rows if not name.startswith("sqlite_")]


def list_columns(database: sqlite3.Connection, source: str) -> list[str]:
    """Return the columns of whatever may follow FROM."""
    return [column[0] for column in database.execute(f"SELECT * FROM {source} LIMIT 0").description]


def spell_in_order(table: str) -> str:
    """Spell a table for FROM, so that no index on the chosen columns changes its rows' order."""
    return f"{quote_name(table)} NOT INDEXED"


class SqliteTable(SourceTable):
    """The rows of a table or a query.

    Args:
        file: The database's file.
        database: An open connection to it, which is used only here.
        format: The name of its format.
        name: What messages call the table.
        source: The SQL that follows FROM.
        traits: What the format knows about the table.
    """

    def __init__(
        self,
        file: File,
        database: sqlite3.Connection,
        format: str,
        name: str,
        source: str,
        traits: TableTraits,
    ) -> None:
        self._file = file
        self._name = name
        self._source = source
        self._stored_names = list_columns(database, source)
        super().__init__(file.origin, format, self._stored_names, file.options, traits)

    def is_large(self) -> bool:
        return self._file.stored is None

    def find_cells(self, wanted: WantedCells) -> Iterator[RawPiece]:
        # With no column to read, the rows must still be counted.
        selected = [quote_name(self._stored_names[position]) for position in wanted] or ["1"]
        width = len(selected)
        with connect(self._file) as database:
            cursor = database.execute(f"SELECT {', '.join(selected)} FROM {self._source}")
            for cells in _fetch_batches(cursor, width):
                columns = {
                    position: take_objects(cells[offset::width])
                    for offset, position in enumerate(wanted)
                }
                yield RawPiece(len(cells) // width, columns)

    def place(self, row: int) -> str:
        return f"{self.origin}, table {self._name}, row {row + 1}"


def _fetch_batches(cursor: sqlite3.Cursor, width: int) -> Iterator[list[Any]]:
    """Yield the cells of at least one batch, row after row in one list."""
    cells: list[Any] = []
    while rows := cursor.fetchmany(min(_FETCHED_ROWS, BATCH_ROWS)):
        if len(cells) >= BATCH_ROWS * width:
            yield cells
            cells = []
        cells += chain.from_iterable(rows)
    yield cells


def _read_page_size(head: bytes) -> int:
    size = int.from_bytes(head[16:18])
    # The largest size does not fit in two bytes, and is stored as 1.
    return size if size > 1 else 1 << 16


def _open_database(file: File) -> SqliteTable:
    with connect(file) as database:
        names = list_tables(database)
        name = file.choose_part("table", names, names)
        return SqliteTable(file, database, "sqlite", name, spell_in_order(name), PLAIN_FILE)


FORMAT = FileFormat("sqlite", lambda file: file.is_database, _open_database)
