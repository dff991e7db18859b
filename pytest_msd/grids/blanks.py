"""The numbers in a NetCDF variable that stand for no value, and that xarray leaves unmasked."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pytest_msd.tables.table import Array

# What NetCDF leaves in a cell that was never written, unless the variable names its own value.
_UNWRITTEN_FLOAT = 15 * 2.0**119
_UNWRITTEN_BY_TYPE = {
    "i2": -32767,
    "u2": 65535,
    "i4": -2147483647,
    "f4": _UNWRITTEN_FLOAT,
    "f8": _UNWRITTEN_FLOAT,
}


class Blanks(NamedTuple):
    """What stands for no value: some codes, and whatever is below `low` or above `high`."""

    codes: tuple[float, ...] = ()
    low: float = -np.inf
    high: float = np.inf

    # A code may be too large for the values' type, and then simply matches none.
    @np.errstate(over="ignore")
    def replace_with_nan(self, values: Array) -> Array:
        """Return the values with NaN for each blank. They are copied only if they have one."""
        masks = [values == code for code in self.codes]
        if self.low > -np.inf:
            masks.append(values < self.low)
        if self.high < np.inf:
            masks.append(values > self.high)
        for is_blank in masks:
            if is_blank.any():
                values = np.where(is_blank, np.nan, values)
        return values


NO_BLANKS = Blanks()


def find_blanks(variable: Any, missing: Sequence[float] = (), as_stored: bool = False) -> Blanks:
    """Return a variable's own codes for no value, with the user's.

    Args:
        variable: An xarray Variable, with its packing undone.
        missing: The user's codes.
        as_stored: Whether it comes straight from a file. Only then does its valid range count,
            since attributes outlive a change of units.
    """
    if variable.dtype.kind not in "fiu":
        return NO_BLANKS
    stored_type = np.dtype(variable.encoding.get("dtype", variable.dtype))
    codes = (*missing, *_find_unmasked_codes(variable, stored_type))
    if not as_stored:
        return Blanks(codes)
    return Blanks(codes, *_find_valid_range(variable, stored_type))


def _find_unmasked_codes(variable: Any, stored_type: np.dtype[Any]) -> list[float]:
    """Return the file's codes that xarray has not masked, as they are after unpacking."""
    encoding = variable.encoding
    codes = _find_mistyped_codes(encoding, stored_type)
    unwritten = _UNWRITTEN_BY_TYPE.get(f"{stored_type.kind}{stored_type.itemsize}")
    if unwritten and "source" in encoding and "_FillValue" not in encoding:
        codes.append(unwritten)
    # To equal the values, the codes must be rounded and unpacked in the values' own precision.
    read_type = variable.dtype if variable.dtype.kind == "f" else float
    with np.errstate(all="ignore"):
        return list(_unpack(np.array(codes, read_type), encoding).tolist())


def _find_mistyped_codes(encoding: Mapping[str, Any], stored_type: np.dtype[Any]) -> list[float]:
    """Return each `missing_value` that is of another type than the values.

    To xarray the double 1e20 is not the float 1e20, and the text '-9999' is no number at all.
    """
    codes = []
    for code in np.ravel(encoding.get("missing_value", ())):
        if code is None or code.dtype == stored_type:
            continue
        try:
            # Its shortest spelling is the number that was meant, in any precision.
            codes.append(float(code.astype(str)))
        except ValueError:
            continue
    return codes


def _find_valid_range(variable: Any, stored_type: np.dtype[Any]) -> tuple[float, float]:
    """Return the least and the greatest value that the attributes allow."""
    attrs = variable.attrs
    encoding = variable.encoding
    stated = attrs.get("valid_range", (attrs.get("valid_min"), attrs.get("valid_max")))
    # With `_Unsigned`, the bounds may be written as signed numbers or not.
    if np.shape(stated) != (2,) or "_Unsigned" in encoding:
        return -np.inf, np.inf

    def read_bound(bound: Any, room: float, default: float) -> float:
        kind = np.asarray(bound).dtype.kind
        if kind not in "iuf":
            return default
        is_packed = kind != "f" and stored_type.kind != "f"
        if is_packed:
            return float(_unpack(float(bound) + room, encoding))
        return float(bound)

    # Half a step of room keeps the rounding of unpacking from hiding an end value.
    ends = (read_bound(stated[0], -0.5, -np.inf), read_bound(stated[1], 0.5, np.inf))
    # A negative `scale_factor` swaps them.
    low, high = sorted(ends)
    return low, high


def _unpack(stored: Any, encoding: Mapping[str, Any]) -> Any:
    return stored * encoding.get("scale_factor", 1) + encoding.get("add_offset", 0)
