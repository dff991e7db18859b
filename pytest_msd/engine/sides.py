"""What the times of each side of a case stand for: by msd.yaml, by the file, or by their step."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cached_property
from typing import Literal

import numpy as np

from pytest_msd.cases.case import Case, Selection, Source
from pytest_msd.errors import InputError
from pytest_msd.pairing.measurements import read_case_columns, time_key
from pytest_msd.pairing.selection import find_selected_rows
from pytest_msd.tables.period import DAY, INSTANT, Period, Stamp
from pytest_msd.tables.table import Array, Labels, Table
from pytest_msd.tables.times.timing import (
    Timing,
    are_bare_dates,
    find_step,
    find_usual_gap,
    has_round_starts,
)

_ENOUGH_TIMES = 1000
"""So many distinct times show a large output's step, if nearly all are that far apart."""
_CELLS_TO_INSPECT = 100


class Side:
    """The measurements or the output, as far as time is concerned.

    Args:
        case: The case.
        role: Which of the two it is.
        table: Its table.
        time: The key that holds the times.
    """

    def __init__(
        self, case: Case, role: Literal["measured", "simulated"], table: Table, time: str
    ) -> None:
        self._case = case
        self.role = role
        self.table = table
        self.origin = table.origin
        self.time = table.require(time)
        self.source: Source = getattr(case, role) or Source(path="")
        if role == "measured":
            names = [name for variable in case.variables for name in variable.measured_columns]
        else:
            names = [variable.simulated_column for variable in case.variables]
        self._columns = [column for column in map(table.find, names) if column]

    @cached_property
    def by_format(self) -> Timing | None:
        """What the file itself states."""
        return self.table.find_timing(self.time, self._columns)

    @cached_property
    def stated(self) -> Timing | None:
        """What msd.yaml states, or else the file."""
        period, by_format = self.source.period, self.by_format
        if by_format is None:
            return None if period is None else self._make_timing(period)
        if period in (None, by_format.period) and self.source.stamp is None:
            return by_format
        return self._make_timing(period or by_format.period)

    @property
    def period(self) -> Period | None:
        """The stated period, unless that is an instant."""
        if self.stated is None or self.stated.period == INSTANT:
            return None
        return self.stated.period

    @property
    def stamp(self) -> Stamp | None:
        """Where the times lie in their periods, if anything says so."""
        if self.source.stamp:
            return self.source.stamp
        if self.by_format and self.by_format.period != INSTANT:
            return self.by_format.stamp
        return "end" if self.time in self.table.columns_with_hour_24 else None

    @cached_property
    def times(self) -> Array:
        """The distinct times in order. For a large output, these are only the first ones."""
        if self.role == "simulated":
            return self._read_output_times(only_first=True)
        return self._read_measured_times()

    @cached_property
    def all_times(self) -> Array:
        """The same to the end of the table, which for a large output takes a reading of its own."""
        if self.role == "measured" or len(self.times) < _ENOUGH_TIMES:
            return self.times
        return self._read_output_times(only_first=False)

    @cached_property
    def step(self) -> Period | None:
        """The regular step of the times, if they have one."""
        return find_step(self.times)

    @property
    def has_bare_dates(self) -> bool:
        """Whether no time has a time of day, so that each is a whole day."""
        return are_bare_dates(self.times)

    @property
    def has_zone(self) -> bool:
        """Whether the times were written with a zone. They are in UTC here."""
        with closing(batch for batch in self.table.batches([self.time])) as batches:
            return next(batches).labels[self.time].zoned

    def assume(self, period: Period, stamp: Stamp = "start") -> Timing:
        """Return the stated timing, or else that of rows with this period.

        Args:
            period: What a row stands for, unless that is stated.
            stamp: Where its time lies, unless anything says so.
        """
        if self.stated and self.period:
            return self.stated
        timing = self._make_timing(period, stamp)
        # A day's output may be written at noon, and an hour's at half past.
        return timing._replace(is_rounded=has_round_starts(period))

    def _make_timing(self, period: Period, stamp: Stamp = "start") -> Timing:
        stamp = self.stamp or stamp
        closes_days = stamp == "end" and period.days >= 1 and self._is_written_as_dates(period)
        is_noon_meant = stamp == "middle" and period == DAY and self.has_bare_dates
        return Timing(
            period=period,
            stamp="start" if is_noon_meant else stamp,
            calendar=self.table.find_calendar(self.time),
            closes_days=closes_days,
        )

    def _is_written_as_dates(self, period: Period) -> bool:
        """Tell a bare date, which closes its day, from the midnight at which that day starts."""
        if not self.has_bare_dates or self.time in self.table.columns_with_hour_24:
            return False
        if period.months:
            # Nobody ends a month with its first day.
            return not (self.times.astype("M8[M]") == self.times).all()
        if self.table.format == "netcdf":
            return False
        return not any(":" in cell for cell in self.table.text(self.time)[:_CELLS_TO_INSPECT])

    def list_times_by_column(self) -> Iterator[tuple[str, Array]]:
        """Yield each measured column with its own times, where there are several columns."""
        if len(self._columns) > 1 and self.table.list_axis(self.time) is None:
            for column in self._columns:
                yield column, self._read_times_with_values([column])

    def _read_measured_times(self) -> Array:
        """Return the times of the rows that the case scores."""
        axis = self.table.list_axis(self.time)
        if axis is not None:
            return sort_times(axis)
        return self._read_times_with_values(self._columns)

    def _read_times_with_values(self, columns: Sequence[str]) -> Array:
        batch = read_case_columns(self._case, self.table)
        labels = batch.labels[self.time]
        where = self.source.where
        rows = find_selected_rows(self.table, where) if where else slice(None)
        codes = labels.codes[rows]
        is_scored = np.zeros(len(codes), bool)
        for column in columns:
            is_scored |= ~np.isnan(batch.numbers[column][rows])
        # The extra place at the end is where an empty cell's -1 points.
        is_used = np.zeros(len(labels.values) + 1, bool)
        is_used[codes[is_scored]] = True
        return sort_times(labels.values[is_used[:-1]])

    def _read_output_times(self, only_first: bool) -> Array:
        axis = self.table.list_axis(self.time)
        if axis is not None:
            return sort_times(axis)
        times = np.empty(0, "M8[us]")
        with closing(batch for batch in self.table.batches([self.time])) as batches:
            for batch in batches:
                more = sort_times(batch.labels[self.time].values)
                times = sort_times(np.concatenate((times, more)))
                if only_first and len(times) >= _ENOUGH_TIMES and _has_few_holes(times):
                    break
        return times


