"""From the times that a table has to the periods that they stand for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.tables.period import DAY, MONTH, YEAR, Period, Stamp
from pytest_msd.tables.table import Array, Mask

ONE_DAY = np.timedelta64(1, "D")
_NEW_YEAR = np.datetime64("1970-01-01", "us")
_SHORTEST_MONTH = np.timedelta64(27, "D")
_LEAST_MONTHS = 3
"""Fewer samples than this may well fall on the first of their months by chance."""


class Spans(NamedTuple):
    """Some periods, as datetime64[us]. Each includes its start, and not its end."""

    starts: Array
    ends: Array

    def take(self, positions: Array) -> "Spans":
        """Return some of them."""
        return Spans(self.starts[positions], self.ends[positions])

    def describe(self, position: int) -> str:
        """Return one of them as 'from 2020-01-01 to 2020-02-01'."""
        start, end = (np.datetime_as_string(times[position], unit="auto") for times in self)
        return f"from {start} to {end}"

    def replace_where(self, is_replaced: Mask, others: "Spans") -> "Spans":
        """Return them with the periods of `others` in the marked places."""
        return Spans(
            np.where(is_replaced, others.starts, self.starts),
            np.where(is_replaced, others.ends, self.ends),
        )


class Bounds(NamedTuple):
    """The period of each time, where a file lists them. The times are distinct and in order."""

    times: Array
    spans: Spans


class Timing(NamedTuple):
    """What the times of one column stand for."""

    period: Period
    """With `bounds`, the usual one."""
    stamp: Stamp = "start"
    bounds: Bounds | None = None
    calendar: str = "standard"
    """As CF names it."""
    is_climatology: bool = False
    """Whether each value is a mean over the same part of many years."""
    closes_days: bool = False
    """Whether the times are bare dates that stand for the ends of those days."""
    is_rounded: bool = False
    """Whether a time may lie anywhere in its period, which starts at a round time."""

    def find_spans(self, times: Array) -> Spans:
        """Return the period of each time."""
        spans = self._work_out_spans(times)
        if self.bounds is None:
            return spans
        listed = self.bounds.times.searchsorted(times).clip(max=len(self.bounds.times) - 1)
        is_listed = self.bounds.times[listed] == times
        return spans.replace_where(is_listed, self.bounds.spans.take(listed))

    def _work_out_spans(self, times: Array) -> Spans:
        if self.closes_days:
            times = times + ONE_DAY
        if self.period.months:
            return self._work_out_months(times)
        length = _measure_length(self.period)
        if self.is_rounded:
            inside = times - np.timedelta64(1, "us") if self.stamp == "end" else times
            return find_enclosing_spans(inside, self.period, _NEW_YEAR)
        shifts = {"start": 0 * length, "middle": length // 2, "end": length}
        starts = times - shifts[self.stamp]
        return Spans(starts, starts + length)

    def _work_out_months(self, times: Array) -> Spans:
        """Take the calendar's month or year, unless a time says that a year starts elsewhere."""
        inside = times - np.timedelta64(1, "us") if self.stamp == "end" else times
        spans = find_enclosing_spans(inside, self.period, _NEW_YEAR)
        if self.stamp == "middle":
            return spans
        months = times.astype("M8[M]")
        length = np.timedelta64(self.period.months, "M")
        starts = months - length if self.stamp == "end" else months
        from_stamps = Spans(starts.astype("M8[us]"), (starts + length).astype("M8[us]"))
        return spans.replace_where(months == times, from_stamps)


def find_enclosing_spans(times: Array, period: Period, origin: np.datetime64) -> Spans:
    """Cut time into periods, one of which starts at `origin`, and return that of each time."""
    unit = "M8[M]" if period.months else "M8[us]"
    length = np.timedelta64(period.months, "M") if period.months else _measure_length(period)
    times = times.astype(unit)
    starts = times - (times - origin.astype(unit)) % length
    return Spans(starts.astype("M8[us]"), (starts + length).astype("M8[us]"))


