"""Single values. The key decides the type, so `010` is ten as a limit and '010' as a label."""

import math
import re
from collections.abc import Callable
from datetime import timedelta
from typing import Any, NamedTuple, TypeVar

from pytest_msd.cases.kinds import ConfigError, Kind, is_list, quote_value, wrong_value
from pytest_msd.errors import suggestion

T = TypeVar("T")

_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_NUMBER_AND_UNIT = re.compile(rf"({_NUMBER})\s*([%a-zA-Z]*)")
_TOO_LONG_FOR_A_NUMBER = 400
"""Matching takes quadratic time on a long run of digits, and no float needs this many."""
_SWITCH_WORDS = {"on": True, "true": True, "yes": True, "off": False, "false": False, "no": False}
_SECONDS_BY_UNIT = {
    **dict.fromkeys(["s", "sec", "second", "seconds"], 1),
    **dict.fromkeys(["min", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hour", "hours"], 3600),
    **dict.fromkeys(["d", "day", "days"], 86400),
    **dict.fromkeys(["w", "week", "weeks"], 604800),
}
_UNITS_IN_A_KM = {"km": 1, "m": 1000}
# Times are held as microseconds, in 64 bits.
_SHORTEST_GAP_SECONDS = 1e-6
_LONGEST_GAP_SECONDS = 1e12


class _Quantity(NamedTuple):
    size: float
    unit: str


def _is_collection(value: Any) -> bool:
    return not isinstance(value, str) and (isinstance(value, dict) or is_list(value))


def _read_text_or_blank(value: Any) -> str:
    if _is_collection(value):
        raise ConfigError(
            f"{quote_value(value)} cannot be used here. Give one value, and quote it if it starts "
            "with one of [ { - ?"
        )
    return str(value)


def _read_text(value: Any) -> str:
    text = "" if value is None else _read_text_or_blank(value)
    if not text.strip():
        raise ConfigError(
            "there is no value. Give one, or remove the key. Quote a value that starts with #."
        )
    return text


def _parse_quantity(value: Any) -> _Quantity | None:
    """Split a value such as '5 %' into a finite number and its unit. None if it is not one."""
    if _is_collection(value):
        return None
    text = str(value).strip().replace("\N{MINUS SIGN}", "-")
    if len(text) >= _TOO_LONG_FOR_A_NUMBER:
        return None
    match = _NUMBER_AND_UNIT.fullmatch(text)
    if match is None:
        return None
    size = float(match[1])
    return _Quantity(size, match[2]) if math.isfinite(size) else None


def parse_finite(text: str) -> float | None:
    """Return the finite number that a text spells, or None if it spells anything else."""
    quantity = _parse_quantity(text)
    if quantity is None or quantity.unit:
        return None
    return quantity.size


def amount(value: Any, wanted: str) -> tuple[float, bool]:
    """Return a finite number, and whether it had a percent sign: (5.0, True) for '5%'.

    Raises:
        ConfigError: If the value is no such number. The message asks for what is `wanted`.
    """
    quantity = _parse_quantity(value)
    if quantity is not None and quantity.unit in ("", "%"):
        return quantity.size, quantity.unit == "%"
    if isinstance(value, str) and "," in value and _parse_quantity(value.replace(",", "")):
        raise ConfigError(
            f"{quote_value(value)} has a comma. Write decimals with a point, and no thousands "
            "separator."
        )
    raise wrong_value(value, wanted)


def number(
    wanted: str = "a finite number", fits: Callable[[float], bool] | None = None
) -> Kind[float]:
    """Return the kind of a number with no percent sign.

    Args:
        wanted: What a message asks for.
        fits: Tells whether a number is allowed. The default allows any.
    """

    def read(value: Any) -> float:
        size, is_percent = amount(value, wanted)
        if is_percent or (fits and not fits(size)):
            raise wrong_value(value, wanted)
        return size

    return Kind(read, NUMBER_SCHEMA)


def share(wanted: str, fits: Callable[[float], bool], whole: bool = False) -> Kind[float]:
    """Return the kind of a share, written as 5% or as 0.05. It reads as the fraction.

    Args:
        wanted: What a message asks for.
        fits: Tells whether a fraction is allowed.
        whole: Whether a bare 1 means 100%. If not, it is refused, since it may mean 1%.
    """

    def read(value: Any) -> float:
        size, is_percent = amount(value, wanted)
        too_large_for_a_fraction = size > 1 if whole else size >= 1
        if is_percent:
            size = fraction(size)
        elif too_large_for_a_fraction and fits(size / 100):
            raise ConfigError(
                f"{size:g} would be {100 * size:g}%. If you mean {size:g}%, write the % sign."
            )
        if not fits(size):
            raise wrong_value(value, wanted)
        return size

    upper_bound = "maximum" if whole else "exclusiveMaximum"
    fraction_schema = {"type": "number", "minimum": 0, upper_bound: 1}
    return Kind(read, {"anyOf": [fraction_schema, PERCENT_SCHEMA]})


def fraction(percent: float) -> float:
    """Return a percentage as the float that its fraction spells, so that 0.7% equals 0.007."""
    return float(f"{percent / 100:.15g}")


def _parse_switch(value: Any) -> bool | None:
    """Return what a value such as `on` or `false` says, or None if it is no such word."""
    if not isinstance(value, str | bool):
        return None
    return _SWITCH_WORDS.get(str(value).lower())


def _read_flag(value: Any) -> bool:
    state = _parse_switch(value)
    if state is None:
        raise wrong_value(value, "true or false")
    return state


def or_off(kind: Kind[T]) -> Kind[T | None]:
    """Let `off` stand for no value, which is how to opt out of a default."""

    def read(value: Any) -> T | None:
        if _parse_switch(value) is False:
            return None
        return kind.read(value)

    return Kind(read, {"anyOf": [kind.schema, {"enum": [False, "off", "no"]}]})


def or_on(kind: Kind[T]) -> Kind[T]:
    """Let `on` stand for a mapping with no keys, all of whose settings are the usual ones."""

    def read(value: Any) -> T:
        if _parse_switch(value) is True:
            return kind.read({})
        return kind.read(value)

    return Kind(read, {"anyOf": [kind.schema, {"enum": [True, "on", "yes"]}]})


def choice(*words: str) -> Kind[str]:
    """Return the kind of one among a few words, which may be written in any letter case."""

    def read(value: Any) -> str:
        word = _read_text(value).lower()
        if word not in words:
            raise ConfigError(f"unknown value {quote_value(value)}. {suggestion(word, words)}")
        return word

    return Kind(read, {"enum": list(words)})


def _read_gap(value: Any) -> timedelta | float:
    """Read a length of time, or a bare number for a time that is itself a number."""
    if isinstance(value, timedelta):
        value = f"{value.total_seconds()}s"
    quantity = _parse_quantity(value)
    if quantity is not None:
        unit = quantity.unit.lower()
        if not unit and quantity.size > 0:
            return quantity.size
        if unit in _SECONDS_BY_UNIT:
            seconds = quantity.size * _SECONDS_BY_UNIT[unit]
            if _SHORTEST_GAP_SECONDS <= seconds < _LONGEST_GAP_SECONDS:
                return timedelta(seconds=seconds)
    raise wrong_value(
        value, "a time such as 30s, 10min, 6h, 2d or 1w, or a number if time is numeric"
    )


def _read_distance(value: Any) -> float:
    """Read a distance on the ground, and return it in km."""
    quantity = _parse_quantity(value)
    if quantity is None or quantity.size <= 0 or quantity.unit.lower() not in _UNITS_IN_A_KM:
        raise wrong_value(value, "a distance with its unit, such as 30km or 500m")
    return quantity.size / _UNITS_IN_A_KM[quantity.unit.lower()]


# Some editors see 1e-3 as text, and all see a name such as 1988 as a number.
NUMBER_SCHEMA = {"title": "number", "type": ["number", "string"], "pattern": f"^{_NUMBER}$"}
PERCENT_SCHEMA = {"title": "percentage", "type": "string", "pattern": rf"^{_NUMBER}\s*%$"}
TEXT = Kind(_read_text, {"title": "text", "type": ["string", "number", "boolean"], "minLength": 1})
TEXT_OR_BLANK = Kind(_read_text_or_blank, {"type": ["string", "number", "boolean", "null"]})
FLAG = Kind(_read_flag, {"enum": [True, False, "on", "off", "yes", "no"]})
DISTANCE = Kind(_read_distance, {"type": "string", "pattern": rf"^{_NUMBER}\s*[kK]?[mM]$"})
GAP = Kind(_read_gap, {"type": ["number", "string"], "pattern": rf"^{_NUMBER}\s*[a-zA-Z]*$"})
