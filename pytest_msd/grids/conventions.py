"""The CF conventions as models really follow them: packing, fill values and units of time."""

import re
import warnings
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.grids.classic import require_whole
from pytest_msd.tables.table import Array

_PACKING_ATTRIBUTES = ("_FillValue", "missing_value", "scale_factor", "add_offset")
_SINCE_A_DATE = re.compile(r"\s*(?P<unit>.+?)s? since\s+(?P<date>-?\d.*)")
_SECONDS_IN = {"day": 86_400, "hour": 3600, "minute": 60}
_MONTHS_IN = {"month": 1, "year": 12}
# The steps, in seconds, that times are likely to be multiples of. The roundest comes first.
_ROUND_STEPS = (1800, 300, 60, 1)


def decode_dataset(dataset: Any, origin: str) -> Any:
    """Apply whatever fill values, packing and calendars an xarray Dataset has not yet had.

    Args:
        dataset: The Dataset, which is not changed.
        origin: What messages call it.

    Returns:
        A decoded copy, or the Dataset itself if there is nothing to apply.

    Raises:
        InputError: If its file is truncated, or an attribute cannot be applied.
    """
    variables = dataset.variables
    for source in {variable.encoding.get("source") for variable in variables.values()} - {None}:
        require_whole(source, origin)

    date_names = []
    # 'days since sowing' is a plain number, which xarray would take for a faulty date.
    plain_units = {}
    for name, variable in variables.items():
        units = str(variable.attrs.get("units", ""))
        if _SINCE_A_DATE.match(units):
            date_names.append(name)
        elif "since" in units:
            plain_units[name] = units
    is_packed = any(variable.attrs.keys() & _PACKING_ATTRIBUTES for variable in variables.values())
    if not (date_names or plain_units or is_packed):
        return dataset

    dataset = dataset.copy()
    for name in plain_units:
        del dataset.variables[name].attrs["units"]
    for name in date_names:
        _share_units_with_bounds(dataset.variables, name)
    for name in date_names:
        dataset = dataset.assign(_mend_times(dataset.variables, name))
    dataset = _decode_with_xarray(dataset, origin)
    for name, units in plain_units.items():
        dataset.variables[name].attrs["units"] = units
    return dataset


def bounds_name(variable: Any) -> Hashable:
    """Return the name of the variable that holds a coordinate's bounds, or None."""
    attributes = variable.encoding | variable.attrs
    name: Hashable = attributes.get("climatology", attributes.get("bounds"))
    return name


def _share_units_with_bounds(variables: Mapping[Hashable, Any], name: Hashable) -> None:
    """Give bounds the units of their times, which xarray does not do for a climatology."""
    times = variables[name]
    bounds = variables.get(bounds_name(times))
    if bounds is not None and bounds.dtype.kind in "fiu":
        shared = {key: times.attrs[key] for key in ("units", "calendar") if key in times.attrs}
        bounds.attrs = shared | bounds.attrs


def _decode_with_xarray(dataset: Any, origin: str) -> Any:
    import xarray

    try:
        with warnings.catch_warnings(action="ignore"):
            return xarray.decode_cf(dataset, decode_timedelta=False)
    except (ValueError, OverflowError, TypeError) as error:
        # What follows is advice about xarray's own arguments.
        reason, _, _ = str(error).partition(". Try")
        raise InputError(
            f"{origin} breaks the CF conventions: {reason}. Correct that attribute."
        ) from None


def _mend_times(variables: Mapping[Hashable, Any], name: Hashable) -> dict[Hashable, Any]:
    """Return an axis of times, and its bounds, if xarray cannot decode them as they were meant."""
    axis = variables[name]
    units = _SINCE_A_DATE.match(str(axis.attrs["units"]))
    if not units or axis.dims != (name,) or axis.dtype.kind not in "fiu":
        return {}
    unit = units["unit"].lower()
    mended = {}
    for part in (name, bounds_name(axis)):
        if part not in variables:
            continue
        variable = variables[part].to_base_variable()
        if unit in _MONTHS_IN:
            # Calendar months are meant, and only in this calendar are all of them as long.
            mended[part] = variable.copy(data=variable.values * float(_MONTHS_IN[unit]))
            mended[part].attrs |= {"units": f"months since {units['date']}", "calendar": "360_day"}
        elif unit in _SECONDS_IN and variable.dtype == np.float32:
            mended[part] = variable.copy(data=_undo_rounding(variable.values, _SECONDS_IN[unit]))
    return mended


def _undo_rounding(values: Array, seconds_in_unit: int) -> Array:
    """Return the round times that these float32 stand for: 07:00, and not 06:59:59.999."""
    seconds = values.astype(float) * seconds_in_unit
    for step in _ROUND_STEPS:
        meant = np.round(seconds / step) * step / seconds_in_unit
        if (abs(meant - values) <= np.spacing(abs(values))).all():
            return np.asarray(meant)
    return values
