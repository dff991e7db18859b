"""The range and the ticks of an axis."""

import math
import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pytest_msd.tables.table import Floats
from pytest_msd.text import shorten

Ticks = list[tuple[float, str]]
LONGEST_NAME = 20
_CALENDAR = (
    ("s", 1 / 86400, (1, 5, 15, 30)),
    ("m", 1 / 1440, (1, 2, 5, 15, 30)),
    ("h", 1 / 24, (1, 2, 3, 6, 12)),
    ("D", 1, (1, 2, 4, 7, 14)),
    ("M", 30.44, (1, 2, 3, 6)),
)


class Axis(NamedTuple):
    """One side of a chart."""

    label: str
    low: float
    high: float
    ticks: Ticks
    numeric: bool = False
    """Whether the ticks are plain numbers, so that any others would do as well."""


def value_axis(label: str, *columns: Floats, dates: bool = False) -> Axis:
    """Return an axis that holds all these numbers, or days since 1970, with a margin."""
    values = np.concatenate(columns)
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    flat = high - low <= 1e-12 * abs(high)
    margin = (high - low) * 0.06 if not flat else 1.0 if dates else abs(high) / 10 or 1.0
    low, high = low - margin, high + margin
    if dates:
        return Axis(label, low, high, _date_ticks(low, high))
    return Axis(label, low, high, _number_ticks(low, high), numeric=True)


def key_axis(label: str, *columns: Floats) -> Axis:
    """Return an axis for a key. Whole numbers, such as years, get no ticks in between."""
    axis = value_axis(label, *columns)
    if axis.high - axis.low > 7 or (np.nan_to_num(columns[0]) % 1).any():
        return axis
    return axis._replace(ticks=_number_ticks(axis.low, axis.high, least=1), numeric=False)


def size_axis(label: str, sizes: Floats) -> Axis:
    """Return an axis from zero, with room for a text above the largest size."""
    high = float(sizes[np.isfinite(sizes)].max(initial=0)) * 1.12 or 1.0
    return Axis(label, 0.0, high, _number_ticks(0.0, high), numeric=True)


def name_axis(label: str, names: Sequence[tuple[int, str]], last: float) -> Axis:
    """Return an axis with names at whole numbers, from 0 to `last`."""
    margin = max(0.6, last * 0.03, (2.6 - last) / 2)
    ticks = [(float(place), shorten(name, LONGEST_NAME)) for place, name in names]
    return Axis(label, -margin, last + margin, ticks)


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= least)


def _number_ticks(low: float, high: float, least: float = sys.float_info.min) -> Ticks:
    step = _round_step(max((high - low) / 7, least))
    places = [count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
    if 1e-4 <= step < 1e6:
        decimals = max(0, -math.floor(math.log10(step)))
        texts = [f"{place:.{decimals}f}" for place in places]
    else:
        parts = (f"{place:.12e}".split("e") for place in places)
        texts = [f"{float(m):.13g}e{int(power)}" if float(m) else "0" for m, power in parts]
    return [(p, text.replace("-", "\N{MINUS SIGN}")) for p, text in zip(places, texts, strict=True)]


def _date_ticks(low: float, high: float) -> Ticks:
    choices = (
        (u, step)
        for u, days, steps in _CALENDAR
        for step in steps
        if high - low <= 4.6 * days * step
    )
    unit, step = next(choices, ("Y", max(1, int(_round_step((high - low) / 365.25 / 7)))))
    ends = (np.array([low, high]) * 86400).astype("M8[s]").astype(f"M8[{unit}]").astype(np.int64)
    # Years count from 1970, but should be round in the calendar.
    first = ends[0] - (ends[0] + (1970 if unit == "Y" else 0)) % step
    dates = np.arange(first, ends[1] + 1, step).astype(f"M8[{unit}]")
    places = dates.astype("M8[s]").astype(np.int64) / 86400
    texts = np.datetime_as_string(dates.astype("M8[m]") if unit == "h" else dates)
    return [
        (float(place), str(text).replace("T", " "))
        for place, text in zip(places, texts, strict=True)
        if low <= place <= high
    ]
