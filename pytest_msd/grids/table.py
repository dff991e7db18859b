"""An xarray Dataset as a table: a row for each cell, and a column for each variable and axis."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np

from pytest_msd.errors import InputError, listing
from pytest_msd.grids.blanks import find_blanks
from pytest_msd.grids.calendars import times_of
from pytest_msd.grids.conventions import Period, bounds_name, decode_dataset, read_period
from pytest_msd.grids.fields import MOST_FLAT, Field
from pytest_msd.spelling import fold_spelling
from pytest_msd.tables.cells import Raw, objects, raw_of_array, text_of
from pytest_msd.tables.column_names import header_of
from pytest_msd.tables.numbers import number
from pytest_msd.tables.options import ReadOptions
from pytest_msd.tables.source import Piece, Request, Role, SourceTable
from pytest_msd.tables.table import Array, Labels

BATCH_ROWS = 1 << 19
_BARE, _PERIOD = "only positions", "period of each time"
"""Attributes that stay with a variable when it is renamed, or joined to those of other files."""


class GridTable(SourceTable):
    """The cells of some dimensions. Only the fields that have no other dimension are columns."""

    def __init__(
        self,
        fields: Mapping[str, Field],
        sizes: Mapping[Hashable, int],
        origin: str,
        options: ReadOptions,
        release: Callable[[], None],
        coordinates: Collection[str],
    ) -> None:
        self.fields, self.sizes, self.release = fields, sizes, release
        self.coordinates, self.options = coordinates, options
        self.dims, self.shape = tuple(sizes), tuple(sizes.values())
        self.cells = prod(self.shape)
        names = [name for name, field in fields.items() if set(field.dims) <= set(sizes)]
        units = {name: str(fields[name].variable.attrs.get("units", "")) for name in names}
        super().__init__(origin, "netcdf", names, options._replace(rename=()), units=units)

    def over(self, names: Sequence[str]) -> "GridTable":
        """Return the table whose rows are the cells of these variables, if it has any of them."""
        folded = {fold_spelling(name): field for name, field in self.fields.items()}
        found = (self.fields.get(name) or folded.get(fold_spelling(name)) for name in names)
        fields = sorted(filter(None, found), key=lambda field: -len(field.dims))
        sizes = {dim: size for field in fields for dim, size in field.variable.sizes.items()}
        return self if not fields or tuple(sizes) == self.dims else self._with(self.fields, sizes)

    def is_bare(self, name: str) -> bool:
        """Tell whether a column only counts the positions of a dimension that has no coordinate."""
        return _BARE in self.fields[name].variable.attrs

    def period(self, name: str) -> Period | None:
        """Return what each time of a column stands for, if it has bounds."""
        period: Period | None = self.fields[name].variable.attrs.get(_PERIOD)
        return period

    def labels(self, name: str) -> Labels:
        """Return a column at its own cells, laid out so that it broadcasts against the grid."""
        sizes = {dim: size for dim, size in self.sizes.items() if dim in self.fields[name].dims}
        labels = self._with(self.fields, sizes).read([name]).labels[name]
        return labels._replace(codes=labels.codes.reshape([sizes.get(d, 1) for d in self.dims]))

    def field_of(self, values: Array, dims: Collection[Hashable]) -> Field:
        """Return values that are laid out as by `labels`, and that vary along these dimensions."""
        import xarray

        sizes = {dim: size for dim, size in self.sizes.items() if dim in dims}
        return Field(xarray.Variable([*sizes], values.reshape(list(sizes.values()))), self.origin)

    def is_large(self) -> bool:
        return self.cells > BATCH_ROWS

    def pieces(self, roles: Mapping[int, Collection[Role]]) -> Iterator[Piece]:
        if not self.cells:
            yield 0, {at: [] for at in roles}
            return
        try:
            for slab in _slabs(self.shape):
                shape = [len(range(size)[s]) for s, size in zip(slab, self.shape, strict=True)]
                yield prod(shape), {at: self._raw(self.names[at], slab, shape) for at in roles}
        finally:
            self.release()

    def place(self, row: int) -> str:
        indices = np.unravel_index(row, self.shape) if self.dims else ()
        cell = listing(f"{dim}[{at}]" for dim, at in zip(self.dims, indices, strict=True))
        return f"{self.origin}, {cell}" if cell else self.origin

    def _keep(self, requests: Sequence[Request]) -> int:
        if self.cells > MOST_FLAT:
            raise InputError(
                f"{self.origin} has {self.cells:,} cells, and here it must be read whole, for "
                f"which the limit is {MOST_FLAT:,}. Save a part of it, or use fewer dimensions."
            )
        return super()._keep(requests)

    def _with(self, fields: Mapping[str, Field], sizes: Mapping[Hashable, int]) -> "GridTable":
        return GridTable(fields, sizes, self.origin, self.options, self.release, self.coordinates)

    def _raw(self, name: str, slab: tuple[slice, ...], shape: list[int]) -> Raw:
        field = self.fields[name]
        own = (s if d in field.dims else slice(None) for s, d in zip(slab, self.dims, strict=True))
        block = field.block(self.dims, tuple(own))
        values = block.ravel()
        if times := times_of(values):
            values = times.dates()
        elif values.dtype.kind in "OSUT":
            values = objects(list(map(text_of, values.tolist())))
        else:
            values = np.asarray(raw_of_array(values))
        if len(values) == prod(shape) and values.dtype != object:
            return values
        codes = np.arange(len(values), dtype=np.int32).reshape(block.shape)
        return Labels(np.broadcast_to(codes, shape).ravel(), values)


def of_dataset(
    data: Any, origin: str, options: ReadOptions, release: Callable[[], None] | None = None
) -> GridTable:
    """Take a Dataset or a DataArray. The rows are the cells of its largest variable.

    `release` closes the file, if the data come straight from one.
    """
    import xarray

    if isinstance(data, xarray.DataArray):
        data = data.to_dataset(name="value" if data.name is None else data.name)
    if not isinstance(data, xarray.Dataset):
        raise InputError(f"{origin} is a {type(data).__name__}. Give one Dataset.")
    data = decode_dataset(data, origin)
    variables = {
        dim: xarray.Variable(dim, np.arange(size), {_BARE: 1}) for dim, size in data.sizes.items()
    }
    variables |= {name: data.variables[name] for name in (*data.coords, *data.data_vars)}
    try:
        offered = header_of(tuple(map(str, variables)), (), options.rename, False).offered
    except InputError as error:
        raise InputError(f"{origin} {error}") from None
    codes = (number(code.replace(",", "."), ".") for code in options.missing)
    missing = [code for code in codes if code is not None]
    fields, coordinates = {}, []
    for own in data.coords:
        if period := read_period(variables[own], variables):
            variables[own] = variables[own].copy(deep=False)
            variables[own].attrs[_PERIOD] = period
    for name, (own, variable) in zip(offered, variables.items(), strict=True):
        blanks = find_blanks(variable, missing, bool(release)) if own in data.data_vars else None
        fields[name] = Field(variable, f"{origin}: {name!r}", blanks)
        coordinates += [name] * (own in data.coords)
    if not fields:
        raise InputError(f"{origin} has no variables. If they are in a group, name it as 'table'.")
    bounds = set(map(bounds_name, variables.values()))
    main = [variables[name] for name in data.data_vars if name not in bounds]
    largest = max(main or variables.values(), key=lambda variable: (variable.size, variable.ndim))
    sizes = dict(largest.sizes)
    return GridTable(fields, sizes, origin, options, release or (lambda: None), coordinates)


def _slabs(shape: tuple[int, ...]) -> Iterator[tuple[slice, ...]]:
    """Yield runs of consecutive cells, each of them a box of at most BATCH_ROWS."""
    steps = [max(1, BATCH_ROWS // prod(shape[axis + 1 :])) for axis in range(len(shape))]
    spans = (
        [slice(start, start + step) for start in range(0, size, step)]
        for size, step in zip(shape, steps, strict=True)
    )
    return product(*spans)
