"""The CF conventions as models really follow them: packing, fill values and units of time."""

import re
import warnings
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.grids.calendars import times_of
from pytest_msd.grids.classic import require_whole
from pytest_msd.tables.table import Array

_PACKING = ("_FillValue", "missing_value", "scale_factor", "add_offset")
_SINCE_A_DATE = re.compile(r"\s*(.+?)s? since\s+(-?\d.*)")
_SECONDS = {"day": 86_400, "hour": 3600, "minute": 60}
_MONTHS = {"month": 1, "year": 12}


class Period(NamedTuple):
    """What each time of an axis stands for, according to its bounds."""

    days: float
    stamped_at_end: bool


def decoded(dataset: Any, origin: str) -> Any:
    """Apply whatever fill values, packing and calendars an xarray Dataset has not yet had."""
    import xarray

    variables = dataset.variables
    for source in {variable.encoding.get("source") for variable in variables.values()} - {None}:
        require_whole(source, origin)
    since = {n: str(v.attrs["units"]) for n, v in variables.items() if _is_since(v)}
    if not since and not any(v.attrs.keys() & _PACKING for v in variables.values()):
        return dataset
    # 'days since sowing' is a plain number, which xarray would take for a faulty date.
    plain = {name: units for name, units in since.items() if not _SINCE_A_DATE.match(units)}
    dataset = dataset.copy()
    for name in plain:
        del dataset.variables[name].attrs["units"]
    for name in since.keys() - plain.keys():
        dataset = dataset.assign(_mended_times(dataset.variables, name))
    try:
        with warnings.catch_warnings(action="ignore"):
            dataset = xarray.decode_cf(dataset, decode_timedelta=False)
    except (ValueError, OverflowError, TypeError) as error:
        raise InputError(
            f"{origin} breaks the CF conventions: {str(error).split('. Try')[0]}. "
            "Correct that attribute."
        ) from None
    for name, units in plain.items():
        dataset.variables[name].attrs["units"] = units
    return dataset


def bounds_name(variable: Any) -> Hashable:
    """Return the name of the variable that holds a coordinate's bounds, if it names one."""
    name: Hashable = variable.attrs.get("bounds", variable.encoding.get("bounds"))
    return name


def period_of(times: Any, variables: Mapping[Hashable, Any]) -> Period | None:
    """Read the bounds of an axis of decoded times, if it has any."""
    bounds = variables.get(bounds_name(times))
    if bounds is None or bounds.shape != (times.size, 2) or times.ndim != 1 or not times.size:
        return None
    # CESM's first record can be an instant, so look at the last ones.
    stamps, (starts, ends) = times[-12:].values, bounds[-12:].values.T
    if not (times_of(stamps) and times_of(ends)):
        return None
    return Period(usual_days(ends - starts), bool(((stamps == ends) & (starts < ends)).any()))


def usual_days(spans: Array) -> float:
    """Return the median of some spans of time."""
    return float(np.median(abs(spans.astype("m8[s]") / np.timedelta64(1, "D"))))


def _is_since(variable: Any) -> bool:
    return "since" in str(variable.attrs.get("units"))


def _mended_times(variables: Mapping[Hashable, Any], name: Hashable) -> dict[Hashable, Any]:
    """Return an axis of times, and its bounds, if xarray cannot decode them as they were meant."""
    axis, found = variables[name], _SINCE_A_DATE.match(str(variables[name].attrs["units"]))
    if not found or axis.dims != (name,) or axis.dtype.kind not in "fiu":
        return {}
    unit, mended = found[1].lower(), {}
    for own in filter(variables.__contains__, (name, bounds_name(axis))):
        variable = variables[own].to_base_variable()
        if unit in _MONTHS:
            # Calendar months are meant, and only in this calendar are all of them as long.
            mended[own] = variable.copy(data=variable.values * float(_MONTHS[unit]))
            mended[own].attrs |= {"units": f"months since {found[2]}", "calendar": "360_day"}
        elif unit in _SECONDS and variable.dtype == np.float32:
            mended[own] = variable.copy(data=_unrounded(variable.values, _SECONDS[unit]))
    return mended


def _unrounded(values: Array, seconds: int) -> Array:
    """Return the round times that these float32 stand for: 07:00, and not 06:59:59.999."""
    for step in (1800, 300, 60, 1):
        meant = np.round(values.astype(float) * seconds / step) * step / seconds
        if (abs(meant - values) <= np.spacing(abs(values))).all():
            return np.asarray(meant)
    return values
