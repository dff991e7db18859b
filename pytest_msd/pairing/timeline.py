"""The output as series in time, in which to look for a lag."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pytest_msd.pairing.output import Output
from pytest_msd.pairing.series_rows import (
    find_measured_places,
    holds_dates,
    number_series,
    read_series_rows,
)
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.table import Codes, Floats, Mask

_SECONDS_IN = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}
_ROUNDING = 1e-6
"""Spans of time that differ by less than this share are equal."""
_GAPS_SAMPLED = 1000
_REGULAR_SHARE = 0.9
"""A series has a fixed step if this share of its gaps are equal."""


class Bracket(NamedTuple):
    """The rows on either side of some points, which are one row where the time is exact.

    Each field is a table of those points by members.
    """

    series: Codes
    before: Codes
    after: Codes
    share: Floats
    """How far the point lies from the row before to the row after."""


class Timeline:
    """The output's rows in the series that were measured, sorted by series and time.

    The case must have a time, which the output has too.

    Attributes:
        dated: Whether the times are dates. They are then counted in days.
    """

    def __init__(self, output: Output, columns: Sequence[str]) -> None:
        measurements = output.measurements
        assert measurements.time is not None
        self._output = output
        self._time_name = measurements.time
        self.dated = holds_dates(output, self._time_name)

        unsorted = read_series_rows(output, measurements.series, [self._time_name], columns)
        times = unsorted.places[self._time_name]
        time_ranks, self._instants = number_values(times)
        # One number orders the rows by series, and then by time.
        sort_keys = unsorted.series * len(self._instants) + time_ranks
        order = sort_keys.argsort(kind="stable")
        self._sort_keys = sort_keys[order]
        # One row of no series at the end is where every position out of range is sent.
        self._series = np.append(unsorted.series[order], -1)
        self._times = np.append(times[order], np.nan)
        self._columns = {
            name: np.append(values[order], np.nan) for name, values in unsorted.columns.items()
        }

    def bracket(self, points: Codes) -> Bracket:
        """Find the rows around these points of the case, for each member."""
        series = number_series(self._output, self._output.measurements.series, points)
        times = find_measured_places(self._output, self._time_name, points)[:, None]

        sort_keys = series * len(self._instants) + self._instants.searchsorted(times)
        after = self._sort_keys.searchsorted(sort_keys)
        before = np.where(self._times[after] == times, after, after - 1)
        gaps = self._times[after] - self._times[before]
        share = (times - self._times[before]) / np.where(gaps == 0, 1, gaps)
        return Bracket(series, before, after, share)

    def values(self, name: str, bracket: Bracket, shift: int = 0) -> Floats:
        """Return a column at the bracketed points, or `shift` rows later. NaN outside a series."""
        before = (bracket.before + shift).clip(-1, len(self._sort_keys))
        after = (bracket.after + shift).clip(-1, len(self._sort_keys))
        column = self._columns[name]
        with np.errstate(invalid="ignore"):
            values = column[before] + bracket.share * (column[after] - column[before])
        return np.where(self._are_in_series(bracket.series, before, after), values, np.nan)

    def find_starts(self, points: Codes) -> Floats:
        """Return the time at which the output starts, in the series of each of these points."""
        series = number_series(self._output, self._output.measurements.series, points)[:, 0]
        return self._times[self._sort_keys.searchsorted(series * len(self._instants))]

    def read_series(self, name: str, point: int) -> tuple[Floats, Floats]:
        """Return the times of a point's whole series, and the members' mean of a column there."""
        (members,) = number_series(
            self._output, self._output.measurements.series, np.array([point])
        )
        starts = self._sort_keys.searchsorted(members * len(self._instants))
        ends = self._sort_keys.searchsorted((members + 1) * len(self._instants))
        rows = np.concatenate([np.arange(*span) for span in zip(starts, ends, strict=True)])
        times, codes = np.unique(self._times[rows], return_inverse=True)
        return times, np.bincount(codes, self._columns[name][rows]) / np.bincount(codes)

    def step(self) -> tuple[float, str]:
        """Return the usual time from one row to the next, such as (30, 'minute')."""
        within_series = self._series[1:] == self._series[:-1]
        gaps = np.diff(self._times)[within_series][:_GAPS_SAMPLED]
        return name_step(gaps, self._time_name, self.dated)

    def _are_in_series(self, series: Codes, before: Codes, after: Codes) -> Mask:
        inside: Mask = (self._series[before] == series) & (self._series[after] == series)
        return inside


def find_median(gaps: Floats) -> float:
    """Return the median of some gaps. On a few, numpy.median takes several times as long."""
    ordered = np.sort(gaps)
    return float(ordered[(len(gaps) - 1) // 2] + ordered[len(gaps) // 2]) / 2


def name_step(gaps: Floats, time_name: str, dated: bool) -> tuple[float, str]:
    """Return the usual gap between times, such as (30, 'minute'). Dates are in days."""
    usual = find_median(gaps) if len(gaps) else 0.0
    if not usual or np.mean(abs(gaps - usual) < _ROUNDING * usual) < _REGULAR_SHARE:
        if dated and _are_months(gaps, usual):
            return 1, "month"
        return 1, "step"
    if dated:
        seconds = round(usual * _SECONDS_IN["day"])
        unit = next(unit for unit, length in _SECONDS_IN.items() if seconds % length == 0)
        return seconds // _SECONDS_IN[unit], unit
    if time_name.lower() in _SECONDS_IN:
        return usual, time_name
    return 1, "step"


def _are_months(gaps: Floats, usual: float) -> bool:
    """Tell months, which differ in length, from a fixed step that has holes. Both are in days."""
    month_lengths = {gap for gap in gaps.tolist() if 28 <= gap <= 31}
    return 28 <= usual <= 31 and len(month_lengths) > 1
