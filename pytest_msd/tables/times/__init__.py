"""Dates and times. An instant is a datetime64[us], which is in UTC if it had a zone.

`parsing` reads dates from text, `parts` builds them from a year, a month and a day, and `column`
decides whether a column holds dates at all. `clock` adds a time of day from another column, and
`timing` gives the period that a time stands for.
"""

import numpy as np

from pytest_msd.tables.table import Array, Floats

NOT_A_DATE = np.datetime64("NaT", "us")
MICROSECONDS_PER_DAY = 86_400_000_000


def dates_as_days(values: Array) -> Floats:
    """Return dates as days since 1970, with NaN for NaT. Numbers stay as they are."""
    if values.dtype.kind != "M":
        return values
    days: Floats = (values - np.datetime64(0, "D")) / np.timedelta64(1, "D")
    return days


def days_as_dates(days: Floats) -> Array:
    """Return days since 1970 as instants."""
    microseconds = np.round(days * MICROSECONDS_PER_DAY).astype(np.int64)
    return np.asarray(microseconds.view("datetime64[us]"))
