"""USGS RDB: `#` comments, tabs, and under each header a row of formats such as `5s 15s 20d`."""

import re
from functools import partial

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.formats.simulators.lines import ABOVE_HEADER, RowBlock, TextLines
from pytest_msd.formats.simulators.separated import SeparatedCells
from pytest_msd.formats.simulators.stack import BlockStack
from pytest_msd.tables.cells import BadCell, quote_cell
from pytest_msd.tables.files import File, FileFormat
from pytest_msd.tables.labels import number_items
from pytest_msd.tables.table import Array, Labels, Table
from pytest_msd.tables.times.parts import build_dates

_FORMATS_ROW = re.compile(
    r'"?[0-9]+[sdn]"?(?:(?P<delimiter>[\t,;])"?[0-9]+[sdn]"?)++[ \t,;"]*$',
    re.IGNORECASE | re.MULTILINE,
)
_HEAD = re.compile(rf"{ABOVE_HEADER}(?P<names>.*+)\n{_FORMATS_ROW.pattern}", _FORMATS_ROW.flags)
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
    _add_dates(stack)
    units = {}
    for comment in lines.find_lines_starting("#"):
        units.update(_read_units(lines[comment]))
    return stack.make_table("usgs", {name: unit for name, unit in units.items() if name in stack})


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
    dated = [name for name in stack.names if name == "datetime" or name.endswith("_dt")]
    for name in dated:
        stack.set_column(name, partial(stack.read_cells, name, _blank_unknown_days))
    if "date" in stack:
        return
    if dated[:1] == ["datetime"] and "tz_cd" in stack:
        stack.set_column("date", partial(_read_instants, stack))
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
    times = stack.read_dates("datetime", _blank_unknown_days)
    codes, zones = number_items(stack.read_cells("tz_cd"))
    for code, zone in enumerate(zones):
        if zone.strip() not in _HOURS_BEHIND_UTC:
            raise BadCell(
                np.argmax(codes == code),
                f"the time zone {quote_cell(zone)} is not known. Use 'datetime', the local time.",
            )
    hours = np.array([_HOURS_BEHIND_UTC[zone.strip()] for zone in zones], "m8[h]")
    return Labels(np.arange(len(times)), times + hours[codes], zoned=True)


FORMAT = FileFormat("usgs", _is_usgs, _open_usgs)
