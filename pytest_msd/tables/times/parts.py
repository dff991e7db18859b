"""Dates that are built from numbers: a year, a month and a day, or a year and its day."""

from collections.abc import Callable, Sequence

import numpy as np

from pytest_msd.tables.cells import BadCell
from pytest_msd.tables.table import Array
from pytest_msd.tables.times import NOT_A_DATE

DatePart = Array | int
"""One number for each row, or one for all rows."""

_MINUTES_PER_DAY = 1440
_LAST_YEAR = 9999


def build_dates(
    year: Array, month: DatePart, day: DatePart, hour: DatePart = 0, minute: DatePart = 0
) -> Array:
    """Return datetime64[us], with NaT where a part is NaN. An impossible date raises BadCell."""
    return _build_checked(find_calendar_days, (year, month, day), hour, minute)


def build_dates_from_day_of_year(
    year: Array, day: DatePart, hour: DatePart = 0, minute: DatePart = 0
) -> Array:
    """Return what `build_dates` does, where 1 January is day 1."""
    return _build_checked(find_days_of_year, (year, day), hour, minute)


def build_logged_times(year: Array, day: Array, hour: Array, minute: DatePart = 0) -> Array:
    """Return what `build_dates_from_day_of_year` does, for a table that has the hour.

    Loggers write the midnight that ends a year as hour 0 of the day after its last.
    """
    is_leap = (year % 4 == 0) & ((year % 100 != 0) | (year % 400 == 0))
    ends_year = (hour == 0) & (minute == 0) & (day == np.where(is_leap, 367, 366))
    year = np.where(ends_year, year + 1, year)
    return build_dates_from_day_of_year(year, np.where(ends_year, 1, day), hour, minute)


def find_calendar_days(year: Array, month: DatePart, day: DatePart) -> Array:
    """Return the days that these integers name, with NaT where there is no such day."""
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    is_real_month = (month >= 1) & (month <= 12)
    return _count_days_into(months, day, _is_real_year(year) & is_real_month)


def find_days_of_year(year: Array, day: DatePart) -> Array:
    """Return what `find_calendar_days` does, where 1 January is day 1."""
    years = (year - 1970).astype("M8[Y]")
    return _count_days_into(years, day, _is_real_year(year))


def _is_real_year(year: Array) -> Array:
    return (year >= 1) & (year <= _LAST_YEAR)


def _count_days_into(periods: Array, day: DatePart, is_real_period: Array) -> Array:
    """Return that day of each month or year, with NaT where the period has no such day."""
    days = periods.astype("M8[D]") + np.asarray(day - 1).astype("m8[D]")
    is_inside = days.astype(periods.dtype) == periods
    return np.where(is_inside & is_real_period, days, NOT_A_DATE)


def _build_checked(
    find_days: Callable[..., Array], parts: Sequence[DatePart], hour: DatePart, minute: DatePart
) -> Array:
    """Pass the parts to `find_days`, add the time of day, and refuse what is no date."""
    given = np.array(np.broadcast_arrays(*parts, hour, minute), np.float64)
    is_known = ~np.isnan(given).any(axis=0)
    # Clipping keeps an absurd part from overflowing, and still leaves it impossible.
    bounded = np.where(is_known, given, 0).clip(-1, _LAST_YEAR + 1)
    day_parts = bounded[: len(parts)].astype(np.int64)
    hours, minutes = bounded[len(parts) :]
    minute_of_day = hours * 60 + minutes
    dates: Array = find_days(*day_parts) + np.rint(minute_of_day * 60).astype("m8[s]")

    is_whole = (day_parts == given[: len(parts)]).all(axis=0)
    is_sound = is_whole & (minute_of_day >= 0) & (minute_of_day <= _MINUTES_PER_DAY)
    is_bad = is_known & (np.isnat(dates) | ~is_sound)
    if is_bad.any():
        row = is_bad.argmax()
        shown = given[:, row] if minute_of_day[row] else given[: len(parts), row]
        spelt = ", ".join(f"{part:g}" for part in shown)
        raise BadCell(row, f"{spelt} do not make a date. Correct them.")
    return dates
