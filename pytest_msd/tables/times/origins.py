"""The start of the year from which dates are counted, so that those of several years compare.

Counted from one fixed day, the years between the dates would be all of their variance, and any
model would have an NSE near 1. All dates here are days since 1970.
"""

import numpy as np

from pytest_msd.tables.table import Floats

_DAYS_IN_YEAR = 365
_DAYS_BEFORE_MONTH = np.array([0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334])
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


def choose_first_month(measured: Floats) -> int:
    """Return the month, from 0, that starts a year which cuts no season of some dates in two.

    It is January if the longest stretch of the year with no date includes New Year, and otherwise
    the month whose first day is furthest from any date.
    """
    days = np.floor(measured[~np.isnan(measured)]).astype("datetime64[D]")
    in_year = np.unique((days - days.astype("datetime64[Y]")).astype(np.intp))
    over_new_year = in_year[0] + _DAYS_IN_YEAR - in_year[-1]
    if over_new_year >= np.diff(in_year).max(initial=0):
        return 0
    distances = abs(in_year[:, None] - _DAYS_BEFORE_MONTH)
    return int(np.minimum(distances, _DAYS_IN_YEAR - distances).min(axis=0).argmax())


def find_day_zero(measured: Floats, first_month: int) -> Floats:
    """Return the day before the start of each date's year, so that the start is day 1."""
    months = np.floor(measured).astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    starts = (months - (months - first_month) % 12).astype("datetime64[M]")
    return np.asarray(starts.astype("datetime64[D]").astype(np.float64) - 1)


def name_year_scale(first_month: int) -> str:
    """Say what the days from `find_day_zero` are, as an axis would."""
    if first_month == 0:
        return "day of the year"
    return f"day of the year from 1 {_MONTHS[first_month]}"
