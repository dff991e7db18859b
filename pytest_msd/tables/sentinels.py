"""Codes such as -9999 that stand for no value, in a file that does not say so."""

import numpy as np

from pytest_msd.tables.cells import BadCell
from pytest_msd.tables.table import Array

_NINES = [float(f"{'9' * whole}.{'9' * more}") for whole in range(2, 10) for more in range(5)]
_LOGGERS = (6999, 7777, 7999, 8888, 32767)
_FILLS = (9.99e8, 1e20, 1e30, 9.99e33, 1e34, 1e35, 1e36, 9.96921e36, 9.969209968386869e36, 1e37)
_HIGH = (*(code for code in _NINES if code > 100), *_LOGGERS, *_FILLS)
_LOW = (*_NINES, *_LOGGERS, *_FILLS, 888, 32768, 1e38, 3.4028235e38)
_EXACT = np.array([*_HIGH, *(-code for code in _LOW)])
# The nearest float32 to a long row of nines is a round number, which is no code.
_ROUNDED = _EXACT.astype(np.float32)[(np.abs(_EXACT) < 9999.9995) | (np.abs(_EXACT) > 1e10)]
_CODES = frozenset([*_EXACT.tolist(), *_ROUNDED.tolist()])


class Watch:
    """Follows one column through its batches, since only all of it shows what lies far outside."""

    def __init__(self) -> None:
        self._low, self._high = np.inf, -np.inf
        self._suspects: dict[float, int] = {}

    def see(self, values: Array, start: int) -> None:
        """Take note of the values from this row on."""
        if values.dtype.kind not in "if" or not values.size:
            return
        while True:
            low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
            # A code that lies between two other values is not far outside.
            if (code := low if low in _CODES else high) not in _CODES:
                break
            suspect = values == code
            self._suspects.setdefault(code, start + int(suspect.argmax()))
            values = np.where(suspect, np.nan, values)
        # NaN compares false, so a batch with no values changes nothing.
        self._low, self._high = min(self._low, low), max(self._high, high)

    def finish(self) -> None:
        """Raise BadCell for a code that lies far outside the rest of the column."""
        for code, row in sorted(self._suspects.items(), key=lambda item: item[1]):
            # Values in the hundreds are common, so 999 has to stand further out than 9999.
            reach = code / (10 if 0 < code < 1000 else 2)
            if self._low > reach if code < 0 else -np.inf < self._high < reach:
                raise BadCell(
                    row,
                    f"{code:.7g} looks like a code for no value. If it is, set "
                    f"'missing: [{code:.7g}]'. If it is real, add 'none' to 'missing'.",
                )
