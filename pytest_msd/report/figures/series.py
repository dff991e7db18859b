"""Charts of points in order: the output over the measurements, and errors through time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from pytest_msd.charts.axis import Axis, build_key_axis, build_size_axis
from pytest_msd.charts.chart import Chart, Dots, Layer, Line
from pytest_msd.charts.names import fit_name, fit_names_apart
from pytest_msd.charts.readout import Readout, ReadoutColumn, ReadoutTable
from pytest_msd.charts.style import BLUE, GREY, INK, ORANGE, SILVER
from pytest_msd.plotdata import CROWDED, Curve, GroupCurve, PlotAxis
from pytest_msd.report.digest import format_label
from pytest_msd.report.figures.points import (
    LONGEST_KEY,
    DrawnPoints,
    build_column_axis,
    draw_zero_line,
    find_gaps,
)
from pytest_msd.stats.plot_series import find_series_rows, thin_rows
from pytest_msd.tables.table import Codes, Floats
from pytest_msd.text import days_to_date

_OVERLAY_TITLE = "Output over the measurements"
_LONGEST_TITLE = 72
_LONGEST_VARIABLE_NAME = 22
_THICK_LINE = 1.5
_THIN_LINE = 0.8
_MOST_THICK_ERROR_BARS = 100
_CROWDED_OPACITY = 0.7
_MOST_TRAJECTORY_POINTS = 600
"""Of each series, where there is a density."""
_SHORTEST_ZOOM = 40
"""A series of more points than this can be zoomed."""


class _Course(NamedTuple):
    """Some points from left to right, and their places along a chart."""

    rows: Codes
    x: Floats
    axis: Axis
    fact: int | None = None
    """Which of a point's facts `x` is, if any."""
    is_joined: bool = False
    """Whether an output is drawn as a line, and not as squares."""
    whole: tuple[Floats, Floats] | None = None
    """Today's output between the points too."""
    breaks: tuple[int, ...] = ()
    """The points that a line does not join to the one before."""


def chart_in_order_of_size(points: DrawnPoints) -> Chart:
    """Return the output over the measurements, for points that have no order in time."""
    course = _order_by_size(points, np.arange(len(points.error)))
    return _chart_overlay(points, _OVERLAY_TITLE, course)


def chart_each_series(points: DrawnPoints, time: PlotAxis) -> Iterator[Chart]:
    """Yield the series that changed most or else are worst, and a close-up of the first."""
    for rank in range(len(points.data.series_labels)):
        yield chart_series(points, time, rank)
        # The points of a sample are not successive, so they cannot show a lag.
        if rank == 0 and points.data.close_up and not points.sampled_from:
            yield _chart_close_up(points, time)


def chart_series(points: DrawnPoints, time: PlotAxis, rank: int) -> Chart:
    """Return the output over the measurements in the series of one rank."""
    data = points.data
    label = data.series_labels[rank]
    rows = find_series_rows(points.columns[time.name], points.series_rank, rank)
    title = fit_names_apart(data.series_labels, _LONGEST_TITLE)[rank] or _OVERLAY_TITLE
    chart = _chart_overlay(points, title, _order_by_time(points, time, rows, label))
    if data.moved_series == 1 and data.series_count > 1:
        chart.notes.append(f"The only one of {data.series_count:,} series that moved.")
    elif data.moved_series > 1:
        moved = f"{data.moved_series:,} series that moved"
        chart.notes.append(f"Number {rank + 1} of {moved}, by the change in error.")
    elif data.series_count > len(data.series_labels):
        chart.notes.append(
            f"Series {rank + 1} of {data.series_count:,}, from the largest MSD down."
        )
    chart.notes += _describe_thinning(points)

    groups = [label] if label in points.group_labels else []
    for curve in data.group_curves:
        if curve.series == label and curve.n == len(rows) and curve.label != label:
            groups.append(curve.label)
    chart.groups = tuple(groups)
    return chart


def chart_group_curve(points: DrawnPoints, curve: GroupCurve) -> Chart:
    """Return the old and the new output over the measurements of one group."""
    rows = curve.rows.unpack().round().astype(np.intp)
    if points.time and points.has_long_series:
        course = _order_by_time(points, points.time, rows, curve.series)
        course = course._replace(breaks=find_gaps(course.x))
    else:
        course = _order_by_size(points, rows)
    chart = _chart_overlay(points, fit_name(curve.label, _LONGEST_TITLE), course)
    if curve.series_count > 1:
        series = fit_name(curve.series, LONGEST_KEY)
        chart.notes.append(f"Of its {curve.series_count:,} series, {series} changed most.")
    if len(rows) < curve.n:
        chart.notes.append(f"Thinned to {len(rows):,} of {curve.n:,} points, with the extremes.")
    chart.groups = (curve.label,)
    return chart


