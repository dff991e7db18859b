"""The output as series in time: to interpolate between its rows, and to look for a lag."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.pairing.groups import as_numbers
from pytest_msd.pairing.output import Gathered, Output
from pytest_msd.tables.labels import number_values, sort_labels
from pytest_msd.tables.table import Batch, Codes, Floats, Mask
from pytest_msd.tables.times import dates_as_days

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


class _SeriesRows(NamedTuple):
    """Rows of the output that belong to a measured series."""

    series: Codes
    """Each member has its own numbers for the series."""
    times: Floats
    rows: Codes
    columns: dict[str, Floats]


class Timeline:
    """The output's rows in the series that were measured, sorted by series and time.

    Attributes:
        dated: Whether the times are dates. They are then counted in days.
    """

    def __init__(self, output: Output, columns: Sequence[str]) -> None:
        measurements = output.measurements
        if measurements.time is None or measurements.time not in output.keys:
            raise InputError(
                f"{output.case.place('interpolate')}: it needs one key that orders the series, in "
                "the output too. Name that key under 'time'."
            )
        self._output = output
        self._time_name = measurements.time
        self._measured_times = measurements.points.keys[self._time_name]
        self.dated = self._measured_times.values.dtype.kind == "M"

        unsorted = output.read_until_settled(lambda: self._read(columns))
        time_ranks, self._instants = number_values(unsorted.times)
        # One number orders the rows by series, and then by time.
        sort_keys = unsorted.series * len(self._instants) + time_ranks
        order = sort_keys.argsort(kind="stable")
        self._sort_keys = sort_keys[order]
        self._rows = unsorted.rows[order]
        # One row of no series at the end is where every position out of range is sent.
        self._series = np.append(unsorted.series[order], -1)
        self._times = np.append(unsorted.times[order], np.nan)
        self._columns = {
            name: np.append(values[order], np.nan) for name, values in unsorted.columns.items()
        }

    def bracket(self, points: Codes) -> Bracket:
        """Find the rows around these points of the case, for each member."""
        measured_series = self._output.measurements.series
        members = np.array(self._output.member_order())
        series = measured_series.of_row[points, None] + measured_series.size * members
        distinct_times = as_numbers(self._measured_times, self._time_name, "a series")
        times = distinct_times[self._measured_times.codes[points], None]

        sort_keys = series * len(self._instants) + self._instants.searchsorted(times)
        after = self._sort_keys.searchsorted(sort_keys)
        before = np.where(self._times[after] == times, after, after - 1)
        gaps = self._times[after] - self._times[before]
        share = (times - self._times[before]) / np.where(gaps == 0, 1, gaps)
        return Bracket(series, before, after, share)

    def values(self, name: str, bracket: Bracket, shift: int = 0) -> Floats:
        """Return a column at the bracketed points, or `shift` rows later. NaN outside a series."""
        before = (bracket.before + shift).clip(-1, len(self._rows))
        after = (bracket.after + shift).clip(-1, len(self._rows))
        column = self._columns[name]
        with np.errstate(invalid="ignore"):
            values = column[before] + bracket.share * (column[after] - column[before])
        return np.where(self._are_in_series(bracket.series, before, after), values, np.nan)

    def step(self) -> tuple[float, str]:
        """Return the usual time from one row to the next, such as (30, 'minute')."""
        within_series = self._series[1:] == self._series[:-1]
        gaps = np.diff(self._times)[within_series][:_GAPS_SAMPLED]
        return name_step(gaps, self._time_name, self.dated)

    def fill(self, gathered: Gathered) -> None:
        """Interpolate at the points that had no row, where the gap is short enough."""
        longest_gap = self._longest_gap()
        points = np.flatnonzero(~gathered.present.all(axis=1))
        bracket = self.bracket(points)
        gaps = self._times[bracket.after] - self._times[bracket.before]
        fillable = (
            self._are_in_series(bracket.series, bracket.before, bracket.after)
            & (gaps <= longest_gap * (1 + _ROUNDING))
            & ~gathered.present[points]
        )
        self._refuse_repeated_neighbours(points, bracket, fillable)
        for name, column in gathered.columns.items():
            column[points] = np.where(fillable, self.values(name, bracket), column[points])
        gathered.present[points] |= fillable

    def _longest_gap(self) -> float:
        """Return the case's `max_gap` in the unit of the times."""
        case = self._output.case
        if isinstance(case.max_gap, timedelta) != self.dated:
            if self.dated:
                advice = "dates, so give a unit, as in 2d."
            else:
                advice = "numbers, so drop the unit."
            raise InputError(
                f"{case.place('interpolate', 'max_gap')}: {self._time_name!r} holds {advice}"
            )
        if isinstance(case.max_gap, timedelta):
            return case.max_gap / timedelta(days=1)
        return case.max_gap or 0

    def _refuse_repeated_neighbours(self, points: Codes, bracket: Bracket, used: Mask) -> None:
        """Refuse to interpolate from a row whose series and time another row has too."""
        # The padding stands for the last row and for the row of no series.
        equals_next = np.append(np.diff(self._sort_keys) == 0, (False, False))
        for first_of_two in (bracket.before - 1, bracket.after):
            is_repeated = used & equals_next[first_of_two]
            if is_repeated.any():
                point = points[is_repeated.any(axis=1)][0]
                first = first_of_two[is_repeated][0]
                rows = self._rows[first : first + 2].tolist()
                self._output.refuse_repeat(int(point), *rows)

    def _are_in_series(self, series: Codes, before: Codes, after: Codes) -> Mask:
        inside: Mask = (self._series[before] == series) & (self._series[after] == series)
        return inside

    def _read(self, columns: Sequence[str]) -> _SeriesRows:
        parts = [self._read_batch(batch, columns) for batch in self._output.batches(columns)]
        return _SeriesRows(
            series=np.concatenate([part.series for part in parts]),
            times=np.concatenate([part.times for part in parts]),
            rows=np.concatenate([part.rows for part in parts]),
            columns={
                name: np.concatenate([part.columns[name] for part in parts]) for name in columns
            },
        )

    def _read_batch(self, batch: Batch, columns: Sequence[str]) -> _SeriesRows:
        output = self._output
        measured_series = output.measurements.series
        times = self._read_times(batch)
        series = output.locate(batch, measured_series)
        (rows,) = ((series >= 0) & np.isfinite(times)).nonzero()
        members = output.number_members(batch)[rows]
        return _SeriesRows(
            series=series[rows] + measured_series.size * members,
            times=times[rows],
            rows=rows + batch.start,
            columns={name: dates_as_days(batch.numbers[name][rows]) for name in columns},
        )

    def _read_times(self, batch: Batch) -> Floats:
        """Return each row's time as a number, or NaN. One that matches a measured time is that."""
        output = self._output
        labels = sort_labels(batch.labels[output.keys[self._time_name]])
        if len(labels.values) and (labels.values.dtype.kind == "M") != self.dated:
            raise InputError(
                f"column {self._time_name!r} holds dates in only one of {output.table.origin} and "
                "the measurements. Give the other a 'date_format'."
            )
        matcher = output.matchers[self._time_name]
        instants = as_numbers(labels, self._time_name, "a series")
        instants = np.floor(instants) if matcher.daily else matcher.snap_numbers(instants)
        times: Floats = np.append(instants, np.nan)[labels.codes]
        return times


def name_step(gaps: Floats, time_name: str, dated: bool) -> tuple[float, str]:
    """Return the usual gap between times, such as (30, 'minute'). Dates are in days."""
    usual = float(np.median(gaps)) if len(gaps) else 0.0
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
