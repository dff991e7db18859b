"""The points of one variable, unpacked for drawing, and the parts that their charts share."""

import math
from functools import cached_property

import numpy as np

from pytest_msd.charts.axis import Axis, build_key_axis, build_name_axis, build_value_axis
from pytest_msd.charts.chart import Line, Tag, TagSide
from pytest_msd.charts.names import fit_name
from pytest_msd.charts.readout import ReadoutColumn, ReadoutTable
from pytest_msd.charts.style import MUTED
from pytest_msd.plotdata import MOST_DOTS, AxisKind, Density, Packed, PlotAxis, PlotData
from pytest_msd.report.digest import format_label, format_unit
from pytest_msd.results import VariableResult
from pytest_msd.tables.table import Codes, Floats

LONGEST_COLUMN_NAME = 40
LONGEST_KEY = 90
"""Of a point or a series, in the notes under a chart."""
_DAYS_IN_LEAP_YEAR = 366
_GAP_IN_STEPS = 20
"""A curve breaks where this many of its usual steps pass without a point."""


class DrawnPoints:
    """The arrays of a variable's plot data. Each has one value for each point that was kept.

    Attributes:
        baseline: The baseline's output, and NaN where there is none.
        standard_error: Of each measurement, and NaN where there is none.
        series_rank: The rank of each point's series, from 0 for the first that is drawn.
        is_calibration: Whether the model was fitted to the point.
        has_moved: Whether the output differs from the baseline's anywhere.
        is_dense: Whether there are so many points that scatter plots show their density.
        has_long_series: Whether any series has several points, for a line to join.
        sampled_from: How many points there are in all, if the data are only a sample of them.
        time: The column that orders a series, if there is one.
        age: The column that counts from the start of each series, if they are seasons.
        columns: The values of each key and covariate, by its name.
        group_labels: Those of the variable's groups.
        blamed_group: The one whose points are ringed, if only groups have drifted.
        error_unit: Of their differences.
        unit: Of the values as they are drawn.
    """

    def __init__(self, variable: VariableResult, data: PlotData) -> None:
        self.name = variable.name
        self.data = data
        self.simulated = data.simulated.unpack()
        self.measured = data.measured.unpack()
        self.error = data.error.unpack()
        self.baseline = self._unpack_or_fill(data.baseline, np.nan)
        self.standard_error = self._unpack_or_fill(data.standard_error, np.nan)
        self.series_rank = self._unpack_or_fill(data.series, 0)
        self.is_calibration = self._unpack_or_fill(data.calibration, 0) == 1

        # The arrays were packed to seven digits of their range.
        rounding = 1e-6 * np.ptp(self.simulated)
        self.has_moved = bool((np.abs(self.baseline - self.simulated) > rounding).any())
        self.is_dense = data.pair_density is not None
        self.has_long_series = data.series_count < data.n
        self.sampled_from = _count_if_sampled(variable, data)
        self.time = next((axis for axis in data.axes if axis.name == data.time), None)
        self.age = next((axis for axis in data.axes if axis.name == data.age), None)
        self.columns = {axis.name: axis.values.unpack() for axis in data.axes}
        drift_groups = variable.drift.groups if variable.drift else []
        self.group_labels = {group.label for group in [*variable.groups, *drift_groups]}
        self.blamed_group = variable.drift.blamed_group if variable.drift else None

        self.error_unit = format_unit(variable, "bias")
        self._shows_dates = variable.dated
        self.unit = "" if variable.dated else self.error_unit
        if data.date_scale:
            self.unit = data.date_scale
            self._shows_dates = False
        # Stored results may have dates of several years, among which a week cannot be seen.
        elif variable.dated and not self.is_dense and np.ptp(self.measured) > _DAYS_IN_LEAP_YEAR:
            self._convert_to_days_of_year()

    @cached_property
    def dotted_rows(self) -> Codes:
        """The points that scatter plots show as dots."""
        if not self.is_dense:
            return np.arange(len(self.error))
        largest = np.argsort(-np.abs(self.error), kind="stable")[:MOST_DOTS]
        return np.union1d(largest, self.ringed_rows)

    @property
    def ringed_rows(self) -> Codes:
        """The worst points, which have the same number in every chart."""
        return np.array([row for row, _ in self.data.worst], np.intp)

    @cached_property
    def dotted_table(self) -> ReadoutTable:
        """What a page says of the dots. The chart of measured against simulated holds it."""
        return ReadoutTable(self.list_facts(self.dotted_rows), is_shared=True)

    def list_facts(self, rows: Codes, *, with_error: bool = True) -> list[ReadoutColumn]:
        """Return each axis at some points, then measured, simulated, the error and the baseline."""
        facts = []
        for axis in self.data.axes:
            values = self.columns[axis.name][rows]
            names = {}
            if axis.kind == "text":
                used = set(values.tolist())
                names = {code: name for code, name in axis.known_names.items() if code in used}
            facts.append(ReadoutColumn(axis.name, values, axis.kind, names))
        kind: AxisKind = "date" if self._shows_dates else "number"
        facts.append(ReadoutColumn("measured", self.measured[rows], kind))
        facts.append(ReadoutColumn("simulated", self.simulated[rows], kind))
        if with_error:
            facts.append(ReadoutColumn("error", self.error[rows]))
        if self.has_moved:
            facts.append(ReadoutColumn("baseline", self.baseline[rows], kind))
        return facts

    def locate_fact(self, name: str) -> int:
        """Return the place of 'measured', 'simulated' or 'error' among the facts of a point."""
        return len(self.data.axes) + ("measured", "simulated", "error").index(name)

    def _unpack_or_fill(self, packed: Packed | None, fill: float) -> Floats:
        if packed is None:
            return np.full(len(self.error), fill, np.float64)
        return packed.unpack()

    def _convert_to_days_of_year(self) -> None:
        """Count all dates of a point from the year of its measurement, with 1 January as day 1."""
        years = np.floor(self.measured).astype("datetime64[D]").astype("datetime64[Y]")
        day_zero = years.astype("datetime64[D]").astype(np.float64) - 1
        self.simulated -= day_zero
        self.baseline -= day_zero
        self.measured -= day_zero
        self.unit = "day of the year"
        self._shows_dates = False

    def build_value_axis(self, name: str, *columns: Floats) -> Axis:
        """Return an axis, in the variable's unit, that holds these columns of its values."""
        return build_value_axis(format_label(name, self.unit), *columns, dates=self._shows_dates)

    def build_error_axis(self, *errors: Floats) -> Axis:
        """Return a symmetrical range. Without errors it holds all, so that charts compare."""
        label = format_label("simulated \N{MINUS SIGN} measured", self.error_unit)
        values = np.concatenate(errors) if errors else self.error
        return build_value_axis(label, values, -values)

    def tag_worst(self, x: Floats, y: Floats, x_axis: Axis, drawn_rows: Codes) -> list[Tag]:
        """Ring and number those of the worst points that a chart shows.

        Args:
            x: The place of every point along the chart.
            y: Its height.
            x_axis: The axis of `x`.
            drawn_rows: The points that the chart shows.
        """
        tags = []
        for rank, (row, _) in enumerate(self.data.worst, start=1):
            if math.isfinite(x[row]) and (drawn_rows == row).any():
                tags.append(Tag(float(x[row]), float(y[row]), str(rank), ring=True))
        tags.sort()
        sides = _choose_sides([tag.x for tag in tags], x_axis)
        return [tag._replace(side=side) for tag, side in zip(tags, sides, strict=True)]


