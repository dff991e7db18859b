"""Groups, sites, dates and other labels as callers pass them, turned into codes from 0."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple, Protocol

import numpy as np

from pytest_msd.api.values import as_array, is_missing, is_pandas
from pytest_msd.errors import InputError
from pytest_msd.pairing.groups import EMPTY_GROUP
from pytest_msd.pairing.matching import MatchPolicy
from pytest_msd.stats.cross_validation import Runs
from pytest_msd.tables.labels import number_values, sort_labels
from pytest_msd.tables.table import Array, Codes, Labels, Mask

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
        labels = self._number(cells)
        is_blank = _are_blank(labels.values)
        in_empty_group: Mask = np.zeros(len(cells), bool)
        if policy.has_empty_group:
            in_empty_group = labels.codes < 0
        if is_blank.any():
            in_empty_group |= np.append(is_blank, False)[labels.codes]
            labels = _sort(_drop_values(labels, is_blank))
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
            return _number_labels(cells)
        if cells.dtype.kind == "f":
            # Pairing leaves NaN at the points that the column has no row for.
            cells = np.nan_to_num(cells, nan=-1).astype(np.intp)
        return _sort(Labels(cells, self._coded_values))


def label_codes(labels: Array, name: str) -> tuple[Codes, Array]:
    """Number labels in their order, and also return the distinct ones. None may be missing."""
    return _require_all(_number_labels(labels), name)


def missing_label(name: str) -> InputError:
    """Return the error for an argument of labels that has none for some point."""
    return InputError(f"{name} is missing at a measured point. Give every point one.")


def _require_all(labels: Labels, name: str) -> tuple[Codes, Array]:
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
    array = as_array(labels, name)
    if array.dtype.kind == "U" and (array == "nan").any():
        # Among text, numpy spells a NaN out, and it would no longer be missing.
        return np.array(labels, object)
    return array


def _number_labels(cells: Array) -> Labels:
    """Return a flat array as a column whose values are in order, with -1 for what is missing."""
    if np.ma.is_masked(cells):
        is_present = ~np.ma.getmaskarray(cells)
        present = _number_labels(np.ma.getdata(cells)[is_present])
        codes = np.full(len(cells), -1)
        codes[is_present] = present.codes
        return Labels(codes, present.values)
    labels = Labels(*number_values(np.ma.getdata(cells)))
    labels = _drop_values(labels, _are_missing(labels.values))
    # Numbers and dates come from `number_values` in order already.
    return _sort(labels) if labels.values.dtype == object else labels


def _are_missing(values: Array) -> Mask:
    if values.dtype.kind in "fcmM":
        return np.asarray(np.isnan(values))
    if values.dtype != object or _are_all_text(values):
        return np.zeros(len(values), bool)
    return np.array([is_missing(item) for item in values.tolist()], bool)


def _are_blank(values: Array) -> Mask:
    """Tell the labels that a table would hold as an empty cell."""
    if values.dtype != object:
        return np.zeros(len(values), bool)
    blanks = ("", EMPTY_GROUP)
    return np.array([isinstance(item, str) and item.strip() in blanks for item in values], bool)


def _are_all_text(values: Array) -> bool:
    return all(issubclass(kind, str) for kind in set(map(type, values.tolist())))


def _drop_values(labels: Labels, dropped: Mask) -> Labels:
    """Remove some of the distinct values. The rows that had them become empty."""
    if not dropped.any():
        return labels
    new_codes = np.where(dropped, -1, np.cumsum(~dropped) - 1)
    return Labels(np.append(new_codes, -1)[labels.codes], labels.values[~dropped])


def _sort(labels: Labels) -> Labels:
    """Put the values that occur in the order that a case gives them, such as '2', '9', '10'."""
    values = labels.values
    if values.dtype != object or _are_all_text(values):
        return sort_labels(labels)
    # A table never holds other objects, so these are sorted by way of their ranks.
    order = np.array(sorted(range(len(values)), key=lambda code: _sort_key(values[code])), np.intp)
    ranked = sort_labels(Labels(labels.codes, order.argsort()))
    return Labels(ranked.codes, values[order[ranked.values]])


def _sort_key(item: Any) -> tuple[str, Any]:
    """Keep apart the types that cannot be compared with each other. Numbers come first."""
    return ("" if isinstance(item, Real) else type(item).__name__), item


def _find_run_starts(cells: Array) -> Codes | None:
    """Return where each run of equal labels starts, if the first rows show that runs are long."""
    if np.ma.isMaskedArray(cells) or cells.dtype == object:
        return None
    head = cells[:_ROWS_SAMPLED]
    if _SHORTEST_USEFUL_RUN * np.count_nonzero(head[1:] != head[:-1]) >= len(head):
        return None
    return np.append(0, np.flatnonzero(cells[1:] != cells[:-1]) + 1)
