"""The CF conventions. xarray decodes them, once whatever it does not know has been restated."""

import warnings
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.grids.blanks import find_default_fill
from pytest_msd.grids.calendars import times_of
from pytest_msd.grids.classic import require_whole
from pytest_msd.grids.time_units import (
    TimeUnits,
    counts_leap_seconds,
    decode_own_calendar,
    has_own_calendar,
    is_cheap_to_read,
    parse_time_units,
    remove_leap_seconds,
    restate_times,
)
from pytest_msd.tables.pandas_periods import convert_periods, is_period_type
from pytest_msd.tables.table import Array, Mask

_TIME_ATTRIBUTES = ("units", "calendar", "month_lengths", "leap_year", "leap_month")


def decode_dataset(dataset: Any, origin: str) -> Any:
    """Apply whatever conventions an xarray Dataset has not yet had, and give it numpy's types.

    Args:
        dataset: The Dataset, which is not changed.
        origin: What messages call it.

    Returns:
        A decoded copy, or the Dataset itself if there is nothing to apply.

    Raises:
        InputError: If its file is truncated, or an attribute cannot be applied.
    """
    dataset = _convert_pandas_types(dataset)
    variables = dataset.variables.values()
    sources = {variable.encoding.get("source") for variable in variables} - {None}
    for source in sources:
        require_whole(source, origin)
    if not (sources or dataset.attrs or any(variable.attrs for variable in variables)):
        return dataset
    try:
        with warnings.catch_warnings(action="ignore"):
            return _decode(dataset)
    except (ValueError, OverflowError, TypeError) as error:
        # What follows is advice about xarray's own arguments.
        reason, _, _ = str(error).partition(". Try")
        raise InputError(
            f"{origin} breaks the CF conventions: {reason}. Correct that attribute."
        ) from None


def bounds_name(variable: Any) -> Hashable:
    """Return the name of the variable that holds a coordinate's bounds, or None."""
    attributes = variable.encoding | variable.attrs
    name: Hashable = attributes.get("climatology", attributes.get("bounds"))
    return name


def _decode(dataset: Any) -> Any:
    from xarray.conventions import decode_cf_variables

    # These are copies, whose attributes may be changed.
    stored = {name: variable.to_base_variable() for name, variable in dataset.variables.items()}
    for variable in stored.values():
        _share_units_with_bounds(variable, stored)
        _restate_unsigned(variable)
    times = {}
    for name, variable in stored.items():
        units = parse_time_units(variable.attrs)
        if units and variable.dtype.kind in "fiu":
            times[name] = units
    restated = {}
    gaps = {}
    for name, units in times.items():
        filled, gaps[name] = _fill_gaps(stored[name])
        restated[name] = restate_times(filled, units)

    # xarray decodes only the times that it can, since it takes any units with 'since' for dates.
    as_dates = {
        name: name in times and not has_own_calendar(variable.attrs, times[name])
        for name, variable in stored.items()
    }
    decoded, _, coordinates = decode_cf_variables(
        stored | restated, dataset.attrs, decode_times=as_dates, decode_timedelta=False
    )
    changed = {}
    for name, variable in decoded.items():
        if name in times:
            dates = _apply_calendar(variable, stored[name].attrs, times[name])
            changed[name] = _restore_gaps(dates, gaps[name], name)
        # Decoding wraps even an array that is in memory, which would then count as unread.
        elif not _is_unchanged(stored[name], variable):
            changed[name] = variable
    if changed:
        dataset = dataset.assign(changed)
    new_coordinates = [name for name in dataset.data_vars if name in coordinates]
    return dataset.set_coords(new_coordinates) if new_coordinates else dataset


def _is_unchanged(stored: Any, decoded: Any) -> bool:
    """Tell whether decoding found nothing to apply. It takes away each attribute that it uses."""
    has_same_form = stored.dims == decoded.dims and stored.dtype == decoded.dtype
    return bool(has_same_form and stored.attrs.keys() == decoded.attrs.keys())


def _share_units_with_bounds(times: Any, variables: Mapping[Hashable, Any]) -> None:
    """Give bounds the units and the calendar of their times, which they need not repeat."""
    bounds = variables.get(bounds_name(times))
    if bounds is not None and bounds.dtype.kind in "fiu" and parse_time_units(times.attrs):
        shared = {key: times.attrs[key] for key in _TIME_ATTRIBUTES if key in times.attrs}
        bounds.attrs = shared | bounds.attrs


