"""Tables that are Python objects: dicts, records, structured arrays and data frames."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from pytest_msd.errors import InputError, plural
from pytest_msd.tables.cells import Raw, raw_of_array, raw_of_objects
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.options import ReadOptions
from pytest_msd.tables.source import ArrayTable
from pytest_msd.tables.table import Labels, Table

_USUAL = (np.ndarray, list, tuple)
_NO_COLUMNS = (str, bytes, Mapping, set, frozenset)
_KINDS = "a path, a dict of columns, a list of records or a data frame"


def table_of(data: Any, origin: str, options: ReadOptions) -> Table:
    """Wrap an object. Its columns are converted only when they are asked for."""
    library = type(data).__module__.partition(".")[0]
    if library == "xarray":
        from pytest_msd.grids.table import of_dataset

        return of_dataset(data, origin, options)
    if isinstance(data, Mapping):
        return of_columns(list(data), list(data.values()), origin, "dict", options)
    if isinstance(data, np.ndarray) and data.dtype.names:
        names = data.dtype.names
        return of_columns(names, [data[name] for name in names], origin, "array", options)
    if hasattr(data, "iloc") and hasattr(data, "index"):
        return _of_pandas(data, origin, options)
    if library == "polars" and hasattr(data, "collect"):
        data = data.collect()
    if hasattr(data, "__arrow_c_stream__"):
        from pytest_msd.tables.arrow import of_stream

        return of_stream(data, origin, options)
    if isinstance(data, Iterable) and not isinstance(data, bytes | np.ndarray):
        return of_records(list(data), origin, "records", options)
    what = "None" if data is None else f"of type {type(data).__name__}"
    raise InputError(f"{origin} is {what}, which has no named columns. Give {_KINDS}.")


def of_columns(
    keys: Sequence[Any],
    columns: Sequence[Any],
    origin: str,
    format: str,
    options: ReadOptions,
    watched: bool = False,
) -> Table:
    """Return a table over sequences or arrays of one length."""
    names = list(map(str, keys))
    if not names:
        raise InputError(f"{origin} is empty: it has no columns.")
    size, index = _length(columns[0], names[0], origin), None
    for name, column in zip(names, columns, strict=True):
        if (own := _length(column, name, origin)) != size:
            raise InputError(
                f"{origin}: column {name!r} has {plural(own, 'value')} and {names[0]!r} has "
                f"{size}. Give every column one value for each row."
            )
        if hasattr(column, "iloc"):
            if index is not None and not column.index.equals(index):
                raise InputError(
                    f"{origin}: the index of column {name!r} differs from those before it. "
                    "Put the Series in one data frame, which aligns them."
                )
            index = column.index

    def fetch(position: int) -> Raw:
        return _raw(columns[position], names[position], origin)

    return ArrayTable(origin, format, names, options, size, fetch, plain=True, watched=watched)


def of_records(
    records: Sequence[Any], origin: str, format: str, options: ReadOptions, watched: bool = False
) -> Table:
    """Return a table over dicts, named tuples or dataclasses. An absent field is missing."""
    if not records:
        raise InputError(f"{origin} is empty: it has no rows.")
    if set(map(type, records)) != {dict}:
        records = [_fields(record, row, origin) for row, record in enumerate(records)]
    keys = list(records[0])
    if len(set().union(*records)) > len(keys):
        keys = list({key: None for record in records for key in record})

    def fetch(position: int) -> Raw:
        return raw_of_objects(list(map(dict.get, records, repeat(keys[position]))))

    names, size = list(map(str, keys)), len(records)
    return ArrayTable(origin, format, names, options, size, fetch, plain=True, watched=watched)


def _fields(record: Any, row: int, origin: str) -> Any:
    if isinstance(record, Mapping):
        return dict(record)
    if hasattr(record, "_asdict"):
        return record._asdict()
    if dataclasses.is_dataclass(record):
        return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    raise InputError(
        f"{origin}, row {row + 1} is of type {type(record).__name__}, which has no named "
        "fields. Give each row as a dict, a named tuple or a dataclass."
    )


def _length(column: Any, name: str, origin: str) -> int:
    if getattr(column, "ndim", 1) == 0 or not (
        isinstance(column, _USUAL)
        or (hasattr(column, "__len__") and not isinstance(column, _NO_COLUMNS))
    ):
        raise InputError(
            f"{origin}: column {name!r} is of type {type(column).__name__}. "
            "Give a list or an array, with one value for each row."
        )
    return len(column)


def _raw(column: Any, name: str, origin: str) -> Raw:
    if isinstance(column, list | tuple):
        return raw_of_objects(column)
    if not isinstance(column, np.ndarray):
        if type(column).__module__.startswith("pandas"):
            return _raw_of_pandas(column)
        if hasattr(column, "__arrow_c_stream__") or hasattr(column, "__arrow_c_array__"):
            from pytest_msd.tables.arrow import raw_of_any

            return raw_of_any(column)
        column = np.asarray(column)
    if column.ndim != 1:
        raise InputError(
            f"{origin}: column {name!r} has shape {column.shape}. Give one value for each row."
        )
    return raw_of_array(column)


def _of_pandas(frame: Any, origin: str, options: ReadOptions) -> Table:
    pairs = list(frame.items()) if frame.ndim == 2 else [(frame.name or "value", frame)]
    index, taken = frame.index, {name for name, _ in pairs}
    levels = [
        (name, index.get_level_values(level))
        for level, name in enumerate(index.names)
        if name is not None and name not in taken
    ]
    if index.names == [None] and index.dtype.kind == "M" and "date" not in taken:
        levels = [("date", index)]
    pairs = levels + pairs
    return of_columns([p[0] for p in pairs], [p[1] for p in pairs], origin, "pandas", options)


def _raw_of_pandas(column: Any) -> Raw:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return raw_of_array(column.to_numpy())
    if getattr(column.dtype, "tz", None):
        codes, values = number_values(column.to_numpy("M8[us]"))
        return Labels(codes, values, zoned=True)
    try:
        codes, values = column.factorize()
    except TypeError:
        return raw_of_objects(column.tolist())
    inner = raw_of_objects(values.tolist())
    if isinstance(inner, Labels):
        return raw_of_objects(column.tolist())
    return Labels(codes, inner if isinstance(inner, np.ndarray) else np.array(inner, object))
