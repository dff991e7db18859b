"""Parquet files, which are read a batch of rows at a time."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from pytest_msd.errors import InputError
from pytest_msd.tables.arrow import take_arrow
from pytest_msd.tables.files import File, FileFormat
from pytest_msd.tables.source import RawPiece, SourceTable, TableTraits, WantedCells
from pytest_msd.tables.threads import read_ahead

BATCH_ROWS = 1 << 18
_PANDAS_INDEX = "__index_level_0__"
"""How pandas stores an index that has no name. It is a column only if it holds dates."""


class ParquetTable(SourceTable):
    """The columns of a Parquet file."""

    def __init__(self, file: File) -> None:
        self._file = file
        with _open_parquet(file) as stored:
            self._rows = int(stored.metadata.num_rows)
            schema = stored.schema_arrow
        fields = [field for field in schema if field.name != _PANDAS_INDEX or _holds_dates(field)]
        self._stored_names = [field.name for field in fields]
        self._text_names = [field.name for field in fields if _holds_text(field)]
        names = ["date" if name == _PANDAS_INDEX else name for name in self._stored_names]
        traits = TableTraits(plain=True, units={field.name: _read_unit(field) for field in fields})
        super().__init__(file.origin, "parquet", names, file.options, traits)

    def is_large(self) -> bool:
        return self._rows > BATCH_ROWS

    def find_cells(self, wanted: WantedCells) -> Iterator[RawPiece]:
        if not self._rows or not wanted:
            return iter([RawPiece(self._rows, {position: [] for position in wanted})])
        pieces = self._read_pieces(wanted)
        return read_ahead(pieces) if self.is_large() else pieces

    def _read_pieces(self, wanted: WantedCells) -> Generator[RawPiece, None, None]:
        names = {position: self._stored_names[position] for position in wanted}
        with _open_parquet(self._file, self._text_names) as stored:
            # One row group at a time, or pyarrow holds on to those that it has passed.
            for group in range(stored.num_row_groups):
                batches = stored.iter_batches(
                    BATCH_ROWS, [group], list(names.values()), use_threads=self.is_large()
                )
                for batch in batches:
                    columns = {at: take_arrow(batch.column(name)) for at, name in names.items()}
                    yield RawPiece(len(batch), columns)

    def place(self, row: int) -> str:
        return f"{self.origin}, row {row + 1}"


@contextmanager
def _open_parquet(file: File, coded_names: Sequence[str] = ()) -> Iterator[Any]:
    """Open a file, and explain whatever goes wrong. The named columns come dictionary-encoded."""
    is_on_disk = file.stored is None and not file.compressed
    if is_on_disk:
        file.require_unchanged()
    try:
        source = pa.OSFile(str(file.path)) if is_on_disk else pa.BufferReader(file.read_whole())
        with source:
            yield ParquetFile(
                source, read_dictionary=list(coded_names), buffer_size=1 << 20, pre_buffer=False
            )
    except (pa.ArrowException, OSError, KeyError, UnicodeError):
        raise InputError(
            f"{file.origin} cannot be read as Parquet. If it is truncated or damaged, copy or "
            "write it again."
        ) from None


def _holds_dates(field: Any) -> bool:
    return bool(pa.types.is_timestamp(field.type) or pa.types.is_date(field.type))


def _holds_text(field: Any) -> bool:
    return field.type in (pa.string(), pa.large_string(), pa.string_view())


def _read_unit(field: Any) -> str:
    unit: bytes = (field.metadata or {}).get(b"units", b"")
    return unit.decode("utf-8", "replace")


FORMAT = FileFormat("parquet", lambda file: file.head.startswith(b"PAR1\x15"), ParquetTable)