def describe_bounds(times: Array, spans: Spans) -> Timing:
    """Return the timing of a file that lists the period of each of its times."""
    times, first_rows = np.unique(times, return_index=True)
    spans = spans.take(first_rows)
    lengths = spans.ends - spans.starts
    usual = int(lengths.argsort(kind="stable")[len(lengths) // 2])
    start, end = spans.starts[usual], spans.ends[usual]
    first_month, last_month = start.astype("M8[M]"), end.astype("M8[M]")
    if start == first_month and end == last_month:
        period = Period(months=int((last_month - first_month).astype(np.int64)))
    else:
        period = _make_period(lengths[usual])

    stamp: Stamp = "middle"
    if times[usual] == start:
        stamp = "start"
    elif times[usual] == end:
        stamp = "end"
    return Timing(period, stamp, Bounds(times, spans))


def allow_for_clock_changes(timing: Timing, times: Array) -> Timing:
    """Let a local day last until the next starts, where summer time makes it 23 or 25 hours long.

    Args:
        timing: Of periods with a fixed length.
        times: Their distinct times, in order.
    """
    starts, ends = timing.find_spans(times)
    (changes,) = (abs(starts[1:] - ends[:-1]) == np.timedelta64(1, "h")).nonzero()
    if not len(changes):
        return timing
    starts, ends = starts.copy(), ends.copy()
    if timing.stamp == "end":
        starts[changes + 1] = ends[changes]
    else:
        ends[changes] = starts[changes + 1]
    return timing._replace(bounds=Bounds(times, Spans(starts, ends)))


def join_timings(timings: Sequence[tuple[str, Timing | None]]) -> Timing | None:
    """Return the timing of several files as one table, given that of each and its name."""
    stated = [(origin, timing) for origin, timing in timings if timing]
    if not stated:
        return None
    first_origin, first = stated[0]
    for origin, timing in stated:
        # A file's only period may be a longer one, such as the last week of a year.
        shorter, longer = sorted((first.period.days, timing.period.days))
        is_alike = timing.period == first.period or (timing.bounds and longer < 1.5 * shorter)
        if not is_alike:
            raise InputError(
                f"a row stands for {first.period.describe()} in {first_origin}, and for "
                f"{timing.period.describe()} in {origin}. Make a case for each period."
            )
    listed = [timing.bounds for _, timing in stated if timing.bounds]
    if not listed:
        return first
    spans = Spans(
        np.concatenate([bounds.spans.starts for bounds in listed]),
        np.concatenate([bounds.spans.ends for bounds in listed]),
    )
    joined = describe_bounds(np.concatenate([bounds.times for bounds in listed]), spans)
    return first._replace(period=joined.period, bounds=joined.bounds)


def are_bare_dates(times: Array) -> bool:
    """Tell whether no time has a time of day."""
    return bool((times.astype("M8[D]") == times).all())


def find_usual_gap(times: Array) -> Period | None:
    """Return the median gap between distinct times in order, or None if there is just one."""
    if len(times) < 2:
        return None
    gaps = np.sort(np.diff(times))
    return _make_period(gaps[(len(gaps) - 1) // 2])


def find_step(times: Array) -> Period | None:
    """Return the regular step of distinct times in order, which may have holes, or else None."""
    usual_gap = find_usual_gap(times)
    if usual_gap is None:
        return None
    for period in (MONTH, YEAR):
        if abs(usual_gap.days / period.days - 1) < 0.1 and _fall_once_in_each(times, period):
            return period
    gaps = np.diff(times)
    length = _measure_length(usual_gap)
    is_regular = 2 * np.count_nonzero(gaps == length) > len(gaps) or not (gaps % length).any()
    return usual_gap if is_regular else None


def have_short_gap(times: Array) -> bool:
    """Tell at a glance that distinct times in order are not one a month, or fewer."""
    return len(times) > 1 and bool(times[1] - times[0] < _SHORTEST_MONTH)


def suspect_calendar_means(times: Array) -> Period | None:
    """Return a month or a year, if distinct times in order fall where such means are stamped."""
    if len(times) < 2 or have_short_gap(times):
        return None
    step = find_step(times)
    days = times.astype("M8[D]")
    for period, unit, least in ((MONTH, "M8[M]", _LEAST_MONTHS), (YEAR, "M8[Y]", 2)):
        if step == period and len(times) >= least:
            are_first = (days.astype(unit) == days).all()
            are_last = ((days + ONE_DAY).astype(unit) == days + ONE_DAY).all()
            if are_first or are_last or (period == MONTH and are_mid_month(times)):
                return period
    return None


def are_mid_month(times: Array) -> bool:
    """Tell whether each time is on a day that some calendar has as the middle of the month."""
    months = times.astype("M8[M]")
    day_of_month = (times.astype("M8[D]") - months) // ONE_DAY + 1
    is_february = months - months.astype("M8[Y]") == np.timedelta64(1, "M")
    earliest = np.where(is_february, 14, 15)
    return bool(((day_of_month >= earliest) & (day_of_month <= 16)).all())


def has_round_starts(period: Period) -> bool:
    """Tell whether such periods start at agreed times, as hours do and weeks do not."""
    return period.months > 0 or DAY.seconds % period.seconds == 0


def _fall_once_in_each(times: Array, period: Period) -> bool:
    """Tell whether no month, or year, has two times, and all are at one place in theirs."""
    spans = find_enclosing_spans(times, period, _NEW_YEAR)
    if (spans.starts[1:] == spans.starts[:-1]).any():
        return False
    spread = min(np.ptp(times - spans.starts), np.ptp(spans.ends - times))
    return bool(spread <= 2 * ONE_DAY)


def _measure_length(period: Period) -> np.timedelta64:
    return np.timedelta64(round(period.seconds * 1e6), "us")


def _make_period(length: np.timedelta64) -> Period:
    return Period(seconds=float(length / np.timedelta64(1, "s")))
