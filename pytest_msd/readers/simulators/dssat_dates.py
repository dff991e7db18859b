"""DSSAT's dates: a year and a day of the year, in one number or in two."""

import re
from functools import partial

import numpy as np

from pytest_msd.readers.cells import BadCell, shown
from pytest_msd.readers.dates import from_day_of_year
from pytest_msd.readers.files import File
from pytest_msd.readers.options import DEFAULTS
from pytest_msd.readers.simulators.stack import Stack
from pytest_msd.table import Array

LAST_YEAR_OF_THIS_CENTURY = 35
"""DSSAT reads a two-digit year up to this as 20YY, and a later one as 19YY."""
_EVENT = re.compile(
    r"[A-Z][A-Z0-9]?DAT[E0-9]?|MMDAT|R[1-9]AT|PD[1F]T|BR[1-4]D|Z\d\dD|LF[35]D|AP1D|DRID|EEMD|LLFD|TSPD"
)
"""The codes that DSSAT gives to the dates of events, such as ADAT for anthesis."""


def add_dates(stack: Stack, file: File, measured: bool) -> None:
    """Give a series its `date`, and turn the events of a season into dates."""
    if "YEAR" in stack and "DOY" in stack:
        stack.put("date", lambda: from_day_of_year(stack.numbers("YEAR"), stack.numbers("DOY")))
        return
    if "DATE" in stack:
        stack.put("DATE", lambda: _dates(stack.values("DATE")))
        stack.alias("date", "DATE")
    elif "DOY" in stack and measured and (stack.numbers("DOY") >= 1000).any():
        stack.put("date", lambda: _dates(stack.numbers("DOY")))
    for name in filter(_EVENT.fullmatch, stack.names):
        stack.put(name, partial(_events, stack, name, file if measured else None))


def _dates(values: Array) -> Array:
    """Read YYDDD and YYYYDDD, whose leading zeros may be lost. Zero or less means no date."""
    if values.dtype.kind == "M":
        return values
    year, day = np.divmod(np.where(values > 0, values.clip(max=1e9), np.nan), 1000)
    century = np.where(year <= LAST_YEAR_OF_THIS_CENTURY, 2000, np.where(year < 100, 1900, 0))
    if (bad := (year >= 100) & (year < 1000)).any():
        problem = f"{values[bad.argmax()]:.10g} is not a date. Write it as YYDDD or YYYYDDD."
        raise BadCell(int(bad.argmax()), problem)
    return from_day_of_year(year + century, day)


def _events(stack: Stack, name: str, measurements: File | None) -> Array | list[str]:
    """Read a column in which a number below 1000 is only a day of the year."""
    values = stack.values(name)
    if values.dtype.kind == "M" or not (bare := (values > 0) & (values < 1000)).any():
        return _dates(values)
    starts = _starts(measurements) if measurements else {}
    cells = stack.cells(name)
    # With its zeros, 00123 is a day of the year 2000.
    bare &= np.array([not cell.strip().startswith("00") or len(cell.strip()) < 5 for cell in cells])
    if not starts and not ((values > 0) & ~bare).any():
        return cells
    treatments = stack.numbers("TRNO") if starts else np.zeros(len(cells))
    start = np.array([starts.get(treatment, np.nan) for treatment in treatments.tolist()])
    if (lost := bare & np.isnan(start)).any():
        raise BadCell(
            lost.argmax(),
            f"{shown(cells[lost.argmax()])} is a day with no year, and no X file beside this one "
            "gives the start of its treatment. Write it as YYDDD.",
        )
    # As in DSSAT, it is the first such day after the start of the simulation.
    year, day = np.divmod(start, 1000)
    year = np.where(year < 100, (year + (values <= day)) % 100, year + (values <= day))
    return _dates(np.where(bare, year * 1000 + values, values))


def _starts(file: File) -> dict[float, int]:
    """Return when each treatment's simulation starts, from the X file beside this one."""
    name = file.path.name
    path = file.path.with_name(name[:-1] + ("x" if name[-1].islower() else "X"))
    if not re.search(r"\.\w\w[AT]$", name, re.I) or not path.is_file():
        return {}
    text = File(path, file.origin[:-1] + path.name[-1], DEFAULTS).text
    begins, start = _levels(text, "START"), _levels(text, "SDATE")
    control, planting, planted = _levels(text, "SM"), _levels(text, "MP"), _levels(text, "PDATE")
    dates = {
        float(treatment): planted.get(planting.get(treatment, ""), "")
        if begins.get(level) in ("P", "E")
        else start.get(level, "")
        for treatment, level in control.items()
    }
    return {key: int(date) for key, date in dates.items() if re.fullmatch("[0-9]{1,7}", date)}


def _levels(text: str, name: str) -> dict[str, str]:
    """Return a field of an X file, by the number that starts its row."""
    levels: dict[str, str] = {}
    field = None
    for line in text.split("\n"):
        if line.startswith(("@", "*")):
            field = re.search(rf" +{name}\b", line) if line.startswith("@") else None
        elif field and (level := re.match(" ?[0-9]{1,3}", line[:3].removeprefix(" "))):
            levels.setdefault(level[0].strip(), line[field.start() : field.end()].strip())
    return levels
