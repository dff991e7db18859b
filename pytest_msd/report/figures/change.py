"""Charts that sum up many points: the profile of a change, and depth against time."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from pytest_msd.charts.axis import Axis, build_key_axis, build_value_axis, round_step_up
from pytest_msd.charts.chart import Boxes, Chart, Dots, Layer, Line
from pytest_msd.charts.names import fit_name
from pytest_msd.charts.readout import PointTable, Readout, ReadoutColumn
from pytest_msd.charts.style import BLUE, SKY
from pytest_msd.plotdata import ChangeProfile, PlotAxis, Section
from pytest_msd.report.digest import format_label
from pytest_msd.report.figures.points import (
    LONGEST_COLUMN_NAME,
    LONGEST_KEY,
    build_column_axis,
    draw_zero_line,
)
from pytest_msd.tables.table import Floats
from pytest_msd.text import number

_CHANGE = "now \N{MINUS SIGN} baseline"
# From ColorBrewer's RdBu and YlGnBu, which colour-blind readers can tell apart.
_DIVERGING = ("#2166ac", "#67a9cf", "#d1e5f0", "#eeeeee", "#fddbc7", "#ef8a62", "#b2182b")
_SEQUENTIAL = ("#253494", "#225ea8", "#1d91c0", "#41b6c4", "#7fcdbb", "#c7e9b4", "#edf8b1")
_WIDEST_CELL = 4
"""In usual steps. A longer gap between measurements stays blank."""


def chart_change_profile(profile: ChangeProfile, unit: str) -> Chart:
    """Return the mean change of the output along one dimension, with its spread."""
    along = profile.along
    x = along.values.unpack()
    mean = profile.mean.unpack()
    low = profile.low.unpack()
    high = profile.high.unpack()
    x_axis = build_column_axis(along, x)
    y_axis = build_value_axis(format_label(_CHANGE, unit), mean, low, high, np.zeros(1))

    ranges = np.column_stack([low, high, np.full(len(x), np.nan)]).ravel()
    layers: list[Layer] = [draw_zero_line(x_axis)]
    if (high > low).any():
        layers.append(Line(x.repeat(3), ranges, SKY, "80% of the points", width=2.5))
    if along.kind != "text":
        layers.append(Line(x, mean, BLUE))
    layers.append(Dots(x, mean, BLUE, "mean"))
    chart = Chart(f"Change by {fit_name(along.name, LONGEST_COLUMN_NAME)}", x_axis, y_axis, layers)
    if len(x) < profile.total:
        chart.notes.append(f"The {len(x)} of {profile.total:,} whose output moved most.")
    facts = [
        ReadoutColumn(along.name, x, along.kind, along.names),
        ReadoutColumn("mean change", mean),
        ReadoutColumn("10th percentile", low),
        ReadoutColumn("90th percentile", high),
        ReadoutColumn("points", profile.n.unpack()),
    ]
    chart.readout = Readout(PointTable(facts), 0, (1,))
    return chart


def chart_sections(section: Section, time: PlotAxis, unit: str) -> Iterator[Chart]:
    """Yield depth against time, coloured by any change, then the error, and the two values."""
    measured = section.measured.unpack()
    simulated = section.simulated.unpack()
    fields = {"Error": simulated - measured, "Measured": measured, "Simulated": simulated}
    notes = {"Error": "Simulated \N{MINUS SIGN} measured.", "Change": f"{_CHANGE.capitalize()}."}
    if section.change:
        fields = {"Change": section.change.unpack(), **fields}

    times = section.times.unpack()
    depths = section.depths.unpack()
    names = time.names or dict(time.ticks)
    table = PointTable(
        [
            ReadoutColumn(time.name, times.repeat(len(depths)), time.kind, names),
            ReadoutColumn(section.depth, np.tile(depths, len(times))),
            *(ReadoutColumn(name.lower(), values) for name, values in fields.items()),
        ]
    )
    left, right = (side.repeat(len(depths)) for side in _find_cell_sides(times))
    top, bottom = (np.tile(side, len(times)) for side in _find_cell_sides(depths))
    x_axis = build_column_axis(replace(time, density=None), np.concatenate([left, right]))
    y_axis = _build_depth_axis(section.depth, np.concatenate([top, bottom]))

    for position, (name, values) in enumerate(fields.items()):
        colours: Sequence[str] = _DIVERGING
        if name in notes:
            edges = _divide_around_zero(values)
        else:
            colours = _SEQUENTIAL
            edges = _divide_range(np.concatenate([measured, simulated]))
        classes = np.where(np.isnan(values), -1, edges[1:-1].searchsorted(values, "right"))
        layers: list[Layer] = []
        for index, (low, high) in enumerate(pairwise(edges.tolist())):
            cells = classes == index
            if cells.any():
                span = f"{number(low, 6)} to {number(high, 6)}".replace("-", "\N{MINUS SIGN}")
                sides = (left[cells], right[cells], bottom[cells], top[cells])
                layers.append(Boxes(*sides, colours[index], span))
        title = format_label(f"{name} by {y_axis.label} and {x_axis.label}", unit)
        chart = Chart(title, x_axis, y_axis, layers, notes=[notes[name]] if name in notes else [])
        if section.site:
            chart.notes.append(f"In {fit_name(section.site, LONGEST_KEY)}.")
        chart.readout = Readout(table, 0, (1,), is_borrowed=position > 0)
        yield chart


def _find_cell_sides(middles: Floats) -> tuple[Floats, Floats]:
    """Return the two sides of cells that reach halfway to their neighbours."""
    steps = np.diff(middles)
    halves = np.minimum(steps, _WIDEST_CELL * np.median(steps)) / 2
    return middles - np.append(halves[0], halves), middles + np.append(halves, halves[-1])


def _build_depth_axis(name: str, sides: Floats) -> Axis:
    """Return an axis on which the surface is where it is in nature."""
    axis = build_key_axis(fit_name(name, LONGEST_COLUMN_NAME), sides)
    counts_upwards = name.lower().startswith(("height", "altitude")) or np.median(sides) < 0
    return axis if counts_upwards else axis._replace(low=axis.high, high=axis.low)


def _divide_around_zero(values: Floats) -> Floats:
    """Return round edges of seven classes, of which the middle one holds zero."""
    largest = float(np.nan_to_num(np.abs(values)).max()) or 1.0
    step = round_step_up(largest / 3)
    inner = np.array([0.25, 1, 2]) * step / 2
    outer = np.append(inner, max(np.ceil(largest / step) * step, 2 * step))
    return np.concatenate([-outer[::-1], outer])


def _divide_range(values: Floats) -> Floats:
    """Return round edges of up to seven classes that hold the values."""
    low = np.nanmin(values)
    high = np.nanmax(values)
    step = round_step_up((high - low) / (len(_SEQUENTIAL) - 1) or 1.0)
    return np.asarray((np.floor(low / step) + np.arange(len(_SEQUENTIAL) + 1)) * step)
