"""What a change may vary along: keys, groups, other columns, and parts of the time."""

import math
from collections.abc import Callable, Iterator, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from pytest_msd.change.movement import Movement, NumberColumn, PointTimes
from pytest_msd.pairing.groups import Partition
from pytest_msd.stats.sums import sum_products, sum_squares
from pytest_msd.tables.labels import label_texts
from pytest_msd.tables.table import Array, Codes, Floats, Labels
from pytest_msd.tables.times import days_as_dates

Rows = Codes | slice

_LEVEL_PREFERENCE = 0.85
"""The level follows whatever drives the output, so a driver that does nearly as well is named."""
_LIST_PREFERENCE = 0.7
"""Ranges of a number say more than lists of its values do."""
_CALENDAR_PREFERENCE = 0.95
"""The same holds for months and hours, which the weather follows."""
_TIME_PREFERENCE = 0.85
"""Within one year, stretches of time can always match months, which are easier to read."""
_RISING_TOGETHER = 0.8
"""Above this correlation with age, the level is only the time by another name."""
_SHORTEST_SERIES = 5
_LONG_SERIES = 200
_SHORTEST_SEASONAL_SPAN = 45
"""In days."""
_LONGEST_SEASONAL_STEP = 100
_MOST_DIGITS_AS_GIVEN = 6


class Dimension(NamedTuple):
    """One way to order or divide the points.

    Attributes:
        kind: Cyclic values are whole numbers whose last is followed by their first.
        read: Returns its value at some points: a number, or for labels a code.
        describe: Writes one of those values.
        preference: A factor on its score, for one that should lose a close contest.
        is_derived: Whether it is made from the time or the output, and is no column of the user's.
        has_long_values: Whether its values may have more digits than anyone would read.
    """

    name: str
    kind: Literal["ordered", "cyclic", "labels"]
    read: Callable[[Rows], Array]
    describe: Callable[[float], str]
    preference: float = 1.0
    is_derived: bool = False
    has_long_values: bool = False


def list_dimensions(movement: Movement) -> list[Dimension]:
    """Return every dimension of some points. Of two that do as well, the earlier is named."""
    dimensions = [_of_column(column) for column in movement.read_columns()]
    numbers = {dimension.name for dimension in dimensions}
    for grouping in movement.groupings:
        preference = _LIST_PREFERENCE if grouping.name in numbers else 1.0
        dimensions.append(of_grouping(grouping)._replace(preference=preference))
    derived: list[Dimension] = []
    age = None
    if movement.times and movement.series is not None:
        derived += _list_parts_of_time(movement.times)
        age = _find_age(movement.times, movement.series)
        if age:
            derived.append(age)
    level = _of_level(movement)
    # The level of a date is only the year of its experiment.
    if not (movement.dated or _rises_with_time(movement, level, age)):
        derived.append(level)
    dimensions += [dimension._replace(is_derived=True) for dimension in derived]

    # A column of the user's keeps its name, and one that is derived gives way to it.
    by_name: dict[tuple[str, bool], Dimension] = {}
    for dimension in dimensions:
        by_name.setdefault((dimension.name, dimension.kind == "labels"), dimension)
    return list(by_name.values())


def of_grouping(grouping: Partition) -> Dimension:
    """Return the dimension of some groups, each of which is written without its column's name."""

    def describe(code: float) -> str:
        return grouping.labels[int(code)].removeprefix(f"{grouping.name}=")

    return Dimension(grouping.name, "labels", lambda rows: grouping.codes[rows], describe)


def format_time(instant: float, dated: bool) -> str:
    """Write a time as a key would be written: an ISO date, or a number."""
    if not dated:
        return _format_number(instant)
    return label_texts(Labels(np.zeros(1, np.intp), days_as_dates(np.array([instant]))))[0]


