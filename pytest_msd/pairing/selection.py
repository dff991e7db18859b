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

_LENGTH_OF_DATE = len("2013-05-26")


def select_rows(table: Table, selection: Selection) -> Mask:
    """Return the rows of a table that meet every condition."""
    columns = [condition.grouping.column for condition in selection]
    spelling = {column: table.require(column) for column in columns}
    batch = table.read(labels=list(dict.fromkeys(spelling.values())))

    def read_labels(grouping: Grouping) -> Labels:
        return apply_grouping(batch.labels[spelling[grouping.column]], grouping)

    return select(selection, read_labels, batch.size, table.origin)


def select(
    selection: Selection, read_labels: Callable[[Grouping], Labels], size: int, origin: str | None
) -> Mask:
    """Return the rows that meet every condition.

    Args:
        selection: The conditions.
        read_labels: Returns the column that a condition tests, such as the years of the dates.
        size: The number of rows.
        origin: The table's name, if these are all of its rows. Asking for a value that no row has
            is then taken for a slip, and is an error. None for a part of a table.
    """
    kept = np.ones(size, bool)
    for condition in selection:
        labels = read_labels(condition.grouping)
        if condition.values:
            # Excluding a value that is not there does no harm.
            is_named = _find_values(labels, condition, None if condition.negated else origin)
        else:
            is_named = _find_range(labels, condition.low, condition.high, condition.grouping)
        # An empty cell's code is -1, which picks the last element.
        rows = np.append(is_named, False)[labels.codes]
        kept &= ~rows if condition.negated else rows
    return kept


def _find_values(labels: Labels, condition: Condition, origin: str | None) -> Mask:
    """Tell which of a column's distinct values the condition lists."""
    is_listed = np.zeros(len(labels.values), bool)
    texts = label_texts(labels)
    for value in condition.values:
        if labels.values.dtype.kind == "M":
            matches = _find_range(labels, value, value, condition.grouping)
        elif value in texts:
            matches = np.array(texts, object) == value
        else:
            matches = np.array([loose_form(text) for text in texts], object) == loose_form(value)
        if origin is not None and not matches.any():
            raise InputError(
                f"{origin} has no row where {condition.grouping} is {value!r}. "
                + suggestion(value, texts)
            )
        is_listed |= matches
    return is_listed


def _find_range(labels: Labels, low: str | None, high: str | None, grouping: Grouping) -> Mask:
    """Tell which of a column's distinct values lie in a range. An end that is None is open."""
    is_dated = labels.values.dtype.kind == "M"
    try:
        if is_dated:
            return _find_date_range(labels, low, high)
        values = as_numbers(labels, str(grouping), "a range")
        return (values >= float(low or -math.inf)) & (values <= float(high or math.inf))
    except InputError:
        # It is a ValueError too, but has its own message.
        raise
    except ValueError:
        kind = "dates, such as 2013-05-26" if is_dated else "numbers"
        given = " and ".join(repr(end) for end in dict.fromkeys((low, high)) if end is not None)
        raise InputError(f"{grouping} is selected by {given}, but needs {kind}.") from None


def _find_date_range(labels: Labels, low: str | None, high: str | None) -> Mask:
    inside = np.ones(len(labels.values), bool)
    if low is not None:
        inside &= labels.values >= _parse_period(low, labels.zoned)
    if high is not None:
        # A day, month or year as the end of a range includes all of it.
        last = _parse_period(high, labels.zoned)
        inside &= labels.values.astype(last.dtype) <= last
    return inside


def _parse_period(text: str, zoned: bool) -> np.datetime64:
    """Return a year, month, day or instant, in its own unit. `zoned` describes the column."""
    if len(text) <= _LENGTH_OF_DATE:
        # numpy would also take 'today', 'NaT', and years of any length.
        starts_with_year = text[:4].isdigit() and text[4:5] in ("", "-")
        if not starts_with_year:
            raise ValueError(text)
        return np.datetime64(text)
    instant = datetime.fromisoformat(text)
    if (instant.tzinfo is not None) != zoned:
        raise InputError(f"{text!r} and its column must both have a time zone, or neither.")
    if zoned:
        instant = instant.astimezone(UTC).replace(tzinfo=None)
    return np.datetime64(instant, "us")
