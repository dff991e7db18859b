"""Tables that are Python objects: dicts, records, structured arrays and data frames."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from pytest_msd.errors import InputError, plural
from pytest_msd.grids.unread import read_if_unread
from pytest_msd.tables.cells import Raw, take_array, take_objects
from pytest_msd.tables.conventions import Shortcuts
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.options import ReadOptions
from pytest_msd.tables.pandas_periods import are_years, convert_periods, is_period_type
from pytest_msd.tables.source import IN_MEMORY, ArrayTable, TableTraits
from pytest_msd.tables.table import Labels, Table

_NOT_COLUMNS = (str, bytes, Mapping, set, frozenset)


def wrap_object(data: Any, origin: str, options: ReadOptions) -> Table:
    """Return a table over an object. Its columns are converted only when they are asked for."""
    data = read_if_unread(data)
    # Libraries are known by name, so that none is imported for a user who lacks it.
    library = type(data).__module__.partition(".")[0]
    if library == "xarray":
        from pytest_msd.grids.table import of_dataset

        return of_dataset(data, origin, options)
    if isinstance(data, Mapping):
        return wrap_columns(list(data.items()), origin, "dict", options, IN_MEMORY)
    if isinstance(data, np.ndarray) and data.dtype.names:
        fields = [(name, data[name]) for name in data.dtype.names]
        return wrap_columns(fields, origin, "array", options, IN_MEMORY)
    if hasattr(data, "iloc") and hasattr(data, "index"):
        return wrap_columns(_list_pandas_columns(data), origin, "pandas", options, IN_MEMORY)
    if library == "polars" and hasattr(data, "collect"):
        data = data.collect()
    if hasattr(data, "__arrow_c_stream__"):
        from pytest_msd.tables.arrow import wrap_arrow_table

        return wrap_arrow_table(data, origin, options)
    if isinstance(data, Iterable) and not isinstance(data, bytes | np.ndarray):
        return wrap_records(list(data), origin, "records", options, IN_MEMORY)
    what = "None" if data is None else f"of type {type(data).__name__}"
    raise InputError(
        f"{origin} is {what}, which has no named columns. "
        "Give a path, a dict of columns, a list of records or a data frame."
    )


def wrap_columns(
    columns: Sequence[tuple[Any, Any]],
    origin: str,
    format: str,
    options: ReadOptions,
    traits: TableTraits,
) -> Table:
    """Return a table over pairs of a name and a sequence or array. The rest is for `ArrayTable`."""
    if not columns:
        raise InputError(f"{origin} is empty: it has no columns.")
    names = [str(name) for name, _ in columns]
    values = [read_if_unread(column) for _, column in columns]
    size = _count_rows(names, values, origin)

    def fetch(position: int) -> Raw:
        return _take_column(values[position], names[position], origin, options)

    return ArrayTable(origin, format, names, options, traits, size=size, fetch=fetch)


def wrap_records(
    records: Sequence[Any], origin: str, format: str, options: ReadOptions, traits: TableTraits
) -> Table:
    """Return a table over dicts, named tuples or dataclasses. An absent field is missing."""
    if not records:
        raise InputError(f"{origin} is empty: it has no rows.")
    if set(map(type, records)) != {dict}:
        records = [_convert_to_dict(record, row, origin) for row, record in enumerate(records)]
    keys = list(records[0])
    if len(set().union(*records)) > len(keys):
        keys = list(dict.fromkeys(key for record in records for key in record))

    def fetch(position: int) -> Raw:
        key = keys[position]
        return take_objects([record.get(key) for record in records])

    names = list(map(str, keys))
    return ArrayTable(origin, format, names, options, traits, size=len(records), fetch=fetch)


def _convert_to_dict(record: Any, row: int, origin: str) -> Any:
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


def _count_rows(names: Sequence[str], columns: Sequence[Any], origin: str) -> int:
    """Return the length of the columns, or refuse them if their rows do not line up."""
    index = None
    for name, column in zip(names, columns, strict=True):
        if not _is_column(column):
            raise InputError(
                f"{origin}: column {name!r} is of type {type(column).__name__}. "
                "Give a list or an array, with one value for each row."
            )
        if len(column) != len(columns[0]):
            raise InputError(
                f"{origin}: column {name!r} has {plural(len(column), 'value')} and {names[0]!r} "
                f"has {len(columns[0])}. Give every column one value for each row."
            )
        if hasattr(column, "iloc"):
            if index is not None and not column.index.equals(index):
                raise InputError(
                    f"{origin}: the index of column {name!r} differs from those before it. "
                    "Put the Series in one data frame, which aligns them."
                )
            index = column.index
    return len(columns[0])


def _is_column(value: Any) -> bool:
    if getattr(value, "ndim", 1) == 0:
        return False
    if isinstance(value, np.ndarray | list | tuple):
        return True
    return hasattr(value, "__len__") and not isinstance(value, _NOT_COLUMNS)


def _take_column(column: Any, name: str, origin: str, options: ReadOptions) -> Raw:
    if isinstance(column, list | tuple):
        return take_objects(column)
    if not isinstance(column, np.ndarray):
        if type(column).__module__.startswith("pandas"):
            return _take_pandas_column(column)
        if hasattr(column, "__arrow_c_stream__") or hasattr(column, "__arrow_c_array__"):
            from pytest_msd.tables.arrow import take_arrow

            return take_arrow(column, Shortcuts(exact=not options.date_format))
        column = np.asarray(column)
    if column.ndim != 1:
        raise InputError(
            f"{origin}: column {name!r} has shape {column.shape}. Give one value for each row."
        )
    return take_array(column)


def _list_pandas_columns(frame: Any) -> list[tuple[Any, Any]]:
    """Return the named levels of the index, and then the columns of a frame or a Series."""
    columns = list(frame.items()) if frame.ndim == 2 else [(frame.name or "value", frame)]
    taken = {name for name, _ in columns}
    index = frame.index
    if index.names == [None] and _holds_dates(index) and "date" not in taken:
        return [("date", index), *columns]
    levels = [
        (name, index.get_level_values(level))
        for level, name in enumerate(index.names)
        if name is not None and name not in taken
    ]
    return levels + columns


def _holds_dates(index: Any) -> bool:
    if is_period_type(index.dtype):
        return not are_years(index.dtype)
    return index.dtype.kind == "M" or index.inferred_type in ("date", "datetime")


def _take_pandas_column(column: Any) -> Raw:
    if is_period_type(column.dtype):
        return convert_periods(column)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return take_array(column.to_numpy())
    if getattr(column.dtype, "tz", None):
        return Labels(*number_values(column.to_numpy("M8[us]")), zoned=True)
    try:
        codes, distinct = column.factorize()
    except TypeError:  # It holds something that cannot be hashed, such as a list.
        return take_objects(column.tolist())
    values = take_objects(distinct.tolist())
    if isinstance(values, Labels):
        return take_objects(column.tolist())
    return Labels(codes, values if isinstance(values, np.ndarray) else np.array(values, object))
