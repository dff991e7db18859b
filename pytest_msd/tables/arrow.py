"""Arrow's arrays as numpy's. They go through buffers, because `to_numpy` imports pandas."""

from typing import Any

import numpy as np
import pyarrow as pa

from pytest_msd.errors import InputError
from pytest_msd.tables.cells import Raw, objects, spread_over_rows, take_objects
from pytest_msd.tables.conventions import AS_TEXT, Shortcuts
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.options import ReadOptions
from pytest_msd.tables.pandas_periods import take_stored_periods
from pytest_msd.tables.source import IN_MEMORY, ArrayTable
from pytest_msd.tables.table import Array, Labels, Mask, Table
from pytest_msd.tables.times.parsing import parse_iso_dates

MANY_LABELS = 20_000
"""From this many, Arrow's functions repay the import of its compute module."""
_LARGEST_LABEL = 10**18 - 1
"""Text with more digits than this is a code, and no integer."""
_NOT_A_TIME = np.iinfo(np.int64).min


def wrap_arrow_table(data: Any, origin: str, options: ReadOptions) -> Table:
    """Return a table over a polars frame, an Arrow table or anything else that exports to Arrow."""
    try:
        table = pa.RecordBatchReader.from_stream(data).read_all()
    except pa.ArrowException as error:
        raise InputError(f"{origin} is not a table of named columns ({error}).") from None
    # These tables have types of their own, so only a stated format makes a difference to text.
    shortcuts = Shortcuts(exact=not options.date_format)
    return ArrayTable(
        origin,
        "arrow",
        table.column_names,
        options,
        IN_MEMORY,
        size=table.num_rows,
        fetch=lambda position: take_arrow(table.column(position), shortcuts),
    )


def take_arrow(column: Any, shortcuts: Shortcuts = AS_TEXT) -> Raw:
    """Take a column of any type that exports to Arrow, such as a polars Series."""
    array = join_chunks(column)
    kind = array.type
    if array.null_count == len(array):
        return Labels(np.full(len(array), -1), np.empty(0))
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind):
        return take_coded_text(array.cast(pa.large_string()).dictionary_encode(), shortcuts)
    if pa.types.is_dictionary(kind):
        return _take_dictionary(array)
    if pa.types.is_decimal(kind):
        return take_values(array.cast(pa.string()).cast(pa.float64()))
    if pa.types.is_timestamp(kind) and kind.tz:
        return Labels(*number_values(take_values(array)), zoned=True)
    if pa.types.is_date32(kind):
        return take_days(array)
    is_time = pa.types.is_timestamp(kind) or pa.types.is_date(kind) or pa.types.is_duration(kind)
    if is_time or pa.types.is_floating(kind):
        return take_values(array)
    if getattr(kind, "extension_name", None) == "pandas.period":
        return take_stored_periods(array, f"period[{kind.freq}]")
    if not pa.types.is_integer(kind):
        return take_objects(array.to_pylist())
    if not array.null_count:
        return _view_buffer(array)
    is_known = _find_known(array)
    return spread_over_rows(_view_buffer(array)[is_known], is_known)


def join_chunks(column: Any) -> Any:
    """Return a column as one Arrow array."""
    if isinstance(column, pa.Array):
        return column
    if not isinstance(column, pa.ChunkedArray):
        column = pa.chunked_array(column)
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def take_coded_text(array: Any, shortcuts: Shortcuts) -> Labels:
    """Take dictionary-encoded text. Many integers or dates are converted, if that is allowed."""
    texts = array.dictionary
    values = None
    if shortcuts.exact and len(texts) >= MANY_LABELS:
        values = _cast_to_integers(texts)
        if values is None:
            values = cast_to_dates(texts)
    if values is None:
        values = objects(texts.to_pylist())
    return Labels(_take_codes(array), values)


def take_times(texts: Any, shortcuts: Shortcuts) -> Array | Labels:
    """Do what `take_coded_text` does, for plain text that is likely to be distinct ISO times."""
    if shortcuts.exact and len(texts) >= MANY_LABELS:
        times = cast_to_dates(texts)
        if times is not None:
            return times
    return take_coded_text(texts.dictionary_encode(), shortcuts)


