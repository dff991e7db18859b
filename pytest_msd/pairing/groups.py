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


class Partition(NamedTuple):
    """One entry of `groups`: each point's group, and the groups' labels."""

    name: str
    codes: Codes
    labels: list[str]


def as_numbers(labels: Labels, name: str, purpose: str) -> Floats:
    """Return the distinct values as numbers, with dates in days."""
    if labels.values.dtype.kind == "O":
        for text in labels.values.tolist():
            if not NUMBER.fullmatch(text):
                raise InputError(
                    f"{purpose} needs numbers or dates in column {name!r}, but it holds {text!r}."
                )
    return dates_as_days(labels.values).astype(np.float64)


def apply_grouping(labels: Labels, grouping: Grouping) -> Labels:
    """Return the column, or the years, months, seasons or bins of it, with its values in order."""
    if grouping.edges:
        edges = [f"{edge:.12g}" for edge in grouping.edges]
        names = [f"<{edges[0]}", *(f"{a}..{b}" for a, b in pairwise(edges)), f">={edges[-1]}"]
        values = as_numbers(labels, grouping.column, "a bin")
        return _recoded(labels, np.searchsorted(grouping.edges, values, "right"), names)
    if grouping.part is None:
        return sort_labels(labels)
    if labels.values.dtype.kind != "M":
        example = "".join(f", such as {text!r}" for text in label_texts(labels)[:1])
        raise InputError(
            f"{grouping} needs dates, but column {grouping.column!r} holds other values{example}. "
            "Give the source a 'date_format', or name the column alone."
        )
    months = labels.values.astype("datetime64[M]").astype(np.int64)
    if grouping.part == "season":
        return _recoded(labels, (months + 1) % 12 // 3, SEASONS)
    return _recoded(labels, months // 12 + 1970 if grouping.part == "year" else months % 12 + 1)


def _recoded(labels: Labels, numbers: Array, names: Sequence[str] = ()) -> Labels:
    codes, values = number_values(numbers)
    result = sort_labels(Labels(np.append(codes, -1)[labels.codes], values))
    return Labels(result.codes, np.array(names, object)[result.values]) if names else result


def partition_of(
    groupings: Sequence[Grouping], columns: Sequence[Labels], named: bool
) -> Partition:
    """Return the groups that these columns make together."""
    if len(columns) == 1 and columns[0].codes.min() >= 0:
        codes, own = columns[0].codes, [range(len(columns[0].values))]
    else:
        codes, examples = cross_labels(columns)
        own = [labels.codes[examples].tolist() for labels in columns]
    parts = []
    for grouping, labels, chosen in zip(groupings, columns, own, strict=True):
        names = [*label_texts(labels), "(empty)"]
        if named:
            # A bin's own sign takes the place of '=', as in age<20.
            signs = ("<", ">") if grouping.edges else ()
            names = [f"{grouping.name}{'' if n.startswith(signs) else '='}{n}" for n in names]
        parts.append(map(names.__getitem__, chosen))
    labels_ = list(map(("," if named else " ").join, zip(*parts, strict=True)))
    return Partition(",".join(grouping.name for grouping in groupings), codes, labels_)
