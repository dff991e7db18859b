"""Values for the points that have no row of output: between two rows, or held past the last.

Several keys are taken one inside the other, with the time outermost. So a depth is interpolated
within each of two profiles, whose layers may differ, and then the time between those.
"""

from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytest_msd.cases.interpolation import Interpolation, Span, format_span
from pytest_msd.errors import InputError
from pytest_msd.pairing.directions import find_output_circles, turn_towards
from pytest_msd.pairing.layers import require_one_profile
from pytest_msd.pairing.mixed_series import (
    RowsAlongKey,
    list_suspect_columns,
    read_series_labels,
    refuse_mixed_series,
)
from pytest_msd.pairing.output import Gathered, Output
from pytest_msd.pairing.points import Points
from pytest_msd.pairing.resampled_output import ResampledOutput
from pytest_msd.pairing.series_rows import (
    find_measured_places,
    holds_dates,
    number_series,
    read_series_rows,
)
from pytest_msd.spelling import find_name
from pytest_msd.tables.labels import find_example_rows, number_values
from pytest_msd.tables.table import Array, Codes, Floats, Mask

_ROUNDING = 1e-6
"""Distances that differ by less than this share are equal."""


class Filling(NamedTuple):
    """Which of a case's points got their output from other rows than their own.

    Attributes:
        interpolated: The points that lie between two rows. None of them is also `held`.
        held: Those that lie past the end of a series.
        explain_absence: Says how far out of reach a point is. None if its series has no rows.
    """

    interpolated: Mask
    held: Mask
    explain_absence: Callable[[int], str | None]


class _Surrounding(NamedTuple):
    """The stops on either side of some places. They are one stop for an exact or a held place."""

    before: Codes
    after: Codes
    share: Floats
    """How far the place lies from the stop before to the stop after."""
    distance: Floats
    """The gap between the two, or how far the place is past the end. NaN in an empty series."""
    is_outside: Mask
    is_in_reach: Mask


class _Stops:
    """The distinct places, or stops, that each series of the output has along one key.

    Args:
        key: The key.
        settings: How far to reach along it.
        series: The series of each row.
        places: The place of each row.

    Attributes:
        stop_of_row: The stops are the series of the next axis.
        rows: Where each row lies.
    """

    def __init__(self, key: str, settings: Interpolation, series: Codes, places: Floats) -> None:
        self.key = key
        self._settings = settings
        ranks, self._distinct = number_values(places)
        # One number orders the stops by series, and then by place.
        self._sort_keys, examples, self.stop_of_row = np.unique(
            series * len(self._distinct) + ranks, return_index=True, return_inverse=True
        )
        self.rows = RowsAlongKey(series, places, self.stop_of_row)
        # One stop of no series at the end is where every position out of range is sent.
        self._series = np.append(series[examples], -1)
        self._places = np.append(places[examples], np.nan)

    def find_neighbours(self, series: Codes, places: Floats) -> _Surrounding:
        """Find the stops around some places, each in its own series."""
        sort_keys = series * len(self._distinct) + self._distinct.searchsorted(places)
        after = self._sort_keys.searchsorted(sort_keys)
        has_after = self._series[after] == series
        before = np.where(has_after & (self._places[after] == places), after, after - 1)
        has_before = self._series[before] == series
        is_outside = has_before != has_after
        before = np.where(has_before, before, after)
        after = np.where(has_after, after, before)

        gaps = self._places[after] - self._places[before]
        offsets = places - self._places[before]
        distance = np.where(is_outside, abs(offsets), gaps)
        distance[~(has_before | has_after)] = np.nan
        settings = self._settings
        reach = np.where(is_outside, _as_number(settings.hold), _as_number(settings.max_gap))
        share = np.divide(offsets, gaps, out=np.zeros(len(gaps)), where=gaps > 0)
        is_in_reach = distance <= reach * (1 + _ROUNDING)
        return _Surrounding(before, after, share, distance, is_outside, is_in_reach)

    def describe_miss(self, neighbours: _Surrounding, place: float, dated: bool) -> str | None:
        """Say how far a place is out of reach in one of some series, unless that has no stops."""
        first = int(neighbours.is_in_reach.argmin())
        distance = float(neighbours.distance[first])
        if np.isnan(distance):
            return None
        span: Span = float(f"{distance:.4g}")
        if dated:
            span = timedelta(seconds=round(timedelta(days=distance).total_seconds(), 3))
        if not neighbours.is_outside[first]:
            limit = _describe_limit("max_gap", self._settings.max_gap)
            return f"It lies in a gap of {format_span(span)} in the output's {self.key} ({limit})"
        is_early = place < self._places[neighbours.before[first]]
        end = "before the output's first" if is_early else "past the output's last"
        limit = _describe_limit("hold", self._settings.hold)
        return f"It lies {format_span(span)} {end} {self.key} ({limit})"


