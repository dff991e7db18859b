"""The rows that a `where` or a `calibration` selects."""

import math
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import cached_property

import numpy as np

from pytest_msd.cases.case import Condition, Grouping, Selection
from pytest_msd.errors import InputError, suggestion
from pytest_msd.pairing.groups import ARITHMETIC_ROUNDING, apply_grouping, as_numbers
from pytest_msd.spelling import loose_form
from pytest_msd.tables.labels import label_texts
from pytest_msd.tables.table import Codes, Labels, Mask, Table

_LENGTH_OF_DATE = len("2013-05-26")
_FEW_CODES = 8
"""An index is quicker than a scan for a selection of up to one value in this many."""
_SpellingTest = Callable[[str, str], bool]
"""Takes the name of a column, and a value."""


def select_rows(table: Table, selection: Selection) -> Mask:
    """Return the rows of a table that meet every condition."""
    size, read_labels = _read_tested_columns(table, selection)
    return select(selection, read_labels, size, table.origin)


def find_selected_rows(table: Table, selection: Selection) -> Codes:
    """Return the positions of what `select_rows` marks, quickly for each of many selections."""
    _, read_labels = _read_tested_columns(table, selection)
    return table.remember(RowFinder, RowFinder).find_rows(selection, read_labels, table.origin)


def _read_tested_columns(
    table: Table, selection: Selection
) -> tuple[int, Callable[[Grouping], Labels]]:
    """Return a table's number of rows, and a function that gives what each condition tests."""
    columns = [condition.grouping.column for condition in selection]
    spelling = {column: table.require(column) for column in columns}
    batch = table.read(labels=list(dict.fromkeys(spelling.values())))

    def read_labels(grouping: Grouping) -> Labels:
        return apply_grouping(batch.labels[spelling[grouping.column]], grouping)

    return batch.size, read_labels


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
        column = _SearchedColumn(read_labels(condition.grouping))
        kept &= column.mark_codes(condition, origin)[column.labels.codes]
    return kept


class RowFinder:
    """Finds what each of many selections keeps of the same rows, without going through them all.

    Args:
        has_spelling: If the rows are only a part of a table, tells whether a column of the whole
            table has a value spelt in just that way. Other spellings then do not stand in for it.
    """

    def __init__(self, has_spelling: _SpellingTest | None = None) -> None:
        self._has_spelling = has_spelling
        self._columns: dict[Grouping, _SearchedColumn] = {}

    def find_rows(
        self, selection: Selection, read_labels: Callable[[Grouping], Labels], origin: str | None
    ) -> Codes:
        """Return, in order, the rows that `select` marks. There must be a condition."""
        tests = []
        for condition in selection:
            grouping = condition.grouping
            if grouping not in self._columns:
                self._columns[grouping] = _SearchedColumn(read_labels(grouping), self._has_spelling)
            column = self._columns[grouping]
            tests.append((column, column.mark_codes(condition, origin)))
        # The condition that keeps the least share of its values leaves the others little to test.
        tests.sort(key=lambda test: np.count_nonzero(test[1]) / len(test[1]))
        column, is_kept = tests[0]
        rows = column.find_rows(is_kept)
        for column, is_kept in tests[1:]:
            rows = rows[is_kept[column.labels.codes[rows]]]
        return rows


class _SearchedColumn:
    """A column that conditions test, with the indexes that a repeated search repays."""

    def __init__(self, labels: Labels, has_spelling: _SpellingTest | None = None) -> None:
        self.labels = labels
        self._has_spelling = has_spelling
        self._was_scanned = False

    def mark_codes(self, condition: Condition, origin: str | None) -> Mask:
        """Tell which distinct values meet a condition. The last place is an empty cell's, -1."""
        is_named = np.zeros(len(self.labels.values) + 1, bool)
        if not condition.values:
            is_named[:-1] = _find_range(
                self.labels, condition.low, condition.high, condition.grouping
            )
        for value in condition.values:
            codes = self._find_value(value, condition.grouping)
            # Excluding a value that is not there does no harm.
            if not codes and origin is not None and not condition.negated:
                raise InputError(
                    f"{origin} has no row where {condition.grouping} is {value!r}. "
                    + suggestion(value, label_texts(self.labels))
                )
            is_named[codes] = True
        return ~is_named if condition.negated else is_named

    def find_rows(self, is_kept: Mask) -> Codes:
        """Return, in order, the rows whose codes are marked."""
        (codes,) = is_kept.nonzero()
        if not self._was_scanned or not 0 < _FEW_CODES * len(codes) <= len(is_kept):
            self._was_scanned = True
            return np.flatnonzero(is_kept[self.labels.codes])
        rows, starts = self._rows_by_code
        runs = [rows[starts[code] : starts[code + 1]] for code in codes.tolist()]
        return np.sort(np.concatenate(runs))

    @cached_property
    def _rows_by_code(self) -> tuple[Codes, Codes]:
        """The rows in the order of their codes, with empty cells last, and each code's start."""
        places = len(self.labels.values) + 1
        codes = self.labels.codes.astype(np.intp) % places
        return codes.argsort(), np.append(0, np.bincount(codes, minlength=places).cumsum())

    def _find_value(self, value: str, grouping: Grouping) -> list[int]:
        """Return the codes of a value as it is spelt, or else in any spelling."""
        if self.labels.values.dtype.kind == "M":
            codes: list[int] = (
                _find_range(self.labels, value, value, grouping).nonzero()[0].tolist()
            )
            return codes
        if value in self._codes_of_text:
            return self._codes_of_text[value]
        codes = self._codes_of_form.get(loose_form(value), [])
        is_plain_column = not (grouping.part or grouping.edges)
        if codes and is_plain_column and self._has_spelling:
            return [] if self._has_spelling(grouping.column, value) else codes
        return codes

    @cached_property
    def _codes_of_text(self) -> dict[str, list[int]]:
        return _list_positions(label_texts(self.labels))

    @cached_property
    def _codes_of_form(self) -> dict[str, list[int]]:
        return _list_positions(map(loose_form, label_texts(self.labels)))


def _list_positions(texts: Iterable[str]) -> dict[str, list[int]]:
    positions: dict[str, list[int]] = {}
    for position, text in enumerate(texts):
        positions.setdefault(text, []).append(position)
    return positions


def _find_range(labels: Labels, low: str | None, high: str | None, grouping: Grouping) -> Mask:
    """Tell which of a column's distinct values lie in a range. An end that is None is open."""
    is_dated = labels.values.dtype.kind == "M"
    try:
        if is_dated:
            return _find_date_range(labels, low, high)
        values = as_numbers(labels, str(grouping), "a range")
        least, most = float(low or -math.inf), float(high or math.inf)
        least -= ARITHMETIC_ROUNDING * abs(least)
        most += ARITHMETIC_ROUNDING * abs(most)
        return (values >= least) & (values <= most)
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
