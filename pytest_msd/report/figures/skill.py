"""The distribution of skill over sites, before and after a change."""

import math
from collections.abc import Sequence

import numpy as np

from pytest_msd.charts.axis import build_value_axis
from pytest_msd.charts.chart import Chart, Dots, Layer, Line
from pytest_msd.charts.names import fit_name
from pytest_msd.charts.readout import Readout, ReadoutColumn, ReadoutTable
from pytest_msd.charts.style import BLUE, ORANGE
from pytest_msd.report.digest import describe_scope, drop_grouping, format_label, format_unit
from pytest_msd.report.figures.points import LONGEST_COLUMN_NAME
from pytest_msd.results import GroupResult, VariableResult
from pytest_msd.tables.table import Codes, Floats
from pytest_msd.text import number

_FEWEST_SITES = 5
_MOST_DRAWN_SITES = 300
_FEWEST_POINTS_FOR_NSE = 5
_LOWEST_NSE = -1.0
"""NSE has no floor, and one hopeless site would squeeze all the others against the right edge."""
_PARTS_OF_TIME = ("year", "water_year", "season", "month", "day", "hour")


def chart_skill(variable: VariableResult) -> Chart | None:
    """Return the share of sites at or below each skill, if there are enough of them."""
    drift_groups = variable.drift.groups if variable.drift else []
    sites = _choose_sites(drift_groups or variable.groups)
    if len(sites) < _FEWEST_SITES:
        return None
    statistic = _choose_statistic(sites)
    sites = [site for site in sites if math.isfinite(site.statistics[statistic])]
    # The two curves must be of the same sites.
    paired = [site for site in sites if math.isfinite((site.baseline or {}).get(statistic, np.nan))]
    unpaired = 0
    if len(paired) >= _FEWEST_SITES:
        unpaired = len(sites) - len(paired)
        sites = paired
    if len(sites) < _FEWEST_SITES:
        return None
    now = np.array([site.statistics[statistic] for site in sites])
    before = np.array([(site.baseline or {}).get(statistic, np.nan) for site in sites])
    has_moved = sites is paired and bool((np.abs(now - before) > 1e-6 * np.abs(now)).any())
    floor = _LOWEST_NSE if statistic == "nse" else 0.0

    layers: list[Layer] = []
    median = number(float(np.median(now)), 3)
    if has_moved:
        layers.append(Line(*_trace_steps(before.clip(floor)), ORANGE, "baseline", True, 1.5))
        median = f"{number(float(np.median(before)), 3)} before, {median} now"
    layers.append(Line(*_trace_steps(now.clip(floor)), BLUE, "now", width=1.5))
    rows = now.argsort(kind="stable")[_spread_ranks(len(now))]
    x = now[rows].clip(floor)
    shares = 100 * (_spread_ranks(len(now)) + 1) / len(now)
    layers.append(Dots(x, shares, BLUE))

    name = statistic.upper()
    grouping = fit_name(sites[0].grouping or "group", LONGEST_COLUMN_NAME)
    label = format_label(name, format_unit(variable, statistic))
    x_axis = build_value_axis(label, now.clip(floor), before.clip(floor))
    y_axis = build_value_axis("% of groups at or below", np.array([0.0, 100.0]))
    chart = Chart(f"Distribution of {name} by {grouping}", x_axis, y_axis, layers)
    better = "right" if statistic == "nse" else "left"
    chart.notes.append(f"{len(sites):,} groups; further {better} is better. Median: {median}.")
    if unpaired:
        chart.notes.append(f"Left out: {unpaired:,} with no baseline on the same points.")
    if (now < floor).any() or (before < floor).any():
        chart.notes.append("An NSE below \N{MINUS SIGN}1 is drawn at \N{MINUS SIGN}1.")
    if not drift_groups and describe_scope(variable):
        chart.notes.append(describe_scope(variable))
    labels = dict(enumerate(drop_grouping(sites[row].label, grouping) for row in rows))
    facts = [
        ReadoutColumn("", x),
        ReadoutColumn("", shares),
        ReadoutColumn(grouping, np.arange(len(rows), dtype=np.float64), "text", labels),
        ReadoutColumn(name, now[rows]),
        ReadoutColumn("baseline", before[rows]),
    ]
    chart.readout = Readout(ReadoutTable(facts), 0, (1,))
    return chart


def _choose_sites(groups: Sequence[GroupResult]) -> list[GroupResult]:
    """Return the groups of the largest grouping that is no part of the time."""
    by_grouping: dict[str, list[GroupResult]] = {}
    for group in groups:
        if group.grouping not in _PARTS_OF_TIME and group.statistics["n"]:
            by_grouping.setdefault(group.grouping, []).append(group)
    return max(by_grouping.values(), key=len, default=[])


def _choose_statistic(sites: Sequence[GroupResult]) -> str:
    """Return NSE, unless most sites have too few points for it or are below its floor."""
    usable = [
        site
        for site in sites
        if site.statistics["n"] >= _FEWEST_POINTS_FOR_NSE
        and site.statistics.get("nse", math.nan) > _LOWEST_NSE
    ]
    return "nse" if 2 * len(usable) >= len(sites) else "rmsd"


def _spread_ranks(count: int) -> Codes:
    """Return all the ranks of so many sites, or evenly spaced ones from the first to the last."""
    return np.linspace(0, count - 1, min(count, _MOST_DRAWN_SITES)).round().astype(np.intp)


def _trace_steps(values: Floats) -> tuple[Floats, Floats]:
    """Return the corners of the line that rises at each value by its share of them all."""
    ranks = _spread_ranks(len(values))
    shares = 100 * (ranks + 1) / len(values)
    return np.sort(values)[ranks].repeat(2), np.append(0.0, shares.repeat(2)[:-1])
