"""Times that are spelt alike, but that by their bounds stand for different periods."""

from collections.abc import Sequence

import numpy as np

from pytest_msd.cases.case import Case
from pytest_msd.errors import InputError
from pytest_msd.grids.calendars import times_of
from pytest_msd.grids.conventions import Period, usual_days
from pytest_msd.grids.table import GridTable
from pytest_msd.tables.globs import JoinedTable
from pytest_msd.tables.table import Table

_LARGEST_RATIO = 1.5
"""Periods count as alike up to this ratio of their lengths. Months differ by less."""


def require_same_periods(case: Case, measured: Table, simulated: Table) -> None:
    """Refuse to pair a month's mean with that of the next month, or with one of its days."""
    measured_columns = [variable.measured_columns[0] for variable in case.variables]
    simulated_columns = [variable.simulated_column for variable in case.variables]
    for key in case.keys:
        measured_period = _find_period(measured, key, measured_columns)
        simulated_period = _find_period(simulated, key, simulated_columns)
        if _is_stamped_late(measured_period) and not _is_stamped_late(simulated_period):
            raise _late_stamps(case, key, late=measured, other=simulated)
        if _is_stamped_late(simulated_period) and not _is_stamped_late(measured_period):
            raise _late_stamps(case, key, late=simulated, other=measured)
        if measured_period is None or not measured_period.days:
            continue

        measured_days = measured_period.days
        if simulated_period:
            simulated_days = simulated_period.days
        else:
            # Output without bounds may skip periods, but cannot have several values in one.
            simulated_days = min(_usual_step(simulated, key) or measured_days, measured_days)
        shorter, longer = sorted((measured_days, simulated_days))
        if longer > _LARGEST_RATIO * shorter:
            raise InputError(
                f"{case.place('keys')}: one {key!r} spans {measured_days:.3g} d in "
                f"{measured.origin} and {simulated_days:.3g} d in {simulated.origin}. "
                "Average both over the same periods first."
            )


def _is_stamped_late(period: Period | None) -> bool:
    """Tell whether periods of a day or more are dated by their end."""
    return period is not None and period.stamped_at_end and period.days >= 1


def _late_stamps(case: Case, key: str, late: Table, other: Table) -> InputError:
    return InputError(
        f"{case.place('keys')}: by its bounds, each {key!r} of {late.origin} is the end of "
        f"its period, so it would pair with the next period of {other.origin}. Stamp both "
        "with the start, as by ds.assign_coords(time=ds.time_bnds[:, 0].values)."
    )


def _find_period(table: Table, key: str, columns: Sequence[str]) -> Period | None:
    """Return what each time of a key stands for, unless these columns all hold instants."""
    if isinstance(table, JoinedTable):
        table = table.open_member(next(iter(table.members)))
    key_name = table.find(key)
    if not isinstance(table, GridTable) or not key_name:
        return None
    names = [table.find(column) for column in columns]
    methods = [table.fields[name].variable.attrs.get("cell_methods") for name in names if name]
    if all("time: point" in str(method) for method in methods):
        return None
    return table.period(key_name)


def _usual_step(table: Table, key: str) -> float | None:
    """Return the usual number of days between a grid's times, if it has several."""
    name = table.find(key)
    if not isinstance(table, GridTable) or not name:
        return None
    try:
        times = np.unique(table.fields[name].whole())
    finally:
        table.release()
    if len(times) < 2 or not times_of(times[:1]):
        return None
    return usual_days(np.diff(times))
