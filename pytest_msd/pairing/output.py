"""The simulated side of a case, read batch by batch and kept only at the measured points."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, NoReturn, TypeVar

import numpy as np

from pytest_msd.cases.case import Grouping
from pytest_msd.errors import InputError
from pytest_msd.pairing.matching import Matcher, choose_policy
from pytest_msd.pairing.measurements import Measurements
from pytest_msd.pairing.output_rows import OutputRows
from pytest_msd.pairing.points import Points
from pytest_msd.pairing.repeats import contrast_rows
from pytest_msd.results import Share
from pytest_msd.tables.labels import label_texts, sort_labels
from pytest_msd.tables.table import Batch, Codes, Floats, Mask, Table
from pytest_msd.tables.times import dates_as_days

T = TypeVar("T")
MOST_MEMBERS = 1000


class Gathered(NamedTuple):
    """Columns of the output, each as a table of the case's points by members."""

    columns: dict[str, Floats]
    """NaN where there is no row."""
    present: Mask
    """Whether there was a row."""
    dated: set[str]
    """The columns that hold dates. Their values are in days."""
    members: list[str]
    not_finite: dict[str, Share]
    """How many of each column's values are not finite, in all the rows that belong to the case."""


class _RepeatedPoint(NamedTuple):
    """Two rows of the output that have the same point and member."""

    point: int
    first_row: int
    second_row: int


class _Slots:
    """A place for each member's value at each point, which the output's rows fill as they come.

    Slot `member * points + point` belongs to that member and point.
    """

    def __init__(self, points: int, names: Sequence[str]) -> None:
        self.points = points
        self.rows = np.full(points, -1)
        """The row that filled each slot, or -1."""
        self.columns = {name: np.full(points, np.nan) for name in names}
        self.dated: set[str] = set()
        self.repeat: _RepeatedPoint | None = None
        self.not_finite = dict.fromkeys(names, Share(0, 0))

    def count_not_finite(self, batch: Batch, selected: Mask | None) -> None:
        """Count in a batch's selected rows, whether or not they have a slot."""
        for name, counted in self.not_finite.items():
            is_finite = np.isfinite(batch.numbers[name])
            if selected is not None:
                is_finite = is_finite[selected]
            rows = len(is_finite)
            not_finite = rows - int(np.count_nonzero(is_finite))
            self.not_finite[name] = counted.plus(Share(not_finite, rows))

    def make_room(self, members: int) -> None:
        """Add the slots of the members that have newly appeared."""
        padding = (0, self.points * max(members, 1) - len(self.rows))
        self.rows = np.pad(self.rows, padding, constant_values=-1)
        for name, column in self.columns.items():
            self.columns[name] = np.pad(column, padding, constant_values=np.nan)

    def fill(self, slots: Codes, batch: Batch, rows: Codes) -> None:
        """Put some rows of a batch in their slots, and note the first slot that is filled twice."""
        table_rows = batch.find_table_rows(rows)
        earlier_rows = self.rows[slots]
        self.rows[slots] = table_rows
        if self.repeat is None:
            # A slot's rival came in an earlier batch, or has just overwritten it in this one.
            rivals = np.where(earlier_rows >= 0, earlier_rows, self.rows[slots])
            has_rival = rivals != table_rows
            if has_rival.any():
                first = has_rival.argmax()
                point = int(slots[first]) % self.points
                self.repeat = _RepeatedPoint(point, int(rivals[first]), int(table_rows[first]))
        for name, column in self.columns.items():
            values = batch.numbers[name]
            column[slots] = dates_as_days(values[rows])
            if values.dtype.kind == "M":
                self.dated.add(name)


