"""Lists, pandas objects and whatever else callers pass, turned into numpy arrays."""

import sys
from collections.abc import Sequence
from datetime import UTC, date
from typing import Any

import numpy as np

from pytest_msd.errors import InputError, Spoilt
from pytest_msd.grids.dask import compute_if_lazy, is_dask
from pytest_msd.grids.unread import read_if_unread
from pytest_msd.tables.cells import is_missing
from pytest_msd.tables.table import Array, Floats
from pytest_msd.tables.times import dates_as_days
from pytest_msd.text import format_cell

_SEARCHED_FOR_DATES = 64
"""An array of objects holds dates if one of this many first items is one."""
_PLACES_NAMED = 3


def is_xarray(values: Any) -> bool:
    """Tell an xarray object, without importing xarray."""
    xarray = sys.modules.get("xarray")
    return xarray is not None and isinstance(values, xarray.DataArray | xarray.Dataset)


def is_pandas(values: Any) -> bool:
    """Tell a Series or a data frame, without importing pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(values, pandas.Series | pandas.DataFrame)


def are_same_labels(index: Any, other: Any) -> bool:
    """Tell whether two pandas indexes pair by position."""
    return bool(index.equals(other)) and not has_reordered_levels(index, other)


def has_reordered_levels(index: Any, other: Any) -> bool:
    """Tell whether two pandas indexes have levels of the same names, in another order."""
    if index.nlevels == 1 or list(index.names) == list(other.names):
        return False
    return sorted(map(str, index.names)) == sorted(map(str, other.names))


def to_floats(values: Any, name: str) -> Floats:
    """Return float64 values, with NaN for what is masked or missing and with dates in days."""
    array = as_array(values, name)
    if np.ma.isMaskedArray(array):
        return np.where(np.ma.getmaskarray(array), np.nan, to_floats(np.ma.getdata(array), name))
    kind = array.dtype.kind
    if kind == "M":
        return dates_as_days(array)
    if kind == "O" and array.size:
        first = array.flat[0]
        if isinstance(first, Spoilt):
            raise InputError(first.fault)
    if kind in "fiubO":
        try:
            return array.astype(np.float64, copy=False)
        except (TypeError, ValueError, OverflowError):
            pass
    raise InputError(
        f"{name} must be an array or list of real numbers, but {_describe_content(array)}. "
        "Pass the column of values itself."
    )


def _describe_content(array: Array) -> str:
    if array.dtype == object and array.ndim == 0:
        # numpy wraps a dict, a set or a generator whole.
        return f"is a {type(array.item()).__name__}"
    return "holds text" if array.dtype.kind in "UST" else f"holds {array.dtype} values"


def as_array(values: Any, name: str) -> Array:
    """Return a numpy array of the values' own type. Masks stay, and dates become datetime64."""
    values = read_if_unread(values)
    if is_pandas(values):
        plain = values.to_numpy()
        values = values.to_numpy(na_value=np.nan) if plain.dtype == object else plain
    elif isinstance(values, list | tuple) and values and hasattr(values[0], "shape"):
        values = _keep_masks(values)
    elif is_dask(values):
        values = np.asarray(compute_if_lazy(values))
    try:
        array: Array = values if np.ma.isMaskedArray(values) else np.asarray(values)
        if array.dtype == object and _holds_dates(array):
            dates = [_as_naive_date(item) for item in array.flat]
            return np.array(dates, "datetime64[us]").reshape(array.shape)
    except ValueError:
        raise InputError(
            f"{name} has rows of different lengths or kinds. Pad the shorter ones with NaN."
        ) from None
    return array


def spread_over_points(values: Any, shape: tuple[int, ...], name: str) -> Array:
    """Return a value for each point, given either just those or one value for all."""
    array = as_array(values, name)
    if array.ndim == 0:
        return np.broadcast_to(array, shape)
    if array.shape != shape:
        raise InputError(
            f"{name} has shape {array.shape}, but the points have {shape}. Give one for each point."
        )
    return array


def name_places(places: Array, shape: tuple[int, ...], axes: Sequence[Any]) -> str:
    """Name the first few of some points, as the caller would index them.

    Args:
        places: The flat indices of the points.
        shape: The shape of all the points.
        axes: The labels along each axis, or nothing if the measurements have no labels.
    """
    parts: Sequence[Any] = np.unravel_index(places[:_PLACES_NAMED], shape or (1,))
    if axes:
        parts = [axes[axis][positions] for axis, positions in enumerate(parts)]
    names = ", ".join(
        f"[{', '.join(map(format_cell, place))}]" for place in zip(*parts, strict=True)
    )
    return f"{names} and more" if len(places) > _PLACES_NAMED else names


def _keep_masks(rows: Sequence[Any]) -> Any:
    """Return a list of arrays as a masked array if any of them has a mask."""
    if all(issubclass(kind, np.generic) or kind is np.ndarray for kind in set(map(type, rows))):
        return rows
    rows = list(map(read_if_unread, rows))
    is_ragged = len(set(map(np.shape, rows))) > 1
    return np.ma.stack(rows) if any(map(np.ma.isMaskedArray, rows)) and not is_ragged else rows


def _holds_dates(objects: Array) -> bool:
    return any(isinstance(item, date) for item in objects.flat[:_SEARCHED_FOR_DATES])


def _as_naive_date(item: Any) -> Any:
    """Return a date without a zone, in UTC if it had one, and None for a missing one."""
    if is_missing(item):
        return None
    if getattr(item, "tzinfo", None):
        return item.astimezone(UTC).replace(tzinfo=None)
    return item
