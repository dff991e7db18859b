"""One check's two grids, brought together axis by axis, where that is the way to score them."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np

from pytest_msd.cases.case import Variable
from pytest_msd.errors import InputError
from pytest_msd.grids.axes import lacking, match_axis
from pytest_msd.grids.calendars import times_of
from pytest_msd.grids.measured import Grid, narrowing
from pytest_msd.grids.reading import along
from pytest_msd.grids.table import GridTable
from pytest_msd.pairing.columns import column_in, output_column
from pytest_msd.tables.table import Array, Codes


class GridPairs:
    """The output, laid on the measured cells."""

    def __init__(self, grid: Grid, output: GridTable) -> None:
        case = grid.case
        self.case, self.grid, self.output = case, grid, output
        self.columns = {
            v.name: column_in(
                output, v.simulated_column, case, "variables", v.name, "simulated_column"
            )
            for v in case.variables
        }
        self._picks, others = narrowing(
            output, case.simulated.where if case.simulated else (), None
        )
        if not all(map(len, self._picks.values())):
            raise InputError(f"{case.place('simulated', 'where')}: it selects no cell. Widen it.")
        self._order: list[Hashable] = [object() for _ in grid.shape]
        self._present: list[Any] = []
        self._lacks: list[tuple[Array, Any]] = []
        for key in case.keys:
            self._pair(key)
        for mask in others:
            dims = [dim for dim, size in zip(output.dims, mask.shape, strict=True) if size > 1]
            self._present.append(output.field_of(mask, dims).arranged(self._order, self._picks))

    def layers(self, variable: Variable) -> dict[str, list[Any]]:
        """Return the arrays of a variable's reading."""
        layers = self.grid.layers(variable) | {"present": self._present}
        layers["simulated"] = [self._values(self.columns[variable.name])]
        if name := self.case.weights:
            own = output_column(self.grid.table, self.output, name, self.case, "weights")
            layers["weights"] = [self._values(own) if own else self.grid.values(name)]
            layers["weighed"] = self._present if own else []
        return layers | {"hashes": self.grid.hashes}

    def lacks(self, place: int) -> str:
        """Say why the output has no value for the cell at a flat index."""
        index = np.unravel_index(place, self.grid.shape)
        for present, explain in self._lacks:
            if not np.broadcast_to(present, self.grid.shape)[index]:
                return f"It {explain(int(index[np.argmax(present.shape)]) % present.size)}"
        return "The 'where' of 'simulated' leaves it out"

    def _values(self, column: str) -> Any:
        return self.output.fields[column].arranged(self._order, self._picks)

    def _pair(self, key: str) -> None:
        grid, output = self.grid, self.output
        axis, wanted = _axis(grid.table, key, grid.picks)
        dim, own = _axis(output, key, self._picks)
        picks, present = match_axis(key, wanted, own, output.origin)
        position = 0 if axis is None else grid.table.dims.index(axis)
        if dim is not None:
            self._picks[dim] = self._picks[dim][picks]
            if axis is not None:
                self._order[position] = dim
        if not present.all():
            self._present.append(along(present, position, len(grid.shape)))
            self._lacks.append((self._present[-1], partial(lacking, key, wanted, own)))


def _axis(table: GridTable, key: str, picks: dict[Hashable, Codes]) -> tuple[Hashable, Array]:
    """Return a key's dimension, if it has one, and its values at the positions that are read."""
    field = table.fields[own := table.require(key)]
    values = field.whole().ravel()
    if not times_of(values):
        labels = table.labels(own)
        if labels.codes.min() < 0:
            raise InputError(f"{field.origin} is a key, but lacks a value. Fill it in.")
        values = labels.values[labels.codes.ravel()]
    return (field.dims[0], values[picks[field.dims[0]]]) if field.dims else (None, values)