def shorten_ranges(ranges: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """Round the long ends of rising ranges outwards, as far as that keeps the ranges apart."""
    middles = [(before[1] + after[0]) / 2 for before, after in pairwise(ranges)]
    limits = pairwise([-math.inf, *middles, math.inf])
    return [
        (_round_towards(first, low), _round_towards(last, high))
        for (first, last), (low, high) in zip(ranges, limits, strict=True)
    ]


def _round_towards(value: float, limit: float) -> float:
    """Round a long number to the fewest digits, from three, that stop short of a limit."""
    if float(f"{value:.{_MOST_DIGITS_AS_GIVEN}g}") == float(_format_number(value)):
        return value
    rounding = ROUND_CEILING if limit > value else ROUND_FLOOR
    for digits in range(3, 12):
        rounded = float(Context(digits, rounding).create_decimal(repr(value)))
        if abs(rounded - value) < abs(limit - value):
            return rounded
    return value


def _format_number(value: float) -> str:
    return f"{value:z.12g}"


def _of_column(column: NumberColumn) -> Dimension:
    return Dimension(
        column.name,
        "ordered",
        lambda rows: column.values[rows],
        lambda value: format_time(value, column.dated),
        has_long_values=not column.dated,
    )


def _list_parts_of_time(times: PointTimes) -> Iterator[Dimension]:
    def read(by_instant: Array) -> Callable[[Rows], Array]:
        return lambda rows: by_instant[times.codes[rows]]

    instants = times.instants
    describe = partial(format_time, dated=times.dated)
    yield Dimension("time", "ordered", read(instants), describe, _TIME_PREFERENCE)
    if not times.dated or len(instants) < 2:
        return
    dates = days_as_dates(instants)
    span = instants[-1] - instants[0]
    if span > _SHORTEST_SEASONAL_SPAN and np.diff(instants).min() < _LONGEST_SEASONAL_STEP:
        months = dates.astype("datetime64[M]").astype(np.intp) % 12 + 1
        yield Dimension("month", "cyclic", read(months), _format_number, _CALENDAR_PREFERENCE)
    hours = dates.astype("datetime64[h]").astype(np.intp) % 24
    if hours.min() < hours.max():
        yield Dimension("hour", "cyclic", read(hours), _format_number, _CALENDAR_PREFERENCE)


def _find_age(times: PointTimes, series: Codes) -> Dimension | None:
    """Return the time since each series began, unless they all begin together."""
    first_codes = np.full(series.max() + 1, len(times.instants) - 1)
    np.minimum.at(first_codes, series, times.codes.astype(first_codes.dtype, copy=False))
    if not first_codes.any():
        return None
    starts = times.instants[first_codes]

    def read(rows: Rows) -> Floats:
        # Rounding makes equal ages equal, whatever day each series began on.
        return np.round(times.instants[times.codes[rows]] - starts[series[rows]], 6)

    return Dimension("age", "ordered", read, _format_number, _TIME_PREFERENCE)


def _of_level(movement: Movement) -> Dimension:
    """Return the rank of the baseline's value within its series, as a percentile from 0 to 99."""
    series = movement.series
    if series is not None and len(series) < _SHORTEST_SERIES * _count_series(series):
        series = None

    def read(rows: Rows) -> Floats:
        values = movement.old[rows]
        if series is None:
            return _rank_as_percentiles(values)
        return _rank_within(values, series[rows])

    return Dimension("level", "ordered", read, _format_number, _LEVEL_PREFERENCE)


def _count_series(series: Codes) -> int:
    """Count those that have points, since another variable of the case may have more."""
    return int(np.count_nonzero(np.bincount(series)))


def _rank_as_percentiles(values: Floats) -> Floats:
    """Return the whole percentage of the values that is below each one."""
    return _rank_within(values, np.zeros(len(values), np.uint8))


def _rank_within(values: Floats, series: Codes) -> Floats:
    """Return the whole percentage of its series' values that is below each value."""
    sizes = np.bincount(series)
    starts = sizes.cumsum() - sizes
    order = _sort_within(values, series, starts)
    ordered = values[order]

    is_new = np.ones(len(values), bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    is_new[starts[sizes > 0]] = True
    # Equal values share the position of the first of them.
    positions = np.maximum.accumulate(np.where(is_new, np.arange(len(values)), 0))
    percentiles = np.empty(len(values))
    percentiles[order] = 100 * (positions - starts.repeat(sizes)) // sizes.repeat(sizes)
    return percentiles


def _sort_within(values: Floats, series: Codes, starts: Codes) -> Codes:
    """Return the order by series, and then by value. `starts` are where the series begin in it."""
    if len(values) < _LONG_SERIES * len(starts):
        return np.lexsort((values, series))
    # Sorting long series one by one is several times quicker, since each fits in the cache.
    order = series.argsort(kind="stable")
    for rows in np.split(order, starts[1:]):
        rows[:] = rows[values[rows].argsort()]
    return order


def _rises_with_time(movement: Movement, level: Dimension, age: Dimension | None) -> bool:
    if movement.times is None:
        return False
    rows = movement.sample.rows
    times = age.read(rows) if age else movement.times.codes[rows]
    return abs(_correlate([level.read(rows), times])) > _RISING_TOGETHER


def _correlate(pair: Sequence[Array]) -> float:
    first, second = (values - values.mean() for values in pair)
    return float(sum_products(first, second) / np.sqrt(sum_squares(first) * sum_squares(second)))
