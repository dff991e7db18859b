"""The rows of a simulator's table that belong to a case, whether or not they were measured."""

from collections.abc import Iterable, Iterator, Sequence

from pytest_msd.cases.case import Case, Grouping
from pytest_msd.errors import prefix_errors
from pytest_msd.pairing.columns import column_in
from pytest_msd.pairing.groups import apply_grouping
from pytest_msd.pairing.restamping import TableView
from pytest_msd.pairing.selection import select
from pytest_msd.progress import counted
from pytest_msd.spelling import find_name
from pytest_msd.tables.table import Batch, Labels, Mask, Table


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
        """Yield the keys and these columns, some rows at a time."""
        batches = self.table.batches(self._label_columns(labels), numbers)
        return counted(batches, f"Reading {self.table.origin}", lambda batch: batch.size)

    def whole(self, numbers: Sequence[str], labels: Sequence[str] = ()) -> Batch:
        """Return the keys and these columns, for all rows at once."""
        return self.table.read(self._label_columns(labels), numbers)

    def selected(self, batch: Batch) -> Mask:
        """Tell which rows of a batch the selection keeps."""

        def column(grouping: Grouping) -> Labels:
            return apply_grouping(batch.labels[self._selected_by[grouping.column]], grouping)

        with prefix_errors(self.case.place, "simulated", "where"):
            kept = select(self.selection, column, batch.size, None)
        for name in self.layer_keys:
            kept = kept & (batch.labels[name].codes >= 0)
        return kept

    def _label_columns(self, others: Sequence[str]) -> list[str]:
        names = [*self.keys.values()]
        if self.members:
            names.append(self.members)
        names += [*self._selected_by.values(), *others]
        return list(dict.fromkeys(names))
