"""The names that a table offers: its own, the derived ones, and the user's renaming."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from pytest_msd.errors import InputError, suggestion
from pytest_msd.spelling import find_name, fold_spelling
from pytest_msd.tables.table import Array
from pytest_msd.tables.times import from_day_of_year, from_parts

MAX_COLUMNS = 20_000

_PARTS = {
    "year": ("year", "yr", "yyyy"),
    "month": ("month", "mon", "mo", "mm"),
    "day": ("day", "dd", "dom", "dy", "dayofmonth"),
    "doy": ("doy", "dayofyear", "yday", "jday", "julianday", "julian", "yearday"),
    "hour": ("hour",),
    "minute": ("minute",),
}
_AFTER = {
    **{(day, name): "hour" for day in ("day", "doy") for name in ("hr", "hh")},
    **{("hour", name): "minute" for name in ("min", "mn", "mi", "mm")},
}
"""Names that are a part only just after another. Elsewhere they are humidity, rain or a minimum."""
_PART_OF = {name: part for part, names in _PARTS.items() for name in names}
_UNIT_IN_NAME = r"(?s).*?\S(?: ?\[([^\[\]]+)\]| \((.+)\))"


class Derived(NamedTuple):
    """A column that is computed on request: `Derived(("YEAR", "DOY"), from_day_of_year)`."""

    sources: tuple[str, ...]
    """Columns as the file names them."""
    compute: Callable[..., Array]
    """Takes each source as numbers. Returns numbers or datetime64[us], or raises BadCell."""


class Header(NamedTuple):
    """A table's names, and what each stands for."""

    own: Mapping[str, int]
    """The position of each column, by the file's name for it."""
    offered: Mapping[str, int | Derived]
    """By the name that callers use."""
    renamed: Mapping[str, str]
    repeated: frozenset[str]
    """Names that head several columns, so that asking for one is ambiguous."""
    derived: frozenset[str]
    units: Mapping[str, str]
    """Those of names such as 'rain [mm]' and 'yield (t/ha)', by the name that callers use."""


@lru_cache(maxsize=128)
def header_of(
    names: tuple[str, ...],
    derived: tuple[tuple[str, Derived], ...],
    rename: tuple[tuple[str, str], ...],
    plain: bool,
) -> Header:
    """Work out the names. An error's message is to follow the table's origin."""
    if len(names) > MAX_COLUMNS:
        raise InputError(f"has {len(names)} columns, over the limit of {MAX_COLUMNS}. Split it.")
    own: dict[str, int] = {}
    copies: Counter[str] = Counter()
    for position, name in enumerate(names):
        unique = name = name or f"column {position + 1}"
        while unique in own:
            copies[name] += 1
            unique = f"{name} ({copies[name] + 1})"
        own[unique] = position
    columns: dict[str, int | Derived] = {**own, **dict(derived)}
    renamed = {_own_name(old, list(columns)): new for old, new in rename}
    offered = {renamed.get(name, name): column for name, column in columns.items()}
    if len(offered) < len(columns):
        name = Counter(renamed.get(name, name) for name in columns).most_common(1)[0][0]
        raise InputError(f"would have two columns called {name!r}. Rename the other one too.")
    if plain and (date := _date_from({renamed.get(name, name): name for name in own})):
        offered.setdefault("date", date)
    repeated = {name for name in copies if renamed.keys().isdisjoint((name, f"{name} (2)"))}
    units = {renamed.get(name, name): unit for name in names if plain and (unit := _unit_in(name))}
    added = frozenset(list(offered)[len(own) :])
    return Header(own, offered, renamed, frozenset(repeated), added, units)


def _unit_in(name: str) -> str:
    found = name.endswith((")", "]")) and re.fullmatch(_UNIT_IN_NAME, name)
    return (found[1] or found[2]).strip() if found else ""


def _own_name(name: str, names: Sequence[str]) -> str:
    if (own := find_name(name, names)) is None:
        raise InputError(f"has no column {name!r} to rename. {suggestion(name, names)}")
    return own


def _date_from(names: Mapping[str, str]) -> Derived | None:
    """Offer a date where a table has its parts, and no column of that name."""
    spelt = [re.sub(r"[ _.-]", "", fold_spelling(name)) for name in names]
    if "date" in spelt:
        return None
    parts: dict[str, str] = {}
    part = ""
    for name, own in zip(spelt, names.values(), strict=True):
        rain = name == "mm" and "dd" not in spelt and "yyyy" not in spelt
        part = _AFTER.get((part, name)) or ("" if rain else _PART_OF.get(name, ""))
        parts.setdefault(part, own)
    clock = [part for part in ("hour", "minute") if part in parts and "hour" in parts]
    if {"year", "month", "day"} <= parts.keys():
        return Derived(tuple(parts[part] for part in ("year", "month", "day", *clock)), from_parts)
    if {"year", "doy"} <= parts.keys():
        return Derived(tuple(parts[part] for part in ("year", "doy", *clock)), from_day_of_year)
    return None
