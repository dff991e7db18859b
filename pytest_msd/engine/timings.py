"""Settling what the rows of both sides stand for, where one of them or neither says."""

from typing import NamedTuple

import numpy as np

from pytest_msd.cases.case import Case
from pytest_msd.engine.sides import Side
from pytest_msd.errors import InputError
from pytest_msd.tables.period import DAY, MONTH, Period
from pytest_msd.tables.table import Array
from pytest_msd.tables.times.timing import (
    Timing,
    allow_for_clock_changes,
    are_bare_dates,
    are_mid_month,
    find_usual_gap,
    suspect_calendar_means,
)

_SEVERAL_STEPS_A_MONTH_DAYS = 20


class Timings(NamedTuple):
    """What the rows of both sides are taken to stand for."""

    measured: Timing
    simulated: Timing

    @property
    def differ(self) -> bool:
        """Whether one side must be resampled."""
        return self.measured.period != self.simulated.period


def find_unstated_means(measured: Side, simulated: Side) -> Period | None:
    """Return a month or a year, if the measurements may be such means and would pair with days."""
    if measured.stated is not None:
        return None
    return _suspect_means(measured.times, simulated)


def find_column_of_means(measured: Side, simulated: Side) -> tuple[str, Period] | None:
    """Return a column that may hold monthly or yearly means, among others that are finer."""
    if measured.stated is None:
        for column, times in measured.list_times_by_column():
            period = _suspect_means(times, simulated)
            if period:
                return column, period
    return None


def _suspect_means(times: Array, simulated: Side) -> Period | None:
    period = suspect_calendar_means(times)
    if period is None:
        return None
    step = simulated.period or find_usual_gap(simulated.times)
    return period if step and step.days < _SEVERAL_STEPS_A_MONTH_DAYS else None


def choose_timings(case: Case, measured: Side, simulated: Side, resamples: bool) -> Timings | None:
    """Return what both sides stand for, or None if the rows simply pair by their times."""
    if measured.period or resamples:
        if not len(simulated.times):
            return None
        timings = _time_both_sides(case, measured, simulated, resamples)
        if timings is None or not timings.differ:
            return timings
        return Timings(
            _follow_local_days(case, measured, timings.measured),
            _follow_local_days(case, simulated, timings.simulated),
        )
    if measured.stated is not None:
        return None
    return _time_samples(case, measured, simulated)


def _time_both_sides(
    case: Case, measured: Side, simulated: Side, resamples: bool
) -> Timings | None:
    period = measured.period or _assume_measured_period(case, measured, simulated)
    ours = measured.assume(period)
    if simulated.period:
        return _keep_longer_unrounded(Timings(ours, simulated.assume(period)))

    step = _choose_output_step(measured, simulated, period)
    usual_gap = find_usual_gap(simulated.times)
    is_finer = usual_gap is not None and usual_gap.days < 0.9 * period.days
    if step is None and is_finer:
        raise InputError(
            f"{case.place('simulated')}: a row of {measured.origin} stands for "
            f"{period.describe()}, and {simulated.origin} has shorter steps that are not regular, "
            "so 'resample' cannot combine them. Give the output a 'period', or fixed steps."
        )
    if _interpolates_in_time(case) and not (resamples or is_finer):
        return None

    # A model that is keyed to FLUXNET's TIMESTAMP_END stamps the end too.
    follows_format = period.days < 1 and ours.stamp == "end" and not measured.source.stamp
    theirs = simulated.assume(step or period, "end" if follows_format else "start")
    timings = Timings(ours, theirs)
    if timings.differ:
        return _keep_longer_unrounded(timings)
    if simulated.stamp is None:
        _refuse_doubtful_ends(case, closed=measured, other=simulated)
        if ours.stamp != "end" and (step is None or _share_times(measured, simulated)):
            return None
    return timings


def _keep_longer_unrounded(timings: Timings) -> Timings:
    """Let the hours that shorter steps are combined over start just when they are stamped."""
    ours, theirs = timings
    if theirs.period.days < ours.period.days < 1:
        return Timings(ours._replace(is_rounded=False), theirs)
    if ours.period.days < theirs.period.days < 1:
        return Timings(ours, theirs._replace(is_rounded=False))
    return timings


def _follow_local_days(case: Case, side: Side, timing: Timing) -> Timing:
    """Let days that are stamped in a time zone start with their stamps, and not with UTC's days."""
    if timing.period.days < 1 or timing.bounds or side.has_bare_dates or not side.has_zone:
        return timing
    if timing.period.months:
        if are_mid_month(side.times):
            return timing
        raise InputError(
            f"{case.place(side.role)}: the times of {side.origin} have a zone, and in UTC some may "
            "fall in another month. For 'resample', write the times of both sides without a zone."
        )
    are_at_noon = are_bare_dates(side.times + np.timedelta64(12, "h"))
    if are_at_noon and not (side.stamp or side.period):
        raise InputError(
            f"{case.place(side.role)}: the times of {side.origin} are at 12:00 UTC, which may be "
            f"the middle of a day or a local midnight. Give {side.role!r} a 'stamp': middle, "
            "start or end."
        )
    return allow_for_clock_changes(timing._replace(is_rounded=False), side.all_times)


