"""Whether a column holds dates, and which way they are written."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from pytest_msd.tables.cells import BadCell, Survey, quote_cell, texts_of
from pytest_msd.tables.conventions import Conventions, MissingCells
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.numbers import is_number, parse_plain_numbers
from pytest_msd.tables.table import Array
from pytest_msd.tables.times import NOT_A_DATE
from pytest_msd.tables.times.parsing import (
    ParsedDates,
    infer_day_first,
    is_date,
    may_have_year_first,
    parse_dates,
    parse_dates_as,
    parse_iso_dates,
)

# The look-behinds leave out 'update' and 'candidate'.
_DATE_NAME = re.compile(r"(?<!up)(?<!i)date|datum|fecha|stamp|yyyymmdd", re.IGNORECASE)
_TIME_NAME = re.compile(r"date|datum|fecha|time|day|jour|when", re.IGNORECASE)
# Twelve digits that start with 19 or 20 are a year, a month, a day and a time.
_MILLISECONDS = re.compile(r"(?!(?:19|20)[0-9]{10}$)[0-9]{9,10}000")
_CLOCK = re.compile(r"(?:[T_]|,? +)[0-9]{1,2}:")
_FIRST_DAY_NUMBER = 30_000
_LAST_DAY_NUMBER = 55_000
"""A spreadsheet's numbers for the days from 1982 to 2050."""
_FROM_1900_TO_1904 = np.timedelta64(1462, "D")
_SAMPLE_CELLS = 8


@lru_cache(maxsize=1024)
def is_named_as_date(name: str) -> bool:
    """Tell whether a column's name says that numbers such as 20121231 in it are dates."""
    return bool(_DATE_NAME.search(name))


