"""Charts that sum up many points: a change's profile, a grid's errors, and depth against time."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from pytest_msd.charts.axis import (
    Axis,
    build_key_axis,
    build_size_axis,
    build_value_axis,
    round_step_up,
)
from pytest_msd.charts.chart import Boxes, Chart, Dots, Layer, Line
from pytest_msd.charts.names import fit_name
from pytest_msd.charts.readout import Readout, ReadoutColumn, ReadoutTable
from pytest_msd.charts.style import BLUE, ORANGE, SKY
from pytest_msd.plotdata import ChangeProfile, PlotAxis, SampledErrors, Section
from pytest_msd.report.digest import format_label
from pytest_msd.report.figures.points import (
    LONGEST_COLUMN_NAME,
    LONGEST_KEY,
    build_column_axis,
    draw_zero_line,
    find_gaps,
)
from pytest_msd.tables.table import Floats, Mask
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
    chart.readout = Readout(ReadoutTable(facts), 0, (1,))
    return chart


def chart_sampled_errors(errors: SampledErrors, unit: str) -> Chart:
    """Return the old and the new RMSD through time, of a large grid or of one of its groups."""
    time = errors.time
    x = time.values.unpack()
    now = errors.rmsd.unpack()
    before = errors.baseline_rmsd.unpack()
    counts = errors.n.unpack()
    x_axis = build_column_axis(time, x)
    y_axis = build_size_axis(format_label("RMSD", unit), np.concatenate([before, now]))
    gaps = list(find_gaps(x))
    along, old, new = (np.insert(values, gaps, np.nan) for values in (x, before, now))
    layers: list[Layer] = [
        Line(along, old, ORANGE, "baseline", dashed=True, width=1.5),
        Line(along, new, BLUE, "now", width=1.5),
        Dots(x, now, BLUE),
    ]
    title = fit_name(errors.label, LONGEST_KEY) or f"RMSD by {x_axis.label}"
    note = f"From a sample of {counts.sum():,.0f} points, in {len(x)} stretches of time."
    facts = [
        ReadoutColumn(time.name, x, time.kind, time.names),
        ReadoutColumn("RMSD", now),
        ReadoutColumn("baseline's RMSD", before),
        ReadoutColumn("bias", errors.bias.unpack()),
        ReadoutColumn("baseline's bias", errors.baseline_bias.unpack()),
        ReadoutColumn("points", counts),
    ]
    chart = Chart(title, x_axis, y_axis, layers, notes=[note])
    chart.readout = Readout(ReadoutTable(facts), 0, (1, 2))
    if errors.label:
        chart.groups = (errors.label,)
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
    names = time.known_names
    table = ReadoutTable(
        [
            ReadoutColumn(time.name, times.repeat(len(depths)), time.kind, names),
            ReadoutColumn(section.depth, np.tile(depths, len(times))),
            *(ReadoutColumn(name.lower(), values) for name, values in fields.items()),
        ],
        is_shared=True,
    )
    left, right = (side.repeat(len(depths)) for side in _find_cell_sides(times))
    top, bottom = _find_layer_sides(depths, ~np.isnan(measured))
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
    usual = np.median(steps)
    halves = np.minimum(steps, _WIDEST_CELL * usual) / 2
    before = np.append(min(halves[0], usual / 2), halves)
    after = np.append(halves, min(halves[-1], usual / 2))
    return middles - before, middles + after


def _find_layer_sides(depths: Floats, is_measured: Mask) -> tuple[Floats, Floats]:
    """Return the sides of every cell, which reaches towards the next depth measured at its time."""
    by_time = is_measured.reshape(-1, len(depths))
    tops, bottoms = (np.tile(side, (len(by_time), 1)) for side in _find_cell_sides(depths))
    for time, has_value in enumerate(by_time):
        if has_value.sum() > 2:
            tops[time, has_value], bottoms[time, has_value] = _find_cell_sides(depths[has_value])
    return tops.ravel(), bottoms.ravel()


def _build_depth_axis(name: str, sides: Floats) -> Axis:
    """Return an axis on which the surface is where it is in nature."""
    axis = build_key_axis(fit_name(name, LONGEST_COLUMN_NAME), sides)
    counts_upwards = name.lower().startswith(("height", "altitude")) or np.median(sides) < 0
    return axis if counts_upwards else axis._replace(low=axis.high, high=axis.low)


def _divide_around_zero(values: Floats) -> Floats:
    """Return round edges of seven classes, of which the middle one holds zero."""
    largest = float(np.nan_to_num(np.abs(values)).max()) or 1.0
    edges = [round_step_up(largest)]
    for _ in range(len(_DIVERGING) // 2):
        # Each of 1, 2 and 5 is the first of them that is above a third of the next.
        edges.append(round_step_up(edges[-1] / 3))
    return np.concatenate([-np.array(edges), edges[::-1]])


def _divide_range(values: Floats) -> Floats:
    """Return round edges of up to seven classes that hold the values."""
    low = np.nanmin(values)
    high = np.nanmax(values)
    step = round_step_up((high - low) / (len(_SEQUENTIAL) - 1) or 1.0)
    return np.asarray((np.floor(low / step) + np.arange(len(_SEQUENTIAL) + 1)) * step)