def take_days(array: Any) -> Array | Labels:
    """Take dates that are stored as days. They repeat, so only the distinct ones are converted."""
    if array.null_count:
        return take_values(array)
    codes, days = number_values(_view_buffer(array))
    return Labels(codes.astype(np.int32), days.astype("M8[D]").astype("M8[us]"))


def take_values(array: Any) -> Array:
    """Return floats, dates or durations in days, with NaN or NaT where one is null."""
    kind = array.type
    values = _view_buffer(array)
    if pa.types.is_floating(kind):
        return np.where(_find_known(array), values, np.nan) if array.null_count else values
    if array.null_count:
        values = np.where(_find_known(array), values.astype(np.int64), _NOT_A_TIME)
    if pa.types.is_duration(kind):
        days: Array = values.view(f"m8[{kind.unit}]") / np.timedelta64(1, "D")
        return days
    if pa.types.is_date32(kind):
        unit = "D"
    elif pa.types.is_date64(kind):
        unit = "ms"
    else:
        unit = kind.unit
    return values.astype(f"M8[{unit}]").astype("M8[us]", copy=False)


def cast_to_dates(texts: Any) -> Array | None:
    """Return text as dates, if all of it is ISO dates of one length."""
    if parse_iso_dates([texts[0].as_py()]) is None:
        return None
    # Arrow reads some forms that a column refuses, such as an hour alone. Their lengths differ.
    offset_type = np.int64 if pa.types.is_large_string(texts.type) else np.int32
    offsets = np.frombuffer(texts.buffers()[1], offset_type)
    lengths = np.diff(offsets[texts.offset : texts.offset + len(texts) + 1])
    if (lengths != lengths[0]).any():
        return None
    try:
        return take_values(texts.cast(pa.timestamp("us")))
    except pa.ArrowInvalid:
        return None


def _cast_to_integers(texts: Any) -> Array | None:
    """Return text as integers, if that loses nothing, such as the zeros of 007."""
    if not texts[0].as_py().lstrip("-").isdigit():
        return None
    try:
        integers = texts.cast(pa.int64())
    except pa.ArrowInvalid:
        return None
    values = _view_buffer(integers)
    if values.max() > _LARGEST_LABEL or values.min() < -_LARGEST_LABEL:
        return None
    return values if integers.cast(texts.type).equals(texts) else None


def _take_dictionary(array: Any) -> Raw:
    dictionary = array.dictionary
    if dictionary.null_count or dictionary.type not in (pa.string(), pa.large_string()):
        return take_objects(array.to_pylist())
    # The unused values are left out, since a fault in one of them would be no row's.
    codes = _take_codes(array)
    codes, used = number_values(codes if codes.dtype.kind == "i" else codes.astype(np.int64))
    if used[0] < 0:  # The -1 of the nulls was numbered too.
        codes = codes - 1
        used = used[1:]
    if len(used) < MANY_LABELS:
        texts = [dictionary[position].as_py() for position in used.tolist()]
    else:
        rows = pa.Array.from_buffers(pa.int64(), len(used), [None, pa.py_buffer(used)])
        texts = dictionary.take(rows).to_pylist()
    return Labels(codes.astype(np.int32), objects(texts))


def _take_codes(array: Any) -> Array:
    """Return the indices of a dictionary-encoded array, with -1 for a null."""
    codes = _view_buffer(array.indices)
    if not array.null_count:
        return codes
    return np.where(_find_known(array), codes.astype(np.int64), -1)


def _view_buffer(array: Any) -> Array:
    """Return the numbers that an array stores. Where it is null, they may be anything."""
    kind = array.type
    if pa.types.is_floating(kind):
        letter = "f"
    elif pa.types.is_unsigned_integer(kind):
        letter = "u"
    else:
        letter = "i"
    width = kind.bit_width // 8
    return np.frombuffer(array.buffers()[1], f"{letter}{width}", len(array), array.offset * width)


def _find_known(array: Any) -> Mask:
    """Tell which values are not null, in an array that has some nulls."""
    bits = np.frombuffer(array.buffers()[0], np.uint8)
    is_known = np.unpackbits(bits, count=array.offset + len(array), bitorder="little")
    return is_known[array.offset :].view(bool)
