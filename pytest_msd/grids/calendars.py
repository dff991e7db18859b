"""Times in any CF calendar. They pair by what they are called: 1 March is 1 March in them all."""

from typing import NamedTuple

import numpy as np

from pytest_msd.tables.table import Array, Mask

DAY = 86_400_000
"""In milliseconds. Times that were stored as floats are no more exact than one of those."""


class Times(NamedTuple):
    """Each time as its month, and the milliseconds since that began."""

    months: Array
    offsets: Array

    @property
    def ticks(self) -> Array:
        """Numbers that order the times and tell them apart, in any calendar."""
        return np.asarray(self.months.view(np.int64) * (31 * DAY) + self.offsets)

    @property
    def standard(self) -> Mask:
        """Which times the standard calendar has, unlike 30 February."""
        return np.asarray(self.offsets < self._lengths())

    def dates(self, nearest: bool = False) -> Array:
        """Return datetime64. A day that it lacks is NaT, or else the last of its month."""
        offsets = np.where(self.standard, self.offsets, self._lengths() - DAY + self.offsets % DAY)
        dates = self.months.astype("M8[us]") + offsets.astype("m8[ms]")
        return dates if nearest else np.where(self.standard, dates, np.datetime64("NaT", "us"))

    def texts(self) -> list[str]:
        """Spell the times as a date column prints."""
        in_january = np.datetime_as_string(self.offsets.astype("M8[ms]"), unit="auto").tolist()
        months = np.datetime_as_string(self.months).tolist()
        return [month + rest[7:] for month, rest in zip(months, in_january, strict=True)]

    def _lengths(self) -> Array:
        lengths = (self.months + np.timedelta64(1, "M")).astype("M8[ms]") - self.months.astype(
            "M8[ms]"
        )
        return np.asarray(lengths).view(np.int64)


def times_of(values: Array) -> Times | None:
    """Take datetime64 or cftime values apart. Return None for any other kind."""
    if values.dtype.kind == "M":
        rounded = (values.astype("M8[us]") + np.timedelta64(500, "us")).astype("M8[ms]")
        months = rounded.astype("M8[M]")
        return Times(months, np.where(np.isnat(months), 0, (rounded - months).view(np.int64)))
    if values.dtype != object or not values.size or not hasattr(values.flat[0], "calendar"):
        return None
    parts = np.array(
        [
            (
                (time.year - 1970) * 12 + time.month - 1,
                (((time.day - 1) * 24 + time.hour) * 60 + time.minute) * 60_000
                + (time.second * 1_000_000 + time.microsecond + 500) // 1000,
            )
            for time in values.flat
        ],
        np.int64,
    )
    months, offsets = parts.T.reshape(2, *values.shape)
    return Times(months.astype("M8[M]"), offsets)
