"""The one place where a cell gets its meaning.

A format finds the cells of a column, as text or as whatever it stores. A `Column` turns them into
labels, numbers or dates, and applies `missing` and the codes for no value. So the same cells mean
the same in any format and at any size.
"""

import re
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Literal

import numpy as np

from pytest_msd.tables.cells import BadCell, Raw, Survey, objects, texts_of, trim_cells
from pytest_msd.tables.conventions import AS_TEXT, Conventions, Shortcuts, describe_missing
from pytest_msd.tables.labels import number_items, number_values, tidy_labels, trim_labels
from pytest_msd.tables.number_reader import NumberReader
from pytest_msd.tables.numbers import is_number, is_overflow, respell_decimals, split_limit
from pytest_msd.tables.sentinels import CodeWatch
from pytest_msd.tables.table import Array, Labels
from pytest_msd.tables.times import NOT_A_DATE
from pytest_msd.tables.times.column import DateReader
from pytest_msd.tables.times.parsing import parse_month_name

Role = Literal["labels", "numbers", "apparent", "text", "date part", "limits"]
"""What a column is read as. Each role has a method of `Column`."""

_PADDED_DATE_PARTS = frozenset(
    {"mo", "mon", "mnth", "month", "mm", "day", "dd", "doy", "jday"}
    | {"hour", "hr", "hh", "min", "minute"}
)
"""The names of columns in which 07 is the number 7, and no code."""
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_SCIENTIFIC = re.compile(r"-?[0-9]\.[0-9]{1,20}[eE][+-][0-9]{2}")
# 007, more digits than an integer holds, and 12D3, which Fortran would read as 12000.
_CODE_LIKE_NUMBER = re.compile(r"0[0-9]+|[0-9]{19,}|[0-9]+[dD][0-9]+")
_LONGEST_INTEGER = 18
_SAMPLE_CELLS = 12


