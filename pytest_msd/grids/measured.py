"""The measured side of a case on a large grid: its axes, selections and groups, but no rows."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property, partial, reduce
from math import prod
from typing import Any

import numpy as np

from pytest_msd.cases.case import Case, Grouping, Selection, Variable
from pytest_msd.errors import InputError
from pytest_msd.grids.calendars import Times, times_of
from pytest_msd.grids.chunks import Layers, Shape, reduce_chunks
from pytest_msd.grids.reading import Reading, along
from pytest_msd.grids.table import GridTable
from pytest_msd.grids.tally import Job, filled
from pytest_msd.pairing.columns import column_in
from pytest_msd.pairing.groups import apply_grouping, partition_of
from pytest_msd.pairing.hashing import hash_key
from pytest_msd.pairing.measurements import label_columns
from pytest_msd.pairing.selection import select
from pytest_msd.tables.cells import objects
from pytest_msd.tables.labels import key_at, number_values, sort_labels
from pytest_msd.tables.table import Array, Codes, Labels, Mask


class Grid:
    """The box of cells that the selections leave. Each array here broadcasts against it."""

    def __init__(self, case: Case, table: GridTable, where: Selection = ()) -> None:
        self.case, self.table, self.where = case, table, where
        for name, path in label_columns(case):
            column_in(table, name, case, *path)
        self.picks, kept = narrowing(table, (*case.measured.where, *where), table.origin)
        if not all(map(len, self.picks.values())):
            raise InputError(f"'where' selects no measurement in {table.origin}. Widen it.")
        self.shape = tuple(map(len, self.picks.values()))
        self.kept = list(map(self.cut, kept))
        self.fitted = list(map(self.cut, masks(table, case.calibration, table.origin)))
        groupings = dict.fromkeys(grouping for entry in case.groups for grouping in entry)
        self._columns = {grouping: self._column(grouping) for grouping in groupings}

    def cut(self, array: Array) -> Array:
        """Narrow what broadcasts against the table's grid."""
        for axis, picks in enumerate(self.picks.values()):
            array = array.take(picks, axis) if array.shape[axis] > len(picks) else array
        return array

    def values(self, name: str) -> Any:
        """Return a column, unread."""
        return self.table.fields[self.table.require(name)].arranged(self.table.dims, self.picks)

    def layers(self, variable: Variable) -> dict[str, list[Any]]:
        """Return all that the measurements add to a reading."""
        measured = [self.values(variable.measured_columns[0])]
        codes = [labels.codes + 1 for labels in self._columns.values()]
        return {"measured": measured, "kept": self.kept, "fitted": self.fitted, "codes": codes}

    @cached_property
    def partitions(self) -> list[list[tuple[int, int]]]:
        """Each entry of `groups`, as a Job takes it."""
        spans = {
            by: (at, len(own.values) + 1) for at, (by, own) in enumerate(self._columns.items())
        }
        return [[spans[grouping] for grouping in entry] for entry in self.case.groups]

    @property
    def fitted_or_not(self) -> tuple[int, int]:
        """What a Job crosses a partition with, to split it by `calibration`."""
        return len(self._columns), 2

    def group_labels(self, entry: int, numbers: Codes) -> tuple[str, list[str]]:
        """Return the name of an entry of `groups`, and the labels of some of its groups."""
        groupings = self.case.groups[entry]
        digits = np.unravel_index(numbers, [span for _, span in self.partitions[entry]])
        columns = [
            self._columns[grouping]._replace(codes=own - 1)
            for grouping, own in zip(groupings, digits, strict=True)
        ]
        name, codes, labels = partition_of(groupings, columns, True)
        return name, [labels[code] for code in codes.tolist()]

    def measured_labels(self) -> list[str]:
        """Return the label of every group that has a measurement. It reads them all."""
        labels: list[str] = []
        for variable in self.case.variables:
            layers = self.layers(variable)
            layers["simulated"] = layers["measured"]
            job = Job(self.shape, self.partitions)
            for entry, groups in enumerate(Reading(job, layers, "Listing groups").tally.groups):
                labels += self.group_labels(entry, groups.numbers)[1] if groups.table.size else ()
        return labels

    @cached_property
    def keys(self) -> dict[str, Labels]:
        """Each key along its own axis."""
        return {name: self._column(Grouping(name)) for name in self.case.keys}

    def keys_at(self, places: Array) -> dict[str, Labels]:
        """Return the keys of the cells at these flat indices."""
        index = np.unravel_index(places, self.shape)
        return {
            name: key._replace(codes=np.broadcast_to(key.codes, self.shape)[index])
            for name, key in self.keys.items()
        }

    def fitted_at(self, places: Array) -> Mask | None:
        """Tell which of these cells the model was fitted to, if the case says."""
        index = np.unravel_index(places, self.shape)
        own = [np.broadcast_to(mask, self.shape)[index] for mask in self.fitted]
        return reduce(np.logical_and, own) if own else None

    def key(self, place: int) -> str:
        """Name the cell at a flat index."""
        return key_at(self.keys_at(np.array([place])), 0)

    @cached_property
    def hashes(self) -> list[Array]:
        """For each axis, a number for each position that depends on nothing but its key."""
        hashes = [np.ones(size, np.uint64) for size in self.shape]
        for name, key in self.keys.items():
            own = hash_key(name, key)
            hashes[int(np.argmax(key.codes.shape))] *= own[key.codes.ravel()]
        return [along(own, axis, len(hashes)) for axis, own in enumerate(hashes)]

    def left_out(
        self, variables: Sequence[Variable], selections: Sequence[Selection] = ()
    ) -> tuple[int, int, int]:
        """Count the measured cells, and those in none of the selections. Also return the first."""
        measured = [self.values(name) for v in variables for name in v.measured_columns]
        layers = {"kept": self.kept, "measured": measured}
        for at, selection in enumerate(selections):
            layers[f"selection {at}"] = list(map(self.cut, masks(self.table, selection, None)))
        try:
            return reduce_chunks(partial(_count, self.shape), _add_counts, layers, "Counting")
        finally:
            self.table.release()

    def _column(self, grouping: Grouping) -> Labels:
        labels = _labels(self.table, grouping, spell=not grouping.part)
        return labels._replace(codes=self.cut(labels.codes))


