"""Arrow's arrays as numpy's. They go through buffers, because `to_numpy` imports pandas."""

from typing import Any

import numpy as np
import pyarrow as pa

from pytest_msd.errors import InputError
from pytest_msd.tables.cells import Raw, objects, raw_of_objects, spread
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.options import ReadOptions
from pytest_msd.tables.source import ArrayTable
from pytest_msd.tables.table import Array, Labels, Table

_MANY_LABELS = 20_000
"""From this many, Arrow's casts repay the import of its compute module."""


def of_stream(data: Any, origin: str, options: ReadOptions) -> Table:
    """Return a table over a polars frame, an Arrow table or anything else that exports to Arrow."""
    try:
        table = pa.RecordBatchReader.from_stream(data).read_all()
    except pa.ArrowException as error:
        raise InputError(f"{origin} is not a table of named columns ({error}).") from None
    return ArrayTable(
        origin,
        "arrow",
        table.column_names,
        options,
        table.num_rows,
        lambda position: raw_of(table.column(position)),
        plain=True,
        watched=False,
    )


def raw_of_any(column: Any) -> Raw:
    """Take one column that exports to Arrow, such as a polars Series."""
    return raw_of(column if isinstance(column, pa.Array) else pa.chunked_array(column))


def raw_of(array: Any) -> Raw:
    """Take an array or a chunked array of any type."""
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    kind, types = array.type, pa.types
    if array.null_count == len(array):
        return Labels(np.full(len(array), -1), np.empty(0))
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        return raw_of_text(array.cast(pa.large_string()).dictionary_encode())
    if types.is_dictionary(kind):
        return _of_dictionary(array)
    if types.is_decimal(kind):
        return values_of(array.cast(pa.string()).cast(pa.float64()))
    if types.is_floating(kind) or types.is_date(kind) or types.is_duration(kind):
        return values_of(array)
    if types.is_timestamp(kind):
        values = values_of(array)
        return Labels(*number_values(values), zoned=True) if kind.tz else values
    if types.is_integer(kind):
        values = _stored(array)
        return spread(values[(known := _known(array))], known) if array.null_count else values
    return raw_of_objects(array.to_pylist())


def raw_of_text(array: Any, typed: bool = True) -> Labels:
    """Take dictionary-encoded text. If `typed`, many integers or ISO dates come back as such."""
    codes, texts = _codes(array), array.dictionary
    if typed and len(texts) >= _MANY_LABELS:
        for kind in (pa.int64(), pa.timestamp("us")):
            try:
                texts[:1].cast(kind)
                cast = texts.cast(kind)
            except pa.ArrowInvalid:
                continue
            if kind != pa.int64():
                return Labels(codes, values_of(cast))
            if cast.cast(texts.type).equals(texts):
                return Labels(codes, _stored(cast))
    return Labels(codes, objects(texts.to_pylist()))


def values_of(array: Any) -> Array:
    """Return floats, dates or durations in days, with NaN or NaT where one is null."""
    kind, values = array.type, _stored(array)
    if array.null_count and not pa.types.is_floating(kind):
        values = np.where(_known(array), values.astype(np.int64), np.iinfo(np.int64).min)
    elif array.null_count:
        values = np.where(_known(array), values, np.nan)
    if pa.types.is_duration(kind):
        values = values.view(f"m8[{kind.unit}]") / np.timedelta64(1, "D")
    elif pa.types.is_temporal(kind):
        unit = getattr(kind, "unit", "D" if kind.bit_width == 32 else "ms")
        values = values.astype(f"M8[{unit}]").astype("M8[us]", copy=False)
    return values


def _of_dictionary(array: Any) -> Raw:
    """Leave out the dictionary's unused values, which a fault in would be no row's."""
    codes, used = number_values(_codes(array).astype(np.int64))
    if used[0] < 0:
        codes, used = codes - 1, used[1:]
    dictionary = array.dictionary
    if dictionary.null_count or dictionary.type not in (pa.string(), pa.large_string()):
        return raw_of_objects(array.to_pylist())
    if len(used) < len(dictionary):
        rows = pa.Array.from_buffers(pa.int64(), len(used), [None, pa.py_buffer(used)])
        dictionary = dictionary.take(rows)
    return Labels(codes, objects(dictionary.to_pylist()))


def _codes(array: Any) -> Array:
    codes = _stored(array.indices)
    return np.where(_known(array), codes.astype(np.int64), -1) if array.null_count else codes


def _stored(array: Any) -> Array:
    kind = array.type
    letter = "f" if pa.types.is_floating(kind) else "iu"[pa.types.is_unsigned_integer(kind)]
    width = kind.bit_width // 8
    return np.frombuffer(array.buffers()[1], f"{letter}{width}", len(array), array.offset * width)


def _known(array: Any) -> Array:
    bits = np.frombuffer(array.buffers()[0], np.uint8)
    known = np.unpackbits(bits, count=array.offset + len(array), bitorder="little")
    return known[array.offset :].view(bool)
