"""CF's units of time and its calendars, restated in the terms that xarray can decode."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pytest_msd.grids.calendars import DAY, LONGEST_MONTH
from pytest_msd.tables.table import Array

_SINCE_A_DATE = re.compile(
    r"\s*(?P<unit>.+?)\s+(?:since|after|from|ref|@)\s+(?P<date>-?\d.*)", re.IGNORECASE
)
_SPELLINGS = {
    ("nanoseconds", 1): ("nanosecond", "ns"),
    ("microseconds", 1): ("microsecond", "microsec", "us"),
    ("milliseconds", 1): ("millisecond", "millisec", "msec", "ms"),
    ("seconds", 1): ("second", "sec", "s"),
    ("minutes", 1): ("minute", "min"),
    ("hours", 1): ("hour", "hr", "h"),
    ("days", 1): ("day", "d"),
    ("days", 7): ("week",),
    ("days", 14): ("fortnight",),
    ("days", 365): ("common_year",),
    ("months", 1): ("month",),
    ("months", 12): ("year", "yr"),
}
"""UDUNITS' names of units, by the unit that xarray knows and how many of that they hold."""
_UNIT_BY_NAME = {name: unit for unit, names in _SPELLINGS.items() for name in names}
_SECONDS_IN = {"days": 86_400, "hours": 3600, "minutes": 60}
_ROUND_STEPS = (1800, 300, 60, 1)
"""The steps, in seconds, that times are likely to be multiples of. The roundest comes first."""
_FEW_TIMES = 2_000_000
_USUAL_MONTHS = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_CALENDAR_BY_MONTHS = {_USUAL_MONTHS: "noleap", (30,) * 12: "360_day"}
_AFTER_LEAP_SECONDS = np.array(
    [f"{year}-01" for year in (*range(1973, 1981), 1988, 1990, 1991, 1996, 1999, 2006, 2009, 2017)]
    + [f"{year}-07" for year in (1972, 1981, 1982, 1983, 1985, 1992, 1993, 1994, 1997, 2012, 2015)],
    "M8[s]",
)
"""The midnights that came a second late in UTC."""


class TimeUnits(NamedTuple):
    """What the numbers of a time variable count."""

    unit: str
    multiple: int
    """How many of the unit each number counts."""
    date: str


def parse_time_units(attrs: Mapping[str, Any]) -> TimeUnits | None:
    """Return the units of a variable that holds dates, and None for any other.

    'days since sowing' are plain numbers, and so are times in the calendar 'none'.
    """
    units = str(attrs.get("units", ""))
    found = _SINCE_A_DATE.match(units)
    if not found or _name_calendar(attrs) == "none":
        return None
    name = found["unit"].lower()
    known = _UNIT_BY_NAME.get(name) or _UNIT_BY_NAME.get(name.removesuffix("s"))
    # UDUNITS shifts any unit so, as in 'K @ 273.15', and 'days after 1st cut' is no date either.
    is_date = "since" in units.lower() or (known and re.match(r"-?\d+-\d", found["date"]))
    if not is_date:
        return None
    return TimeUnits(*(known or (name, 1)), found["date"].strip())


def restate_times(variable: Any, units: TimeUnits) -> Any:
    """Return an undecoded variable of times with units and a calendar that xarray knows."""
    variable = variable.to_base_variable()
    if variable.dtype == np.float32 and units.unit in _SECONDS_IN and is_cheap_to_read(variable):
        seconds = _SECONDS_IN[units.unit] * units.multiple
        variable = variable.copy(data=_undo_rounding(variable.values, seconds))
    attrs = variable.attrs
    attrs["units"] = f"{units.unit} since {units.date}"
    if units.multiple != 1:
        attrs["scale_factor"] = np.float64(attrs.get("scale_factor", 1)) * units.multiple
        attrs["add_offset"] = np.float64(attrs.get("add_offset", 0)) * units.multiple
    calendar = _name_calendar(attrs)
    if units.unit == "months":
        # Calendar months are meant, and only in this calendar are all of them as long.
        attrs["calendar"] = "360_day"
    elif calendar in ("utc", "tai"):
        attrs["calendar"] = "proleptic_gregorian"
    elif calendar:
        attrs["calendar"] = calendar
    return variable


def has_own_calendar(attrs: Mapping[str, Any], units: TimeUnits) -> bool:
    """Tell whether times are in a calendar that only their `month_lengths` define."""
    return "month_lengths" in attrs and _name_calendar(attrs) == "" and units.unit != "months"


def counts_leap_seconds(attrs: Mapping[str, Any], units: TimeUnits) -> bool:
    """Tell whether the numbers include the leap seconds since their reference date."""
    return _name_calendar(attrs) == "utc" and units.unit != "months"


