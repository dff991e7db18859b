"""Whether two grids are scored as cells or as rows."""

from collections.abc import Hashable, Iterator

import numpy as np

from pytest_msd.cases.case import Case, Selection
from pytest_msd.errors import InputError
from pytest_msd.grids.fields import MOST_FLAT
from pytest_msd.grids.measured import Grid, narrowing, odd_times
from pytest_msd.grids.pairs import GridPairs
from pytest_msd.grids.table import GridTable
from pytest_msd.pairing.columns import column_in
from pytest_msd.tables.table import Table

_WORTH_COUNTING = 10
"""A grid of up to this many times the points that a baseline keeps may be mostly gaps."""


def measured_grid(case: Case, measured: Table, most: int) -> Grid | None:
    """Return the measurements as a grid, unless they are better taken as rows, as `most` are."""
    if not (isinstance(measured, GridTable) and _is_summarised(case, measured, most)):
        return None
    try:
        unfit = any(_layout_faults(case, measured, case.measured.where))
        return None if unfit else Grid(case, measured)
    finally:
        measured.release()


def _is_summarised(case: Case, measured: GridTable, most: int) -> bool:
    if not measured.cells:
        return False
    try:
        if any(odd_times(measured, key) for key in case.keys if measured.find(key)):
            return True
        if not most < measured.cells <= _WORTH_COUNTING * most:
            return measured.cells > most
        names = [measured.find(name) for v in case.variables for name in v.measured_columns]
        columns = measured.read(numbers=list(filter(None, names))).numbers.values()
        return any(np.count_nonzero(own == own) > most for own in columns)
    finally:
        measured.release()


def grid_pairs(
    case: Case, measured: Table, simulated: Table, where: Selection, most: int, by_point: bool
) -> GridPairs | None:
    """Return the two as grids, or None if they are to be paired row by row.

    A baseline can hold `most` points, and `by_point` says that one already holds these.
    """
    if not (isinstance(measured, GridTable) and _is_summarised(case, measured, most)):
        return None
    for v in case.variables:
        column_in(measured, v.measured_columns[0], case, "variables", v.name, "measured_column")
    obstacle = next(_obstacles(case, measured, simulated), None)
    obstacle = obstacle or ("its baseline holds each point" if by_point else None)
    if obstacle is None and isinstance(simulated, GridTable):
        return GridPairs(Grid(case, measured, where), simulated)
    if measured.cells > MOST_FLAT:
        raise InputError(
            f"{case.place()}: {obstacle}, so {measured.origin} must be read as rows. It has "
            f"{measured.cells:,} cells, and the limit for that is {MOST_FLAT:,}. Change the case, "
            "or save a part of the grid."
        )
    if any(odd_times(measured, key) for key in case.keys):
        raise InputError(
            f"{case.place()}: {obstacle}, so {measured.origin} must be read as rows, and those "
            "cannot hold its dates, such as 30 February. Change the case, or convert its calendar."
        )
    return None


def _layout_faults(case: Case, table: GridTable, selection: Selection) -> Iterator[str]:
    """Yield what keeps the keys from being the axes of a grid."""
    dims: list[Hashable] = []
    for key in case.keys:
        own = table.find(key)
        if own is None or len(along_ := table.fields[own].dims) > 1 or set(along_) & set(dims):
            yield f"the key {key!r} is not an axis of {table.origin}"
            return
        dims += along_
    for dim, picks in narrowing(table, selection, None)[0].items():
        if dim not in dims and len(picks) > 1:
            yield f"no key names the dimension {dim!r} of {table.origin}"


def _obstacles(case: Case, measured: GridTable, simulated: Table) -> Iterator[str]:
    """Yield each reason why sums over chunks would not do all that the case asks."""
    used = {
        "replicate": case.replicate,
        "interpolate": case.max_gap is not None,
        "aggregate": case.aggregate,
        "members": case.members,
        "covariates": case.covariates,
        "trial": case.trial,
    }
    for v in case.variables:
        for key in ("count", "f_test", "equivalence", "prediction_variance", "naive"):
            used[key] = used.get(key) or getattr(v, key)
        if len(v.measured_columns) > 1:
            yield f"{v.name} has several measured columns"
    yield from (f"it uses {key!r}" for key, value in used.items() if value)
    if not isinstance(simulated, GridTable):
        yield "the output is not one grid"
        return
    for v in case.variables:
        for table, name in ((measured, v.measured_columns[0]), (simulated, v.simulated_column)):
            if (own := table.find(name)) and table.fields[own].kind not in "fiub":
                yield f"{own!r} does not hold numbers"
    yield from _layout_faults(case, measured, case.measured.where)
    yield from _layout_faults(case, simulated, case.simulated.where if case.simulated else ())
