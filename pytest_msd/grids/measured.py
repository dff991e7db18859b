"""The measured side of a case on a large grid: its axes, selections and groups, but no rows."""

from collections.abc import Hashable, Sequence
from functools import cached_property, partial, reduce
from math import prod
from typing import Any, NamedTuple

import numpy as np

from pytest_msd.cases.case import Case, Grouping, Selection, Variable
from pytest_msd.errors import InputError
from pytest_msd.grids.calendars import Times, times_of
from pytest_msd.grids.chunks import (
    Layers,
    Shape,
    fill_masked,
    intersect_masks,
    lay_along_axis,
    reduce_chunks,
)
from pytest_msd.grids.reading import Reading
from pytest_msd.grids.table import GridTable
from pytest_msd.grids.tally import Digit, Job
from pytest_msd.pairing.columns import column_in
from pytest_msd.pairing.groups import Partition, apply_grouping, partition_of
from pytest_msd.pairing.hashing import hash_key
from pytest_msd.pairing.measurements import label_columns
from pytest_msd.pairing.selection import select
from pytest_msd.tables.cells import objects
from pytest_msd.tables.labels import key_at, number_values, sort_labels
from pytest_msd.tables.table import Array, Codes, Labels, Mask


class CellCoverage(NamedTuple):
    """How many of the measured cells some selections leave out."""

    measured: int
    left_out: int
    first_place: int
    """The flat index of the first that is left out. If none is, the size of the grid."""


