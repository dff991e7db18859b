"""Single values. The key decides the type, so `010` is ten as a limit and '010' as a label."""

import math
import re
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

from pytest_msd.cases.kinds import ConfigError, Kind, is_list, quote_value, wrong_value
from pytest_msd.errors import suggestion

T = TypeVar("T")

_DIGITS = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_QUANTITY = re.compile(rf"({_DIGITS})\s*([%a-zA-Z]*)")
_SWITCH = {"on": True, "true": True, "yes": True, "off": False, "false": False, "no": False}
_SECONDS = {
    spelling: seconds
    for spellings, seconds in (
        ("s sec second seconds", 1),
        ("min minute minutes", 60),
        ("h hr hour hours", 3600),
        ("d day days", 86400),
        ("w week weeks", 604800),
    )
    for spelling in spellings.split()
}


def _is_several(value: Any) -> bool:
    return not isinstance(value, str) and (isinstance(value, dict) or is_list(value))


def _anything(value: Any) -> str:
    if _is_several(value):
        raise ConfigError(
            f"{quote_value(value)} cannot be used here. Give one value, and quote it if it starts "
            "with one of [ { - ?"
        )
    return str(value)


def _text(value: Any) -> str:
    if value is None or not (text := _anything(value)).strip():
        raise ConfigError(
            "there is no value. Give one, or remove the key. Quote a value that starts with #."
        )
    return text


def _quantity(value: Any) -> tuple[float, str] | None:
    """Split text such as '5 %' into a finite number and what follows it."""
    text = "" if _is_several(value) else str(value).strip().replace("\N{MINUS SIGN}", "-")
    if len(text) < 400 and (match := _QUANTITY.fullmatch(text)):
        size = float(match[1])
        return (size, match[2]) if math.isfinite(size) else None
    return None


def finite(text: str) -> float | None:
    """Return the number that a text spells, if it spells one."""
    found = _quantity(text)
    return found[0] if found and not found[1] else None


def amount(value: Any, wanted: str) -> tuple[float, bool]:
    """Return a finite number, and whether it had a percent sign."""
    if (found := _quantity(value)) and found[1] in ("", "%"):
        return found[0], bool(found[1])
    if isinstance(value, str) and "," in value and _quantity(value.replace(",", "")):
        raise ConfigError(
            f"{quote_value(value)} has a comma. Write decimals with a point, and no thousands separator."
        )
    raise wrong_value(value, wanted)


def number(
    wanted: str = "a finite number", fits: Callable[[float], bool] | None = None
) -> Kind[float]:
    """Return the kind of a number with no percent sign."""

    def read(value: Any) -> float:
        found, percent = amount(value, wanted)
        if percent or (fits and not fits(found)):
            raise wrong_value(value, wanted)
        return found

    return Kind(read, NUMBER_SCHEMA)


def share(wanted: str, fits: Callable[[float], bool], whole: bool = False) -> Kind[float]:
    """Return the kind of a percentage, or of a bare fraction. That is under 1 unless `whole`."""

    def read(value: Any) -> float:
        found, percent = amount(value, wanted)
        if not percent and (found > 1 or (found == 1 and not whole)) and fits(found / 100):
            raise ConfigError(
                f"{found:g} would be {100 * found:g}%. If you mean {found:g}%, write the % sign."
            )
        if not fits(found := fraction(found) if percent else found):
            raise wrong_value(value, wanted)
        return found

    bare = {"type": "number", "minimum": 0, "maximum" if whole else "exclusiveMaximum": 1}
    return Kind(read, {"anyOf": [bare, PERCENT_SCHEMA]})


def fraction(percent: float) -> float:
    """Return a percentage as the float that its fraction spells, so that 0.7% equals 0.007."""
    return float(f"{percent / 100:.15g}")


def switch(value: Any) -> bool | None:
    """Return what a value such as `on` or `false` says, or None if it is no such word."""
    return _SWITCH.get(str(value).lower()) if isinstance(value, str | bool) else None


def _flag(value: Any) -> bool:
    if (state := switch(value)) is None:
        raise wrong_value(value, "true or false")
    return state


def or_off(kind: Kind[T]) -> Kind[T | None]:
    """Let `off` stand for no value, which is how to opt out of a default."""
    off = {"enum": [False, "off", "no"]}
    return Kind(
        lambda value: None if switch(value) is False else kind.read(value),
        {"anyOf": [kind.schema, off]},
    )


def or_on(kind: Kind[T]) -> Kind[T]:
    """Let `on` stand for a mapping with no keys, all of whose settings are the usual ones."""
    on = {"enum": [True, "on", "yes"]}
    return Kind(
        lambda value: kind.read({} if switch(value) else value), {"anyOf": [kind.schema, on]}
    )


def choice(*words: str) -> Kind[str]:
    """Return the kind of one word among a few."""

    def read(value: Any) -> str:
        if (word := _text(value).lower()) not in words:
            raise ConfigError(f"unknown value {quote_value(value)}. {suggestion(word, words)}")
        return word

    return Kind(read, {"enum": list(words)})


def _gap(value: Any) -> timedelta | float:
    if isinstance(value, timedelta):
        value = f"{value.total_seconds()}s"
    size, unit = _quantity(value) or (0.0, "")
    if size > 0 and not unit:
        return size
    if 1e-6 <= (seconds := size * _SECONDS.get(unit.lower(), 0)) < 1e12:
        return timedelta(seconds=seconds)
    raise wrong_value(
        value, "a time such as 30s, 10min, 6h, 2d or 1w, or a number if time is numeric"
    )


# Some editors see 1e-3 as text, and all see a name such as 1988 as a number.
NUMBER_SCHEMA = {"title": "number", "type": ["number", "string"], "pattern": f"^{_DIGITS}$"}
PERCENT_SCHEMA = {"title": "percentage", "type": "string", "pattern": rf"^{_DIGITS}\s*%$"}
TEXT = Kind(_text, {"title": "text", "type": ["string", "number", "boolean"], "minLength": 1})
TEXT_OR_BLANK = Kind(_anything, {"type": ["string", "number", "boolean", "null"]})
FLAG = Kind(_flag, {"enum": [True, False, "on", "off", "yes", "no"]})
GAP = Kind(_gap, {"type": ["number", "string"], "pattern": rf"^{_DIGITS}\s*[a-zA-Z]*$"})
