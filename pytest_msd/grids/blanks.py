"""The numbers in a NetCDF variable that stand for no value, and that xarray leaves unmasked."""

import warnings
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from pytest_msd.tables.table import Array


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


def find_default_fill(variable: Any) -> float | None:
    """Return what NetCDF leaves in a variable's unwritten cells, unless it names its own value."""
    encoding = variable.encoding
    if "source" not in encoding or "_FillValue" in encoding or "_FillValue" in variable.attrs:
        return None
    stored_type = np.dtype(encoding.get("dtype", variable.dtype))
    # The NetCDF User Guide makes every value of a byte a valid one.
    if stored_type.itemsize == 1 or stored_type.kind not in "fiu" or not find_spec("netCDF4"):
        return None
    with warnings.catch_warnings(action="ignore"):
        from netCDF4 import default_fillvals

    fills: Mapping[str, Any] = default_fillvals
    return fills.get(f"{stored_type.kind}{stored_type.itemsize}")


def _find_unmasked_codes(variable: Any, stored_type: np.dtype[Any]) -> list[float]:
    """Return the file's codes that xarray has not masked, as they are after unpacking."""
    encoding = variable.encoding
    codes = _find_mistyped_codes(encoding, stored_type)
    if encoding.get("_Unsigned") == "true":
        stated = np.ravel(encoding.get("missing_value", ()))
        codes += [_as_unsigned(code, stored_type) for code in stated if code.dtype.kind == "i"]
    unwritten = find_default_fill(variable)
    if unwritten is not None:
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


@np.errstate(over="ignore")
def _find_valid_range(variable: Any, stored_type: np.dtype[Any]) -> tuple[float, float]:
    """Return the least and the greatest value that the attributes allow."""
    attrs = variable.attrs
    encoding = variable.encoding
    stated = attrs.get("valid_range", (attrs.get("valid_min"), attrs.get("valid_max")))
    if np.shape(stated) != (2,):
        return -np.inf, np.inf
    kinds = [np.asarray(bound).dtype.kind for bound in stated]
    low, high = (
        float(bound) if kind in "iuf" else default
        for bound, kind, default in zip(stated, kinds, (-np.inf, np.inf), strict=True)
    )
    if stored_type.kind == "f":
        # An end value is unpacked in the values' own precision, as they are.
        ends = np.array([low, high]).astype(stored_type).astype(variable.dtype)
    elif "f" in kinds:
        # CF asks for bounds of the stored type. Floats for integers are meant as unpacked ones.
        return min(low, high), max(low, high)
    else:
        if encoding.get("_Unsigned") == "true":
            low, high = _as_unsigned(low, stored_type), _as_unsigned(high, stored_type)
        # Half a step of room keeps the rounding of unpacking from hiding an end value.
        ends = np.array([low - 0.5, high + 0.5])
    # A negative `scale_factor` swaps them.
    low, high = sorted(_unpack(ends, encoding).tolist())
    return low, high


def _as_unsigned(number: float, stored_type: np.dtype[Any]) -> float:
    """Return what an attribute of an unsigned variable means, if it is stored with a sign."""
    if -np.inf < number < 0:
        return float(number) + 2.0 ** (8 * stored_type.itemsize)
    return float(number)


def _unpack(stored: Any, encoding: Mapping[str, Any]) -> Any:
    return stored * encoding.get("scale_factor", 1) + encoding.get("add_offset", 0)
