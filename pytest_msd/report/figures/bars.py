"""MSD as stacked bars of SB, SDSD and LCS, after Kobayashi and Salam (2000)."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pytest_msd.charts.axis import build_name_axis, build_size_axis
from pytest_msd.charts.chart import Boxes, Chart, Layer, Line, Tag
from pytest_msd.charts.readout import Readout, ReadoutColumn, ReadoutTable
from pytest_msd.charts.style import BLUE, GREEN, INK, MUTED, ORANGE
from pytest_msd.report.digest import (
    describe_scope,
    drop_grouping,
    format_label,
    format_unit,
    pick_worst_groups,
)
from pytest_msd.results import GroupResult, Statistics, VariableResult
from pytest_msd.tables.table import Floats
from pytest_msd.text import number

COMPONENT_COLOURS = {"sb": BLUE, "sdsd": ORANGE, "lcs": GREEN}
"""From the foot of a bar to its top."""
MOST_BARS = 16
_HIGHEST_LIMIT = 5
"""A limit that is this many times as high as the chart is not drawn: it would flatten the bar."""


class Bar(NamedTuple):
    """One place on the axis: a bar, perhaps with the baseline's beside it."""

    name: str
    statistics: Statistics
    baseline: Statistics | None = None


class _BarLook(NamedTuple):
    """How the bars of one kind are drawn. Lengths are in steps of the axis."""

    offset: float
    width: float
    most_tagged: int
    """With more places on the axis than this, there is no room to write the MSD above a bar."""
    opacity: float = 1.0
    in_legend: bool = True


_ALONE = _BarLook(offset=0, width=0.62, most_tagged=6)
_BASELINE_IN_PAIR = _BarLook(offset=-0.2, width=0.36, most_tagged=2, opacity=0.4, in_legend=False)
_NOW_IN_PAIR = _BarLook(offset=0.2, width=0.36, most_tagged=4)


def component_charts(variable: VariableResult) -> Iterator[Chart]:
    """Yield the bars of the whole variable, of each grouping, and of the recorded versions."""
    unit = format_unit(variable, "msd")
    comparisons = list(_chart_comparisons(variable, unit))
    if comparisons:
        yield from comparisons
    else:
        yield _chart_against_limit(variable, unit)

    # Drift and limits can judge different scores of a group. Each gate gets the bars of its own.
    drift_groups = variable.drift.groups if variable.drift else []
    yield from _chart_groupings(variable, drift_groups, unit, note="")
    if not drift_groups or any(limit.group for limit in variable.limits):
        yield from _chart_groupings(variable, variable.groups, unit, note=describe_scope(variable))
    if variable.history:
        yield _chart_history(variable, unit)


def chart_models(models: Mapping[str, Statistics], unit: str = "") -> Chart:
    """Return the bars of models, which are given best first."""
    bars = [Bar(name, statistics) for name, statistics in models.items()]
    chart = _chart_bars("MSD by model", bars[:MOST_BARS], unit)
    if len(bars) > MOST_BARS:
        chart.notes.append(f"The best {MOST_BARS} of {len(bars):,} models.")
    return chart


def _chart_comparisons(variable: VariableResult, unit: str) -> Iterator[Chart]:
    """Yield two bars for each other score that the whole variable can be set beside."""
    drift = variable.drift
    if drift:
        bars = [Bar("baseline", drift.baseline), Bar("now", drift.now)]
        chart = _chart_bars("MSD against the baseline", bars, unit)
        if describe_scope(variable):
            chart.notes.append("Drift judges all the points, as they were measured.")
        yield chart
    trial = variable.trial
    if trial and trial.raw:
        bars = [Bar("raw means", trial.raw), Bar(f"{trial.denoised} fit", variable.statistics)]
        yield _chart_bars("Raw beside denoised", bars, unit, x_label="scored against")
    if variable.calibration:
        validation = _get_raw_score(variable)
        bars = [Bar("calibration", variable.calibration), Bar("validation", validation)]
        yield _chart_bars("Calibration beside validation", bars, unit)


def _get_raw_score(variable: VariableResult) -> Statistics:
    """Return the score against the measurements themselves, even where a fit stood in for them."""
    if variable.trial and variable.trial.raw:
        return variable.trial.raw
    return variable.statistics


def _chart_against_limit(variable: VariableResult, unit: str) -> Chart:
    """Return the one bar of the whole variable, under a line at its limit if that is near."""
    chart = _chart_bars("MSD and its components", [Bar("all points", variable.statistics)], unit)
    limit = _find_msd_limit(variable)
    if limit < _HIGHEST_LIMIT * chart.y.high:
        chart.layers.append(Line(chart.x.ends, np.full(2, limit), INK, "limit", dashed=True))
        chart.y = build_size_axis(chart.y.label, np.array([limit, variable.statistics["msd"]]))
    return chart


def _find_msd_limit(variable: VariableResult) -> float:
    """Return the largest MSD that max_msd and max_rmsd allow, or infinity if there is neither."""
    bounds = []
    for limit in variable.limits:
        if limit.group is None and limit.name == "max_msd":
            bounds.append(limit.bound)
        elif limit.group is None and limit.name == "max_rmsd":
            # A product that overflows is infinite, whereas ** would raise.
            bounds.append(limit.bound * limit.bound)
    return min(bounds, default=math.inf)


