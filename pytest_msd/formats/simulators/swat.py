"""SWAT's output.rch, output.sub, output.hru, output.rsv, output.sed and watout.dat.

Their fields have fixed widths, and both the names and the values may touch. Most have no year: a
row's `MON` is a day of the year, a month, a year, or the number of years in the run's average.
"""

import re
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.formats.simulators.lines import CellSpans, RowBlock, TextLines
from pytest_msd.formats.simulators.stack import BlockStack
from pytest_msd.tables.files import File, FileFormat
from pytest_msd.tables.period import MONTH, YEAR, Period
from pytest_msd.tables.table import Array, Table
from pytest_msd.tables.times.parts import build_dates, build_dates_from_day_of_year
from pytest_msd.tables.times.timing import Timing

_TIME_NAMES = r" +(?:MON|MO +DA +YR|DAY +DET)"
_HEADER = re.compile(
    rf"(?m)^(?:(?: +(?:RCH +GIS|SUB +GIS|RES)|LULC +HRU +GIS +SUB +MGT){_TIME_NAMES}"
    r"| Year +Day(?: +Step)?(?= +FLOWm\^3/s))"
)
_NAME_WIDTHS = {"RCH": 12, "RES": 12, "SUB": 10, "LULC": 10, "Year": 11}
"""By the first name of the header."""
_ROW_LABEL = re.compile(r"REACH|BIGSUB|RES\b|")
# An area has five digits and no zero before its point, and so follows MON with no space.
_FIRST_VALUE = re.compile(r"\.[0-9]{5}E[+-]|-?0\.[0-9]{3,4}E[+-]")
_VALUE = re.compile(
    r" *(?:-?[0-9]*\.(?:[0-9]+(?:E[+-][0-9]{2}|[+-][0-9]{3}(?![0-9.]))|[0-9]{3})"
    r"|NaN|[+-]?Inf(?:inity)?)"
)
_SETTING = re.compile(r"(?m)^ *([0-9]+) *\| *(IYR|NYSKIP|IPRINT)\b")
_HEAD_LETTERS = 4000
_LEAST_YEAR = 367
_PRINTS_DAYS = 1
"""The IPRINT of daily output."""


class _RunSettings(NamedTuple):
    """What file.cio says of the output."""

    first_year: int
    is_daily: bool


def _is_swat(file: File) -> bool:
    return bool(_HEADER.search(file.head_text, 0, _HEAD_LETTERS))


def _open_swat(file: File) -> Table:
    lines = TextLines(file.origin, file.text)
    head = _HEADER.search(lines.text, 0, _HEAD_LETTERS)
    if not head:
        raise InputError(
            f"{file.origin} has no header such as 'RCH      GIS   MON', as SWAT's output has. "
            "Remove 'format', or add the header."
        )
    header = int(lines.ends.searchsorted(head.start()))
    rows = _find_rows(lines, header)
    if not len(rows):
        raise InputError(f"{file.origin} has a header but no rows. Check what wrote it.")
    keys = head[0].split()
    width = _NAME_WIDTHS[keys[0]]
    names = keys + _cut_names(lines[header][len(head[0]) :], width)
    edges = _find_edges(lines, rows[0], len(keys), width)
    if len(edges) <= len(names):
        raise lines.describe_miscount(rows[0], max(len(edges) - 1, 0), len(names))
    # Some releases print more values than names.
    names += [f"column {number}" for number in range(len(names) + 1, len(edges))]
    _require_same_fields(lines, rows, edges)
    block = RowBlock(names, rows, partial(_locate_column, lines.starts[rows], edges))
    stack = BlockStack(file, lines, [block], codes=())
    period = _add_date(stack, keys)
    timings = {"date": lambda read: Timing(period)} if period else {}
    return stack.make_table("swat", timings=timings)