class Grid:
    """The box of measured cells that the selections leave. Each array here broadcasts against it.

    Args:
        case: The case.
        table: Its measurements.
        where: A selection on top of the case's own.

    Attributes:
        picks: For each dimension of the table, the positions that are in the box.
        shape: That of the box.
        kept: Masks for the conditions that are about more than one axis, and so narrow no side.
        fitted: A mask for each condition of `calibration`.
    """

    def __init__(self, case: Case, table: GridTable, where: Selection = ()) -> None:
        self.case = case
        self.table = table
        self.where = where
        # This refuses a column that is missing, and says where the case names it.
        for name, path in label_columns(case):
            column_in(table, name, case, *path)

        self.picks, kept = narrowing(table, (*case.measured.where, *where), table.origin)
        self.shape = tuple(len(positions) for positions in self.picks.values())
        if 0 in self.shape:
            raise InputError(f"'where' selects no measurement in {table.origin}. Widen it.")
        self.kept = [self._cut_to_box(mask) for mask in kept]
        self.fitted = self._mark_in_box(case.calibration, table.origin)

        groupings = dict.fromkeys(grouping for entry in case.groups for grouping in entry)
        self._group_columns = {grouping: self._read_column(grouping) for grouping in groupings}

    def values(self, name: str) -> Any:
        """Return a column, unread."""
        field = self.table.fields[self.table.require(name)]
        return field.arranged(self.table.dims, self.picks)

    def layers(self, variable: Variable) -> dict[str, list[Any]]:
        """Return the arrays that the measurements add to a reading of a variable."""
        return {
            "measured": [self.values(variable.measured_columns[0])],
            "kept": self.kept,
            "fitted": self.fitted,
            # An empty label has the code -1, and a reading needs codes from 0.
            "codes": [labels.codes + 1 for labels in self._group_columns.values()],
        }

    @cached_property
    def partitions(self) -> list[list[Digit]]:
        """Each entry of `groups`, as a Job takes it."""
        digits = {}
        for position, (grouping, labels) in enumerate(self._group_columns.items()):
            digits[grouping] = (position, len(labels.values) + 1)
        return [[digits[grouping] for grouping in entry] for entry in self.case.groups]

    @property
    def fitted_or_not(self) -> Digit:
        """What a Job crosses a partition with, to split it by `calibration`."""
        return len(self._group_columns), 2

    def group_labels(self, entry: int, numbers: Codes) -> tuple[str, list[str]]:
        """Return the name of an entry of `groups`, and the labels of some of its groups.

        Args:
            entry: The entry's position in `groups`.
            numbers: The groups, as a reading numbers them.
        """
        groupings = self.case.groups[entry]
        bases = [base for _, base in self.partitions[entry]]
        columns = [
            self._group_columns[grouping]._replace(codes=digit - 1)
            for grouping, digit in zip(groupings, np.unravel_index(numbers, bases), strict=True)
        ]
        partition = partition_of(groupings, columns, True)
        return partition.name, [partition.labels[code] for code in partition.codes.tolist()]

    def measured_labels(self) -> list[str]:
        """Return the label of every group that has a measurement. This reads all of them."""
        labels = []
        for variable in self.case.variables:
            # A reading needs two sides, but only the numbers of its groups are used.
            layers = self.layers(variable)
            layers["simulated"] = layers["measured"]
            reading = Reading(Job(self.shape, self.partitions), layers, "Listing groups")
            for entry, groups in enumerate(reading.tally.groups):
                if len(groups.numbers):
                    _, of_entry = self.group_labels(entry, groups.numbers)
                    labels += of_entry
        return labels

    @cached_property
    def keys(self) -> dict[str, Labels]:
        """Each key, along its own axis."""
        return {name: self._read_column(Grouping(name)) for name in self.case.keys}

    def keys_at(self, places: Array) -> dict[str, Labels]:
        """Return the keys of the cells at these flat indices."""
        return {
            name: key._replace(codes=self._take(key.codes, places))
            for name, key in self.keys.items()
        }

    def groups_at(self, places: Array) -> list[Partition]:
        """Return the groups of the cells at these flat indices, for each entry of `groups`."""
        columns = {
            grouping: labels._replace(codes=self._take(labels.codes, places))
            for grouping, labels in self._group_columns.items()
        }
        partitions = []
        for entry in self.case.groups:
            partition = partition_of(entry, [columns[grouping] for grouping in entry], named=True)
            # A small group may have none of these cells.
            used, codes = np.unique(partition.codes, return_inverse=True)
            labels = [partition.labels[code] for code in used.tolist()]
            partitions.append(Partition(partition.name, codes, labels))
        return partitions

    def fitted_at(self, places: Array) -> Mask | None:
        """Tell which cells at these flat indices the model was fitted to, if the case says."""
        if not self.fitted:
            return None
        return intersect_masks([self._take(mask, places) for mask in self.fitted])

    def key(self, place: int) -> str:
        """Name the cell at a flat index."""
        return key_at(self.keys_at(np.array([place])), 0)

    @cached_property
    def hashes(self) -> list[Array]:
        """For each axis, a number for each position that depends on nothing but its keys."""
        by_axis = [np.ones(size, np.uint64) for size in self.shape]
        for name, key in self.keys.items():
            # A key with a single value is a factor of every cell, so any axis will do for it.
            axis = int(np.argmax(key.codes.shape))
            by_axis[axis] *= hash_key(name, key)[key.codes.ravel()]
        return [lay_along_axis(row, axis, len(by_axis)) for axis, row in enumerate(by_axis)]

    def left_out(
        self, variables: Sequence[Variable], selections: Sequence[Selection] = ()
    ) -> CellCoverage:
        """Count the measured cells, and those of them that are in none of the selections.

        Args:
            variables: A cell is measured if it has a value of any of these.
            selections: The parts that were checked.
        """
        columns = [name for variable in variables for name in variable.measured_columns]
        layers = {"kept": self.kept, "measured": [self.values(name) for name in columns]}
        selection_roles = []
        for index, selection in enumerate(selections):
            role = f"selection {index}"
            selection_roles.append(role)
            layers[role] = self._mark_in_box(selection, None)
        count_piece = partial(_count_coverage, self.shape, selection_roles)
        try:
            return reduce_chunks(count_piece, _merge_coverage, layers, "Counting")
        finally:
            self.table.release()

    def _take(self, array: Array, places: Array) -> Array:
        """Return an array's values at some flat indices of the box."""
        return np.broadcast_to(array, self.shape)[np.unravel_index(places, self.shape)]

    def _cut_to_box(self, array: Array) -> Array:
        """Narrow an array that broadcasts against the table's whole grid."""
        for axis, positions in enumerate(self.picks.values()):
            if array.shape[axis] > len(positions):
                array = array.take(positions, axis)
        return array

    def _mark_in_box(self, selection: Selection, origin: str | None) -> list[Mask]:
        return [self._cut_to_box(mask) for mask in _mark_conditions(self.table, selection, origin)]

    def _read_column(self, grouping: Grouping) -> Labels:
        labels = _read_grouping(self.table, grouping, odd_times_as_text=not grouping.part)
        return labels._replace(codes=self._cut_to_box(labels.codes))