def _order_by_size(points: DrawnPoints, rows: Codes) -> _Course:
    rows = rows[np.lexsort((points.simulated[rows], points.measured[rows]))]
    ranks = np.arange(len(rows), dtype=np.float64) + 1
    return _Course(rows, ranks, build_key_axis("points, from the lowest measurement up", ranks))


def _order_by_time(points: DrawnPoints, time: PlotAxis, rows: Codes, series: str) -> _Course:
    """Return points of one series along its time, or along the days of its season."""
    column = points.age or time
    x = points.columns[column.name][rows]
    whole = None
    reach = x
    curve = points.data.whole_outputs.get(series)
    if curve:
        start = points.columns[time.name][rows[0]] - x[0]
        whole = (curve.x.unpack() - start, curve.y.unpack())
        reach = np.concatenate([x, whole[0]])
    # With its density, the axis would span all the series.
    axis = build_column_axis(replace(column, density=None), reach)
    is_joined = len(rows) > 1 or whole is not None
    breaks = find_gaps(x) if len(rows) > CROWDED else ()
    return _Course(rows, x, axis, points.data.axes.index(column), is_joined, whole, breaks)


def _chart_close_up(points: DrawnPoints, time: PlotAxis) -> Chart:
    """Return the stretch of the first series around its worst point, where a lag can be seen."""
    if points.data.grew:
        title = "Close-up where the error grew most"
    else:
        title = "Close-up where the error is largest"
    label = points.data.series_labels[0]
    course = _order_by_time(points, time, np.array(points.data.close_up), label)
    if course.whole:
        x, y = course.whole
        is_near = (x >= course.x[0]) & (x <= course.x[-1])
        axis = build_column_axis(replace(points.age or time, density=None), course.x)
        course = course._replace(axis=axis, whole=(x[is_near], y[is_near]))
    chart = _chart_overlay(points, title, course)
    if label:
        chart.notes.append(f"In {fit_name(label, LONGEST_KEY)}.")
    return chart


def _chart_overlay(points: DrawnPoints, title: str, course: _Course) -> Chart:
    """Return the output over the measurements, with the baseline's output if that differs."""
    rows = course.rows
    measured = points.measured[rows]
    low = measured - points.standard_error[rows]
    high = measured + points.standard_error[rows]

    layers: list[Dots | Line] = []
    notes = []
    if (high > low).any():
        layers.append(_draw_error_bars(course.x, low, high))
        notes.append("Bars: \N{PLUS-MINUS SIGN} 1 standard error of the measurement.")
    dots = Dots(course.x, measured, INK, "measured")
    outputs = _draw_outputs(points, course)
    # Beside a whole curve the baseline is squares, which would hide the dots.
    layers += [*outputs, dots] if course.whole else [dots, *outputs]
    if course.whole and points.has_moved:
        notes.append("The baseline keeps only the measured times.")
    if points.age and points.time and course.fact is not None:
        start = points.columns[points.time.name][rows[0]] - course.x[0]
        notes.append(f"Day 0 is {days_to_date(round(start, 2)).isoformat()}.")

    name = fit_name(points.name, _LONGEST_VARIABLE_NAME)
    y_axis = points.build_value_axis(name, *(layer.y for layer in layers))
    places = np.full(len(points.error), np.nan)
    places[rows] = course.x
    # In order of size the measurements form a line, and it is the output that stands out.
    rings_output = points.data.worst_grew or not course.is_joined
    ringed = points.simulated if rings_output else points.measured
    tags = points.tag_worst(places, ringed, course.axis, rows)
    chart = Chart(title, course.axis, y_axis, list(layers), tags, notes)
    chart.readout = _read_out_course(points, course)
    chart.zooms = len(rows) > _SHORTEST_ZOOM and _can_zoom(points.time)
    return chart


def _draw_outputs(points: DrawnPoints, course: _Course) -> list[Dots | Line]:
    """Return the baseline's output, if it differs, and today's in front of it."""
    simulated = points.simulated[course.rows]
    baseline = points.baseline[course.rows]
    width = _choose_line_width(course.rows)

    def draw_line(y: Floats, colour: str, name: str, dashed: bool = False) -> Line:
        if not course.breaks:
            return Line(course.x, y, colour, name, dashed, width)
        x = np.insert(course.x, course.breaks, np.nan)
        return Line(x, np.insert(y, course.breaks, np.nan), colour, name, dashed, width)

    layers: list[Dots | Line] = []
    name = "simulated"
    if not points.has_moved:
        if np.isfinite(baseline).all():
            name = "simulated, as in the baseline"
    elif course.is_joined and not course.whole:
        # Dashes would hide the peaks of a crowded line.
        layers.append(draw_line(baseline, ORANGE, "baseline", len(baseline) <= CROWDED))
    else:
        layers.append(Dots(course.x, baseline, ORANGE, "baseline", square=True))
    if course.whole:
        layers.append(Line(*course.whole, BLUE, name, width=width))
    elif course.is_joined:
        # A crowded line is a solid area, through which the baseline must still show.
        opacity = _CROWDED_OPACITY if points.has_moved and len(simulated) > CROWDED else 1.0
        layers.append(draw_line(simulated, BLUE, name)._replace(opacity=opacity))
    else:
        layers.append(Dots(course.x, simulated, BLUE, name, square=True))
    return layers


