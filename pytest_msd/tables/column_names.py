"""The names that a table offers: its own, the derived ones, and the user's renaming."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from pytest_msd.errors import InputError, suggestion
from pytest_msd.spelling import find_name, fold_spelling
from pytest_msd.tables.table import Array
from pytest_msd.tables.times.clock import add_clock
from pytest_msd.tables.times.parts import (
    build_dates,
    build_dates_from_day_of_year,
    build_logged_times,
)
from pytest_msd.units.names import split_unit

MAX_COLUMNS = 20_000

_NAMES_OF_PARTS = {
    "year": ("year", "yr", "yyyy"),
    "month": ("month", "mnth", "mon", "mo", "mm"),
    "day": ("day", "dd", "dom", "dy", "dayofmonth"),
    "doy": ("doy", "dayofyear", "yday", "jday", "julianday", "julian", "yearday"),
    "hour": ("hour",),
    "minute": ("minute",),
}
_PART_BY_NAME = {name: part for part, names in _NAMES_OF_PARTS.items() for name in names}


class DerivedColumn(NamedTuple):
    """A column that is computed on request, such as a date from a year and its day."""

    sources: tuple[str, ...]
    """Columns as the file names them."""
    compute: Callable[..., Array]
    """Takes each source as numbers. Returns numbers or datetime64[us], or raises BadCell."""
    hour: str | None = None
    """The source that holds the hour, if any."""
    clock: str | None = None
    """The source that holds a time such as 6:30, if any. `compute` gets it in hours."""


class ColumnNames(NamedTuple):
    """A table's names, and what each stands for."""

    positions: Mapping[str, int]
    """The position of each column, by the file's name for it."""
    offered: Mapping[str, int | DerivedColumn]
    """A position or a computation, by the name that callers use."""
    renamed: Mapping[str, str]
    """The name that callers use, by the file's, where they differ."""
    repeated: frozenset[str]
    """Names that head several columns, so that asking for one is ambiguous."""
    derived: frozenset[str]
    """The names that callers use for what is no column of the file."""
    units: Mapping[str, str]
    """Those of names such as 'rain [mm]' and 'yield (t/ha)', by the name that callers use."""


def name_columns(
    origin: str,
    names: Sequence[str],
    rename: tuple[tuple[str, str], ...],
    derived: Mapping[str, DerivedColumn] | None = None,
    plain: bool = False,
) -> ColumnNames:
    """Work out the names that a table offers.

    Args:
        origin: What messages call the table.
        names: The file's names, which may be empty or repeated.
        rename: Pairs of a name in the file and the name that the user wants.
        derived: The columns that the format adds.
        plain: Whether to add a date from its parts, and to take units from the names.
    """
    try:
        return _name_columns(tuple(names), rename, tuple((derived or {}).items()), plain)
    except InputError as error:
        raise InputError(f"{origin} {error}") from None


# Many files share one header, so the origin is left out of what is cached.
@lru_cache(maxsize=128)
def _name_columns(
    names: tuple[str, ...],
    rename: tuple[tuple[str, str], ...],
    derived: tuple[tuple[str, DerivedColumn], ...],
    plain: bool,
) -> ColumnNames:
    if len(names) > MAX_COLUMNS:
        raise InputError(f"has {len(names)} columns, over the limit of {MAX_COLUMNS}. Split it.")
    positions, copied = _make_names_unique(names)
    columns: dict[str, int | DerivedColumn] = {**positions, **dict(derived)}
    renamed = {_find_name_to_rename(old, list(columns)): new for old, new in rename}
    offered = {renamed.get(name, name): column for name, column in columns.items()}
    if len(offered) < len(columns):
        uses = Counter(renamed.get(name, name) for name in columns)
        name = uses.most_common(1)[0][0]
        raise InputError(f"would have two columns called {name!r}. Rename the other one too.")

    units = {}
    if plain:
        file_names = {renamed.get(name, name): name for name in positions}
        date = _derive_date(file_names)
        if date is not None:
            offered.setdefault("date", date)
        moment = _join_date_and_clock(file_names)
        if moment is not None:
            offered["datetime"] = moment
        for name in names:
            _, unit = split_unit(name)
            if unit:
                units[renamed.get(name, name)] = unit
    repeated = [name for name in copied if name not in renamed and f"{name} (2)" not in renamed]
    added = list(offered)[len(positions) :]
    return ColumnNames(positions, offered, renamed, frozenset(repeated), frozenset(added), units)


def _make_names_unique(names: Sequence[str]) -> tuple[dict[str, int], list[str]]:
    """Return the position of each column by a name of its own, and the names that were repeated."""
    positions: dict[str, int] = {}
    copies: Counter[str] = Counter()
    for position, written in enumerate(names):
        name = written or f"column {position + 1}"
        unique = name
        while unique in positions:
            copies[name] += 1
            unique = f"{name} ({copies[name] + 1})"
        positions[unique] = position
    return positions, list(copies)


def _find_name_to_rename(name: str, names: Sequence[str]) -> str:
    found = find_name(name, names)
    if found is None:
        raise InputError(f"has no column {name!r} to rename. {suggestion(name, names)}")
    return found


def _derive_date(file_names: Mapping[str, str]) -> DerivedColumn | None:
    """Offer a date where a table has its parts, and no column of that name.

    Args:
        file_names: The file's name for each column, by the name that callers use.
    """
    bare_names = [re.sub(r"[ _.-]", "", fold_spelling(name)) for name in file_names]
    if "date" in bare_names:
        return None
    mm_is_month = "dd" in bare_names or "yyyy" in bare_names
    columns: dict[str, str] = {}
    part = None
    for bare_name, file_name in zip(bare_names, file_names.values(), strict=True):
        part = _identify_date_part(bare_name, part, mm_is_month)
        if part:
            columns.setdefault(part, file_name)

    clock = []
    if "hour" in columns:
        clock = [columns[part] for part in ("hour", "minute") if part in columns]
    if {"year", "month", "day"} <= columns.keys():
        sources = (columns["year"], columns["month"], columns["day"], *clock)
        return DerivedColumn(sources, build_dates, columns.get("hour"))
    if {"year", "doy"} <= columns.keys():
        sources = (columns["year"], columns["doy"], *clock)
        build = build_logged_times if clock else build_dates_from_day_of_year
        return DerivedColumn(sources, build, columns.get("hour"))
    return None


def _join_date_and_clock(file_names: Mapping[str, str]) -> DerivedColumn | None:
    """Offer `datetime` where a table has a `date` and a `time`, and no column of that name."""
    by_folded = {fold_spelling(name): file_name for name, file_name in file_names.items()}
    if "date" not in by_folded or "datetime" in by_folded:
        return None
    # Raven starts its rows with the days since the start, the date and the clock.
    first_names = [name.partition("[")[0].strip() for name in list(by_folded)[:3]]
    clock = by_folded.get("hour" if first_names == ["time", "date", "hour"] else "time")
    if clock is None:
        return None
    return DerivedColumn((by_folded["date"], clock), add_clock, clock=clock)


def _identify_date_part(name: str, previous_part: str | None, mm_is_month: bool) -> str | None:
    """Return the part of a date that a column holds, given the part in the column before it."""
    # Elsewhere, these names stand for humidity, rain or a minimum.
    if previous_part in ("day", "doy") and name in ("hr", "hh"):
        return "hour"
    if previous_part == "hour" and name in ("min", "mn", "mi", "mm"):
        return "minute"
    if name == "mm" and not mm_is_month:
        return None
    return _PART_BY_NAME.get(name)
