"""Dates in text.

A cell's shape is the cell with 0 in place of each digit. A column has few shapes, so only those
are matched against patterns. The digits of all cells of one shape are then read at once.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from pytest_msd.tables.cells import BadCell, quote_cell
from pytest_msd.tables.labels import number_items
from pytest_msd.tables.table import Array
from pytest_msd.tables.times import MICROSECONDS_PER_DAY, NOT_A_DATE
from pytest_msd.tables.times.parts import find_calendar_days, find_days_of_year
from pytest_msd.tables.times.two_digit_years import add_century, is_year_first_plausible

_MONTHS = "january february march april may june july august september october november december"
_SHORTEST_DATE = 6
_LONGEST_DATE = 63
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_SECONDS_PER_DAY = 86_400
_SMALLEST_DAY_NUMBER = 1000
"""In a spreadsheet, a smaller number is a count of days or a time of day, and no date."""

_TO_SHAPE = str.maketrans("123456789\u00a0\u202f", "000000000  ")
_BYTES_TO_SHAPE = bytes.maketrans(b"123456789", b"000000000")
_ISO_SHAPE = re.compile(rb"0000-00-00(?:[T ]00:00(?::00(?:\.0{1,6})?)?)?\n")

_WEEKDAY = r"(?:[a-z]{3,9},? )??"
_MONTH_NAME = r"(?P<month_name>[a-z]{3,9})\.?"
_DAY_SHAPES = (
    # 2012-12-31
    r"(?P<year>0000)(?P<by>[-/.])(?P<month>00?)(?P=by)(?P<day>00?)",
    # 31.12.2012 or 12/31/12, where the first number may be the day or the month
    r"(?P<first>00?)(?P<by>[-/.]|\. )(?P<second>00?)(?P=by)(?P<year>0000|00)",
    # 31-DEC-12
    rf"(?P<day>00?)(?:st|nd|rd|th|\.)?[-/ ]?{_MONTH_NAME},?[-/ ]?(?P<year>0000|00)",
    # December 31, 2012
    rf"{_MONTH_NAME}[-/ ](?P<day>00?)(?:st|nd|rd|th)?(?:[-/ ]|, ?)(?P<year>0000)",
    # 2012-Dec-31
    rf"(?P<year>0000)[-/ ]{_MONTH_NAME}[-/ ](?P<day>00?)",
)
_TIME_SHAPE = (
    r"(?:(?:[T_]|,? +)(?P<hours>00?):(?P<minutes>00)"
    r"(?::(?P<seconds>00)(?:[.,](?P<fraction>0{1,6})0*)?)? ?(?P<half>[AP]M)?"
    r" ?(?P<zone>Z|UTC|GMT|(?P<sign>[+-])(?P<zone_hours>00)(?::?(?P<zone_minutes>00))?)?)?"
)
# 20121231, 201212310630, 2012366 or 2012-12
_COMPACT_SHAPE = (
    r"(?P<year>0000)(?:(?P<month>00)(?P<day>00)"
    r"(?:T?(?P<hours>00)(?P<minutes>00)(?P<seconds>00)?(?P<zone>Z)?)?"
    r"|[-/]?(?P<day_of_year>000)|-(?P<whole_month>00))"
)
_TOTALS = re.compile(r"\b(?:total|sum|mean|average)", re.IGNORECASE)


class ParsedDates(NamedTuple):
    """The dates of some cells."""

    values: Array
    """datetime64[us]."""
    zoned: bool = False
    """Whether the times had a zone. They are then in UTC."""
    has_hour_24: bool = False
    """Whether one was written as 24:00."""


class _SameShape:
    """The cells of a column that have one shape, and where in that shape each part of a date is."""

    def __init__(self, rows: Array, cells: Sequence[str], match: re.Match[str]) -> None:
        self.rows = rows
        self.parts = match.groupdict()
        self._match = match
        letters = np.frombuffer("".join(cells).encode("ascii", "replace"), np.uint8)
        self._letters = letters.reshape(len(rows), -1)

    @property
    def has_three_pairs(self) -> bool:
        """Whether the shape is one such as 00.00.00, in which either end may be the year."""
        return self.parts.get("first") == self.parts["year"] == "00"

    def read_number(self, part: str) -> Any:
        """Return the number that each cell has for this part, or 0 if the shape has none."""
        value: Any = 0
        if part in self.parts:
            for place in range(*self._match.span(part)):
                value = value * 10 + (self._letters[:, place] - ord("0")).astype(np.int64)
        return value


def parse_month_name(name: str) -> int:
    """Return the number of a month that is named in English, in full or in short, or else 0."""
    if len(name) >= 3:
        for number, full_name in enumerate(_MONTHS.split(), 1):
            if full_name.startswith(name.lower()):
                return number
    return 0


def is_date(cell: str, named: bool = False) -> bool:
    """Tell whether a cell has the form of a date.

    Args:
        cell: The text, with or without spaces around it.
        named: Whether the column is named as a date. Only then do forms count that might also be
            numbers or codes, such as 20121231.
    """
    if not _SHORTEST_DATE <= len(cell) <= _LONGEST_DATE:
        return False
    shape = cell.strip().translate(_TO_SHAPE)
    return shape == "0000-00-00" or _match_shape(shape, named) is not None


def parse_iso_dates(cells: Sequence[str]) -> Array | None:
    """Return cells as datetime64[us] if all are ISO dates of one shape, which numpy reads."""
    shapes = "\n".join([*cells, ""]).encode(errors="replace").translate(_BYTES_TO_SHAPE)
    first_shape = shapes[: len(cells[0]) + 1]
    if not _ISO_SHAPE.fullmatch(first_shape) or shapes != first_shape * len(cells):
        return None
    try:
        return np.array(cells, "M8[us]")
    except ValueError:
        return None


def parse_dates(
    cells: Sequence[str],
    named: bool,
    is_day_first: Callable[[], bool | None],
    is_year_first: Callable[[], bool | None] = lambda: False,
) -> ParsedDates:
    """Read cells that are dates in any known form. A cell that is none raises BadCell.

    Args:
        cells: At least one cell, without spaces around it.
        named: As for `is_date`.
        is_day_first: Asked only about a form such as 03/04/2012. It returns None if it cannot tell.
        is_year_first: Likewise, and asked first, about a form such as 21.04.08.
    """
    iso_dates = parse_iso_dates(cells)
    if iso_dates is not None:
        return ParsedDates(iso_dates)
    values = np.full(len(cells), NOT_A_DATE)
    has_zone = np.zeros(len(cells), bool)
    has_hour_24 = False
    for group in _group_by_shape(cells, named):
        if group.parts["hours"] and (group.read_number("hours") == 24).any():
            has_hour_24 = True
        if group.has_three_pairs and _settle_year_first(group, cells, is_year_first):
            days = _read_year_first(group)
        else:
            days = _read_days(group, cells, is_day_first)
        values[group.rows] = days + _read_times_of_day(group)
        has_zone[group.rows] = bool(group.parts["zone"])
    _require_dates(cells, values)
    _require_zones_alike(cells, has_zone)
    return ParsedDates(values, bool(has_zone[0]), has_hour_24)


def parse_dates_as(cells: Sequence[str], date_format: str) -> ParsedDates:
    """Read cells by a strptime format, or as 'excel' day numbers. One that does not fit is NaT."""
    values = np.full(len(cells), NOT_A_DATE)
    zoned = False
    for row, cell in enumerate(cells):
        try:
            if date_format == "excel":
                moment = _parse_day_number(cell)
            else:
                moment = datetime.strptime(cell, date_format)
            if moment.tzinfo:
                moment = moment.astimezone(UTC).replace(tzinfo=None)
                zoned = True
        except (ValueError, OverflowError, re.error):
            continue
        values[row] = moment
    return ParsedDates(values, zoned)


def infer_day_first(cells: Sequence[str]) -> bool | None:
    """Tell whether the day comes before the month, or return None if no cell shows it."""
    votes_for_day = 0
    has_dots = False
    for group in _group_by_shape(cells, named=True):
        if "first" in group.parts:
            votes_for_day += int((group.read_number("first") > 12).sum())
            votes_for_day -= int((group.read_number("second") > 12).sum())
            has_dots = has_dots or "." in group.parts["by"]
    if votes_for_day:
        return votes_for_day > 0
    # No country writes the month first with dots.
    return True if has_dots else None


def may_have_year_first(cells: Sequence[str]) -> bool:
    """Tell whether dates such as 21.04.08 could be meant as 8 April 2021.

    Args:
        cells: The distinct cells of a column, in the order of their rows.
    """
    year_first = np.full(len(cells), NOT_A_DATE)
    year_last = {order: np.full(len(cells), NOT_A_DATE) for order in (True, False)}
    is_read = np.zeros(len(cells), bool)
    for group in _group_by_shape(cells, named=True):
        if "first" not in group.parts:
            continue
        if not group.has_three_pairs:
            return False
        is_read[group.rows] = True
        year_first[group.rows] = _read_year_first(group)
        for order, days in year_last.items():
            days[group.rows] = _read_year_last(group, day_first=order)
    return is_year_first_plausible(
        year_first[is_read], [days[is_read] for days in year_last.values()]
    )


def _settle_year_first(
    group: _SameShape, cells: Sequence[str], is_year_first: Callable[[], bool | None]
) -> bool:
    year_first = is_year_first()
    if year_first is None:
        row = group.rows[0]
        forms = [
            repr(group.parts["by"].join(order))
            for order in (("%y", "%m", "%d"), ("%d", "%m", "%y"), ("%m", "%d", "%y"))
        ]
        raise BadCell(
            row,
            f"{quote_cell(cells[row])} may have the year first or last. Set 'date_format' to "
            f"{forms[0]}, {forms[1]} or {forms[2]}.",
            advised_key="date_format",
        )
    return year_first


def _read_year_first(group: _SameShape) -> Array:
    year = add_century(group.read_number("first"))
    return find_calendar_days(year, group.read_number("second"), group.read_number("year"))


def _read_year_last(group: _SameShape, day_first: bool) -> Array:
    year = group.read_number("year")
    if group.parts["year"] == "00":
        year = add_century(year)
    first = group.read_number("first")
    second = group.read_number("second")
    if day_first:
        return find_calendar_days(year, month=second, day=first)
    return find_calendar_days(year, month=first, day=second)


def _parse_day_number(cell: str) -> datetime:
    seconds = round(float(cell.replace(",", ".")) * _SECONDS_PER_DAY)
    if seconds <= _SMALLEST_DAY_NUMBER * _SECONDS_PER_DAY:
        raise ValueError(cell)
    return _SPREADSHEET_EPOCH + timedelta(seconds=seconds)


@lru_cache(maxsize=512)
def _match_shape(shape: str, named: bool) -> re.Match[str] | None:
    """Find the parts of a date in a shape, or return None if it is not that of a date."""
    is_plain_number = shape.lstrip("-").strip("0") in ("", ".")
    if shape.count("0") < 3 or (is_plain_number and not named):
        return None
    for day_shape in _DAY_SHAPES:
        match = re.fullmatch(_WEEKDAY + day_shape + _TIME_SHAPE, shape, re.IGNORECASE)
        if not match:
            continue
        parts = match.groupdict()
        if "month_name" in parts and not parse_month_name(parts["month_name"]):
            continue
        # 1.2.10 and 1-2-10 are as likely the codes of plots.
        may_be_code = parts["year"] == "00" and parts.get("by", "/") != "/"
        return None if may_be_code and not named else match
    return re.fullmatch(_COMPACT_SHAPE, shape) if named else None


def _group_by_shape(cells: Sequence[str], named: bool) -> Iterator[_SameShape]:
    """Yield the cells of each shape that is a date's."""
    if not cells:
        return
    shapes = "\n".join(cells).translate(_TO_SHAPE).split("\n")
    if len(shapes) != len(cells):  # A cell holds a line break.
        shapes = [cell.translate(_TO_SHAPE) for cell in cells]
    if len(set(shapes)) == 1:
        rows_by_shape = {shapes[0]: np.arange(len(cells))}
    else:
        codes, distinct = number_items(shapes)
        groups = np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
        rows_by_shape = dict(zip(distinct.tolist(), groups, strict=True))
    for shape, rows in rows_by_shape.items():
        match = _match_shape(shape, named) if len(shape) <= _LONGEST_DATE else None
        if match:
            chosen = cells if len(rows) == len(cells) else [cells[row] for row in rows.tolist()]
            yield _SameShape(rows, chosen, match)