def _read_out_course(points: DrawnPoints, course: _Course) -> Readout:
    facts = points.list_facts(course.rows, with_error=False)
    heights = tuple(range(points.locate_fact("measured"), len(facts)))
    if course.fact is not None:
        return Readout(ReadoutTable(facts), course.fact, heights)
    return Readout(ReadoutTable([*facts, ReadoutColumn("", course.x)]), len(facts), heights)


def _can_zoom(time: PlotAxis | None) -> bool:
    """Tell whether a page can label any part of the axis, which it cannot for names."""
    return time is None or time.kind != "text"


def _draw_error_bars(x: Floats, low: Floats, high: Floats) -> Line:
    """Return all the bars as one line, which a NaN breaks after each."""
    breaks = np.full(len(x), np.nan)
    y = np.column_stack([low, high, breaks]).ravel()
    width = 0.9 if len(x) <= _MOST_THICK_ERROR_BARS else 0.4
    return Line(x.repeat(3), y, GREY, width=width)


def chart_trajectories(points: DrawnPoints, time: PlotAxis) -> Chart:
    """Return the error of each series through time, with the first series in front."""
    column = points.age or time
    times = points.columns[column.name]
    labels = points.data.series_labels
    series_count = points.data.series_count
    rows: Codes = np.lexsort((times, points.series_rank))
    notes = _describe_thinning(points)
    if points.is_dense:
        # Of the other series, only some points were kept.
        each = [find_series_rows(times, points.series_rank, rank) for rank in range(len(labels))]
        rows = np.concatenate(
            [thin_rows(own, [points.error], _MOST_TRAJECTORY_POINTS) for own in each]
        )
        notes = _describe_thinning(points, is_thinned=len(rows) < sum(map(len, each)))
    x_axis = build_column_axis(column, times[rows])

    layers: list[Layer] = [draw_zero_line(x_axis)]
    first = rows[points.series_rank[rows] == 0]
    name = "now" if points.has_moved else ""
    if series_count > 1:
        if len(rows) > len(first):
            layers.append(_draw_all_trajectories(points, times, rows))
        label = fit_name(labels[0], LONGEST_KEY)
        if points.data.moved_series:
            name = "changed most"
            notes.append(f"The series that changed most is {label}.")
        else:
            name = "worst series"
            notes.append(f"The worst series is {label}.")
        if points.is_dense and series_count > len(labels):
            notes.append(f"Drawn: {len(labels)} of {series_count:,} series.")
    width = _choose_line_width(first)
    if points.has_moved:
        old_error = points.baseline[first] - points.measured[first]
        is_dashed = len(first) <= CROWDED
        layers.append(Line(times[first], old_error, ORANGE, "baseline", is_dashed, width))
        y_axis = points.build_error_axis(old_error, points.error[rows])
    else:
        y_axis = points.build_error_axis()
    layers.append(Line(times[first], points.error[first], BLUE, name, width=width))
    tags = points.tag_worst(times, points.error, x_axis, rows)
    chart = Chart("Error trajectories", x_axis, y_axis, layers, tags, notes)
    table = ReadoutTable(points.list_facts(first)) if points.is_dense else points.dotted_table
    x, y = points.data.axes.index(column), points.locate_fact("error")
    chart.readout = Readout(table, x, (y,), is_borrowed=not points.is_dense)
    chart.zooms = len(first) > _SHORTEST_ZOOM and _can_zoom(time)
    return chart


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
    names = time.known_names
    facts = [ReadoutColumn(time.name, times, time.kind, names), ReadoutColumn("RMSD", rmsd)]
    chart = Chart(f"RMSD by {x_axis.label}", x_axis, y_axis, layers)
    chart.readout = Readout(ReadoutTable(facts), 0, (1,))
    chart.zooms = len(times) > _SHORTEST_ZOOM and _can_zoom(time)
    return chart


def _choose_line_width(rows: Codes) -> float:
    return _THICK_LINE if len(rows) <= CROWDED else _THIN_LINE


def _describe_thinning(points: DrawnPoints, *, is_thinned: bool = False) -> list[str]:
    """Return a note on what the points of a line are, unless they are all its measurements."""
    if points.sampled_from:
        return ["Drawn from a sample of the points."]
    notes = []
    if points.data.combined:
        notes.append(f"The points are {points.data.combined}.")
    if is_thinned or (points.is_dense and not points.data.has_whole_series):
        notes.append("A long series is thinned to its peaks and troughs.")
    return notes
