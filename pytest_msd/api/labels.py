"""Groups, sites, dates and other labels as callers pass them, turned into codes from 0."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from pytest_msd.api.values import as_array, is_pandas
from pytest_msd.errors import InputError
from pytest_msd.grids.unread import read_if_unread
from pytest_msd.pairing.groups import EMPTY_GROUP
from pytest_msd.pairing.matching import MatchPolicy
from pytest_msd.stats.cross_validation import Runs
from pytest_msd.tables.cells import objects
from pytest_msd.tables.labels import number_labels, sort_labels, trim_labels
from pytest_msd.tables.table import Array, Codes, Labels

_ROWS_SAMPLED = 1024
_SHORTEST_USEFUL_RUN = 16


class PointGroups(NamedTuple):
    """The group of each point.

    Attributes:
        codes: Each point's position in `labels`, or -1 if it is in no group.
        labels: The groups, in order. Each has some point.
    """

    codes: Codes
    labels: list[Any]


class _HasAlongside(Protocol):
    """What `pair_arrays` returns, as far as a column of labels needs it."""

    @property
    def alongside(self) -> Mapping[str, Any]: ...


class LabelColumn:
    """An argument of labels. Give `to_pair` to `pair_arrays` under its name, then ask for codes.

    A pandas column of text is paired as the codes that pandas gives it, since reading a million
    cells one by one would take longer than all the statistics of them.
    """

    def __init__(self, name: str, labels: Any) -> None:
        labels = read_if_unread(labels)
        self.name = name
        self.to_pair = labels
        self._coded_values: Array | None = None
        """The labels that `to_pair` stands for, if it holds codes."""
        if is_pandas(labels) and labels.ndim == 1 and labels.dtype.kind == "O":
            self.to_pair, self._coded_values = _factorize(labels)
        elif isinstance(labels, list | tuple):
            self.to_pair = _array_of_list(labels, name)

    def codes(self, pairs: _HasAlongside) -> tuple[Codes, Array]:
        """Return each point's code, and the distinct labels in order. None may be missing."""
        return _require_all(self._number(self._cells_of(pairs)), self.name)

    def runs(self, pairs: _HasAlongside) -> tuple[Runs, Array]:
        """Do what `codes` does, for whole runs of one label where the rows are sorted by it."""
        cells = self._cells_of(pairs)
        starts = _find_run_starts(cells)
        labels = self._number(cells if starts is None else cells[starts])
        codes, values = _require_all(labels, self.name)
        return Runs(codes, starts, len(cells)), values

    def groups(self, cells: Array, policy: MatchPolicy) -> PointGroups:
        """Return the groups of the points at which `to_pair` has these cells."""
        untrimmed = self._number(cells)
        labels = _order_labels(untrimmed, blanks=[EMPTY_GROUP])
        in_empty_group = labels.codes < 0
        if not policy.has_empty_group:
            # Only a missing value is then outside every group. Blank text is not.
            in_empty_group &= untrimmed.codes >= 0
        # Dates stay numpy's, since the finest would turn to numbers.
        names = list(labels.values) if labels.values.dtype.kind == "M" else labels.values.tolist()
        if not in_empty_group.any():
            return PointGroups(labels.codes, names)
        codes = np.where(labels.codes >= 0, labels.codes + 1, -1)
        codes[in_empty_group] = 0
        return PointGroups(codes, [EMPTY_GROUP, *names])

    def _cells_of(self, pairs: _HasAlongside) -> Array:
        cells: Array | None = pairs.alongside.get(self.name)
        if cells is None:
            raise missing_label(self.name)
        return cells

    def _number(self, cells: Array) -> Labels:
        if self._coded_values is None:
            return number_labels(cells)
        if cells.dtype.kind == "f":
            # Pairing leaves NaN at the points that the column has no row for.
            cells = np.nan_to_num(cells, nan=-1).astype(np.intp)
        labels = Labels(cells, self._coded_values)
        # Text is sorted later, once it is trimmed.
        return labels if labels.values.dtype == object else sort_labels(labels)


def label_codes(labels: Array, name: str) -> tuple[Codes, Array]:
    """Number labels in their order, and also return the distinct ones. None may be missing."""
    return _require_all(number_labels(labels), name)


def missing_label(name: str) -> InputError:
    """Return the error for an argument of labels that has none for some point."""
    return InputError(f"{name} is missing at a measured point. Give every point one.")


def _require_all(labels: Labels, name: str) -> tuple[Codes, Array]:
    labels = _order_labels(labels)
    if labels.codes.min(initial=0) < 0:
        raise missing_label(name)
    return labels.codes.astype(np.intp, copy=False), labels.values


def _factorize(series: Any) -> tuple[Any, Array]:
    """Return a Series of codes, with -1 for what is missing, and the labels that they stand for."""
    import pandas

    if isinstance(series.dtype, pandas.CategoricalDtype):
        codes, values = series.array.codes, series.array.categories
    else:
        codes, values = series.factorize()
    return pandas.Series(codes, series.index, copy=False), values.to_numpy()


def _array_of_list(labels: Any, name: str) -> Array:
    if labels and isinstance(labels[0], str) and set(map(type, labels)) == {str}:
        # numpy takes longer to copy text to a fixed width than a dict takes to number it.
        return objects(labels)
    array = as_array(labels, name)
    if array.dtype.kind == "U" and (array == "nan").any():
        # Among text, numpy spells a NaN out, and it would no longer be missing.
        return np.array(labels, object)
    return array


def _order_labels(labels: Labels, blanks: Collection[str] = ()) -> Labels:
    """Trim and sort text as a case does. Numbers and dates are in order once they are numbered."""
    if labels.values.dtype != object:
        return labels
    return sort_labels(trim_labels(labels, blanks))


def _find_run_starts(cells: Array) -> Codes | None:
    """Return where each run of equal labels starts, if the first rows show that runs are long."""
    if np.ma.isMaskedArray(cells) or cells.dtype == object:
        return None
    head = cells[:_ROWS_SAMPLED]
    if _SHORTEST_USEFUL_RUN * np.count_nonzero(head[1:] != head[:-1]) >= len(head):
        return None
    return np.append(0, np.flatnonzero(cells[1:] != cells[:-1]) + 1)
