"""The measured side of a case: its rows, the points that they make, and the points' groups."""

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce

import numpy as np

from pytest_msd.cases.case import Case, Grouping, Selection, Variable
from pytest_msd.errors import InputError, prefix_errors
from pytest_msd.pairing.columns import column_in
from pytest_msd.pairing.groups import Partition, apply_grouping, partition_of
from pytest_msd.pairing.points import Points
from pytest_msd.pairing.selection import select
from pytest_msd.tables.labels import sort_labels, take_rows, text_at
from pytest_msd.tables.table import Array, Codes, Labels, Mask, Table


class Measurements:
    """The rows that hold a measured value of some variable, narrowed by `where`."""

    def __init__(self, case: Case, table: Table, where: Selection = ()) -> None:
        self.case, self.table, self.where = case, table, where
        self._names = {
            name: column_in(table, name, case, *path) for name, path in label_columns(case)
        }
        self._names |= {c.grouping.column: table.require(c.grouping.column) for c in where}
        self.value_names = {
            name: column_in(table, name, case, "variables", variable.name, "measured_column")
            for variable in case.variables
            for name in variable.measured_columns
        }
        self._batch = table.read(
            list(dict.fromkeys(self._names.values())),
            list(dict.fromkeys(self.value_names.values())),
        )
        self.case_rows = self._measured_rows()
        """The table's rows that belong to the case, whatever `where` says."""
        if case.measured.where:
            with prefix_errors(case.place, "measured", "where"):
                self.case_rows = self._selected(case.measured.where, self.case_rows, "it")
        rows = self._selected(where, self.case_rows, "'where'") if where else self.case_rows
        self.points = Points({name: self.filled(name, rows) for name in case.keys}, len(rows))
        named = case.replicate not in (None, "rows")
        replicate = self.filled(str(case.replicate), rows).codes if named else None
        order, self.repeats = self.points.sort(replicate)
        self.rows: Array = order if len(rows) == self._batch.size else rows[order]
        """Those of this check, in the order of their points and replicates."""
        self.replicate = None if replicate is None else replicate[order]
        self.partitions = [self.partition(groupings) for groupings in case.groups]
        self.fitted = self._fitted() if case.calibration else None

    def values(self, name: str) -> Array:
        """Return a measured column at `rows`."""
        return self._batch.numbers[self.value_names[name]].take(self.rows)

    def is_measured(self, variable: Variable) -> bool:
        """Tell whether the case as a whole has any value of a variable."""
        columns = (self._batch.numbers[self.value_names[n]] for n in variable.measured_columns)
        return not all(np.isnan(column[self.case_rows]).all() for column in columns)

    def whole(self, name: str) -> Labels | None:
        """Return a key as the whole case has it, if `where` has narrowed the case."""
        return sort_labels(self._labels(name, self.case_rows)) if self.where else None

    def filled(self, name: str, rows: Array) -> Labels:
        """Return some rows of a column that identifies them, and so cannot be empty."""
        labels = sort_labels(self._labels(name, rows))
        if len(rows) and labels.codes[empty := labels.codes.argmin()] < 0:
            raise InputError(
                f"{self.table.place(int(rows[empty]))}: column {name!r} is empty in a row that "
                "has a measurement. Fill it in: no row takes its value from the one above."
            )
        return labels

    def column(self, grouping: Grouping) -> Labels:
        """Return each point's value of a grouping, which must be the same in all of its rows."""
        if (key := self.points.keys.get(grouping.column)) is not None:
            return apply_grouping(key, grouping) if grouping.part or grouping.edges else key
        labels = self._grouped(grouping, self.rows)
        return Labels(self._of_points(labels, str(grouping)), labels.values, labels.zoned)

    def partition(self, groupings: Sequence[Grouping], named: bool = True) -> Partition:
        """Split the points by one grouping, or by several crossed."""
        return partition_of(groupings, [self.column(grouping) for grouping in groupings], named)

    def case_labels(self) -> list[str]:
        """Return the label of every group of the whole case."""
        partitions = self.partitions
        if self.where:
            partitions = [
                partition_of(entry, [self._grouped(by, self.case_rows) for by in entry], True)
                for entry in self.case.groups
            ]
        return [label for partition in partitions for label in partition.labels]

    @cached_property
    def time(self) -> str | None:
        """The key that orders a series."""
        if self.case.time is not None:
            return next(k for k in self.case.keys if self._names[k] == self._names[self.case.time])
        dated = [name for name, key in self.points.keys.items() if key.values.dtype.kind == "M"]
        return dated[0] if len(dated) == 1 else None

    @cached_property
    def series(self) -> Points:
        """The series that the points belong to: all keys but the time."""
        keys = {name: key for name, key in self.points.keys.items() if name != self.time}
        return Points(keys, self.points.size)

    def _labels(self, name: str, rows: Array) -> Labels:
        labels = self._batch.labels[self._names[name]]
        whole = rows is self.case_rows and len(rows) == self._batch.size
        return labels if whole else take_rows(labels, rows)

    def _grouped(self, grouping: Grouping, rows: Array) -> Labels:
        return apply_grouping(sort_labels(self._labels(grouping.column, rows)), grouping)

    def _measured_rows(self) -> Array:
        present = [values == values for values in self._batch.numbers.values()]
        rows: Array = reduce(np.logical_or, present).nonzero()[0]
        if not len(rows):
            raise InputError(
                f"{self.table.origin} has no measured value of {', '.join(self.value_names)}. "
                "Check the file, and what 'missing' lists."
            )
        return rows

    def _mask(self, selection: Selection, rows: Array) -> Mask:
        origin = self.table.origin
        return select(selection, lambda by: self._grouped(by, rows), len(rows), origin)

    def _selected(self, selection: Selection, rows: Array, what: str) -> Array:
        if not len(kept := rows[self._mask(selection, rows)]):
            raise InputError(f"{what} selects no measurement in {self.table.origin}. Widen it.")
        return kept

    def _fitted(self) -> Mask:
        with prefix_errors(self.case.place, "calibration"):
            fitted = self._mask(self.case.calibration, self.case_rows)
        if fitted.all() or not fitted.any():
            raise InputError(
                f"{self.case.place('calibration')}: it selects {'all' if fitted.any() else 'none'} "
                "of the measurements. It must name some, and leave others to judge the model on."
            )
        codes = fitted[self.case_rows.searchsorted(self.rows)].astype(np.intp)
        labels = Labels(codes, np.array(["no", "yes"], object))
        return self._of_points(labels, "calibration").astype(bool)

    def _of_points(self, labels: Labels, name: str) -> Codes:
        points = self.points
        codes: Codes = labels.codes[points.example]
        if points.size < len(self.rows) and (odd := codes[points.of_row] != labels.codes).any():
            row = int(odd.argmax())
            pair = sorted((row, int(points.example[points.of_row[row]])))
            seen = (
                f"{text_at(labels, r)!r} at {self.table.place(int(self.rows[r]))}" for r in pair
            )
            raise InputError(
                f"{name} varies within the point {points.key(int(points.of_row[row]))}: it is "
                f"{' and '.join(seen)}. If these are different points, add it to 'keys'."
            )
        return codes


def label_columns(case: Case) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield each column that tells rows apart, with the place in the case that names it."""
    for name in case.keys:
        yield name, ("keys",)
    if case.time:
        yield case.time, ("time",)
    if case.replicate not in (None, "rows"):
        yield str(case.replicate), ("replicate",)
    for name in (*case.trial.genotype, *case.trial.environment) if case.trial else ():
        yield name, ("trial",)
    groupings = {
        ("groups",): [grouping for entry in case.groups for grouping in entry],
        ("aggregate", "by"): case.aggregate.by if case.aggregate else (),
        ("calibration",): [condition.grouping for condition in case.calibration],
        ("measured", "where"): [condition.grouping for condition in case.measured.where],
    }
    for path, entries in groupings.items():
        for grouping in entries:
            yield grouping.column, path
