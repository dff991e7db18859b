"""An xarray Dataset as a table: a row for each cell, and a column for each variable and axis."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np

from pytest_msd.errors import InputError, listing
from pytest_msd.grids.blanks import find_blanks
from pytest_msd.grids.calendars import times_of
from pytest_msd.grids.conventions import bounds_name, decode_dataset
from pytest_msd.grids.fields import MOST_FLAT, Field
from pytest_msd.grids.periods import name_calendar, read_timing
from pytest_msd.grids.ragged import spread_over_samples
from pytest_msd.spelling import fold_spelling
from pytest_msd.tables.cells import Raw, objects, take_array, text_of
from pytest_msd.tables.column_names import name_columns
from pytest_msd.tables.conventions import parse_numeric_codes
from pytest_msd.tables.options import ReadOptions
from pytest_msd.tables.period import INSTANT
from pytest_msd.tables.piecewise import ColumnRequest
from pytest_msd.tables.source import RawPiece, SourceTable, TableTraits, WantedCells
from pytest_msd.tables.table import Array, Labels
from pytest_msd.tables.times.timing import Timing

BATCH_ROWS = 1 << 19
# These are attributes, which stay with a variable when it is renamed or joined to others.
_BARE = "only positions"
TIMING = "period of each time"

Slab = tuple[slice, ...]
"""A box of cells, with a slice for each dimension."""


class GridTable(SourceTable):
    """The cells of some dimensions. Only the fields that have no other dimension are columns.

    Args:
        fields: Every variable and coordinate, by the name that callers use.
        sizes: The length of each dimension over which the rows run.
        origin: What messages call the table.
        options: What the user has said about reading it.
        release: Closes its file after a read.
        coordinates: The names of the fields that are coordinates.
    """

    is_grid = True

    def __init__(
        self,
        fields: Mapping[str, Field],
        sizes: Mapping[Hashable, int],
        origin: str,
        options: ReadOptions,
        release: Callable[[], None],
        coordinates: Collection[str],
    ) -> None:
        self.fields = fields
        self.sizes = sizes
        self.options = options
        self.release = release
        self.coordinates = coordinates
        self.dims = tuple(sizes)
        self.shape = tuple(sizes.values())
        self.cells = prod(self.shape)
        names = [name for name, field in fields.items() if set(field.dims) <= set(sizes)]
        units = {name: str(fields[name].variable.attrs.get("units", "")) for name in names}
        # A variable declares its own fill value, and the fields have been renamed already.
        traits = TableTraits(watched=False, units=units)
        super().__init__(origin, "netcdf", names, options._replace(rename=()), traits)
        self.states_periods = any(TIMING in field.variable.attrs for field in fields.values())

    def over(self, names: Sequence[str]) -> "GridTable":
        """Return the table whose rows are the cells of these variables, if it has any of them."""
        folded = {fold_spelling(name): field for name, field in self.fields.items()}
        found = (self.fields.get(name) or folded.get(fold_spelling(name)) for name in names)
        # The variable with the most dimensions sets their order.
        fields = sorted(filter(None, found), key=lambda field: -len(field.dims))
        sizes = {dim: size for field in fields for dim, size in field.variable.sizes.items()}
        if not fields or tuple(sizes) == self.dims:
            return self
        return self.with_sizes(sizes)

    def is_bare(self, name: str) -> bool:
        """Tell whether a column only counts the positions of a dimension that has no coordinate."""
        return _BARE in self.fields[name].variable.attrs

    def find_timing(self, time: str, columns: Sequence[str]) -> Timing | None:
        methods = [str(self.fields[name].variable.attrs.get("cell_methods")) for name in columns]
        if methods and all("time: point" in method for method in methods):
            return Timing(INSTANT)
        timing: Timing | None = self.fields[time].variable.attrs.get(TIMING)
        return timing

    def find_calendar(self, time: str) -> str:
        if self.fields[time].kind != "O":
            return "standard"
        return name_calendar(self._read_field(time))

    def list_axis(self, name: str) -> Array | None:
        times = times_of(self._read_field(name).ravel()) if self.fields[name].kind in "MO" else None
        return times.dates() if times else None

    def restamp(self, time: str, restamp: Callable[[Array], Array]) -> "GridTable":
        """Return the same grid with other times, given what makes those from datetime64."""
        import xarray

        old = self.fields[time]
        dates = self.list_axis(time)
        assert dates is not None
        variable = xarray.Variable(old.dims, restamp(dates).reshape(old.variable.shape))
        fields = {**self.fields, time: Field(variable, old.origin)}
        table = GridTable(
            fields, self.sizes, self.origin, self.options, self.release, self.coordinates
        )
        table.paths = self.paths
        return table

    def _read_field(self, name: str) -> Array:
        try:
            return self.fields[name].whole()
        finally:
            self.release()

    def labels(self, name: str) -> Labels:
        """Return a column at its own cells, laid out so that it broadcasts against the grid."""
        sizes = {dim: size for dim, size in self.sizes.items() if dim in self.fields[name].dims}
        labels = self.with_sizes(sizes).read([name]).labels[name]
        shape = [sizes.get(dim, 1) for dim in self.dims]
        return labels._replace(codes=labels.codes.reshape(shape))

    def field_of(self, values: Array, dims: Collection[Hashable]) -> Field:
        """Return values that are laid out as by `labels`, and that vary along these dimensions."""
        import xarray

        sizes = {dim: size for dim, size in self.sizes.items() if dim in dims}
        return Field(xarray.Variable([*sizes], values.reshape(list(sizes.values()))), self.origin)

    def describe_column(self, name: str) -> str:
        attrs = self.fields[name].variable.attrs
        return " ".join(str(attrs[key]) for key in ("standard_name", "long_name") if key in attrs)

    def is_large(self) -> bool:
        return self.cells > BATCH_ROWS

    def find_cells(self, wanted: WantedCells) -> Iterator[RawPiece]:
        if not self.cells:
            yield RawPiece(0, {position: [] for position in wanted})
            return
        try:
            for slab in cut_into_slabs(self.shape):
                shape = [part.stop - part.start for part in slab]
                columns = {at: self._read_slab(self.names[at], slab, shape) for at in wanted}
                yield RawPiece(prod(shape), columns)
        finally:
            self.release()

    def place(self, row: int) -> str:
        indices = np.unravel_index(row, self.shape) if self.dims else ()
        cell = listing(f"{dim}[{at}]" for dim, at in zip(self.dims, indices, strict=True))
        return f"{self.origin}, {cell}" if cell else self.origin

    def _read_whole(self, requests: Sequence[ColumnRequest]) -> int:
        if self.cells > MOST_FLAT:
            raise InputError(
                f"{self.origin} has {self.cells:,} cells, and here it must be read whole, for "
                f"which the limit is {MOST_FLAT:,}. Save a part of it, or use fewer dimensions."
            )
        return super()._read_whole(requests)

    def with_sizes(self, sizes: Mapping[Hashable, int]) -> "GridTable":
        """Return the table whose rows run over these dimensions."""
        return GridTable(
            self.fields, sizes, self.origin, self.options, self.release, self.coordinates
        )

    def _read_slab(self, name: str, slab: Slab, shape: list[int]) -> Raw:
        """Return a field's value at each cell of a slab that has this shape."""
        field = self.fields[name]
        own_slab = tuple(
            part if dim in field.dims else slice(None)
            for part, dim in zip(slab, self.dims, strict=True)
        )
        block = field.block(self.dims, own_slab)
        values = block.ravel()
        times = times_of(values)
        if times:
            values = times.dates()
        elif values.dtype.kind in "OSUT":
            values = objects(list(map(text_of, values.tolist())))
        else:
            values = np.asarray(take_array(values))
        if len(values) == prod(shape) and values.dtype != object:
            return values
        # The field repeats along the other dimensions. Only its codes need to.
        codes = np.arange(len(values), dtype=np.int32).reshape(block.shape)
        return Labels(np.broadcast_to(codes, shape).ravel(), values)


