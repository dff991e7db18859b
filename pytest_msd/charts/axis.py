"""The range and the ticks of an axis."""

import math
import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pytest_msd.charts.names import fit_names_apart
from pytest_msd.tables.table import Floats

_LONGEST_NAME = 20
_MOST_STEPS = 7
"""Between the ticks of an axis of numbers or years."""
_MOST_DATE_STEPS = 4.6
"""Fewer, since a date is longer than a number."""
_MARGIN = 0.06
"""At each end of an axis, as a share of the range of its values."""
_HEADROOM = 1.12
_SECONDS_PER_DAY = 86400
_DAYS_PER_YEAR = 365.25


class Tick(NamedTuple):
    """A mark on an axis."""

    place: float
    text: str


class Axis(NamedTuple):
    """One side of a chart."""

    label: str
    low: float
    high: float
    ticks: list[Tick]
    numeric: bool = False
    """Whether the ticks are plain numbers, so that any others would do as well."""

    @property
    def ends(self) -> Floats:
        """The lowest and the highest place, for a line across the whole chart."""
        return np.array([self.low, self.high])


class _CalendarUnit(NamedTuple):
    """A unit of time, and the round numbers of it that may lie between two ticks."""

    code: str
    """As numpy's datetime64 writes it."""
    days: float
    steps: tuple[int, ...]


_CALENDAR_UNITS = (
    _CalendarUnit("s", 1 / _SECONDS_PER_DAY, (1, 5, 15, 30)),
    _CalendarUnit("m", 1 / (24 * 60), (1, 2, 5, 15, 30)),
    _CalendarUnit("h", 1 / 24, (1, 2, 3, 6, 12)),
    _CalendarUnit("D", 1, (1, 2, 4, 7, 14)),
    _CalendarUnit("M", 30.44, (1, 2, 3, 6)),
)


def build_value_axis(label: str, *columns: Floats, dates: bool = False) -> Axis:
    """Return an axis that holds all these numbers, or days since 1970, with a margin."""
    values = np.concatenate(columns)
    values = values[np.isfinite(values)]
    if len(values) == 0:
        values = np.zeros(1)
    smallest = float(values.min())
    largest = float(values.max())
    margin = _choose_margin(smallest, largest, dates)
    low = smallest - margin
    high = largest + margin
    if dates:
        return Axis(label, low, high, _place_date_ticks(low, high))
    return Axis(label, low, high, _place_number_ticks(low, high), numeric=True)


def _choose_margin(smallest: float, largest: float, dates: bool) -> float:
    if largest - smallest > 1e-12 * abs(largest):
        return (largest - smallest) * _MARGIN
    # All values are the same, but for rounding, and the axis still needs a length.
    tenth = abs(largest) / 10
    if dates or tenth == 0:
        return 1.0
    return tenth


def build_key_axis(label: str, keys: Floats, *more_columns: Floats) -> Axis:
    """Return an axis for a key. Whole numbers, such as years, get no ticks in between."""
    axis = build_value_axis(label, keys, *more_columns)
    has_whole_ticks = axis.high - axis.low > _MOST_STEPS
    if has_whole_ticks or (np.nan_to_num(keys) % 1 != 0).any():
        return axis
    return axis._replace(ticks=_place_number_ticks(axis.low, axis.high, least=1), numeric=False)


def build_size_axis(label: str, sizes: Floats) -> Axis:
    """Return an axis from zero, with room for a text above the largest size."""
    largest = float(sizes[np.isfinite(sizes)].max(initial=0))
    high = largest * _HEADROOM if largest > 0 else 1.0
    return Axis(label, 0.0, high, _place_number_ticks(0.0, high), numeric=True)


def build_name_axis(label: str, names: Sequence[tuple[int, str]], last: float) -> Axis:
    """Return an axis with names at whole numbers, from 0 to `last`."""
    # An axis of one or two names is padded to this length, so that a bar does not fill the chart.
    shortest_axis = 2.6
    margin = max(0.6, last * 0.03, (shortest_axis - last) / 2)
    texts = fit_names_apart([name for _, name in names], _LONGEST_NAME)
    ticks = [Tick(float(place), text) for (place, _), text in zip(names, texts, strict=True)]
    return Axis(label, -margin, last + margin, ticks)


def round_step_up(step: float) -> float:
    """Return the smallest of 1, 2 and 5, times a power of ten, that is at least `step`."""
    power = 10.0 ** math.floor(math.log10(step))
    return next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= step)


def _place_number_ticks(low: float, high: float, least: float = sys.float_info.min) -> list[Tick]:
    """Return ticks at round numbers that are at least `least` apart."""
    step = round_step_up(max((high - low) / _MOST_STEPS, least))
    needs_exponent = not 1e-4 <= step < 1e6
    decimals = max(0, -math.floor(math.log10(step)))
    ticks = []
    for multiple in range(math.ceil(low / step), math.floor(high / step) + 1):
        place = multiple * step
        text = _format_with_exponent(place) if needs_exponent else f"{place:.{decimals}f}"
        ticks.append(Tick(place, text.replace("-", "\N{MINUS SIGN}")))
    return ticks


def _format_with_exponent(value: float) -> str:
    """Write a number as briefly as '2e-25' or '1.5e6'."""
    if value == 0:
        return "0"
    mantissa, exponent = f"{value:.12e}".split("e")
    return f"{float(mantissa):.13g}e{int(exponent)}"


def _place_date_ticks(low: float, high: float) -> list[Tick]:
    """Return ticks at round times, between two numbers of days since 1970."""
    unit, step = _choose_date_step(high - low)
    in_unit = f"datetime64[{unit}]"
    ends = (np.array([low, high]) * _SECONDS_PER_DAY).astype("datetime64[s]")
    first, last = ends.astype(in_unit).astype(np.int64)
    # Years count from 1970, but should be round in the calendar.
    origin = 1970 if unit == "Y" else 0
    first -= (first + origin) % step
    dates = np.arange(first, last + 1, step).astype(in_unit)
    places = dates.astype("datetime64[s]").astype(np.int64) / _SECONDS_PER_DAY
    if unit == "h":
        # An hour reads better with its minutes.
        dates = dates.astype("datetime64[m]")
    return [
        Tick(float(place), str(text).replace("T", " "))
        for place, text in zip(places, np.datetime_as_string(dates), strict=True)
        if low <= place <= high
    ]


def _choose_date_step(days: float) -> tuple[str, int]:
    """Return the unit of time, and the number of it between ticks, for an axis this long."""
    for unit in _CALENDAR_UNITS:
        for step in unit.steps:
            if days <= _MOST_DATE_STEPS * unit.days * step:
                return unit.code, step
    years = round_step_up(days / _DAYS_PER_YEAR / _MOST_STEPS)
    return "Y", max(1, int(years))
