"""The short periods of the finer side of a case, as parts of the other side's longer ones."""

from typing import NamedTuple

import numpy as np

from pytest_msd.cases.case import Resample
from pytest_msd.tables.table import Array, Codes, Floats
from pytest_msd.tables.times import MICROSECONDS_PER_DAY
from pytest_msd.tables.times.timing import ONE_DAY, Spans, Timing

_WITHOUT_LEAP_DAYS = ("noleap", "365_day")
_MARCH = 2
_DAYS_BEFORE_LEAP_DAY = 59


class Steps(NamedTuple):
    """Counts time in the steps of the finer side, and in its calendar."""

    timing: Timing

    def place_in_calendar(self, times: Array) -> Array:
        """Return times as microseconds in a calendar, which may lack 29 February."""
        microseconds: Array = times.view(np.int64)
        if self.timing.calendar not in _WITHOUT_LEAP_DAYS:
            return microseconds
        years = times.astype("M8[Y]")
        march = (years.astype("M8[M]") + np.timedelta64(_MARCH, "M")).astype("M8[us]")
        leap_day = years.astype("M8[us]") + _DAYS_BEFORE_LEAP_DAY * ONE_DAY
        into_year = times - years - (times.clip(leap_day, march) - leap_day)
        return np.asarray(years.view(np.int64) * 365 * MICROSECONDS_PER_DAY + into_year.view("i8"))

    def measure(self, spans: Spans) -> Floats:
        """Return how many usual steps long each period is. A long month counts for more than 1."""
        lengths = self.place_in_calendar(spans.ends) - self.place_in_calendar(spans.starts)
        return np.asarray(lengths / round(self.timing.period.days * MICROSECONDS_PER_DAY))


def accumulate(how: Resample, values: Floats, groups: Codes, size: int) -> Floats:
    """Return the least, the greatest or else the sum of each group's values. A NaN spreads."""
    if how not in ("min", "max"):
        return np.bincount(groups, values, size).astype(np.float64, copy=False)
    extremes = np.full(size, np.inf if how == "min" else -np.inf)
    with np.errstate(invalid="ignore"):
        (np.minimum if how == "min" else np.maximum).at(extremes, groups, values)
    return extremes