class _Interpolator:
    """The rows of the measured series, arranged along the keys that are interpolated."""

    def __init__(
        self, output: Output, settings: dict[str, Interpolation], columns: Sequence[str]
    ) -> None:
        self._output = output
        self._settings = settings
        points = output.measurements.points
        other_keys = {name: key for name, key in points.keys.items() if name not in settings}
        self._series = Points(other_keys, points.size)
        self._rows = read_series_rows(output, self._series, list(settings), columns)
        self._axes = []
        stops = self._rows.series
        for key, own_settings in settings.items():
            self._axes.append(_Stops(key, own_settings, stops, self._rows.places[key]))
            stops = self._axes[-1].stop_of_row
        self._stop_of_row = stops
        self._row_of_stop = find_example_rows(stops, int(stops.max(initial=-1)) + 1)
        if self._rows.instants is not None:
            is_along_time = output.measurements.time in settings
            days = self._axes[0].stop_of_row if is_along_time else self._rows.series
            require_one_profile(output.table, days, self._rows.instants, self._rows.rows)

    def fill(self, gathered: Gathered) -> tuple[Gathered, Filling]:
        """Return a copy of the gathered columns, with a value wherever rows are in reach."""
        points, members = np.nonzero(~gathered.present)
        if not len(points):
            nowhere = np.zeros(len(gathered.present), bool)
            return gathered, Filling(nowhere, nowhere, lambda point: None)
        levels = self._descend(points, members)
        stops, is_filled = _list_stops(levels)
        is_held = np.zeros(len(points), bool)
        for level in levels:
            is_held |= _group_by_point(level.is_outside, len(points)).any(axis=0)
        rows = self._find_rows(stops[:, is_filled], points[is_filled])

        filled = (points[is_filled], members[is_filled])
        shares = [_group_by_point(level.share, len(points))[:, is_filled] for level in levels]
        circles = find_output_circles(self._output.case.variables, self._output.table)
        columns = {}
        for name, column in gathered.columns.items():
            columns[name] = column.copy()
            neighbours = self._rows.columns[name][rows]
            if name in circles:
                neighbours = turn_towards(neighbours, neighbours[0], circles[name])
            columns[name][filled] = _blend(neighbours, shares)
        present = gathered.present.copy()
        present[filled] = True

        held = np.zeros(len(present), bool)
        held[points[is_filled & is_held]] = True
        interpolated = np.zeros(len(present), bool)
        interpolated[points[is_filled]] = True
        filling = Filling(interpolated & ~held, held, lambda point: self._explain(point, present))
        return gathered._replace(columns=columns, present=present), filling

    def require_separate_series(self) -> None:
        """Refuse an output in which a column that is no key tells apart series that get mixed."""
        output = self._output
        if not len(self._stop_of_row):
            return
        for column in list_suspect_columns(output, [axis.rows for axis in self._axes]):
            if isinstance(output.table, ResampledOutput):
                # Resampling has kept only the keys.
                split = Output(output.measurements, output.table.split_by(column))
                _Interpolator(split, self._settings, ())._require_separate_by(column)
            else:
                self._require_separate_by(column)

    def _require_separate_by(self, column: str) -> None:
        rows = self._rows.rows
        if not len(rows):
            return
        labels = read_series_labels(self._output, column, rows, [axis.rows for axis in self._axes])
        if labels is not None:
            refuse_mixed_series(self._output, column, labels, rows, self._sources)

    @cached_property
    def _sources(self) -> Codes:
        """The rows that give each point its output, as sources by points by members."""
        shape = (self._output.measurements.points.size, len(self._output.member_order()))
        points, members = np.indices(shape).reshape(2, -1)
        stops, is_in_reach = _list_stops(self._descend(points, members))
        rows = self._row_of_stop[stops[:, is_in_reach]]
        if any(each.layer_tops for each in self._settings.values()):
            # Every layer of a profile sways the depths. Its first and last row stand for them all.
            profiles = self._axes[-1].rows.series
            _, first_rows, profile_of_row = np.unique(
                profiles, return_index=True, return_inverse=True
            )
            last_rows = np.zeros(len(first_rows), np.intp)
            np.maximum.at(last_rows, profile_of_row, np.arange(len(profiles)))
            own = profile_of_row[rows]
            rows = np.concatenate((rows, first_rows[own], last_rows[own]))
        sources = np.full((len(rows), len(points)), -1)
        sources[:, is_in_reach] = rows
        return sources.reshape(-1, *shape)

    def _descend(self, points: Codes, members: Codes) -> list[_Surrounding]:
        """Find the neighbours of some points along each axis, which doubles their number."""
        series = number_series(self._output, self._series, points)
        stops = series[np.arange(len(points)), members]
        levels = []
        for depth, axis in enumerate(self._axes):
            places = np.tile(find_measured_places(self._output, axis.key, points), 2**depth)
            levels.append(axis.find_neighbours(stops, places))
            stops = np.append(levels[-1].before, levels[-1].after)
        return levels

    def _find_rows(self, stops: Codes, points: Codes) -> Codes:
        """Return the one row at each stop of the last axis. `stops` has a column for each point."""
        row_counts = np.bincount(self._stop_of_row)
        is_repeated = row_counts[stops] > 1
        if is_repeated.any():
            column = int(is_repeated.any(axis=0).argmax())
            stop = stops[is_repeated[:, column].argmax(), column]
            first, second = self._rows.rows[self._stop_of_row == stop][:2].tolist()
            self._output.refuse_repeat(int(points[column]), first, second)
        rows: Codes = self._row_of_stop[stops]
        return rows

    def _explain(self, point: int, present: Mask) -> str | None:
        points = np.array([point])
        levels = self._descend(points, present[points].argmin(axis=1))
        for axis, level in zip(self._axes, levels, strict=True):
            if not level.is_in_reach.all():
                place = float(find_measured_places(self._output, axis.key, points)[0])
                return axis.describe_miss(level, place, holds_dates(self._output, axis.key))
        return None


