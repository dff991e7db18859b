"""One column in the role that it is asked for: labels, numbers, or whatever it appears to be."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pytest_msd.tables import numbers
from pytest_msd.tables import times as dates
from pytest_msd.tables.cells import (
    BadCell,
    Raw,
    among,
    objects,
    quote_cell,
    recoded,
    texts_of,
    trimmed,
)
from pytest_msd.tables.date_column import DateColumn
from pytest_msd.tables.labels import number_items, number_values
from pytest_msd.tables.table import Array, Floats, Labels

_PARTS = (
    "mo",
    "mon",
    "month",
    "mm",
    "day",
    "dd",
    "doy",
    "jday",
    "hour",
    "hr",
    "hh",
    "min",
    "minute",
)
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_SCIENTIFIC = re.compile(r"-?[0-9]\.[0-9]{1,20}[eE][+-][0-9]{2}")
_CODE = re.compile(r"0[0-9]+|[0-9]{19,}|[0-9]+[dD][0-9]+")


class Conventions(NamedTuple):
    """How a table writes its cells."""

    missing: tuple[str, ...] = ()
    """The user's codes for no value. They apply to numbers and dates."""
    codes: tuple[str, ...] = ()
    """The format's own. They apply to labels too."""
    date_format: str | None = None
    decimal: str | None = None
    usual_mark: str | None = None
    """The decimal mark that the first rows show, in any column."""
    delimiter: str = ""
    streamed: bool = False
    """Whether other batches may have been parsed with the usual mark."""

    @property
    def point_in_doubt(self) -> bool:
        """Whether 1.234 may be a thousand and more, as it is where spreadsheets save semicolons."""
        return self.delimiter == ";" and not (self.decimal or self.usual_mark)


@lru_cache(maxsize=64)
def _missing(codes: tuple[str, ...]) -> tuple[dict[str, str], Floats]:
    """Return the spellings of no value, each mapped to 'nan', and those that are numbers."""
    values = (numbers.number(code.replace(",", "."), ".") for code in codes)
    exact = np.array([value for value in values if value is not None], np.float64)
    with np.errstate(over="ignore"):
        rounded = exact.astype(np.float32)
    spellings = dict.fromkeys((*numbers.MISSING, *map(str.strip, codes)), "nan")
    return spellings, np.append(exact, rounded[np.abs(exact) < 3.41e38])


