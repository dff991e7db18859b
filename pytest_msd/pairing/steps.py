"""The short periods of the finer side of a case, as parts of the other side's longer ones."""

from typing import NamedTuple

import numpy as np

from pytest_msd.cases.case import Resample
from pytest_msd.tables.table import Array, Codes, Floats
from pytest_msd.tables.times import MICROSECONDS_PER_DAY
from pytest_msd.tables.times.timing import ONE_DAY, Spans, Timing

OPERATIONS: dict[Resample, np.ufunc] = {
    "mean": np.add,
    "sum": np.add,
    "min": np.minimum,
    "max": np.maximum,
}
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


def convert_to_vectors(directions: Floats, circle: float) -> Array:
    """Return directions as complex numbers of length 1, whose sum has their mean direction."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.exp(directions * (2j * np.pi / circle)))


def convert_to_directions(vectors: Array, circle: float) -> Floats:
    """Undo `convert_to_vectors`, for vectors of any length."""
    return np.asarray(np.angle(vectors) * circle / (2 * np.pi) % circle)


def accumulate(how: Resample, values: Array, groups: Codes, size: int) -> Array:
    """Return the least, the greatest or else the sum of each group's values. A NaN spreads."""
    if values.dtype.kind == "c":
        return np.bincount(groups, values.real, size) + 1j * np.bincount(groups, values.imag, size)
    if how not in ("min", "max"):
        return np.bincount(groups, values, size).astype(np.float64, copy=False)
    extremes = np.full(size, np.inf if how == "min" else -np.inf)
    with np.errstate(invalid="ignore"):
        OPERATIONS[how].at(extremes, groups, values)
    return extremes
