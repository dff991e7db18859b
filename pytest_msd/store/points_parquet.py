"""A baseline's points as Parquet, at a third of their size as text.

Arrow's arrays are built on numpy's buffers, because `pyarrow.array` imports pandas.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile, write_table

from pytest_msd.store.cells import escape_text, unescape_text
from pytest_msd.store.points import PointKeys, PointTable
from pytest_msd.tables.arrow import join_chunks, take_values
from pytest_msd.tables.cells import objects
from pytest_msd.tables.labels import join_labels, label_texts, number_values, sort_labels
from pytest_msd.tables.table import Array, Floats, Labels

MOST_BYTES = 48_000_000
"""Of one file. GitHub warns of any above 50 MB."""
_TRIAL_ROWS = 1 << 16
"""On so many rows of a column its encodings are tried."""
_DICTIONARY = "RLE_DICTIONARY"
_LARGEST_EXACT_INTEGER = 2**53


def encode_files(table: PointTable) -> list[bytes]:
    """Return a table as one file or, if that would be too large, as several of its rows each."""
    rows = len(table.keys)
    # Numbers with all their digits hardly compress, so their size is known beforehand.
    parts = -(-rows * len(table.list_numbers()) * 8 // MOST_BYTES)
    while True:
        step = -(-rows // parts)
        starts = range(0, rows, step)
        files = [_encode_file(table.take(slice(start, start + step))) for start in starts]
        if step == 1 or max(map(len, files)) <= MOST_BYTES:
            return files
        parts *= 2


def decode_keys(files: Sequence[bytes], names: list[str]) -> PointKeys:
    """Return the keys that `encode_files` stored, which are the first columns, by these names."""
    columns = {
        name: join_labels([_decode_key(_read_column(data, position)) for data in files])
        for position, name in enumerate(names)
    }
    return PointKeys(columns)


def decode_numbers(files: Sequence[bytes], positions: range) -> list[Floats]:
    """Return the columns of numbers that `encode_files` stored at these positions."""
    return [
        np.concatenate([take_values(_read_column(data, position)) for data in files])
        for position in positions
    ]


def _read_column(data: bytes, position: int) -> Any:
    stored = ParquetFile(pa.BufferReader(data))
    name = stored.schema_arrow.names[position]
    return join_chunks(stored.read([name], use_threads=False).column(0))


def _encode_file(table: PointTable) -> bytes:
    arrays = [_encode_key(sort_labels(key)) for key in table.keys.columns.values()]
    # Adding zero turns -0.0 into 0.0.
    arrays += [_wrap_array(column + 0.0, pa.float64()) for column in table.list_numbers()]
    columns = {}
    for name, array in zip(map(escape_text, table.list_names()), arrays, strict=True):
        # Parquet finds a column by its name, and takes a dot for a step into a nested one.
        unique_name = name.replace(".", "_")
        while unique_name in columns:
            unique_name += "_"
        columns[unique_name] = array
    encodings = {name: _choose_encoding(array) for name, array in columns.items()}
    return _write(columns, encodings)


def _choose_encoding(array: Any) -> str:
    """Return the encoding that makes the start of a column smallest."""
    if pa.types.is_dictionary(array.type):
        return _DICTIONARY
    if pa.types.is_large_string(array.type):
        return "DELTA_BYTE_ARRAY"
    usual = "BYTE_STREAM_SPLIT" if pa.types.is_floating(array.type) else "DELTA_BINARY_PACKED"
    start = {"trial": array.slice(0, _TRIAL_ROWS)}
    return min((usual, _DICTIONARY), key=lambda encoding: len(_write(start, {"trial": encoding})))


def _write(columns: dict[str, Any], encodings: dict[str, str]) -> bytes:
    sink = pa.BufferOutputStream()
    write_table(
        pa.Table.from_arrays(list(columns.values()), names=list(columns)),
        sink,
        compression="zstd",
        use_dictionary=[name for name, how in encodings.items() if how == _DICTIONARY],
        column_encoding={name: how for name, how in encodings.items() if how != _DICTIONARY},
        write_statistics=False,
    )
    return bytes(sink.getvalue())


def _wrap_array(values: Array, kind: Any) -> Any:
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(kind, len(values), [None, buffer])


def _encode_key(key: Labels) -> Any:
    """Return a key as dates or integers where it is those, and otherwise as text."""
    values = key.values
    if values.dtype.kind == "M":
        days = values.astype("datetime64[D]")
        if not key.zoned and (days == values).all():
            return _wrap_array(days.astype(np.int32)[key.codes], pa.date32())
        ticks = values.astype("datetime64[us]").astype(np.int64)
        return _wrap_array(ticks[key.codes], pa.timestamp("us", "UTC" if key.zoned else None))
    if values.dtype.kind == "i" or _are_whole_floats(values):
        return _wrap_array(values.astype(np.int64)[key.codes], pa.int64())

    codes = _wrap_array(key.codes.astype(np.int32), pa.int32())
    coded = pa.DictionaryArray.from_arrays(codes, _wrap_texts(label_texts(key)))
    # Labels that hardly repeat are smaller as the difference of each from the one before.
    return coded.dictionary_decode() if 8 * len(values) > len(codes) else coded


def _are_whole_floats(values: Array) -> bool:
    if values.dtype.kind != "f":
        return False
    return bool(((values == values.round()) & (abs(values) < _LARGEST_EXACT_INTEGER)).all())


def _wrap_texts(texts: list[str]) -> Any:
    cells = [escape_text(text).encode() for text in texts]
    offsets = np.cumsum([0, *map(len, cells)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(cells))]
    return pa.Array.from_buffers(pa.large_string(), len(cells), buffers)


def _decode_key(array: Any) -> Labels:
    kind = array.type
    if pa.types.is_temporal(kind):
        is_zoned = pa.types.is_timestamp(kind) and kind.tz is not None
        return Labels(*number_values(take_values(array)), is_zoned)
    if pa.types.is_integer(kind):
        return Labels(*number_values(_view_integers(array)))
    coded = array if pa.types.is_dictionary(kind) else array.dictionary_encode()
    texts = [unescape_text(text) for text in coded.dictionary.to_pylist()]
    return Labels(_view_integers(coded.indices), objects(texts))


def _view_integers(array: Any) -> Array:
    width = array.type.bit_width // 8
    return np.frombuffer(array.buffers()[1], f"i{width}", len(array), array.offset * width)