def _restate_unsigned(variable: Any) -> None:
    """Mark integers as unsigned in the one way that xarray knows. A valid range can say so too."""
    attrs = variable.attrs
    if variable.dtype.kind != "i":
        return
    if "_Unsigned" in attrs:
        attrs["_Unsigned"] = str(attrs["_Unsigned"]).lower()
        return
    stated = np.ravel(
        attrs.get("valid_range", (attrs.get("valid_min", 0), attrs.get("valid_max", 0)))
    )
    is_stored = "source" in variable.encoding and "_Unsigned" not in variable.encoding
    if (
        is_stored
        and stated.dtype.kind in "iu"
        and len(stated) == 2
        and variable.dtype.itemsize <= 2
    ):
        low, high = stated.tolist()
        largest = np.iinfo(variable.dtype).max
        if low >= 0 and largest < high <= 2 * largest + 1:
            attrs["_Unsigned"] = "true"


def _fill_gaps(times: Any) -> tuple[Any, Mask | None]:
    """Return undecoded times with a real one in each gap, and the gaps if there are any.

    In a model's calendar, xarray would decode a gap as the reference date.
    """
    filled = times.to_base_variable()
    unwritten = find_default_fill(times)
    if unwritten is not None:
        filled.attrs["_FillValue"] = times.dtype.type(unwritten)
    if not is_cheap_to_read(times):
        return filled, None
    values = times.values
    is_gap = np.isnan(values)
    for key in ("_FillValue", "missing_value"):
        is_gap |= np.isin(values, filled.attrs.pop(key, ()))
    if not is_gap.any():
        return filled, None
    known = values[~is_gap]
    stand_in = known[0] if known.size else 0
    return filled.copy(data=np.where(is_gap, stand_in, values)), is_gap


def _restore_gaps(variable: Any, is_gap: Mask | None, name: Hashable) -> Any:
    """Return decoded times as datetime64, with NaT in their gaps."""
    if is_gap is None:
        return variable
    times = times_of(variable.values)
    assert times is not None
    if not times.standard.all():
        raise ValueError(f"{name!r} has a _FillValue among dates such as 30 February")
    return variable.copy(data=np.where(is_gap, np.datetime64("NaT", "us"), times.dates()))


def _apply_calendar(variable: Any, stored_attrs: Mapping[str, Any], units: TimeUnits) -> Any:
    """Finish decoding times whose calendar xarray does not have."""
    variable = variable.to_base_variable()
    if has_own_calendar(stored_attrs, units):
        variable = variable.copy(data=decode_own_calendar(variable.values, stored_attrs, units))
        del variable.attrs["units"]
    elif counts_leap_seconds(stored_attrs, units) and variable.dtype.kind == "M":
        variable = variable.copy(data=remove_leap_seconds(variable.values, units))
    return variable


def _convert_pandas_types(dataset: Any) -> Any:
    """Return a Dataset with numpy's types in place of nullable ones, zoned times and the like."""
    import xarray

    converted = {
        name: xarray.Variable(
            variable.dims, _convert_to_numpy(variable).reshape(variable.shape), variable.attrs
        )
        for name, variable in dataset.variables.items()
        if not isinstance(variable.dtype, np.dtype) or is_period_type(_find_index_type(variable))
    }
    return dataset.assign(converted) if converted else dataset


def _find_index_type(variable: Any) -> Any:
    """Return the type of an axis, which older xarray hides behind numpy's objects."""
    if variable.dtype == object and variable.dims == (getattr(variable, "name", None),):
        return variable.to_index().dtype
    return variable.dtype


def _convert_to_numpy(variable: Any) -> Array:
    import pandas

    values = pandas.Series(variable.to_index() if variable.ndim == 1 else variable.values.ravel())
    if is_period_type(values.dtype):
        return convert_periods(values)
    if isinstance(values.dtype, pandas.CategoricalDtype):
        values = pandas.Series(np.asarray(values))
    if values.dtype.kind == "M":
        return np.asarray(values.to_numpy("M8[us]"))
    if values.dtype.kind in "fiub" and values.hasnans:
        return np.asarray(values.to_numpy(float, na_value=np.nan))
    if values.dtype.kind in "fiub":
        return np.asarray(values.to_numpy(getattr(values.dtype, "numpy_dtype", None)))
    return np.asarray(values.to_numpy(object, na_value=None))
