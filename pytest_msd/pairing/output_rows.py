"""The rows of a simulator's table that belong to a case, whether or not they were measured."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import cached_property

import numpy as np

from pytest_msd.cases.case import Case, Grouping, Selection
from pytest_msd.errors import prefix_errors
from pytest_msd.pairing.columns import column_in
from pytest_msd.pairing.groups import apply_grouping
from pytest_msd.pairing.restamping import TableView
from pytest_msd.pairing.selection import RowFinder
from pytest_msd.progress import counted
from pytest_msd.spelling import find_name
from pytest_msd.tables.labels import label_texts, sort_labels, take_rows
from pytest_msd.tables.table import Batch, Labels, Mask, Table

MOST_HELD_ROWS = 20_000_000
_SELECTIONS_BEFORE_HOLDING = 3


class _SharedUse:
    """What cases have selected from one output.

    Attributes:
        size: Its number of rows, once it has been read to the end.
        spellings: For a column and a value, whether any row spells it in just that way.
    """

    def __init__(self) -> None:
        self.selections: set[Selection] = set()
        self.size: int | None = None
        self.spellings: dict[tuple[str, str], bool] = {}
        self.finder = RowFinder()

    def is_worth_holding(self) -> bool:
        """Tell whether so many cases share it that it is better kept than read for each."""
        is_shared = len(self.selections) >= _SELECTIONS_BEFORE_HOLDING
        return is_shared and self.size is not None and self.size <= MOST_HELD_ROWS


class OutputRows:
    """An output, with the columns that tell its rows apart.

    Attributes:
        keys: Each key's own spelling in the output, by its name in the case.
        members: The output's column of members, if the case has one.
        selection: The `where` of the case's `simulated`.
        layer_keys: The columns named under `along`. A row in which one is empty is a layer that
            is not in use, and no part of the output.
    """

    def __init__(self, case: Case, table: Table, keys: Iterable[str]) -> None:
        self.case = case
        self.table = table
        self.keys = {name: column_in(table, name, case, "keys") for name in keys}
        self.members = case.members and column_in(table, case.members, case, "members")
        is_selected = isinstance(table, TableView) and table.is_selected
        self.selection = case.simulated.where if case.simulated and not is_selected else ()
        along = {
            each.along for variable in case.variables for each in case.interpolations_of(variable)
        }
        found = (find_name(name, self.keys) for name in along if name)
        self.layer_keys = [self.keys[name] for name in found if name]
        self._selected_by = {}
        for condition in self.selection:
            name = condition.grouping.column
            self._selected_by[name] = column_in(table, name, case, "simulated", "where")

    def as_written(self) -> "OutputRows":
        """Return the model's own rows, where these have been resampled or stamped anew."""
        if isinstance(self.table, TableView):
            return OutputRows(self.case, self.table.source, self.keys)
        return self

    def batches(self, numbers: Sequence[str], labels: Sequence[str] = ()) -> Iterator[Batch]:
        """Yield the keys and these columns, for some of the selected rows at a time."""
        if not self.selection:
            return self._read_batches(numbers, labels)
        if self._use.is_worth_holding():
            return iter([self.whole(numbers, labels)])
        return self._narrow_batches(self._read_batches(numbers, labels))

    def whole(self, numbers: Sequence[str], labels: Sequence[str] = ()) -> Batch:
        """Return the keys and these columns, for all the selected rows at once."""
        batch = self.table.read(self._label_columns(labels), numbers)
        return self._narrow(batch, self._use.finder) if self.selection else batch

    def selected(self, batch: Batch) -> Mask:
        """Tell which rows of a batch are part of the output, and not layers that are unused."""
        kept = np.ones(batch.size, bool)
        for name in self.layer_keys:
            kept &= batch.labels[name].codes >= 0
        return kept

    @cached_property
    def _use(self) -> _SharedUse:
        use = self.table.remember(_SharedUse, _SharedUse)
        use.selections.add(self.selection)
        return use

    def _read_batches(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[Batch]:
        batches = self.table.batches(self._label_columns(labels), numbers)
        return counted(batches, f"Reading {self.table.origin}", lambda batch: batch.size)

    def _narrow_batches(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Yield the selected rows of each batch that has any, and of the first in any case."""
        size = 0
        for batch in batches:
            narrowed = self._narrow(batch, RowFinder(self._has_spelling))
            if narrowed.size or not size:
                yield narrowed
            size += batch.size
        self._use.size = size

    def _has_spelling(self, name: str, value: str) -> bool:
        """Tell whether any row has a value just as it is spelt. This may take a reading."""
        column = self._selected_by[name]
        known = self._use.spellings
        if (column, value) not in known:
            with closing(batch for batch in self.table.batches([column])) as batches:
                texts = (label_texts(batch.labels[column]) for batch in batches)
                known[column, value] = any(value in of_batch for of_batch in texts)
        return known[column, value]

    def _narrow(self, batch: Batch, finder: RowFinder) -> Batch:
        """Keep the selected rows, and only their labels, so that no others sway a match."""

        def column(grouping: Grouping) -> Labels:
            return apply_grouping(batch.labels[self._selected_by[grouping.column]], grouping)

        with prefix_errors(self.case.place, "simulated", "where"):
            rows = finder.find_rows(self.selection, column, None)
        labels = {name: sort_labels(take_rows(each, rows)) for name, each in batch.labels.items()}
        numbers = {name: values[rows] for name, values in batch.numbers.items()}
        return Batch(batch.start, len(rows), labels, numbers, rows)

    def _label_columns(self, others: Sequence[str]) -> list[str]:
        names = [*self.keys.values()]
        if self.members:
            names.append(self.members)
        names += [*self._selected_by.values(), *others]
        return list(dict.fromkeys(names))
