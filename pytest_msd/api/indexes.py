"""pandas objects paired by their index, in the way that a case pairs rows by their keys."""

from typing import Any, NamedTuple

import numpy as np
import pandas

from pytest_msd.api.values import are_same_labels, has_reordered_levels
from pytest_msd.errors import InputError
from pytest_msd.formats import as_table
from pytest_msd.pairing.matching import TABLE_POLICY, Matcher
from pytest_msd.pairing.points import Points
from pytest_msd.tables.cells import objects
from pytest_msd.tables.labels import find_example_rows, number_values, sort_labels, take_rows
from pytest_msd.tables.options import ReadOptions
from pytest_msd.tables.table import Codes, Labels, Mask
from pytest_msd.text import format_cell


class Reindexed(NamedTuple):
    """A pandas object in the order of the measured one's labels."""

    values: Any
    """NaN at the labels that it lacks."""
    absent: Mask
    """Which of its elements those are."""


def reindex_like_measured(values: Any, measured: Any, name: str) -> Reindexed:
    """Put a Series or a data frame in the order of the measured labels, along each of its axes."""
    absent_along = []
    for axis, own in enumerate(values.axes):
        if axis >= measured.ndim or are_same_labels(own, measured.axes[axis]):
            absent_along.append(np.zeros(len(own), bool))
            continue
        positions = _find_labels(own, measured.axes[axis], name)
        is_absent = positions < 0
        numbered = values.set_axis(pandas.RangeIndex(len(own)), axis=axis)
        if is_absent.any():
            # No row is numbered -1, so reindexing by positions leaves NaN for an absent label.
            values = numbered.reindex(positions, axis=axis)
        else:
            values = numbered.take(positions, axis=axis)
        absent_along.append(is_absent)
    absent = absent_along[0] if values.ndim == 1 else np.logical_or.outer(*absent_along)
    return Reindexed(values, absent)


def read_keys(name: str, measured: Any, other: Any) -> tuple[Labels, Labels]:
    """Read both sides of a key as a case would, so that text may spell dates or integers.

    The array functions have no `date_format`, so text whose dates are in doubt stays text.
    """
    try:
        return _read_column(name, measured), _read_column(name, other)
    except InputError:
        return _read_as_text(measured), _read_as_text(other)


def _read_column(name: str, values: Any) -> Labels:
    table = as_table({name: values}, "the labels", ReadOptions())
    column = table.names[0]
    return table.read(labels=[column]).labels[column]


def _read_as_text(values: Any) -> Labels:
    return Labels(*number_values(objects([str(value) for value in values])))


def _find_labels(own: Any, wanted: Any, name: str) -> Codes:
    """Return the position in `own` of each label of the measured index `wanted`, or -1."""
    if own.nlevels != wanted.nlevels:
        raise InputError(f"{name} and measured have different index levels. Index both alike.")
    if has_reordered_levels(own, wanted):
        own = own.reorder_levels(wanted.names)
    levels = zip(_list_levels(own), _list_levels(wanted), strict=True)
    if all(_match_only_exactly(*pair) for pair in levels) and own.is_unique and wanted.is_unique:
        # The matcher would have nothing to decide, and pandas is ten times quicker.
        positions: Codes = own.get_indexer(wanted)
        return positions
    return _match_as_keys(own, wanted, name)


def _list_levels(index: Any) -> list[Any]:
    """Return the labels that occur in each level of an index."""
    if index.nlevels == 1:
        return [index]
    return [index.unique(level) for level in range(index.nlevels)]


def _match_only_exactly(own: Any, wanted: Any) -> bool:
    """Tell whether no label of `own` could match a measured label that differs from it."""
    if own.dtype != wanted.dtype:
        return False
    are_whole_days = isinstance(own, pandas.DatetimeIndex) and own.is_normalized
    return bool(own.dtype.kind in "iu" or are_whole_days or own.isin(wanted).all())


def _match_as_keys(own: Any, wanted: Any, name: str) -> Codes:
    """Do what `_find_labels` does, with each level of the indexes as a key."""
    key_names = ["index" if level is None else str(level) for level in wanted.names]
    keys = [_read_level(key_name, wanted, own, level) for level, key_name in enumerate(key_names)]
    positions = np.full(len(wanted), -1)
    # A measured row with an empty label matches nothing.
    labelled = np.flatnonzero(np.all([measured.codes >= 0 for measured, _ in keys], axis=0))
    if not len(labelled) or not len(own):
        return positions

    measured_keys, own_codes = {}, []
    for level, (measured, other) in enumerate(keys):
        measured = sort_labels(take_rows(measured, labelled))
        measured_keys[str(level)] = measured
        matcher = Matcher(key_names[level], measured, policy=TABLE_POLICY)
        own_codes.append(matcher.codes(other, name))
    points = Points(measured_keys, len(labelled))
    point_of_row = points.locate(own_codes, len(own))
    rows = np.flatnonzero(point_of_row >= 0)
    _refuse_repeats(own, rows, point_of_row[rows], name)
    _refuse_repeats(wanted, labelled, points.of_row, "measured")

    row_of_point = np.full(points.size, -1)
    row_of_point[point_of_row[rows]] = rows
    positions[labelled] = row_of_point[points.of_row]
    return positions


def _read_level(name: str, wanted: Any, own: Any, level: int) -> tuple[Labels, Labels]:
    """Read one level of both indexes as a key."""
    if wanted.nlevels == 1:
        return read_keys(name, wanted.get_level_values(0), own.get_level_values(0))
    # A MultiIndex has numbered its labels already, so only the distinct ones are read.
    wanted_codes, wanted_labels = _number_level(wanted, level)
    own_codes, own_labels = _number_level(own, level)
    measured, other = read_keys(name, wanted_labels, own_labels)
    return take_rows(measured, wanted_codes), take_rows(other, own_codes)


def _number_level(index: Any, level: int) -> tuple[Codes, Any]:
    """Return each row's position among the labels that occur in a level, and those labels."""
    codes, used = number_values(index.codes[level])
    return codes, index[find_example_rows(codes, len(used))].get_level_values(level)


def _refuse_repeats(index: Any, rows: Codes, points: Codes, name: str) -> None:
    """Refuse two of these rows of an index that have the same point."""
    is_repeated = np.bincount(points)[points] > 1
    if not is_repeated.any():
        return
    point = points[is_repeated.argmax()]
    first, second = index[rows[points == point][:2]]
    is_same_label = first == second
    first, second = format_cell(first), format_cell(second)
    if is_same_label:
        raise InputError(
            f"{name} has the label {first} twice, so the two cannot be paired by label. "
            "Index both by the full key."
        )
    raise InputError(
        f"{name} has the labels {first} and {second}, which stand for the same point. Keep one "
        "of them. For daily measurements, give one value a day."
    )
