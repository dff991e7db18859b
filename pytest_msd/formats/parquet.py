"""Parquet files, which are read a batch of rows at a time."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pytest_msd.errors import InputError
from pytest_msd.tables.files import File, Format
from pytest_msd.tables.source import Piece, Role, SourceTable

BATCH_ROWS = 1 << 18


class ParquetTable(SourceTable):
    """The columns of a Parquet file."""

    def __init__(self, file: File) -> None:
        self._file = file
        with self._opened([]) as stored:
            self._rows, schema = int(stored.metadata.num_rows), stored.schema_arrow
        # pandas stores an index that has no name, and that is no column of the user's.
        fields = [field for field in schema if field.name != "__index_level_0__" or _dated(field)]
        self._own = [field.name for field in fields]
        self._texts = [field.name for field in fields if "string" in str(field.type).split("<")[0]]
        names = ["date" if name == "__index_level_0__" else name for name in self._own]
        units = {
            field.name: (field.metadata or {}).get(b"units", b"").decode("utf-8", "replace")
            for field in fields
        }
        super().__init__(file.origin, "parquet", names, file.options, units=units, plain=True)

    def is_large(self) -> bool:
        return self._rows > BATCH_ROWS

    def pieces(self, roles: Mapping[int, Collection[Role]]) -> Iterator[Piece]:
        from pytest_msd.tables.arrow import raw_of

        if not (self._rows and roles):
            yield self._rows, {at: [] for at in roles}
            return
        names = [self._own[at] for at in roles]
        with self._opened(self._texts) as stored:
            # One row group at a time, or pyarrow holds on to those that it has passed.
            for group in range(stored.num_row_groups):
                for batch in stored.iter_batches(BATCH_ROWS, [group], names, self.is_large()):
                    yield len(batch), {at: raw_of(batch.column(self._own[at])) for at in roles}

    def place(self, row: int) -> str:
        return f"{self.origin}, row {row + 1}"

    @contextmanager
    def _opened(self, coded: list[str]) -> Iterator[Any]:
        import pyarrow as pa
        from pyarrow.parquet import ParquetFile

        file = self._file
        if streamed := file.stored is None and not file.compressed:
            file.check_unchanged()
        try:
            with pa.OSFile(str(file.path)) if streamed else pa.BufferReader(file.content()) as data:
                yield ParquetFile(
                    data, read_dictionary=coded, buffer_size=1 << 20, pre_buffer=False
                )
        except (pa.ArrowException, OSError, KeyError, UnicodeError):
            raise InputError(
                f"{file.origin} cannot be read as Parquet. If it is truncated or damaged, copy or "
                "write it again."
            ) from None


def _dated(field: Any) -> bool:
    return str(field.type).startswith(("timestamp", "date"))


FORMAT = Format("parquet", lambda file: file.head.startswith(b"PAR1\x15"), ParquetTable)
