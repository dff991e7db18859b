"""MSD as stacked bars of SB, SDSD and LCS, after Kobayashi and Salam (2000)."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pytest_msd.charts.axis import name_axis, size_axis
from pytest_msd.charts.chart import Boxes, Chart, Line, Tag
from pytest_msd.charts.style import BLUE, GREEN, INK, ORANGE
from pytest_msd.report.digest import groupings, scope, titled, unit_of, worst_groups
from pytest_msd.results import GroupResult, Statistics, VariableResult
from pytest_msd.text import number

COMPONENTS = {"sb": ("SB", BLUE), "sdsd": ("SDSD", ORANGE), "lcs": ("LCS", GREEN)}
MOST_BARS = 16
_PALE = 0.4


class Bar(NamedTuple):
    """One place on the axis: a bar, perhaps with the baseline's beside it."""

    name: str
    statistics: Statistics
    baseline: Statistics | None = None


def component_charts(variable: VariableResult) -> Iterator[Chart]:
    """Yield the bars of the whole variable, of each grouping, and of the recorded versions."""
    unit = unit_of(variable, "msd")
    drift, trial = variable.drift, variable.trial
    if drift:
        pair = [Bar("baseline", drift.baseline), Bar("now", drift.now)]
        chart = stacked("MSD against the baseline", "", pair, unit)
        if scope(variable):
            chart.notes.append("Drift judges all the points, as they were measured.")
        yield chart
    if trial and trial.raw:
        pair = [Bar("raw means", trial.raw), Bar(f"{trial.denoised} fit", variable.statistics)]
        yield stacked("Raw beside denoised", "scored against", pair, unit)
    if variable.calibration:
        pair = [Bar("calibration", variable.calibration), Bar("validation", _raw(variable))]
        yield stacked("Calibration beside validation", "", pair, unit)
    if not (drift or variable.calibration or (trial and trial.raw)):
        yield _with_limit(variable, unit)
    # Drift and limits can judge different scores of a group. Each gate gets the bars of its own.
    if drift and drift.groups:
        yield from _by_group(variable, drift.groups, "")
    if not (drift and drift.groups) or any(limit.group for limit in variable.limits):
        yield from _by_group(variable, variable.groups, scope(variable))
    if variable.history:
        yield _history(variable, unit)


def model_chart(models: Mapping[str, Statistics], unit: str = "") -> Chart:
    """Return the bars of ranked models."""
    bars = [Bar(name, statistics) for name, statistics in models.items()]
    chart = stacked("MSD by model", "", bars[:MOST_BARS], unit)
    if len(bars) > MOST_BARS:
        chart.notes.append(f"The best {MOST_BARS} of {len(bars):,} models.")
    return chart


def stacked(title: str, label: str, bars: Sequence[Bar], unit: str) -> Chart:
    """Return one stack for each bar, with SB at the foot, so that its height is the MSD."""
    places = np.arange(len(bars), dtype=np.float64)
    stacks = [([bar.statistics for bar in bars], places, 0.62, 1.0)]
    paired = any(bar.baseline for bar in bars)
    if paired:
        before = [bar.baseline or {} for bar in bars]
        stacks = [(before, places - 0.2, 0.36, _PALE), (stacks[0][0], places + 0.2, 0.36, 1.0)]
    x = name_axis(label, list(enumerate(bar.name for bar in bars)), len(bars) - 1)
    boxes, tags, heights = [], [], []
    for scores, middle, width, opacity in stacks:
        top = np.zeros(len(bars))
        for name, (text, colour) in COMPONENTS.items():
            part = np.nan_to_num([score.get(name, math.nan) for score in scores], posinf=0)
            sides = middle - width / 2, middle + width / 2, top, top + part
            boxes.append(Boxes(*sides, colour, "" if opacity < 1 else text, opacity))
            top = top + part
        heights.append(top)
        if len(bars) <= (2 if opacity < 1 else 4 if paired else 6):
            tags += [
                Tag(at, height, number(score["msd"], 3))
                for at, height, score in zip(middle, top, scores, strict=True)
                if score
            ]
    y = size_axis(titled("MSD", unit), np.concatenate(heights))
    notes = ["In each pair, the pale bar on the left is the baseline."] if paired else []
    return Chart(title, x, y, [*boxes], tags, notes)


def _by_group(variable: VariableResult, every: Sequence[GroupResult], note: str) -> Iterator[Chart]:
    for grouping, groups in groupings(every).items():
        shown = worst_groups(variable, groups, MOST_BARS)
        bars = [Bar(g.label.removeprefix(f"{grouping}="), g.statistics, g.baseline) for g in shown]
        chart = stacked(f"MSD by {grouping or 'group'}", grouping, bars, unit_of(variable, "msd"))
        if len(shown) < len(groups):
            chart.notes.append(f"The worst {len(shown)} of {len(groups):,} groups.")
        chart.notes += filter(None, [note])
        yield chart


def _raw(variable: VariableResult) -> Statistics:
    return (variable.trial and variable.trial.raw) or variable.statistics


def _with_limit(variable: VariableResult, unit: str) -> Chart:
    chart = stacked("MSD and its components", "", [Bar("all points", variable.statistics)], unit)
    bounds = [
        limit.bound if limit.name == "max_msd" else limit.bound * limit.bound
        for limit in variable.limits
        if limit.group is None and limit.name in ("max_msd", "max_rmsd")
    ]
    # A limit far above the bar would flatten it.
    if bounds and min(bounds) < 5 * chart.y.high:
        level, ends = np.full(2, min(bounds)), np.array([chart.x.low, chart.x.high])
        chart.layers.append(Line(ends, level, INK, "limit", dashed=True))
        chart.y = size_axis(chart.y.label, np.append(level, variable.statistics["msd"]))
    return chart


def _history(variable: VariableResult, unit: str) -> Chart:
    shown = variable.history[1 - MOST_BARS :]
    bars = [Bar(v.label + "*" * v.measurements_changed, v.statistics) for v in shown]
    # A version is scored as drift is: on all points, and against the measurements as they are.
    if variable.drift:
        bars.append(Bar("now", variable.drift.now))
    elif not variable.calibration:
        bars.append(Bar("now", _raw(variable)))
    chart = stacked("MSD by version", "version", bars, unit)
    if any(version.measurements_changed for version in shown):
        chart.notes.append("* The measurements had changed.")
    if len(shown) < len(variable.history):
        chart.notes.append(f"The last {len(shown)} of {len(variable.history)} versions.")
    return chart
