"""Codes such as -9999 that stand for no value, in a file that does not say so."""

import math
import re
import sys

import numpy as np

from pytest_msd.tables.cells import BadCell
from pytest_msd.tables.table import Array

_LOGGER_CODES = (6999, 7777, 7999, 8888, 2**15 - 1, 2**16 - 1, 2**31 - 1, 2**32 - 1)
_EXACT_FILLS = (9.969209968386869e36, float(np.finfo(np.float32).max), sys.float_info.max)
"""NetCDF's default, and the largest floats, which GIS programs write for no value."""
_ROUNDED_FILLS = (float(f"{fill:.{digits}e}") for fill in _EXACT_FILLS for digits in range(1, 17))
_FILLS = (*filter(math.isfinite, _ROUNDED_FILLS), float(np.float32(3.4e38)))
_ONLY_NEGATIVE = (99, 888, 888.8, 2**15, 2**31)
_USUAL_CODES = frozenset(
    [*_LOGGER_CODES, *_FILLS, *(-code for code in (*_LOGGER_CODES, *_FILLS, *_ONLY_NEGATIVE))]
)
"""What programs and loggers write, besides nines and huge powers of ten."""
_NINES = re.compile(r"(9\.9+)0*e[+-][0-9]+")
_POWER_OF_TEN = re.compile(r"1\.0*e\+[0-9]+")
_LEAST_FILL = 1e15
"""From here a power of ten is a fill value, or more nines than a float can hold."""
_LARGEST_FLOAT32 = 3.4e38
_FLOAT32_DIGITS = 7


def _spell_digits(value: float) -> str:
    """Return a size as 9.999e+03, less any error that it got from being stored as a float32."""
    size = abs(value)
    if 1e-30 < size < _LARGEST_FLOAT32:
        short = f"{size:.{_FLOAT32_DIGITS - 1}e}"
        stored = float(np.float32(short))
        # Such a number is also printed with nine digits, as -999.900024.
        if stored != float(short) and math.isclose(size, stored, rel_tol=6e-9):
            return short
    return f"{size:.14e}"


def _count_nines(value: float) -> int:
    """Return how many digits a number has, if all are nines and there are several. Else 0."""
    match = _NINES.fullmatch(_spell_digits(value))
    return match[1].count("9") if match else 0


def _may_be_code(value: float) -> bool:
    """Tell whether a number is one that programs and people write for no value."""
    if value in _USUAL_CODES:
        return True
    size = abs(value)
    if size >= _LEAST_FILL and _POWER_OF_TEN.fullmatch(_spell_digits(value)):
        return True
    # Nearly every number is ruled out here, at little cost.
    if not 0.9 < size < math.inf or not f"{size:.14e}".startswith(("9.9", "9.89999")):
        return False
    nines = _count_nines(value)
    if size > 1e9:
        return nines >= 2
    if value < 0:
        return nines >= (3 if size > 1 else 4)
    # 99.9 is often real, as a percentage, and so is 0.9999, as a share.
    return size > 1 and nines >= (3 if size > 100 else 4)


def _spell_code(code: float) -> str:
    """Return text that `missing` matches to exactly this number."""
    short = math.copysign(float(_spell_digits(code)), code)
    if abs(short) < _LARGEST_FLOAT32 and code == float(np.float32(short)):
        code = short
    return repr(code).removesuffix(".0")


class CodeWatch:
    """Follows one column through its batches, since only all of it shows what lies far outside."""

    def __init__(self) -> None:
        self._rows_seen = 0
        self._lowest = np.inf
        self._highest = -np.inf
        self._first_rows: dict[float, int] = {}
        """Where each suspected code first occurs. The lowest and highest leave these out."""

    def see(self, values: Array) -> None:
        """Take note of the values of the next rows."""
        start = self._rows_seen
        self._rows_seen += len(values)
        if values.dtype.kind not in "if" or not values.size:
            return
        # A code that lies between two other values is not far outside, so only the ends matter.
        while True:
            low = float(np.fmin.reduce(values))
            high = float(np.fmax.reduce(values))
            if _may_be_code(low):
                code = low
            elif _may_be_code(high):
                code = high
            else:
                break
            is_code = values == code
            self._first_rows.setdefault(code, start + int(is_code.argmax()))
            values = np.where(is_code, np.nan, values)
        # NaN compares false, so a batch with no values changes nothing.
        self._lowest = min(self._lowest, low)
        self._highest = max(self._highest, high)

    def refuse_stray_codes(self) -> None:
        """Raise BadCell for the first code that lies far outside the rest of the column."""
        for code, row in sorted(self._first_rows.items(), key=lambda item: item[1]):
            if self._is_far_outside(code):
                spelt = _spell_code(code)
                raise BadCell(
                    row,
                    f"{spelt} looks like a code for no value. If it is, set "
                    f"'missing: [{spelt}]'. If it is real, add 'none' to 'missing'.",
                    advised_key="missing",
                )

    def _is_far_outside(self, code: float) -> bool:
        has_other_values = self._highest > -np.inf
        if code <= -99:
            return self._lowest > code / 2
        # -9.99 is an ordinary number where other numbers are negative too.
        if code < 0:
            return has_other_values and self._lowest >= 0
        # Values in the hundreds are common, and so are rounded ones such as 9990. Both have to
        # stand further out than 9999.
        is_rounded = code < 1e8 and code % 10 == 0
        reach = code / 10 if code < 1000 or is_rounded else code / 2
        return has_other_values and self._highest < reach
