"""One check's two grids, brought together axis by axis, where that is the way to score them."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from pytest_msd.cases.case import Variable
from pytest_msd.errors import InputError
from pytest_msd.grids.alignment import Alignment
from pytest_msd.grids.axes import AxisPair
from pytest_msd.grids.calendars import times_of
from pytest_msd.grids.measured import Grid, narrowing
from pytest_msd.grids.table import GridTable
from pytest_msd.pairing.columns import find_simulated_column, output_column
from pytest_msd.pairing.matching import GRID_POLICY
from pytest_msd.tables.table import Array, Codes, Mask


class GridPairs:
    """The output, laid on the measured cells.

    Attributes:
        grid: The measured side.
        output: The simulated side.
        columns: Each variable's column in the output, by the variable's name.
    """

    def __init__(self, grid: Grid, output: GridTable) -> None:
        case = grid.case
        self.case = case
        self.grid = grid
        self.output = output
        self.columns = {
            variable.name: find_simulated_column(output, case, variable)
            for variable in case.variables
        }

        selection = case.simulated.where if case.simulated else ()
        picks, selection_masks = narrowing(output, selection, None)
        if any(len(positions) == 0 for positions in picks.values()):
            raise InputError(f"{case.place('simulated', 'where')}: it selects no cell. Widen it.")
        self._alignment = self._align(picks)
        self._present = [*self._alignment.present, *map(self._lay_mask, selection_masks)]

    def layers(self, variable: Variable) -> dict[str, list[Any]]:
        """Return the unread arrays of a variable, by their role in a reading."""
        layers = self.grid.layers(variable)
        layers["present"] = self._present
        layers["simulated"] = [self._lay_column(self.columns[variable.name])]
        weights = self.case.weights
        if weights:
            in_output = output_column(self.grid.table, self.output, weights, self.case, "weights")
            if in_output:
                layers["weights"] = [self._lay_column(in_output)]
                layers["weighed"] = self._present
            else:
                layers["weights"] = [self.grid.values(weights)]
                layers["weighed"] = []
        layers["hashes"] = self.grid.hashes
        return layers

    def lacks(self, place: int) -> str:
        """Say why the output has no value for the cell at a flat index."""
        reason = self._alignment.explain_absence(np.unravel_index(place, self.grid.shape))
        return f"It {reason}" if reason else "The 'where' of 'simulated' leaves it out"

    def _align(self, output_picks: Mapping[Hashable, Codes]) -> Alignment:
        """Match every key, among the positions of the output that its `where` leaves."""
        measured = self.grid.table
        case_picks, _ = narrowing(measured, self.case.measured.where, None)
        alignment = Alignment(self.output.origin, len(self.grid.shape), GRID_POLICY, output_picks)
        for key in self.case.keys:
            measured_dim, wanted = _read_key(measured, key)
            output_dim, offered = _read_key(self.output, key)
            axis, whole = None, None
            if measured_dim is not None:
                axis = measured.dims.index(measured_dim)
                whole = wanted[case_picks[measured_dim]]
                wanted = wanted[self.grid.picks[measured_dim]]
            if output_dim is not None:
                offered = offered[output_picks[output_dim]]
            alignment.pair_by_label(output_dim, axis, AxisPair(key, wanted, offered, whole))
        return alignment

    def _lay_column(self, column: str) -> Any:
        return self._alignment.lay(self.output.fields[column])

    def _lay_mask(self, mask: Mask) -> Any:
        """Lay a mask that broadcasts against the output's own cells on the measured ones."""
        dims = [dim for dim, size in zip(self.output.dims, mask.shape, strict=True) if size > 1]
        return self._alignment.lay(self.output.field_of(mask, dims))


def _read_key(table: GridTable, key: str) -> tuple[Hashable | None, Array]:
    """Return a key's dimension, or None if the key is a single value, and its labels."""
    name = table.require(key)
    field = table.fields[name]
    values = field.whole().ravel()
    if not times_of(values):
        # As a column, text that spells dates or integers is read as those.
        labels = table.labels(name)
        if labels.codes.min() < 0:
            raise InputError(f"{field.origin} is a key, but lacks a value. Fill it in.")
        values = labels.values[labels.codes.ravel()]
    return (field.dims[0] if field.dims else None), values
