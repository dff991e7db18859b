"""DSSAT's dates: a year and a day of the year, in one number or in two."""

import re
from collections.abc import Iterable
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
    early = stack.file.options.early_years
    if "DATE" in stack:
        stack.set_column("DATE", lambda: _decode_dates(stack.read_values("DATE"), early))
        stack.add_alias("date", "DATE")
    elif "DOY" in stack and is_measured and (stack.read_numbers("DOY") >= _ONE_YEAR).any():
        stack.set_column("date", lambda: _decode_dates(stack.read_numbers("DOY"), early))
    for name in filter(_EVENT.fullmatch, stack.names):
        stack.set_column(name, partial(_read_events, stack, name, is_measured))


def find_early_years(measured: Iterable[Array], simulated: Iterable[Array]) -> frozenset[int]:
    """Return the years before 1936 that measured dates of two-digit years must stand for.

    DSSAT takes the century from its weather files, so only its output shows it.

    Args:
        measured: Columns as they are read by default. Those that hold no dates are ignored.
        simulated: Columns of the output, likewise. They are read only as far as they could matter.
    """
    doubtful = {
        year for year in _list_years(measured) if 2000 <= year <= 2000 + _LAST_YEAR_AFTER_2000
    }
    if not doubtful:
        return frozenset()
    near: set[int] = set()
    for column in simulated:
        # A sample may be from just before or after the simulated season.
        near.update(year + step for year in _list_years([column]) for step in (-1, 0, 1))
        if doubtful <= near:
            break
    return frozenset(year - 100 for year in doubtful - near if year - 100 in near)


def _list_years(columns: Iterable[Array]) -> set[int]:
    years: set[int] = set()
    for column in columns:
        if column.dtype.kind == "M":
            since_1970 = column[~np.isnat(column)].astype("M8[Y]").astype(int)
            years.update((np.unique(since_1970) + 1970).tolist())
    return years


def _read_year_and_day(stack: BlockStack) -> Array:
    # DSSAT prints two digits if its weather file has no more.
    years = _add_century(stack.read_numbers("YEAR"), frozenset())
    return build_dates_from_day_of_year(years, stack.read_numbers("DOY"))


def _add_century(years: Array, early_years: frozenset[int]) -> Array:
    """Return years in which those of two digits have four."""
    is_recent = years <= _LAST_YEAR_AFTER_2000
    if early_years:
        is_recent &= ~np.isin(years + 1900, list(early_years))
    centuries = np.where(is_recent, 2000, 1900)
    return np.where((years >= 0) & (years < 100), years + centuries, years)


def _split_year_and_day(values: Array, early_years: frozenset[int]) -> tuple[Array, Array]:
    """Split YYDDD and YYYYDDD, whose leading zeros may be lost. Zero or less means no date."""
    # An infinity would make NaN, and pass as no date.
    known = np.where(values > 0, values.clip(max=1e9), np.nan)
    year, day = np.divmod(known, _ONE_YEAR)
    return _add_century(year, early_years), day


def _decode_dates(values: Array, early_years: frozenset[int]) -> Array:
    if values.dtype.kind == "M":
        return values
    year, day = _split_year_and_day(values, early_years)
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
    early = stack.file.options.early_years
    lacks_year = (values > 0) & (values < _ONE_YEAR)
    if not lacks_year.any():
        return _decode_dates(values, early)
    cells = stack.read_cells(name)
    # With its zeros, 00123 is a day of the year 2000.
    lacks_year &= np.array([not _DAY_OF_2000.match(cell) for cell in cells])
    dates = _decode_dates(np.where(lacks_year, np.nan, values), early)
    if not lacks_year.any():
        return dates

    starts = _read_simulation_starts(stack.file) if is_measured else {}
    if starts:
        # A treatment that the X file lacks is never simulated, so any start of its trial will do.
        any_start = starts[min(starts)]
        treatments = stack.read_numbers("TRNO").tolist()
        row_starts = np.array([starts.get(treatment, any_start) for treatment in treatments])
        following = _find_next_days(values, np.where(lacks_year, row_starts, np.nan), early)
        return np.where(lacks_year, following, dates)
    if np.isnat(dates).all():
        return ["" if value <= 0 else cell for value, cell in zip(values, cells, strict=True)]
    row = lacks_year.argmax()
    raise BadCell(
        row,
        f"{quote_cell(cells[row])} has no year, unlike the other dates. Write it as "
        "YYDDD, or put the experiment's X file beside this one.",
    )


def _find_next_days(days_of_year: Array, starts: Array, early_years: frozenset[int]) -> Array:
    """Return the first such day after each start, as DSSAT does. A start is YYDDD, or NaN."""
    year, start_day = _split_year_and_day(starts, early_years)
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
