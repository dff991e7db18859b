"""`nearest` for an output that is a grid, of which only the stations' cells are read."""

from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np

from pytest_msd.cases.case import Case, Variable
from pytest_msd.errors import prefix_errors
from pytest_msd.grids.dask import compute_if_lazy
from pytest_msd.grids.fields import Field, simplify_to_slice
from pytest_msd.grids.table import GridTable, Slab, cut_into_slabs
from pytest_msd.pairing.columns import find_simulated_column
from pytest_msd.pairing.selection import select_rows
from pytest_msd.pairing.sphere import CellSearch, Places, RegularSearch, ScatteredSearch
from pytest_msd.pairing.stations import Coordinates, NearestCells, StationOutput, Stations
from pytest_msd.tables.table import Array, Codes, Mask

_STATION = "nearest cell"
"""The dimension that takes the place of the map's."""
_MOST_VALUES_READ = 1 << 19
_UNCHUNKED_TILE = (32, 1024)
"""In a file that has no chunks, the stations in a piece of the map of this size share one read."""

MapSizes = dict[Hashable, int]
"""The lengths of the dimensions along which the latitude and the longitude vary."""


class StationField(Field):
    """A field at some cells of its map, which make up its last dimension.

    Args:
        field: The whole field.
        sizes: Of the map.
        cells: Positions in the flattened map.
    """

    def __init__(self, field: Field, sizes: MapSizes, cells: Codes) -> None:
        self._field = field
        positions = np.unravel_index(cells, tuple(sizes.values()))
        self._positions = {
            dim: own for dim, own in zip(sizes, positions, strict=True) if dim in field.dims
        }
        self._other_dims = [dim for dim in field.dims if dim not in sizes]

        # The Variable only describes the cells. It takes no memory, and `read` never uses it.
        whole = field.variable.to_base_variable() if field.variable.ndim == 1 else field.variable
        shape = [*(whole.sizes[dim] for dim in self._other_dims), len(cells)]
        zeros = np.broadcast_to(np.zeros((), whole.dtype), shape)
        variable = type(whole)((*self._other_dims, _STATION), zeros, whole.attrs, fastpath=True)
        super().__init__(variable, field.origin, field.blanks)

    @property
    def in_memory(self) -> bool:
        return False

    def read(self, index: tuple[Any, ...]) -> Array:
        wanted = [
            np.arange(size)[part] for size, part in zip(self.variable.shape, index, strict=True)
        ]
        values = np.empty([len(each) for each in wanted], self.variable.dtype)
        if not values.size:
            return values
        others = dict(zip(self._other_dims, wanted, strict=False))
        positions = {dim: own[wanted[-1]] for dim, own in self._positions.items()}
        if self._field.variable.chunks is not None:
            return self._read_from_dask(dict(zip(self._other_dims, index, strict=False)), positions)
        for members in self._group_by_tile(positions):
            in_tile = {dim: own[members] for dim, own in positions.items()}
            values[..., members] = self._read_tile(others, in_tile)
        return values

    def mark_filled(self) -> Mask:
        """Tell which cells have a value anywhere along the other dimensions."""
        *other_shape, size = self.variable.shape
        is_filled = np.zeros(size, bool)
        # The first values settle most cells, and the rest of those need not be read.
        first = tuple(slice(1) for _ in other_shape)
        slabs = cut_into_slabs(tuple(other_shape), max(_MOST_VALUES_READ // size, 1))
        for slab in (first, *slabs):
            (empty,) = (~is_filled).nonzero()
            if not len(empty):
                break
            values = self.blanks.replace_with_nan(self.read((*slab, empty)))
            if values.dtype.kind not in "fM":
                return np.ones(size, bool)
            is_filled[empty] = ~np.isnan(values).reshape(-1, len(empty)).all(axis=0)
        return is_filled

    def _group_by_tile(self, positions: dict[Hashable, Codes]) -> list[Codes]:
        """Group the cells that the file stores together, so that no chunk is unpacked twice."""
        chunks = self._field.variable.encoding.get("preferred_chunks", {})
        stored_dims = [dim for dim in self._field.dims if dim in positions]
        usual_sizes = _UNCHUNKED_TILE[-len(stored_dims) :]
        tiles = np.zeros(len(positions[stored_dims[0]]), np.int64)
        for dim, usual_size in zip(stored_dims, usual_sizes, strict=True):
            size = int(np.max(chunks.get(dim, usual_size)))
            tiles = tiles * self._field.variable.sizes[dim] + positions[dim] // size
        order = tiles.argsort(kind="stable")
        return np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1)

    def _read_tile(self, others: dict[Hashable, Codes], positions: dict[Hashable, Codes]) -> Array:
        """Read the box around some cells, a part of the other dimensions at a time."""
        box = {dim: slice(int(own.min()), int(own.max()) + 1) for dim, own in positions.items()}
        in_box = tuple(own - box[dim].start for dim, own in positions.items())
        box_size = prod(part.stop - part.start for part in box.values())
        chunks = self._field.variable.encoding.get("preferred_chunks", {})
        chunk_depth = prod(int(np.max(chunks.get(dim, 1))) for dim in others)
        depth = max(_MOST_VALUES_READ // box_size // chunk_depth, 1) * chunk_depth

        shape = tuple(len(own) for own in others.values())
        at_cells: tuple[Any, ...] = (..., *in_box)
        values = np.empty((*shape, len(in_box[0])), self.variable.dtype)
        axes = [self._field.dims.index(dim) for dim in (*others, *positions)]
        for slab in cut_into_slabs(shape, depth):
            index: dict[Hashable, Any] = dict(box)
            for (dim, own), part in zip(others.items(), slab, strict=True):
                index[dim] = simplify_to_slice(own[part])
            block = self._field.read(tuple(index[dim] for dim in self._field.dims))
            values[slab] = block.transpose(axes)[at_cells]
        return values

    def _read_from_dask(
        self, others: dict[Hashable, Any], positions: dict[Hashable, Codes]
    ) -> Array:
        whole = self._field.variable
        cells = {dim: type(whole)(_STATION, own) for dim, own in positions.items()}
        picked = whole.isel(others).isel(cells).transpose(*self.dims)
        with self._explain_read_errors():
            return np.asarray(compute_if_lazy(picked.data))


def find_map(table: GridTable, coordinates: Coordinates) -> MapSizes | None:
    """Return the map of a grid. None if it is one place, or its cells move with the time."""
    dims = dict.fromkeys(dim for name in coordinates for dim in table.fields[name].dims)
    for name in table.names:
        field = table.fields[name]
        if name in table.coordinates and field.kind == "M" and dims.keys() & set(field.dims):
            return None
    if len(dims) not in (1, 2):
        return None
    return {dim: table.sizes[dim] for dim in dims}


def take_station_cells(
    case: Case, table: GridTable, coordinates: Coordinates, sizes: MapSizes, stations: Stations
) -> Iterator[StationOutput]:
    """Yield the grid with the stations in place of its map.

    Variables that have values in different cells, as those of land and sea do, each get their own.
    """
    assert case.nearest is not None
    search = _prepare_search(table, coordinates, sizes, stations.places, case.nearest.within)
    is_selected = _mark_selected_cells(case, table, sizes)
    variables_by_cells: dict[tuple[int, ...], list[Variable]] = {}
    for variable in case.variables:
        field = table.fields[find_simulated_column(table, case, variable)]
        cells = search.choose_cells(partial(_mark_usable, field, sizes, is_selected))
        variables_by_cells.setdefault(tuple(cells.tolist()), []).append(variable)
    for positions, variables in variables_by_cells.items():
        cells = np.array(positions)
        at_stations = _replace_map(table, sizes, stations, cells)
        yield StationOutput(tuple(variables), at_stations, NearestCells(stations, search, cells))


def _prepare_search(
    table: GridTable, coordinates: Coordinates, sizes: MapSizes, stations: Places, reach: float
) -> CellSearch:
    lat, lon = (table.fields[name] for name in coordinates)
    if len(lat.dims) == len(lon.dims) == 1 and lat.dims != lon.dims:
        axes = Places(lat.whole().astype(float), lon.whole().astype(float))
        # A fill value, or an axis in metres, is no place.
        axes.lat[abs(axes.lat) > 90.001] = np.nan
        axes.lon[abs(axes.lon) > 720] = np.nan
        return RegularSearch(stations, reach, axes)

    def read_places() -> Iterator[Places]:
        try:
            for slab in cut_into_slabs(tuple(sizes.values())):
                blocks = [_read_on_map(field, list(sizes), slab) for field in (lat, lon)]
                yield Places(*(block.astype(float).ravel() for block in blocks))
        finally:
            table.release()

    return ScatteredSearch(stations, reach, read_places)


def _read_on_map(field: Field, dims: Sequence[Hashable], slab: Slab) -> Array:
    own = tuple(
        part if dim in field.dims else slice(None) for dim, part in zip(dims, slab, strict=True)
    )
    return np.broadcast_to(field.block(dims, own), [part.stop - part.start for part in slab])


def _mark_selected_cells(case: Case, table: GridTable, sizes: MapSizes) -> Mask | None:
    """Apply what the output's `where` says of the map alone, such as a mask of the land."""
    flat_map = table.with_sizes(sizes)
    where = case.simulated.where if case.simulated else ()
    on_map = []
    for condition in where:
        name = flat_map.find(condition.grouping.column)
        if name and table.fields[name].dims:
            on_map.append(condition)
    if not on_map:
        return None
    with prefix_errors(case.place, "simulated", "where"):
        return select_rows(flat_map, tuple(on_map))


def _mark_usable(field: Field, sizes: MapSizes, is_selected: Mask | None, cells: Codes) -> Mask:
    is_usable = StationField(field, sizes, cells).mark_filled()
    return is_usable if is_selected is None else is_usable & is_selected[cells]


def _replace_map(table: GridTable, sizes: MapSizes, stations: Stations, cells: Codes) -> GridTable:
    import xarray

    (served,) = (cells >= 0).nonzero()
    fields = {}
    for name, field in table.fields.items():
        is_on_map = sizes.keys() & set(field.dims)
        fields[name] = StationField(field, sizes, cells[served]) if is_on_map else field
    coordinates = list(table.coordinates)
    for key, labels in stations.points.keys.items():
        name = table.find(key) or key
        values = labels.values[labels.codes[served]]
        fields[name] = Field(xarray.Variable(_STATION, values, fastpath=True), table.origin)
        coordinates.append(name)
    new_sizes = {dim: size for dim, size in table.sizes.items() if dim not in sizes}
    new_sizes[_STATION] = len(served)
    at_stations = GridTable(
        fields, new_sizes, table.origin, table.options, table.release, coordinates
    )
    at_stations.paths = table.paths
    return at_stations
