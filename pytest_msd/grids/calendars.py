"""Times in any CF calendar. They pair by what they are called: 1 March is 1 March in them all."""

from typing import Any, NamedTuple

import numpy as np

from pytest_msd.tables.table import Array, Mask

DAY = 86_400_000
"""In milliseconds. Times that were stored as floats are no more exact than one of those."""
LONGEST_MONTH = 62
"""In days. A file may define a calendar whose months are longer than ours."""


class Times(NamedTuple):
    """Each time as its month, and the milliseconds since that began."""

    months: Array
    offsets: Array

    @property
    def ticks(self) -> Array:
        """Numbers that order the times and tell them apart, in any calendar."""
        return np.asarray(self.months.view(np.int64) * (LONGEST_MONTH * DAY) + self.offsets)

    @property
    def standard(self) -> Mask:
        """Which times the standard calendar has, unlike 30 February."""
        return np.asarray(self.offsets < self._measure_months())

    def dates(self, nearest: bool = False) -> Array:
        """Return the times as datetime64.

        Args:
            nearest: Whether a day that the standard calendar lacks becomes the last of its month.
                Otherwise it becomes NaT.
        """
        is_standard = self.standard
        on_last_day = self._measure_months() - DAY + self.offsets % DAY
        offsets = np.where(is_standard, self.offsets, on_last_day)
        dates: Array = self.months.astype("M8[us]") + offsets.astype("m8[ms]")
        if nearest:
            return dates
        return np.where(is_standard, dates, np.datetime64("NaT", "us"))

    def texts(self) -> list[str]:
        """Spell the times as a date column prints."""
        days, clocks = np.divmod(self.offsets, DAY)
        # numpy spells only the days that our months have, so the clock is spelt as of one day.
        on_first_day = np.datetime_as_string(clocks.astype("M8[ms]"), unit="auto").tolist()
        months = np.datetime_as_string(self.months).tolist()
        return [
            f"{month}-{day + 1:02}{text.removeprefix('1970-01-01')}"
            for month, day, text in zip(months, days.tolist(), on_first_day, strict=True)
        ]

    def _measure_months(self) -> Array:
        """Return the milliseconds that each time's month has in the standard calendar."""
        starts = self.months.astype("M8[ms]")
        ends = (self.months + np.timedelta64(1, "M")).astype("M8[ms]")
        return np.asarray(ends - starts).view(np.int64)


def times_of(values: Array) -> Times | None:
    """Return datetime64 or cftime values as `Times`, and None for any other kind."""
    if values.dtype.kind == "M":
        return _split_datetimes(values)
    if values.dtype == object and values.size and hasattr(values.flat[0], "calendar"):
        return _split_cftimes(values)
    return None


def _split_datetimes(values: Array) -> Times:
    # The cast rounds down, so add half a millisecond first.
    rounded = (values.astype("M8[us]") + np.timedelta64(500, "us")).astype("M8[ms]")
    months = rounded.astype("M8[M]")
    offsets = (rounded - months).view(np.int64)
    return Times(months, np.where(np.isnat(months), 0, offsets))


def _split_cftimes(values: Array) -> Times:
    months = np.array([(time.year - 1970) * 12 + time.month - 1 for time in values.flat], np.int64)
    offsets = np.array([_count_milliseconds(time) for time in values.flat], np.int64)
    return Times(months.astype("M8[M]").reshape(values.shape), offsets.reshape(values.shape))


def _count_milliseconds(time: Any) -> int:
    """Return the whole milliseconds nearest to a cftime's distance from the start of its month."""
    hours = (time.day - 1) * 24 + time.hour
    seconds = (hours * 60 + time.minute) * 60 + time.second
    return int(seconds * 1000 + (time.microsecond + 500) // 1000)
