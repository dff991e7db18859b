"""The century of a year with two digits, and which end of a date such as 21.04.08 it is at."""

from collections.abc import Sequence

import numpy as np

from pytest_msd.tables.table import Array

_FIRST_YEAR = 1969
_JUMPS_TO_RULE_OUT = 3
_FAR_FUTURE = np.datetime64("2031-01-01")


def add_century(year: Array) -> Array:
    """Return years of two digits as 1969 to 2068."""
    full_year: Array = _FIRST_YEAR + (year - _FIRST_YEAR) % 100
    return full_year


def is_year_first_plausible(year_first: Array, year_last: Sequence[Array]) -> bool:
    """Tell whether a column may well have its year first.

    Args:
        year_first: Its distinct days in the order of their rows, if so. NaT is no such day.
        year_last: The same if the year is last, with the day first and with the month first.
    """
    if not len(year_first) or np.isnat(year_first).any():
        return False
    others = [days for days in year_last if not np.isnat(days).any()]
    if any((days == year_first).all() for days in others):
        return False
    # Rows follow each other closely in time, so the wrong reading jumps about far more.
    jumps = _add_up_jumps(year_first)
    if not jumps:
        return bool(year_first[0] < _FAR_FUTURE)
    return not any(_JUMPS_TO_RULE_OUT * _add_up_jumps(days) <= jumps for days in others)


def _add_up_jumps(days: Array) -> int:
    return int(np.abs(np.diff(days.astype("M8[D]")).astype(np.int64)).sum())
