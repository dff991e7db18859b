"""The points of one variable, unpacked for drawing, and the parts that their charts share."""

import numpy as np

from pytest_msd.charts.axis import Axis, build_key_axis, build_name_axis, build_value_axis
from pytest_msd.charts.chart import Line, Tag, TagSide
from pytest_msd.charts.style import MUTED
from pytest_msd.plotdata import MOST_DOTS, Density, Packed, PlotAxis, PlotData
from pytest_msd.report.digest import format_label, format_unit
from pytest_msd.results import VariableResult
from pytest_msd.tables.table import Codes, Floats
from pytest_msd.text import shorten

LONGEST_COLUMN_NAME = 24
LONGEST_KEY = 90
"""Of a point or a series, in the notes under a chart."""
_DAYS_IN_LEAP_YEAR = 366


class DrawnPoints:
    """The arrays of a variable's plot data. Each has one value for each point that was kept.

    Attributes:
        baseline: The baseline's output, and NaN where there is none.
        standard_error: Of each measurement, and NaN where there is none.
        series_rank: The rank of each point's series, from 0 for the one with the largest MSD.
        is_calibration: Whether the model was fitted to the point.
        has_moved: Whether the output differs from the baseline's anywhere.
        is_dense: Whether there are so many points that scatter plots show their density.
        dotted_rows: The points that scatter plots show as dots.
        sampled_from: How many points there are in all, if the data are only a sample of them.
        time: The column that orders a series, if there is one.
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
        self.dotted_rows: Codes = np.arange(len(self.error))
        if self.is_dense:
            self.dotted_rows = np.argsort(-np.abs(self.error), kind="stable")[:MOST_DOTS]
        self.sampled_from: int | None = None
        if variable.counts and variable.counts.matched > data.n:
            self.sampled_from = variable.counts.matched
        self.time = next((axis for axis in data.axes if axis.name == data.time), None)

        self._error_unit = format_unit(variable, "bias")
        self._shows_dates = variable.dated
        self.unit = "" if variable.dated else self._error_unit
        if data.date_scale:
            self.unit = data.date_scale
            self._shows_dates = False
        # Stored results may have dates of several years, among which a week cannot be seen.
        elif variable.dated and not self.is_dense and np.ptp(self.measured) > _DAYS_IN_LEAP_YEAR:
            self._convert_to_days_of_year()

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

    def build_error_axis(self) -> Axis:
        """Return one symmetrical range for all charts of errors, so that they can be compared."""
        label = format_label("simulated \N{MINUS SIGN} measured", self._error_unit)
        return build_value_axis(label, self.error, -self.error)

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
            if row in drawn_rows and np.isfinite(x[row]):
                tags.append(Tag(x[row], y[row], str(rank), ring=True))
        tags.sort()
        sides = _choose_sides([tag.x for tag in tags], x_axis)
        return [tag._replace(side=side) for tag, side in zip(tags, sides, strict=True)]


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
    label = shorten(column.name, LONGEST_COLUMN_NAME)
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


def draw_zero_line(x_axis: Axis) -> Line:
    """Return the dashed line of no error."""
    return Line(x_axis.ends, np.zeros(2), MUTED, dashed=True)
