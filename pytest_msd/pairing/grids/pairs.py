"""One check's two grids, brought together axis by axis, where that is the way to score them."""

from collections.abc import Hashable, Iterator
from functools import partial
from typing import Any

import numpy as np

from pytest_msd.config.cases import Case, Selection, Variable
from pytest_msd.errors import InputError
from pytest_msd.pairing.grids.axes import lacking, match_axis
from pytest_msd.pairing.grids.measured import Grid, narrowing, odd_times
from pytest_msd.pairing.sources import column_in, output_column
from pytest_msd.readers.grids.calendars import times_of
from pytest_msd.readers.grids.fields import MOST_FLAT
from pytest_msd.readers.grids.table import GridTable
from pytest_msd.stats.grids.reading import along
from pytest_msd.table import Array, Codes, Table

_WORTH_COUNTING = 10
"""A grid of up to this many times the points that a baseline keeps may be mostly gaps."""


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