class Column:
    """Converts a column batch by batch, and keeps one decimal mark and one order of dates.

    A cell that cannot be used raises BadCell, with its row in the batch.

    Args:
        name: The column's name, which may say that it holds dates.
        conventions: How its table writes cells.
        survey: Yields all of the column's text. It is called only if a batch leaves the mark or
            the order in doubt.
        find_table_mark: Returns the decimal mark that the table's other columns show, if any.
    """

    def __init__(
        self,
        name: str,
        conventions: Conventions,
        survey: Survey = tuple,
        find_table_mark: Callable[[], str | None] = lambda: None,
    ) -> None:
        self._name = name
        self._conventions = conventions
        self._missing = describe_missing(conventions.missing + conventions.codes)
        self._numbers = NumberReader(conventions, self._missing, survey, find_table_mark)
        self._dates = DateReader(name, conventions, self._missing, survey)
        self._watch = CodeWatch()

    @property
    def has_hour_24(self) -> bool:
        """Whether a time so far was written as 24:00."""
        return self._dates.has_hour_24

    def note_hour_24(self) -> None:
        """Take note that a part from which this column is made had the hour 24."""
        self._dates.has_hour_24 = True

    def convert(self, raw: Raw, role: Role) -> Array | Labels:
        """Return the next batch of cells in a role. After the last batch, call `finish`."""
        if role == "labels":
            return self.as_labels(raw)
        if role == "text":
            return self.as_text(raw)
        if role == "date part":
            return self.as_date_part(raw)
        if role == "limits":
            values = self.as_limits(raw)
        elif role == "numbers":
            values = self.as_numbers(raw)
        else:
            values = self.as_apparent(raw)
        if self._conventions.watched:
            self._watch.see(values)
        return values

    def finish(self) -> None:
        """Raise BadCell, with its row in the whole column, for a code such as a stray -9999."""
        self._watch.refuse_stray_codes()

    def allow_shortcuts(self, role: Role, sample: Sequence[str] = ()) -> Shortcuts:
        """Say what a splitter may convert for this role, given the first cells if it has them."""
        if role in ("text", "limits"):
            return AS_TEXT
        return Shortcuts(
            floats=role != "labels" and self._can_take_floats(role, sample),
            exact=not self._conventions.date_format,
            mark=self._conventions.likely_mark,
            blanks=tuple(self._missing.spellings),
        )

    def as_labels(self, raw: Raw) -> Labels:
        """Return the column as a key or a group."""
        if isinstance(raw, Labels):
            coded = raw
        elif isinstance(raw, np.ndarray):
            coded = Labels(*number_values(raw))
            if self._are_labels_already(coded.values):
                return coded
        else:
            coded = Labels(*number_items(raw))
        if coded.values.dtype.kind == "O":
            return self._type_text_labels(coded)
        try:
            return self._type_stored_labels(coded)
        except BadCell as bad:
            raise bad.in_first_row_of(coded.codes) from None

    def as_numbers(self, raw: Raw) -> Array:
        """Return the column as a variable: float64, or datetime64 if it holds dates."""
        if isinstance(raw, Labels):
            return _convert_behind_codes(raw, self.as_numbers)
        if not isinstance(raw, np.ndarray):
            spelt_dates = self._dates.read_text(raw)
            if spelt_dates is not None:
                return spelt_dates.values
            return self._blank_missing(self._numbers.read_text(raw))
        if raw.dtype.kind == "M":
            return self._dates.read_stored(raw)
        values = self._blank_missing(raw.astype(np.float64, copy=False))
        dates = self._dates.read_numbers(values)
        return values if dates is None else dates

    def as_limits(self, raw: Raw) -> Array:
        """Return the column as a variable, with 0.5 for a cell such as '<0.5'."""
        if isinstance(raw, Labels):
            return _convert_behind_codes(raw, self.as_limits)
        if isinstance(raw, np.ndarray):
            return self.as_numbers(raw)
        blanks = self._missing.spellings
        return self.as_numbers(
            [cell if cell.strip() in blanks else split_limit(cell)[1] for cell in raw]
        )

    def as_dates(self, cells: Sequence[str]) -> Array:
        """Return a column that its format declares to be dates, so that all else is a fault."""
        self._dates.holds_dates = True
        dates = self._dates.read_text(cells)
        return np.full(len(cells), NOT_A_DATE) if dates is None else dates.values

    def as_date_part(self, raw: Raw) -> Array:
        """Return the column as part of a date, in which a month may be given by its name."""
        try:
            return self.as_numbers(raw)
        except BadCell:
            cells = [str(parse_month_name(cell) or cell) for cell in self.as_text(raw)]
            return self.as_numbers(cells)

    def as_apparent(self, raw: Raw) -> Array:
        """Return the column as what it appears to be: dates, integers, floats or text."""
        if isinstance(raw, Labels):
            return _convert_behind_codes(raw, self.as_apparent)
        if not isinstance(raw, np.ndarray):
            return self._type_text(raw)
        values = self.as_numbers(raw)
        were_integers = raw.dtype.kind != "f" and values.dtype.kind == "f"
        if were_integers and not np.isnan(values).any():
            return raw.astype(np.int64)
        return values

    def as_text(self, raw: Raw) -> Array:
        """Return the column as it is spelt. Only the format's own codes become empty."""
        if isinstance(raw, Labels):
            return _convert_behind_codes(raw, self.as_text)
        cells = trim_cells(texts_of(raw) if isinstance(raw, np.ndarray) else raw)
        codes = self._conventions.codes
        if codes:
            cells = ["" if cell in codes else cell for cell in cells]
        return objects(cells)

    def _blank_missing(self, numbers: Array) -> Array:
        """Put NaN in place of the numbers that are codes for no value, however they were spelt."""
        if not len(self._missing.numbers):
            return numbers
        return np.where(self._missing.find_numbers(numbers), np.nan, numbers)

    def _can_take_floats(self, role: Role, sample: Sequence[str]) -> bool:
        """Tell whether the column starts with numbers whose spelling does not matter."""
        if self._conventions.is_point_in_doubt:
            return False
        filled = (cell for cell in map(str.strip, sample) if cell not in self._missing.spellings)
        cells = list(islice(filled, _SAMPLE_CELLS))
        # Only their spelling shows whether whole numbers are integers, or codes such as 007.
        if role == "apparent" and not any("." in cell or "," in cell for cell in cells):
            return False
        return all(map(is_number, cells)) and self._dates.are_plain_numbers(cells)

    def _type_text(self, cells: Sequence[str]) -> Array:
        """Return text as dates, integers or floats if all of it is, and else as text."""
        try:
            values = self.as_numbers(cells)
        except BadCell as bad:
            if self._dates.holds_dates or self._is_fault_among_numbers(cells[bad.row], cells):
                raise
            return self.as_text(cells)
        if values.dtype.kind == "M" or _has_fractions(values):
            return values
        distinct = set(map(str.strip, cells))
        has_codes = any(map(_CODE_LIKE_NUMBER.fullmatch, distinct))
        if has_codes and self._name.lower() not in _PADDED_DATE_PARTS:
            return self.as_text(cells)
        if np.isfinite(values).all() and all(map(_is_integer, distinct)):
            return np.fromiter(map(int, map(str.strip, cells)), np.int64, len(cells))
        return values

    def _is_fault_among_numbers(self, bad_cell: str, cells: Sequence[str]) -> bool:
        """Tell a fault in a column of numbers, such as a doubtful mark, from a column of text."""
        if not (is_overflow(bad_cell) or is_number(bad_cell)):
            return False
        others = {
            cell
            for cell in cells
            if not is_overflow(cell) and cell.strip() not in self._missing.spellings
        }
        return bool(others) and all(map(is_number, others))

    def _are_labels_already(self, distinct: Array) -> bool:
        """Tell whether stored values, in order, are labels as they stand."""
        if distinct.dtype.kind == "M":
            return not np.isnat(self._dates.read_stored(distinct)).any()
        may_change = bool(self._conventions.codes) or self._dates.takes_numbers
        return distinct.dtype == np.int64 and not may_change

    def _type_text_labels(self, coded: Labels) -> Labels:
        """Turn labels that are text into dates or numbers, if all of them are."""
        trimmed = trim_labels(coded, self._conventions.codes)
        cells = trimmed.values.tolist()
        try:
            dates = self._dates.read_text(cells)
        except BadCell as bad:
            raise bad.in_first_row_of(trimmed.codes) from None
        if dates is not None:
            labels = Labels(trimmed.codes, dates.values, dates.zoned)
            return tidy_labels(labels, np.isnat(dates.values))

        values: Array
        if all(map(_PLAIN_INTEGER.fullmatch, cells)):
            values = np.fromiter(map(int, cells), np.int64, len(cells))
        elif all(map(_SCIENTIFIC.fullmatch, cells)):
            # What numpy.savetxt and Fortran's E format write is a number, and nobody's code.
            values = np.array(cells, np.float64)
        else:
            values = objects(respell_decimals(cells, self._conventions.likely_mark))
        return tidy_labels(Labels(trimmed.codes, values))

    def _type_stored_labels(self, coded: Labels) -> Labels:
        """Give labels that are stored as numbers or dates one of the types that keys have."""
        values = coded.values
        kind = values.dtype.kind
        if kind == "b" or (kind == "u" and values.max(initial=0) > np.iinfo(np.int64).max):
            texts = objects(list(map(str, values.tolist())))
            return tidy_labels(coded._replace(values=texts))

        if kind == "M":
            dates: Array | None = self._dates.read_stored(values)
        else:
            dates = self._dates.read_numbers(values)
        if dates is not None:
            return tidy_labels(coded._replace(values=dates), np.isnat(dates))

        if kind == "f" and values.itemsize < 8:
            # By way of text, so that a float32 0.1 is the key 0.1.
            values = values.astype(str)
        values = values.astype(np.float64 if kind == "f" else np.int64, copy=False)
        is_blank = np.isnan(values) | describe_missing(self._conventions.codes).find_numbers(values)
        return tidy_labels(coded._replace(values=values), is_blank)


def _has_fractions(values: Array) -> bool:
    return bool(((values != np.floor(values)) & ~np.isnan(values)).any())


def _is_integer(cell: str) -> bool:
    return len(cell) <= _LONGEST_INTEGER and cell.lstrip("-").isdigit()


def _convert_behind_codes(coded: Labels, convert: Callable[[Raw], Array]) -> Array:
    """Convert each distinct value once, and give each row its own."""
    distinct = coded.values.tolist() if coded.values.dtype.kind == "O" else coded.values
    try:
        values = convert(distinct)
    except BadCell as bad:
        raise bad.in_first_row_of(coded.codes) from None
    if coded.codes.min(initial=0) < 0:
        # An empty cell's -1 points to the last value.
        blank = {"M": NOT_A_DATE, "O": ""}.get(values.dtype.kind, np.nan)
        values = np.append(values, np.array([blank]))
    return values.take(coded.codes)