def find_time(case: Case, measured: Table, simulated: Table, where: Selection) -> str | None:
    """Return the key that holds the times on both sides, if there is one.

    Raises:
        InputError: If there is none, and the case has a key that needs one.
    """
    # A grid may be too large to read, and its axes tell enough.
    if not measured.is_grid:
        # The table keeps these, so that pairing needs no second pass.
        read_case_columns(case, measured, where)
    keys = {}
    for key in case.keys:
        column = measured.find(key)
        axis = measured.list_axis(column) if column else None
        if axis is not None:
            keys[key] = Labels(np.empty(0, np.intp), axis)
        elif column and not measured.is_grid:
            keys[key] = measured.read([column]).labels[column]
    time = time_key(case, keys)
    if time and keys[time].values.dtype.kind == "M" and simulated.find(time):
        return time
    _refuse_keys_of_time(case, simulated)
    return None


def _refuse_keys_of_time(case: Case, simulated: Table) -> None:
    """Refuse the keys that would be ignored in a case with no time."""
    paths: list[tuple[str, ...]] = [
        ("variables", variable.name, "resample") for variable in case.variables if variable.resample
    ]
    for role, source in (("measured", case.measured), ("simulated", case.simulated)):
        if source and source.period not in (None, INSTANT):
            paths.append((role, "period"))
        if source and source.stamp:
            paths.append((role, "stamp"))
    if paths:
        raise InputError(
            f"{case.place(*paths[0])}: {paths[0][-1]!r} needs a key that holds dates, in "
            f"{simulated.origin} too. Add it to 'keys' and, if several do, name it under 'time'."
        )


def sort_times(values: Array) -> Array:
    """Return the distinct times among some labels, which have none unless they are dates."""
    if values.dtype.kind != "M":
        return np.empty(0, "M8[us]")
    times = values.astype("M8[us]", copy=False)
    ticks = np.sort(times[~np.isnat(times)].view(np.int64))
    return np.asarray(ticks[np.diff(ticks, prepend=ticks[:1] - 1) > 0].view("M8[us]"))


def _has_few_holes(times: Array) -> bool:
    usual_gap = find_usual_gap(times)
    assert usual_gap is not None
    return bool(np.mean(np.diff(times) / np.timedelta64(1, "s") == usual_gap.seconds) > 0.9)
