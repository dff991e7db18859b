"""A table or view of an SQLite database, which is opened read-only."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import chain, count
from operator import length_hint
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

from pytest_msd.errors import InputError
from pytest_msd.tables.cells import take_objects
from pytest_msd.tables.files import File, FileFormat
from pytest_msd.tables.source import PLAIN_FILE, RawPiece, SourceTable, TableTraits, WantedCells

BATCH_ROWS = 1 << 16
_FETCHED_ROWS = 256
"""Few enough that the rows are gone before the garbage collector looks at them."""
_FREE_STEPS = 5_000_000
_STEPS_PER_BYTE = 200
"""With `_FREE_STEPS`, how many of SQLite's instructions a reading may take. A table takes under one
for each byte, but a view may never end."""
_STEPS_PER_CHECK = 100_000
_LONGEST_FREE_VALUE = 100_000
"""In bytes. A longer value must not be larger than its whole database."""
_STORE_VIEW = (
    "If the view has an end, store its rows with CREATE TABLE ... AS SELECT, and name that as "
    "'table'."
)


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
    address = f"{spell_address(file.path.resolve())}?mode=ro"
    is_in_wal_mode = file.head[18:19] == b"\x02"
    if is_in_wal_mode and not file.has_journal:
        # Otherwise SQLite leaves files beside the database, even to read it.
        address += "&immutable=1"
    try:
        with closing(sqlite3.connect(address, uri=True)) as database:
            _limit_work(database)
            yield database
    except (sqlite3.Error, UnicodeError) as error:
        raise InputError(_explain_error(error, file.origin)) from None


def spell_address(path: PurePath) -> str:
    """Return an absolute path as a URI. SQLite takes no host, so a UNC path stays in the path."""
    text = path.as_posix()
    if not text.startswith("/"):
        text = f"/{text}"
    return f"file://{quote(os.fsencode(text), safe='/:')}"


def _limit_work(database: sqlite3.Connection) -> None:
    """Have SQLite stop work that is out of all proportion to the size of the database."""
    (pages,) = database.execute("PRAGMA page_count").fetchone()
    (page_size,) = database.execute("PRAGMA page_size").fetchone()
    most = _FREE_STEPS + _STEPS_PER_BYTE * pages * page_size
    steps = count(_STEPS_PER_CHECK, _STEPS_PER_CHECK)
    database.set_progress_handler(lambda: next(steps) > most, _STEPS_PER_CHECK)
    longest = max(pages * page_size, _LONGEST_FREE_VALUE)
    if longest < database.getlimit(sqlite3.SQLITE_LIMIT_LENGTH):
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, longest)


def _explain_error(error: Exception, origin: str) -> str:
    code = getattr(error, "sqlite_errorname", "")
    if code == "SQLITE_INTERRUPT":
        return (
            f"{origin} has a view that takes over {_FREE_STEPS:,} steps and {_STEPS_PER_BYTE} more "
            f"for each byte of the database, which is the limit. {_STORE_VIEW}"
        )
    if code == "SQLITE_TOOBIG":
        return f"{origin} has a view with a value larger than the database. {_STORE_VIEW}"
    if code.startswith("SQLITE_BUSY"):
        return f"{origin} is locked. Wait for the program that writes it to finish."
    if code.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY")):
        return (
            f"{origin} has a journal that cannot be applied without writing ({error}). Open and "
            "close it once with SQLite, in a folder that can be written."
        )
    if code == "SQLITE_ERROR":
        return (
            f"{origin} has a table or view that SQLite cannot run ({error}). Correct it, or name "
            "another as 'table'."
        )
    return (
        f"{origin} cannot be read as an SQLite database ({error}). "
        "If it is truncated or damaged, copy or write it again."
    )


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
        views = database.execute("SELECT name FROM sqlite_master WHERE type = 'view'")
        self._is_view = (name,) in views.fetchall()
        super().__init__(file.origin, format, self._stored_names, file.options, traits)

    def is_large(self) -> bool:
        return self._file.stored is None

    def find_cells(self, wanted: WantedCells) -> Iterator[RawPiece]:
        # With no column to read, the rows must still be counted.
        selected = [quote_name(self._stored_names[position]) for position in wanted] or ["1"]
        width = len(selected)
        with connect(self._file) as database:
            cursor = database.execute(f"SELECT {', '.join(selected)} FROM {self._source}")
            fetches = iter(partial(cursor.fetchmany, min(_FETCHED_ROWS, BATCH_ROWS)), [])
            if self._is_view:
                fetches = _limit_text(fetches, self._file)
            for cells in _gather_batches(fetches, width):
                columns = {
                    position: take_objects(cells[offset::width])
                    for offset, position in enumerate(wanted)
                }
                yield RawPiece(len(cells) // width, columns)

    def place(self, row: int) -> str:
        return f"{self.origin}, table {self._name}, row {row + 1}"


def _limit_text(fetches: Iterator[list[Any]], file: File) -> Iterator[list[Any]]:
    """Pass on a view's rows until their text is too large. A few steps can make any amount."""
    size = 0
    for rows in fetches:
        size += sum(map(length_hint, chain.from_iterable(rows)))
        file.limit_expansion(size, f"a view of at least {size:,} letters", _STORE_VIEW)
        yield rows


def _gather_batches(fetches: Iterator[list[Any]], width: int) -> Iterator[list[Any]]:
    """Yield the cells of at least one batch, row after row in one list."""
    cells: list[Any] = []
    for rows in fetches:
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
