"""DSSAT's dates: a year and a day of the year, in one number or in two."""

import re
from functools import partial

import numpy as np

from pytest_msd.formats.simulators.stack import Stack
from pytest_msd.tables.cells import BadCell, quote_cell
from pytest_msd.tables.files import File
from pytest_msd.tables.options import DEFAULTS
from pytest_msd.tables.table import Array
from pytest_msd.tables.times import from_day_of_year

_LAST_YEAR_AFTER_2000 = 35
"""DSSAT reads a two-digit year up to this as 20YY, and a later one as 19YY."""
_EVENT = re.compile(
    r"(?:[AEFGHIMPST]|B[1-9]|SP|SQ|MM)DAT[E0-9]?|R[1-9]AT|PD[1F]T"
    r"|BR[1-4]D|Z[0-9]{2}D|LF[35]D|AP1D|DRID|EEMD|LLFD|TSPD"
)
"""The codes that DSSAT gives to the dates of events, such as ADAT for anthesis."""
_OF_2000 = re.compile(r" *00[0-9]{3}")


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


def _year_and_day(values: Array) -> tuple[Array, Array]:
    """Split YYDDD and YYYYDDD, whose leading zeros may be lost. Zero or less means no date."""
    year, day = np.divmod(np.where(values > 0, values.clip(max=1e9), np.nan), 1000)
    return year + np.where(year <= _LAST_YEAR_AFTER_2000, 2000, np.where(year < 100, 1900, 0)), day


def _dates(values: Array) -> Array:
    if values.dtype.kind == "M":
        return values
    year, day = _year_and_day(values)
    if (bad := (year < 1000) | (year > 9999)).any():
        problem = f"{values[bad.argmax()]:.10g} is not a date. Write it as YYDDD or YYYYDDD."
        raise BadCell(int(bad.argmax()), problem)
    # The mean of several plots' dates has a fraction.
    return from_day_of_year(year, np.floor(day), day % 1 * 24)


def _events(stack: Stack, name: str, measurements: File | None) -> Array | list[str]:
    """Read a column in which a number below 1000 is only a day of the year."""
    values = stack.values(name)
    if values.dtype.kind == "M" or not (bare := (values > 0) & (values < 1000)).any():
        return _dates(values)
    cells = stack.cells(name)
    # With its zeros, 00123 is a day of the year 2000.
    bare &= np.array([not _OF_2000.match(cell) for cell in cells])
    dates = _dates(np.where(bare, np.nan, values))
    starts = _starts(measurements) if measurements and bare.any() else {}
    if starts:
        # A treatment that the X file lacks is never simulated, so any start of its trial will do.
        usual = starts[min(starts)]
        start = np.array([starts.get(number, usual) for number in stack.numbers("TRNO").tolist()])
        # As in DSSAT, it is the first such day after the start of the simulation.
        year, day = _year_and_day(np.where(bare, start, np.nan))
        seconds = np.rint((values[bare] - 1) * 86400).astype("m8[s]")
        dates[bare] = from_day_of_year(year + (values <= day), 1)[bare] + seconds
    elif bare.any():
        if np.isnat(dates).all():
            return ["" if value <= 0 else cell for value, cell in zip(values, cells, strict=True)]
        raise BadCell(
            bare.argmax(),
            f"{quote_cell(cells[bare.argmax()])} has no year, unlike the other dates. Write it as "
            "YYDDD, or put the experiment's X file beside this one.",
        )
    return dates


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
    return {
        key: int(date) for key, date in dates.items() if re.fullmatch("0*[1-9][0-9]{0,6}", date)
    }


def _levels(text: str, name: str) -> dict[str, str]:
    """Return a field of an X file, by the number that starts its row."""
    levels: dict[str, str] = {}
    field = None
    for line in text.split("\n"):
        if line.startswith(("@", "*")):
            field = re.search(rf" +{name}\b", line) if line.startswith("@") else None
        elif field and (level := re.match(" *[0-9]+", line[:3])):
            levels.setdefault(level[0].strip(), line[field.start() : field.end()].strip())
    return levels