def remove_leap_seconds(times: Array, units: TimeUnits) -> Array:
    """Return UTC for times that were decoded as if every minute had 60 seconds."""
    import cftime

    reference = cftime.num2date(0, f"seconds since {units.date}", "proleptic_gregorian")
    midnights = np.sort(_AFTER_LEAP_SECONDS)
    earlier = midnights.searchsorted(np.datetime64(reference.isoformat()), "right")
    # Where each leap second starts among the times as they were decoded.
    starts = midnights + (np.arange(len(midnights)) - earlier).astype("m8[s]")
    leaps = starts.astype(times.dtype).searchsorted(times, "right") - earlier
    return np.asarray(times - leaps.astype("m8[s]"))


@dataclass(frozen=True, order=True)
class ExplicitTime:
    """A time in a calendar of the file's own, with the attributes that cftime's have."""

    year: int
    month: int
    day: int
    hour: int
    minute: int
    second: int
    microsecond: int
    calendar: str = "explicit"


def decode_own_calendar(numbers: Array, attrs: Mapping[str, Any], units: TimeUnits) -> Array:
    """Return unpacked numbers as times in the calendar that `month_lengths` define.

    Raises:
        ValueError: If the attributes define no calendar.
    """
    import cftime

    lengths = np.ravel(attrs["month_lengths"]).astype(int)
    if len(lengths) != 12 or lengths.min() < 1 or lengths.max() >= LONGEST_MONTH:
        raise ValueError(f"month_lengths must be 12 numbers from 1 to {LONGEST_MONTH - 1}")
    date = re.fullmatch(r"(-?\d+)-(0?[1-9]|1[0-2])-(\d+)(.*)", units.date)
    if not date:
        raise ValueError(f"units has no date in {units.date!r}")
    # The leap years repeat every four years, and a cycle starts with one of them.
    cycle = np.tile(lengths, 4)
    first_year = int(attrs.get("leap_year", 0))
    if "leap_year" in attrs:
        cycle[(int(attrs.get("leap_month", 2)) - 1) % 12] += 1
    starts = np.cumsum([0, *cycle]) * DAY

    cycles, month = divmod((int(date[1]) - first_year) * 12 + int(date[2]) - 1, len(cycle))
    reference = cycles * starts[-1] + starts[month] + (int(date[3]) - 1) * DAY
    # cftime reads the unit, the clock and the zone, which are the same in every calendar.
    moments = cftime.num2date(numbers, f"{units.unit} since 2000-1-1{date[4]}", "noleap")
    elapsed = cftime.date2num(moments, "milliseconds since 2000-1-1", "noleap")
    cycles, in_cycle = np.divmod(reference + np.round(elapsed).astype(np.int64), starts[-1])
    months = starts.searchsorted(in_cycle, "right") - 1
    years = first_year + 4 * cycles + months // 12
    parts = (np.ravel(part).tolist() for part in (years, months % 12, in_cycle - starts[months]))
    times = [_make_time(*each) for each in zip(*parts, strict=True)]
    return np.array(times, object).reshape(numbers.shape)


def _make_time(year: int, months: int, milliseconds: int) -> ExplicitTime:
    seconds, milliseconds = divmod(milliseconds, 1000)
    minutes, second = divmod(seconds, 60)
    hours, minute = divmod(minutes, 60)
    days, hour = divmod(hours, 24)
    return ExplicitTime(year, months + 1, days + 1, hour, minute, second, 1000 * milliseconds)


def _name_calendar(attrs: Mapping[str, Any]) -> str:
    """Return CF's name for a calendar, or '' if it has none."""
    if "month_lengths" not in attrs:
        return str(attrs.get("calendar", "")).strip().lower()
    if "leap_year" in attrs:
        return ""
    return _CALENDAR_BY_MONTHS.get(tuple(np.ravel(attrs["month_lengths"]).tolist()), "")


def is_cheap_to_read(variable: Any) -> bool:
    """Tell the times of an axis, of stations or of a map from a large grid of dates."""
    return bool(variable.ndim == 1 or variable.size <= _FEW_TIMES)


def _undo_rounding(values: Array, seconds_in_unit: int) -> Array:
    """Return the round times that these float32 stand for: 07:00, and not 06:59:59.999."""
    seconds = values.astype(float) * seconds_in_unit
    for step in _ROUND_STEPS:
        meant = np.round(seconds / step) * step / seconds_in_unit
        if (abs(meant - values) <= np.spacing(abs(values))).all():
            return np.asarray(meant)
    return values