class Column:
    """Converts a column batch by batch, and keeps one decimal mark and one order of dates.

    `survey` yields all of the column's text, and is called only if a batch leaves these in doubt.
    """

    def __init__(
        self, name: str, conventions: Conventions, survey: Callable[[], Iterable[Sequence[str]]]
    ) -> None:
        self._name, self._conventions, self._survey = name, conventions, survey
        self._missing, self._missing_values = _missing(conventions.missing + conventions.codes)
        self._mark = conventions.decimal
        self._dates = DateColumn(name, conventions.date_format, self._missing, survey)

    def labels(self, raw: Raw) -> Labels:
        """Return the column as a key or a group."""
        if isinstance(raw, np.ndarray) and self._is_ready(raw):
            return Labels(*number_values(raw))
        codes, values, zoned = _coded(raw)
        try:
            if values.dtype.kind == "O":
                spelt = values.tolist()
                cells = trimmed(spelt)
                typed, absent, zoned = self._typed_labels(cells)
                if typed is cells and cells == spelt and not isinstance(raw, Labels):
                    return Labels(codes, values)
                values = typed if isinstance(typed, np.ndarray) else objects(typed)
            else:
                values, absent = self._stored_labels(values)
        except BadCell as bad:
            raise bad.behind(codes) from None
        if absent is None and _are_distinct(values):
            return Labels(codes, values, zoned)
        present = np.ones(len(values), bool) if absent is None else ~absent
        new = np.full(len(values), -1)
        new[present], values = number_values(values[present])
        return Labels(recoded(codes, new), values, zoned)

    def numbers(self, raw: Raw) -> Array:
        """Return the column as a variable: float64, or datetime64 if it holds dates."""
        if isinstance(raw, Labels):
            return _expanded(raw, self.numbers)
        if isinstance(raw, np.ndarray):
            if raw.dtype.kind == "M":
                return raw
            values = raw.astype(np.float64, copy=False)
        elif found := self._dates.of_text(raw):
            return found[0]
        else:
            values = self._numbers(raw)
        if len(self._missing_values):
            values = np.where(among(values, self._missing_values), np.nan, values)
        stored = self._dates.of_numbers(values) if isinstance(raw, np.ndarray) else None
        return values if stored is None else stored

    def part(self, raw: Raw) -> Array:
        """Return the column as part of a date, in which a month may be given by its name."""
        try:
            return self.numbers(raw)
        except BadCell:
            return self.numbers([str(dates.month_of(cell) or cell) for cell in self.text(raw)])

    def apparent(self, raw: Raw) -> Array:
        """Return the column as dates, integers, floats or else text."""
        if isinstance(raw, Labels):
            return _expanded(raw, self.apparent)
        if isinstance(raw, np.ndarray):
            values = self.numbers(raw)
            whole = raw.dtype.kind != "f" and values.dtype.kind == "f"
            return raw.astype(np.int64) if whole and not np.isnan(values).any() else values
        try:
            values = self.numbers(raw)
        except BadCell as bad:
            if self._dates.found or self._is_numbers_but_for(raw[bad.row], raw):
                raise
            return self.text(raw)
        if values.dtype.kind == "M" or (values != np.floor(values))[~np.isnan(values)].any():
            return values
        cells = set(map(str.strip, raw))
        if any(map(_CODE.fullmatch, cells)) and self._name.lower() not in _PARTS:
            return self.text(raw)
        if np.isfinite(values).all() and all(
            len(c) < 19 and c.lstrip("-").isdigit() for c in cells
        ):
            return np.fromiter(map(int, map(str.strip, raw)), np.int64, len(raw))
        return values

    def text(self, raw: Raw) -> Array:
        """Return the column as it is spelt."""
        if isinstance(raw, Labels):
            return _expanded(raw, self.text)
        cells = trimmed(texts_of(raw) if isinstance(raw, np.ndarray) else raw)
        if codes := self._conventions.codes:
            cells = ["" if cell in codes else cell for cell in cells]
        return objects(cells)

    def _is_ready(self, values: Array) -> bool:
        """Tell whether stored values are labels as they stand."""
        if values.dtype.kind == "M":
            return not np.count_nonzero(np.isnat(values))
        return values.dtype == np.int64 and not (
            self._conventions.codes or self._dates.may_be_stored
        )

    def _is_numbers_but_for(self, cell: str, cells: Sequence[str]) -> bool:
        """Tell a fault in a column of numbers from a column of text."""
        if not (numbers.is_overflow(cell) or numbers.is_number(cell)):
            return False
        others = {c for c in cells if not numbers.is_overflow(c) and c.strip() not in self._missing}
        return bool(others) and all(map(numbers.is_number, others))

    def _typed_labels(self, cells: list[str]) -> tuple[Array | list[str], Array | None, bool]:
        """Return distinct cells as dates, integers or text, and which of them are empty."""
        if found := self._dates.of_text(cells):
            return found[0], _if_any(np.isnat(found[0])), found[1]
        absent, empty = None, {"", *self._conventions.codes}
        if not empty.isdisjoint(cells):
            absent = np.array([cell in empty for cell in cells])
            cells = ["0" if cell in empty else cell for cell in cells]
        if all(map(_PLAIN_INTEGER.fullmatch, cells)):
            return np.fromiter(map(int, cells), np.int64, len(cells)), absent, False
        if absent is None and all(map(_SCIENTIFIC.fullmatch, cells)):
            # What numpy.savetxt and Fortran's E format write is a number, and nobody's code.
            return np.array(cells, np.float64), None, False
        mark = self._conventions.decimal or self._conventions.usual_mark or "."
        return numbers.respelt(cells, mark), absent, False

    def _stored_labels(self, values: Array) -> tuple[Array, Array | None]:
        kind = values.dtype.kind
        if kind == "b" or (kind == "u" and values.max(initial=0) >= 2**63):
            return objects(list(map(str, values.tolist()))), None
        if kind != "M" and (stored := self._dates.of_numbers(values)) is not None:
            values, kind = stored, "M"
        if kind == "M":
            return values, _if_any(np.isnat(values))
        if kind == "f" and values.itemsize < 8:
            # By way of text, so that a float32 0.1 is the key 0.1.
            values = values.astype(str)
        values = values.astype(np.float64 if kind == "f" else np.int64, copy=False)
        absent = np.isnan(values) if kind == "f" else None
        if self._conventions.codes:
            absent = np.isnan(values) | among(values, _missing(self._conventions.codes)[1])
        return values, None if absent is None else _if_any(absent)

    def _numbers(self, cells: Sequence[str]) -> Floats:
        usual = self._conventions.usual_mark or "."
        if self._mark or not self._conventions.point_in_doubt:
            values = numbers.plain_numbers(cells, self._mark or usual, self._missing)
            if values is not None:
                return values
        if self._mark is None:
            self._mark = self._settle_mark(cells)
            doubted = self._conventions.point_in_doubt
            if self._conventions.streamed and not doubted and self._mark not in (None, usual):
                self._check_no_other_mark(cells, usual)
        mark = self._mark or "."
        values = numbers.plain_numbers(cells, mark, self._missing)
        return numbers.any_numbers(cells, mark, self._missing) if values is None else values

    def _settle_mark(self, cells: Sequence[str]) -> str | None:
        if mark := next(iter(numbers.marks_shown(cells)), None):
            return mark
        if (row := numbers.first_doubtful(cells)) is None:
            return None
        for part in self._survey():
            if mark := next(iter(numbers.marks_shown(part)), None):
                return mark
        own, usual = "," if "," in cells[row] else ".", self._conventions.usual_mark
        # Other columns may show that this is a thousands separator only if the delimiter agrees.
        if usual == own or (self._conventions.delimiter, usual) in ((";", ","), (",", ".")):
            return usual
        # A spreadsheet does not pad its cells, and a program does not group its digits.
        padded = cells[row].startswith(" ")
        if own == "." and usual is None and (padded or not self._conventions.point_in_doubt):
            return own
        raise BadCell(
            row,
            f"{quote_cell(cells[row])} may have a decimal mark or a thousands separator. "
            "Set 'decimal' to ',' or '.'.",
        )

    def _check_no_other_mark(self, cells: Sequence[str], other: str) -> None:
        for part in self._survey():
            for cell in part:
                if other in cell and numbers.plain_numbers([cell], other, {}) is not None:
                    row = next(at for at, own in enumerate(cells) if str(self._mark) in own)
                    raise BadCell(
                        row,
                        f"{quote_cell(cells[row])} and {quote_cell(cell)} have different marks. "
                        "Correct one, or set 'decimal'.",
                    )


def _coded(raw: Raw) -> Labels:
    if isinstance(raw, Labels):
        return raw
    return Labels(*(number_values(raw) if isinstance(raw, np.ndarray) else number_items(raw)))


def _expanded(raw: Labels, convert: Callable[[Raw], Array]) -> Array:
    """Convert each value behind the codes once, and give each row its own."""
    try:
        values = convert(raw.values.tolist() if raw.values.dtype.kind == "O" else raw.values)
    except BadCell as bad:
        raise bad.behind(raw.codes) from None
    if raw.codes.min(initial=0) < 0:
        empty = {"M": dates.NOT_A_DATE, "O": ""}.get(values.dtype.kind, np.nan)
        values = np.append(values, np.array([empty]))
    return values.take(raw.codes)


def _are_distinct(values: Array) -> bool:
    if values.dtype.kind == "O" or len(values) < 100:
        items = values.view(np.int64) if values.dtype.kind == "M" else values
        return len(set(items.tolist())) == len(values)
    ordered = np.sort(values.view(np.int64) if values.dtype.kind == "M" else values)
    return not np.count_nonzero(ordered[1:] == ordered[:-1])


def _if_any(mask: Array) -> Array | None:
    return mask if np.count_nonzero(mask) else None
