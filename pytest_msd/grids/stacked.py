"""Grids that follow each other along one dimension, such as a file for each year, as one grid."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np

from pytest_msd.grids.fields import Field
from pytest_msd.grids.table import GridTable
from pytest_msd.tables.table import Array


class Stacked(Field):
    """A field whose parts are in several files."""

    def __init__(self, parts: Sequence[Field], dim: Hashable) -> None:
        self._parts, self._axis = parts, parts[0].dims.index(dim)
        self._starts = np.cumsum([0, *(part.variable.sizes[dim] for part in parts)])
        first = parts[0].variable
        shape = {**first.sizes, dim: int(self._starts[-1])}.values()
        outline = np.broadcast_to(np.zeros((), first.dtype), tuple(shape))
        plain = type(first.to_base_variable())
        variable = plain(first.dims, outline, first.attrs, first.encoding, fastpath=True)
        super().__init__(variable, parts[0].origin)

    @property
    def in_memory(self) -> bool:
        return False

    def read(self, index: tuple[Any, ...]) -> Array:
        axis, blocks = self._axis, []
        wanted = np.arange(self._starts[-1])[index[axis]]
        owners = self._starts.searchsorted(wanted, "right") - 1
        for owner in np.unique(owners).tolist():
            part, own = self._parts[owner], wanted[owners == owner] - self._starts[owner]
            own = slice(own[0], own[-1] + 1) if isinstance(index[axis], slice) else own
            blocks.append(part.blanks(part.read((*index[:axis], own, *index[axis + 1 :]))))
        values: Array = np.concatenate(blocks, axis)
        if isinstance(index[axis], slice):
            return values
        return np.asarray(values.take(owners.argsort(kind="stable").argsort(), axis))


def stacked(tables: Sequence[GridTable], origin: str) -> GridTable | None:
    """Return the tables as one, if they differ along just one dimension."""
    first, release = tables[0], partial(_release, tables)
    if any(_layout(table) != _layout(first) or not table.cells for table in tables):
        return None
    try:
        dim = next((dim for dim in first.dims if _agree_but_for(tables, dim)), None)
    finally:
        release()
    if dim is None:
        return None
    fields = {
        name: Stacked([table.fields[name] for table in tables], dim) if dim in own.dims else own
        for name, own in first.fields.items()
        if name in first.names
    }
    sizes = {**first.sizes, dim: sum(table.sizes[dim] for table in tables)}
    return GridTable(fields, sizes, origin, first.options, release, first.coordinates)


def _layout(table: GridTable) -> tuple[object, ...]:
    return table.units, {n: (table.fields[n].dims, table.fields[n].kind) for n in table.names}


def _agree_but_for(tables: Sequence[GridTable], dim: Hashable) -> bool:
    first = tables[0]
    for name in sorted(first.names, key=lambda name: first.fields[name].size):
        if dim not in (field := first.fields[name]).dims:
            values = field.whole()
            others = (table.fields[name].whole() for table in tables[1:])
            if not all(np.array_equal(values, own, field.kind in "fM") for own in others):
                return False
    return True


def _release(tables: Sequence[GridTable]) -> None:
    for table in tables:
        table.release()
