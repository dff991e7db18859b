"""The measured side of a case: its rows, the points that they make, and the points' groups."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial, reduce
from typing import NamedTuple

import numpy as np

from pytest_msd.cases.case import Case, Grouping, Selection, Variable
from pytest_msd.errors import InputError, prefix_errors
from pytest_msd.pairing.columns import column_in
from pytest_msd.pairing.groups import Partition, apply_grouping, partition_of
from pytest_msd.pairing.points import Points
from pytest_msd.pairing.resampled_measurements import MeasuredSteps
from pytest_msd.pairing.selection import RowFinder, select
from pytest_msd.spelling import find_name
from pytest_msd.tables.labels import sort_labels, take_rows, text_at
from pytest_msd.tables.table import Array, Batch, Codes, Labels, Mask, Table
from pytest_msd.tables.times import NOT_A_DATE


class MeasurementAdvice(NamedTuple):
    """The way out of each fault in the measurements, in the terms of the user's interface."""

    no_values: str
    infinite_value: str
    repeated_key: str
    repeated_replicate: str


YAML_ADVICE = MeasurementAdvice(
    no_values="Check the file, and what 'missing' lists.",
    infinite_value="Correct it, or list it under 'missing'.",
    repeated_key=(
        "Add the column that tells them apart to 'keys'. If they are replicates, name it "
        "under 'replicate', or write 'replicate: rows'."
    ),
    repeated_replicate=(
        "Remove a row that was entered twice, or add the column that differs to 'keys'."
    ),
)