def _chart_groupings(
    variable: VariableResult, groups: Sequence[GroupResult], unit: str, note: str
) -> Iterator[Chart]:
    """Yield a chart for each grouping that these groups belong to, with the note under it."""
    by_grouping: dict[str, list[GroupResult]] = {}
    for group in groups:
        by_grouping.setdefault(group.grouping, []).append(group)
    for grouping, members in by_grouping.items():
        # The bar of an only group is that of the whole variable.
        if len(members) == 1:
            continue
        bars = [
            Bar(drop_grouping(group.label, grouping), group.statistics, group.baseline)
            for group in pick_worst_groups(variable, members, MOST_BARS)
        ]
        chart = _chart_bars(f"MSD by {grouping or 'group'}", bars, unit, x_label=grouping)
        if len(bars) < len(members):
            chart.notes.append(f"The worst {len(bars)} of {len(members):,} groups.")
        if note:
            chart.notes.append(note)
        yield chart


def _chart_history(variable: VariableResult, unit: str) -> Chart:
    bars = []
    for version in variable.history:
        mark = "*" if version.measurements_changed else ""
        bars.append(Bar(version.label + mark, version.statistics))
    # A version is scored as drift is: on all points, and against the measurements as they are.
    if variable.drift:
        bars.append(Bar("now", variable.drift.now))
    elif not variable.calibration:
        bars.append(Bar("now", _get_raw_score(variable)))
    chart = _chart_bars("MSD by version", bars[-MOST_BARS:], unit, x_label="version")
    names = ["msd", *COMPONENT_COLOURS]
    chart.numbers = [["version", *(name.upper() for name in names)]]
    for bar in bars:
        chart.numbers.append([bar.name, *(number(bar.statistics[name], 3) for name in names)])
    if describe_scope(variable):
        chart.notes.append("Of all the points, as they were measured.")
    if any(version.measurements_changed for version in variable.history):
        chart.notes.append("* The measurements had changed.")
    if len(bars) > MOST_BARS:
        chart.notes.append(f"The last {MOST_BARS} of {len(bars)} are drawn.")
    return chart


def _chart_bars(title: str, bars: Sequence[Bar], unit: str, x_label: str = "") -> Chart:
    """Return a stack of the three components for each bar, so that its height is the MSD."""
    scores = [bar.statistics for bar in bars]
    notes = []
    if any(bar.baseline for bar in bars):
        baselines = [bar.baseline or {} for bar in bars]
        kinds = [(baselines, _BASELINE_IN_PAIR), (scores, _NOW_IN_PAIR)]
        notes.append("In each pair, the pale bar on the left is the baseline.")
    else:
        kinds = [(scores, _ALONE)]

    layers: list[Layer] = []
    tags = []
    heights = []
    for kind_scores, look in kinds:
        boxes = _stack_components(kind_scores, look)
        layers += boxes
        tops = boxes[-1].top
        heights.append(tops)
        if len(bars) <= look.most_tagged:
            for place, score in enumerate(kind_scores):
                if score:
                    tags.append(Tag(place + look.offset, tops[place], number(score["msd"], 3)))

    names = list(enumerate(bar.name for bar in bars))
    x_axis = build_name_axis(x_label, names, last=len(bars) - 1)
    y_axis = build_size_axis(format_label("MSD", unit), np.concatenate(heights))
    readout = _read_out_bars(bars, x_label or "bar", kinds[-1][1].offset, heights[-1])
    return Chart(title, x_axis, y_axis, layers, tags, notes, readout=readout)


def _read_out_bars(bars: Sequence[Bar], name: str, offset: float, tops: Floats) -> Readout:
    places = np.arange(len(bars), dtype=np.float64)
    facts = [
        ReadoutColumn("", places + offset),
        ReadoutColumn("", tops),
        ReadoutColumn(name, places, "text", dict(enumerate(bar.name for bar in bars))),
    ]
    for statistic in ("msd", *COMPONENT_COLOURS):
        values = np.array([bar.statistics.get(statistic, np.nan) for bar in bars])
        facts.append(ReadoutColumn(statistic.upper(), values))
    if any(bar.baseline for bar in bars):
        before = np.array([(bar.baseline or {}).get("msd", np.nan) for bar in bars])
        facts.append(ReadoutColumn("baseline's MSD", before))
    return Readout(ReadoutTable(facts), 0, (1,))


def _stack_components(scores: Sequence[Statistics], look: _BarLook) -> list[Boxes]:
    """Return a layer for each component, with one box for each score. Undefined ones are flat."""
    middles = np.arange(len(scores), dtype=np.float64) + look.offset
    left = middles - look.width / 2
    right = middles + look.width / 2
    bottom = np.zeros(len(scores))
    layers = []
    colours = COMPONENT_COLOURS
    if any(score.get("n") and math.isnan(score["sdsd"]) for score in scores):
        # Directions have no SD, so all but their bias is one part.
        colours = {"sb": BLUE, "msv": MUTED}
        scores = [score | {"msv": score["msd"] - score["sb"]} if score else {} for score in scores]
    for component, colour in colours.items():
        sizes = np.array([score.get(component, 0.0) for score in scores], np.float64)
        sizes[~np.isfinite(sizes)] = 0
        top = bottom + sizes
        name = component.upper() if look.in_legend else ""
        layers.append(Boxes(left, right, bottom, top, colour, name, look.opacity))
        bottom = top
    return layers
