"""Parquet files, which are read a batch of rows at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from pytest_msd.errors import InputError
from pytest_msd.tables.arrow import take_arrow
from pytest_msd.tables.cells import Raw
from pytest_msd.tables.files import BYTES_PER_CELL, File, FileFormat
from pytest_msd.tables.pandas_periods import are_years, is_period_type, take_stored_periods
from pytest_msd.tables.source import RawPiece, SourceTable, TableTraits, WantedCells

BATCH_ROWS = 1 << 18
_PANDAS_INDEX = "__index_level_0__"
"""How pandas stores an index that has no name. It is a column only if it holds dates."""
_HOW_TO_UNPACK = "If the table is real, save it as CSV."


class ParquetTable(SourceTable):
    """The columns of a Parquet file, with those that pandas only describes in its metadata."""

    def __init__(self, file: File) -> None:
        self._file = file
        with _open_parquet(file) as stored:
            self._rows = int(stored.metadata.num_rows)
            schema = stored.schema_arrow
        file.limit_expansion(BYTES_PER_CELL * self._rows, f"{self._rows:,} rows", _HOW_TO_UNPACK)
        self._ranges, self._period_types = _read_pandas_metadata(schema, self._rows)
        fields = [field for field in schema if field.name != _PANDAS_INDEX or self._is_dated(field)]
        self._stored_names = [*self._ranges, *(field.name for field in fields)]
        self._text_names = [field.name for field in fields if _holds_text(field)]
        names = ["date" if name == _PANDAS_INDEX else name for name in self._stored_names]
        traits = TableTraits(plain=True, units={field.name: _read_unit(field) for field in fields})
        super().__init__(file.origin, "parquet", names, file.options, traits)

    def is_large(self) -> bool:
        return self._rows > BATCH_ROWS

    def find_cells(self, wanted: WantedCells) -> Iterator[RawPiece]:
        if not self._rows or not wanted:
            yield RawPiece(self._rows, {position: [] for position in wanted})
            return
        names = {position: self._stored_names[position] for position in wanted}
        in_file = [name for name in names.values() if name not in self._ranges]
        start = 0
        with _open_parquet(self._file, self._text_names) as stored:
            size = _measure_columns(stored.metadata, in_file)
            self._file.limit_expansion(size, f"{self._rows:,} rows", _HOW_TO_UNPACK)
            # One row group at a time, or pyarrow holds on to those that it has passed.
            for group in range(stored.num_row_groups):
                batches = stored.iter_batches(
                    BATCH_ROWS, [group], in_file, use_threads=self.is_large()
                )
                for batch in batches:
                    columns = {at: self._take(batch, name, start) for at, name in names.items()}
                    yield RawPiece(len(batch), columns)
                    start += len(batch)

    def _take(self, batch: Any, name: str, start: int) -> Raw:
        """Take one column of the batch that starts at a row."""
        if name in self._ranges:
            labels = self._ranges[name][start : start + len(batch)]
            return np.arange(labels.start, labels.stop, labels.step)
        if name not in self._period_types:
            return take_arrow(batch.column(name))
        if not find_spec("pandas"):
            raise InputError(
                f"{self.origin}: column {name!r} holds pandas' periods, which only pandas can "
                "read. Install it with: python -m pip install pandas"
            )
        return take_stored_periods(batch.column(name), self._period_types[name])

    def _is_dated(self, field: Any) -> bool:
        if field.name in self._period_types:
            return not are_years(self._period_types[field.name])
        return bool(pa.types.is_timestamp(field.type) or pa.types.is_date(field.type))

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


def _read_pandas_metadata(schema: Any, rows: int) -> tuple[dict[str, range], dict[str, str]]:
    """Return the named indexes that are stored as a range, and the types of any periods."""
    ranges = {}
    period_types = {}
    try:
        metadata = schema.pandas_metadata or {}
        for index in metadata.get("index_columns", ()):
            if isinstance(index, dict) and index["name"] not in (None, *schema.names):
                labels = range(index["start"], index["stop"], index["step"])
                # Other programs keep the metadata when they filter the rows.
                if len(labels) == rows:
                    ranges[str(index["name"])] = labels
        for column in metadata.get("columns", ()):
            if is_period_type(column.get("numpy_type")):
                period_types[column["field_name"]] = column["numpy_type"]
    except (AttributeError, KeyError, TypeError, ValueError):
        # Metadata that pandas did not write says nothing about the columns.
        return {}, {}
    stored_as_ordinals = {
        field.name: period_types[field.name]
        for field in schema
        if field.name in period_types
        and getattr(field.type, "storage_type", field.type) == pa.int64()
    }
    return ranges, stored_as_ordinals


def _measure_columns(metadata: Any, names: Sequence[str]) -> int:
    """Return about how many bytes some columns take once they are unpacked."""
    wanted = set(names)
    # A column of lists or structs is stored as leaves, whose paths start with its name.
    paths = [metadata.schema.column(leaf).path for leaf in range(metadata.num_columns)]
    leaves = [
        leaf for leaf, path in enumerate(paths) if not wanted.isdisjoint((path, path.split(".")[0]))
    ]
    size = 0
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for chunk in map(group.column, leaves):
            size += max(BYTES_PER_CELL * chunk.num_values, chunk.total_uncompressed_size)
    return size


def _holds_text(field: Any) -> bool:
    return field.type in (pa.string(), pa.large_string(), pa.string_view())


def _read_unit(field: Any) -> str:
    unit: bytes = (field.metadata or {}).get(b"units", b"")
    return unit.decode("utf-8", "replace")


FORMAT = FileFormat("parquet", lambda file: file.head.startswith(b"PAR1\x15"), ParquetTable)