class Measurements:
    """The rows of a table that hold a measured value of some variable of a case.

    Attributes:
        value_names: The table's own spelling of each measured column.
        case_rows: The table's rows that belong to the case, whatever `where` says.
        rows: Those that `where` leaves, in the order of their points and then of their replicates.
        excluded: How many values each variable's own `where` leaves out, by its name.
        points: The distinct keys of `rows`.
        replicate: The replicate of each of `rows`, if a column names them.
        repeats: Whether any two rows have both the same point and the same replicate.
        partitions: The points' groups, for each entry of the case's `groups`.
        fitted: Which points the model was calibrated on, if the case says.
    """

    def __init__(
        self,
        case: Case,
        table: Table,
        where: Selection = (),
        advice: MeasurementAdvice = YAML_ADVICE,
    ) -> None:
        self.case = case
        self.table = table
        self.where = where
        self.advice = advice

        # Read the columns that the case names, each of them once.
        self._label_names = _find_label_columns(case, table, where)
        self.value_names = _find_value_columns(case, table)
        self._batch = read_case_columns(case, table, where)

        # Choose the rows.
        if case.measured.where:
            # Many cases may each select a few rows of one table.
            self.case_rows, finder = table.remember(
                ("measured rows", *self._batch.numbers),
                lambda: (self._find_measured_rows(), RowFinder()),
            )
            self.case_rows = self._apply_source_selection(finder)
        else:
            self.case_rows = self._find_measured_rows()
        rows = self.case_rows
        if where:
            rows = self._require_some(rows[self._mark_selected(rows, where)], "'where'")
        self.excluded: dict[str, int] = {}
        self._counts_for: dict[str, Mask] = {}
        if any(variable.where for variable in _list_variables(case)):
            rows = self._apply_own_selections(rows)

        # Number their points, and sort them so that no result depends on the table's order.
        keys = {name: self.require_labels(name, rows) for name in case.keys}
        self.points = Points(keys, len(rows))
        replicate = self._read_replicates(rows)
        order, self.repeats = self.points.sort(replicate)
        self.rows: Array = order if len(rows) == self._batch.size else rows[order]
        self.replicate = None if replicate is None else replicate[order]

        # Divide the points.
        self.partitions = [self.partition(groupings) for groupings in case.groups]
        self.fitted = self._find_fitted_points() if case.calibration else None

    def values(self, variable: Variable, name: str, whole_case: bool = False) -> Array:
        """Return one of a variable's columns at `rows` or `case_rows`, where it counts for it."""
        rows = self.case_rows if whole_case else self.rows
        values: Array = self._batch.numbers[self.value_names[name]].take(rows)
        if variable.where:
            blank = NOT_A_DATE if values.dtype.kind == "M" else np.nan
            values[~self._counts_for[variable.name][rows]] = blank
        return values

    def is_measured(self, variable: Variable) -> bool:
        """Tell whether the case as a whole has any value of a variable."""
        is_measured = self._count_values(variable, self.case_rows) > 0
        if variable.where:
            is_measured &= self._counts_for[variable.name][self.case_rows]
        return bool(is_measured.any())

    def whole(self, name: str) -> Labels | None:
        """Return a key at all the case's rows, or None unless `where` has narrowed the case."""
        if not self.where:
            return None
        return self._read_labels(name, self.case_rows)

    def require_labels(self, name: str, rows: Array) -> Labels:
        """Return some rows of a column that identifies them. Refuse an empty cell."""
        labels = self._read_labels(name, rows)
        # An empty cell has the code -1, which is the lowest.
        lowest = labels.codes.argmin()
        if labels.codes[lowest] < 0:
            raise InputError(
                f"{self.table.place(int(rows[lowest]))}: column {name!r} is empty in a row that "
                "has a measurement. Fill it in: no row takes its value from the one above."
            )
        return labels

    def column(self, grouping: Grouping) -> Labels:
        """Return each point's value of a grouping, which must be the same in all of its rows."""
        key = self.points.keys.get(grouping.column)
        if key is None:
            labels = self._read_grouping(grouping, self.rows)
            codes = self._require_one_code_a_point(labels, str(grouping))
            return Labels(codes, labels.values, labels.zoned)
        if grouping.part or grouping.edges:
            return apply_grouping(key, grouping)
        return key

    def partition(self, groupings: Sequence[Grouping], named: bool = True) -> Partition:
        """Split the points by one grouping, or by several crossed.

        Args:
            groupings: What to split by.
            named: Whether a label includes its column, as in 'site=Ames'.
        """
        return partition_of(groupings, [self.column(grouping) for grouping in groupings], named)

    def case_labels(self) -> list[str]:
        """Return the label of every group of the whole case, whatever `where` says."""
        partitions = self.partitions
        if self.where:
            partitions = [self._partition_case_rows(groupings) for groupings in self.case.groups]
        return [label for partition in partitions for label in partition.labels]

    @cached_property
    def time(self) -> str | None:
        """The key that orders a series, if there is one."""
        return time_key(self.case, self.points.keys)

    @cached_property
    def series(self) -> Points:
        """The series that the points belong to: all keys but the time."""
        keys = {name: key for name, key in self.points.keys.items() if name != self.time}
        return Points(keys, self.points.size)

    def _read_labels(self, name: str, rows: Array) -> Labels:
        """Return some rows of a column, with its values sorted."""
        labels = self._batch.labels[self._label_names[name]]
        is_whole_table = rows is self.case_rows and len(rows) == self._batch.size
        return sort_labels(labels if is_whole_table else take_rows(labels, rows))

    def _read_grouping(self, grouping: Grouping, rows: Array) -> Labels:
        return apply_grouping(self._read_labels(grouping.column, rows), grouping)

    def _read_as_written(self, grouping: Grouping, rows: Array) -> Labels:
        """Do the same, but give a step that is resampled its own time, and not its period's."""
        table = self.table
        if isinstance(table, MeasuredSteps) and self._label_names[grouping.column] == table.time:
            return apply_grouping(sort_labels(take_rows(table.read_own_times(), rows)), grouping)
        return self._read_grouping(grouping, rows)

    def _read_replicates(self, rows: Array) -> Codes | None:
        if self.case.replicate is None or self.case.replicate == "rows":
            return None
        return self.require_labels(self.case.replicate, rows).codes

    def _partition_case_rows(self, groupings: Sequence[Grouping]) -> Partition:
        columns = [self._read_grouping(grouping, self.case_rows) for grouping in groupings]
        return partition_of(groupings, columns, True)

    def _find_measured_rows(self) -> Array:
        """Return the rows that have a value of at least one variable."""
        blanks = [np.isnan(values) for values in self._batch.numbers.values()]
        rows: Array = (~reduce(np.logical_and, blanks)).nonzero()[0]
        if not len(rows):
            raise InputError(
                f"{self.table.origin} has no measured value of {', '.join(self.value_names)}. "
                f"{self.advice.no_values}"
            )
        return rows

    def _apply_source_selection(self, finder: RowFinder) -> Array:
        """Return those of `case_rows` that the `where` of the case's source keeps."""
        read_grouping = partial(self._read_as_written, rows=self.case_rows)
        with prefix_errors(self.case.place, "measured", "where"):
            kept = finder.find_rows(self.case.measured.where, read_grouping, self.table.origin)
            return self._require_some(self.case_rows[kept], "it")

    def _count_values(self, variable: Variable, rows: Array) -> Array:
        """Return how many values of a variable each of some rows has."""
        counts = np.zeros(len(rows), np.intp)
        for name in variable.measured_columns:
            counts[~np.isnan(self._batch.numbers[self.value_names[name]][rows])] += 1
        return counts

    def _apply_own_selections(self, rows: Array) -> Array:
        """Note what each variable's `where` keeps, and drop the rows that count for no variable."""
        counts_for_any = np.zeros(len(self.case_rows), bool)
        for variable in _list_variables(self.case):
            is_kept = self._count_values(variable, self.case_rows) > 0
            if variable.where:
                with prefix_errors(self.case.place, "variables", variable.name, "where"):
                    is_selected = self._mark_in_table(variable.where)
                    if is_kept.any():
                        is_kept &= is_selected[self.case_rows]
                        self._require_some(self.case_rows[is_kept], "it")
                self._counts_for[variable.name] = is_selected
                left_out = rows[~is_selected[rows]]
                self.excluded[variable.name] = int(self._count_values(variable, left_out).sum())
            counts_for_any |= is_kept
        rows = rows[counts_for_any[self.case_rows.searchsorted(rows)]]
        self.case_rows = self.case_rows[counts_for_any]
        return self._require_some(rows, "'where'")

    def _mark_in_table(self, selection: Selection) -> Mask:
        """Tell which of all the table's rows a selection keeps."""
        size = self._batch.size

        def mark_rows() -> Mask:
            read_grouping = partial(self._read_as_written, rows=np.arange(size))
            return select(selection, read_grouping, size, self.table.origin)

        return self.table.remember(selection, mark_rows)

    def _mark_selected(self, rows: Array, selection: Selection) -> Mask:
        read_grouping = partial(self._read_grouping, rows=rows)
        return select(selection, read_grouping, len(rows), self.table.origin)

    def _require_some(self, kept: Array, subject: str) -> Array:
        if not len(kept):
            raise InputError(f"{subject} selects no measurement in {self.table.origin}. Widen it.")
        return kept

    def _find_fitted_points(self) -> Mask:
        """Mark the points that `calibration` selects."""
        with prefix_errors(self.case.place, "calibration"):
            fitted = self._mark_selected(self.case_rows, self.case.calibration)
        require_split(self.case, int(fitted.sum()), len(fitted))
        codes = fitted[self.case_rows.searchsorted(self.rows)].astype(np.intp)
        labels = Labels(codes, np.array(["no", "yes"], object))
        return self._require_one_code_a_point(labels, "calibration").astype(bool)

    def _require_one_code_a_point(self, labels: Labels, name: str) -> Codes:
        """Return the code that the rows of each point share. Refuse rows that disagree."""
        points = self.points
        codes: Codes = labels.codes[points.example]
        if points.size == len(self.rows):
            return codes
        disagrees = codes[points.of_row] != labels.codes
        if not disagrees.any():
            return codes
        odd_row = int(disagrees.argmax())
        point = int(points.of_row[odd_row])
        first, second = (
            f"{text_at(labels, row)!r} at {self.table.place(int(self.rows[row]))}"
            for row in sorted((odd_row, int(points.example[point])))
        )
        way_out = "If these are different points, add it to 'keys'."
        if self.case.resampled_to:
            way_out = (
                "'resample' combines these rows into one point. Use what is the same throughout "
                "each period, or keep only some rows with 'where'."
            )
        raise InputError(
            f"{name} varies within the point {points.key(point)}: it is {first} and {second}. "
            f"{way_out}"
        )


