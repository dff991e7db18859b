"""Codes such as -9999 that stand for no value, in a file that does not say so."""

import numpy as np

from pytest_msd.readers.cells import BadCell, among
from pytest_msd.table import Array

_NINES = (999.9, 999.99, 9999, 9999.9, 9999.99, 9999.999, 99999, 99999.9, 999999, 9999999)
_HIGH = (*_NINES, 32767, 1e20, 1e30, 1e36, 9.96921e36, 9.969209968386869e36)
_LOW = (99, 99.9, 99.99, 99.999, 999, 999.999, 32768, 3.4028235e38, *_HIGH)
_EXACT = np.array([*_HIGH, *(-code for code in _LOW)])
_CODES = np.sort(np.append(_EXACT, _EXACT.astype(np.float32)))


class Watch:
    """Follows one column through its batches, since only all of it shows what lies far outside."""

    def __init__(self) -> None:
        self._low, self._high = np.inf, -np.inf
        self._suspects: dict[float, int] = {}

    def see(self, values: Array, start: int) -> None:
        """Take note of the values from this row on."""
        if values.dtype.kind not in "if" or not values.size:
            return
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        if low <= -99 or high >= 999:
            suspect = among(values, _CODES[(low <= _CODES) & (high >= _CODES)])
            if suspect.any():
                codes, first = np.unique(values[suspect], return_index=True)
                for code, row in zip(codes.tolist(), suspect.nonzero()[0][first], strict=True):
                    self._suspects.setdefault(code, start + row)
                rest = np.where(suspect, np.nan, values)
                low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
        # NaN compares false, so a batch with no values changes nothing.
        self._low, self._high = min(self._low, low), max(self._high, high)

    def finish(self) -> None:
        """Raise BadCell for a code that lies far outside the rest of the column."""
        for code, row in sorted(self._suspects.items(), key=lambda item: item[1]):
            if self._low > code / 2 if code < 0 else -np.inf < self._high < code / 10:
                raise BadCell(
                    row,
                    f"{code:.7g} looks like a code for no value. If it is, set "
                    f"'missing: [{code:.7g}]'. If it is real, add 'none' to 'missing'.",
                )