def of_dataset(
    data: Any, origin: str, options: ReadOptions, release: Callable[[], None] | None = None
) -> GridTable:
    """Return the table whose rows are the cells of the largest variable.

    Args:
        data: A Dataset or a DataArray.
        origin: What messages call it.
        options: What the user has said about reading it.
        release: Closes the file, if the data come straight from one.
    """
    import xarray

    if isinstance(data, xarray.DataArray):
        data = data.to_dataset(name="value" if data.name is None else data.name)
    if not isinstance(data, xarray.Dataset):
        raise InputError(f"{origin} is a {type(data).__name__}. Give one Dataset.")
    data = spread_over_samples(decode_dataset(data, origin), origin)
    variables = _list_variables(data)
    if not variables:
        raise InputError(f"{origin} is empty: it has no variables.")
    names = name_columns(origin, list(map(str, variables)), options.rename).offered
    missing = parse_numeric_codes(options.missing)
    fields = {}
    coordinates = []
    for name, (stored_name, variable) in zip(names, variables.items(), strict=True):
        blanks = None
        if stored_name in data.data_vars:
            blanks = find_blanks(variable, missing, release is not None)
        elif stored_name in data.coords:
            coordinates.append(name)
            if variable.dims != (stored_name,):
                # Unlike an axis, a coordinate such as the stations' latitudes may have gaps.
                blanks = find_blanks(variable)
        fields[name] = Field(variable, f"{origin}: {name!r}", blanks)

    bounds = set(map(bounds_name, variables.values()))
    main = [variables[name] for name in data.data_vars if name not in bounds]
    largest = max(main or variables.values(), key=lambda variable: (variable.size, variable.ndim))
    sizes = dict(largest.sizes)
    return GridTable(fields, sizes, origin, options, release or (lambda: None), coordinates)


def _list_variables(dataset: Any) -> dict[Hashable, Any]:
    """Return the dimensions, coordinates and data. A dimension with no coordinate counts up."""
    import xarray

    variables = {
        # Without `fastpath`, xarray imports Dask to see whether the array is one of its.
        dim: xarray.Variable(dim, np.arange(size), {_BARE: 1}, fastpath=True)
        for dim, size in dataset.sizes.items()
    }
    for name in (*dataset.coords, *dataset.data_vars):
        variables[name] = dataset.variables[name]
    for name in dataset.coords:
        timing = read_timing(variables[name], variables)
        if timing:
            # The copy keeps the attribute off the user's own Dataset.
            variables[name] = variables[name].copy(deep=False)
            variables[name].attrs[TIMING] = timing
    return variables


def cut_into_slabs(shape: tuple[int, ...], most: int | None = None) -> Iterator[Slab]:
    """Yield runs of consecutive cells, each of them a box of at most `most`, or of one batch."""
    slices_by_axis = []
    for axis, size in enumerate(shape):
        step = max(1, (most or BATCH_ROWS) // prod(shape[axis + 1 :]))
        starts = range(0, size, step)
        slices_by_axis.append([slice(start, min(start + step, size)) for start in starts])
    return product(*slices_by_axis)
