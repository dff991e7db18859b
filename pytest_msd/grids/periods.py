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

_ALIKE = 1.5
"""Months differ in length by less than this factor."""


def require_same_periods(case: Case, measured: Table, simulated: Table) -> None:
    """Refuse to pair a month's mean with that of the next month, or with one of its days."""
    for key in case.keys:
        ours = _period(measured, key, [v.measured_columns[0] for v in case.variables])
        theirs = _period(simulated, key, [v.simulated_column for v in case.variables])
        late = [bool(own and own.stamped_at_end and own.days >= 1) for own in (ours, theirs)]
        if late[0] != late[1]:
            one, other = (measured, simulated) if late[0] else (simulated, measured)
            raise InputError(
                f"{case.place('keys')}: by its bounds, each {key!r} of {one.origin} is the end of "
                f"its period, so it would pair with the next period of {other.origin}. Stamp both "
                "with the start, as by ds.assign_coords(time=ds.time_bnds[:, 0].values)."
            )
        if ours is None or not ours.days:
            continue
        # Output without bounds may skip periods, but cannot have several values in one.
        days = theirs.days if theirs else min(_step(simulated, key) or ours.days, ours.days)
        if max(days, ours.days) > _ALIKE * min(days, ours.days):
            raise InputError(
                f"{case.place('keys')}: one {key!r} spans {ours.days:.3g} d in {measured.origin} "
                f"and {days:.3g} d in {simulated.origin}. Average both over the same periods first."
            )


def _period(table: Table, key: str, columns: Sequence[str]) -> Period | None:
    if isinstance(table, JoinedTable):
        table = table.open_member(next(iter(table.members)))
    if not (isinstance(table, GridTable) and (name := table.find(key))):
        return None
    fields = (table.fields[own] for own in filter(None, map(table.find, columns)))
    instants = all("time: point" in str(f.variable.attrs.get("cell_methods")) for f in fields)
    return None if instants else table.period(name)


def _step(table: Table, key: str) -> float | None:
    if not (isinstance(table, GridTable) and (name := table.find(key))):
        return None
    try:
        times = np.unique(table.fields[name].whole())
    finally:
        table.release()
    return usual_days(np.diff(times)) if len(times) > 1 and times_of(times[:1]) else None
