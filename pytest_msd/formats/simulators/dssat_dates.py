"""DSSAT's dates: a year and a day of the year, in one number or in two."""

import re
from functools import partial

import numpy as np

from pytest_msd.formats.simulators.stack import BlockStack
from pytest_msd.tables.cells import BadCell, quote_cell
from pytest_msd.tables.files import File
from pytest_msd.tables.options import DEFAULTS
from pytest_msd.tables.table import Array
from pytest_msd.tables.times.parts import build_dates_from_day_of_year

_LAST_YEAR_AFTER_2000 = 35
"""DSSAT reads a two-digit year up to this as 20YY, and a later one as 19YY."""
_ONE_YEAR = 1000
"""What a year adds to a number of the form YYDDD."""
_EVENT = re.compile(
    r"(?:[AEFGHIMPST]|B[1-9]|SP|SQ|MM)DAT[E0-9]?|R[1-9]AT|PD[1F]T"
    r"|BR[1-4]D|Z[0-9]{2}D|LF[35]D|AP1D|DRID|EEMD|LLFD|TSPD"
)
"""The codes that DSSAT gives to the dates of events, such as ADAT for anthesis."""
_DAY_OF_2000 = re.compile(r" *00[0-9]{3}")


def add_dates(stack: BlockStack, is_measured: bool) -> None:
    """Give a series its `date`, and turn the events of a season into dates."""
    if "YEAR" in stack and "DOY" in stack:
        stack.set_column("date", partial(_read_year_and_day, stack))
        return
    if "DATE" in stack:
        stack.set_column("DATE", lambda: _decode_dates(stack.read_values("DATE")))
        stack.add_alias("date", "DATE")
    elif "DOY" in stack and is_measured and (stack.read_numbers("DOY") >= _ONE_YEAR).any():
        stack.set_column("date", lambda: _decode_dates(stack.read_numbers("DOY")))
    for name in filter(_EVENT.fullmatch, stack.names):
        stack.set_column(name, partial(_read_events, stack, name, is_measured))


def _read_year_and_day(stack: BlockStack) -> Array:
    return build_dates_from_day_of_year(stack.read_numbers("YEAR"), stack.read_numbers("DOY"))


def _split_year_and_day(values: Array) -> tuple[Array, Array]:
    """Split YYDDD and YYYYDDD, whose leading zeros may be lost. Zero or less means no date."""
    # An infinity would make NaN, and pass as no date.
    known = np.where(values > 0, values.clip(max=1e9), np.nan)
    year, day = np.divmod(known, _ONE_YEAR)
    year[year <= _LAST_YEAR_AFTER_2000] += 2000
    year[year < 100] += 1900
    return year, day


def _decode_dates(values: Array) -> Array:
    if values.dtype.kind == "M":
        return values
    year, day = _split_year_and_day(values)
    is_bad = (year < 1000) | (year > 9999)
    if is_bad.any():
        row = is_bad.argmax()
        raise BadCell(row, f"{values[row]:.10g} is not a date. Write it as YYDDD or YYYYDDD.")
    # The mean of several plots' dates has a fraction.
    return build_dates_from_day_of_year(year, np.floor(day), hour=day % 1 * 24)


def _read_events(stack: BlockStack, name: str, is_measured: bool) -> Array | list[str]:
    """Read a column in which a number below 1000 is only a day of the year.

    If no date has a year and none can be found, the days stay numbers.
    """
    values = stack.read_values(name)
    if values.dtype.kind == "M":
        return values
    lacks_year = (values > 0) & (values < _ONE_YEAR)
    if not lacks_year.any():
        return _decode_dates(values)
    cells = stack.read_cells(name)
    # With its zeros, 00123 is a day of the year 2000.
    lacks_year &= np.array([not _DAY_OF_2000.match(cell) for cell in cells])
    dates = _decode_dates(np.where(lacks_year, np.nan, values))
    if not lacks_year.any():
        return dates

    starts = _read_simulation_starts(stack.file) if is_measured else {}
    if starts:
        # A treatment that the X file lacks is never simulated, so any start of its trial will do.
        any_start = starts[min(starts)]
        treatments = stack.read_numbers("TRNO").tolist()
        row_starts = np.array([starts.get(treatment, any_start) for treatment in treatments])
        following = _find_next_days(values, np.where(lacks_year, row_starts, np.nan))
        return np.where(lacks_year, following, dates)
    if np.isnat(dates).all():
        return ["" if value <= 0 else cell for value, cell in zip(values, cells, strict=True)]
    row = lacks_year.argmax()
    raise BadCell(
        row,
        f"{quote_cell(cells[row])} has no year, unlike the other dates. Write it as "
        "YYDDD, or put the experiment's X file beside this one.",
    )


def _find_next_days(days_of_year: Array, starts: Array) -> Array:
    """Return the first such day after each start, as DSSAT does. A start is YYDDD, or NaN."""
    year, start_day = _split_year_and_day(starts)
    year[days_of_year <= start_day] += 1
    days = np.where(np.isnan(starts), np.nan, days_of_year)
    seconds = np.rint((days - 1) * 86_400).astype("m8[s]")
    dates: Array = build_dates_from_day_of_year(year, 1) + seconds
    return dates


def _read_simulation_starts(file: File) -> dict[float, int]:
    """Return when each treatment's simulation starts, from the X file beside an A or T file."""
    name = file.path.name
    letter = "x" if name[-1].islower() else "X"
    path = file.path.with_name(name[:-1] + letter)
    if not re.search(r"\.\w\w[AT]$", name, re.IGNORECASE) or not path.is_file():
        return {}
    text = File(path, file.origin[:-1] + letter, DEFAULTS).text
    start_rules = _read_field(text, "START")
    start_dates = _read_field(text, "SDATE")
    planting_levels = _read_field(text, "MP")
    planting_dates = _read_field(text, "PDATE")
    starts = {}
    for treatment, control_level in _read_field(text, "SM").items():
        # The simulation starts at planting, at emergence, or on a date of its own.
        if start_rules.get(control_level) in ("P", "E"):
            date = planting_dates.get(planting_levels.get(treatment, ""), "")
        else:
            date = start_dates.get(control_level, "")
        if re.fullmatch("0*[1-9][0-9]{0,6}", date):
            starts[float(treatment)] = int(date)
    return starts


def _read_field(text: str, name: str) -> dict[str, str]:
    """Return a field of an X file, by the number of the level that starts its row."""
    values: dict[str, str] = {}
    field = None
    for line in text.split("\n"):
        if line.startswith("*"):
            field = None
        elif line.startswith("@"):
            field = re.search(rf" +{name}\b", line)
        elif field:
            level = re.match(" *[0-9]+", line[:3])
            if level:
                values.setdefault(level[0].strip(), line[field.start() : field.end()].strip())
    return values