def _find_rows(lines: TextLines, header: int) -> Array:
    """Return the lines below the header, but for blank ones and comments."""
    rows = np.arange(header + 1, len(lines))
    lengths = lines.ends[rows] - lines.starts[rows]
    is_row = lines.first_letters[rows] != ord("#")
    for index in np.flatnonzero(lengths < lengths.max(initial=0) // 2 + 1).tolist():
        is_row[index] &= bool(lines[rows[index]].strip())
    filled: Array = rows[is_row]
    return filled


def _cut_names(text: str, width: int) -> list[str]:
    text = text.rstrip()
    # The first name may have a wider field, and all the others end where their fields do.
    first = re.match(r" *AREAkm2", text)
    ends = range(first.end() if first else width, len(text) + width, width)
    return [text[start:end].strip() for start, end in pairwise([0, *ends])]


def _find_edges(lines: TextLines, row: int, key_count: int, width: int) -> list[int]:
    """Return where the first field of a row starts, and where each field ends."""
    line = lines[row]
    label = _ROW_LABEL.match(line)
    first_value = _FIRST_VALUE.search(line)
    if not label or not first_value:
        return []
    keys = list(re.compile(r"\S+").finditer(line, label.end(), first_value.start()))
    if len(keys) < key_count:
        return []
    edges = [label.end(), *(key.end() for key in keys[:key_count])]
    while True:
        value = _VALUE.match(line, edges[-1])
        field = line[edges[-1] : edges[-1] + width]
        if value:
            edges.append(value.end())
        elif field == "*" * width:
            edges.append(edges[-1] + width)
        else:
            return edges


def _require_same_fields(lines: TextLines, rows: Array, edges: list[int]) -> None:
    """Refuse a row whose values do not end where those of the first row do."""
    starts = lines.starts[rows]
    is_bad = lines.ends[rows] - starts < edges[-1]
    # A land use is the only field that need not reach its end.
    for edge in edges[2:]:
        is_bad |= lines.letters.take(starts + edge - 1, mode="clip") == ord(" ")
    is_bad |= lines.letters.take(starts + edges[-1], mode="clip") > ord(" ")
    if is_bad.any():
        raise InputError(
            f"{lines.place(rows[is_bad.argmax()])}: the row does not have the fields of the first "
            "row. If the file is cut short or was edited, run SWAT again."
        )


def _locate_column(line_starts: Array, edges: list[int], column: int) -> CellSpans:
    return CellSpans(line_starts + edges[column], line_starts + edges[column + 1])


def _add_date(stack: BlockStack, keys: list[str]) -> Period | None:
    """Offer the first day of each row's period. Return that period, if it is longer than a day."""
    read = stack.read_numbers
    if "YR" in keys:
        stack.set_column("date", lambda: build_dates(read("YR"), read("MO"), read("DA")))
        return None
    if "Year" in keys:
        stack.set_column("date", lambda: build_dates_from_day_of_year(read("Year"), read("Day")))
        return None

    name = "MON" if "MON" in keys else "DAY"
    is_average = np.array(["." in cell for cell in stack.read_cells(name)])
    numbers = np.where(is_average, np.nan, read(name))
    is_year = numbers >= _LEAST_YEAR
    steps = np.where(is_year, np.nan, numbers)
    if np.isnan(steps).all():
        if is_year.any():
            stack.set_column("date", lambda: build_dates(numbers, 1, 1))
        return YEAR if is_year.any() else None

    settings = _read_settings(stack.file)
    years = _find_years(steps, np.where(is_year, numbers, np.nan), settings)
    if years is None:
        return None
    is_daily = np.nanmax(steps) > YEAR.months or name == "DAY"
    if is_daily or (settings and settings.is_daily and not is_year.any()):
        stack.set_column("date", lambda: build_dates_from_day_of_year(years, steps))
        return None
    stack.set_column("date", lambda: build_dates(years, steps, 1))
    return MONTH


def _find_years(steps: Array, totals: Array, settings: _RunSettings | None) -> Array | None:
    """Return the year of each day or month, or None if nothing tells it.

    Args:
        steps: The day or the month of each row, or NaN.
        totals: The year of each row that sums up the year above it, or NaN.
        settings: Those of the run, if they are known.
    """
    (step_rows,) = (~np.isnan(steps)).nonzero()
    (total_rows,) = (~np.isnan(totals)).nonzero()
    starts_year = np.diff(steps[step_rows]) < 0
    starts_year |= np.diff(total_rows.searchsorted(step_rows)) > 0
    if len(total_rows):
        first_year = totals[total_rows[0]] - starts_year[step_rows[1:] < total_rows[0]].sum()
    elif settings:
        first_year = settings.first_year
    else:
        return None
    years = np.full(len(steps), np.nan)
    years[step_rows] = first_year + np.append(0, starts_year.cumsum())
    return years


def _read_settings(file: File) -> _RunSettings | None:
    """Read the file.cio that is beside the output, if there is one."""
    try:
        text = file.path.with_name("file.cio").read_text("latin-1")
    except OSError:
        return None
    settings = {name: int(value) for value, name in _SETTING.findall(text)}
    if "IYR" not in settings:
        return None
    first_year = settings["IYR"] + settings.get("NYSKIP", 0)
    return _RunSettings(first_year, settings.get("IPRINT") == _PRINTS_DAYS)


FORMAT = FileFormat("swat", _is_swat, _open_swat)
