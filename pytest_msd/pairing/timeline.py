"""The output as series in time: to interpolate between its rows, and to look for a lag."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.pairing.groups import as_numbers
from pytest_msd.pairing.output import Gathered, Output
from pytest_msd.tables.labels import number_values, sort_labels
from pytest_msd.tables.table import Array, Codes, Floats, Mask
from pytest_msd.tables.times import dates_as_days

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


class Bracket(NamedTuple):
    """The rows on either side of some points, which are one row where the time is exact."""

    series: Codes
    before: Codes
    after: Codes
    share: Floats
    """How far the point lies from the one to the other."""


class Timeline:
    """The output's rows in the series that were measured, sorted by series and time."""

    def __init__(self, output: Output, columns: Sequence[str]) -> None:
        measurements, case = output.measurements, output.case
        if measurements.time is None or measurements.time not in output.keys:
            raise InputError(
                f"{case.place('interpolate')}: it needs one key that orders the series, in the "
                "output too. Name that key under 'time'."
            )
        self._output, self._name = output, measurements.time
        self._key = measurements.points.keys[self._name]
        self.dated = self._key.values.dtype.kind == "M"
        series, times, rows, *values = output.settled(lambda: self._read(columns))
        ranks, self._instants = number_values(times)
        slots = series * len(self._instants) + ranks
        order = slots.argsort(kind="stable")
        self._slots, self._rows = slots[order], rows[order]
        # One row of no series at the end is where every position out of range is sent.
        self._series, self._times = np.append(series[order], -1), np.append(times[order], np.nan)
        self._columns = {
            k: np.append(v[order], np.nan) for k, v in zip(columns, values, strict=True)
        }

    def bracket(self, points: Codes) -> Bracket:
        """Find the rows around these points of the case, for each member."""
        measurements = self._output.measurements
        members = np.array(self._output.member_order())
        series = measurements.series.of_row[points, None] + measurements.series.size * members
        times = as_numbers(self._key, self._name, "a series")[self._key.codes[points], None]
        first = series * len(self._instants)
        after = self._slots.searchsorted(first + self._instants.searchsorted(times))
        before = np.where(self._times[after] == times, after, after - 1)
        gap = self._times[after] - self._times[before]
        return Bracket(series, before, after, (times - self._times[before]) / np.where(gap, gap, 1))

    def values(self, name: str, bracket: Bracket, shift: int = 0) -> Floats:
        """Return a column at the bracketed points, or `shift` rows later. NaN outside a series."""
        before, after = ((rows + shift).clip(-1, len(self._slots)) for rows in bracket[1:3])
        column = self._columns[name]
        with np.errstate(invalid="ignore"):
            values = column[before] + bracket.share * (column[after] - column[before])
        return np.where(self._inside(bracket.series, before, after), values, np.nan)

    def step(self) -> tuple[float, str]:
        """Return the usual time from one row to the next, such as (30, 'minute')."""
        gaps = np.diff(self._times)[self._series[1:] == self._series[:-1]][:1000]
        usual = float(np.median(gaps)) if len(gaps) else 0.0
        if not usual or np.mean(abs(gaps - usual) < 1e-6 * usual) < 0.9:
            # Months differ in length, unlike the steps between a fixed step's holes.
            lengths = {gap for gap in gaps.tolist() if 28 <= gap <= 31}
            return 1, "month" if self.dated and 28 <= usual <= 31 and len(lengths) > 1 else "step"
        if not self.dated:
            return (usual, self._name) if self._name.lower() in dict(_UNITS) else (1, "step")
        seconds = round(usual * 86400)
        return next((seconds // size, unit) for unit, size in _UNITS if seconds % size == 0)

    def fill(self, gathered: Gathered) -> None:
        """Interpolate at the points that had no row, where the gap is short enough."""
        case = self._output.case
        if isinstance(case.max_gap, timedelta) != self.dated:
            raise InputError(
                f"{case.place('interpolate', 'max_gap')}: {self._name!r} holds "
                + (
                    "dates, so give a unit, as in 2d."
                    if self.dated
                    else "numbers, so drop the unit."
                )
            )
        longest = (
            case.max_gap / timedelta(1) if isinstance(case.max_gap, timedelta) else case.max_gap
        )
        points = np.flatnonzero(~gathered.present.all(axis=1))
        series, before, after, _ = bracket = self.bracket(points)
        gap = self._times[after] - self._times[before]
        usable = self._inside(series, before, after) & (gap <= (longest or 0) * (1 + 1e-6))
        usable &= ~gathered.present[points]
        repeated = np.append(np.diff(self._slots) == 0, (False, False))
        for first in (before - 1, after):
            if (twice := usable & repeated[first]).any():
                rows = self._rows[first[twice][0] :][:2].tolist()
                self._output.refuse_repeat(int(points[twice.any(axis=1)][0]), *rows)
        for name, column in gathered.columns.items():
            column[points] = np.where(usable, self.values(name, bracket), column[points])
        gathered.present[points] |= usable

    def _inside(self, series: Codes, before: Codes, after: Codes) -> Mask:
        inside: Mask = (self._series[before] == series) & (self._series[after] == series)
        return inside

    def _read(self, columns: Sequence[str]) -> list[Array]:
        output, pieces = self._output, []
        matcher, measured = output.matchers[self._name], output.measurements.series
        for batch in output.batches(columns):
            labels = sort_labels(batch.labels[output.keys[self._name]])
            if len(labels.values) and (labels.values.dtype.kind == "M") != self.dated:
                raise InputError(
                    f"column {self._name!r} holds dates in only one of {output.table.origin} and "
                    "the measurements. Give the other a 'date_format'."
                )
            instants = as_numbers(labels, self._name, "a series")
            times = np.append(np.floor(instants) if matcher.daily else instants, np.nan)[
                labels.codes
            ]
            series = output.locate(batch, measured)
            (rows,) = ((series >= 0) & np.isfinite(times)).nonzero()
            series = series[rows] + measured.size * output.member_of(batch)[rows]
            values = (dates_as_days(batch.numbers[name][rows]) for name in columns)
            pieces.append([series, times[rows], rows + batch.start, *values])
        return [np.concatenate(parts) for parts in zip(*pieces, strict=True)]
