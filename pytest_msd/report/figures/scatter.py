"""Scatter plots: measured against simulated, errors against any column, and the QQ plot."""

import math
import re
from collections.abc import Iterator

import numpy as np

from pytest_msd.charts.axis import Axis, build_value_axis
from pytest_msd.charts.chart import Boxes, Chart, Dots, Layer, Line
from pytest_msd.charts.names import fit_name, fit_names_apart
from pytest_msd.charts.readout import Readout, ReadoutColumn, ReadoutTable
from pytest_msd.charts.style import BLUE, INK, MUTED, ORANGE
from pytest_msd.plotdata import MOST_DOTS, Curve, Density, PlotAxis
from pytest_msd.report.digest import format_label
from pytest_msd.report.figures.points import (
    LONGEST_COLUMN_NAME,
    LONGEST_KEY,
    DrawnPoints,
    build_column_axis,
    draw_zero_line,
    list_x_edges,
)
from pytest_msd.tables.table import Codes, Floats

_OPACITIES = np.arange(1, 6) * 0.15 - 0.05
"""The shades of a density, from 0.1 for the emptiest cells to 0.7 for the fullest."""
_MOST_SKETCHED_DOTS = 200
_SERIAL_NUMBERS = re.compile(
    r"(^|[_ .])(trno|trt|trtno|treatment|treat|run|runno|rep|block|plot|id|no|index)(id|no)?$", re.I
)
"""What keys are usually called that only count things off, so that errors cannot follow them."""


def chart_one_to_one(points: DrawnPoints, sketch: bool = False) -> Chart:
    """Return measured against simulated. A sketch has fewer dots, to save space."""
    density = points.data.pair_density
    columns = [points.simulated, points.measured]
    if density:
        columns += [density.x_edges.unpack(), density.y_edges.unpack()]
    x_axis = points.build_value_axis("simulated", *columns)
    y_axis = x_axis._replace(label=format_label("measured", points.unit))

    rows = points.dotted_rows
    table = None
    notes = _list_worst_keys(points) + _describe_drawn_points(points)
    if sketch and len(rows) > _MOST_SKETCHED_DOTS:
        step = math.ceil(len(rows) / _MOST_SKETCHED_DOTS)
        rows = np.union1d(rows[::step], points.ringed_rows)
        table = ReadoutTable(points.list_facts(rows))
        notes.append(f"One point in {step} is drawn, with the worst.")

    layers = [
        *_shade_density(density),
        _draw_one_to_one_line(x_axis),
        *_draw_dots(points, points.simulated, points.measured, rows),
    ]
    tags = points.tag_worst(points.simulated, points.measured, x_axis, rows)
    chart = Chart("Measured against simulated", x_axis, y_axis, layers, tags, notes, square=True)
    x, y = points.locate_fact("simulated"), points.locate_fact("measured")
    chart.readout = Readout(table or points.dotted_table, x, (y,))
    return chart


def chart_errors_by_simulated(points: DrawnPoints) -> Chart:
    """Return the errors against the simulated values."""
    density = points.data.error_density
    x_axis = points.build_value_axis("simulated", points.simulated, *list_x_edges(density))
    fact = points.locate_fact("simulated")
    return _chart_errors(points, "simulated", points.simulated, fact, x_axis, density)


def chart_errors_by_columns(points: DrawnPoints) -> Iterator[Chart]:
    """Yield the errors against each key and covariate that can show something."""
    for fact, column in enumerate(points.data.axes):
        values = points.columns[column.name]
        if _can_show_a_pattern(points, column):
            name = fit_name(column.name, LONGEST_COLUMN_NAME)
            x_axis = build_column_axis(column, values)
            yield _chart_errors(points, name, values, fact, x_axis, column.density)


def _can_show_a_pattern(points: DrawnPoints, column: PlotAxis) -> bool:
    values = points.columns[column.name]
    distinct = len(np.unique(values[np.isfinite(values)]))
    # Where there is a density, the few points that were kept cannot show whether it varies.
    if distinct < 2 and not column.density:
        return False
    if column.is_covariate:
        return True
    if column is points.time:
        is_its_trajectory = points.data.series_count == 1 and not points.is_dense
        if is_its_trajectory and not points.is_calibration.any():
            return False
        # Seasons years apart are only clumps along the dates.
        return points.age is None
    if column.kind != "text":
        return not _SERIAL_NUMBERS.search(column.name)
    are_numbers = all(name.isdigit() for _, name in column.ticks)
    if are_numbers and _SERIAL_NUMBERS.search(column.name):
        return False
    # Labels that each have one point are only a list, of which an axis can name a few.
    return points.is_dense or distinct < len(values) or distinct <= len(column.ticks)


