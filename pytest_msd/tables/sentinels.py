"""Codes such as -9999 that stand for no value, in a file that does not say so."""

import numpy as np

from pytest_msd.tables.cells import BadCell
from pytest_msd.tables.table import Array

_LOGGER_CODES = (6999, 7777, 7999, 8888, 32767)
_FILLS = (9.99e8, 1e20, 1e30, 9.99e33, 1e34, 1e35, 1e36, 9.96921e36, 9.969209968386869e36, 1e37)
_ONLY_NEGATIVE = (888, 32768, 1e38, 3.4028235e38)


def _list_usual_codes() -> frozenset[float]:
    """Return the codes that programs and loggers write, also as a float32 stores them."""
    nines = [
        float("9" * whole + "." + "9" * decimals) for whole in range(2, 10) for decimals in range(5)
    ]
    # 99 and 99.9 are often real, as percentages.
    positive = [*(code for code in nines if code > 100), *_LOGGER_CODES, *_FILLS]
    negative = [-code for code in (*nines, *_LOGGER_CODES, *_FILLS, *_ONLY_NEGATIVE)]
    exact = np.array(positive + negative)
    # The nearest float32 to a long row of nines is a round number, which is no code.
    survives_rounding = (np.abs(exact) < 9999.9995) | (np.abs(exact) > 1e10)
    rounded = exact.astype(np.float32)[survives_rounding]
    return frozenset(exact.tolist() + rounded.tolist())


_USUAL_CODES = _list_usual_codes()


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
            code = low if low in _USUAL_CODES else high
            if code not in _USUAL_CODES:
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
                raise BadCell(
                    row,
                    f"{code:.7g} looks like a code for no value. If it is, set "
                    f"'missing: [{code:.7g}]'. If it is real, add 'none' to 'missing'.",
                    advised_key="missing",
                )

    def _is_far_outside(self, code: float) -> bool:
        if code < 0:
            return self._lowest > code / 2
        # Values in the hundreds are common, so 999 has to stand further out than 9999.
        reach = code / 10 if code < 1000 else code / 2
        has_other_values = self._highest > -np.inf
        return has_other_values and self._highest < reach