def _read_days(
    group: _SameShape, cells: Sequence[str], is_day_first: Callable[[], bool | None]
) -> Array:
    parts = group.parts
    year = group.read_number("year")
    if parts["year"] == "00":
        year = add_century(year)
    if parts.get("day_of_year"):
        return find_days_of_year(year, group.read_number("day_of_year"))
    if parts.get("whole_month"):
        return find_calendar_days(year, group.read_number("whole_month"), 1)
    if "month_name" in parts:
        month = parse_month_name(parts["month_name"])
        return find_calendar_days(year, month, group.read_number("day"))
    if "first" not in parts:
        return find_calendar_days(year, group.read_number("month"), group.read_number("day"))

    first = group.read_number("first")
    second = group.read_number("second")
    day_first = is_day_first()
    if day_first is None and (first != second).any():
        row = group.rows[(first != second).argmax()]
        by = parts["by"]
        year_code = "%Y" if parts["year"] == "0000" else "%y"
        raise BadCell(
            row,
            f"{quote_cell(cells[row])} may have the day or the month first. Set "
            f"'date_format' to '%d{by}%m{by}{year_code}' or '%m{by}%d{by}{year_code}'.",
            advised_key="date_format",
        )
    return _read_year_last(group, bool(day_first))


def _read_times_of_day(group: _SameShape) -> Any:
    """Return how long after midnight UTC each cell is, with NaT for an impossible time."""
    parts = group.parts
    if not parts["hours"]:
        return np.timedelta64(0, "us")
    hours = group.read_number("hours")
    minutes = group.read_number("minutes")
    seconds = group.read_number("seconds")
    if parts.get("half"):
        first_hour = 12 if parts["half"].upper() == "PM" else 0
        hours = np.where(hours > 12, hours, first_hour + hours % 12)
    microseconds = ((hours * 60 + minutes) * 60 + seconds) * 10**6
    if parts.get("fraction"):
        microseconds += group.read_number("fraction") * 10 ** (6 - len(parts["fraction"]))
    # 24:00 and a leap second are both written.
    is_real = (microseconds <= MICROSECONDS_PER_DAY) & (minutes < 60) & (seconds <= 60)

    minutes_ahead = group.read_number("zone_hours") * 60 + group.read_number("zone_minutes")
    if parts.get("sign") == "-":
        minutes_ahead = -minutes_ahead
    microseconds -= minutes_ahead * 60 * 10**6
    return np.where(is_real, microseconds.astype("m8[us]"), np.timedelta64("NaT", "us"))


def _require_dates(cells: Sequence[str], values: Array) -> None:
    is_bad = np.isnat(values)
    if not is_bad.any():
        return
    row = int(is_bad.argmax())
    fault = f"{quote_cell(cells[row])} is not a date."
    if _TOTALS.search(cells[row]):
        raise BadCell(row, f"{fault} Delete a row of totals, or start its line with '# '.")
    advice = "Correct it, list it under 'missing', or set 'date_format'."
    raise BadCell(row, f"{fault} {advice}", advised_key="missing")


def _require_zones_alike(cells: Sequence[str], has_zone: Array) -> None:
    differs = has_zone != has_zone[0]
    if differs.any():
        row = differs.argmax()
        raise BadCell(
            row,
            f"of {quote_cell(cells[0])} and {quote_cell(cells[row])}, only one has a time zone. "
            "Give all times a zone, or none.",
        )
