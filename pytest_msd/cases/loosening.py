"""The words for a setting that was changed or made easier to pass."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from msgspec import Struct

from pytest_msd.cases.case import MeasurementError, Trial
from pytest_msd.cases.selection import describe_where

Direction = Literal["higher", "lower"]
_PERCENTAGES = ("drift.total", "drift.group", "overall.drift", "min_matched", "level")


def describe_changed_setting(
    key: str, was: Any, now: Any, looser: Mapping[str, Direction]
) -> Iterator[str]:
    """Yield how a rule's key was loosened. A key that was absent could only become tighter.

    Args:
        key: Its name.
        was: Its old value, which may be a record of settings.
        now: Its new value.
        looser: The direction in which each setting that is a bound lets more pass.
    """
    if was is None or was == now:
        return
    if not isinstance(was, Struct):
        yield describe_change(key, was, now)
    elif now is None:
        yield f"{key} was removed"
    else:
        for field, old, new in changed_fields(was, now):
            if field in looser:
                yield from describe_loosened_bound(f"{key}.{field}", old, new, looser[field])
            elif old is not None:
                yield describe_change(f"{key}.{field}", old, new)


def describe_loosened_bound(
    key: str, was: float | None, now: float | None, looser: Direction
) -> Iterator[str]:
    """Yield a sentence if a bound was removed, or was moved in the direction that is looser."""
    if was is None:
        return
    if now is None:
        yield f"{key} was removed (it was {describe_value(key, was)})"
        return
    is_looser = now > was if looser == "higher" else now < was
    if is_looser:
        yield f"{key} was loosened from {describe_value(key, was)} to {describe_value(key, now)}"


def changed_fields(old: Struct, new: Struct) -> Iterator[tuple[str, Any, Any]]:
    """Yield the name, old value and new value of each field in which two records differ."""
    for field in old.__struct_fields__:
        was = getattr(old, field)
        now = getattr(new, field)
        if was != now:
            yield field, was, now


def describe_change(key: str, was: Any, now: Any) -> str:
    """Say that a key has another value."""
    return f"{key} was changed from {describe_value(key, was)} to {describe_value(key, now)}"


def describe_value(key: str, value: Any) -> str:
    """Return a key's value much as it is written in msd.yaml."""
    if value is None or value in ((), ""):
        return "nothing"
    if key in ("calibration", "where") or key.endswith(".where"):
        return describe_where(value)
    if key.endswith(".rename"):
        return "{" + ", ".join(f"{old}: {new}" for old, new in value) + "}"
    if isinstance(value, tuple):
        return _describe_list(value)
    if isinstance(value, MeasurementError):
        return _describe_number(value.sd, percent=value.relative)
    if isinstance(value, Trial):
        layout = f"{_describe_list(value.genotype)} by {_describe_list(value.environment)}"
        return f"{layout}, denoised" if value.denoise else layout
    if isinstance(value, float):
        return _describe_number(value, percent=key in _PERCENTAGES)
    if isinstance(value, bool):
        return str(value).lower()
    return str(value)


def _describe_list(items: tuple[object, ...]) -> str:
    if len(items) == 1:
        return str(items[0])
    return f"[{', '.join(str(item) for item in items)}]"


def _describe_number(value: float, percent: bool) -> str:
    return f"{100 * value:.12g}%" if percent else f"{value:.12g}"
