"""Scatter plots: measured against simulated, errors against any column, and the QQ plot."""

import math
from collections.abc import Iterator

import numpy as np

from pytest_msd.charts.axis import Axis, build_value_axis
from pytest_msd.charts.chart import Boxes, Chart, Dots, Layer, Line
from pytest_msd.charts.style import BLUE, INK, MUTED, ORANGE
from pytest_msd.plotdata import Curve, Density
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
from pytest_msd.text import shorten

_OPACITIES = np.arange(1, 6) * 0.15 - 0.05
"""The shades of a density, from 0.1 for the emptiest cells to 0.7 for the fullest."""
_MOST_SKETCHED_DOTS = 200


def chart_one_to_one(points: DrawnPoints, sketch: bool = False) -> Chart:
    """Return measured against simulated. A sketch has fewer dots, to save space."""
    density = points.data.pair_density
    columns = [points.simulated, points.measured]
    if density:
        columns += [density.x_edges.unpack(), density.y_edges.unpack()]
    x_axis = points.build_value_axis("simulated", *columns)
    y_axis = x_axis._replace(label=format_label("measured", points.unit))

    rows = points.dotted_rows
    notes = _list_worst_keys(points) + _describe_drawn_points(points)
    if sketch and len(rows) > _MOST_SKETCHED_DOTS:
        step = math.ceil(len(rows) / _MOST_SKETCHED_DOTS)
        worst_rows = np.array([row for row, _ in points.data.worst], int)
        rows = np.union1d(rows[::step], worst_rows)
        notes.append(f"One point in {step} is drawn, with the worst.")

    layers = [
        *_shade_density(density),
        _draw_one_to_one_line(x_axis),
        *_draw_dots(points, points.simulated, points.measured, rows),
    ]
    tags = points.tag_worst(points.simulated, points.measured, x_axis, rows)
    return Chart("Measured against simulated", x_axis, y_axis, layers, tags, notes, square=True)


def chart_errors_by_simulated(points: DrawnPoints) -> Chart:
    """Return the errors against the simulated values."""
    density = points.data.error_density
    x_axis = points.build_value_axis("simulated", points.simulated, *list_x_edges(density))
    return _chart_errors(points, "simulated", points.simulated, x_axis, density)


def chart_errors_by_columns(points: DrawnPoints) -> Iterator[Chart]:
    """Yield the errors against each key and covariate that varies."""
    for column in points.data.axes:
        values = column.values.unpack()
        # Where there is a density, the few points that were kept cannot show whether it varies.
        if column.density or len(np.unique(values[np.isfinite(values)])) > 1:
            name = shorten(column.name, LONGEST_COLUMN_NAME)
            x_axis = build_column_axis(column, values)
            yield _chart_errors(points, name, values, x_axis, column.density)


def chart_quantiles(quantiles: Curve) -> Chart:
    """Return the normal QQ plot. Residuals of the stated variance lie on its 1:1 line."""
    expected = quantiles.x.unpack()
    residuals = quantiles.y.unpack()
    x_axis = build_value_axis("normal quantile", expected)
    y_axis = build_value_axis("normalised residual", residuals, x_axis.ends)
    layers: list[Layer] = [_draw_one_to_one_line(x_axis), Dots(expected, residuals, BLUE)]
    note = "Measured \N{MINUS SIGN} simulated, over the SD of the prediction."
    return Chart("Normal QQ plot", x_axis, y_axis, layers, notes=[note])


def _chart_errors(
    points: DrawnPoints, name: str, x: Floats, x_axis: Axis, density: Density | None
) -> Chart:
    layers = [
        *_shade_density(density),
        draw_zero_line(x_axis),
        *_draw_dots(points, x, points.error, points.dotted_rows),
    ]
    tags = points.tag_worst(x, points.error, x_axis, points.dotted_rows)
    notes = _describe_drawn_points(points)
    return Chart(f"Errors against {name}", x_axis, points.build_error_axis(), layers, tags, notes)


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
    notes = ["Largest errors"]
    for rank, (_, key) in enumerate(points.data.worst, start=1):
        notes.append(f"{rank}: {shorten(key, LONGEST_KEY)}")
    return notes


def _describe_drawn_points(points: DrawnPoints) -> list[str]:
    """Return a note that says which points are shown, unless each of them has its dot."""
    if points.sampled_from:
        shown = f"a sample of {points.data.n:,} of {points.sampled_from:,} points"
    else:
        shown = f"all {points.data.n:,} points"
    if points.is_dense:
        return [f"Shading: {shown}, on a log scale. Dots: the {len(points.dotted_rows)} worst."]
    if points.sampled_from:
        return [f"Drawn: {shown}, with the worst."]
    return []
