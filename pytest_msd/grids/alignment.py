"""A case's NetCDF files and Datasets, as tables over the cells of its own variables."""

from collections.abc import Sequence

import numpy as np

from pytest_msd.cases.case import Case
from pytest_msd.errors import InputError, listing
from pytest_msd.grids.axes import find_floats, is_curved, same_places
from pytest_msd.grids.stacked import stacked
from pytest_msd.grids.table import GridTable
from pytest_msd.tables.globs import JoinedTable
from pytest_msd.tables.labels import sort_labels
from pytest_msd.tables.table import Table


def narrowed(case: Case, table: Table, columns: Sequence[str]) -> Table:
    """Return the table of these variables' cells. None of them is repeated to fill it."""
    if isinstance(table, JoinedTable) and not table.captured:
        parts = [narrowed(case, table.open_member(path), columns) for path in table.members]
        grids = [part for part in parts if isinstance(part, GridTable)]
        return (len(grids) == len(parts) and stacked(grids, table.origin)) or table
    if not isinstance(table, GridTable):
        return table
    table = table.over(columns)
    for name in filter(None, map(table.find, columns)):
        if set(dims := table.fields[name].dims) != set(table.dims):
            raise InputError(
                f"{case.place('variables')}: in {table.origin}, {name!r} has the dimensions "
                f"({listing(dims)}) and others have ({listing(table.dims)}). Give it its own case."
            )
    return table


def aligned(case: Case, measured: Table, simulated: Table) -> Table:
    """Return a grid whose keys are the measured ones, where only float32's rounding parts them."""
    if not (isinstance(measured, GridTable) and isinstance(simulated, GridTable)):
        return simulated
    try:
        for key in case.keys:
            ours, theirs = measured.find(key), simulated.find(key)
            if ours is None or theirs is None:
                continue
            kinds = measured.fields[ours].kind + simulated.fields[theirs].kind
            if _are_positions(measured, simulated, ours, theirs):
                _require_same_cells(case, measured, simulated, ours, theirs)
            elif "f" in kinds and set(kinds) <= set("fiu"):
                simulated = _snapped(measured, simulated, ours, theirs)
    finally:
        measured.release()
        simulated.release()
    return simulated


def _are_positions(measured: GridTable, simulated: GridTable, ours: str, theirs: str) -> bool:
    """Tell whether a key has no coordinate, or only numbers a curved grid alike on both sides."""
    if measured.is_bare(ours) or simulated.is_bare(theirs):
        return True
    one, other = measured.fields[ours], simulated.fields[theirs]
    coordinates = ((name, measured.fields[name].variable) for name in measured.coordinates)
    curved = (own for name, own in coordinates if is_curved(name, own))
    dims = next((own.dims for own in curved if set(one.dims) & set(own.dims)), None)
    if dims is None or len(one.dims) != 1 or not {one.kind, other.kind} <= set("iu"):
        return False
    # In another order, the two sides' latitudes cannot be compared cell by cell.
    axes = [(measured.fields.get(str(dim)), simulated.fields.get(str(dim))) for dim in dims]
    return all(a and b and np.array_equal(a.whole(), b.whole()) for a, b in [(one, other), *axes])


def _snapped(measured: GridTable, simulated: GridTable, ours: str, theirs: str) -> GridTable:
    known, (codes, values, _) = sort_labels(measured.labels(ours)).values, simulated.labels(theirs)
    if not len(known) or "M" in known.dtype.kind + values.dtype.kind:
        return simulated
    found = find_floats(known.astype(float), values.astype(float))
    snapped = np.append(np.where(found >= 0, known[found], values), np.nan)
    return simulated.relabelled(theirs, snapped[codes])


def _require_same_cells(
    case: Case, measured: GridTable, simulated: GridTable, ours: str, theirs: str
) -> None:
    """A dimension that only counts cells pairs by position, which needs the very same grid."""
    one, other = measured.fields[ours], simulated.fields[theirs]
    fault = f"has length {one.size} in {measured.origin} and {other.size} in {simulated.origin}"
    if one.size == other.size:
        for name in set(measured.coordinates).intersection(simulated.coordinates):
            a, b = measured.fields[name], simulated.fields[name]
            alike = one.dims[0] in a.dims and dict(a.variable.sizes) == dict(b.variable.sizes)
            if alike and not same_places(a.whole(), b.block(a.dims, (slice(None),) * len(a.dims))):
                fault = f"has other values of {name!r} in {simulated.origin}"
                break
        else:
            return
    raise InputError(
        f"{case.place('keys')}: {ours!r} only counts the cells, so it pairs by position, but it "
        f"{fault}. Name a coordinate as the key, or put both on one grid."
    )
