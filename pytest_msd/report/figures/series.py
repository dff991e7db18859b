"""Charts of points in order: the output over the measurements, and errors through time."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from pytest_msd.charts.axis import Axis, build_key_axis, build_size_axis
from pytest_msd.charts.chart import Chart, Dots, Layer, Line
from pytest_msd.charts.style import BLUE, GREY, INK, ORANGE, SILVER
from pytest_msd.plotdata import CROWDED, Curve, PlotAxis
from pytest_msd.report.digest import format_label
from pytest_msd.report.figures.points import (
    LONGEST_COLUMN_NAME,
    LONGEST_KEY,
    DrawnPoints,
    build_column_axis,
    draw_zero_line,
)
from pytest_msd.stats.plotting import find_series_rows
from pytest_msd.tables.table import Codes, Floats
from pytest_msd.text import shorten

_OVERLAY_TITLE = "Output over the measurements"
_LONGEST_TITLE = 38
_THICK_LINE = 1.5
_THIN_LINE = 0.8
_MOST_THICK_ERROR_BARS = 100


def chart_in_order_of_size(points: DrawnPoints) -> Chart:
    """Return the output over the measurements, for points that have no order in time."""
    rows: Codes = np.lexsort((points.simulated, points.measured))
    ranks = rows.argsort().astype(np.float64) + 1
    x_axis = build_key_axis("points, from the lowest measurement up", ranks)
    return _chart_overlay(points, _OVERLAY_TITLE, ranks, x_axis, rows, joined=False)


def chart_each_series(points: DrawnPoints, time: PlotAxis) -> Iterator[Chart]:
    """Yield the output over the measurements for the worst series, and a close-up of the first."""
    data = points.data
    times = time.values.unpack()
    for rank, label in enumerate(data.series_labels):
        rows = find_series_rows(times, points.series_rank, rank)
        title = shorten(label, _LONGEST_TITLE) if label else _OVERLAY_TITLE
        x_axis = build_column_axis(time, times[rows])
        chart = _chart_overlay(points, title, times, x_axis, rows, joined=len(rows) > 1)
        if data.series_count > len(data.series_labels):
            place = f"Series {rank + 1} of {data.series_count:,}"
            chart.notes.append(f"{place}, from the largest MSD down.")
        chart.notes += _describe_thinning(points)
        chart.groups = (label,) if label else ()
        yield chart
        # The points of a sample are not successive, so they cannot show a lag.
        if rank == 0 and data.close_up and not points.sampled_from:
            yield _chart_close_up(points, time)


def _chart_close_up(points: DrawnPoints, time: PlotAxis) -> Chart:
    """Return the stretch of the worst series around its worst point, in which a lag can be seen."""
    times = time.values.unpack()
    rows = np.array(points.data.close_up)
    if points.data.grew:
        title = "Close-up where the error grew most"
    else:
        title = "Close-up where the error is largest"
    # With its density, the axis would span the whole series.
    x_axis = build_column_axis(replace(time, density=None), times[rows])
    chart = _chart_overlay(points, title, times, x_axis, rows, joined=True)
    label = points.data.series_labels[0]
    if label:
        chart.notes.append(f"In {shorten(label, LONGEST_KEY)}.")
    return chart


def _chart_overlay(
    points: DrawnPoints, title: str, places: Floats, x_axis: Axis, rows: Codes, *, joined: bool
) -> Chart:
    """Return the output over the measurements, with the baseline's output if that differs.

    Args:
        points: All points of the variable.
        title: The title of the chart.
        places: The place of each of them along the chart.
        x_axis: The axis of `places`.
        rows: The points to show, from left to right.
        joined: Whether an output is drawn as a line, and not as squares.
    """
    x = places[rows]
    measured = points.measured[rows]
    simulated = points.simulated[rows]
    baseline = points.baseline[rows]
    standard_error = points.standard_error[rows]
    low = measured - standard_error
    high = measured + standard_error

    def draw_output(y: Floats, colour: str, name: str, dashed: bool = False) -> Layer:
        if joined:
            return Line(x, y, colour, name, dashed=dashed, width=_choose_line_width(rows))
        return Dots(x, y, colour, name, square=True)

    layers: list[Layer] = []
    notes = []
    if (standard_error > 0).any():
        layers.append(_draw_error_bars(x, low, high))
        notes.append("Bars: \N{PLUS-MINUS SIGN} 1 standard error of the measurement.")
    layers.append(Dots(x, measured, INK, "measured"))
    output_name = "simulated"
    if points.has_moved:
        layers.append(draw_output(baseline, ORANGE, "baseline", dashed=True))
    elif np.isfinite(baseline).all():
        output_name = "simulated, as in the baseline"
    layers.append(draw_output(simulated, BLUE, output_name))

    name = shorten(points.name, LONGEST_COLUMN_NAME)
    y_axis = points.build_value_axis(name, measured, simulated, baseline, low, high)
    # In order of size the measurements form a line, and it is the output that stands out.
    ringed = points.measured if joined else points.simulated
    tags = points.tag_worst(places, ringed, x_axis, rows)
    return Chart(title, x_axis, y_axis, layers, tags, notes)


def _draw_error_bars(x: Floats, low: Floats, high: Floats) -> Line:
    """Return all the bars as one line, which a NaN breaks after each."""
    breaks = np.full(len(x), np.nan)
    y = np.column_stack([low, high, breaks]).ravel()
    width = 0.9 if len(x) <= _MOST_THICK_ERROR_BARS else 0.4
    return Line(x.repeat(3), y, GREY, width=width)


def chart_trajectories(points: DrawnPoints, time: PlotAxis) -> Chart:
    """Return the error of each series through time, with the worst series in front."""
    times = time.values.unpack()
    labels = points.data.series_labels
    series_count = points.data.series_count
    rows = np.lexsort((times, points.series_rank))
    if points.is_dense:
        # Of the other series, only single points were kept.
        rows = rows[points.series_rank[rows] < len(labels)]
    x_axis = build_column_axis(time, times[rows])

    layers: list[Layer] = [draw_zero_line(x_axis)]
    notes = _describe_thinning(points)
    if series_count > 1:
        layers.append(_draw_all_trajectories(points, times, rows))
        notes.append(f"The worst series is {shorten(labels[0], LONGEST_KEY)}.")
        if points.is_dense and series_count > len(labels):
            notes.append(f"The worst {len(labels)} of {series_count:,} series are drawn.")
    worst = find_series_rows(times, points.series_rank, 0)
    name = "worst series" if series_count > 1 else ""
    width = _choose_line_width(worst)
    layers.append(Line(times[worst], points.error[worst], BLUE, name, width=width))
    tags = points.tag_worst(times, points.error, x_axis, rows)
    return Chart("Error trajectories", x_axis, points.build_error_axis(), layers, tags, notes)


def _draw_all_trajectories(points: DrawnPoints, times: Floats, rows: Codes) -> Line:
    """Return rows that are sorted by series as one line, which a NaN breaks between series."""
    series_starts = np.flatnonzero(np.diff(points.series_rank[rows])) + 1
    x = np.insert(times[rows], series_starts, np.nan)
    y = np.insert(points.error[rows], series_starts, np.nan)
    return Line(x, y, SILVER, "other series", width=_THIN_LINE)


def chart_rmsd(time: PlotAxis, curve: Curve, unit: str) -> Chart:
    """Return the RMSD over all series at each time."""
    times = curve.x.unpack()
    rmsd = curve.y.unpack()
    x_axis = build_column_axis(time, times)
    y_axis = build_size_axis(format_label("RMSD", unit), rmsd)
    layers: list[Layer] = [Line(times, rmsd, BLUE), Dots(times, rmsd, BLUE)]
    return Chart(f"RMSD by {x_axis.label}", x_axis, y_axis, layers)


def _choose_line_width(rows: Codes) -> float:
    return _THICK_LINE if len(rows) <= CROWDED else _THIN_LINE


def _describe_thinning(points: DrawnPoints) -> list[str]:
    """Return a note that says so if a line does not pass through every point."""
    if points.sampled_from:
        return ["Drawn from a sample of the points."]
    if points.is_dense:
        return ["A long series is thinned to its peaks and troughs."]
    return []