def _count_if_sampled(variable: VariableResult, data: PlotData) -> int | None:
    """Return how many points there are, if the data are only a sample of them."""
    if variable.counts is None or variable.counts.matched <= data.n or data.combined:
        return None
    # Release 1.0 did not say that points were combined, but it scored no more than it drew.
    scored = sum(score["n"] for score in (variable.statistics, variable.calibration) if score)
    is_sample = scored > data.n or data.pair_density is not None
    return variable.counts.matched if is_sample else None


def _choose_sides(places: list[float], axis: Axis) -> list[TagSide]:
    """Give tags, from left to right, different sides of their rings in case those lie together."""
    if not places:
        return []
    if len(places) == 1:
        is_in_right_half = places[0] > (axis.low + axis.high) / 2
        return ["left" if is_in_right_half else "right"]
    sides: list[TagSide] = ["above"] * len(places)
    sides[-1] = "right"
    # Near the left edge, a tag on the left would stand among the ticks.
    if places[0] >= axis.low + (axis.high - axis.low) / 12:
        sides[0] = "left"
    return sides


def build_column_axis(column: PlotAxis, values: Floats) -> Axis:
    """Return the axis of a key or a covariate, wide enough for these values and for its density."""
    label = fit_name(column.name, LONGEST_COLUMN_NAME)
    if column.kind == "date":
        return build_value_axis(label, values, *list_x_edges(column.density), dates=True)
    if column.kind == "number":
        return build_key_axis(label, values, *list_x_edges(column.density))
    if column.density:
        # Each label is in the middle of a step of 1.
        last = column.density.x_edges.unpack()[-1] - 0.5
    else:
        last = np.nanmax(np.concatenate([values, [place for place, _ in column.ticks]]))
    return build_name_axis(label, column.ticks, float(last))


def list_x_edges(density: Density | None) -> list[Floats]:
    """Return the columns of numbers that an x axis must hold to show a density: one, or none."""
    return [density.x_edges.unpack()] if density else []


def find_gaps(x: Floats) -> tuple[int, ...]:
    """Return where a record, or a group such as a month of each year, resumes after a pause."""
    steps = np.diff(x)
    if len(steps) == 0:
        return ()
    longest = max(_GAP_IN_STEPS * np.median(steps), np.ptp(x) / 50)
    return tuple((np.flatnonzero(steps > longest) + 1).tolist())


def draw_zero_line(x_axis: Axis) -> Line:
    """Return the dashed line of no error."""
    return Line(x_axis.ends, np.zeros(2), MUTED, dashed=True)