def require_split(case: Case, fitted: int, measured: int) -> None:
    """Refuse a `calibration` that selects all of a case's measurements, or none."""
    if 0 < fitted < measured:
        return
    raise InputError(
        f"{case.place('calibration')}: it selects {'all' if fitted else 'none'} "
        "of the measurements. It must name some, and leave others to judge the model on."
    )


def time_key(case: Case, keys: Mapping[str, Labels]) -> str | None:
    """Return the key that orders a series: the one that the case names, or else the only date.

    Args:
        case: The case, which may name a `time`.
        keys: The measured labels of each of its keys.
    """
    if case.time is not None:
        # The case may spell one column differently under `time` and under `keys`.
        return find_name(case.time, keys)
    dated = [name for name, key in keys.items() if key.values.dtype.kind == "M"]
    return dated[0] if len(dated) == 1 else None


def label_columns(case: Case) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield each column that tells rows apart, with the place in the case that names it."""
    for name in case.keys:
        yield name, ("keys",)
    if case.time:
        yield case.time, ("time",)
    if case.replicate is not None and case.replicate != "rows":
        yield case.replicate, ("replicate",)
    if case.trial:
        for name in (*case.trial.genotype, *case.trial.environment):
            yield name, ("trial",)
    for groupings in case.groups:
        for grouping in groupings:
            yield grouping.column, ("groups",)
    if case.aggregate:
        for grouping in case.aggregate.by:
            yield grouping.column, ("aggregate", "by")
    for condition in case.calibration:
        yield condition.grouping.column, ("calibration",)
    for condition in case.measured.where:
        yield condition.grouping.column, ("measured", "where")
    for variable in _list_variables(case):
        for condition in variable.where:
            yield condition.grouping.column, ("variables", variable.name, "where")


def _list_variables(case: Case) -> tuple[Variable, ...]:
    """Return the variables whose rows make the points, whichever output each is paired with."""
    return case.variables + case.variables_elsewhere


def read_case_columns(
    case: Case, table: Table, where: Selection = (), other_numbers: Sequence[str] = ()
) -> Batch:
    """Read the labels and the values in one pass. Only a censored variable's may be limits."""
    labels = list(dict.fromkeys(_find_label_columns(case, table, where).values()))
    value_names = _find_value_columns(case, table)
    exact = dict.fromkeys(other_numbers)
    censored: dict[str, None] = {}
    for variable in _list_variables(case):
        columns = dict.fromkeys(value_names[name] for name in variable.measured_columns)
        (censored if variable.censored else exact).update(columns)
    batch = table.read(labels, list(exact))
    if not censored:
        return batch
    limits = {name: table.read_limits(name) for name in censored}
    return batch._replace(numbers={**batch.numbers, **limits})


def _find_label_columns(case: Case, table: Table, where: Selection) -> dict[str, str]:
    """Return the table's own spelling of each column that tells rows apart."""
    names = {name: column_in(table, name, case, *path) for name, path in label_columns(case)}
    for condition in where:
        names[condition.grouping.column] = table.require(condition.grouping.column)
    return names


def _find_value_columns(case: Case, table: Table) -> dict[str, str]:
    """Return the table's own spelling of each measured column."""
    return {
        name: column_in(table, name, case, "variables", variable.name, "measured_column")
        for variable in _list_variables(case)
        for name in variable.measured_columns
    }