def narrowing(
    table: GridTable, selection: Selection, origin: str | None
) -> tuple[dict[Hashable, Codes], list[Mask]]:
    """Split a selection into the positions to read along each axis, and masks for the rest."""
    kept, others = [np.ones(size, bool) for size in table.shape], []
    for mask in masks(table, selection, origin):
        if mask.size == max(mask.shape):
            kept[mask.shape.index(mask.size)] &= mask.ravel()
        else:
            others.append(mask)
    return dict(zip(table.dims, map(np.flatnonzero, kept), strict=True)), others


def masks(table: GridTable, selection: Selection, origin: str | None) -> Iterator[Mask]:
    """Yield the cells that meet each condition, as arrays that broadcast against the grid."""
    for condition in selection:
        labels = _labels(table, condition.grouping, spell=False)
        column = {condition.grouping: labels._replace(codes=labels.codes.ravel())}
        mask = select((condition,), column.__getitem__, labels.codes.size, origin)
        yield mask.reshape(labels.codes.shape)


def odd_times(table: GridTable, name: str) -> Times | None:
    """Return the times along an axis if the standard calendar lacks some, as 30 February."""
    field = table.fields[table.require(name)]
    times = times_of(field.whole()) if field.kind == "O" and len(field.dims) == 1 else None
    return times if times and not times.standard.all() else None


def _labels(table: GridTable, grouping: Grouping, spell: bool) -> Labels:
    labels = table.labels(table.require(grouping.column))
    if times := odd_times(table, grouping.column):
        codes, values = number_values(
            objects(times.texts()) if spell else times.dates(nearest=True)
        )
        labels = Labels(codes.reshape(labels.codes.shape), values)
    return apply_grouping(sort_labels(labels), grouping)


def _count(shape: Shape, layers: Layers, start: Shape) -> tuple[int, int, int]:
    due = reduce(np.logical_or, (~np.isnan(filled(values)) for values in layers["measured"]))
    left = due = reduce(np.logical_and, layers["kept"], due)
    for role in layers.keys() - {"kept", "measured"}:
        left = left & ~reduce(np.logical_and, layers[role])
    index = np.add(np.unravel_index(left.argmax(), left.shape), start)
    first = int(np.ravel_multi_index(tuple(index), shape)) if left.any() else prod(shape)
    return int(np.count_nonzero(due)), int(np.count_nonzero(left)), first


def _add_counts(a: tuple[int, int, int], b: tuple[int, int, int]) -> tuple[int, int, int]:
    return a[0] + b[0], a[1] + b[1], min(a[2], b[2])