def interpolate_output(
    output: Output, gathered: Gathered, interpolations: Sequence[Interpolation], place: str
) -> tuple[Gathered, Filling]:
    """Fill in the points that have no row of their own, as far as the settings reach.

    Args:
        output: The output, which is read once more.
        gathered: Its columns at the points that have a row. They are not changed.
        interpolations: The settings for each key.
        place: Where they were written, for messages.
    """
    settings: dict[str, Interpolation] = {}
    for each in interpolations:
        key = _find_key(output, each, place)
        if key in settings:
            raise InputError(f"{place}: it names {key!r} twice. Remove one.")
        _require_fitting_units(output, key, each, place)
        settings[key] = each
    time = output.measurements.time
    time_first = sorted(settings.items(), key=lambda item: item[0] != time)
    interpolator = _Interpolator(output, dict(time_first), list(gathered.columns))
    interpolator.require_separate_series()
    return interpolator.fill(gathered)


def _find_key(output: Output, settings: Interpolation, place: str) -> str:
    if settings.along is None:
        time = output.measurements.time
        if time is None or time not in output.keys:
            raise InputError(
                f"{place}: it needs one key that orders the series, in the output too. Name that "
                "key under 'time'."
            )
        return time
    key = find_name(settings.along, output.keys)
    if key is None:
        raise InputError(
            f"{place}: {output.table.origin} has no column {settings.along!r} to interpolate "
            "along. Give it that name with 'rename'."
        )
    return key


def _require_fitting_units(output: Output, key: str, settings: Interpolation, place: str) -> None:
    dated = holds_dates(output, key)
    for name, span in (("max_gap", settings.max_gap), ("hold", settings.hold)):
        if span is None or isinstance(span, timedelta) == dated:
            continue
        advice = "dates, so give a unit, as in 2d" if dated else "numbers, so drop the unit"
        raise InputError(
            f"{place}.{name}: {key!r} holds {advice}. To reach differently along several keys, "
            "list a mapping for each."
        )


def _list_stops(levels: Sequence[_Surrounding]) -> tuple[Codes, Mask]:
    """Return the last axis's stops in a column for each point, and whether all are in reach."""
    points = len(levels[0].before)
    is_in_reach = np.ones(points, bool)
    for level in levels:
        is_in_reach &= _group_by_point(level.is_in_reach, points).all(axis=0)
    return _group_by_point(np.append(levels[-1].before, levels[-1].after), points), is_in_reach


def _group_by_point(values: Array, points: int) -> Array:
    """Lay out what an axis found with a column for each point."""
    return values.reshape(-1, points)


def _blend(values: Floats, shares: Sequence[Floats]) -> Floats:
    """Reduce the values around each point to one, along the innermost axis first."""
    for share in reversed(shares):
        before, after = values[: len(share)], values[len(share) :]
        with np.errstate(invalid="ignore"):
            values = before + share * (after - before)
    blended: Floats = values[0]
    return blended


def _as_number(span: Span | None) -> float:
    """Return a distance in the unit of its key's places."""
    if isinstance(span, timedelta):
        return span / timedelta(days=1)
    return span or 0.0


def _describe_limit(name: str, span: Span | None) -> str:
    return f"'interpolate' has no {name!r}" if span is None else f"{name} {format_span(span)}"