def narrowing(
    table: GridTable, selection: Selection, origin: str | None
) -> tuple[dict[Hashable, Codes], list[Mask]]:
    """Split a selection into the positions to read along each axis, and masks for the rest.

    Args:
        table: The grid.
        selection: The conditions that a cell must meet.
        origin: What an error calls the table if a condition names a label that it lacks. None
            allows such labels.

    Returns:
        The positions by dimension, and a mask for each condition that is about several axes.
    """
    is_kept_by_axis = [np.ones(size, bool) for size in table.shape]
    other_masks = []
    for mask in _mark_conditions(table, selection, origin):
        is_along_one_axis = mask.size == max(mask.shape)
        if is_along_one_axis:
            is_kept_by_axis[mask.shape.index(mask.size)] &= mask.ravel()
        else:
            other_masks.append(mask)
    positions = [np.flatnonzero(is_kept) for is_kept in is_kept_by_axis]
    return dict(zip(table.dims, positions, strict=True)), other_masks


def odd_times(table: GridTable, name: str) -> Times | None:
    """Return the times along an axis if the standard calendar lacks some, such as 30 February."""
    field = table.fields[table.require(name)]
    if field.kind != "O" or len(field.dims) != 1:
        return None
    times = times_of(field.whole())
    if times is None or times.standard.all():
        return None
    return times


def _mark_conditions(table: GridTable, selection: Selection, origin: str | None) -> list[Mask]:
    """Mark the cells that meet each condition, in arrays that broadcast against the table."""
    masks = []
    for condition in selection:
        labels = _read_grouping(table, condition.grouping, odd_times_as_text=False)
        as_rows = {condition.grouping: labels._replace(codes=labels.codes.ravel())}
        mask = select((condition,), as_rows.__getitem__, labels.codes.size, origin)
        masks.append(mask.reshape(labels.codes.shape))
    return masks


def _read_grouping(table: GridTable, grouping: Grouping, odd_times_as_text: bool) -> Labels:
    """Return each cell's group, in an array that broadcasts against the table.

    An axis with times such as 30 February cannot be dates. As text they stay distinct, which a
    label needs. Otherwise they become the nearest dates, which have a month and an order.
    """
    labels = table.labels(table.require(grouping.column))
    times = odd_times(table, grouping.column)
    if times is not None:
        stand_ins = objects(times.texts()) if odd_times_as_text else times.dates(nearest=True)
        codes, values = number_values(stand_ins)
        labels = Labels(codes.reshape(labels.codes.shape), values)
    return apply_grouping(sort_labels(labels), grouping)


def _count_coverage(
    shape: Shape, selection_roles: list[str], layers: Layers, start: Shape
) -> CellCoverage:
    """Count in one piece of a grid of this shape."""
    has_value = [~np.isnan(fill_masked(values)) for values in layers["measured"]]
    is_measured = intersect_masks([reduce(np.logical_or, has_value), *layers["kept"]])
    is_left_out = is_measured
    for role in selection_roles:
        is_left_out = is_left_out & ~intersect_masks(layers[role])

    first_place = prod(shape)
    if is_left_out.any():
        in_piece = np.unravel_index(is_left_out.argmax(), is_left_out.shape)
        first_place = int(np.ravel_multi_index(tuple(np.add(in_piece, start)), shape))
    return CellCoverage(
        measured=int(np.count_nonzero(is_measured)),
        left_out=int(np.count_nonzero(is_left_out)),
        first_place=first_place,
    )


def _merge_coverage(a: CellCoverage, b: CellCoverage) -> CellCoverage:
    return CellCoverage(
        measured=a.measured + b.measured,
        left_out=a.left_out + b.left_out,
        first_place=min(a.first_place, b.first_place),
    )
