"""Whether a case's grids can be scored as cells, and whether they should be."""

from collections.abc import Hashable, Iterator
from contextlib import suppress

import numpy as np

from pytest_msd.cases.case import Case, Selection
from pytest_msd.errors import InputError
from pytest_msd.grids.fields import MOST_FLAT
from pytest_msd.grids.measured import Grid, narrowing, odd_times
from pytest_msd.grids.table import GridTable
from pytest_msd.tables.table import Table

MOST_ROWS = 200_000
"""Above this many points cells are taken for their speed, unless a baseline needs the values."""
_WORTH_COUNTING = 10
"""A grid of up to this many times the points that rows may have could be mostly gaps."""


def prefers_cells(case: Case, measured: GridTable, most_points: int, where: Selection = ()) -> bool:
    """Tell whether a selection of a grid has more than so many points, or cannot be rows."""
    if not measured.cells:
        return False
    try:
        if _has_odd_dates(case, measured):
            return True
        if measured.cells <= most_points:
            return False
        if measured.cells > min(_WORTH_COUNTING * most_points, MOST_FLAT):
            return True
        return _count_points(case, measured, where) > most_points
    finally:
        measured.release()


def reasons_for_rows(case: Case, measured: GridTable, simulated: Table) -> Iterator[str]:
    """Yield each reason why these tables cannot be paired cell by cell, whatever the rules."""
    for variable in case.variables:
        if len(variable.measured_columns) > 1:
            yield f"{variable.name} has several measured columns"
    is_used = {
        "replicate": case.replicate,
        "interpolate": any(map(case.interpolations_of, case.variables)),
        "nearest": case.nearest,
        "aggregate": case.aggregate,
        "members": case.members,
        "covariates": case.covariates,
    }
    for key in ("count", "where", "censored", "wrap", "since", "if_never"):
        is_used[key] = any(getattr(variable, key) for variable in case.variables)
    for key, used in is_used.items():
        if used:
            yield f"it uses {key!r}"
    if not isinstance(simulated, GridTable):
        yield "the output is not one grid"
        return

    yield from _list_non_numeric(case, measured)
    for variable in case.variables:
        yield from _non_numeric(simulated, variable.simulated_column)
    yield from _keys_that_are_no_axes(case, measured, case.measured.where)
    output_where = case.simulated.where if case.simulated else ()
    yield from _keys_that_are_no_axes(case, simulated, output_where)


def can_be_rows(case: Case, measured: GridTable) -> bool:
    """Tell whether a grid may be read with a row for each cell."""
    return measured.cells <= MOST_FLAT and not _has_odd_dates(case, measured)


def can_stream_as_rows(simulated: Table) -> bool:
    """Tell whether an output is small enough to be read throughout, as rows always are."""
    return not isinstance(simulated, GridTable) or simulated.cells <= MOST_FLAT


def no_rows_error(case: Case, measured: GridTable, reason: str) -> InputError:
    """Return the error for a grid that must be read as rows, for this reason, and cannot be."""
    start = f"{case.place()}: {reason}, so {measured.origin} must be read as rows"
    if measured.cells > MOST_FLAT:
        return InputError(
            f"{start}. It has {measured.cells:,} cells, and the limit for that is {MOST_FLAT:,}. "
            "Change the case, or save a part of the grid."
        )
    return InputError(
        f"{start}, and those cannot hold its dates, such as 30 February. Change the case, or "
        "convert its calendar."
    )


def large_measured_grid(case: Case, measured: Table) -> Grid | None:
    """Return the measurements as a grid, unless they are better taken as rows."""
    if not (isinstance(measured, GridTable) and prefers_cells(case, measured, MOST_ROWS)):
        return None
    try:
        if any(_keys_that_are_no_axes(case, measured, case.measured.where)):
            return None
        return Grid(case, measured)
    finally:
        measured.release()


def _has_odd_dates(case: Case, table: GridTable) -> bool:
    return any(odd_times(table, key) for key in case.keys if table.find(key))


def _count_points(case: Case, measured: GridTable, where: Selection) -> int:
    """Return the most measured cells that any variable has."""
    if where or case.measured.where:
        # Rows will say what is wrong with a case, in their own words.
        with suppress(InputError):
            grid = Grid(case, measured, where)
            if not any(_list_non_numeric(case, measured)):
                return max(grid.left_out([variable]).measured for variable in case.variables)
    names = [name for variable in case.variables for name in variable.measured_columns]
    columns = [column for column in map(measured.find, names) if column]
    counts = [
        int(np.count_nonzero(~np.isnan(values)))
        for values in measured.read(numbers=columns).numbers.values()
    ]
    return max(counts, default=0)


def _list_non_numeric(case: Case, measured: GridTable) -> Iterator[str]:
    for variable in case.variables:
        for column in variable.measured_columns:
            yield from _non_numeric(measured, column)


def _non_numeric(table: GridTable, name: str) -> Iterator[str]:
    column = table.find(name)
    if column and table.fields[column].kind not in "fiub":
        yield f"{column!r} does not hold numbers"


def _keys_that_are_no_axes(case: Case, table: GridTable, selection: Selection) -> Iterator[str]:
    """Yield what keeps the keys from being the grid's axes, one for one."""
    keyed: set[Hashable] = set()
    for key in case.keys:
        column = table.find(key)
        dims = table.fields[column].dims if column else None
        if dims is None or len(dims) > 1 or keyed.intersection(dims):
            yield f"the key {key!r} is not an axis of {table.origin}"
            return
        keyed.update(dims)
    positions, _ = narrowing(table, selection, None)
    for dim, kept in positions.items():
        if dim not in keyed and len(kept) > 1:
            yield f"no key names the dimension {dim!r} of {table.origin}"
