"""Grids that follow each other along one dimension, such as a file for each year, as one grid."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np

from pytest_msd.grids.fields import Field
from pytest_msd.grids.table import TIMING, GridTable
from pytest_msd.tables.table import Array
from pytest_msd.tables.times.timing import join_timings


class StackedField(Field):
    """A field whose parts are in several files.

    Args:
        parts: The field of each file, in order.
        dim: The dimension along which they follow each other.
    """

    def __init__(self, parts: Sequence[Field], dim: Hashable) -> None:
        self._parts = parts
        self._axis = parts[0].dims.index(dim)
        self._starts = np.cumsum([0, *(part.variable.sizes[dim] for part in parts)])

        # The Variable only describes the whole. It takes no memory, and `read` never uses it.
        first = parts[0].variable.to_base_variable()
        sizes = {**first.sizes, dim: int(self._starts[-1])}
        zeros = np.broadcast_to(np.zeros((), first.dtype), tuple(sizes.values()))
        attrs = dict(first.attrs)
        if TIMING in attrs:
            timings = [(part.origin, part.variable.attrs.get(TIMING)) for part in parts]
            attrs[TIMING] = join_timings(timings)
        variable = type(first)(first.dims, zeros, attrs, first.encoding, fastpath=True)
        super().__init__(variable, parts[0].origin)

    @property
    def in_memory(self) -> bool:
        return False

    def read(self, index: tuple[Any, ...]) -> Array:
        is_stretch = isinstance(index[self._axis], slice)
        positions = np.arange(self._starts[-1])[index[self._axis]]
        part_of_position = self._starts.searchsorted(positions, "right") - 1

        blocks = []
        for number in np.unique(part_of_position).tolist():
            part = self._parts[number]
            in_part = positions[part_of_position == number] - self._starts[number]
            part_index = list(index)
            part_index[self._axis] = slice(in_part[0], in_part[-1] + 1) if is_stretch else in_part
            # Each file may have its own codes for no value.
            blocks.append(part.blanks.replace_with_nan(part.read(tuple(part_index))))
        values: Array = np.concatenate(blocks, self._axis)
        if is_stretch:
            return values

        # The positions were read file by file, so put them back in the order that was asked for.
        order_read = part_of_position.argsort(kind="stable")
        return np.asarray(values.take(order_read.argsort(), self._axis))


def stack_tables(tables: Sequence[GridTable], origin: str) -> GridTable | None:
    """Return the tables as one, or None unless they differ along just one dimension.

    Args:
        tables: The grids, in order.
        origin: What messages call the whole.
    """
    first = tables[0]
    if not all(table.cells and _have_same_columns(table, first) for table in tables):
        return None
    try:
        dim = next((dim for dim in first.dims if _agree_but_for(tables, dim)), None)
    finally:
        _release_all(tables)
    if dim is None:
        return None

    fields: dict[str, Field] = {}
    for name in first.names:
        if dim in first.fields[name].dims:
            fields[name] = StackedField([table.fields[name] for table in tables], dim)
        else:
            fields[name] = first.fields[name]
    sizes = {**first.sizes, dim: sum(table.sizes[dim] for table in tables)}
    release = partial(_release_all, tables)
    return GridTable(fields, sizes, origin, first.options, release, first.coordinates)


def _have_same_columns(one: GridTable, other: GridTable) -> bool:
    """Tell whether the columns of two tables agree in name, unit, dimensions and type."""
    if one.units != other.units or set(one.names) != set(other.names):
        return False
    pairs = [(one.fields[name], other.fields[name]) for name in one.names]
    return all(a.dims == b.dims and a.kind == b.kind for a, b in pairs)


def _agree_but_for(tables: Sequence[GridTable], dim: Hashable) -> bool:
    """Tell whether each column that does not vary along a dimension is the same in all tables."""
    first, *others = tables
    # The smallest come first, since a coordinate that differs spares reading the rest.
    for name in sorted(first.names, key=lambda name: first.fields[name].size):
        field = first.fields[name]
        if dim in field.dims:
            continue
        values = field.whole()
        may_hold_nan = field.kind in "fM"
        for table in others:
            if not np.array_equal(values, table.fields[name].whole(), equal_nan=may_hold_nan):
                return False
    return True


def _release_all(tables: Sequence[GridTable]) -> None:
    for table in tables:
        table.release()