class DateReader:
    """The part of a `Column` that reads dates. It remembers what earlier batches showed."""

    def __init__(
        self, name: str, conventions: Conventions, missing: MissingCells, survey: Survey
    ) -> None:
        self._name = name
        self._named = is_named_as_date(name)
        self._format = conventions.date_format
        self._day_first = conventions.day_first
        self._counts_from_1904 = conventions.counts_from_1904
        # A format that gives the order of the day and the month has the year last.
        self._year_first = None if conventions.day_first is None else False
        self._missing = missing
        self._survey = survey
        self._zoned: bool | None = None
        self._holds_no_dates = False
        self.holds_dates = False
        """Whether the column is known to hold dates. Any other cell is then a fault."""
        self.has_hour_24 = False

    @property
    def takes_numbers(self) -> bool:
        """Whether the column's name or a stated format can make dates of numbers."""
        return self._named or bool(self._format)

    def are_plain_numbers(self, sample: Sequence[str]) -> bool:
        """Tell whether numbers that are spelt like those of the sample are sure to be no dates."""
        if self._named:
            return False
        return not self._format or (bool(sample) and not self._fits_format(sample))

    def read_numbers(self, values: Array) -> Array | None:
        """Return stored numbers as dates, if their text would be read as dates."""
        if not self._may_be_dates(values):
            return None
        codes, distinct = number_values(values)
        try:
            dates = self.read_text(texts_of(distinct))
        except BadCell as bad:
            raise bad.in_first_row_of(codes) from None
        return None if dates is None else dates.values[codes]

    def read_text(self, cells: Sequence[str]) -> ParsedDates | None:
        """Return cells as dates, with NaT where one is missing, unless they are something else."""
        if self._holds_no_dates:
            return None
        if not (self.holds_dates or self.takes_numbers or self._starts_or_ends_with_date(cells)):
            self._holds_no_dates = bool(self._find_first_value(cells))
            return None
        dates = self._read_iso(cells) or self._read_any(cells)
        if dates is None:
            return None
        return ParsedDates(self.blank_missing(dates.values), dates.zoned)

    def read_stored(self, dates: Array) -> Array:
        """Take cells that a splitter or a format gives as dates. Later text must be dates too."""
        self.holds_dates = True
        return self.blank_missing(dates)

    def blank_missing(self, dates: Array) -> Array:
        """Put NaT in place of the dates that are codes for no value, such as 1900-01-01."""
        for code in _parse_date_codes(self._missing.codes, self._named, self._format):
            dates = np.where(dates == code, NOT_A_DATE, dates)
        return dates

    def _may_be_dates(self, numbers: Array) -> bool:
        """Rule out most columns of numbers without spelling all of them."""
        if self.holds_dates:
            return True
        if not self._format:
            return self._named and bool((numbers >= _FIRST_DAY_NUMBER).any())
        if self._named:
            return True
        known = numbers[~np.isnan(numbers)]
        return len(known) > 0 and self._fits_format(texts_of(known[_sample_rows(len(known))]))

    def _read_iso(self, cells: Sequence[str]) -> ParsedDates | None:
        """Read the usual column, which has an ISO date in every cell, in one call."""
        if not cells or self._format or self._zoned:
            return None
        values = parse_iso_dates(cells)
        if values is None:
            return None
        self.holds_dates = True
        self._zoned = False
        return ParsedDates(values)

    def _read_any(self, cells: Sequence[str]) -> ParsedDates | None:
        filled = list(map(str.strip, cells))
        rows: Sequence[int] = range(len(cells))
        blanks = self._missing.spellings
        if not blanks.keys().isdisjoint(filled):
            rows = [row for row in rows if filled[row] not in blanks]
            filled = [filled[row] for row in rows]
        if not filled:
            return None
        try:
            dates = self._parse_filled(filled)
        except BadCell as bad:
            self.holds_dates = True
            raise BadCell(rows[bad.row], bad.problem, bad.advised_key) from None
        if dates is None:
            self._holds_no_dates = True
            return None
        self.holds_dates = True
        self._zoned = dates.zoned
        self.has_hour_24 |= dates.has_hour_24
        if len(filled) == len(cells):
            return dates
        values = np.full(len(cells), NOT_A_DATE)
        values[rows] = dates.values
        return ParsedDates(values, dates.zoned)

    def _parse_filled(self, cells: list[str]) -> ParsedDates | None:
        """Try each way of writing dates on cells of which none is missing."""
        dates = (
            self._parse_by_format(cells)
            or self._parse_milliseconds(cells)
            or self._parse_by_shape(cells)
            or self._parse_day_numbers(cells)
        )
        if dates is not None and self._zoned is not None and dates.zoned != self._zoned:
            raise BadCell(
                0,
                f"{quote_cell(cells[0])} has {'a' if dates.zoned else 'no'} time zone, unlike the "
                "rows above. Give all times a zone, or none.",
            )
        return dates

    def _find_first_value(self, cells: Iterable[str]) -> str:
        """Return the first cell that is not missing, or else an empty one."""
        for cell in cells:
            if cell.strip() not in self._missing.spellings:
                return cell.strip()
        return ""

    def _starts_or_ends_with_date(self, cells: Sequence[str]) -> bool:
        """Look at the first and the last value, so that one slip does not hide the rest."""
        first = self._find_first_value(cells)
        if is_date(first, self._named):
            return True
        # Some formats give only the distinct cells, so the last of those must decide in all.
        # Finding them is not worth its time in a column that starts with a number.
        candidates = cells if is_number(first) else list(dict.fromkeys(cells))
        return is_date(self._find_first_value(reversed(candidates)), self._named)

    def _fits_format(self, sample: Sequence[str]) -> bool:
        """Tell whether the stated format is meant for this column, from a few of its cells."""
        if not self._format:
            return False
        # A short number fits some formats by chance, so the column's name must agree.
        are_short_numbers = all(len(cell) < 7 and cell.isdigit() for cell in sample)
        if (self._format == "excel" or are_short_numbers) and not _TIME_NAME.search(self._name):
            return False
        misfits = np.isnat(parse_dates_as(sample, self._format).values)
        return bool(misfits.mean() <= 0.5)

    def _parse_by_format(self, cells: list[str]) -> ParsedDates | None:
        if not self._format or not self._fits_format(cells[_sample_rows(len(cells))]):
            return None
        dates = self._parse_as(cells, self._format)
        misfits = np.isnat(dates.values)
        if not misfits.any():
            return dates
        if all(map(is_date, cells)):
            return None
        row = int(misfits.argmax())
        raise BadCell(
            row,
            f"{quote_cell(cells[row])} is not a date of the form {self._format!r}. "
            "Correct it, or list it under 'missing'.",
            advised_key="missing",
        )

    def _parse_milliseconds(self, cells: list[str]) -> ParsedDates | None:
        """Read milliseconds since 1970, which is how pandas writes dates in JSON."""
        if not self._named or not all(map(_MILLISECONDS.fullmatch, cells)):
            return None
        return ParsedDates(np.array(list(map(int, cells)), "M8[ms]").astype("M8[us]"))

    def _parse_by_shape(self, cells: list[str]) -> ParsedDates | None:
        if not (self.holds_dates or self._starts_or_ends_with_date(cells)):
            return None
        try:
            return parse_dates(
                cells,
                self._named,
                lambda: self._settle_day_first(cells),
                lambda: self._settle_year_first(cells),
            )
        except BadCell:
            if self.holds_dates:
                day_numbers = self._parse_day_numbers(cells)
                if day_numbers is None:
                    raise
                return day_numbers
            # Among values that are mostly dates the others are faults. Otherwise all are labels.
            distinct = set(cells)
            dates = [cell for cell in distinct if is_date(cell, self._named) and not cell.isdigit()]
            if 2 * len(dates) >= len(distinct):
                raise
            return None

    def _parse_day_numbers(self, cells: list[str]) -> ParsedDates | None:
        """Read a spreadsheet's day numbers, which a date becomes when its cell loses its format."""
        if not self._named or not cells[0][:5].isdigit():
            return None
        days = parse_plain_numbers([cell.replace(",", ".") for cell in cells], ".", {})
        if days is None or not ((days >= _FIRST_DAY_NUMBER) & (days <= _LAST_DAY_NUMBER)).all():
            return None
        may_be_year_and_day = (days % 1000 >= 1) & (days % 1000 <= 366) & (days % 1 == 0)
        if not self.holds_dates and may_be_year_and_day.all():
            raise BadCell(
                0,
                f"{quote_cell(cells[0])} may be a spreadsheet's day number, or a year and its day. "
                "Set 'date_format' to 'excel' or '%y%j'.",
                advised_key="date_format",
            )
        return self._parse_as(cells, "excel")

    def _parse_as(self, cells: Sequence[str], date_format: str) -> ParsedDates:
        dates = parse_dates_as(cells, date_format)
        if date_format == "excel" and self._counts_from_1904:
            return dates._replace(values=dates.values + _FROM_1900_TO_1904)
        return dates

    def _settle_year_first(self, cells: Sequence[str]) -> bool | None:
        if self._year_first is None:
            self._year_first = self._find_year_first(cells)
        return self._year_first

    def _find_year_first(self, cells: Sequence[str]) -> bool | None:
        """Ask the stated format. Without one, the whole column must show that the year is last."""
        stated = (self._format or "").lower()
        if "%d" in stated and "%y" in stated:
            return stated.index("%y") < stated.index("%d")
        days: dict[str, None] = {}
        for batch in self._survey():
            days.update(dict.fromkeys(map(_drop_clock, batch)))
        if not days:
            days = dict.fromkeys(map(_drop_clock, cells))
        known = [day for day in days if day not in self._missing.spellings]
        return None if may_have_year_first(known) else False

    def _settle_day_first(self, cells: Sequence[str]) -> bool | None:
        if self._day_first is None:
            self._day_first = self._find_day_first(cells)
        return self._day_first

    def _find_day_first(self, cells: Sequence[str]) -> bool | None:
        """Ask the stated format, then these cells, and then the rest of the column."""
        stated = self._format or ""
        if "%d" in stated and "%m" in stated and not stated.startswith("%Y"):
            return stated.index("%d") < stated.index("%m")
        day_first = infer_day_first(cells)
        if day_first is not None:
            return day_first
        for batch in self._survey():
            day_first = infer_day_first([cell.strip() for cell in batch])
            if day_first is not None:
                return day_first
        return None


def _drop_clock(cell: str) -> str:
    return _CLOCK.split(cell, maxsplit=1)[0].strip()


def _sample_rows(size: int) -> slice:
    return slice(None, None, size // _SAMPLE_CELLS + 1)


@lru_cache(maxsize=64)
def _parse_date_codes(
    codes: tuple[str, ...], named: bool, date_format: str | None
) -> tuple[np.datetime64, ...]:
    """Return the codes for no value that are dates beyond doubt, as instants."""
    dates = (_parse_date_code(code.strip(), named, date_format) for code in codes)
    return tuple(date for date in dates if not np.isnat(date))


def _parse_date_code(code: str, named: bool, date_format: str | None) -> np.datetime64:
    date = parse_dates_as([code], date_format).values[0] if date_format else NOT_A_DATE
    if np.isnat(date) and is_date(code, named):
        try:
            date = parse_dates([code], named, lambda: infer_day_first([code])).values[0]
        except BadCell:
            return NOT_A_DATE
    return date
