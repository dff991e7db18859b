"""Dates in text, and dates made of a year, a month and a day."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

import numpy as np

from pytest_msd.tables.cells import BadCell, quote_cell
from pytest_msd.tables.labels import number_items
from pytest_msd.tables.table import Array, Floats

NOT_A_DATE = np.datetime64("NaT", "us")
_DAY = 86_400_000_000
_MONTHS = "january february march april may june july august september october november december"

# A cell's shape has 0 for each digit. A column has few shapes, and only they meet a pattern.
_SHAPE = str.maketrans("123456789\u00a0\u202f", "000000000  ")
_TIME = (
    r"(?:(?:[T_]|,? +)(?P<H>00?):(?P<M>00)(?::(?P<S>00)(?:[.,](?P<f>0{1,6})0*)?)? ?(?P<half>[AP]M)?"
    r" ?(?P<zone>Z|UTC|GMT|(?P<sign>[+-])(?P<zH>00)(?::?(?P<zM>00))?)?)?"
)
_NAME = r"(?P<name>[a-z]{3,9})\.?"
_DAYS = (
    r"(?P<y>0000)(?P<by>[-/.])(?P<m>00?)(?P=by)(?P<d>00?)",
    r"(?P<a>00?)(?P<by>[-/.]|\. )(?P<b>00?)(?P=by)(?P<y>0000|00)",
    rf"(?P<d>00?)(?:st|nd|rd|th|\.)?[-/ ]?{_NAME},?[-/ ]?(?P<y>0000|00)",
    rf"{_NAME}[-/ ](?P<d>00?)(?:st|nd|rd|th)?(?:[-/ ]|, ?)(?P<y>0000)",
    rf"(?P<y>0000)[-/ ]{_NAME}[-/ ](?P<d>00?)",
)
_COMPACT = (
    r"(?P<y>0000)(?:(?P<m>00)(?P<d>00)(?:T?(?P<H>00)(?P<M>00)(?P<S>00)?(?P<zone>Z)?)?"
    r"|[-/]?(?P<j>000)|-(?P<whole>00))"
)
_BYTE_SHAPE = bytes.maketrans(b"123456789", b"000000000")
_ISO = re.compile(rb"0000-00-00(?:[T ]00:00(?::00(?:\.0{1,6})?)?)?\n")


@lru_cache(maxsize=512)
def _layout(shape: str, named: bool) -> re.Match[str] | None:
    """Match a shape. Forms that are also codes count only in a column that is named as a date."""
    if shape.count("0") < 3 or (not named and shape.lstrip("-").strip("0") in ("", ".")):
        return None
    for day in _DAYS:
        if found := re.fullmatch(rf"(?:[a-z]{{3,9}},? )??{day}{_TIME}", shape, re.I):
            parts = found.groupdict()
            if "name" in parts and not month_of(parts["name"]):
                continue
            code_like = parts["y"] == "00" and parts.get("by", "/") != "/"
            return found if named or not code_like else None
    return re.fullmatch(_COMPACT, shape) if named else None


def month_of(name: str) -> int:
    """Return the number of a month that is named in English, in full or in short, or else 0."""
    months = enumerate(_MONTHS.split() if len(name) > 2 else (), 1)
    return next((number for number, full in months if full.startswith(name.lower())), 0)


def is_date(cell: str, named: bool = False) -> bool:
    """Tell whether a cell has the form of a date."""
    if not 5 < len(cell) < 64:
        return False
    shape = cell.strip().translate(_SHAPE)
    return shape == "0000-00-00" or _layout(shape, named) is not None


def parse(
    cells: Sequence[str], named: bool, day_first: Callable[[], bool | None]
) -> tuple[Array, bool]:
    """Return stripped cells as datetime64[us], and whether they have a zone.

    `day_first` is asked only about a form such as 03/04/2012. A cell that is no date is a BadCell.
    """
    if (plain := of_iso(cells)) is not None:
        return plain, False
    values = np.full(len(cells), NOT_A_DATE)
    zoned = np.zeros(len(cells), bool)
    for rows, layout, field in _groups(cells, named):
        parts = layout.groupdict()
        if "a" in parts:
            if (order := day_first()) is None and (doubt := field("a") != field("b")).any():
                row = rows[doubt.argmax()]
                by, year = parts["by"], "%Y" if parts["y"] == "0000" else "%y"
                raise BadCell(
                    row,
                    f"{quote_cell(cells[row])} may have the day or the month first. Set "
                    f"'date_format' to '%d{by}%m{by}{year}' or '%m{by}%d{by}{year}'.",
                )
            day, month = (field("a"), field("b")) if order else (field("b"), field("a"))
        elif parts.get("whole"):
            day, month = np.ones(len(rows), np.int64), field("whole")
        else:
            day, month = field("d"), month_of(parts["name"]) if "name" in parts else field("m")
        year = field("y") if parts["y"] == "0000" else (field("y") + 31) % 100 + 1969
        days = _ordinal(year, field("j")) if parts.get("j") else _calendar(year, month, day)
        values[rows] = days + _time(parts, field)
        zoned[rows] = bool(parts["zone"])
    if (bad := np.isnat(values)).any():
        row = int(bad.argmax())
        advice = "Correct it, list it under 'missing', or set 'date_format'."
        if re.search(r"(?i)\b(?:total|sum|mean|average)", cells[row]):
            advice = "Delete a row of totals, or start its line with '# '."
        raise BadCell(row, f"{quote_cell(cells[row])} is not a date. {advice}")
    if (odd := zoned != zoned[0]).any():
        raise BadCell(
            odd.argmax(),
            f"of {quote_cell(cells[0])} and {quote_cell(cells[odd.argmax()])}, only one has a time zone. "
            "Give all times a zone, or none.",
        )
    return values, bool(zoned[0])


def of_iso(cells: Sequence[str]) -> Array | None:
    """Return cells as datetime64[us] if all are ISO dates of one form, which numpy reads."""
    shapes = "\n".join([*cells, ""]).encode(errors="replace").translate(_BYTE_SHAPE)
    first = shapes[: len(cells[0]) + 1]
    if _ISO.fullmatch(first) and shapes == first * len(cells):
        with suppress(ValueError):
            return np.array(cells, "M8[us]")
    return None


def order_shown(cells: Sequence[str]) -> bool | None:
    """Tell whether the day comes before the month, if any cell shows it."""
    lead, dotted = 0, False
    for _, layout, field in _groups(cells, True):
        if "a" in layout.groupdict():
            lead += int((field("a") > 12).sum()) - int((field("b") > 12).sum())
            dotted |= "." in layout["by"]
    # No country writes the month first with dots.
    return lead > 0 if lead else dotted or None


def parse_as(cells: Sequence[str], date_format: str) -> tuple[Array, bool]:
    """Return what `parse` does, under a strptime format, with NaT where a cell does not fit."""
    values, zoned = np.full(len(cells), NOT_A_DATE), False
    for row, cell in enumerate(cells):
        try:
            if date_format == "excel":
                seconds = round(float(cell.replace(",", ".")) * 86400)
                # A smaller number is a count of days or a time of day, and no date.
                if seconds > 1000 * 86400:
                    values[row] = datetime(1899, 12, 30) + timedelta(seconds=seconds)
                continue
            moment = datetime.strptime(cell, date_format)
            if moment.tzinfo:
                moment, zoned = moment.astimezone(UTC).replace(tzinfo=None), True
            values[row] = moment
        except (ValueError, OverflowError, re.error):
            continue
    return values, zoned


def from_parts(year: Array, month: Any, day: Any, hour: Any = 0, minute: Any = 0) -> Array:
    """Return datetime64[us], with NaT where a part is NaN. An impossible date is a BadCell."""
    return _checked(_calendar, (year, month, day), hour, minute)


def from_day_of_year(year: Array, day: Any, hour: Any = 0, minute: Any = 0) -> Array:
    """Return what `from_parts` does, where 1 January is day 1."""
    return _checked(_ordinal, (year, day), hour, minute)


def _checked(build: Callable[..., Array], parts: Sequence[Any], hour: Any, minute: Any) -> Array:
    given = np.array(np.broadcast_arrays(*parts, hour, minute), np.float64)
    known = ~np.isnan(given).any(axis=0)
    bounded = np.where(known, given, 0).clip(-1, 1e4)
    whole, minutes = bounded[:-2].astype(np.int64), bounded[-2] * 60 + bounded[-1]
    values: Array = build(*whole) + np.rint(minutes * 60).astype("m8[s]")
    sound = (whole == given[:-2]).all(axis=0) & (minutes >= 0) & (minutes <= 1440)
    if (bad := known & (np.isnat(values) | ~sound)).any():
        row = bad.argmax()
        spelt = ", ".join(f"{part:g}" for part in given[: None if minutes[row] else -2, row])
        raise BadCell(row, f"{spelt} do not make a date. Correct them.")
    return values


def _calendar(year: Array, month: Any, day: Array) -> Array:
    return _within(((year - 1970) * 12 + month - 1).astype("M8[M]"), day, year, month)


def _ordinal(year: Array, day: Array) -> Array:
    return _within((year - 1970).astype("M8[Y]"), day, year, 1)


def _within(period: Array, day: Array, year: Array, month: Any) -> Array:
    days = period.astype("M8[D]") + (day - 1).astype("m8[D]")
    real = (days.astype(period.dtype) == period) & (month >= 1) & (month <= 12)
    return np.where(real & (year >= 1) & (year <= 9999), days, NOT_A_DATE)


def _time(parts: dict[str, str], field: Callable[[str], Any]) -> Any:
    if not parts["H"]:
        return np.timedelta64(0, "us")
    hour, minute, second = field("H"), field("M"), field("S")
    if half := parts.get("half"):
        hour = np.where(hour > 12, hour, hour % 12 + 12 * (half.upper() == "PM"))
    micro = ((hour * 60 + minute) * 60 + second) * 10**6
    micro += field("f") * 10 ** (6 - len(parts.get("f") or ""))
    real = (micro <= _DAY) & (minute < 60) & (second <= 60)
    micro -= (field("zH") * 60 + field("zM")) * (-60 if parts.get("sign") == "-" else 60) * 10**6
    return np.where(real, micro.astype("m8[us]"), np.timedelta64("NaT", "us"))


def _shapes(cells: Sequence[str]) -> list[str]:
    shapes = "\n".join(cells).translate(_SHAPE).split("\n")
    return shapes if len(shapes) == len(cells) else [cell.translate(_SHAPE) for cell in cells]


def _groups(
    cells: Sequence[str], named: bool
) -> Iterable[tuple[Array, re.Match[str], Callable[[str], Any]]]:
    """For each shape of a date, yield its rows, its match and a reader of its numeric fields."""
    if not cells:
        return
    shapes = _shapes(cells)
    if len(set(shapes)) == 1:
        groups, kinds = [np.arange(len(cells))], shapes[:1]
    else:
        codes, found = number_items(shapes)
        groups = np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
        kinds = found.tolist()
    for rows, shape in zip(groups, kinds, strict=True):
        if len(shape) < 64 and (layout := _layout(shape, named)):
            chosen = cells if len(rows) == len(cells) else [cells[row] for row in rows.tolist()]
            letters = np.frombuffer("".join(chosen).encode("ascii", "replace"), np.uint8)
            yield rows, layout, _fields(letters.reshape(len(rows), -1), layout)


def _fields(letters: Array, layout: re.Match[str]) -> Callable[[str], Any]:
    def field(name: str) -> Any:
        value: Any = 0
        for place in range(*layout.span(name)) if name in layout.re.groupindex else ():
            value = value * 10 + (letters[:, place] - 48).astype(np.int64)
        return value

    return field


def dates_as_days(values: Array) -> Floats:
    """Return dates as days since 1970, with NaN for NaT. Numbers stay as they are."""
    return (
        (values - np.datetime64(0, "D")) / np.timedelta64(1, "D")
        if values.dtype.kind == "M"
        else values
    )


def days_as_dates(days: Floats) -> Array:
    """Return days since 1970 as instants."""
    return np.asarray(np.round(days * 86_400e6).astype(np.int64).view("datetime64[us]"))
