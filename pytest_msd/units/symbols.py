"""The symbols and names of units, as UDUNITS, crop models, flux towers and gauges write them."""

from fractions import Fraction
from functools import cache
from typing import NamedTuple


class Symbol(NamedTuple):
    """A multiple of some base units, each with its power."""

    size: Fraction
    powers: dict[str, int]


TEMPERATURES = {
    "K": (Fraction(1), Fraction(0)),
    "degC": (Fraction(1), Fraction("273.15")),
    "degF": (Fraction(5, 9), Fraction("459.67") * Fraction(5, 9)),
}
"""The size of a degree and the zero of each scale, in kelvin."""

SUBSTANCES = {
    **{name: name for name in ("c", "n", "p", "k", "co2", "ch4", "n2o", "no3", "nh4", "o2")},
    **dict.fromkeys(("dm", "dw"), "dry matter"),
    **dict.fromkeys(("fm", "fw"), "fresh matter"),
    **dict.fromkeys(("h2o", "water"), "water"),
    **dict.fromkeys(("photon", "photons"), "photons"),
}
"""What a mass or an amount may be of, as in 'kg N/ha', in lower case."""
COUNTED_THINGS = ("plant", "grain", "seed", "kernel", "ear", "tiller", "stem", "pod", "leaf")

_PREFIXES = {
    "p": ("pico", "1e-12"),
    "n": ("nano", "1e-9"),
    "u": ("micro", "1e-6"),
    "m": ("milli", "1e-3"),
    "c": ("centi", "1e-2"),
    "d": ("deci", "1e-1"),
    "h": ("hecto", "1e2"),
    "k": ("kilo", "1e3"),
    "M": ("mega", "1e6"),
    "G": ("giga", "1e9"),
    "T": ("tera", "1e12"),
    "P": ("peta", "1e15"),
}
# The symbols, the names, the size, the powers of base units, and the prefixes that are in use.
_UNITS: tuple[tuple[str, str, str, dict[str, int], str], ...] = (
    ("m", "meter metre", "1", {"m": 1}, "numcdhkM"),
    ("in", "inch inches", "0.0254", {"m": 1}, ""),
    ("ft", "foot feet", "0.3048", {"m": 1}, ""),
    ("mi", "mile", "1609.344", {"m": 1}, ""),
    ("ha", "hectare", "1e4", {"m": 2}, ""),
    ("ac", "acre", "4046.8564224", {"m": 2}, ""),
    ("l L", "liter litre", "1e-3", {"m": 3}, "umkMG"),
    ("cc", "", "1e-6", {"m": 3}, ""),
    ("g", "gram gramme", "1", {"g": 1}, "pnumkMGTP"),
    ("t mt", "tonne", "1e6", {"g": 1}, "dkMG"),
    ("lb", "lbs pound", "453.59237", {"g": 1}, ""),
    ("mol", "mol mole", "1", {"mol": 1}, "pnumckM"),
    ("mM", "", "1", {"mol": 1, "m": -3}, ""),
    ("uM", "", "1e-3", {"mol": 1, "m": -3}, ""),
    ("s", "sec second", "1", {"s": 1}, "m"),
    ("min", "minute", "60", {"s": 1}, ""),
    ("h", "hr hour", "3600", {"s": 1}, ""),
    ("d", "day", "86400", {"s": 1}, ""),
    ("wk", "week", "604800", {"s": 1}, ""),
    # Months and years have no fixed length.
    ("mo", "mon month", "1", {"month": 1}, ""),
    ("y a", "yr year annum", "1", {"year": 1}, ""),
    ("J", "joule", "1", {"J": 1}, "mkMG"),
    ("W", "watt", "1", {"J": 1, "s": -1}, "mkM"),
    ("Pa", "pascal", "1", {"Pa": 1}, "mhkM"),
    ("bar", "bar", "1e5", {"Pa": 1}, "m"),
    ("mb", "", "100", {"Pa": 1}, ""),
    ("S", "siemens", "1", {"S": 1}, "umd"),
    ("cfs", "cusec", "0.028316846592", {"m": 3, "s": -1}, ""),
    ("cms", "cumec", "1", {"m": 3, "s": -1}, ""),
    ("K", "kelvin degk", "1", {"K": 1}, ""),
    ("C", "celsius centigrade degc", "1", {"degC": 1}, ""),
    ("F", "fahrenheit degf", "1", {"degF": 1}, ""),
    ("Cd", "degcd degcday dd gdd", "86400", {"degC": 1, "s": 1}, ""),
    ("deg", "degree", "1", {"degree": 1}, ""),
    ("rad", "radian", "1", {"radian": 1}, ""),
    ("%", "percent pct", "1e-2", {}, ""),
    ("\N{PER MILLE SIGN}", "permil permille", "1e-3", {}, ""),
    ("ppm", "ppmv", "1e-6", {}, ""),
    ("ppb", "ppbv", "1e-9", {}, ""),
    ("#", "no nb number count", "1", {}, ""),
    ("SD", "none unitless dimensionless nondimensional adimensional fraction ratio", "1", {}, ""),
)


def find_symbol(word: str) -> Symbol | None:
    """Return what a word stands for. Its letter case counts only where it could be two units."""
    exact, by_lower_case = _list_symbols()
    return exact.get(word) or by_lower_case.get(word.lower())


@cache
def _list_symbols() -> tuple[dict[str, Symbol], dict[str, Symbol | None]]:
    """Return the units by their spellings, and by those in lower case: None if two share one."""
    exact = {}
    for symbols, names, size, powers, prefixes in _UNITS:
        multiples = [("", "", "1"), *((letter, *_PREFIXES[letter]) for letter in prefixes)]
        for letter, prefix, factor in multiples:
            unit = Symbol(Fraction(factor) * Fraction(size), powers)
            for symbol in symbols.split():
                exact[letter + symbol] = unit
            for name in names.split():
                exact[prefix + name] = unit
                exact[f"{prefix}{name}s"] = unit

    by_lower_case: dict[str, Symbol | None] = {}
    for spelling, unit in exact.items():
        if by_lower_case.setdefault(spelling.lower(), unit) != unit:
            by_lower_case[spelling.lower()] = None
    # Files that are all in capitals hold rain, and never megametres.
    exact["MM"] = exact["mm"]
    return exact, by_lower_case
