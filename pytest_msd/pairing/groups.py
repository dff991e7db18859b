"""Groups of points: by a column, by a part of its dates, or by bins of its numbers."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pytest_msd.cases.case import Grouping
from pytest_msd.errors import InputError
from pytest_msd.spelling import NUMBER
from pytest_msd.tables.labels import cross_labels, label_texts, number_values, sort_labels
from pytest_msd.tables.table import Array, Codes, Floats, Labels
from pytest_msd.tables.times import dates_as_days

SEASONS = ("DJF", "MAM", "JJA", "SON")
EMPTY_GROUP = "(empty)"
"""The label of the points whose group is missing."""
ARITHMETIC_ROUNDING = 1e-14
"""A number this near a bound, as a share of it, is on the bound, as 0.1 + 0.2 is on 0.3."""


class Partition(NamedTuple):
    """One entry of `groups`: each point's group, and the groups' labels."""

    name: str
    codes: Codes
    labels: list[str]


def as_numbers(labels: Labels, name: str, purpose: str) -> Floats:
    """Return the distinct values of a column as numbers, with dates in days.

    Args:
        labels: The column.
        name: What the error for other text calls it.
        purpose: What that error says needs the numbers, such as 'a bin'.
    """
    if labels.values.dtype.kind == "O":
        for text in labels.values.tolist():
            if not NUMBER.fullmatch(text):
                raise InputError(
                    f"{purpose} needs numbers or dates in column {name!r}, but it holds {text!r}."
                )
    return dates_as_days(labels.values).astype(np.float64)


def apply_grouping(labels: Labels, grouping: Grouping) -> Labels:
    """Return the column, or a part of its dates or bins of it, with its values in order."""
    if grouping.edges:
        return _group_by_bin(labels, grouping)
    if grouping.part:
        return _group_by_date_part(labels, grouping)
    return sort_labels(labels)


def _group_by_bin(labels: Labels, grouping: Grouping) -> Labels:
    edges = [f"{edge:.12g}" for edge in grouping.edges]
    inner_names = [f"{low}..{high}" for low, high in pairwise(edges)]
    names = [f"<{edges[0]}", *inner_names, f">={edges[-1]}"]
    values = as_numbers(labels, grouping.column, "a bin")
    starts = [edge - ARITHMETIC_ROUNDING * abs(edge) for edge in grouping.edges]
    return _regroup(labels, np.searchsorted(starts, values, "right"), names)


def _group_by_date_part(labels: Labels, grouping: Grouping) -> Labels:
    if labels.values.dtype.kind != "M":
        texts = label_texts(labels)
        example = f", such as {texts[0]!r}" if texts else ""
        raise InputError(
            f"{grouping} needs dates, but column {grouping.column!r} holds other values{example}. "
            "Give the source a 'date_format', or name the column alone."
        )
    if grouping.part in ("day", "hour"):
        days = labels.values.astype("datetime64[D]")
        if grouping.part == "day":
            return _regroup(labels, days.astype("datetime64[us]"))
        return _regroup(labels, (labels.values - days) // np.timedelta64(1, "h"))
    months_since_1970 = labels.values.astype("datetime64[M]").astype(np.int64)
    months = months_since_1970 % 12 + 1
    if grouping.part == "year":
        return _regroup(labels, months_since_1970 // 12 + 1970)
    if grouping.part == "water_year":
        # It starts in October, and is named for the year in which it ends.
        return _regroup(labels, (months_since_1970 + 3) // 12 + 1970)
    if grouping.part == "season":
        # December counts as month 0, to go with January and February.
        return _regroup(labels, months % 12 // 3, SEASONS)
    return _regroup(labels, months)


def _regroup(labels: Labels, numbers: Array, names: Sequence[str] = ()) -> Labels:
    """Replace each distinct value of a column by a number, or by the name at that number."""
    new_codes, values = number_values(numbers)
    # An empty cell's code is -1, which picks the last element and so stays -1.
    regrouped = sort_labels(Labels(np.append(new_codes, -1)[labels.codes], values))
    if not names:
        return regrouped
    return Labels(regrouped.codes, np.array(names, object)[regrouped.values])


def partition_of(
    groupings: Sequence[Grouping], columns: Sequence[Labels], named: bool
) -> Partition:
    """Return the groups that some columns make together.

    Args:
        groupings: What each column is.
        columns: Each point's value in each, with the values in order.
        named: Whether a label reads 'site=Dalby,year=2020', and not 'Dalby 2020'.
    """
    codes_of_groups: list[Sequence[int]]
    if len(columns) == 1 and columns[0].codes.min() >= 0:
        codes = columns[0].codes
        codes_of_groups = [range(len(columns[0].values))]
    else:
        codes, examples = cross_labels(columns)
        codes_of_groups = [column.codes[examples].tolist() for column in columns]

    parts = []
    for grouping, column, group_codes in zip(groupings, columns, codes_of_groups, strict=True):
        # An empty cell's code is -1, which picks the last text.
        texts = [*label_texts(column), EMPTY_GROUP]
        if named:
            texts = _prefix_with_name(grouping, texts)
        parts.append([texts[code] for code in group_codes])
    separator = "," if named else " "
    labels = [separator.join(label_parts) for label_parts in zip(*parts, strict=True)]
    return Partition(",".join(grouping.name for grouping in groupings), codes, labels)


def _prefix_with_name(grouping: Grouping, texts: list[str]) -> list[str]:
    name = grouping.name
    # A bin's own sign takes the place of '=', as in age<20.
    signs = ("<", ">") if grouping.edges else ()
    return [f"{name}{text}" if text.startswith(signs) else f"{name}={text}" for text in texts]
