"""The rows that a `where` or a `calibration` selects."""

import math
from collections.abc import Callable
from datetime import UTC, datetime

import numpy as np

from pytest_msd.cases.case import Condition, Grouping, Selection
from pytest_msd.errors import InputError, suggestion
from pytest_msd.pairing.groups import apply_grouping, as_numbers
from pytest_msd.spelling import loose_form
from pytest_msd.tables.labels import label_texts
from pytest_msd.tables.table import Labels, Mask, Table


def select_rows(table: Table, selection: Selection) -> Mask:
    """Return the rows of a table that meet every condition."""
    names = {c.grouping.column: table.require(c.grouping.column) for c in selection}
    batch = table.read(labels=list(dict.fromkeys(names.values())))
    return select(
        selection,
        lambda by: apply_grouping(batch.labels[names[by.column]], by),
        batch.size,
        table.origin,
    )


def select(
    selection: Selection, column: Callable[[Grouping], Labels], size: int, origin: str | None
) -> Mask:
    """Return the rows that meet every condition.

    A value that no row has is a slip, and an error, where `origin` names the whole table.
    """
    kept = np.ones(size, bool)
    for condition in selection:
        labels = column(condition.grouping)
        admitted = _admitted(condition, labels, None if condition.negated else origin)
        kept &= np.append(admitted, False)[labels.codes] != condition.negated
    return kept


def _admitted(condition: Condition, labels: Labels, origin: str | None) -> Mask:
    """Tell which of the distinct values the condition names."""
    if not condition.values:
        return _between(labels, condition.low, condition.high, condition.grouping)
    admitted = np.zeros(len(labels.values), bool)
    names = label_texts(labels)
    for value in condition.values:
        if labels.values.dtype.kind == "M":
            found = _between(labels, value, value, condition.grouping)
        elif value in names:
            found = np.array(names, object) == value
        else:
            found = np.array([loose_form(name) for name in names], object) == loose_form(value)
        if origin is not None and not found.any():
            raise InputError(
                f"{origin} has no row where {condition.grouping} is {value!r}. "
                + suggestion(value, names)
            )
        admitted |= found
    return admitted


def _between(labels: Labels, low: str | None, high: str | None, grouping: Grouping) -> Mask:
    try:
        if labels.values.dtype.kind != "M":
            values = as_numbers(labels, str(grouping), "a range")
            return (values >= float(low or -math.inf)) & (values <= float(high or math.inf))
        inside = np.ones(len(labels.values), bool)
        if low is not None:
            inside &= labels.values >= _period(low, labels.zoned)
        if high is not None:
            # A day, month or year as the end of a range includes all of it.
            last = _period(high, labels.zoned)
            inside &= labels.values.astype(last.dtype) <= last
    except InputError:
        raise
    except ValueError:
        kind = "dates, such as 2013-05-26" if labels.values.dtype.kind == "M" else "numbers"
        given = " and ".join(repr(end) for end in dict.fromkeys((low, high)) if end is not None)
        raise InputError(f"{grouping} is selected by {given}, but needs {kind}.") from None
    return inside


def _period(text: str, zoned: bool) -> np.datetime64:
    if len(text) <= len("2013-05-26"):
        if not text[:4].isdigit() or text[4:5] not in ("", "-"):
            raise ValueError(text)
        return np.datetime64(text)
    instant = datetime.fromisoformat(text)
    if (instant.tzinfo is not None) != zoned:
        raise InputError(f"{text!r} and its column must both have a time zone, or neither.")
    return np.datetime64(instant.astimezone(UTC).replace(tzinfo=None) if zoned else instant, "us")
