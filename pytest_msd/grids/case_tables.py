"""A case's NetCDF files and Datasets, as tables over the cells of its own variables."""

from collections.abc import Sequence

from pytest_msd.cases.case import Case
from pytest_msd.errors import InputError, listing
from pytest_msd.grids.alignment import Alignment, is_curved
from pytest_msd.grids.axes import AxisPair
from pytest_msd.grids.fields import Field
from pytest_msd.grids.stacked import stack_tables
from pytest_msd.grids.table import GridTable
from pytest_msd.pairing.matching import GRID_POLICY
from pytest_msd.spelling import find_name
from pytest_msd.tables.globs import JoinedTable
from pytest_msd.tables.table import Table


def narrow_to_variables(case: Case, table: Table, columns: Sequence[str]) -> Table:
    """Return the table of these variables' cells. None of them is repeated to fill it."""
    if isinstance(table, JoinedTable) and not table.captured:
        return _stack_members(case, table, columns)
    if not isinstance(table, GridTable):
        return table
    table = table.over(columns)
    for column in columns:
        name = table.find(column)
        if name is None:
            continue
        dims = table.fields[name].dims
        if set(dims) != set(table.dims):
            raise InputError(
                f"{case.place('variables')}: in {table.origin}, {name!r} has the dimensions "
                f"({listing(dims)}) and others have ({listing(table.dims)}). Give it its own case."
            )
    return table


def _stack_members(case: Case, table: JoinedTable, columns: Sequence[str]) -> Table:
    """Return the files of a pattern as one grid, if they follow each other along a dimension."""
    parts = [narrow_to_variables(case, table.open_member(path), columns) for path in table.members]
    grids = [part for part in parts if isinstance(part, GridTable)]
    if len(grids) < len(parts):
        return table
    return stack_tables(grids, table.origin) or table


def require_single_profiles(case: Case, output: Table) -> None:
    """Refuse a dimension, such as several lakes, whose layers would be taken for one profile.

    Layers that move repeat no key, so nothing else would keep those from being mixed.
    """
    along = {each.along for own in case.variables for each in case.interpolations_of(own)} - {None}
    if not along or not isinstance(output, GridTable):
        return
    names = [key for key in case.keys if not find_name(key, [name for name in along if name])]
    if not case.nearest and not all(map(output.find, names)):
        # Pairing says which key the output lacks.
        return
    if case.nearest:
        from pytest_msd.pairing.stations import require_coordinates

        names += require_coordinates(case, output)
    if case.members:
        names.append(case.members)
    if case.simulated:
        names += [condition.grouping.column for condition in case.simulated.where]
    columns = filter(None, map(output.find, names))
    named = {dim for column in columns for dim in output.fields[column].dims}
    free = [dim for dim, size in output.sizes.items() if size > 1 and dim not in named]
    if len(free) > len(along):
        raise InputError(
            f"{case.place('keys')}: no key tells apart the dimensions ({listing(free)}) of "
            f"{output.origin}, so their profiles would be mixed. Add those that are not the layers "
            "to 'keys' or 'members', or choose one of each with the 'where' of 'simulated'."
        )


def require_same_cells(case: Case, measured: Table, simulated: Table) -> None:
    """Refuse two different grids if a key only counts their cells, and so pairs by position."""
    if not (isinstance(measured, GridTable) and isinstance(simulated, GridTable)):
        return
    try:
        _compare_cells(case, measured, simulated)
    finally:
        measured.release()
        simulated.release()


def _compare_cells(case: Case, measured: GridTable, simulated: GridTable) -> None:
    coordinates = _coordinates_of(measured)
    curved_dims = {
        dim for name, field in coordinates.items() if is_curved(name, field) for dim in field.dims
    }
    alignment = Alignment(simulated.origin, len(measured.dims), GRID_POLICY)
    key_of_dim = {}
    for key in case.keys:
        measured_name, simulated_name = measured.find(key), simulated.find(key)
        if measured_name is None or simulated_name is None:
            continue
        ours, theirs = measured.fields[measured_name], simulated.fields[simulated_name]
        is_bare = measured.is_bare(measured_name) or simulated.is_bare(simulated_name)
        if is_bare and ours.size != theirs.size:
            lengths = f"{ours.size} in {measured.origin} and {theirs.size} in {simulated.origin}"
            raise _different_cells(case, measured_name, f"has length {lengths}")
        if len(ours.dims) != 1 or len(theirs.dims) != 1:
            continue
        (dim,) = ours.dims
        key_of_dim[dim] = measured_name
        axis = measured.dims.index(dim)
        if is_bare:
            alignment.pair_by_position(dim, axis)
        elif dim in curved_dims and ours.dims == theirs.dims:
            alignment.pair_by_label(dim, axis, AxisPair(key, ours.whole(), theirs.whole()))

    name = alignment.find_differing_coordinate(coordinates, _coordinates_of(simulated))
    if name is not None:
        dims = coordinates[str(name)].dims
        key = next(key for dim, key in key_of_dim.items() if dim in dims)
        raise _different_cells(case, key, f"has other values of {name!r} in {simulated.origin}")


def _coordinates_of(table: GridTable) -> dict[str, Field]:
    return {name: table.fields[name] for name in table.coordinates}


def _different_cells(case: Case, key: str, fault: str) -> InputError:
    return InputError(
        f"{case.place('keys')}: {key!r} only counts the cells, so it pairs by position, but it "
        f"{fault}. Name a coordinate as the key, or put both on one grid."
    )
