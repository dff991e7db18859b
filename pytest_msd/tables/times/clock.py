"""A time of day in a column of its own, beside the date."""

import re

import numpy as np

from pytest_msd.tables.cells import BadCell, quote_cell
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.numbers import MISSING
from pytest_msd.tables.table import Array, Floats
from pytest_msd.tables.times import MICROSECONDS_PER_DAY, NOT_A_DATE

_CLOCK = re.compile(
    r"(?P<hours>[0-9]{1,2}):(?P<minutes>[0-5][0-9])"
    r"(?::(?P<seconds>[0-5][0-9](?:\.[0-9]{1,9})?))? ?(?P<half>[AP]M)?",
    re.IGNORECASE,
)


def read_clock(cells: Array) -> Floats:
    """Return text such as 6:30 as hours, or NaN if it is missing. Other text raises BadCell."""
    codes, distinct = number_values(cells)
    hours = np.full(len(distinct), np.nan)
    for code, cell in enumerate(distinct.tolist()):
        if cell in MISSING:
            continue
        hours[code] = _parse_clock(cell)
        if not hours[code] <= 24:
            problem = f"{quote_cell(cell)} is not a time of day such as 6:30. Correct it."
            raise BadCell(np.argmax(codes == code), problem)
    return hours[codes]


def add_clock(days: Array, hours: Floats) -> Array:
    """Return the instants that are so many hours into some days."""
    if days.dtype.kind != "M":
        if np.isnan(days).all():
            return np.full(len(days), NOT_A_DATE)
        row = np.isnan(days).argmin()
        raise BadCell(row, f"{days[row]:g} is not a date. Correct it, or set 'date_format'.")
    microseconds = np.rint(hours * (MICROSECONDS_PER_DAY / 24))
    return np.asarray(days.astype("M8[D]") + microseconds.astype("m8[us]"))


def _parse_clock(cell: str) -> float:
    match = _CLOCK.fullmatch(cell)
    if not match:
        return np.nan
    hours = int(match["hours"])
    if match["half"] and hours <= 12:
        hours = hours % 12 + (12 if match["half"].upper() == "PM" else 0)
    return hours + int(match["minutes"]) / 60 + float(match["seconds"] or 0) / 3600