class Output(OutputRows):
    """A simulator's table beside the measurements that it must match.

    Attributes:
        matchers: The matcher of each key that the output has, by its name in the case.
    """

    def __init__(self, measurements: Measurements, table: Table) -> None:
        super().__init__(measurements.case, table, _keys_needed(measurements, table))
        self.measurements = measurements
        policy = choose_policy(measurements.table)
        is_utc = "netcdf" in (table.format, measurements.table.format)
        keys = measurements.points.keys
        self.matchers = {
            name: Matcher(name, keys[name], measurements.whole(name), policy, is_utc)
            for name in self.keys
        }
        self._number_of_member: dict[str, int] = {}

    def gather(self, columns: Sequence[str]) -> Gathered:
        """Return the columns at the measured points, where no point may have two rows."""
        slots = self.read_until_settled(lambda: self._fill_slots(columns))
        if slots.repeat:
            self.refuse_repeat(*slots.repeat)
        # Without members a slice does, and copies nothing.
        order = self.member_order() if self.members else slice(None)
        shape = (-1, slots.points)
        return Gathered(
            columns={
                name: values.reshape(shape)[order].T for name, values in slots.columns.items()
            },
            present=(slots.rows >= 0).reshape(shape)[order].T,
            dated=slots.dated,
            members=self._member_names(),
            not_finite=slots.not_finite,
        )

    def read_until_settled(self, read: Callable[[], T]) -> T:
        """Read the output, and again if a later batch changed how an earlier label matches."""
        result = read()
        if not any(matcher.revised for matcher in self.matchers.values()):
            return result
        for matcher in self.matchers.values():
            matcher.revised = False
        return read()

    def locate(self, batch: Batch, points: Points) -> Codes:
        """Return each row's place among the points, or the series, of the measurements, or -1."""
        return self._locate_selected(batch, points, self._select(batch))

    def _select(self, batch: Batch) -> Mask | None:
        return self.selected(batch) if self.layer_keys else None

    def _locate_selected(self, batch: Batch, points: Points, selected: Mask | None) -> Codes:
        columns = []
        for name in points.keys:
            if name in self.keys:
                labels = batch.labels[self.keys[name]]
                columns.append(self.matchers[name].codes(labels, self.table.origin))
            else:
                # The measurements have just one value of a key that the output may lack.
                columns.append(np.zeros(batch.size, np.intp))
        places = points.locate(columns, batch.size)
        if selected is not None:
            return np.where(selected, places, -1)
        return places

    def number_members(self, batch: Batch) -> Codes:
        """Return each row's member. Members are numbered in the order in which they appear."""
        if not self.members:
            return np.zeros(batch.size, np.intp)
        labels = batch.labels[self.members]
        selected = self.selected(batch)
        is_unnamed = selected & (labels.codes < 0)
        if is_unnamed.any():
            place = self.table.place(int(batch.find_table_rows(is_unnamed.nonzero()[0])[0]))
            raise InputError(f"{place}: column {self.members!r} is empty. Name each row's run.")

        labels = sort_labels(labels._replace(codes=np.where(selected, labels.codes, -1)))
        known = self._number_of_member
        numbers = [known.setdefault(name, len(known)) for name in label_texts(labels)]
        if len(known) > MOST_MEMBERS:
            raise InputError(
                f"{self.case.place('members')}: {self.members!r} has more than {MOST_MEMBERS} "
                "values. It should tell apart whole runs of the model, such as their seeds."
            )
        # The last element is for the rows that are not selected.
        members: Codes = np.array([*numbers, 0])[labels.codes]
        return members

    def member_order(self) -> list[int]:
        """Return the members' numbers in the order of their names."""
        return [self._number_of_member[name] for name in self._member_names()] or [0]

    def refuse_repeat(self, point: int, first_row: int, second_row: int) -> NoReturn:
        """Raise the error for two rows that claim one point."""
        advice = (
            "A key column is probably missing: add the one that differs to 'keys', or to "
            "'members' if these are runs of a stochastic model."
        )
        if any(matcher.daily for matcher in self.matchers.values()):
            advice += " For daily measurements, add 'resample: mean' (or sum, min or max)."
        rows = contrast_rows(self.table, min(first_row, second_row), max(first_row, second_row))
        key = self.measurements.points.key(point)
        raise InputError(f"{self.table.origin} has two rows for {key}.\n{rows}\n{advice}")

    def _member_names(self) -> list[str]:
        # Shorter names come first, so that seed 10 follows seed 9.
        return sorted(self._number_of_member, key=lambda name: (len(name), name))

    def _fill_slots(self, columns: Sequence[str]) -> _Slots:
        points = self.measurements.points
        slots = _Slots(points.size, columns)
        for batch in self.batches(columns):
            selected = self._select(batch)
            slots.count_not_finite(batch, selected)
            point_of_row = self._locate_selected(batch, points, selected)
            (rows,) = (point_of_row >= 0).nonzero()
            places = point_of_row[rows]
            if self.members:
                places += points.size * self.number_members(batch)[rows]
                slots.make_room(len(self._number_of_member))
            slots.fill(places, batch, rows)
        return slots


def _keys_needed(measurements: Measurements, table: Table) -> list[str]:
    """Return the keys to match. An output made for one year need not say so, if `where` does."""
    pinned = set()
    for condition in (*measurements.where, *measurements.case.measured.where):
        column = condition.grouping.column
        names_one_value = len(condition.values) == 1 and not condition.negated
        if names_one_value and condition.grouping == Grouping(column):
            pinned.add(column)
    return [
        name
        for name, key in measurements.points.keys.items()
        if name not in pinned or len(key.values) > 1 or table.find(name)
    ]