def chart_quantiles(quantiles: Curve) -> Chart:
    """Return the normal QQ plot. Residuals of the stated variance lie on its 1:1 line."""
    expected = quantiles.x.unpack()
    residuals = quantiles.y.unpack()
    x_axis = build_value_axis("normal quantile", expected)
    y_axis = build_value_axis("normalised residual", residuals, x_axis.ends)
    layers: list[Layer] = [_draw_one_to_one_line(x_axis), Dots(expected, residuals, BLUE)]
    note = "Measured \N{MINUS SIGN} simulated, over the SD of the prediction."
    facts = [ReadoutColumn(x_axis.label, expected), ReadoutColumn(y_axis.label, residuals)]
    readout = Readout(ReadoutTable(facts), 0, (1,))
    return Chart("Normal QQ plot", x_axis, y_axis, layers, notes=[note], readout=readout)


def _chart_errors(
    points: DrawnPoints, name: str, x: Floats, fact: int, x_axis: Axis, density: Density | None
) -> Chart:
    """Return the errors against `x`, which has the place `fact` among the facts of a point."""
    layers = [
        *_shade_density(density),
        draw_zero_line(x_axis),
        *_draw_dots(points, x, points.error, points.dotted_rows),
    ]
    tags = points.tag_worst(x, points.error, x_axis, points.dotted_rows)
    notes = _describe_drawn_points(points)
    chart = Chart(f"Errors against {name}", x_axis, points.build_error_axis(), layers, tags, notes)
    error = points.locate_fact("error")
    chart.readout = Readout(points.dotted_table, fact, (error,), is_borrowed=True)
    return chart


def _draw_one_to_one_line(x_axis: Axis) -> Line:
    return Line(x_axis.ends, x_axis.ends, MUTED, "1:1", dashed=True)


def _draw_dots(points: DrawnPoints, x: Floats, y: Floats, rows: Codes) -> list[Layer]:
    """Return the dots of some rows. Calibration points differ in shape as well as in colour."""
    is_calibration = points.is_calibration[rows]
    if not is_calibration.any():
        return [Dots(x[rows], y[rows], BLUE)]
    calibration = rows[is_calibration]
    validation = rows[~is_calibration]
    return [
        Dots(x[calibration], y[calibration], ORANGE, "calibration", square=True),
        Dots(x[validation], y[validation], BLUE, "validation"),
    ]


def _shade_density(density: Density | None) -> Iterator[Boxes]:
    """Yield a layer for each shade. Cells of one shade on top of each other become one box."""
    if density is None:
        return
    x_edges = density.x_edges.unpack()
    y_edges = density.y_edges.unpack()
    counts = density.counts.unpack().reshape(len(x_edges) - 1, len(y_edges) - 1)
    fullness = np.log1p(counts) / np.log1p(max(counts.max(), 1))
    # An empty cell gets shade 0, which is not drawn.
    shades = np.ceil(fullness * len(_OPACITIES))
    for shade, opacity in enumerate(_OPACITIES, start=1):
        # Going up a column, this is 1 where a run of the shade starts and -1 just after its end.
        steps = np.diff((shades == shade).astype(np.int8), prepend=0, append=0)
        columns, starts = np.nonzero(steps == 1)
        _, ends = np.nonzero(steps == -1)
        yield Boxes(
            left=x_edges[columns],
            right=x_edges[columns + 1],
            bottom=y_edges[starts],
            top=y_edges[ends],
            colour=INK,
            opacity=opacity,
        )


def _list_worst_keys(points: DrawnPoints) -> list[str]:
    """Return the notes that say which point each numbered ring is."""
    if not points.data.worst:
        return []
    heading = "Errors that grew most" if points.data.worst_grew else "Largest errors"
    if points.data.worst_grew and points.blamed_group:
        heading += " in the worst group"
    keys = fit_names_apart([key for _, key in points.data.worst], LONGEST_KEY)
    return [heading, *(f"{rank}: {key}" for rank, key in enumerate(keys, start=1))]


def _describe_drawn_points(points: DrawnPoints) -> list[str]:
    """Return a note that says which points are shown, unless each of them has its dot."""
    if points.sampled_from:
        shown = f"a sample of {points.data.n:,} of {points.sampled_from:,} points"
    else:
        shown = f"all {points.data.n:,} {points.data.combined or 'points'}"
    if points.is_dense:
        return [f"Shading: {shown}, on a log scale. Dots: the {MOST_DOTS} worst, and the ringed."]
    if points.sampled_from:
        return [f"Drawn: {shown}, with the worst."]
    if points.data.combined:
        return [f"Drawn: {points.data.n:,} {points.data.combined}."]
    return []
