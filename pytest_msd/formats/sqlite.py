"""A table or view of an SQLite database, which is opened read-only."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from itertools import chain, islice
from typing import Any

from pytest_msd.errors import InputError
from pytest_msd.tables.cells import raw_of_objects
from pytest_msd.tables.files import File, Format
from pytest_msd.tables.source import Piece, Role, SourceTable

_BATCH_ROWS = 1 << 16
_FETCHED_ROWS = 256
"""Few enough that the rows are gone before the garbage collector looks at them."""


def quoted(name: str) -> str:
    """Spell a table's or a column's name so that SQL takes it as nothing else."""
    # An unknown name in double quotes would be read as a string.
    return "`" + name.replace("`", "``") + "`"


@contextmanager
def connected(file: File) -> Iterator[Any]:
    """Open a database, and explain whatever goes wrong with it."""
    import sqlite3

    if file.compressed:
        raise InputError(f"{file.origin} is a compressed database. Decompress it first.")
    # Even to read, SQLite leaves files beside a database in WAL mode unless told it is at rest.
    at_rest = file.head[18:19] == b"\x02" and not file.has_journal
    # SQLite reads the lost part of a last page as empty cells.
    page = int.from_bytes(file.head[16:18])
    if file.is_database and file.stamp.size % (page if page > 1 else 1 << 16):
        raise InputError(f"{file.origin} is a truncated database. Copy or write it again.")
    address = f"{file.path.resolve().as_uri()}?mode=ro&immutable={int(at_rest)}"
    try:
        with closing(sqlite3.connect(address, uri=True)) as database:
            yield database
    except (sqlite3.Error, UnicodeError) as error:
        raise InputError(
            f"{file.origin} cannot be read as an SQLite database ({error}). "
            "If it is truncated or damaged, copy or write it again."
        ) from None


def table_names(database: Any) -> list[str]:
    """Return the names of a database's tables and views."""
    rows = database.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
    return [name for (name,) in rows if not name.startswith("sqlite_")]


def column_names(database: Any, source: str) -> list[str]:
    """Return the columns of a quoted name, or of a query in parentheses."""
    return [column[0] for column in database.execute(f"SELECT * FROM {source} LIMIT 0").description]


class SqliteTable(SourceTable):
    """The rows of `source`: a quoted name, or a query in parentheses. `name` is for messages.

    The keywords are those of SourceTable.
    """

    def __init__(
        self, file: File, database: Any, format: str, name: str, source: str, **facts: Any
    ) -> None:
        self._file, self._name, self._from = file, name, source
        self._own = column_names(database, source)
        super().__init__(file.origin, format, self._own, file.options, **facts)

    def is_large(self) -> bool:
        return self._file.stored is None

    def pieces(self, roles: Mapping[int, Collection[Role]]) -> Iterator[Piece]:
        columns = ", ".join(quoted(self._own[position]) for position in roles) or "1"
        # An index on the chosen columns would change the order of the rows.
        order = "" if self._from.startswith("(") else " NOT INDEXED"
        with connected(self._file) as database:
            cursor = database.execute(f"SELECT {columns} FROM {self._from}{order}")
            fetched: Iterator[list[Any]] = iter(partial(cursor.fetchmany, _FETCHED_ROWS), [])
            for first in chain([cursor.fetchmany(_FETCHED_ROWS)], fetched):
                cells: list[Any] = []
                for rows in chain([first], islice(fetched, _BATCH_ROWS // _FETCHED_ROWS)):
                    cells += chain.from_iterable(rows)
                width = len(roles) or 1
                piece = {at: raw_of_objects(cells[i::width]) for i, at in enumerate(roles)}
                yield len(cells) // width, piece

    def place(self, row: int) -> str:
        return f"{self.origin}, table {self._name}, row {row + 1}"


def _open(file: File) -> SqliteTable:
    with connected(file) as database:
        names = table_names(database)
        name = file.chosen("table", names, names)
        return SqliteTable(file, database, "sqlite", name, quoted(name), plain=True)


FORMAT = Format("sqlite", lambda file: file.is_database, _open)