def _assume_measured_period(case: Case, measured: Side, simulated: Side) -> Period:
    """Return the period of measurements that are to be resampled, or resampled to."""
    if measured.stated is None:
        means = suspect_calendar_means(measured.times)
        if means or measured.has_bare_dates:
            return means or DAY
    elif _is_output_finer(measured, simulated):
        if measured.has_bare_dates:
            return DAY
        raise InputError(
            f"{case.place('resample')}: the rows of {measured.origin} are instants, so they have "
            "no periods to combine the output over. Remove 'resample', or give 'measured' a "
            "'period'."
        )
    if measured.step is None:
        raise InputError(
            f"{case.place('resample')}: the times of {measured.origin} have no regular step, so "
            "they do not show what a row stands for. Give 'measured' a 'period', such as 30min."
        )
    return measured.step


def _is_output_finer(measured: Side, simulated: Side) -> bool:
    ours = find_usual_gap(measured.times)
    theirs = simulated.period or find_usual_gap(simulated.times)
    return ours is not None and theirs is not None and theirs.days < 0.9 * ours.days


def _choose_output_step(measured: Side, simulated: Side, period: Period) -> Period | None:
    """Return the step of an output that states no period, given the measured period."""
    step = simulated.step
    if step is None:
        return None
    measured_gap = find_usual_gap(measured.times)
    if step.days > period.days and (measured_gap is None or measured_gap.days > 0.9 * step.days):
        # The model may write only the periods that were measured.
        return period
    return step


def _time_samples(case: Case, measured: Side, simulated: Side) -> Timings | None:
    """Time measurements that state no period, where they plainly follow the output's."""
    theirs = simulated.period
    if _are_both_monthly(measured, simulated) and not _interpolates_in_time(case):
        _refuse_doubtful_ends(case, closed=simulated, other=measured)
        return Timings(measured.assume(MONTH), simulated.assume(MONTH))
    is_asked = bool(measured.source.stamp or simulated.source.stamp)
    if not is_asked and (measured.stamp == "end") == (simulated.stamp == "end"):
        return None

    _refuse_doubtful_ends(case, closed=simulated, other=measured)
    period = theirs or simulated.step or DAY
    if period.days < 1:
        is_restamped = is_asked and not measured.has_bare_dates
    else:
        is_restamped = measured.has_bare_dates or measured.source.stamp is not None
    if not is_restamped:
        return None
    if period.days > 1 and measured.step != period:
        if theirs:
            raise _doubtful_ends_error(case, closed=simulated, other=measured)
        # Each sample belongs to the day that a row of output closes.
        period = DAY
    return Timings(measured.assume(period), simulated.assume(period))


def _interpolates_in_time(case: Case) -> bool:
    ways = (way for variable in case.variables for way in case.interpolations_of(variable))
    return any(way.along in (None, case.time) for way in ways)


def _are_both_monthly(measured: Side, simulated: Side) -> bool:
    """Tell whether measurements that state no period are for the months that the output has."""
    if suspect_calendar_means(measured.times) != MONTH:
        return False
    if simulated.stated:
        return simulated.period == MONTH
    # Calendars disagree on where the middle of a month is.
    are_in_middle = are_mid_month(measured.times) and are_mid_month(simulated.times)
    return are_in_middle and simulated.step == MONTH


def _share_times(measured: Side, simulated: Side) -> bool:
    """Tell whether the output has any of the measured times."""
    times = simulated.times
    if not ((times[0] <= measured.times) & (measured.times <= times[-1])).any():
        # The first times of a large output may all be of its spin-up.
        times = simulated.all_times
    return bool(np.isin(times.view(np.int64), measured.times.view(np.int64)).any())


def _refuse_doubtful_ends(case: Case, closed: Side, other: Side) -> None:
    """Refuse two NetCDF files if just one has bounds, and those show that it stamps the ends.

    The other may be from the same model, and have lost its bounds.
    """
    timing = closed.by_format
    if timing is None or timing.stamp != "end" or timing.period.days < 1 or closed.source.stamp:
        return
    if other.table.format == "netcdf" and other.stamp is None and not are_mid_month(other.times):
        raise _doubtful_ends_error(case, closed, other)


def _doubtful_ends_error(case: Case, closed: Side, other: Side) -> InputError:
    return InputError(
        f"{case.place(other.role)}: each {closed.time!r} of {closed.origin} is the end of its "
        f"period, and {other.origin} does not say what its times are. Give {other.role!r} a "
        f"'period' and a 'stamp', as in {{period: {closed.period}, stamp: start}}.",
        advised_key="period",
        origin=other.origin,
    )


def describe_difference(measured: Side, simulated: Side, timings: Timings) -> str:
    """Say what a row stands for on each side."""
    return (
        f"a row stands for {timings.measured.period.describe()} in {measured.origin} and for "
        f"{timings.simulated.period.describe()} in {simulated.origin}"
    )
