"""USGS RDB: `#` comments, tabs, and under each header a row of formats such as `5s 15s 20d`."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.formats.simulators.lines import ABOVE_HEADER, RowBlock, TextLines
from pytest_msd.formats.simulators.separated import SeparatedCells
from pytest_msd.formats.simulators.stack import BlockStack
from pytest_msd.tables.cells import BadCell, objects, quote_cell
from pytest_msd.tables.files import File, FileFormat
from pytest_msd.tables.labels import number_items
from pytest_msd.tables.period import DAY, MONTH, YEAR
from pytest_msd.tables.source import TimingReader
from pytest_msd.tables.table import Array, Labels, Table
from pytest_msd.tables.times.clock import add_clock, read_clock
from pytest_msd.tables.times.parts import build_dates
from pytest_msd.tables.times.timing import Spans, Timing, describe_bounds

_FORMATS_ROW = re.compile(
    r'"?[0-9]+[sdn]"?(?:(?P<delimiter>[\t,;])"?[0-9]+[sdn]"?)++[ \t,;"]*$',
    re.IGNORECASE | re.MULTILINE,
)
_HEAD = re.compile(rf"{ABOVE_HEADER}(?P<names>.*+)\n{_FORMATS_ROW.pattern}", _FORMATS_ROW.flags)
_DAILY_SERIES = re.compile(r"(?:[0-9]+_)?[0-9]{5}_[0-9]{5}")
_WATER_YEAR = re.compile(r"^#.*\bwater[ -]year", re.IGNORECASE | re.MULTILINE)
_SAMPLE_ZONE = "sample_start_time_datum_cd"
_COMMENTS = re.compile(r"(?:#.*+\n?)++")
_SERIES_NAME = re.compile(r"[0-9]+_(?P<shared>[0-9]{5}(?:_[0-9]{5})?(?:_cd)?)")
# For example: '#    149    00060     00003      Discharge, cubic feet per second (Mean)'.
_SERIES_COMMENT = re.compile(
    r"#\s+(?P<series>[0-9]+)\s+(?P<parameter>[0-9]{5})\s+(?:(?P<statistic>[0-9]{5})\s+)?"
    r"(?P<description>\S.*)"
)
_FIELD_COMMENT = re.compile(r"#\s+(?P<name>\w+)\s.* in (?P<unit>cfs|feet)\b")
_UNKNOWN_DAY = re.compile(r'^[ "]*[0-9]{4}(?:-[0-9]{2})?-00.*', re.MULTILINE)
_UNIT = re.compile(r"\b(?:per|feet|inches|meters|degrees|percent|units)\b")
_CODES = ("Ice", "Eqp", "Ssn", "Dis", "Bkw", "Mnt", "Rat", "Fld", "Tst", "***", "-999999")
"""What stands in place of a value. `Dry` and `ZFl` may mean zero, so users must decide on them."""
_HOURS_BEHIND_UTC = {
    **{"UTC": 0, "GMT": 0, "AST": 4, "EST": 5, "EDT": 4, "CST": 6, "CDT": 5, "MST": 7, "MDT": 6},
    **{"PST": 8, "PDT": 7, "AKST": 9, "AKDT": 8, "HST": 10, "HAST": 10},
}


def _is_usgs(file: File) -> bool:
    text = file.head_text
    head = _HEAD.match(text)
    if head:
        return head["delimiter"] == "\t" or "site_no" in head["names"]
    # With many sites, the comments alone are longer than the head.
    return bool(_COMMENTS.fullmatch(text)) and "USGS" in text


def _open_usgs(file: File) -> Table:
    lines = TextLines(file.origin, file.text)
    head = _HEAD.match(lines.text)
    if not head:
        raise InputError(
            f"{file.origin} has no header above a row of formats such as '5s 15s 20d', as a USGS "
            "RDB file with data has. Download it again, or remove 'format'."
        )
    cells = SeparatedCells(lines, head["delimiter"])
    headers = _find_headers(lines)
    is_row = cells.find_filled_lines()
    for header in headers:
        is_row[header : header + 2] = False
    blocks = cells.group_rows(headers, np.flatnonzero(is_row), may_end_early=True)
    stack = BlockStack(file, lines, list(map(_add_shared_names, blocks)), _CODES)
    timings = _find_timings(stack)
    _add_dates(stack)
    units = {}
    for comment in lines.find_lines_starting("#"):
        units.update(_read_units(lines[comment]))
    units = {name: unit for name, unit in units.items() if name in stack}
    return stack.make_table("usgs", units, timings)


def _find_timings(stack: BlockStack) -> dict[str, TimingReader]:
    """Say what the dates of daily values, and of a table of statistics, stand for."""
    if "datetime" in stack:
        is_daily = "tz_cd" not in stack and any(map(_DAILY_SERIES.fullmatch, stack.names))
        return dict.fromkeys(("date", "datetime"), lambda read: Timing(DAY)) if is_daily else {}
    if "year_nu" not in stack or "date" in stack or any(map(_is_dated, stack.names)):
        return {}
    if "month_nu" in stack:
        period = DAY if "day_nu" in stack else MONTH
        return {"date": lambda read: Timing(period)}
    if _WATER_YEAR.search(stack.lines.text):
        return {"date": _time_water_years}
    return {"date": lambda read: Timing(YEAR)}


def _time_water_years(read: Callable[[str], Array]) -> Timing:
    """Return the timing of years that are named by the one in which they end, in September."""
    dates = read("date")
    dates = dates[~np.isnat(dates)]
    starts = dates.astype("M8[M]") - np.timedelta64(3, "M")
    ends = starts + np.timedelta64(12, "M")
    return describe_bounds(dates, Spans(starts.astype("M8[us]"), ends.astype("M8[us]")))


def _is_dated(name: str) -> bool:
    return name == "datetime" or name.endswith("_dt")


def _find_headers(lines: TextLines) -> list[int]:
    """Return the lines that have a row of formats below them."""
    below = lines.first_letters[1:]
    may_be_header = ((below >= ord("0")) & (below <= ord("9"))) | (below == ord('"'))
    candidates = np.flatnonzero(may_be_header).tolist()
    return [line for line in candidates if _FORMATS_ROW.match(lines[line + 1])]


def _add_shared_names(block: RowBlock) -> RowBlock:
    """Offer `149_00060_00003` as `00060_00003` too, since the first number differs by site."""
    names = list(block.names)
    columns = list(range(len(names)))
    for column, name in enumerate(block.names):
        series = _SERIES_NAME.fullmatch(name)
        if series:
            names.append(series["shared"])
            columns.append(column)
    return RowBlock(names, block.rows, lambda column: block.locate_column(columns[column]))


def _read_units(comment: str) -> dict[str, str]:
    """Return the unit that a comment states, if any, by each name of its column."""
    series = _SERIES_COMMENT.match(comment)
    if not series:
        field = _FIELD_COMMENT.match(comment)
        return {field["name"]: field["unit"]} if field else {}
    name = series["parameter"]
    if series["statistic"]:
        name += f"_{series['statistic']}"
    for clause in reversed(series["description"].split(",")[1:]):
        unit = clause.partition(" (")[0].strip()
        if _UNIT.search(unit):
            return {name: unit, f"{series['series']}_{name}": unit}
    return {}


def _add_dates(stack: BlockStack) -> None:
    dated = [name for name in stack.names if _is_dated(name)]
    for name in dated:
        stack.set_column(name, partial(stack.read_cells, name, _blank_unknown_days))
    if "date" in stack:
        return
    if dated[:1] == ["datetime"] and "tz_cd" in stack:
        stack.set_column("date", partial(_read_instants, stack))
    elif dated[:1] == ["sample_dt"] and "sample_tm" in stack and _SAMPLE_ZONE in stack:
        stack.set_column("date", partial(_read_sample_times, stack))
    elif dated:
        stack.set_column("date", partial(stack.read_dates, dated[0], _blank_unknown_days))
    elif "year_nu" in stack:
        stack.set_column("date", partial(_read_period_starts, stack))


def _blank_unknown_days(text: str) -> str:
    """Leave out the date of a historic peak, which has 00 for a month or a day that is unknown."""
    return _UNKNOWN_DAY.sub("", text) if "-00" in text else text


def _read_period_starts(stack: BlockStack) -> Array:
    """Return the first day of each year, month or day of a table of statistics."""
    month = stack.read_numbers("month_nu") if "month_nu" in stack else 1
    day = stack.read_numbers("day_nu") if "day_nu" in stack else 1
    return build_dates(stack.read_numbers("year_nu"), month, day)


def _read_instants(stack: BlockStack) -> Labels:
    """Put clock times in UTC, since one hour of them comes twice each autumn."""
    return _convert_to_utc(stack.read_dates("datetime", _blank_unknown_days), stack, "tz_cd")


def _read_sample_times(stack: BlockStack) -> Array | Labels:
    """Return the instants of water samples, or their days if some have no time."""
    days = stack.read_dates("sample_dt", _blank_unknown_days)
    hours = read_clock(objects([cell.strip() for cell in stack.read_cells("sample_tm")]))
    if np.isnan(hours).any():
        return days
    return _convert_to_utc(add_clock(days, hours), stack, _SAMPLE_ZONE)


def _convert_to_utc(times: Array, stack: BlockStack, zone_column: str) -> Labels:
    codes, zones = number_items(stack.read_cells(zone_column))
    local = "datetime" if zone_column == "tz_cd" else "sample_dt"
    for code, zone in enumerate(zones):
        if zone.strip() not in _HOURS_BEHIND_UTC:
            raise BadCell(
                np.argmax(codes == code),
                f"the time zone {quote_cell(zone)} is not known. Use {local!r}, the local time.",
            )
    hours = np.array([_HOURS_BEHIND_UTC[zone.strip()] for zone in zones], "m8[h]")
    return Labels(np.arange(len(times)), times + hours[codes], zoned=True)


FORMAT = FileFormat("usgs", _is_usgs, _open_usgs)
