"""The simulated side of a case, read batch by batch and kept only at the measured points."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, NoReturn, TypeVar

import numpy as np

from pytest_msd.cases.case import Grouping
from pytest_msd.errors import InputError
from pytest_msd.pairing.matching import Matcher
from pytest_msd.pairing.measurements import Measurements
from pytest_msd.pairing.output_rows import OutputRows
from pytest_msd.pairing.points import Points
from pytest_msd.pairing.repeats import contrast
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
    members: list[str]


class Output(OutputRows):
    """A simulator's table beside the measurements that it must match."""

    def __init__(self, measurements: Measurements, table: Table) -> None:
        self.measurements = measurements
        case = measurements.case
        # An output made for one year need not say so, if `where` does.
        pinned = {
            c.grouping.column
            for c in (*measurements.where, *case.measured.where)
            if len(c.values) == 1 and not c.negated and c.grouping == Grouping(c.grouping.column)
        }
        keys = [
            name
            for name, key in measurements.points.keys.items()
            if name not in pinned or len(key.values) > 1 or table.find(name)
        ]
        super().__init__(case, table, keys)
        self.matchers = {
            name: Matcher(name, measurements.points.keys[name], measurements.whole(name))
            for name in self.keys
        }
        self._member_codes: dict[str, int] = {}

    def gather(self, columns: Sequence[str]) -> Gathered:
        """Return the columns at the measured points, where no point may have two rows."""
        gathered, repeat = self.settled(lambda: self._gather(columns))
        if repeat:
            self.refuse_repeat(*repeat)
        return gathered

    def settled(self, reading: Callable[[], T]) -> T:
        """Read the output, and again if a later batch changed how an earlier label matches."""
        result = reading()
        if any(matcher.revised for matcher in self.matchers.values()):
            for matcher in self.matchers.values():
                matcher.revised = False
            return reading()
        return result

    def locate(self, batch: Batch, points: Points) -> Codes:
        """Return each row's place among the points, or the series, of the measurements, or -1."""
        columns = [
            self.matchers[name].codes(batch.labels[self.keys[name]], self.table.origin)
            if name in self.keys
            else np.zeros(batch.size, np.intp)
            for name in points.keys
        ]
        found = points.locate(columns, batch.size)
        return np.where(self.selected(batch), found, -1) if self.selection else found

    def member_of(self, batch: Batch) -> Codes:
        """Return each row's member, numbered in order of appearance."""
        if not self.members:
            return np.zeros(batch.size, np.intp)
        labels = batch.labels[self.members]
        labels = sort_labels(
            labels._replace(codes=np.where(self.selected(batch), labels.codes, -1))
        )
        known = self._member_codes
        codes = [known.setdefault(name, len(known)) for name in label_texts(labels)]
        if (empty := (labels.codes < 0) & self.selected(batch)).any():
            place = self.table.place(batch.start + int(empty.argmax()))
            raise InputError(f"{place}: column {self.members!r} is empty. Name each row's run.")
        if len(known) > MOST_MEMBERS:
            raise InputError(
                f"{self.case.place('members')}: {self.members!r} has more than {MOST_MEMBERS} "
                "values. It should tell apart whole runs of the model, such as their seeds."
            )
        member: Codes = np.array([*codes, 0])[labels.codes]
        return member

    def member_order(self) -> list[int]:
        """Return the members' numbers in the order of their names."""
        names = self._member_codes
        return [names[name] for name in sorted(names, key=lambda name: (len(name), name))] or [0]

    def refuse_repeat(self, point: int, first: int, second: int) -> NoReturn:
        """Say that two rows claim one point."""
        advice = (
            "A key column is probably missing: add the one that differs to 'keys', or to "
            "'members' if these are runs of a stochastic model."
        )
        if any(matcher.daily for matcher in self.matchers.values()):
            advice += " For daily measurements, write one row of output a day."
        raise InputError(
            f"{self.table.origin} has two rows for {self.measurements.points.key(point)}.\n"
            f"{contrast(self.table, *sorted((first, second)))}\n{advice}"
        )

    def _gather(self, names: Sequence[str]) -> tuple[Gathered, tuple[int, int, int] | None]:
        points = self.measurements.points
        size, repeat, dated = points.size, None, set()
        row_of = np.full(size, -1)
        columns = {name: np.full(size, np.nan) for name in names}
        for batch in self.batches(names):
            found = self.locate(batch, points)
            (rows,) = (found >= 0).nonzero()
            slots = found[rows]
            if self.members:
                slots += size * self.member_of(batch)[rows]
                more = (0, size * max(len(self._member_codes), 1) - len(row_of))
                row_of = np.pad(row_of, more, constant_values=-1)
                columns = {k: np.pad(v, more, constant_values=np.nan) for k, v in columns.items()}
            earlier, own = row_of[slots], rows + batch.start
            row_of[slots] = own
            other = np.where(earlier >= 0, earlier, row_of[slots])
            if not repeat and (twice := other != own).any():
                at = int(twice.argmax())
                repeat = (int(slots[at]) % size, int(other[at]), int(own[at]))
            for name, column in columns.items():
                values = batch.numbers[name]
                column[slots] = dates_as_days(values[rows])
                if values.dtype.kind == "M":
                    dated.add(name)
        order = self.member_order() if self.members else slice(None)
        columns = {name: column.reshape(-1, size)[order].T for name, column in columns.items()}
        members = sorted(self._member_codes, key=lambda name: (len(name), name))
        return Gathered(columns, (row_of >= 0).reshape(-1, size)[order].T, dated, members), repeat
